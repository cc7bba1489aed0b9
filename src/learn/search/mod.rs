//! The search for hyperparameters.
//!
//! `space` sorts the free parameters by what they do, `starts` proposes candidates, `moves` and
//! `columns` propose changes to an optimum, `local` scores and climbs them, and `search` puts that
//! together. On large data `stages` does all that on a subset, and carries the best optima up to
//! the whole. `inducing` then moves the points of a sparse solver. `run` is the whole of a fit,
//! which ends with `widening` and the report's `diagnostics`. `copies`, `floor` and `twins` each
//! mend one way in which a plain search misleads, `refit` starts from a posterior, and `sets`
//! shares one search among data sets.

mod columns;
mod copies;
mod diagnostics;
mod floor;
mod inducing;
mod local;
mod moves;
mod options;
mod periodogram;
mod refit;
mod run;
mod search;
mod sets;
mod space;
mod stages;
mod starts;
mod subsets;
mod twins;
mod widening;

pub use options::{FitOptions, Starts};
pub(crate) use run::fit;
#[cfg(feature = "mcmc")]
pub(crate) use run::modes;
pub(crate) use sets::{Ranks, fit_sets};
