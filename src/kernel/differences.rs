//! Where to take a difference quotient by a kernel's parameter.

use crate::numeric::difference::Difference;
use crate::parameter::Parameter;

/// The change in a parameter of this `value` over which a kernel is expected to change.
pub(super) fn unit(parameter: &Parameter, value: f64) -> f64 {
    match parameter.is_positive() {
        true => value,
        false => value.abs().max(1.0),
    }
}

/// The arguments of a central quotient at `value`.
pub(super) fn difference(parameter: &Parameter, value: f64) -> Difference {
    within_bounds(
        parameter,
        value,
        Difference::central(value, unit(parameter, value)),
    )
}

/// Keeps the `ends` around `value` to the parameter's own bounds, past which a kernel may be
/// undefined.
pub(super) fn within_bounds(parameter: &Parameter, value: f64, ends: Difference) -> Difference {
    let has_room = |&(lower, upper): &(f64, f64)| lower < upper && (lower..=upper).contains(&value);
    let bounds = parameter.param.bounds.filter(has_room);
    bounds.map_or(ends, |bounds| ends.within(bounds))
}
