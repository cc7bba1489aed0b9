//! Noise under its automatic floor.
//!
//! The floor keeps exact data away from where the likelihood is only rounding error. But real noise
//! can be fainter still, beside a steep trend.

use std::rc::Rc;

use super::local::{Candidate, LocalSearch};
use super::space::Space;
use crate::error::Result;
use crate::learn::objective::Criterion;

/// The least noise beside a row's signal, in rounding errors of the factorisation.
const ROUNDING_ERRORS: f64 = 10.0;

/// If `best` is on the floor and the noise has an optimum between that and rounding error, moves
/// there.
pub(super) fn look_below(
    local: &mut LocalSearch,
    criterion: &mut Criterion,
    best: Candidate,
) -> Result<Candidate> {
    let space = local.space.clone();
    let model = &criterion.model;
    let is_on_floor = |&k: &usize| {
        let free = &space.free[k];
        let param = model.parameters[space.free[k].index].param;
        best.theta[k] <= free.bounds.0
            && !free.is_held()
            && param.bounds.is_none_or(|(lower, _)| lower == 0.0)
    };
    let floored = Vec::from_iter(space.noises.iter().copied().filter(is_on_floor));
    if floored.is_empty() || space.is_latent {
        return Ok(best);
    }
    let room = room(criterion, &best.theta)?;
    if room < 2.0 {
        return Ok(best);
    }
    let mut deeper = Space::clone(&space);
    floored
        .iter()
        .for_each(|&k| deeper.free[k].bounds.0 -= room);
    let is_inside = |at: &Candidate| {
        floored
            .iter()
            .all(|&k| at.theta[k] > best.theta[k] - room + 0.5)
    };
    let lowered = |step: usize| {
        let mut theta = best.theta.clone();
        floored.iter().for_each(|&k| theta[k] -= step as f64);
        theta
    };
    local.space = Rc::new(deeper);
    let ranked = local.rank(criterion, &[], (1..=room as usize).map(lowered))?;
    let start = ranked
        .first()
        .filter(|start| start.value > best.value + 2.0 && is_inside(start));
    let end = start
        .map(|start| local.optimise(criterion, &start.theta, &[]))
        .transpose()?;
    match end.flatten().filter(is_inside) {
        Some(end) => {
            criterion.packer.free.clone_from(&local.space.free);
            Ok(end)
        }
        None => {
            local.space = space;
            Ok(best)
        }
    }
}

/// The whole factors of e by which the noise at `theta` lies above rounding error.
fn room(criterion: &Criterion, theta: &[f64]) -> Result<f64> {
    let reference = criterion.reference();
    let covariance = reference.covariance(&criterion.packer.unpack(theta)?);
    let x = reference.problem.data.x.all();
    let noises = covariance.noise().variances(x).into_iter();
    let ratios = noises
        .zip(covariance.signal().variances(x))
        .map(|(noise, signal)| noise / signal);
    let rounding = ROUNDING_ERRORS * x.rows() as f64 * f64::EPSILON;
    Ok((ratios.fold(1.0, f64::min) / rounding).ln().floor())
}
