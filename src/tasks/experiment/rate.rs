//! Readings that have had at most two values, such as passes and fails. The rate of the greater sets their average.

use std::sync::LazyLock;

use ndarray::Array2;

use super::plateau::of_leap;
use super::process;
use super::quantity::{MOST_CONDITIONED, MOST_LEARNT, Role, Survey};
use super::readings::Readings;
use crate::error::Result;
use crate::numeric::special::{logistic, normal_quantile};
use crate::numeric::{simd, slices};
use crate::tasks::search::Variable;
use crate::{GaussianProcess, Likelihood, Param, Posterior};

/// The median variance of the log odds, and the deviation of its logarithm. That reaches from a nearly even rate to a
/// sharp edge.
const LOG_ODDS: (f64, f64) = (10.0, 2.0);

/// A smooth model that predicts every reading from the others within this share of the leap leaves no edge in doubt.
const EXPLAINED: f64 = 0.1;

/// The equally likely values of the log odds that a rate is averaged over.
const NODES: usize = 64;

pub(super) struct Rate {
    low: f64,
    high: f64,
    /// Of which readings are the greater. There is none if all are equal.
    classifier: Option<Posterior>,
    /// The mean square shift of the average by values that no run has given.
    unseen: f64,
}

impl Rate {
    /// That of some `readings`, if they are all equal, or if they tie in two values that no smooth model explains.
    pub(super) fn learn(variables: &[Variable], readings: &Readings) -> Result<Option<Self>> {
        let (low, high) = slices::ends(&readings.y);
        if readings.y.iter().any(|&y| low < y && y < high) {
            return Ok(None);
        }
        let distinct = readings.each_once();
        let count = distinct.y.len();
        let (classifier, half_leap) = match low == high {
            true if low == 0.0 => (None, 0.5),
            true => (None, 0.5 * low),
            false if count == 2 || is_explained(variables, &distinct)? => return Ok(None),
            false => (
                Some(classify(variables, readings, high)?),
                0.5 * high - 0.5 * low,
            ),
        };
        // What n runs have not given has a rate of Beta(1, n + 1).
        let square_rate = 2.0 / ((count + 2) as f64 * (count + 3) as f64);
        Ok(Some(Self {
            low,
            high,
            classifier,
            unseen: of_leap(square_rate, half_leap),
        }))
    }

    /// The mean and variance of the average reading at each of some `places`.
    pub(super) fn moments(&self, places: &Array2<f64>) -> Result<Vec<[f64; 2]>> {
        static DEVIATES: LazyLock<[f64; NODES]> = LazyLock::new(|| {
            std::array::from_fn(|k| normal_quantile((k as f64 + 0.5) / NODES as f64))
        });
        let Self {
            low, high, unseen, ..
        } = *self;
        let Some(classifier) = &self.classifier else {
            return Ok(vec![[low, unseen]; places.nrows()]);
        };
        let of_place = |(&mean, deviation): (&f64, f64)| {
            let rates = DEVIATES.map(|u| logistic(mean + u * deviation).0);
            let rate = simd::sum(&rates) / NODES as f64;
            let of_rate = of_leap(simd::variance(&rates), 0.5 * high - 0.5 * low);
            [(1.0 - rate) * low + rate * high, of_rate + unseen]
        };
        let log_odds = classifier.predict(places)?;
        let each = log_odds.mean.iter().zip(log_odds.deviation());
        Ok(each.map(of_place).collect())
    }
}

/// Whether a smooth model predicts each of some `readings`, as it does if a variable with few levels decides them.
fn is_explained(variables: &[Variable], readings: &Readings) -> Result<bool> {
    let survey = Survey::new(variables, readings, Role::Response)?;
    let (low, high) = slices::ends(&readings.y);
    let leap = survey.scale().at(high) - survey.scale().at(low);
    Ok(slices::largest(&survey.errors(readings)?.1) < EXPLAINED * leap)
}

/// The model of which of the `readings` are `high`.
fn classify(variables: &[Variable], readings: &Readings, high: f64) -> Result<Posterior> {
    let labels = |rows: &Readings| Vec::from_iter(rows.y.iter().map(|&y| f64::from(y == high)));
    let variance = Param::about(LOG_ODDS.0, LOG_ODDS.1);
    let signal = process::signal(variables, variance, process::length(variables));
    let gp = GaussianProcess::new(signal).with_likelihood(Likelihood::Bernoulli);
    let few = readings.sample_with_ends(MOST_LEARNT);
    let fitted = gp.fit_with(&few.x, &labels(&few), process::one_run())?;
    if readings.y.len() <= MOST_LEARNT {
        return Ok(fitted);
    }
    let more = readings.sample_with_ends(MOST_CONDITIONED);
    process::like(&gp, &fitted).condition(&more.x, &labels(&more))
}
