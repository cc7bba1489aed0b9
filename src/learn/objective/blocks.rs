//! The blocks that stand for one large set.

use super::set::Set;
use crate::error::Result;
use crate::inference;
use crate::kernel::Covariance;
use crate::numeric::simd;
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
    /// Whether inducing points stand in for them. Those are as good as the values that chose them.
    pub(crate) is_bound: bool,
}

/// The `share` of `set` in about `count` blocks that suit these `values`, or a copy of it if it is learnt whole.
pub(super) fn of(set: &Set, values: &[f64], count: usize, share: f64) -> Result<(Vec<Set>, Cut)> {
    let covariance = set.covariance(values);
    let job = set.job(&covariance);
    if !job.learns_on_blocks(&set.plan) {
        let cut = Cut {
            sites: set.rows() as f64,
            is_final: true,
            is_complete: true,
            is_bound: false,
        };
        return Ok((vec![Set::new(set.problem.clone(), values, None)?], cut));
    }
    let found = job.blocks((share * count as f64).ceil() as usize);
    if let Some((rows, plan)) =
        job.in_place_of(&found, count, |rows| precisions(set, &covariance, rows))
    {
        let cut = Cut {
            sites: rows.len() as f64,
            is_final: false,
            is_complete: true,
            is_bound: true,
        };
        let problem = set.subset(&rows).with_own_mean();
        return Ok((vec![Set::new(problem, values, Some(plan))?], cut));
    }
    let cut = Cut {
        sites: found.blocks.iter().map(|block| block.sites as f64).sum(),
        is_final: found.blocks.len() == 1 && !found.are_merged,
        is_complete: found.are_complete,
        is_bound: false,
    };
    let is_alone = found.blocks.len() == 1;
    let blocks = found.blocks.into_iter().map(|block| {
        let mut problem = set.subset(&block.rows);
        problem.sites = Some(block.x.into());
        let new = |problem| Set::new(problem, values, Some(policy::FOR_BLOCKS));
        if is_alone {
            return new(problem.with_own_mean());
        }
        if has_known_mean(set) {
            return new(problem);
        }
        // Near rows may be too few for a slope in every column.
        new(problem.clone().with_own_mean().with_unknown_level()).or_else(|_| new(problem))
    });
    Ok((blocks.collect::<Result<_>>()?, cut))
}

/// What each of some `rows` says of a latent function, on average over those.
fn precisions(set: &Set, covariance: &Covariance, rows: &[usize]) -> Vec<f64> {
    let share = (set.targets().len() as f64).recip();
    let mut means = vec![0.0; rows.len()];
    for targets in set.targets() {
        let own = inference::precisions(&set.problem.model, targets, covariance, rows);
        simd::add_scaled(&mut means, share, &own);
    }
    means
}

/// Whether blocks can take the mean of all the rows of `set`. Otherwise that has unknown coefficients
/// or moves with the values, and each block integrates out its own.
fn has_known_mean(set: &Set) -> bool {
    let trend = &set.targets()[0].trend;
    let is_settled = trend.unknowns() == 0 || trend.prior_variances.is_some();
    is_settled && set.problem.model.moving_targets().next().is_none()
}
