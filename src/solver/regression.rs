//! Gaussian observations around a mean with unknown coefficients, on any solver.

use ndarray::{Array2, Axis};

use super::estimate::Estimate;
use super::{Engine, Inference, Plan, Score, Solution};
use crate::Result;
use crate::kernel::{Covariance, Gradient};
use crate::model::Model;

#[derive(Debug)]
pub(crate) struct Regression {
    engine: Box<dyn Engine>,
    /// [H, r].
    targets: Array2<f64>,
}

impl Regression {
    pub(crate) fn new(model: &Model, plan: &Plan) -> Result<Self> {
        Ok(Self {
            engine: plan.engine(&model.sites, model.settings.memory_limit)?,
            targets: model.target_columns()?,
        })
    }
}

impl Inference for Regression {
    /// The log likelihood at the best β, and on request adds its gradient. As β is at a maximum,
    /// that is the gradient with β held fixed.
    fn evaluate(&mut self, covariance: &Covariance, gradient: Option<Gradient>) -> Result<Score> {
        let (targets, n) = (self.targets.view(), self.targets.nrows());
        let (at_once, afterwards) = match targets.ncols() {
            1 => (gradient, None),
            _ => (None, gradient),
        };
        let evidence = self.engine.evidence(covariance, targets, at_once)?;
        let (estimate, score) = Estimate::new(&evidence, n)?;
        if afterwards.is_some() {
            let residuals = estimate.residuals(targets).insert_axis(Axis(1));
            let engine = &mut self.engine;
            engine.evidence(covariance, residuals.view(), afterwards)?;
        }
        Ok(score)
    }

    fn condition(&mut self, covariance: &Covariance) -> Result<Solution> {
        let (evidence, conditioned) = self.engine.condition(covariance, self.targets.view())?;
        Solution::new(&evidence, conditioned, self.targets.nrows())
    }
}
