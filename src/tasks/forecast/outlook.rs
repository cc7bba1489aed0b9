//! What a fitted forecaster says.

use std::fmt;

use ndarray::{Array1, Array2, s};
use rand::{Rng, RngExt};
use rand_distr::StandardNormal;

use super::forecaster::Forecaster;
use super::learning::{self, Learnt};
use super::series::Series;
use super::structure::{LEVEL, period_name, season_name};
use super::wild::WILD;
use crate::error::Result;
use crate::numeric::rounded::Rounded;
use crate::{Curve, Inputs, Posterior, Targets, Warp};

impl Forecaster {
    /// Learns from the readings `y` at the times `t`, which may be in any unit, spacing and order.
    ///
    /// `t` may have more columns after the first: covariates, such as 1 on a holiday, which get a
    /// slope each and must be given for every prediction too. A few wild readings are set aside.
    ///
    /// # Errors
    /// If the data are empty, not finite or of different lengths, or a season is not positive and
    /// finite.
    pub fn fit(&self, t: &(impl Inputs + ?Sized), y: &(impl Targets + ?Sized)) -> Result<Forecast> {
        Forecast::new(self, Series::new(t, y)?)
    }
}

/// A series that has been learnt, from [`Forecaster::fit`]. It prints as a summary.
///
/// Each `t` here has the columns that the fit's had, and each method fails as
/// [`Posterior::predict`] does.
#[derive(Debug, Clone)]
pub struct Forecast {
    pub(super) forecaster: Forecaster,
    /// Every row, as it was given.
    pub(super) series: Series,
    pub(super) outliers: Vec<usize>,
    pub(super) warp: Warp,
    pub(super) posterior: Posterior,
}

/// The parts of a forecast at some times, in the units of `y`. They add up to its median.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Components {
    /// The level, with the effect of any covariates.
    pub level: Array1<f64>,
    /// What each of [`Forecast::seasons`] adds to the level and the seasons before it.
    pub seasons: Vec<Array1<f64>>,
}

impl Forecast {
    pub(super) fn new(forecaster: &Forecaster, series: Series) -> Result<Self> {
        forecaster.check()?;
        let (
            Learnt {
                warp, posterior, ..
            },
            outliers,
        ) = learning::without_wild(forecaster, &series)?;
        Ok(Self {
            forecaster: forecaster.clone(),
            series,
            outliers,
            warp,
            posterior,
        })
    }

    /// The quantiles of a reading at each time, as times by `levels`.
    ///
    /// # Errors
    /// Also if a level is not strictly between 0 and 1.
    pub fn predict_quantiles(
        &self,
        t: &(impl Inputs + ?Sized),
        levels: &[f64],
    ) -> Result<Array2<f64>> {
        self.warp
            .invert(&self.posterior.predict_quantiles(t, levels)?)
    }

    /// The expected reading at each time.
    pub fn predict_mean(&self, t: &(impl Inputs + ?Sized)) -> Result<Array1<f64>> {
        let z = self.posterior.predict_observed(t)?;
        self.warp.mean(&z.mean, &z.variance)
    }

    /// `count` whole paths of readings at the times `t`, one path a row, for totals and peaks.
    pub fn sample(
        &self,
        t: &(impl Inputs + ?Sized),
        count: usize,
        rng: &mut (impl Rng + ?Sized),
    ) -> Result<Array2<f64>> {
        let deviation = self.noise_variance()?.sqrt();
        let mut paths = self.posterior.sample(t, count, rng)?;
        paths.mapv_inplace(|z| z + deviation * rng.sample::<f64, _>(StandardNormal));
        self.warp.invert(&paths)
    }

    /// What predictions add for a new reading. It is the same at all times, and keeps most digits at
    /// the data.
    fn noise_variance(&self) -> Result<f64> {
        let last = self.posterior.inputs().slice_move(s![-1.., ..]);
        let observed = self.posterior.predict_observed(&last)?.variance[0];
        Ok((observed - self.posterior.predict(&last)?.variance[0]).max(0.0))
    }

    /// The level and the seasons at each time.
    pub fn components(&self, t: &(impl Inputs + ?Sized)) -> Result<Components> {
        let component = |name: &str| self.posterior.predict_component(name, t);
        let mut z = self.posterior.predict_trend(t)?.mean + component(LEVEL)?.mean;
        let level = self.warp.invert(&z)?;
        let mut seasons = Vec::new();
        for k in 0..self.seasons().len() {
            let before = self.warp.invert(&z)?;
            z += &component(&season_name(k))?.mean;
            seasons.push(self.warp.invert(&z)? - before);
        }
        Ok(Components { level, seasons })
    }

    /// The period of each season, in the units of time.
    pub fn seasons(&self) -> Vec<f64> {
        (0..)
            .map_while(|k| self.posterior.parameter(&period_name(k)).ok())
            .collect()
    }

    /// The rows that were set aside as wild, counted from 0 as they were given.
    pub fn outliers(&self) -> &[usize] {
        &self.outliers
    }

    /// The model behind it. Its targets are the readings through [`Self::warp`], and its rows are in
    /// order of time, without the wild ones.
    pub fn posterior(&self) -> &Posterior {
        &self.posterior
    }

    /// What turns readings into the targets of [`Self::posterior`], and its answers back: it
    /// standardises them, or their square roots or logarithms.
    pub fn warp(&self) -> Warp {
        self.warp
    }

    /// Takes new readings. The hyperparameters stay, unless the rows pass a power of two, or one of
    /// these is far from its forecast: then all is learnt again.
    ///
    /// # Errors
    /// As [`Forecaster::fit`]. The forecast is then as it was.
    pub fn add(&mut self, t: &(impl Inputs + ?Sized), y: &(impl Targets + ?Sized)) -> Result<()> {
        let new = Series::new(t, y)?;
        let expected = self.posterior.predict_observed(&new.x)?;
        let is_usual = |z: &Array1<f64>| {
            let surprises = (z - &expected.mean) / expected.deviation();
            surprises.iter().all(|surprise| surprise.abs() < WILD)
        };
        let rows = self.series.rows();
        let is_due = rows.ilog2() != (rows + new.rows()).ilog2();
        match self.warp.transform(&new.y) {
            Ok(z) if !is_due && is_usual(&z) => {
                self.posterior.add(&new.x, &z)?;
                self.series.append(&new);
            }
            _ => {
                let mut all = self.series.clone();
                all.append(&new);
                *self = Self::new(&self.forecaster, all)?;
            }
        }
        Ok(())
    }
}

impl fmt::Display for Forecast {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let scale = match self.warp.curve() {
            Curve::Root => "as square roots",
            Curve::Log => "as logarithms",
            _ => "as they are",
        };
        let readings = self.series.rows();
        let wild = self.outliers.len();
        writeln!(
            f,
            "readings: {readings}, modelled {scale}; {wild} set aside as wild"
        )?;
        let seasons = Vec::from_iter(
            self.seasons()
                .iter()
                .map(|&period| Rounded(period).to_string()),
        );
        match seasons.is_empty() {
            true => writeln!(f, "seasons: none")?,
            false => writeln!(f, "seasons: {}", seasons.join(", "))?,
        }
        self.posterior.fmt(f)
    }
}
