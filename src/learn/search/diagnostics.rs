//! What the report says about a result.

use super::local::{Candidate, LocalSearch};
use super::space::{FAINT, Space};
use crate::error::Result;
use crate::inference;
use crate::learn::objective::Objective;
use crate::numeric::linalg::Lower;
use crate::parameter::Role;

/// The nats by which any term must raise the likelihood to mean something, and those for each of
/// its lengths and shapes after the first.
pub(super) const MEANINGFUL: f64 = 2.0;
const FOR_EACH: f64 = 0.5;

/// Under this curvature, a parameter may change by a factor of e² for half a nat.
const FLAT: f64 = 0.25;

/// The nats that the free `parameters` of some terms may gain on pure noise. A period has about as
/// many chances as there are rows.
fn chance(objective: &Objective, parameters: &[usize]) -> f64 {
    let role = |&k: &usize| objective.model.parameters[objective.packer.free[k].index].role;
    let periods = parameters
        .iter()
        .filter(|k| role(k) == Role::Period)
        .count();
    // One variance and one length come with any term.
    let others = (parameters.len() - periods).saturating_sub(2);
    MEANINGFUL + FOR_EACH * others as f64 + periods as f64 * (objective.model.rows() as f64).ln()
}

pub(super) fn is_no_better_than_noise(
    objective: &mut Objective,
    space: &Space,
    best: &Candidate,
) -> Result<bool> {
    let gain = objective.likelihood(&best.theta, best.value)?
        - inference::noise_alone(&objective.model, &objective.covariance(&best.theta)?)?;
    Ok(gain < chance(objective, &space.within(&objective.model.expression.signal)))
}

/// The names of the parameters that the data leave open at `best`, where the likelihood has this
/// `hessian`.
pub(super) fn undetermined(
    local: &mut LocalSearch,
    objective: &mut Objective,
    best: &Candidate,
    hessian: &Lower,
) -> Result<Vec<String>> {
    let space = local.space.clone();
    let curvatures = Vec::from_iter(hessian.diagonal().map(f64::abs));
    let mut is_open = Vec::from_iter(curvatures.iter().map(|&curvature| curvature < FLAT));
    let expression = objective.model.expression.clone();
    let likelihood = |objective: &Objective, at: &Candidate| {
        at.value - objective.packer.log_prior(&at.theta, None)
    };
    for leaf in expression.signal.leaves() {
        let term = space.within(&expression.signal.through(&(leaf.index..leaf.index + 1)));
        let is_variance =
            |&k: &usize| objective.model.parameters[space.free[k].index].role == Role::Variance;
        let is_own = |&k: &usize| leaf.parameters.contains(&space.free[k].index);
        let variances =
            Vec::from_iter(term.iter().copied().filter(|k| is_own(k) && is_variance(k)));
        let others = Vec::from_iter(term.iter().copied().filter(|k| !is_variance(k)));
        // A term whose size is sharply known is plainly there.
        if variances.is_empty()
            || others.is_empty()
            || variances.iter().any(|&k| curvatures[k] > 10.0)
        {
            continue;
        }
        let mut without = best.theta.clone();
        space.set_share(&mut without, &variances, FAINT - 5.0);
        for rest in local.rank(objective, &space.overall, [without])? {
            if likelihood(objective, best) - likelihood(objective, &rest) < chance(objective, &term)
            {
                others.iter().for_each(|&k| is_open[k] = true);
            }
        }
    }
    let names = objective.names().into_iter().zip(is_open);
    Ok(names
        .filter_map(|(name, is_open)| is_open.then_some(name))
        .collect())
}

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
