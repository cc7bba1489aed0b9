//! Bayesian optimisation: where to evaluate an expensive function next.

mod improvement;
mod search;

use ndarray::{Array1, Array2};
use rand::Rng;
use std::fmt;
use std::sync::Arc;

use crate::data::points::{Inputs, Points};
use crate::error::{Error, Result, check_finite};
use crate::numeric::difference::Difference;
use crate::numeric::simd;
use crate::posterior::{FunctionDraw, Posterior};
use improvement::log_expected_improvement;

/// How promising each point is for finding the **minimum** of the function that a posterior
/// describes, or with [`Self::for_maximum`] its maximum. Either way, higher is more promising.
///
/// ```
/// use gaussproc::kernel::{Noise, Rbf};
/// use gaussproc::rand::{SeedableRng, rngs::StdRng};
/// use gaussproc::{Acquisition, GaussianProcess};
///
/// let expensive = |x: f64| (x - 0.3).powi(2) + 0.1 * (5.0 * x).sin();
/// let gp = GaussianProcess::new(Rbf::new() + Noise::new());
/// let (mut x, mut rng) = (vec![-1.0, -0.4, 0.2, 0.9], StdRng::seed_from_u64(0));
/// for _ in 0..8 {
///     let y: Vec<f64> = x.iter().map(|&x| expensive(x)).collect();
///     let best = y.iter().copied().fold(f64::INFINITY, f64::min);
///     let posterior = gp.fit(&x, &y)?;
///     let acquisition = Acquisition::log_expected_improvement(&posterior, best);
///     x.extend(acquisition.maximise(&[(-1.0, 1.0)], &mut rng)?);
/// }
/// assert!(x.iter().any(|&x| expensive(x) < 0.095));
/// # Ok::<(), gaussproc::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Acquisition<'a> {
    posterior: &'a Posterior,
    rule: Rule,
    /// 1 to seek a maximum, and −1 a minimum.
    sign: f64,
    /// The size of a change in the function that matters.
    spread: f64,
}

#[derive(Debug, Clone)]
enum Rule {
    Improvement { best: f64 },
    Bound { deviations: f64 },
    Thompson(Box<FunctionDraw>),
    Own(OwnRule),
}

#[derive(Clone)]
struct OwnRule(Arc<dyn Fn(f64, f64) -> f64 + Send + Sync>);

impl fmt::Debug for OwnRule {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("..")
    }
}

impl<'a> Acquisition<'a> {
    /// ln E[max(best − f(x), 0)], with `best` the lowest value so far, or with noise the lowest
    /// predicted mean at the data. The logarithm keeps it finite, with a useful gradient, however
    /// unlikely an improvement is (Ament et al. 2023).
    pub fn log_expected_improvement(posterior: &'a Posterior, best: f64) -> Self {
        Self::new(posterior, Rule::Improvement { best })
    }

    /// −μ(x) + `deviations`·σ(x): the lower confidence bound, negated. More deviations explore
    /// more, and 2 is usual.
    pub fn confidence_bound(posterior: &'a Posterior, deviations: f64) -> Self {
        Self::new(posterior, Rule::Bound { deviations })
    }

    /// −f(x) for one function drawn from the posterior. Separate draws give a batch of different
    /// points to evaluate at once.
    ///
    /// # Errors
    /// As [`Posterior::sample_function`].
    pub fn thompson(posterior: &'a Posterior, rng: &mut (impl Rng + ?Sized)) -> Result<Self> {
        let draw = posterior.sample_function(rng)?;
        Ok(Self::new(posterior, Rule::Thompson(Box::new(draw))))
    }

    /// A `rule` of your own: how promising a point is, given the mean and standard deviation of its
    /// prediction. Its derivatives by those are central differences, and [`Self::for_maximum`] has
    /// no effect on it.
    ///
    /// ```
    /// use gaussproc::kernel::Rbf;
    /// use gaussproc::{Acquisition, GaussianProcess};
    ///
    /// let posterior = GaussianProcess::new(Rbf::new()).condition(&[0.0, 1.0], &[3.0, 5.0])?;
    /// let least_known = Acquisition::from_rule(&posterior, |_mean, deviation| deviation);
    /// let next = least_known.maximise(&[(0.0, 1.0)], &mut gaussproc::rand::rng())?;
    /// assert!((next[0] - 0.5).abs() < 0.01);
    /// # Ok::<(), gaussproc::Error>(())
    /// ```
    pub fn from_rule(
        posterior: &'a Posterior,
        rule: impl Fn(f64, f64) -> f64 + Send + Sync + 'static,
    ) -> Self {
        Self::new(posterior, Rule::Own(OwnRule(Arc::new(rule))))
    }

    fn new(posterior: &'a Posterior, rule: Rule) -> Self {
        // Labels and counts are not on the scale of the latent function.
        let variance = match posterior.model.is_of_measurements() {
            true => simd::variance(&posterior.model.y.values),
            false => simd::mean(
                &posterior
                    .covariance
                    .signal()
                    .variances(posterior.model.x.all()),
            ),
        };
        let spread = Some(variance.sqrt()).filter(|s| s.is_normal());
        Self {
            posterior,
            rule,
            sign: -1.0,
            spread: spread.unwrap_or(1.0),
        }
    }

    /// Seeks the function's maximum instead: `best` is then the highest value so far, and the
    /// confidence bound is the upper one.
    #[must_use]
    pub fn for_maximum(self) -> Self {
        Self { sign: 1.0, ..self }
    }

    /// The value at each point of `x`.
    ///
    /// # Errors
    /// As [`Posterior::predict`], or if `best` or `deviations` is not finite.
    pub fn values(&self, x: &(impl Inputs + ?Sized)) -> Result<Array1<f64>> {
        self.values_at(&Points::new(x.to_array()?)?)
    }

    /// The gradient of [`Self::values`]: points by columns.
    ///
    /// # Errors
    /// As [`Self::values`] and [`Posterior::predict_gradient`].
    pub fn gradient(&self, x: &(impl Inputs + ?Sized)) -> Result<Array2<f64>> {
        Ok(self.values_and_gradient(x)?.1)
    }

    /// [`Self::values`] and [`Self::gradient`] in one pass, for an optimiser of your own.
    ///
    /// # Errors
    /// As [`Self::gradient`].
    pub fn values_and_gradient(
        &self,
        x: &(impl Inputs + ?Sized),
    ) -> Result<(Array1<f64>, Array2<f64>)> {
        self.slopes_at(&Points::new(x.to_array()?)?)
    }

    /// The most promising point of a box, given as a lower and upper bound for each column. It
    /// screens random points, and more around the best data, then climbs from the best few. Equal
    /// bounds hold a column fixed.
    ///
    /// # Errors
    /// As [`Self::gradient`], or unless there is one finite pair in order for each column.
    pub fn maximise(
        &self,
        bounds: &[(f64, f64)],
        rng: &mut (impl Rng + ?Sized),
    ) -> Result<Vec<f64>> {
        search::maximise(self, bounds, rng.next_u64())
    }

    fn values_at(&self, x: &Points) -> Result<Array1<f64>> {
        match &self.rule {
            Rule::Thompson(draw) => Ok(self.sign * draw.evaluate(&x.view())?),
            _ => Ok(self.by_moments(x)?.iter().map(|row| row[0]).collect()),
        }
    }

    fn slopes_at(&self, x: &Points) -> Result<(Array1<f64>, Array2<f64>)> {
        if let Rule::Thompson(draw) = &self.rule {
            return Ok((self.values_at(x)?, self.sign * draw.gradient(&x.view())?));
        }
        let rows = self.by_moments(x)?;
        let slopes = self.posterior.predict_gradient(&x.view())?;
        let gradient = Array2::from_shape_fn(slopes.mean.dim(), |(i, c)| {
            let [_, by_mean, by_variance] = rows[i];
            by_mean * slopes.mean[(i, c)] + by_variance * slopes.variance[(i, c)]
        });
        check_finite("the gradient of the acquisition", &gradient)?;
        Ok((rows.iter().map(|row| row[0]).collect(), gradient))
    }

    /// At each point the value, and its derivatives by the predicted mean and variance.
    fn by_moments(&self, x: &Points) -> Result<Vec<[f64; 3]>> {
        let prediction = self.posterior.predict(&x.view())?;
        let priors = self.posterior.covariance.signal().variances(x.all());
        let mut rows = Vec::with_capacity(x.rows());
        let moments = prediction.mean.iter().zip(&prediction.variance);
        for ((&mean, &variance), prior) in moments.zip(priors) {
            // At data without noise the variance is only rounding, and may be zero.
            let floor = (f64::EPSILON * prior).max(f64::EPSILON.powi(2) * self.spread.powi(2));
            let deviation = variance.max(floor).sqrt();
            let [value, by_mean, by_deviation] = self.rate(self.sign * mean, deviation)?;
            let by_variance = if variance > floor {
                by_deviation / (2.0 * deviation)
            } else {
                0.0
            };
            rows.push([value, self.sign * by_mean, by_variance]);
        }
        check_finite("the acquisition", rows.iter().flatten())?;
        Ok(rows)
    }

    /// The value of a normal prediction when seeking a maximum, and its derivatives by both.
    fn rate(&self, mean: f64, deviation: f64) -> Result<[f64; 3]> {
        let not_finite = |name| Error::argument(name, "is not finite", "give a finite value");
        match self.rule {
            Rule::Own(OwnRule(ref rule)) => {
                let at = |mean: f64, deviation| rule(self.sign * mean, deviation);
                Ok([
                    at(mean, deviation),
                    Difference::central(mean, deviation).quotient(|mean| at(mean, deviation)),
                    Difference::central(deviation, deviation).quotient(|moved| at(mean, moved)),
                ])
            }
            Rule::Improvement { best } if best.is_finite() => {
                Ok(log_expected_improvement(mean - self.sign * best, deviation))
            }
            Rule::Bound { deviations } if deviations.is_finite() => {
                Ok([mean + deviations * deviation, 1.0, deviations])
            }
            Rule::Improvement { .. } => Err(not_finite("best")),
            _ => Err(not_finite("deviations")),
        }
    }
}
