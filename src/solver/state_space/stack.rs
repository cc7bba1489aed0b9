//! One small matrix for each step of a block, stored entry by entry so that loops over the steps
//! vectorise.

use crate::numeric::simd;

#[derive(Debug, Clone, Default)]
pub(super) struct Stack {
    pub(super) size: usize,
    pub(super) steps: usize,
    pub(super) values: Vec<f64>,
}

impl Stack {
    pub(super) fn zeros(size: usize, steps: usize) -> Self {
        Self::from_entries(size, vec![0.0; size * size * steps])
    }

    pub(super) fn identity(size: usize, steps: usize) -> Self {
        let mut identity = Self::zeros(size, steps);
        (0..size).for_each(|i| identity.entry_mut(i, i).fill(1.0));
        identity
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

    pub(super) fn places(&self) -> impl Iterator<Item = (usize, usize)> + use<> {
        let size = self.size;
        (0..size).flat_map(move |i| (0..size).map(move |j| (i, j)))
    }

    /// self + factor·other.
    pub(super) fn plus(mut self, factor: f64, other: &Self) -> Self {
        simd::add_scaled(&mut self.values, factor, &other.values);
        self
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
}

/// A block-diagonal matrix for each step: the first row of each block, and the block.
#[derive(Debug, Clone, Default)]
pub(super) struct Blocks(pub(super) Vec<(usize, Stack)>);

impl Blocks {
    /// The same as one block of this `size`, if one is given.
    pub(super) fn padded(self, size: Option<usize>, steps: usize) -> Self {
        let Some(size) =
            size.filter(|&size| self.0.first().is_none_or(|(_, first)| first.size != size))
        else {
            return self;
        };
        let mut whole = Stack::zeros(size, steps);
        for (head, block) in &self.0 {
            for (i, j) in block.places() {
                whole
                    .entry_mut(head + i, head + j)
                    .copy_from_slice(block.entry(i, j));
            }
        }
        Self(vec![(0, whole)])
    }

    /// Zeros in the same places.
    pub(super) fn zeroed(&self) -> Self {
        Self(
            self.0
                .iter()
                .map(|(head, block)| (*head, Stack::zeros(block.size, block.steps)))
                .collect(),
        )
    }

    /// The sum of the products of `block` with the diagonal block from row `first`.
    pub(super) fn dot(&self, first: usize, block: &Stack) -> f64 {
        let (head, own) = &self.0[self.0.partition_point(|(head, _)| *head <= first) - 1];
        let dot = |(i, j)| {
            simd::dot(
                own.entry(first - head + i, first - head + j),
                block.entry(i, j),
            )
        };
        block.places().map(dot).sum()
    }
}

/// A over each of some spans, and the covariance Q of what drifting states gain over them.
#[derive(Debug, Clone)]
pub(super) struct Steps {
    pub(super) a: Blocks,
    pub(super) q: Option<Blocks>,
    /// The prior variance of the products whose Q is a difference, and so has their rounding error.
    /// It is empty without any.
    pub(super) rounded: Vec<f64>,
}
