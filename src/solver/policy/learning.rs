//! The rows that a search looks at.

use std::sync::Arc;

use super::{Job, MOST_EXACT, Readings, Request};
use crate::data::points::Points;
use crate::error::Result;
use crate::numeric::memory::MemoryLimit;
use crate::solver::blocks::{self, Blocks, Sizes};
use crate::solver::independent::Independent;
use crate::solver::metric::Metric;
use crate::solver::{Engine, Plan, Solver, state_space};

/// Data up to this size are searched whole, and larger ones on a subset of the second size.
const SEARCHED_WHOLE: usize = 620;
const FIRST_SUBSET: usize = 500;

/// The sites in a block, and the most that are left as one.
const BLOCK: usize = 750;
const ONE_BLOCK: usize = 1000;

/// Each evaluation of pseudo-observations takes several factorisations, so their subsets and first
/// blocks are smaller by this share. But each row says less, so the later blocks, which take few
/// evaluations, are larger.
const PSEUDO_SHARE: f64 = 0.8;
const LATER_PSEUDO_BLOCK: usize = 900;

/// The blocks of near rows at first, and the most.
const FIRST_BLOCKS: usize = 4;
const MOST_BLOCKS: usize = 32;

/// The variance of f within a cell, over that of a row's noise.
const MERGED: f64 = 0.01;

/// The factor by which each subset is larger than the last, and that for a solver in linear time.
const GROWTH: usize = 3;
const LINEAR_GROWTH: usize = 10;

/// Solvers for more rows than this take linear time, so a subset saves little unless it is small.
const LARGE: usize = 10_000;

/// The rows for each inducing point on which those first move, and the fewest in all.
const ROWS_PER_POINT: usize = 8;
const FEWEST_TO_MOVE_POINTS: usize = 4000;

impl Request {
    /// Whether a search on so many `rows` goes on from blocks to the likelihood of them all. One that
    /// `is_plain` seeks that likelihood's own maximum. Vecchia's is only for rows that `are_normal`.
    pub(crate) fn learns_on_whole(self, rows: usize, is_plain: bool, are_normal: bool) -> bool {
        let is_exact = is_plain && rows <= MOST_EXACT;
        match self.solver {
            Solver::Auto => is_exact,
            Solver::Vecchia { .. } => is_exact || are_normal,
            _ => true,
        }
    }
}

/// The numbers of blocks that are learnt on in turn, until one is enough.
pub(crate) fn block_counts() -> impl Iterator<Item = usize> {
    let doubled = std::iter::successors(Some(FIRST_BLOCKS), |count| Some(2 * count));
    doubled.take_while(|&count| count <= MOST_BLOCKS)
}

impl Job<'_> {
    /// Whether its rows, on `plan`, are learnt on blocks. Vecchia's likelihood that a user named takes
    /// linear time, and needs none.
    pub(crate) fn learns_on_blocks(&self, plan: &Plan) -> bool {
        match plan {
            Plan::Dense | Plan::DenseOnSites => self.x.rows() > ONE_BLOCK,
            Plan::Vecchia(_) => {
                self.request.is_automatic() || !matches!(self.readings, Readings::Normal)
            }
            _ => false,
        }
    }

    /// The sizes of the subsets on which a search starts, before it comes to blocks or to all its
    /// `rows` on `plan`, which other sets may share. The first is to be solved exactly.
    pub(crate) fn subset_sizes(&self, plan: &Plan, rows: usize) -> Vec<usize> {
        let growing = |first: usize, growth: usize| {
            std::iter::successors(Some(first), move |size| Some(size * growth))
                .take_while(|size| 3 * size <= 2 * rows)
                .take_while(|&size| size <= LARGE || size * GROWTH * GROWTH <= rows)
                .collect()
        };
        let first = self.readings.scaled(FIRST_SUBSET);
        match plan {
            Plan::StateSpace { .. } if rows <= ONE_BLOCK => Vec::new(),
            Plan::StateSpace { .. } => {
                // In rows with up to four states.
                let cost = state_space::states(self.covariance).map_or(1, |d| (d * d / 16).max(1));
                growing((LARGE / cost).max(600), LINEAR_GROWTH)
            }
            _ if rows <= self.readings.scaled(SEARCHED_WHOLE) => {
                Vec::from_iter((!plan.is_exact()).then_some(rows))
            }
            _ if rows <= ONE_BLOCK || self.learns_on_blocks(plan) => vec![first],
            _ => growing(first, GROWTH),
        }
    }

    /// About `count` blocks, which fit the memory limit together.
    pub(crate) fn blocks(&self, count: usize) -> Blocks {
        let room = self.request.limit.side(2 * (count + 1));
        let sites = match self.readings {
            Readings::Pseudo { .. } if count > FIRST_BLOCKS => LATER_PSEUDO_BLOCK,
            readings => readings.scaled(BLOCK),
        };
        let sizes = Sizes {
            count,
            sites: sites.min(room).max(2),
            whole: ONE_BLOCK.min(self.request.limit.side(2)),
        };
        let widths = match self.x.rows() <= sizes.whole {
            true => Vec::new(),
            false => self.cell_widths(&self.sample(), MERGED),
        };
        blocks::sample(
            self.x,
            &Metric::new(self.covariance, self.x),
            &widths,
            sizes,
        )
    }
}

/// The engine of an objective on `plan` for the rows `x`, which may be pseudo-observations.
pub(crate) fn objective_engine(
    plan: &Plan,
    x: &Arc<Points>,
    is_normal: bool,
    limit: MemoryLimit,
) -> Result<Box<dyn Engine>> {
    let (Plan::Vecchia(plan), false) = (plan, is_normal) else {
        return plan.engine(x, limit);
    };
    let sites = match x.rows() <= MOST_EXACT.min(limit.side(2)) {
        true => MOST_EXACT,
        false => BLOCK.min(limit.side(8)).max(2),
    };
    let blocks = blocks::partition(x, &plan.metric, sites);
    Ok(Box::new(Independent::new(x, blocks, limit)))
}

impl Readings {
    /// The rows that cost about as much as so many normal `rows`.
    fn scaled(self, rows: usize) -> usize {
        match self {
            Self::Pseudo { .. } => (PSEUDO_SHARE * rows as f64) as usize,
            _ => rows,
        }
    }
}

/// The ever larger numbers of rows on which so many inducing `points` are moved.
pub(crate) fn rows_to_move(points: usize) -> impl Iterator<Item = usize> {
    let first = (ROWS_PER_POINT * points).max(FEWEST_TO_MOVE_POINTS);
    std::iter::successors(Some(first), |size| size.checked_mul(GROWTH))
}
