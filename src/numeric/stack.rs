//! Many small matrices of one size, stored entry by entry so that loops over them vectorise.

use super::simd;

/// A square matrix for each of some steps.
#[derive(Debug, Clone, Default)]
pub(crate) struct Stack {
    pub(crate) size: usize,
    pub(crate) steps: usize,
    pub(crate) values: Vec<f64>,
}

impl Stack {
    pub(crate) fn zeros(size: usize, steps: usize) -> Self {
        Self::from_entries(size, vec![0.0; size * size * steps])
    }

    pub(crate) fn identity(size: usize, steps: usize) -> Self {
        let mut identity = Self::zeros(size, steps);
        (0..size).for_each(|i| identity.entry_mut(i, i).fill(1.0));
        identity
    }

    /// Takes the entries row by row, each with all its steps.
    pub(crate) fn from_entries(size: usize, values: Vec<f64>) -> Self {
        Self {
            size,
            steps: values.len() / (size * size),
            values,
        }
    }

    pub(crate) fn entry(&self, i: usize, j: usize) -> &[f64] {
        &self.values[(i * self.size + j) * self.steps..][..self.steps]
    }

    pub(crate) fn entry_mut(&mut self, i: usize, j: usize) -> &mut [f64] {
        &mut self.values[(i * self.size + j) * self.steps..][..self.steps]
    }

    pub(crate) fn places(&self) -> impl Iterator<Item = (usize, usize)> + use<> {
        let size = self.size;
        (0..size).flat_map(move |i| (0..size).map(move |j| (i, j)))
    }

    /// self + factor·other.
    pub(crate) fn plus(mut self, factor: f64, other: &Self) -> Self {
        simd::add_scaled(&mut self.values, factor, &other.values);
        self
    }

    /// The Kronecker product at each step.
    pub(crate) fn kronecker(&self, other: &Self) -> Self {
        let d = other.size;
        let mut product = Self::zeros(self.size * d, self.steps);
        for (i, j) in product.places() {
            let out = product.entry_mut(i, j);
            out.copy_from_slice(self.entry(i / d, j / d));
            simd::multiply(out, other.entry(i % d, j % d));
        }
        product
    }
}
