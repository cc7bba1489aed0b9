//! Changes to an optimum that a climb cannot make: each may reach a higher one.

use super::columns::{self, MOST_COLUMNS};
use super::space::{COARSE, Cycle, FAINT, Logarithm, Scale, Scan, Space};
use crate::parameter::Role;

/// The nats that a change to one column may lose and still be worth a climb.
const COLUMN_LOSS: f64 = 10.0;

/// The logarithm of the least quality at which an oscillator plainly rings.
const RINGING: f64 = 2.0;

/// The logarithm of the length under which a cycle has strong harmonics beyond its third.
const FINE_DETAIL: f64 = -0.5;

/// The values tried in one scan.
const SCANNED: usize = 40;

/// Alternatives, of which the best is worth a climb if it loses no more than `loss`.
pub(super) struct Move {
    pub(super) proposals: Vec<Vec<f64>>,
    pub(super) loss: f64,
}

pub(super) fn moves(space: &Space, theta: &[f64]) -> Vec<Move> {
    let mut moves = Vec::new();
    let mut add = |loss, proposals| moves.push(Move { proposals, loss });
    let any = f64::INFINITY;
    for scan in &space.scans {
        add(any, scanned(space, scan, theta, false));
        if scan.values.len() > SCANNED {
            add(any, scanned(space, scan, theta, true));
        }
    }
    for cycle in &space.cycles {
        for proposals in other_periods(space, cycle, theta) {
            add(any, proposals);
        }
    }
    for cycle in space
        .cycles
        .iter()
        .filter(|cycle| cycle.has_harmonics && !cycle.is_given)
    {
        for multiple in [2.0, 3.0] {
            add(
                any,
                Vec::from_iter(multiplied(space, cycle, theta, multiple)),
            );
        }
    }
    for scale in &space.scales {
        if scale.lengths.len() > 1 {
            add(any, vec![columns::evened(scale, theta)]);
            add(COLUMN_LOSS, columns::one_column_shorter(scale, theta));

            add(any, columns::one_column_for_noise(space, scale, theta));
            add(any, Vec::from_iter(columns::without_outlier(scale, theta)));
        }
        if space.scales.len() + space.cycles.len() > 1 {
            for proposals in other_scales(space, scale, theta) {
                add(any, proposals);
            }
        }
    }
    moves
}

/// One parameter moved evenly through all that it may be, or else through what `is_near`. A change
/// is made about as sharp as the steps, and an angle is given something to turn.
pub(super) fn scanned(space: &Space, scan: &Scan, theta: &[f64], is_near: bool) -> Vec<Vec<f64>> {
    let mut values = &scan.values[..];
    let mut base = theta.to_vec();
    if is_near {
        let now = values.partition_point(|&value| value < theta[scan.place]);
        let reach = values.len() / SCANNED + 2;
        values = &values[now.saturating_sub(reach)..values.len().min(now + reach)];
    }
    let stride = values.len().div_ceil(SCANNED).max(1);
    match (scan.role, &scan.lengths[..], values) {
        (Role::Location, &[width], [first, .., last]) => {
            base[width] =
                base[width].min((0.5 * (last - first) * stride as f64 / values.len() as f64).ln())
        }
        (Role::Angle, &[a, b, ..], _) if (base[a] - base[b]).abs() < 0.5 => {
            (base[a], base[b]) = (base[a] + 0.4, base[b] - 0.4)
        }
        _ => {}
    }
    let propose = |&value: &f64| {
        let mut theta = base.clone();
        theta[scan.place] = value;
        theta
    };
    let moved = values.iter().skip(stride / 2).step_by(stride).map(propose);
    moved
        .filter(|moved| space.distance(moved, theta) > 0.2)
        .collect()
}

/// The shares of y to try for a term: its own, that of the noise, and a large one.
fn shares(space: &Space, variances: &[usize], theta: &[f64]) -> Vec<f64> {
    let Some(own) = space.share(theta, variances) else {
        return vec![0.0];
    };
    let noise = space.share(theta, &space.noises).unwrap_or(own).max(-12.0);
    let mut shares = vec![own.max(noise - 2.0), noise - 1.0, (noise - 1.0) / 2.0];
    shares.sort_by(f64::total_cmp);
    shares.dedup_by(|a, b| (*a - *b).abs() < 1.0);
    shares
}

/// A term on a shorter scale, and on a longer one. This also revives a term that had faded.
fn other_scales(space: &Space, scale: &Scale, theta: &[f64]) -> [Vec<Vec<f64>>; 2] {
    let now = scale.rung(theta);
    let mut groups = [Vec::new(), Vec::new()];
    let rungs = scale.ladder(COARSE).map(|fraction| scale.rung_at(fraction));
    for rung in rungs
        .chain([scale.rungs.1 + 2.0])
        .filter(|rung| (rung - now).abs() > 1.0)
    {
        for share in shares(space, &scale.variances, theta) {
            let mut theta = theta.to_vec();
            scale.set(&mut theta, rung);
            space.set_share(&mut theta, &scale.variances, share);
            groups[usize::from(rung > now)].push(theta);
        }
    }
    groups
}

/// The cycle as a harmonic of one that is `multiple` times as long and has detail as fine. It keeps
/// its phase for as many cycles as before.
fn multiplied(space: &Space, cycle: &Cycle, theta: &[f64], multiple: f64) -> Option<Vec<f64>> {
    let period =
        Some(cycle.period.at(theta) + multiple.ln()).filter(|&period| cycle.admits(period))?;
    let mut moved = cycle.with_period(theta, period);
    cycle
        .shapes
        .iter()
        .for_each(|&k| moved[k] = theta[k].min(0.5) - multiple.ln());
    for scale in space
        .scales
        .iter()
        .filter(|scale| scale.variances == cycle.variances)
    {
        scale.set(&mut moved, scale.rung(theta) + multiple.ln());
    }
    Some(moved)
}

/// The other likely periods, and the harmonics that the present one might be or have: first beside
/// the other terms as they are, then with any that could be imitating the cycle made too smooth to.
fn other_periods(space: &Space, cycle: &Cycle, theta: &[f64]) -> [Vec<Vec<f64>>; 2] {
    let now = cycle.period.at(theta);
    // A cycle with fine detail may be following just one of the true cycle's first harmonics, with
    // a high one of its own.
    let is_fine = cycle.has_harmonics && cycle.shapes.iter().any(|&k| theta[k] < FINE_DETAIL);
    let fractions = (3..=9).flat_map(|own| (1..=3).map(move |true_one| (true_one, own)));
    let fractions =
        fractions.filter(|&(a, b)| is_fine && (a, b) != (1, 3) && (a == 1 || b % a != 0));
    let related = [(2, 1), (3, 1), (1, 2), (1, 3)]
        .into_iter()
        .chain(fractions)
        .map(|(a, b)| now + (f64::from(a) / f64::from(b)).ln())
        .filter(|&period| !cycle.is_given && cycle.admits(period));
    let noise = space.share(theta, &space.noises).unwrap_or(-4.0).max(-12.0);
    let afresh = |cycle: &Cycle, theta: &mut [f64]| {
        for &k in &cycle.shapes {
            theta[k] = theta[k].clamp(-0.5, 0.5);
        }
        space.set_share(theta, &cycle.variances, noise / 2.0);
    };
    let mut groups = [Vec::new(), Vec::new()];
    for period in cycle.likely.iter().copied().chain(related) {
        let mut moved = cycle.with_period(theta, period);
        afresh(cycle, &mut moved);
        if let Some(Logarithm::Free(k)) = cycle.quality.filter(|_| !cycle.shapes.is_empty()) {
            // A narrow line passes unseen by an oscillator that hardly rings.
            let mut ringing = moved.clone();
            ringing[k] = (0.5 * (cycle.span - period)).max(RINGING);
            groups[1].push(ringing);
        }
        let mut smoothed = None;
        for scale in &space.scales {
            // The rung of a length that equals the period.
            let one_cycle = scale.rungs.1 + period - cycle.span;
            if scale.variances == cycle.variances {
                scale.set(&mut moved, scale.rung(theta).max(one_cycle + 1.5));
            } else if scale.rung(theta) < one_cycle - 0.5 {
                smoothed = Some((scale, one_cycle));
            }
        }
        if let Some((scale, rung)) = smoothed {
            let mut moved = moved.clone();
            scale.set(&mut moved, rung);
            if space.cycles.len() > 1 {
                // The other cycles may have left their harmonics to this one.
                let mut all_afresh = moved.clone();
                for other in &space.cycles {
                    afresh(other, &mut all_afresh);
                }
                groups[1].push(all_afresh);
            }
            groups[1].push(moved);
        }
        if cycle.are_distinct(period, now) || space.distance(&moved, theta) > 3.0 {
            groups[0].push(moved);
        }
    }
    groups
}

/// `theta` with what has faded brought back within reach of its gradient: noise, each term, or the
/// columns that were switched off. More rows may show what fewer could not.
pub(super) fn revived(space: &Space, theta: &[f64]) -> Vec<Vec<f64>> {
    let noise = space.share(theta, &space.noises).unwrap_or(FAINT);
    let terms = space
        .signals
        .iter()
        .map(|variances| (variances, noise.max(FAINT) - 5.0));
    let mut proposals = Vec::new();
    for (variances, share) in terms.chain([(&space.noises, FAINT)]) {
        if space
            .share(theta, variances)
            .is_some_and(|own| own < share - 2.0)
        {
            let mut revived = theta.to_vec();
            space.set_share(&mut revived, variances, share);
            proposals.push(revived);
        }
    }
    for scale in &space.scales {
        let longest = scale.rung(theta) + 5.0;
        for &(k, unit) in scale
            .lengths
            .iter()
            .filter(|(k, unit)| theta[*k] > unit + longest + 1.0)
        {
            let mut revived = theta.to_vec();
            revived[k] = unit + longest;
            proposals.push(revived);
        }
    }
    proposals.truncate(MOST_COLUMNS);
    proposals
}

/// `theta` with more noise. A bound counts as noise what its inducing points cannot explain, and a
/// climb from too little would reduce that by switching columns off for good.
pub(super) fn noisier(space: &Space, theta: &[f64]) -> Vec<Vec<f64>> {
    let own = space.share(theta, &space.noises).unwrap_or(0.0);
    let shares = [-1.0, -2.0, -3.0, -4.0, -6.0, -8.0];
    let with_share = |share: f64| {
        let mut noisier = theta.to_vec();
        space.set_share(&mut noisier, &space.noises, share);
        noisier
    };
    let louder = shares.into_iter().filter(|&share| share > own + 0.5);
    louder.map(with_share).collect()
}
