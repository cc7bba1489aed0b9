//! The maximum of an acquisition over a space of `variable`s.
//!
//! It screens places from all over the `region`, and more around the best data. Late in a search the
//! acquisition peaks there, too narrowly for scattered places to find. Local optimisation then starts
//! from the best few of each set. Any `limits` make the region a `polytope`.

mod limits;
mod polytope;
mod region;
mod rounding;
mod variable;

use ndarray::{Array1, aview_mut1};
use rand::rngs::StdRng;

use crate::error::Result;
use crate::numeric::slices;
use crate::optim::{Lbfgs, Optimiser, Problem};
use variable::Kind;

pub(crate) use limits::{Limit, Limits};
pub(crate) use region::{Place, Region, spread_apart, square_distance};
pub(crate) use rounding::Rounding;
pub use variable::Variable;

/// The longest step of the local optimisation, as a share of each range.
const LONGEST_STEP: f64 = 0.1;

/// How promising a place is.
pub(crate) trait Criterion {
    /// Whether a difference of 1 means the same in any units of y.
    fn is_logarithm(&self) -> bool;

    fn values(&self, places: &[Place]) -> Result<Array1<f64>>;

    fn value_and_gradient(&self, place: &[f64]) -> Result<(f64, Array1<f64>)>;
}

/// How hard to look.
pub(crate) struct Effort {
    /// The places screened over the whole region.
    pub(crate) scattered: usize,
    /// Those screened around the best data.
    pub(crate) nearby: usize,
    /// The least distance from those data, as a share of each range.
    pub(crate) least_reach: f64,
    /// The local optimisations from each of the two sets.
    pub(crate) starts: usize,
    /// The gain and the iterations at which each one stops.
    pub(crate) tolerance: f64,
    pub(crate) iterations: usize,
}

pub(crate) struct Maximum {
    pub(crate) place: Place,
    pub(crate) value: f64,
}

/// The free place where `criterion` is greatest, if the region has any. The `incumbents` are the places
/// of the best data.
pub(crate) fn maximise(
    criterion: &impl Criterion,
    region: &Region,
    incumbents: &[Place],
    effort: &Effort,
    rng: &mut StdRng,
) -> Result<Option<Maximum>> {
    let scattered = region.scattered(effort.scattered, rng);
    let nearby = region.around(incumbents, effort.nearby, effort.least_reach, rng);
    // The optimiser's tolerances are absolute, which suits a logarithm but not the units of y.
    let mut unit = criterion.is_logarithm().then_some(1.0);
    let mut found = Vec::new();
    for places in [scattered, nearby].iter().filter(|set| !set.is_empty()) {
        let values = criterion.values(places)?;
        let spread = Some(values.std(0.0)).filter(|spread| spread.is_normal());
        let unit = *unit.get_or_insert(spread.unwrap_or(1.0));
        for &start in slices::order(-values).iter().take(effort.starts) {
            found.push(places[start].clone());
            found.push(match region.has_limits() {
                true => ascend(criterion, unit, region, &places[start], effort)?,
                false => optimise(criterion, unit, region, &places[start], effort)?,
            });
        }
    }
    found.retain(|place| region.is_free(place));
    if found.is_empty() {
        return Ok(None);
    }
    let values = criterion.values(&found)?;
    let rated = found
        .into_iter()
        .zip(values)
        .map(|(place, value)| Maximum { place, value });
    Ok(rated.max_by(|a, b| a.value.total_cmp(&b.value)))
}

/// Uphill from `start` within any limits, by steps along the gradient that are brought back to them. Their length
/// follows the curvature along the last one (Barzilai and Borwein, 1988).
fn ascend(
    criterion: &impl Criterion,
    unit: f64,
    region: &Region,
    start: &[f64],
    effort: &Effort,
) -> Result<Place> {
    let bounds = region.bounds(start, &[Kind::Category]);
    let free = Array1::from_iter(bounds.iter().map(|(lower, upper)| f64::from(lower < upper)));
    let mut place = Array1::from(start.to_vec());
    let (mut value, mut gradient) = criterion.value_and_gradient(start)?;
    let mut length = f64::MAX;
    for _ in 0..effort.iterations {
        let direction = &gradient * &free;
        length = length.min(LONGEST_STEP / direction.dot(&direction).sqrt().max(f64::MIN_POSITIVE));
        let moved = region.snapped(&(&place + length * direction).to_vec());
        let Some(next) = moved.filter(|next| *next != place.to_vec()) else {
            break;
        };
        let (next_value, next_gradient) = criterion.value_and_gradient(&next)?;
        if next_value <= value {
            length /= 4.0;
            continue;
        }
        let step = Array1::from(next.clone()) - &place;
        let curvature = step.dot(&(&gradient - &next_gradient));
        length = if curvature > 0.0 {
            step.dot(&step) / curvature
        } else {
            4.0 * length
        };
        let gain = (next_value - value) / unit;
        place = next.into();
        value = next_value;
        gradient = next_gradient;
        if gain < effort.tolerance {
            break;
        }
    }
    Ok(place.to_vec())
}

/// Uphill from `start` in the numbers, and then in the real ones with the whole ones rounded.
fn optimise(
    criterion: &impl Criterion,
    unit: f64,
    region: &Region,
    start: &[f64],
    effort: &Effort,
) -> Result<Place> {
    let function = |place: &[f64], by_place: &mut [f64]| {
        let (value, gradient) = criterion.value_and_gradient(place)?;
        aview_mut1(by_place).assign(&(gradient / unit));
        Ok(value / unit)
    };
    let optimiser = Lbfgs::new()
        .max_step(LONGEST_STEP)
        .value_tolerance(effort.tolerance)
        .max_iterations(effort.iterations);
    let holding = |held: &[Kind], start: &[f64]| {
        let bounds = region.bounds(start, held);
        let outcome = optimiser.solve(Problem::maximise(function, start).bounds(&bounds))?;
        Ok(region.snapped(&outcome.point).unwrap_or(outcome.point))
    };
    let place = holding(&[Kind::Category], start)?;
    match region.has_integers() {
        true => holding(&[Kind::Category, Kind::Integer], &place),
        false => Ok(place),
    }
}
