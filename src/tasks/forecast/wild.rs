//! Readings that are far from what the others predict.

use ndarray::{Array1, ArrayView1};

use crate::numeric::slices::median;

/// A reading is wild if it lies this many robust deviations from what the others predict.
pub(super) const WILD: f64 = 7.0;

/// It must also lie this many of the model's deviations away, and this share as far as the wildest.
const LEAST_SURPRISE: f64 = 2.0;
const LEAST_SHARE: f64 = 0.1;

/// Fewer readings than this say too little about what is usual.
const FEWEST_READINGS: usize = 12;

/// So many readings in a row are a new level, and at the end of a series two are.
const RUN: usize = 5;

/// The deviation of a normal distribution over its median absolute deviation.
const NORMAL_DEVIATION: f64 = 1.4826;

/// The places of the readings `z` whose `surprises` are over so many robust `deviations`, and that
/// are not at a new level.
pub(super) fn find(z: ArrayView1<f64>, surprises: &Array1<f64>, deviations: f64) -> Vec<usize> {
    let n = surprises.len();
    if n < FEWEST_READINGS {
        return Vec::new();
    }
    let sizes = (surprises - median(surprises.iter().copied())).abs();
    let robust = NORMAL_DEVIATION * median(sizes.iter().copied());
    let wildest = sizes.fold(0.0, |top, size| size.max(top));
    let least = (deviations * robust)
        .max(LEAST_SURPRISE)
        .max(LEAST_SHARE * wildest);
    // A wild reading also surprises its neighbours, but less.
    let is_peak =
        |i: usize| (i.saturating_sub(1)..n.min(i + 2)).all(|other| sizes[other] <= sizes[i]);
    (0..n)
        .filter(|&i| sizes[i] > least && is_peak(i) && !is_step(z, i) && !is_step(z, i + 1))
        .collect()
}

/// Whether the series moves to a new level at `place`: the few readings before the jump stay on one
/// side of it, and those after it on the other. The last reading alone shows nothing.
fn is_step(z: ArrayView1<f64>, place: usize) -> bool {
    let n = z.len();
    let is_after = |i: usize| (z[i] - z[place]).abs() < (z[i] - z[place - 1]).abs();
    let mut around = place.saturating_sub(RUN)..n.min(place + RUN);
    (2..n - 1).contains(&place) && around.all(|i| is_after(i) == (i >= place))
}
