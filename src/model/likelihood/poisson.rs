//! Counts, by the logarithmic link.

use std::borrow::Cow;
use std::f64::consts::TAU;

use rand::RngExt;
use rand::rngs::StdRng;

use super::family::{
    Density, Expectation, Extra, Family, LARGEST_COUNT, Normal, Reading, allow_only, check_whole,
};
use crate::data::observations::Observations;
use crate::error::{Result, check_values};
use crate::numeric::{simd, slices};

#[derive(Debug)]
pub(super) struct Poisson;

impl Family for Poisson {
    fn density(&self) -> &'static dyn Density {
        &Self
    }

    fn check(&self, y: &Observations) -> Result<()> {
        allow_only(Extra::Exposure, y)?;
        if let Some(exposure) = &y.exposure {
            let remedy = "give an exposure from 1e-100 to 1e100, or drop the row if it had none";
            let usable = |exposure: f64| (1e-100..=1e100).contains(&exposure);
            check_values("exposure", exposure, usable, remedy)?;
        }
        let remedy = "give a whole count from 0 to 2^53, and for a rate give its exposure apart";
        check_whole("y", &y.values, LARGEST_COUNT, remedy)
    }

    /// Half an observation more keeps the level finite.
    fn levels<'a>(&self, y: &'a Observations) -> Cow<'a, [f64]> {
        let rows = y.values.len();
        let exposure = y.exposure.as_deref().map_or(rows as f64, simd::sum);
        vec![((simd::sum(&y.values) + 0.5) / exposure).ln(); rows].into()
    }

    fn residuals(&self, y: &Observations, g: &mut [f64]) {
        for (g, y) in g.iter_mut().zip(&y.values) {
            *g = (y + 0.5).ln() - (g.exp().min(f64::MAX) + 0.5).ln();
        }
    }

    fn is_explained(&self, y: &[f64], _: &[f64]) -> bool {
        slices::largest(y) == 0.0
    }

    fn least_variance(&self, y: &[f64], _: &[f64]) -> f64 {
        (simd::mean(y) + 1.0).recip()
    }

    fn greatest_share(&self) -> f64 {
        1e5
    }
}

impl Density for Poisson {
    fn log_density(&self, Reading { y, .. }: Reading, g: f64) -> f64 {
        if y < 1e3 {
            return y * g - g.exp() - libm::lgamma(y + 1.0);
        }
        // Stirling's series lets the large terms cancel before they are rounded.
        let excess = g - y.ln();
        y * (excess - excess.exp_m1()) - 0.5 * (TAU.ln() + y.ln()) - (12.0 * y).recip()
    }

    fn log_threshold(&self, row: Reading, g: f64) -> f64 {
        self.log_density(row, g) + g
    }

    fn alone(&self, row: Reading) -> Normal {
        Normal {
            mean: (row.y + 0.5).ln(),
            variance: (row.y + 0.5).recip(),
        }
    }

    fn expect(&self, row: Reading, g: Normal) -> Expectation {
        let log_rate = g.mean + 0.5 * g.variance;
        let rate = log_rate.exp();
        Expectation {
            value: self.log_density(row, log_rate) - 0.5 * row.y * g.variance,
            by_mean: row.y - rate,
            precision: rate,
            ..Expectation::default()
        }
    }

    /// A rate that is 0, or too great for its scatter to show, is its own draw.
    fn draw(&self, _: Reading, g: f64, rng: &mut StdRng) -> f64 {
        let rate = g.exp();
        rand_distr::Poisson::new(rate).map_or(rate, |poisson| rng.sample(poisson))
    }

    fn moments(&self, _: Reading, g: Normal) -> (f64, f64) {
        count_moments(g, 0.0)
    }
}

/// The mean and variance of a count whose variance at the rate μ = eᵍ is μ + dispersion·μ².
pub(super) fn count_moments(g: Normal, dispersion: f64) -> (f64, f64) {
    let count = (g.mean + 0.5 * g.variance).exp();
    let mean_square = (2.0 * (g.mean + g.variance)).exp();
    // The variance leaves the range of `f64` long before the count does.
    let variance = count + mean_square * (dispersion - (-g.variance).exp_m1());
    (count, variance.min(f64::MAX))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_density_of_a_large_count_matches_its_definition() {
        let expected = 1e3 * 7.0 - 7.0_f64.exp() - libm::lgamma(1001.0);
        let row = Reading {
            ends: None,
            y: 1e3,
            trials: 1.0,
            noise: 0.0,
            shape: 0.0,
        };
        assert!((Poisson.log_density(row, 7.0) - expected).abs() < 1e-10);
    }
}
