//! Triangular solves with any number of columns.
//!
//! No solve multiplies by an inverted block, so all are backward stable.

use super::lower::Lower;
use super::packed::block::{Half, PackedBlock};
use super::packed::grid::{Grid, for_slabs};
use super::small::vector::{self, FEW_COLUMNS};
use super::tile::NEGLIGIBLE;
use super::view::{
    COLUMNS, ROWS, View, ViewMut, bands, is_column_major, part, part_mut, slices_mut,
};
use crate::numeric::parallel::{self, pieces, work};

/// The most columns solved together. They share the cost of one pass over the triangle.
pub(crate) const MANY_COLUMNS: usize = 480;

/// B → L⁻¹B for the lower `half`, or L⁻ᵀB for the upper.
pub(super) fn solve(half: Half, l: &Lower, b: ViewMut) {
    // Any element is a lower bound on the size of its column.
    let columns = b.axis_iter(COLUMNS);
    let sizes = columns.filter_map(|column| column.into_iter().find(|&&value| value != 0.0));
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
    if b.ncols() <= FEW_COLUMNS && is_column_major(b.view()) {
        for column in slices_mut(b) {
            match half {
                Half::Lower => vector::forward(l, column, floor),
                Half::Upper => vector::backward(l, column, floor),
            }
        }
    } else {
        let work = work([b.nrows(), b.nrows(), b.ncols()]);
        parallel::in_pool(work, || {
            let parts = bands(b.reversed_axes(), ROWS, MANY_COLUMNS);
            parallel::map(parts, work, |part| {
                solve_blocks(half, l.view(), part, floor)
            });
        });
    }
}

/// B → B·T⁻ᵀ, with T = L or Lᵀ. Index 1 is a block of columns, and 2 those still to solve.
fn solve_blocks(half: Half, l: View, mut b: ViewMut, floor: f64) {
    let n = l.nrows();
    let rows = b.nrows();
    let grid = Grid::wide(l.nrows());
    let mut t11 = PackedBlock::default();
    let mut x1 = grid.copies(rows);
    let mut blocks = Vec::from_iter(pieces(0..n, grid.size));
    if half == Half::Upper {
        blocks.reverse();
    }
    for block in blocks {
        let (t, rest) = match half {
            Half::Lower => (l, block.end..n),
            Half::Upper => (l.reversed_axes(), 0..block.start),
        };
        // X₁ = B₁T₁₁⁻ᵀ
        t11.pack(part(t, block.clone(), block.clone()));
        let b1 = part_mut(b.view_mut(), 0..rows, block.clone());
        grid.for_each(&mut x1, b1, &|x1, b1| x1.solve(b1, &t11, half, floor));
        // B₂ −= X₁T₂₁ᵀ
        let t21 = part(t, rest.clone(), block);
        let b2 = part_mut(b.view_mut(), 0..rows, rest);
        let work = work([2, b2.len(), grid.size]);
        for_slabs(b2, work, &|start, b2| {
            let t21 = t21.split_at(ROWS, start).1;
            grid.add_streamed_product(b2, -1.0, &x1, t21, &mut PackedBlock::default());
        });
    }
}
