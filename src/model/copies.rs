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
use crate::numeric::special::logistic;
use crate::numeric::{simd, slices};

/// How common two kinds of tie are in noisy data, relative to exact data: those that fall on rows at
/// random, as copies do, and those that return to the same rows, as the runs of a stuck search do.
const SCATTERED: f64 = 0.5;
const RETURNING: f64 = 0.001;

/// The prior odds of copies among real replicates.
const COPIES: f64 = 0.05;

/// The prior chance that readings with no common step were rounded, and then transformed.
const HIDDEN_ROUNDING: f64 = 0.1;

/// The factor by which ties through rounding may be more common than they seem, as they are where
/// the noise varies.
const DOUBT: f64 = 3.0;

/// The share of the readings' variance that noise is taken to have, where no two repeats differ.
const TYPICAL_NOISE: f64 = 0.1;

/// What tied rows are taken for.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Verdict {
    /// There are none, or they were not weighed.
    Unweighed,
    /// Every repeat ties, so it is a copy or there is no noise.
    AllTied {
        /// ln P(the ties | no noise)/P(the ties | noise).
        evidence_of_exactness: f64,
    },
    /// Other repeats differ, and these tie too often for rounding.
    Copies,
    /// Other repeats differ, and rounding explains these.
    Replicates,
}

impl Verdict {
    /// Whether tied rows say no more than one of them does.
    pub(crate) fn merges(self) -> bool {
        matches!(self, Self::AllTied { .. } | Self::Copies)
    }

    /// ln P(the repeats | no noise)/P(the repeats | noise).
    pub(crate) fn evidence_of_exactness(self) -> f64 {
        match self {
            Self::Unweighed => 0.0,
            Self::AllTied {
                evidence_of_exactness,
            } => evidence_of_exactness,
            Self::Copies | Self::Replicates => f64::NEG_INFINITY,
        }
    }
}

/// The verdict on `data`. There is one only where the noise is all to be learnt.
pub(crate) fn weigh(model: &Model, data: &Data) -> Verdict {
    let y = &data.y;
    let learns_noise = y.noise.is_none() && !model.expression.noise.is_zero();
    if !(model.is_of_measurements() && learns_noise) || slices::are_equal(&y.values, 0.0) {
        return Verdict::Unweighed;
    }
    let repeats = data.repeats();
    match &repeats {
        Repeats { tied: 0, .. } => Verdict::Unweighed,
        Repeats { untied: 0, .. } => Verdict::AllTied {
            evidence_of_exactness: -chance_that_all_tie(&repeats, &y.values).ln(),
        },
        _ if are_copies(&repeats, &y.values) => Verdict::Copies,
        _ => Verdict::Replicates,
    }
}

/// The chance of that among noisy readings `y`, relative to exact ones.
fn chance_that_all_tie(repeats: &Repeats, y: &[f64]) -> f64 {
    let (returning, scattered) = logistic(odds_of_returning(repeats, y.len() - repeats.tied));
    let by_copies = SCATTERED * scattered + RETURNING * returning;
    let noise = TYPICAL_NOISE * simd::variance(y);
    let by_rounding = chance_of_tie(slices::common_step(y), noise).powf(repeats.tied as f64);
    // A table that is listed several times over is as likely with noise as without.
    let sizes = &repeats.sizes;
    let is_whole = sizes.iter().all(|size| size * sizes.len() == y.len());
    (by_copies + by_rounding + f64::from(is_whole)).min(1.0)
}

/// The logarithm of the chance of the repeats under Pólya's urn of one ball in all, which favours
/// those of the `points` that were drawn before, over their chance when all are equally likely.
fn odds_of_returning(repeats: &Repeats, points: usize) -> f64 {
    let share = 1.0 / points as f64;
    let ties = repeats.tied as f64;
    let rising = |&size: &usize| lgamma(share + (size - 1) as f64) - lgamma(share);
    repeats.sizes.iter().map(rising).sum::<f64>() - lgamma(1.0 + ties) - ties * share.ln()
}

/// Two normal readings of this `variance` round to the same `step` with a chance of about step/(2σ√π).
fn chance_of_tie(step: f64, variance: f64) -> f64 {
    (step / (4.0 * PI * variance).sqrt()).min(1.0)
}

/// Whether copies explain the ties better than rounding does, to the least gap between readings `y`.
///
/// Let s be the chance that a repeat ties. With copies it is uniform from 0 to 1, and without them
/// only up to some q. The odds of copies are then their prior times q/P(s < q | the repeats).
fn are_copies(repeats: &Repeats, y: &[f64]) -> bool {
    let variance = repeats.squares / repeats.untied as f64;
    let of_a_pair = chance_of_tie(least_gap(y), variance);
    let earlier_readings = (2.0 * repeats.untied_pairs as f64 / repeats.untied as f64).max(1.0);
    let q = DOUBT * of_a_pair * earlier_readings;
    let is_rounded = if slices::common_step(y) > 0.0 {
        1.0
    } else {
        HIDDEN_ROUNDING
    };
    q < 1.0 && is_rounded * beta_cdf(q, repeats.tied + 1, repeats.untied + 1) < COPIES * q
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
    slices::gaps(&sorted)
        .filter(|&gap| gap > rounding)
        .fold(f64::INFINITY, f64::min)
}
