//! Ask and tell: tuning something that is costly to try.
//!
//! `state` keeps each `trial`, and `asking` chooses the next, at first from a `sequence`. The `surrogate` has a `quantity`
//! for each objective and constraint: a `process` of its `readings` on some `scale`, without any `penalties`. Its `repeats`
//! show whether there is noise. `promise` rates a place against the `front` of the best trials, and `findings` reports.

mod asking;
#[cfg(feature = "serde")]
mod file;
mod findings;
mod front;
mod penalties;
mod process;
mod promise;
mod quantity;
mod readings;
mod repeats;
mod scale;
mod sequence;
mod state;
mod surrogate;
mod trial;

pub use findings::Best;
pub use state::{Experiment, Goal};
pub use trial::Trial;
