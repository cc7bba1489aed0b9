//! Loops in the widest vector instructions that the processor has, chosen at run time.
//!
//! Element-wise loops are left to the compiler, inside [`vectorised`], with the branch-free
//! functions of `elementary`. Sums, and loops over short runs of pairs, name their vectors.

pub(crate) mod dispatch;
mod elementary;
mod elementwise;
mod oscillation;
mod pairwise;
mod sums;
#[cfg(test)]
pub(crate) mod testing;
#[cfg(test)]
mod tests;

pub(crate) use dispatch::{Fma, vectorised, vectorised_with, with_simd};
pub(crate) use elementary::{decay, ln_1p, sin_cos_pi, turn};
pub(crate) use elementwise::{add_scaled, multiply, scale};
pub(crate) use oscillation::Oscillation;
pub(crate) use pairwise::{add_by_left, differences, squared_distances, weighted_squares};
pub(crate) use sums::{dot, mean, sum, variance, weighted_offsets};
