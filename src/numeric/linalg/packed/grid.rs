//! Matrices as grids of square blocks, whose work is shared among the threads. A column of blocks
//! is a slice of [`PackedBlock`]s, from the top down.

use std::ops::Range;

use super::block::{BLOCK, PackedBlock, STRIP};
use crate::numeric::linalg::lower::LINE;
use crate::numeric::linalg::view::{COLUMNS, ROWS, View, ViewMut, bands, part};
use crate::numeric::parallel::{self, pieces, work};

/// The rows and columns of each block but the last.
#[derive(Clone, Copy)]
pub(in crate::numeric::linalg) struct Grid {
    pub(in crate::numeric::linalg) size: usize,
}

impl Grid {
    /// For a matrix of `n` rows. A column of its blocks takes about a tenth of its memory.
    pub(in crate::numeric::linalg) fn new(n: usize) -> Self {
        let size = (n / 10 / STRIP * STRIP).clamp(3 * STRIP, BLOCK);
        Self { size }
    }

    /// The same for work on a second matrix, which has no small serial steps to keep short.
    pub(in crate::numeric::linalg) fn wide(n: usize) -> Self {
        let size = Self::new(n).size.max(5 * STRIP);
        Self { size }
    }

    /// Empty copies for this many rows.
    pub(in crate::numeric::linalg) fn copies(self, rows: usize) -> Vec<PackedBlock> {
        Vec::from_iter(pieces(0..rows, self.size).map(|_| PackedBlock::default()))
    }

    /// Runs `task` on each block of a `column`, with its own copy.
    pub(in crate::numeric::linalg) fn for_each(
        self,
        copies: &mut [PackedBlock],
        column: ViewMut,
        task: &(dyn Fn(&mut PackedBlock, ViewMut) + Sync),
    ) {
        let work = self.work(column.view());
        let blocks = copies.iter_mut().zip(bands(column, ROWS, self.size));
        parallel::map(blocks, work, |(copy, block)| task(copy, block));
    }

    /// `out += scale·A·Bᵀ`.
    pub(in crate::numeric::linalg) fn add_product(
        self,
        out: ViewMut,
        scale: f64,
        a: &[PackedBlock],
        b: &[PackedBlock],
    ) {
        let work = self.work(out.view());
        parallel::map(self.blocks(out), work, |(i, j, out)| {
            a[i].add_product(&b[j], scale, out);
        });
    }

    /// `out += scale·A·bᵀ` on the calling thread, with one block of `b` at a time in `copy`.
    pub(in crate::numeric::linalg) fn add_streamed_product(
        self,
        out: ViewMut,
        scale: f64,
        a: &[PackedBlock],
        b: View,
        copy: &mut PackedBlock,
    ) {
        for (rows, out) in pieces(0..out.ncols(), self.size).zip(bands(out, COLUMNS, self.size)) {
            copy.pack(part(b, rows, 0..b.ncols()));
            for (a, out) in a.iter().zip(bands(out, ROWS, self.size)) {
                a.add_product(copy, scale, out);
            }
        }
    }

    /// The lower half of `out += scale·A·Aᵀ`.
    pub(in crate::numeric::linalg) fn add_outer(self, out: ViewMut, scale: f64, a: &[PackedBlock]) {
        let work = self.work(out.view()) / 2;
        let blocks = self.blocks(out).filter(|(i, j, _)| i >= j);
        parallel::map(blocks, work, |(i, j, out)| match i == j {
            true => a[i].add_outer(scale, out),
            false => a[i].add_product(&a[j], scale, out),
        });
    }

    /// Each block with its row and column in the grid, row by row.
    fn blocks(self, matrix: ViewMut<'_>) -> impl Iterator<Item = (usize, usize, ViewMut<'_>)> {
        bands(matrix, ROWS, self.size)
            .enumerate()
            .flat_map(move |(i, band)| {
                let blocks = bands(band, COLUMNS, self.size).enumerate();
                blocks.map(move |(j, block)| (i, j, block))
            })
    }

    /// The cost of a product into `matrix`, overstated because these jobs start inside the pool.
    fn work(self, matrix: View) -> usize {
        work([8, matrix.len(), self.size])
    }
}

/// Runs `task(first column, slab)` on one slab of columns for each thread.
pub(in crate::numeric::linalg) fn for_slabs(
    matrix: ViewMut,
    work: usize,
    task: &(dyn Fn(usize, ViewMut) + Sync),
) {
    // From inside the pool, smaller jobs are worth sharing.
    #[cfg(feature = "threads")]
    let work = rayon::current_thread_index().map_or(work, |_| work.saturating_mul(4));
    let columns = matrix.ncols();
    let count = parallel::threads(work).min(columns / LINE);
    if count < 2 {
        return task(0, matrix);
    }
    let mut slabs = Vec::with_capacity(count);
    let mut rest = matrix;
    for slab in (0..count).rev() {
        let start =
            (slab * (columns / count) + slab * (columns % count) / count + LINE / 2) / LINE * LINE;
        let (left, right) = rest.split_at(COLUMNS, start);
        slabs.push((start, right));
        rest = left;
    }
    parallel::map(slabs, work, |(start, slab)| task(start, slab));
}

/// The lower half of `out += scale·a·aᵀ`.
pub(in crate::numeric::linalg) fn add_outer(mut out: ViewMut, scale: f64, a: View) {
    let grid = Grid::wide(a.nrows());
    let mut copies = grid.copies(a.nrows());
    for columns in depths(a.ncols()) {
        let a = part(a, 0..a.nrows(), columns);
        let blocks = copies.iter_mut().zip(pieces(0..a.nrows(), grid.size));
        parallel::map(blocks, grid.work(a) / 8, |(copy, rows)| {
            copy.pack(part(a, rows, 0..a.ncols()))
        });
        grid.add_outer(out.view_mut(), scale, &copies);
    }
}

/// `out += scale·a·b` on the calling thread. It holds a copy of some columns of all of `a`, so that
/// should be the smaller side.
pub(in crate::numeric::linalg) fn add_serial_product(
    mut out: ViewMut,
    scale: f64,
    a: View,
    b: View,
) {
    let grid = Grid { size: BLOCK };
    let mut left = grid.copies(a.nrows());
    let mut right = PackedBlock::default();
    for inner in depths(a.ncols()) {
        for (copy, rows) in left.iter_mut().zip(pieces(0..a.nrows(), grid.size)) {
            copy.pack(part(a, rows, inner.clone()));
        }
        let b = part(b.t(), 0..b.ncols(), inner);
        grid.add_streamed_product(out.view_mut(), scale, &left, b, &mut right);
    }
}

/// The inner index of a product, in nearly equal pieces that each fit in a block.
fn depths(depth: usize) -> impl Iterator<Item = Range<usize>> {
    let size = depth.div_ceil(depth.div_ceil(BLOCK).max(1));
    pieces(0..depth, size.max(1).next_multiple_of(LINE))
}
