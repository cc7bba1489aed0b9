//! Exact inference by Cholesky factorisation (Rasmussen and Williams, algorithm 2.1).

mod conditioned;
mod factor;
mod gradients;
mod inputs;

pub(crate) use gradients::with_gradients;

use std::ops::Range;
use std::sync::Arc;

use ndarray::Array2;

use super::contract::{Conditioned, Derivatives, Engine, Evidence, Marginals, Movable, Rows};
use crate::data::points::Points;
use crate::error::Result;
use crate::kernel::{Covariance, Gradient};
use crate::numeric::linalg::{self, Lower};
use crate::numeric::memory::MemoryLimit;
use crate::numeric::{parallel, simd};
use conditioned::Factorised;
use factor::{check_size, invert_for_precisions, solve, whiten};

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

    /// The gradient is that of ½·sum(W ∘ K), with W = Σ ααᵀ − c·K⁻¹ over the columns α of K⁻¹Y
    /// (Rasmussen and Williams, 5.9).
    fn add_gradient(
        &mut self,
        covariance: &Covariance,
        whitened: Array2<f64>,
        draws: f64,
        gradient: Gradient,
    ) {
        let mut alpha = whitened;
        self.matrix.solve_transposed(alpha.view_mut());
        self.factorised = None;
        self.matrix.invert();

        let inverse = &self.matrix;
        let x = self.x.all();
        let n = alpha.nrows();
        if gradient.wants_inputs() {
            return inputs::add_gradient(covariance, x, (&alpha, inverse), draws, gradient);
        }
        let alpha = linalg::columns(&alpha);
        let weights = |j: usize, rows: Range<usize>, out: &mut [f64]| {
            simd::vectorised(
                #[inline(always)]
                || {
                    for (out, inverse) in out.iter_mut().zip(&inverse.column(j)[rows.clone()]) {
                        *out = -draws * inverse;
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
            *weight = 0.5 * (squares - draws * inverse[(j, j)]);
        }
        covariance.contract_row_noise(x, &diagonal, gradient);
    }
}

impl Engine for Dense {
    fn evidence(
        &mut self,
        covariance: &Covariance,
        rows: Rows,
        wanted: Option<Derivatives>,
    ) -> Result<Evidence> {
        let draws = wanted.as_ref().map_or(0.0, |wanted| wanted.draws);
        let totals = wanted.map(|wanted| wanted.totals(Some((Movable::Inputs, &self.x))));
        let gradient = totals.transpose()?;
        parallel::in_pool(self.x.rows().saturating_pow(3) / 4, || {
            self.factorise(covariance, rows.noise)?;
            let (whitened, evidence) = whiten(&self.matrix, rows.targets);
            if let Some(gradient) = gradient {
                self.add_gradient(covariance, whitened, draws, gradient);
            }
            Ok(evidence)
        })
    }

    fn marginals(&mut self, covariance: &Covariance, rows: Rows) -> Result<(Evidence, Marginals)> {
        parallel::in_pool(self.x.rows().saturating_pow(3) / 4, || {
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
    use crate::process::GaussianProcess;

    #[test]
    fn the_factor_of_a_long_series_holds_no_subnormal() -> Result<()> {
        let x: Vec<f64> = (0..600).map(f64::from).collect();
        let model = GaussianProcess::new(Rbf::new() + Noise::new()).bind(&x, &x)?;
        let mut dense = Dense::new(model.x.clone(), model.settings.memory_limit)?;
        dense.factorise(&model.covariance(vec![1.0, 10.0, 0.01]), None)?;
        let mut factor = (0..600).flat_map(|j| &dense.matrix.column(j)[j..]);
        assert!(factor.all(|value| value.is_normal() || *value == 0.0));
        Ok(())
    }
}
