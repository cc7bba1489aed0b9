//! The weights w of the features, given the targets: they are N(β, B⁻¹).

use std::sync::Arc;

use ndarray::{Array2, ArrayView2, Axis, s};

use super::factor::Factor;
use super::features::Features;
use crate::error::Result;
use crate::numeric::linalg::{self, Lower};
use crate::numeric::parallel::{self, pieces};
use crate::numeric::simd;
use crate::solver::contract::Evidence;

/// The sites in one task, and those whose whitened features are held at once.
const TASK: usize = 256;
const WAVE: usize = 8 * TASK;

#[derive(Debug, Clone)]
pub(super) struct Weights {
    pub(super) factor: Arc<Factor>,
    pub(super) features: Arc<Features>,
    /// The Cholesky factor of B.
    pub(super) precision: Arc<Lower>,
    /// β, with a column for each of Y.
    pub(super) mean: Array2<f64>,
}

impl Weights {
    /// The weights given these row-major `targets`, and the evidence.
    pub(super) fn new(
        factor: Factor,
        features: Arc<Features>,
        targets: ArrayView2<f64>,
    ) -> Result<(Self, Evidence)> {
        let whitened = whiten_all(&factor, &targets.t().to_owned());
        let mut precision = Lower::from_fn(features.rank(), |i, j| f64::from(i == j));
        let mut mean = project(&factor, &features, &whitened, |wave| {
            precision.add_outer(1.0, wave);
        });
        precision.cholesky()?;
        precision.solve(mean.view_mut());
        let evidence = Evidence {
            log_determinant: factor.log_determinant() + precision.log_determinant(),
            gram: linalg::product(whitened.view(), whitened.t())
                - linalg::product(mean.t(), mean.view()),
            trace: 0.0,
        };
        precision.solve_transposed(mean.view_mut());
        let weights = Self {
            factor: Arc::new(factor),
            features,
            precision: Arc::new(precision),
            mean,
        };
        Ok((weights, evidence))
    }

    /// The same given other `targets`.
    pub(super) fn given(&self, targets: ArrayView2<f64>) -> Self {
        let whitened = whiten_all(&self.factor, &targets.t().to_owned());
        let mut mean = project(&self.factor, &self.features, &whitened, |_| {});
        self.precision.solve_both(mean.view_mut());
        Self {
            mean,
            ..self.clone()
        }
    }

    /// K⁻¹Y = P·(Y − Φβ) for its own `targets`, and the diagonal of K⁻¹ = P − PΦ·B⁻¹·ΦᵀP.
    pub(super) fn marginals(&self, targets: ArrayView2<f64>) -> (Array2<f64>, Vec<f64>) {
        let n = targets.nrows();
        let features = &self.features.at_sites;
        let mut residuals = targets.t().to_owned();
        linalg::multiply_add(residuals.view_mut(), -1.0, self.mean.t(), features.view());
        let residuals = whiten_all(&self.factor, &residuals);
        let features = whiten_all(&self.factor, features);
        let transposed = self.factor.transposed();

        let rank = features.nrows();
        let work = parallel::work([n, rank + 10, rank + 100]);
        let parts = parallel::map(pieces(0..n, TASK), work, |sites| {
            let mut spread = transposed.unwhiten(&features, sites.clone());
            self.precision.solve(spread.view_mut());
            let precision = |(k, site): (usize, usize)| {
                let spread = linalg::column(&spread, k);
                transposed.precision(site) - simd::dot(spread, spread)
            };
            let precisions = Vec::from_iter(sites.clone().enumerate().map(precision));
            (
                transposed.unwhiten(&residuals, sites).reversed_axes(),
                precisions,
            )
        });
        let (solved, precisions): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
        (
            linalg::stack_rows(&solved, targets.ncols()),
            precisions.concat(),
        )
    }
}

/// ΦᵀPY, given the `whitened` targets YᵀU. `visit` is shown ΦᵀU, a few columns at a time.
fn project(
    factor: &Factor,
    features: &Features,
    whitened: &Array2<f64>,
    mut visit: impl FnMut(ArrayView2<f64>),
) -> Array2<f64> {
    let mut projected = linalg::matrix(features.rank(), whitened.nrows());
    for sites in pieces(0..whitened.ncols(), WAVE) {
        let wave = whiten(factor, &features.at_sites, sites.clone());
        let own = whitened.slice(s![.., sites]);
        linalg::multiply_add(projected.view_mut(), 1.0, wave.view(), own.t());
        visit(wave.view());
    }
    projected
}

fn whiten_all(factor: &Factor, a: &Array2<f64>) -> Array2<f64> {
    whiten(factor, a, 0..a.ncols())
}

/// [`Factor::whiten`], on threads.
fn whiten(factor: &Factor, a: &Array2<f64>, sites: std::ops::Range<usize>) -> Array2<f64> {
    let mut whitened = linalg::matrix(a.nrows(), sites.len());
    let work = parallel::work([whitened.len(), factor.graph.size, 10]);
    let tasks = pieces(sites, TASK).zip(whitened.axis_chunks_iter_mut(Axis(1), TASK));
    parallel::map(tasks, work, |(sites, mut out)| {
        out.assign(&factor.whiten(a, sites));
    });
    whitened
}
