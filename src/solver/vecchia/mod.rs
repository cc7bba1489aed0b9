//! Vecchia's approximation (1988): p(y) ≈ Π p(yᵢ | the m nearest of the earlier observations).
//!
//! Each factor is a normal density of an error eᵢ = uᵢᵀy with variance dᵢ, so ln |K| ≈ Σ ln dᵢ and
//! K⁻¹ ≈ Σ uᵢuᵢᵀ/dᵢ. The first m + 1 factors are exact, and are left to the dense solver.
//!
//! `metric` says what is near, `order` what is earlier, and `graph` finds the neighbours in a
//! `tree`. `batch` computes the factors.

mod batch;
mod conditioned;
mod graph;
mod joint;
mod metric;
mod order;
mod tree;

use std::sync::Arc;

use ndarray::{Array2, ArrayView2};

use super::contract::{Conditioned, Derivatives, Engine, Evidence, Rows};
use super::dense::Dense;
use crate::error::{Error, Result};
use crate::kernel::Covariance;
use crate::points::Points;
use crate::settings::MemoryLimit;
use crate::{linalg, parallel, simd};
use batch::Batch;
use conditioned::Local;
use graph::{Arranged, Graph};

pub(crate) use metric::Neighbourhoods;

/// The engine that follows `plan` on the points `x`.
pub(super) fn engine(
    plan: &Neighbourhoods,
    x: &Arc<Points>,
    limit: MemoryLimit,
) -> Result<Box<dyn Engine>> {
    let n = x.rows();
    let is_dense = plan.neighbours >= n.saturating_sub(1);
    let check = |shape, m: usize| {
        let what = || format!("the Vecchia solver with {m} neighbours on {n} points");
        limit.check(shape, what, "use fewer neighbours; 30 are usually enough")
    };
    if is_dense {
        check((n, n), plan.neighbours)?;
        return Ok(Box::new(Dense::new(x.clone(), limit)?));
    }
    // An index is half a number, and a batch holds up to eight triangles and their places.
    let (m, most) = (plan.neighbours, plan.prediction_neighbours);
    check((n / 2 + 6 * m, m + 1), m)?;
    check((5 * most.min(n), most.min(n)), most)?;
    if u32::try_from(n).is_err() {
        let what = format!("the Vecchia solver cannot index {n} points");
        return Err(Error::unsupported(what, "use a subset of the rows"));
    }
    let graph = Graph::new(x, plan);
    Ok(Box::new(Vecchia {
        head: Dense::new(Arc::new(graph.x.select(&graph.head)), limit)?,
        graph: Arc::new(graph),
        prediction_neighbours: most,
        limit,
    }))
}

#[derive(Debug)]
struct Vecchia {
    graph: Arc<Graph>,
    head: Dense,
    prediction_neighbours: usize,
    limit: MemoryLimit,
}

impl Vecchia {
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

/// Σ ln d and Σ eeᵀ/d over one shard of families, and their gradient if a number of `draws` is given.
fn shard_evidence(
    graph: &Graph,
    covariance: &Covariance,
    diagonal: &[f64],
    targets: ArrayView2<f64>,
    shard: &[u32],
    draws: Option<f64>,
) -> Result<(Evidence, Vec<f64>)> {
    let (x, q) = (graph.x.all(), targets.ncols());
    let mut batch = Batch::new(graph.size, x.columns());
    let mut errors = Array2::zeros((q, batch.width));
    let mut whitened = Array2::zeros((shard.len() / graph.size, q));
    let (mut log_determinant, mut gradient) = (0.0, vec![0.0; covariance.values.len()]);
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

impl Engine for Vecchia {
    fn evidence(
        &mut self,
        covariance: &Covariance,
        rows: Rows,
        wanted: Option<Derivatives>,
    ) -> Result<Evidence> {
        let draws = wanted.as_ref().map_or(0.0, |wanted| wanted.draws);
        let mut gradient = wanted.map(|wanted| wanted.totals(None)).transpose()?;
        let rows = self.graph.arrange(rows);
        let first = rows.select(&self.graph.head);
        let by_head = gradient.as_mut().map(|all| Derivatives {
            draws,
            ..Derivatives::new(all.parameters)
        });
        let evidence = self.head.evidence(covariance, first.rows(), by_head)?;
        let wanted = gradient.map(|all| Derivatives {
            draws,
            ..Derivatives::new(all.parameters)
        });
        self.add_families(covariance, &rows, evidence, wanted)
    }

    fn condition(
        &mut self,
        covariance: &Covariance,
        rows: Rows,
    ) -> Result<(Evidence, Box<dyn Conditioned>)> {
        let rows = self.graph.arrange(rows);
        let first = rows.select(&self.graph.head);
        let (evidence, head) = self.head.condition(covariance, first.rows())?;
        let evidence = self.add_families(covariance, &rows, evidence, None)?;
        let (design, most) = (rows.design(&self.graph), self.prediction_neighbours);
        let local = Local {
            graph: self.graph.clone(),
            limit: self.limit,
            neighbours: most.min(design.rows()),
            diagonal: conditioned::steady_diagonal(covariance, design, most),
            covariance: covariance.clone(),
            head,
            rows,
        };
        Ok((evidence, Box::new(local)))
    }
}
