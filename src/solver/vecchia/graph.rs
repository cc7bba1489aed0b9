//! Which observations each is conditioned on.

use std::cmp::Ordering;

use ndarray::{Array2, Axis, ShapeBuilder};

use super::metric::{Lattice, Neighbourhoods};
use super::order::max_min;
use super::tree::{Finder, Ranks, Tree};
use crate::design::Design;
use crate::parallel::{self, pieces};
use crate::points::Points;
use crate::slices;
use crate::solver::contract::{Marginals, Rows};

/// The families in one independent term of a sum.
pub(super) const SHARD: usize = 512;

/// The rough cost of finding one neighbour, in the operations of a matrix product.
pub(super) const SEARCH_WORK: usize = 2000;

/// The sites in the tree's order, in which neighbours are near in memory too. All indices are in
/// that order, which does not depend on the caller's.
#[derive(Debug)]
pub(super) struct Graph {
    pub(super) x: Points,
    pub(super) lattice: Lattice,
    pub(super) tree: Tree,
    /// The number of sites in a family: the neighbours, and then the site itself.
    pub(super) size: usize,
    /// The first `size` sites of the ordering, whose neighbours are all the earlier ones.
    pub(super) head: Vec<usize>,
    /// The family of every other site, end to end.
    pub(super) families: Vec<u32>,
    /// The sites from the earliest to the latest.
    order: Vec<u32>,
    /// The caller's row at each site.
    rows: Vec<usize>,
    /// The groups of sites at one point, each shuffled.
    twins: Vec<Vec<usize>>,
}

impl Graph {
    /// There must be more sites than neighbours.
    pub(super) fn new(x: &Points, plan: &Neighbourhoods) -> Self {
        let mut sorted: Vec<usize> = (0..x.rows()).collect();
        sorted.sort_unstable_by(|&a, &b| compare(x, a, b));
        let lattice = Lattice::new(x, plan);
        let (tree, picks) = Tree::new(&lattice.places(x.select(&sorted).all()));
        let rows: Vec<usize> = picks.iter().map(|&pick| sorted[pick]).collect();
        let x = x.select(&rows);

        let (order, size) = (max_min(&tree), plan.neighbours + 1);
        let ranks = tree.ranks(&order);
        let later =
            Vec::from_iter((0..order.len()).filter(|&site| ranks.points[site] as usize >= size));
        Self {
            head: order[..size].iter().map(|&site| site as usize).collect(),
            families: families(&tree, &later, Some(&ranks), size),
            twins: twins(&x, &picks),
            x,
            lattice,
            tree,
            size,
            order,
            rows,
        }
    }

    /// The `given` rows by site. Twins are placed by their noise and their last target, so that the
    /// caller's order does not matter.
    pub(super) fn arrange(&self, given: Rows) -> Arranged {
        let (mut origins, targets) = (self.rows.clone(), given.targets);
        let last = targets.index_axis(Axis(1), targets.ncols() - 1);
        let noise = |row: usize| given.noise.map_or(0.0, |noise| noise[row]);
        for twins in &self.twins {
            let mut sorted: Vec<usize> = twins.iter().map(|&site| origins[site]).collect();
            sorted.sort_by(|&a, &b| {
                noise(a)
                    .total_cmp(&noise(b))
                    .then(last[a].total_cmp(&last[b]))
            });
            for (&site, row) in twins.iter().zip(sorted) {
                origins[site] = row;
            }
        }
        Arranged::new(given, origins)
    }

    /// The same with twins always at the same sites, for rows that change from call to call.
    pub(super) fn arrange_steadily(&self, given: Rows) -> Arranged {
        Arranged::new(given, self.rows.clone())
    }

    /// The families from the earliest to the latest.
    pub(super) fn ordered_families(&self) -> Vec<u32> {
        let mut places = vec![0; self.order.len()];
        for (place, family) in self.families.chunks(self.size).enumerate() {
            places[family[self.size - 1] as usize] = place * self.size;
        }
        let family = |&site: &u32| &self.families[places[site as usize]..][..self.size];
        self.order[self.size..]
            .iter()
            .flat_map(family)
            .copied()
            .collect()
    }

    /// For every site, a family of the nearest others, whether earlier or later.
    pub(super) fn nearest_families(&self) -> Vec<u32> {
        families(
            &self.tree,
            &Vec::from_iter(0..self.order.len()),
            None,
            self.size,
        )
    }

    /// The families in pieces that can be worked on independently.
    pub(super) fn shards(&self) -> impl Iterator<Item = &[u32]> {
        self.families.chunks(SHARD * self.size)
    }
}

/// Rows by site.
#[derive(Debug, Clone)]
pub(super) struct Arranged {
    /// The caller's row at each site.
    pub(super) origins: Vec<usize>,
    /// Row-major.
    pub(super) targets: Array2<f64>,
    pub(super) noise: Option<Vec<f64>>,
}

impl Arranged {
    fn new(given: Rows, origins: Vec<usize>) -> Self {
        Self {
            targets: Array2::from_shape_fn(given.targets.dim(), |(site, c)| {
                given.targets[(origins[site], c)]
            }),
            noise: given.noise.map(|noise| slices::select(noise, &origins)),
            origins,
        }
    }

    /// Marginals by site, in the caller's order.
    pub(super) fn restore(&self, solved: &Array2<f64>, precisions: &[f64]) -> Marginals {
        let mut marginals = Marginals {
            solved: Array2::zeros(solved.dim()),
            precisions: vec![0.0; precisions.len()],
            omitted: None,
        };
        for (site, &row) in self.origins.iter().enumerate() {
            marginals.solved.row_mut(row).assign(&solved.row(site));
            marginals.precisions[row] = precisions[site];
        }
        marginals
    }

    pub(super) fn design<'a>(&'a self, graph: &'a Graph) -> Design<'a> {
        Design::new(&graph.x, self.noise.as_deref())
    }

    pub(super) fn rows(&self) -> Rows<'_> {
        Rows {
            targets: self.targets.view(),
            noise: self.noise.as_deref(),
        }
    }

    /// Some of the sites, with their targets column-major.
    pub(super) fn select(&self, sites: &[usize]) -> Self {
        let shape = (sites.len(), self.targets.ncols()).f();
        Self {
            origins: sites.iter().map(|&site| self.origins[site]).collect(),
            targets: Array2::from_shape_fn(shape, |(i, c)| self.targets[(sites[i], c)]),
            noise: self
                .noise
                .as_ref()
                .map(|noise| slices::select(noise, sites)),
        }
    }
}

/// The family of each of `sites`: the nearest others, which must be earlier if there are `ranks`, and then itself.
fn families(tree: &Tree, sites: &[usize], ranks: Option<&Ranks>, size: usize) -> Vec<u32> {
    let (places, d) = (tree.points.all().to_rows(), tree.points.columns());
    let mut families = vec![0; sites.len() * size];
    let work = families.len().saturating_mul(SEARCH_WORK);
    let shards = pieces(0..sites.len(), SHARD).zip(families.chunks_mut(SHARD * size));
    parallel::map(shards, work, |(shard, families)| {
        let mut finder = Finder::new(tree, size - usize::from(ranks.is_some()));
        for (&site, family) in sites[shard].iter().zip(families.chunks_mut(size)) {
            let before = ranks.map(|ranks| (ranks, ranks.points[site]));
            let others = finder
                .nearest(&places[site * d..][..d], before)
                .filter(|&other| other != site as u32);
            for (slot, member) in family
                .iter_mut()
                .zip(others.take(size - 1).chain([site as u32]))
            {
                *slot = member;
            }
        }
    });
    families
}

/// `positions` holds each site's place in the order of [`compare`].
fn twins(x: &Points, positions: &[usize]) -> Vec<Vec<usize>> {
    let mut sorted = vec![0; positions.len()];
    for (site, &position) in positions.iter().enumerate() {
        sorted[position] = site;
    }
    // Unshuffled, the twins that come first and serve as neighbours would be the lowest readings.

    let groups = sorted.chunk_by(|&a, &b| compare(x, a, b).is_eq());
    let shuffled = |group: &[usize]| {
        let mut group = group.to_vec();
        group.sort_by_key(|&site| scramble(positions[site] as u64));
        group
    };
    groups.filter(|g| g.len() > 1).map(shuffled).collect()
}

/// The output function of SplitMix64 (Steele, Lea and Flood 2014). A saved model's order depends on
/// it, so it cannot be a library's generator, whose stream may change.
fn scramble(index: u64) -> u64 {
    let z = (index + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    let z = (z ^ (z >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let z = (z ^ (z >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
    z ^ (z >> 31)
}

/// Orders points by each coordinate in turn.
fn compare(x: &Points, a: usize, b: usize) -> Ordering {
    let columns = (0..x.columns()).map(|c| x.column(c));
    let mut orders = columns.map(|values| {
        values[a]
            .partial_cmp(&values[b])
            .expect("points are finite")
    });
    orders
        .find(|order| order.is_ne())
        .unwrap_or(Ordering::Equal)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn twins_are_in_the_order_of_the_published_stream_of_splitmix64() {
        let stream = [
            0xE220_A839_7B1D_CDAF,
            0x6E78_9E6A_A1B9_65F4,
            0x06C4_5D18_8009_454F,
        ];
        assert_eq!([0, 1, 2].map(scramble), stream);
        let x = Points::from_columns(vec![7.0; 3], 1);
        assert_eq!(twins(&x, &[0, 1, 2]), [[2, 1, 0]]);
    }
}
