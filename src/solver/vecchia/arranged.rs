//! The caller's rows, in the order of a graph's sites.

use ndarray::Array2;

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
        let mut marginals = Marginals::zeros(solved.dim());
        marginals.fill(&self.origins, solved, precisions);
        marginals
    }

    pub(super) fn design<'a>(&'a self, graph: &'a Graph) -> Design<'a> {
        Design::new(&graph.x, self.noise.as_deref())
    }
}
