//! A series of small counts, or of whether there was any amount: a normal process under a link, with a
//! heavy `tail` beside it.

mod tail;

use std::collections::HashSet;

use ndarray::{Array1, Array2, ArrayView2, Axis};
use rand::{Rng, RngExt};
use rand_distr::{Distribution, Gamma, Poisson};

use super::measured::events::Wild;
use super::saved;
use super::season::{LEVEL, Season, rows_to_learn, season_name};
use super::series::Series;
use crate::error::{Error, Result};
use crate::kernel::{Constant, Harmonics, Matern12, Sum};
use crate::numeric::special::{logistic, softplus};
use crate::optim::Lbfgs;
use crate::{FitOptions, GaussianProcess, Likelihood, Mean, Param, Posterior, Starts};
use tail::Tail;

/// The fewest and the most rows that are learnt from.
const LEAST_WINDOW: usize = 500;
const GREATEST_WINDOW: usize = 3000;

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
        let gp = if columns > 1 {
            gp.with_mean(Mean::linear_on(1..columns))
        } else {
            gp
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
    /// The model of the latest rows of `series`, with these `seasons`.
    pub(super) fn learn(
        series: &Series,
        tally: Tally,
        seasons: &[Season],
        step: f64,
    ) -> Result<Self> {
        let rows = series.last(rows_to_learn(seasons, step).clamp(LEAST_WINDOW, GREATEST_WINDOW));
        let mut learnt = Learnt {
            tally,
            seasons: seasons.to_vec(),
            step,
            values: Vec::new(),
            since: rows.times()[0],
            wild: Vec::new(),
        };
        let optimiser = Lbfgs::new()
            .max_step(2.0)
            .value_tolerance(0.03)
            .max_iterations(40);
        let options = FitOptions::new()
            .starts(Starts::Medians)
            .optimiser(optimiser);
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
        for (row, &y) in rows.numbers.iter().zip(&rows.y) {
            tail.observe((y > 0.0 && wild.contains(row)).then_some(y));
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

    pub(super) fn cdf(&self, x: ArrayView2<f64>, y: &Array1<f64>) -> Result<Array1<f64>> {
        let ordinary = self.tail.ordinary();
        let of_wild = y.mapv(|y| 1.0 - ordinary - self.tail.over(y));
        Ok((ordinary * self.posterior.predict_cdf(&x, y)? + of_wild).clamp(0.0, 1.0))
    }

    pub(super) fn quantiles(&self, x: ArrayView2<f64>, levels: &[f64]) -> Result<Array2<f64>> {
        let ordinary = self.tail.ordinary();
        let among_ordinary = |&level: &f64| (level / ordinary).min(1.0 - WILD_CHANCE).max(level);
        let inner = Vec::from_iter(levels.iter().map(among_ordinary));
        let mut all = self.posterior.predict_quantiles(&x, &inner)?;
        for (mut column, &level) in all.columns_mut().into_iter().zip(levels) {
            if let Some(wild) = self.tail.quantile(level) {
                column.mapv_inplace(|count| count.max(wild));
            }
        }
        Ok(all)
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
        self.tail.observe(wild.map(|_| row.y[0]));
        Ok(())
    }

    /// The expected count, or the chance of any amount.
    pub(super) fn means(&self, x: ArrayView2<f64>) -> Result<Array1<f64>> {
        Ok(self.posterior.predict_observed(&x)?.mean)
    }

    /// `count` paths of counts, or of 0 and 1, one a row.
    pub(super) fn sample(
        &self,
        x: ArrayView2<f64>,
        count: usize,
        rng: &mut (impl Rng + ?Sized),
    ) -> Result<Array2<f64>> {
        let latent = self.posterior.sample(&x, count, rng)?;
        if self.learnt.tally == Tally::Occurrences {
            return Ok(latent.mapv_into(|f| f64::from(rng.random::<f64>() < logistic(f).0)));
        }
        let shape = self.posterior.parameter("likelihood.dispersion")?.recip();
        let what = "a drawn count";
        let gamma = Gamma::new(shape, shape.recip()).map_err(|_| Error::NotFinite { what })?;
        let mut paths = latent;
        for value in &mut paths {
            let rate = (value.exp() * gamma.sample(rng)).max(f64::MIN_POSITIVE);
            let ordinary = Poisson::new(rate).map_err(|_| Error::NotFinite { what })?;
            let wild = self.tail.quantile(rng.random());
            *value = wild.unwrap_or_else(|| ordinary.sample(rng));
        }
        Ok(paths)
    }

    /// For the level, and then that with each further season, the share that it is of the whole rate or
    /// chance.
    pub(super) fn shares(&self, x: ArrayView2<f64>) -> Result<Array2<f64>> {
        let mut total = self.posterior.predict_trend(&x)?.mean;
        let mut totals = Array2::zeros((x.nrows(), 0));
        for name in self.posterior.component_names() {
            total += &self.posterior.predict_component(&name, &x)?.mean;
            totals
                .push_column(total.view())
                .expect("a value for each row");
        }
        let logarithm = |f: f64| match self.learnt.tally {
            Tally::Counts => f,
            Tally::Occurrences => -softplus(-f),
        };
        Ok((totals.mapv(logarithm) - total.mapv(logarithm).insert_axis(Axis(1))).exp())
    }
}
