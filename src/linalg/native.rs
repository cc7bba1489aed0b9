//! The default back end, in pure Rust.
//!
//! Each recursion halves a diagonal block into A₁₁, A₂₁ and A₂₂, so that nearly all of the work is
//! in large solves and products, which share out the threads.

use std::ops::Range;

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::evd;
use faer::prelude::*;
use faer::{ColMut, Par};
use ndarray::{Array1, Array2};

use super::Lower;
use super::leaf::{self, LEAF};
use super::lower::half;
use super::product::{add_outer, in_pool, matrix, view_mut};
use super::solve::{Floors, invert_corner, solve, solve_transposed};
use super::tile::{NEGLIGIBLE, WIDTH};
use crate::{Error, Result};

pub(super) fn cholesky(a: &mut Lower) -> Result<()> {
    let floor = NEGLIGIBLE * a.diagonal().fold(f64::INFINITY, f64::min);
    recurse(a, |a, whole| cholesky_block(a, whole, floor))
}

fn cholesky_block(a: &mut Lower, block: Range<usize>, floor: f64) -> Result<()> {
    if block.len() <= LEAF {
        let positive = leaf::cholesky(a, block, floor);
        return positive.then_some(()).ok_or(Error::NotPositiveDefinite);
    }
    let middle = block.start + half(block.len());
    // L₁₁L₁₁ᵀ = A₁₁
    cholesky_block(a, block.start..middle, floor)?;
    let (l11, mut a21, a22) = quarters(a, &block);
    // L₂₁ = A₂₁L₁₁⁻ᵀ
    solve(l11.rb(), a21.rb_mut().transpose_mut(), floor);
    // L₂₂L₂₂ᵀ = A₂₂ − L₂₁L₂₁ᵀ
    add_outer(a22, -1.0, a21.rb());
    cholesky_block(a, middle..block.end, floor)
}

pub(super) fn invert(l: &mut Lower) {
    let floors = Floors::new(l);
    recurse(l, |l, whole| invert_block(l, whole, floors));
}

/// L → M = (LLᵀ)⁻¹, by way of W = L⁻¹.
fn invert_block(l: &mut Lower, block: Range<usize>, floors: Floors) {
    if block.len() <= LEAF {
        return leaf::invert(l, block, floors);
    }
    let middle = block.start + half(block.len());
    let (l11, l21, l22) = quarters(l, &block);
    invert_corner(l11.rb(), l21, l22.rb(), floors);
    // M₁₁ = (L₁₁L₁₁ᵀ)⁻¹ + W₂₁ᵀW₂₁
    invert_block(l, block.start..middle, floors);
    let (m11, w21, l22) = quarters(l, &block);
    add_outer(m11, 1.0, w21.rb().transpose());
    // M₂₁ = L₂₂⁻ᵀW₂₁
    solve_transposed(l22.rb(), w21, floors.inverse_factor);
    // M₂₂ = (L₂₂L₂₂ᵀ)⁻¹
    invert_block(l, middle..block.end, floors);
}

/// Runs `recursion` on the whole of `a`, extended by the identity to a whole number of panels.
fn recurse<R: Send>(a: &mut Lower, recursion: impl FnOnce(&mut Lower, Range<usize>) -> R + Send) -> R {
    let (n, padded) = (a.size(), a.size().next_multiple_of(WIDTH));
    for i in n..padded {
        for j in 0..i {
            a[(i, j)] = 0.0;
        }
        a[(i, i)] = 1.0;
    }
    let work = if n <= LEAF { 0 } else { (n / 2).saturating_pow(3) };
    in_pool(work, || recursion(a, 0..padded))
}

/// A₁₁, A₂₁ and A₂₂ of `block`.
fn quarters<'a>(a: &'a mut Lower, block: &Range<usize>) -> (MatMut<'a, f64>, MatMut<'a, f64>, MatMut<'a, f64>) {
    let (stride, split) = (a.stride(), half(block.len()));
    let (a11, _, a21, a22) =
        MatMut::from_column_major_slice_with_stride_mut(a.padded_mut(), block.end, block.end, stride)
            .get_mut(block.start.., block.start..)
            .split_at_mut(split, split);
    (a11, a21, a22)
}

pub(super) fn eigen(a: &Lower) -> Option<(Array1<f64>, Array2<f64>)> {
    let n = a.size();
    let par = match crate::parallel::threads(n.saturating_pow(3)) {
        #[cfg(feature = "threads")]
        threads @ 2.. => Par::rayon(threads),
        _ => Par::Seq,
    };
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
