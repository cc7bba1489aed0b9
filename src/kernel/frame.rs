//! Axes other than the columns, along which a kernel measures distance.

use std::f64::consts::PI;

use ndarray::Array2;

use super::jet::Jet;
use super::structure::Axes;
use crate::data::points::{Block, Points};
use crate::numeric::simd;

/// The radius on which a degree has length 1.
const RADIUS: f64 = 180.0 / PI;

impl Axes {
    /// How many there are for this many `columns`.
    pub(super) fn count(self, columns: usize) -> usize {
        match self {
            Self::Columns | Self::Rotated => columns,
            Self::Sphere => 3,
        }
    }
}

/// [`Axes`] at given values.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Frame {
    /// The columns turned by an angle in the plane of each pair: (0, 1), (0, 2), (1, 2) and so on.
    Rotated(Vec<f64>),
    /// From longitude and latitude in degrees to three axes through the sphere.
    Sphere,
}

pub(super) fn planes(columns: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..columns).flat_map(|j| (0..j).map(move |i| (i, j)))
}

/// The matrix that takes a point to the turned axes, or its derivative by one of the `angles`.
pub(super) fn rotation(angles: &[f64], columns: usize, by: Option<usize>) -> Array2<f64> {
    let mut matrix = Array2::eye(columns);
    for (k, (i, j)) in planes(columns).enumerate() {
        let is_moved = by == Some(k);
        let (sine, cosine) = (angles[k] + 0.5 * PI * f64::from(is_moved)).sin_cos();
        for mut column in matrix.columns_mut() {
            let a = column[i];
            let b = column[j];
            if is_moved {
                column.fill(0.0);
            }
            column[i] = cosine * a + sine * b;
            column[j] = cosine * b - sine * a;
        }
    }
    matrix
}

/// The cosine and sine of each angle in degrees.
fn turned(degrees: &[f64]) -> [Vec<f64>; 2] {
    let mut cosines = degrees.to_vec();
    let mut sines = degrees.to_vec();
    simd::vectorised_with(
        #[inline(always)]
        |fma| {
            for (cosine, sine) in cosines.iter_mut().zip(&mut sines) {
                (*cosine, *sine) = simd::turn(fma, *cosine / 360.0);
            }
        },
    );
    [cosines, sines]
}

impl Frame {
    /// That of `axes` on this many `columns`. Turned ones take the last of the `angles`.
    pub(super) fn new(axes: Axes, angles: &[f64], columns: usize) -> Option<Self> {
        match axes {
            Axes::Columns => None,
            Axes::Rotated => {
                let first = angles.len() - planes(columns).count();
                Some(Self::Rotated(angles[first..].to_vec()))
            }
            Axes::Sphere => Some(Self::Sphere),
        }
    }

    /// The coordinates of `x` along the axes.
    pub(crate) fn embed(&self, x: Block) -> Points {
        match self {
            Self::Rotated(angles) => {
                let n = x.rows();
                let d = x.columns();
                let mut axes = vec![0.0; n * d];
                for ((k, c), &factor) in rotation(angles, d, None).indexed_iter() {
                    simd::add_scaled(&mut axes[k * n..][..n], factor, x.column(c));
                }
                Points::from_columns(axes, d)
            }
            Self::Sphere => {
                let [mut a, mut b] = turned(x.column(0));
                let [across, up] = turned(x.column(1));
                simd::multiply(&mut a, &across);
                simd::multiply(&mut b, &across);
                let mut axes = [a, b, up].concat();
                simd::scale(&mut axes, RADIUS);
                Points::from_columns(axes, 3)
            }
        }
    }

    /// The gradient by the coordinates of `x`, from that by its axes. Both have their columns end
    /// to end.
    pub(super) fn pull_back(&self, x: Block, by_axes: &[f64]) -> Vec<f64> {
        let n = x.rows();
        let d = x.columns();
        let mut gradient = vec![0.0; n * d];
        if let Self::Rotated(angles) = self {
            for ((k, c), &factor) in rotation(angles, d, None).indexed_iter() {
                simd::add_scaled(&mut gradient[c * n..][..n], factor, &by_axes[k * n..][..n]);
            }
            return gradient;
        }
        let [cosines, sines] = turned(x.column(0));
        let [across, up] = turned(x.column(1));
        for i in 0..n {
            let a = by_axes[i];
            let b = by_axes[n + i];
            let c = by_axes[2 * n + i];
            gradient[i] = across[i] * (b * cosines[i] - a * sines[i]);
            gradient[n + i] = c * across[i] - up[i] * (a * cosines[i] + b * sines[i]);
        }
        gradient
    }

    /// [`Self::embed`] on jets, with these `angles` in place of its own.
    pub(super) fn embed_jets<'t>(
        &self,
        mut point: Vec<Jet<'t>>,
        angles: impl Iterator<Item = Jet<'t>>,
    ) -> Vec<Jet<'t>> {
        if *self == Self::Sphere {
            let (sine, cosine) = (point[0] * RADIUS.recip()).sin_cos();
            let (up, across) = (point[1] * RADIUS.recip()).sin_cos();
            return [cosine * across, sine * across, up]
                .map(|axis| axis * RADIUS)
                .into();
        }
        for ((i, j), (sine, cosine)) in planes(point.len()).zip(angles.map(Jet::sin_cos)) {
            (point[i], point[j]) = (
                cosine * point[i] + sine * point[j],
                cosine * point[j] - sine * point[i],
            );
        }
        point
    }
}
