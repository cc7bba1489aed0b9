//! Triangular solves with any number of columns.
//!
//! No solve multiplies by an inverted block, so all are backward stable.

use faer::prelude::*;

use super::blocks::{Grid, bands, for_slabs};
use super::panel::{Half, Panel};
use super::tile::NEGLIGIBLE;
use super::{Lower, substitution};
use crate::parallel::{self, pieces};

/// Up to this many columns are solved one by one, since they would leave most of a tile empty.
const FEW_COLUMNS: usize = 4;

/// The most columns solved together. They share the cost of one pass over the triangle.
pub(crate) const MANY_COLUMNS: usize = 480;

/// B → L⁻¹B for the lower `half`, or L⁻ᵀB for the upper.
pub(super) fn solve(half: Half, l: &Lower, mut b: MatMut<f64>) {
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
    if let Some(columns) = b.rb_mut().try_as_col_major_mut().filter(|_| few) {
        for column in columns.col_iter_mut() {
            match half {
                Half::Lower => substitution::forward(l, column.as_slice_mut(), floor),
                Half::Upper => substitution::backward(l, column.as_slice_mut(), floor),
            }
        }
    } else {
        let work = (b.nrows() * b.ncols()).saturating_mul(b.nrows());
        parallel::in_pool(work, || {
            let parts = bands(b.transpose_mut(), MANY_COLUMNS);
            parallel::map(parts, work, |part| {
                solve_blocks(half, l.view(), part, floor)
            });
        });
    }
}

/// B → B·T⁻ᵀ, with T = L or Lᵀ. Index 1 is a block of columns, and 2 those still to solve.
fn solve_blocks(half: Half, l: MatRef<f64>, mut b: MatMut<f64>, floor: f64) {
    let (n, grid) = (l.nrows(), Grid::wide(l.nrows()));
    let (mut t11, mut x1) = (Panel::default(), grid.panels(b.nrows()));
    let mut blocks = Vec::from_iter(pieces(0..n, grid.size));
    if half == Half::Upper {
        blocks.reverse();
    }
    for block in blocks {
        let (t, rest) = match half {
            Half::Lower => (l, block.end..n),
            Half::Upper => (l.transpose(), 0..block.start),
        };
        // X₁ = B₁T₁₁⁻ᵀ
        t11.pack(t.get(block.clone(), block.clone()));
        let b1 = b.rb_mut().get_mut(.., block.clone());
        grid.for_each(&mut x1, b1, |x1, b1| x1.solve(b1, &t11, half, floor));
        // B₂ −= X₁T₂₁ᵀ
        let (t21, b2) = (t.get(rest.clone(), block), b.rb_mut().get_mut(.., rest));
        let work = 2 * b2.nrows() * b2.ncols() * grid.size;
        for_slabs(b2, work, |start, b2| {
            let mut panel = Panel::default();
            for (k, b2) in bands(b2.transpose_mut(), grid.size).enumerate() {
                panel.pack(t21.subrows(start + k * grid.size, b2.nrows()));
                for (x1, b2) in x1.iter().zip(bands(b2.transpose_mut(), grid.size)) {
                    x1.add_product(&panel, -1.0, b2);
                }
            }
        });
    }
}
