//! A series of measurements: a normal process on some scale, with heavy tails beside it.
//!
//! `structure` is its kernel, and `events` are the shifts and wild readings that were found. With the scale
//! they are all that was `learnt`. The `tails` make a `mixture` of each prediction.

pub(super) mod events;
mod learnt;
mod mixture;
pub(super) mod structure;
mod tails;

use std::sync::OnceLock;

use ndarray::{Array1, Array2, ArrayView2, Axis, s};
use rand::{Rng, RngExt};
use rand_distr::StandardNormal;

use super::series::Series;
use crate::error::Result;
use crate::numeric::special::{normal_cdf, normal_log_density};
use crate::{Curve, Observations, Posterior, Solver};
use events::{Event, Wild};
use learnt::Conditioned;
use mixture::{Mixture, Part};
use structure::of_cycle;
use tails::Tails;

pub(super) use learnt::Learnt;

/// The deviations from its forecast past which a new reading is likelier wild than ordinary.
const WILD: f64 = 4.5;

/// A variance under this many times that of rounding is hardly more.
const NEAR_ROUNDING: f64 = 2.0;

/// The variance of an effect that was never seen, in that of the series.
const UNSEEN: f64 = 4.0;

/// The deviations of an ordinary reading past which its mean is not allowed.
const EDGE_OF_THE_BAND: f64 = 1.9;

#[derive(Debug, Clone)]
pub(super) struct Measured {
    pub(super) learnt: Learnt,
    /// Given the rows since the time that was learnt.
    recent: Conditioned,
    /// Given all the rows, if there are older ones.
    whole: Option<OnceLock<Result<Conditioned>>>,
    tails: Tails,
}

impl Measured {
    /// The model that was `learnt`, given `series`. One that `is_live` is ready for more readings.
    pub(super) fn new(learnt: Learnt, series: &Series, is_live: bool) -> Result<Self> {
        let series = learnt.own_rows(series);
        let rows = series.since(learnt.since);
        let recent = learnt.condition(
            &rows,
            if is_live {
                Solver::StateSpace
            } else {
                Solver::Auto
            },
        )?;
        let errors = learnt.errors();
        let mut tails = Tails::default();
        for (&time, number) in rows.times().iter().zip(&rows.numbers) {
            tails.observe(time, errors.get(number).copied());
        }
        let shifts = recent
            .sizes()?
            .into_iter()
            .filter_map(|(event, size)| match event {
                Event::Shift { time } => Some((rows.since(time).rows(), size)),
                _ => None,
            });
        tails.shift = shifts.min_by_key(|&(age, _)| age);
        Ok(Self {
            whole: (rows.rows() < series.rows()).then(OnceLock::new),
            learnt,
            recent,
            tails,
        })
    }

    /// The rows that forecasts are conditioned on.
    pub(super) fn rows(&self) -> usize {
        self.tails.rows
    }

    /// Whether it can take a reading with the covariates of `row` in constant time.
    pub(super) fn is_ready_for(&self, row: &Series) -> bool {
        let is_seen = |&(c, value): &(usize, f64)| row.x[(0, c)] == value;
        self.recent.posterior.solver() == Solver::StateSpace
            && self.recent.unseen.iter().all(is_seen)
    }

    /// How far a reading `y` is from what was `expected`. One that the scale cannot take is far below.
    fn error(&self, y: f64, expected: Part) -> f64 {
        let far_below = -2.0 * WILD * expected.variance.sqrt();
        (self.learnt.scaled(y)).map_or(far_below, |(z, _)| z - expected.mean)
    }

    /// Whether the scale cannot take the reading of `row`, though that is no surprise in its own units.
    pub(super) fn needs_other_scale(&self, row: &Series) -> bool {
        let y = row.y[0];
        let reaches = |expected: Vec<Part>| {
            let Part { mean, variance, .. } = expected[0];
            let [middle, high] =
                [0.0, WILD].map(|z| self.learnt.warp.invert(&[mean + z * variance.sqrt()]));
            Ok(middle.clone()?[0] - y < high?[0] - middle?[0])
        };
        self.learnt.scaled(y).is_none()
            && self.ordinary(&self.recent, row.x.view()).and_then(reaches) == Ok(true)
    }

    /// Those of some `new` rows, at any times, that are wild beside `series`.
    pub(super) fn wild_among(&self, series: &Series, new: &Series) -> Result<Vec<Wild>> {
        let mixtures = self.mixtures(series, new.x.view())?;
        let if_wild = |(row, Mixture([expected, ..])): (usize, Mixture)| {
            let error = self.error(new.y[row], expected);
            let row = new.numbers[row];
            (error.abs() > WILD * expected.variance.sqrt()).then_some(Wild { row, error })
        };
        Ok(mixtures
            .into_iter()
            .enumerate()
            .filter_map(if_wild)
            .collect())
    }

    /// Takes one `row`, and returns the square of its surprise in deviations.
    pub(super) fn observe(&mut self, row: &Series) -> Result<f64> {
        let y = row.y[0];
        let expected = self.ordinary(&self.recent, row.x.view())?[0];
        let error = self.error(y, expected);
        let square = error * error / expected.variance;
        let wild = (square > WILD * WILD).then_some(error);
        if self.learnt.scaled(y).is_some() {
            let noise = wild.map_or(0.0, |error| self.learnt.noise(y, error));
            let reading = Observations::new(&row.y).with_noise(&[noise]);
            self.recent.posterior.add(&row.x, &reading)?;
        }
        let volatility = &mut self.learnt.volatility;
        match wild {
            Some(error) => self.learnt.wild.push(Wild {
                row: row.numbers[0],
                error,
            }),
            None => volatility.observe(square * volatility.factor),
        }
        self.tails.observe(row.latest(), wild);
        self.whole.as_mut().map(OnceLock::take);
        // A series cannot become quieter than its rounding.
        let is_quietest = expected.variance < NEAR_ROUNDING * self.learnt.structure.rounding;
        Ok(if is_quietest { square.max(1.0) } else { square })
    }

    /// The model of all the rows of `series`.
    fn whole(&self, series: &Series) -> Result<&Conditioned> {
        let Some(whole) = &self.whole else {
            return Ok(&self.recent);
        };
        // It is made outside the lock, since a thread that waits on the pool may take up a task that asks too.
        if whole.get().is_none() {
            drop(
                whole.set(
                    self.learnt
                        .condition(&self.learnt.own_rows(series), Solver::Auto),
                ),
            );
        }
        whole
            .get()
            .expect("it was just set")
            .as_ref()
            .map_err(Clone::clone)
    }

    /// The posterior of all the rows, or of the recent ones where all would pass the memory limit.
    pub(super) fn posterior(&self, series: &Series) -> &Posterior {
        &self.whole(series).unwrap_or(&self.recent).posterior
    }

    pub(super) fn recent_posterior(&self) -> &Posterior {
        &self.recent.posterior
    }

    /// The rows of `x` that are before the recent ones, where there are older readings.
    fn old_rows(&self, x: ArrayView2<f64>) -> Vec<usize> {
        let is_old = |&row: &usize| self.whole.is_some() && x[(row, 0)] < self.learnt.since;
        (0..x.nrows()).filter(is_old).collect()
    }

    /// An ordinary reading at each point of `x`, under one `model`.
    fn ordinary(&self, model: &Conditioned, x: ArrayView2<f64>) -> Result<Vec<Part>> {
        let latent = model.posterior.predict(&x)?;
        let noise = self.noise()?;
        let part = |i: usize| {
            let unseen = model
                .unseen
                .iter()
                .filter(|&&(c, value)| x[(i, c)] != value)
                .count();
            let of_model = self.learnt.volatility.factor * (latent.variance[i] + noise);
            Part {
                weight: 1.0,
                mean: latent.mean[i],
                variance: of_model.max(self.learnt.structure.rounding)
                    + UNSEEN * unseen as f64
                    + self.by_periods(x[(i, 0)]),
            }
        };
        Ok((0..x.nrows()).map(part).collect())
    }

    fn value(&self, name: &str) -> Result<f64> {
        self.recent.posterior.parameter(name)
    }

    fn noise(&self) -> Result<f64> {
        Ok(self.value("noise.variance")? * self.value("widening")?)
    }

    /// The variance that doubt about the periods adds at `time`. A wave of variance v whose phase has a
    /// deviation s is off by 2v·(1 − exp(−s²/2)).
    fn by_periods(&self, time: f64) -> f64 {
        let structure = &self.learnt.structure;
        let lag = (time - self.tails.latest + 0.5 * structure.span).abs();
        let doubtful = structure
            .seasons
            .iter()
            .enumerate()
            .filter(|(_, season)| season.doubt > 0.0);
        let variances = doubtful.map(|(index, season)| {
            let phase = std::f64::consts::TAU * season.doubt * lag / season.period;
            let variance = self
                .value(&of_cycle(index, "variance"))
                .unwrap_or(0.0)
                .min(1.0);
            -2.0 * variance * (-0.5 * phase * phase).exp_m1()
        });
        variances.sum()
    }

    /// The distribution of a reading at each point of `x`: ordinary, on another level, or wild.
    pub(super) fn mixtures(&self, series: &Series, x: ArrayView2<f64>) -> Result<Vec<Mixture>> {
        let mut ordinary = self.ordinary(&self.recent, x)?;
        let old = self.old_rows(x);
        if !old.is_empty() {
            let found = self.ordinary(self.whole(series)?, x.select(Axis(0), &old).view())?;
            old.into_iter()
                .zip(found)
                .for_each(|(row, part)| ordinary[row] = part);
        }
        Ok(ordinary
            .into_iter()
            .zip(x.column(0))
            .map(|(own, &time)| self.tails.around(own, time))
            .collect())
    }

    /// The readings of some values `z`.
    pub(super) fn invert<D: ndarray::Dimension>(
        &self,
        z: &ndarray::Array<f64, D>,
    ) -> Result<ndarray::Array<f64, D>> {
        let least = if self.learnt.is_amount { 0.0 } else { f64::MIN };
        Ok(self.learnt.warp.invert(z)?.mapv_into(|y| y.max(least)))
    }

    pub(super) fn cdf(&self, mixture: &Mixture, y: f64) -> f64 {
        match self.learnt.warp.transform(&[y]) {
            Ok(z) if y >= 0.0 || !self.learnt.is_amount => mixture.cdf(z[0]),
            _ => 0.0,
        }
    }

    /// The mean of an ordinary reading in each of the `mixtures`.
    pub(super) fn means(&self, mixtures: &[Mixture]) -> Result<Array1<f64>> {
        let of_ordinary =
            |value: fn(Part) -> f64| Array1::from_iter(mixtures.iter().map(|all| value(all.0[0])));
        let mut means = (self.learnt.warp).mean(
            &of_ordinary(|part| part.mean),
            &of_ordinary(|part| part.variance),
        )?;
        if self.learnt.is_amount && self.learnt.warp.curve() == Curve::Identity {
            let deviations = of_ordinary(|part| part.variance.sqrt()) * self.learnt.warp.spread();
            means.zip_mut_with(&deviations, |mean, &deviation| {
                *mean = above_zero(*mean, deviation)
            });
        }
        let edges = self.invert(&of_ordinary(|part| {
            part.mean + EDGE_OF_THE_BAND * part.variance.sqrt()
        }))?;
        means.zip_mut_with(&edges, |mean, edge| *mean = mean.min(*edge));
        Ok(means)
    }

    /// `count` paths of readings at the points of `x`, one a row.
    pub(super) fn sample(
        &self,
        series: &Series,
        x: ArrayView2<f64>,
        count: usize,
        rng: &mut (impl Rng + ?Sized),
    ) -> Result<Array2<f64>> {
        let model = if self.old_rows(x).is_empty() {
            &self.recent
        } else {
            self.whole(series)?
        };
        let latent = model.posterior.predict(&x)?;
        let mixtures = self.mixtures(series, x)?;
        let factor = self.learnt.volatility.factor;
        let mut paths = (model.posterior.sample(&x, count, rng)? - latent.mean) * factor.sqrt();
        for mut path in paths.rows_mut() {
            let for_level: f64 = rng.random();
            for ((z, Mixture([likelier, other, wild])), variance) in
                path.iter_mut().zip(&mixtures).zip(&latent.variance)
            {
                let part = match for_level * (1.0 - wild.weight) < other.weight {
                    _ if rng.random::<f64>() < wild.weight => wild,
                    true => other,
                    false => likelier,
                };
                let rest = (part.variance - factor * variance).max(0.0);
                *z += part.mean + rest.sqrt() * rng.sample::<f64, _>(StandardNormal);
            }
        }
        self.invert(&paths)
    }

    /// The level, and then that with each further season, as a column for each.
    pub(super) fn totals(&self, series: &Series, x: ArrayView2<f64>) -> Result<Array2<f64>> {
        let structure = &self.learnt.structure;
        let mut parts = self.recent.components(structure, x)?;
        let old = self.old_rows(x);
        if !old.is_empty() {
            let found =
                (self.whole(series)?).components(structure, x.select(Axis(0), &old).view())?;
            old.into_iter()
                .zip(found.rows())
                .for_each(|(row, own)| parts.row_mut(row).assign(&own));
        }
        // The heavy tails move the median a little.
        let medians = Array1::from_iter(
            self.mixtures(series, x)?
                .iter()
                .map(|own| own.quantile(0.5)),
        );
        let level = medians - parts.slice(s![.., 1..]).sum_axis(Axis(1));
        parts.column_mut(0).assign(&level);
        parts.accumulate_axis_inplace(Axis(1), |before, own| *own += before);
        self.invert(&parts)
    }
}

/// The mean of max(y, 0), for a normal y.
fn above_zero(mean: f64, deviation: f64) -> f64 {
    let z = mean / deviation;
    (mean * normal_cdf(z) + deviation * normal_log_density(z, 1.0).exp()).max(0.0)
}
