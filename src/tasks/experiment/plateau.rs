//! A part of the space where every run gives the same poor value, such as a penalty. A smooth model of the other values
//! would ring if it had to leap to that.

use ndarray::{Array1, Array2};

use super::failure::Failure;
use super::readings::Readings;
use crate::error::Result;
use crate::numeric::slices;
use crate::numeric::special::normal_cdf;
use crate::tasks::search::Variable;

pub(super) struct Plateau {
    pub(super) value: f64,
    extent: Failure,
}

impl Plateau {
    /// That of any `readings` over the `greatest` that a smooth model takes.
    pub(super) fn learn(
        variables: &[Variable],
        readings: &Readings,
        greatest: f64,
    ) -> Result<Option<Self>> {
        let is_on = Vec::from_iter(readings.y.iter().map(|&y| y > greatest));
        let extent = Failure::learn(variables, &readings.x, &is_on)?;
        Ok(extent.map(|extent| Self {
            value: slices::median(readings.y.iter().copied().filter(|&y| y > greatest)),
            extent,
        }))
    }

    /// The chance that each of some `places` is on it.
    pub(super) fn chances(&self, places: &Array2<f64>) -> Result<Array1<f64>> {
        let latent = self.extent.posterior.predict(places)?;
        let scores = (&latent.mean - self.extent.limit) / latent.deviation();
        Ok(scores.mapv(normal_cdf))
    }
}

/// A side of a plateau's edge that has less than this chance lies outside any band, and so adds nothing to a variance.
const REMOTE: f64 = 0.05;

/// The likelier of a plateau's `value`, which has this `chance`, and the smooth model's `mean`, with its mean square error.
/// An average of the two would be a value that no run gives.
pub(super) fn either(value: f64, chance: f64, [mean, variance]: [f64; 2]) -> [f64; 2] {
    let doubt = (chance.min(1.0 - chance) - REMOTE).max(0.0);
    let of_leap = (doubt.sqrt() * (0.5 * value - 0.5 * mean)).powi(2);
    let of_leap = (4.0 * of_leap).min(0.5 * f64::MAX);
    match chance > 0.5 {
        true => [value, of_leap],
        false => [mean, variance + of_leap],
    }
}
