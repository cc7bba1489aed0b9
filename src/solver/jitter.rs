//! What to do when a covariance matrix is singular to rounding.

use crate::kernel::{Covariance, Jitter};
use crate::model::{Model, Sites};
use crate::{Error, Result, simd};

/// More jitter than this, relative to the diagonal, would hide a real fault.
pub(crate) const MOST_JITTER: f64 = 1e-6;

/// Runs `attempt` with the jitter that `covariance` has, then with more until it factorises.
pub(crate) fn with_jitter<T>(
    covariance: &mut Covariance,
    sites: &Sites,
    mut attempt: impl FnMut(&Covariance) -> Result<T>,
) -> Result<T> {
    loop {
        match attempt(covariance) {
            Err(Error::NotPositiveDefinite) if covariance.jitter.relative < MOST_JITTER => {
                raise_jitter(covariance, sites);
            }
            result => return result,
        }
    }
}

/// Climbs one rung of a ladder that starts just above the rounding error of a pivot.
pub(crate) fn raise_jitter(covariance: &mut Covariance, sites: &Sites) {
    let diagonal = covariance.signal().variances(sites.x.all());
    covariance.jitter = Jitter {
        relative: (10.0 * covariance.jitter.relative.max(rounding(sites))).min(MOST_JITTER),
        floor: f64::EPSILON.sqrt() * simd::mean(&diagonal),
    };
}

/// Whether some row has so little noise that the factorisation might fail.
pub(crate) fn is_at_risk(covariance: &Covariance, sites: &Sites) -> bool {
    let noise = sites.row_noise(covariance, 0..sites.rows());
    let signal = covariance.signal().variances(sites.x.all());
    let least = 10.0 * rounding(sites);
    noise.iter().zip(signal).any(|(&n, k)| n <= least * k)
}

fn rounding(sites: &Sites) -> f64 {
    sites.rows() as f64 * f64::EPSILON
}

/// Fails if two rows without noise have equal inputs and different targets. Jitter would turn them
/// into their average and claim certainty.
pub(crate) fn check_consistent(model: &Model, covariance: &Covariance) -> Result<()> {
    let x = &model.sites.x;
    let noise = model.sites.row_noise(covariance, 0..x.rows());
    let mut exact: Vec<usize> = (0..x.rows()).filter(|&row| noise[row] == 0.0).collect();
    if exact.is_empty() || model.link().is_some() {
        return Ok(());
    }
    let seen = model.expression.signal.columns();
    let columns: Vec<&[f64]> = seen.iter().map(|&c| x.column(c)).collect();
    let point = |row: usize| columns.iter().map(move |column| column[row]);
    exact.sort_by(|&a, &b| point(a).partial_cmp(point(b)).expect("points are finite"));

    let (residuals, tolerance) = (model.residuals()?, model.rounding());
    for pair in exact.windows(2) {
        let (first, second) = (pair[0], pair[1]);
        let differ = (residuals[first] - residuals[second]).abs() > tolerance;
        if differ && point(first).eq(point(second)) {
            return Err(Error::ConflictingTargets { first, second });
        }
    }
    Ok(())
}
