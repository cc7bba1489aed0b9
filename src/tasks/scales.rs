//! The scales that amounts may be modelled on.

use crate::Curve;

/// The curves of square roots and of logarithms, unless some of `y` is negative or none is positive.
///
/// Zeros are ties, whose density would grow without end as a shift fell, so that is at least `least_shift`.
pub(super) fn root_and_log<'a>(
    y: impl IntoIterator<Item = &'a f64> + Copy,
    least_shift: f64,
) -> Option<[Curve; 2]> {
    let least = y.into_iter().copied().reduce(f64::min)?;
    let least_above_zero = y
        .into_iter()
        .copied()
        .filter(|&y| y > 0.0)
        .reduce(f64::min)?;
    let shift = (0.5 * least_above_zero).max(least_shift);
    match least {
        0.0 => Some([0.5, 0.0].map(|power| Curve::Shifted { power, shift })),
        _ => (least > 0.0).then_some([Curve::Root, Curve::Log]),
    }
}

/// How a summary says that amounts are modelled on one of those curves, or on none.
pub(super) fn name(curve: Curve) -> &'static str {
    match curve {
        Curve::Identity => "as they are",
        Curve::Root | Curve::Shifted { power: 0.5, .. } => "as square roots",
        _ => "as logarithms",
    }
}
