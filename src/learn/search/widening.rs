//! The allowance for having learnt the hyperparameters from few rows.
//!
//! Fitting γ parameters to ν rows lowers the apparent variance by a share γ/ν, and their errors
//! raise the true one by as much again (Akaike's final prediction error). Here γ counts the
//! directions that the data determine (MacKay 1992), and ν is the rows less the mean's
//! coefficients.

use crate::error::Result;
use crate::learn::objective::Criterion;
use crate::numeric::linalg::{Lower, symmetric_eigen};

/// A direction counts as half learnt where the log likelihood has this curvature.
const HALF_LEARNT: f64 = 0.5;

/// Where no curvature is measured, half of the parameters count as learnt, but no fewer than these.
/// That keeps the bands of short forecasts as wide as their errors.
const FEW_PARAMETERS: f64 = 4.0;

/// Akaike's 2, and 1 more for the choice among optima and for errors that are not quite normal.
const COST: f64 = 3.0;

/// With these rows added and this limit, a handful of rows still gives a useful band.
const EXTRA_ROWS: f64 = 3.0;
const MOST: f64 = 10.0;

/// The factor exp(3γ/(ν + 3)) on the variances, where `freedom` is ν. γ comes from the `hessian` of
/// the log likelihood, if that was measured.
pub(super) fn factor(criterion: &Criterion, hessian: Option<&Lower>, freedom: f64) -> Result<f64> {
    let free = &criterion.packer.free;
    let (of_mean, others): (Vec<usize>, Vec<usize>) = (0..free.len())
        .filter(|&k| !free[k].is_held())
        .partition(|&k| criterion.model.places.mean.contains(&free[k].index));
    // Predictions hold the errors of a mean's parameters already, which leaves the first share.
    let learnt = determined(hessian, &others)? + determined(hessian, &of_mean)? / COST;
    Ok((COST * learnt / (freedom + EXTRA_ROWS)).exp().min(MOST))
}

/// Σ λ/(λ + ½), over the curvatures λ among the parameters at these `places`.
fn determined(hessian: Option<&Lower>, places: &[usize]) -> Result<f64> {
    let Some(hessian) = hessian.filter(|_| !places.is_empty()) else {
        let count = places.len() as f64;
        return Ok(count.min(FEW_PARAMETERS).max(0.5 * count));
    };
    let own = Lower::from_fn(places.len(), |i, j| hessian[(places[i], places[j])]);
    let curvatures = symmetric_eigen(&own)?.0.abs();
    Ok((&curvatures / (&curvatures + HALF_LEARNT)).sum())
}
