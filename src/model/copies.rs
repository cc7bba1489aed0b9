//! Rows that equal an earlier one.
//!
//! Two readings of a continuous quantity with noise never agree to the last digit. So tied rows are
//! copies of one reading, or replicates that tie through rounding, or proof that there is no noise.
//! Here the first two are weighed against each other, and the search weighs the third.

use std::f64::consts::PI;

use libm::lgamma;

use super::Model;
use crate::data::Data;
use crate::data::ties::Repeats;
use crate::numeric::{simd, slices};

/// The prior chances that noisy data list some readings more than once, and that they list all of
/// them several times over, each relative to that of the same repeats in exact data.
const SOME_COPIES: f64 = 0.005;
const WHOLE_COPIES: f64 = 1.0;

/// The prior odds of copies among real replicates.
const COPIES: f64 = 0.05;

/// The factor by which ties through rounding may be more common than they seem, as they are where
/// the noise varies.
const DOUBT: f64 = 3.0;

/// The share of the readings' variance that noise is taken to have, where no two repeats differ.
const TYPICAL_NOISE: f64 = 0.1;

/// A step this much finer than the range of the readings is as good as none.
const FINEST_STEP: f64 = 1e-4;

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Verdict {
    /// Whether tied rows say no more than one of them does.
    pub(crate) are_merged: bool,
    /// ln P(the ties | no noise)/P(the ties | noise).
    pub(crate) evidence_of_exactness: f64,
}

impl Verdict {
    /// Whether there are ties, and rounding explains them.
    pub(crate) fn are_replicates(self) -> bool {
        !self.are_merged && self.evidence_of_exactness == f64::NEG_INFINITY
    }
}

/// The verdict on `data`. There is one only where the noise is all to be learnt.
pub(crate) fn weigh(model: &Model, data: &Data) -> Verdict {
    let y = &data.y;
    let learns_noise = y.noise.is_none() && !model.expression.noise.is_zero();
    if !(model.is_of_measurements() && learns_noise) || slices::are_equal(&y.values, 0.0) {
        return Verdict::default();
    }
    let repeats = data.repeats();
    match repeats {
        Repeats { tied: 0, .. } => Verdict::default(),
        // Whatever the reason that every repeat ties, it says nothing new.
        Repeats { untied: 0, .. } => Verdict {
            are_merged: true,
            evidence_of_exactness: -chance_that_all_tie(repeats, &y.values).ln(),
        },
        _ => Verdict {
            are_merged: are_copies(repeats, least_gap(&y.values)),
            evidence_of_exactness: f64::NEG_INFINITY,
        },
    }
}

/// The chance of that among noisy readings `y`, by any of three ways.
fn chance_that_all_tie(repeats: Repeats, y: &[f64]) -> f64 {
    let ties = repeats.tied as f64;
    // Under a uniform prior on the share of repeats that are copies, all t are with the chance 1/(t + 1).
    let by_copies = SOME_COPIES / (ties + 1.0) + WHOLE_COPIES * f64::from(repeats.are_even);
    let by_rounding = chance_of_tie(common_step(y), TYPICAL_NOISE * simd::variance(y)).powf(ties);
    (by_copies + by_rounding).min(1.0)
}

/// Two normal readings of this `variance` round to the same `step` with a chance of about step/(2σ√π).
fn chance_of_tie(step: f64, variance: f64) -> f64 {
    (step / (4.0 * PI * variance).sqrt()).min(1.0)
}

/// The greatest step of which every gap between `values` is a multiple, by Euclid's algorithm, or zero.
fn common_step(values: &[f64]) -> f64 {
    let sorted = slices::sorted(values);
    let range = sorted[sorted.len() - 1] - sorted[0];
    let mut step = range;
    for value in &sorted {
        let mut rest = value - sorted[0];
        while rest > 0.01 * FINEST_STEP * range {
            (step, rest) = (rest, (step - rest * (step / rest).round()).abs());
        }
    }
    if step > FINEST_STEP * range {
        step
    } else {
        0.0
    }
}

/// Whether copies explain the ties better than rounding to this `step` does.
///
/// Let s be the chance that a repeat ties. With copies it is uniform from 0 to 1, and without them
/// only up to some q. The odds of copies are then their prior times q/P(s < q | the repeats).
fn are_copies(repeats: Repeats, step: f64) -> bool {
    let variance = repeats.squares / repeats.untied as f64;
    let of_a_pair = chance_of_tie(step, variance);
    let earlier_readings = (2.0 * repeats.untied_pairs as f64 / repeats.untied as f64).max(1.0);
    let q = DOUBT * of_a_pair * earlier_readings;
    q < 1.0 && beta_cdf(q, repeats.tied + 1, repeats.untied + 1) < COPIES * q
}

/// P(s < q) for s ~ Beta(a, b), which is the chance of at least a successes in a + b − 1 trials.
fn beta_cdf(q: f64, a: usize, b: usize) -> f64 {
    let n = (a + b - 1) as f64;
    let chance = |k: f64| {
        let ways = lgamma(n + 1.0) - lgamma(k + 1.0) - lgamma(n - k + 1.0);
        (ways + k * q.ln() + (n - k) * (-q).ln_1p()).exp()
    };
    (a..a + b).map(|k| chance(k as f64)).sum()
}

/// The least gap between different `values`.
fn least_gap(values: &[f64]) -> f64 {
    let sorted = slices::sorted(values);
    let rounding = slices::rounding(values);
    let gaps = sorted.windows(2).map(|pair| pair[1] - pair[0]);
    gaps.filter(|&gap| gap > rounding)
        .fold(f64::INFINITY, f64::min)
}

#[cfg(test)]
mod tests {
    use super::common_step;

    #[test]
    fn the_common_step_is_that_of_a_lattice_in_any_units() {
        for (origin, unit) in [(0.0, 1.0), (32.0, 1.8), (-7e3, 0.003)] {
            let on_lattice = [0.0, 15.0, 6.0, 40.0, 6.0].map(|k| origin + unit * k);
            assert!((common_step(&on_lattice) / unit - 1.0).abs() < 1e-4);
            let off = [0.0, 1.0, 2.0, 3.0].map(|k: f64| origin + unit * k.sqrt());
            assert_eq!(common_step(&off), 0.0);
        }
    }
}
