//! The labels of several classes. Each class is told from the rest as one of two would be.

use super::family::{Extra, allow_only, check_whole};
use crate::data::observations::Observations;
use crate::error::Result;
use crate::numeric::slices;

/// Each class costs as much as a model of two, and a greater label is more likely a code than a
/// class's number.
pub(crate) const MOST_CLASSES: usize = 256;

pub(super) fn check(y: &Observations) -> Result<()> {
    allow_only(Extra::Nothing, y)?;
    let remedy = "number the classes 0, 1, 2 and so on, up to 255";
    check_whole("y", &y.values, (MOST_CLASSES - 1) as f64, remedy)
}

/// The number of classes up to the greatest label, and at least two.
pub(super) fn count(y: &Observations) -> usize {
    1 + slices::largest(&y.values).max(1.0) as usize
}
