//! K⁻¹ = DᵀPD, where P is T⁻¹ bordered by zeros, plus vvᵀ/s. Here v = (1, −T⁻¹b) and s = vᵀ(a, b).

use ndarray::{Array2, ArrayView2};

use crate::error::{Error, Result};
use crate::numeric::toeplitz::{self, Convolver};
use crate::numeric::{linalg, parallel, simd, slices};

#[derive(Debug, Clone)]
pub(super) struct Inverse {
    of_changes: toeplitz::Inverse,
    /// v/√s.
    border: Vec<f64>,
    /// ln |K|.
    pub(super) log_determinant: f64,
}

/// Dy.
pub(super) fn changes(y: &[f64]) -> Vec<f64> {
    y[..1].iter().copied().chain(slices::gaps(y)).collect()
}

/// Dᵀu.
fn spread(u: &[f64]) -> Vec<f64> {
    let earlier = u.windows(2).map(|pair| pair[0] - pair[1]);
    earlier.chain(u.last().copied()).collect()
}

impl Inverse {
    /// From the first two `columns` of K.
    pub(super) fn new(columns: &Array2<f64>, convolver: &Convolver) -> Result<Self> {
        let first = changes(linalg::column(columns, 0));
        let mut second = changes(linalg::column(columns, 1));
        simd::add_scaled(&mut second, -1.0, &first);
        let of_changes = toeplitz::Inverse::new(&second[1..], convolver)?;
        let mut border = [&[-1.0], &of_changes.times(&first[1..])[..]].concat();
        let pivot = -simd::dot(&border, &first);
        if pivot.is_nan() || pivot <= first.len() as f64 * f64::EPSILON * first[0] {
            return Err(Error::NotPositiveDefinite);
        }
        simd::scale(&mut border, -pivot.sqrt().recip());
        Ok(Self {
            log_determinant: of_changes.log_determinant + pivot.ln(),
            of_changes,
            border,
        })
    }

    /// K⁻¹Y, column-major.
    pub(super) fn solve(&self, y: ArrayView2<f64>) -> Array2<f64> {
        let mut solved = linalg::matrix(y.nrows(), y.ncols());
        let out = solved.as_slice_memory_order_mut().expect("contiguous");
        let tasks = out.chunks_mut(y.nrows()).zip(y.columns());
        parallel::map(tasks, parallel::work([y.len(), 2000]), |(out, y)| {
            let u = changes(&y.to_vec());
            let mut product = [&[0.0], &self.of_changes.times(&u[1..])[..]].concat();
            simd::add_scaled(&mut product, simd::dot(&self.border, &u), &self.border);
            out.copy_from_slice(&spread(&product));
        });
        solved
    }

    /// The diagonal of K⁻¹.
    pub(super) fn precisions(&self) -> Vec<f64> {
        let main = [&[0.0], &self.of_changes.diagonal(0)[..], &[0.0]].concat();
        let next = [&[0.0], &self.of_changes.diagonal(1)[..], &[0.0]].concat();
        let by_border = spread(&self.border).into_iter().enumerate();
        Vec::from_iter(by_border.map(|(i, v)| v * v + main[i] + main[i + 1] - 2.0 * next[i]))
    }

    /// The gradient by the first two columns of K, given the `solved` targets and how many times ln |K|
    /// counts. With α = P·u, that by DKDᵀ is W = ½·(ααᵀ − c·P), and each lag of T takes the sum along
    /// its diagonals of W.
    pub(super) fn weights(
        &self,
        solved: &Array2<f64>,
        draws: f64,
        convolver: &Convolver,
    ) -> Array2<f64> {
        let n = self.border.len();
        let mut by_first = vec![0.0; n];
        let sums = Vec::from_iter(linalg::columns(solved).map(slices::tail_sums));
        let mut later = Vec::new();
        for (factor, v) in (sums.iter().map(|v| (1.0, v))).chain([(-draws, &self.border)]) {
            simd::add_scaled(&mut by_first, factor * v[0], v);
            later.push((factor, &v[1..]));
        }
        let mut by_lag = [&[0.0], &convolver.autocorrelate(&later)[..]].concat();
        simd::add_scaled(&mut by_lag[1..], -draws, &self.of_changes.diagonal_sums());
        // The diagonal is not mirrored.
        by_first[0] *= 0.5;
        by_lag[1] *= 0.5;

        simd::add_scaled(&mut by_first, -1.0, &by_lag);
        let mut weights = linalg::matrix(n, 2);
        linalg::column_mut(&mut weights, 0).copy_from_slice(&spread(&by_first));
        linalg::column_mut(&mut weights, 1).copy_from_slice(&spread(&by_lag));
        weights
    }
}
