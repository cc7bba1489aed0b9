//! Eigenvalues and eigenvectors of a symmetric matrix, by Householder's reduction to tridiagonal
//! form and the implicit QR algorithm (Golub and Van Loan 2013, §8.3).

use std::ops::Range;

use ndarray::{Array1, Array2, ShapeBuilder};

use super::lower::Lower;
use crate::numeric::simd::{add_scaled, dot, scale, vectorised};
use crate::numeric::slices::{largest, order};

/// Beside a matrix whose largest element is 1, this is as good as zero, and its square is normal.
const UNNOTICED: f64 = f64::EPSILON * f64::EPSILON;

/// The most QR steps for each eigenvalue. About two is usual.
const MOST_STEPS: usize = 30;

/// The eigenvalues in ascending order and their vectors, or none if the steps do not converge.
pub(super) fn eigen(a: &Lower) -> Option<(Array1<f64>, Array2<f64>)> {
    let n = a.size();
    let sizes = (0..n).map(|j| largest(&a.column(j)[j..]));
    let unit = sizes.fold(f64::MIN_POSITIVE, f64::max);
    let mut form = Tridiagonal::new(Lower::from_fn(n, |i, j| a[(i, j)] / unit));
    form.diagonalise()?;
    let order = order(form.diagonal.iter().copied());
    let values = order.iter().map(|&k| unit * form.diagonal[k]).collect();
    let vectors = Array2::from_shape_fn((n, n).f(), |(i, j)| form.basis[i + n * order[j]]);
    Some((values, vectors))
}

/// A = QTQᵀ.
struct Tridiagonal {
    diagonal: Vec<f64>,
    subdiagonal: Vec<f64>,
    /// Q, by columns.
    basis: Vec<f64>,
}

impl Tridiagonal {
    /// Q is the product of reflections I − vvᵀ, each of which clears one column.
    fn new(mut a: Lower) -> Self {
        let n = a.size();
        let mut subdiagonal = Vec::with_capacity(n);
        for k in 1..n {
            let v = &mut a.column_mut(k - 1)[k..];
            subdiagonal.push(to_reflector(v));
            let v = v.to_vec();
            reflect(&mut a, k, &v);
        }
        let mut basis = vec![0.0; n * n];
        basis.iter_mut().step_by(n + 1).for_each(|one| *one = 1.0);
        for k in (1..n).rev() {
            let v = &a.column(k - 1)[k..];
            for column in basis.chunks_exact_mut(n).skip(k) {
                let overlap = dot(v, &column[k..]);
                add_scaled(&mut column[k..], -overlap, v);
            }
        }
        Self {
            diagonal: a.diagonal().collect(),
            subdiagonal,
            basis,
        }
    }

    /// Steps on the last unreduced block until none is left.
    fn diagonalise(&mut self) -> Option<()> {
        let mut end = self.diagonal.len();
        for _ in 0..MOST_STEPS * end {
            while end > 1 && self.splits_before(end - 1) {
                end -= 1;
            }
            if end <= 1 {
                return Some(());
            }
            let start = (1..end).rfind(|&k| self.splits_before(k)).unwrap_or(0);
            self.step(start..end);
        }
        None
    }

    fn splits_before(&self, k: usize) -> bool {
        let size = self.diagonal[k - 1].abs() + self.diagonal[k].abs();
        self.subdiagonal[k - 1].abs() <= (0.5 * f64::EPSILON * size).max(UNNOTICED)
    }

    /// One QR step with Wilkinson's shift, as Givens rotations that chase a bulge down the `block`.
    fn step(&mut self, block: Range<usize>) {
        let n = self.diagonal.len();
        let last = block.end - 1;
        let d = &mut self.diagonal;
        let e = &mut self.subdiagonal;
        let gap = 0.5 * (d[last - 1] - d[last]);
        let coupling = e[last - 1];
        let shift = d[last] - coupling * coupling / (gap + gap.hypot(coupling).copysign(gap));
        let mut kept = d[block.start] - shift;
        let mut bulge = e[block.start];
        for k in block.start..last {
            let length = kept.hypot(bulge);
            let (c, s) = match length > 0.0 {
                true => (kept / length, bulge / length),
                false => (1.0, 0.0),
            };
            if k > block.start {
                e[k - 1] = length;
            }
            let t = s * (d[k + 1] - d[k]) + 2.0 * c * e[k];
            d[k] += s * t;
            d[k + 1] -= s * t;
            e[k] = c * t - e[k];
            if k + 1 < last {
                kept = e[k];
                bulge = s * e[k + 1];
                e[k + 1] *= c;
            }
            let (left, right) = self.basis[k * n..].split_at_mut(n);
            vectorised(
                #[inline(always)]
                || {
                    for (x, y) in left.iter_mut().zip(right) {
                        (*x, *y) = (c * *x + s * *y, c * *y - s * *x);
                    }
                },
            );
        }
    }
}

/// x → v, where (I − vvᵀ)x is zero but for its first element, which is returned.
fn to_reflector(x: &mut [f64]) -> f64 {
    let first = x[0];
    let rest = dot(&x[1..], &x[1..]).sqrt();
    if rest <= UNNOTICED {
        x.fill(0.0);
        return first;
    }
    let length = first.hypot(rest).copysign(first);
    x[0] += length;
    scale(x, (length * x[0]).sqrt().recip());
    -length
}

/// A → HAH on the rows and columns from `k`, for H = I − vvᵀ. That is A − vwᵀ − wvᵀ, with p = Av
/// and w = p − ½(pᵀv)v.
fn reflect(a: &mut Lower, k: usize, v: &[f64]) {
    let mut w = vec![0.0; v.len()];
    for j in 0..v.len() {
        let column = &a.column(k + j)[k + j..];
        w[j] += dot(column, &v[j..]);
        add_scaled(&mut w[j + 1..], v[j], &column[1..]);
    }
    let overlap = dot(&w, v);
    add_scaled(&mut w, -0.5 * overlap, v);
    for j in 0..v.len() {
        let column = &mut a.column_mut(k + j)[k + j..];
        add_scaled(column, -w[j], &v[j..]);
        add_scaled(column, -v[j], &w[j..]);
    }
}
