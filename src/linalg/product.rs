//! Matrix products, and the passage from ndarray's views to faer's.

use faer::linalg::matmul::{matmul, triangular};
use faer::{Accum, MatMut, MatRef, Par};
use ndarray::{Array2, ArrayView2, ArrayViewMut2, ShapeBuilder};

/// A column-major matrix of zeros.
pub(crate) fn matrix(rows: usize, columns: usize) -> Array2<f64> {
    Array2::zeros((rows, columns).f())
}

/// `out += alpha·a·b`.
pub(crate) fn multiply_add(
    out: ArrayViewMut2<f64>,
    alpha: f64,
    a: ArrayView2<f64>,
    b: ArrayView2<f64>,
) {
    let par = parallelism(2 * out.len(), a.ncols());
    matmul(view_mut(out), Accum::Add, view(a), view(b), alpha, par);
}

/// `out = a·b`.
pub(crate) fn multiply(out: ArrayViewMut2<f64>, a: ArrayView2<f64>, b: ArrayView2<f64>) {
    let par = parallelism(2 * out.len(), a.ncols());
    matmul(view_mut(out), Accum::Replace, view(a), view(b), 1.0, par);
}

/// `a·b`, column-major.
pub(crate) fn product(a: ArrayView2<f64>, b: ArrayView2<f64>) -> Array2<f64> {
    let mut out = matrix(a.nrows(), b.ncols());
    multiply(out.view_mut(), a, b);
    out
}

/// The lower triangle of `out += alpha·a·aᵀ`.
pub(super) fn add_outer(out: MatMut<f64>, alpha: f64, a: MatRef<f64>) {
    use triangular::BlockStructure::{Rectangular, TriangularLower};
    let par = parallelism(a.nrows() * a.nrows(), a.ncols());
    let (add, full) = (Accum::Add, Rectangular);
    triangular::matmul(
        out,
        TriangularLower,
        add,
        a,
        full,
        a.transpose(),
        full,
        alpha,
        par,
    );
}

/// The threads for `each` floating-point operations, `count` times over.
pub(super) fn parallelism(each: usize, count: usize) -> Par {
    match crate::parallel::threads(each.saturating_mul(count)) {
        #[cfg(feature = "threads")]
        threads @ 2.. => Par::rayon(threads),
        _ => Par::Seq,
    }
}

pub(super) fn view(a: ArrayView2<'_, f64>) -> MatRef<'_, f64> {
    let (rows, columns) = a.dim();
    match a.reversed_axes().to_slice() {
        Some(values) => MatRef::from_column_major_slice(values, rows, columns),
        None => MatRef::from_row_major_slice(a.to_slice().expect("contiguous"), rows, columns),
    }
}

pub(super) fn view_mut(a: ArrayViewMut2<'_, f64>) -> MatMut<'_, f64> {
    let (rows, columns) = a.dim();
    if a.t().is_standard_layout() {
        let values = a.reversed_axes().into_slice().expect("contiguous");
        MatMut::from_column_major_slice_mut(values, rows, columns)
    } else {
        MatMut::from_row_major_slice_mut(a.into_slice().expect("contiguous"), rows, columns)
    }
}
