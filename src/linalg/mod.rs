//! Dense linear algebra, and the only place that names faer or ndarray-linalg.
//!
//! Matrices come as ndarray views that are contiguous in either order. Symmetric and triangular
//! ones are a [`Lower`], which is factorised and inverted in place. Every routine chooses its own
//! number of threads from the caller's pool.
//!
//! A back end supplies `cholesky`, `invert_factor`, `invert` and `eigen`, on non-empty matrices.
//! None may depend on the strict upper triangle. Triangular solves are the same for both, because
//! ndarray-linalg's would need a copy of the factor for each call.
//!
//! From the top down: `native` and `triangular` are the algorithms on blocks, `blocks` shares those
//! among the threads, `panel` works on one, and `group` on what fits in registers. `leaf` and
//! `tile` do the same for a diagonal block, or a whole small matrix, without copying it.

mod blocks;
mod group;
mod lanes;
#[cfg(feature = "lapack")]
mod lapack;
mod leaf;
mod lower;
#[cfg_attr(feature = "lapack", allow(dead_code))]
mod native;
mod packing;
mod panel;
mod product;
mod root;
mod substitution;
#[cfg(test)]
mod tests;
mod tile;
mod triangular;
mod update;

#[cfg(feature = "lapack")]
use lapack as backend;
#[cfg(not(feature = "lapack"))]
use native as backend;

pub(crate) use lanes::{Lanes, lane_add_scaled, lane_dot};
pub(crate) use lower::{Lower, symmetric_eigen};
pub(crate) use product::{columns, matrix, multiply, multiply_add, product, stack_rows};
pub(crate) use root::semidefinite_root;
pub(crate) use triangular::MANY_COLUMNS;
