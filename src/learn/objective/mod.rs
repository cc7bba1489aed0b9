//! The log marginal likelihood as a function of the free hyperparameters.

mod automatic;
mod packer;
mod weak;

use std::fmt;

use crate::error::{Result, check_count, check_finite};
use crate::inference::{self, Inference, Purpose, Score};
use crate::kernel::{Covariance, Jitter};
use crate::model::Model;
use crate::posterior::Posterior;
use crate::solver::{self, Derivatives, Movable, Plan};

pub(crate) use automatic::{Automatic, without_data};
pub(crate) use packer::{Free, Packer};

/// The log marginal likelihood plus the log density of `theta` under your priors, for any optimiser
/// or sampler. It reuses its buffers between calls.
///
/// It has no default priors, and takes a mean's coefficients at their estimate. So its maximum is
/// that of [`FitOptions::maximum_likelihood`](crate::FitOptions::maximum_likelihood) where the mean
/// has none, and not quite that of `fit`.
///
/// `theta` holds the free parameters in the order of [`Self::names`], positive ones as natural
/// logarithms. Which parameters are free never depends on the data's values.
///
/// ```
/// use gaussproc::GaussianProcess;
/// use gaussproc::kernel::{Noise, Rbf};
/// use gaussproc::optim::{Lbfgs, Optimiser, Problem};
///
/// let (x, y) = ([0.0, 1.0, 2.0, 3.0, 4.0], [0.1, 0.9, 1.0, 0.1, -0.8]);
/// let mut objective = GaussianProcess::new(Rbf::new() + Noise::new()).objective(&x, &y)?;
/// assert_eq!(objective.names(), ["rbf.variance", "rbf.length_scale", "noise.variance"]);
///
/// let (start, bounds) = (objective.initial(), objective.bounds());
/// let function = |theta: &[f64], slope: &mut [f64]| objective.value_and_gradient(theta, slope);
/// let best = Lbfgs::new().solve(Problem::maximise(function, &start).bounds(&bounds))?;
/// let posterior = objective.posterior(&best.point)?;
/// # Ok::<(), gaussproc::Error>(())
/// ```
///
/// Jitter stays at what the initial values need, usually none, so that the function is smooth.
/// Where that is too little, a call fails with
/// [`Error::NotPositiveDefinite`](crate::Error::NotPositiveDefinite): treat it as a rejected step.
pub struct Objective {
    pub(crate) model: Model,
    pub(crate) packer: Packer,
    pub(crate) jitter: Jitter,
    pub(crate) plan: Plan,
    inference: Box<dyn Inference>,
}

impl Objective {
    /// The objective of `model`, with the jitter that its initial values need.
    pub(crate) fn new(model: Model) -> Result<Self> {
        let packer = Packer::new(&Automatic::new(&model)?);
        let initial = packer.initial();
        let mut objective = Self::around(model, packer, &initial)?;
        let mut covariance = objective.covariance(&initial)?;
        let Self {
            model, inference, ..
        } = &mut objective;
        inference::check_consistent(model, &covariance)?;
        if model.family().is_normal() && solver::is_at_risk(&covariance, model.design()) {
            let attempt =
                |covariance: &Covariance| inference.evaluate(covariance, Purpose::Report, None);
            if solver::with_jitter(&mut covariance, model.design(), attempt).is_ok() {
                objective.jitter = covariance.jitter;
            }
        }
        Ok(objective)
    }

    /// The objective of `model` without jitter, on a plan that suits `theta`.
    pub(crate) fn around(model: Model, packer: Packer, theta: &[f64]) -> Result<Self> {
        let plan = plan_at(&model, &packer, theta)?;
        Self::on(model, packer, plan)
    }

    /// The objective of `model` without jitter, on `plan`.
    pub(crate) fn on(model: Model, packer: Packer, plan: Plan) -> Result<Self> {
        Ok(Self {
            inference: inference::inference(&model, &plan)?,
            jitter: Jitter::default(),
            model,
            packer,
            plan,
        })
    }

    /// Moves to the plan that suits `theta`, and says whether that is another one.
    pub(crate) fn replan(&mut self, theta: &[f64]) -> Result<bool> {
        self.follow(plan_at(&self.model, &self.packer, theta)?)
    }

    /// Moves to `plan`, and says whether that is another one.
    pub(crate) fn follow(&mut self, plan: Plan) -> Result<bool> {
        let is_new = plan != self.plan;
        if is_new {
            self.inference
                .set_engine(inference::engine(&self.model, &plan)?);
            self.plan = plan;
        }
        Ok(is_new)
    }

    /// The names of the free parameters, such as `rbf.length_scale[2]`.
    pub fn names(&self) -> Vec<String> {
        let name = |free: &Free| self.model.parameters[free.index].name.clone();
        self.packer.free.iter().map(name).collect()
    }

    /// The `theta` of the given values, and of automatic ones where none was given.
    pub fn initial(&self) -> Vec<f64> {
        self.packer.initial()
    }

    /// The lower and upper bound that `fit` puts on each element of `theta`: the user's, or else
    /// wide automatic ones. The methods here do not enforce them.
    pub fn bounds(&self) -> Vec<(f64, f64)> {
        self.packer.free.iter().map(|free| free.bounds).collect()
    }

    /// The value at `theta`.
    ///
    /// # Errors
    /// If `theta` has the wrong length or is not finite, if the covariance matrix does not
    /// factorise, or if the result overflows.
    pub fn value(&mut self, theta: &[f64]) -> Result<f64> {
        let value = self.score(theta)?.log_likelihood + self.packer.log_prior(theta, None);
        check_finite("the log prior", [&value])?;
        Ok(value)
    }

    /// The value at `theta`. Its analytic gradient by `theta` is written to `gradient`.
    ///
    /// # Errors
    /// As [`Self::value`], or if `gradient` has the wrong length. It is then left as it was.
    pub fn value_and_gradient(&mut self, theta: &[f64], gradient: &mut [f64]) -> Result<f64> {
        self.differentiate(theta, gradient, None)
    }

    /// The same, and on request adds the gradient by some `points`.
    pub(crate) fn differentiate(
        &mut self,
        theta: &[f64],
        gradient: &mut [f64],
        points: Option<(Movable, &mut [f64])>,
    ) -> Result<f64> {
        let covariance = self.covariance(theta)?;
        let remedy = "give it one for each of `names()`";
        check_count("gradient", "values", gradient.len(), theta.len(), remedy)?;
        let mut by_value = vec![0.0; covariance.values.len()];
        let totals = Derivatives::new(&mut by_value).with_points(points);
        let score = self
            .inference
            .evaluate(&covariance, self.packer.purpose, Some(totals))?;
        let mut by_theta = self.packer.chain(&covariance.values, &by_value);
        let value = score.log_likelihood + self.packer.log_prior(theta, Some(&mut by_theta));
        let results = by_theta.iter().chain([&value]);
        check_finite("the objective or its gradient", results)?;
        gradient.copy_from_slice(&by_theta);
        Ok(value)
    }

    /// The model conditioned at `theta`, with more jitter if it needs more.
    ///
    /// # Errors
    /// As [`Self::value`].
    pub fn posterior(&mut self, theta: &[f64]) -> Result<Posterior> {
        let covariance = self.covariance(theta)?;
        let model = self.model.clone();
        Posterior::new(model, covariance, self.plan.clone(), &mut *self.inference)
    }

    /// The likelihood at `theta`, without priors.
    pub(crate) fn score(&mut self, theta: &[f64]) -> Result<Score> {
        let covariance = self.covariance(theta)?;
        let purpose = match self.packer.purpose {
            Purpose::Report => Purpose::Report,
            _ => Purpose::Screen,
        };
        self.inference.evaluate(&covariance, purpose, None)
    }

    /// The log likelihood of `theta`, where the objective has this `value`, as a posterior gives
    /// it.
    pub(crate) fn likelihood(&mut self, theta: &[f64], value: f64) -> Result<f64> {
        if self.model.trend.unknowns() == 0 || !self.model.family().is_normal() {
            return Ok(value - self.packer.log_prior(theta, None));
        }
        let covariance = self.covariance(theta)?;
        Ok(self
            .inference
            .evaluate(&covariance, Purpose::Report, None)?
            .log_likelihood)
    }

    pub(crate) fn covariance(&self, theta: &[f64]) -> Result<Covariance> {
        Ok(Covariance {
            expression: self.model.expression.clone(),
            values: self.packer.unpack(theta)?,
            jitter: self.jitter,
        })
    }
}

/// The plan that suits `model` at `theta`, without jitter.
fn plan_at(model: &Model, packer: &Packer, theta: &[f64]) -> Result<Plan> {
    inference::plan(model, &model.covariance(packer.unpack(theta)?), None)
}

impl fmt::Debug for Objective {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Objective")
            .field("names", &self.names())
            .field("rows", &self.model.rows())
            .finish_non_exhaustive()
    }
}
