//! Correlations as functions of distance, one value at a time and on whole tiles.

use super::jet::tabulate;
use ndarray::Array2;

use super::description::Frequencies;
use crate::numeric::simd::{self, Fma};
use crate::parameter::Parameter;

/// Squared distances stop here, so that a profile never meets infinity.
const FAR: f64 = 1e300;

/// A squared distance at which any slope has reached its limit.
const NEARLY_ZERO: f64 = 1e-40;

/// The step of central differences, relative to the parameter: near ∛ε, where their truncation and
/// rounding errors balance.
const STEP: f64 = 4e-6;

/// A correlation as a function of r², the squared distance in length scales.
/// [`Radial`](super::Radial) makes a kernel of it.
///
/// ```
/// use gaussproc::kernel::{Noise, Profile, Radial};
///
/// struct Cauchy;
///
/// impl Profile for Cauchy {
///     fn name(&self) -> &str { "cauchy" }
///     fn value(&self, r2: f64) -> f64 { 1.0 / (1.0 + r2) }
///     fn slope(&self, r2: f64) -> f64 { -self.value(r2).powi(2) }
/// }
///
/// let kernel = Radial::new(Cauchy).ard() + Noise::new();
/// ```
pub trait Profile: Send + Sync + 'static {
    /// A short name in snake case, which starts the names of the kernel's parameters.
    fn name(&self) -> &str;

    /// The correlation at `r2`, which is 1 at zero.
    fn value(&self, r2: f64) -> f64;

    /// The derivative of [`Self::value`] by `r2`. What it returns at zero is not used.
    fn slope(&self, r2: f64) -> f64;

    /// Its own parameters, if it has any, such as an exponent. [`Self::with_shape`] is given their
    /// values in this order.
    ///
    /// ```
    /// use gaussproc::Param;
    /// use gaussproc::kernel::{Parameter, Profile, Radial, Role, check};
    ///
    /// /// exp(−rᵖ).
    /// struct Stable { power: f64 }
    ///
    /// impl Profile for Stable {
    ///     fn name(&self) -> &str { "stable" }
    ///     fn value(&self, r2: f64) -> f64 { (-r2.powf(self.power / 2.0)).exp() }
    ///     fn slope(&self, r2: f64) -> f64 {
    ///         -self.power / 2.0 * r2.powf(self.power / 2.0 - 1.0) * self.value(r2)
    ///     }
    ///     fn shape(&self) -> Vec<Parameter> {
    ///         vec![Parameter::new("power", Role::Shape, Param::new(self.power).bounds(0.1, 2.0))]
    ///     }
    ///     fn with_shape(&self, values: &[f64]) -> Option<Self> { Some(Self { power: values[0] }) }
    /// }
    ///
    /// check(Radial::new(Stable { power: 1.5 }), 2)?;
    /// # Ok::<(), gaussproc::Error>(())
    /// ```
    fn shape(&self) -> Vec<Parameter> {
        Vec::new()
    }

    /// The same profile with these `values` of the parameters in [`Self::shape`]. One that has
    /// such parameters must return it.
    fn with_shape(&self, _values: &[f64]) -> Option<Self>
    where
        Self: Sized,
    {
        None
    }

    /// The derivative of [`Self::value`] by one of the parameters in [`Self::shape`], counted from
    /// 0. Without it, central differences are used, which are good to about ten digits.
    fn shape_slope(&self, _r2: f64, _parameter: usize) -> Option<f64> {
        None
    }

    /// The value and the slope together, with multiplications and additions fused where `fma`
    /// allows.
    #[doc(hidden)]
    #[inline(always)]
    fn fused(&self, _fma: Fma, _r2: f64) -> Option<(f64, f64)> {
        None
    }

    /// Its spectral density, at these values of its shape parameters.
    #[doc(hidden)]
    fn frequencies(&self, _shape: &[f64]) -> Option<Frequencies> {
        None
    }

    /// F and the rate of its linear system, at these values of its shape parameters.
    #[doc(hidden)]
    fn drift(&self, _shape: &[f64]) -> Option<(Array2<f64>, f64)> {
        None
    }

    /// The second and third derivatives by r², which is positive. These are central differences.
    #[doc(hidden)]
    fn bends(&self, r2: f64) -> [f64; 2] {
        let step = 1e-3 * r2;
        let [a, b, c, d, e] = [-2.0, -1.0, 0.0, 1.0, 2.0].map(|k| self.slope(r2 + k * step));
        [
            (8.0 * (d - b) - (e - a)) / (12.0 * step),
            (b - 2.0 * c + d) / step / step,
        ]
    }

    /// Whether its slope has a limit at zero, so that its functions have slopes.
    #[doc(hidden)]
    fn is_smooth(&self) -> bool {
        (self.slope(1e-20) / self.slope(NEARLY_ZERO) - 1.0).abs() < 0.01
    }
}

/// A [`Profile`] on whole tiles, at the given values of its shape parameters.
pub(super) trait TiledProfile: Profile {
    /// r² → v·c(r²).
    fn covariances(&self, variance: f64, shape: &[f64], tile: &mut [f64]);

    /// r² → w·c′(r²), and writes c(r²) to `correlations`.
    fn slopes(&self, shape: &[f64], weights: &[f64], tile: &mut [f64], correlations: &mut [f64]);

    /// The derivative of Σ w·c(r²) by shape parameter `k`.
    fn by_shape(&self, shape: &[f64], k: usize, weights: &[f64], tile: &[f64]) -> f64;

    /// c(r²) and its first three derivatives, if it is smooth.
    fn derivatives(&self, shape: &[f64], tile: &[f64]) -> Option<[Vec<f64>; 4]>;
}

impl<P: Profile> TiledProfile for P {
    fn derivatives(&self, shape: &[f64], tile: &[f64]) -> Option<[Vec<f64>; 4]> {
        let shaped = self.with_shape(shape);
        let profile =
            Some(shaped.as_ref().unwrap_or(self)).filter(|profile| profile.is_smooth())?;
        Some(tabulate(
            tile,
            #[inline(always)]
            |fma, r2| {
                let at = near(r2).max(NEARLY_ZERO);
                let (value, slope) = match profile.fused(fma, at) {
                    Some(both) => both,
                    None => (profile.value(at), profile.slope(at)),
                };
                let [second, third] = profile.bends(at);
                if r2 < NEARLY_ZERO {
                    [1.0, slope, 0.0, 0.0]
                } else {
                    [value, slope, second, third]
                }
            },
        ))
    }

    fn covariances(&self, variance: f64, shape: &[f64], tile: &mut [f64]) {
        let shaped = self.with_shape(shape);
        let profile = shaped.as_ref().unwrap_or(self);
        simd::vectorised_with(
            #[inline(always)]
            |fma| {
                for r2 in tile {
                    *r2 = variance
                        * match profile.fused(fma, near(*r2)) {
                            Some((value, _)) => value,
                            None => profile.value(near(*r2)),
                        };
                }
            },
        );
    }

    fn slopes(&self, shape: &[f64], weights: &[f64], tile: &mut [f64], correlations: &mut [f64]) {
        let shaped = self.with_shape(shape);
        let profile = shaped.as_ref().unwrap_or(self);
        simd::vectorised_with(
            #[inline(always)]
            |fma| {
                for ((r2, correlation), w) in tile.iter_mut().zip(correlations).zip(weights) {
                    let at = near(*r2);
                    let (value, slope) = match profile.fused(fma, at) {
                        Some(both) => both,
                        None => (profile.value(at), profile.slope(at)),
                    };
                    *correlation = value;
                    // Equal points stay equal at any length scale, even where the slope is
                    // infinite.
                    *r2 = if at > 0.0 { w * slope } else { 0.0 };
                }
            },
        );
    }

    fn by_shape(&self, shape: &[f64], k: usize, weights: &[f64], tile: &[f64]) -> f64 {
        let shaped = self.with_shape(shape);
        let mut slopes = tile.to_vec();
        let profile = shaped.as_ref().unwrap_or(self);
        if profile.shape_slope(1.0, k).is_some() {
            simd::vectorised(
                #[inline(always)]
                || {
                    for r2 in &mut slopes {
                        *r2 = profile.shape_slope(near(*r2), k).unwrap_or(0.0);
                    }
                },
            );
            return simd::dot(weights, &slopes);
        }
        let least = f64::from(!self.shape()[k].is_positive());
        let step = STEP * shape[k].abs().max(least);
        let mut below = tile.to_vec();
        for (step, tile) in [(step, &mut slopes), (-step, &mut below)] {
            let mut moved = shape.to_vec();
            moved[k] += step;
            self.covariances(0.5 / step, &moved, tile);
        }
        simd::add_scaled(&mut slopes, 1.0, &below);
        simd::dot(weights, &slopes)
    }
}

#[inline(always)]
pub(super) fn near(r2: f64) -> f64 {
    if r2 < FAR { r2 } else { FAR }
}

/// The methods of a built-in [`Profile`] that follow from its name, and its value and slope at r².
macro_rules! value_and_slope {
    ($name:literal, |$this:pat_param, $fma:ident, $r2:ident| $both:block) => {
        fn name(&self) -> &str {
            $name
        }

        fn value(&self, $r2: f64) -> f64 {
            let $this = self;
            let $fma = crate::numeric::simd::Fma::BASELINE;
            $both.0
        }

        fn slope(&self, $r2: f64) -> f64 {
            let $this = self;
            let $fma = crate::numeric::simd::Fma::BASELINE;
            $both.1
        }

        #[inline(always)]
        fn fused(&self, $fma: crate::numeric::simd::Fma, $r2: f64) -> Option<(f64, f64)> {
            let $this = self;
            Some($both)
        }
    };
}
pub(super) use value_and_slope;
