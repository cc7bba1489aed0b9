//! The allowance for having learnt the hyperparameters from few rows.
//!
//! Fitting γ parameters to ν rows lowers the apparent variance by a share γ/ν, and their errors
//! raise the true one by as much again (Akaike's final prediction error). Here γ counts the
//! directions that the data determine (MacKay 1992), and ν is the rows less the mean's
//! coefficients.

use crate::error::Result;
use crate::model::Model;
use crate::numeric::linalg::{Lower, symmetric_eigen};

/// A direction counts as half learnt where the log likelihood has this curvature.
const HALF_LEARNT: f64 = 0.5;

/// Akaike's 2, and 1 more for the choice among optima and for errors that are not quite normal.
const COST: f64 = 3.0;

/// With these rows added and this limit, a handful of rows still gives a useful band.
const EXTRA_ROWS: f64 = 3.0;
const MOST: f64 = 10.0;

/// The factor exp(3γ/(ν + 3)) on the variances of `model`, given the `hessian` of its log
/// likelihood.
pub(super) fn factor(model: &Model, hessian: &Lower) -> Result<f64> {
    let curvatures = symmetric_eigen(hessian)?.0.abs();
    let learnt = (&curvatures / (&curvatures + HALF_LEARNT)).sum();
    let rows = model.readings().saturating_sub(model.trend.unknowns()) as f64;
    Ok(for_counts(learnt, rows))
}

/// The same from γ and ν.
pub(super) fn for_counts(learnt: f64, rows: f64) -> f64 {
    (COST * learnt / (rows + EXTRA_ROWS)).exp().min(MOST)
}
