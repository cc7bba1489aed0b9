//! The max-min ordering (Guinness 2018): each point is the furthest from all those before it.

use super::tree::{Tree, key};
use crate::numeric::{parallel, slices};

/// The most points that are ordered together.
const REGION: usize = 16_384;

/// The tree's points in max-min order. A large tree is ordered region by region, on threads, and
/// those orders are merged by their distances. That differs only along the borders.
pub(super) fn max_min(tree: &Tree) -> Vec<u32> {
    let n = tree.points.rows();
    let count = n.div_ceil(REGION).next_power_of_two();
    let places = tree.points.all().to_rows();
    let work = parallel::work([n, tree.points.columns(), 2000]);
    let regions = parallel::map(count..2 * count, work, |root| within(tree, &places, root));
    let taken = regions.concat();
    let order = slices::order(taken.iter().map(|&(_, square)| -f64::from(square)));
    order.into_iter().map(|place| taken[place].0).collect()
}

/// The points of the cell `root` in max-min order, from the one nearest to its centre, each with its
/// squared distance from the earlier ones.
fn within(tree: &Tree, places: &[f64], root: usize) -> Vec<(u32, f32)> {
    let d = tree.points.columns();
    let place = |point: usize| &places[point * d..][..d];
    let own = tree.cells[root].clone();
    let mut gaps = Gaps {
        tree,
        first: own.start,
        points: vec![u64::MAX; own.len()],
        cells: vec![u64::MAX; tree.cells.len() >> root.ilog2()],
    };
    let centre = tree.centre(root);
    let from_centre = |&point: &usize| {
        let squares = place(point)
            .iter()
            .zip(&centre)
            .map(|(x, c)| (x - c).powi(2));
        key(squares.sum(), point)
    };
    let mut latest = own
        .clone()
        .min_by_key(from_centre)
        .expect("a cell has points");
    let mut order = vec![(latest as u32, f32::MAX)];
    while order.len() < own.len() {
        gaps.points[latest - own.start] = 0;
        gaps.shrink(root, 1, latest, place(latest));
        let widest = gaps.cells[1];
        latest = widest as u32 as usize - 1;
        order.push((latest as u32, f32::from_bits((widest >> 32) as u32)));
    }
    order
}

/// The [`key`] of each point's distance to the nearest point taken, and the greatest in each cell.
/// Keys count the points from 1, so that 0 can mark those taken.
struct Gaps<'a> {
    tree: &'a Tree,
    /// The first point of the region.
    first: usize,
    points: Vec<u64>,
    /// Numbered from the region's own root.
    cells: Vec<u64>,
}

impl Gaps<'_> {
    /// Allows for the point just `taken`, which is at `place`, in the tree's `cell` with this `own` number.
    fn shrink(&mut self, cell: usize, own: usize, taken: usize, place: &[f64]) {
        let tree = self.tree;
        let points = self.tree.cells[cell].clone();
        if tree.is_leaf(cell) {
            let mut greatest = 0;
            for (point, square) in points.zip(tree.squares_to_points(place, cell)) {
                let gap = &mut self.points[point - self.first];
                *gap = key(square, point + 1).min(*gap);
                greatest = greatest.max(*gap);
            }
            self.cells[own] = greatest;
            return;
        }
        for (child, own) in [(2 * cell, 2 * own), (2 * cell + 1, 2 * own + 1)] {
            let points = &tree.cells[child];
            if points.contains(&taken)
                || key(tree.square_to_cell(place, child), points.end) < self.cells[own]
            {
                self.shrink(child, own, taken, place);
            }
        }
        self.cells[own] = self.cells[2 * own].max(self.cells[2 * own + 1]);
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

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

    #[test]
    fn regions_give_every_point_once_and_the_distinct_ones_first() {
        let tree = crowded(40_000);
        let mut order = super::max_min(&tree);
        let place = |&point: &u32| [0, 1, 2].map(|c| tree.points.column(c)[point as usize] as u8);
        let distinct = |points: &[u32]| BTreeSet::from_iter(points.iter().map(place)).len();
        let all = distinct(&order);
        assert_eq!(distinct(&order[..4 * all]), all);
        order.sort_unstable();
        assert!(order.into_iter().eq(0..40_000));
    }
}
