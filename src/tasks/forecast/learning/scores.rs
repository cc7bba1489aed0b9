//! What the errors of an account say of events that it lacks.
//!
//! With α = K⁻¹y, the score for a wild reading is its own element of α, and that for a shift is the sum of
//! all from there on (de Jong and Penzer, 1998).

use ndarray::{Array1, s};

use super::fitted::Fitted;
use crate::error::Result;
use crate::numeric::slices;

/// The rows over which the size of the scores is taken as steady, and the least robust deviation as a
/// share of the plain one.
const STEADY: usize = 48;
const LEAST_ROBUST: f64 = 0.2;

/// The fewest rows that show how loud a new level is.
const FEWEST_ON_A_LEVEL: usize = 8;

/// The deviation of a normal distribution over its median absolute deviation.
pub(super) const NORMAL_DEVIATION: f64 = 1.4826;

/// How a series may depart from its model at one place.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Kind {
    /// For one reading.
    Wild,
    /// From there on.
    Shift,
}

/// The score of each kind at each place, in robust deviations.
pub(super) fn of(fitted: &Fitted) -> Result<[(Kind, Array1<f64>); 2]> {
    let (errors, variances) = fitted.errors()?;
    let sums = Array1::from(slices::tail_sums(&(&errors / &variances).to_vec()));
    Ok([
        (Kind::Wild, standardised(fitted, errors / variances.sqrt())),
        (Kind::Shift, standardised(fitted, sums)),
    ])
}

fn standardised(fitted: &Fitted, scores: Array1<f64>) -> Array1<f64> {
    let least = (LEAST_ROBUST * scores.std(0.0)).max(f64::MIN_POSITIVE);
    &scores / local_deviations(fitted, &scores).mapv(|own| own.max(least))
}

/// The robust deviation of some `scores` of `fitted` around each place. Where that changes, it is the greater.
/// The last rows may be on a new level, with a loudness of its own.
pub(super) fn local_deviations(fitted: &Fitted, scores: &Array1<f64>) -> Array1<f64> {
    let sizes = scores.abs().to_vec();
    let mut deviations = by_stretches(&sizes);
    for time in fitted
        .account
        .events
        .iter()
        .filter_map(|event| event.shift())
    {
        let first = fitted.window.given_times.partition_point(|&t| t < time);
        if (FEWEST_ON_A_LEVEL..2 * STEADY).contains(&(sizes.len() - first)) {
            let own = NORMAL_DEVIATION * slices::median(sizes[first..].iter().copied());
            (deviations.slice_mut(s![first..])).mapv_inplace(|around| around.max(own));
        }
    }
    deviations
}

fn by_stretches(sizes: &[f64]) -> Array1<f64> {
    let count = (sizes.len() / STEADY).max(1);
    let stretch = |place: usize| place * count / sizes.len();
    let of_stretch = |k: usize| {
        let own =
            &sizes[(k * sizes.len()).div_ceil(count)..((k + 1) * sizes.len()).div_ceil(count)];
        NORMAL_DEVIATION * slices::median(own.iter().copied())
    };
    let each = Vec::from_iter((0..count).map(of_stretch));
    let around = |k: usize| {
        each[k.saturating_sub(1)..count.min(k + 2)]
            .iter()
            .copied()
            .fold(0.0, f64::max)
    };
    Array1::from_shape_fn(sizes.len(), |place| around(stretch(place)))
}
