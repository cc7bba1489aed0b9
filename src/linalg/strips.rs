//! A triangle that fits in cache, applied to many columns with one column to each vector lane.

use std::array;

use faer::prelude::*;
use pulp::bytemuck::cast_slice_mut;

use super::lower::{LINE, to_next_line};
use super::tile::{HEIGHT, WIDTH, add_scaled, substitute, sum_products};
use crate::simd::with_simd;

/// What a triangle T does to a matrix B.
#[derive(Clone, Copy)]
pub(super) enum Operation {
    /// B → T⁻¹B. What is left of an element of B counts as zero if it is under `floor`.
    Solve { floor: f64 },
    /// B → scale·TB.
    Multiply { scale: f64 },
}

/// Whether T is L or Lᵀ.
#[derive(Clone, Copy)]
pub(super) enum Form {
    Plain,
    Transposed,
}

pub(super) fn apply(operation: Operation, form: Form, l: MatRef<f64>, b: MatMut<f64>) {
    let (t, b) = match form {
        Form::Plain => (l, b),
        // Lᵀ is lower triangular if the rows are numbered from the last.
        Form::Transposed => (l.transpose().reverse_rows_and_cols(), b.reverse_rows_mut()),
    };
    apply_packed(operation, &pack(operation, t), b);
}

/// The triangle in the order of its use: for each [`WIDTH`] rows, their columns from the first to
/// the diagonal, which is inverted for a solve. The last rows are made up with zeros.
fn pack(operation: Operation, l: MatRef<f64>) -> Vec<[f64; WIDTH]> {
    let n = l.nrows();
    let mut packed = Vec::with_capacity((n + 2 * WIDTH).pow(2) / (2 * WIDTH));
    for i in (0..n).step_by(WIDTH) {
        let rows: [_; WIDTH] = array::from_fn(|r| l.row((i + r).min(n - 1)).subcols(0, i));
        packed.extend((0..i).map(|k| [rows[0][k], rows[1][k], rows[2][k], rows[3][k]]));
        packed.extend((i..i + WIDTH).map(|k| {
            array::from_fn(|r| match i + r {
                row if row < k || row >= n => 0.0,
                row if row == k && matches!(operation, Operation::Solve { .. }) => {
                    l[(k, k)].recip()
                }
                row => l[(row, k)],
            })
        }));
    }
    packed
}

with_simd!(
    /// Works on a copy of one strip of columns at a time.
    fn apply_packed<'a, S: Simd>(
        simd: S,
        operation: Operation,
        packed: &'a [[f64; WIDTH]],
        b: MatMut<'a, f64>,
    ) {
        let (mut b, lanes) = (b, HEIGHT * S::F64_LANES);
        let n = b.nrows().next_multiple_of(WIDTH);
        let mut storage = vec![0.0; n * lanes + LINE];
        let start = to_next_line(&storage);
        let strip = &mut storage[start..][..n * lanes];
        for j in (0..b.ncols()).step_by(lanes) {
            let width = lanes.min(b.ncols() - j);
            let mut columns = b.rb_mut().subcols_mut(j, width);
            if width < lanes {
                strip.fill(0.0);
            }
            exchange(columns.rb_mut(), strip, lanes, |element, lane| {
                *lane = *element
            });

            let x: &mut [[S::f64s; HEIGHT]] = cast_slice_mut(strip);
            let rows = |i: usize| &packed[i * (i + WIDTH) / (2 * WIDTH)..][..i + WIDTH];
            match operation {
                Operation::Solve { floor } => {
                    for i in (0..n).step_by(WIDTH) {
                        let (known, unknown) = x.split_at_mut(i);
                        let tile = unknown.first_chunk_mut().expect("a tile");
                        let (left, corner) = rows(i).split_last_chunk().expect("a corner");
                        let sum = sum_products::<S, HEIGHT>(simd, known.iter().zip(left));
                        let residual = add_scaled::<S, HEIGHT>(simd, *tile, -1.0, sum);
                        *tile = substitute::<S, HEIGHT>(simd, residual, corner, floor);
                    }
                }
                Operation::Multiply { scale } => {
                    for i in (0..n).step_by(WIDTH).rev() {
                        let sum = sum_products::<S, HEIGHT>(simd, x.iter().zip(rows(i)));
                        let zero = [[simd.splat_f64s(0.0); HEIGHT]; WIDTH];
                        let tile = add_scaled::<S, HEIGHT>(simd, zero, scale, sum);
                        x[i..i + WIDTH].copy_from_slice(&tile);
                    }
                }
            }
            exchange(columns, strip, lanes, |element, lane| *element = *lane);
        }
    }
);

/// Pairs each element of `b` with its place in a `strip` that has `lanes` numbers to a row.
#[inline(always)]
fn exchange(b: MatMut<f64>, strip: &mut [f64], lanes: usize, copy: impl Fn(&mut f64, &mut f64)) {
    if b.col_stride() == 1 {
        let b = b.try_as_row_major_mut().expect("unit stride");
        for (row, places) in b.row_iter_mut().zip(strip.chunks_exact_mut(lanes)) {
            let row = row.as_slice_mut();
            // The usual width is a constant, and gets a loop of its own.
            if row.len() == lanes {
                (0..lanes).for_each(|c| copy(&mut row[c], &mut places[c]));
            } else {
                row.iter_mut()
                    .zip(places)
                    .for_each(|(element, place)| copy(element, place));
            }
        }
    } else {
        for (c, mut column) in b.col_iter_mut().enumerate() {
            for (i, places) in (0..column.nrows()).zip(strip.chunks_exact_mut(lanes)) {
                copy(&mut column[i], &mut places[c]);
            }
        }
    }
}
