//! Rows that repeat the point of an earlier one, and those that repeat its reading too.

use super::Data;
use crate::numeric::{simd, slices};

/// The rows without those that equal an earlier one.
#[derive(Debug, Clone)]
struct Distinct {
    /// In ascending order.
    rows: Vec<usize>,
    /// For each of all the rows, the place in `rows` of its equal.
    places: Vec<usize>,
}

/// How the rows at shared points compare.
#[derive(Debug, Clone, Default)]
pub(crate) struct Repeats {
    /// The rows that equal an earlier one.
    pub(crate) tied: usize,
    /// Those that are at an earlier one's point, with a new reading.
    pub(crate) untied: usize,
    /// The sum of squares of the different readings at each point, around their mean.
    pub(crate) squares: f64,
    /// The pairs of different readings at one point.
    pub(crate) untied_pairs: usize,
    /// The number of rows at each point that has several.
    pub(crate) sizes: Vec<usize>,
}

impl Data {
    /// Shows `visit` the rows at each point that has several, in order of their readings. Intervals are left
    /// out, since those often agree.
    fn each_shared_point(&self, mut visit: impl FnMut(&[usize])) {
        let y = &self.y.values;
        let mut rows = self.x.sorted();
        rows.retain(|&row| self.y.interval(row).is_none());
        let is_same_point = |&a: &usize, &b: &usize| self.x.compare(a, self.x.all(), b).is_eq();
        for site in rows.chunk_by_mut(is_same_point) {
            if site.len() > 1 {
                site.sort_by(|&a, &b| y[a].total_cmp(&y[b]).then(a.cmp(&b)));
                visit(site);
            }
        }
    }

    /// Whether two rows at one point are equal in all else.
    fn are_tied(&self, a: usize, b: usize) -> bool {
        self.y.values[a] == self.y.values[b] && self.y.select(&[a]) == self.y.select(&[b])
    }

    pub(crate) fn repeats(&self) -> Repeats {
        let mut repeats = Repeats::default();
        self.each_shared_point(|site| {
            repeats.sizes.push(site.len());
            let mut different = site.to_vec();
            different.dedup_by(|a, b| self.are_tied(*a, *b));
            let count = different.len();
            repeats.tied += site.len() - count;
            repeats.untied += count - 1;
            repeats.untied_pairs += count * (count - 1) / 2;
            let readings = slices::select(&self.y.values, &different);
            repeats.squares += count as f64 * simd::variance(&readings);
        });
        repeats
    }

    /// The rows that count, and if copies `are_merged` and there are any, the place of each row among those.
    pub(crate) fn counted(&self, are_merged: bool) -> (Self, Option<Vec<usize>>) {
        match are_merged.then(|| self.distinct()).flatten() {
            Some(Distinct { rows, places }) => (self.select(&rows), Some(places)),
            None => (self.clone(), None),
        }
    }

    /// None if no row equals another.
    fn distinct(&self) -> Option<Distinct> {
        let mut originals = Vec::from_iter(0..self.rows());
        self.each_shared_point(|site| {
            for tied in site.chunk_by(|&a, &b| self.are_tied(a, b)) {
                tied.iter().for_each(|&row| originals[row] = tied[0]);
            }
        });
        let rows = Vec::from_iter((0..self.rows()).filter(|&row| originals[row] == row));
        let place = |original: &usize| rows.partition_point(|row| row < original);
        let places = originals.iter().map(place).collect();
        (rows.len() < self.rows()).then_some(Distinct { rows, places })
    }
}
