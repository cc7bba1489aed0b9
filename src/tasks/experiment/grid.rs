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

/// The greatest step that leaves three levels in a range, and a little more.
const OF_THREE_LEVELS: f64 = 0.501;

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

    /// Whether variable `c` has been seen to be rounded to coarse steps.
    fn is_coarse(&self, c: usize) -> bool {
        self.rounding[c].share_of(&self.variables[c]) > AS_SET
    }

    /// Whether the user has asked several times, and told nothing but strays in between. Those must then have come
    /// from the points that were asked for.
    fn only_strays_return(&self) -> bool {
        let latest = self.strays.iter().rev().zip((0..self.trials.len()).rev());
        let unbroken = latest.take_while(|(stray, trial)| stray.trial == *trial);
        let mut asks = Vec::from_iter(unbroken.map(|(stray, _)| stray.earlier));
        asks.dedup();
        asks.len() >= FEWEST_STRAYS
    }

    /// For each variable, the share of its range by which rounding may have moved a point.
    ///
    /// Three even levels show a grid by themselves. Two do not, since any batch rounds to the corners of a factorial of
    /// earlier results. Those, and uneven levels, show only when nothing else returns, and hold while they recur.
    fn reach(&self) -> Vec<f64> {
        let is_evident = self.only_strays_return();
        let places = self.places(0..self.trials.len());
        let of_variable = |(c, variable): (usize, &Variable)| {
            let is_grid = |&step: &f64| {
                (AS_SET..=OF_THREE_LEVELS).contains(&step) && variable.is_coarser(step)
            };
            let recurs = self.is_coarse(c) && !self.is_new(self.trials.len() - 1, c);
            let uneven = (is_evident || recurs) && !variable.is_category();
            match steps(&places.column(c).to_vec()).find(is_grid) {
                Some(step) => AS_SET.max(HALF_STEP * step),
                None if uneven => 1.0,
                None => AS_SET,
            }
        };
        self.variables.iter().enumerate().map(of_variable).collect()
    }
}

/// The step that all of some `coordinates` have in common, then that of the later half, and so on, since earlier results
/// may have been run elsewhere.
fn steps(coordinates: &[f64]) -> impl Iterator<Item = f64> {
    let halved =
        |&count: &usize| (count > FEWEST_STRAYS).then(|| count.div_ceil(2).max(FEWEST_STRAYS));
    std::iter::successors(Some(coordinates.len()), halved)
        .map(|count| slices::common_step(&coordinates[coordinates.len() - count..]))
}
