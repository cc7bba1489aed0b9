//! Dense linear algebra, and the only place that names faer or ndarray-linalg.
//!
//! Matrices come as ndarray views that are contiguous in either order. Symmetric and triangular
//! ones are a [`Lower`], which is factorised and inverted in place. Every routine chooses its own
//! number of threads from the caller's pool.
//!
//! A back end supplies `cholesky`, `solve`, `solve_transposed`, `invert_factor`, `invert` and
//! `eigen`, on non-empty matrices. None may depend on the strict upper triangle.

mod lower;
mod native;
mod product;
mod root;

use native as backend;

pub(crate) use lower::{Lower, symmetric_eigen};
pub(crate) use product::{matrix, multiply, multiply_add, product};
pub(crate) use root::semidefinite_root;
