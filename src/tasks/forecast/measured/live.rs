//! New readings for a measured series.

use std::sync::OnceLock;

use super::super::series::Series;
use super::Measured;
use super::events::Wild;
use crate::error::Result;
use crate::numeric::mixture::{Mixture, Part};
use crate::{Observations, Solver};

/// The deviations from its forecast past which a new reading is likelier wild than ordinary.
const WILD: f64 = 4.5;

/// A variance under this many times that of rounding is hardly more.
const NEAR_ROUNDING: f64 = 2.0;

impl Measured {
    /// Whether it can take a reading with the covariates of `row` in constant time.
    pub(crate) fn is_ready_for(&self, row: &Series) -> bool {
        let is_seen = |&(c, value): &(usize, f64)| row.x[(0, c)] == value;
        self.recent.posterior.solver() == Solver::StateSpace
            && self.recent.unseen.iter().all(is_seen)
    }

    /// How far a reading `y` is from what was `expected`. One that the scale cannot take is far below.
    fn error(&self, y: f64, expected: Part) -> f64 {
        let far_below = -2.0 * WILD * expected.variance.sqrt();
        (self.learnt.scaled(y)).map_or(far_below, |(z, _)| z - expected.mean)
    }

    /// That error, if it makes the reading a wild one.
    fn if_wild(&self, y: f64, expected: Part) -> Option<f64> {
        Some(self.error(y, expected)).filter(|error| error.abs() > WILD * expected.variance.sqrt())
    }

    /// Whether the scale cannot take one of some `rows`, though that is no surprise in its own units.
    pub(crate) fn needs_other_scale(&self, rows: &Series) -> bool {
        let Some(rows) = rows.only(|_, y| self.learnt.scaled(y).is_none()) else {
            return false;
        };
        let reaches = |(Part { mean, variance, .. }, y): (Part, &f64)| {
            let ends = self
                .learnt
                .warp
                .invert(&[mean, mean + WILD * variance.sqrt()]);
            ends.is_ok_and(|ends| ends[0] - y < ends[1] - ends[0])
        };
        let expected = self.ordinary(&self.recent, rows.x.view());
        expected.is_ok_and(|expected| expected.into_iter().zip(&rows.y).any(reaches))
    }

    /// Those of some `new` rows, at any times, that are wild beside `series`.
    pub(crate) fn wild_among(&self, series: &Series, new: &Series) -> Result<Vec<Wild>> {
        let mixtures = self.mixtures(series, new.x.view())?;
        let if_wild = |(row, Mixture([expected, ..])): (usize, Mixture)| {
            Some(Wild {
                error: self.if_wild(new.y[row], expected)?,
                row: new.numbers[row],
            })
        };
        Ok(mixtures
            .into_iter()
            .enumerate()
            .filter_map(if_wild)
            .collect())
    }

    /// Takes one `row`, and returns the square of its surprise in deviations.
    pub(crate) fn observe(&mut self, row: &Series) -> Result<f64> {
        let y = row.y[0];
        let expected = self.ordinary(&self.recent, row.x.view())?[0];
        let square = self.error(y, expected).powi(2) / expected.variance;
        let wild = self.if_wild(y, expected);
        if wild.is_none() || self.learnt.is_possible(y) {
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
}
