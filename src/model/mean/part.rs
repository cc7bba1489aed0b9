//! The functions that a mean is a sum of, with their gradients as points by coordinates.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use ndarray::Array2;

use crate::data::points::{Block, Points};
use crate::numeric::difference::Difference;
use crate::numeric::simd;
use crate::numeric::slices;

type Closure = dyn Fn(&[f64]) -> f64 + Send + Sync;

/// The closure inside [`Mean::Function`](super::Mean::Function).
#[derive(Clone)]
pub struct MeanFunction(Arc<Closure>);

impl MeanFunction {
    pub(super) fn new(function: impl Fn(&[f64]) -> f64 + Send + Sync + 'static) -> Self {
        Self(Arc::new(function))
    }

    pub(super) fn at(&self, point: &[f64]) -> f64 {
        (self.0)(point)
    }

    pub(super) fn values(&self, x: Block) -> Vec<f64> {
        x.to_rows().chunks(x.columns()).map(&*self.0).collect()
    }
}

impl fmt::Debug for MeanFunction {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("..")
    }
}

#[derive(Debug, Clone)]
pub(super) enum Part {
    Affine(Affine),
    Curve(Curve),
}

impl Part {
    pub(super) fn at(&self, x: Block) -> Vec<f64> {
        match self {
            Self::Affine(affine) => affine.at(x),
            Self::Curve(curve) => curve.function.values(x),
        }
    }

    /// Its value at one `point`, without allocating.
    pub(super) fn at_point(&self, point: &[f64]) -> f64 {
        match self {
            Self::Affine(affine) => affine.at_point(point),
            Self::Curve(curve) => curve.function.at(point),
        }
    }

    pub(super) fn gradient(&self, x: Block) -> Array2<f64> {
        let mut all = vec![0.0; x.rows() * x.columns()];
        for (point, gradient) in x
            .to_rows()
            .chunks_mut(x.columns())
            .zip(all.chunks_mut(x.columns()))
        {
            self.add_gradient(point, gradient);
        }
        Array2::from_shape_vec((x.rows(), x.columns()), all).expect("one for each coordinate")
    }

    /// Adds that at one `point`, which is moved and put back.
    pub(super) fn add_gradient(&self, point: &mut [f64], gradient: &mut [f64]) {
        match self {
            Self::Affine(affine) => affine.add_gradient(point, gradient),
            Self::Curve(curve) => curve.add_gradient(1.0, point, gradient),
        }
    }

    pub(super) fn times(mut self, factor: f64) -> Self {
        match &mut self {
            Self::Affine(affine) => {
                affine.level *= factor;
                simd::scale(&mut affine.slopes, factor);
            }
            Self::Curve(curve) => {
                let function = curve.function.clone();
                curve.function = MeanFunction::new(move |x| factor * function.at(x));
            }
        }
        self
    }

    pub(super) fn as_affine(&self) -> Option<&Affine> {
        match self {
            Self::Affine(affine) => Some(affine),
            Self::Curve(_) => None,
        }
    }
}

/// level + Σ slope·(x − centre), with an entry for each column or none.
#[derive(Debug, Clone, Default)]
pub(super) struct Affine {
    pub(super) level: f64,
    pub(super) slopes: Vec<f64>,
    pub(super) centre: Vec<f64>,
    /// A column and a value. Where the column has another, the function is zero.
    pub(super) only: Option<(usize, f64)>,
    /// If there are any, these functions of x take the place of its columns.
    pub(super) functions: Option<Arc<[Curve]>>,
}

impl Affine {
    pub(super) fn level(level: f64) -> Self {
        Self {
            level,
            ..Self::default()
        }
    }

    /// Its value at x = 0.
    pub(super) fn intercept(&self) -> f64 {
        self.level - simd::dot(&self.slopes, &self.centre)
    }

    fn at(&self, x: Block) -> Vec<f64> {
        if self.slopes.is_empty() && self.only.is_none() {
            return vec![self.level; x.rows()];
        }
        let mut out = vec![0.0; x.rows()];
        for (c, (slope, centre)) in self.slopes.iter().zip(&self.centre).enumerate() {
            let column = match &self.functions {
                Some(_) if *slope == 0.0 => continue,
                Some(functions) => Cow::Owned(functions[c].function.values(x)),
                None => Cow::Borrowed(x.column(c)),
            };
            for (out, x) in out.iter_mut().zip(&*column) {
                *out += slope * (x - centre);
            }
        }
        out.iter_mut().for_each(|out| *out += self.level);

        if let Some((column, value)) = self.only {
            for (out, &x) in out.iter_mut().zip(x.column(column)) {
                if x != value {
                    *out = 0.0;
                }
            }
        }
        out
    }

    fn applies_at(&self, point: &[f64]) -> bool {
        self.only
            .is_none_or(|(column, value)| point[column] == value)
    }

    fn at_point(&self, point: &[f64]) -> f64 {
        let column = |c: usize| {
            self.functions
                .as_ref()
                .map_or_else(|| point[c], |all| all[c].function.at(point))
        };
        let terms = self.slopes.iter().zip(&self.centre).enumerate();
        let terms = terms
            .filter(|(_, (slope, _))| **slope != 0.0)
            .map(|(c, (slope, centre))| slope * (column(c) - centre));
        if self.applies_at(point) {
            terms.sum::<f64>() + self.level
        } else {
            0.0
        }
    }

    fn add_gradient(&self, point: &mut [f64], gradient: &mut [f64]) {
        match &self.functions {
            _ if !self.applies_at(point) => {}
            Some(functions) => {
                for (function, &slope) in functions.iter().zip(&self.slopes) {
                    function.add_gradient(slope, point, gradient);
                }
            }
            None => gradient
                .iter_mut()
                .zip(&self.slopes)
                .for_each(|(total, slope)| *total += slope),
        }
    }
}

/// A user's function, with the scales on which it is differenced.
#[derive(Debug, Clone)]
pub(super) struct Curve {
    pub(super) function: MeanFunction,
    /// For each column of the training points that varies.
    scales: Vec<Option<f64>>,
    /// The column that numbers the outputs, along which there is no slope.
    outputs: Option<usize>,
}

impl Curve {
    pub(super) fn new(function: MeanFunction, training: &Points, outputs: Option<usize>) -> Self {
        Self {
            function,
            scales: Vec::from_iter((0..training.columns()).map(|c| scale(training, c))),
            outputs,
        }
    }

    /// Adds its gradient times a `factor`.
    fn add_gradient(&self, factor: f64, point: &mut [f64], gradient: &mut [f64]) {
        for c in (0..point.len()).filter(|&c| Some(c) != self.outputs) {
            let at = point[c];
            let own = if at.is_normal() { at.abs() } else { 1.0 };
            let ends = Difference::central(at, self.scales[c].unwrap_or(own));
            gradient[c] += factor
                * ends.quotient(|moved| {
                    point[c] = moved;
                    self.function.at(point)
                });
            point[c] = at;
        }
    }
}

/// The geometric mean of a column's span and of the spacing that the points would have on a grid,
/// if it varies. A function that the data can show changes on a scale between the two.
fn scale(points: &Points, column: usize) -> Option<f64> {
    let (least, greatest) = slices::ends(points.column(column));
    let span = greatest - least;
    (span > 0.0).then(|| span / (points.rows() as f64).powf(0.5 / points.columns() as f64))
}
