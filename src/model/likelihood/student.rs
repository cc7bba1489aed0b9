//! Measurements with outliers.
//!
//! Student's t is a normal distribution whose precision is gamma-distributed. A separate
//! distribution for each row's precision bounds E ln p(y | g) by the density at the mean square
//! error, and keeps every precision positive.

use std::borrow::Cow;
use std::f64::consts::PI;

use libm::lgamma;
use rand::RngExt;
use rand::rngs::StdRng;
use rand_distr::StudentT;

use super::family::{self, Density, Expectation, Family, Normal, Reading};
use super::gaussian::Gaussian;
use super::interval;
use crate::data::observations::Observations;
use crate::error::Result;
use crate::numeric::slices::ranked;
use crate::numeric::special::{digamma, normal_log_density};
use crate::parameter::Param;
use crate::parameter::{Parameter, Role};

/// Over the first, y has a variance. At the second it is normal.
const LEAST_FREEDOM: f64 = 2.1;
const MOST_FREEDOM: f64 = 1e3;

/// Scales and averages take a value as at most this many times further from the median than nine in
/// ten are.
const FENCE: f64 = 3.0;

/// The most steps towards the weight of an interval, and the relative change at which they stop.
const MOST_STEPS: usize = 50;
const SETTLED: f64 = 1e-9;

#[derive(Debug)]
pub(super) struct Student;

/// Pulls wild `values` in, unless nearly all are equal.
fn winsorise(values: &mut [f64]) {
    let Some(last) = values.len().checked_sub(1) else {
        return;
    };
    let median = ranked(values.to_vec(), last / 2);
    let reach = FENCE
        * ranked(
            values.iter().map(|value| (value - median).abs()).collect(),
            last - last.div_ceil(10),
        );
    if reach > 0.0 {
        values
            .iter_mut()
            .for_each(|value| *value = value.clamp(median - reach, median + reach));
    }
}

impl Family for Student {
    fn density(&self) -> &'static dyn Density {
        &Self
    }

    fn parameter(&self) -> Option<Parameter> {
        let param = Param::auto().bounds(LEAST_FREEDOM, MOST_FREEDOM);
        Some(Parameter {
            typical: 4.0,
            ..Parameter::new("degrees_of_freedom", Role::Shape, param)
        })
    }

    fn check(&self, y: &Observations) -> Result<()> {
        Gaussian::PLAIN.check(y)
    }

    fn levels<'a>(&self, y: &'a Observations) -> Cow<'a, [f64]> {
        let mut levels = y.values.clone();
        winsorise(&mut levels);
        levels.into()
    }

    fn residuals(&self, y: &Observations, g: &mut [f64]) {
        Gaussian::PLAIN.residuals(y, g);
        winsorise(g);
    }

    fn is_explained(&self, y: &[f64], residuals: &[f64]) -> bool {
        Gaussian::PLAIN.is_explained(y, residuals)
    }

    /// The size of an outlier says nothing of rounding in the other rows.
    fn least_variance(&self, y: &[f64], residuals: &[f64]) -> f64 {
        let mut y = y.to_vec();
        winsorise(&mut y);
        Gaussian::PLAIN.least_variance(&y, residuals)
    }

    fn greatest_share(&self) -> f64 {
        Gaussian::WITH_INTERVALS.greatest_share()
    }
}

/// The log density at this `square` of the error.
fn at_square(
    Reading {
        noise, shape: nu, ..
    }: Reading,
    square: f64,
) -> f64 {
    lgamma(0.5 * (nu + 1.0))
        - lgamma(0.5 * nu)
        - 0.5 * ((PI * nu * noise).ln() + (nu + 1.0) * (square / (nu * noise)).ln_1p())
}

/// The same kind of bound for a reading between two `ends`. It is the greatest over a weight w of
/// E ln Z(noise/w) + ½ν·(ln w − w) + c(ν), with c such that a narrow interval has the bound of a plain reading.
/// There w = (ν + 1)/(ν + s), where s is the mean square of the error within the ends, over the noise.
fn expect_between(ends: [f64; 2], row: Reading, g: Normal) -> Expectation {
    let nu = row.shape;
    let miss = g.mean - g.mean.clamp(ends[0], ends[1]);
    let mut weight = (nu + 1.0) / (nu + 1.0 + miss * miss / row.noise);
    let mut normal = interval::expect(ends, row.noise / weight, g);
    let mut earlier: Option<(f64, f64)> = None;
    for _ in 0..MOST_STEPS {
        let square = (1.0 + 2.0 * normal.by_noise * row.noise / weight) / weight;
        let step = ((nu + 1.0) / (nu + square.max(0.0)) / weight).ln();
        if step.abs() < SETTLED {
            break;
        }
        // The secant of the last two steps says how much further to go.
        let reach = earlier.map_or(1.0, |(moved, before)| {
            (moved / (before - step)).clamp(0.5, 3.0)
        });
        earlier = Some((reach * step, step));
        weight *= (reach * step).exp();
        normal = interval::expect(ends, row.noise / weight, g);
    }
    let unit = Reading { noise: 1.0, ..row };
    let constant = at_square(unit, 1.0) - normal_log_density(1.0, 1.0);
    let by_constant = digamma(0.5 * (nu + 1.0)) - digamma(0.5 * nu) - nu.recip().ln_1p();
    let of_weight = weight.ln() - weight + 1.0;
    Expectation {
        value: normal.value + 0.5 * nu * of_weight + constant,
        by_noise: normal.by_noise / weight,
        by_shape: 0.5 * (of_weight + by_constant),
        ..normal
    }
}

impl Density for Student {
    fn is_measurement(&self) -> bool {
        true
    }

    fn log_density(&self, row: Reading, g: f64) -> f64 {
        at_square(row, (row.y - g).powi(2))
    }

    fn log_threshold(&self, row: Reading, g: f64) -> f64 {
        self.log_density(row, g)
    }

    fn alone(&self, row: Reading) -> Normal {
        Gaussian::PLAIN.alone(row)
    }

    fn expect(&self, row: Reading, g: Normal) -> Expectation {
        if let Some(ends) = row.ends {
            return expect_between(ends, row, g);
        }
        let error = row.y - g.mean;
        let nu = row.shape;
        let square = error * error + g.variance;
        let precision = (nu + 1.0) / (nu * row.noise + square);
        let excess = precision * square - 1.0;
        let by_constant = digamma(0.5 * (nu + 1.0)) - digamma(0.5 * nu);
        Expectation {
            value: at_square(row, square),
            by_mean: precision * error,
            precision,
            by_noise: 0.5 * excess / row.noise,
            by_shape: 0.5 * (by_constant + excess / nu - (square / (nu * row.noise)).ln_1p()),
            by_width: 0.0,
        }
    }

    fn moments(&self, row: Reading, g: Normal) -> (f64, f64) {
        let inflation = row.shape / (row.shape - 2.0).max(0.0);
        (
            g.mean,
            if row.noise > 0.0 {
                (g.variance + row.noise * inflation).min(f64::MAX)
            } else {
                g.variance
            },
        )
    }

    fn draw(&self, row: Reading, g: f64, rng: &mut StdRng) -> f64 {
        g + row.noise.sqrt() * StudentT::new(row.shape).map_or(f64::NAN, |t| rng.sample(t))
    }

    fn log_predictive(&self, row: Reading, g: Normal) -> f64 {
        match row.ends {
            _ if row.noise == 0.0 => Gaussian::PLAIN.log_predictive(row, g),
            None => family::log_predictive(self, row, g),
            Some(ends) => {
                // The lower tail keeps its digits, and the upper one is its mirror image.
                let mirrored = |end: f64| {
                    if row.y > g.mean {
                        2.0 * g.mean - end
                    } else {
                        end
                    }
                };
                let [a, b] = ends.map(|end| self.up_to(mirrored(end), row, g));
                (b - a).abs().max(f64::MIN_POSITIVE).ln()
            }
        }
    }

    fn cdf(&self, row: Reading, g: Normal) -> f64 {
        if row.noise > 0.0 {
            family::cdf(self, row, g)
        } else {
            Gaussian::PLAIN.cdf(row, g)
        }
    }
}
