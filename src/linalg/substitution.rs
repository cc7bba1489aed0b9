//! Forward and back substitution in vector registers.

use std::array;

use faer::prelude::*;
use pulp::Simd;
use pulp::bytemuck::cast_slice_mut;

use super::Lower;
use super::lower::{LINE, to_next_line};
use super::tile::{HEIGHT, WIDTH, difference, flush, substitute, sum_products, vectorised};

/// The order in which the unknowns are found.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Direction {
    /// For L.
    Forward,
    /// For Lᵀ.
    Backward,
}

vectorised! {
    /// b → L⁻¹b, in one pass over L.
    pub(super) fn forward<'a, S>(simd, l: &'a Lower, b: &'a mut [f64], floor: f64) -> () {
        let whole = b.len() - b.len() % WIDTH;
        for j in (0..whole).step_by(WIDTH) {
            let (x, below) = b[j..].split_first_chunk_mut::<WIDTH>().expect("a panel");
            forward_corner(l, j, x, floor);
            let x = *x;
            let (vectors, tail) = S::as_mut_simd_f64s(below);
            let [l0, l1, l2, l3] = below_corner::<S>(l, j, vectors.len());
            for (i, lanes) in vectors.iter_mut().enumerate() {
                for (column, x) in [l0[i], l1[i], l2[i], l3[i]].into_iter().zip(x) {
                    *lanes = simd.negate_mul_add_e_f64s(column, simd.splat_f64s(x), *lanes);
                }
            }
            for (i, value) in (l.size() - tail.len()..).zip(tail) {
                *value -= (0..WIDTH).map(|c| l[(i, j + c)] * x[c]).sum::<f64>();
            }
        }
        forward_corner(l, whole, &mut b[whole..], floor);
    }
}

vectorised! {
    /// b → L⁻ᵀb, in one pass over L.
    pub(super) fn backward<'a, S>(simd, l: &'a Lower, b: &'a mut [f64], floor: f64) -> () {
        let whole = b.len() - b.len() % WIDTH;
        backward_corner(l, whole, &mut b[whole..], floor);
        for j in (0..whole).step_by(WIDTH).rev() {
            let (x, below) = b[j..].split_first_chunk_mut::<WIDTH>().expect("a panel");
            let (vectors, tail) = S::as_simd_f64s(below);
            let [l0, l1, l2, l3] = below_corner::<S>(l, j, vectors.len());
            let mut sums = [simd.splat_f64s(0.0); WIDTH];
            for (i, &lanes) in vectors.iter().enumerate() {
                for (sum, column) in sums.iter_mut().zip([l0[i], l1[i], l2[i], l3[i]]) {
                    *sum = simd.mul_add_e_f64s(column, lanes, *sum);
                }
            }
            for (c, (x, sum)) in x.iter_mut().zip(sums).enumerate() {
                let column = &l.column(j + c)[l.size() - tail.len()..];
                let last: f64 = column.iter().zip(tail).map(|(l, x)| l * x).sum();
                *x -= simd.reduce_sum_f64s(sum) + last;
            }
            backward_corner(l, j, x, floor);
        }
    }
}

/// The first `count` vectors under the diagonal block in each column of the panel at `j`.
#[inline(always)]
fn below_corner<S: Simd>(l: &Lower, j: usize, count: usize) -> [&[S::f64s]; WIDTH] {
    let column = |c: usize| &S::as_simd_f64s(&l.column(j + c)[j + WIDTH..]).0[..count];
    [column(0), column(1), column(2), column(3)]
}

/// Solves with the diagonal block of L at `j`. The reciprocals keep division off the critical path.
#[inline(always)]
fn forward_corner(l: &Lower, j: usize, x: &mut [f64], floor: f64) {
    for c in 0..x.len() {
        let column = &l.column(j + c)[j..][..x.len()];
        x[c] = flush(x[c], floor) * column[c].recip();
        for r in c + 1..x.len() {
            x[r] -= column[r] * x[c];
        }
    }
}

#[inline(always)]
fn backward_corner(l: &Lower, j: usize, x: &mut [f64], floor: f64) {
    for c in (0..x.len()).rev() {
        let column = &l.column(j + c)[j..][..x.len()];
        for r in (c + 1..x.len()).rev() {
            x[c] -= column[r] * x[r];
        }
        x[c] = flush(x[c], floor) * column[c].recip();
    }
}

/// B → L⁻¹B or L⁻ᵀB, for an L that fits in cache.
pub(super) fn strips(l: MatRef<f64>, direction: Direction, b: MatMut<f64>, floor: f64) {
    match direction {
        Direction::Forward => solve_strips(&pack(l), b, floor),
        // Lᵀ is lower triangular if the unknowns are numbered from the last.
        Direction::Backward => {
            solve_strips(&pack(l.transpose().reverse_rows_and_cols()), b.reverse_rows_mut(), floor);
        }
    }
}

/// The triangle in the order of its use: for each [`WIDTH`] rows, their columns from the first to
/// the diagonal, which is inverted. The last rows are made up with zeros.
fn pack(l: MatRef<f64>) -> Vec<[f64; WIDTH]> {
    let n = l.nrows();
    let mut packed = Vec::with_capacity((n + 2 * WIDTH).pow(2) / (2 * WIDTH));
    for i in (0..n).step_by(WIDTH) {
        let rows: [_; WIDTH] = array::from_fn(|r| l.row((i + r).min(n - 1)).subcols(0, i));
        packed.extend((0..i).map(|k| [rows[0][k], rows[1][k], rows[2][k], rows[3][k]]));
        packed.extend((i..i + WIDTH).map(|k| {
            array::from_fn(|r| match i + r {
                row if row < k || row >= n => 0.0,
                row if row == k => l[(k, k)].recip(),
                row => l[(row, k)],
            })
        }));
    }
    packed
}

vectorised! {
    /// Solves for a strip of columns at a time, copied so that each has a lane to itself.
    fn solve_strips<'a, S>(simd, packed: &'a [[f64; WIDTH]], b: MatMut<'a, f64>, floor: f64) -> () {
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
            exchange(columns.rb_mut(), strip, lanes, |element, lane| *lane = *element);

            let x: &mut [[S::f64s; HEIGHT]] = cast_slice_mut(strip);
            let mut rows = packed;
            for i in (0..n).step_by(WIDTH) {
                let (known, unknown) = x.split_at_mut(i);
                let tile = unknown.first_chunk_mut().expect("a tile");
                let (left, rest) = rows.split_at(i);
                let (corner, rest) = rest.split_first_chunk().expect("a corner");
                let sum = sum_products::<S, HEIGHT>(simd, known.iter().zip(left));
                let residual = difference::<S, HEIGHT>(simd, *tile, sum);
                *tile = substitute::<S, HEIGHT>(simd, residual, corner, floor);
                rows = rest;
            }
            exchange(columns, strip, lanes, |element, lane| *element = *lane);
        }
    }
}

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
                row.iter_mut().zip(places).for_each(|(element, place)| copy(element, place));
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
