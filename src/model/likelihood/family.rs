//! What every likelihood provides: a [`Family`] for whole sets of targets, and a [`Density`] for
//! one row.
//!
//! Both speak of g, which is the latent function plus the logarithm of any exposure and, for
//! classes and counts, plus the row's noise.

use std::borrow::Cow;
use std::fmt::Debug;

use rand::rngs::StdRng;

use super::bisection::{self, Among};
use super::quadrature::{Bulk, log_integral};
use crate::data::observations::Observations;
use crate::error::{Error, Result, check_count, check_values};
use crate::numeric::special::{normal_cdf, normal_log_cdf, normal_log_density, normal_quantile};
use crate::parameter::Parameter;

/// Every whole number up to this one is an `f64`.
pub(super) const LARGEST_COUNT: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;

/// The deviation of g is taken as at least this share of the width of y's evidence about it.
const LEAST_DEVIATION: f64 = 1e-8;

/// A normal distribution of g.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Normal {
    pub(crate) mean: f64,
    pub(crate) variance: f64,
}

/// One observation, and all that its distribution depends on but g.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Reading {
    pub(crate) y: f64,
    /// Those of a measurement that is an interval, for which y then stands.
    pub(crate) ends: Option<[f64; 2]>,
    pub(crate) trials: f64,
    /// The squared scale of a measurement's error.
    pub(crate) noise: f64,
    /// The value of the likelihood's parameter, if it has one.
    pub(crate) shape: f64,
}

/// E ln p(y | g) over a normal g, or a lower bound on it, with its derivatives.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Expectation {
    pub(crate) value: f64,
    pub(crate) by_mean: f64,
    /// −2 times the derivative by the variance, which is never negative.
    pub(crate) precision: f64,
    pub(crate) by_noise: f64,
    pub(crate) by_shape: f64,
    /// By the distance between two finite ends, around their middle.
    pub(crate) by_width: f64,
}

pub(crate) trait Family: Debug + Sync {
    fn density(&self) -> &'static dyn Density;

    /// Whether y is g plus normal noise, so that regression is exact.
    fn is_normal(&self) -> bool {
        false
    }

    /// The likelihood's own parameter.
    fn parameter(&self) -> Option<Parameter> {
        None
    }

    /// Checks that `y` could have come from this distribution.
    fn check(&self, y: &Observations) -> Result<()>;

    /// For each row of one output, the value of f that a mean should be fitted to.
    fn levels<'a>(&self, y: &'a Observations) -> Cow<'a, [f64]>;

    /// Turns each row's g into roughly how far y would move it.
    fn residuals(&self, y: &Observations, g: &mut [f64]);

    /// Whether the mean that leaves these `residuals` leaves nothing for a kernel to explain.
    fn is_explained(&self, y: &[f64], residuals: &[f64]) -> bool;

    /// The variance of f to assume where the `residuals` have less.
    fn least_variance(&self, y: &[f64], residuals: &[f64]) -> f64;

    /// The upper bound of a variance, relative to one that would explain all of y.
    fn greatest_share(&self) -> f64;
}

pub(crate) trait Density: Debug + Sync {
    /// Whether y is g plus an error, rather than a whole number.
    fn is_measurement(&self) -> bool {
        false
    }

    /// ln p(y | g).
    fn log_density(&self, row: Reading, g: f64) -> f64;

    /// ln(−∂/∂g P(Y ≤ y | g)), which is the log density of the g at which Y comes to exceed y.
    fn log_threshold(&self, row: Reading, g: f64) -> f64;

    /// About where y alone puts g.
    fn alone(&self, row: Reading) -> Normal;

    fn expect(&self, row: Reading, g: Normal) -> Expectation;

    /// The mean and variance of a new y.
    fn moments(&self, row: Reading, g: Normal) -> (f64, f64);

    /// A new y, given g.
    fn draw(&self, row: Reading, g: f64, rng: &mut StdRng) -> f64;

    /// ln ∫ p(y | g)·p(g) dg.
    fn log_predictive(&self, row: Reading, g: Normal) -> f64 {
        log_predictive(self, row, g)
    }

    /// P(Y ≤ y).
    fn cdf(&self, row: Reading, g: Normal) -> f64 {
        cdf(self, row, g)
    }

    /// P(Y ≤ `end`), which may be infinite.
    fn up_to(&self, end: f64, row: Reading, g: Normal) -> f64 {
        match end.is_finite() {
            true => self.cdf(Reading { y: end, ..row }, g),
            false => f64::from(end > 0.0),
        }
    }

    /// P(Y > y), with all its digits where it is small.
    fn survival(&self, row: Reading, g: Normal) -> f64 {
        tails(self, row, g).over
    }

    /// The least y whose [`Self::cdf`] reaches `level`.
    fn quantile(&self, row: Reading, g: Normal, level: f64) -> f64 {
        match self.is_measurement() {
            true => measurement_quantile(self, row, g, level),
            false => count_quantile(self, row, g, level),
        }
    }
}

/// A measurement's error is symmetric, so the lower tail serves for both.
fn measurement_quantile(
    density: &(impl Density + ?Sized),
    row: Reading,
    g: Normal,
    level: f64,
) -> f64 {
    let tail = level.min(1.0 - level);
    let centred = Normal { mean: 0.0, ..g };
    let reaches = |y| density.cdf(Reading { y, ..row }, centred) >= tail;
    let scale = (g.variance + row.noise).sqrt();
    let among = Among::Reals {
        tolerance: 1e-9 * scale,
    };
    let error = bisection::least(reaches, among, scale * normal_quantile(tail), scale);
    g.mean + error.copysign(level - 0.5)
}

fn count_quantile(density: &(impl Density + ?Sized), row: Reading, g: Normal, level: f64) -> f64 {
    let reaches = |y| match level <= 0.5 {
        true => density.cdf(Reading { y, ..row }, g) >= level,
        false => density.survival(Reading { y, ..row }, g) <= 1.0 - level,
    };
    // The guess takes the count's own scatter for more variance in g.
    let count_at = |mean| {
        density
            .moments(
                row,
                Normal {
                    mean,
                    variance: 0.0,
                },
            )
            .0
            .min(f64::MAX)
    };
    let y = count_at(g.mean);
    let scatter = density.alone(Reading { y, ..row }).variance;
    let guess = count_at(g.mean + normal_quantile(level) * (g.variance + scatter).sqrt()).floor();
    let step = (0.25 * guess * scatter).floor().max(1.0);
    bisection::least(reaches, Among::Counts, guess, step)
}

/// The bulks of g and of y's evidence about it. Both are measured from the mean of g, whose
/// deviation may be under the rounding of that mean.
fn bulks(alone: Normal, g: Normal) -> (Bulk, Bulk) {
    let evidence = Bulk {
        centre: alone.mean - g.mean,
        width: alone.variance.sqrt(),
    };
    let latent = Bulk {
        centre: 0.0,
        width: g.variance.sqrt().max(LEAST_DEVIATION * evidence.width),
    };
    (latent, evidence)
}

pub(super) fn log_predictive(density: &(impl Density + ?Sized), row: Reading, g: Normal) -> f64 {
    let (latent, evidence) = bulks(density.alone(row), g);
    if latent.width <= LEAST_DEVIATION * evidence.width {
        return density.log_density(row, g.mean);
    }
    let integrand =
        |shift| density.log_density(row, g.mean + shift) + normal_log_density(shift, g.variance);
    log_integral(&integrand, latent, evidence)
}

pub(super) fn cdf(density: &(impl Density + ?Sized), row: Reading, g: Normal) -> f64 {
    tails(density, row, g).at_most
}

/// P(Y ≤ y) and P(Y > y).
struct Tails {
    at_most: f64,
    over: f64,
}

/// The chances that g lies under and over the threshold at which Y comes to exceed y. Only the
/// smaller is integrated, so that it keeps its digits.
fn tails(density: &(impl Density + ?Sized), row: Reading, g: Normal) -> Tails {
    let (latent, threshold) = bulks(density.alone(row), g);
    let is_low = threshold.centre < 0.0;
    let side = if is_low { 1.0 } else { -1.0 };
    let smaller = if !density.is_measurement() && threshold.width < LARGEST_COUNT.sqrt().recip() {
        // So narrow a threshold is normal, and soon too narrow for the rounding of g.
        normal_cdf(side * threshold.centre / latent.width.hypot(threshold.width))
    } else {
        let integrand = |shift| {
            density.log_threshold(row, g.mean + shift) + normal_log_cdf(side * shift / latent.width)
        };
        log_integral(&integrand, latent, threshold).exp().min(1.0)
    };
    Tails {
        at_most: if is_low { smaller } else { 1.0 - smaller },
        over: if is_low { 1.0 - smaller } else { smaller },
    }
}

/// What a row may have besides its target.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Extra {
    Nothing,
    Noise,
    Exposure,
    Trials,
}

/// Refuses all that `y` has besides its targets, except what is `allowed`.
pub(super) fn allow_only(allowed: Extra, y: &Observations) -> Result<()> {
    let check = |extra, name, values: &Option<Vec<f64>>, problem, remedy| match values {
        None => Ok(()),
        Some(_) if extra != allowed => Err(Error::argument(name, problem, remedy)),
        Some(values) => {
            let remedy = "give one for each row of `x`";
            check_count(name, "values", values.len(), y.values.len(), remedy)
        }
    };
    if y.ends.is_some() && allowed != Extra::Noise {
        let remedy = "give classes and counts as they are, or model the counts as measurements";
        return Err(Error::unsupported(
            "only measurements can be `Observations::between` two ends",
            remedy,
        ));
    }
    let problem = "is known only for measurements";
    let remedy = "leave it out, and add a `Noise` term to the kernel for any extra scatter";
    check(Extra::Noise, "noise", &y.noise, problem, remedy)?;
    let problem = "has a meaning only for a model of counts";
    let remedy = "leave it out, or use `Likelihood::Poisson` or `NegativeBinomial`";
    check(Extra::Exposure, "exposure", &y.exposure, problem, remedy)?;
    let problem = "has a meaning only for a model of successes";
    let remedy = "leave it out, or use `Likelihood::Binomial`";
    check(Extra::Trials, "trials", &y.trials, problem, remedy)
}

/// Checks that `values` are whole numbers from 0 to `largest`.
pub(super) fn check_whole(
    name: &'static str,
    values: &[f64],
    largest: f64,
    remedy: &str,
) -> Result<()> {
    let is_whole = |value: f64| (0.0..=largest).contains(&value) && value.fract() == 0.0;
    check_values(name, values, is_whole, remedy)
}
