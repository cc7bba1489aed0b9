//! Gaussian observations around a mean with unknown coefficients, on any solver (Rasmussen and
//! Williams, section 2.7).
//!
//! The solver is given the columns [H, r]: the mean's basis, and y less its baseline. Then
//! A = HᵀK⁻¹H, and the generalised least-squares estimate is β = A⁻¹HᵀK⁻¹r.

use ndarray::{Array1, Array2, ArrayView2, Axis, s};

use super::laplace::StandIns;
use super::{
    Change, Conditioned, Correction, Engine, Evidence, Inference, Plan, Score, Simulation,
};
use crate::error::check_finite;
use crate::kernel::{Block, Covariance, Gradient, Node};
use crate::linalg::{self, Lower};
use crate::mean::Trend;
use crate::model::Model;
use crate::{Error, Result};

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

    /// [−β, 1] for each of `rows` points: the weights of [`Self::residuals`].
    fn weights(&self, rows: usize) -> Array2<f64> {
        let weight = |(_, k)| self.beta.get(k).map_or(1.0, |beta: &f64| -beta);
        Array2::from_shape_fn((rows, self.beta.len() + 1), weight)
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

    /// Follows a `change` of rows to the Gaussian `model`, and says whether that could be done
    /// without conditioning afresh. If not, all is as it was.
    pub(crate) fn update(&mut self, model: &Model, change: Change) -> Result<bool> {
        let Some(factorised) = self.conditioned.as_factorised() else {
            return Ok(false);
        };
        let targets = (model.trend).basis_beside(model.sites.x.all(), &model.residuals()?);
        let estimate = |evidence: &Evidence| Estimate::new(evidence, targets.nrows());
        match factorised.update(&model.sites, targets.view(), change, estimate) {
            Ok((estimate, score)) => {
                (self.estimate, self.log_likelihood) = (estimate, score.log_likelihood);
                Ok(true)
            }
            Err(Error::NotPositiveDefinite) => Ok(false),
            Err(error) => Err(error),
        }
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

    /// The gradients by each point of the mean and of the variance. The trend adds R·A⁻¹·Rᵀ to
    /// the variance, whose gradient is that of R under the weights 2·R·A⁻¹.
    pub(crate) fn slopes(&self, model: &Model, x: Block) -> Result<[Array2<f64>; 2]> {
        let (trend, p) = (&model.trend, self.estimate.beta.len());
        let unexplained = |weights: Array2<f64>, by_variance: Option<&[f64]>| -> Result<_> {
            let slopes = self.conditioned.slopes(x, weights.view(), by_variance)?;
            Ok(slopes - trend.basis_slopes(x, weights.view()))
        };
        let mean = unexplained(self.estimate.weights(x.rows()), None)?
            + trend.baseline_slopes(x, &model.sites.x, model.expression.outputs)?;
        let mut weights = Array2::zeros((x.rows(), p + 1));
        if p > 0 {
            let (means, _) = self.conditioned.predict(&model.expression.signal, x)?;
            let (_, mut spread) = self.add_trend(trend, x, means)?;
            self.estimate.factor.solve_transposed(spread.view_mut());
            weights.slice_mut(s![.., ..p]).scaled_add(2.0, &spread.t());
        }
        Ok([mean, unexplained(weights, Some(&vec![1.0; x.rows()]))?])
    }

    /// The mean and variance of `part` alone. It depends on β through μ_r − μ_H·β.
    pub(crate) fn component(&self, part: &Node, x: Block) -> Result<(Array1<f64>, Array1<f64>)> {
        let (means, variances) = self.conditioned.predict(part, x)?;
        let by_trend = self.estimate.spread(means.view()).pow2().sum_axis(Axis(0));
        let mean = self.estimate.residuals(means.view());
        Ok((mean, by_trend + Array1::from(variances)))
    }

    /// The mean and variance of `trend` alone.
    pub(crate) fn trend(&self, trend: &Trend, x: Block) -> Result<(Array1<f64>, Array1<f64>)> {
        let nothing = Array2::zeros((x.rows(), trend.unknowns() + 1));
        let (mean, spread) = self.add_trend(trend, x, nothing)?;
        Ok((mean, spread.pow2().sum_axis(Axis(0))))
    }

    /// A draw of β from N(β, A⁻¹), and what turns `draw` into one given that and the data.
    pub(crate) fn draw(&self, draw: &mut Simulation) -> Result<(Vec<f64>, Correction)> {
        let mut beta = draw.normals(self.estimate.beta.len());
        (self.estimate.factor).solve_transposed(beta.view_mut().insert_axis(Axis(1)));
        beta += &self.estimate.beta;
        let weights = Array1::from_iter(beta.iter().map(|beta| -beta).chain([1.0]));
        Ok((
            beta.to_vec(),
            self.conditioned.correction(weights.view(), draw)?,
        ))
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
