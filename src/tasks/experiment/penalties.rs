//! Values such as 1e6 that say only that a run went badly. They are the rival of a model that takes every value as a
//! measurement, and evidence decides between the two.

use super::scale::ROUNDING_LEAP;
use crate::numeric::slices;

/// A gap in the values that multiplies their range by less than this is not worth a second fit.
const LEAST_LEAP: f64 = 5.0;

/// The range of ln y over which a penalty may lie, and the chance that one repeats another exactly.
const PENALTY_RANGE: f64 = 20.0;
const LOG_TIE: f64 = 10.0;

/// The value under the gap that most multiplies the range of `y`, with at least three values up to it, and the `fewest` under it.
pub(super) fn edge(y: &[f64], fewest: usize) -> Option<f64> {
    let sorted = slices::sorted(y);
    let height = |value: f64| 0.5 * value - 0.5 * sorted[0];
    let gaps = sorted
        .windows(2)
        .skip(fewest.max(2))
        .filter(|pair| height(pair[0]) > 0.0);
    let leaps = gaps.map(|pair| (height(pair[1]) / height(pair[0]), pair[0]));
    let (leap, edge) = leaps.max_by(|a, b| a.0.total_cmp(&b.0))?;
    let over = &sorted[sorted.partition_point(|&y| y <= edge)..];
    let are_codes = over.chunk_by(|a, b| a == b).count() <= over.len().div_ceil(2);
    (leap > LEAST_LEAP && (leap < ROUNDING_LEAP || are_codes)).then_some(edge)
}

/// The log density of those of `y` that are over an `edge`, as penalties: of which rows they are, and of their sizes.
pub(super) fn log_density(y: &[f64], edge: f64) -> f64 {
    let sorted = slices::sorted(y);
    let penalties = &sorted[sorted.partition_point(|&y| y <= edge)..];
    let share = penalties.len() as f64 / y.len() as f64;
    let of_rows = y.len() as f64 * (share * share.ln() + (1.0 - share) * (-share).ln_1p());
    let of_run = |run: &[f64]| {
        let of_size = -(PENALTY_RANGE.ln() + 2_f64.ln() + (0.5 * run[0] - 0.5 * sorted[0]).ln());
        run.len() as f64 * of_size + LOG_TIE * (run.len() - 1) as f64
    };
    of_rows + penalties.chunk_by(|a, b| a == b).map(of_run).sum::<f64>()
}
