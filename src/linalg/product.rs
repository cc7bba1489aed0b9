//! General matrix products, which are faer's, and the passage from ndarray's views to its own.

use faer::linalg::matmul::matmul;
use faer::prelude::ReborrowMut;
use faer::{Accum, MatMut, MatRef, Par};
use ndarray::{Array2, ArrayView2, ArrayViewMut2, ShapeBuilder};

use super::blocks::for_slabs;

/// The most rows given to faer at once. Each thread keeps a copy of up to 512 columns of them.
const BAND: usize = 384;

/// A multiple of the height of faer's tiles on every processor.
const TILE: usize = 48;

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
    shared_product(view_mut(out), Accum::Add, alpha, view(a), view(b));
}

/// `out = a·b`.
pub(crate) fn multiply(out: ArrayViewMut2<f64>, a: ArrayView2<f64>, b: ArrayView2<f64>) {
    shared_product(view_mut(out), Accum::Replace, 1.0, view(a), view(b));
}

/// `a·b`, column-major.
pub(crate) fn product(a: ArrayView2<f64>, b: ArrayView2<f64>) -> Array2<f64> {
    let mut out = matrix(a.nrows(), b.ncols());
    multiply(out.view_mut(), a, b);
    out
}

/// Each thread takes a slab across the longer side of `out`. faer's own threads spin while they
/// wait for each other, which is slow on a busy machine.
fn shared_product(out: MatMut<f64>, accumulate: Accum, alpha: f64, a: MatRef<f64>, b: MatRef<f64>) {
    if out.nrows() > out.ncols() {
        let (a, b) = (b.transpose(), a.transpose());
        return shared_product(out.transpose_mut(), accumulate, alpha, a, b);
    }
    let work = (2 * out.nrows() * out.ncols()).saturating_mul(a.ncols());
    for_slabs(out, work, |start, out| {
        let b = b.subcols(start, out.ncols());
        serial_product(out, accumulate, alpha, a, b);
    });
}

/// `out = alpha·a·b` or `out += alpha·a·b`, on the calling thread.
fn serial_product(
    mut out: MatMut<f64>,
    accumulate: Accum,
    alpha: f64,
    a: MatRef<f64>,
    b: MatRef<f64>,
) {
    if out.row_stride() > out.col_stride() {
        return serial_product(
            out.transpose_mut(),
            accumulate,
            alpha,
            b.transpose(),
            a.transpose(),
        );
    }
    for (i, height) in bands(out.nrows()) {
        let (out, a) = (out.rb_mut().subrows_mut(i, height), a.subrows(i, height));
        matmul(out, accumulate, a, b, alpha, Par::Seq);
    }
}

/// The start and height of nearly equal bands of rows, none over [`BAND`].
fn bands(rows: usize) -> impl Iterator<Item = (usize, usize)> {
    let height = rows
        .div_ceil(rows.div_ceil(BAND).max(1))
        .max(1)
        .next_multiple_of(TILE);
    (0..rows)
        .step_by(height)
        .map(move |i| (i, height.min(rows - i)))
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

/// The columns of a column-major matrix.
pub(crate) fn columns(a: &Array2<f64>) -> std::slice::ChunksExact<'_, f64> {
    let values = a.t().to_slice().expect("column-major");
    values.chunks_exact(a.nrows().max(1))
}

/// The rows of all `parts` in turn.
pub(crate) fn stack_rows(parts: &[Array2<f64>], columns: usize) -> Array2<f64> {
    let values: Vec<f64> = parts.iter().flatten().copied().collect();
    Array2::from_shape_vec((values.len() / columns, columns), values).expect("whole rows")
}
