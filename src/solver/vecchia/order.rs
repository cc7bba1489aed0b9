//! The max-min ordering (Guinness 2018): each point is the furthest from all those before it.

use super::tree::{Finder, Tree, key};

/// The tree's points in max-min order, starting nearest to the centre.
pub(super) fn max_min(tree: &Tree) -> Vec<u32> {
    let n = tree.points.rows();
    let d = tree.points.columns();
    let places = tree.points.all().to_rows();
    let mut gaps = Gaps {
        tree,
        points: vec![u64::MAX; n],
        cells: vec![u64::MAX; tree.cells.len()],
    };
    let mut order = Vec::from_iter(Finder::new(tree, 1).nearest(&tree.centre(), None));
    while order.len() < n {
        let latest = order[order.len() - 1] as usize;
        gaps.points[latest] = 0;
        gaps.shrink(1, latest, &places[latest * d..][..d]);
        order.push(gaps.cells[1] as u32 - 1);
    }
    order
}

/// The [`key`] of each point's distance to the nearest point taken, and the greatest in each cell.
/// Keys count the points from 1, so that 0 can mark those taken.
struct Gaps<'a> {
    tree: &'a Tree,
    points: Vec<u64>,
    cells: Vec<u64>,
}

impl Gaps<'_> {
    /// Allows for the point just `taken`, which is at `place`.
    fn shrink(&mut self, cell: usize, taken: usize, place: &[f64]) {
        let tree = self.tree;
        let points = self.tree.cells[cell].clone();
        if tree.is_leaf(cell) {
            let mut greatest = 0;
            for (point, square) in points.zip(tree.squares_to_points(place, cell)) {
                self.points[point] = self.points[point].min(key(square, point + 1));
                greatest = greatest.max(self.points[point]);
            }
            self.cells[cell] = greatest;
            return;
        }
        for child in [2 * cell, 2 * cell + 1] {
            let points = &tree.cells[child];
            if points.contains(&taken)
                || key(tree.square_to_cell(place, child), points.end) < self.cells[child]
            {
                self.shrink(child, taken, place);
            }
        }
        self.cells[cell] = self.cells[2 * cell].max(self.cells[2 * cell + 1]);
    }
}

#[cfg(test)]
mod tests {
    use super::super::tree::tests::{crowded, squares};

    #[test]
    fn each_point_is_the_furthest_from_those_before_it() {
        let tree = crowded(400);
        let mut gaps = vec![f64::MAX; 400];
        for point in super::max_min(&tree).into_iter().map(|p| p as usize) {
            assert!(gaps[point] >= 0.0 && gaps.iter().all(|&gap| gap <= gaps[point]));
            for (gap, square) in gaps.iter_mut().zip(squares(&tree, point)) {
                *gap = gap.min(square);
            }
            gaps[point] = -1.0;
        }
        assert!(gaps.iter().all(|&gap| gap < 0.0));
    }
}
