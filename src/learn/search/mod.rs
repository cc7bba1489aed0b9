//! The search for hyperparameters.
//!
//! `run` is the whole of a fit, for the data sets of a `study`. `space` sorts the free parameters by
//! what they do: each `scale`, `cycle` and `scan`. `starts` and `periods` propose candidates, and
//! `screen` chooses among them. `moves`, `columns`, `period_moves` and `aliases` propose changes to
//! an optimum, `local` scores and optimises them, and `strategy` puts that together. On large data
//! `stages` does all that on a subset, and carries the best optima to blocks or to the whole. `inducing` then
//! moves the points of a sparse solver.
//!
//! `exactness` weighs a model without noise, `floor` looks for very faint noise,
//! and `twins` orders equal terms. A fit ends with `widening` and the report's `diagnostics`.

mod aliases;
mod columns;
mod cycle;
mod diagnostics;
mod exactness;
mod floor;
mod inducing;
mod local;
#[cfg(feature = "mcmc")]
mod modes;
mod moves;
mod options;
mod outcome;
mod period_moves;
mod periods;
mod refit;
mod run;
mod scale;
mod scan;
mod screen;
mod space;
mod stages;
mod starts;
mod strategy;
mod study;
mod subsets;
mod twins;
mod widening;

#[cfg(feature = "mcmc")]
pub(crate) use modes::modes;
pub use options::{FitOptions, Starts};
pub(crate) use run::fit;
pub(crate) use study::Study;
