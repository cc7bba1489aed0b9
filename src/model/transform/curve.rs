//! Increasing functions of one target, with their inverses and derivatives.

use crate::error::{Error, Result};

/// An `asinh` takes its argument as no larger than this, so that a far outlier stays finite.
const FARTHEST: f64 = 1e100;

/// The shape of a [`Warp`](crate::Warp): an increasing function h of a target y.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum Curve {
    /// h = y.
    Identity,
    /// h = √y, for y ≥ 0. Its inverse takes every negative h to 0.
    Root,
    /// h = ln y, for y > 0.
    Log,
    /// h = ln g + ((y/g)^λ − 1)/λ, for y > 0: a learnt [`Transform::BoxCox`](crate::Transform::BoxCox).
    BoxCox {
        /// λ, which is not 0. That limit is [`Self::Log`].
        power: f64,
        /// g, which is positive.
        centre: f64,
        /// With λ > 0 the curve goes on as a logarithm under this y, and with λ < 0 as a line over it.
        knot: f64,
    },
    /// h = ((1 + y)^λ − 1)/λ for y ≥ 0, and −((1 − y)^(2 − λ) − 1)/(2 − λ) below. Unless λ is from
    /// 0 to 2, not every h has an inverse.
    YeoJohnson {
        /// λ. At 1 the curve is the identity.
        power: f64,
    },
    /// h = asinh(y/s), which keeps signs and draws far values in.
    Asinh {
        /// s, which is positive.
        scale: f64,
    },
    /// h = (y + s)^λ, or ln(y + s) at λ = 0, for y > −s. A small shift s lets roots and logarithms take
    /// zeros. Its inverse takes every h under that of 0 to 0.
    Shifted {
        /// λ, from 0 to 1.
        power: f64,
        /// s, which is positive.
        shift: f64,
    },
}

impl Curve {
    pub(super) fn check(self) -> Result<()> {
        let is_positive = |value: f64| value > 0.0 && value.is_finite();
        let is_valid = match self {
            Self::Identity | Self::Root | Self::Log => true,
            Self::BoxCox {
                power,
                centre,
                knot,
            } => [power.abs(), centre, knot].into_iter().all(is_positive),
            Self::YeoJohnson { power } => power.is_finite(),
            Self::Asinh { scale } => is_positive(scale),
            Self::Shifted { power, shift } => (0.0..=1.0).contains(&power) && is_positive(shift),
        };
        let remedy =
            "give finite values, positive sizes, and `Curve::Log` for a Box-Cox power of 0";
        is_valid
            .then_some(())
            .ok_or_else(|| Error::argument("curve", format!("is {self:?}"), remedy))
    }

    /// h, which is not finite where the curve does not take `y`.
    pub(super) fn value(self, y: f64) -> f64 {
        match self {
            Self::Identity => y,
            Self::Root => y.sqrt(),
            Self::Log => y.ln(),
            Self::BoxCox {
                power,
                centre,
                knot,
            } => {
                let inner = within_formula(y, power, knot);
                let u = (inner / centre).ln();
                let tail = if power > 0.0 {
                    (y / inner).ln()
                } else {
                    y / inner - 1.0
                };
                centre.ln() + box_cox(u, power) + (power * u).exp() * tail
            }
            Self::YeoJohnson { power } => box_cox(y.abs().ln_1p(), on_side(y, power)).copysign(y),
            Self::Asinh { scale } => (y / scale).clamp(-FARTHEST, FARTHEST).asinh(),
            Self::Shifted { power: 0.0, shift } => (y + shift).ln(),
            Self::Shifted { power, shift } => (power * (y + shift).ln()).exp(),
        }
    }

    /// ln(dh/dy).
    pub(super) fn log_derivative(self, y: f64) -> f64 {
        match self {
            Self::Identity => 0.0,
            Self::Root => -0.5 * (4.0 * y).ln(),
            Self::Log => -y.ln(),
            Self::BoxCox {
                power,
                centre,
                knot,
            } => {
                let inner = within_formula(y, power, knot);
                power * (inner / centre).ln() - if power > 0.0 { y.ln() } else { inner.ln() }
            }
            Self::YeoJohnson { power } => (on_side(y, power) - 1.0) * y.abs().ln_1p(),
            Self::Asinh { scale } => -y.hypot(scale).ln(),
            Self::Shifted { power: 0.0, shift } => -(y + shift).ln(),
            Self::Shifted { power, shift } => power.ln() + (power - 1.0) * (y + shift).ln(),
        }
    }

    /// The y of `h`.
    pub(super) fn inverse(self, h: f64) -> f64 {
        match self {
            Self::Identity => h,
            Self::Root => h.max(0.0).powi(2),
            Self::Log => h.exp(),
            Self::BoxCox {
                power,
                centre,
                knot,
            } => {
                let h = h - centre.ln();
                let u = (knot / centre).ln();
                let tail = (h - box_cox(u, power)) * (-power * u).exp();
                match tail * power < 0.0 {
                    false => centre * inverse_box_cox(h, power).exp(),
                    true if power > 0.0 => knot * tail.exp(),
                    true => knot * (1.0 + tail),
                }
            }
            Self::YeoJohnson { power } => inverse_box_cox(h.abs(), on_side(h, power))
                .exp_m1()
                .copysign(h),
            Self::Asinh { scale } => scale * h.sinh(),
            Self::Shifted { power: 0.0, shift } => (h.exp() - shift).max(0.0),
            Self::Shifted { power, shift } => (h.max(0.0).powf(power.recip()) - shift).max(0.0),
        }
    }
}

/// (v^λ − 1)/λ, from u = ln v.
fn box_cox(u: f64, power: f64) -> f64 {
    if power == 0.0 {
        u
    } else {
        (power * u).exp_m1() / power
    }
}

fn inverse_box_cox(h: f64, power: f64) -> f64 {
    if power == 0.0 {
        h
    } else {
        (power * h).ln_1p() / power
    }
}

/// `y`, or the `knot` if it lies in the tail.
fn within_formula(y: f64, power: f64, knot: f64) -> f64 {
    if power > 0.0 {
        y.max(knot)
    } else {
        y.min(knot)
    }
}

/// Yeo and Johnson's power on the side of zero where `y` is.
fn on_side(y: f64, power: f64) -> f64 {
    if y < 0.0 { 2.0 - power } else { power }
}
