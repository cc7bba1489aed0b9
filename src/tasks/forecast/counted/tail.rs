//! The heavy tail of a series of counts: a new reading may be any of the wild ones so far.

use rand::{Rng, RngExt};

use super::super::measured::events::{
    chance_of_each_wild, chance_of_new_level, log_chance_of_wild,
};

#[derive(Debug, Clone, Default)]
pub(super) struct Tail {
    pub(super) rows: usize,
    /// The wild counts, and the first of each run of them that is over.
    wild: Vec<f64>,
    episodes: Vec<f64>,
    /// How many are at the very end.
    odd: usize,
    pub(super) latest: f64,
}

impl Tail {
    /// Takes one more reading, and its count if it is `wild`.
    pub(super) fn observe(&mut self, time: f64, wild: Option<f64>) {
        self.rows += 1;
        self.latest = time;
        if wild.is_none() && self.odd > 0 {
            self.episodes.push(self.wild[self.wild.len() - self.odd]);
        }
        self.wild.extend(wild);
        self.odd = wild.map_or(0, |_| self.odd + 1);
    }

    /// The logarithm of the chance of a row on average, where that of the others is `ordinary`.
    pub(super) fn score(&self, ordinary: f64) -> f64 {
        let beyond = |&count: &f64| log_chance_of_wild(count) - ordinary;
        ordinary + self.wild.iter().map(beyond).sum::<f64>() / self.rows as f64
    }

    /// The last count, if it is wild, with the chance that later ones stay there.
    pub(super) fn new_level(&self) -> Option<(f64, f64)> {
        let &last = self.wild.last().filter(|_| self.odd > 0)?;
        Some((last, chance_of_new_level(self.odd, self.episodes.len())))
    }

    /// Each wild count with its chance at a `time`, in ascending order.
    pub(super) fn chances(&self, time: f64) -> Vec<(f64, f64)> {
        let new_level = self.new_level().filter(|_| time > self.latest);
        let same_level = 1.0 - new_level.map_or(0.0, |(_, chance)| chance);
        let each = same_level * chance_of_each_wild(self.rows);
        let spikes = self.episodes.iter().map(|&count| (count, each));
        let mut all = Vec::from_iter(spikes.chain(new_level));
        all.sort_by(|a, b| a.0.total_cmp(&b.0));
        all
    }

    /// Now and then a wild count, on the present level.
    pub(super) fn spike(&self, rng: &mut (impl Rng + ?Sized)) -> Option<f64> {
        let place = rng.random::<f64>() / chance_of_each_wild(self.rows);
        self.episodes.get(place as usize).copied()
    }
}
