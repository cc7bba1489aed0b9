//! Marginal predictions, and how well they match held-out data.

use std::f64::consts::TAU;
use std::fmt;

use ndarray::Array1;

use crate::error::{Error, Result, check_count, check_finite};
use crate::likelihood::{Family, Likelihood};
use crate::observations::Targets;
use crate::rounded::Rounded;

/// The central 95 % of a normal distribution lies within this many deviations.
const Z_95: f64 = 1.959_963_984_540_054;

/// A mean and a variance for each point.
#[derive(Debug, Clone, PartialEq)]
pub struct Prediction {
    /// The mean at each point.
    pub mean: Array1<f64>,
    /// The variance at each point, which is never negative.
    pub variance: Array1<f64>,
}

/// How well normal predictions matched their targets.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Scores {
    /// The root mean square error of the means.
    pub rmse: f64,
    /// The mean absolute error of the means.
    pub mean_absolute_error: f64,
    /// The mean over the points of ln N(y | mean, variance). Higher is better.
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

    /// The moments of an observation, from those of its latent value.
    pub(crate) fn through(mut self, family: &dyn Family) -> Result<Self> {
        for (mean, variance) in self.mean.iter_mut().zip(&mut self.variance) {
            (*mean, *variance) = family.moments(*mean, *variance);
        }
        Self::checked(self.mean, self.variance)
    }

    /// The standard deviation at each point.
    pub fn deviation(&self) -> Array1<f64> {
        self.variance.sqrt()
    }

    /// Scores these predictions against `y`. For measurements, score
    /// [`predict_observed`](crate::Posterior::predict_observed), which includes their noise. Known
    /// noise in `y` is added to the variances.
    ///
    /// # Errors
    /// If `y` is empty, not finite, or not as long as the prediction, or has exposures.
    pub fn score(&self, y: &(impl Targets + ?Sized)) -> Result<Scores> {
        let (y, n) = (y.to_observations(), self.mean.len());
        let remedy = "give one for each mean";
        check_count("variance", "values", self.variance.len(), n, remedy)?;
        y.check(n)?;
        Likelihood::Gaussian.family().check(&y)?;
        if n == 0 {
            return Err(Error::argument("y", "is empty", "score at least one point"));
        }
        let [mut squares, mut sizes, mut densities, mut covered] = [0.0; 4];
        for (i, target) in y.values.iter().enumerate() {
            let error = (target - self.mean[i]).abs();
            let known = y.noise.as_ref().map_or(0.0, |noise| noise[i]);
            let variance = (self.variance[i] + known).max(f64::MIN_POSITIVE);
            squares += error * error;
            sizes += error;
            densities -= 0.5 * (error * error / variance + (TAU * variance).ln());
            covered += f64::from(error <= Z_95 * variance.sqrt());
        }
        Ok(Scores {
            rmse: (squares / n as f64).sqrt(),
            mean_absolute_error: sizes / n as f64,
            log_predictive_density: densities / n as f64,
            coverage: covered / n as f64,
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
