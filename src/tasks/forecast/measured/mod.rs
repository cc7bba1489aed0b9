//! A series of measurements: a normal process on some scale, with heavy tails beside it.
//!
//! `structure` is its kernel, and `events` are the shifts and wild readings that were found. With the scale
//! they are all that was `learnt`. The `tails` make a mixture of each prediction, from which come the
//! `answers`. `live` takes new readings.

mod answers;
pub(super) mod events;
mod learnt;
mod live;
pub(super) mod structure;
mod tails;

use std::sync::OnceLock;

use ndarray::{ArrayView2, Axis};

use super::series::Series;
use crate::error::Result;
use crate::numeric::mixture::{Mixture, Part};
use crate::{Posterior, Solver};
use events::Event;
use learnt::Conditioned;
use structure::of_cycle;
use tails::Tails;

pub(super) use learnt::Learnt;

/// The variance of an effect that was never seen, in that of the series.
const UNSEEN: f64 = 4.0;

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

    /// Those since the latest shift of level, if there is one.
    pub(super) fn rows_since_shift(&self) -> Option<usize> {
        self.tails.shift.map(|(age, _)| age)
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
}
