//! Triangular solves and the inverse of a triangle, by recursion on halves.
//!
//! Nothing is multiplied by an inverted block, so every solve is backward stable. A `floor` is in
//! the units of the right-hand side: what is left of an element counts as zero if it is smaller.

use faer::linalg::matmul::matmul;
use faer::prelude::*;
use faer::{Accum, Par};

use super::Lower;
use super::lower::half;
use super::product::{for_slabs, in_pool};
use super::substitution::{self, Direction};
use super::tile::NEGLIGIBLE;

/// The largest triangle that is solved without halving it.
const BLOCK: usize = 256;

/// Up to this many columns are solved one by one, since they would leave most of a tile empty.
const FEW_COLUMNS: usize = 4;

/// The largest triangle that is inverted by solving for the identity.
const SMALL: usize = 32;

/// b → L⁻¹b going forward, and L⁻ᵀb going backward.
pub(super) fn solve_columns(l: &Lower, direction: Direction, mut b: MatMut<f64>) {
    // Any element is a lower bound on the size of its column.
    let sizes = b.rb().col_iter().filter_map(|column| column.iter().find(|&&value| value != 0.0));
    let Some(size) = sizes.map(|value| value.abs()).reduce(f64::min) else {
        return;
    };
    let floor = if size.is_finite() { NEGLIGIBLE * size } else { 0.0 };
    let few = b.ncols() <= FEW_COLUMNS;
    match (b.rb_mut().try_as_col_major_mut().filter(|_| few), direction) {
        (Some(b), Direction::Forward) => b
            .col_iter_mut()
            .for_each(|column| substitution::forward(l, column.as_slice_mut(), floor)),
        (Some(b), Direction::Backward) => b
            .col_iter_mut()
            .for_each(|column| substitution::backward(l, column.as_slice_mut(), floor)),
        (None, Direction::Forward) => solve(l.view(), b, floor),
        (None, Direction::Backward) => solve_transposed(l.view(), b, floor),
    }
}

/// B → L⁻¹B.
pub(super) fn solve(l: MatRef<f64>, b: MatMut<f64>, floor: f64) {
    share_columns(b, |b| forward(l, b, floor));
}

/// B → L⁻ᵀB.
pub(super) fn solve_transposed(l: MatRef<f64>, b: MatMut<f64>, floor: f64) {
    share_columns(b, |b| backward(l, b, floor));
}

fn share_columns(b: MatMut<f64>, solve: impl Fn(MatMut<f64>) + Sync) {
    let work = (b.nrows() * b.ncols()).saturating_mul(b.nrows());
    for_slabs(b, work, |share| share, |_, slab| solve(slab));
}

/// X₁ = L₁₁⁻¹B₁, then X₂ = L₂₂⁻¹(B₂ − L₂₁X₁).
fn forward(l: MatRef<f64>, b: MatMut<f64>, floor: f64) {
    if l.nrows() <= BLOCK {
        return substitution::strips(l, Direction::Forward, b, floor);
    }
    let split = half(l.nrows());
    let (l11, _, l21, l22) = l.split_at(split, split);
    let (mut b1, mut b2) = b.split_at_row_mut(split);
    forward(l11, b1.rb_mut(), floor);
    matmul(b2.rb_mut(), Accum::Add, l21, b1.rb(), -1.0, Par::Seq);
    forward(l22, b2, floor);
}

/// X₂ = L₂₂⁻ᵀB₂, then X₁ = L₁₁⁻ᵀ(B₁ − L₂₁ᵀX₂).
fn backward(l: MatRef<f64>, b: MatMut<f64>, floor: f64) {
    if l.nrows() <= BLOCK {
        return substitution::strips(l, Direction::Backward, b, floor);
    }
    let split = half(l.nrows());
    let (l11, _, l21, l22) = l.split_at(split, split);
    let (mut b1, mut b2) = b.split_at_row_mut(split);
    backward(l22, b2.rb_mut(), floor);
    matmul(b1.rb_mut(), Accum::Add, l21.transpose(), b2.rb(), -1.0, Par::Seq);
    backward(l11, b1, floor);
}

/// What is negligible in each of the matrices that arise in inverting L, whichever row it is in.
#[derive(Clone, Copy)]
pub(super) struct Floors {
    /// In L.
    pub(super) factor: f64,
    /// In L₂₁L₁₁⁻¹.
    ratio: f64,
    /// In L⁻¹.
    pub(super) inverse_factor: f64,
}

impl Floors {
    pub(super) fn new(l: &Lower) -> Self {
        let smallest = l.diagonal().fold(f64::INFINITY, f64::min);
        let largest = l.diagonal().fold(0.0, f64::max);
        Self {
            factor: NEGLIGIBLE * smallest,
            ratio: NEGLIGIBLE * (smallest / largest),
            inverse_factor: NEGLIGIBLE / largest,
        }
    }

    /// In (LLᵀ)⁻¹.
    #[cfg(not(feature = "lapack"))]
    pub(super) fn inverse(self) -> f64 {
        self.inverse_factor / NEGLIGIBLE * self.inverse_factor
    }
}

/// L → W = L⁻¹.
pub(super) fn invert_factor(l: &mut Lower) {
    let floors = Floors::new(l);
    let work = (l.size() / 2).saturating_pow(3);
    in_pool(work, || invert_triangle(l.view_mut(), floors));
}

fn invert_triangle(mut l: MatMut<f64>, floors: Floors) {
    let n = l.nrows();
    if n <= SMALL {
        let mut w = Mat::identity(n, n);
        forward(l.rb(), w.as_mut(), floors.ratio);
        return l.copy_from(w);
    }
    let (l11, _, l21, l22) = l.split_at_mut(half(n), half(n));
    invert_corner(l11.rb(), l21, l22.rb(), floors);
    invert_triangle(l11, floors);
    invert_triangle(l22, floors);
}

/// L₂₁ → W₂₁ = −L₂₂⁻¹L₂₁L₁₁⁻¹, the same block of W = L⁻¹.
pub(super) fn invert_corner(l11: MatRef<f64>, mut l21: MatMut<f64>, l22: MatRef<f64>, floors: Floors) {
    solve_transposed(l11, l21.rb_mut().transpose_mut(), floors.factor);
    share_columns(l21, |mut y| {
        faer::zip!(y.rb_mut()).for_each(|faer::unzip!(value)| *value = -*value);
        forward(l22, y, floors.ratio);
    });
}
