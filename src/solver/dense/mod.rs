//! Exact inference by Cholesky factorisation (Rasmussen and Williams, algorithm 2.1).

mod conditioned;
mod factor;
mod gradients;
mod weights;

pub(super) use factor::check_size;
pub(super) use gradients::check_size_with_gradients;
pub(crate) use gradients::with_gradients;

use std::sync::Arc;

use ndarray::Array2;

use super::contract::{Conditioned, Engine, Evidence, Marginals, Rows};
use super::derivatives::{Derivatives, Movable};
use crate::data::points::Points;
use crate::error::Result;
use crate::kernel::Covariance;
use crate::numeric::linalg::Lower;
use crate::numeric::memory::MemoryLimit;
use crate::numeric::parallel;
use conditioned::Factorised;
use factor::{invert_for_precisions, solve, whiten};
use weights::Weights;

/// One n×n buffer holds K, then its factor L, then K⁻¹.
#[derive(Debug)]
pub(super) struct Dense {
    x: Arc<Points>,
    limit: MemoryLimit,
    matrix: Lower,
    /// The hyperparameters and noise whose L is in `matrix`, if any.
    factorised: Option<(Vec<f64>, Vec<f64>)>,
}

impl Dense {
    pub(super) fn new(x: Arc<Points>, limit: MemoryLimit) -> Result<Self> {
        check_size(x.rows(), limit)?;
        Ok(Self {
            x,
            limit,
            matrix: Lower::zeros(0),
            factorised: None,
        })
    }

    /// K = LLᵀ.
    fn factorise(&mut self, covariance: &Covariance, noise: Option<&[f64]>) -> Result<()> {
        let key = (
            covariance.values.clone(),
            covariance.row_noise(self.x.all(), noise),
        );
        if self.factorised.take().as_ref() != Some(&key) {
            if self.matrix.size() != self.x.rows() {
                self.matrix = Lower::zeros(self.x.rows());
            }
            (covariance.signal()).fill_lower(self.x.all(), &key.1, &mut self.matrix);
            self.matrix.cholesky()?;
        }
        self.factorised = Some(key);
        Ok(())
    }

    /// Adds the gradient, given L⁻¹Y. It leaves K⁻¹ in the buffer.
    fn add_gradient(
        &mut self,
        covariance: &Covariance,
        whitened: Array2<f64>,
        mut wanted: Derivatives,
    ) -> Result<()> {
        let mut alpha = whitened;
        self.matrix.solve_transposed(alpha.view_mut());
        self.factorised = None;
        self.matrix.invert();

        let x = self.x.all();
        let weights = Weights {
            alpha: &alpha,
            inverse: &self.matrix,
            draws: wanted.draws,
        };
        let by_diagonal = weights.half_diagonal();
        wanted.add_noise(covariance, by_diagonal.iter().copied().enumerate());
        let gradient = wanted.for_kernel(Some((Movable::Inputs, &self.x)))?;
        if gradient.wants_inputs() {
            weights.contract_with_inputs(covariance, x, gradient);
        } else {
            weights.contract(covariance.signal(), x, gradient.parameters);
            covariance.contract_row_noise(x, &by_diagonal, gradient);
        }
        Ok(())
    }

    /// The rough cost of a factorisation, in the operations of a matrix product.
    fn work(&self) -> usize {
        self.x.rows().saturating_pow(3) / 4
    }
}

impl Engine for Dense {
    fn evidence(
        &mut self,
        covariance: &Covariance,
        rows: Rows,
        wanted: Option<Derivatives>,
    ) -> Result<Evidence> {
        parallel::in_pool(self.work(), || {
            self.factorise(covariance, rows.noise)?;
            let (whitened, evidence) = whiten(&self.matrix, rows.targets);
            if let Some(wanted) = wanted {
                self.add_gradient(covariance, whitened, wanted)?;
            }
            Ok(evidence)
        })
    }

    fn marginals(&mut self, covariance: &Covariance, rows: Rows) -> Result<(Evidence, Marginals)> {
        parallel::in_pool(self.work(), || {
            self.factorise(covariance, rows.noise)?;
            let (whitened, evidence) = whiten(&self.matrix, rows.targets);
            let solved = solve(&self.matrix, &whitened);
            self.factorised = None;
            Ok((
                evidence,
                Marginals {
                    solved,
                    precisions: invert_for_precisions(&mut self.matrix),
                    omitted: None,
                },
            ))
        })
    }

    fn condition(
        &mut self,
        covariance: &Covariance,
        rows: Rows,
    ) -> Result<(Evidence, Box<dyn Conditioned>)> {
        self.factorise(covariance, rows.noise)?;
        let (whitened, evidence) = whiten(&self.matrix, rows.targets);
        self.factorised = None;
        let conditioned = Factorised {
            x: self.x.clone(),
            noise: rows.noise.map(<[f64]>::to_vec),
            limit: self.limit,
            covariance: covariance.clone(),
            solved: solve(&self.matrix, &whitened),
            factor: std::mem::replace(&mut self.matrix, Lower::zeros(0)),
            whitened,
        };
        Ok((evidence, Box::new(conditioned)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernel::{Noise, Rbf};
    use crate::solver::testing::Example;

    #[test]
    fn the_factor_of_a_long_series_holds_no_subnormal() -> Result<()> {
        let x: Vec<f64> = (0..600).map(f64::from).collect();
        let model = Example::new(Rbf::new() + Noise::new(), &x)?;
        let mut dense = Dense::new(model.x.clone(), MemoryLimit::DEFAULT)?;
        dense.factorise(&model.covariance(vec![1.0, 10.0, 0.01]), None)?;
        let mut factor = (0..600).flat_map(|j| &dense.matrix.column(j)[j..]);
        assert!(factor.all(|value| value.is_normal() || *value == 0.0));
        Ok(())
    }
}
