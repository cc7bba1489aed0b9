//! Bayesian optimisation: where to evaluate an expensive function next.

mod improvement;
mod reduction;

use std::fmt;
use std::sync::Arc;

use ndarray::{Array1, Array2, Axis};
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use super::search::{self, Criterion, Effort, Place, Region, Variable};
use crate::error::{Error, Result, check_count, check_finite};
use crate::numeric::difference::Difference;
use crate::numeric::slices;
use crate::{FunctionDraw, Inputs, Likelihood, Posterior};
use improvement::{Rating, log_expected_improvement};

/// The best data, around which [`Acquisition::maximise`] looks closely.
const INCUMBENTS: usize = 4;

const EFFORT: Effort = Effort {
    scattered: 1024,
    nearby: 256,
    least_reach: 1e-5,
    starts: 4,
    tolerance: 1e-9,
    iterations: 100,
};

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
///
/// # Calls by task
///
/// | To | Call |
/// |---|---|
/// | Seek an optimum | [`log_expected_improvement`](Self::log_expected_improvement), [`confidence_bound`](Self::confidence_bound), [`thompson`](Self::thompson), and [`for_maximum`](Self::for_maximum) for a maximum |
/// | Seek an accurate model | [`variance_reduction`](Self::variance_reduction) |
/// | Use a rule of your own | [`from_rule`](Self::from_rule) |
/// | Choose the next point | [`maximise`](Self::maximise) |
/// | Evaluate it yourself | [`values`](Self::values), [`gradient`](Self::gradient), [`values_and_gradient`](Self::values_and_gradient) |
///
/// # Costs
///
/// The letters are those of the posterior's [costs](crate::Posterior#costs), and `variance_reduction` averages over r
/// points. Making any rule takes O(n). [`Experiment`](crate::Experiment) runs the whole loop for you.
#[doc(alias("Bayesian optimization", "Bayesian optimisation"))]
#[derive(Debug, Clone)]
pub struct Acquisition<'a> {
    posterior: &'a Posterior,
    rule: Rule,
    /// 1 to seek a maximum, and −1 a minimum.
    sign: f64,
    /// A variance under this is only rounding, even where the prior has none.
    least_variance: f64,
}

#[derive(Debug, Clone)]
enum Rule {
    Improvement {
        best: f64,
    },
    Bound {
        deviations: f64,
    },
    Thompson(Box<FunctionDraw>),
    /// Over some points, of which these columns vary and are no labels.
    Reduction {
        points: Array2<f64>,
        columns: Vec<usize>,
    },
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
    #[doc(alias("EI", "LogEI"))]
    pub fn log_expected_improvement(posterior: &'a Posterior, best: f64) -> Self {
        Self::new(posterior, Rule::Improvement { best })
    }

    /// −μ(x) + `deviations`·σ(x): the lower confidence bound, negated. More deviations explore
    /// more, and 2 is usual.
    #[doc(alias("UCB", "LCB"))]
    pub fn confidence_bound(posterior: &'a Posterior, deviations: f64) -> Self {
        Self::new(posterior, Rule::Bound { deviations })
    }

    /// −f(x) for one function drawn from the posterior. Separate draws give a batch of different
    /// points to evaluate at once.
    ///
    /// **Cost:** as [`Posterior::sample_function`].
    ///
    /// # Errors
    /// As [`Posterior::sample_function`].
    pub fn thompson(posterior: &'a Posterior, rng: &mut (impl Rng + ?Sized)) -> Result<Self> {
        let draw = posterior.sample_function(rng)?;
        Ok(Self::new(posterior, Rule::Thompson(Box::new(draw))))
    }

    /// How much a reading at x would lessen the variance of f, on average over some `points`: the mean of cov(f(p),
    /// f(x))²/var(y(x)). It seeks an accurate model instead of an optimum. Give a few hundred points from where the
    /// model will be used. Choosing the point of greatest standard deviation instead would send most readings to the
    /// corners.
    ///
    /// The noise of the new reading is allowed for only if it is normal and there is no transform. The gradient is by
    /// central differences, and is 0 along a column in which the points are all whole numbers, or all the same.
    ///
    /// ```
    /// use gaussproc::kernel::Rbf;
    /// use gaussproc::ndarray::Array1;
    /// use gaussproc::{Acquisition, GaussianProcess};
    ///
    /// let posterior = GaussianProcess::new(Rbf::new().length_scale(0.3)).condition(&[0.0, 0.1], &[3.0, 5.0])?;
    /// let learning = Acquisition::variance_reduction(&posterior, &Array1::linspace(0.0, 1.0, 100))?;
    /// assert!((0.5..0.9).contains(&learning.maximise(&[(0.0, 1.0)], &mut gaussproc::rand::rng())?[0]));
    /// # Ok::<(), gaussproc::Error>(())
    /// ```
    ///
    /// # Errors
    /// If there are no `points`, or as [`Posterior::predict`] of them.
    #[doc(alias("active learning", "IMSE"))]
    pub fn variance_reduction(
        posterior: &'a Posterior,
        points: &(impl Inputs + ?Sized),
    ) -> Result<Self> {
        let points = as_rows(posterior, points)?;
        if points.is_empty() {
            return Err(Error::argument(
                "points",
                "is empty",
                "give some from where the model will be used",
            ));
        }
        let is_smooth = |&c: &usize| {
            points.column(c).iter().any(|x| x.fract() != 0.0) && points.column(c).std(0.0) > 0.0
        };
        let columns = (0..points.ncols()).filter(is_smooth).collect();
        Ok(Self::new(posterior, Rule::Reduction { points, columns }))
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
        let priors = posterior.prior_variance(&posterior.inputs());
        let usual = priors.ok().and_then(|priors| priors.mean());
        Self {
            posterior,
            rule,
            sign: -1.0,
            least_variance: f64::EPSILON.powi(2) * usual.filter(|v| v.is_normal()).unwrap_or(1.0),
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
    /// **Cost:** as [`Posterior::predict`], or for `thompson` as [`FunctionDraw::evaluate`]. For `variance_reduction`,
    /// each batch of 256 points takes one [`Posterior::predict_joint`] at r + 256 points.
    ///
    /// # Errors
    /// As [`Posterior::predict`], or if `best` or `deviations` is not finite.
    pub fn values(&self, x: &(impl Inputs + ?Sized)) -> Result<Array1<f64>> {
        match &self.rule {
            Rule::Thompson(draw) => Ok(self.sign * draw.evaluate(x)?),
            Rule::Reduction { points, .. } => reduction::values(
                self.posterior,
                points.view(),
                as_rows(self.posterior, x)?.view(),
            ),
            _ => Ok(self.by_moments(x)?.values),
        }
    }

    /// The gradient of [`Self::values`]: points by columns.
    ///
    /// **Cost:** as [`Self::values_and_gradient`].
    ///
    /// # Errors
    /// As [`Self::values`] and [`Posterior::predict_gradient`].
    pub fn gradient(&self, x: &(impl Inputs + ?Sized)) -> Result<Array2<f64>> {
        Ok(self.values_and_gradient(x)?.1)
    }

    /// [`Self::values`] and [`Self::gradient`] in one pass, for an optimiser of your own.
    ///
    /// **Cost:** [`Self::values`], plus [`Posterior::predict_gradient`] or for `thompson` [`FunctionDraw::gradient`].
    /// For `variance_reduction` it is [`Self::values`] at up to (2·d + 1)·p points.
    ///
    /// # Errors
    /// As [`Self::gradient`].
    pub fn values_and_gradient(
        &self,
        x: &(impl Inputs + ?Sized),
    ) -> Result<(Array1<f64>, Array2<f64>)> {
        if let Rule::Thompson(draw) = &self.rule {
            return Ok((self.values(x)?, self.sign * draw.gradient(x)?));
        }
        if let Rule::Reduction { points, columns } = &self.rule {
            let x = as_rows(self.posterior, x)?;
            return reduction::values_and_gradient(
                self.posterior,
                points.view(),
                x.view(),
                columns,
            );
        }
        let ratings = self.by_moments(x)?;
        let moments = self.posterior.predict_gradient(x)?;
        let gradient = moments.mean * ratings.by_mean.insert_axis(Axis(1))
            + moments.variance * ratings.by_variance.insert_axis(Axis(1));
        check_finite("the gradient of the acquisition", &gradient)?;
        Ok((ratings.values, gradient))
    }

    /// The most promising point of a box, given as a lower and upper bound for each column. It
    /// screens random points, and more around the best data, then optimises from the best few. Equal
    /// bounds hold a column fixed.
    ///
    /// **Cost:** [`Self::values`] at 1,280 points, and then eight local searches of up to 100 steps, each usually one
    /// [`Self::values_and_gradient`] at one point. Unless the likelihood is Gaussian, it also predicts the mean at all
    /// n rows.
    ///
    /// # Errors
    /// As [`Self::gradient`], or unless there is one finite pair in order for each column.
    #[doc(alias = "maximize")]
    pub fn maximise(
        &self,
        bounds: &[(f64, f64)],
        rng: &mut (impl Rng + ?Sized),
    ) -> Result<Vec<f64>> {
        let variables = intervals(bounds, self.posterior.inputs().ncols())?;
        let region = Region::new(&variables);
        let incumbents = self.incumbents(&region)?;
        let criterion = InBox {
            acquisition: self,
            bounds,
            region: &region,
        };
        let mut rng = StdRng::seed_from_u64(rng.next_u64());
        let best = search::maximise(&criterion, &region, &incumbents, &EFFORT, &mut rng)?;
        Ok(region.point(&best.expect("no place of a box is taken").place))
    }

    /// The places in `region` that are nearest to the best data.
    fn incumbents(&self, region: &Region) -> Result<Vec<Place>> {
        let x = self.posterior.inputs();
        // Other targets are not on the scale of the latent function, or may be outliers.
        let heights = match self.posterior.likelihood() {
            Likelihood::Gaussian => self.posterior.targets().to_owned(),
            _ => self.posterior.predict_mean(&x)?,
        };
        let order = slices::order(-self.sign * heights);
        let place = |&row: &usize| {
            let unbounded = region.place(&x.row(row).to_vec());
            unbounded.iter().map(|u| u.clamp(0.0, 1.0)).collect()
        };
        Ok(order.iter().take(INCUMBENTS).map(place).collect())
    }

    fn by_moments(&self, x: &(impl Inputs + ?Sized)) -> Result<Ratings> {
        let x = x.to_array()?;
        let prediction = self.posterior.predict(&x)?;
        let priors = self.posterior.prior_variance(&x)?;
        let mut values = Array1::zeros(priors.len());
        let mut by_mean = values.clone();
        let mut by_variance = values.clone();
        for (i, &variance) in prediction.variance.iter().enumerate() {
            // At data without noise the variance is only rounding, and may be zero.
            let floor = (f64::EPSILON * priors[i]).max(self.least_variance);
            let deviation = variance.max(floor).sqrt();
            let rating = self.rate(prediction.mean[i], deviation)?;
            values[i] = rating.value;
            by_mean[i] = rating.by_mean;
            if variance > floor {
                by_variance[i] = rating.by_deviation / (2.0 * deviation);
            }
        }
        check_finite(
            "the acquisition",
            values.iter().chain(&by_mean).chain(&by_variance),
        )?;
        Ok(Ratings {
            values,
            by_mean,
            by_variance,
        })
    }

    fn rate(&self, mean: f64, deviation: f64) -> Result<Rating> {
        let not_finite = |name| Error::argument(name, "is not finite", "give a finite value");
        match self.rule {
            Rule::Own(OwnRule(ref rule)) => Ok(Rating {
                value: rule(mean, deviation),
                by_mean: Difference::central(mean, deviation)
                    .quotient(|moved| rule(moved, deviation)),
                by_deviation: Difference::central(deviation, deviation)
                    .quotient(|moved| rule(mean, moved)),
            }),
            Rule::Improvement { best } if best.is_finite() => {
                let of_gain = log_expected_improvement(self.sign * (mean - best), deviation);
                Ok(Rating {
                    by_mean: self.sign * of_gain.by_mean,
                    ..of_gain
                })
            }
            Rule::Bound { deviations } if deviations.is_finite() => Ok(Rating {
                value: self.sign * mean + deviations * deviation,
                by_mean: self.sign,
                by_deviation: deviations,
            }),
            Rule::Improvement { .. } => Err(not_finite("best")),
            _ => Err(not_finite("deviations")),
        }
    }
}

/// The value at each point, and its derivatives by the predicted mean and variance.
struct Ratings {
    values: Array1<f64>,
    by_mean: Array1<f64>,
    by_variance: Array1<f64>,
}

/// `x` with a point in each row, if a `posterior` takes it.
fn as_rows(posterior: &Posterior, x: &(impl Inputs + ?Sized)) -> Result<Array2<f64>> {
    let shape = (
        posterior.prior_variance(x)?.len(),
        posterior.inputs().ncols(),
    );
    Ok(
        Array2::from_shape_vec(shape, x.to_array()?.iter().copied().collect())
            .expect("it has been checked"),
    )
}

/// A variable for each pair of `bounds`.
fn intervals(bounds: &[(f64, f64)], columns: usize) -> Result<Vec<Variable>> {
    check_count(
        "bounds",
        "pairs",
        bounds.len(),
        columns,
        "give one for each column of `x`",
    )?;
    let interval = |(c, &(lower, upper)): (usize, &(f64, f64))| {
        if (0.0..f64::INFINITY).contains(&(upper - lower)) {
            return Ok(Variable::real(lower, upper));
        }
        let problem = format!("is {:?}", bounds[c]);
        let remedy = "give two finite numbers, the lower first";
        Err(Error::argument(format!("bounds[{c}]"), problem, remedy))
    };
    bounds.iter().enumerate().map(interval).collect()
}

/// An acquisition as a function of the coordinates of a box.
struct InBox<'a> {
    acquisition: &'a Acquisition<'a>,
    bounds: &'a [(f64, f64)],
    region: &'a Region<'a>,
}

impl Criterion for InBox<'_> {
    fn is_logarithm(&self) -> bool {
        matches!(self.acquisition.rule, Rule::Improvement { .. })
    }

    fn values(&self, places: &[Place]) -> Result<Array1<f64>> {
        let points = Vec::from_iter(places.iter().map(|place| self.region.point(place)));
        self.acquisition.values(&points)
    }

    fn value_and_gradient(&self, place: &[f64]) -> Result<(f64, Array1<f64>)> {
        let (values, gradient) = self
            .acquisition
            .values_and_gradient(&[self.region.point(place)])?;
        let widths = Array1::from_iter(self.bounds.iter().map(|(lower, upper)| upper - lower));
        Ok((values[0], widths * gradient.row(0)))
    }
}
