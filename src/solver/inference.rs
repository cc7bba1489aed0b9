//! What an objective and a posterior need of a model, whatever its likelihood.

use std::fmt::Debug;

use super::laplace::Laplace;
use super::regression::Regression;
use super::{Plan, Solution};
use crate::Result;
use crate::kernel::{Covariance, Gradient};
use crate::model::Model;

/// A likelihood, a mean and a solver on one set of data. It keeps its buffers between calls.
pub(crate) trait Inference: Debug + Send + Sync {
    /// The log marginal likelihood, and on request **adds** its gradient.
    fn evaluate(&mut self, covariance: &Covariance, gradient: Option<Gradient>) -> Result<Score>;

    /// The latent process given the data.
    fn condition(&mut self, covariance: &Covariance) -> Result<Solution>;
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Score {
    pub(crate) log_likelihood: f64,
    /// The factor on K that would maximise the likelihood, or 1 where it has no closed form.
    pub(crate) best_scale: f64,
}

/// The inference that suits the likelihood of `model`.
pub(crate) fn inference(model: &Model, plan: &Plan) -> Result<Box<dyn Inference>> {
    Ok(match model.link() {
        None => Box::new(Regression::new(model, plan)?),
        Some(link) => Box::new(Laplace::new(model, link)?),
    })
}
