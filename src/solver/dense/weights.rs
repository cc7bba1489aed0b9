//! The gradient of the log likelihood, which is that of ½·sum(W ∘ K) with W held fixed
//! (Rasmussen and Williams, 5.9).

use std::ops::Range;

use ndarray::Array2;

use crate::data::points::Block;
use crate::kernel::{Covariance, Evaluator, Gradient};
use crate::numeric::linalg::{self, Lower};
use crate::numeric::parallel::{self, pieces};
use crate::numeric::simd;

/// The rows of W that exist at a time, where the inputs move.
const BAND: usize = 64;

/// W = AAᵀ − c·K⁻¹, which is never held whole.
pub(super) struct Weights<'a> {
    /// A = K⁻¹Y.
    pub(super) alpha: &'a Array2<f64>,
    pub(super) inverse: &'a Lower,
    /// c.
    pub(super) draws: f64,
}

impl Weights<'_> {
    /// ½·Wᵢᵢ, the derivative by each element of the diagonal of K.
    pub(super) fn half_diagonal(&self) -> Vec<f64> {
        let element = |(i, inverse): (usize, f64)| {
            let squares: f64 = linalg::columns(self.alpha).map(|a| a[i] * a[i]).sum();
            0.5 * (squares - self.draws * inverse)
        };
        self.inverse.diagonal().enumerate().map(element).collect()
    }

    /// Adds the gradient by the parameters of the `signal`, from the lower triangle alone.
    pub(super) fn contract(&self, signal: Evaluator, x: Block, parameters: &mut [f64]) {
        let alpha = linalg::columns(self.alpha);
        let draws = self.draws;
        let column = |j: usize, rows: Range<usize>, out: &mut [f64]| {
            let inverse = &self.inverse.column(j)[rows.clone()];
            simd::vectorised(
                #[inline(always)]
                || {
                    for (out, inverse) in out.iter_mut().zip(inverse) {
                        *out = -draws * inverse;
                    }
                    for alpha in alpha.clone() {
                        for (out, a) in out.iter_mut().zip(&alpha[rows.clone()]) {
                            *out += alpha[j] * a;
                        }
                    }
                },
            );
        };
        signal.contract_lower(x, column, parameters);
    }

    /// Adds the gradient by all parameters and by the inputs. Point i is in row i and in column i
    /// of K, so its gradient is twice that by the left-hand point.
    pub(super) fn contract_with_inputs(
        &self,
        covariance: &Covariance,
        x: Block,
        mut gradient: Gradient,
    ) {
        let n = x.rows();
        let signal = covariance.signal();
        let work = signal.work(n.saturating_mul(2 * n), x);
        let bands = parallel::map(pieces(0..n, BAND), work, |rows| {
            let band = self.band(rows.clone());
            let diagonal = Vec::from_iter(rows.clone().map(|i| band[(i - rows.start, i)]));
            let band = band.as_slice_memory_order().expect("contiguous");
            let left = x.slice(rows.clone());
            let mut by_value = vec![0.0; covariance.values.len()];
            let mut by_input = vec![0.0; rows.len() * x.columns()];
            let mut totals = Gradient::new(&mut by_value).with_inputs(&mut by_input, rows.len());
            signal.contract(left, x, band, totals.reborrow());
            covariance.contract_row_noise(left, &diagonal, totals);
            (rows, by_value, by_input)
        });
        for (rows, by_value, by_input) in bands {
            simd::add_scaled(gradient.parameters, 0.5, &by_value);
            for (c, by_coordinate) in by_input.chunks(rows.len()).enumerate() {
                let totals = gradient.input(c).expect("inputs are wanted");
                simd::add_scaled(&mut totals[rows.clone()], 1.0, by_coordinate);
            }
        }
    }

    /// Some rows of W, column-major.
    fn band(&self, rows: Range<usize>) -> Array2<f64> {
        let shape = (rows.len(), self.alpha.ncols());
        let own = Array2::from_shape_fn(shape, |(i, c)| self.alpha[(rows.start + i, c)]);
        let mut band = linalg::product(own.view(), self.alpha.t());
        for (j, mut column) in band.columns_mut().into_iter().enumerate() {
            for (weight, i) in column.iter_mut().zip(rows.clone()) {
                *weight -= self.draws * self.inverse[(i.max(j), i.min(j))];
            }
        }
        band
    }
}
