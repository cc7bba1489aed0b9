//! What an objective and a posterior need of a model, whatever its likelihood.

use std::fmt::Debug;

use super::estimate::Score;
use super::solution::Solution;
use crate::error::Result;
use crate::kernel::Covariance;
use crate::solver::Derivatives;

/// A likelihood, a mean and a solver on one set of data. It keeps its buffers between calls.
pub(crate) trait Inference: Debug + Send + Sync {
    /// The log marginal likelihood, and on request **adds** its gradient.
    fn evaluate(
        &mut self,
        covariance: &Covariance,
        coefficients: Coefficients,
        wanted: Option<Derivatives>,
    ) -> Result<Score>;

    /// The latent process given the data.
    fn condition(&mut self, covariance: &Covariance) -> Result<Solution>;
}

/// What a likelihood does with a mean's unknown coefficients, unless they have a prior.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Coefficients {
    Estimated,
    IntegratedOut,
}
