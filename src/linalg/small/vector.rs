//! Forward and back substitution, and products, for one column at a time.

use ndarray::ArrayView1;
use pulp::Simd;

use crate::linalg::lower::Lower;
use crate::linalg::tile::{WIDTH, flush};
use crate::linalg::view::{COLUMNS, ROWS, View, ViewMut, is_column_major, slices};
use crate::simd::{dot, with_simd};

/// Up to this many columns are taken one by one, since they would leave most of a tile empty.
pub(in crate::linalg) const FEW_COLUMNS: usize = 4;

/// `out += scale·a·b`, with one pass over `a` for each column.
pub(in crate::linalg) fn add_column_products(mut out: ViewMut, scale: f64, a: View, b: View) {
    // A sum along a short row is slow, so such rows are copied into columns.
    let is_long = a.ncols() > FEW_COLUMNS && a.stride_of(COLUMNS) == 1;
    let is_by_rows = is_long && (a.nrows() == 1 || a.stride_of(ROWS) != 1);
    let upright =
        (!is_by_rows && !is_column_major(a)).then(|| a.t().as_standard_layout().into_owned());
    let a = upright.as_ref().map_or(a.view(), |copy| copy.t());
    let mut buffer = Vec::new();
    for (mut out, x) in out.axis_iter_mut(COLUMNS).zip(b.axis_iter(COLUMNS)) {
        buffer.clear();
        if is_by_rows {
            let x = x.to_slice().unwrap_or_else(|| {
                buffer.extend(x);
                &buffer
            });
            for (out, row) in out.iter_mut().zip(slices(a.t())) {
                *out += scale * dot(row, x);
            }
        } else if let Some(out) = out.as_slice_mut() {
            add_columns(out, scale, a.view(), x.view());
        } else {
            buffer.resize(out.len(), 0.0);
            add_columns(&mut buffer, scale, a.view(), x.view());
            out.iter_mut().zip(&buffer).for_each(|(out, x)| *out += x);
        }
    }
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
        let (mut columns, whole) = (slices(a), x.len() - x.len() % WIDTH);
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
    let mut heads = [&[][..]; W];
    for c in 0..W {
        heads[c] = &S::as_simd_f64s(columns[c]).0[..vectors.len()];
    }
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
    /// b → L⁻¹b, in one pass over L.
    pub(in crate::linalg) fn forward<'a, S: Simd>(
        simd: S,
        l: &'a Lower,
        b: &'a mut [f64],
        floor: f64,
    ) {
        let whole = b.len() - b.len() % WIDTH;
        for j in (0..whole).step_by(WIDTH) {
            let (x, below) = b[j..].split_first_chunk_mut::<WIDTH>().expect("a panel");
            forward_corner(l, j, x, floor);
            let column = |c: usize| &l.column(j + c)[j + WIDTH..];
            let columns = [column(0), column(1), column(2), column(3)];
            add_combination(simd, below, columns, x.map(|x| -x));
        }
        forward_corner(l, whole, &mut b[whole..], floor);
    }
);

with_simd!(
    /// b → L⁻ᵀb, in one pass over L.
    pub(in crate::linalg) fn backward<'a, S: Simd>(
        simd: S,
        l: &'a Lower,
        b: &'a mut [f64],
        floor: f64,
    ) {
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
);

with_simd!(
    /// out += A·x for a symmetric A, in one pass over its lower triangle.
    pub(in crate::linalg) fn add_symmetric_product<'a, S: Simd>(
        simd: S,
        a: &'a Lower,
        x: &'a [f64],
        out: &'a mut [f64],
    ) {
        let n = x.len();
        for j in (0..n).step_by(WIDTH) {
            let below = n.min(j + WIDTH);
            let (xs, tail) = S::as_simd_f64s(&x[below..]);
            if !xs.is_empty() {
                let columns = below_corner::<S>(a, j, xs.len());
                let factors: [_; WIDTH] = std::array::from_fn(|c| x[j + c]);
                let mut sums = [simd.splat_f64s(0.0); WIDTH];
                let outs = &mut S::as_mut_simd_f64s(&mut out[below..]).0[..xs.len()];
                for (i, (out, &lanes)) in outs.iter_mut().zip(xs).enumerate() {
                    for c in 0..WIDTH {
                        sums[c] = simd.mul_add_e_f64s(columns[c][i], lanes, sums[c]);
                        *out =
                            simd.mul_add_e_f64s(columns[c][i], simd.splat_f64s(factors[c]), *out);
                    }
                }
                for (out, sum) in out[j..].iter_mut().zip(sums) {
                    *out += simd.reduce_sum_f64s(sum);
                }
            }
            for c in j..below {
                let column = a.column(c);
                out[c] += column[c] * x[c];
                for i in (c + 1..below).chain(n - tail.len()..n) {
                    out[c] += column[i] * x[i];
                    out[i] += column[i] * x[c];
                }
            }
        }
    }
);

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
