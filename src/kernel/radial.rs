//! Kernels that depend only on the distance in length scales.

use super::frame::{Frame, planes, rotation};
use super::jet::{At, Jet};
use crate::data::points::Points;
use ndarray::Array2;
use std::f64::consts::TAU;
use std::fmt;
use std::sync::Arc;

use super::builders::{PerColumn, length_builders, variance_builder};
use super::compose::operators;
use super::description::{Dynamics, Field, Recipe, Spectrum, StateSpaceForm};
use super::profile::{Profile, TiledProfile};
use super::{Gradient, Kernel};
use crate::data::points::Pairs;
use crate::error::{Error, Result};
use crate::numeric::simd;
use crate::parameter::Param;
use crate::parameter::{Parameter, Role};

/// The most columns that are rotated, which have an angle for each pair.
const MOST_ROTATED: usize = 16;

/// What distance is measured along.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Axes {
    Columns,
    Rotated,
    Sphere,
}

/// The builders of other axes, given the path to a [`Radial`].
macro_rules! axes_builders {
    ($($field:tt)*) => {
        /// Learns the axes, and a length for each, for a field that is drawn out in some direction
        /// of its own. Use it in place of [`Self::ard`], on up to 16 columns that share a unit.
        ///
        /// The parameters are `length_scale[axis]` and an `angle[k]` in radians for each pair of
        /// columns. On two, the first axis lies `angle[0]` from the first column towards the
        /// second.
        #[must_use]
        pub fn rotated(mut self) -> Self {
            self$($field)*.axes = crate::kernel::radial::Axes::Rotated;
            self.ard()
        }

        /// Takes two columns, longitude and then latitude in degrees, and measures the chord of a
        /// sphere of radius 180/π. So the one length scale is in degrees of arc, about 111 km on
        /// Earth. Use it in place of [`Self::ard`].
        #[must_use]
        pub fn on_sphere(mut self) -> Self {
            self$($field)*.axes = crate::kernel::radial::Axes::Sphere;
            self
        }
    };
}
pub(super) use axes_builders;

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
    pub(crate) axes: Axes,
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
            axes: Axes::Columns,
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
    axes_builders!();

    /// The variance, the length scales and the shape parameters.
    fn split<'a>(&self, values: &'a [f64], columns: usize) -> (f64, &'a [f64], &'a [f64]) {
        let (lengths, shape) = values[1..].split_at(self.lengths.count(columns));
        (values[0], lengths, &shape[..self.shape.len()])
    }

    /// 1/l for each of this many axes.
    fn scales(&self, lengths: &[f64], axes: usize) -> Vec<f64> {
        self.lengths.each(lengths, axes).map(f64::recip).collect()
    }

    /// Both sides of `pairs` along the axes, if those are not the columns.
    fn embed(&self, values: &[f64], pairs: Pairs) -> Option<[Points; 2]> {
        let frame = self.frame(values, pairs.columns())?;
        Some([pairs.left(), pairs.right()].map(|x| frame.embed(x)))
    }

    /// Adds the gradient for `pairs` along the axes, and returns w·c′. With u = Δ/l: ∂k/∂v = c,
    /// ∂k/∂l = −2v·c′·u²/l and ∂k/∂x = 2v·c′·u/l.
    fn add_gradient(
        &self,
        values: &[f64],
        pairs: Pairs,
        weights: &[f64],
        mut gradient: Gradient,
    ) -> Vec<f64> {
        let (v, lengths, shape) = self.split(values, pairs.columns());
        let mut buffers = vec![0.0; 2 * weights.len()];
        let (tile, other) = buffers.split_at_mut(weights.len());
        let scales = self.scales(lengths, pairs.columns());
        simd::squared_distances(&pairs, &scales, tile);
        for k in 0..shape.len() {
            gradient.parameters[1 + lengths.len() + k] +=
                v * self.profile.by_shape(shape, k, weights, tile);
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
        buffers.truncate(weights.len());
        buffers
    }

    /// Adds the gradient by the `angles`, given w·c′ and the `pairs` along the axes. As the
    /// rotation R changes, their differences move by R′RᵀΔ.
    fn add_angle_gradient(
        values: &[f64],
        angles: &[f64],
        (pairs, slopes): (Pairs, &[f64]),
        to: &mut [f64],
    ) {
        let d = pairs.columns();
        let difference = |axis| {
            let mut tile = vec![0.0; slopes.len()];
            simd::differences(&pairs, axis, 1.0, &mut tile);
            tile
        };
        let differences = Vec::from_iter((0..d).map(difference));
        let mut moments = Array2::zeros((d, d));
        for (i, mut weighted) in differences.iter().cloned().enumerate() {
            simd::multiply(&mut weighted, slopes);
            (0..d).for_each(|j| {
                moments[(i, j)] = simd::dot(&weighted, &differences[j]) / values[1 + i].powi(2)
            });
        }
        let by_rotation = {
            let turn = rotation(angles, d, None);
            Array2::from_shape_fn((d, d), |(i, j)| (&moments.row(i) * &turn.column(j)).sum())
        };
        for k in 0..angles.len() {
            to[values.len() - angles.len() + k] +=
                2.0 * values[0] * (&by_rotation * &rotation(angles, d, Some(k))).sum();
        }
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
        let mut lengths = (self.lengths).parameters("length_scale", Role::Length, columns)?;
        let mut angles = Vec::new();
        match self.axes {
            Axes::Sphere if columns != 2 || lengths.len() != 1 => {
                let problem = format!("has {columns} columns and {} length scales", lengths.len());
                return Err(Error::argument(
                    "on_sphere",
                    problem,
                    "show it longitude and latitude alone with `on_columns`, and leave out `ard`",
                ));
            }
            Axes::Rotated if columns > MOST_ROTATED => {
                let remedy =
                    format!("show it at most {MOST_ROTATED} with `on_columns`, or use `ard`");
                return Err(Error::argument(
                    "rotated",
                    format!("has {columns} columns"),
                    remedy,
                ));
            }
            Axes::Rotated => {
                for (axis, length) in lengths.iter_mut().enumerate() {
                    length.name = format!("length_scale[{axis}]");
                    length.column = None;
                }
                angles
                    .extend((0..planes(columns).count()).map(|k| {
                        Parameter::new(format!("angle[{k}]"), Role::Angle, Param::auto())
                    }));
            }
            _ => {}
        }
        Ok([variance, lengths, self.shape.clone(), angles].concat())
    }

    fn covariance(&self, values: &[f64], pairs: Pairs, out: &mut [f64]) {
        let (variance, lengths, shape) = self.split(values, pairs.columns());
        let axes = self.embed(values, pairs);
        let pairs = axes.as_ref().map_or(pairs, |axes| {
            pairs.between(axes.each_ref().map(Points::all))
        });
        simd::squared_distances(&pairs, &self.scales(lengths, pairs.columns()), out);
        self.profile.covariances(variance, shape, out);
    }

    fn gradient(&self, values: &[f64], pairs: Pairs, weights: &[f64], mut gradient: Gradient) {
        let (Some(frame), Some(axes)) = (
            self.frame(values, pairs.columns()),
            self.embed(values, pairs),
        ) else {
            self.add_gradient(values, pairs, weights, gradient);
            return;
        };
        let n = pairs.left().rows();
        let mut by_axes = vec![0.0; axes[0].as_slice().len()];
        let wants_inputs = gradient.wants_inputs();
        let mut totals = Gradient::new(gradient.parameters);
        if wants_inputs {
            totals = totals.with_inputs(&mut by_axes, n);
        }
        let slopes = self.add_gradient(
            values,
            pairs.between(axes.each_ref().map(Points::all)),
            weights,
            totals,
        );
        if let Frame::Rotated(angles) = &frame {
            Self::add_angle_gradient(
                values,
                angles,
                (pairs.between(axes.each_ref().map(Points::all)), &slopes),
                gradient.parameters,
            );
        }
        if wants_inputs {
            for (c, slopes) in frame
                .pull_back(pairs.left(), &by_axes)
                .chunks(n.max(1))
                .enumerate()
            {
                simd::add_scaled(gradient.input(c).expect("inputs are wanted"), 1.0, slopes);
            }
        }
    }

    fn frame(&self, values: &[f64], columns: usize) -> Option<Frame> {
        match self.axes {
            Axes::Columns => None,
            Axes::Rotated => Some(Frame::Rotated(
                values[1 + columns + self.shape.len()..].to_vec(),
            )),
            Axes::Sphere => Some(Frame::Sphere),
        }
    }

    fn metric(&self, values: &[f64], columns: usize) -> Option<Vec<f64>> {
        Some(self.scales(&values[1..], columns))
    }

    fn jet<'t>(&self, at: At<'t>) -> Option<Jet<'t>> {
        let d = at.columns();
        let (_, lengths, shape) = self.split(at.values, at.columns());
        let first = 1 + lengths.len();
        let differences: Vec<Jet> = match self.frame(at.values, d) {
            None => (0..d).map(|c| at.difference(c)).collect(),
            Some(frame) => {
                let angles = || (first + shape.len()..at.values.len()).map(|k| at.value(k));
                let (left, right) = (0..d).map(|c| at.coordinates(c).into()).unzip();
                let [left, right] = [left, right].map(|point| frame.embed_jets(point, angles()));
                left.into_iter()
                    .zip(right)
                    .map(|(left, right)| left - right)
                    .collect()
            }
        };
        let square = |(axis, difference): (usize, Jet<'t>)| {
            let u = difference * at.value(1 + self.lengths.index(axis)).recip();
            u * u
        };
        let r2: Jet = differences.into_iter().enumerate().map(square).sum();
        let correlation =
            |shape: &[f64]| Some(r2.through(self.profile.derivatives(shape, &r2.values())?));
        let mut whole = correlation(shape)?;
        for k in (0..shape.len()).filter(|_| at.is_recorded()) {
            let step = 1e-4 * shape[k].abs().max(f64::from(!self.shape[k].is_positive()));
            for step in [step, -step] {
                let mut moved = shape.to_vec();
                moved[k] += step;
                whole =
                    whole + correlation(&moved)? * (at.value(first + k).change() * (0.5 / step));
            }
        }
        Some(whole * at.value(0))
    }

    fn has_input_gradient(&self) -> bool {
        true
    }

    fn spectrum(&self, values: &[f64], columns: usize) -> Option<Spectrum> {
        let (variance, lengths, shape) = self.split(values, columns);
        let lengths = self.lengths.each(
            lengths,
            if self.axes == Axes::Sphere {
                3
            } else {
                columns
            },
        );
        Some(Spectrum::Waves {
            variance,
            frequencies: self.profile.frequencies(shape)?,
            scales: lengths.map(|l| (TAU * l).recip()).collect(),
        })
    }

    fn state_space(&self, values: &[f64], is_free: &[bool]) -> Vec<StateSpaceForm> {
        match self.profile.drift(&values[2..]).filter(|_| {
            !is_free
                .last()
                .is_some_and(|&is_free| is_free && !self.shape.is_empty())
        }) {
            Some((drift, rate)) => StateSpaceForm::only(Dynamics::Decaying {
                drift,
                rate,
                length: 1,
            }),
            None => Vec::new(),
        }
    }

    fn recipe(&self) -> Option<Recipe> {
        let recipe = Recipe::new(self.kind?)
            .with("variance", Field::Param(self.variance))
            .with("length_scale", Field::PerColumn(self.lengths.clone()))
            .with(
                "axes",
                Field::Word(match self.axes {
                    Axes::Columns => "columns",
                    Axes::Rotated => "rotated",
                    Axes::Sphere => "sphere",
                }),
            );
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
            .field("axes", &self.axes)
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
            crate::kernel::radial::axes_builders!(.inner);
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
