//! Kernels that depend only on the distance in length scales.

use std::f64::consts::TAU;
use std::fmt;
use std::sync::Arc;

use super::builders::{PerColumn, length_builders, variance_builder};
use super::compose::operators;
use super::description::{Dynamics, Field, Recipe, Spectrum, StateSpaceForm};
use super::profile::{Profile, TiledProfile};
use super::{Gradient, Kernel};
use crate::error::{Error, Result};
use crate::param::Param;
use crate::parameter::{Parameter, Role};
use crate::points::Pairs;
use crate::simd;

/// k = v·c(r²), with r² = Σ (Δ/l)² over the columns and c a [`Profile`].
///
/// Its parameters are `variance`, `length_scale` and those of [`Profile::shape`].
#[derive(Clone)]
pub struct Radial {
    profile: Arc<dyn TiledProfile>,
    /// Its name in a file, if it is built in.
    kind: Option<&'static str>,
    /// Whether the profile takes the values of any parameters that it lists.
    takes_shape: bool,
    pub(super) variance: Param,
    pub(crate) lengths: PerColumn,
    pub(super) shape: Vec<Parameter>,
}

impl Radial {
    /// The kernel of `profile`, with an automatic variance and one automatic length scale.
    pub fn new(profile: impl Profile) -> Self {
        let shape = profile.shape();
        let values = Vec::from_iter(shape.iter().map(|p| p.param.value.unwrap_or(1.0)));
        Self {
            takes_shape: shape.is_empty() || profile.with_shape(&values).is_some(),
            profile: Arc::new(profile),
            kind: None,
            variance: Param::auto(),
            lengths: PerColumn::default(),
            shape,
        }
    }

    pub(super) fn built_in(kind: &'static str, profile: impl Profile) -> Self {
        Self {
            kind: Some(kind),
            ..Self::new(profile)
        }
    }

    variance_builder!(variance);
    length_builders!(lengths);

    /// The variance, the length scales and the shape parameters.
    fn split<'a>(&self, values: &'a [f64], columns: usize) -> (f64, &'a [f64], &'a [f64]) {
        let (lengths, shape) = values[1..].split_at(self.lengths.count(columns));
        (values[0], lengths, shape)
    }

    /// 1/l for each column.
    fn scales(&self, lengths: &[f64], pairs: Pairs) -> Vec<f64> {
        self.lengths
            .each(lengths, pairs.columns())
            .map(f64::recip)
            .collect()
    }
}

impl Kernel for Radial {
    fn name(&self) -> &str {
        self.profile.name()
    }

    fn parameters(&self, columns: usize) -> Result<Vec<Parameter>> {
        if !self.takes_shape {
            let remedy = "give the profile a `with_shape` that returns it with the new values";
            return Err(Error::argument("shape", "has no effect", remedy));
        }
        let variance = vec![Parameter::new("variance", Role::Variance, self.variance)];
        let lengths = (self.lengths).parameters("length_scale", Role::Length, columns)?;
        Ok([variance, lengths, self.shape.clone()].concat())
    }

    fn covariance(&self, values: &[f64], pairs: Pairs, out: &mut [f64]) {
        let (variance, lengths, shape) = self.split(values, pairs.columns());
        simd::squared_distances(&pairs, &self.scales(lengths, pairs), out);
        self.profile.covariances(variance, shape, out);
    }

    /// With u = Δ/l: ∂k/∂v = c, ∂k/∂l = −2v·c′·u²/l and ∂k/∂x = 2v·c′·u/l.
    fn gradient(&self, values: &[f64], pairs: Pairs, weights: &[f64], mut gradient: Gradient) {
        let (v, lengths, shape) = self.split(values, pairs.columns());
        let mut buffers = vec![0.0; 2 * weights.len()];
        let (tile, other) = buffers.split_at_mut(weights.len());
        let scales = self.scales(lengths, pairs);
        simd::squared_distances(&pairs, &scales, tile);
        for (k, total) in gradient.parameters[1 + lengths.len()..]
            .iter_mut()
            .enumerate()
        {
            *total += v * self.profile.by_shape(shape, k, weights, tile);
        }
        self.profile.slopes(shape, weights, tile, other);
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

    fn spectrum(&self, values: &[f64], columns: usize) -> Option<Spectrum> {
        let (variance, lengths, shape) = self.split(values, columns);
        let lengths = self.lengths.each(lengths, columns);
        Some(Spectrum::Waves {
            variance,
            frequencies: self.profile.frequencies(shape)?,
            scales: lengths.map(|l| (TAU * l).recip()).collect(),
        })
    }

    fn state_space(&self) -> Option<StateSpaceForm> {
        let (drift, rate) = self.profile.drift()?;
        let dynamics = Dynamics::Decaying {
            drift,
            rate,
            length: 1,
        };
        Some(StateSpaceForm {
            variance: 0,
            dynamics,
        })
    }

    fn recipe(&self) -> Option<Recipe> {
        let recipe = Recipe::new(self.kind?)
            .with("variance", Field::Param(self.variance))
            .with("length_scale", Field::PerColumn(self.lengths.clone()));
        let with_shape =
            |recipe: Recipe, p: &Parameter| recipe.with(&p.name, Field::Param(p.param));
        Some(self.shape.iter().fold(recipe, with_shape))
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

/// A built-in kernel: a type of its own for the [`Radial`] of a profile, with its builders.
macro_rules! radial_kernel {
    ($(#[$docs:meta])* $kernel:ident($kind:literal, $profile:expr)) => {
        $(#[$docs])*
        #[derive(Debug, Clone)]
        pub struct $kernel {
            pub(crate) inner: crate::kernel::Radial,
        }

        impl $kernel {
            /// The kernel with automatic values and one length scale.
            pub fn new() -> Self {
                Self { inner: crate::kernel::Radial::built_in($kind, $profile) }
            }

            crate::kernel::builders::variance_builder!(inner.variance);
            crate::kernel::builders::length_builders!(inner.lengths);
        }

        impl Default for $kernel {
            fn default() -> Self {
                Self::new()
            }
        }

        crate::kernel::contract::delegate_kernel!($kernel, |kernel| &kernel.inner);
        crate::kernel::compose::operators!($kernel);
    };
}
pub(super) use radial_kernel;
