//! The gradient of the mean by input, as points by coordinates.

use ndarray::{Array2, ArrayView1, ArrayView2, aview1};

use super::trend::{Affine, Trend};
use crate::data::points::{Block, Points};
use crate::error::Result;
use crate::kernel::Outputs;

/// The step of central differences, relative to the scale: near ∛ε, where their truncation and
/// rounding errors balance.
const STEP: f64 = 6e-6;

impl Affine {
    /// Adds the gradient at each point of `x` times its weight.
    fn add_gradient(&self, x: Block, weights: ArrayView1<f64>, to: &mut Array2<f64>) {
        let applies = Self {
            only: self.only,
            ..Self::level(1.0)
        };
        let weights = &aview1(&applies.at(x)) * &weights;
        for (mut column, &slope) in to.columns_mut().into_iter().zip(&self.slopes) {
            column.scaled_add(slope, &weights);
        }
    }
}

impl Trend {
    /// The gradient of Σ wₖ·hₖ, with the weights of each point in a row.
    pub(crate) fn basis_slopes(&self, x: Block, weights: ArrayView2<f64>) -> Array2<f64> {
        let mut slopes = Array2::zeros((x.rows(), x.columns()));
        for (h, weights) in self.basis.iter().zip(weights.columns()) {
            h.add_gradient(x, weights, &mut slopes);
        }
        slopes
    }

    /// The rows of observed `gradients`, a column of `x` at a time: those of h, and what the
    /// baseline leaves.
    pub(crate) fn gradient_rows(
        &self,
        x: &Points,
        gradients: &Array2<f64>,
        outputs: Option<Outputs>,
    ) -> Result<Array2<f64>> {
        let p = self.unknowns();
        let mut rows = Array2::zeros((gradients.len(), self.unknowns() + 1));
        for (k, mut column) in rows.columns_mut().into_iter().enumerate() {
            let slopes = match k < p {
                true => self.basis_slopes(
                    x.all(),
                    Array2::from_shape_fn((x.rows(), p), |(_, j)| f64::from(j == k)).view(),
                ),
                false => gradients - self.baseline_slopes(x.all(), x, outputs)?,
            };
            column
                .iter_mut()
                .zip(slopes.t())
                .for_each(|(out, slope)| *out = *slope);
        }
        Ok(rows)
    }

    /// The gradient of the baseline. A function's is by central differences, on the scale of the
    /// `training` points, and is zero along the number of an output.
    pub(crate) fn baseline_slopes(
        &self,
        x: Block,
        training: &Points,
        outputs: Option<Outputs>,
    ) -> Result<Array2<f64>> {
        let mut slopes = Array2::zeros((x.rows(), x.columns()));
        if self.function.is_none() {
            for part in &self.baseline {
                part.add_gradient(x, aview1(&vec![1.0; x.rows()]), &mut slopes);
            }
            return Ok(slopes);
        }
        for (c, mut slopes) in slopes.columns_mut().into_iter().enumerate() {
            if outputs.is_some_and(|outputs| outputs.column == c) {
                continue;
            }
            let scale = scale(training, c);
            let step = |x: f64| match scale {
                Some(scale) => (STEP * scale).max(4.0 * f64::EPSILON * x.abs()),
                None if x.is_normal() => STEP * x.abs(),
                None => STEP,
            };
            let moved = |sign: f64| {
                let each = |k| {
                    (x.column(k).iter()).map(move |&x| if k == c { x + sign * step(x) } else { x })
                };
                Points::from_columns((0..x.columns()).flat_map(each).collect(), x.columns())
            };
            let above = moved(1.0);
            let below = moved(-1.0);
            let high = self.baseline(above.all())?;
            let low = self.baseline(below.all())?;
            let rise = &aview1(&high) - &aview1(&low);
            let run = &aview1(above.column(c)) - &aview1(below.column(c));
            slopes.assign(&(rise / run));
        }
        Ok(slopes)
    }
}

/// The geometric mean of a column's span and of the spacing that the points would have on a grid,
/// if it varies. A function that the data can show changes on a scale between the two.
fn scale(points: &Points, column: usize) -> Option<f64> {
    let values = || points.column(column).iter().copied();
    let span = values().reduce(f64::max)? - values().reduce(f64::min)?;
    (span > 0.0).then(|| span / (points.rows() as f64).powf(0.5 / points.columns() as f64))
}
