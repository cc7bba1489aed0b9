//! Candidates to screen, before anything is known but the data's scales.

use super::scale::{COARSE, Ladder};
use super::space::Space;
use crate::learn::objective::Free;

/// The logarithms of the noise's share of y on the ladder.
const NOISE_SHARES: [f64; 3] = [-1.2, -3.2, -6.0];

/// The logarithms of the signal's share on the ladder, where scoring cannot choose it.
const LATENT_SHARES: [f64; 2] = [-1.5, 1.5];

/// The logarithms of a faint signal's share.
const FAINT_SHARES: [f64; 2] = [-3.5, -6.0];

/// The scattered candidates for each length or period, where there are several.
const SCATTER: usize = 20;

/// Variations on `base`, with the overall size of the variances left to scoring.
pub(super) fn proposals(space: &Space, base: &[f64]) -> Vec<Vec<f64>> {
    let mut base = base.to_vec();
    for (k, cycle) in space.cycles.iter().enumerate() {
        if let Some(&period) = cycle.likely.get(k).or(cycle.likely.first()) {
            base = cycle.with_period(&base, period);
        }
    }
    let mut proposals = ladder(space, &base, COARSE).concat();
    if space.has_rivals() {
        let indices = 1..=SCATTER * space.freedom().max(1);
        proposals.extend(indices.map(|index| scattered(space, &base, index)));
    }
    proposals
}

/// Variations on `base` in which nearly all is noise, beside a faint signal of each length.
pub(super) fn faint(space: &Space, base: &[f64]) -> Vec<Vec<f64>> {
    let Some(first) = space.scales.first() else {
        return Vec::new();
    };
    let signals = space.signals.concat();
    let mut theta = space.with_share(base, &space.noises, 0.0);
    let mut proposals = Vec::new();
    for fraction in first.fractions(COARSE) {
        for scale in &space.scales {
            scale.set(&mut theta, scale.rung_at(fraction));
        }
        proposals.extend(FAINT_SHARES.map(|share| space.with_share(&theta, &signals, share)));
    }
    proposals
}

/// For each length from the point spacing to the span, some levels of noise or of a latent signal.
/// Each later kernel of a sum is on a shorter scale than the one before.
pub(super) fn ladder(space: &Space, base: &[f64], ladder: Ladder) -> Vec<Vec<Vec<f64>>> {
    let rung = |fraction: f64| {
        let mut theta = base.to_vec();
        for (k, scale) in space.scales.iter().enumerate() {
            let shorter = 1.0 - k as f64 / space.scales.len() as f64;
            scale.set(&mut theta, scale.rung_at(fraction * shorter));
        }
        match space.is_latent {
            true => levels(space, theta, &space.signals.concat(), &LATENT_SHARES),
            false => levels(space, theta, &space.noises, &NOISE_SHARES),
        }
    };
    match space.scales.first() {
        Some(first) => first.fractions(ladder).map(rung).collect(),
        None => vec![rung(0.0)],
    }
}

/// `theta` with `variances` at each of these `shares`, or as it is if there are none to set.
fn levels(space: &Space, theta: Vec<f64>, variances: &[usize], shares: &[f64]) -> Vec<Vec<f64>> {
    if variances.is_empty() {
        return vec![theta];
    }
    let level = |&share: &f64| space.with_share(&theta, variances, share);
    shares.iter().map(level).collect()
}

/// The `candidate` with whatever the user said in place of its own values: a start, or else the
/// mode of a prior. There is none if the user said nothing.
pub(super) fn as_given(space: &Space, candidate: &[f64]) -> Option<Vec<f64>> {
    let said = |free: &Free| {
        if free.is_given {
            return Some(free.start);
        }
        let (mode, _) = free.prior?.bulk();
        Some(free.clamp(mode))
    };
    let said = Vec::from_iter(space.free.iter().map(said));
    let theta = said
        .iter()
        .zip(candidate)
        .map(|(said, &own)| said.unwrap_or(own));
    said.iter().any(Option::is_some).then(|| theta.collect())
}

/// Point `index` of a sequence that fills the whole space evenly: each direction has the fractional
/// parts of the multiples of the square root of its own prime.
fn scattered(space: &Space, base: &[f64], index: usize) -> Vec<f64> {
    let mut primes = (2_u32..).filter(|&p| (2..=p.isqrt()).all(|divisor| p % divisor != 0));
    let mut next = || (index as f64 * f64::from(primes.next().unwrap_or(2)).sqrt()).fract();
    let mut theta = base.to_vec();
    for scale in &space.scales {
        scale.set(&mut theta, scale.rung_at(1.15 * next()));
    }
    for cycle in space.cycles.iter().filter(|cycle| !cycle.likely.is_empty()) {
        let rank = next().powi(3) * cycle.likely.len() as f64;
        theta = cycle.with_period(&theta, cycle.likely[rank as usize]);
    }
    space.set_share(&mut theta, &space.noises, -1.0 - 7.0 * next());
    for variances in &space.signals {
        space.set_share(&mut theta, variances, -7.0 * next().powi(2));
    }
    for &k in &space.shapes {
        theta[k] = 1.5 * next() - 0.75;
    }
    theta
}
