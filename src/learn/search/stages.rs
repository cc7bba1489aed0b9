//! Large data: search on a subset, then carry the best optima through larger ones to the whole.
//!
//! The search itself always runs on an exact solver, since an approximation is only good near the
//! values that its plan was chosen for. Each later stage plans afresh from the best values so far.

use super::local::{Candidate, LocalSearch, ROUGH, steady_jitter};
use super::search::Search;
use super::{inducing, moves, subsets};
use crate::error::Result;
use crate::learn::objective::{Automatic, Objective};
use crate::model::Model;
use crate::solver::Solver;

/// Data up to this size are searched whole.
const SMALL: usize = 1000;

/// The rows of the first subset, and the factor by which each later one is larger.
const FIRST: usize = 600;
const GROWTH: usize = 3;

/// Solvers for more rows than this take linear time, so a subset saves little unless it is small.
const LARGE: usize = 10_000;

/// The first rows, over the cost of one, and their growth, for an exact solver in linear time.
const FIRST_LINEAR: usize = LARGE;
const GROWTH_LINEAR: usize = 10;

/// The optima carried from one stage to the next.
const CARRIED: usize = 3;

/// Up to this many rows `Solver::Auto` learns exactly. On more, it does so only for subsets up to
/// the second size, and checks the result on one of the third.
const EXACT: [usize; 3] = [6000, 2000, 5000];

/// The nats a row by which the values for all rows may lose to a subset's own, on a subset.
const SLACK: f64 = 0.002;

/// The rows past which a search for `model` is on an approximation, if it ever is.
pub(super) fn most_exact(model: &Model, is_plain: bool) -> Option<usize> {
    let n = model.rows();
    let settings = &model.settings;
    let may_approximate = !settings.memory_limit.fits((n, n)) || (n > EXACT[0] && !is_plain);
    (settings.solver == Solver::Auto && model.family().is_normal() && may_approximate)
        .then_some(EXACT[1])
}

/// Values that suit an approximation may not suit the exact model. Where those of the `last` stage
/// lose on it to those of an `exact` one, learning goes on from there instead.
fn confirm(
    local: &mut LocalSearch,
    whole: &mut Objective,
    automatic: &Automatic,
    [last, exact]: [&Candidate; 2],
) -> Result<Option<Candidate>> {
    let mut model = whole.model.subset(&subsets::with_patches(
        automatic,
        EXACT[2]
            .min(whole.model.settings.memory_limit.side(2))
            .min(whole.model.rows()),
    ));
    model.settings.most_exact = None;
    let slack = SLACK * model.rows() as f64;
    let space = local.space.clone();
    let mut objective = Objective::around(model, whole.packer.clone(), &exact.theta)?;
    steady_jitter(&mut objective)?;
    let mut score = |at: &Candidate| {
        local
            .rank(&mut objective, &space.overall, [at.theta.clone()])
            .map(|mut ranked| ranked.pop())
    };
    let (last, Some(exact)) = (score(last)?, score(exact)?) else {
        return Ok(None);
    };
    if last.is_some_and(|last| last.value + slack > exact.value) {
        return Ok(None);
    }
    let best = local
        .optimise_within(ROUGH, &mut objective, &exact.theta, &[])?
        .unwrap_or(exact);
    Ok(local
        .rank(whole, &[], [best.theta])?
        .pop()
        .map(|on_all| Candidate {
            stop: best.stop,
            ..on_all
        }))
}

/// The optima on the last stage, the best first. A `warm` start competes at every stage.
pub(super) fn search(
    local: &mut LocalSearch,
    whole: &mut Objective,
    automatic: &Automatic,
    warm: Option<&[f64]>,
) -> Result<Vec<Candidate>> {
    let space = local.space.clone();
    let mut optima: Vec<Candidate> = Vec::new();
    // Larger stages are left to the runs that also move inducing points.
    let most_rows = inducing::first_rows(whole).unwrap_or(usize::MAX);
    let (mut earlier, mut exact): (Option<Objective>, _) = (None, None);
    for part in parts(whole, automatic).map(Some).chain([None]) {
        if !optima.is_empty() && part.as_ref().unwrap_or(&whole.model).rows() > most_rows {
            break;
        }
        let theta = optima
            .first()
            .map_or_else(|| whole.initial(), |best| best.theta.clone());
        // A bound has quite another curvature than the exact likelihood that the search began on.
        let is_alike =
            |stage: &Objective| stage.plan.is_lower_bound() == whole.plan.is_lower_bound();
        if let Some(mut earlier) = earlier.take().filter(is_alike) {
            local.measure_hessian(&mut earlier, &theta)?;
        }
        let mut part = part
            .map(|model| Objective::around(model, whole.packer.clone(), &theta))
            .transpose()?;
        if part.is_none() {
            whole.replan(&theta)?;
        }
        let objective = part.as_mut().unwrap_or(whole);
        steady_jitter(objective)?;
        let mut search = Search {
            local,
            objective,
            optima: Vec::new(),
        };
        carry(&mut search, &optima, warm)?;
        if optima.is_empty() || search.optima.is_empty() {
            search.run(&space, automatic)?;
        }
        search.seek_faint_signal(&space)?;
        let has_failed = search.optima.is_empty();
        if !has_failed {
            if search.objective.plan.is_exact() {
                exact = search.optima.first().cloned();
            }
            optima = search.optima;
        }
        if local.is_stopped {
            break;
        }
        if has_failed && part.is_none() {
            return Err(local.failure());
        }
        earlier = part;
    }
    if let (Some(last), Some(exact), Some(_)) =
        (optima.first(), &exact, whole.model.settings.most_exact)
        && !whole.plan.is_exact()
        && let Some(better) = confirm(local, whole, automatic, [last, exact])?
    {
        optima = vec![better];
    }
    Ok(optima)
}

/// An exact objective on few enough rows to be evaluated freely, unless `whole` is one.
pub(super) fn small(
    whole: &Objective,
    automatic: &Automatic,
    theta: &[f64],
) -> Result<Option<Objective>> {
    let Some(model) = parts(whole, automatic).next() else {
        return Ok(None);
    };
    let mut objective = Objective::around(model, whole.packer.clone(), theta)?;
    steady_jitter(&mut objective)?;
    Ok(Some(objective))
}

/// The models of the stages before the last. The first has an exact solver.
fn parts<'a>(whole: &Objective, automatic: &'a Automatic) -> impl Iterator<Item = Model> + use<'a> {
    let model = whole.model.clone();
    let n = whole.model.rows();
    let is_exact = whole.plan.is_exact();
    let small = (n <= SMALL && !is_exact).then(|| model.clone());
    let (first, growth) = match whole
        .covariance(&whole.initial())
        .ok()
        .and_then(|start| whole.plan.linear_cost(&start))
    {
        Some(cost) => ((FIRST_LINEAR / cost).max(FIRST), GROWTH_LINEAR),
        None => (FIRST, GROWTH),
    };
    let subsets = std::iter::successors(Some(first), move |size| Some(size * growth))
        .take_while(move |size| n > SMALL && 3 * size <= 2 * n)
        .take_while(move |&size| size <= LARGE || size * GROWTH * GROWTH <= n)
        .map(move |size| model.subset(&subsets::with_patches(automatic, size)));
    let models = small.into_iter().chain(subsets).enumerate();
    models.map(move |(stage, mut model)| {
        if stage == 0 && !is_exact {
            model.settings.solver = Solver::Auto;
        }
        model
    })
}

/// Climbs from whichever of the `earlier` optima suits the present rows best.
fn carry(search: &mut Search, earlier: &[Candidate], warm: Option<&[f64]>) -> Result<()> {
    let space = &*search.local.space.clone();
    let mut starts: Vec<Vec<f64>> = Vec::new();
    for optimum in earlier {
        if starts.len() < CARRIED
            && starts
                .iter()
                .all(|s| space.distance(s, &optimum.theta) > 1.0)
        {
            starts.push(optimum.theta.clone());
        }
    }
    starts.extend(
        earlier
            .first()
            .into_iter()
            .flat_map(|best| moves::revived(space, &best.theta)),
    );
    if let Some(best) = earlier
        .first()
        .filter(|_| search.objective.plan.is_lower_bound())
    {
        starts.extend(moves::noisier(space, &best.theta));
    }
    starts.extend(warm.map(<[f64]>::to_vec));
    let ranked = search
        .local
        .rank(search.objective, &space.overall, starts)?;
    let least = ranked
        .first()
        .map_or(0.0, |best| best.value - search.local.margin);
    ranked
        .iter()
        .take_while(|start| start.value >= least)
        .try_for_each(|start| search.optimise(&start.theta))
}
