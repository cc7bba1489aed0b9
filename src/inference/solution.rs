//! Predictions for any solver and likelihood: those of the zero-mean process, with the mean and its
//! uncertainty added. H, r, A and β are as in `estimate`.

use ndarray::{Array1, Array2, ArrayView2, Axis, aview1, s};

use super::estimate::Estimate;
use crate::data::observations::Observations;
use crate::data::points::Block;
use crate::error::{Error, Result};
use crate::kernel::Node;
use crate::model::LatentTargets;
use crate::numeric::{linalg, simd};
use crate::solver::{
    Change, Conditioned, Correction, Evidence, Expansion, Functionals, Marginals, Rows, Simulation,
};

/// Gaussian observations of the latent values that would give the same posterior.
#[derive(Debug, Clone)]
pub(crate) struct PseudoObservations {
    /// Their readings, exposure included.
    pub(crate) targets: Array1<f64>,
    /// Their variances.
    pub(crate) noise: Array1<f64>,
}

impl PseudoObservations {
    /// How far each is from the limit of its reading in `y`, or 0 if that has no open end. A limit places f only in
    /// units of f's own scale, so this is how the pseudo-observations move with the logarithm of that scale.
    pub(super) fn past_limits(&self, y: &Observations) -> Array1<f64> {
        let distance = |(row, target): (usize, &f64)| match y.interval(row) {
            Some([f64::NEG_INFINITY, limit] | [limit, f64::INFINITY]) if limit.is_finite() => {
                target - limit
            }
            _ => 0.0,
        };
        self.targets.iter().enumerate().map(distance).collect()
    }
}

/// The latent process given the data, mean included.
#[derive(Debug, Clone)]
pub(crate) struct Solution {
    pub(crate) targets: LatentTargets,
    /// In the user's units.
    pub(crate) log_likelihood: f64,
    pub(super) conditioned: Box<dyn Conditioned>,
    pub(super) estimate: Estimate,
    /// What was conditioned on in place of rows that are not Gaussian.
    pub(crate) pseudo_observations: Option<PseudoObservations>,
}

impl Solution {
    pub(super) fn new(
        targets: LatentTargets,
        evidence: &Evidence,
        conditioned: Box<dyn Conditioned>,
    ) -> Result<Self> {
        let (estimate, score) = Estimate::new(evidence, &targets.trend, targets.data.readings())?;
        Ok(Self {
            log_likelihood: score.log_likelihood + targets.jacobian,
            targets,
            conditioned,
            estimate,
            pseudo_observations: None,
        })
    }

    pub(super) fn has_cancelled(&self) -> bool {
        self.estimate.has_cancelled
    }

    /// Follows a `change` of rows to these `targets`, and says whether that could be done without
    /// conditioning afresh. If not, all is as it was.
    pub(crate) fn update(&mut self, targets: LatentTargets, change: Change) -> Result<bool> {
        if self.pseudo_observations.is_some() {
            return Ok(false);
        }
        let columns = targets.columns()?;
        let rows = Rows::new(columns.view(), targets.design().noise);
        let mut accept = |evidence: &Evidence| {
            let (estimate, score) = Estimate::new(evidence, &targets.trend, columns.nrows())?;
            if estimate.has_cancelled {
                return Err(Error::NotPositiveDefinite);
            }
            self.estimate = estimate;
            self.log_likelihood = score.log_likelihood + targets.jacobian;
            self.targets = targets.clone();
            Ok(())
        };
        match (self.conditioned).update(&targets.data.x, rows, change, &mut accept) {
            Err(Error::NotPositiveDefinite) => Ok(false),
            result => result,
        }
    }

    pub(crate) fn beta(&self) -> &[f64] {
        self.estimate.beta.as_slice().expect("contiguous")
    }

    /// The covariance of `map`·β.
    pub(crate) fn covariance_of(&self, map: ArrayView2<f64>) -> Array2<f64> {
        let spread = self.estimate.spread(map);
        linalg::product(spread.t(), spread.view())
    }

    /// The mean and variance of the trend plus `part` at `x`.
    pub(crate) fn predict(&self, part: &Node, x: Block) -> Result<(Array1<f64>, Vec<f64>)> {
        let (means, variances) = self.conditioned.predict(part, x)?;
        (self.estimate).predict(&self.targets.trend, x, means, variances)
    }

    /// As [`Conditioned::ends_before`].
    pub(crate) fn ends_before(&self, x: Block) -> bool {
        self.conditioned.ends_before(x)
    }

    /// The same of the whole `signal`, but without the baseline, which is the same on every solver.
    pub(crate) fn departure(&self, signal: &Node, x: Block) -> Result<(Array1<f64>, Array1<f64>)> {
        let (means, variances) = self.conditioned.predict(signal, x)?;
        let unexplained = means - self.targets.trend.basis_beside_zeros(x);
        Ok(self.estimate.moments(unexplained.view(), variances))
    }

    /// As [`Conditioned::predict_from`].
    pub(crate) fn predict_from(&mut self, neighbours: usize) {
        self.conditioned.predict_from(neighbours);
    }

    /// The means and variances of the slopes at `x` along `column`, but for the baseline's share.
    /// They are as in [`Self::predict`], with the slopes of h in place of h.
    pub(crate) fn slope(
        &self,
        signal: &Node,
        x: Block,
        column: usize,
    ) -> Result<(Array1<f64>, Array1<f64>)> {
        let slopes = Functionals::slopes(signal, x, column);
        let (mut unexplained, variances) = self.conditioned.moments(slopes)?;
        for (k, h) in self.targets.trend.basis_gradients(x).enumerate() {
            let mut of_basis = unexplained.column_mut(k);
            of_basis -= &h.column(column);
        }
        Ok(self.estimate.moments(unexplained.view(), variances))
    }

    /// The mean of the trend plus the `signal` at `x`.
    pub(crate) fn mean(&self, signal: &Node, x: Block) -> Result<Array1<f64>> {
        Ok(self.add_trend(x, self.conditioned.means(signal, x)?)?.0)
    }

    /// The gradients by each point of the mean and of the variance. The trend adds R·A⁻¹·Rᵀ to
    /// the variance, whose gradient is that of R under the weights 2·R·A⁻¹.
    pub(crate) fn slopes(&self, signal: &Node, x: Block) -> Result<[Array2<f64>; 2]> {
        let trend = &self.targets.trend;
        let p = self.estimate.beta.len();
        let unexplained = |weights: Array2<f64>, by_variance: Option<&[f64]>| -> Result<_> {
            let slopes = self
                .conditioned
                .gradient_by_input(x, weights.view(), by_variance)?;
            Ok(slopes - trend.basis_gradient(x, weights.view()))
        };
        let mean =
            unexplained(self.estimate.weights(x.rows()), None)? + trend.baseline_gradient(x)?;
        let mut weights = Array2::zeros((x.rows(), p + 1));
        if p > 0 {
            let means = self.conditioned.means(signal, x)?;
            let (_, mut spread) = self.add_trend(x, means)?;
            self.estimate.factor.solve_transposed(spread.view_mut());
            weights.slice_mut(s![.., ..p]).scaled_add(2.0, &spread.t());
        }
        Ok([mean, unexplained(weights, Some(&vec![1.0; x.rows()]))?])
    }

    /// The mean and variance of `part` alone. It depends on β through μ_r − μ_H·β.
    pub(crate) fn component(&self, part: &Node, x: Block) -> Result<(Array1<f64>, Array1<f64>)> {
        let (means, variances) = self.conditioned.predict(part, x)?;
        Ok(self.estimate.moments(means.view(), variances))
    }

    /// The mean and variance of the trend alone.
    pub(crate) fn trend(&self, x: Block) -> Result<(Array1<f64>, Array1<f64>)> {
        let nothing = Array2::zeros((x.rows(), self.estimate.beta.len() + 1));
        let (mean, spread) = self.add_trend(x, nothing)?;
        Ok((mean, spread.pow2().sum_axis(Axis(0))))
    }

    /// A draw of β from N(β, A⁻¹), and what turns `draw` into one given that and the data.
    pub(crate) fn draw(&self, draw: &mut Simulation) -> Result<(Vec<f64>, Correction)> {
        let Estimate {
            beta: best, factor, ..
        } = &self.estimate;
        let mut beta = draw.normals(best.len());
        factor.solve_transposed(beta.view_mut().insert_axis(Axis(1)));
        beta += best;
        let weights = Array1::from_iter(beta.iter().map(|beta| -beta).chain([1.0]));
        let correction = self.conditioned.correction(weights.view(), draw)?;
        Ok((beta.to_vec(), correction))
    }

    /// The mean and variance of the sum of the trend plus the `signal` at `x`, with these `weights`.
    pub(crate) fn total(&self, signal: &Node, x: Block, weights: &[f64]) -> Result<(f64, f64)> {
        let trend = &self.targets.trend;
        let (means, variances) = self
            .conditioned
            .moments(Functionals::total(signal, x, weights))?;
        let unexplained = means - aview1(weights).dot(&trend.basis_beside_zeros(x));
        let (mean, variance) = self.estimate.moments(unexplained.view(), variances);
        let of_baseline = simd::dot(weights, &trend.baseline(x)?);
        Ok((mean[0] + of_baseline, variance[0]))
    }

    /// What the data add to the trend, as in [`Conditioned::expansion`].
    pub(crate) fn expansion(&self) -> Option<Expansion> {
        let Expansion { points, weights } = self.conditioned.expansion()?;
        let weights = self.estimate.residuals(weights.view()).insert_axis(Axis(1));
        Some(Expansion { points, weights })
    }

    /// The weights of [`Conditioned::expansion`] for each function h.
    pub(crate) fn basis_expansion(&self) -> Option<Array2<f64>> {
        Some(
            self.conditioned
                .expansion()?
                .weights
                .slice_move(s![.., ..-1]),
        )
    }

    /// What the data and the trend's uncertainty add to the prior variance at one `point`, without allocating. It
    /// takes the point's `covariances` with those of the expansion, and what that gives for each h `of_basis`. Both
    /// are overwritten.
    pub(crate) fn change_in_variance(
        &self,
        point: &[f64],
        covariances: &mut [f64],
        of_basis: &mut [f64],
    ) -> Option<f64> {
        let explained = self.conditioned.explained(covariances)?;
        for (unexplained, h) in of_basis.iter_mut().zip(self.targets.trend.basis_at(point)) {
            *unexplained -= h;
        }
        Some(self.estimate.factor.whitened_square(of_basis) - explained)
    }

    /// The mean and full covariance at `x`.
    pub(crate) fn joint(&self, x: Block) -> Result<(Array1<f64>, Array2<f64>)> {
        let (means, mut covariance) = self.conditioned.joint(x)?;
        let (mean, spread) = self.add_trend(x, means)?;
        linalg::multiply_add(covariance.view_mut(), 1.0, spread.t(), spread.view());
        Ok((mean, covariance))
    }

    /// Each row's error and variance when it is predicted from the others, with β estimated
    /// without it. With P = K⁻¹ − K⁻¹H·A⁻¹·HᵀK⁻¹ they are (Pr)ᵢ/Pᵢᵢ and 1/Pᵢᵢ (5.12).
    pub(crate) fn leave_one_out(&self) -> Result<(Array1<f64>, Array1<f64>)> {
        let Marginals {
            solved,
            precisions,
            omitted,
        } = self.conditioned.marginals()?;
        let mut variances = self.estimate.left_out_variances(solved.view(), &precisions);
        let errors = self.estimate.residuals(solved.view()) * &variances;
        if let Some(omitted) = omitted {
            variances += &Array1::from(omitted);
        }
        Ok((errors, variances))
    }

    fn add_trend(&self, x: Block, means: Array2<f64>) -> Result<(Array1<f64>, Array2<f64>)> {
        self.estimate.add_trend(&self.targets.trend, x, means)
    }
}
