//! The product of conditional densities, and its gradient.

use std::sync::Arc;

use ndarray::{Array2, ArrayView2};

use super::arranged::Arranged;
use super::batch::{Batch, Observed};
use super::graph::Graph;
use crate::error::Result;
use crate::kernel::Covariance;
use crate::numeric::memory::MemoryLimit;
use crate::numeric::{linalg, parallel, simd};
use crate::solver::contract::{Engine, Evidence};
use crate::solver::dense::Dense;
use crate::solver::derivatives::Derivatives;

/// The shards whose gradients by noise are held at once.
const WAVE: usize = 64;

/// Vecchia's likelihood on one graph, for any kernel and any rows.
#[derive(Debug)]
pub(super) struct Likelihood {
    graph: Arc<Graph>,
    /// The first sites are each conditioned on all those before, so their density is exact.
    head: Dense,
}

impl Likelihood {
    pub(super) fn new(graph: &Arc<Graph>, limit: MemoryLimit) -> Result<Self> {
        Ok(Self {
            graph: graph.clone(),
            head: Dense::new(Arc::new(graph.x.select(&graph.head)), limit)?,
        })
    }

    /// As [`Engine::evidence`].
    pub(super) fn evidence(
        &mut self,
        covariance: &Covariance,
        rows: &Arranged,
        mut wanted: Option<Derivatives>,
    ) -> Result<Evidence> {
        let evidence = self.head_evidence(covariance, rows, wanted.as_mut())?;
        self.add_sets(covariance, rows, evidence, wanted)
    }

    fn head_evidence(
        &mut self,
        covariance: &Covariance,
        rows: &Arranged,
        wanted: Option<&mut Derivatives>,
    ) -> Result<Evidence> {
        let first = rows.select(&self.graph.head);
        let Some(wanted) = wanted else {
            return self.head.evidence(covariance, first.rows(), None);
        };
        let mut by_noise = vec![0.0; first.origins.len()];
        let of_head = wanted.by_parameter().with_noise(Some(&mut by_noise));
        let evidence = self
            .head
            .evidence(covariance, first.rows(), Some(of_head))?;
        if let Some(totals) = &mut wanted.noise {
            for (&row, derivative) in first.origins.iter().zip(by_noise) {
                totals[row] += derivative;
            }
        }
        Ok(evidence)
    }

    /// Adds the factors after the head to its `evidence`.
    fn add_sets(
        &self,
        covariance: &Covariance,
        rows: &Arranged,
        mut evidence: Evidence,
        mut wanted: Option<Derivatives>,
    ) -> Result<Evidence> {
        let graph = &*self.graph;
        let task = Task {
            graph,
            covariance,
            diagonal: rows.design(graph).variances(covariance),
            targets: rows.targets.view(),
            draws: wanted.as_ref().map(|wanted| wanted.draws),
            wants_noise: wanted.as_ref().is_some_and(|wanted| wanted.noise.is_some()),
        };
        let work = graph.x.rows().saturating_mul(Batch::work(graph.size));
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
