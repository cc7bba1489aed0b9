//! The rows that a search looks at.

use std::sync::Arc;

use super::{Job, MOST_EXACT, Readings, count_sites};
use crate::data::points::Points;
use crate::error::Result;
use crate::numeric::memory::MemoryLimit;
use crate::solver::blocks::{self, Blocks, Sizes};
use crate::solver::independent::Independent;
use crate::solver::metric::Metric;
use crate::solver::{Engine, Plan, state_space};

/// Data up to this size are searched whole, and larger ones on a subset of the second size.
const SEARCHED_WHOLE: usize = 540;
const FIRST_SUBSET: usize = 500;

/// The sites in a block, and the most that are left as one.
const BLOCK: usize = 750;
const ONE_BLOCK: usize = 1000;

/// Each evaluation of pseudo-observations takes several factorisations, so their subsets and first
/// blocks are smaller by this share. But each row says less, so the later blocks, which take few
/// evaluations, are larger.
const PSEUDO_SHARE: f64 = 0.8;
const LATER_PSEUDO_BLOCK: usize = 900;

/// The most rows that are merged into the sites of one block, and of one of those later ones.
const MERGED_ROWS: usize = 24_000;
const LATER_PSEUDO_ROWS: usize = 100_000;

/// The blocks of near rows at first, and the most.
pub(super) const FIRST_BLOCKS: usize = 4;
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

/// What a search ends on. Several sets take the last of their ways in this order.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Learning {
    /// The likelihood of all the rows.
    Whole,
    /// The same, after blocks have found most of the way.
    WholeAfterBlocks,
    Blocks,
}

/// The numbers of blocks that are learnt on in turn, until one is enough.
pub(crate) fn block_counts() -> impl Iterator<Item = usize> {
    let doubled = std::iter::successors(Some(FIRST_BLOCKS), |count| Some(2 * count));
    doubled.take_while(|&count| count <= MOST_BLOCKS)
}

impl Job<'_> {
    /// The plan for its objective. Where that is Vecchia's likelihood of all the rows, every site must
    /// fit, though a posterior could merge some.
    pub(crate) fn plan_to_learn(&self) -> Result<Plan> {
        let plan = self.plan(None)?;
        if let (Plan::Vecchia(own), Learning::Whole) = (&plan, self.learning(&plan, false)) {
            let check = |sites| own.check_size(sites, self.request.limit);
            // Counting the sites takes a pass over the rows.
            check(self.x.rows()).or_else(|_| check(count_sites(self.x, usize::MAX)))?;
        }
        Ok(plan)
    }

    /// How its rows are learnt on `plan`. A search that `is_plain` seeks the likelihood's own maximum.
    pub(crate) fn learning(&self, plan: &Plan, is_plain: bool) -> Learning {
        let is_automatic = self.request.is_automatic();
        match plan {
            Plan::Dense | Plan::DenseOnSites if self.x.rows() <= ONE_BLOCK => Learning::Whole,
            Plan::Dense | Plan::DenseOnSites
                if !is_automatic || (is_plain && self.stays_exact()) =>
            {
                Learning::WholeAfterBlocks
            }
            Plan::Dense | Plan::DenseOnSites => Learning::Blocks,
            // Vecchia's likelihood that a user named takes linear time, but is only for normal rows.
            Plan::Vecchia(_) if !is_automatic && matches!(self.readings, Readings::Normal) => {
                Learning::Whole
            }
            Plan::Vecchia(_) if is_plain && self.x.rows() <= MOST_EXACT => {
                Learning::WholeAfterBlocks
            }
            Plan::Vecchia(_) => Learning::Blocks,
            _ => Learning::Whole,
        }
    }

    pub(crate) fn learns_on_blocks(&self, plan: &Plan) -> bool {
        self.learning(plan, false) != Learning::Whole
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
            // A subset would not be evenly spaced.
            Plan::Toeplitz => Vec::new(),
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
        let (sites, rows) = match self.readings {
            Readings::Pseudo { .. } if count > FIRST_BLOCKS => {
                (LATER_PSEUDO_BLOCK, LATER_PSEUDO_ROWS)
            }
            readings => (readings.scaled(BLOCK), MERGED_ROWS),
        };
        let sizes = Sizes {
            count,
            sites: sites.min(room).max(2),
            rows,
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
