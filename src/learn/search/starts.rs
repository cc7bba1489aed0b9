//! Candidates to screen, before anything is known but the data's scales.

use super::space::{COARSE, Space};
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
    if space.scales.len() + space.cycles.len() > 1 {
        proposals
            .extend((1..=SCATTER * space.freedom().max(1)).map(|i| scattered(space, &base, i)));
    }
    proposals
}

/// Variations on `base` in which nearly all is noise, beside a faint signal of each length.
pub(super) fn faint(space: &Space, base: &[f64]) -> Vec<Vec<f64>> {
    let fractions = space
        .scales
        .iter()
        .take(1)
        .flat_map(|scale| scale.ladder(COARSE));
    let propose = |fraction: f64, share: f64| {
        let mut theta = base.to_vec();
        for scale in &space.scales {
            scale.set(&mut theta, scale.rung_at(fraction));
        }
        space.set_share(&mut theta, &space.noises, 0.0);
        space.set_share(&mut theta, &space.signals.concat(), share);
        theta
    };
    let each = |fraction| FAINT_SHARES.map(|share| propose(fraction, share));
    fractions.flat_map(each).collect()
}

/// For each length from the point spacing to the span, some levels of noise or of a latent signal.
/// Each later kernel of a sum is on a shorter scale than the one before.
pub(super) fn ladder(space: &Space, base: &[f64], steps: (f64, f64)) -> Vec<Vec<Vec<f64>>> {
    let fractions = space
        .scales
        .first()
        .map_or(vec![0.0], |scale| scale.ladder(steps).collect());

    let (variances, shares) = match space.is_latent {
        true => (space.signals.concat(), &LATENT_SHARES[..]),
        false => (space.noises.clone(), &NOISE_SHARES[..]),
    };
    let propose = |fraction: f64, share: f64| {
        let mut theta = base.to_vec();
        for (k, scale) in space.scales.iter().enumerate() {
            let shorter = 1.0 - k as f64 / space.scales.len() as f64;
            scale.set(&mut theta, scale.rung_at(fraction * shorter));
        }
        space.set_share(&mut theta, &variances, share);
        theta
    };
    let shares = &shares[..if variances.is_empty() {
        1
    } else {
        shares.len()
    }];
    let levels = |&fraction: &f64| {
        shares
            .iter()
            .map(|&share| propose(fraction, share))
            .collect()
    };
    fractions.iter().map(levels).collect()
}

/// The `candidate` with whatever the user said in place of its own values: a start, or else the
/// mode of a prior.
pub(super) fn as_given(space: &Space, candidate: &[f64]) -> Vec<f64> {
    let each = |(free, &own): (&Free, &f64)| match free.prior {
        _ if free.is_given => free.start,
        Some(prior) => free.clamp(prior.bulk().0),
        None => own,
    };
    space.free.iter().zip(candidate).map(each).collect()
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
