//! A part of the space where runs give a code, such as a penalty, in place of a measurement. A smooth model of the other
//! values would ring if it had to leap to that.

use ndarray::{Array1, Array2, Axis};

use super::penalties::share_tied;
use super::process;
use super::readings::{MOST_OUTCOMES, Readings, outcomes_sampled};
use crate::error::Result;
use crate::kernel::Constant;
use crate::numeric::slices;
use crate::numeric::special::normal_cdf;
use crate::tasks::search::{Place, Variable, square_distance};
use crate::{GaussianProcess, Likelihood, Param, Posterior};

/// The nats that learning an extent gains by luck.
const PLACE_COST: f64 = 2.0;

/// A side of a plateau's edge that has less than this chance lies outside any band, and so adds nothing to a variance.
const REMOTE: f64 = 0.05;

/// The greatest variance, which leaves room to add another.
const VASTEST: f64 = 0.25 * f64::MAX;

pub(super) struct Plateau {
    /// Some places that are on it, with their values. Those may differ, as codes for different faults do.
    codes: Vec<(Place, f64)>,
    /// The classifier of whether a place is on it. The regression that steers a search away from failures is quicker,
    /// but its chances are too sure to make bands from.
    /// There is none if one value recurs and is as likely anywhere, as is the code of a run that dies by chance.
    extent: Option<Posterior>,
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
        let [extent, anywhere] = classifiers(variables, &readings.x, &is_on)?;
        let has_place =
            extent.log_marginal_likelihood() > anywhere.log_marginal_likelihood() + PLACE_COST;
        let recurs = share_tied(&Vec::from_iter(codes.iter().map(|code| code.1))) > 0.0;
        Ok(Some(Self {
            codes: slices::evenly(&codes, MOST_OUTCOMES),
            extent: (has_place || !recurs).then_some(extent),
        }))
    }

    /// The chance that each of some `places` is on it: that a run there would more often give a code than not.
    pub(super) fn chances(&self, places: &Array2<f64>) -> Result<Array1<f64>> {
        let Some(extent) = &self.extent else {
            return Ok(Array1::zeros(places.nrows()));
        };
        let latent = extent.predict(places)?;
        Ok((&latent.mean / latent.deviation()).mapv(normal_cdf))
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
            let half_leap = doubt.sqrt() * (0.5 * code - 0.5 * mean);
            let of_leap = (4.0 * half_leap * half_leap).min(VASTEST);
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

/// The log probability of whether each row of `x` `is_on` a plateau. Up to [`MOST_OUTCOMES`] rows all count.
pub(super) fn log_probability(
    variables: &[Variable],
    x: &Array2<f64>,
    is_on: &[bool],
) -> Result<f64> {
    let [placed, anywhere] =
        classifiers(variables, x, is_on)?.map(|own| own.log_marginal_likelihood());
    Ok(placed.max(anywhere))
}

/// Two models of whether each row of `x` `is_on` a plateau: one in which that depends on the place, and one in which it
/// does not.
fn classifiers(variables: &[Variable], x: &Array2<f64>, is_on: &[bool]) -> Result<[Posterior; 2]> {
    let rows = outcomes_sampled(is_on);
    let x = x.select(Axis(0), &rows);
    let labels = Vec::from_iter(rows.iter().map(|&row| f64::from(is_on[row])));
    let classify = |gp: GaussianProcess| {
        gp.with_likelihood(Likelihood::Bernoulli)
            .fit_with(&x, &labels, process::one_run())
    };
    let signal = process::signal(variables, Param::auto(), Param::auto());
    Ok([
        classify(GaussianProcess::new(signal))?,
        classify(GaussianProcess::new(Constant::new()))?,
    ])
}
