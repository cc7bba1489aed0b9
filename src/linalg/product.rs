//! Matrix products, and the passage from ndarray's views to faer's.

use faer::linalg::matmul::{matmul, triangular};
use faer::prelude::ReborrowMut;
use faer::{Accum, MatMut, MatRef, Par};
use ndarray::{Array2, ArrayView2, ArrayViewMut2, ShapeBuilder};

use super::lower::LINE;
use crate::parallel;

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

/// Each thread takes a slab across the longer side of `out`.
fn shared_product(out: MatMut<f64>, accumulate: Accum, alpha: f64, a: MatRef<f64>, b: MatRef<f64>) {
    if out.nrows() > out.ncols() {
        let (a, b) = (b.transpose(), a.transpose());
        return shared_product(out.transpose_mut(), accumulate, alpha, a, b);
    }
    let work = (2 * out.nrows() * out.ncols()).saturating_mul(a.ncols());
    for_slabs(
        out,
        work,
        |share| share,
        |start, out| {
            let b = b.subcols(start, out.ncols());
            serial_product(out, accumulate, alpha, a, b);
        },
    );
}

/// `out = alpha·a·b` or `out += alpha·a·b`, on the calling thread.
pub(super) fn serial_product(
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

/// The lower triangle of `out += alpha·a·aᵀ`.
pub(super) fn add_outer(out: MatMut<f64>, alpha: f64, a: MatRef<f64>) {
    use triangular::BlockStructure::{Rectangular, TriangularLower};
    let work = (a.nrows() * a.nrows()).saturating_mul(a.ncols());
    let equal_areas = |share: f64| 1.0 - (1.0 - share).sqrt();
    for_slabs(out, work, equal_areas, |start, out| {
        let width = out.ncols();
        let (mut out1, out2) = out.get_mut(start.., ..).split_at_row_mut(width);
        let (a1, a2) = a.get(start.., ..).split_at_row(width);
        let (add, full) = (Accum::Add, Rectangular);
        for (i, height) in bands(width) {
            let band = out1.rb_mut().submatrix_mut(i, 0, height, i + height);
            let ((left, diagonal), a) = (band.split_at_col_mut(i), a1.subrows(i, height));
            serial_product(left, add, alpha, a, a1.subrows(0, i).transpose());
            let lower = TriangularLower;
            triangular::matmul(
                diagonal,
                lower,
                add,
                a,
                full,
                a.transpose(),
                full,
                alpha,
                Par::Seq,
            );
        }
        serial_product(out2, add, alpha, a2, a1.transpose());
    });
}

/// Runs `task(first column, slab)` on one slab of columns for each thread. `edge` gives the
/// fraction of the columns that holds a given share of the `work`.
///
/// faer's own threads spin while they wait for each other, which is slow on a busy machine.
pub(super) fn for_slabs(
    matrix: MatMut<f64>,
    work: usize,
    edge: impl Fn(f64) -> f64,
    task: impl Fn(usize, MatMut<f64>) + Sync,
) {
    // From inside the pool, smaller jobs are worth sharing.
    #[cfg(feature = "threads")]
    let work = rayon::current_thread_index().map_or(work, |_| work.saturating_mul(4));
    let columns = matrix.ncols();
    let count = parallel::threads(work).min(columns / LINE);
    if count < 2 {
        return task(0, matrix);
    }
    let mut slabs = Vec::with_capacity(count);
    let mut rest = matrix;
    for slab in (0..count).rev() {
        let start = (edge(slab as f64 / count as f64) * columns as f64) as usize;
        let start = (start + LINE / 2) / LINE * LINE;
        let (left, right) = rest.split_at_col_mut(start);
        slabs.push((start, right));
        rest = left;
    }
    parallel::map(slabs, work, |(start, slab)| task(start, slab));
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
