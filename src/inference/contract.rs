//! What an objective and a posterior need of a model, whatever its likelihood.

use std::fmt::Debug;

use super::estimate::Score;
use super::solution::Solution;
use crate::error::{Error, Result};
use crate::kernel::Covariance;
use crate::solver::{Derivatives, Engine};

/// A likelihood, a mean and a solver on one set of data. It keeps its buffers between calls.
pub(crate) trait Inference: Debug + Send + Sync {
    /// The log marginal likelihood, and on request **adds** its gradient.
    fn evaluate(
        &mut self,
        covariance: &Covariance,
        purpose: Purpose,
        wanted: Option<Derivatives>,
    ) -> Result<Score>;

    /// Each latent process given the data.
    fn condition(&mut self, covariance: &Covariance) -> Result<Vec<Solution>>;

    /// Moves to another solver on the same points.
    fn set_engine(&mut self, engine: Box<dyn Engine>);
}

/// What an evaluation is for. All but the first integrate out a mean's unknown coefficients, and
/// may stop an iteration sooner.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    Report,
    Optimise,
    Screen,
}

/// Where a mean is not finite, a search has taken a step too far.
pub(super) fn rejected(error: Error) -> Error {
    match error {
        Error::InvalidValue { .. } => Error::NotFinite {
            what: "the mean function",
        },
        other => other,
    }
}
