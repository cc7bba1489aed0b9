//! Counts whose rate is itself gamma-distributed.
//!
//! With dispersion φ, r = 1/φ and s = g + ln φ, p(y | g) = C(y + r − 1, y)·σ(s)ʸ·σ(−s)ʳ.

use std::borrow::Cow;

use rand::RngExt;
use rand::rngs::StdRng;

use super::family::{Density, Expectation, Family, Normal, Reading};
use super::logistic::{Averages, Tally};
use super::poisson::{Poisson, count_moments};
use crate::data::observations::Observations;
use crate::error::Result;
use crate::numeric::special::{digamma, softplus};
use crate::parameter::{Param, Parameter, Role};

/// Under this it is Poisson's for any usual count, and its derivative would be mostly rounding.
const LEAST_DISPERSION: f64 = 1e-7;
const GREATEST_DISPERSION: f64 = 1e4;

#[derive(Debug)]
pub(super) struct NegativeBinomial;

impl Family for NegativeBinomial {
    fn density(&self) -> &'static dyn Density {
        &Self
    }

    fn parameter(&self) -> Option<Parameter> {
        let param = Param::auto().bounds(LEAST_DISPERSION, GREATEST_DISPERSION);
        Some(Parameter {
            typical: 0.2,
            ..Parameter::new("dispersion", Role::Shape, param)
        })
    }

    fn check(&self, y: &Observations) -> Result<()> {
        Poisson.check(y)
    }

    fn levels<'a>(&self, y: &'a Observations) -> Cow<'a, [f64]> {
        Poisson.levels(y)
    }

    fn residuals(&self, y: &Observations, g: &mut [f64]) {
        Poisson.residuals(y, g);
    }

    fn is_explained(&self, y: &[f64], residuals: &[f64]) -> bool {
        Poisson.is_explained(y, residuals)
    }

    fn least_variance(&self, y: &[f64], residuals: &[f64]) -> f64 {
        Poisson.least_variance(y, residuals)
    }

    fn greatest_share(&self) -> f64 {
        Poisson.greatest_share()
    }
}

/// A count is y successes and r failures, of which the last comes at the end.
fn tally(row: Reading) -> Tally {
    Tally {
        successes: row.y,
        failures: row.shape.recip(),
    }
}

/// ln(r/(y + r)), the chance that a failure comes at the end.
fn log_order(row: Reading) -> f64 {
    -(row.y * row.shape).ln_1p()
}

impl Density for NegativeBinomial {
    fn log_density(&self, row: Reading, g: f64) -> f64 {
        log_order(row) + tally(row).log_probability(g + row.shape.ln())
    }

    fn log_threshold(&self, row: Reading, g: f64) -> f64 {
        let log_dispersion = row.shape.ln();
        let s = g + log_dispersion;
        tally(row).log_probability(s) - log_dispersion - softplus(-s)
    }

    fn alone(&self, row: Reading) -> Normal {
        let poisson = Poisson.alone(row);
        Normal {
            variance: poisson.variance + row.shape.min(1.0),
            ..poisson
        }
    }

    fn expect(&self, row: Reading, g: Normal) -> Expectation {
        let r = row.shape.recip();
        let s = g.mean + row.shape.ln();
        let averages = Averages::over(Normal { mean: s, ..g });
        let by_mean = tally(row).by_mean(&averages);
        let by_r = digamma(row.y + r) - digamma(r) - softplus(s) - averages.gap;
        Expectation {
            value: log_order(row) + tally(row).expected_log_probability(s, &averages),
            by_mean,
            precision: (row.y + r) * averages.curvature,
            by_shape: r * by_mean - r * r * by_r,
            ..Expectation::default()
        }
    }

    /// It is a Poisson count whose rate has a gamma-distributed factor, of mean 1.
    fn draw(&self, row: Reading, g: f64, rng: &mut StdRng) -> f64 {
        let factor = rand_distr::Gamma::new(row.shape.recip(), row.shape)
            .map_or(1.0, |gamma| rng.sample(gamma));
        Poisson.draw(row, g + factor.ln(), rng)
    }

    fn moments(&self, row: Reading, g: Normal) -> (f64, f64) {
        count_moments(g, row.shape)
    }
}
