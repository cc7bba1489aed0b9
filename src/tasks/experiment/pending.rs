//! Which pending point a told one came from.
//!
//! Most are told at or near the point that was asked for. One that is far from all is left to the `grid`.

use super::grid::Stray;
use super::state::Experiment;
use crate::error::{Error, Result};
use crate::tasks::search::{Region, Rounding, Variable};

/// The share of each range within which a told point is a pending one, whatever else is known.
pub(super) const AS_SET: f64 = 0.06;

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
        if let Some((found, distance)) = self.with_same_digits(latest.trial) {
            if distance <= 1.0 {
                self.learn_rounding(found, latest.trial);
            }
            self.forget(found);
        } else if let Some(found) = self.source(latest, &self.least_reach()) {
            self.learn_rounding(found, latest.trial);
            self.forget(found);
        } else {
            self.keep(latest);
        }
        self.settle_on_grid();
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
    pub(super) fn source(&self, Stray { trial, earlier }: Stray, reach: &[f64]) -> Option<usize> {
        let told = &self.trials[trial].point;
        let is_near = |&k: &usize| self.distance(k, told, reach) <= 1.0 && self.rounds_to(k, told);
        let (found, _) = self.nearest((0..earlier).filter(is_near), told, reach)?;
        let is_on_grid = reach.iter().any(|&own| own > AS_SET);
        if is_on_grid || self.trials[..trial].iter().all(|own| own.point != *told) {
            return Some(found);
        }
        let asked = &self.pending[found];
        let halfway = Vec::from_iter(asked.iter().zip(told).map(|(a, b)| a.midpoint(*b)));
        let is_rounded = self.rounding.iter().any(|own| !own.is_none());
        let compared = if is_rounded { &halfway } else { asked };
        is_same(&self.region(), compared, told).then_some(found)
    }

    /// The nearest pending point that shares a new real value with a `trial`, to its last digit, and its distance.
    /// That is no accident, however far the other variables were moved.
    fn with_same_digits(&self, trial: usize) -> Option<(usize, f64)> {
        if self.pending.is_empty() {
            return None;
        }
        let is_fresh = |&c: &usize| !self.variables[c].is_whole() && self.is_new(trial, c);
        let fresh = Vec::from_iter((0..self.variables.len()).filter(is_fresh));
        let told = &self.trials[trial].point;
        let shares = |&k: &usize| fresh.iter().any(|&c| self.pending[k][c] == told[c]);
        let sharing = (0..self.pending.len()).filter(shares);
        self.nearest(sharing, told, &self.least_reach())
    }

    /// Whether a `trial` has a value of variable `c` that is between its ends, and that no earlier trial had.
    pub(super) fn is_new(&self, trial: usize, c: usize) -> bool {
        let value = self.trials[trial].point[c];
        self.variables[c].is_inner(value)
            && self.trials[..trial].iter().all(|own| own.point[c] != value)
    }

    /// Notes how pending point `k` was set in a `trial`. A new value that was set exactly shows that any earlier
    /// difference was no rounding.
    pub(super) fn learn_rounding(&mut self, k: usize, trial: usize) {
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
    pub(super) fn forget(&mut self, k: usize) {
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
