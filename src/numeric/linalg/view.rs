//! Column-major matrices, and views of their parts.

use std::ops::Range;

use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis, CowArray, Ix2, ShapeBuilder};

pub(super) type View<'a> = ArrayView2<'a, f64>;
pub(super) type ViewMut<'a> = ArrayViewMut2<'a, f64>;

pub(super) const ROWS: Axis = Axis(0);
pub(super) const COLUMNS: Axis = Axis(1);

/// A column-major matrix of zeros.
pub(crate) fn matrix(rows: usize, columns: usize) -> Array2<f64> {
    Array2::zeros((rows, columns).f())
}

/// The columns of a column-major matrix.
pub(crate) fn columns(a: &Array2<f64>) -> std::slice::ChunksExact<'_, f64> {
    let values = a.t().to_slice().expect("column-major");
    values.chunks_exact(a.nrows().max(1))
}

/// One of them.
pub(crate) fn column(a: &Array2<f64>, j: usize) -> &[f64] {
    a.column(j).to_slice().expect("column-major")
}

pub(crate) fn column_mut(a: &mut Array2<f64>, j: usize) -> &mut [f64] {
    a.column_mut(j).into_slice().expect("column-major")
}

/// The rows of all `parts` in turn.
pub(crate) fn stack_rows(parts: &[Array2<f64>], columns: usize) -> Array2<f64> {
    let values: Vec<f64> = parts.iter().flatten().copied().collect();
    Array2::from_shape_vec((values.len() / columns, columns), values).expect("whole rows")
}

/// Whether each column is contiguous.
#[inline]
pub(super) fn is_column_major(a: View) -> bool {
    a.nrows() <= 1 || a.stride_of(ROWS) == 1
}

/// `a`, or a copy of it if that is needed for contiguous columns.
pub(super) fn column_major(a: View<'_>) -> CowArray<'_, f64, Ix2> {
    if is_column_major(a) {
        return a.into();
    }
    copied(a).into()
}

/// A copy of `a` with contiguous columns.
pub(crate) fn copied(a: View<'_>) -> Array2<f64> {
    let mut copy = matrix(a.nrows(), a.ncols());
    copy.assign(&a);
    copy
}

/// The columns of a view that [`is_column_major`].
#[inline]
pub(super) fn slices<'a>(a: View<'a>) -> impl Iterator<Item = &'a [f64]> {
    let columns = a.into_axis_iter(COLUMNS);
    columns.map(
        #[inline(always)]
        |column| column.to_slice().expect("contiguous"),
    )
}

#[inline]
pub(super) fn slices_mut<'a>(a: ViewMut<'a>) -> impl Iterator<Item = &'a mut [f64]> {
    let columns = a.into_axis_iter_mut(COLUMNS);
    columns.map(
        #[inline(always)]
        |column| column.into_slice().expect("contiguous"),
    )
}

/// Some rows and columns of `a`. Unlike ndarray's slicing, this keeps the stride of an axis of
/// length one.
pub(super) fn part(a: View, rows: Range<usize>, columns: Range<usize>) -> View {
    let a = a.split_at(ROWS, rows.end).0.split_at(ROWS, rows.start).1;
    let a = a.split_at(COLUMNS, columns.end).0;
    a.split_at(COLUMNS, columns.start).1
}

pub(super) fn part_mut(a: ViewMut, rows: Range<usize>, columns: Range<usize>) -> ViewMut {
    let a = a.split_at(ROWS, rows.end).0.split_at(ROWS, rows.start).1;
    let a = a.split_at(COLUMNS, columns.end).0;
    a.split_at(COLUMNS, columns.start).1
}

/// `a` cut along `axis` into bands of at most `size`.
pub(super) fn bands(a: ViewMut, axis: Axis, size: usize) -> impl Iterator<Item = ViewMut> {
    let mut rest = Some(a);
    std::iter::from_fn(move || {
        let a = rest.take().filter(|rest| rest.len_of(axis) > 0)?;
        let length = size.min(a.len_of(axis));
        let (band, after) = a.split_at(axis, length);
        rest = Some(after);
        Some(band)
    })
}

/// Zeros `a` in the order of its storage.
pub(super) fn clear(a: ViewMut) {
    let is_upright = a.stride_of(ROWS) == 1 && a.nrows() > 1;
    let mut a = if is_upright { a.reversed_axes() } else { a };
    a.rows_mut().into_iter().for_each(|mut row| row.fill(0.0));
}
