//! Tables as they come, with no kernel to write.
//!
//! An `encoding` turns a `table` into points, with each column of numbers on a `scale` of its own, and with any
//! `remainders`. Doubtful columns must pass an `audition`, and `copies` count once. One `process` models the
//! points, with any quick `detail`, for `regression` or `classification`.
//! `ranking` says which columns matter, and `effect` what each does.

mod audition;
mod classification;
mod copies;
mod detail;
mod effect;
mod encoding;
#[cfg(feature = "serde")]
mod file;
mod process;
mod ranking;
mod regression;
mod remainders;
mod scale;
mod table;

pub use classification::{Classification, Classifier};
pub use effect::{Effect, Values};
pub use regression::{Regression, Regressor};
pub use table::{Cell, Table};

use super::saved;
