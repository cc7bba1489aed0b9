//! Ask and tell: tuning something that is costly to try.
//!
//! `state` keeps each `trial` and the `pending` points, which may be told on a `grid`.
//! Each `round` of `asking` chooses more, at first from a `sequence`.
//! The `surrogate` has a model of `failure`, and a `quantity` for each objective and constraint. That is a `process` of its
//! `readings` on some `scale`, without any `penalties`, and its `repeats` show whether there is noise. `promise` rates a
//! place against the `front` of the best trials. `findings` report those, ranking tied readings as `grades`.
//! `predictions` come from a `surface`, which is a smooth `response`, any `plateau` and an account of its `ends`, or else
//! from the `rate` of passes.

mod asking;
mod ends;
mod failure;
#[cfg(feature = "serde")]
mod file;
mod findings;
mod front;
mod grades;
mod grid;
mod penalties;
mod pending;
mod plateau;
mod predictions;
mod process;
mod promise;
mod quantity;
mod rate;
mod readings;
mod repeats;
mod response;
mod round;
mod scale;
mod sequence;
mod state;
mod surface;
mod surrogate;
mod trial;

pub use findings::Best;
pub use state::{Experiment, Goal};
pub use trial::Trial;
