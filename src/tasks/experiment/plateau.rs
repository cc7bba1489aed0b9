//! A part of the space where runs give a code, such as a penalty, in place of a measurement. A smooth model of the other
//! values would ring if it had to leap to that.

use libm::lgamma;
use ndarray::{Array1, Array2, Axis};

use super::penalties::share_tied;
use super::process;
use super::readings::{MOST_OUTCOMES, Readings, outcomes_sampled};
use crate::error::Result;
use crate::numeric::special::normal_cdf;
use crate::numeric::{simd, slices};
use crate::tasks::search::{Place, Variable, square_distance};
use crate::{Param, Posterior};

/// The nats that learning an extent gains by luck.
const PLACE_COST: f64 = 1.0;

/// About the variance of a classifier whose regions have sharp edges. Codes with no such edge are accidents.
const SHARP: f64 = 300.0;

/// The rate of accidents has a beta prior, as if one had been seen beside so many sound runs.
const RUNS_PER_ACCIDENT: f64 = 9.0;

/// A side of a plateau's edge that has less than this chance lies outside any band, and so adds nothing to a variance.
const REMOTE: f64 = 0.05;

/// The greatest variance, which leaves room to add another.
const VASTEST: f64 = 0.25 * f64::MAX;

/// Where runs give codes. That may depend on the place, or they may be accidents that are as likely anywhere.
pub(super) struct Extent {
    /// The regression that steers a search away from failures is quicker, but its chances are too sure to make bands from.
    classifier: Posterior,
    /// The chance that the codes are no accidents.
    chance_of_place: f64,
    /// The log probability of which trials gave them. Up to [`MOST_OUTCOMES`] all count.
    pub(super) evidence: f64,
}

impl Extent {
    /// That which says whether each row of `x` `is_on` a plateau.
    pub(super) fn learn(variables: &[Variable], x: &Array2<f64>, is_on: &[bool]) -> Result<Self> {
        let rows = outcomes_sampled(is_on);
        let labels = Vec::from_iter(rows.iter().map(|&row| f64::from(is_on[row])));
        let gp = process::classifier(variables, Param::about(SHARP, 0.5), Param::auto());
        let classifier = gp.fit_with(&x.select(Axis(0), &rows), &labels, process::one_run())?;
        let on = simd::sum(&labels);
        let off = labels.len() as f64 - on;
        let log_beta = |a: f64, b: f64| lgamma(a) + lgamma(b) - lgamma(a + b);
        let of_accidents =
            log_beta(1.0 + on, RUNS_PER_ACCIDENT + off) - log_beta(1.0, RUNS_PER_ACCIDENT);
        let mut both = [
            classifier.log_marginal_likelihood() - PLACE_COST,
            of_accidents,
        ];
        let evidence = slices::softmax(&mut both);
        Ok(Self {
            classifier,
            chance_of_place: both[0],
            evidence,
        })
    }
}

pub(super) struct Plateau {
    /// Some places that are on it, with their values. Those may differ, as codes for different faults do.
    codes: Vec<(Place, f64)>,
    extent: Extent,
}

impl Plateau {
    /// The plateau of any `readings` over the `greatest` that a smooth model takes.
    pub(super) fn learn(
        variables: &[Variable],
        readings: &Readings,
        greatest: f64,
    ) -> Result<Option<Self>> {
        let is_on = Vec::from_iter(readings.y.iter().map(|&y| y > greatest));
        let rows = (0..is_on.len()).filter(|&row| is_on[row]);
        let codes = Vec::from_iter(rows.map(|row| (readings.x.row(row).to_vec(), readings.y[row])));
        if codes.is_empty() {
            return Ok(None);
        }
        let mut extent = Extent::learn(variables, &readings.x, &is_on)?;
        // Values that all differ are no code of an accident.
        if share_tied(&Vec::from_iter(codes.iter().map(|code| code.1))) == 0.0 {
            extent.chance_of_place = 1.0;
        }
        Ok(Some(Self {
            codes: slices::evenly(&codes, MOST_OUTCOMES),
            extent,
        }))
    }

    /// The chance that each of some `places` is on it: that a run there would more often give a code than not.
    pub(super) fn chances(&self, places: &Array2<f64>) -> Result<Array1<f64>> {
        let latent = self.extent.classifier.predict(places)?;
        Ok(self.extent.chance_of_place * (&latent.mean / latent.deviation()).mapv(normal_cdf))
    }

    /// Replaces the smooth model's `moments` at some `places` by the likelier of its mean and the nearest code, and the
    /// mean square error of that. An average of the two would be a value that no run gives.
    pub(super) fn overlay(&self, places: &Array2<f64>, moments: &mut [[f64; 2]]) -> Result<()> {
        let scatter = self.scatter();
        for (i, chance) in self.chances(places)?.into_iter().enumerate() {
            if chance <= REMOTE {
                continue;
            }
            let [mean, variance] = moments[i];
            let code = self
                .nearest_code(&places.row(i).to_vec(), None)
                .unwrap_or(mean);
            let doubt = (chance.min(1.0 - chance) - REMOTE).max(0.0);
            let of_leap = share_of_square(doubt, 0.5 * code - 0.5 * mean);
            moments[i] = match chance > 0.5 {
                true => [code, scatter + of_leap],
                false => [mean, variance + of_leap],
            };
        }
        Ok(())
    }

    /// The mean square error of taking each code from the nearest of the others.
    fn scatter(&self) -> f64 {
        let square = |(k, (place, code)): (usize, &(Place, f64))| {
            self.nearest_code(place, Some(k))
                .map_or(0.0, |other| (other - code).powi(2))
        };
        let sum: f64 = self.codes.iter().enumerate().map(square).sum();
        (sum / self.codes.len() as f64).min(VASTEST)
    }

    /// The code nearest to a `place`, other than any that is `left_out`.
    fn nearest_code(&self, place: &[f64], left_out: Option<usize>) -> Option<f64> {
        let others = self
            .codes
            .iter()
            .enumerate()
            .filter(|(k, _)| Some(*k) != left_out);
        let distances = others.map(|(_, (own, code))| (square_distance(own, place), *code));
        Some(distances.min_by(|a, b| a.0.total_cmp(&b.0))?.1)
    }
}

/// This `share` of the square of a leap between two values. It takes half of the leap, since the whole may overflow.
pub(super) fn share_of_square(share: f64, half_leap: f64) -> f64 {
    (4.0 * (share.sqrt() * half_leap).powi(2)).min(VASTEST)
}
