//! Kernels that depend only on the distance in length scales.

use std::fmt;
use std::sync::Arc;

use ndarray::Array2;

use super::builders::{PerColumn, length_builders, variance_builder};
use super::contract::{Gradient, Kernel};
use super::differences::{unit, within_bounds};
use super::frame::{Frame, planes, rotation};
use super::jet::{Jet, JetInputs};
use super::profile::Profile;
use super::spectrum::Spectrum;
use super::state_space::StateSpaceForm;
use super::structure::{Axes, Pattern, Reads, Structure};
use super::tiled::{Evaluation, Plain, Tiled, TiledProfile};
use crate::data::points::{Pairs, Points};
use crate::error::{Error, Result};
use crate::numeric::difference::{Difference, FIVE_POINT_ERROR};
use crate::numeric::simd;
use crate::numeric::slices;
use crate::parameter::{Param, Parameter, Role};

/// The most columns that are rotated, which have an angle for each pair.
const MOST_ROTATED: usize = 16;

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
            self$($field)*.axes = crate::kernel::structure::Axes::Rotated;
            self.ard()
        }

        /// Takes two columns, longitude and then latitude in degrees, and measures the chord of a
        /// sphere of radius 180/π. So the one length scale is in degrees of arc, about 111 km on
        /// Earth. Use it in place of [`Self::ard`].
        #[must_use]
        pub fn on_sphere(mut self) -> Self {
            self$($field)*.axes = crate::kernel::structure::Axes::Sphere;
            self
        }
    };
}
pub(super) use axes_builders;

/// k = v·c(r²), with r² = Σ (Δ/l)² over the columns and c a [`Profile`].
///
/// Its parameters are `variance`, `length_scale` and those of [`Profile::shape`].
///
/// See [`Profile`] for an example.
#[derive(Clone)]
pub struct Radial {
    profile: Arc<dyn TiledProfile>,
    /// Whether the profile takes the values of any parameters that it lists.
    takes_shape: bool,
    pub(crate) variance: Param,
    pub(crate) lengths: PerColumn,
    pub(crate) shape: Vec<Parameter>,
    pub(crate) axes: Axes,
}

impl Radial {
    /// The kernel of `profile`, with an automatic variance and one automatic length scale.
    pub fn new(profile: impl Profile) -> Self {
        Self::evaluated::<_, Plain>(profile)
    }

    pub(super) fn built_in<P: Profile + Evaluation<P>>(profile: P) -> Self {
        Self::evaluated::<P, P>(profile)
    }

    fn evaluated<P: Profile, E: Evaluation<P> + 'static>(profile: P) -> Self {
        let shape = profile.shape();
        let values = Vec::from_iter(shape.iter().map(|p| p.param.value.unwrap_or(1.0)));
        Self {
            takes_shape: shape.is_empty() || profile.with_shape(&values).is_some(),
            profile: Arc::new(Tiled::<P, E>::new(profile)),
            variance: Param::auto(),
            lengths: PerColumn::default(),
            shape,
            axes: Axes::Columns,
        }
    }

    variance_builder!(variance);
    length_builders!(lengths);
    axes_builders!();

    fn split<'a>(&self, values: &'a [f64], columns: usize) -> Values<'a> {
        let (lengths, rest) = values[1..].split_at(self.lengths.count(columns));
        let (shape, angles) = rest.split_at(self.shape.len());
        Values {
            variance: values[0],
            lengths,
            shape,
            angles,
        }
    }

    /// 1/l for each of this many axes.
    fn scales(&self, lengths: &[f64], axes: usize) -> Vec<f64> {
        self.lengths.each(lengths, axes).map(f64::recip).collect()
    }

    /// The kernel at these `values` on so many `columns`, if those are its axes.
    pub(super) fn scaled(&self, values: &[f64], columns: usize) -> Option<Scaled> {
        let values = self.split(values, columns);
        (self.axes == Axes::Columns).then(|| Scaled {
            profile: self.profile.clone(),
            variance: values.variance,
            scales: self.scales(values.lengths, columns),
            shape: values.shape.to_vec(),
        })
    }

    /// Fails unless its axes suit this many `columns` and `lengths`.
    fn check_axes(&self, columns: usize, lengths: usize) -> Result<()> {
        match self.axes {
            Axes::Sphere if columns != 2 || lengths != 1 => Err(Error::argument(
                "on_sphere",
                format!("has {columns} columns and {lengths} length scales"),
                "show it longitude and latitude alone with `on_columns`, and leave out `ard`",
            )),
            Axes::Rotated if columns > MOST_ROTATED => Err(Error::argument(
                "rotated",
                format!("has {columns} columns"),
                format!("show it at most {MOST_ROTATED} with `on_columns`, or use `ard`"),
            )),
            _ => Ok(()),
        }
    }

    /// Adds the gradient for `pairs` along the axes, and returns w·c′. With u = Δ/l: ∂k/∂v = c,
    /// ∂k/∂l = −2v·c′·u²/l and ∂k/∂x = 2v·c′·u/l.
    fn add_gradient(
        &self,
        values: Values,
        pairs: Pairs,
        weights: &[f64],
        mut gradient: Gradient,
    ) -> Vec<f64> {
        let v = values.variance;
        let mut buffers = vec![0.0; 2 * weights.len()];
        let (tile, other) = buffers.split_at_mut(weights.len());
        let scales = self.scales(values.lengths, pairs.columns());
        simd::squared_distances(&pairs, &scales, tile);
        for k in 0..values.shape.len() {
            gradient.parameters[values.first_shape() + k] +=
                v * self.profile.by_shape(values.shape, k, weights, tile);
        }
        self.profile.by_distance(values.shape, weights, tile, other);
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

    /// r² as a jet.
    fn squared_distance<'t>(&self, at: JetInputs<'t>, values: Values) -> Jet<'t> {
        let d = at.columns();
        let differences: Vec<Jet> = match Frame::new(self.axes, values.angles, d) {
            None => (0..d).map(|c| at.difference(c)).collect(),
            Some(frame) => {
                let angles = || (values.first_angle()..at.values.len()).map(|k| at.parameter(k));
                let (left, right) = (0..d).map(|c| at.coordinates(c).into()).unzip();
                let left = frame.embed_jets(left, angles());
                let right = frame.embed_jets(right, angles());
                left.into_iter().zip(right).map(|(a, b)| a - b).collect()
            }
        };
        let square = |(axis, difference): (usize, Jet<'t>)| {
            let u = difference * at.parameter(1 + self.lengths.index(axis)).recip();
            u * u
        };
        differences.into_iter().enumerate().map(square).sum()
    }
}

/// A [`Radial`] with its values.
#[derive(Clone)]
pub(super) struct Scaled {
    pub(super) profile: Arc<dyn TiledProfile>,
    pub(super) variance: f64,
    /// 1/l for each column.
    pub(super) scales: Vec<f64>,
    pub(super) shape: Vec<f64>,
}

/// The values of a [`Radial`]'s parameters, in their order.
#[derive(Clone, Copy)]
struct Values<'a> {
    variance: f64,
    lengths: &'a [f64],
    shape: &'a [f64],
    angles: &'a [f64],
}

impl Values<'_> {
    fn first_shape(&self) -> usize {
        1 + self.lengths.len()
    }

    fn first_angle(&self) -> usize {
        self.first_shape() + self.shape.len()
    }

    /// Adds the gradient by the angles, given the `pairs` along the axes and w·c′. As the rotation
    /// R changes, their differences move by R′RᵀΔ.
    fn add_angle_gradient(&self, pairs: Pairs, by_distance: &[f64], to: &mut [f64]) {
        let d = pairs.columns();
        let difference = |axis| {
            let mut tile = vec![0.0; by_distance.len()];
            simd::differences(&pairs, axis, 1.0, &mut tile);
            tile
        };
        let differences = Vec::from_iter((0..d).map(difference));
        let mut moments = Array2::zeros((d, d));
        for (i, mut weighted) in differences.iter().cloned().enumerate() {
            simd::multiply(&mut weighted, by_distance);
            for j in 0..d {
                moments[(i, j)] = simd::dot(&weighted, &differences[j]) / self.lengths[i].powi(2);
            }
        }
        let turn = rotation(self.angles, d, None);
        let by_rotation =
            Array2::from_shape_fn((d, d), |(i, j)| moments.row(i).dot(&turn.column(j)));
        for (k, total) in to[self.first_angle()..].iter_mut().enumerate() {
            *total +=
                2.0 * self.variance * (&by_rotation * &rotation(self.angles, d, Some(k))).sum();
        }
    }
}

/// Both sides of `pairs` along the axes of `frame`.
fn embed(frame: &Frame, pairs: Pairs) -> [Points; 2] {
    [frame.embed(pairs.left()), frame.embed(pairs.right())]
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
        self.check_axes(columns, lengths.len())?;
        let mut angles = Vec::new();
        if self.axes == Axes::Rotated {
            for (axis, length) in lengths.iter_mut().enumerate() {
                length.name = format!("length_scale[{axis}]");
                length.column = None;
            }
            let angle = |k| Parameter::new(format!("angle[{k}]"), Role::Angle, Param::auto());
            angles.extend((0..planes(columns).count()).map(angle));
        }
        Ok([variance, lengths, self.shape.clone(), angles].concat())
    }

    fn covariance(&self, values: &[f64], pairs: Pairs, out: &mut [f64]) {
        let values = self.split(values, pairs.columns());
        let frame = Frame::new(self.axes, values.angles, pairs.columns());
        let sides = frame.map(|frame| embed(&frame, pairs));
        let pairs =
            (sides.as_ref()).map_or(pairs, |s| pairs.between(s.each_ref().map(Points::all)));
        simd::squared_distances(&pairs, &self.scales(values.lengths, pairs.columns()), out);
        self.profile.covariances(values.variance, values.shape, out);
    }

    fn gradient(&self, values: &[f64], pairs: Pairs, weights: &[f64], mut gradient: Gradient) {
        let values = self.split(values, pairs.columns());
        let Some(frame) = Frame::new(self.axes, values.angles, pairs.columns()) else {
            self.add_gradient(values, pairs, weights, gradient);
            return;
        };
        let sides = embed(&frame, pairs);
        let along_axes = pairs.between(sides.each_ref().map(Points::all));
        let n = pairs.left().rows();
        let mut by_axes = vec![0.0; n * along_axes.columns()];
        let wants_inputs = gradient.wants_inputs();
        let mut totals = Gradient::new(gradient.parameters);
        if wants_inputs {
            totals = totals.with_inputs(&mut by_axes, n);
        }
        let by_distance = self.add_gradient(values, along_axes, weights, totals);
        if self.axes == Axes::Rotated {
            values.add_angle_gradient(along_axes, &by_distance, gradient.parameters);
        }
        if wants_inputs {
            let by_columns = frame.pull_back(pairs.left(), &by_axes);
            for (c, own) in by_columns.chunks(n.max(1)).enumerate() {
                simd::add_scaled(gradient.input(c).expect("inputs are wanted"), 1.0, own);
            }
        }
    }

    fn has_input_gradient(&self) -> bool {
        true
    }

    fn structure(&self) -> Structure {
        Structure::default()
            .reads(Reads::Places(self.axes))
            .pattern(Pattern::Stationary)
    }

    fn state_space(&self, values: &[f64]) -> Option<StateSpaceForm> {
        let form = self.profile.state_space(self.split(values, 1).shape)?;
        Some(form.scaled(values))
    }

    fn spectrum(&self, values: &[f64], columns: usize) -> Option<Spectrum> {
        let values = self.split(values, columns);
        let frequencies = self.profile.spectrum(values.shape)?;
        let lengths = self.lengths.each(values.lengths, self.axes.count(columns));
        Some(Spectrum::stationary(values.variance, frequencies, lengths))
    }

    /// A shape parameter enters by a difference quotient of the whole correlation.
    fn jet<'t>(&self, at: JetInputs<'t>) -> Option<Jet<'t>> {
        let values = self.split(at.values, at.columns());
        let r2 = self.squared_distance(at, values);
        let correlation =
            |shape: &[f64]| Some(r2.through(self.profile.derivatives(shape, &r2.values())?));
        let mut whole = correlation(values.shape)?;
        for (k, parameter) in self.shape.iter().enumerate().filter(|_| at.is_recorded()) {
            let value = values.shape[k];
            let ends =
                Difference::central_within_error(value, unit(parameter, value), FIVE_POINT_ERROR);
            let ends = within_bounds(parameter, value, ends);
            let with = |value: f64| {
                let moved = slices::with_value(values.shape, k, value);
                correlation(&moved)
            };
            let quotient = (with(ends.above)? - with(ends.below)?) * ends.run().recip();
            whole = whole + quotient * at.parameter(values.first_shape() + k).change();
        }
        Some(whole * at.parameter(0))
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

/// A built-in kernel: a type of its own for the [`Radial`] of a profile, with its builders.
macro_rules! radial_kernel {
    ($(#[$docs:meta])* $kernel:ident($profile:expr)) => {
        $(#[$docs])*
        #[derive(Debug, Clone)]
        pub struct $kernel {
            pub(crate) inner: crate::kernel::radial::Radial,
        }

        impl $kernel {
            /// The kernel with automatic values and one length scale.
            pub fn new() -> Self {
                Self { inner: crate::kernel::radial::Radial::built_in($profile) }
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
    };
}
pub(super) use radial_kernel;
