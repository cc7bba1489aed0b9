//! Gaussian observations around a mean with unknown coefficients, on any solver (Rasmussen and
//! Williams, section 2.7).
//!
//! The solver is given the columns [H, r]: the mean's basis, and y less its baseline. Then
//! A = HᵀK⁻¹H, and the generalised least-squares estimate is β = A⁻¹HᵀK⁻¹r.

use ndarray::{Array1, Array2, ArrayView2, Axis, s};

use super::laplace::StandIns;
use super::{Conditioned, Engine, Evidence, Inference, Plan, Score};
use crate::Result;
use crate::error::check_finite;
use crate::kernel::{Block, Covariance, Gradient, Node};
use crate::linalg::{self, Lower};
use crate::mean::Trend;
use crate::model::Model;

#[derive(Debug)]
pub(crate) struct Regression {
    engine: Box<dyn Engine>,
    /// [H, r].
    targets: Array2<f64>,
}

impl Regression {
    pub(crate) fn new(model: &Model, plan: &Plan) -> Result<Self> {
        Ok(Self {
            engine: plan.engine(&model.sites, model.settings.memory_limit)?,
            targets: (model.trend).basis_beside(model.sites.x.all(), &model.residuals()?),
        })
    }
}

impl Inference for Regression {
    /// The log likelihood at the best β, and on request adds its gradient. As β is at a maximum,
    /// that is the gradient with β held fixed.
    fn evaluate(&mut self, covariance: &Covariance, gradient: Option<Gradient>) -> Result<Score> {
        let (targets, n) = (self.targets.view(), self.targets.nrows());
        let (at_once, afterwards) = match targets.ncols() {
            1 => (gradient, None),
            _ => (None, gradient),
        };
        let evidence = self.engine.evidence(covariance, targets, at_once)?;
        let (estimate, score) = Estimate::new(&evidence, n)?;
        if afterwards.is_some() {
            let residuals = estimate.residuals(targets).insert_axis(Axis(1));
            (self.engine).evidence(covariance, residuals.view(), afterwards)?;
        }
        Ok(score)
    }

    fn condition(&mut self, covariance: &Covariance) -> Result<Solution> {
        let (evidence, conditioned) = self.engine.condition(covariance, self.targets.view())?;
        Solution::new(&evidence, conditioned, self.targets.nrows())
    }
}

/// β, and the factor of its precision A.
#[derive(Debug, Clone)]
struct Estimate {
    beta: Array1<f64>,
    factor: Lower,
}

impl Estimate {
    fn new(evidence: &Evidence, rows: usize) -> Result<(Self, Score)> {
        let (gram, p) = (&evidence.gram, evidence.gram.nrows() - 1);
        let mut factor = Lower::from_fn(p, |i, j| gram[(i, j)]);
        factor.cholesky()?;
        let mut beta = Array1::from_shape_fn(p, |i| gram[(p, i)]);
        factor.solve(beta.view_mut().insert_axis(Axis(1)));
        let quadratic = gram[(p, p)] - beta.dot(&beta);
        factor.solve_transposed(beta.view_mut().insert_axis(Axis(1)));
        let score = Score {
            log_likelihood: evidence.log_likelihood(quadratic, rows),
            best_scale: quadratic / rows as f64,
        };
        check_finite("the log marginal likelihood", [&score.log_likelihood])?;
        Ok((Self { beta, factor }, score))
    }

    /// [H, r] → r − Hβ.
    fn residuals(&self, columns: ArrayView2<f64>) -> Array1<f64> {
        let mut residuals = columns.column(self.beta.len()).to_owned();
        for (&beta, h) in self.beta.iter().zip(columns.columns()) {
            residuals.scaled_add(-beta, &h);
        }
        residuals
    }

    /// [H, r] → U, with UᵀU = H·A⁻¹·Hᵀ.
    fn spread(&self, columns: ArrayView2<f64>) -> Array2<f64> {
        let mut spread = linalg::matrix(self.beta.len(), columns.nrows());
        spread.assign(&columns.slice(s![.., ..self.beta.len()]).t());
        self.factor.solve(spread.view_mut());
        spread
    }
}

/// The latent process given the data, mean included.
#[derive(Debug, Clone)]
pub(crate) struct Solution {
    pub(crate) log_likelihood: f64,
    conditioned: Box<dyn Conditioned>,
    estimate: Estimate,
    /// What was conditioned on in place of classes or counts.
    pub(crate) stand_ins: Option<StandIns>,
}

impl Solution {
    pub(super) fn new(
        evidence: &Evidence,
        conditioned: Box<dyn Conditioned>,
        rows: usize,
    ) -> Result<Self> {
        let (estimate, score) = Estimate::new(evidence, rows)?;
        Ok(Self {
            log_likelihood: score.log_likelihood,
            conditioned,
            estimate,
            stand_ins: None,
        })
    }

    pub(crate) fn beta(&self) -> &[f64] {
        self.estimate.beta.as_slice().expect("contiguous")
    }

    /// The mean and variance of `trend` plus `part` at `x`.
    pub(crate) fn predict(
        &self,
        trend: &Trend,
        part: &Node,
        x: Block,
    ) -> Result<(Array1<f64>, Vec<f64>)> {
        let (means, mut variances) = self.conditioned.predict(part, x)?;
        let (mean, spread) = self.add_trend(trend, x, means)?;
        for (variance, u) in variances.iter_mut().zip(spread.columns()) {
            *variance += u.dot(&u);
        }
        Ok((mean, variances))
    }

    /// The mean and full covariance at `x`.
    pub(crate) fn joint(&self, trend: &Trend, x: Block) -> Result<(Array1<f64>, Array2<f64>)> {
        let (means, mut covariance) = self.conditioned.joint(x)?;
        let (mean, spread) = self.add_trend(trend, x, means)?;
        linalg::multiply_add(covariance.view_mut(), 1.0, spread.t(), spread.view());
        Ok((mean, covariance))
    }

    /// Each row's error and variance when it is predicted from the others, with β estimated
    /// without it. With P = K⁻¹ − K⁻¹H·A⁻¹·HᵀK⁻¹ they are (Pr)ᵢ/Pᵢᵢ and 1/Pᵢᵢ (5.12).
    pub(crate) fn leave_one_out(&self) -> Result<(Array1<f64>, Array1<f64>)> {
        let (solved, diagonal) = self.conditioned.precision()?;
        let spread = self.estimate.spread(solved.view());
        let variance = |(k, u): (&f64, ndarray::ArrayView1<f64>)| {
            let precision = k - u.dot(&u);
            // What is left of a row that alone determines a coefficient is rounding.
            let is_determined = precision > 64.0 * f64::EPSILON * k;
            if is_determined {
                precision.recip()
            } else {
                f64::INFINITY
            }
        };
        let mut variances: Array1<f64> = diagonal
            .iter()
            .zip(spread.columns())
            .map(variance)
            .collect();
        let errors = self.estimate.residuals(solved.view()) * &variances;
        if let Some(omitted) = self.conditioned.omitted_variances() {
            variances += &Array1::from(omitted);
        }
        Ok((errors, variances))
    }

    /// With μ the solver's means and R = h − μ_H, the mean is baseline + μ_r + Rβ and the
    /// covariance gains R·A⁻¹·Rᵀ (2.42).
    fn add_trend(
        &self,
        trend: &Trend,
        x: Block,
        means: Array2<f64>,
    ) -> Result<(Array1<f64>, Array2<f64>)> {
        let unexplained = means - trend.basis_beside(x, &vec![0.0; x.rows()]);
        let mean = self.estimate.residuals(unexplained.view()) + Array1::from(trend.baseline(x)?);
        Ok((mean, self.estimate.spread(unexplained.view())))
    }
}
