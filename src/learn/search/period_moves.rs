//! Moves that give a cycle another period. Every period here is a logarithm.

use super::cycle::{Cycle, Logarithm};
use super::scale::Scale;
use super::space::Space;

/// The logarithm of the least quality at which an oscillator plainly rings.
const RINGING: f64 = 2.0;

/// The logarithm of the length under which a cycle has strong harmonics beyond its third.
const FINE_DETAIL: f64 = -0.5;

/// The logarithms of the shapes that suit a cycle about which nothing is known yet.
const ORDINARY_SHAPE: f64 = 0.5;

/// The rungs by which a factor that lets a cycle change must outlast one period.
const LASTING: f64 = 1.5;

/// The periods that are tried beyond the span, as multiples of it.
const SPANS: [f64; 2] = [1.5, 4.0];

/// Proposals with other periods.
#[derive(Default)]
pub(super) struct OtherPeriods {
    /// Beside the other terms as they are.
    pub(super) plain: Vec<Vec<f64>>,
    /// With what may hide the period out of the way.
    pub(super) uncovered: Vec<Vec<f64>>,
}

/// The cycle at its other likely periods, and at those that the present one may be related to.
pub(super) fn other_periods(space: &Space, cycle: &Cycle, theta: &[f64]) -> OtherPeriods {
    let now = cycle.period.at(theta);
    let mut others = OtherPeriods::default();
    for period in cycle.likely.iter().copied().chain(related(cycle, theta)) {
        let mut moved = cycle.with_period(theta, period);
        start_afresh(space, cycle, &mut moved);
        others.uncovered.extend(ringing(cycle, &moved));
        for scale in factors(space, cycle) {
            let lasting = one_cycle(scale, cycle, period) + LASTING;
            scale.set(&mut moved, scale.rung(theta).max(lasting));
        }
        (others.uncovered).extend(without_imitator(space, cycle, &moved));
        if cycle.are_distinct(period, now) || space.distance(&moved, theta) > 3.0 {
            others.plain.push(moved);
        }
    }
    others
}

/// The cycle as a harmonic of one that is `multiple` times as long and has detail as fine. It keeps
/// its phase for as many cycles as before.
pub(super) fn multiplied(
    space: &Space,
    cycle: &Cycle,
    theta: &[f64],
    multiple: f64,
) -> Option<Vec<f64>> {
    let period = cycle.period.at(theta) + multiple.ln();
    if !cycle.admits(period) {
        return None;
    }
    let mut moved = cycle.with_period(theta, period);
    for &k in &cycle.shapes {
        moved[k] = theta[k].min(ORDINARY_SHAPE) - multiple.ln();
    }
    for scale in factors(space, cycle) {
        scale.set(&mut moved, scale.rung(theta) + multiple.ln());
    }
    Some(moved)
}

/// The cycle at periods longer than the data. No periodogram offers them, since it takes so slow a
/// wave for a trend.
pub(super) fn beyond_span(space: &Space, cycle: &Cycle, theta: &[f64]) -> Vec<Vec<f64>> {
    if cycle.period.at(theta) > cycle.span {
        return Vec::new();
    }
    let propose = |spans: f64| {
        let mut moved = cycle.with_period(theta, cycle.span + spans.ln());
        start_afresh(space, cycle, &mut moved);
        moved
    };
    SPANS.map(propose).into()
}

/// The periods that the present one may be a harmonic of, or have as one.
fn related(cycle: &Cycle, theta: &[f64]) -> Vec<f64> {
    if cycle.is_given {
        return Vec::new();
    }
    let mut ratios = vec![2.0, 3.0, 1.0 / 2.0, 1.0 / 3.0];
    // A cycle with fine detail may be following just one of the true cycle's first harmonics, with
    // a high one of its own.
    if cycle.has_harmonics && cycle.shapes.iter().any(|&k| theta[k] < FINE_DETAIL) {
        for own in 3..=9 {
            let fractions = (1..=3).map(|true_one| f64::from(true_one) / f64::from(own));
            for ratio in fractions {
                if ratio != 1.0 && !ratios.contains(&ratio) {
                    ratios.push(ratio);
                }
            }
        }
    }
    let periods = ratios
        .iter()
        .map(|ratio| cycle.period.at(theta) + ratio.ln());
    periods.filter(|&period| cycle.admits(period)).collect()
}

/// Gives the cycle an ordinary shape, and a size halfway between those of the noise and of y.
fn start_afresh(space: &Space, cycle: &Cycle, theta: &mut [f64]) {
    for &k in &cycle.shapes {
        theta[k] = theta[k].clamp(-ORDINARY_SHAPE, ORDINARY_SHAPE);
    }
    let noise = space.share(theta, &space.noises).unwrap_or(-4.0).max(-12.0);
    space.set_share(theta, &cycle.variances, noise / 2.0);
}

/// `theta` with an oscillator made to ring. A narrow line passes unseen by one that hardly does.
fn ringing(cycle: &Cycle, theta: &[f64]) -> Option<Vec<f64>> {
    let quality = cycle.quality.and_then(Logarithm::place)?;
    let mut ringing = theta.to_vec();
    ringing[quality] = (0.5 * (cycle.span - cycle.period.at(theta))).max(RINGING);
    Some(ringing)
}

/// `theta` with a term that is short enough to imitate the cycle made too smooth to.
fn without_imitator(space: &Space, cycle: &Cycle, theta: &[f64]) -> Vec<Vec<f64>> {
    let period = cycle.period.at(theta);
    let can_imitate = |scale: &&Scale| {
        scale.variances != cycle.variances
            && scale.rung(theta) < one_cycle(scale, cycle, period) - 0.5
    };
    let Some(imitator) = space.scales.iter().rfind(can_imitate) else {
        return Vec::new();
    };
    let mut smoothed = theta.to_vec();
    imitator.set(&mut smoothed, one_cycle(imitator, cycle, period));
    if space.cycles.len() == 1 {
        return vec![smoothed];
    }
    // The other cycles may have left their harmonics to this one.
    let mut all_afresh = smoothed.clone();
    for other in &space.cycles {
        start_afresh(space, other, &mut all_afresh);
    }
    vec![all_afresh, smoothed]
}

/// The scales of the kernels that multiply the cycle.
fn factors<'a>(space: &'a Space, cycle: &'a Cycle) -> impl Iterator<Item = &'a Scale> {
    (space.scales.iter()).filter(|scale| scale.variances == cycle.variances)
}

/// The rung of a length that equals the `period`.
fn one_cycle(scale: &Scale, cycle: &Cycle, period: f64) -> f64 {
    scale.span + period - cycle.span
}
