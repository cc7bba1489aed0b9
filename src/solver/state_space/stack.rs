//! The block-diagonal transitions of a whole system, for each step of a block of rows.

use crate::numeric::simd;
use crate::numeric::stack::Stack;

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
