//! The model of a quantity that has to be right all over the space, and in its own units.

use super::process;
use super::readings::Readings;
use super::scale::Scale;
use crate::error::Result;
use crate::numeric::slices;
use crate::tasks::search::Variable;
use crate::{GaussianProcess, Param, Posterior};

/// The factor by which the straight scale must have the lesser square error to replace a curve that has more evidence.
const CURVE_LENIENCE: f64 = 1.2;

/// The process with the mean, the priors and the widening of any default fit. Those of a search expect little noise, and
/// poor values wherever nothing is known.
pub(super) fn process(variables: &[Variable]) -> GaussianProcess {
    process::with_priors(variables, Param::auto(), Param::auto(), Param::auto())
}

/// Its fit to some `readings`: on the straight scale, or on any `curve` that has more evidence and predicts about as well.
pub(super) fn fit(
    gp: &GaussianProcess,
    readings: &Readings,
    curve: Option<Scale>,
) -> Result<(Scale, Posterior)> {
    let Readings { x, y } = readings;
    let on = |scale: Scale| gp.fit_with(x, &scale.apply(y), process::one_run());
    let straight = Scale::straight(y);
    let plain = on(straight)?;
    let Some(curve) = curve else {
        return Ok((straight, plain));
    };
    let curved = on(curve)?;
    let is_likelier = curved.log_marginal_likelihood() + curve.log_weight(y)
        > plain.log_marginal_likelihood() + straight.log_weight(y);
    // Evidence rewards a close fit to a plateau, whatever that costs elsewhere in the values' own units.
    let is_accurate =
        square_error(curve, &curved, y)? < CURVE_LENIENCE * square_error(straight, &plain, y)?;
    Ok(match is_likelier && is_accurate {
        true => (curve, curved),
        false => (straight, plain),
    })
}

/// That of a `posterior` on some `scale` at each value of `y`, from the others, in shares of their size.
fn square_error(scale: Scale, posterior: &Posterior, y: &[f64]) -> Result<f64> {
    let ends = slices::ends(&posterior.targets().to_vec());
    let size = slices::largest(y).max(f64::MIN_POSITIVE);
    let square = |(z, y): (f64, &f64)| (scale.invert_beside(ends, z) / size - y / size).powi(2);
    let means = posterior.leave_one_out()?.mean;
    Ok(means.into_iter().zip(y).map(square).sum())
}
