//! Counts, by the logarithmic link.

use std::borrow::Cow;
use std::f64::consts::TAU;

use super::family::{Family, Link, Slopes, check_whole};
use crate::error::{Result, check_count, check_values};
use crate::observations::Observations;
use crate::{simd, slices};

/// Every whole number up to this one is an `f64`.
const LARGEST_COUNT: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;

#[derive(Debug)]
pub(super) struct Poisson;

impl Family for Poisson {
    fn check(&self, y: &Observations) -> Result<()> {
        if let Some(exposure) = &y.exposure {
            let (rows, remedy) = (y.values.len(), "give one for each row of `x`");
            check_count("exposure", "values", exposure.len(), rows, remedy)?;
            let remedy = "give an exposure from 1e-100 to 1e100, or drop the row if it had none";
            let usable = |exposure: f64| (1e-100..=1e100).contains(&exposure);
            check_values("exposure", exposure, usable, remedy)?;
        }
        let remedy = "give a whole count from 0 to 2^53, and for a rate give its exposure apart";
        check_whole(y, LARGEST_COUNT, remedy)
    }

    /// Half an observation more keeps the level finite.
    fn levels<'a>(&self, y: &'a Observations) -> Cow<'a, [f64]> {
        let rows = y.values.len();
        let exposure = y.exposure.as_deref().map_or(rows as f64, simd::sum);
        vec![((simd::sum(&y.values) + 0.5) / exposure).ln(); rows].into()
    }

    fn residual(&self, y: f64, g: f64) -> f64 {
        self.guess(y) - (g.exp().min(f64::MAX) + 0.5).ln()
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

    fn moments(&self, mean: f64, variance: f64) -> (f64, f64) {
        let count = (mean + 0.5 * variance).exp();
        let of_rate = (2.0 * (mean + variance)).exp() * -(-variance).exp_m1();
        // The variance leaves the range of `f64` long before the count does.
        (count, (count + of_rate).min(f64::MAX))
    }

    fn link(&self) -> Option<&dyn Link> {
        Some(self)
    }
}

impl Link for Poisson {
    fn log_density(&self, y: f64, g: f64) -> f64 {
        if y < 1e3 {
            return y * g - g.exp() - libm::lgamma(y + 1.0);
        }
        // Stirling's series lets the large terms cancel before they are rounded.
        let excess = g - y.ln();
        y * (excess - excess.exp_m1()) - 0.5 * (TAU * y).ln() - (12.0 * y).recip()
    }

    fn derivatives(&self, y: f64, g: f64) -> Slopes {
        let rate = g.exp();
        Slopes {
            slope: y - rate,
            curvature: rate,
            skew: 1.0,
        }
    }

    fn guess(&self, y: f64) -> f64 {
        (y + 0.5).ln()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_density_of_a_large_count_matches_its_definition() {
        let expected = 1e3 * 7.0 - 7.0_f64.exp() - libm::lgamma(1001.0);
        assert!((Poisson.log_density(1e3, 7.0) - expected).abs() < 1e-10);
    }
}
