//! Rows that were entered twice.
//!
//! Each would predict its twin without error, and the bands would close. But equal rows are also common, and real,
//! where the columns have few values. Then other rows with equal cells differ in their targets.

use std::collections::{HashMap, HashSet};

use ndarray::ArrayView2;

/// Copies leave repeated points with under this share of the differing targets that chance would give.
const OF_CHANCE: f64 = 0.1;

/// Where each point comes more often than this, or there are fewer than so many, the repeats are a design.
const MOST_TIMES: usize = 6;
const FEWEST_POINTS: usize = 20;

/// The rows of the points `x` with the targets `y` that are not copies, in order.
pub(super) fn originals(x: ArrayView2<f64>, y: &[f64]) -> Vec<usize> {
    let n = y.len();
    let point = |row: usize| Vec::from_iter(x.row(row).iter().map(|cell| cell.to_bits()));
    let points = HashSet::<_>::from_iter((0..n).map(point)).len();
    let mut seen = HashSet::new();
    let distinct =
        Vec::from_iter((0..n).filter(|&row| seen.insert((point(row), y[row].to_bits()))));

    let mut counts = HashMap::<u64, usize>::new();
    y.iter()
        .for_each(|y| *counts.entry(y.to_bits()).or_default() += 1);
    let agreeing =
        counts.values().map(|count| count * count).sum::<usize>() as f64 / (n * n) as f64;
    let by_chance = (n - points) as f64 * (1.0 - agreeing);
    let is_design = points < FEWEST_POINTS.max(n / MOST_TIMES);
    match !is_design && ((distinct.len() - points) as f64) < OF_CHANCE * by_chance {
        true => distinct,
        false => (0..n).collect(),
    }
}
