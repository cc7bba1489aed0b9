//! Values on a scale that a stationary process can follow.

use crate::numeric::slices::sorted;
use ndarray::Array1;

/// Values beyond a gap this many times the range below it are penalties, not measurements.
const GAP: f64 = 100.0;

fn standardised(values: Array1<f64>) -> Array1<f64> {
    // Dividing first keeps the squares finite.
    let values = &values / values.fold(f64::MIN_POSITIVE, |top, value| value.abs().max(top));
    let spread = values.std(0.0);
    (&values - values.mean().unwrap_or(0.0)) / if spread > 0.0 { spread } else { 1.0 }
}

/// Yeo and Johnson's transform.
fn bent(y: f64, power: f64) -> f64 {
    let power = if y < 0.0 { 2.0 - power } else { power };
    y.signum()
        * if power == 0.0 {
            y.abs().ln_1p()
        } else {
            (power * y.abs().ln_1p()).exp_m1() / power
        }
}

/// Standardised scores of the `values` to be minimised, in the same order. The first `spread` of
/// them are from all over the space, so only they show the function's own scale.
pub(super) fn scores(values: &[f64], spread: usize) -> Array1<f64> {
    let all = sorted(values);
    let early = sorted(&values[..spread.min(values.len())]);
    // A penalty leaves one wide gap. Several, or quartiles that are each orders of magnitude apart,
    // show a function best seen in logarithms.
    let heights = Vec::from_iter(early.iter().map(|value| value / 2.0 - all[0] / 2.0));
    let leaps = |heights: &[f64]| {
        heights
            .windows(2)
            .filter(|pair| pair[0] > 0.0 && pair[1] > 10.0 * pair[0])
            .count()
    };
    let quartiles @ [low, ..] = [1, 2, 3].map(|k| heights[k * early.len() / 4]);
    if leaps(&quartiles) == 2 || leaps(&heights) > 3 {
        let floor = all
            .iter()
            .skip(2)
            .map(|value| value / 2.0 - all[0] / 2.0)
            .find(|&gap| gap > 0.0)
            .unwrap_or(low.max(f64::MIN_POSITIVE));
        return scores(
            &Vec::from_iter(
                values
                    .iter()
                    .map(|value| (value / 2.0 - all[0] / 2.0 + floor).ln()),
            ),
            spread,
        );
    }
    let least = all[0];
    let quartile = early[early.len() / 4];
    let is_gap = |pair: &&[f64]| {
        pair[0] >= early[2.min(early.len() - 1)]
            && pair[0] > least
            && pair[1] - pair[0] > GAP * (pair[0] - least)
    };
    let worst = all
        .windows(2)
        .find(is_gap)
        .map_or(all[all.len() - 1], |pair| pair[0]);
    let mut y = Array1::from_iter(
        values
            .iter()
            .map(|value| value.min(worst) / 2.0 - least / 2.0),
    );
    if quartile > least && worst - quartile > GAP * (quartile - least) {
        y.mapv_inplace(|y| (y + (quartile - least) / 2.0).ln());
    }
    let y = standardised(y);
    let slope: f64 = y.iter().map(|y| y.signum() * y.abs().ln_1p()).sum();
    let likelihood = |power: f64| {
        power * slope
            - y.len() as f64
                * y.mapv(|y| bent(y, power))
                    .std(0.0)
                    .max(f64::MIN_POSITIVE)
                    .ln()
    };
    let powers = (-8..=16)
        .map(|k| f64::from(k) / 4.0)
        .map(|power| (likelihood(power), power));
    let power = powers
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map_or(1.0, |best| best.1);
    standardised(y.mapv(|y| bent(y, power)))
}

/// A constraint's `values` with their signs kept and any far ones drawn in.
pub(super) fn margins(values: &[f64], spread: usize) -> Array1<f64> {
    let sizes = sorted(&Vec::from_iter(
        values.iter().take(spread).map(|value| value.abs()),
    ));
    let scale = [sizes[sizes.len() / 2], sizes[sizes.len() - 1], 1.0]
        .into_iter()
        .find(|size| size.is_normal())
        .unwrap_or(1.0);
    Array1::from_iter(
        values
            .iter()
            .map(|value| 3.0 * (value / scale / 3.0).clamp(-1e100, 1e100).asinh()),
    )
}
