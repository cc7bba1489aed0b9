//! Ways to compute with K, the covariance matrix of Gaussian observations, noise included.
//!
//! The contract is statistical, so that a solver need never form K. An [`Engine`] gives the
//! evidence for hyperparameters and its gradient, and a [`Conditioned`] gives predictions. An
//! engine is made for one set of points, and each call brings the [`Rows`]: their targets and their
//! noise. A [`Plan`] is plain data that determines an engine, and the `policy` chooses it.
//! Likelihoods, means and the search are the same for all solvers, and sit above.

mod blocks;
mod cells;
mod choice;
mod contract;
mod dense;
mod derivatives;
mod design;
mod functional;
mod independent;
mod jitter;
mod merged;
mod metric;
mod pathwise;
mod pivots;
mod plan;
pub(crate) mod policy;
mod remapped;
mod sparse;
mod state_space;
#[cfg(test)]
mod testing;
#[cfg(test)]
mod tests;
mod toeplitz;
mod vecchia;

pub use choice::Solver;
pub(crate) use contract::{
    Change, Conditioned, Correction, Engine, Evidence, Expansion, Filter, Marginals, Rows,
};
pub(crate) use derivatives::{Derivatives, Movable};
pub(crate) use design::Design;
pub(crate) use functional::Functionals;
#[cfg(feature = "serde")]
pub(crate) use jitter::MOST_JITTER;
pub(crate) use jitter::{is_at_risk, raise_jitter, with_jitter};
pub(crate) use pathwise::Simulation;
pub(crate) use plan::Plan;
pub(crate) use state_space::TOO_MANY_STATES;
pub(crate) use vecchia::Approximation;
#[cfg(feature = "serde")]
pub(crate) use vecchia::Inducing;
