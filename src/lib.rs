//! Gaussian processes that fit raw data by default.

mod error;
mod linalg;
mod parallel;

pub use error::{Error, Result};
pub use {ndarray, rand};
