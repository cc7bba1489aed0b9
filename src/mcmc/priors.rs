//! A proper prior for every free parameter that has none, from the data's own scales.

use std::sync::Arc;

use crate::error::{Error, Result};
use crate::model::Model;
use crate::objective::{Automatic, Free, Packer};
use crate::param::Param;
use crate::parameter::{Parameters, Role};
use crate::prior::Prior;
use crate::slices;

/// Standard deviations of `theta`.
const VARIANCE_SPREAD: f64 = 2.5;
const NOISE_SPREAD: f64 = 3.0;
const SPREAD: f64 = 2.0;

/// The median and the least noise, relative to one that would explain all of y. Exact data would
/// otherwise push the noise down to where the likelihood is only rounding error.
const NOISE_MEDIAN: f64 = 0.1;
const NOISE_FLOOR: f64 = 1e-10;

/// `model` with a prior on every free parameter.
pub(super) fn complete(mut model: Model) -> Result<Model> {
    let automatic = Automatic::new(&model)?;
    let has_no_scale = model.family().is_normal()
        && slices::are_equal(&model.y.values, slices::rounding(&model.y.values));
    let mut parameters = Parameters::clone(&model.parameters);
    for free in Packer::new(&automatic).free {
        let parameter = &model.parameters[free.index];
        *parameters.param_mut(free.index) = match (parameter.param.bounds, free.prior) {
            (Some((lower, upper)), _) if lower == upper => Param::fixed(lower),
            (_, Some(_)) => continue,
            _ if parameter.role == Role::Variance && has_no_scale => {
                let problem = "has no prior, and constant targets give no scale for one";
                let remedy = "give it a `Prior`, or fix it";
                return Err(Error::argument(&parameter.name, problem, remedy));
            }
            _ => with_prior(&automatic, &free),
        };
    }
    if !parameters.iter().any(|parameter| parameter.is_free()) {
        let (problem, remedy) = ("has no free parameter to sample", "use `condition`");
        return Err(Error::argument("kernel", problem, remedy));
    }
    model.parameters = Arc::new(parameters);
    Ok(model)
}

fn with_prior(automatic: &Automatic, free: &Free) -> Param {
    let parameter = &automatic.parameters[free.index];
    let (param, centre) = (parameter.param, free.clamp(free.typical));
    match parameter.role {
        Role::Variance if automatic.is_noise(free.index) => {
            let centre = free.clamp(free.typical + NOISE_MEDIAN.ln());
            with_floor(param, NOISE_FLOOR * free.typical.exp())
                .prior(Prior::log_normal(centre, NOISE_SPREAD))
        }
        Role::Variance => param.prior(Prior::log_normal(centre, VARIANCE_SPREAD)),
        Role::Length | Role::Period => {
            // The gap between points stays within two deviations, however many there are.
            let extent = automatic.extent(free.index);
            let to_gap = extent.map_or(0.0, |extent| free.typical - extent.gap.ln());
            param.prior(Prior::log_normal(centre, SPREAD.max(0.5 * to_gap)))
        }
        Role::Shape => param.prior(Prior::log_normal(centre, SPREAD)),
        Role::Real | Role::Centre => param.prior(Prior::normal(centre, SPREAD)),
    }
}

/// Closes an open lower side at `floor`.
fn with_floor(param: Param, floor: f64) -> Param {
    let (lower, upper) = param.bounds.unwrap_or((0.0, f64::INFINITY));
    if lower > 0.0 || upper <= floor {
        return param;
    }
    let value = param.value.map(|value| value.max(floor));
    Param { value, ..param }.bounds(floor, upper)
}
