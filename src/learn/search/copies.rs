//! Rows that equal an earlier one.
//!
//! Two readings of a continuous quantity with noise never agree to the last digit. So tied rows are
//! copies of one reading, or replicates that tie through rounding, or proof that there is no noise.
//! Here the first two are weighed against each other, and `exactness` weighs the third.

use std::f64::consts::PI;

use libm::lgamma;

use crate::data::Data;
use crate::data::ties::Repeats;
use crate::model::Model;
use crate::numeric::slices;

/// The prior chances that noisy data list some readings more than once, and that they list all of
/// them several times over, each relative to that of the same repeats in exact data.
const SOME_COPIES: f64 = 0.005;
const WHOLE_COPIES: f64 = 1.0;

/// The prior odds of copies among real replicates.
const COPIES: f64 = 0.05;

/// The factor by which ties through rounding may be more common than they seem, as they are where
/// the noise varies.
const DOUBT: f64 = 3.0;

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Verdict {
    /// Whether tied rows say no more than one of them does.
    pub(super) are_merged: bool,
    /// ln P(the ties | no noise)/P(the ties | noise).
    pub(super) evidence_of_exactness: f64,
}

/// The verdict on `data`. There is one only where the noise is all to be learnt.
pub(super) fn weigh(model: &Model, data: &Data) -> Verdict {
    let y = &data.y;
    let learns_noise = y.noise.is_none() && !model.expression.noise.is_zero();
    if !(model.is_of_measurements() && learns_noise) || slices::are_equal(&y.values, 0.0) {
        return Verdict::default();
    }
    let repeats = data.repeats();
    match repeats {
        Repeats { tied: 0, .. } => Verdict::default(),
        // Under a uniform prior on the share of repeats that are copies, all t are with the chance
        // 1/(t + 1). Copies or exact, they count once.
        Repeats {
            untied: 0, tied, ..
        } => Verdict {
            are_merged: true,
            evidence_of_exactness: -(SOME_COPIES / (tied + 1) as f64
                + WHOLE_COPIES * f64::from(repeats.are_even))
            .ln(),
        },
        _ => Verdict {
            are_merged: are_copies(repeats, least_gap(&y.values)),
            evidence_of_exactness: f64::NEG_INFINITY,
        },
    }
}

/// Whether copies explain the ties better than rounding to this `step` does.
///
/// Let s be the chance that a repeat ties. With copies it is uniform from 0 to 1, and without them
/// only up to some q. The odds of copies are then their prior times q/P(s < q | the repeats).
fn are_copies(repeats: Repeats, step: f64) -> bool {
    let variance = repeats.squares / repeats.untied as f64;
    // Two normal readings round to one value with a chance of about step/(2σ√π).
    let of_a_pair = step / (4.0 * PI * variance).sqrt();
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
