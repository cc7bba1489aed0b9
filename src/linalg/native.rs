//! The default back end, in pure Rust.
//!
//! Each algorithm sweeps along the diagonal, a block at a time. Index 1 is that block, 0 all before
//! it and 2 all after it. Nearly all of the work is one large product for each block.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::evd;
use faer::prelude::*;
use faer::{ColMut, Par};
use ndarray::{Array1, Array2};

use super::Lower;
use super::blocks::Grid;
use super::leaf::{self, LEAF};
use super::panel::{Half, Panel};
use super::product::{matrix, view_mut};
use super::tile::{NEGLIGIBLE, WIDTH};
use crate::parallel::{in_pool, pieces};
use crate::{Error, Result};

pub(super) fn cholesky(a: &mut Lower) -> Result<()> {
    let floor = NEGLIGIBLE * a.diagonal().fold(f64::INFINITY, f64::min);
    let is_positive = match pad(a) {
        n @ ..=LEAF => leaf::cholesky(a, 0..n, floor),
        n => sweep(n, |grid, panels| cholesky_blocks(a, grid, panels, floor)),
    };
    is_positive.then_some(()).ok_or(Error::NotPositiveDefinite)
}

pub(super) fn invert_factor(l: &mut Lower) {
    match pad(l) {
        n @ ..=LEAF => leaf::invert_factor(l, 0..n),
        n => sweep(n, |grid, panels| invert_blocks(padded(l), grid, panels)),
    }
}

pub(super) fn invert(l: &mut Lower) {
    match pad(l) {
        n @ ..=LEAF => {
            leaf::invert_factor(l, 0..n);
            leaf::gram(l, 0..n);
        }
        n => sweep(n, |grid, panels| {
            invert_blocks(padded(l), grid, panels);
            gram_blocks(padded(l), grid, panels);
        }),
    }
}

/// A → L, or false at a pivot that is not positive.
fn cholesky_blocks(a: &mut Lower, grid: Grid, l21: &mut [Panel], floor: f64) -> bool {
    let mut l11 = Panel::default();
    for block in pieces(0..padded(a).nrows(), grid.size) {
        // L₁₁L₁₁ᵀ = A₁₁
        if !leaf::cholesky(a, block.clone(), floor) {
            return false;
        }
        let rest = padded(a).get_mut(block.start.., block.start..);
        let (a11, _, a21, a22) = rest.split_at_mut(block.len(), block.len());
        // L₂₁ = A₂₁L₁₁⁻ᵀ
        l11.pack(a11.rb());
        grid.for_each(l21, a21, |l21, a21| {
            l21.solve(a21, &l11, Half::Lower, floor)
        });
        // A₂₂ −= L₂₁L₂₁ᵀ
        grid.add_outer(a22, -1.0, l21);
    }
    true
}

/// L → W = L⁻¹, by solving WL = I from the last block to the first. R is what is left of I, and ∗
/// is 1 and 2 together. This order keeps WL − I small, which is what makes WᵀW a good inverse (Du
/// Croz and Higham 1992).
fn invert_blocks(mut l: MatMut<f64>, grid: Grid, panels: &mut [Panel]) {
    let (n, mut l11) = (l.nrows(), Panel::default());
    for start in (0..n).step_by(grid.size).rev() {
        let width = grid.size.min(n - start);
        let rest = l.rb_mut().get_mut(start.., ..start + width);
        let (mut r0, mut r1) = rest.split_at_col_mut(start);
        let (l10, w1) = panels.split_at_mut(start / grid.size);
        // L₁₀ and L₁₁ make way for R₁₀ = 0 and R₁₁ = I.
        take_transposed(grid, l10, r0.rb_mut().subrows_mut(0, width));
        let mut r11 = r1.rb_mut().subrows_mut(0, width);
        l11.pack(r11.rb().transpose());
        r11.fill(0.0);
        r11.diagonal_mut().fill(1.0);
        // W∗₁ = R∗₁L₁₁⁻¹
        grid.for_each(w1, r1, |w1, r1| w1.solve(r1, &l11, Half::Upper, NEGLIGIBLE));
        // R∗₀ −= W∗₁L₁₀
        grid.add_product(r0, -1.0, w1, l10);
    }
}

/// W → WᵀW, as the sum of W₁ᵀW₁ over the block rows W₁. Its diagonal blocks have zeros above.
fn gram_blocks(mut w: MatMut<f64>, grid: Grid, w1: &mut [Panel]) {
    for block in pieces(0..w.nrows(), grid.size) {
        let mut sum = w.rb_mut().get_mut(..block.end, ..block.end);
        take_transposed(grid, w1, sum.rb_mut().get_mut(block, ..));
        grid.add_outer(sum, 1.0, w1);
    }
}

/// Moves the transpose of a `row` of blocks into `panels`, and leaves zeros.
fn take_transposed(grid: Grid, panels: &mut [Panel], row: MatMut<f64>) {
    grid.for_each(panels, row.transpose_mut(), |panel, mut block| {
        panel.pack(block.rb());
        block.fill(0.0);
    });
}

/// Runs `job` in the pool, with a grid for `n` rows and one column of panels.
fn sweep<R: Send>(n: usize, job: impl FnOnce(Grid, &mut [Panel]) -> R + Send) -> R {
    let (grid, work) = (Grid::new(n), (n / 2).saturating_pow(3));
    in_pool(work, || job(grid, &mut grid.panels(n)))
}

/// Extends `a` by the identity to a multiple of [`WIDTH`] rows, and returns that number.
fn pad(a: &mut Lower) -> usize {
    let n = a.size().next_multiple_of(WIDTH);
    for i in a.size()..n {
        for j in 0..i {
            a[(i, j)] = 0.0;
        }
        a[(i, i)] = 1.0;
    }
    n
}

/// `a` with what [`pad`] added.
fn padded(a: &mut Lower) -> MatMut<'_, f64> {
    let (n, stride) = (a.size().next_multiple_of(WIDTH), a.stride());
    MatMut::from_column_major_slice_with_stride_mut(a.padded_mut(), n, n, stride)
}

pub(super) fn eigen(a: &Lower) -> Option<(Array1<f64>, Array2<f64>)> {
    let n = a.size();
    let par = Par::Seq;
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
