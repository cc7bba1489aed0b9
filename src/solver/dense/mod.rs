//! Exact inference by Cholesky factorisation (Rasmussen and Williams, algorithm 2.1).

mod conditioned;
mod inputs;
mod update;

use std::ops::Range;
use std::sync::Arc;

use ndarray::{Array2, ArrayView2};

use super::{Conditioned, Engine, Evidence};
use crate::kernel::{Covariance, Gradient, Jitter};
use crate::linalg::{self, Lower};
use crate::model::Sites;
use crate::settings::MemoryLimit;
use crate::{Result, parallel, simd};
pub(super) use conditioned::Factorised;
pub(crate) use update::Change;

/// One n×n buffer holds K, then its factor L, then K⁻¹.
#[derive(Debug)]
pub(super) struct Dense {
    sites: Arc<Sites>,
    limit: MemoryLimit,
    matrix: Lower,
    /// The hyperparameters whose L is in `matrix`, if any.
    factorised: Option<(Vec<f64>, Jitter)>,
}

impl Dense {
    pub(super) fn new(sites: Arc<Sites>, limit: MemoryLimit) -> Result<Self> {
        check_size(sites.rows(), limit)?;
        Ok(Self {
            sites,
            limit,
            matrix: Lower::zeros(0),
            factorised: None,
        })
    }

    /// K = LLᵀ.
    fn factorise(&mut self, covariance: &Covariance) -> Result<()> {
        let key = Some((covariance.values.clone(), covariance.jitter));
        if self.factorised.take() != key {
            let n = self.sites.rows();
            if self.matrix.size() != n {
                self.matrix = Lower::zeros(n);
            }
            let noise = self.sites.row_noise(covariance, 0..n);
            (covariance.signal()).fill_lower(self.sites.x.all(), &noise, &mut self.matrix);
            self.matrix.cholesky()?;
        }
        self.factorised = key;
        Ok(())
    }

    /// The gradient is that of ½·sum(W ∘ K), with W = Σ (ααᵀ − K⁻¹) over the columns α of K⁻¹Y
    /// (Rasmussen and Williams, 5.9).
    fn add_gradient(&mut self, covariance: &Covariance, whitened: Array2<f64>, gradient: Gradient) {
        let mut alpha = whitened;
        self.matrix.solve_transposed(alpha.view_mut());
        self.factorised = None;
        self.matrix.invert();

        let (inverse, x, (n, q)) = (&self.matrix, self.sites.x.all(), alpha.dim());
        if gradient.wants_inputs() {
            return inputs::add_gradient(covariance, x, (&alpha, inverse), gradient);
        }
        let alpha = linalg::columns(&alpha);
        let weights = |j: usize, rows: Range<usize>, out: &mut [f64]| {
            simd::vectorised(
                #[inline(always)]
                || {
                    for (out, inverse) in out.iter_mut().zip(&inverse.column(j)[rows.clone()]) {
                        *out = -(q as f64) * inverse;
                    }
                    for alpha in alpha.clone() {
                        for (out, a) in out.iter_mut().zip(&alpha[rows.clone()]) {
                            *out += alpha[j] * a;
                        }
                    }
                },
            );
        };
        (covariance.signal()).contract_lower(x, weights, gradient.parameters);

        let mut diagonal = vec![0.0; n];
        for (j, weight) in diagonal.iter_mut().enumerate() {
            let squares: f64 = alpha.clone().map(|alpha| alpha[j] * alpha[j]).sum();
            *weight = 0.5 * (squares - q as f64 * inverse[(j, j)]);
        }
        covariance.contract_row_noise(x, &diagonal, gradient);
    }
}

fn check_size(n: usize, limit: MemoryLimit) -> Result<()> {
    limit.check(
        (n, n),
        || format!("the dense solver on {n} points"),
        "use a solver that scales: `Solver::StateSpace` for one column, `Solver::vecchia` for \
             a few, `Solver::sparse` for many",
    )
}

/// Z = L⁻¹Y, and the evidence, in which YᵀK⁻¹Y = ZᵀZ.
fn whiten(factor: &Lower, targets: ArrayView2<f64>) -> (Array2<f64>, Evidence) {
    let mut whitened = targets.to_owned();
    factor.solve(whitened.view_mut());
    let evidence = Evidence {
        log_determinant: factor.log_determinant(),
        gram: linalg::product(whitened.t(), whitened.view()),
        trace: 0.0,
    };
    (whitened, evidence)
}

impl Engine for Dense {
    fn evidence(
        &mut self,
        covariance: &Covariance,
        targets: ArrayView2<f64>,
        gradient: Option<Gradient>,
    ) -> Result<Evidence> {
        parallel::in_pool(self.sites.rows().saturating_pow(3) / 4, || {
            self.factorise(covariance)?;
            let (whitened, evidence) = whiten(&self.matrix, targets);
            if let Some(gradient) = gradient {
                self.add_gradient(covariance, whitened, gradient);
            }
            Ok(evidence)
        })
    }

    fn condition(
        &mut self,
        covariance: &Covariance,
        targets: ArrayView2<f64>,
    ) -> Result<(Evidence, Box<dyn Conditioned>)> {
        self.factorise(covariance)?;
        let (whitened, evidence) = whiten(&self.matrix, targets);
        self.factorised = None;
        let conditioned = Factorised {
            sites: self.sites.clone(),
            limit: self.limit,
            covariance: covariance.clone(),
            factor: std::mem::replace(&mut self.matrix, Lower::zeros(0)),
            whitened,
        };
        Ok((evidence, Box::new(conditioned)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::GaussianProcess;
    use crate::kernel::{Noise, Rbf};

    #[test]
    fn the_factor_of_a_long_series_holds_no_subnormal() -> Result<()> {
        let x: Vec<f64> = (0..600).map(f64::from).collect();
        let model = GaussianProcess::new(Rbf::new() + Noise::new()).bind(&x, &x)?;
        let mut dense = Dense::new(model.sites, model.settings.memory_limit)?;
        dense.factorise(&Covariance::new(model.expression, vec![1.0, 10.0, 0.01]))?;
        let mut factor = (0..600).flat_map(|j| &dense.matrix.column(j)[j..]);
        assert!(factor.all(|value| value.is_normal() || *value == 0.0));
        Ok(())
    }
}
