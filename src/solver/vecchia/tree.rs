//! A k-d tree whose searches can be limited to points that come early in an ordering.
//!
//! That limit, and the walk that finds the ordering, both need a value at every cell, which the
//! general-purpose trees do not offer.

use std::ops::Range;

use crate::data::points::Points;
use crate::numeric::parallel;

/// The most points in a cell that is not split.
pub(super) const LEAF: usize = 24;

/// Among more points and columns than these, an exact search visits much of the tree. A conditioning set
/// then makes do with neighbours whose squared distances are within this factor of the best.
const FEW_POINTS: usize = 16_384;
const FEW_COLUMNS: usize = 3;
const SLACK: f64 = 3.0;

/// Cell 1 holds all the points, and cell i is split at its median into cells 2i and 2i + 1, so
/// that neither clusters nor duplicates make the tree deep.
#[derive(Debug)]
pub(super) struct Tree {
    /// Sorted so that each cell's are consecutive.
    pub(super) points: Points,
    pub(super) cells: Vec<Range<usize>>,
    /// Each cell's least and greatest coordinate in each column.
    bounds: Vec<(f64, f64)>,
}

/// The position of each point in an ordering, and the least position in each cell.
#[derive(Debug)]
pub(super) struct Ranks {
    pub(super) points: Vec<u32>,
    cells: Vec<u32>,
}

impl Tree {
    /// The tree, and the row of `points` behind each of its own. Ties go to the earlier row.
    pub(super) fn new(points: &Points) -> (Self, Vec<usize>) {
        let n = points.rows();
        let d = points.columns();
        let count = 2 * n.div_ceil(LEAF).next_power_of_two();
        let mut cells = vec![0..n; count];
        let mut bounds = vec![(0.0, 0.0); count * d];
        let mut rows: Vec<usize> = (0..n).collect();
        for first in (0..count.ilog2()).map(|level| 1 << level) {
            let mut rest = &mut rows[..];
            let own = cells[first..2 * first].iter().map(|cell| {
                rest.split_off_mut(..cell.len())
                    .expect("cells cover the rows")
            });
            let mut level = Vec::from_iter(own.zip(bounds[first * d..].chunks_mut(d)));
            let are_leaves = 2 * first >= count;
            let tasks = level.chunks_mut(first.div_ceil(256));
            parallel::map(tasks, parallel::work([n, d, 50]), |cells| {
                for (rows, bounds) in cells {
                    split(points, rows, bounds, are_leaves);
                }
            });
            for cell in (first..2 * first).filter(|cell| 2 * cell < count) {
                let Range { start, end } = cells[cell];
                let middle = start.midpoint(end);
                cells[2 * cell] = start..middle;
                cells[2 * cell + 1] = middle..end;
            }
        }
        let tree = Self {
            points: points.select(&rows),
            cells,
            bounds,
        };
        (tree, rows)
    }

    pub(super) fn is_leaf(&self, cell: usize) -> bool {
        2 * cell >= self.cells.len()
    }

    pub(super) fn centre(&self, cell: usize) -> Vec<f64> {
        let middle = |&(least, greatest): &(f64, f64)| 0.5 * (least + greatest);
        self.bounds(cell).iter().map(middle).collect()
    }

    /// The ranks of the points when they are taken in this `order`.
    pub(super) fn ranks(&self, order: &[u32]) -> Ranks {
        let mut points = vec![0; order.len()];
        let mut cells = vec![0; self.cells.len()];
        for (rank, &point) in (0..).zip(order) {
            points[point as usize] = rank;
        }
        for cell in (1..cells.len()).rev() {
            let below = match self.is_leaf(cell) {
                true => &points[self.cells[cell].clone()],
                false => &cells[2 * cell..][..2],
            };
            cells[cell] = below.iter().copied().min().unwrap_or(u32::MAX);
        }
        Ranks { points, cells }
    }

    /// The squared distance from `place` to the box around a cell.
    #[inline]
    pub(super) fn square_to_cell(&self, place: &[f64], cell: usize) -> f64 {
        let outside = |(&x, &(least, greatest)): (&f64, &(f64, f64))| {
            let inside = if x < least { least } else { x };
            let inside = if inside > greatest { greatest } else { inside };
            (x - inside) * (x - inside)
        };
        place.iter().zip(self.bounds(cell)).map(outside).sum()
    }

    /// The squared distances from `place` to the points of a leaf, and then zeros.
    #[inline]
    pub(super) fn squares_to_points(&self, place: &[f64], leaf: usize) -> [f64; LEAF] {
        let mut squares = [0.0; LEAF];
        for (c, x) in place.iter().enumerate() {
            let column = &self.points.column(c)[self.cells[leaf].clone()];
            for (square, other) in squares.iter_mut().zip(column) {
                *square += (x - other) * (x - other);
            }
        }
        squares
    }

    fn bounds(&self, cell: usize) -> &[(f64, f64)] {
        &self.bounds[cell * self.points.columns()..][..self.points.columns()]
    }
}

/// Finds the `bounds` of a cell, and puts its `rows` on either side of their median along the
/// widest column, or for a leaf in order.
fn split(points: &Points, rows: &mut [usize], bounds: &mut [(f64, f64)], is_leaf: bool) {
    for (c, bound) in bounds.iter_mut().enumerate() {
        let column = points.column(c);
        *bound = rows.iter().fold((f64::MAX, f64::MIN), |(a, b), &row| {
            (a.min(column[row]), b.max(column[row]))
        });
    }
    if is_leaf {
        return rows.sort_unstable();
    }
    let width = |c: &usize| (bounds[*c].1 - bounds[*c].0) as i64;
    let axis = points.column(
        (0..bounds.len())
            .max_by_key(width)
            .expect("there is a column"),
    );
    rows.select_nth_unstable_by_key(rows.len() / 2, |&row| (axis[row] as i64, row));
}

/// A squared distance and a point as one number, which sorts by the first and then the second.
#[inline]
pub(super) fn key(square: f64, point: usize) -> u64 {
    u64::from((square as f32).to_bits()) << 32 | point as u64
}

/// Searches for a fixed number of neighbours, and keeps its buffer between searches.
pub(super) struct Finder<'a> {
    tree: &'a Tree,
    count: usize,
    /// The keys of the candidates.
    found: Vec<u64>,
    /// No greater key can be among the nearest.
    worst: u64,
    /// A cell is passed over if this many times its squared distance would not be.
    slack: f64,
}

impl<'a> Finder<'a> {
    pub(super) fn new(tree: &'a Tree, count: usize) -> Self {
        Self {
            tree,
            count,
            found: Vec::new(),
            worst: u64::MAX,
            slack: 1.0,
        }
    }

    /// The points nearest to `place`, among all or among those `before` a rank, in any order.
    pub(super) fn nearest(
        &mut self,
        place: &[f64],
        before: Option<(&Ranks, u32)>,
    ) -> impl Iterator<Item = u32> {
        self.found.clear();
        self.worst = u64::MAX;
        let points = &self.tree.points;
        let is_costly = points.columns() > FEW_COLUMNS && points.rows() > FEW_POINTS;
        self.slack = if before.is_some() && is_costly {
            SLACK
        } else {
            1.0
        };
        self.visit(place, before, 1);
        if self.found.len() > self.count {
            self.keep_nearest();
        }
        self.found.iter().map(|&key| key as u32)
    }

    /// The latest points found, the nearest first.
    pub(super) fn in_order(&mut self) -> impl Iterator<Item = u32> {
        self.found.sort_unstable();
        self.found.iter().map(|&key| key as u32)
    }

    fn visit(&mut self, place: &[f64], before: Option<(&Ranks, u32)>, cell: usize) {
        let tree = self.tree;
        if before.is_some_and(|(ranks, rank)| ranks.cells[cell] >= rank) {
            return;
        }
        if !tree.is_leaf(cell) {
            let best = |cell| {
                (
                    key(
                        self.slack * tree.square_to_cell(place, cell),
                        tree.cells[cell].start,
                    ),
                    cell,
                )
            };
            let a = best(2 * cell);
            let b = best(2 * cell + 1);
            for (key, child) in if a.0 < b.0 { [a, b] } else { [b, a] } {
                if key < self.worst {
                    self.visit(place, before, child);
                }
            }
            return;
        }
        // Whether a point is kept is hard to predict, so this loop has no branch on it.
        let mut keys = [0; LEAF];
        let mut kept = 0;
        for (point, square) in (tree.cells[cell].clone()).zip(tree.squares_to_points(place, cell)) {
            keys[kept] = key(square, point);
            let is_early = before.is_none_or(|(ranks, rank)| ranks.points[point] < rank);
            kept += usize::from(is_early & (keys[kept] < self.worst));
        }
        self.found.extend(&keys[..kept]);
        if self.found.len() > self.count + self.count / 2 {
            self.keep_nearest();
        }
    }

    fn keep_nearest(&mut self) {
        self.worst = *self.found.select_nth_unstable(self.count - 1).1;
        self.found.truncate(self.count);
    }
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    /// Points on a small lattice, with many ties and duplicates.
    pub(in super::super) fn crowded(rows: usize) -> Tree {
        let values = (0..3 * rows).map(|i| ((i * i * 31 + i / 7) % 13) as f64);
        Tree::new(&Points::from_columns(values.collect(), 3)).0
    }

    pub(in super::super) fn squares(tree: &Tree, point: usize) -> Vec<f64> {
        (tree.points).squared_distances(point, &[(0, 1.0), (1, 1.0), (2, 1.0)])
    }

    #[test]
    fn the_nearest_earlier_points_are_those_of_a_full_scan() {
        let tree = crowded(500);
        let ranks = tree.ranks(&Vec::from_iter((0..500).map(|i| i * 7 % 500)));
        let mut finder = Finder::new(&tree, 9);
        let places = tree.points.all().to_rows();
        for (point, place) in places.chunks(3).enumerate() {
            let rank = ranks.points[point];
            let squares = squares(&tree, point);
            let mut expected =
                Vec::from_iter((0..500).filter(|&i| ranks.points[i as usize] < rank));
            expected.sort_by_key(|&i: &u32| squares[i as usize] as u64);
            expected.truncate(9);
            expected.sort_unstable();
            let mut found = Vec::from_iter(finder.nearest(place, Some((&ranks, rank))));
            found.sort_unstable();
            assert_eq!(found, expected);
        }
    }
}
