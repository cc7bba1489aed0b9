//! The model of a quantity that has to be right all over the space, and in its own units.

use super::process;
use super::readings::Readings;
use super::scale::Scale;
use crate::error::Result;
use crate::numeric::slices;
use crate::tasks::search::Variable;
use crate::{FitOptions, GaussianProcess, Param, Posterior};

/// The factor by which the straight scale must have the lesser square error to replace a curve that has more evidence.
const CURVE_LENIENCE: f64 = 1.2;

/// The least share of the rows that a search leaves outside its crowds.
const UNCROWDED: f64 = 0.25;

/// The process with the mean, the priors and the widening of any default fit: those of a search expect little noise,
/// and poor values wherever nothing is known. It is fitted to the `readings` on the straight scale, or on the `curve`
/// if that has more evidence and predicts about as well.
pub(super) fn fit(
    variables: &[Variable],
    readings: &Readings,
    curve: Scale,
    options: fn() -> FitOptions<'static>,
) -> Result<(GaussianProcess, (Scale, Posterior))> {
    // The noise term holds fine detail too, and a repeat that agrees is no evidence against that.
    let without_copies = readings.without_copies();
    let distinct = without_copies.as_ref().unwrap_or(readings);
    let Readings { x, y } = distinct;
    let signal = process::signal(variables, Param::auto(), Param::auto());
    let with_least_noise = |least: f64| process::with_noise(signal.clone(), Param::auto(), least);
    let gp = with_least_noise(0.0);
    // Rounding hides noise only among near points, and a space of categories alone has none.
    let has_numbers = variables.iter().any(|own| !own.is_category());
    let step = if has_numbers { distinct.step() } else { 0.0 };
    let on = |scale: Scale| {
        let z = scale.apply(y);
        let of_rounding = slices::median(y.iter().map(|&y| scale.width(y, step))).powi(2) / 12.0;
        let free = gp.fit_with(x, &z, options())?;
        match hides_rounding(&free, of_rounding)? {
            true => with_least_noise(of_rounding).fit_with(x, &z, options()),
            false => Ok(free),
        }
    };
    let straight = Scale::straight(y);
    let plain = on(straight)?;
    if !curve.is_curved {
        return Ok((gp, (straight, plain)));
    }
    let curved = on(curve)?;
    let is_likelier = curved.log_marginal_likelihood() + curve.log_weight(y)
        > plain.log_marginal_likelihood() + straight.log_weight(y);
    // Evidence rewards a close fit to a plateau, whatever that costs elsewhere in the values' own units.
    let is_accurate =
        square_error(curve, &curved, y)? < CURVE_LENIENCE * square_error(straight, &plain, y)?;
    Ok(match is_likelier && is_accurate {
        true => (gp, (curve, curved)),
        false => (gp, (straight, plain)),
    })
}

/// Whether a `posterior` has less noise than the variance `of_rounding`, although it cannot predict its rows that well.
/// Near points round alike, so a crowd of them passes for exact. Whole numbers that are exact can be predicted.
fn hides_rounding(posterior: &Posterior, of_rounding: f64) -> Result<bool> {
    if posterior.parameter("noise.variance")? >= of_rounding {
        return Ok(false);
    }
    let errors = &posterior.leave_one_out()?.mean - &posterior.targets();
    Ok(errors.dot(&errors) > UNCROWDED * errors.len() as f64 * of_rounding)
}

/// The sum of the squared leave-one-out errors of a `posterior` on some `scale`, in shares of the size of `y`.
fn square_error(scale: Scale, posterior: &Posterior, y: &[f64]) -> Result<f64> {
    let ends = slices::ends(&posterior.targets().to_vec());
    let size = slices::largest(y).max(f64::MIN_POSITIVE);
    let left_out = posterior.leave_one_out()?;
    let square = |((&z, deviation), y): ((&f64, f64), &f64)| {
        (scale.invert_beside(ends, z, deviation, 0.0) / size - y / size).powi(2)
    };
    Ok((left_out
        .mean
        .iter()
        .zip(left_out.deviation())
        .zip(y)
        .map(square))
    .sum())
}
