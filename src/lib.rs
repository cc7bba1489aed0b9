//! Gaussian processes that fit raw data by default.

mod error;
mod linalg;
mod normal;
pub mod optim;
mod parallel;

pub use error::{Error, Result};
pub use normal::MultivariateNormal;
pub use {ndarray, rand};
