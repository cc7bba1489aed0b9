//! Predictions that come from other rows than the caller's.

use std::fmt;
use std::sync::Arc;

use ndarray::{Array2, ArrayView1, ArrayView2};

use super::contract::{Conditioned, Correction, Expansion, Marginals};
use super::functional::Functionals;
use super::pathwise::Simulation;
use crate::data::points::Block;
use crate::error::Result;
use crate::kernel::Node;

type Finder = dyn Fn(&dyn Conditioned) -> Result<Marginals> + Send + Sync;

/// A process, with its own way to the marginals at the caller's rows.
#[derive(Clone)]
pub(super) struct Remapped {
    pub(super) inner: Box<dyn Conditioned>,
    pub(super) marginals: Arc<Finder>,
}

impl fmt::Debug for Remapped {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.inner.fmt(f)
    }
}

impl Conditioned for Remapped {
    fn moments(&self, functionals: Functionals) -> Result<(Array2<f64>, Vec<f64>)> {
        self.inner.moments(functionals)
    }

    fn means(&self, part: &Node, x: Block) -> Result<Array2<f64>> {
        self.inner.means(part, x)
    }

    fn expansion(&self) -> Option<Expansion> {
        self.inner.expansion()
    }

    fn explained(&self, covariances: &mut [f64]) -> Option<f64> {
        self.inner.explained(covariances)
    }

    fn joint(&self, x: Block) -> Result<(Array2<f64>, Array2<f64>)> {
        self.inner.joint(x)
    }

    fn gradient_by_input(
        &self,
        x: Block,
        by_mean: ArrayView2<f64>,
        by_variance: Option<&[f64]>,
    ) -> Result<Array2<f64>> {
        self.inner.gradient_by_input(x, by_mean, by_variance)
    }

    fn correction(&self, weights: ArrayView1<f64>, draw: &mut Simulation) -> Result<Correction> {
        self.inner.correction(weights, draw)
    }

    fn marginals(&self) -> Result<Marginals> {
        (self.marginals)(&*self.inner)
    }

    fn predict_from(&mut self, neighbours: usize) {
        self.inner.predict_from(neighbours);
    }

    fn clone_box(&self) -> Box<dyn Conditioned> {
        Box::new(self.clone())
    }
}
