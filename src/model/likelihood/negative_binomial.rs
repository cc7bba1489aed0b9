//! Counts whose rate is itself gamma-distributed.
//!
//! With dispersion φ, r = 1/φ and s = g + ln φ, p(y | g) = C(y + r − 1, y)·σ(s)ʸ·σ(−s)ʳ.

use std::borrow::Cow;

use super::family::{Density, Expectation, Family, Normal, Reading};
use super::logistic::averages;
use super::poisson::{Poisson, count_moments};
use crate::data::observations::Observations;
use crate::error::Result;
use crate::numeric::special::{digamma, softplus};
use crate::parameter::Param;
use crate::parameter::{Parameter, Role};
use libm::lgamma;

/// Under the first it is Poisson's for any usual count, and ln Γ(r) would be mostly rounding.
const DISPERSIONS: (f64, f64) = (1e-7, 1e4);

#[derive(Debug)]
pub(super) struct NegativeBinomial;

impl Family for NegativeBinomial {
    fn density(&self) -> &'static dyn Density {
        &Self
    }

    fn parameter(&self) -> Option<Parameter> {
        let param = Param::auto().bounds(DISPERSIONS.0, DISPERSIONS.1);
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

/// ln C(y + r − 1, y).
fn log_choices(y: f64, r: f64) -> f64 {
    if y == 0.0 {
        0.0
    } else {
        lgamma(y + r) - lgamma(r) - lgamma(y + 1.0)
    }
}

impl Density for NegativeBinomial {
    fn log_density(&self, Reading { y, shape, .. }: Reading, g: f64) -> f64 {
        let r = shape.recip();
        let s = g + shape.ln();
        log_choices(y, r) - y * softplus(-s) - r * softplus(s)
    }

    fn log_threshold(&self, row: Reading, g: f64) -> f64 {
        self.log_density(row, g) + (row.y + row.shape.recip()).ln() - softplus(-g - row.shape.ln())
    }

    fn alone(&self, row: Reading) -> Normal {
        let poisson = Poisson.alone(row);
        Normal {
            variance: poisson.variance + row.shape.min(1.0),
            ..poisson
        }
    }

    fn expect(&self, Reading { y, shape, .. }: Reading, g: Normal) -> Expectation {
        let r = shape.recip();
        let s = g.mean + shape.ln();
        let [softplus, chance, curvature] = averages(Normal { mean: s, ..g });
        let by_mean = y - (y + r) * chance;
        Expectation {
            value: log_choices(y, r) + y * s - (y + r) * softplus,
            by_mean,
            precision: (y + r) * curvature,
            by_noise: 0.0,
            by_shape: r * by_mean - r * r * (digamma(y + r) - digamma(r) - softplus),
        }
    }

    fn moments(&self, row: Reading, g: Normal) -> (f64, f64) {
        count_moments(g, row.shape)
    }
}
