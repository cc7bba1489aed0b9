//! Measurements with normal noise.

use std::borrow::Cow;

use super::family::{Family, refuse_exposure};
use crate::error::Result;
use crate::observations::Observations;
use crate::simd;
use crate::slices::{are_equal, rounding};

#[derive(Debug)]
pub(super) struct Gaussian;

impl Family for Gaussian {
    fn check(&self, y: &Observations) -> Result<()> {
        refuse_exposure(y)
    }

    fn levels<'a>(&self, y: &'a Observations) -> Cow<'a, [f64]> {
        Cow::Borrowed(&y.values)
    }

    fn residual(&self, y: f64, g: f64) -> f64 {
        y - g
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
        1e8
    }

    fn moments(&self, mean: f64, variance: f64) -> (f64, f64) {
        (mean, variance)
    }
}
