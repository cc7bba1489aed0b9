//! A part of the space where every run gives the same poor value, such as a penalty. A smooth model of the other values
//! would ring if it had to leap to that.

use ndarray::{Array1, Array2};

use super::process;
use super::readings::{Readings, latest_and_sampled};
use crate::error::Result;
use crate::kernel::Constant;
use crate::numeric::slices;
use crate::tasks::search::{Variable, square_distance};
use crate::{GaussianProcess, Likelihood, Param, Posterior};

/// The most trials that its extent is learnt on.
const MOST_LEARNT: usize = 200;

/// The nats that learning an extent gains by luck.
const PLACE_COST: f64 = 1.0;

/// A side of a plateau's edge that has less than this chance lies outside any band, and so adds nothing to a variance.
const REMOTE: f64 = 0.05;

pub(super) struct Plateau {
    /// The readings that are on it. They may have a few values, as codes for different faults do.
    codes: Readings,
    /// The classifier of whether a place is on it.
    extent: Posterior,
}

impl Plateau {
    /// The plateau of any `readings` over the `greatest` that a smooth model takes. There is none if they are
    /// as likely anywhere, as are the codes of runs that die by chance.
    pub(super) fn learn(
        variables: &[Variable],
        readings: &Readings,
        greatest: f64,
    ) -> Result<Option<Self>> {
        let is_on = |row: usize| readings.y[row] > greatest;
        let codes = Vec::from_iter((0..readings.y.len()).filter(|&row| is_on(row)));
        if codes.is_empty() {
            return Ok(None);
        }
        let few = readings.select(&latest_and_sampled(readings.y.len(), MOST_LEARNT));
        let labels = Vec::from_iter(few.y.iter().map(|&y| f64::from(y > greatest)));
        let gp = GaussianProcess::new(process::signal(variables, Param::auto(), Param::auto()))
            .with_likelihood(Likelihood::Bernoulli);
        let extent = gp.fit_with(&few.x, &labels, process::one_run())?;
        let anywhere = GaussianProcess::new(Constant::new())
            .with_likelihood(Likelihood::Bernoulli)
            .fit_with(&few.x, &labels, process::one_run())?;
        let has_place =
            extent.log_marginal_likelihood() > anywhere.log_marginal_likelihood() + PLACE_COST;
        Ok(has_place.then(|| Self {
            codes: readings.select(&codes),
            extent,
        }))
    }

    /// The chance that each of some `places` is on it.
    pub(super) fn chances(&self, places: &Array2<f64>) -> Result<Array1<f64>> {
        Ok(self
            .extent
            .predict_probabilities(places)?
            .column(1)
            .into_owned())
    }

    /// Replaces the smooth model's `moments` at some `places` by the likelier of its mean and the nearest code, and the
    /// mean square error of that. An average of the two would be a value that no run gives.
    pub(super) fn overlay(&self, places: &Array2<f64>, moments: &mut [[f64; 2]]) -> Result<()> {
        let coded = Vec::from_iter(self.codes.x.outer_iter().map(|place| place.to_vec()));
        for (i, chance) in self.chances(places)?.into_iter().enumerate() {
            if chance <= REMOTE {
                continue;
            }
            let place = places.row(i).to_vec();
            let distances = coded.iter().map(|own| square_distance(own, &place));
            let code = self.codes.y[slices::order(distances)[0]];
            let [mean, variance] = moments[i];
            let doubt = (chance.min(1.0 - chance) - REMOTE).max(0.0);
            let half_leap = doubt.sqrt() * (0.5 * code - 0.5 * mean);
            let of_leap = (4.0 * half_leap * half_leap).min(0.5 * f64::MAX);
            moments[i] = match chance > 0.5 {
                true => [code, of_leap],
                false => [mean, variance + of_leap],
            };
        }
        Ok(())
    }
}
