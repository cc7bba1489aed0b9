//! The heavy tail of a series of counts: a new reading may be any of the wild ones so far.

use super::super::measured::events::{chance_of_each_wild, log_chance_of_wild};

/// The chance that a wild last reading began a new level, where it is the only wild one.
const NEW_LEVEL: f64 = 0.2;

#[derive(Debug, Clone, Default)]
pub(super) struct Tail {
    pub(super) rows: usize,
    wild: Vec<f64>,
    is_last_wild: bool,
}

impl Tail {
    /// Takes one more reading, and its count if it is `wild`.
    pub(super) fn observe(&mut self, wild: Option<f64>) {
        self.rows += 1;
        self.wild.extend(wild);
        self.is_last_wild = wild.is_some();
    }

    /// The logarithm of the chance of a row on average, where that of the others is `ordinary`.
    pub(super) fn score(&self, ordinary: f64) -> f64 {
        let beyond = |&count: &f64| log_chance_of_wild(count) - ordinary;
        ordinary + self.wild.iter().map(beyond).sum::<f64>() / self.rows as f64
    }

    /// Each wild count with its chance, the greatest first.
    fn chances(&self) -> Vec<(f64, f64)> {
        let last = self.wild.last().filter(|_| self.is_last_wild);
        let new_level = last.map(|&count| (count, NEW_LEVEL / self.wild.len() as f64));
        let each =
            (1.0 - new_level.map_or(0.0, |(_, chance)| chance)) * chance_of_each_wild(self.rows);
        let mut all = Vec::from_iter(
            self.wild
                .iter()
                .map(|&count| (count, each))
                .chain(new_level),
        );
        all.sort_by(|a, b| b.0.total_cmp(&a.0));
        all
    }

    /// The chance of a wild reading over `y`.
    pub(super) fn over(&self, y: f64) -> f64 {
        let greater = self.chances().into_iter().filter(|&(count, _)| count > y);
        greater.map(|(_, chance)| chance).sum()
    }

    /// The chance of an ordinary reading.
    pub(super) fn ordinary(&self) -> f64 {
        1.0 - self.over(f64::MIN)
    }

    /// The quantile at this `level`, if that is among the wild counts. They lie above all ordinary ones.
    pub(super) fn quantile(&self, level: f64) -> Option<f64> {
        let mut below = 1.0;
        self.chances().into_iter().find_map(|(count, chance)| {
            below -= chance;
            (below < level).then_some(count)
        })
    }
}
