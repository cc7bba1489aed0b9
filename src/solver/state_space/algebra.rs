//! What the recursions need of vectors and matrices. `small` has it for sizes that are known to the
//! compiler, and `wide` for any size, by using the blocks of the transition.

use std::fmt::Debug;

use super::stack::Blocks;

pub(super) trait Vector: Debug + Clone + Send + Sync {
    /// `values`, then any zeros.
    fn padded(values: &[f64]) -> Self;

    fn entries(&self) -> &[f64];

    fn dot(&self, other: &Self) -> f64;

    fn scaled(&self, factor: f64) -> Self;

    /// self + factor·other.
    fn plus(self, factor: f64, other: &Self) -> Self;
}

/// A square matrix M.
pub(super) trait Matrix: Debug + Clone + Send + Sync + 'static {
    type Vector: Vector;
    /// A matrix A that is zero outside its diagonal blocks.
    type Step;

    /// The size that every system is padded to, if there is one.
    const PADDED: Option<usize>;
    /// The rows that are filtered at a time, whose matrices stay in the cache. A power of two would
    /// put all the entries of one matrix in the same set of it.
    const BLOCK: usize;
    /// Predictions keep messages at every this many rows, and recompute the stretch between two. It
    /// divides [`Self::BLOCK`].
    const STRIDE: usize;
    /// The steps after which a symmetric matrix is rid of the asymmetry that rounding gave it.
    const MIRRORED_EVERY: usize;

    /// `value` times the identity.
    fn diagonal(size: usize, value: f64) -> Self;

    /// Row by row, with any padding.
    fn entries(&self) -> &[f64];

    fn entries_mut(&mut self) -> &mut [f64];

    /// The lower triangle on both sides, for a matrix that is symmetric but for rounding.
    fn symmetric(self) -> Self;

    /// The same, if that is due after this `step`.
    #[inline(always)]
    fn kept_symmetric(self, step: usize) -> Self {
        match step.is_multiple_of(Self::MIRRORED_EVERY) {
            true => self.symmetric(),
            false => self,
        }
    }

    /// M + abᵀ.
    fn plus_outer(self, a: &Self::Vector, b: &Self::Vector) -> Self;

    /// Mv.
    fn times(&self, v: &Self::Vector) -> Self::Vector;

    /// Mᵀv.
    fn transposed_times(&self, v: &Self::Vector) -> Self::Vector;

    fn step(blocks: &Blocks, step: usize) -> Self::Step;

    /// The same in place of another step of those `blocks`, whose room it may reuse.
    #[inline(always)]
    fn load(a: &mut Self::Step, blocks: &Blocks, step: usize) {
        *a = Self::step(blocks, step);
    }

    /// Av.
    fn forward(a: &Self::Step, v: &Self::Vector) -> Self::Vector;

    /// Aᵀv.
    fn backward(a: &Self::Step, v: &Self::Vector) -> Self::Vector;

    /// AM.
    fn moved(self, a: &Self::Step) -> Self;

    /// AᵀM.
    fn pulled(self, a: &Self::Step) -> Self;

    /// MA, for a symmetric M.
    fn times_step(self, a: &Self::Step) -> Self;

    /// AMAᵀ, for a symmetric M.
    fn sandwiched(self, a: &Self::Step) -> Self;

    /// M − A.
    fn minus(self, a: &Self::Step) -> Self;

    /// Adds factor·M·S + abᵀ to one `step` of `blocks`. S is a symmetric `other`, or the identity.
    fn add_to(
        &self,
        blocks: &mut Blocks,
        step: usize,
        factor: f64,
        other: Option<&Self>,
        outer: [&Self::Vector; 2],
    );
}
