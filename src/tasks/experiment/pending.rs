//! Which pending point a told one came from.
//!
//! Most are told at or near the point that was asked for. One that is far from all may be an earlier result, or may
//! have been rounded coarsely. It is kept as a stray, until the told values show whether they lie on a grid.

use super::state::Experiment;
use crate::error::{Error, Result};
use crate::numeric::slices;
use crate::tasks::saved;
use crate::tasks::search::{Region, Rounding, Variable};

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
            .nearest(0..self.pending.len(), point, &self.least_reach())
            .map(|(k, _)| k)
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
        if let Some(found) = self.with_same_digits(latest.trial) {
            if self.distance(found, &self.trials[latest.trial].point, &self.least_reach()) <= 1.0 {
                self.learn_rounding(found, latest.trial);
            }
            self.forget(found);
        } else if let Some(found) = self.source(latest, &self.least_reach()) {
            self.learn_rounding(found, latest.trial);
            self.forget(found);
        } else if latest.earlier > 0 {
            self.strays.push(latest);
            self.strays
                .drain(..self.strays.len().saturating_sub(MOST_STRAYS));
        }
        let is_coarse = |c: usize| self.rounding[c].share_of(&self.variables[c]) > AS_SET;
        if !self.strays.is_empty() || (0..self.variables.len()).any(is_coarse) {
            self.settle_on_grid();
        }
    }

    /// Settles the strays if the told values show a grid that explains them. A value off that grid cancels any coarse
    /// rounding that was learnt from it.
    fn settle_on_grid(&mut self) {
        let places = self.places(0..self.trials.len());
        let reach = Vec::from_iter(places.columns().into_iter().enumerate().map(|(c, column)| {
            let step = grid_step(&column.to_vec());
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

    /// How far pending point `k` is from a `point`, in units of the `reach` of the coordinate that differs most.
    fn distance(&self, k: usize, point: &[f64], reach: &[f64]) -> f64 {
        let of_variable = |(c, variable): (usize, &Variable)| {
            (variable.coordinate(self.pending[k][c]) - variable.coordinate(point[c])).abs()
                / reach[c]
        };
        let each = self.variables.iter().enumerate().map(of_variable);
        each.fold(0.0, f64::max)
    }

    /// The nearest to a `point` `among` some pending ones, and its distance.
    fn nearest(
        &self,
        among: impl Iterator<Item = usize>,
        point: &[f64],
        reach: &[f64],
    ) -> Option<(usize, f64)> {
        let distances = among.map(|k| (k, self.distance(k, point, reach)));
        distances.min_by(|a, b| a.1.total_cmp(&b.1))
    }

    /// The pending point within `reach` that a trial came from. A second result at one point is a retry, unless what
    /// was asked for would be rounded to it.
    fn source(&self, Stray { trial, earlier }: Stray, reach: &[f64]) -> Option<usize> {
        let told = &self.trials[trial].point;
        let (found, distance) = self.nearest(0..earlier, told, reach)?;
        if distance > 1.0 {
            return None;
        }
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

    /// The nearest pending point that shares a new real value with a `trial`, to its last digit. That is no accident, however
    /// far the other variables were moved.
    fn with_same_digits(&self, trial: usize) -> Option<usize> {
        if self.pending.is_empty() {
            return None;
        }
        let is_fresh = |&c: &usize| !self.variables[c].is_whole() && self.is_new(trial, c);
        let fresh = Vec::from_iter((0..self.variables.len()).filter(is_fresh));
        let told = &self.trials[trial].point;
        let shares = |&k: &usize| fresh.iter().any(|&c| self.pending[k][c] == told[c]);
        let sharing = (0..self.pending.len()).filter(shares);
        Some(self.nearest(sharing, told, &self.least_reach())?.0)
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

/// The step of a grid that all of some `coordinates` lie on, or else the later half, since earlier results may have been
/// run elsewhere. The two ends alone are no grid.
fn grid_step(coordinates: &[f64]) -> f64 {
    let later = coordinates.len().div_ceil(2).max(FEWEST_STRAYS);
    let later = &coordinates[coordinates.len().saturating_sub(later)..];
    let mut steps = [coordinates, later].into_iter().map(slices::common_step);
    let is_coarse = |step: &f64| (AS_SET..=HALF_STEP).contains(step);
    steps.find(is_coarse).unwrap_or(0.0)
}

fn is_same(region: &Region, a: &[f64], b: &[f64]) -> bool {
    region.is_same(&region.place(a), &region.place(b))
}
