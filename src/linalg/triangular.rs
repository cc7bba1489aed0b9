//! Triangular solves and products, by recursion on halves.
//!
//! No solve multiplies by an inverted block, so all are backward stable.

use faer::Accum;
use faer::prelude::*;

use super::lower::half;
use super::product::{for_slabs, serial_product};
use super::strips::{self, Form, Operation};
use super::tile::NEGLIGIBLE;
use super::{Lower, substitution};

/// The largest triangle that is applied without halving it.
const BLOCK: usize = 256;

/// Up to this many columns are solved one by one, since they would leave most of a tile empty.
const FEW_COLUMNS: usize = 4;

/// B → L⁻¹B or L⁻ᵀB.
pub(super) fn solve(form: Form, l: &Lower, mut b: MatMut<f64>) {
    // Any element is a lower bound on the size of its column.
    let sizes = b
        .rb()
        .col_iter()
        .filter_map(|column| column.iter().find(|&&value| value != 0.0));
    let Some(size) = sizes.map(|value| value.abs()).reduce(f64::min) else {
        return;
    };
    // Rows may be in different units, so the floor is that of the finest.
    let (least, greatest) = l
        .diagonal()
        .fold((f64::MAX, 0.0), |(least, greatest), pivot| {
            (pivot.min(least), pivot.max(greatest))
        });
    let floor = NEGLIGIBLE * size * (least / greatest);
    let few = b.ncols() <= FEW_COLUMNS;
    let Some(columns) = b.rb_mut().try_as_col_major_mut().filter(|_| few) else {
        return apply(Operation::Solve { floor }, form, l.view(), b);
    };
    for column in columns.col_iter_mut() {
        match form {
            Form::Plain => substitution::forward(l, column.as_slice_mut(), floor),
            Form::Transposed => substitution::backward(l, column.as_slice_mut(), floor),
        }
    }
}

/// Applies L or Lᵀ to B, whose columns are shared among the threads.
pub(super) fn apply(operation: Operation, form: Form, l: MatRef<f64>, b: MatMut<f64>) {
    let work = (b.nrows() * b.ncols()).saturating_mul(b.nrows());
    for_slabs(
        b,
        work,
        |share| share,
        |_, slab| apply_halves(operation, form, l, slab),
    );
}

fn apply_halves(operation: Operation, form: Form, l: MatRef<f64>, b: MatMut<f64>) {
    if l.nrows() <= BLOCK {
        return strips::apply(operation, form, l, b);
    }
    let split = half(l.nrows());
    let (l11, _, l21, l22) = l.split_at(split, split);
    let (top, bottom) = b.split_at_row_mut(split);
    // Lᵀ is block lower triangular too, once its halves change places.
    let (t11, t21, t22, mut b1, mut b2) = match form {
        Form::Plain => (l11, l21, l22, top, bottom),
        Form::Transposed => (l22, l21.transpose(), l11, bottom, top),
    };
    match operation {
        // X₁ = T₁₁⁻¹B₁ and X₂ = T₂₂⁻¹(B₂ − T₂₁X₁)
        Operation::Solve { .. } => {
            apply_halves(operation, form, t11, b1.rb_mut());
            serial_product(b2.rb_mut(), Accum::Add, -1.0, t21, b1.rb());
            apply_halves(operation, form, t22, b2);
        }
        // X₂ = T₂₂B₂ + T₂₁B₁ and X₁ = T₁₁B₁
        Operation::Multiply { scale } => {
            apply_halves(operation, form, t22, b2.rb_mut());
            serial_product(b2, Accum::Add, scale, t21, b1.rb());
            apply_halves(operation, form, t11, b1);
        }
    }
}
