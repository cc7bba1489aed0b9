//! Maps the whole line of u onto the `theta` that the user's bounds allow.

use crate::numeric::special::softplus;
/// How far inside its bounds a start is moved, at most, since a bound itself has no finite u.
const MARGIN: f64 = 1e-3;

#[derive(Debug, Clone, Copy)]
pub(super) enum Support {
    /// θ = u.
    Line,
    /// θ = bound + side·ln(1 + eᵘ), which is linear far from the bound.
    Ray { bound: f64, side: f64 },
    /// θ = lower + width/(1 + e⁻ᵘ).
    Interval { lower: f64, width: f64 },
}

/// θ at some u, with J = dθ/du.
pub(super) struct Image {
    pub(super) theta: f64,
    pub(super) jacobian: f64,
    /// ln |J|, up to a constant.
    pub(super) log_jacobian: f64,
    /// d ln |J|/du.
    pub(super) log_jacobian_slope: f64,
}

impl Support {
    pub(super) fn between(lower: f64, upper: f64) -> Self {
        let ray = |bound, side| Self::Ray { bound, side };
        let width = upper - lower;
        match (lower.is_finite(), upper.is_finite()) {
            (false, false) => Self::Line,
            (true, false) => ray(lower, 1.0),
            (false, true) => ray(upper, -1.0),
            (true, true) => Self::Interval { lower, width },
        }
    }

    pub(super) fn image(self, u: f64) -> Image {
        let log_rising = -softplus(-u);
        let log_falling = -softplus(u);
        let rising = log_rising.exp();
        let falling = log_falling.exp();
        let (theta, jacobian, log_jacobian, log_jacobian_slope) = match self {
            Self::Line => (u, 1.0, 0.0, 0.0),
            Self::Ray { bound, side } => (
                bound + side * softplus(u),
                side * rising,
                log_rising,
                falling,
            ),
            Self::Interval { lower, width } => (
                lower + width * rising,
                width * rising * falling,
                log_rising + log_falling,
                falling - rising,
            ),
        };
        Image {
            theta,
            jacobian,
            log_jacobian,
            log_jacobian_slope,
        }
    }

    /// The u of `theta`, or of a point just inside if that is on a bound.
    pub(super) fn preimage(self, theta: f64) -> f64 {
        match self {
            Self::Line => theta,
            Self::Ray { bound, side } => {
                let distance = (side * (theta - bound)).max(MARGIN);
                distance + (-(-distance).exp_m1()).ln()
            }
            Self::Interval { lower, width } => {
                let margin = MARGIN / width.max(1.0);
                let share = ((theta - lower) / width).clamp(margin, 1.0 - margin);
                (share / (1.0 - share)).ln()
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn inverses_and_jacobians_match_finite_differences() {
        let ray = |side| Support::Ray { bound: 2.0, side };
        let lower = -1.0;
        let width = 3.0;
        let interval = Support::Interval { lower, width };
        for support in [Support::Line, ray(1.0), ray(-1.0), interval] {
            for u in [-4.0, 0.3, 5.0] {
                let [before, at, after] = [-1e-5, 0.0, 1e-5].map(|h| support.image(u + h));
                let slope = |of: fn(&Image) -> f64| (of(&after) - of(&before)) / 2e-5;
                assert!((support.preimage(at.theta) - u).abs() < 1e-9);
                assert!((slope(|i| i.theta) - at.jacobian).abs() < 1e-8);
                assert!((slope(|i| i.log_jacobian) - at.log_jacobian_slope).abs() < 1e-8);
                assert!((slope(|i| i.jacobian.abs().ln()) - at.log_jacobian_slope).abs() < 1e-8);
            }
        }
    }
}
