//! Which observations each is conditioned on.

use std::sync::Arc;

use super::order::max_min;
use super::tree::{Finder, Ranks, Tree};
use crate::data::points::{Block, Points};
use crate::numeric::parallel::{self, pieces};
use crate::numeric::slices;
use crate::solver::metric::{Lattice, Metric};

/// The conditioning sets in one independent term of a sum.
pub(super) const SHARD: usize = 512;

/// The rough cost of finding one neighbour, in the operations of a matrix product.
pub(super) const SEARCH_WORK: usize = 2000;

const NOBODY: u32 = u32::MAX;

/// The sites, ready to be searched by one measure.
#[derive(Debug)]
struct View {
    lattice: Lattice,
    tree: Tree,
    /// The columns of the labels that it puts first, and the site at each of the tree's points.
    /// Both are empty in the first view.
    labels: Vec<usize>,
    sites: Vec<usize>,
}

impl View {
    /// The site at one of the tree's points.
    fn site(&self, point: u32) -> u32 {
        self.sites
            .get(point as usize)
            .map_or(point, |&site| site as u32)
    }
}

/// The sites in the first tree's order, in which neighbours are near in memory too. All indices are
/// in that order, which does not depend on the caller's.
#[derive(Debug)]
pub(super) struct Graph {
    pub(super) x: Arc<Points>,
    /// By distance, and then by each kind of label.
    views: Vec<View>,
    /// The length of a conditioning set as it is stored: the neighbours, and then the site itself.
    pub(super) size: usize,
    /// The conditioning set of every site, end to end. One of the first few sites repeats itself in
    /// place of the neighbours that it lacks.
    pub(super) sets: Vec<u32>,
    /// The caller's row at each site.
    pub(super) rows: Vec<usize>,
}

impl Graph {
    /// The points must be distinct.
    pub(super) fn new(x: &Points, metric: &Metric, neighbours: usize) -> Self {
        let sorted = x.sorted();
        let lattice = Lattice::new(x, &metric.scales, &metric.frame);
        let (tree, picks) = Tree::new(&lattice.places(x.select(&sorted).all()));
        let rows: Vec<usize> = picks.iter().map(|&pick| sorted[pick]).collect();
        let x = Arc::new(x.select(&rows));

        let order = max_min(&tree);
        let mut ranks = vec![tree.ranks(&order)];
        let mut views = vec![View {
            lattice,
            tree,
            labels: Vec::new(),
            sites: Vec::new(),
        }];
        for (labels, scales) in metric.labels.clone() {
            let lattice = Lattice::new(&x, &scales, &metric.frame);
            let (tree, sites) = Tree::new(&lattice.places(x.all()));
            let own = slices::order(sites.iter().map(|&site| f64::from(ranks[0].points[site])));
            ranks.push(tree.ranks(&Vec::from_iter(own.iter().map(|&point| point as u32))));
            views.push(View {
                lattice,
                tree,
                labels,
                sites,
            });
        }
        let mut graph = Self {
            sets: Vec::new(),
            x,
            views,
            size: neighbours + 1,
            rows,
        };
        graph.sets = graph.sets(&ranks);
        graph
    }

    /// The `count` neighbours of each point of `x`, end to end: the nearest, after a share that
    /// have the point's labels. With the ranks in each view, they are `earlier` than each point's
    /// rank, and [`NOBODY`] makes up the number.
    pub(super) fn neighbours(
        &self,
        x: Block,
        count: usize,
        earlier: Option<(&[Ranks], &[u32])>,
    ) -> Vec<u32> {
        let share = count.div_ceil(self.views.len() + 1);
        let mut searches = Vec::from_iter(self.views.iter().map(|view| {
            let count = if view.labels.is_empty() { count } else { share };
            (
                Finder::new(&view.tree, count),
                view.lattice.places(x).all().to_rows(),
            )
        }));
        let mut all = Vec::with_capacity(x.rows() * count);
        for i in 0..x.rows() {
            let first = all.len();
            for (k, (view, (finder, places))) in
                self.views.iter().zip(&mut searches).enumerate().rev()
            {
                let d = view.tree.points.columns();
                let before = earlier.map(|(ranks, own)| (&ranks[k], own[i]));
                let found = finder.nearest(&places[i * d..][..d], before);
                if k == 0 && all.len() == first {
                    all.extend(found);
                    break;
                }
                drop(found);
                for point in finder.in_order() {
                    let site = view.site(point);
                    let is_same = |&c: &usize| self.x.column(c)[site as usize] == x.column(c)[i];
                    let is_alike = view.labels.iter().all(is_same);
                    if is_alike && all.len() < first + count && !all[first..].contains(&site) {
                        all.push(site);
                    }
                }
            }
            all.resize(first + count, NOBODY);
        }
        all
    }

    /// The conditioning set of each site: its neighbours with lower `ranks`, and then itself.
    fn sets(&self, ranks: &[Ranks]) -> Vec<u32> {
        let count = self.size - 1;
        let mut sets = vec![0; self.x.rows() * self.size];
        let work = sets.len().saturating_mul(SEARCH_WORK);
        let shards = pieces(0..self.x.rows(), SHARD).zip(sets.chunks_mut(SHARD * self.size));
        parallel::map(shards, work, |(sites, sets)| {
            let own = &ranks[0].points[sites.clone()];
            let found = self.neighbours(self.x.block(sites.clone()), count, Some((ranks, own)));
            for (site, (set, found)) in
                sites.zip(sets.chunks_mut(self.size).zip(found.chunks(count)))
            {
                set.fill(site as u32);
                for (slot, &other) in set
                    .iter_mut()
                    .zip(found)
                    .filter(|(_, other)| **other != NOBODY)
                {
                    *slot = other;
                }
            }
        });
        sets
    }

    /// The conditioning sets in pieces that can be worked on independently.
    pub(super) fn shards(&self) -> impl Iterator<Item = &[u32]> {
        self.sets.chunks(SHARD * self.size)
    }
}
