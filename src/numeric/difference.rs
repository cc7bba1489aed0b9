//! Difference quotients, for functions that come without derivatives, such as a user's closure.
//!
//! A function that changes over some `scale` of its argument, and is computed to a relative `error`,
//! loses about error·scale/h to rounding in a quotient of step h. Truncation costs h/scale on one
//! side, and (h/scale)² on two. The steps here balance the two losses.

use std::ops::{Div, Sub};

/// The two arguments of a difference quotient.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Difference {
    pub(crate) below: f64,
    pub(crate) above: f64,
}

impl Difference {
    /// On both sides of `at`, for a function that is exact to rounding: h = scale·∛ε. The quotient
    /// is good to about ten digits.
    pub(crate) fn central(at: f64, scale: f64) -> Self {
        Self::central_within_error(at, scale, f64::EPSILON)
    }

    /// The same for a function that is computed to a relative `error`: h = scale·∛error.
    pub(crate) fn central_within_error(at: f64, scale: f64, error: f64) -> Self {
        let step = representable(at, scale * error.cbrt());
        Self {
            below: at - step,
            above: at + step,
        }
    }

    /// From `at` upwards, for a caller who has the value there already: h = scale·√error.
    pub(crate) fn forward(at: f64, scale: f64, error: f64) -> Self {
        Self {
            below: at,
            above: at + representable(at, scale * error.sqrt()),
        }
    }

    /// The same step, moved or cut to lie from `lower` to `upper`.
    pub(crate) fn within(self, (lower, upper): (f64, f64)) -> Self {
        if self.above > upper {
            Self {
                below: (upper - self.run()).max(lower),
                above: upper,
            }
        } else if self.below < lower {
            Self {
                below: lower,
                above: (lower + self.run()).min(upper),
            }
        } else {
            self
        }
    }

    /// The distance between the arguments as they were rounded, which is never zero.
    pub(crate) fn run(self) -> f64 {
        (self.above - self.below).max(f64::MIN_POSITIVE)
    }

    /// The quotient of a `function` whose values are numbers or arrays.
    pub(crate) fn quotient<T>(self, mut function: impl FnMut(f64) -> T) -> T
    where
        T: Sub<Output = T> + Div<f64, Output = T>,
    {
        (function(self.above) - function(self.below)) / self.run()
    }

    /// The same for a `function` whose scale may be far shorter than was assumed, and which has this
    /// `value` `at` a point between the ends. They close in on it until the function is straight
    /// between them.
    pub(crate) fn narrowed_quotient(
        mut self,
        at: f64,
        value: f64,
        mut function: impl FnMut(f64) -> f64,
    ) -> f64 {
        const ROUNDS: usize = 12;
        let mut quotient = 0.0;
        for _ in 0..ROUNDS {
            let below = function(self.below);
            let above = function(self.above);
            quotient = (above - below) / self.run();
            // A step that is centred on `at` looks straight there, so a second point is tried.
            let aside = self.below + 0.3 * self.run();
            let off_chord = |x: f64, f: f64| (f - below - quotient * (x - self.below)).abs();
            let departure = off_chord(at, value).max(off_chord(aside, function(aside)));
            let size = value.abs().max(below.abs()).max(above.abs());
            let tolerance = f64::EPSILON.sqrt() * size + 1e-5 * (above - below).abs();
            let shrink = (0.5 * (tolerance / departure).sqrt()).max(1e-3);
            let step = 0.5 * shrink * self.run();
            if departure <= tolerance || step < representable(at, 0.0) {
                break;
            }
            self = Self {
                below: (at - step).max(self.below),
                above: (at + step).min(self.above),
            };
        }
        quotient
    }
}

/// The relative error of [`first_and_second`]'s first derivative, which is ε^(4/5).
pub(crate) const FIVE_POINT_ERROR: f64 = 3e-13;

/// Two derivatives of a `function` from five points, with h = scale·ε^(1/5). Truncation costs
/// (h/scale)⁴, so the second is good to about nine digits.
pub(crate) fn first_and_second(at: f64, scale: f64, function: impl Fn(f64) -> f64) -> [f64; 2] {
    let step = representable(at, scale * (f64::EPSILON / FIVE_POINT_ERROR));
    let [a, b, c, d, e] = [-2.0, -1.0, 0.0, 1.0, 2.0].map(|steps| function(at + steps * step));
    let first = (8.0 * (d - b) - (e - a)) / (12.0 * step);
    let second = (16.0 * (b - 2.0 * c + d) - (a - 2.0 * c + e)) / (12.0 * step) / step;
    [first, second]
}

/// `step`, or enough to move an argument as large as `at`.
fn representable(at: f64, step: f64) -> f64 {
    step.max(4.0 * f64::EPSILON * at.abs())
        .max(f64::MIN_POSITIVE)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotients_keep_their_digits_at_any_scale_and_far_from_zero() {
        for (origin, scale) in [(0.0, 1.0), (1.7e9, 300.0), (1.7e15, 1e6), (-3e-9, 1e-12)] {
            let at = origin + 0.4 * scale;
            let wave = |x: f64| ((x - origin) / scale).sin();
            let expected = ((at - origin) / scale).cos();
            let central = Difference::central(at, scale).quotient(wave);
            assert!((central * scale - expected).abs() < 1e-7, "{origin}");
            let forward = Difference::forward(at, scale, f64::EPSILON).quotient(wave);
            assert!((forward * scale - expected).abs() < 1e-5, "{origin}");
        }
    }

    #[test]
    fn a_step_on_a_bound_stays_within_it() {
        for at in [0.0_f64, 1.0] {
            let ends = Difference::central(at, 1.0).within((0.0, 1.0));
            assert!(ends.below >= 0.0 && ends.above <= 1.0);
            assert!((ends.quotient(f64::exp) - at.exp()).abs() < 1e-4);
        }
    }
}
