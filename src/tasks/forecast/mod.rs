//! Forecasts with no kernel to write.
//!
//! `seasons` finds periods, and `structure` is the kernel and its priors. `learning` fits them and
//! chooses the scale, `wild` picks the readings to set aside, and `outlook` answers.

mod backtest;
#[cfg(feature = "serde")]
mod file;
mod forecaster;
mod learning;
mod outlook;
mod seasons;
mod series;
mod structure;
mod wild;

pub use backtest::Backtest;
pub use forecaster::Forecaster;
pub use outlook::{Components, Forecast};
