//! General matrix products.

use ndarray::{Array2, ArrayView2, ArrayViewMut2};

use super::packed::grid::{add_serial_product, for_slabs};
use super::small::vector::{FEW_COLUMNS, add_column_products};
use super::view::{COLUMNS, ROWS, View, ViewMut, clear, is_column_major, matrix, part};
use crate::numeric::parallel::work;

/// Under this many operations, packing takes longer than the product.
const TINY: usize = 1024;

/// `out += alpha·a·b`. Each thread takes a slab across the longer side of `out`.
pub(crate) fn multiply_add(
    out: ArrayViewMut2<f64>,
    alpha: f64,
    a: ArrayView2<f64>,
    b: ArrayView2<f64>,
) {
    let rows = out.nrows();
    let depth = a.ncols();
    let columns = out.ncols();
    assert_eq!((a.nrows(), b.dim()), (rows, (depth, columns)));
    if rows > columns {
        return multiply_add(out.reversed_axes(), alpha, b.t(), a.t());
    }
    if rows > 0 && depth > 0 {
        for_slabs(out, work([2, rows, depth, columns]), &|start, out| {
            let b = part(b, 0..depth, start..start + out.ncols());
            add_slab(out, alpha, a, b);
        });
    }
}

/// `out = a·b`.
pub(crate) fn multiply(mut out: ArrayViewMut2<f64>, a: ArrayView2<f64>, b: ArrayView2<f64>) {
    clear(out.view_mut());
    multiply_add(out, 1.0, a, b);
}

/// `a·b`, column-major.
pub(crate) fn product(a: ArrayView2<f64>, b: ArrayView2<f64>) -> Array2<f64> {
    let mut out = matrix(a.nrows(), b.ncols());
    multiply_add(out.view_mut(), 1.0, a, b);
    out
}

/// `out += alpha·a·b` on the calling thread. Thin shapes would leave most of a tile empty, and are
/// done as products with vectors.
fn add_slab(out: ViewMut, alpha: f64, a: View, b: View) {
    let rows = a.len_of(ROWS);
    let depth = a.len_of(COLUMNS);
    let is_shallow = depth <= FEW_COLUMNS || work([2, out.len(), depth]) < TINY;
    if rows <= FEW_COLUMNS || (is_shallow && !is_column_major(out.view())) {
        add_column_products(out.reversed_axes(), alpha, b.t(), a.t());
    } else if is_shallow {
        add_column_products(out, alpha, a, b);
    } else {
        add_serial_product(out, alpha, a, b);
    }
}
