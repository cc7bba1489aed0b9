//! What one posterior may cost.

use super::{Job, NEIGHBOURS, Readings};
use crate::numeric::memory::MemoryLimit;

/// The predictions that any posterior is expected to make.
const PREDICTIONS: f64 = 4000.0;

/// The most operations for a posterior of normal rows: the dense solver's on 16,000. Since an
/// approximation has the same limit, no job takes much longer than a larger one.
const MOST_WORK: f64 = 1.37e12;

/// Pseudo-observations take about so many factorisations for each latent function, and may spend so
/// many times that limit.
const PASSES: f64 = 20.0;
const PSEUDO_ALLOWANCE: f64 = 4.0;

/// The share of the dense solver's work that an approximation in its place may take, and that of the
/// limit where the coarser ones before it take the rest.
const BESIDE_DENSE: f64 = 0.25;
const OF_THE_LIMIT: f64 = 0.85;

/// In operations of a matrix product.
pub(super) struct Budget {
    rows: usize,
    latents: usize,
    passes: f64,
    most_work: f64,
    limit: MemoryLimit,
    may_be_dense: bool,
}

impl Budget {
    pub(super) fn new(job: &Job) -> Self {
        let latents = job.readings.latents();
        let is_pseudo = matches!(job.readings, Readings::Pseudo { .. });
        Self {
            rows: job.x.rows(),
            latents,
            passes: if is_pseudo {
                PASSES * latents as f64
            } else {
                1.0
            },
            most_work: if is_pseudo {
                PSEUDO_ALLOWANCE * MOST_WORK
            } else {
                MOST_WORK
            },
            limit: job.request.limit,
            may_be_dense: job.request.is_automatic(),
        }
    }

    fn dense_work(&self) -> f64 {
        self.passes * (self.rows as f64).powi(3) / 3.0
    }

    /// Whether the dense solver is the last resort. Its work space takes a fifth beside its factors.
    pub(super) fn affords_dense(&self) -> bool {
        let columns = self.rows.saturating_mul(self.latents) / 5 * 6;
        self.may_be_dense
            && self.dense_work() <= self.most_work
            && self.limit.fits((self.rows, columns))
    }

    /// Whether it affords Vecchia's approximation on so many `sites`, with this `rank` of inducing
    /// points and so many `neighbours` to predict.
    pub(super) fn affords(&self, sites: usize, rank: usize, neighbours: usize) -> bool {
        let predictions = PREDICTIONS * self.latents as f64;
        let work = self.of_sites(sites, rank) + predictions * of_prediction(rank, neighbours);
        let allowed = match self.affords_dense() {
            true => BESIDE_DENSE * (self.dense_work() + predictions * (self.rows as f64).powi(2)),
            false => OF_THE_LIMIT * self.most_work,
        };
        work <= allowed && self.has_room(sites, rank, neighbours)
    }

    /// Whether that fits the memory limit: the features, their whitened copy and a coarser
    /// approximation's; the factors beside them, and the threads' batches.
    pub(super) fn has_room(&self, sites: usize, rank: usize, neighbours: usize) -> bool {
        let m = rank as f64;
        let of_sites = sites as f64 * (3.0 * m + 4.0 * NEIGHBOURS as f64);
        let of_batches = 12.0 * (neighbours as f64).powi(2);
        of_sites + (4 + 2 * self.latents) as f64 * m * m + of_batches <= self.limit.numbers() as f64
    }

    /// With m neighbours and M inducing points, a site takes M·(2M + m²) operations a pass.
    fn of_sites(&self, sites: usize, rank: usize) -> f64 {
        let m = rank as f64;
        self.passes * sites as f64 * m * (2.0 * m + (NEIGHBOURS * NEIGHBOURS) as f64)
    }
}

fn of_prediction(rank: usize, neighbours: usize) -> f64 {
    let m = rank as f64;
    let k = neighbours as f64;
    2.0 * m * m + k * k * (m + k / 3.0)
}
