//! What the report says about a result.

use super::local::{Candidate, LocalSearch};
use super::space::{FAINT, Space};
use crate::error::Result;
use crate::learn::objective::{Criterion, Free};
use crate::numeric::linalg::Lower;
use crate::parameter::Role;

/// The nats by which any term must raise the likelihood to mean something, and those for each of
/// its lengths and shapes after the first.
pub(super) const MEANINGFUL: f64 = 2.0;
const FOR_EACH: f64 = 0.5;

/// Under this curvature, a parameter may change by a factor of e² for half a nat.
const FLAT: f64 = 0.25;

/// Over this one, it is known to within a third.
const SHARP: f64 = 10.0;

/// The nats that the free `parameters` of some terms may gain on pure noise. A period has about as
/// many chances as there are rows.
fn chance(criterion: &Criterion, parameters: &[usize]) -> f64 {
    let role = |&k: &usize| criterion.model.parameters[criterion.packer.free[k].index].role;
    let periods = parameters
        .iter()
        .filter(|k| role(k) == Role::Period)
        .count();
    // One variance and one length come with any term.
    let others = (parameters.len() - periods).saturating_sub(2);
    MEANINGFUL + FOR_EACH * others as f64 + periods as f64 * (criterion.rows() as f64).ln()
}

pub(super) fn is_no_better_than_noise(
    criterion: &mut Criterion,
    space: &Space,
    best: &Candidate,
) -> Result<bool> {
    let values = criterion.packer.unpack(&best.theta)?;
    let likelihood = best.likelihood(&criterion.packer);
    let gain = criterion.sets.gain_over_noise(&values, likelihood)?;
    Ok(gain < chance(criterion, &space.within(&criterion.model.expression.signal)))
}

/// The names of the parameters that the data leave open at `best`, where the likelihood has this
/// `hessian`.
pub(super) fn undetermined(
    local: &mut LocalSearch,
    criterion: &mut Criterion,
    best: &Candidate,
    hessian: &Lower,
) -> Result<Vec<String>> {
    let space = local.space.clone();
    let curvatures = Vec::from_iter(hessian.diagonal().map(f64::abs));
    let mut is_open = Vec::from_iter(curvatures.iter().map(|&curvature| curvature < FLAT));
    let expression = criterion.model.expression.clone();
    for leaf in expression.signal.leaves() {
        let term = space.within(&expression.signal.through_leaf(leaf));
        let is_variance =
            |&k: &usize| criterion.model.parameters[space.free[k].index].role == Role::Variance;
        let is_own = |&k: &usize| leaf.parameters.contains(&space.free[k].index);
        let variances =
            Vec::from_iter(term.iter().copied().filter(|k| is_own(k) && is_variance(k)));
        let others = Vec::from_iter(term.iter().copied().filter(|k| !is_variance(k)));
        // A term whose size is sharply known is plainly there.
        if variances.is_empty()
            || others.is_empty()
            || variances.iter().any(|&k| curvatures[k] > SHARP)
        {
            continue;
        }
        let mut without = best.theta.clone();
        space.set_share(&mut without, &variances, FAINT - 5.0);
        for rest in local.rank(criterion, &space.overall, [without])? {
            if best.likelihood(&criterion.packer) - rest.likelihood(&criterion.packer)
                < chance(criterion, &term)
            {
                others.iter().for_each(|&k| is_open[k] = true);
            }
        }
    }
    Ok(names_where(criterion, is_open))
}

pub(super) fn active_bounds(criterion: &Criterion, theta: &[f64]) -> Vec<String> {
    let is_on_bound =
        |(free, &theta): (&Free, &f64)| theta <= free.bounds.0 || theta >= free.bounds.1;
    names_where(
        criterion,
        criterion.packer.free.iter().zip(theta).map(is_on_bound),
    )
}

/// The names of the free parameters whose `flags` are set.
fn names_where(criterion: &Criterion, flags: impl IntoIterator<Item = bool>) -> Vec<String> {
    let names = criterion.model.parameters.free_names().into_iter();
    names
        .zip(flags)
        .filter_map(|(name, flag)| flag.then_some(name))
        .collect()
}
