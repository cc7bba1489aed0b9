//! Which observations each is conditioned on.

use std::cmp::Ordering;

use ndarray::{Array2, ArrayView2, Axis};
use rand::{SeedableRng, rngs::StdRng, seq::SliceRandom};

use super::metric::Lattice;
use super::order::max_min;
use super::tree::{Finder, Tree};
use super::{Neighbourhoods, SHARD};
use crate::model::Sites;
use crate::parallel::{self, pieces};

/// The rough cost of finding one neighbour, in the operations of a matrix product.
pub(super) const SEARCH_WORK: usize = 2000;

/// The sites in the tree's order, in which neighbours are near in memory too. All indices are in
/// that order, which does not depend on the caller's.
#[derive(Debug)]
pub(super) struct Graph {
    pub(super) sites: Sites,
    pub(super) lattice: Lattice,
    pub(super) tree: Tree,
    /// The number of sites in a family: the neighbours, and then the site itself.
    pub(super) size: usize,
    /// The first `size` sites of the ordering, whose neighbours are all the earlier ones.
    pub(super) head: Vec<usize>,
    /// The family of every other site, end to end.
    pub(super) families: Vec<u32>,
    /// The caller's row at each site.
    rows: Vec<usize>,
    /// The groups of sites that differ in nothing but their targets, each shuffled.
    twins: Vec<Vec<usize>>,
}

impl Graph {
    /// There must be more sites than neighbours.
    pub(super) fn new(sites: &Sites, plan: &Neighbourhoods) -> Self {
        let mut sorted: Vec<usize> = (0..sites.rows()).collect();
        sorted.sort_unstable_by(|&a, &b| compare(sites, a, b));
        let lattice = Lattice::new(&sites.x, &plan.scales);
        let (tree, picks) = Tree::new(&lattice.places(sites.x.select(&sorted).all()));
        let rows: Vec<usize> = picks.iter().map(|&pick| sorted[pick]).collect();
        let sites = sites.select(&rows);

        let (order, size) = (max_min(&tree), plan.neighbours + 1);
        Self {
            head: order[..size].iter().map(|&site| site as usize).collect(),
            families: families(&tree, &order, size),
            twins: twins(&sites, &picks),
            sites,
            lattice,
            tree,
            size,
            rows,
        }
    }

    /// The caller's row at each site, and the targets by site, row-major. Twins are placed by
    /// their last target, so that the caller's order does not matter.
    pub(super) fn arrange(&self, targets: ArrayView2<f64>) -> (Vec<usize>, Array2<f64>) {
        let mut rows = self.rows.clone();
        let last = targets.index_axis(Axis(1), targets.ncols() - 1);
        for twins in &self.twins {
            let mut sorted: Vec<usize> = twins.iter().map(|&site| rows[site]).collect();
            sorted.sort_by(|&a, &b| last[a].total_cmp(&last[b]));
            for (&site, row) in twins.iter().zip(sorted) {
                rows[site] = row;
            }
        }
        let arranged = Array2::from_shape_fn(targets.dim(), |(site, c)| targets[(rows[site], c)]);
        (rows, arranged)
    }

    /// The families in pieces that can be worked on independently.
    pub(super) fn shards(&self) -> impl Iterator<Item = &[u32]> {
        self.families.chunks(SHARD * self.size)
    }
}

fn families(tree: &Tree, order: &[u32], size: usize) -> Vec<u32> {
    let (ranks, places) = (tree.ranks(order), tree.points.all().to_rows());
    let d = tree.points.columns();
    let later =
        Vec::from_iter((0..order.len()).filter(|&site| ranks.points[site] as usize >= size));
    let mut families = vec![0; later.len() * size];
    let work = families.len().saturating_mul(SEARCH_WORK);
    let shards = pieces(0..later.len(), SHARD).zip(families.chunks_mut(SHARD * size));
    parallel::map(shards, work, |(shard, families)| {
        let mut finder = Finder::new(tree, size - 1);
        for (&site, family) in later[shard].iter().zip(families.chunks_mut(size)) {
            let before = Some((&ranks, ranks.points[site]));
            let members = finder.nearest(&places[site * d..][..d], before);
            for (slot, member) in family.iter_mut().zip(members.chain([site as u32])) {
                *slot = member;
            }
        }
    });
    families
}

/// `positions` holds each site's place in the order of [`compare`].
fn twins(sites: &Sites, positions: &[usize]) -> Vec<Vec<usize>> {
    let mut sorted = vec![0; positions.len()];
    for (site, &position) in positions.iter().enumerate() {
        sorted[position] = site;
    }
    // Unshuffled, the twins that come first and serve as neighbours would be the lowest readings.
    let mut rng = StdRng::seed_from_u64(0);
    let groups = sorted.chunk_by(|&a, &b| compare(sites, a, b).is_eq());
    let shuffled = |group: &[usize]| {
        let mut group = group.to_vec();
        group.shuffle(&mut rng);
        group
    };
    groups.filter(|g| g.len() > 1).map(shuffled).collect()
}

/// Orders sites by each coordinate in turn, and then by their known noise.
fn compare(sites: &Sites, a: usize, b: usize) -> Ordering {
    let columns = (0..sites.x.columns()).map(|c| sites.x.column(c));
    let mut orders = (columns.chain(sites.noise.as_deref()))
        .map(|values| values[a].partial_cmp(&values[b]).expect("sites are finite"));
    orders
        .find(|order| order.is_ne())
        .unwrap_or(Ordering::Equal)
}
