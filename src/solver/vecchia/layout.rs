//! The sites of an approximation and their neighbours, which any inducing points can share.

use std::sync::Arc;

use super::graph::Graph;
use super::{Approximation, Vecchia};
use crate::data::points::Points;
use crate::error::{Error, Result};
use crate::numeric::memory::MemoryLimit;
use crate::solver::cells::Cells;
use crate::solver::{Engine, merged};

pub(in crate::solver) struct Layout {
    cells: Cells,
    graph: Arc<Graph>,
}

impl Layout {
    /// That of `plan`, whose `cells` these are.
    pub(in crate::solver) fn new(
        cells: Cells,
        plan: &Approximation,
        limit: MemoryLimit,
    ) -> Result<Self> {
        let n = cells.sites.rows();
        plan.check_size(n, limit)?;
        if u32::try_from(n).is_err() {
            let what = format!("the Vecchia solver cannot index {n} points");
            return Err(Error::unsupported(what, "use a subset of the rows"));
        }
        Ok(Self {
            graph: Arc::new(Graph::new(&cells.sites, &plan.metric, plan.neighbours)),
            cells,
        })
    }

    pub(in crate::solver) fn sites(&self) -> &Points {
        &self.cells.sites
    }

    /// The engine that follows `plan` on the rows `x`.
    pub(in crate::solver) fn engine(
        &self,
        x: &Arc<Points>,
        plan: &Approximation,
        limit: MemoryLimit,
    ) -> Result<Box<dyn Engine>> {
        plan.check_size(self.sites().rows(), limit)?;
        let of_sites = Vecchia {
            graph: self.graph.clone(),
            plan: plan.clone(),
            limit,
            features: None,
        };
        Ok(merged::engine(x, &self.cells, Box::new(of_sites)))
    }
}
