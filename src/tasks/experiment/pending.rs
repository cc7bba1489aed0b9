//! Which pending point a told one came from.
//!
//! Most are told at or near the point that was asked for. One that is far from all may be an earlier result, or may
//! have been rounded coarsely. It is kept as a stray, until the told values show whether they lie on a grid.

use super::state::Experiment;
use crate::error::{Error, Result};
use crate::numeric::slices;
use crate::tasks::saved;
use crate::tasks::search::{Region, Rounding};

/// The share of each range within which a told point is a pending one, whatever else is known.
const AS_SET: f64 = 0.06;

/// Half of a grid's step, and a little for the error of its arithmetic.
const HALF_STEP: f64 = 0.501;

/// The fewest strays that show a grid, and the most that are kept.
const FEWEST_STRAYS: usize = 3;
pub(super) const MOST_STRAYS: usize = 16;

saved! {
    /// A trial that settled nothing, although some points were pending.
    #[derive(Debug, Clone, Copy, PartialEq)]
    pub(super) struct Stray {
        pub(super) trial: usize,
        /// The pending points that were asked for before it was told. They come first in their list.
        pub(super) earlier: usize,
    }
}

impl Experiment {
    /// Forgets a pending `point` that will not be tried.
    ///
    /// **Cost:** O(d) for each pending point.
    ///
    /// # Errors
    /// If it is not pending.
    pub fn withdraw(&mut self, point: &[f64]) -> Result<()> {
        self.check(point)?;
        let exact = Region::new(&self.variables);
        let found = self
            .nearest_pending(point, self.pending.len(), &self.least_reach())
            .filter(|&k| is_same(&exact, &self.pending[k], point));
        let not_pending = || Error::argument("point", "is not pending", "pass one of `pending()`");
        self.forget(found.ok_or_else(not_pending)?);
        Ok(())
    }

    /// Removes any pending point that the latest trial came from, and those of any strays that it explains.
    pub(super) fn settle(&mut self) {
        let latest = Stray {
            trial: self.trials.len() - 1,
            earlier: self.pending.len(),
        };
        if latest.earlier == 0 {
            return;
        }
        if let Some(found) = self.source(latest, &self.least_reach()) {
            self.learn_rounding(found, latest.trial);
            self.forget(found);
        } else if let Some(found) = self.with_same_digits(latest.trial) {
            self.forget(found);
        } else {
            self.strays.push(latest);
            self.strays
                .drain(..self.strays.len().saturating_sub(MOST_STRAYS));
        }
        let is_coarse = |c: usize| self.rounding[c].share_of(&self.variables[c]) > AS_SET;
        if !self.strays.is_empty() || (0..self.variables.len()).any(is_coarse) {
            self.settle_on_grid();
        }
    }

    /// Any grid is that of all the told values, so one value off it undoes what was concluded from it.
    fn settle_on_grid(&mut self) {
        let places = self.places(0..self.trials.len());
        let reach = Vec::from_iter(places.columns().into_iter().enumerate().map(|(c, column)| {
            let step = slices::common_step(&column.to_vec());
            match self.variables[c].is_coarser(step) {
                true => AS_SET.max(HALF_STEP * step),
                false => AS_SET,
            }
        }));
        for (c, own) in self.rounding.iter_mut().enumerate() {
            if own.share_of(&self.variables[c]) > reach[c] {
                *own = Rounding::default();
            }
        }
        let is_explained = |stray: &&Stray| self.source(**stray, &reach).is_some();
        let explained = self.strays.iter().filter(is_explained).count();
        let is_shown = explained >= FEWEST_STRAYS.max(self.strays.len() / 2 + 1);
        if !is_shown && self.rounding.iter().all(|own| own.is_none()) {
            return;
        }
        while let Some((k, found)) =
            (0..self.strays.len()).find_map(|k| Some((k, self.source(self.strays[k], &reach)?)))
        {
            let stray = self.strays.remove(k);
            self.learn_rounding(found, stray.trial);
            self.forget(found);
        }
    }

    fn least_reach(&self) -> Vec<f64> {
        vec![AS_SET; self.variables.len()]
    }

    /// The nearest to a `point` of the first `count`, if it is within `reach` in each coordinate.
    fn nearest_pending(&self, point: &[f64], count: usize, reach: &[f64]) -> Option<usize> {
        let region = self.region();
        let place = region.place(point);
        let distance = |pending: &Vec<f64>| {
            let pending = region.place(pending);
            let each = (0..place.len()).map(|c| (pending[c] - place[c]).abs() / reach[c]);
            each.fold(0.0, f64::max)
        };
        let distances = self.pending[..count].iter().map(distance).enumerate();
        let (found, distance) = distances.min_by(|a, b| a.1.total_cmp(&b.1))?;
        (distance <= 1.0).then_some(found)
    }

    /// The pending point within `reach` that a trial came from. A second result at one point is a retry, unless what
    /// was asked for would be rounded to it.
    fn source(&self, Stray { trial, earlier }: Stray, reach: &[f64]) -> Option<usize> {
        let told = &self.trials[trial].point;
        let found = self.nearest_pending(told, earlier, reach)?;
        if self.trials[..trial].iter().all(|own| own.point != *told) {
            return Some(found);
        }
        let asked = &self.pending[found];
        let halfway = Vec::from_iter(asked.iter().zip(told).map(|(a, b)| a.midpoint(*b)));
        let is_rounded = self.rounding.iter().any(|own| !own.is_none());
        let compared = if is_rounded { &halfway } else { asked };
        let is_on_grid = reach.iter().any(|&own| own > AS_SET);
        (is_same(&self.region(), compared, told) || is_on_grid).then_some(found)
    }

    /// The pending point that shares a new real value with a `trial`, to its last digit. That is no accident, however
    /// far the other variables were moved.
    fn with_same_digits(&self, trial: usize) -> Option<usize> {
        let is_fresh = |&c: &usize| !self.variables[c].is_whole() && self.is_new(trial, c);
        let fresh = Vec::from_iter((0..self.variables.len()).filter(is_fresh));
        let told = &self.trials[trial].point;
        let shares = |asked: &Vec<f64>| fresh.iter().any(|&c| asked[c] == told[c]);
        self.pending.iter().position(shares)
    }

    /// Whether a `trial` has a value of variable `c` that is between its ends, and that no earlier trial had.
    fn is_new(&self, trial: usize, c: usize) -> bool {
        let value = self.trials[trial].point[c];
        self.variables[c].is_inner(value)
            && self.trials[..trial].iter().all(|own| own.point[c] != value)
    }

    /// Notes how pending point `k` was set in a `trial`. A new value that was set exactly shows that any earlier
    /// difference was no rounding.
    fn learn_rounding(&mut self, k: usize, trial: usize) {
        for c in 0..self.variables.len() {
            let asked = self.pending[k][c];
            let told = self.trials[trial].point[c];
            self.rounding[c] = match asked == told && self.is_new(trial, c) {
                true => Rounding::default(),
                false => self.rounding[c].widened(asked, told),
            };
        }
    }

    /// Removes pending point `k`.
    fn forget(&mut self, k: usize) {
        self.pending.remove(k);
        for stray in &mut self.strays {
            stray.earlier -= usize::from(k < stray.earlier);
        }
        self.strays.retain(|stray| stray.earlier > 0);
    }
}

fn is_same(region: &Region, a: &[f64], b: &[f64]) -> bool {
    region.is_same(&region.place(a), &region.place(b))
}
