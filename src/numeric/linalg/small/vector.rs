//! Forward and back substitution, and products, for one column at a time.

use ndarray::ArrayView1;
use pulp::Simd;

use crate::numeric::linalg::lower::Lower;
use crate::numeric::linalg::tile::{WIDTH, flush};
use crate::numeric::linalg::view::{COLUMNS, ROWS, View, ViewMut, column_major, slices};
use crate::numeric::simd::{dot, with_simd};

/// Up to this many columns are taken one by one, since they would leave most of a tile empty.
pub(in crate::numeric::linalg) const FEW_COLUMNS: usize = 4;

/// `out += scale·a·b`, as products of `a` with each column of `b`.
pub(in crate::numeric::linalg) fn add_column_products(
    mut out: ViewMut,
    scale: f64,
    a: View,
    b: View,
) {
    // A sum along a short row is slow, so such rows are copied into columns.
    let is_long = a.ncols() > FEW_COLUMNS && a.stride_of(COLUMNS) == 1;
    if is_long && (a.nrows() == 1 || a.stride_of(ROWS) != 1) {
        return add_row_products(out.view_mut(), scale, a.view(), column_major(b).view());
    }
    let a = column_major(a);
    let mut buffer = Vec::new();
    for (mut out, x) in out.axis_iter_mut(COLUMNS).zip(b.axis_iter(COLUMNS)) {
        if let Some(out) = out.as_slice_mut() {
            add_columns(out, scale, a.view(), x.view());
        } else {
            buffer.clear();
            buffer.resize(out.len(), 0.0);
            add_columns(&mut buffer, scale, a.view(), x.view());
            out.iter_mut().zip(&buffer).for_each(|(out, x)| *out += x);
        }
    }
}

with_simd!(
    /// `out += scale·a·b`, in one pass over a row-major `a`, for a column-major `b`.
    fn add_row_products<'a, S: Simd>(
        simd: S,
        out: ViewMut<'a>,
        scale: f64,
        a: View<'a>,
        b: View<'a>,
    ) {
        let mut out = out;
        let mut rows = slices(a.t());
        let mut next = || rows.next().expect("a row for each sum");
        let whole = a.nrows() - a.nrows() % WIDTH;
        for i in (0..whole).step_by(WIDTH) {
            let rows = [next(), next(), next(), next()];
            for (j, x) in slices(b).enumerate() {
                for (r, sum) in dots(simd, rows, x).into_iter().enumerate() {
                    out[(i + r, j)] += scale * sum;
                }
            }
        }
        for (i, row) in (whole..).zip(rows) {
            for (j, x) in slices(b).enumerate() {
                out[(i, j)] += scale * dot(row, x);
            }
        }
    }
);

/// The product of `x` with each of the `others`.
#[inline(always)]
fn dots<S: Simd>(simd: S, others: [&[f64]; WIDTH], x: &[f64]) -> [f64; WIDTH] {
    let (vectors, tail) = S::as_simd_f64s(x);
    let heads = heads::<S, WIDTH>(others, vectors.len());
    let mut sums = [simd.splat_f64s(0.0); WIDTH];
    for (i, &lanes) in vectors.iter().enumerate() {
        for c in 0..WIDTH {
            sums[c] = simd.mul_add_e_f64s(heads[c][i], lanes, sums[c]);
        }
    }
    let mut totals = [0.0; WIDTH];
    for c in 0..WIDTH {
        let rest = others[c][x.len() - tail.len()..].iter().zip(tail);
        totals[c] = simd.reduce_sum_f64s(sums[c]) + rest.map(|(a, x)| a * x).sum::<f64>();
    }
    totals
}

/// The first `count` vectors of each column.
#[inline(always)]
fn heads<S: Simd, const W: usize>(columns: [&[f64]; W], count: usize) -> [&[S::f64s]; W] {
    let mut heads = [&[][..]; W];
    for (head, column) in heads.iter_mut().zip(columns) {
        *head = &S::as_simd_f64s(column).0[..count];
    }
    heads
}

with_simd!(
    /// `out += scale·a·x`, for a column-major `a`.
    fn add_columns<'a, S: Simd>(
        simd: S,
        out: &'a mut [f64],
        scale: f64,
        a: View<'a>,
        x: ArrayView1<'a, f64>,
    ) {
        let mut columns = slices(a);
        let whole = x.len() - x.len() % WIDTH;
        let mut next = || columns.next().expect("a column for each factor");
        for j in (0..whole).step_by(WIDTH) {
            let factors = std::array::from_fn(|c| scale * x[j + c]);
            add_combination(simd, out, [next(), next(), next(), next()], factors);
        }
        for j in whole..x.len() {
            add_combination(simd, out, [next()], [scale * x[j]]);
        }
    }
);

/// `out += Σ factor·column`.
#[inline(always)]
fn add_combination<S: Simd, const W: usize>(
    simd: S,
    out: &mut [f64],
    columns: [&[f64]; W],
    factors: [f64; W],
) {
    let (vectors, tail) = S::as_mut_simd_f64s(out);
    let heads = heads::<S, W>(columns, vectors.len());
    for (i, lanes) in vectors.iter_mut().enumerate() {
        let mut sum = *lanes;
        for c in 0..W {
            sum = simd.mul_add_e_f64s(heads[c][i], simd.splat_f64s(factors[c]), sum);
        }
        *lanes = sum;
    }
    for (i, value) in (vectors.len() * S::F64_LANES..).zip(tail) {
        *value += (0..W).map(|c| columns[c][i] * factors[c]).sum::<f64>();
    }
}

with_simd!(
    /// B → L⁻¹B, in one pass over L.
    pub(in crate::numeric::linalg) fn forward<'a, S: Simd>(
        simd: S,
        l: &'a Lower,
        b: &'a mut [f64],
        floor: f64,
    ) {
        let whole = b.len() - b.len() % WIDTH;
        for j in (0..whole).step_by(WIDTH) {
            let (x, below) = b[j..].split_first_chunk_mut::<WIDTH>().expect("a panel");
            forward_corner(l, j, x, floor);
            add_combination(simd, below, below_corner(l, j), x.map(|x| -x));
        }
        forward_corner(l, whole, &mut b[whole..], floor);
    }
);

with_simd!(
    /// b → L⁻ᵀb, in one pass over L.
    pub(in crate::numeric::linalg) fn backward<'a, S: Simd>(
        simd: S,
        l: &'a Lower,
        b: &'a mut [f64],
        floor: f64,
    ) {
        let whole = b.len() - b.len() % WIDTH;
        backward_corner(l, whole, &mut b[whole..], floor);
        for j in (0..whole).step_by(WIDTH).rev() {
            let (x, below) = b[j..].split_first_chunk_mut::<WIDTH>().expect("a panel");
            for (x, sum) in x.iter_mut().zip(dots(simd, below_corner(l, j), below)) {
                *x -= sum;
            }
            backward_corner(l, j, x, floor);
        }
    }
);

/// What is under the diagonal block in each column of the panel at `j`.
#[inline(always)]
fn below_corner(l: &Lower, j: usize) -> [&[f64]; WIDTH] {
    let column = |c: usize| &l.column(j + c)[j + WIDTH..];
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
