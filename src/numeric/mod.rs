//! Numerical tools that know nothing of Gaussian processes.

mod block;
pub(crate) mod conjugate_gradients;
pub(crate) mod difference;
pub(crate) mod job;
pub(crate) mod linalg;
pub(crate) mod memory;
pub(crate) mod mixture;
pub(crate) mod normal;
mod pairs;
pub(crate) mod parallel;
pub(crate) mod periodogram;
#[cfg(feature = "serde")]
pub(crate) mod plain;
pub(crate) mod rounded;
pub(crate) mod sensitivity;
pub(crate) mod simd;
pub(crate) mod slices;
pub(crate) mod special;
pub(crate) mod stack;
pub(crate) mod toeplitz;

pub use block::Block;
pub(crate) use block::compose;
pub use pairs::Pairs;
