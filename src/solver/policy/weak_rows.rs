//! Rows that each say too little to be learnt on blocks.
//!
//! What they say together lies between rows far apart, which blocks lose. But their posterior has few
//! degrees of freedom, so a few inducing points carry it all, and the sparse bound is tight.

use std::sync::Arc;

use super::learning::FIRST_BLOCKS;
use super::{Job, MOST_EXACT, SAMPLE};
use crate::data::points::{Points, Spread};
use crate::numeric::slices;
use crate::solver::blocks::Blocks;
use crate::solver::{Design, Plan, sparse};

/// The numbers of inducing points that are tried.
const FEWER_POINTS: [usize; 2] = [96, 160];
const MOST_POINTS: usize = 256;

/// The most rows that the bound takes.
const MOST_ROWS: usize = 30_000;

/// The nats for each latent function by which the bound should lie under the likelihood, and the most
/// by which it may.
const TIGHT: f64 = 2.0;
const LOOSEST: f64 = 10.0;

impl Job<'_> {
    /// Rows from all over the data and a plan for them, if they are to take the place of some `blocks`,
    /// in a search that has come to `count` in all. The first blocks stay, since only they can find
    /// detail. `precisions` gives 1/λ for any rows.
    pub(crate) fn in_place_of(
        &self,
        blocks: &Blocks,
        count: usize,
        precisions: impl FnOnce(&[usize]) -> Vec<f64>,
    ) -> Option<(Vec<usize>, Plan)> {
        let size = self.x.rows().min(MOST_ROWS);
        // Blocks of merged rows may hold far more than the bound would.
        let in_a_block = blocks.blocks[0].rows.len();
        let has_enough = size == self.x.rows() || size > 2 * FIRST_BLOCKS * in_a_block;
        let loses_little = blocks.blocks.len() == 1 || size <= MOST_EXACT;
        if count <= FIRST_BLOCKS || loses_little || !has_enough {
            return None;
        }
        let rows = slices::evenly(Spread::new(self.x).order(), size);
        let sample = slices::evenly(&rows, 2 * SAMPLE);
        let noise = Vec::from_iter(precisions(&sample).into_iter().map(f64::recip));
        let points = self.points_to_carry(&self.x.select(&sample), &noise, size)?;
        Some((rows, Plan::Sparse(points)))
    }

    /// The fewest inducing points with a tight bound on so many `rows`, or else the most if theirs will
    /// do. Half of a `sample` with this `noise` chooses them, and the other half judges.
    fn points_to_carry(&self, sample: &Points, noise: &[f64], rows: usize) -> Option<Arc<Points>> {
        let [choosing, judging] = [0, 1].map(|first| {
            let half = Vec::from_iter((first..sample.rows()).step_by(2));
            (sample.select(&half), slices::select(noise, &half))
        });
        let [choosing, judging] =
            [&choosing, &judging].map(|(x, noise)| Design::new(x, Some(noise)));
        let quiet = self.covariance.without_noise();
        let gap = |points: &Arc<Points>| {
            let of_half = sparse::gap(&quiet, points, judging).unwrap_or(f64::INFINITY);
            of_half * rows as f64 / judging.rows() as f64
        };
        let most = sparse::choose(MOST_POINTS, &quiet, choosing, self.request.limit).ok()?;
        let most = Some(Arc::new(most)).filter(|most| gap(most) < LOOSEST)?;
        let first =
            |count: usize| Arc::new(most.select(&Vec::from_iter(0..count.min(most.rows()))));
        let fewer = FEWER_POINTS
            .into_iter()
            .map(first)
            .find(|few| gap(few) < TIGHT);
        Some(fewer.unwrap_or(most))
    }
}
