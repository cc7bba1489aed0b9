//! Laplace's approximation: a normal distribution at the mode of the latent posterior (Rasmussen
//! and Williams, sections 3.4 and 5.5.1).
//!
//! K holds the signal and any `Noise`. A mean's unknown coefficients have a normal prior,
//! which adds τ²·HHᵀ to K. Without one, separable classes would drive them to infinity.

mod mode;

use std::ops::Range;

use ndarray::{Array2, s};

use super::contract::{Coefficients, Inference};
use super::estimate::Score;
use super::solution::{Solution, StandIns};
use crate::error::{Result, check_finite};
use crate::kernel::{Covariance, Gradient};
use crate::likelihood::Link;
use crate::linalg::Lower;
use crate::model::Model;
use crate::simd;
use crate::solver::{Derivatives, Plan, Rows};
use mode::{Mode, Newton};

/// τ², in units of the link, for functions h whose mean square is 1. Under a much wider prior,
/// data that bound a coefficient on one side only would leave its variance to swamp predictions.
const COEFFICIENT_VARIANCE: f64 = 9.0;

/// The least precision of a stand-in, relative to the prior's. It is too little to change a
/// prediction, and enough for leave-one-out to subtract its reciprocal.
const LEAST_PRECISION: f64 = 1e-10;

#[derive(Debug)]
pub(crate) struct Laplace {
    model: Model,
    newton: Newton,
}

impl Laplace {
    pub(crate) fn new(model: &Model, link: &'static dyn Link) -> Result<Self> {
        let n = model.rows();
        let what = || format!("Laplace's approximation on {n} points");
        let limit = model.settings.memory_limit;
        limit.check((n, 2 * n), what, "train on fewer rows")?;
        Ok(Self {
            newton: Newton::new(link, model.y.clone(), model.offsets()?),
            model: model.clone(),
        })
    }

    /// The log likelihood of the mean with no process around it.
    pub(crate) fn mean_alone(mut self) -> Result<f64> {
        let n = self.model.rows();
        if self.model.trend.unknowns() == 0 {
            return Ok(self.newton.log_density(&vec![0.0; n]));
        }
        self.newton.covariance = Lower::zeros(n);
        self.add_coefficients();
        Ok(self.newton.solve()?.log_likelihood)
    }

    fn mode(&mut self, covariance: &Covariance) -> Result<Mode> {
        let (design, matrix) = (self.model.design(), &mut self.newton.covariance);
        if matrix.size() != design.rows() {
            *matrix = Lower::zeros(design.rows());
        }
        let noise = design.row_noise(covariance, 0..design.rows());
        (covariance.signal()).fill_lower(design.x.all(), &noise, matrix);
        self.add_coefficients();
        self.newton.solve()
    }

    /// K += τ²·HHᵀ.
    fn add_coefficients(&mut self) {
        if self.model.trend.unknowns() > 0 {
            let columns = self.basis_beside(&self.newton.offsets);
            let (matrix, basis) = (&mut self.newton.covariance, columns.slice(s![.., ..-1]));
            matrix.add_outer(COEFFICIENT_VARIANCE, basis);
        }
    }

    fn basis_beside(&self, last: &[f64]) -> Array2<f64> {
        let x = self.model.x.all();
        self.model.trend.basis_beside(x, last)
    }

    /// The gradient is that of ½·sum(M ∘ K), with M = aaᵀ − W½B⁻¹W½ + uaᵀ + auᵀ.
    ///
    /// The first two terms hold the mode still (5.22). It moves by (I + KW)⁻¹·dK·a (5.24), and
    /// changes −½·ln |B| at the rate sᵢ = −½·(1 − B⁻¹ᵢᵢ)·(ln Wᵢ)′ (5.23), so u = (I + WK)⁻¹s.
    fn add_gradient(&mut self, covariance: &Covariance, mode: &Mode, gradient: Gradient) {
        self.newton.factor.invert();
        let (inverse, roots, a) = (&self.newton.factor, &self.newton.roots, &mode.a);
        let rows = self.newton.derivatives(&mode.f).enumerate();
        let scaled = rows.map(|(i, row)| -0.5 * (1.0 - inverse[(i, i)]) * row.skew / roots[i]);
        let mut u = inverse.symmetric_product(&Vec::from_iter(scaled));
        simd::multiply(&mut u, roots);

        let weights = |j: usize, rows: Range<usize>, out: &mut [f64]| {
            out.copy_from_slice(&inverse.column(j)[rows.clone()]);
            let (with_a, with_u, with_root) = (a[j] + u[j], a[j], roots[j]);
            let vectors = (a[rows.clone()].iter().zip(&u[rows.clone()])).zip(&roots[rows]);
            for (out, ((a, u), root)) in out.iter_mut().zip(vectors) {
                *out = a * with_a + u * with_u - root * with_root * *out;
            }
        };
        let x = self.model.x.all();
        (covariance.signal()).contract_lower(x, weights, gradient.parameters);
        let mut diagonal = vec![0.0; a.len()];
        for (j, weight) in diagonal.chunks_mut(1).enumerate() {
            weights(j, j..j + 1, weight);
        }
        simd::scale(&mut diagonal, 0.5);
        covariance.contract_row_noise(x, &diagonal, gradient);
    }
}

impl Inference for Laplace {
    fn evaluate(
        &mut self,
        covariance: &Covariance,
        _: Coefficients,
        wanted: Option<Derivatives>,
    ) -> Result<Score> {
        let mode = self.mode(covariance)?;
        if let Some(wanted) = wanted {
            self.add_gradient(covariance, &mode, wanted.totals(None)?);
        }
        Ok(Score {
            log_likelihood: mode.log_likelihood,
            best_scale: 1.0,
            freedom: 0.0,
        })
    }

    /// Regression on the stand-ins. At the mode ∇ = a, so (K + W⁻¹)⁻¹(f + W⁻¹a) = a for any W.
    fn condition(&mut self, covariance: &Covariance) -> Result<Solution> {
        let mode = self.mode(covariance)?;
        let variance = |(i, root): (usize, &f64)| {
            let prior = self.newton.covariance[(i, i)].max(1.0);
            root.powi(-2).min(prior / LEAST_PRECISION)
        };
        let noise = Vec::from_iter(self.newton.roots.iter().enumerate().map(variance));
        let mut residuals = mode.a;
        simd::multiply(&mut residuals, &noise);
        simd::add_scaled(&mut residuals, 1.0, &mode.f);
        check_finite("the latent mode", &residuals)?;
        self.newton.release();

        let mut engine = Plan::Dense.engine(&self.model.x, self.model.settings.memory_limit)?;
        let targets = self.basis_beside(&residuals);
        let rows = Rows {
            targets: targets.view(),
            noise: Some(&noise),
        };
        let (mut evidence, conditioned) = engine.condition(covariance, rows)?;
        // The prior adds to the coefficients' precision (2.41).
        for k in 0..self.model.trend.unknowns() {
            evidence.gram[(k, k)] += COEFFICIENT_VARIANCE.recip();
        }
        let mut solution = Solution::new(&evidence, conditioned, noise.len())?;
        simd::add_scaled(&mut residuals, 1.0, &self.newton.offsets);
        solution.log_likelihood = mode.log_likelihood;
        solution.stand_ins = Some(StandIns {
            targets: residuals.into(),
            noise: noise.into(),
        });
        Ok(solution)
    }
}
