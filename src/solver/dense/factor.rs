//! What follows from the Cholesky factor L of K.

use std::ops::Range;

use ndarray::{Array2, ArrayView2};

use crate::error::Result;
use crate::numeric::linalg::{self, Lower};
use crate::numeric::memory::MemoryLimit;
use crate::numeric::parallel::pieces;
use crate::numeric::simd;
use crate::solver::contract::Evidence;

pub(in crate::solver) fn check_size(n: usize, limit: MemoryLimit) -> Result<()> {
    limit.check(
        (n, n),
        || format!("the dense solver on {n} points"),
        "use `Solver::Auto`, which approximates at this size",
    )
}

/// Z = L⁻¹Y, and the evidence, in which YᵀK⁻¹Y = ZᵀZ.
pub(super) fn whiten(factor: &Lower, targets: ArrayView2<f64>) -> (Array2<f64>, Evidence) {
    let mut whitened = targets.to_owned();
    factor.solve(whitened.view_mut());
    let evidence = Evidence {
        log_determinant: factor.log_determinant(),
        gram: linalg::product(whitened.t(), whitened.view()),
        trace: 0.0,
    };
    (whitened, evidence)
}

/// Z → L⁻ᵀZ, which is K⁻¹Y.
pub(super) fn solve(factor: &Lower, whitened: &Array2<f64>) -> Array2<f64> {
    let mut solved = whitened.clone();
    factor.solve_transposed(solved.view_mut());
    solved
}

/// L → L⁻¹, and the diagonal of K⁻¹.
pub(super) fn invert_for_precisions(factor: &mut Lower) -> Vec<f64> {
    factor.invert_factor();
    (0..factor.size())
        .map(|j| simd::dot(&factor.column(j)[j..], &factor.column(j)[j..]))
        .collect()
}

/// The same from a `factor` that is kept, and that may have no room for a copy beside it.
pub(super) fn precisions(factor: &Lower, limit: MemoryLimit) -> Vec<f64> {
    let n = factor.size();
    if limit.fits((n, 2 * n + 64)) {
        return invert_for_precisions(&mut factor.clone());
    }
    let block = |rows: Range<usize>| {
        let mut columns = linalg::matrix(n, rows.len());
        for (k, row) in rows.enumerate() {
            columns[(row, k)] = 1.0;
        }
        factor.solve(columns.view_mut());
        Vec::from_iter(linalg::columns(&columns).map(|column| simd::dot(column, column)))
    };
    pieces(0..n, (n / 64).max(1)).flat_map(block).collect()
}
