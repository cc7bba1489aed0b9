//! A model given data.

mod assumptions;
mod components;
mod draw;
mod gradient;
mod observed;
mod predict;
mod prediction;
pub(crate) mod report;
mod summary;
mod update;

pub use draw::FunctionDraw;
pub use gradient::{PredictionGradient, SlopePrediction};
pub use prediction::{Prediction, Scores};

use crate::numeric::normal::MultivariateNormal;
use ndarray::Array2;

use crate::error::{Error, Result};
use crate::inference::{Inference, Solution};
use crate::kernel::Covariance;
use crate::model::Model;
use crate::posterior::report::FitReport;
use crate::solver::Solver;
use crate::solver::{Plan, with_jitter};

/// A Gaussian process given observations, from
/// [`GaussianProcess::fit`](crate::GaussianProcess::fit) or
/// [`condition`](crate::GaussianProcess::condition).
///
/// It is `Clone`, `Send` and `Sync`, and prints as a summary of the model and its fit.
#[derive(Clone)]
pub struct Posterior {
    pub(crate) model: Model,
    pub(crate) covariance: Covariance,
    pub(crate) plan: Plan,
    /// One for each latent function.
    pub(crate) solutions: Vec<Solution>,
    pub(crate) report: Option<FitReport>,
}

impl Posterior {
    /// Conditions `inference`, which follows `plan` on `model`, with jitter if it needs any.
    pub(crate) fn new(
        model: Model,
        mut covariance: Covariance,
        plan: Plan,
        inference: &mut dyn Inference,
    ) -> Result<Self> {
        let model = model.moved_to(&covariance.values)?.unwrap_or(model);
        let solutions = with_jitter(&mut covariance, model.design(), |c| inference.condition(c))?;
        Ok(Self {
            model,
            covariance,
            plan,
            solutions,
            report: None,
        })
    }

    /// The only latent function.
    pub(crate) fn solution(&self) -> Result<&Solution> {
        let [only] = &self.solutions[..] else {
            let remedy = "use `predict_probabilities`, `predict_quantiles` or `score`, or fit \
                          one class with `Likelihood::Bernoulli`";
            return Err(Error::unsupported(
                "`Likelihood::Categorical` has a latent function for each class",
                remedy,
            ));
        };
        Ok(only)
    }

    pub(crate) fn is_lower_bound(&self) -> bool {
        self.plan.is_lower_bound() || !self.model.family().is_normal()
    }

    /// ln p(y | x) = −½·yᵀK⁻¹y − ½·ln |K| − ½·n·ln 2π, with y less its mean, in the units given. It
    /// includes no prior on the hyperparameters, and takes a mean's coefficients at their estimate,
    /// so `fit` does not maximise exactly this. With [`Solver::sparse`] it is a lower bound. With a
    /// likelihood that is not normal it is a variational bound too, which averages over a mean's
    /// coefficients. For several classes it is the sum of each class's against the rest.
    pub fn log_marginal_likelihood(&self) -> f64 {
        self.solutions
            .iter()
            .map(|solution| solution.log_likelihood)
            .sum::<f64>()
            + self.model.jacobian
    }

    /// The name and value of every hyperparameter, fixed ones too, in the kernel's order.
    pub fn parameters(&self) -> Vec<(String, f64)> {
        self.model.parameters.named(&self.covariance.values)
    }

    /// The value of one hyperparameter, such as `rbf.length_scale[2]`.
    ///
    /// # Errors
    /// If there is none of that name. The message lists the names.
    pub fn parameter(&self, name: &str) -> Result<f64> {
        Ok(self.covariance.values[self.model.parameters.find(name)?])
    }

    /// The mean as intercept + Σ slope·x, unless it is a function or there are several outputs or
    /// classes. A linear mean has a slope for every column; [`Self::coefficients`] adds their
    /// uncertainty.
    pub fn mean_coefficients(&self) -> Option<(f64, Vec<f64>)> {
        self.model.trend.coefficients(self.solution().ok()?.beta())
    }

    /// The distribution of a constant or linear mean's intercept, at x = 0, and then its slopes:
    /// that of generalised least squares, with the covariance (HᵀK⁻¹H)⁻¹.
    /// [`Mean::linear_on`](crate::Mean::linear_on) has slopes for its own columns, in the order
    /// given. That of a column which is constant or repeats others is 0.
    ///
    /// # Errors
    /// If the mean is not estimated in that way, or there are several outputs or classes.
    pub fn coefficients(&self) -> Result<MultivariateNormal> {
        let trend = &self.model.trend;
        let solution = self.solution()?;
        let Some((intercept, slopes)) = trend
            .coefficients(solution.beta())
            .filter(|_| trend.unknowns() > 0)
        else {
            return Err(Error::unsupported(
                "this mean has no one set of estimated coefficients",
                "use `Mean::Constant`, `Mean::Linear` or `Mean::linear_on` on one output, or else `predict_trend`",
            ));
        };
        let columns = self.model.settings.mean.sloping(self.model.x.columns())?;
        let covariance = solution.covariance_of(trend.basis_coefficients(&columns).view());
        let mean = [intercept]
            .into_iter()
            .chain(columns.iter().map(|&c| slopes[c]));
        let scale = covariance.diag().to_vec();
        Ok(MultivariateNormal::from_parts(
            mean.collect(),
            covariance,
            scale,
        ))
    }

    /// What was added to the diagonal of K to make it factorise, as a fraction of that diagonal.
    /// It is zero unless the plain factorisation failed, and at most 1e-6.
    pub fn jitter(&self) -> f64 {
        self.covariance.jitter.relative
    }

    /// The solver in use, which is never [`Solver::Auto`].
    pub fn solver(&self) -> Solver {
        self.plan.solver()
    }

    /// The inducing points of [`Solver::sparse`], one a row, or none with another solver.
    pub fn inducing_points(&self) -> Option<Array2<f64>> {
        let Plan::Sparse(points) = &self.plan else {
            return None;
        };
        Some(points.view().to_owned())
    }

    /// The number of observations.
    pub fn rows(&self) -> usize {
        self.model.rows()
    }

    /// How the fit went, or none if the hyperparameters were not learnt.
    pub fn report(&self) -> Option<&FitReport> {
        self.report.as_ref()
    }
}
