//! Predictions by solves with K: the mean at x is kᵀK⁻¹Y, and the variance k(x, x) − kᵀK⁻¹k.

use std::sync::Arc;

use ndarray::{Array2, ArrayView1, ArrayView2, Axis, aview1, s};

use super::inverse::Inverse;
use crate::data::points::{Block, Points};
use crate::error::Result;
use crate::kernel::{Covariance, Node};
use crate::numeric::memory::MemoryLimit;
use crate::numeric::parallel::pieces;
use crate::numeric::{linalg, simd};
use crate::solver::Design;
use crate::solver::contract::{Conditioned, Correction, Expansion, Marginals};
use crate::solver::functional::Functionals;
use crate::solver::pathwise::{Simulation, mix};

/// The points that are predicted together.
const BATCH: usize = 32;

#[derive(Debug, Clone)]
pub(super) struct Solved {
    pub(super) x: Arc<Points>,
    pub(super) noise: Option<Vec<f64>>,
    pub(super) covariance: Covariance,
    pub(super) limit: MemoryLimit,
    pub(super) inverse: Inverse,
    /// K⁻¹Y.
    pub(super) solved: Array2<f64>,
}

impl Conditioned for Solved {
    fn moments(&self, functionals: Functionals) -> Result<(Array2<f64>, Vec<f64>)> {
        let mut means = Vec::new();
        let mut variances = functionals.variances(&self.covariance);
        for rows in pieces(0..functionals.count(), BATCH) {
            let cross =
                (functionals.slice(rows.clone())).covariances(&self.covariance, self.x.all());
            let weights = self.inverse.solve(cross.view());
            let pairs = linalg::columns(&cross).zip(linalg::columns(&weights));
            for (variance, (k, weights)) in variances[rows].iter_mut().zip(pairs) {
                *variance -= simd::dot(k, weights);
            }
            means.push(linalg::product(cross.t(), self.solved.view()));
        }
        Ok((linalg::stack_rows(&means, self.solved.ncols()), variances))
    }

    fn means(&self, part: &Node, x: Block) -> Result<Array2<f64>> {
        Ok((self.covariance.part(part)).weighted_sums(x, self.x.all(), self.solved.view()))
    }

    fn expansion(&self) -> Option<Expansion> {
        Some(Expansion {
            points: self.x.clone(),
            weights: self.solved.clone(),
        })
    }

    fn joint(&self, x: Block) -> Result<(Array2<f64>, Array2<f64>)> {
        let n = self.x.rows();
        let what = || format!("the joint distribution of {} points given {n}", x.rows());
        self.limit.check_cross((2 * n, x.rows()), what)?;
        let signal = self.covariance.signal();
        let cross = signal.matrix(self.x.all(), x);
        let explained = linalg::product(cross.t(), self.inverse.solve(cross.view()).view());
        let covariance = signal.matrix(x, x) - 0.5 * (&explained + &explained.t());
        Ok((linalg::product(cross.t(), self.solved.view()), covariance))
    }

    /// The weights on K(X, x) are K⁻¹(Y·by_meanᵀ − 2·k·by_variance).
    fn gradient_by_input(
        &self,
        x: Block,
        by_mean: ArrayView2<f64>,
        by_variance: Option<&[f64]>,
    ) -> Result<Array2<f64>> {
        let signal = self.covariance.signal();
        let parts = pieces(0..x.rows(), BATCH).map(|rows| {
            let x = x.slice(rows.clone());
            let mut weights = self.solved.dot(&by_mean.slice(s![rows.clone(), ..]).t());
            let twice = by_variance.map(|all| 2.0 * &aview1(&all[rows]));
            if let Some(twice) = &twice {
                weights -= &(self.inverse.solve(signal.matrix(self.x.all(), x).view()) * twice);
            }
            let own = twice.as_ref().and_then(|twice| twice.as_slice());
            signal.slopes(x, self.x.all(), &Vec::from_iter(weights), own)
        });
        Ok(linalg::stack_rows(&Vec::from_iter(parts), x.columns()))
    }

    fn marginals(&self) -> Result<Marginals> {
        Ok(Marginals {
            solved: self.solved.clone(),
            precisions: self.inverse.precisions(),
            omitted: None,
        })
    }

    fn correction(&self, weights: ArrayView1<f64>, draw: &mut Simulation) -> Result<Correction> {
        let design = Design::new(&self.x, self.noise.as_deref());
        let simulated = draw.observe(design, &self.covariance).insert_axis(Axis(1));
        let simulated = self.inverse.solve(simulated.view()).remove_axis(Axis(1));
        Ok(Correction::Kernels {
            points: self.x.clone(),
            weights: mix(self.solved.view(), weights) - simulated,
        })
    }

    fn clone_box(&self) -> Box<dyn Conditioned> {
        Box::new(self.clone())
    }
}
