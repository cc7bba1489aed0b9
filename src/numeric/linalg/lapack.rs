//! The back end on the user's LAPACK.

use ndarray::{Array1, Array2};
use ndarray_linalg::{EighInto, Lapack, MatrixLayout, UPLO};

use super::lower::Lower;
use super::tile::{NEGLIGIBLE, flush};
use crate::error::{Error, Result};

// ndarray-linalg has no triangular inverse.
pub(super) use super::native::invert_factor;

pub(super) fn cholesky(a: &mut Lower) -> Result<()> {
    let floor = NEGLIGIBLE * a.diagonal().fold(f64::INFINITY, f64::min).sqrt();
    without_padding(a, |layout, a| f64::cholesky(layout, UPLO::Lower, a))
        .map_err(|_| Error::NotPositiveDefinite)?;
    for j in 0..a.size() {
        for value in &mut a.column_mut(j)[j..] {
            *value = flush(*value, floor);
        }
    }
    Ok(())
}

pub(super) fn invert(l: &mut Lower) {
    without_padding(l, |layout, l| f64::inv_cholesky(layout, UPLO::Lower, l))
        .expect("a Cholesky factor has no zero on its diagonal");
}

pub(super) fn eigen(a: &Lower) -> Option<(Array1<f64>, Array2<f64>)> {
    a.to_symmetric().eigh_into(UPLO::Lower).ok()
}

/// Closes up the columns while `routine` runs, because ndarray-linalg takes no stride.
fn without_padding<R>(a: &mut Lower, routine: impl FnOnce(MatrixLayout, &mut [f64]) -> R) -> R {
    let n = a.size();
    let stride = a.stride();
    let size = i32::try_from(n).expect("a matrix that fits in memory");
    let values = a.padded_mut();
    for j in 0..n {
        values.copy_within(j * stride + j..j * stride + n, j * n + j);
    }
    let result = routine(
        MatrixLayout::F {
            col: size,
            lda: size,
        },
        &mut values[..n * n],
    );
    for j in (0..n).rev() {
        values.copy_within(j * n + j..j * n + n, j * stride + j);
    }
    result
}
