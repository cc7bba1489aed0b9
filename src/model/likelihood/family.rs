//! What every likelihood provides: a [`Family`] for whole sets of targets, and a [`Density`] for
//! one row.
//!
//! Both speak of g, which is the latent function plus the logarithm of any exposure and, for
//! classes and counts, plus the row's noise.

use std::borrow::Cow;
use std::fmt::Debug;

use super::quadrature::log_integral;
use crate::data::observations::Observations;
use crate::error::{Error, Result, check_count, check_values};
use crate::numeric::special::{normal_cdf, normal_log_density, normal_quantile};
use crate::parameter::Parameter;

/// Every whole number up to this one is an `f64`.
pub(super) const LARGEST_COUNT: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;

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

    /// If y needs several latent functions, the labels of 0 and 1 that each is to explain.
    fn classes(&self, _y: &Observations) -> Vec<Observations> {
        Vec::new()
    }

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

    /// ln ∫ p(y | g)·p(g) dg.
    fn log_predictive(&self, row: Reading, g: Normal) -> f64 {
        log_predictive(self, row, g)
    }

    /// P(Y ≤ y).
    fn cdf(&self, row: Reading, g: Normal) -> f64 {
        cdf(self, row, g)
    }

    /// The least y whose [`Self::cdf`] reaches `level`.
    fn quantile(&self, row: Reading, g: Normal, level: f64) -> f64 {
        let reaches = |y: f64| self.cdf(Reading { y, ..row }, g) >= level;
        let z = normal_quantile(level);
        let is_whole = !self.is_measurement();
        let shifted = Normal {
            mean: g.mean + z * g.variance.sqrt(),
            variance: 0.0,
        };
        let guess = self.moments(row, shifted).0;
        let unit = if is_whole {
            1.0
        } else {
            (g.variance + row.noise)
                .sqrt()
                .max(f64::EPSILON * guess.abs())
        };
        let (mut below, mut above, mut step) = match is_whole {
            true => (-1.0, guess.floor(), guess.sqrt().ceil().max(1.0)),
            false => (guess, guess, unit),
        };
        while above.is_finite() && !reaches(above) {
            below = above;
            above = above + step;
            step = 2.0 * step;
        }
        while !is_whole && below.is_finite() && reaches(below) {
            (below, above, step) = (below - step, below, 2.0 * step);
        }
        loop {
            let middle = 0.5 * (below + above);
            let middle = if is_whole { middle.floor() } else { middle };
            if !(below < middle && middle < above && above - below > 1e-9 * unit) {
                return above;
            }
            *(if reaches(middle) {
                &mut above
            } else {
                &mut below
            }) = middle;
        }
    }
}

/// The bulk of g and that of y's evidence about it, each as a centre and a width.
fn bulks(density: &(impl Density + ?Sized), row: Reading, g: Normal) -> [(f64, f64); 2] {
    let alone = density.alone(row);
    [
        (g.mean, g.variance.max(1e-16 * alone.variance).sqrt()),
        (alone.mean, alone.variance.sqrt()),
    ]
}

pub(super) fn log_predictive(density: &(impl Density + ?Sized), row: Reading, g: Normal) -> f64 {
    let bulks @ [(mean, deviation), (_, width)] = bulks(density, row, g);
    if deviation < 1e-5 * width {
        return density.log_density(row, mean);
    }
    log_integral(
        &|g| density.log_density(row, g) + normal_log_density(g - mean, deviation * deviation),
        bulks,
    )
}

/// The chance that g lies under the threshold at which Y comes to exceed y.
pub(super) fn cdf(density: &(impl Density + ?Sized), row: Reading, g: Normal) -> f64 {
    let bulks @ [(mean, deviation), _] = bulks(density, row, g);
    log_integral(
        &|g| density.log_threshold(row, g) + normal_cdf((g - mean) / deviation).ln(),
        bulks,
    )
    .exp()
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
    for (extra, values, name, problem, remedy) in [
        (
            Extra::Noise,
            &y.noise,
            "noise",
            "is known only for measurements",
            "leave it out, and add a `Noise` term to the kernel for any extra scatter",
        ),
        (
            Extra::Exposure,
            &y.exposure,
            "exposure",
            "has a meaning only for a model of counts",
            "leave it out, or use `Likelihood::Poisson` or `NegativeBinomial`",
        ),
        (
            Extra::Trials,
            &y.trials,
            "trials",
            "has a meaning only for a model of successes",
            "leave it out, or use `Likelihood::Binomial`",
        ),
    ] {
        match values {
            Some(_) if extra != allowed => return Err(Error::argument(name, problem, remedy)),
            Some(values) => check_count(
                name,
                "values",
                values.len(),
                y.values.len(),
                "give one for each row of `x`",
            )?,
            None => {}
        }
    }
    Ok(())
}

/// Checks that `values` are whole numbers from 0 to `largest`.
pub(super) fn check_whole(
    name: &'static str,
    values: &[f64],
    largest: f64,
    remedy: &str,
) -> Result<()> {
    check_values(
        name,
        values,
        |value| (0.0..=largest).contains(&value) && value.fract() == 0.0,
        remedy,
    )
}
