//! The default back end, in pure Rust.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor;
use faer::linalg::{evd, triangular_solve};
use faer::{ColMut, prelude::*};
use ndarray::{Array1, Array2, ArrayViewMut2};

use super::Lower;
use super::product::{matrix, parallelism, view_mut};
use crate::{Error, Result};

pub(super) fn cholesky(a: &mut Lower) -> Result<()> {
    let n = a.size();
    let par = parallelism(n * n, n / 3);
    let mut scratch = MemBuffer::new(factor::cholesky_in_place_scratch::<f64>(n, par, default()));
    factor::cholesky_in_place(
        a.view_mut(),
        default(),
        par,
        MemStack::new(&mut scratch),
        default(),
    )
    .map(drop)
    .map_err(|_| Error::NotPositiveDefinite)
}

pub(super) fn solve(l: &Lower, b: ArrayViewMut2<f64>) {
    let par = parallelism(b.len(), l.size());
    triangular_solve::solve_lower_triangular_in_place(l.view(), view_mut(b), par);
}

pub(super) fn solve_transposed(l: &Lower, b: ArrayViewMut2<f64>) {
    let par = parallelism(b.len(), l.size());
    triangular_solve::solve_upper_triangular_in_place(l.view().transpose(), view_mut(b), par);
}

fn inverse_factor(l: &Lower) -> Array2<f64> {
    let mut inverse = Array2::eye(l.size());
    solve(l, inverse.view_mut());
    inverse
}

pub(super) fn invert_factor(l: &mut Lower) {
    let inverse = inverse_factor(l);
    *l = Lower::from_fn(l.size(), |i, j| inverse[(i, j)]);
}

pub(super) fn invert(l: &mut Lower) {
    let inverse = inverse_factor(l);
    *l = Lower::zeros(l.size());
    l.add_outer(1.0, inverse.t());
}

pub(super) fn eigen(a: &Lower) -> Option<(Array1<f64>, Array2<f64>)> {
    let n = a.size();
    let par = parallelism(n * n, n);
    let (mut values, mut vectors) = (vec![0.0; n], matrix(n, n));
    let scratch =
        evd::self_adjoint_evd_scratch::<f64>(n, evd::ComputeEigenvectors::Yes, par, default());
    evd::self_adjoint_evd(
        a.view(),
        ColMut::from_slice_mut(&mut values).as_diagonal_mut(),
        Some(view_mut(vectors.view_mut())),
        par,
        MemStack::new(&mut MemBuffer::new(scratch)),
        default(),
    )
    .ok()?;
    Some((values.into(), vectors))
}
