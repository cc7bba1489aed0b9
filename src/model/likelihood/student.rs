//! Measurements with outliers.
//!
//! Student's t is a normal distribution whose precision is gamma-distributed. A separate
//! distribution for each row's precision bounds E ln p(y | g) by the density at the mean square
//! error, and keeps every precision positive.

use crate::numeric::slices::ranked;
use std::borrow::Cow;
use std::f64::consts::PI;

use super::family::{self, Density, Expectation, Family, Normal, Reading};
use super::gaussian::Gaussian;
use crate::data::observations::Observations;
use crate::error::Result;
use crate::numeric::special::digamma;
use crate::parameter::Param;
use crate::parameter::{Parameter, Role};
use libm::lgamma;

/// Over the first, y has a variance. At the second it is normal.
const LEAST_FREEDOM: f64 = 2.1;
const MOST_FREEDOM: f64 = 1e3;

/// Scales and averages take a value as at most this many times further from the median than nine in
/// ten are.
const FENCE: f64 = 3.0;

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
        Gaussian.check(y)
    }

    fn levels<'a>(&self, y: &'a Observations) -> Cow<'a, [f64]> {
        let mut levels = y.values.clone();
        winsorise(&mut levels);
        levels.into()
    }

    fn residuals(&self, y: &Observations, g: &mut [f64]) {
        Gaussian.residuals(y, g);
        winsorise(g);
    }

    fn is_explained(&self, y: &[f64], residuals: &[f64]) -> bool {
        Gaussian.is_explained(y, residuals)
    }

    /// The size of an outlier says nothing of rounding in the other rows.
    fn least_variance(&self, y: &[f64], residuals: &[f64]) -> f64 {
        let mut y = y.to_vec();
        winsorise(&mut y);
        Gaussian.least_variance(&y, residuals)
    }

    fn greatest_share(&self) -> f64 {
        Gaussian.greatest_share()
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
        Gaussian.alone(row)
    }

    fn expect(&self, row: Reading, g: Normal) -> Expectation {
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

    fn log_predictive(&self, row: Reading, g: Normal) -> f64 {
        if row.noise > 0.0 {
            family::log_predictive(self, row, g)
        } else {
            Gaussian.log_predictive(row, g)
        }
    }

    fn cdf(&self, row: Reading, g: Normal) -> f64 {
        if row.noise > 0.0 {
            family::cdf(self, row, g)
        } else {
            Gaussian.cdf(row, g)
        }
    }
}
