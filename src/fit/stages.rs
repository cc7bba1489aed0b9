//! Large data: search on a subset, then carry the best optima through larger ones to the whole.
//!
//! The search itself always runs on an exact solver, since an approximation is only good near the
//! values that its plan was chosen for. Each later stage plans afresh from the best values so far.

use std::f64::consts::SQRT_2;

use super::climber::{Candidate, Climber, steady_jitter};
use super::search::Search;
use super::{inducing, moves, periodogram};
use crate::model::Model;
use crate::objective::Automatic;
use crate::points::diagonal_order;
use crate::{Objective, Result, Solver};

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

/// The patches of neighbouring points in a subset.
const PATCHES: usize = 12;

pub(super) fn search(
    climber: &mut Climber,
    whole: &mut Objective,
    automatic: &Automatic,
) -> Result<Option<Candidate>> {
    let mut knobs = climber.knobs.clone();
    for cycle in &mut knobs.cycles {
        let free = &knobs.free[cycle.period];
        cycle.likely = periodogram::likely_periods(cycle, free, automatic.x, &automatic.residuals);
    }
    let mut optima: Vec<Candidate> = Vec::new();
    // Larger stages are left to the runs that also move inducing points.
    let most_rows = inducing::first_rows(whole).unwrap_or(usize::MAX);
    let mut earlier: Option<Objective> = None;
    for part in parts(whole, automatic).map(Some).chain([None]) {
        if !optima.is_empty() && part.as_ref().unwrap_or(&whole.model).sites.rows() > most_rows {
            break;
        }
        let theta = optima
            .first()
            .map_or_else(|| whole.initial(), |best| best.theta.clone());
        // A bound bends quite unlike the exact likelihood that the search began on.
        let is_alike =
            |stage: &Objective| stage.plan.is_lower_bound() == whole.plan.is_lower_bound();
        if let Some(mut earlier) = earlier.take().filter(is_alike) {
            climber.survey(&mut earlier, &theta)?;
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
            climber,
            objective,
            optima: Vec::new(),
        };
        carry(&mut search, &optima)?;
        if search.optima.is_empty() {
            search.run(&knobs)?;
        }
        search.seek_faint_signal(&knobs)?;
        if !search.optima.is_empty() {
            optima = search.optima;
        }
        if climber.is_stopped {
            break;
        }
        earlier = part;
    }
    Ok(optima.into_iter().next())
}

/// The models of the stages before the last. The first has an exact solver.
fn parts<'a>(whole: &Objective, automatic: &'a Automatic) -> impl Iterator<Item = Model> + use<'a> {
    let (model, n) = (whole.model.clone(), whole.model.sites.rows());
    let is_exact = whole.plan.is_exact();
    let small = (n <= SMALL && !is_exact).then(|| model.clone());
    let (first, growth) = match whole.plan.linear_cost(&model.expression) {
        Some(cost) => ((FIRST_LINEAR / cost).max(FIRST), GROWTH_LINEAR),
        None => (FIRST, GROWTH),
    };
    let subsets = std::iter::successors(Some(first), move |size| Some(size * growth))
        .take_while(move |size| n > SMALL && 3 * size <= 2 * n)
        .take_while(move |&size| size <= LARGE || size * GROWTH * GROWTH <= n)
        .map(move |size| model.subset(&subset(automatic, size)));
    let models = small.into_iter().chain(subsets).enumerate();
    models.map(move |(stage, mut model)| {
        if stage == 0 && !is_exact {
            model.settings.solver = Solver::Auto;
        }
        model
    })
}

/// Climbs from whichever of the `earlier` optima suits the present rows best.
fn carry(search: &mut Search, earlier: &[Candidate]) -> Result<()> {
    let knobs = search.climber.knobs;
    let mut starts: Vec<Vec<f64>> = Vec::new();
    for optimum in earlier {
        if starts.len() < CARRIED
            && starts
                .iter()
                .all(|s| knobs.distance(s, &optimum.theta) > 1.0)
        {
            starts.push(optimum.theta.clone());
        }
    }
    starts.extend(
        earlier
            .first()
            .into_iter()
            .flat_map(|best| moves::revived(knobs, &best.theta)),
    );
    if let Some(best) = earlier
        .first()
        .filter(|_| search.objective.plan.is_lower_bound())
    {
        starts.extend(moves::noisier(knobs, &best.theta));
    }
    let ranked = search
        .climber
        .rank(search.objective, &knobs.overall, starts)?;
    ranked
        .first()
        .map_or(Ok(()), |best| search.climb(&best.theta))
}

/// About `size` rows: half spread over all the data, for long scales, and half in patches of
/// neighbours, for short scales and the noise. They do not depend on the order of the rows.
fn subset(automatic: &Automatic, size: usize) -> Vec<usize> {
    let x = automatic.x;
    let units = deviations(automatic);
    let order = diagonal_order(x, &units);
    let mut places = even_places(size / 2, x.rows());
    for patch in 0..PATCHES {
        let middle = (2 * patch + 1) * x.rows() / (2 * PATCHES);
        let centre = order[middle];
        let squares = x.squared_distances(centre, &units);
        // Along one column, neighbours are also near in the order.
        let reach = if units.len() == 1 { size } else { x.rows() };
        let mut nearest =
            Vec::from_iter(middle.saturating_sub(reach)..x.rows().min(middle + reach));
        // Single precision makes ties of distances that differ only by the rounding of their units.
        let key = |&place: &usize| ((squares[order[place]] as f32).to_bits(), place);
        places.extend(
            &*nearest
                .select_nth_unstable_by_key(size / (2 * PATCHES), key)
                .0,
        );
    }
    places.sort_unstable();
    places.dedup();
    places.into_iter().map(|place| order[place]).collect()
}

/// About `size` rows spread over all the data, whatever their order.
pub(super) fn spread(automatic: &Automatic, size: usize) -> Vec<usize> {
    let order = diagonal_order(automatic.x, &deviations(automatic));
    let places = even_places(size, order.len());
    places.into_iter().map(|place| order[place]).collect()
}

/// Each column that varies, with its standard deviation.
fn deviations(automatic: &Automatic) -> Vec<(usize, f64)> {
    let deviation = |c: usize| Some((c, automatic.spread.extent(&[c])?.deviation));
    (0..automatic.x.columns()).filter_map(deviation).collect()
}

/// Up to `count` places among `rows`. Steps of an irrational fraction spread evenly, and keep time
/// with no cycle in the data.
fn even_places(count: usize, rows: usize) -> Vec<usize> {
    let place = |k: usize| ((k as f64 * SQRT_2).fract() * rows as f64) as usize;
    let mut places: Vec<usize> = (0..count).map(place).collect();
    places.sort_unstable();
    places.dedup();
    places
}
