//! Periods that the points cannot tell apart.
//!
//! Sinusoids of the frequencies f and ν agree on the points, but for their phase, where the spectral
//! window |Σ exp(−2πi·g·t)|/n is near 1 at g = f − ν or f + ν. That does not depend on how slow ν is.

use super::cycle::Cycle;
use super::periods::OVERSAMPLING;
use crate::data::points::Points;
use crate::numeric::periodogram::{Frequencies, Periodogram};
use crate::numeric::slices;

/// The share of one sinusoid that another explains on the points, if it is an alias.
const ALIKE: f64 = 0.8;

/// The most frequencies that are searched to each side of f.
const MOST_STEPS: usize = 32_000;

/// The fewest cycles across the span at which an alias is started.
const SLOWEST: f64 = 0.1;

/// The logarithm of the longest period, over that of `cycle` in `theta`, that the points of `x`
/// cannot tell from it through this `harmonic`. For a later harmonic that is a multiple of the
/// period: daily readings repeat every 3.5 days if they repeat every 7.
pub(super) fn longest(cycle: &Cycle, theta: &[f64], harmonic: u8, x: &Points) -> Option<f64> {
    let &[column] = &cycle.columns[..] else {
        return None;
    };
    let period = cycle.period.at(theta);
    let start = slices::ends(x.column(column)).0;
    let span = cycle.span.exp();
    let times = Vec::from_iter(x.column(column).iter().map(|t| (t - start) / span));
    let own = (cycle.span - period).exp();
    let slowest = slowest_alias(&times, f64::from(harmonic) * own, own)?;
    let alias = cycle.span - slowest.max(SLOWEST).ln();
    if alias < cycle.shortest || !cycle.are_distinct(alias, period) {
        return None;
    }
    if harmonic == 1 {
        return Some(alias);
    }
    let ratio = (alias - period).exp();
    let is_multiple = ratio >= 1.5 && (ratio / ratio.round() - 1.0).abs() <= 0.05;
    (is_multiple && cycle.admits(alias)).then(|| period + ratio.round().ln())
}

/// The least alias of `frequency` that is plainly under `limit`, in cycles across the `times`, which
/// lie between 0 and 1.
fn slowest_alias(times: &[f64], frequency: f64, limit: f64) -> Option<f64> {
    let step = OVERSAMPLING.recip();
    let steps = ((limit / step - 2.0) as usize).min(MOST_STEPS);
    if steps == 0 {
        return None;
    }
    let ones = vec![1.0; times.len()];
    let around = Frequencies::around(frequency, steps as f64 * step, 2 * steps);
    let window = Periodogram::classical(times, &ones, around);
    let least = ALIKE * (times.len() as f64).powi(2);
    let is_alias = |&k: &usize| k < 2 * steps && window.powers[k] > least;
    let nearest = (window.peaks().filter(is_alias)).min_by_key(|k| k.abs_diff(steps))?;
    let close = Frequencies::around(around.at(nearest), step, 32);
    Some((Periodogram::classical(times, &ones, close).highest() - frequency).abs())
}
