//! Matrices as grids of square blocks, whose work is shared among the threads. A column of blocks
//! is a slice of [`Panel`]s, from the top down.

use faer::prelude::*;

use super::lower::LINE;
use super::panel::{BLOCK, Panel, STRIP};
use crate::parallel::{self, pieces};

/// The rows and columns of each block but the last.
#[derive(Clone, Copy)]
pub(super) struct Grid {
    pub(super) size: usize,
}

impl Grid {
    /// For a matrix of `n` rows. A column of its blocks takes about a tenth of its memory.
    pub(super) fn new(n: usize) -> Self {
        let size = (n / 10 / STRIP * STRIP).clamp(3 * STRIP, BLOCK);
        Self { size }
    }

    /// The same for work on a second matrix, which has no small serial steps to keep short.
    pub(super) fn wide(n: usize) -> Self {
        let size = Self::new(n).size.max(5 * STRIP);
        Self { size }
    }

    /// Empty panels for this many rows.
    pub(super) fn panels(self, rows: usize) -> Vec<Panel> {
        Vec::from_iter(pieces(0..rows, self.size).map(|_| Panel::default()))
    }

    /// Runs `task` on each block of a `column`, with its own panel.
    pub(super) fn for_each(
        self,
        panels: &mut [Panel],
        column: MatMut<f64>,
        task: impl Fn(&mut Panel, MatMut<f64>) + Sync,
    ) {
        let work = self.work(column.rb());
        let blocks = panels.iter_mut().zip(bands(column, self.size));
        parallel::map(blocks, work, |(panel, block)| task(panel, block));
    }

    /// `out += scale·A·Bᵀ`.
    pub(super) fn add_product(self, out: MatMut<f64>, scale: f64, a: &[Panel], b: &[Panel]) {
        let work = self.work(out.rb());
        parallel::map(self.blocks(out), work, |(i, j, out)| {
            a[i].add_product(&b[j], scale, out);
        });
    }

    /// The lower half of `out += scale·A·Aᵀ`.
    pub(super) fn add_outer(self, out: MatMut<f64>, scale: f64, a: &[Panel]) {
        let work = self.work(out.rb()) / 2;
        let blocks = self.blocks(out).filter(|(i, j, _)| i >= j);
        parallel::map(blocks, work, |(i, j, out)| match i == j {
            true => a[i].add_outer(scale, out),
            false => a[i].add_product(&a[j], scale, out),
        });
    }

    /// Each block with its row and column in the grid, row by row.
    fn blocks(
        self,
        matrix: MatMut<'_, f64>,
    ) -> impl Iterator<Item = (usize, usize, MatMut<'_, f64>)> {
        bands(matrix, self.size)
            .enumerate()
            .flat_map(move |(i, band)| {
                let blocks = bands(band.transpose_mut(), self.size).enumerate();
                blocks.map(move |(j, block)| (i, j, block.transpose_mut()))
            })
    }

    /// The cost of a product into `matrix`, overstated because these jobs start inside the pool.
    fn work(self, matrix: MatRef<f64>) -> usize {
        (matrix.nrows() * matrix.ncols()).saturating_mul(8 * self.size)
    }
}

/// `matrix` in bands of `size` rows.
pub(super) fn bands(matrix: MatMut<f64>, size: usize) -> impl Iterator<Item = MatMut<f64>> {
    let mut rest = Some(matrix);
    std::iter::from_fn(move || {
        let matrix = rest.take().filter(|rest| rest.nrows() > 0)?;
        let height = size.min(matrix.nrows());
        let (band, below) = matrix.split_at_row_mut(height);
        rest = Some(below);
        Some(band)
    })
}

/// Runs `task(first column, slab)` on one slab of columns for each thread.
pub(super) fn for_slabs(
    matrix: MatMut<f64>,
    work: usize,
    task: impl Fn(usize, MatMut<f64>) + Sync,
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
        let start = (slab * columns / count + LINE / 2) / LINE * LINE;
        let (left, right) = rest.split_at_col_mut(start);
        slabs.push((start, right));
        rest = left;
    }
    parallel::map(slabs, work, |(start, slab)| task(start, slab));
}

/// The lower half of `out += scale·a·aᵀ`.
pub(super) fn add_outer(mut out: MatMut<f64>, scale: f64, a: MatRef<f64>) {
    let grid = Grid::wide(a.nrows());
    let mut panels = grid.panels(a.nrows());
    let depth = a.ncols().div_ceil(a.ncols().div_ceil(BLOCK).max(1));
    for columns in pieces(0..a.ncols(), depth.max(1)) {
        let a = a.get(.., columns);
        let blocks = panels.iter_mut().zip(pieces(0..a.nrows(), grid.size));
        parallel::map(blocks, grid.work(a) / 8, |(panel, rows)| {
            panel.pack(a.get(rows, ..))
        });
        grid.add_outer(out.rb_mut(), scale, &panels);
    }
}
