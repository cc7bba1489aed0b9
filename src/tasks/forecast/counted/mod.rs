//! A series of small counts, or of whether there was any amount: a normal process under a link, with a
//! heavy `tail` beside it. Its `answers` mix the two.

mod answers;
mod tail;

use std::collections::HashSet;

use ndarray::Array1;

use super::measured;
use super::measured::events::{self, Event, Wild};
use super::saved;
use super::season::{LEVEL, Season, rows_to_learn, season_name};
use super::series::Series;
use crate::error::Result;
use crate::kernel::{Constant, Harmonics, Matern12, Sum};
use crate::tasks::fitting::one_run;
use crate::{GaussianProcess, Likelihood, Param, Posterior};
use tail::Tail;

/// The fewest and the most rows that are learnt from.
const LEAST_WINDOW: usize = 500;
const GREATEST_WINDOW: usize = 3000;

/// The nats that are not worth another step of the optimiser, and the most steps.
const TOLERANCE: f64 = 0.03;
const MOST_STEPS: usize = 40;

/// A count is wild if one as great has less than this chance.
const WILD_CHANCE: f64 = 1e-6;

/// The most harmonics of a season. Counts show less of its detail than measurements do.
const MOST_HARMONICS: usize = 12;

saved! {
    #[derive(Debug, Clone, Copy, PartialEq)]
    pub(super) enum Tally {
        /// The readings themselves, which are negative binomial.
        Counts,
        /// Whether each is over zero.
        Occurrences,
    }

    /// All that was learnt of a series.
    #[derive(Debug, Clone)]
    pub(super) struct Learnt {
        pub(super) tally: Tally,
        pub(super) seasons: Vec<Season>,
        /// Those that follow the calendar.
        events: Vec<Event>,
        step: f64,
        values: Vec<(String, f64)>,
        /// The time of the first row that it is conditioned on.
        since: f64,
        /// The rows that are of the heavy tail, and so say nothing of the rate.
        pub(super) wild: Vec<Wild>,
    }
}

#[derive(Debug, Clone)]
pub(super) struct Counted {
    pub(super) learnt: Learnt,
    /// Of the counts that are not wild.
    pub(super) posterior: Posterior,
    tail: Tail,
}

impl Learnt {
    fn process(&self, columns: usize) -> GaussianProcess {
        let memory = Matern12::new()
            .variance(Param::about(1.0, 1.0))
            .length_scale(Param::about(60.0 * self.step, 0.7));
        let level = Constant::new().variance(Param::fixed(1.0)) + memory;
        let mut terms = vec![level.named(LEVEL)];
        for (index, season) in self.seasons.iter().enumerate() {
            let cycle = Harmonics::new(season.harmonics.min(MOST_HARMONICS))
                .variance(Param::about(0.3, 1.5))
                .corner(Param::about(1.5, 1.0))
                .decay(Param::fixed(1.2))
                .period(Param::fixed(season.period));
            terms.push(cycle.named(season_name(index)));
        }
        let gp = GaussianProcess::new(Sum::new(terms).on_columns([0]));
        let gp = match columns > 1 || !self.events.is_empty() {
            true => gp.with_mean(events::mean((1..columns).collect(), &self.events)),
            false => gp,
        };
        match self.tally {
            Tally::Counts => (gp.with_likelihood(Likelihood::NegativeBinomial))
                .with_param("likelihood.dispersion", Param::about(1.0, 1.5)),
            Tally::Occurrences => gp.with_likelihood(Likelihood::Bernoulli),
        }
    }

    fn targets(&self, y: &Array1<f64>) -> Array1<f64> {
        match self.tally {
            Tally::Counts => y.clone(),
            Tally::Occurrences => y.mapv(|y| f64::from(y > 0.0)),
        }
    }
}

impl Counted {
    /// The model of the latest rows of `series`, with the seasons and monthly events that were `measured`.
    pub(super) fn learn(
        series: &Series,
        tally: Tally,
        measured: &measured::Learnt,
    ) -> Result<Self> {
        let seasons = &measured.structure.seasons;
        let step = measured.structure.step;
        let rows = series.last(rows_to_learn(seasons, step).clamp(LEAST_WINDOW, GREATEST_WINDOW));
        let mut learnt = Learnt {
            tally,
            seasons: seasons.to_vec(),
            events: measured.monthly(),
            step,
            values: Vec::new(),
            since: rows.times()[0],
            wild: Vec::new(),
        };
        let options = one_run(TOLERANCE, MOST_STEPS);
        let gp = learnt.process(series.x.ncols());
        learnt.values = gp
            .fit_with(&rows.x, &learnt.targets(&rows.y), options)?
            .parameters();
        Self::new(learnt, series)
    }

    /// The model that was `learnt`, given `series`.
    pub(super) fn new(learnt: Learnt, series: &Series) -> Result<Self> {
        let rows = series.since(learnt.since);
        let wild = HashSet::<usize>::from_iter(learnt.wild.iter().map(|wild| wild.row));
        let mut tail = Tail::default();
        for ((row, &y), &time) in rows.numbers.iter().zip(&rows.y).zip(rows.times()) {
            tail.observe(time, (y > 0.0 && wild.contains(row)).then_some(y));
        }
        let rows = rows.only(|row, _| !wild.contains(&row)).unwrap_or(rows);
        let gp = learnt
            .process(series.x.ncols())
            .with_values(learnt.values.clone());
        Ok(Self {
            posterior: gp.condition(&rows.x, &learnt.targets(&rows.y))?,
            tail,
            learnt,
        })
    }

    /// The logarithm of the chance of a row given the others, on average.
    pub(super) fn score(&self) -> Result<f64> {
        let ordinary = self.posterior.leave_one_out_scores()?;
        Ok(self.tail.score(ordinary.log_predictive_density))
    }

    /// The rows that forecasts are conditioned on.
    pub(super) fn rows(&self) -> usize {
        self.tail.rows
    }

    /// Those of some `rows` whose counts are too great for it.
    pub(super) fn wild_among(&self, rows: &Series) -> Result<Vec<Wild>> {
        if self.learnt.tally == Tally::Occurrences {
            return Ok(Vec::new());
        }
        let under = self.posterior.predict_cdf(&rows.x, &(&rows.y - 1.0))?;
        let wild = (0..rows.rows()).filter(|&row| under[row] > 1.0 - WILD_CHANCE);
        Ok(wild
            .map(|row| Wild {
                row: rows.numbers[row],
                error: rows.y[row],
            })
            .collect())
    }

    pub(super) fn observe(&mut self, row: &Series) -> Result<()> {
        let wild = self.wild_among(row)?.pop();
        if wild.is_none() {
            self.posterior.add(&row.x, &self.learnt.targets(&row.y))?;
        }
        self.learnt.wild.extend(wild);
        self.tail.observe(row.latest(), wild.map(|_| row.y[0]));
        Ok(())
    }
}
