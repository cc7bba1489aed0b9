//! Changes to an optimum that a climb cannot make: each may reach a higher one.

use super::knobs::{Cycle, Knobs, Scale};

/// Groups of proposals. The best of each group is worth a climb.
pub(super) fn groups(knobs: &Knobs, theta: &[f64]) -> Vec<Vec<Vec<f64>>> {
    let mut groups = Vec::new();
    for cycle in &knobs.cycles {
        groups.push(other_periods(knobs, cycle, theta));
    }
    for (k, scale) in knobs.scales.iter().enumerate() {
        if scale.lengths.len() > 1 {
            groups.extend(other_columns(scale, theta));
        }
        if knobs.freedom() > 1 {
            groups.extend(other_scales(knobs, scale, theta));
        }
        for other in &knobs.scales[..k] {
            groups.push(vec![exchanged(knobs, scale, other, theta)]);
        }
    }
    groups
}

/// The shares of y to try for a term: its own, that of the noise, and a large one.
fn shares(knobs: &Knobs, variances: &[usize], theta: &[f64]) -> Vec<f64> {
    let Some(own) = knobs.share(theta, variances) else {
        return vec![0.0];
    };
    let noise = knobs.share(theta, &knobs.noises).unwrap_or(own).max(-12.0);
    let mut shares = vec![own.max(noise - 2.0), noise - 1.0, (noise - 1.0) / 2.0];
    shares.sort_by(f64::total_cmp);
    shares.dedup_by(|a, b| (*a - *b).abs() < 1.0);
    shares
}

/// A term on a shorter scale, and on a longer one. This also revives a term that had faded.
fn other_scales(knobs: &Knobs, scale: &Scale, theta: &[f64]) -> [Vec<Vec<f64>>; 2] {
    let (now, mut groups) = (scale.rung(theta), [Vec::new(), Vec::new()]);
    let rungs = scale.ladder().map(|fraction| scale.rung_at(fraction));
    for rung in rungs
        .chain([scale.rungs.1 + 2.0])
        .filter(|rung| (rung - now).abs() > 1.0)
    {
        for share in shares(knobs, &scale.variances, theta) {
            let mut theta = theta.to_vec();
            scale.set(&mut theta, rung);
            knobs.set_share(&mut theta, &scale.variances, share);
            groups[usize::from(rung > now)].push(theta);
        }
    }
    groups
}

/// Two kernels with each other's scale and size, since either may suit either job.
fn exchanged(knobs: &Knobs, a: &Scale, b: &Scale, theta: &[f64]) -> Vec<f64> {
    let mut exchanged = theta.to_vec();
    for (to, from) in [(a, b), (b, a)] {
        to.set(&mut exchanged, from.rung(theta).min(to.rungs.1 + 2.0));
        if let Some(share) = knobs.share(theta, &from.variances) {
            knobs.set_share(&mut exchanged, &to.variances, share);
        }
    }
    exchanged
}

/// The same kernel with its columns made more alike. A column whose length has run off to infinity
/// has no gradient to bring it back.
fn other_columns(scale: &Scale, theta: &[f64]) -> Vec<Vec<Vec<f64>>> {
    let rung = scale.rung(theta);
    let mut revived = theta.to_vec();
    for &(k, unit) in &scale.lengths {
        revived[k] = theta[k].clamp(unit + rung - 1.0, unit + rung + 1.5);
    }
    vec![vec![revived]]
}

/// The other likely periods, and the harmonics that the present one might be or have.
fn other_periods(knobs: &Knobs, cycle: &Cycle, theta: &[f64]) -> Vec<Vec<f64>> {
    let now = theta[cycle.period];
    let related = [2.0_f64, 3.0, 0.5, 1.0 / 3.0].map(|ratio| now + ratio.ln());
    let related = related.into_iter().filter(|&period| cycle.admits(period));
    let periods = cycle.likely.iter().copied().chain(related);
    let mut proposals = Vec::new();
    for period in periods.filter(|period| (period - now).abs() > 2.0 * cycle.resolution(theta)) {
        for share in shares(knobs, &cycle.variances, theta) {
            let mut theta = theta.to_vec();
            theta[cycle.period] = period;
            cycle
                .shapes
                .iter()
                .for_each(|&k| theta[k] = theta[k].clamp(-0.5, 0.5));
            knobs.set_share(&mut theta, &cycle.variances, share);
            proposals.push(theta);
        }
    }
    proposals
}
