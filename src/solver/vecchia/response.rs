//! Vecchia's approximation to the density of the observations themselves.

use std::sync::Arc;

use super::arranged::Arranged;
use super::conditioned::Local;
use super::graph::Graph;
use super::likelihood::Likelihood;
use super::{layered, refined};
use crate::error::Result;
use crate::kernel::Covariance;
use crate::numeric::memory::MemoryLimit;
use crate::solver::contract::{Conditioned, Engine, Evidence, Marginals, Rows};
use crate::solver::derivatives::Derivatives;
use crate::solver::remapped::Remapped;

#[derive(Debug)]
pub(super) struct Response {
    pub(super) graph: Arc<Graph>,
    pub(super) likelihood: Likelihood,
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
            likelihood: Likelihood::new(&graph, limit)?,
            graph,
            is_refined,
            prediction_neighbours,
            limit,
        })
    }

    /// The predictions from the nearest of these `rows`.
    pub(super) fn local(&self, covariance: &Covariance, rows: Arranged) -> Local {
        Local::new(
            &self.graph,
            covariance,
            rows,
            self.prediction_neighbours,
            self.limit,
        )
    }
}

impl Engine for Response {
    fn evidence(
        &mut self,
        covariance: &Covariance,
        rows: Rows,
        wanted: Option<Derivatives>,
    ) -> Result<Evidence> {
        let wanted = wanted.map(Derivatives::without_points).transpose()?;
        let rows = Arranged::new(&self.graph, rows);
        self.likelihood.evidence(covariance, &rows, wanted)
    }

    fn marginals(&mut self, covariance: &Covariance, rows: Rows) -> Result<(Evidence, Marginals)> {
        let rows = Arranged::new(&self.graph, rows);
        let evidence = self.likelihood.evidence(covariance, &rows, None)?;
        Ok((evidence, self.local(covariance, rows).marginals()?))
    }

    /// Predictions use more of the exact model than the likelihood and leave-one-out do.
    fn condition(
        &mut self,
        covariance: &Covariance,
        rows: Rows,
    ) -> Result<(Evidence, Box<dyn Conditioned>)> {
        let rows = Arranged::new(&self.graph, rows);
        let evidence = self.likelihood.evidence(covariance, &rows, None)?;
        let local = self.local(covariance, rows);
        let carried = layered::carried(&local);
        let is_whole = carried.len() == covariance.expression.signal.terms().len();
        let inner = if self.is_refined && !is_whole {
            refined::condition(&local, |rest| layered::condition(rest, &carried))?
        } else if carried.is_empty() {
            return Ok((evidence, Box::new(local)));
        } else {
            layered::condition(local.clone(), &carried)?
        };
        let marginals = Arc::new(move |_: &dyn Conditioned| local.marginals());
        Ok((evidence, Box::new(Remapped { inner, marginals })))
    }
}
