//! Which columns matter.

use std::fmt;

use ndarray::{Array2, Axis};

use super::encoding::{Code, Encoding};
use super::process;
use crate::error::Result;
use crate::{Posterior, Solver};

/// The pairs of cells that one prediction of the rows may cost, and the fewest and most rows that importances are
/// averaged over.
const WORK: usize = 200_000_000;
const FEWEST_ROWS: usize = 256;
const MOST_ROWS: usize = 2048;

/// The columns that a summary lists.
const LISTED: usize = 20;

/// At most so many of the training rows of a `posterior`, from all over.
pub(super) fn some_rows(posterior: &Posterior, count: usize) -> Array2<f64> {
    let rows = process::some(posterior.rows(), count);
    posterior.inputs().select(Axis(0), &rows)
}

/// The training rows that importances are averaged over.
pub(super) fn sample(posteriors: &[Posterior]) -> Array2<f64> {
    let posterior = &posteriors[0];
    let pairs = match posterior.solver() {
        Solver::Vecchia {
            prediction_neighbours,
            ..
        } => prediction_neighbours.pow(2),
        _ => posterior.rows(),
    };
    let cost = pairs.saturating_mul(posterior.inputs().ncols() * posteriors.len());
    some_rows(posterior, (WORK / cost).clamp(FEWEST_ROWS, MOST_ROWS))
}

/// Every column by name, from the `shares` of those that are used, the greatest first.
pub(super) fn ranked(encoding: &Encoding, shares: &[f64]) -> Vec<(String, f64)> {
    let mut shares = shares.iter().copied();
    let with_share = |(name, code): &(String, Code)| match code {
        Code::Unused => (name.clone(), 0.0),
        _ => (name.clone(), shares.next().unwrap_or(0.0)),
    };
    let mut all = Vec::from_iter(encoding.columns.iter().map(with_share));
    all.sort_by(|a, b| b.1.total_cmp(&a.1));
    all
}

pub(super) fn write_ranking(
    f: &mut fmt::Formatter,
    ranked: Result<Vec<(String, f64)>>,
) -> fmt::Result {
    let Ok(ranked) = ranked else { return Ok(()) };
    f.write_str("\ncolumns, by their share of the variation:")?;
    for (name, share) in ranked.iter().take(LISTED) {
        write!(f, "\n  {share:.3}  {name}")?;
    }
    match ranked.len().saturating_sub(LISTED) {
        0 => Ok(()),
        rest => write!(f, "\n  and {rest} more"),
    }
}
