//! Forward and back substitution, and the symmetric product, for one column.

use pulp::Simd;

use super::Lower;
use super::tile::{WIDTH, flush};
use crate::simd::with_simd;

with_simd!(
    /// b → L⁻¹b, in one pass over L.
    pub(super) fn forward<'a, S: Simd>(simd: S, l: &'a Lower, b: &'a mut [f64], floor: f64) {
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
);

with_simd!(
    /// b → L⁻ᵀb, in one pass over L.
    pub(super) fn backward<'a, S: Simd>(simd: S, l: &'a Lower, b: &'a mut [f64], floor: f64) {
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
    pub(super) fn add_symmetric_product<'a, S: Simd>(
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
