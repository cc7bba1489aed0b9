//! What was learnt of a measured series, and the posterior that this gives any rows.

use std::borrow::Cow;
use std::collections::HashMap;

use ndarray::{Array2, ArrayView2};

use super::super::monitor::Volatility;
use super::super::saved;
use super::super::season::season_name;
use super::super::series::Series;
use super::events::{Event, Wild, mean};
use super::structure::Structure;
use crate::error::Result;
use crate::{Observations, Param, Posterior, Solver, Transform, Warp};

/// The time that the line turns about. It would otherwise move with every new reading.
const CENTRE: &str = "level.linear.centre[0]";

saved! {
    /// All that was learnt of a series.
    #[derive(Debug, Clone)]
    pub(crate) struct Learnt {
        #[cfg_attr(feature = "serde", serde(with = "crate::save::transform::warp"))]
        pub(crate) warp: Warp,
        pub(crate) is_amount: bool,
        /// Whether it is of the sizes of sparse amounts, and so leaves zeros to another model.
        pub(crate) is_of_sizes: bool,
        pub(crate) structure: Structure,
        pub(crate) values: Vec<(String, f64)>,
        pub(crate) events: Vec<Event>,
        pub(crate) wild: Vec<Wild>,
        pub(crate) volatility: Volatility,
        /// The time of the first row that forecasts are conditioned on.
        pub(crate) since: f64,
        /// The logarithm of the chance of each reading given the others, on average.
        #[cfg_attr(feature = "serde", serde(skip))]
        pub(crate) score: f64,
    }
}

#[derive(Debug, Clone)]
pub(super) struct Conditioned {
    pub(super) posterior: Posterior,
    /// The events with a coefficient, which follow those of the covariates that vary.
    events: Vec<Event>,
    /// Each covariate that has had only one value, with that.
    pub(super) unseen: Vec<(usize, f64)>,
}

impl Learnt {
    /// The rows of `series` that it describes. Once all sizes have been forgotten, a zero stands for them.
    pub(super) fn own_rows<'a>(&self, series: &'a Series) -> Cow<'a, Series> {
        match self.is_of_sizes {
            true => Cow::Owned(series.sizes().unwrap_or_else(|| series.last(1))),
            false => Cow::Borrowed(series),
        }
    }

    /// The z of a reading and ln(dz/dy), if the scale takes it.
    pub(super) fn scaled(&self, y: f64) -> Option<(f64, f64)> {
        let slope = self.warp.log_jacobian(&[y]).ok()?;
        Some((self.warp.transform(&[y]).ok()?[0], slope))
    }

    /// Whether `y` could be an ordinary reading at all. A wild one that could not says nothing of the level.
    pub(super) fn is_possible(&self, y: f64) -> bool {
        self.scaled(y).is_some() && (y >= 0.0 || !self.is_amount)
    }

    /// The noise of a wild reading `y`, in its own units. It is as large as the `error`, which
    /// leaves the reading next to no weight.
    pub(super) fn noise(&self, y: f64, error: f64) -> f64 {
        let slope = self.scaled(y).map_or(0.0, |(_, slope)| slope);
        (error * (-slope).exp()).powi(2).min(1e200)
    }

    /// The events that follow the calendar.
    pub(crate) fn monthly(&self) -> Vec<Event> {
        let all = self.events.iter().copied();
        all.filter(|event| event.day().is_some()).collect()
    }

    pub(crate) fn errors(&self) -> HashMap<usize, f64> {
        self.wild
            .iter()
            .map(|wild| (wild.row, wild.error))
            .collect()
    }

    pub(super) fn condition(&self, series: &Series, solver: Solver) -> Result<Conditioned> {
        let errors = self.errors();
        let error = |row: usize| errors.get(&series.numbers[row]);
        let is_taken = |&row: &usize| error(row).is_none() || self.is_possible(series.y[row]);
        let rows = Vec::from_iter((0..series.rows()).filter(is_taken));
        let noise =
            |&row: &usize| error(row).map_or(0.0, |&error| self.noise(series.y[row], error));
        let noise = Vec::from_iter(rows.iter().map(noise));
        let series = series.select(&rows);

        let x = &series.x;
        let is_steady = |&c: &usize| x.column(c).iter().all(|&value| value == x[(0, c)]);
        let (unseen, covariates): (Vec<_>, Vec<_>) = (1..x.ncols()).partition(is_steady);
        let varies = |event: &Event| event.varies_over(x.column(0).into_iter().copied());
        let events = Vec::from_iter(self.events.iter().copied().filter(varies));
        let gp = (self.structure.process())
            .with_values(self.values.clone())
            .with_param(CENTRE, Param::fixed(self.since + 0.5 * self.structure.span))
            .with_transform(Transform::Fixed(self.warp))
            .with_mean(mean(covariates, &events))
            .with_solver(solver);
        Ok(Conditioned {
            posterior: gp.condition(x, &Observations::new(&series.y).with_noise(&noise))?,
            unseen: unseen.into_iter().map(|c| (c, x[(0, c)])).collect(),
            events,
        })
    }
}

impl Conditioned {
    /// Each event with its size.
    pub(super) fn sizes(&self) -> Result<Vec<(Event, f64)>> {
        if self.events.is_empty() {
            return Ok(Vec::new());
        }
        let all = self.posterior.coefficients()?.mean().to_vec();
        let own = all[all.len() - self.events.len()..].iter();
        Ok(self.events.iter().copied().zip(own.copied()).collect())
    }

    /// Each season as a column, with its pulses and edges.
    pub(super) fn seasons(&self, structure: &Structure, x: ArrayView2<f64>) -> Result<Array2<f64>> {
        let sizes = self.sizes()?;
        let mut parts = Array2::zeros((x.nrows(), structure.seasons.len()));
        for (index, season) in structure.seasons.iter().enumerate() {
            let mut own = parts.column_mut(index);
            own += &self
                .posterior
                .predict_component(&season_name(index), &x)?
                .mean;
            for (event, size) in &sizes {
                if event.period() == Some(season.period) {
                    own += &x.column(0).mapv(|t| size * event.at(t));
                }
            }
        }
        Ok(parts)
    }
}
