//! Dense linear algebra, and the only place that names ndarray-linalg.
//!
//! Matrices come as ndarray views whose rows or columns are contiguous. Symmetric and triangular
//! ones are a [`Lower`], which is factorised and inverted in place. Every routine chooses its own
//! number of threads from the caller's pool.
//!
//! A back end supplies `cholesky`, `invert_factor`, `invert` and `eigen`, on non-empty matrices.
//! None may depend on the strict upper triangle. Triangular solves are the same for both, because
//! ndarray-linalg's would need a copy of the factor for each call.
//!
//! Each row imports only from those below it.
//!
//! | Files | Hold |
//! |---|---|
//! | `factor` | The choice of back end, and the operations on a [`Lower`] |
//! | `native`, `lapack`, `eigen`, `triangular`, `product`, `root`, `update` | The algorithms |
//! | `small`, `packed` | Their steps: in place, or on copies of cache-sized blocks |
//! | `lower`, `view`, `tile` | Storage, and the arithmetic that stays in registers |

#[cfg(not(feature = "lapack"))]
mod eigen;
mod factor;
#[cfg(feature = "lapack")]
mod lapack;
mod lower;
#[cfg_attr(feature = "lapack", allow(dead_code))]
mod native;
mod packed;
mod product;
mod root;
mod small;
#[cfg(test)]
mod tests;
mod tile;
mod triangular;
mod update;
mod view;

pub(crate) use factor::symmetric_eigen;
pub(crate) use lower::Lower;
pub(crate) use product::{multiply, multiply_add, product};
pub(crate) use root::semidefinite_root;
pub(crate) use small::lanes::{Lanes, lane_add_scaled, lane_dot};
pub(crate) use triangular::MANY_COLUMNS;
pub(crate) use view::{column, column_mut, columns, copied, matrix, stack_rows};
