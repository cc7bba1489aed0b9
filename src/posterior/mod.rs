//! A model given data.

mod assumptions;
mod average;
mod chances;
mod components;
mod draft;
mod draw;
mod gradient;
mod importances;
mod observed;
mod predict;
mod prediction;
mod predictor;
mod recent;
pub(crate) mod report;
mod scores;
mod simulate;
mod summary;
mod update;
mod variogram;
mod vector;

pub use draw::FunctionDraw;
pub use gradient::{PredictionGradient, SlopePrediction};
pub(crate) use prediction::Outcome;
pub use prediction::{Prediction, Scores};
pub use predictor::Predictor;
pub(crate) use scores::{TAIL, class_scores};
pub use variogram::Variogram;
pub use vector::{VectorPosterior, VectorPrediction};

pub(crate) use draft::Draft;

use std::sync::Arc;

use ndarray::Array2;

use crate::data::Data;
use crate::error::{Error, Result};
use crate::inference::Solution;
use crate::kernel::Covariance;
use crate::model::Model;
use crate::model::allowances::Allowances;
use crate::model::transform::Warp;
use crate::numeric::normal::MultivariateNormal;
use crate::solver::{Plan, Solver};
use recent::Recent;
use report::FitReport;

/// A Gaussian process given observations, from
/// [`GaussianProcess::fit`](crate::GaussianProcess::fit) or
/// [`condition`](crate::GaussianProcess::condition).
///
/// It is `Clone`, `Send` and `Sync`, and prints as a summary of the model and its fit.
///
/// # Calls by task
///
/// | To | Call |
/// |---|---|
/// | Predict the latent function f | [`predict`](Self::predict), [`predict_mean`](Self::predict_mean), [`predict_joint`](Self::predict_joint), [`predict_average`](Self::predict_average) |
/// | Predict a new observation, in the units of `y` | [`predict_observed`](Self::predict_observed), [`predict_joint_observed`](Self::predict_joint_observed), [`predict_quantiles`](Self::predict_quantiles), [`predict_quantiles_at`](Self::predict_quantiles_at), [`predict_cdf`](Self::predict_cdf), [`predict_probabilities`](Self::predict_probabilities) |
/// | Get the slope of f, and **the variance of that slope** | [`predict_slope`](Self::predict_slope) |
/// | Get the derivatives of the predicted mean and **of the predicted variance** | [`predict_gradient`](Self::predict_gradient) |
/// | Split a prediction into parts | [`component_names`](Self::component_names), [`predict_component`](Self::predict_component), [`predict_trend`](Self::predict_trend), [`coefficients`](Self::coefficients) |
/// | Predict one point at a time, quickly | [`predictor`](Self::predictor) |
/// | Draw samples | [`sample`](Self::sample), [`sample_observed`](Self::sample_observed), [`sample_observed_at`](Self::sample_observed_at), [`sample_function`](Self::sample_function), [`sample_function_with`](Self::sample_function_with) |
/// | Score held-out rows | [`score`](Self::score), [`log_predictive_density`](Self::log_predictive_density) |
/// | Check the model on its own rows | [`leave_one_out`](Self::leave_one_out), [`leave_one_out_scores`](Self::leave_one_out_scores), [`variogram`](Self::variogram), [`variogram_within`](Self::variogram_within), [`outliers`](Self::outliers), [`log_marginal_likelihood`](Self::log_marginal_likelihood) |
/// | Find which columns matter | [`importances`](Self::importances), [`importances_within`](Self::importances_within) |
/// | Change the data, and learn again | [`add`](Self::add), [`remove`](Self::remove), [`refit`](Self::refit), [`refit_with`](Self::refit_with) |
/// | Read the model | [`parameters`](Self::parameters), [`parameter`](Self::parameter), [`likelihood`](Self::likelihood), [`fitted_transform`](Self::fitted_transform), [`prior_variance`](Self::prior_variance) |
/// | Read how it was computed | [`report`](Self::report), [`solver`](Self::solver), [`jitter`](Self::jitter), [`inducing_points`](Self::inducing_points) |
/// | Read the data | [`rows`](Self::rows), [`inputs`](Self::inputs), [`targets`](Self::targets) |
/// | Save and load, with the feature `serde` | `save`, `load`, `load_with`, `load_with_memory_limit`, `to_writer`, `from_reader`, `from_reader_with`, `from_reader_with_memory_limit` |
///
/// # Costs
///
/// The data have n rows and d columns, and a call asks about p points. In state space the kernel has s states. The
/// sparse solver has m inducing points. Vecchia's has m neighbours for each row, k for each prediction, and M inducing
/// points. A drawn function has F random features over all the kernel's terms.
///
/// | [`solver`](Self::solver) | The mean at one point, A | The mean and variance at one point, V | Leaving out each row in turn |
/// |---|---|---|---|
/// | Dense | O(n) | O(n²) | O(n³) |
/// | State space | O(s² + log n) | O(s² + log n) | O(n·s²) |
/// | Toeplitz | O(n) | O(n·log n) | O(n) |
/// | Sparse | O(m) | O(m²) | O(n·m²) |
/// | Vecchia | As V | O(k³ + k²·M + M²), and a search for neighbours | O(n·(m + m·M + M²)) |
///
/// With several classes, each class costs that much. [`GaussianProcess`](crate::GaussianProcess#costs) has the cost of
/// conditioning, and [the guide](crate::guide::posterior) has examples.
#[derive(Clone)]
pub struct Posterior {
    pub(crate) model: Arc<Model>,
    /// The value of each of the model's parameters.
    pub(crate) estimates: Vec<f64>,
    pub(crate) allowances: Allowances,
    /// The kernel at the estimates, widened.
    pub(crate) covariance: Covariance,
    pub(crate) plan: Plan,
    /// The model given all the rows but the `recent` ones. [`Self::given`] has them all.
    first: Given,
    recent: Option<Box<Recent>>,
    report: Option<FitReport>,
}

/// Some rows, and what follows from them.
#[derive(Clone)]
pub(crate) struct Given {
    /// As they were given.
    data: Data,
    /// If copies are merged, the place of each row among those that count.
    places: Option<Arc<[usize]>>,
    /// One for each latent function.
    pub(crate) solutions: Vec<Solution>,
}

impl Given {
    /// The place of a `row` among those that count.
    fn place_of(&self, row: usize) -> usize {
        self.places.as_ref().map_or(row, |places| places[row])
    }
}

impl Posterior {
    /// The map from the units of `y` to the scale of the process, if they differ.
    pub(crate) fn warp(&self) -> Option<Warp> {
        self.first.solutions[0].targets.warp
    }

    /// The [`Transform`](crate::Transform) with its learnt values, or the identity if the model has none. Its
    /// [`transform`](Warp::transform) takes readings or limits to the scale of [`Self::predict`], and its
    /// [`invert`](Warp::invert) takes draws and quantiles back.
    pub fn fitted_transform(&self) -> Warp {
        self.warp().unwrap_or(Warp::IDENTITY)
    }

    /// The only latent function.
    pub(crate) fn solution(&self) -> Result<&Solution> {
        self.check_one_latent()?;
        Ok(&self.given()?.solutions[0])
    }

    fn check_one_latent(&self) -> Result<()> {
        if self.model.latents > 1 {
            let remedy = "use `predict_probabilities`, `predict_quantiles` or `score`, or fit \
                          one class with `Likelihood::Bernoulli`";
            return Err(Error::unsupported(
                "`Likelihood::Categorical` has a latent function for each class",
                remedy,
            ));
        }
        Ok(())
    }

    /// Attaches `report`, with what it says of the posterior itself.
    pub(crate) fn set_report(&mut self, report: FitReport) {
        self.report = Some(FitReport {
            jitter: self.jitter(),
            lower_bound: self.is_lower_bound(),
            ..report
        });
    }

    fn is_lower_bound(&self) -> bool {
        self.plan.is_lower_bound() || !self.model.settings.likelihood.family().is_normal()
    }

    /// ln p(y | x) = −½·yᵀK⁻¹y − ½·ln |K| − ½·n·ln 2π, with y less its mean, in the units given. It includes no prior
    /// on the hyperparameters, and takes a mean's coefficients at their estimate, so `fit` does not maximise exactly
    /// this. With [`Solver::sparse`] it is a lower bound. With a likelihood that is not normal it is a variational
    /// bound too, and a mean's coefficients are integrated out. With normal noise and readings that are intervals it is
    /// a close estimate, again with the coefficients integrated out. For several classes it is the sum, over the
    /// classes, of the bound for that class against the rest. After a fit it is that of the model that predicts, with
    /// its [allowances](Self::parameters).
    ///
    /// Where the [`solver`](Self::solver) is Vecchia's, this is the likelihood of that approximation, and its error can
    /// be larger than the difference between two kernels. Compare kernels by held-out scores, or with
    /// [`Solver::Dense`].
    #[doc(alias("evidence", "LML", "ELBO"))]
    pub fn log_marginal_likelihood(&self) -> f64 {
        match &self.recent {
            Some(recent) => recent.stream.log_likelihood,
            None => (self.first.solutions.iter())
                .map(|solution| solution.log_likelihood)
                .sum(),
        }
    }

    /// The name and value of every hyperparameter, fixed ones too, in the kernel's order.
    ///
    /// After them come the allowances: adjustments that a fit makes beside the hyperparameters, each listed only where
    /// it has an effect. So conditioning [`with_values`](crate::GaussianProcess::with_values) of this list predicts as
    /// the fit does.
    ///
    /// | Name | Value if not listed | Meaning |
    /// |---|---|---|
    /// | `widening` | 1 | Predictions take each learnt variance to be this many times its estimate |
    /// | `copies_merged` | 0 | At 1, rows that are equal in every way count as one |
    /// | `level_estimated` | 0 | At 1, as in one of several sets, `Mean::Average` acts as `Mean::Constant` |
    pub fn parameters(&self) -> Vec<(String, f64)> {
        let mut parameters = self.model.parameters.named(&self.estimates);
        parameters.extend(self.allowances.listed());
        parameters
    }

    /// The value of one hyperparameter, such as `rbf.length_scale[2]`, or of an allowance.
    ///
    /// # Errors
    /// If there is none of that name. The message lists the names.
    pub fn parameter(&self, name: &str) -> Result<f64> {
        let mut allowances = self.allowances.named().into_iter();
        match allowances.find(|(known, _)| *known == name) {
            Some((_, value)) => Ok(value),
            None => Ok(self.estimates[self.model.parameters.find(name)?]),
        }
    }

    /// The distribution of a constant or linear mean's intercept, at x = 0, and then its slopes: that of generalised
    /// least squares, with the covariance (HᵀK⁻¹H)⁻¹. [`Mean::linear_on`](crate::Mean::linear_on) has slopes for its
    /// own columns, in the order given. The slope of a column that is constant or repeats others is 0. After a
    /// fit to readings past a limit, the covariance also holds the error in the scale of f.
    ///
    /// # Errors
    /// If the mean is not estimated in that way, or there are several outputs or classes.
    pub fn coefficients(&self) -> Result<MultivariateNormal> {
        let solution = self.solution()?;
        let trend = &solution.targets.trend;
        let Some((intercept, slopes)) = trend
            .coefficients(solution.beta())
            .filter(|_| trend.unknowns() > 0)
        else {
            return Err(Error::unsupported(
                "this mean has no one set of estimated coefficients",
                "use `Mean::Constant`, `Mean::Linear` or `Mean::linear_on` on one output, or else `predict_trend`",
            ));
        };
        let columns = self.model.settings.mean.sloping(self.model.columns)?;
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
        self.first.data.rows() + self.recent.as_ref().map_or(0, |recent| recent.rows())
    }

    /// How the fit went, or none if the hyperparameters were not learnt.
    pub fn report(&self) -> Option<&FitReport> {
        self.report.as_ref()
    }
}
