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
use super::product::{add_outer, matrix, view_mut};
use super::strips::Form::{Plain, Transposed};
use super::strips::Operation::{Multiply, Solve};
use super::tile::{NEGLIGIBLE, WIDTH};
use super::triangular::apply;
use crate::parallel::in_pool;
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
    apply(
        Solve { floor },
        Plain,
        l11.rb(),
        a21.rb_mut().transpose_mut(),
    );
    // L₂₂L₂₂ᵀ = A₂₂ − L₂₁L₂₁ᵀ
    add_outer(a22, -1.0, a21.rb());
    cholesky_block(a, middle..block.end, floor)
}

pub(super) fn invert_factor(l: &mut Lower) {
    recurse(l, invert_block);
}

/// L → W = L⁻¹. This order keeps WL − I small, which is what makes WᵀW a good inverse (Du Croz and
/// Higham 1992).
fn invert_block(l: &mut Lower, block: Range<usize>) {
    if block.len() <= LEAF {
        return leaf::invert_factor(l, block);
    }
    let middle = block.start + half(block.len());
    // W₂₂ = L₂₂⁻¹
    invert_block(l, middle..block.end);
    // W₂₁ = −(W₂₂L₂₁)·L₁₁⁻¹
    let (l11, mut l21, w22) = quarters(l, &block);
    apply(Multiply { scale: -1.0 }, Plain, w22.rb(), l21.rb_mut());
    let floor = NEGLIGIBLE;
    apply(Solve { floor }, Transposed, l11.rb(), l21.transpose_mut());
    // W₁₁ = L₁₁⁻¹
    invert_block(l, block.start..middle);
}

pub(super) fn invert(l: &mut Lower) {
    recurse(l, |l, whole| {
        invert_block(l, whole.clone());
        gram_block(l, whole);
    });
}

/// W → M = WᵀW.
fn gram_block(w: &mut Lower, block: Range<usize>) {
    if block.len() <= LEAF {
        return leaf::gram(w, block);
    }
    let middle = block.start + half(block.len());
    // M₁₁ = W₁₁ᵀW₁₁ + W₂₁ᵀW₂₁
    gram_block(w, block.start..middle);
    let (m11, w21, w22) = quarters(w, &block);
    add_outer(m11, 1.0, w21.rb().transpose());
    // M₂₁ = W₂₂ᵀW₂₁
    apply(Multiply { scale: 1.0 }, Transposed, w22.rb(), w21);
    // M₂₂ = W₂₂ᵀW₂₂
    gram_block(w, middle..block.end);
}

/// Runs `recursion` on the whole of `a`, extended by the identity to a whole number of panels.
fn recurse<R: Send>(
    a: &mut Lower,
    recursion: impl FnOnce(&mut Lower, Range<usize>) -> R + Send,
) -> R {
    let (n, padded) = (a.size(), a.size().next_multiple_of(WIDTH));
    for i in n..padded {
        for j in 0..i {
            a[(i, j)] = 0.0;
        }
        a[(i, i)] = 1.0;
    }
    let work = (n / 2).saturating_pow(3);
    in_pool(work, || recursion(a, 0..padded))
}

/// A₁₁, A₂₁ and A₂₂ of `block`.
fn quarters<'a>(
    a: &'a mut Lower,
    block: &Range<usize>,
) -> (MatMut<'a, f64>, MatMut<'a, f64>, MatMut<'a, f64>) {
    let (stride, split) = (a.stride(), half(block.len()));
    let (a11, _, a21, a22) = MatMut::from_column_major_slice_with_stride_mut(
        a.padded_mut(),
        block.end,
        block.end,
        stride,
    )
    .get_mut(block.start.., block.start..)
    .split_at_mut(split, split);
    (a11, a21, a22)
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
