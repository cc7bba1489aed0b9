//! Settings that are rounded to coarse steps.
//!
//! A told point that is far from all pending ones may be an earlier result, or may have been rounded coarsely. It is
//! kept as a stray, until the told values show whether they lie on a grid.

use super::pending::AS_SET;
use super::state::Experiment;
use crate::numeric::slices;
use crate::tasks::saved;
use crate::tasks::search::{Rounding, Variable};

/// Half of a grid's step, and a little for the error of its arithmetic.
const HALF_STEP: f64 = 0.501;

/// The least and the greatest factor by which rounding to uneven levels may exceed the greatest so far.
const LEAST_LEEWAY: f64 = 2.0;
const MOST_LEEWAY: f64 = 8.0;

/// The fewest strays that show a grid, and the most that are kept.
const FEWEST_STRAYS: usize = 3;
pub(super) const MOST_STRAYS: usize = 64;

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
    /// Keeps a `stray`, if anything is pending.
    pub(super) fn keep(&mut self, stray: Stray) {
        if stray.earlier > 0 {
            self.strays.push(stray);
            self.strays
                .drain(..self.strays.len().saturating_sub(MOST_STRAYS));
        }
    }

    /// Settles the strays if the told values show a grid that explains them. A value off that grid cancels any coarse
    /// rounding that was learnt from it.
    pub(super) fn settle_on_grid(&mut self) {
        if self.strays.is_empty() && !(0..self.variables.len()).any(|c| self.is_coarse(c)) {
            return;
        }
        let reach = self.reach();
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

    /// Whether pending point `k` could have been rounded to a `told` one, if the strays were all on levels. Each setting
    /// would then be the nearest level, by ratios or by differences on a logarithmic range. Once a variable is known to be
    /// rounded, this is not required of it: the strays that are left may be earlier results, off its grid.
    pub(super) fn rounds_to(&self, k: usize, told: &[f64]) -> bool {
        self.variables.iter().enumerate().all(|(c, variable)| {
            let asked = self.pending[k][c];
            let in_units = |level: f64| (level - asked).abs();
            let in_shares = |level| (variable.coordinate(level) - variable.coordinate(asked)).abs();
            let is_nearer = |stray: &Stray| {
                let level = self.trials[stray.trial].point[c];
                in_units(level) < in_units(told[c]) && in_shares(level) < in_shares(told[c])
            };
            self.is_coarse(c) || in_shares(told[c]) <= AS_SET || !self.strays.iter().any(is_nearer)
        })
    }

    /// Whether variable `c` has been seen to be rounded to coarse steps.
    fn is_coarse(&self, c: usize) -> bool {
        self.rounding[c].share_of(&self.variables[c]) > AS_SET
    }

    /// The latest strays, if the user has asked several times and told nothing else in between.
    fn sole_returns(&self) -> &[Stray] {
        let latest = self.strays.iter().rev().zip((0..self.trials.len()).rev());
        let unbroken = latest.take_while(|(stray, trial)| stray.trial == *trial);
        let run = &self.strays[self.strays.len() - unbroken.count()..];
        let asks = run.chunk_by(|a, b| a.earlier == b.earlier).count();
        if asks >= FEWEST_STRAYS { run } else { &[] }
    }

    /// For each variable, the share of its range by which rounding may have moved a point. Its levels may be even,
    /// or have been shown by strays, or be the values that it has had, if it is known to be rounded.
    fn reach(&self) -> Vec<f64> {
        let latest = self.trials.len() - 1;
        let places = self.places(latest.saturating_sub(MOST_STRAYS)..=latest);
        let told = |c: usize| places.column(c).to_vec();
        let step = |(c, variable): (usize, &Variable)| {
            steps(&told(c)).find(|&step| step >= AS_SET && variable.is_coarser(step))
        };
        let steps = Vec::from_iter(self.variables.iter().enumerate().map(step));
        let witnesses = self.witnesses(steps.iter().any(Option::is_some));
        let of_variable = |c: usize| match steps[c] {
            // Uneven levels, such as 1, 2, 5 and 10, have a common step too.
            Some(step) if self.is_coarse(c) || self.recurs_among(witnesses, c) => {
                farthest_from(&told(c)).max(HALF_STEP * step)
            }
            Some(step) => HALF_STEP * step,
            None if self.recurs_among(witnesses, c) => 1.0,
            None if self.is_new(latest, c) => 0.0,
            None if self.rounding[c].is_none() && !self.recurs_among(&self.strays, c) => 0.0,
            None => {
                let seen = self.rounding[c].share_of(&self.variables[c]);
                farthest_from(&told(c))
                    .max(LEAST_LEEWAY * seen)
                    .min(MOST_LEEWAY * seen)
            }
        };
        (0..steps.len())
            .map(|c| of_variable(c).max(AS_SET))
            .collect()
    }

    /// The strays that can show two levels, or uneven ones. They must have gone on after another `ask`, either while
    /// some variable `has_grid` or while nothing else returns.
    fn witnesses(&self, has_grid: bool) -> &[Stray] {
        let is_after_ask = |pair: &[Stray]| pair[0].earlier != pair[1].earlier;
        match has_grid && self.strays.windows(2).any(is_after_ask) {
            true => &self.strays,
            false => self.sole_returns(),
        }
    }

    /// Whether some `strays` share a value of variable `c`. Whole numbers do not count, since they recur in any case.
    fn recurs_among(&self, strays: &[Stray], c: usize) -> bool {
        let told = Vec::from_iter(strays.iter().map(|own| self.trials[own.trial].point[c]));
        !self.variables[c].is_whole() && slices::gaps(&slices::sorted(&told)).any(|gap| gap == 0.0)
    }
}

/// The step that all of some `coordinates` have in common, then that of the later half, and so on, since earlier results
/// may have been run elsewhere. It takes three levels, since any batch rounds to the corners of a factorial.
fn steps(coordinates: &[f64]) -> impl Iterator<Item = f64> {
    let later = |count: usize| &coordinates[coordinates.len() - count..];
    let levels = |some: &[f64]| slices::sorted(some).chunk_by(|a, b| a == b).count();
    std::iter::successors(Some(coordinates.len()), |count| Some(count.div_ceil(2)))
        .map(later)
        .take_while(move |some| levels(some) >= 3)
        .map(slices::common_step)
}

/// The farthest that a coordinate from 0 to 1 can be from the nearest of some `levels`.
fn farthest_from(levels: &[f64]) -> f64 {
    let sorted = slices::sorted(&Vec::from_iter(levels.iter().map(|u| u.clamp(0.0, 1.0))));
    let (least, greatest) = slices::ends(&sorted);
    let within = slices::gaps(&sorted).map(|gap| HALF_STEP * gap);
    within.fold(least.max(1.0 - greatest), f64::max)
}
