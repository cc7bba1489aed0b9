//! Ways to compute with K, the covariance matrix of the observations, noise included.
//!
//! The contract is statistical, so that a solver need never form K. An [`Engine`] gives the
//! evidence for hyperparameters and its gradient, and a [`Conditioned`] gives predictions. Both
//! take a matrix Y of zero-mean target columns, with rows in the caller's order. A [`Plan`] is
//! plain data that determines an engine. Means, jitter and the search are the same for all, and
//! sit above. An [`Inference`] joins a solver to a likelihood and a mean, as `regression` or
//! `laplace`, and both end in a [`Solution`], which is what a posterior predicts from.

mod dense;
mod estimate;
mod inference;
mod jitter;
mod laplace;
mod pathwise;
mod plan;
mod regression;
mod solution;
mod sparse;
mod state_space;
mod vecchia;

use std::f64::consts::TAU;
use std::fmt::Debug;

use ndarray::{Array2, ArrayView1, ArrayView2};

pub(crate) use dense::Change;
pub(crate) use inference::{Inference, Score, inference};
#[cfg(feature = "serde")]
pub(crate) use jitter::MOST_JITTER;
pub(crate) use jitter::{check_consistent, is_at_risk, raise_jitter, with_jitter};
pub(crate) use laplace::Laplace;
pub(crate) use pathwise::{Correction, Simulation};
pub(crate) use plan::Plan;
pub(crate) use solution::Solution;

use crate::Result;
use crate::kernel::{Block, Covariance, Gradient, Node};

/// The terms of a Gaussian log likelihood.
#[derive(Debug, Clone)]
pub(crate) struct Evidence {
    /// ln |K|.
    pub(crate) log_determinant: f64,
    /// YᵀK⁻¹Y.
    pub(crate) gram: Array2<f64>,
    /// What a variational bound subtracts, doubled, and otherwise zero. Scaling K leaves it as it is.
    pub(crate) trace: f64,
}

impl Evidence {
    /// The log density of one column y of n `rows`, given yᵀK⁻¹y (Rasmussen and Williams, 2.30).
    pub(crate) fn log_likelihood(&self, quadratic: f64, rows: usize) -> f64 {
        -0.5 * (quadratic + self.log_determinant + self.trace + rows as f64 * TAU.ln())
    }
}

/// A solver on one set of sites, which keeps its buffers between calls.
pub(crate) trait Engine: Debug + Send + Sync {
    /// The evidence, and on request **adds** the gradient of the summed log densities of Y's
    /// columns, by each parameter's value. Y is column-major.
    ///
    /// Fails with `NotPositiveDefinite` where K does not factorise. Jitter is the caller's choice.
    fn evidence(
        &mut self,
        covariance: &Covariance,
        targets: ArrayView2<f64>,
        gradient: Option<Gradient>,
    ) -> Result<Evidence>;

    /// The same evidence, and the process given Y.
    fn condition(
        &mut self,
        covariance: &Covariance,
        targets: ArrayView2<f64>,
    ) -> Result<(Evidence, Box<dyn Conditioned>)>;
}

/// The zero-mean latent process, given each column of Y.
pub(crate) trait Conditioned: Debug + Send + Sync {
    /// The means (points by target columns) and marginal variances at `x` of `part`, which is the
    /// signal or some of its terms. Rounding may leave a variance just below zero.
    fn predict(&self, part: &Node, x: Block) -> Result<(Array2<f64>, Vec<f64>)>;

    /// The means and the full covariance at `x`.
    fn joint(&self, x: Block) -> Result<(Array2<f64>, Array2<f64>)>;

    /// At each point of `x`, the gradient by that point of Σ by_mean·mean + by_variance·variance,
    /// for the signal's predictions. `by_mean` is points by target columns, and the result points
    /// by coordinates.
    fn slopes(
        &self,
        x: Block,
        by_mean: ArrayView2<f64>,
        by_variance: Option<&[f64]>,
    ) -> Result<Array2<f64>>;

    /// What turns a `draw` from the prior into one given the single column Y·`weights`.
    fn correction(&self, weights: ArrayView1<f64>, draw: &mut Simulation) -> Result<Correction>;

    /// K⁻¹Y and the diagonal of K⁻¹, from which leave-one-out follows.
    fn precision(&self) -> Result<(Array2<f64>, Vec<f64>)>;

    /// The variance of each row's signal that predictions include and K leaves out, if any.
    fn omitted_variances(&self) -> Option<Vec<f64>> {
        None
    }

    /// The dense solver's factor, which can follow a change of rows, if this is one.
    fn as_factorised(&mut self) -> Option<&mut dense::Factorised> {
        None
    }

    fn clone_box(&self) -> Box<dyn Conditioned>;
}

impl Clone for Box<dyn Conditioned> {
    fn clone(&self) -> Self {
        self.clone_box()
    }
}
