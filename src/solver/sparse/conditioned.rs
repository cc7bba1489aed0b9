//! Predictions from the best distribution of the inducing values.

use std::sync::Arc;

use ndarray::{Array2, ArrayView1, ArrayView2, Axis, aview1, s};

use super::basis::Basis;
use super::shards::{self, BLOCK};
use crate::data::points::{Block, Points};
use crate::error::Result;
use crate::kernel::Node;
use crate::numeric::linalg::{self, Lower};
use crate::numeric::memory::MemoryLimit;
use crate::numeric::parallel::{self, pieces};
use crate::numeric::simd;
use crate::solver::Design;
use crate::solver::contract::{Conditioned, Correction, Expansion, Marginals};
use crate::solver::functional::Functionals;
use crate::solver::pathwise::{Simulation, mix, weights_between};

/// The whitened inducing values are N(U, B⁻¹). With V = L⁻¹K(Z, x), the mean at x is VᵀU and the
/// covariance is K(x, x) − VᵀV + VᵀB⁻¹V.
#[derive(Debug, Clone)]
pub(super) struct Variational {
    pub(super) x: Arc<Points>,
    pub(super) noise: Option<Arc<[f64]>>,
    /// Y.
    pub(super) targets: Arc<Array2<f64>>,
    pub(super) limit: MemoryLimit,
    pub(super) basis: Basis,
    /// The factor of B.
    pub(super) precision: Lower,
    /// U.
    pub(super) mean: Array2<f64>,
    /// L⁻ᵀU, the weights of the means on K(Z, x).
    pub(super) solved: Array2<f64>,
}

impl Variational {
    /// V → VᵀU and the diagonal of VᵀB⁻¹V.
    fn of_projected(&self, mut v: Array2<f64>) -> (Array2<f64>, Vec<f64>) {
        let means = linalg::product(v.t(), self.mean.view());
        self.precision.solve(v.view_mut());
        let variances = linalg::columns(&v).map(|v| simd::dot(v, v)).collect();
        (means, variances)
    }
}

impl Conditioned for Variational {
    fn moments(&self, functionals: Functionals) -> Result<(Array2<f64>, Vec<f64>)> {
        let work = shards::work(functionals.count(), self.basis.size());
        let blocks = parallel::map(pieces(0..functionals.count(), BLOCK), work, |rows| {
            let (v, omitted) = self.basis.split(functionals.slice(rows));
            let (means, mut variances) = self.of_projected(v);
            simd::add_scaled(&mut variances, 1.0, &omitted);
            (means, variances)
        });
        let (means, variances): (Vec<_>, Vec<_>) = blocks.into_iter().unzip();
        Ok((
            linalg::stack_rows(&means, self.mean.ncols()),
            variances.concat(),
        ))
    }

    fn means(&self, part: &Node, x: Block) -> Result<Array2<f64>> {
        let part = self.basis.covariance.part(part);
        let z = self.basis.inducing.all();
        Ok(part.weighted_sums(x, z, self.solved.view()))
    }

    fn expansion(&self) -> Option<Expansion> {
        Some(Expansion {
            points: self.basis.inducing.clone(),
            weights: self.solved.clone(),
        })
    }

    fn explained(&self, covariances: &mut [f64]) -> Option<f64> {
        let by_inducing = self.basis.factor.whitened_square(covariances);
        Some(by_inducing - self.precision.whitened_square(covariances))
    }

    fn joint(&self, x: Block) -> Result<(Array2<f64>, Array2<f64>)> {
        let m = self.basis.size();
        let count = x.rows();
        let what = || format!("the joint distribution of {count} points given {m} inducing points");
        self.limit.check_cross((m, count), what)?;
        let signal = self.basis.covariance.signal();
        let mut v = self.basis.project(self.basis.values(x));
        let means = linalg::product(v.t(), self.mean.view());
        let mut covariance = Lower::zeros(count);
        signal.fill_lower(x, &vec![0.0; count], &mut covariance);
        covariance.add_outer(-1.0, v.t());
        self.precision.solve(v.view_mut());
        covariance.add_outer(1.0, v.t());
        Ok((means, covariance.to_symmetric()))
    }

    /// The weights on K(Z, x) are L⁻ᵀ(U·by_meanᵀ − 2·(V − B⁻¹V)·by_variance).
    fn gradient_by_input(
        &self,
        x: Block,
        by_mean: ArrayView2<f64>,
        by_variance: Option<&[f64]>,
    ) -> Result<Array2<f64>> {
        let basis = &self.basis;
        let signal = self.basis.covariance.signal();
        let work = shards::work(x.rows(), basis.size());
        let parts = parallel::map(pieces(0..x.rows(), BLOCK), work, |rows| {
            let x = x.slice(rows.clone());
            let by_mean = by_mean.slice(s![rows.clone(), ..]);
            let mut weights = linalg::product(self.mean.view(), by_mean.as_standard_layout().t());
            let twice = by_variance.map(|all| 2.0 * &aview1(&all[rows]));
            if let Some(twice) = &twice {
                let mut v = basis.project(basis.values(x)) * twice;
                weights -= &v;
                self.precision.solve_both(v.view_mut());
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
    fn marginals(&self) -> Result<Marginals> {
        let basis = &self.basis;
        let design = Design::new(&self.x, self.noise.as_deref());
        let work = shards::work(design.rows(), basis.size());
        let blocks = parallel::map(pieces(0..design.rows(), BLOCK), work, |rows| {
            let noise = design.row_noise(&basis.covariance, rows.clone());
            let (v, omitted) = basis.split(basis.values(self.x.block(rows.clone())));
            let (means, variances) = self.of_projected(v);
            let errors = &self.targets.slice(s![rows, ..]) - means;
            let precisions = variances.iter().zip(&noise).map(|(v, n)| (1.0 - v / n) / n);
            (
                errors / aview1(&noise).insert_axis(Axis(1)),
                Vec::from_iter(precisions),
                omitted,
            )
        });
        let (solved, precisions, omitted): (Vec<_>, Vec<_>, Vec<_>) = blocks.into_iter().collect();
        Ok(Marginals {
            solved: linalg::stack_rows(&solved, self.mean.ncols()),
            precisions: precisions.concat(),
            omitted: Some(omitted.concat()),
        })
    }

    /// It moves the inducing values of g, nugget included, to a draw from their distribution.
    fn correction(&self, weights: ArrayView1<f64>, draw: &mut Simulation) -> Result<Correction> {
        let basis = &self.basis;
        let z = self.basis.inducing.all();
        let mut nugget = basis.covariance.signal().variances(z);
        simd::scale(&mut nugget, basis.nugget);
        let simulated = draw.readings(z, nugget);
        let mut wanted = draw.normals(z.rows());
        (self.precision).solve_transposed(wanted.view_mut().insert_axis(Axis(1)));
        wanted += &mix(self.mean.view(), weights);
        Ok(Correction::Kernels {
            points: basis.inducing.clone(),
            weights: weights_between(&basis.factor, simulated, wanted),
        })
    }

    fn clone_box(&self) -> Box<dyn Conditioned> {
        Box::new(self.clone())
    }
}
