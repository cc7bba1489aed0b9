//! Several classes, each against the rest.

use std::borrow::Cow;

use super::binomial::Binomial;
use super::family::{Density, Extra, Family, allow_only, check_whole};
use crate::data::observations::Observations;
use crate::error::Result;
use crate::numeric::slices;

/// Each class costs as much as a model of two, and a greater label is more likely a code than a
/// class's number.
const GREATEST_LABEL: f64 = 255.0;

const EACH: Binomial = Binomial::ONE_TRIAL;

#[derive(Debug)]
pub(super) struct Categorical;

/// 1 where `y` is `label`, and otherwise 0.
fn indicator(y: &Observations, label: usize) -> Observations {
    Observations::new(&Vec::from_iter(
        y.values.iter().map(|&y| f64::from(y == label as f64)),
    ))
}

/// The first class stands for all in setting scales.
impl Family for Categorical {
    fn density(&self) -> &'static dyn Density {
        EACH.density()
    }

    fn check(&self, y: &Observations) -> Result<()> {
        allow_only(Extra::Nothing, y)?;
        check_whole(
            "y",
            &y.values,
            GREATEST_LABEL,
            "number the classes 0, 1, 2 and so on, up to 255",
        )
    }

    fn classes(&self, y: &Observations) -> Vec<Observations> {
        (0..=slices::largest(&y.values).max(1.0) as usize)
            .map(|label| indicator(y, label))
            .collect()
    }

    fn levels<'a>(&self, y: &'a Observations) -> Cow<'a, [f64]> {
        EACH.levels(&indicator(y, 0)).into_owned().into()
    }

    fn residuals(&self, y: &Observations, g: &mut [f64]) {
        EACH.residuals(&indicator(y, 0), g);
    }

    fn is_explained(&self, y: &[f64], _: &[f64]) -> bool {
        slices::are_equal(y, 0.0)
    }

    fn least_variance(&self, y: &[f64], residuals: &[f64]) -> f64 {
        EACH.least_variance(y, residuals)
    }

    fn greatest_share(&self) -> f64 {
        EACH.greatest_share()
    }
}
