//! The logarithm of the expected improvement of a normal variable.

use crate::numeric::special::{laplace_fraction, normal_cdf, normal_log_density};

/// Below this z, φ + zΦ would cancel and then underflow, so a continued fraction takes over.
const TAIL: f64 = -4.0;

/// Enough terms of that fraction for full precision.
const TERMS: u32 = 48;

/// How promising a normal prediction is, with the derivatives by its mean and its deviation.
pub(super) struct Rating {
    pub(super) value: f64,
    pub(super) by_mean: f64,
    pub(super) by_deviation: f64,
}

/// ln E[max(f, 0)] for f ~ N(`gain`, `deviation`²).
///
/// With z = gain/deviation the expectation is deviation·h(z), where h = φ + zΦ, and its
/// derivatives are Φ and φ.
pub(super) fn log_expected_improvement(gain: f64, deviation: f64) -> Rating {
    let z = gain / deviation;
    let log_density = normal_log_density(z, 1.0);
    if z > TAIL {
        let density = log_density.exp();
        let probability = normal_cdf(z);
        let h = density + z * probability;
        return Rating {
            value: deviation.ln() + h.ln(),
            by_mean: probability / h / deviation,
            by_deviation: density / h / deviation,
        };
    }
    // With t = −z and Φ/φ = 1/(t + c), h/φ = c/(t + c), with nothing to cancel.
    let c = laplace_fraction(z, TERMS);
    Rating {
        value: deviation.ln() + log_density + c.ln() - (c - z).ln(),
        by_mean: c.recip() / deviation,
        by_deviation: (1.0 - z / c) / deviation,
    }
}

#[cfg(test)]
mod tests {
    use std::f64::consts::TAU;

    use approx::assert_relative_eq;

    use super::*;

    /// h(z) = φ(z)·∫ u·exp(zu − u²/2) du over u > 0, by Simpson's rule.
    fn by_quadrature(z: f64) -> f64 {
        let step = (z.max(0.0) + 40.0 / (1.0 - z.min(0.0))) / 200_000.0;
        let term = |k: u32| {
            let u = f64::from(k) * step;
            f64::from(2 + 2 * (k % 2)) * u * (z * u - u * u / 2.0).exp()
        };
        ((1..200_000).map(term).sum::<f64>() * step / 3.0).ln() - 0.5 * (z * z + TAU.ln())
    }

    #[test]
    fn value_and_derivatives_match_quadrature_far_into_the_tail() {
        for z in [5.0, 0.0, -1.0, -3.999, -4.001, -10.0, -40.0, -1000.0] {
            let Rating {
                value,
                by_mean,
                by_deviation,
            } = log_expected_improvement(z, 1.0);
            assert_relative_eq!(value, by_quadrature(z), max_relative = 1e-11);
            let derivative = (by_quadrature(z + 1e-4) - by_quadrature(z - 1e-4)) / 2e-4;
            assert_relative_eq!(by_mean, derivative, max_relative = 1e-6);
            assert_relative_eq!(
                by_deviation,
                1.0 - z * derivative,
                epsilon = 1e-6,
                max_relative = 1e-6
            );
        }
    }
}
