//! What a fitted forecaster says.

use std::fmt;

use ndarray::{Array1, Array2, Axis, concatenate};
use rand::{Rng, RngExt};
use rand_distr::StandardNormal;

use super::scale::{Curve, Scale};
use super::{Forecaster, WILD, checked};
use crate::data::observations::Targets;
use crate::data::points::Inputs;
use crate::error::{Result, check_finite};
use crate::numeric::rounded::Rounded;
use crate::posterior::Posterior;

/// A series that has been learnt, from [`Forecaster::fit`]. It prints as a summary.
///
/// Each `t` here has the columns that the fit's had, and each method fails as
/// [`Posterior::predict`] does.
#[derive(Debug, Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Forecast {
    pub(super) forecaster: Forecaster,
    /// Every row, as it was given.
    pub(super) x: Vec<Vec<f64>>,
    pub(super) y: Vec<f64>,
    pub(super) outliers: Vec<usize>,
    pub(super) scale: Scale,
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
    fn in_units(&self, z: Array2<f64>) -> Result<Array2<f64>> {
        let y = z.mapv_into(|z| self.scale.back(z));
        check_finite("a forecast", &y).map(|()| y)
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
        self.in_units(self.posterior.predict_quantiles(t, levels)?)
    }

    /// The expected reading at each time.
    pub fn predict_mean(&self, t: &(impl Inputs + ?Sized)) -> Result<Array1<f64>> {
        let z = self.posterior.predict_observed(t)?;
        let means = Array1::from_iter(
            z.mean
                .iter()
                .zip(&z.variance)
                .map(|(&mean, &variance)| self.scale.mean(mean, variance)),
        );
        check_finite("a forecast", &means).map(|()| means)
    }

    /// `count` whole paths of readings at the times `t`, one path a row, for totals and peaks.
    pub fn sample(
        &self,
        t: &(impl Inputs + ?Sized),
        count: usize,
        rng: &mut (impl Rng + ?Sized),
    ) -> Result<Array2<f64>> {
        let noise = self.posterior.parameter("noise.variance")?.sqrt();
        self.in_units(
            self.posterior
                .sample(t, count, rng)?
                .mapv_into(|z| z + noise * rng.sample::<f64, _>(StandardNormal)),
        )
    }

    /// The level and the seasons at each time.
    pub fn components(&self, t: &(impl Inputs + ?Sized)) -> Result<Components> {
        let mut z = self.posterior.predict_trend(t)?.mean
            + self.posterior.predict_component("level", t)?.mean;
        let level = z.mapv(|z| self.scale.back(z));
        let mut seasons = Vec::new();
        for k in 0..self.seasons().len() {
            let before = z.mapv(|z| self.scale.back(z));
            z += &self
                .posterior
                .predict_component(&format!("season_{k}"), t)?
                .mean;
            seasons.push(z.mapv(|z| self.scale.back(z)) - before);
        }
        check_finite("a forecast", level.iter().chain(seasons.iter().flatten()))?;
        Ok(Components { level, seasons })
    }

    /// The period of each season, in the units of time.
    pub fn seasons(&self) -> Vec<f64> {
        (0..)
            .map_while(|k| {
                self.posterior
                    .parameter(&format!("season_{k}.periodic.period"))
                    .ok()
            })
            .collect()
    }

    /// The rows that were set aside as wild, counted from 0 as they were given.
    pub fn outliers(&self) -> &[usize] {
        &self.outliers
    }

    /// The model behind it. Its targets are the readings, or their square roots or logarithms,
    /// standardised. Its rows are in order of time, without the wild ones.
    pub fn posterior(&self) -> &Posterior {
        &self.posterior
    }

    /// Takes new readings. The hyperparameters stay, unless the rows pass a power of two, or one of
    /// these is far from its forecast: then all is learnt again.
    ///
    /// # Errors
    /// As [`Forecaster::fit`]. The forecast is then as it was.
    pub fn add(&mut self, t: &(impl Inputs + ?Sized), y: &(impl Targets + ?Sized)) -> Result<()> {
        let (x, y) = checked(t, y)?;
        let z = y.mapv(|y| self.scale.forward(y));
        let expected = self.posterior.predict_observed(&x)?;
        let before = self.y.len();
        let after = self.y.len() + y.len();
        let is_usual = ((&z - &expected.mean) / expected.deviation())
            .iter()
            .all(|surprise| surprise.abs() < WILD);
        if is_usual && before.checked_ilog2() == after.checked_ilog2() {
            self.posterior.add(&x, &z)?;
            self.x.extend(x.outer_iter().map(|row| row.to_vec()));
            self.y.extend(y);
        } else {
            let (old, readings) = checked(&self.x, &self.y)?;
            // A file may have been edited to other columns.
            self.posterior.predict_trend(&old)?;
            *self = self.forecaster.learn(
                concatenate![Axis(0), old, x].view(),
                &concatenate![Axis(0), readings, y],
            )?;
        }
        Ok(())
    }
}

#[cfg(feature = "serde")]
impl Forecast {
    /// Writes it with its data to a JSON file, as [`Posterior::save`] does. Needs the feature
    /// `serde`.
    ///
    /// # Errors
    /// If the file cannot be written.
    pub fn save(&self, path: impl AsRef<std::path::Path>) -> Result<()> {
        crate::save::save(path.as_ref(), "gaussproc forecast", self)
    }

    /// Reads what [`Self::save`] wrote.
    ///
    /// # Errors
    /// If the file cannot be read, or is not such a file.
    pub fn load(path: impl AsRef<std::path::Path>) -> Result<Self> {
        crate::save::load(path.as_ref(), "gaussproc forecast")
    }
}

impl fmt::Display for Forecast {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let curve = match self.scale.curve {
            Curve::Identity => "as they are",
            Curve::Root => "as square roots",
            Curve::Log => "as logarithms",
        };
        let seasons = Vec::from_iter(
            self.seasons()
                .into_iter()
                .map(|period| Rounded(period).to_string()),
        );
        writeln!(
            f,
            "readings: {}, modelled {curve}; {} set aside as wild",
            self.y.len(),
            self.outliers.len()
        )?;
        writeln!(
            f,
            "seasons: {}",
            if seasons.is_empty() {
                "none".into()
            } else {
                seasons.join(", ")
            }
        )?;
        self.posterior.fmt(f)
    }
}
