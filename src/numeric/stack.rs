//! Many small matrices of one size, stored entry by entry so that loops over them vectorise.

use ndarray::Array2;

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

    /// Adds `matrix` times each step's element of `factors`.
    pub(crate) fn add_multiples(&mut self, matrix: &Array2<f64>, factors: &[f64]) {
        for ((i, j), &entry) in matrix.indexed_iter().filter(|(_, entry)| **entry != 0.0) {
            simd::add_scaled(self.entry_mut(i, j), entry, factors);
        }
    }

    /// self + a·b at each step.
    pub(crate) fn plus_product(mut self, a: &Self, b: &Self) -> Self {
        for (i, j) in self.places() {
            for k in 0..self.size {
                simd::add_by_left(self.entry_mut(i, j), 1.0, a.entry(i, k), b.entry(k, j));
            }
        }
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
