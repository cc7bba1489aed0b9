//! What to do when a covariance matrix is singular to rounding.

use crate::error::{Error, Result};
use crate::kernel::{Covariance, Jitter};
use crate::numeric::simd;
use crate::solver::Design;

/// More jitter than this, relative to the diagonal, would hide a real fault.
pub(crate) const MOST_JITTER: f64 = 1e-6;

/// Runs `attempt` with the jitter that `covariance` has, then with more until it factorises.
pub(crate) fn with_jitter<T>(
    covariance: &mut Covariance,
    design: Design,
    mut attempt: impl FnMut(&Covariance) -> Result<T>,
) -> Result<T> {
    loop {
        match attempt(covariance) {
            Err(Error::NotPositiveDefinite) if covariance.jitter.relative < MOST_JITTER => {
                raise_jitter(covariance, design);
            }
            result => return result,
        }
    }
}

/// Goes up one rung of a ladder that starts just above the rounding error of a pivot.
pub(crate) fn raise_jitter(covariance: &mut Covariance, design: Design) {
    let diagonal = covariance.signal().variances(design.x.all());
    covariance.jitter = Jitter {
        relative: (10.0 * covariance.jitter.relative.max(rounding(design))).min(MOST_JITTER),
        floor: f64::EPSILON.sqrt() * simd::mean(&diagonal),
    };
}

/// Whether some row has so little noise that the factorisation might fail.
pub(crate) fn is_at_risk(covariance: &Covariance, design: Design) -> bool {
    let noise = design.row_noise(covariance, 0..design.rows());
    let signal = covariance.signal().variances(design.x.all());
    let least = 10.0 * rounding(design);
    noise.iter().zip(signal).any(|(&n, k)| n <= least * k)
}

fn rounding(design: Design) -> f64 {
    design.rows() as f64 * f64::EPSILON
}
