//! Square roots of covariance matrices that may be singular.

use ndarray::{Array2, ArrayView2};

use super::lower::Lower;
use super::packed::grid::add_outer;
use super::small::vector::add_column_products;
use super::view::{COLUMNS, ROWS, matrix, part_mut};
use crate::error::{Error, Result};

/// The columns factorised between updates of the rest of the matrix.
const PANEL: usize = 64;

/// What is left over after the last pivot may be this large, relative to the variances, before the
/// matrix counts as indefinite. Rounding leaves far more than ε in a posterior covariance.
const INDEFINITE: f64 = 1e-6;

/// R (n×rank) with RRᵀ = `a` to rounding, by Cholesky with diagonal pivoting (Higham 2002, §10.3).
///
/// Rounding in row i is judged against the larger of `scale[i]` and aᵢᵢ, so the result does not
/// depend on the units of any row. Fails if `a` is clearly indefinite or not finite.
pub(crate) fn semidefinite_root(a: ArrayView2<f64>, scale: &[f64]) -> Result<Array2<f64>> {
    let n = a.nrows();
    let a = if a.is_standard_layout() {
        a.reversed_axes()
    } else {
        a
    };
    let units: Vec<f64> = (0..n)
        .map(|i| scale[i].max(a[(i, i)]).max(f64::MIN_POSITIVE).sqrt())
        .collect();
    let mut l = Lower::from_fn(n, |i, j| a[(i, j)] / units[i] / units[j]);
    let mut order: Vec<usize> = (0..n).collect();
    let (rank, misfit) = factorise(&mut l, &mut order);

    let mut remainder = (rank..n).flat_map(|j| &l.column(j)[j..]);
    if misfit > INDEFINITE || !remainder.all(|value| value.abs() <= INDEFINITE) {
        return Err(Error::NotPositiveDefinite);
    }
    let mut root = matrix(n, rank);
    for j in 0..rank {
        for (&row, value) in order.iter().zip(l.column(j)).skip(j) {
            root[(row, j)] = value * units[row];
        }
    }
    Ok(root)
}

/// Factorises until the variances left are rounding errors, and returns the rank. The columns from
/// there on hold the Schur complement, and `order` follows the rows.
///
/// A small pivot would blow up the rounding in its column, so no element may take more than the
/// variance that its row has left. The most by which that changed a covariance is returned too.
fn factorise(a: &mut Lower, order: &mut [usize]) -> (usize, f64) {
    let n = a.size();
    let mut misfit = 0.0_f64;
    let rounding = 4.0 * (n as f64).sqrt() * f64::EPSILON;
    let mut variances: Vec<f64> = (0..n).map(|i| a[(i, i)]).collect();
    for start in (0..n).step_by(PANEL) {
        let end = n.min(start + PANEL);
        let mut j = start;
        while j < end {
            let pivot = (j..n).fold(j, |best, i| {
                if variances[i] > variances[best] {
                    i
                } else {
                    best
                }
            });
            if variances[pivot] <= rounding || variances[pivot].is_nan() {
                break;
            }
            swap(a, j, pivot);
            order.swap(j, pivot);
            variances.swap(j, pivot);

            let panel = part_mut(a.view_mut(n), j..n, start..j + 1);
            let (done, column) = panel.split_at(COLUMNS, j - start);
            let (row, _) = done.view().split_at(ROWS, 1);
            add_column_products(column, -1.0, done.view(), row.t());
            let column = &mut a.column_mut(j)[j..];
            column[0] = variances[j];
            let deviation = variances[j].sqrt();
            for (value, variance) in column.iter_mut().zip(&mut variances[j..]) {
                let most = variance.max(0.0).sqrt();
                misfit = misfit.max(value.abs() - most * deviation);
                *value = (*value / deviation).clamp(-most, most);
                *variance -= *value * *value;
            }
            j += 1;
        }
        let (panel, rest) = part_mut(a.view_mut(n), j..n, start..n).split_at(COLUMNS, j - start);
        add_outer(rest, -1.0, panel.view());
        if j < end {
            return (j, misfit);
        }
    }
    (n, misfit)
}

/// Exchanges rows and columns `first` ≤ `second` of a symmetric matrix.
fn swap(a: &mut Lower, first: usize, second: usize) {
    let n = a.size();
    let stride = a.stride();
    let at = |i: usize, j: usize| i.max(j) + i.min(j) * stride;
    let values = a.as_mut_slice();
    values.swap(at(first, first), at(second, second));
    for k in (0..n).filter(|&k| k != first && k != second) {
        values.swap(at(first, k), at(second, k));
    }
}
