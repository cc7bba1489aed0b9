//! Finer cells where rows lie in clusters.
//!
//! Merging loses the slope of f that the rows in a cell would have shown. On an evenly covered map the
//! cells around show it far better, but around a town or beside a road there may be none. So a cell
//! that is exposed in this way is halved until its rows are too few or too close to show a slope.

use foldhash::HashMap;

use super::grid::Grid;
use crate::numeric::{parallel, simd, slices};

/// The scatter Σ(x − x̄)² that a piece may lose along a column, in squared widths. It is that of four
/// rows spread over a whole cell.
const MOST_SCATTER: f32 = 4.0 / 12.0;

/// A cut is this share of a width from the mean, so that the middle line of a lattice does not fall on it.
const OFF_CENTRE: f64 = 1e-6;

/// A cell is sheltered along a column by one so many steps away, with one part in so many of its
/// rows. The very next cell might only hold the other half of the same town.
const REACH: f64 = 2.0;
const SHELTER: usize = 4;

/// A cell with up to so many rows is left whole.
const FEW: usize = 4;

/// Some rows of one cell, in order, and the columns along which that is exposed.
struct Exposed {
    rows: Vec<usize>,
    columns: Vec<usize>,
}

/// Cuts the exposed cells of a `grid`, given the cell of each row and the first row in each, and
/// numbers all the cells again in the order of appearance.
pub(super) fn split(grid: &Grid, cell_of: &mut [usize], firsts: &mut Vec<usize>) {
    let exposed = exposed(grid, cell_of, firsts);
    let rows = exposed.iter().map(|cell| cell.rows.len()).sum();
    let pieces = parallel::map(exposed, parallel::work([rows, 500]), |cell| {
        halve(grid, cell)
    });
    let mut cells = firsts.len();
    for piece in pieces.iter().flat_map(|of_cell| &of_cell[1..]) {
        piece.iter().for_each(|&row| cell_of[row] = cells);
        cells += 1;
    }
    if cells == firsts.len() {
        return;
    }
    let mut numbers = vec![None; cells];
    firsts.clear();
    for (row, cell) in cell_of.iter_mut().enumerate() {
        *cell = *numbers[*cell].get_or_insert_with(|| {
            firsts.push(row);
            firsts.len() - 1
        });
    }
}

fn exposed(grid: &Grid, cell_of: &[usize], firsts: &[usize]) -> Vec<Exposed> {
    let mut counts = vec![0; firsts.len()];
    cell_of.iter().for_each(|&cell| counts[cell] += 1);
    let cells = || firsts.iter().copied().zip(counts.iter().copied());
    let shelters: HashMap<Vec<u64>, usize> = cells()
        .filter(|(_, count)| count * SHELTER > FEW)
        .map(|(row, count)| (grid.cell(row).collect(), count))
        .collect();

    let mut exposed = Vec::new();
    let mut places = vec![None; firsts.len()];
    for (cell, (row, count)) in cells().enumerate().filter(|(_, (_, count))| *count > FEW) {
        let is_sheltered = |column: usize| {
            let others = [-REACH, REACH].map(|steps| grid.beside(row, column, steps));
            let mut counts = others.iter().filter_map(|other| shelters.get(other));
            counts.any(|other| other * SHELTER >= count)
        };
        let columns = Vec::from_iter((0..grid.axes.len()).filter(|&c| !is_sheltered(c)));
        if !columns.is_empty() {
            places[cell] = Some(exposed.len());
            let rows = Vec::with_capacity(count);
            exposed.push(Exposed { rows, columns });
        }
    }
    if !exposed.is_empty() {
        for (row, &cell) in cell_of.iter().enumerate() {
            if let Some(place) = places[cell] {
                exposed[place].rows.push(row);
            }
        }
    }
    exposed
}

/// The rows of each piece of a `cell`. A piece is cut at its mean, across its greatest scatter.
fn halve(grid: &Grid, cell: Exposed) -> Vec<Vec<usize>> {
    let mut pieces = Vec::new();
    let mut pending = vec![cell.rows];
    while let Some(rows) = pending.pop() {
        let along = |&column: &usize| {
            let axis = &grid.axes[column];
            let x = slices::select(axis.coordinates, &rows);
            let scatter = rows.len() as f64 * simd::variance(&x) / axis.width.powi(2);
            // Single precision makes ties of scatters that differ only by rounding.
            (
                scatter as f32,
                axis,
                simd::mean(&x) + OFF_CENTRE * axis.width,
            )
        };
        let widest = (cell.columns.iter().map(along)).max_by(|a, b| a.0.total_cmp(&b.0));
        let (scatter, axis, cut) = widest.expect("it is exposed along a column");
        let (below, above): (Vec<_>, Vec<_>) =
            rows.iter().partition(|&&row| axis.coordinates[row] < cut);
        if scatter > MOST_SCATTER && !below.is_empty() && !above.is_empty() {
            pending.extend([below, above]);
        } else {
            pieces.push(rows);
        }
    }
    pieces
}
