//! Measurements with normal noise.

use std::borrow::Cow;

use rand::RngExt;
use rand::rngs::StdRng;
use rand_distr::StandardNormal;

use super::family::{Density, Expectation, Extra, Family, Normal, Reading, allow_only};
use super::interval;
use crate::data::observations::Observations;
use crate::error::Result;
use crate::numeric::simd;
use crate::numeric::slices::{are_equal, rounding};
use crate::numeric::special::{normal_cdf, normal_log_density, normal_quantile};

#[derive(Debug)]
pub(super) struct Gaussian {
    has_intervals: bool,
}

impl Gaussian {
    pub(super) const PLAIN: Self = Self {
        has_intervals: false,
    };
    pub(super) const WITH_INTERVALS: Self = Self {
        has_intervals: true,
    };
}

impl Family for Gaussian {
    fn density(&self) -> &'static dyn Density {
        &Self::PLAIN
    }

    fn is_normal(&self) -> bool {
        !self.has_intervals
    }

    fn check(&self, y: &Observations) -> Result<()> {
        allow_only(Extra::Noise, y)
    }

    fn levels<'a>(&self, y: &'a Observations) -> Cow<'a, [f64]> {
        Cow::Borrowed(&y.values)
    }

    fn residuals(&self, y: &Observations, g: &mut [f64]) {
        g.iter_mut().zip(&y.values).for_each(|(g, y)| *g = y - *g);
    }

    fn is_explained(&self, y: &[f64], residuals: &[f64]) -> bool {
        are_equal(y, rounding(y)) && residuals[0].abs() <= rounding(y)
    }

    /// Constant targets have no spread to go by, so their size stands in for it, or else 1.
    fn least_variance(&self, y: &[f64], residuals: &[f64]) -> f64 {
        if !are_equal(residuals, rounding(y)) {
            0.0
        } else if !are_equal(y, rounding(y)) {
            f64::EPSILON * simd::variance(y)
        } else if y[0] != 0.0 {
            y[0] * y[0]
        } else {
            1.0
        }
    }

    fn greatest_share(&self) -> f64 {
        if self.has_intervals { 1e4 } else { 1e8 }
    }
}

/// The deviation of a new reading.
fn deviation(row: Reading, g: Normal) -> f64 {
    (g.variance + row.noise).max(f64::MIN_POSITIVE).sqrt()
}

impl Density for Gaussian {
    fn is_measurement(&self) -> bool {
        true
    }

    fn log_density(&self, row: Reading, g: f64) -> f64 {
        normal_log_density(row.y - g, row.noise)
    }

    fn log_threshold(&self, row: Reading, g: f64) -> f64 {
        self.log_density(row, g)
    }

    fn alone(&self, row: Reading) -> Normal {
        Normal {
            mean: row.y,
            variance: row.noise,
        }
    }

    fn expect(&self, row: Reading, g: Normal) -> Expectation {
        if let Some(ends) = row.ends {
            return interval::expect(ends, row.noise, g);
        }
        let error = row.y - g.mean;
        let precision = row.noise.recip();
        Expectation {
            value: self.log_density(row, g.mean) - 0.5 * g.variance * precision,
            by_mean: error * precision,
            precision,
            by_noise: 0.5 * precision * ((error * error + g.variance) * precision - 1.0),
            ..Expectation::default()
        }
    }

    fn moments(&self, row: Reading, g: Normal) -> (f64, f64) {
        (g.mean, g.variance + row.noise)
    }

    fn draw(&self, row: Reading, g: f64, rng: &mut StdRng) -> f64 {
        g + row.noise.sqrt() * rng.sample::<f64, _>(StandardNormal)
    }

    fn log_predictive(&self, row: Reading, g: Normal) -> f64 {
        let variance = deviation(row, g).powi(2);
        match row.ends {
            Some(ends) => interval::at(ends, variance, g.mean).value,
            None => normal_log_density(row.y - g.mean, variance),
        }
    }

    fn cdf(&self, row: Reading, g: Normal) -> f64 {
        normal_cdf((row.y - g.mean) / deviation(row, g))
    }

    fn quantile(&self, row: Reading, g: Normal, level: f64) -> f64 {
        g.mean + deviation(row, g) * normal_quantile(level)
    }
}
