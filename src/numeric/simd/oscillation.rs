//! The free motion of a damped oscillator, x″ + 2ζx′ + x = 0, at times τ = 2π·cycles.

use std::f64::consts::TAU;

use super::dispatch::{Fma, vectorised_with};
use super::elementary::{cosine_series, decay, turn};

/// By this many cycles no phase is left in an `f64`, and τ³ is still finite.
const FAR: f64 = 1e100;

/// With η² = 1 − ζ², C = e^(−ζτ)·cos ητ and S = e^(−ζτ)·sin(ητ)/η. Both are analytic in η², and so
/// smooth through critical damping, where η turns imaginary.
#[derive(Debug)]
pub(crate) struct Oscillation {
    /// τ.
    pub(crate) time: Vec<f64>,
    /// x = C + ζS, released from rest at 1.
    pub(crate) position: Vec<f64>,
    /// −x′ = S.
    pub(crate) fall: Vec<f64>,
    /// ∂x/∂ζ = (S − τC)/η², where ζ > 0.
    pub(crate) by_damping: Vec<f64>,
}

impl Oscillation {
    /// The motion with damping ratio ζ ≥ 0, after |`cycles`| undamped periods.
    pub(crate) fn new(zeta: f64, cycles: &[f64]) -> Self {
        let eta = (1.0 - zeta).abs().sqrt() * (1.0 + zeta).sqrt();
        let inverse = eta.recip();
        // Near ητ = 0 the closed forms cancel, and power series in (ητ)² take over.
        let sign = if zeta < 1.0 { 1.0 } else { -1.0 };
        macro_rules! damped {
            (|$fma:ident, $t:ident, $tau:ident| $closed_form:block) => {
                Self::tabulate(
                    cycles,
                    #[inline(always)]
                    |$fma, $t, $tau| {
                        let (c, s): (f64, f64) = $closed_form;
                        let far = [c, s, sign * (s - $tau * c) * inverse * inverse];
                        let [c, s, t] = cosine_series($fma, sign * (eta * $tau).powi(2));
                        let e = decay($fma, zeta * $tau);
                        let near = [e * c, e * $tau * s, e * $tau.powi(3) * t];
                        let pick = |k: usize| if eta * $tau < 1.0 { near[k] } else { far[k] };
                        [pick(0) + zeta * pick(1), pick(1), pick(2)]
                    },
                )
            };
        }
        if zeta == 0.0 {
            Self::tabulate(
                cycles,
                #[inline(always)]
                |fma, t, _| {
                    let (cosine, sine) = turn(fma, t);
                    [cosine, sine, 0.0]
                },
            )
        } else if zeta < 1.0 {
            damped!(|fma, t, tau| {
                let (cosine, sine) = turn(fma, eta * t);
                let e = decay(fma, zeta * tau);
                (e * cosine, e * sine * inverse)
            })
        } else {
            // The slow rate, ζ − |η|, is the reciprocal of the fast one.
            let fast_rate = zeta + eta;
            let slow_rate = (zeta + eta).recip();
            damped!(|fma, _t, tau| {
                let slow = decay(fma, slow_rate * tau);
                let fast = decay(fma, fast_rate * tau);
                (0.5 * (slow + fast), 0.5 * (slow - fast) * inverse)
            })
        }
    }

    fn tabulate(cycles: &[f64], motion: impl Fn(Fma, f64, f64) -> [f64; 3]) -> Self {
        let mut time = vec![0.0; cycles.len()];
        let mut position = vec![0.0; cycles.len()];
        let mut fall = vec![0.0; cycles.len()];
        let mut by_damping = vec![0.0; cycles.len()];
        vectorised_with(
            #[inline(always)]
            |fma| {
                let outputs = position.iter_mut().zip(&mut fall).zip(&mut by_damping);
                for ((t, tau), ((x, s), by_zeta)) in cycles.iter().zip(&mut time).zip(outputs) {
                    let t = t.abs().min(FAR);
                    *tau = TAU * t;
                    [*x, *s, *by_zeta] = motion(fma, t, *tau);
                }
            },
        );
        Self {
            time,
            position,
            fall,
            by_damping,
        }
    }
}
