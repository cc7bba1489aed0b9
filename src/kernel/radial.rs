//! Kernels that depend only on the distance in length scales.

use std::fmt;
use std::sync::Arc;

use super::builders::{PerColumn, length_builders, variance_builder};
use super::compose::operators;
use super::{Gradient, Kernel, Pairs, Parameter, Role};
use crate::{Param, Result, simd};

/// Squared distances stop here, so that a profile never meets infinity.
const FAR: f64 = 1e300;

/// A correlation as a function of r², the squared distance in length scales. [`Radial`] makes a
/// kernel of it.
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
}

/// A profile on whole tiles, which may have shape parameters.
pub(super) trait Curve: Send + Sync {
    fn name(&self) -> &str;

    /// r² → v·c(r²).
    fn covariances(&self, variance: f64, shape: &[f64], tile: &mut [f64]);

    /// r² → w·c′(r²), and writes c(r²) to `correlations`.
    fn slopes(&self, shape: &[f64], weights: &[f64], tile: &mut [f64], correlations: &mut [f64]);

    /// Adds the gradient of v·Σ w·c(r²) by the shape parameters.
    fn shape_gradient(&self, _v: f64, _shape: &[f64], _w: &[f64], _r2: &[f64], _out: &mut [f64]) {}
}

impl<P: Profile> Curve for P {
    fn name(&self) -> &str {
        Profile::name(self)
    }

    fn covariances(&self, variance: f64, _: &[f64], tile: &mut [f64]) {
        simd::vectorised(
            #[inline(always)]
            || {
                for r2 in tile {
                    *r2 = variance * self.value(near(*r2));
                }
            },
        );
    }

    fn slopes(&self, _: &[f64], weights: &[f64], tile: &mut [f64], correlations: &mut [f64]) {
        simd::vectorised(
            #[inline(always)]
            || {
                for ((r2, correlation), w) in tile.iter_mut().zip(correlations).zip(weights) {
                    let at = near(*r2);
                    let (value, slope) = (self.value(at), self.slope(at));
                    *correlation = value;
                    // Equal points stay equal at any length scale, even where the slope is infinite.
                    *r2 = if at > 0.0 { w * slope } else { 0.0 };
                }
            },
        );
    }
}

#[inline(always)]
pub(super) fn near(r2: f64) -> f64 {
    if r2 < FAR { r2 } else { FAR }
}

/// k = v·c(r²), with r² = Σ (Δ/l)² over the columns and c a [`Profile`].
///
/// Its parameters are `variance` and `length_scale`.
#[derive(Clone)]
pub struct Radial {
    curve: Arc<dyn Curve>,
    pub(crate) variance: Param,
    pub(crate) lengths: PerColumn,
    pub(crate) shape: Vec<Parameter>,
}

impl Radial {
    /// The kernel of `profile`, with an automatic variance and one automatic length scale.
    pub fn new(profile: impl Profile) -> Self {
        Self::from_curve(Arc::new(profile), Vec::new())
    }

    pub(super) fn from_curve(curve: Arc<dyn Curve>, shape: Vec<Parameter>) -> Self {
        Self {
            curve,
            variance: Param::auto(),
            lengths: PerColumn::default(),
            shape,
        }
    }

    variance_builder!(variance);
    length_builders!(lengths);

    /// The variance, the length scales and the shape parameters.
    fn split<'a>(&self, values: &'a [f64], pairs: Pairs) -> (f64, &'a [f64], &'a [f64]) {
        let (lengths, shape) = values[1..].split_at(self.lengths.count(pairs.columns()));
        (values[0], lengths, shape)
    }

    /// 1/l for each column.
    fn scales(&self, lengths: &[f64], pairs: Pairs) -> Vec<f64> {
        (0..pairs.columns())
            .map(|c| lengths[self.lengths.index(c)].recip())
            .collect()
    }
}

impl Kernel for Radial {
    fn name(&self) -> &str {
        self.curve.name()
    }

    fn parameters(&self, columns: usize) -> Result<Vec<Parameter>> {
        let variance = vec![Parameter::new("variance", Role::Variance, self.variance)];
        let lengths = (self.lengths).parameters("length_scale", Role::Length, columns)?;
        Ok([variance, lengths, self.shape.clone()].concat())
    }

    fn covariance(&self, values: &[f64], pairs: Pairs, out: &mut [f64]) {
        let (variance, lengths, shape) = self.split(values, pairs);
        simd::squared_distances(&pairs, &self.scales(lengths, pairs), out);
        self.curve.covariances(variance, shape, out);
    }

    /// With u = Δ/l: ∂k/∂v = c, ∂k/∂l = −2v·c′·u²/l and ∂k/∂x = 2v·c′·u/l.
    fn gradient(&self, values: &[f64], pairs: Pairs, weights: &[f64], mut gradient: Gradient) {
        let (v, lengths, shape) = self.split(values, pairs);
        let mut buffers = vec![0.0; 2 * weights.len()];
        let (tile, other) = buffers.split_at_mut(weights.len());
        let scales = self.scales(lengths, pairs);
        simd::squared_distances(&pairs, &scales, tile);
        let by_shape = &mut gradient.parameters[1 + lengths.len()..];
        self.curve.shape_gradient(v, shape, weights, tile, by_shape);
        self.curve.slopes(shape, weights, tile, other);
        gradient.parameters[0] += simd::dot(weights, other);

        let squares = simd::weighted_squares(&pairs, &scales, tile);
        for (c, (scale, squares)) in scales.into_iter().zip(squares).enumerate() {
            gradient.parameters[1 + self.lengths.index(c)] -= 2.0 * v * squares * scale;
            if let Some(totals) = gradient.input(c) {
                simd::differences(&pairs, c, scale, other);
                simd::add_by_left(totals, 2.0 * v * scale, tile, other);
            }
        }
    }

    fn has_input_gradient(&self) -> bool {
        true
    }
}

impl fmt::Debug for Radial {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct(self.name())
            .field("variance", &self.variance)
            .field("length_scale", &self.lengths)
            .field("shape", &self.shape)
            .finish()
    }
}

operators!(Radial);
