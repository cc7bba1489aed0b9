//! Which observations each is conditioned on.

use ndarray::{Array2, ShapeBuilder};
use std::sync::Arc;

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
    pub(super) x: Arc<Points>,
    pub(super) lattice: Lattice,
    pub(super) tree: Tree,
    /// The number of sites in a family: the neighbours, and then the site itself.
    pub(super) size: usize,
    /// The first `size` sites of the ordering, whose neighbours are all the earlier ones.
    pub(super) head: Vec<usize>,
    /// The family of every other site, end to end.
    pub(super) families: Vec<u32>,
    /// The sites from the earliest to the latest.
    pub(super) order: Vec<u32>,
    /// The caller's row at each site.
    rows: Vec<usize>,
}

impl Graph {
    /// The points must be distinct, and more than the neighbours.
    pub(super) fn new(x: &Points, plan: &Neighbourhoods) -> Self {
        let sorted = x.sorted();
        let lattice = Lattice::new(x, plan);
        let (tree, picks) = Tree::new(&lattice.places(x.select(&sorted).all()));
        let rows: Vec<usize> = picks.iter().map(|&pick| sorted[pick]).collect();
        let x = Arc::new(x.select(&rows));

        let (order, size) = (max_min(&tree), plan.neighbours + 1);
        let ranks = tree.ranks(&order);
        let later =
            Vec::from_iter((0..order.len()).filter(|&site| ranks.points[site] as usize >= size));
        Self {
            head: order[..size].iter().map(|&site| site as usize).collect(),
            families: families(&tree, &later, Some(&ranks), size),

            x,
            lattice,
            tree,
            size,
            order,
            rows,
        }
    }

    /// The `given` rows by site.
    pub(super) fn arrange(&self, given: Rows) -> Arranged {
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

/// The family of each of `sites`: the nearest others, which must be earlier if there are `ranks`,
/// and then itself.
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
