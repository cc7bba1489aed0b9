//! A cap or a floor that only cuts off one smooth function. Unlike a plateau's, the runs on it then say something of the
//! slopes beside them, and noise does not bias those that are left.

use super::plateau::Plateau;
use super::process;
use super::quantity::{MOST_LEARNT, Quantity, Role};
use super::readings::{Readings, latest_and_sampled};
use super::scale::Scale;
use crate::error::Result;
use crate::kernel::Noise;
use crate::tasks::search::Variable;
use crate::{GaussianProcess, Observations, Param};

/// The model in which `readings` under the `least` or over the `greatest` show only that the function passes them, if
/// that has more evidence than plateaus beside a model of the rest.
pub(super) fn learn(
    variables: &[Variable],
    readings: &Readings,
    (least, greatest): (f64, f64),
    role: Role,
) -> Result<Option<Quantity>> {
    // Both rivals get the bounds of a censored fit, or exact readings would favour the other.
    let signal = process::signal(variables, Param::auto().bounds(1e-10, 1e4), Param::auto());
    let gp = GaussianProcess::new(signal + Noise::new().variance(Param::auto().bounds(1e-7, 10.0)));
    let scale = Scale::straight(&readings.y);
    let intervals = |y: &[f64]| {
        let lower = |&y: &f64| {
            if y < least {
                f64::NEG_INFINITY
            } else {
                scale.at(y)
            }
        };
        let upper = |&y: &f64| {
            if y > greatest {
                f64::INFINITY
            } else {
                scale.at(y)
            }
        };
        Observations::between(
            &Vec::from_iter(y.iter().map(lower)),
            &Vec::from_iter(y.iter().map(upper)),
        )
    };
    let few = readings.select(&latest_and_sampled(readings.y.len(), MOST_LEARNT));
    let rest = few.between(least, greatest);
    if rest.y.is_empty() {
        return Ok(None);
    }
    let mut posterior = gp.fit_with(&few.x, &intervals(&few.y), process::one_run())?;

    let of_rest = gp.fit_with(&rest.x, &scale.apply(&rest.y), process::one_run())?;
    let plateaus = [
        Plateau::learn(variables, &few.negated(), -least)?,
        Plateau::learn(variables, &few, greatest)?,
    ];
    let of_plateaus: f64 = plateaus.iter().flatten().map(|own| own.evidence).sum();
    if posterior.log_marginal_likelihood() <= of_rest.log_marginal_likelihood() + of_plateaus {
        return Ok(None);
    }
    let gp = process::like(&gp, &posterior);
    if few.y.len() < readings.y.len() {
        let more = role.conditioned(readings);
        posterior = gp.condition(&more.x, &intervals(&more.y))?;
    }
    Ok(Some(Quantity {
        scale,
        gp,
        posterior,
        greatest,
    }))
}
