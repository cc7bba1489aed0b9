//! Forecasts with no kernel to write.
//!
//! A `series` gets the `model` that `learning` finds best: `measured`, `counted`, or one of each for sparse
//! amounts. Any may have a `season`. `outlook` answers, and `live` takes new readings, under a `monitor`
//! that says when to learn again.

mod backtest;
mod counted;
#[cfg(feature = "serde")]
mod file;
mod forecaster;
mod learning;
mod live;
mod measured;
mod model;
mod monitor;
mod outlook;
mod season;
mod series;

pub use backtest::Backtest;
pub use forecaster::Forecaster;
pub use outlook::{Components, Forecast};

use super::saved;
