//! Large data: search on a subset, then carry the best optima through larger ones to the whole.
//!
//! The search itself always runs on an exact solver, since an approximation is only good near the
//! values that its plan was chosen for. Each later stage plans afresh from the best values so far.

use super::local::{Candidate, LocalSearch, ROUGH};
use super::strategy::Search;
use super::{inducing, moves, subsets};
use crate::error::Result;
use crate::learn::objective::{Automatic, Criterion, Problem};
use crate::numeric::linalg::Lower;
use crate::numeric::simd;
use crate::solver::policy;

/// The optima carried from one stage to the next.
const CARRIED: usize = 3;

/// The nats a row by which the values for all rows may lose to a subset's own, on a subset.
const SLACK: f64 = 0.002;

/// The optima on the last stage, the best first. A `warm` start competes at every stage.
pub(super) fn search(
    local: &mut LocalSearch,
    whole: &mut Criterion,
    automatic: &Automatic,
    warm: Option<&[f64]>,
) -> Result<Vec<Candidate>> {
    let mut optima: Vec<Candidate> = Vec::new();
    let mut exact = None;
    let mut earlier: Option<Criterion> = None;
    // Larger stages are left to the runs that also move inducing points.
    let most_rows = inducing::first_rows(whole).unwrap_or(usize::MAX);
    let sizes = subset_sizes(whole)?.into_iter().map(Some).chain([None]);
    for (stage, size) in sizes.enumerate() {
        let problems = size.map(|size| subset(whole, automatic, size, stage));
        let rows = problems.as_deref().map_or(whole.rows(), rows_in);
        if local.is_stopped || (!optima.is_empty() && rows > most_rows) {
            break;
        }
        let theta = optima
            .first()
            .map_or_else(|| whole.initial(), |best| best.theta.clone());
        // A bound has quite another curvature than the exact likelihood that the search began on.
        let is_bound = |criterion: &Criterion| criterion.reference().plan.is_lower_bound();
        if let Some(mut earlier) = earlier
            .take()
            .filter(|stage| is_bound(stage) == is_bound(whole))
        {
            local.measure_hessian(&mut earlier, &theta)?;
        }
        let found = match problems {
            Some(problems) => {
                let part = earlier.insert(whole.on(problems, &theta)?);
                search_stage(local, part, automatic, &optima, warm)?
            }
            None => {
                whole.replan(&theta)?;
                whole.steady_jitter()?;
                search_stage(local, whole, automatic, &optima, warm)?
            }
        };
        if let Some(best) = found.first() {
            let is_exact = |criterion: &Criterion| criterion.reference().plan.is_exact();
            if earlier.as_ref().map_or(is_exact(whole), is_exact) {
                exact = Some(best.clone());
            }
            optima = found;
        } else if size.is_none() && !local.is_stopped {
            return Err(local.failure());
        }
    }
    let reference = whole.reference();
    let was_approximate = reference.problem.request.is_for_learning && !reference.plan.is_exact();
    if let (Some(last), Some(exact), true) = (optima.first(), &exact, was_approximate)
        && let Some(better) = confirm(local, whole, automatic, last, exact)?
    {
        optima = vec![better];
    }
    Ok(optima)
}

/// The Hessian of the log likelihood. On large data it is scaled up from a subset's.
pub(super) fn hessian(
    local: &mut LocalSearch,
    whole: &mut Criterion,
    automatic: &Automatic,
    theta: &[f64],
) -> Result<Option<Lower>> {
    if local.is_stopped {
        return Ok(None);
    }
    let Some(&size) = subset_sizes(whole)?.first() else {
        return local.hessian(whole, theta);
    };
    let mut part = whole.on(subset(whole, automatic, size, 0), theta)?;
    let mut hessian = local.hessian(&mut part, theta)?;
    if let Some(hessian) = &mut hessian {
        simd::scale(
            hessian.as_mut_slice(),
            whole.rows() as f64 / part.rows() as f64,
        );
    }
    Ok(hessian)
}

/// The rows of each stage before the last.
fn subset_sizes(whole: &Criterion) -> Result<Vec<usize>> {
    let reference = whole.reference();
    let covariance = reference.covariance(&whole.packer.unpack(&whole.initial())?);
    Ok(policy::subset_sizes(
        &reference.plan,
        &covariance,
        whole.rows(),
    ))
}

/// About `size` of this rank's rows: whole sets while they fit, or else a part of the first.
fn subset(whole: &Criterion, automatic: &Automatic, size: usize, stage: usize) -> Vec<Problem> {
    let reference = whole.reference();
    let mut problems = Vec::new();
    if reference.rows() > size {
        problems.push(reference.subset(&subsets::with_patches(automatic, size)));
    } else {
        let mut rows = 0;
        for set in &whole.sets.own {
            if rows + set.rows() <= size {
                rows += set.rows();
                problems.push(set.problem.clone());
            }
        }
    }
    if stage == 0 && !reference.plan.is_exact() {
        (problems.iter_mut()).for_each(|problem| problem.request = problem.request.exact());
    }
    problems
}

fn rows_in(problems: &[Problem]) -> usize {
    problems.iter().map(|problem| problem.data.rows()).sum()
}

/// The optima of `criterion`, from the `earlier` ones of a smaller stage or else by a whole search.
fn search_stage(
    local: &mut LocalSearch,
    criterion: &mut Criterion,
    automatic: &Automatic,
    earlier: &[Candidate],
    warm: Option<&[f64]>,
) -> Result<Vec<Candidate>> {
    let space = local.space.clone();
    let starts = carried(local, criterion, earlier, warm)?;
    let mut search = Search {
        local,
        objective: criterion,
        optima: Vec::new(),
    };
    starts
        .iter()
        .try_for_each(|start| search.optimise(&start.theta))?;
    if earlier.is_empty() || search.optima.is_empty() {
        search.run(&space, automatic)?;
    }
    search.seek_faint_signal(&space)?;
    Ok(search.optima)
}

/// Whichever of the `earlier` optima, or of some changes to the best, suit the present rows best.
fn carried(
    local: &mut LocalSearch,
    criterion: &mut Criterion,
    earlier: &[Candidate],
    warm: Option<&[f64]>,
) -> Result<Vec<Candidate>> {
    let space = local.space.clone();
    let mut starts: Vec<Vec<f64>> = Vec::new();
    for optimum in earlier {
        let is_apart = |start: &Vec<f64>| space.distance(start, &optimum.theta) > 1.0;
        if starts.len() < CARRIED && starts.iter().all(is_apart) {
            starts.push(optimum.theta.clone());
        }
    }
    if let Some(best) = earlier.first() {
        starts.extend(moves::revived(&space, &best.theta));
        if criterion.reference().plan.is_lower_bound() {
            starts.extend(moves::noisier(&space, &best.theta));
        }
    }
    starts.extend(warm.map(<[f64]>::to_vec));
    let mut ranked = local.rank(criterion, &space.overall, starts)?;
    let least = ranked.first().map_or(0.0, |best| best.value - local.margin);
    ranked.retain(|start| start.value >= least);
    Ok(ranked)
}

/// Values that suit an approximation may not suit the exact model. Where those of the `last` stage
/// lose on it to those of an `exact` one, learning goes on from there instead.
fn confirm(
    local: &mut LocalSearch,
    whole: &mut Criterion,
    automatic: &Automatic,
    last: &Candidate,
    exact: &Candidate,
) -> Result<Option<Candidate>> {
    let reference = whole.reference();
    let size = reference.problem.request.rows_to_check(reference.rows());
    let mut problem = reference.subset(&subsets::with_patches(automatic, size));
    problem.request = problem.request.exact();
    let mut part = whole.on(vec![problem], &exact.theta)?;
    let slack = SLACK * part.rows() as f64;
    let space = local.space.clone();

    let last = local
        .rank(&mut part, &space.overall, [last.theta.clone()])?
        .pop();
    let Some(exact) = local
        .rank(&mut part, &space.overall, [exact.theta.clone()])?
        .pop()
    else {
        return Ok(None);
    };
    if last.is_some_and(|last| last.value + slack > exact.value) {
        return Ok(None);
    }
    let best = local
        .optimise_within(ROUGH, &mut part, &exact.theta, &[])?
        .unwrap_or(exact);
    let on_all = local.rank(whole, &[], [best.theta])?.pop();
    Ok(on_all.map(|on_all| Candidate {
        stop: best.stop,
        ..on_all
    }))
}
