//! Predictions from the best distribution of the inducing values.

use std::ops::Range;
use std::sync::Arc;

use ndarray::{Array2, ArrayView1, ArrayView2, Axis, aview1, s};

use super::Basis;
use super::shards::{self, BLOCK};
use crate::kernel::{Block, Node};
use crate::linalg::{self, Lower};
use crate::model::Sites;
use crate::parallel::{self, pieces};
use crate::settings::MemoryLimit;
use crate::solver::pathwise::mix;
use crate::solver::{Conditioned, Correction, Simulation};
use crate::{Result, simd};

/// The whitened inducing values are N(U, B⁻¹). With V = L⁻¹K(Z, x), the mean at x is VᵀU and the
/// covariance is K(x, x) − VᵀV + VᵀB⁻¹V.
#[derive(Debug, Clone)]
pub(super) struct Variational {
    pub(super) sites: Arc<Sites>,
    /// Y.
    pub(super) targets: Arc<Array2<f64>>,
    pub(super) limit: MemoryLimit,
    pub(super) basis: Basis,
    /// The factor of B.
    pub(super) precision: Lower,
    /// U.
    pub(super) mean: Array2<f64>,
}

impl Variational {
    /// V → VᵀU and the diagonal of VᵀB⁻¹V.
    fn moments(&self, mut v: Array2<f64>) -> (Array2<f64>, Vec<f64>) {
        let means = linalg::product(v.t(), self.mean.view());
        self.precision.solve(v.view_mut());
        let variances = linalg::columns(&v).map(|v| simd::dot(v, v)).collect();
        (means, variances)
    }

    /// Joins what `block` gives for each block of `count` rows: a value for each target column,
    /// and one more.
    fn by_blocks(
        &self,
        count: usize,
        block: impl Fn(Range<usize>) -> (Array2<f64>, Vec<f64>) + Sync,
    ) -> (Array2<f64>, Vec<f64>) {
        let mut matrix = Array2::zeros((count, self.mean.ncols()));
        let mut vector = vec![0.0; count];
        let outputs = (matrix.axis_chunks_iter_mut(Axis(0), BLOCK)).zip(vector.chunks_mut(BLOCK));
        let blocks = pieces(0..count, BLOCK).zip(outputs);
        let work = shards::work(count, self.basis.size());
        parallel::map(blocks, work, |(rows, (mut matrix, vector))| {
            let part = block(rows);
            matrix.assign(&part.0);
            vector.copy_from_slice(&part.1);
        });
        (matrix, vector)
    }
}

impl Conditioned for Variational {
    fn predict(&self, part: &Node, x: Block) -> Result<(Array2<f64>, Vec<f64>)> {
        Ok(self.by_blocks(x.rows(), |rows| {
            let (v, omitted) = self.basis.split(part, x.slice(rows));
            let (means, mut variances) = self.moments(v);
            simd::add_scaled(&mut variances, 1.0, &omitted);
            (means, variances)
        }))
    }

    fn joint(&self, x: Block) -> Result<(Array2<f64>, Array2<f64>)> {
        let (m, count) = (self.basis.size(), x.rows());
        let what = || format!("the joint distribution of {count} points given {m} inducing points");
        self.limit.check_cross((m, count), what)?;
        let signal = self.basis.covariance.signal();
        let mut v = self.basis.project(signal.node, x);
        let means = linalg::product(v.t(), self.mean.view());
        let mut covariance = Lower::zeros(count);
        signal.fill_lower(x, &vec![0.0; count], &mut covariance);
        covariance.add_outer(-1.0, v.t());
        self.precision.solve(v.view_mut());
        covariance.add_outer(1.0, v.t());
        Ok((means, covariance.to_symmetric()))
    }

    /// The weights on K(Z, x) are L⁻ᵀ(U·by_meanᵀ − 2·(V − B⁻¹V)·by_variance).
    fn slopes(
        &self,
        x: Block,
        by_mean: ArrayView2<f64>,
        by_variance: Option<&[f64]>,
    ) -> Result<Array2<f64>> {
        let (basis, signal) = (&self.basis, self.basis.covariance.signal());
        let work = shards::work(x.rows(), basis.size());
        let parts = parallel::map(pieces(0..x.rows(), BLOCK), work, |rows| {
            let (x, by_mean) = (x.slice(rows.clone()), by_mean.slice(s![rows.clone(), ..]));
            let mut weights = linalg::product(self.mean.view(), by_mean.as_standard_layout().t());
            let twice = by_variance.map(|all| 2.0 * &aview1(&all[rows]));
            if let Some(twice) = &twice {
                let mut v = basis.project(signal.node, x) * twice;
                weights -= &v;
                self.precision.solve(v.view_mut());
                self.precision.solve_transposed(v.view_mut());
                weights += &v;
            }
            basis.factor.solve_transposed(weights.view_mut());
            let weights = Vec::from_iter(weights.iter().copied());
            let own = twice.as_ref().and_then(|twice| twice.as_slice());
            signal.slopes(x, basis.inducing.all(), &weights, own)
        });
        Ok(linalg::stack_rows(&parts, x.columns()))
    }

    /// (VᵀV + Λ)⁻¹ = Λ⁻¹ − Λ⁻¹VᵀB⁻¹VΛ⁻¹.
    fn precision(&self) -> Result<(Array2<f64>, Vec<f64>)> {
        let (basis, sites) = (&self.basis, &self.sites);
        Ok(self.by_blocks(sites.rows(), |rows| {
            let noise = sites.row_noise(&basis.covariance, rows.clone());
            let v = basis.project(basis.signal(), sites.x.block(rows.clone()));
            let (means, variances) = self.moments(v);
            let errors = &self.targets.slice(s![rows, ..]) - means;
            let diagonal = variances.iter().zip(&noise).map(|(v, n)| (1.0 - v / n) / n);
            let alpha = errors / aview1(&noise).insert_axis(Axis(1));
            (alpha, diagonal.collect())
        }))
    }

    fn omitted_variances(&self) -> Option<Vec<f64>> {
        let (basis, x) = (&self.basis, &self.sites.x);
        let work = shards::work(x.rows(), basis.size());
        let omitted = |rows| basis.split(basis.signal(), x.block(rows)).1;
        Some(parallel::map(pieces(0..x.rows(), BLOCK), work, omitted).concat())
    }

    /// It moves the inducing values of g, nugget included, to a draw from their distribution.
    fn correction(&self, weights: ArrayView1<f64>, draw: &mut Simulation) -> Result<Correction> {
        let (basis, z) = (&self.basis, self.basis.inducing.all());
        let mut nugget = basis.covariance.signal().variances(z);
        simd::scale(&mut nugget, basis.nugget);
        let (simulated, mut wanted) = (draw.readings(z, nugget), draw.normals(z.rows()));
        (self.precision).solve_transposed(wanted.view_mut().insert_axis(Axis(1)));
        wanted += &mix(self.mean.view(), weights);
        let (points, factor) = (&basis.inducing, &basis.factor);
        Ok(Correction::between(points, factor, simulated, wanted))
    }

    fn clone_box(&self) -> Box<dyn Conditioned> {
        Box::new(self.clone())
    }
}
