//! A model of several outputs that share their points, their kernel and its factorisation.

use std::fmt;
use std::sync::Arc;

use ndarray::{Array1, Array2, ArrayView2, Axis, Zip};

use super::predict::each_chunk;
use super::{Posterior, Prediction, Predictor};
use crate::data::points::Inputs;
use crate::error::{Result, check_finite};
use crate::inference::Means;
use crate::model::outputs::Detrended;
use crate::model::transform::Warp;
use crate::numeric::linalg;
use crate::solver::Solver;

/// Several outputs given observations, from [`GaussianProcess::fit_outputs`](crate::GaussianProcess::fit_outputs).
///
/// Output j is mⱼ(x) + sⱼ·(fⱼ(x) + εⱼ), where every fⱼ and εⱼ follow the one kernel. It is `Clone`, `Send` and
/// `Sync`, and prints as a summary of what they share.
///
/// ```
/// use gaussproc::GaussianProcess;
/// use gaussproc::kernel::{Noise, Rbf};
/// use gaussproc::ndarray::Array2;
///
/// let x: Vec<f64> = (0..20).map(f64::from).collect();
/// let y = Array2::from_shape_fn((20, 3), |(row, output)| (x[row] / 4.0 + output as f64).sin());
/// let model = GaussianProcess::new(Rbf::new() + Noise::new()).fit_outputs(&x, &y)?;
/// assert_eq!(model.predict(&[2.5, 7.5])?.mean.dim(), (2, 3));
/// # Ok::<(), gaussproc::Error>(())
/// ```
///
/// # Calls by task
///
/// | To | Call |
/// |---|---|
/// | Predict the latent functions | [`predict`](Self::predict), [`predict_mean`](Self::predict_mean) |
/// | Predict new readings, in the units of `y` | [`predict_observed`](Self::predict_observed) |
/// | Predict one point at a time, quickly | [`predictor`](Self::predictor) |
/// | Read the model | [`parameters`](Self::parameters), [`scales`](Self::scales), [`fitted_transform`](Self::fitted_transform), [`solver`](Self::solver) |
/// | Read the data | [`outputs`](Self::outputs), [`inputs`](Self::inputs), [`targets`](Self::targets) |
/// | Save and load, with the feature `serde` | `save`, `load`, `load_with` |
///
/// # Costs
///
/// There are q outputs. The other letters are those of a posterior's [costs](crate::Posterior#costs).
#[derive(Clone)]
pub struct VectorPosterior {
    /// Of one output with a scale of about 1. It has the variances, which do not depend on the targets.
    pub(crate) shared: Posterior,
    /// Rows by outputs, as they were given.
    pub(crate) y: Arc<Array2<f64>>,
    pub(crate) warp: Warp,
    means: Means,
    /// s² of each output.
    factors: Array1<f64>,
}

/// A mean and a variance for each point and output.
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct VectorPrediction {
    /// The means, as points by outputs.
    #[cfg_attr(feature = "serde", serde(with = "crate::numeric::plain::rows"))]
    pub mean: Array2<f64>,
    /// The variances likewise, which are never negative.
    #[cfg_attr(feature = "serde", serde(with = "crate::numeric::plain::rows"))]
    pub variance: Array2<f64>,
}

impl VectorPrediction {
    /// The standard deviations, as points by outputs.
    pub fn deviation(&self) -> Array2<f64> {
        self.variance.sqrt()
    }
}

impl VectorPosterior {
    /// Conditions the outputs `y` at the points and on the plan of a `shared` posterior.
    pub(crate) fn new(shared: Posterior, y: Array2<f64>, warp: Warp) -> Result<Self> {
        let given = shared.given()?;
        let targets = &given.solutions[0].targets;
        let mut outputs = Detrended::new(&shared.model, warp, &given.data.x, y.view())?;
        if given.places.is_some() {
            let mut counted = vec![0; targets.rows()];
            (0..y.nrows())
                .rev()
                .for_each(|row| counted[given.place_of(row)] = row);
            outputs = Detrended::new(
                &shared.model,
                warp,
                &targets.data.x,
                y.select(Axis(0), &counted).view(),
            )?;
        }
        let mut engine = shared
            .plan
            .engine(&targets.data.x, shared.model.settings.memory_limit)?;
        let (means, factors) =
            Means::of_several(&outputs, targets, &shared.covariance, &mut *engine)?;
        check_finite("the scale of an output", &factors)?;
        Ok(Self {
            // Measured against widened variances, they would undo the widening.
            factors: factors * shared.allowances.widening,
            shared,
            y: y.into(),
            warp,
            means,
        })
    }

    /// The mean of each latent function at each point of `x`, as points by outputs, on the scale of any transform.
    ///
    /// **Cost:** O(p·n·q) on the dense solver. On any solver it is at most q times [`Posterior::predict_mean`].
    ///
    /// # Errors
    /// As [`Posterior::predict`].
    pub fn predict_mean(&self, x: &(impl Inputs + ?Sized)) -> Result<Array2<f64>> {
        let model = &self.shared.model;
        let mut parts = Vec::new();
        each_chunk(model.accept(x.to_array()?)?.view(), |x| {
            parts.push(self.means.values(&model.expression.signal, x)?);
            Ok(())
        })?;
        let means = linalg::stack_rows(&parts, self.outputs());
        check_finite("a prediction", &means)?;
        Ok(means)
    }

    /// The mean and variance of each latent function at each point of `x`, as [`Posterior::predict`] gives them for one
    /// output.
    ///
    /// **Cost:** [`Self::predict_mean`], plus one [`Posterior::predict`] for all the variances.
    ///
    /// # Errors
    /// As [`Posterior::predict`].
    pub fn predict(&self, x: &(impl Inputs + ?Sized)) -> Result<VectorPrediction> {
        self.with_variances(self.predict_mean(x)?, self.shared.predict(x)?)
    }

    /// The mean and variance of a new reading of each output, with its noise, in the units of `y`.
    ///
    /// **Cost:** as [`Self::predict`].
    ///
    /// # Errors
    /// As [`Posterior::predict_observed`].
    pub fn predict_observed(&self, x: &(impl Inputs + ?Sized)) -> Result<VectorPrediction> {
        let mut all =
            self.with_variances(self.predict_mean(x)?, self.shared.predict_observed(x)?)?;
        if self.warp != Warp::IDENTITY {
            Zip::from(&mut all.mean)
                .and(&mut all.variance)
                .for_each(|mean, variance| {
                    (*mean, *variance) = self.warp.moments((*mean, *variance));
                });
            check_finite("a prediction", all.mean.iter().chain(&all.variance))?;
        }
        Ok(all)
    }

    fn with_variances(&self, mean: Array2<f64>, shared: Prediction) -> Result<VectorPrediction> {
        let variance = &shared.variance.insert_axis(Axis(1)) * &self.factors;
        check_finite("a prediction", &variance)?;
        Ok(VectorPrediction { mean, variance })
    }

    /// A [`Predictor`], which predicts all the outputs at one point after another, in microseconds.
    ///
    /// **Cost:** as [`Posterior::predictor`], plus O(n·q).
    ///
    /// # Errors
    /// As [`Posterior::predictor`].
    pub fn predictor(&self) -> Result<Predictor> {
        let means = &self.means;
        Predictor::new(
            &self.shared,
            means.trends.clone(),
            self.factors.to_vec(),
            means.expansion(),
            || means.clone(),
        )
    }

    /// The number of outputs.
    pub fn outputs(&self) -> usize {
        self.y.ncols()
    }

    /// The factor s on each output's function and noise. It is 0 for one that never varies.
    pub fn scales(&self) -> Array1<f64> {
        self.factors.sqrt()
    }

    /// The shared hyperparameters, as [`Posterior::parameters`]. Their variances are for an output whose s is 1.
    pub fn parameters(&self) -> Vec<(String, f64)> {
        self.shared.parameters()
    }

    /// As [`Posterior::fitted_transform`].
    pub fn fitted_transform(&self) -> Warp {
        self.warp
    }

    /// As [`Posterior::solver`].
    pub fn solver(&self) -> Solver {
        self.shared.solver()
    }

    /// The points of the observations, one a row.
    pub fn inputs(&self) -> ArrayView2<'_, f64> {
        self.shared.inputs()
    }

    /// The observations, as rows by outputs.
    pub fn targets(&self) -> ArrayView2<'_, f64> {
        self.y.view()
    }
}

impl fmt::Display for VectorPosterior {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let count = self.outputs();
        write!(
            f,
            "outputs: {count}, which share this model of the one that varies most, standardised\n{}",
            self.shared
        )
    }
}

impl fmt::Debug for VectorPosterior {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("VectorPosterior")
            .field("outputs", &self.outputs())
            .field("shared", &self.shared)
            .finish_non_exhaustive()
    }
}
