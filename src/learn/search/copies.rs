//! Rows that were listed twice.
//!
//! Two equal readings at one point would prove that there is no noise, if they were separate
//! readings of a continuous quantity. They are either copies, or replicates that tie through
//! rounding.

use std::f64::consts::TAU;

use crate::model::Model;
use crate::numeric::{simd, slices};

/// Ties are put down to rounding where it would cause this share of replicates to tie, or this
/// fraction of the ties that there are.
const COMMON: f64 = 0.1;
const EXPECTED: f64 = 1.0 / 3.0;

/// The rows of `model` without any copies, if it has some and its noise is all to be learnt.
pub(super) fn originals(model: &Model) -> Option<Vec<usize>> {
    if !model.is_of_measurements() || model.y.noise.is_some() || model.expression.noise.is_zero() {
        return None;
    }
    let x = &model.x;
    let y = &model.y.values;
    let columns = Vec::from_iter((0..x.columns()).map(|c| x.column(c)));
    let is_at = |a: usize, b: usize| columns.iter().all(|column| column[a] == column[b]);
    let mut rows = x.sorted();

    // Of the pairs of rows at one point: how many there are, how many tie, and their squared gaps.
    let mut pairs = 0.0;
    let mut ties = 0.0;
    let mut squares = 0.0;
    let pairs_among = |rows: &[usize]| 0.5 * rows.len() as f64 * (rows.len() - 1) as f64;
    for site in rows
        .chunk_by_mut(|&a, &b| is_at(a, b))
        .filter(|site| site.len() > 1)
    {
        site.sort_by(|&a, &b| y[a].total_cmp(&y[b]));
        pairs += pairs_among(site);
        ties += site
            .chunk_by(|&a, &b| y[a] == y[b])
            .map(pairs_among)
            .sum::<f64>();
        squares += (site.len() as f64).powi(2) * simd::variance(&slices::select(y, site));
    }
    if ties == 0.0 {
        return None;
    }
    if ties < pairs {
        // A normal gap of deviation s rounds to zero with a chance of about step/(s·√2π).
        let chance = step(y) / (TAU * squares / (pairs - ties)).sqrt();
        if chance >= COMMON || chance * pairs >= EXPECTED * ties {
            return None;
        }
    }
    rows.dedup_by(|a, b| y[*a] == y[*b] && is_at(*a, *b));
    rows.sort_unstable();
    Some(rows)
}

/// The least gap between different `values`.
fn step(values: &[f64]) -> f64 {
    let sorted = slices::sorted(values);
    let rounding = slices::rounding(values);
    let gaps = sorted.windows(2).map(|pair| pair[1] - pair[0]);
    gaps.filter(|&gap| gap > rounding)
        .fold(f64::INFINITY, f64::min)
}
