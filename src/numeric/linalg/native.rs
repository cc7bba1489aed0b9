//! The default back end, in pure Rust.
//!
//! Each algorithm sweeps along the diagonal, a block at a time. Index 1 is that block, 0 all before
//! it and 2 all after it. Nearly all of the work is one large product for each block.

use super::lower::Lower;
use super::packed::block::{Half, PackedBlock};
use super::packed::grid::Grid;
use super::small::diagonal::{self, LARGEST};
use super::tile::{NEGLIGIBLE, WIDTH};
use super::view::{COLUMNS, ROWS, ViewMut, clear, part_mut};
use crate::error::{Error, Result};
use crate::numeric::parallel::{in_pool, pieces};

pub(super) fn cholesky(a: &mut Lower) -> Result<()> {
    let floor = NEGLIGIBLE * a.diagonal().fold(f64::INFINITY, f64::min);
    let is_positive = match pad(a) {
        n @ ..=LARGEST => diagonal::cholesky(a, 0..n, floor),
        n => sweep(n, |grid, copies| cholesky_blocks(a, grid, copies, floor)),
    };
    is_positive.then_some(()).ok_or(Error::NotPositiveDefinite)
}

pub(super) fn invert_factor(l: &mut Lower) {
    match pad(l) {
        n @ ..=LARGEST => diagonal::invert_factor(l, 0..n),
        n => sweep(n, |grid, copies| invert_blocks(padded(l), grid, copies)),
    }
}

pub(super) fn invert(l: &mut Lower) {
    match pad(l) {
        n @ ..=LARGEST => {
            diagonal::invert_factor(l, 0..n);
            diagonal::gram(l, 0..n);
        }
        n => sweep(n, |grid, copies| {
            invert_blocks(padded(l), grid, copies);
            gram_blocks(padded(l), grid, copies);
        }),
    }
}

/// A → L, or false at a pivot that is not positive.
fn cholesky_blocks(a: &mut Lower, grid: Grid, l21: &mut [PackedBlock], floor: f64) -> bool {
    let mut l11 = PackedBlock::default();
    let n = padded(a).nrows();
    for block in pieces(0..n, grid.size) {
        // L₁₁L₁₁ᵀ = A₁₁
        if !diagonal::cholesky(a, block.clone(), floor) {
            return false;
        }
        let rest = part_mut(padded(a), block.start..n, block.start..n);
        let (left, right) = rest.split_at(COLUMNS, block.len());
        let (a11, a21) = left.split_at(ROWS, block.len());
        let (_, a22) = right.split_at(ROWS, block.len());
        // L₂₁ = A₂₁L₁₁⁻ᵀ
        l11.pack(a11.view());
        grid.for_each(l21, a21, &|l21, a21| {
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
fn invert_blocks(mut l: ViewMut, grid: Grid, copies: &mut [PackedBlock]) {
    let n = l.nrows();
    let mut l11 = PackedBlock::default();
    for start in (0..n).step_by(grid.size).rev() {
        let width = grid.size.min(n - start);
        let rest = part_mut(l.view_mut(), start..n, 0..start + width);
        let (mut r0, mut r1) = rest.split_at(COLUMNS, start);
        let (l10, w1) = copies.split_at_mut(start / grid.size);
        // L₁₀ and L₁₁ make way for R₁₀ = 0 and R₁₁ = I.
        take_transposed(grid, l10, r0.view_mut().split_at(ROWS, width).0);
        let mut r11 = r1.view_mut().split_at(ROWS, width).0;
        l11.pack(r11.t());
        clear(r11.view_mut());
        r11.diag_mut().fill(1.0);
        // W∗₁ = R∗₁L₁₁⁻¹
        grid.for_each(w1, r1, &|w1, r1| {
            w1.solve(r1, &l11, Half::Upper, NEGLIGIBLE)
        });
        // R∗₀ −= W∗₁L₁₀
        grid.add_product(r0, -1.0, w1, l10);
    }
}

/// W → WᵀW, as the sum of W₁ᵀW₁ over the block rows W₁. Its diagonal blocks have zeros above.
fn gram_blocks(mut w: ViewMut, grid: Grid, w1: &mut [PackedBlock]) {
    for block in pieces(0..w.nrows(), grid.size) {
        let mut sum = part_mut(w.view_mut(), 0..block.end, 0..block.end);
        take_transposed(grid, w1, sum.view_mut().split_at(ROWS, block.start).1);
        grid.add_outer(sum, 1.0, w1);
    }
}

/// Moves the transpose of a `row` of blocks into `copies`, and leaves zeros.
fn take_transposed(grid: Grid, copies: &mut [PackedBlock], row: ViewMut) {
    grid.for_each(copies, row.reversed_axes(), &|copy, block| {
        copy.pack(block.view());
        clear(block);
    });
}

/// Runs `job` in the pool, with a grid for `n` rows and one column of copies.
fn sweep<R: Send>(n: usize, job: impl FnOnce(Grid, &mut [PackedBlock]) -> R + Send) -> R {
    let grid = Grid::new(n);
    let work = (n / 2).saturating_pow(3);
    in_pool(work, || job(grid, &mut grid.copies(n)))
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
fn padded(a: &mut Lower) -> ViewMut<'_> {
    a.view_mut(a.size().next_multiple_of(WIDTH))
}
