//! What the report says about a result.

use crate::objective::Objective;

/// The nats by which a fit must beat pure noise to mean something.
pub(super) const MEANINGFUL: f64 = 2.0;

pub(super) fn active_bounds(objective: &Objective, theta: &[f64]) -> Vec<String> {
    let each = objective
        .names()
        .into_iter()
        .zip(objective.bounds())
        .zip(theta);
    each.filter(|&((_, (lower, upper)), &theta)| theta <= lower || theta >= upper)
        .map(|((name, _), _)| name)
        .collect()
}
