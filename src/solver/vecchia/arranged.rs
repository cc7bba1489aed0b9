//! The caller's rows, in the order of a graph's sites.

use ndarray::{Array2, ShapeBuilder};

use super::graph::Graph;
use crate::numeric::slices;
use crate::solver::Design;
use crate::solver::contract::{Marginals, Rows};

/// Rows by site.
#[derive(Debug, Clone)]
pub(super) struct Arranged {
    /// The caller's row at each site.
    pub(super) origins: Vec<usize>,
    /// Row-major.
    pub(super) targets: Array2<f64>,
    pub(super) noise: Option<Vec<f64>>,
}

impl Arranged {
    /// The `given` rows by the sites of `graph`.
    pub(super) fn new(graph: &Graph, given: Rows) -> Self {
        let origins = graph.rows.clone();
        let target = |(site, c): (usize, usize)| given.targets[(origins[site], c)];
        Self {
            targets: Array2::from_shape_fn(given.targets.dim(), target),
            noise: given.noise.map(|noise| slices::select(noise, &origins)),
            origins,
        }
    }

    /// Marginals by site, in the caller's order.
    pub(super) fn restore(&self, solved: &Array2<f64>, precisions: &[f64]) -> Marginals {
        let mut marginals = Marginals {
            solved: Array2::zeros(solved.dim()),
            precisions: vec![0.0; precisions.len()],
            omitted: None,
        };
        for (site, &row) in self.origins.iter().enumerate() {
            marginals.solved.row_mut(row).assign(&solved.row(site));
            marginals.precisions[row] = precisions[site];
        }
        marginals
    }

    pub(super) fn design<'a>(&'a self, graph: &'a Graph) -> Design<'a> {
        Design::new(&graph.x, self.noise.as_deref())
    }

    pub(super) fn rows(&self) -> Rows<'_> {
        Rows::new(self.targets.view(), self.noise.as_deref())
    }

    /// Some of the sites, with their targets column-major.
    pub(super) fn select(&self, sites: &[usize]) -> Self {
        let shape = (sites.len(), self.targets.ncols()).f();
        Self {
            origins: sites.iter().map(|&site| self.origins[site]).collect(),
            targets: Array2::from_shape_fn(shape, |(i, c)| self.targets[(sites[i], c)]),
            noise: self
                .noise
                .as_ref()
                .map(|noise| slices::select(noise, sites)),
        }
    }
}
