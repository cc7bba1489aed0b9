//! Vecchia's approximation to the density of the observations themselves.

use super::{layered, refined};
use crate::solver::remapped::Remapped;
use std::sync::Arc;

use ndarray::{Array2, ArrayView2};

use super::batch::Batch;
use super::conditioned::{Local, steady_diagonal};
use super::graph::{Arranged, Graph};
use crate::error::Result;
use crate::kernel::Covariance;
use crate::numeric::memory::MemoryLimit;
use crate::numeric::{linalg, parallel, simd};
use crate::solver::contract::{Conditioned, Derivatives, Engine, Evidence, Marginals, Rows};
use crate::solver::dense::Dense;

#[derive(Debug)]
pub(super) struct Response {
    pub(super) graph: Arc<Graph>,
    head: Dense,
    is_refined: bool,
    prediction_neighbours: usize,
    limit: MemoryLimit,
}

impl Response {
    pub(super) fn new(
        graph: Arc<Graph>,
        prediction_neighbours: usize,
        is_refined: bool,
        limit: MemoryLimit,
    ) -> Result<Self> {
        Ok(Self {
            head: Dense::new(Arc::new(graph.x.select(&graph.head)), limit)?,
            graph,
            is_refined,
            prediction_neighbours,
            limit,
        })
    }

    /// As [`Engine::evidence`].
    pub(super) fn by_site(
        &mut self,
        covariance: &Covariance,
        rows: &Arranged,
        mut wanted: Option<Derivatives>,
    ) -> Result<Evidence> {
        let first = rows.select(&self.graph.head);
        let by_head = wanted.as_mut().map(|all| Derivatives {
            draws: all.draws,
            ..Derivatives::new(all.parameters)
        });
        let evidence = self.head.evidence(covariance, first.rows(), by_head)?;
        self.add_families(covariance, rows, evidence, wanted)
    }

    /// The predictions from the nearest of these `rows`.
    pub(super) fn local(&self, covariance: &Covariance, rows: Arranged) -> Local {
        let design = rows.design(&self.graph);
        let most = self.prediction_neighbours;
        Local {
            graph: self.graph.clone(),
            limit: self.limit,
            neighbours: most.min(design.rows()),
            diagonal: steady_diagonal(covariance, design, most),
            covariance: covariance.clone(),
            rows,
        }
    }

    /// Adds the factors after the head to its `evidence`.
    fn add_families(
        &self,
        covariance: &Covariance,
        rows: &Arranged,
        mut evidence: Evidence,
        mut wanted: Option<Derivatives>,
    ) -> Result<Evidence> {
        let graph = &*self.graph;
        let diagonal = rows.design(graph).variances(covariance);
        let draws = wanted.as_ref().map(|wanted| wanted.draws);
        let targets = rows.targets.view();
        let work = graph.x.rows().saturating_mul(Batch::work(graph.size));
        let terms = parallel::map(graph.shards(), work, |shard| {
            shard_evidence(graph, covariance, &diagonal, targets, shard, draws)
        });
        for term in terms {
            let (term, slopes) = term?;
            evidence.log_determinant += term.log_determinant;
            evidence.gram += &term.gram;
            if let Some(wanted) = &mut wanted {
                simd::add_scaled(wanted.parameters, 1.0, &slopes);
            }
        }
        Ok(evidence)
    }
}

/// Σ ln d and Σ eeᵀ/d over one shard of families, and their gradient if a number of `draws` is
/// given.
fn shard_evidence(
    graph: &Graph,
    covariance: &Covariance,
    diagonal: &[f64],
    targets: ArrayView2<f64>,
    shard: &[u32],
    draws: Option<f64>,
) -> Result<(Evidence, Vec<f64>)> {
    let x = graph.x.all();
    let q = targets.ncols();
    let mut batch = Batch::new(graph.size, x.columns());
    let mut errors = Array2::zeros((q, batch.width));
    let mut whitened = Array2::zeros((shard.len() / graph.size, q));
    let mut log_determinant = 0.0;
    let mut gradient = vec![0.0; covariance.values.len()];
    for (k, families) in shard.chunks(batch.width * graph.size).enumerate() {
        let lanes = families.len() / graph.size;
        batch.krige_members(covariance.signal(), (x, diagonal), families)?;
        batch.errors(targets, &mut errors);
        for (lane, d) in batch.variances()[..lanes].iter().enumerate() {
            log_determinant += d.ln();
            for c in 0..q {
                whitened[(k * batch.width + lane, c)] = errors[(c, lane)] / d.sqrt();
            }
        }
        if let Some(draws) = draws {
            batch.add_gradient(covariance, errors.view(), lanes, draws, &mut gradient);
        }
    }
    let evidence = Evidence {
        log_determinant,
        trace: 0.0,
        gram: linalg::product(whitened.t(), whitened.view()),
    };
    Ok((evidence, gradient))
}

impl Engine for Response {
    fn evidence(
        &mut self,
        covariance: &Covariance,
        rows: Rows,
        wanted: Option<Derivatives>,
    ) -> Result<Evidence> {
        let wanted = wanted.map(Derivatives::by_parameter_only).transpose()?;
        self.by_site(covariance, &self.graph.arrange(rows), wanted)
    }

    fn marginals(&mut self, covariance: &Covariance, rows: Rows) -> Result<(Evidence, Marginals)> {
        let rows = self.graph.arrange(rows);
        Ok((
            self.by_site(covariance, &rows, None)?,
            self.local(covariance, rows).marginals()?,
        ))
    }

    /// Predictions use more of the exact model than the likelihood and leave-one-out do.
    fn condition(
        &mut self,
        covariance: &Covariance,
        rows: Rows,
    ) -> Result<(Evidence, Box<dyn Conditioned>)> {
        let rows = self.graph.arrange(rows);
        let evidence = self.by_site(covariance, &rows, None)?;
        let local = self.local(covariance, rows);
        let carried = layered::carried(&local);
        let is_whole = carried.len() == covariance.expression.signal.terms().len();
        let inner = match self.is_refined && !is_whole {
            true => refined::condition(&local, |rest| layered::condition(rest, &carried))?,
            false if carried.is_empty() => return Ok((evidence, Box::new(local))),
            false => layered::condition(local.clone(), &carried)?,
        };
        Ok((
            evidence,
            Box::new(Remapped {
                inner,
                marginals: Arc::new(move |_| local.marginals()),
            }),
        ))
    }
}
