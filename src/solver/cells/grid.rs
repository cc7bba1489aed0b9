//! Which cell of a regular grid each row is in.

use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::HashMap;
use foldhash::fast::RandomState;

use crate::data::points::Points;
use crate::numeric::parallel::{self, pieces};
use crate::numeric::slices;

/// The share of a cell that lies below the least coordinate. It is irrational, so that the points
/// of a lattice do not fall on the walls.
const OFFSET: f64 = 0.381_966_011_250_105;

/// The most cells across the data that can be counted from their least coordinate.
const MOST_ACROSS: f64 = 1e12;

/// One column of some points.
pub(super) struct Axis<'a> {
    pub(super) coordinates: &'a [f64],
    /// Where its cells start.
    origin: f64,
    /// With none, the rows in a cell are equal.
    pub(super) width: f64,
}

impl Axis<'_> {
    /// The place of the cell that lies so many `steps` on from that of a `row`.
    fn place(&self, row: usize, steps: f64) -> u64 {
        let x = self.coordinates[row];
        match self.width > 0.0 {
            true => (((x - self.origin) / self.width + OFFSET).floor() + steps).to_bits(),
            // Adding zero makes the two zeros one.
            false => (x + 0.0).to_bits(),
        }
    }
}

pub(super) struct Grid<'a> {
    pub(super) axes: Vec<Axis<'a>>,
}

impl<'a> Grid<'a> {
    pub(super) fn new(x: &'a Points, widths: &[f64]) -> Self {
        let axis = |c: usize| {
            let width = widths.get(c).copied().unwrap_or(0.0);
            let (least, greatest) = slices::ends(x.column(c));
            // Measured from one wild coordinate, all the others would round to the same.
            let is_wild = greatest - least > MOST_ACROSS * width;
            Axis {
                coordinates: x.column(c),
                origin: if is_wild { 0.0 } else { least },
                width,
            }
        };
        Self {
            axes: (0..x.columns()).map(axis).collect(),
        }
    }

    pub(super) fn cell(&self, row: usize) -> impl Iterator<Item = u64> {
        self.axes.iter().map(move |axis| axis.place(row, 0.0))
    }

    /// The cell that lies so many `steps` along a `column` from that of a `row`.
    pub(super) fn beside(&self, row: usize, column: usize, steps: f64) -> Vec<u64> {
        let mut cell = Vec::from_iter(self.cell(row));
        cell[column] = self.axes[column].place(row, steps);
        cell
    }

    /// The number of the cell of each of its `n` rows, in the order of appearance, and the first row in
    /// each. A thread numbers the cells of its own rows, and then their first rows are numbered.
    pub(super) fn number_all(&self, n: usize) -> (Vec<usize>, Vec<usize>) {
        let work = parallel::work([n, self.axes.len(), 200]);
        let size = n.div_ceil(parallel::threads(work)).max(1);
        let mut cell_of = vec![0; n];
        let tasks = pieces(0..n, size).zip(cell_of.chunks_mut(size));
        let own = parallel::map(tasks, work, |(rows, numbers)| self.number(rows, numbers));
        let mut numbers = vec![0; own.iter().map(Vec::len).sum()];
        let firsts = self.number(own.iter().flatten().copied(), &mut numbers);
        let mut rest = &numbers[..];
        for (cells, own) in cell_of.chunks_mut(size).zip(&own) {
            cells.iter_mut().for_each(|cell| *cell = rest[*cell]);
            rest = &rest[own.len()..];
        }
        (cell_of, firsts)
    }

    /// Writes the `numbers` of the cells of some `rows` as they appear, and returns the first row in each.
    fn number(&self, rows: impl Iterator<Item = usize>, numbers: &mut [usize]) -> Vec<usize> {
        let state = RandomState::default();
        let mut known = HashMap::default();
        let mut firsts = Vec::new();
        for (row, number) in rows.zip(numbers) {
            let mut hasher = state.build_hasher();
            self.cell(row).for_each(|place| hasher.write_u64(place));
            let cell = Cell {
                grid: self,
                row,
                hash: hasher.finish(),
            };
            *number = *known.entry(cell).or_insert_with(|| {
                firsts.push(row);
                firsts.len() - 1
            });
        }
        firsts
    }
}

/// A cell, named by one of its rows so that a key takes no allocation.
struct Cell<'a> {
    grid: &'a Grid<'a>,
    row: usize,
    hash: u64,
}

impl Hash for Cell<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.hash);
    }
}

impl PartialEq for Cell<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.hash == other.hash && self.grid.cell(self.row).eq(self.grid.cell(other.row))
    }
}

impl Eq for Cell<'_> {}
