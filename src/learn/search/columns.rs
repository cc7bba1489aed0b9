//! Moves for a kernel with a length for each column.

use super::space::{Scale, Space};

/// The columns tried one by one.
pub(super) const MOST_COLUMNS: usize = 24;

/// `theta` with every column too long to matter, though not too long for a climb to bring back.
pub(super) fn all_off(scale: &Scale, theta: &[f64]) -> Vec<f64> {
    let mut theta = theta.to_vec();
    scale.set(&mut theta, off(scale));
    theta
}

/// Each column that is off in turn switched on.
pub(super) fn one_column_on(scale: &Scale, theta: &[f64]) -> Vec<Vec<f64>> {
    let is_off = |&&(k, unit): &&(usize, f64)| theta[k] > unit + 0.5 * off(scale);
    let switch_on = |&(k, unit): &(usize, f64)| {
        let mut theta = theta.to_vec();
        theta[k] = unit - 0.3;
        theta
    };
    scale.lengths.iter().filter(is_off).map(switch_on).collect()
}

/// The rung at which all the columns together hardly change the kernel across the data.
fn off(scale: &Scale) -> f64 {
    0.5 * (scale.lengths.len() as f64).ln() + 2.5
}

/// The same kernel with its columns made more alike. A column whose length has run off to infinity
/// has no gradient to bring it back.
pub(super) fn evened(scale: &Scale, theta: &[f64]) -> Vec<f64> {
    let rung = scale.rung(theta);
    let mut revived = theta.to_vec();
    for &(k, unit) in &scale.lengths {
        revived[k] = theta[k].clamp(unit + rung - 1.0, unit + rung + 1.5);
    }
    revived
}

/// Each column in turn on a shorter scale, where it may explain what passed for noise.
pub(super) fn one_column_shorter(scale: &Scale, theta: &[f64]) -> Vec<Vec<f64>> {
    let rung = scale.rung(theta);
    each_column(scale, theta, |length, unit| {
        Some((length - 1.0).min(unit + rung - 0.5))
    })
}

/// Each column that hardly matters in turn made to matter, with less noise to go with it.
pub(super) fn one_column_for_noise(space: &Space, scale: &Scale, theta: &[f64]) -> Vec<Vec<f64>> {
    let rung = scale.rung(theta) + 0.5;
    let mut quieter = theta.to_vec();
    space.noises.iter().for_each(|&k| quieter[k] -= 1.5);
    each_column(scale, &quieter, |length, unit| {
        (length > unit + rung + 1.0).then_some(unit + rung)
    })
}

/// A copy of `theta` for each column to which `change(length, unit)` gives a new length.
fn each_column(
    scale: &Scale,
    theta: &[f64],
    change: impl Fn(f64, f64) -> Option<f64>,
) -> Vec<Vec<f64>> {
    let propose = |&(k, unit): &(usize, f64)| {
        let length = change(theta[k], unit)?;
        let mut theta = theta.to_vec();
        theta[k] = length;
        Some(theta)
    };
    let proposals = scale.lengths.iter().filter_map(propose);
    proposals.take(MOST_COLUMNS).collect()
}

/// A column far shorter than any other and than the point spacing, made like the next shortest. It
/// cuts the points into unrelated sets, and has no gradient to join them again.
pub(super) fn without_outlier(scale: &Scale, theta: &[f64]) -> Option<Vec<f64>> {
    let mut rungs = Vec::from_iter(scale.lengths.iter().map(|&(k, unit)| (theta[k] - unit, k)));
    rungs.sort_by(|a, b| a.0.total_cmp(&b.0));
    let &[(shortest, k), (next, _)] = rungs.first_chunk()?;
    (shortest < scale.rungs.0.min(next - 1.5)).then(|| {
        let mut theta = theta.to_vec();
        theta[k] += next - shortest;
        theta
    })
}
