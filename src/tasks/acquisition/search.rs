//! The maximum of an acquisition in a box. Coordinates here run from 0 to 1 across the box.

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use std::cell::Cell;

use super::{Acquisition, Rule};
use crate::data::points::Points;
use crate::error::{Error, Result, check_count};
use crate::numeric::slices;
use crate::optim::{Lbfgs, Optimiser, Problem};

/// The points screened over the whole box, and those around the best data.
const SCATTERED: usize = 1024;
const NEARBY: usize = 256;

/// The best data, which the nearby points surround.
const INCUMBENTS: usize = 4;

/// The climbs from each of the two sets.
const CLIMBS: usize = 4;

pub(super) fn maximise(
    acquisition: &Acquisition,
    bounds: &[(f64, f64)],
    seed: u64,
) -> Result<Vec<f64>> {
    let columns = acquisition.posterior.model.x.columns();
    let remedy = "give one for each column of `x`";
    check_count("bounds", "pairs", bounds.len(), columns, remedy)?;
    let is_interval = |(lower, upper): &(f64, f64)| (0.0..f64::INFINITY).contains(&(upper - lower));
    if let Some(c) = bounds.iter().position(|pair| !is_interval(pair)) {
        let name = format!("bounds[{c}]");
        let problem = format!("is {:?}", bounds[c]);
        let remedy = "give two finite numbers, the lower first";
        return Err(Error::argument(name, problem, remedy));
    }
    let mut rng = StdRng::seed_from_u64(seed);
    let scattered = (0..SCATTERED)
        .map(|_| (0..columns).map(|_| rng.random()).collect())
        .collect();
    let nearby = nearby(acquisition, bounds, &mut rng)?;

    // The optimiser's tolerances are absolute, which suits a logarithm but not the units of y.
    let unit = Cell::new(match acquisition.rule {
        Rule::Improvement { .. } => 1.0,
        _ => acquisition.spread,
    });
    let function = |place: &[f64], slope: &mut [f64]| {
        let x = points(bounds, &[place.to_vec()]);
        let (values, gradient) = acquisition.slopes_at(&x)?;
        for ((slope, by_x), (lower, upper)) in slope.iter_mut().zip(gradient).zip(bounds) {
            *slope = by_x * (upper - lower) / unit.get();
        }
        Ok(values[0] / unit.get())
    };
    let cube = vec![(0.0, 1.0); columns];
    let optimiser = Lbfgs::new().max_step(0.1).max_iterations(100);
    let mut best = f64::NEG_INFINITY;
    let mut place = Vec::new();
    for candidates in [scattered, nearby] {
        let values = acquisition.values_at(&points(bounds, &candidates))?;
        if let (Rule::Own(_), true) = (&acquisition.rule, place.is_empty()) {
            unit.set(
                Some(values.std(0.0))
                    .filter(|spread| spread.is_normal())
                    .unwrap_or(1.0),
            );
        }
        for start in highest(values, CLIMBS) {
            let problem = Problem::maximise(function, &candidates[start]).bounds(&cube);
            let outcome = optimiser.solve(problem)?;
            if outcome.value > best {
                best = outcome.value;
                place = outcome.point;
            }
        }
    }
    Ok(points(bounds, &[place]).as_slice().to_vec())
}

/// Places around the best data, from a third of the box away to a hundred-thousandth. Late in a
/// search the acquisition peaks there, too narrowly for scattered points to find.
fn nearby(
    acquisition: &Acquisition,
    bounds: &[(f64, f64)],
    rng: &mut StdRng,
) -> Result<Vec<Vec<f64>>> {
    let model = &acquisition.posterior.model;
    let heights = match model.family().is_normal() {
        true => model.y.values.clone(),
        false => acquisition
            .posterior
            .predict_mean(&model.x.view())?
            .to_vec(),
    };
    let rows = highest(heights.iter().map(|y| acquisition.sign * y), INCUMBENTS);
    let around = |&row: &usize| {
        let reach = 10_f64.powf(rng.random_range(-5.0..-0.5));
        let coordinate = |(c, (lower, upper)): (usize, &(f64, f64))| {
            let width = (upper - lower).max(f64::MIN_POSITIVE);
            let centre = (model.x.column(c)[row] - lower) / width;
            (centre + rng.random_range(-reach..reach)).clamp(0.0, 1.0)
        };
        bounds.iter().enumerate().map(coordinate).collect()
    };
    Ok(rows.iter().cycle().take(NEARBY).map(around).collect())
}

/// The indices of the `count` highest values.
fn highest(values: impl IntoIterator<Item = f64>, count: usize) -> Vec<usize> {
    let mut order = slices::order(values.into_iter().map(|value| -value));
    order.truncate(count);
    order
}

/// The `places` in the units of `x`.
fn points(bounds: &[(f64, f64)], places: &[Vec<f64>]) -> Points {
    let column = |(c, &(lower, upper)): (usize, &(f64, f64))| {
        (places.iter()).map(move |place| (lower + place[c] * (upper - lower)).min(upper))
    };
    let values = bounds.iter().enumerate().flat_map(column).collect();
    Points::from_columns(values, bounds.len())
}
