//! The gradient by the training inputs, for models that learn them.

use ndarray::Array2;

use crate::data::points::Block;
use crate::kernel::{Covariance, Gradient};
use crate::numeric::linalg::{self, Lower};
use crate::numeric::parallel::{self, pieces};
use crate::numeric::simd;

/// The rows of W that exist at a time.
const BAND: usize = 64;

/// Adds the gradient of ½·sum(W ∘ K), with W = AAᵀ − c·K⁻¹ and A = K⁻¹Y.
///
/// Point i is in row i and in column i of K, so its gradient is twice that by the left-hand point.
pub(super) fn add_gradient(
    covariance: &Covariance,
    x: Block,
    (alpha, inverse): (&Array2<f64>, &Lower),
    draws: f64,
    mut gradient: Gradient,
) {
    let (n, q) = alpha.dim();
    let signal = covariance.signal();
    let parts = parallel::map(
        pieces(0..n, BAND),
        signal.work(n.saturating_mul(2 * n), x),
        |rows| {
            let own = Array2::from_shape_fn((rows.len(), q), |(i, c)| alpha[(rows.start + i, c)]);
            let mut weights = linalg::product(own.view(), alpha.t());
            for (j, mut column) in weights.columns_mut().into_iter().enumerate() {
                for (weight, i) in column.iter_mut().zip(rows.clone()) {
                    *weight -= draws * inverse[(i.max(j), i.min(j))];
                }
            }
            let diagonal = Vec::from_iter(rows.clone().map(|i| weights[(i - rows.start, i)]));

            let left = x.slice(rows.clone());
            let weights = weights.as_slice_memory_order();
            let mut by_value = vec![0.0; covariance.values.len()];
            let mut by_input = vec![0.0; rows.len() * x.columns()];
            let mut totals = Gradient::new(&mut by_value).with_inputs(&mut by_input, rows.len());
            signal.contract(left, x, weights.expect("contiguous"), totals.reborrow());
            covariance.contract_row_noise(left, &diagonal, totals);
            (rows, by_value, by_input)
        },
    );
    for (rows, by_value, by_input) in parts {
        simd::add_scaled(gradient.parameters, 0.5, &by_value);
        for (c, slopes) in by_input.chunks(rows.len()).enumerate() {
            let totals = gradient.input(c).expect("inputs are wanted");
            simd::add_scaled(&mut totals[rows.clone()], 1.0, slopes);
        }
    }
}
