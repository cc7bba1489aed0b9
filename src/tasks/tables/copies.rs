//! Rows that are equal in every cell and in the target.
//!
//! Each would predict its twin without error, and the bands would close for new rows too. So they count once. They
//! may be one row that was entered twice, or the target may be settled by the cells, as a price is by its product.
//! Either way a new row with the same cells is likely to repeat it.
//!
//! Equal rows also come by chance, where columns and targets have few values. Then others with equal cells differ in
//! their targets, and all of them count.

use std::collections::{HashMap, HashSet};

use ndarray::{ArrayView1, ArrayView2};

use super::saved;

/// Copies leave repeated points with under this share of the differing targets that chance would give.
const OF_CHANCE: f64 = 0.1;

saved! {
    #[derive(Debug, Clone, Default)]
    pub(super) struct Copies {
        /// Each row that had copies, by its place among those that count, with its target.
        rows: Vec<(usize, f64)>,
        /// That a new row at its point has its target.
        pub(super) chance: f64,
    }
}

fn key(point: ArrayView1<f64>) -> Vec<u64> {
    point.iter().map(|cell| cell.to_bits()).collect()
}

impl Copies {
    /// Those among the points `x` with the targets `y`, and the rows that count, in order.
    pub(super) fn find(x: ArrayView2<f64>, y: &[f64]) -> (Self, Vec<usize>) {
        let mut points = HashMap::<_, Vec<usize>>::new();
        for (row, point) in x.outer_iter().enumerate() {
            points.entry(key(point)).or_default().push(row);
        }
        let (agreeing, differing): (Vec<_>, Vec<_>) = (points.into_values())
            .filter(|rows| rows.len() > 1)
            .partition(|rows| rows.iter().all(|&row| y[row] == y[rows[0]]));
        let repeats =
            |points: &[Vec<usize>]| points.iter().map(|rows| rows.len() - 1).sum::<usize>() as f64;
        let all_repeats = repeats(&agreeing) + repeats(&differing);
        let repeated = (agreeing.len() + differing.len()) as f64;
        if differing.len() as f64 >= OF_CHANCE * repeated * chance_of_differing(y) {
            return (Self::default(), (0..y.len()).collect());
        }
        let later = HashSet::<_>::from_iter(agreeing.iter().flat_map(|rows| &rows[1..]));
        let counted = Vec::from_iter((0..y.len()).filter(|row| !later.contains(row)));
        let first = |rows: &Vec<usize>| (counted.partition_point(|&row| row < rows[0]), y[rows[0]]);
        let mut rows = Vec::from_iter(agreeing.iter().map(first));
        rows.sort_by_key(|&(place, _)| place);
        let chance = repeats(&agreeing) / (all_repeats + 1.0);
        (Self { rows, chance }, counted)
    }

    /// Each row of `x` that is at the point of one, with that one's target. The rows that count are `counted`.
    pub(super) fn among(&self, x: ArrayView2<f64>, counted: ArrayView2<f64>) -> Vec<(usize, f64)> {
        if self.rows.is_empty() {
            return Vec::new();
        }
        let known = self.rows.iter().map(|&(row, y)| (key(counted.row(row)), y));
        let known = HashMap::<_, _>::from_iter(known);
        (x.outer_iter().enumerate())
            .filter_map(|(row, point)| Some((row, *known.get(&key(point))?)))
            .collect()
    }

    /// Whether they are among so many `rows`, and each has a target that `is_possible`.
    #[cfg(feature = "serde")]
    pub(super) fn suits(&self, rows: usize, is_possible: impl Fn(f64) -> bool) -> bool {
        (0.0..1.0).contains(&self.chance)
            && self
                .rows
                .iter()
                .all(|&(row, y)| row < rows && is_possible(y))
    }
}

/// That two of the targets `y`, drawn at random, differ.
fn chance_of_differing(y: &[f64]) -> f64 {
    let mut counts = HashMap::<u64, usize>::new();
    for y in y {
        *counts.entry(y.to_bits()).or_default() += 1;
    }
    let agreeing: usize = counts.values().map(|count| count * count).sum();
    1.0 - agreeing as f64 / y.len().pow(2) as f64
}
