//! One small matrix for each step of a block, stored entry by entry so that loops over the steps
//! vectorise.

use super::small::Matrix;
use crate::simd;

#[derive(Debug, Clone)]
pub(super) struct Stack {
    pub(super) size: usize,
    pub(super) steps: usize,
    values: Vec<f64>,
}

impl Stack {
    pub(super) fn zeros(size: usize, steps: usize) -> Self {
        Self::from_entries(size, vec![0.0; size * size * steps])
    }

    /// Takes the entries row by row, each with all its steps.
    pub(super) fn from_entries(size: usize, values: Vec<f64>) -> Self {
        Self {
            size,
            steps: values.len() / (size * size),
            values,
        }
    }

    pub(super) fn entry(&self, i: usize, j: usize) -> &[f64] {
        &self.values[(i * self.size + j) * self.steps..][..self.steps]
    }

    pub(super) fn entry_mut(&mut self, i: usize, j: usize) -> &mut [f64] {
        &mut self.values[(i * self.size + j) * self.steps..][..self.steps]
    }

    #[inline(always)]
    pub(super) fn get<const D: usize>(&self, step: usize) -> Matrix<D> {
        Matrix::from_fn(|i, j| self.values[(i * D + j) * self.steps + step])
    }

    #[inline(always)]
    pub(super) fn add<const D: usize>(&mut self, step: usize, matrix: &Matrix<D>) {
        for (place, &value) in matrix.0.as_flattened().iter().enumerate() {
            self.values[place * self.steps + step] += value;
        }
    }

    pub(super) fn places(&self) -> impl Iterator<Item = (usize, usize)> + use<> {
        let size = self.size;
        (0..size).flat_map(move |i| (0..size).map(move |j| (i, j)))
    }

    /// The Kronecker product at each step.
    pub(super) fn kronecker(&self, other: &Self) -> Self {
        let d = other.size;
        let mut product = Self::zeros(self.size * d, self.steps);
        for (i, j) in product.places() {
            let out = product.entry_mut(i, j);
            out.copy_from_slice(self.entry(i / d, j / d));
            simd::multiply(out, other.entry(i % d, j % d));
        }
        product
    }

    /// Writes `block` on the diagonal, from row `first`.
    pub(super) fn set_block(&mut self, first: usize, block: &Self) {
        for (i, j) in block.places() {
            (self.entry_mut(first + i, first + j)).copy_from_slice(block.entry(i, j));
        }
    }

    /// The sum of the products of `block` with the diagonal block from row `first`.
    pub(super) fn dot_block(&self, first: usize, block: &Self) -> f64 {
        let dot = |(i, j)| simd::dot(self.entry(first + i, first + j), block.entry(i, j));
        block.places().map(dot).sum()
    }
}
