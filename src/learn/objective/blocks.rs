//! The blocks that stand for one large set.

use super::set::Set;
use crate::error::Result;
use crate::solver::policy;

/// What some blocks hold.
#[derive(Clone, Copy)]
pub(crate) struct Cut {
    /// The distinct points.
    pub(crate) sites: f64,
    /// Whether they have every row in its own place, so that no other cut would say more.
    pub(crate) is_final: bool,
    /// Whether they have every site, so that more of them would not.
    pub(crate) is_complete: bool,
}

/// About `count` blocks of `set` that suit these `values`, or a copy of it if it is learnt whole.
pub(super) fn of(set: &Set, values: &[f64], count: usize) -> Result<(Vec<Set>, Cut)> {
    let covariance = set.covariance(values);
    let job = set.job(&covariance);
    if !job.learns_on_blocks(&set.plan) {
        let cut = Cut {
            sites: set.rows() as f64,
            is_final: true,
            is_complete: true,
        };
        return Ok((vec![Set::new(set.problem.clone(), values, None)?], cut));
    }
    let found = job.blocks(count);
    let cut = Cut {
        sites: found.blocks.iter().map(|block| block.sites as f64).sum(),
        is_final: found.blocks.len() == 1 && !found.are_merged,
        is_complete: found.are_complete,
    };
    let is_alone = found.blocks.len() == 1;
    let blocks = found.blocks.into_iter().map(|block| {
        let mut problem = set.subset_at(&block.rows, block.x);
        // All the rows determine the mean, which is then integrated out as usual.
        if is_alone && block.rows.len() == set.rows() {
            problem = problem.with_own_mean();
        }
        Set::new(problem, values, Some(policy::FOR_BLOCKS))
    });
    Ok((blocks.collect::<Result<_>>()?, cut))
}
