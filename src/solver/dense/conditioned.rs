//! Predictions from a Cholesky factor.

use std::sync::Arc;

use ndarray::{Array2, ArrayView1, ArrayView2, Axis, aview1, s};

use crate::kernel::{Block, Covariance, Node};
use crate::linalg::{self, Lower};
use crate::model::Sites;
use crate::parallel::{self, pieces};
use crate::settings::MemoryLimit;
use crate::solver::pathwise::mix;
use crate::solver::{Conditioned, Correction, Simulation};
use crate::{Result, simd};

/// With V = L⁻¹K(X, x), the mean at x is VᵀZ and the covariance is K(x, x) − VᵀV.
#[derive(Debug, Clone)]
pub(crate) struct Factorised {
    pub(super) sites: Arc<Sites>,
    pub(super) limit: MemoryLimit,
    pub(super) covariance: Covariance,
    /// L.
    pub(super) factor: Lower,
    /// Z = L⁻¹Y.
    pub(super) whitened: Array2<f64>,
}

impl Factorised {
    /// The points predicted together: enough to repay a pass over L.
    fn batch(&self) -> usize {
        let is_large = self.sites.rows() > 1000;
        linalg::MANY_COLUMNS / if is_large { 1 } else { 2 }
    }

    /// V.
    pub(super) fn project(&self, part: &Node, x: Block) -> Array2<f64> {
        let mut cross = self.covariance.part(part).matrix(self.sites.x.all(), x);
        self.factor.solve(cross.view_mut());
        cross
    }
}

impl Conditioned for Factorised {
    fn predict(&self, part: &Node, x: Block) -> Result<(Array2<f64>, Vec<f64>)> {
        let (n, m, batch) = (self.sites.rows(), x.rows(), self.batch());
        let mut means = Array2::zeros((m, self.whitened.ncols()));
        let mut variances = self.covariance.part(part).variances(x);
        let outputs = (means.axis_chunks_iter_mut(Axis(0), batch)).zip(variances.chunks_mut(batch));
        let work = (n * m).saturating_mul(n + 100);
        let batches = pieces(0..m, batch).zip(outputs);
        parallel::map(batches, work, |(rows, (means, variances))| {
            let v = self.project(part, x.slice(rows));
            linalg::multiply(means, v.t(), self.whitened.view());
            for (variance, v) in variances.iter_mut().zip(linalg::columns(&v)) {
                *variance -= simd::dot(v, v);
            }
        });
        Ok((means, variances))
    }

    fn joint(&self, x: Block) -> Result<(Array2<f64>, Array2<f64>)> {
        let (n, m) = (self.sites.rows(), x.rows());
        let what = || format!("the joint distribution of {m} points given {n}");
        self.limit.check_cross((n, m), what)?;
        let signal = self.covariance.signal();
        let v = self.project(signal.node, x);
        let mut covariance = Lower::zeros(m);
        signal.fill_lower(x, &vec![0.0; m], &mut covariance);
        covariance.add_outer(-1.0, v.t());
        let means = linalg::product(v.t(), self.whitened.view());
        Ok((means, covariance.to_symmetric()))
    }

    /// The weights on K(X, x) are L⁻ᵀ(Z·by_meanᵀ − 2·V·by_variance).
    fn slopes(
        &self,
        x: Block,
        by_mean: ArrayView2<f64>,
        by_variance: Option<&[f64]>,
    ) -> Result<Array2<f64>> {
        let (n, signal) = (self.sites.rows(), self.covariance.signal());
        let work = (n * x.rows()).saturating_mul(2 * n + 200);
        let parts = parallel::map(pieces(0..x.rows(), self.batch()), work, |rows| {
            let (x, by_mean) = (x.slice(rows.clone()), by_mean.slice(s![rows.clone(), ..]));
            let mut weights =
                linalg::product(self.whitened.view(), by_mean.as_standard_layout().t());
            let twice = by_variance.map(|all| 2.0 * &aview1(&all[rows]));
            if let Some(twice) = &twice {
                weights -= &(self.project(signal.node, x) * twice);
            }
            self.factor.solve_transposed(weights.view_mut());
            let weights = weights.as_standard_layout();
            let weights = weights.as_slice().expect("standard");
            let own = twice.as_ref().and_then(|twice| twice.as_slice());
            signal.slopes(x, self.sites.x.all(), weights, own)
        });
        Ok(linalg::stack_rows(&parts, x.columns()))
    }

    fn precision(&self) -> Result<(Array2<f64>, Vec<f64>)> {
        let mut alpha = self.whitened.clone();
        self.factor.solve_transposed(alpha.view_mut());
        let mut inverse = self.factor.clone();
        inverse.invert_factor();
        let square = |j: usize| simd::dot(&inverse.column(j)[j..], &inverse.column(j)[j..]);
        Ok((alpha, (0..inverse.size()).map(square).collect()))
    }

    /// The weights on K(X, x) are L⁻ᵀ(Z·weights − L⁻¹(g + ε)).
    fn correction(&self, weights: ArrayView1<f64>, draw: &mut Simulation) -> Result<Correction> {
        let simulated = draw.observe(&self.sites, &self.covariance);
        let wanted = mix(self.whitened.view(), weights);
        let (points, factor) = (&self.sites.x, &self.factor);
        Ok(Correction::between(points, factor, simulated, wanted))
    }

    fn as_factorised(&mut self) -> Option<&mut Self> {
        Some(self)
    }

    fn clone_box(&self) -> Box<dyn Conditioned> {
        Box::new(self.clone())
    }
}
