//! The product of conditional densities without inducing points, and its gradient.

use ndarray::{Array2, ArrayView2};

use super::arranged::Arranged;
use super::batch::{Batch, Observed};
use super::graph::Graph;
use crate::error::Result;
use crate::kernel::Covariance;
use crate::numeric::{linalg, parallel, simd};
use crate::solver::contract::Evidence;
use crate::solver::derivatives::Derivatives;

/// The shards whose gradients by noise are held at once.
const WAVE: usize = 64;

/// As [`Engine::evidence`](crate::solver::Engine::evidence).
pub(super) fn evidence(
    graph: &Graph,
    covariance: &Covariance,
    rows: &Arranged,
    mut wanted: Option<Derivatives>,
) -> Result<Evidence> {
    let task = Task {
        graph,
        covariance,
        diagonal: rows.design(graph).variances(covariance),
        targets: rows.targets.view(),
        draws: wanted.as_ref().map(|wanted| wanted.draws),
        wants_noise: wanted.as_ref().is_some_and(|wanted| wanted.noise.is_some()),
    };
    let mut evidence = Evidence::zero(rows.targets.ncols());
    let work = graph.x.rows().saturating_mul(Batch::work(graph.size, 0));
    let shards = Vec::from_iter(graph.shards());
    let wave = if task.wants_noise { WAVE } else { usize::MAX };
    for shards in shards.chunks(wave) {
        let terms = parallel::map(shards, work, |shard| task.term(shard));
        for (shard, term) in shards.iter().zip(terms) {
            let term = term?;
            evidence.log_determinant += term.log_determinant;
            evidence.gram += &term.gram;
            if let Some(wanted) = &mut wanted {
                simd::add_scaled(wanted.parameters, 1.0, &term.by_parameter);
                let members = shard.iter().map(|&site| rows.origins[site as usize]);
                wanted.add_noise(covariance, members.zip(term.by_diagonal));
            }
        }
    }
    Ok(evidence)
}

/// What every shard is given.
struct Task<'a> {
    graph: &'a Graph,
    covariance: &'a Covariance,
    /// The variance of each observation.
    diagonal: Vec<f64>,
    targets: ArrayView2<'a, f64>,
    /// How many times ln |K| counts in the gradient, if that is wanted.
    draws: Option<f64>,
    wants_noise: bool,
}

/// One shard's share of the evidence and its gradient.
struct Term {
    /// Σ ln d.
    log_determinant: f64,
    /// Σ eeᵀ/d.
    gram: Array2<f64>,
    by_parameter: Vec<f64>,
    /// One for each member of each conditioning set, or none.
    by_diagonal: Vec<f64>,
}

impl Task<'_> {
    fn term(&self, shard: &[u32]) -> Result<Term> {
        let covariance = self.covariance;
        let x = self.graph.x.all();
        let observed = Observed {
            x,
            variances: &self.diagonal,
            features: None,
        };
        let size = self.graph.size;
        let q = self.targets.ncols();
        let mut batch = Batch::new(size, x.columns());
        let mut errors = Array2::zeros((q, batch.width));
        let mut whitened = Array2::zeros((shard.len() / size, q));
        let mut log_determinant = 0.0;
        let mut by_parameter = vec![0.0; covariance.values.len()];
        let mut by_diagonal = Vec::new();
        for (k, sets) in shard.chunks(batch.width * size).enumerate() {
            let lanes = sets.len() / size;
            batch.krige_members(covariance.signal(), observed, sets)?;
            batch.errors(self.targets, &mut errors);
            for (lane, d) in batch.variances()[..lanes].iter().enumerate() {
                log_determinant += d.ln();
                for c in 0..q {
                    whitened[(k * batch.width + lane, c)] = errors[(c, lane)] / d.sqrt();
                }
            }
            if let Some(draws) = self.draws {
                batch.add_gradient(covariance, errors.view(), lanes, draws, &mut by_parameter);
            }
            if self.wants_noise {
                by_diagonal.extend((0..lanes).flat_map(|lane| batch.by_diagonal(lane)));
            }
        }
        Ok(Term {
            log_determinant,
            gram: linalg::product(whitened.t(), whitened.view()),
            by_parameter,
            by_diagonal,
        })
    }
}
