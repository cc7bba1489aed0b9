//! Which observations each is conditioned on.

use std::sync::Arc;

use super::metric::{Lattice, Neighbourhoods};
use super::order::max_min;
use super::tree::{Finder, Ranks, Tree};
use crate::data::points::{Block, Points};
use crate::numeric::{parallel, slices};

/// The conditioning sets in one independent term of a sum.
pub(super) const SHARD: usize = 512;

/// The rough cost of finding one neighbour, in the operations of a matrix product.
pub(super) const SEARCH_WORK: usize = 2000;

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
    /// The first `size` sites of the ordering, whose neighbours are all the earlier ones.
    pub(super) head: Vec<usize>,
    /// The conditioning set of every other site, end to end.
    pub(super) sets: Vec<u32>,
    /// The sites from the earliest to the latest.
    pub(super) order: Vec<u32>,
    /// The caller's row at each site.
    pub(super) rows: Vec<usize>,
}

impl Graph {
    /// The points must be distinct, and more than the neighbours.
    pub(super) fn new(x: &Points, plan: &Neighbourhoods) -> Self {
        let sorted = x.sorted();
        let lattice = Lattice::new(x, &plan.scales, &plan.frame);
        let (tree, picks) = Tree::new(&lattice.places(x.select(&sorted).all()));
        let rows: Vec<usize> = picks.iter().map(|&pick| sorted[pick]).collect();
        let x = Arc::new(x.select(&rows));

        let order = max_min(&tree);
        let size = plan.neighbours + 1;
        let mut ranks = vec![tree.ranks(&order)];
        let mut views = vec![View {
            lattice,
            tree,
            labels: Vec::new(),
            sites: Vec::new(),
        }];
        for (labels, scales) in plan.labels.clone() {
            let lattice = Lattice::new(&x, &scales, &plan.frame);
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
        let later =
            Vec::from_iter((0..order.len()).filter(|&site| ranks[0].points[site] as usize >= size));
        let head = order[..size].iter().map(|&site| site as usize).collect();
        let mut graph = Self {
            head,
            sets: Vec::new(),
            x,
            views,
            size,
            order,
            rows,
        };
        graph.sets = graph.sets(&later, Some(&ranks));
        graph
    }

    /// The `count` neighbours of each point of `x`, end to end: the nearest, after a share that
    /// have the point's labels. With the ranks in each view, they are `earlier` than each point's
    /// rank.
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
        }
        all
    }

    /// The conditioning set of each of `sites`: its neighbours, which must be earlier if there are
    /// `ranks`, and then itself.
    fn sets(&self, sites: &[usize], ranks: Option<&[Ranks]>) -> Vec<u32> {
        let size = self.size;
        let count = self.size - usize::from(ranks.is_some());
        let mut sets = vec![0; sites.len() * size];
        let work = sets.len().saturating_mul(SEARCH_WORK);
        let shards = sites.chunks(SHARD).zip(sets.chunks_mut(SHARD * size));
        parallel::map(shards, work, |(sites, sets)| {
            let own =
                ranks.map(|ranks| Vec::from_iter(sites.iter().map(|&site| ranks[0].points[site])));
            let found =
                self.neighbours(self.x.select(sites).all(), count, ranks.zip(own.as_deref()));
            for (k, set) in sets.chunks_mut(size).enumerate() {
                let site = sites[k] as u32;
                let others = found[k * count..][..count]
                    .iter()
                    .filter(|&&other| other != site);
                for (slot, &other) in set.iter_mut().zip(others) {
                    *slot = other;
                }
                set[size - 1] = site;
            }
        });
        sets
    }

    /// The conditioning sets from the earliest to the latest.
    pub(super) fn ordered_sets(&self) -> Vec<u32> {
        let mut places = vec![0; self.order.len()];
        for (place, set) in self.sets.chunks(self.size).enumerate() {
            places[set[self.size - 1] as usize] = place * self.size;
        }
        let set = |&site: &u32| &self.sets[places[site as usize]..][..self.size];
        self.order[self.size..]
            .iter()
            .flat_map(set)
            .copied()
            .collect()
    }

    /// For every site, a conditioning set of the nearest others, whether earlier or later.
    pub(super) fn nearest_sets(&self) -> Vec<u32> {
        self.sets(&Vec::from_iter(0..self.order.len()), None)
    }

    /// The conditioning sets in pieces that can be worked on independently.
    pub(super) fn shards(&self) -> impl Iterator<Item = &[u32]> {
        self.sets.chunks(SHARD * self.size)
    }
}
