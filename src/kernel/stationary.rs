//! The built-in radial kernels.

use std::sync::Arc;

use super::builders::{length_builders, variance_builder};
use super::compose::{delegate_kernel, operators};
use super::radial::{Curve, near};
use super::{Parameter, Profile, Radial, Role};
use crate::Param;
use crate::simd::{self, decay, ln_1p};

/// A type of its own for a [`Radial`], so that solvers and files can recognise it.
macro_rules! radial_kernel {
    ($(#[$docs:meta])* $kernel:ident = $radial:expr) => {
        $(#[$docs])*
        #[derive(Debug, Clone)]
        pub struct $kernel {
            pub(crate) inner: Radial,
        }

        impl $kernel {
            /// The kernel with automatic values and one length scale.
            pub fn new() -> Self {
                Self { inner: $radial }
            }

            variance_builder!(inner.variance);
            length_builders!(inner.lengths);
        }

        impl Default for $kernel {
            fn default() -> Self {
                Self::new()
            }
        }

        delegate_kernel!($kernel);
        operators!($kernel);
    };
}

/// A profile from its value and slope at r².
macro_rules! profile {
    ($profile:ident, $name:literal, |$r2:ident| $value_and_slope:block) => {
        struct $profile;

        impl Profile for $profile {
            fn name(&self) -> &str {
                $name
            }

            #[inline(always)]
            fn value(&self, $r2: f64) -> f64 {
                $value_and_slope.0
            }

            #[inline(always)]
            fn slope(&self, $r2: f64) -> f64 {
                $value_and_slope.1
            }
        }
    };
}

radial_kernel! {
    /// The radial basis function or squared exponential, k = v·exp(−r²/2), with r the distance in
    /// length scales. Its functions are infinitely smooth.
    ///
    /// Its parameters are `rbf.variance` and `rbf.length_scale`.
    Rbf = Radial::new(Gaussian)
}

profile!(Gaussian, "rbf", |r2| {
    let e = decay(0.5 * r2);
    (e, -0.5 * e)
});

impl Rbf {
    /// The textbook form θ₁·exp(−Δ²/θ₂), with Δ the raw distance: v = θ₁ and l = √(θ₂/2).
    pub fn textbook(theta1: f64, theta2: f64) -> Self {
        let length_scale = (theta2.abs() / 2.0).sqrt().copysign(theta2);
        Self::new().variance(theta1).length_scale(length_scale)
    }
}

radial_kernel! {
    /// The Matérn 1/2 or exponential kernel, k = v·exp(−r), with r the distance in length scales.
    /// Its functions are continuous but have no slope, like a random walk.
    ///
    /// Its parameters are `matern12.variance` and `matern12.length_scale`.
    Matern12 = Radial::new(Exponential)
}

profile!(Exponential, "matern12", |r2| {
    let r = r2.sqrt();
    let e = decay(r);
    (e, -0.5 * e / r)
});

radial_kernel! {
    /// The Matérn 3/2 kernel, k = v·(1 + s)·exp(−s), with s = √3·r and r the distance in length
    /// scales. Its functions have one derivative.
    ///
    /// Its parameters are `matern32.variance` and `matern32.length_scale`.
    Matern32 = Radial::new(OnceSmooth)
}

profile!(OnceSmooth, "matern32", |r2| {
    let s = (3.0 * r2).sqrt();
    let e = decay(s);
    ((1.0 + s) * e, -1.5 * e)
});

radial_kernel! {
    /// The Matérn 5/2 kernel, k = v·(1 + s + s²/3)·exp(−s), with s = √5·r and r the distance in
    /// length scales. Its functions have two derivatives.
    ///
    /// Its parameters are `matern52.variance` and `matern52.length_scale`.
    Matern52 = Radial::new(TwiceSmooth)
}

profile!(TwiceSmooth, "matern52", |r2| {
    let s = (5.0 * r2).sqrt();
    let e = decay(s);
    ((1.0 + s + 5.0 / 3.0 * r2) * e, -5.0 / 6.0 * (1.0 + s) * e)
});

radial_kernel! {
    /// The rational quadratic, k = v·(1 + r²/2α)^−α, with r the distance in length scales. It mixes
    /// [`Rbf`] kernels of many length scales, and becomes one as α grows.
    ///
    /// Its parameters are `rational_quadratic.variance`, `.length_scale` and `.alpha`.
    RationalQuadratic = Radial::from_curve(
        Arc::new(Mixture),
        vec![Parameter::new("alpha", Role::Shape, Param::auto())],
    )
}

impl RationalQuadratic {
    /// Sets α, as a number or a [`Param`]. The automatic value is 1.
    #[must_use]
    pub fn alpha(mut self, alpha: impl Into<Param>) -> Self {
        self.inner.shape[0].param = alpha.into();
        self
    }
}

struct Mixture;

impl Mixture {
    /// z = r²/2α, ln(1 + z) and the correlation. The logarithm keeps a z that 1 + z would lose.
    #[inline(always)]
    fn terms(r2: f64, alpha: f64) -> (f64, f64, f64) {
        let z = near(r2 * (0.5 / alpha));
        let logarithm = ln_1p(z);
        (z, logarithm, decay(alpha * logarithm))
    }
}

impl Curve for Mixture {
    fn name(&self) -> &str {
        "rational_quadratic"
    }

    fn covariances(&self, variance: f64, shape: &[f64], tile: &mut [f64]) {
        let alpha = shape[0];
        simd::vectorised(
            #[inline(always)]
            || {
                for r2 in tile {
                    *r2 = variance * Self::terms(*r2, alpha).2;
                }
            },
        );
    }

    fn slopes(&self, shape: &[f64], weights: &[f64], tile: &mut [f64], correlations: &mut [f64]) {
        let alpha = shape[0];
        simd::vectorised(
            #[inline(always)]
            || {
                for ((r2, correlation), w) in tile.iter_mut().zip(correlations).zip(weights) {
                    let (z, _, c) = Self::terms(*r2, alpha);
                    (*correlation, *r2) = (c, w * -0.5 * c / (1.0 + z));
                }
            },
        );
    }

    fn shape_gradient(&self, v: f64, shape: &[f64], w: &[f64], r2: &[f64], out: &mut [f64]) {
        let (alpha, mut slopes) = (shape[0], r2.to_vec());
        simd::vectorised(
            #[inline(always)]
            || {
                for r2 in &mut slopes {
                    let (z, logarithm, c) = Self::terms(*r2, alpha);
                    *r2 = c * (z / (1.0 + z) - logarithm);
                }
            },
        );
        out[0] += v * simd::dot(w, &slopes);
    }
}
