//! Ask and tell: tuning something that is costly to try.
//!
//! `state` keeps each `trial`. `scores` puts their values on a workable scale, `surrogate` models
//! them, `proposal` chooses the next place, and `findings` reports.

#[cfg(feature = "serde")]
mod file;
mod findings;
mod proposal;
mod scores;
mod state;
mod surrogate;
mod trial;

pub use findings::Best;
pub use state::Experiment;
pub use trial::Trial;
