//! Moves for a kernel with a length for each column.

use super::scale::{Length, Scale};
use super::space::{FAINT, Space};

/// The columns tried one by one.
pub(super) const MOST_COLUMNS: usize = 24;

/// The rung of a column that has just been switched on.
const ON: f64 = -0.3;

/// The logarithm of the factor by which the noise falls when a column takes over part of it.
const QUIETER: f64 = 1.5;

/// The logarithms of the noise's share of y under which it has faded, and to which it is restored.
const FADED: f64 = -5.0;
const RESTORED: f64 = -3.5;

/// `theta` with every column too long to matter, though not too long for its gradient to bring it
/// back.
pub(super) fn all_off(scale: &Scale, theta: &[f64]) -> Vec<f64> {
    let mut theta = theta.to_vec();
    scale.set(&mut theta, off(scale));
    theta
}

/// Each column that is off in turn switched on.
pub(super) fn one_column_on(scale: &Scale, theta: &[f64]) -> Vec<Vec<f64>> {
    let is_off = |length: &&Length| length.rung(theta) > 0.5 * off(scale);
    let lengths = scale.lengths.iter().filter(is_off);
    lengths.map(|length| length.moved(theta, ON)).collect()
}

/// The rung at which all the columns together hardly change the kernel across the data.
fn off(scale: &Scale) -> f64 {
    0.5 * (scale.lengths.len() as f64).ln() + 2.5
}

/// `theta` with less noise.
pub(super) fn quieter(space: &Space, theta: &[f64]) -> Vec<f64> {
    let mut quieter = theta.to_vec();
    for &k in &space.noises {
        quieter[k] -= QUIETER;
    }
    quieter
}

/// The same kernel with its columns made more alike. A column whose length has run off to infinity
/// has no gradient to bring it back.
pub(super) fn evened(scale: &Scale, theta: &[f64]) -> Vec<f64> {
    let rung = scale.rung(theta);
    let mut evened = theta.to_vec();
    for length in &scale.lengths {
        length.set(
            &mut evened,
            length.rung(theta).clamp(rung - 1.0, rung + 1.5),
        );
    }
    evened
}

/// Each column in turn on a shorter scale, where it may explain what passed for noise.
pub(super) fn one_column_shorter(scale: &Scale, theta: &[f64]) -> Vec<Vec<f64>> {
    let rung = scale.rung(theta);
    each_column(scale, theta, |own| Some((own - 1.0).min(rung - 0.5)))
}

/// Each column that hardly matters in turn made to matter.
pub(super) fn one_column_to_matter(scale: &Scale, theta: &[f64]) -> Vec<Vec<f64>> {
    let rung = scale.rung(theta) + 0.5;
    each_column(scale, theta, |own| (own > rung + 1.0).then_some(rung))
}

/// The same, with less noise to go with it.
pub(super) fn one_column_for_noise(space: &Space, scale: &Scale, theta: &[f64]) -> Vec<Vec<f64>> {
    one_column_to_matter(scale, &quieter(space, theta))
}

/// Whether `theta` passes through a few readings with next to no noise. The likelihood has many such
/// optima, in each of which other columns imitate the noise.
pub(super) fn interpolates(space: &Space, scale: &Scale, theta: &[f64]) -> bool {
    let share = space.share(theta, &space.noises);
    scale.has_few_rows && share.is_some_and(|share| share < FADED)
}

/// Each column that is on in turn switched off for good, with noise in its place.
pub(super) fn noise_for_one_column(space: &Space, scale: &Scale, theta: &[f64]) -> Vec<Vec<f64>> {
    let noisy = space.with_share(theta, &space.noises, RESTORED);
    each_column(scale, &noisy, |own| {
        (own < off(scale) - 1.0).then_some(off(scale) + 5.0)
    })
}

/// The shortest column kept, and all the others made alike and so long that each adds little more
/// than a polynomial. Such a smooth fit needs a far larger variance, which scoring finds.
pub(super) fn smoothed(space: &Space, scale: &Scale, theta: &[f64]) -> Option<Vec<f64>> {
    let lengths = scale.lengths.iter();
    let shortest = lengths.min_by(|a, b| a.rung(theta).total_cmp(&b.rung(theta)))?;
    let mut smoothed = space.with_share(theta, &space.noises, FAINT);
    space.set_share(&mut smoothed, &scale.variances, 0.0);
    scale.set(&mut smoothed, scale.rung(theta) + 1.5);
    shortest.set(&mut smoothed, shortest.rung(theta) + 0.5);
    Some(smoothed)
}

/// A copy of `theta` for each column whose rung gets a new one from `change`.
fn each_column(scale: &Scale, theta: &[f64], change: impl Fn(f64) -> Option<f64>) -> Vec<Vec<f64>> {
    let propose = |length: &Length| Some(length.moved(theta, change(length.rung(theta))?));
    let proposals = scale.lengths.iter().filter_map(propose);
    proposals.take(MOST_COLUMNS).collect()
}

/// A column far shorter than any other and than the point spacing, made like the next shortest. It
/// cuts the points into unrelated sets, and has no gradient to join them again.
pub(super) fn without_outlier(scale: &Scale, theta: &[f64]) -> Option<Vec<f64>> {
    let mut lengths = scale.lengths.clone();
    lengths.sort_by(|a, b| a.rung(theta).total_cmp(&b.rung(theta)));
    let [shortest, next] = lengths.first_chunk()?;
    let is_outlier = shortest.rung(theta) < scale.spacing.min(next.rung(theta) - 1.5);
    is_outlier.then(|| shortest.moved(theta, next.rung(theta)))
}
