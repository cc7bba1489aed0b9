//! Whether there is any noise at all.
//!
//! The default prior of the noise keeps a few noisy rows from being interpolated, and so would take
//! a few exact ones for noisy. So "there is no noise" is a second model, with a prior chance of its
//! own, and the more probable of the two is kept.

use std::rc::Rc;

use super::local::{Candidate, LocalSearch};
use super::space::Space;
use crate::error::Result;
use crate::learn::objective::Criterion;
use crate::numeric::linalg::Lower;

/// The logarithm of the prior odds of no noise, against noise within a few factors of e of its
/// estimate.
const PRIOR_ODDS: f64 = -3.0;

/// Over this curvature of the log likelihood, noise has been seen too often to be in doubt.
const PLAINLY_THERE: f64 = 5.0;

/// The most variances of noise that are also weighed one at a time.
const MOST_APART: usize = 4;

/// The optimum with some of the noise on its floor, if that is more probable than `best`, where the
/// likelihood has this `hessian`. Tied rows add their `evidence`.
pub(super) fn weigh(
    local: &mut LocalSearch,
    criterion: &mut Criterion,
    best: &Candidate,
    hessian: &Lower,
    evidence: f64,
) -> Result<Option<Candidate>> {
    let space = local.space.clone();
    let is_in_doubt = |&k: &usize| {
        let free = &space.free[k];
        free.has_weak_prior()
            && best.theta[k] > free.bounds.0
            && hessian[(k, k)].abs() < PLAINLY_THERE
    };
    let doubtful = Vec::from_iter(space.noises.iter().copied().filter(is_in_doubt));
    if doubtful.is_empty() || space.is_latent || evidence == f64::NEG_INFINITY {
        return Ok(None);
    }
    let mut choices = vec![&doubtful[..]];
    if (2..=MOST_APART).contains(&doubtful.len()) {
        choices.extend(doubtful.chunks(1));
    }
    // What a model without noise must reach.
    let mut bar = Candidate {
        value: best.value - PRIOR_ODDS - evidence,
        ..best.clone()
    };
    let mut has_exact = false;
    for noises in choices {
        if let Some(exact) = without(local, criterion, noises, &bar)? {
            bar = exact;
            has_exact = true;
        }
    }
    if !has_exact {
        return Ok(None);
    }
    Ok(local
        .rank(criterion, &[], [bar.theta])?
        .pop()
        .map(|scored| Candidate {
            stop: bar.stop,
            ..scored
        }))
}

/// The optimum with these `noises` held on their floor and without their priors, if it passes `bar`.
fn without(
    local: &mut LocalSearch,
    criterion: &mut Criterion,
    noises: &[usize],
    bar: &Candidate,
) -> Result<Option<Candidate>> {
    let space = local.space.clone();
    let mut exact = Space::clone(&space);
    noises.iter().for_each(|&k| exact.free[k].hold_on_floor());
    criterion.packer.free.clone_from(&exact.free);
    local.space = Rc::new(exact);

    // A term that had left its job to the noise has faded, and only a fresh start brings it back.
    let mut fresh = criterion.initial();
    space.noises.iter().for_each(|&k| fresh[k] = bar.theta[k]);
    let mut found: Option<Candidate> = None;
    for start in [bar.theta.clone(), fresh] {
        let end = local.optimise(criterion, &start, found.as_slice())?;
        let rival = found.as_ref().unwrap_or(bar);
        found = end.filter(|end| end.value > rival.value).or(found);
    }
    criterion.packer.free.clone_from(&space.free);
    local.space = space;
    Ok(found)
}
