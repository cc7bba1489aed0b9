//! Marginal predictions, and how well they match held-out data.

use std::fmt;

use ndarray::Array1;

use crate::data::targets::Targets;
use crate::error::{Error, Result, check_count, check_finite};
use crate::model::likelihood::Likelihood;
use crate::numeric::rounded::Rounded;
use crate::numeric::special::normal_log_density;

/// The central 95 % of a normal distribution lies within this many deviations.
const Z_95: f64 = 1.959_963_984_540_054;

/// A mean and a variance for each point.
///
/// ```
/// use gaussproc::GaussianProcess;
/// use gaussproc::kernel::Rbf;
///
/// let posterior = GaussianProcess::new(Rbf::new()).condition(&[0.0, 1.0], &[3.0, 5.0])?;
/// let prediction = posterior.predict(&[0.5, 2.0])?;
/// let upper = prediction.mean[1] + 1.96 * prediction.deviation()[1];
/// assert!(upper > prediction.mean[1]);
/// # Ok::<(), gaussproc::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Prediction {
    /// The mean at each point.
    #[cfg_attr(feature = "serde", serde(with = "crate::numeric::plain::list"))]
    pub mean: Array1<f64>,
    /// The variance at each point, which is never negative.
    #[cfg_attr(feature = "serde", serde(with = "crate::numeric::plain::list"))]
    pub variance: Array1<f64>,
}

/// How well predictions matched their targets, from [`Posterior::score`](crate::Posterior::score) and the other scoring
/// calls.
#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Scores {
    /// The root mean square error of the means.
    pub rmse: f64,
    /// The mean absolute error of the means.
    pub mean_absolute_error: f64,
    /// The mean over the points of the log density of y, or of its log probability. Higher is
    /// better.
    pub log_predictive_density: f64,
    /// The fraction of targets inside their central 95 % interval.
    pub coverage: f64,
}

impl Prediction {
    /// Checks the numbers, and lifts variances that rounding left below zero.
    pub(crate) fn checked(mean: Array1<f64>, mut variance: Array1<f64>) -> Result<Self> {
        check_finite("a prediction", mean.iter().chain(&variance))?;
        variance.mapv_inplace(|v| v.max(0.0));
        Ok(Self { mean, variance })
    }

    /// From the mean and variance at each point.
    pub(super) fn from_moments(moments: impl Iterator<Item = (f64, f64)>) -> Result<Self> {
        let (mean, variance): (Vec<_>, Vec<_>) = moments.unzip();
        Self::checked(mean.into(), variance.into())
    }

    /// The standard deviation at each point.
    #[doc(alias("std", "return_std"))]
    pub fn deviation(&self) -> Array1<f64> {
        self.variance.sqrt()
    }

    /// Scores these predictions as normal ones; [`Posterior::score`](crate::Posterior::score) suits
    /// any likelihood. For measurements, score
    /// [`predict_observed`](crate::Posterior::predict_observed), which includes their noise. Known
    /// noise in `y` is added to the variances.
    ///
    /// **Cost:** O(p), for p points.
    ///
    /// # Errors
    /// If `y` is empty, not finite, or not as long as the prediction, or has exposures or trials.
    pub fn score(&self, y: &(impl Targets + ?Sized)) -> Result<Scores> {
        let y = y.to_observations();
        let n = self.mean.len();
        let remedy = "give one for each mean";
        check_count("variance", "values", self.variance.len(), n, remedy)?;
        y.check(n)?;
        y.refuse_intervals("Prediction::score")?;
        Likelihood::Gaussian.family().check(&y)?;

        let each = |(i, target): (usize, &f64)| {
            let known = y.noise.as_ref().map_or(0.0, |noise| noise[i]);
            let error = target - self.mean[i];
            let variance = (self.variance[i] + known).max(f64::MIN_POSITIVE);
            Outcome {
                error,
                log_density: normal_log_density(error, variance),
                is_covered: error.abs() <= Z_95 * variance.sqrt(),
            }
        };
        Scores::new(&Vec::from_iter(y.values.iter().enumerate().map(each)))
    }
}

/// How one prediction fared.
pub(crate) struct Outcome {
    pub(crate) error: f64,
    pub(crate) log_density: f64,
    pub(crate) is_covered: bool,
}

impl Scores {
    /// Those of all the rows of some `parts`, each with its number of rows.
    pub(crate) fn pooled(parts: &[(Self, usize)]) -> Self {
        let rows: usize = parts.iter().map(|(_, rows)| rows).sum();
        let mean = |of: fn(&Self) -> f64| {
            parts
                .iter()
                .map(|(own, rows)| of(own) * *rows as f64)
                .sum::<f64>()
                / rows as f64
        };
        Self {
            rmse: mean(|own| own.rmse.powi(2)).sqrt(),
            mean_absolute_error: mean(|own| own.mean_absolute_error),
            log_predictive_density: mean(|own| own.log_predictive_density),
            coverage: mean(|own| own.coverage),
        }
    }

    pub(crate) fn new(outcomes: &[Outcome]) -> Result<Self> {
        if outcomes.is_empty() {
            return Err(Error::argument("y", "is empty", "score at least one point"));
        }
        let mean =
            |of: fn(&Outcome) -> f64| outcomes.iter().map(of).sum::<f64>() / outcomes.len() as f64;
        Ok(Self {
            rmse: mean(|outcome| outcome.error.powi(2)).sqrt(),
            mean_absolute_error: mean(|outcome| outcome.error.abs()),
            log_predictive_density: mean(|outcome| outcome.log_density),
            coverage: mean(|outcome| f64::from(outcome.is_covered)),
        })
    }
}

impl fmt::Display for Scores {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(
            f,
            "RMSE {}, log predictive density {:.3}, 95 % coverage {:.1} %",
            Rounded(self.rmse),
            self.log_predictive_density,
            100.0 * self.coverage
        )
    }
}
