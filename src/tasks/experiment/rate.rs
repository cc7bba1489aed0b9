//! Readings that have had at most two values, such as passes and fails. The rate of the greater sets their average.

use std::sync::LazyLock;

use ndarray::{Array2, ArrayView1, Axis};

use super::plateau::share_of_square;
use super::process;
use super::quantity::{Role, Survey};
use super::readings::Readings;
use crate::error::Result;
use crate::numeric::special::{logistic, normal_quantile};
use crate::numeric::{simd, slices};
use crate::tasks::search::Variable;
use crate::{FitOptions, Param, Posterior};

/// The median variance of the log odds. Its prior is wide enough to reach from a nearly even rate to a sharp edge.
const LOG_ODDS: f64 = 10.0;

/// A smooth model that predicts the readings from one another within this share of the leap leaves no edge in doubt.
const EXPLAINED: f64 = 0.1;

/// The equally likely values of the log odds that a rate is averaged over.
const NODES: usize = 64;

/// The most runs that are sampled to find how densely they lie.
const MOST_COUNTED: usize = 500;

pub(super) struct Rate {
    low: f64,
    high: f64,
    /// Half of the leap between those. If they are equal, half of the leap that is guessed for another value.
    half_leap: f64,
    /// Of which readings are the greater. There is none if all are equal.
    classifier: Option<Posterior>,
    runs: Runs,
}

impl Rate {
    /// That of some `readings`, if they are all equal, or if they tie in two values that no smooth model explains.
    pub(super) fn learn(variables: &[Variable], readings: &Readings) -> Result<Option<Self>> {
        let (low, high) = slices::ends(&readings.y);
        if readings.y.iter().any(|&y| low < y && y < high) {
            return Ok(None);
        }
        let (classifier, half_leap) = match low == high {
            true if low == 0.0 => (None, 0.5),
            true => (None, 0.5 * low),
            false if is_explained(variables, readings)? => return Ok(None),
            false => {
                let variance = Param::about(LOG_ODDS, 2.0);
                let gp = process::classifier(variables, variance, process::length(variables));
                let labels = |y: &[f64]| Vec::from_iter(y.iter().map(|&y| f64::from(y == high)));
                let fitted =
                    Role::Prediction.fit_on_samples(&gp, readings, labels, FitOptions::new())?;
                (Some(fitted), 0.5 * high - 0.5 * low)
            }
        };
        Ok(Some(Self {
            low,
            high,
            half_leap,
            classifier,
            runs: Runs::new(&readings.x),
        }))
    }

    /// The mean and variance of the average reading at each of some `places`.
    pub(super) fn moments(&self, places: &Array2<f64>) -> Result<Vec<[f64; 2]>> {
        let of_place = |([rate, variance], place): ([f64; 2], ArrayView1<f64>)| {
            // A value that n runs have not given has a rate p of Beta(1, n + 1). This is the mean of p².
            let n = self.runs.near(place);
            let unseen = 2.0 / ((n + 2.0) * (n + 3.0));
            let mean = (1.0 - rate) * self.low + rate * self.high;
            [mean, share_of_square(variance + unseen, self.half_leap)]
        };
        let each = self.rates(places)?.into_iter().zip(places.outer_iter());
        Ok(each.map(of_place).collect())
    }

    /// The mean and variance of the rate at each of some `places`.
    fn rates(&self, places: &Array2<f64>) -> Result<Vec<[f64; 2]>> {
        static DEVIATES: LazyLock<[f64; NODES]> = LazyLock::new(|| {
            std::array::from_fn(|k| normal_quantile((k as f64 + 0.5) / NODES as f64))
        });
        let Some(classifier) = &self.classifier else {
            return Ok(vec![[0.0; 2]; places.nrows()]);
        };
        let of_place = |(&mean, deviation): (&f64, f64)| {
            let rates = DEVIATES.map(|u| logistic(mean + u * deviation).0);
            [simd::mean(&rates), simd::variance(&rates)]
        };
        let log_odds = classifier.predict(places)?;
        let each = log_odds.mean.iter().zip(log_odds.deviation());
        Ok(each.map(of_place).collect())
    }
}

/// Whether two values need no classifier. That is so if there are only two readings, or if repeats agree and a smooth
/// model predicts each place from the rest, as it may when a variable with few levels decides them.
fn is_explained(variables: &[Variable], readings: &Readings) -> Result<bool> {
    let Some(distinct) = readings.without_copies() else {
        return Ok(false);
    };
    if readings.y.len() == 2 {
        return Ok(true);
    }
    let survey = Survey::new(variables, &distinct, Role::Response)?;
    let (low, high) = slices::ends(&distinct.y);
    let leap = survey.scale().at(high) - survey.scale().at(low);
    Ok(slices::largest(&survey.errors(&distinct)?.1) < EXPLAINED * leap)
}

/// Where runs have been made.
struct Runs {
    count: f64,
    sample: Array2<f64>,
    /// The mean density of the sample at its own places.
    usual: f64,
}

impl Runs {
    fn new(x: &Array2<f64>) -> Self {
        let rows = slices::evenly(&Vec::from_iter(0..x.nrows()), MOST_COUNTED);
        let sample = x.select(Axis(0), &rows);
        let densities = sample.outer_iter().map(|place| density(&sample, place));
        Self {
            count: x.nrows() as f64,
            usual: simd::mean(&Vec::from_iter(densities)),
            sample,
        }
    }

    /// How many bear on a `place`: all where they are as dense as usual, and fewer in proportion elsewhere.
    fn near(&self, place: ArrayView1<f64>) -> f64 {
        self.count * (density(&self.sample, place) / self.usual).min(1.0)
    }
}

/// The sum of Gaussian weights at a `place` from each row of `x`. Any two labels of a category are 1 apart.
fn density(x: &Array2<f64>, place: ArrayView1<f64>) -> f64 {
    let length = process::usual_length(place.len());
    let weight = |row: ArrayView1<f64>| {
        let squares = row.iter().zip(place).map(|(a, b)| (a - b).powi(2).min(1.0));
        (-0.5 * squares.sum::<f64>() / length.powi(2)).exp()
    };
    x.outer_iter().map(weight).sum()
}
