//! The forecaster's kernel and its priors, for a standardised series.

use ndarray::Array1;

use super::forecaster::Forecaster;
use super::seasons::{self, Season};
use crate::kernel::{
    Constant, DampedSlope, Linear, Matern12, Noise, Periodic, RandomWalk, Sum, Term,
};
use crate::{GaussianProcess, Mean, Param};

/// The hyperparameters are learnt from the latest rows: enough for so many cycles of the longest
/// season, within these limits.
const CYCLES: f64 = 5.0;
const LEAST_WINDOW: usize = 1500;
const GREATEST_WINDOW: usize = 10_000;

/// A given season has no effect unless it is longer than this many steps.
const SHORTEST_SEASON: f64 = 1.9;

/// The name of the term that holds all but the seasons and the noise.
pub(super) const LEVEL: &str = "level";

pub(super) fn season_name(index: usize) -> String {
    format!("season_{index}")
}

pub(super) fn period_name(index: usize) -> String {
    format!("{}.periodic.period", season_name(index))
}

/// All that the kernel depends on.
pub(super) struct Structure {
    pub(super) seasons: Vec<Season>,
    /// The first row of those that the hyperparameters are learnt from.
    pub(super) window_start: usize,
    /// The usual gap between readings.
    step: f64,
    /// The time that the priors are stated in: the longest season, or a tenth of the window.
    unit: f64,
}

impl Structure {
    /// For the standardised readings `z` at the ascending times `t`.
    pub(super) fn new(forecaster: &Forecaster, t: &[f64], z: &Array1<f64>) -> Self {
        let step = seasons::step(t);
        let seasons = match &forecaster.seasons {
            Some(periods) => (periods.iter())
                .filter(|&&period| period > SHORTEST_SEASON * step)
                .map(|&period| Season { period, doubt: 0.0 })
                .collect(),
            None => seasons::find(t, z, step),
        };
        let longest = seasons.iter().map(|season| season.period).reduce(f64::max);
        let window = (CYCLES * longest.unwrap_or(0.0) / step) as usize;
        let window_start = t
            .len()
            .saturating_sub(window.clamp(LEAST_WINDOW, GREATEST_WINDOW));
        let span = t[t.len() - 1] - t[window_start];
        let unit = longest.map_or(span / 10.0, |longest| longest.clamp(span / 40.0, span));
        Self {
            seasons,
            window_start,
            step,
            unit: unit.max(step),
        }
    }

    /// A level, the seasons and noise, along the first column and with no mean.
    pub(super) fn process(&self) -> GaussianProcess {
        let mut terms = vec![self.level()];
        terms.extend((0..self.seasons.len()).map(|index| self.season(index)));
        let noise = Param::about(0.05, 2.0).bounds(1e-7, f64::INFINITY);
        terms.push(Term::new(Noise::new().variance(noise)));
        GaussianProcess::new(Sum::new(terms).on_columns([0]))
            .with_mean(Mean::Zero)
            // Every reading counts, as it does in the Jacobians by which scales are compared.
            .with_param("copies_merged", Param::fixed(0.0))
    }

    fn level(&self) -> Term {
        let per_square = self.unit.powi(-2);
        let level = Constant::new().variance(Param::fixed(100.0))
            + Linear::new().variance(Param::about(0.082 * per_square, 1.5))
            + RandomWalk::new().variance(Param::about(0.22 / self.unit, 1.5))
            + DampedSlope::new()
                .variance(Param::about(0.135 * per_square, 1.5))
                .length_scale(Param::about(self.unit, 1.0));
        level.named(LEVEL)
    }

    /// A cycle that drifts slowly.
    fn season(&self, index: usize) -> Term {
        let Season { period, doubt } = self.seasons[index];
        // Detail far finer than the readings would only add harmonics.
        let finest = (2.0 * self.step / period).clamp(0.2, 0.5);
        let cycle = Periodic::new()
            .variance(Param::about(0.135, 2.0))
            .length_scale(Param::about(1.0, 1.0).bounds(finest, f64::INFINITY))
            .period(match doubt > 0.0 {
                true => Param::about(period, doubt),
                false => Param::fixed(period),
            });
        let drift = Matern12::new().length_scale(Param::about(33.0 * self.unit, 1.0));
        (cycle * drift).named(season_name(index))
    }
}
