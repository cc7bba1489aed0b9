//! Readings that often tie, such as passes, grades, small counts or a yield at its cap.
//!
//! Each is taken to show only the interval in which a smooth score fell, after noise. This is ordinal regression
//! (Chu and Ghahramani, 2005). It can tell ties that are exact from lucky ones, even before any repeat.

use ndarray::Array1;

use super::process;
use super::quantity::Role;
use super::readings::Readings;
use super::scale::Scale;
use crate::error::Result;
use crate::numeric::slices;
use crate::tasks::search::Variable;
use crate::{Observations, Param, Posterior};

/// The median variance of the noise. Unlike a search, this expects much of it: a lucky pass is the worse mistake.
const NOISE: f64 = 0.3;

/// A score that is so many deviations of the noise inside the first or the last interval is as good as sure to read so.
const SURE: f64 = 2.0;

/// A smooth score may miss a sharp edge by so many deviations, even if the readings are exact.
const EDGE: f64 = 0.5;

/// The intervals of some readings.
struct Steps {
    scale: Scale,
    least: f64,
    greatest: f64,
    /// The width of all but the first and the last, which are open. It is 0 if values are not rounded.
    step: f64,
}

impl Steps {
    fn new(y: &[f64], scale: Scale) -> Self {
        let (least, greatest) = slices::ends(y);
        Self {
            scale: scale.standardising(y),
            least,
            greatest,
            step: slices::common_step(y),
        }
    }

    /// The scores that are read as `y`.
    fn interval(&self, y: f64) -> (f64, f64) {
        let edge = |is_open: bool, side: f64| match is_open {
            true => side * f64::INFINITY,
            false => self.scale.at(y + 0.5 * side * self.step),
        };
        (edge(y == self.least, -1.0), edge(y == self.greatest, 1.0))
    }

    fn observations(&self, y: &[f64]) -> Observations {
        let (lower, upper): (Vec<_>, Vec<_>) = y.iter().map(|&y| self.interval(y)).unzip();
        Observations::between(&lower, &upper)
    }
}

pub(super) struct Grades {
    posterior: Posterior,
    /// Whether the score alone accounts for every reading, so that no noise need be supposed.
    is_exact: bool,
    /// The scores past which every run would give the least value, and the greatest.
    floor: f64,
    cap: f64,
}

impl Grades {
    /// Those of some `readings`, which must not all be equal. The score is smooth on the given `scale`.
    pub(super) fn learn(variables: &[Variable], readings: &Readings, scale: Scale) -> Result<Self> {
        let steps = Steps::new(&readings.y, scale);
        let gp = process::process(variables, Param::about(NOISE, 1.0));
        let observations = |y: &[f64]| steps.observations(y);
        let posterior =
            Role::Response.fit_on_samples(&gp, readings, observations, process::one_run())?;
        let deviation = posterior.parameter("noise.variance")?.sqrt();
        let scores = posterior.predict_mean(&readings.x)?;
        let each = || readings.y.iter().copied().zip(&scores);
        let is_explained = |(y, score): (f64, &f64)| {
            let (lower, upper) = steps.interval(y);
            (lower - EDGE * deviation..=upper + EDGE * deviation).contains(score)
        };
        let into_least = steps.interval(steps.least).1;
        let into_greatest = steps.interval(steps.greatest).0;
        let margin = SURE * deviation;
        // The best value needs no margin if the score tells which runs gave it, as when only the others are noisy.
        let is_sharp = each().all(|(y, &score)| (y == steps.least) == (score <= into_least));
        Ok(Self {
            is_exact: readings.without_copies().is_some() && each().all(is_explained),
            floor: into_least - if is_sharp { 0.0 } else { margin },
            cap: into_greatest + margin,
            posterior,
        })
    }

    /// Numbers that are in the order of the true values behind some `readings`, and are equal where those are.
    pub(super) fn ranks(&self, readings: &Readings) -> Result<Array1<f64>> {
        if self.is_exact {
            return Ok(readings.y.clone().into());
        }
        let scores = self.posterior.predict_mean(&readings.x)?;
        Ok(scores.mapv(|score| score.max(self.floor).min(self.cap)))
    }
}
