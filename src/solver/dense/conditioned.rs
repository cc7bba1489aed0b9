//! Predictions from a Cholesky factor.

use std::sync::Arc;

use ndarray::{Array2, ArrayView1, ArrayView2, Axis, aview1, s};

use super::factor::{check_size, precisions, solve, whiten};
use crate::data::points::{Block, Points};
use crate::error::{Error, Result};
use crate::kernel::{Covariance, Node};
use crate::numeric::linalg::{self, Lower};
use crate::numeric::memory::MemoryLimit;
use crate::numeric::parallel::{self, pieces};
use crate::numeric::simd;
use crate::solver::Design;
use crate::solver::contract::{
    Change, Conditioned, Correction, Evidence, Expansion, Marginals, Rows,
};
use crate::solver::functional::Functionals;
use crate::solver::pathwise::{Simulation, mix, weights_between};

/// With V = L⁻¹K(X, x), the mean at x is VᵀZ and the covariance is K(x, x) − VᵀV.
#[derive(Debug, Clone)]
pub(crate) struct Factorised {
    pub(super) x: Arc<Points>,
    pub(super) noise: Option<Vec<f64>>,
    pub(super) limit: MemoryLimit,
    pub(super) covariance: Covariance,
    /// L.
    pub(super) factor: Lower,
    /// Z = L⁻¹Y.
    pub(super) whitened: Array2<f64>,
    /// K⁻¹Y.
    pub(super) solved: Array2<f64>,
}

impl Factorised {
    /// The points predicted together: enough to repay a pass over L, if there is room beside it.
    fn batch(&self) -> usize {
        let n = self.x.rows();
        // Each thread holds its covariances, and up to as much again in copies.
        let room =
            self.limit.numbers().saturating_sub(n * n) / (3 * n * parallel::threads(usize::MAX));
        (linalg::MANY_COLUMNS / if n > 1000 { 1 } else { 2 }).min(room.max(24))
    }

    /// V.
    fn project(&self, functionals: Functionals) -> Array2<f64> {
        let mut cross = functionals.covariances(&self.covariance, self.x.all());
        self.factor.solve(cross.view_mut());
        cross
    }

    /// With V = L⁻¹K₁₂, the new rows of L are Vᵀ and then the factor of K₂₂ − VᵀV.
    fn append(&mut self, design: Design) -> Result<()> {
        let old = self.x.rows();
        let n = design.rows();
        let signal = self.covariance.signal();
        let x = design.x.block(old..n);
        let noise = design.row_noise(&self.covariance, 0..n);
        let v = self.project(Functionals::values(signal.node, x));
        let mut corner = Lower::zeros(n - old);
        signal.fill_lower(x, &noise[old..], &mut corner);
        corner.add_outer(-1.0, v.t());
        corner.cholesky()?;

        // Pivots are judged against the diagonal of K, as when it is factorised whole.
        let pivots = self.factor.diagonal().chain(corner.diagonal());
        let diagonal = signal.variances(design.x.all()).into_iter().zip(noise);
        let floors = diagonal.map(|(k, noise)| n as f64 * f64::EPSILON * (k + noise));
        if !pivots.zip(floors).all(|(l, floor)| l * l > floor) {
            return Err(Error::NotPositiveDefinite);
        }
        self.factor.append(v.view(), &corner);
        Ok(())
    }
}

impl Conditioned for Factorised {
    fn moments(&self, functionals: Functionals) -> Result<(Array2<f64>, Vec<f64>)> {
        let n = self.x.rows();
        let m = functionals.count();
        let batch = self.batch();
        let mut means = Array2::zeros((m, self.whitened.ncols()));
        let mut variances = functionals.variances(&self.covariance);
        let outputs = (means.axis_chunks_iter_mut(Axis(0), batch)).zip(variances.chunks_mut(batch));
        let work = n.saturating_mul(m).saturating_mul(n + 100);
        let batches = pieces(0..m, batch).zip(outputs);
        parallel::map(batches, work, |(rows, (means, variances))| {
            let v = self.project(functionals.slice(rows));
            linalg::multiply(means, v.t(), self.whitened.view());
            for (variance, v) in variances.iter_mut().zip(linalg::columns(&v)) {
                *variance -= simd::dot(v, v);
            }
        });
        Ok((means, variances))
    }

    fn means(&self, part: &Node, x: Block) -> Result<Array2<f64>> {
        let part = self.covariance.part(part);
        Ok(part.weighted_sums(x, self.x.all(), self.solved.view()))
    }

    fn expansion(&self) -> Option<Expansion> {
        Some(Expansion {
            points: self.x.clone(),
            weights: self.solved.clone(),
        })
    }

    fn explained(&self, covariances: &mut [f64]) -> Option<f64> {
        Some(self.factor.whitened_square(covariances))
    }

    fn joint(&self, x: Block) -> Result<(Array2<f64>, Array2<f64>)> {
        let n = self.x.rows();
        let m = x.rows();
        let what = || format!("the joint distribution of {m} points given {n}");
        self.limit.check_cross((n, m), what)?;
        let signal = self.covariance.signal();
        let v = self.project(Functionals::values(signal.node, x));
        let mut covariance = Lower::zeros(m);
        signal.fill_lower(x, &vec![0.0; m], &mut covariance);
        covariance.add_outer(-1.0, v.t());
        // Summed as in `predict`, so that the two agree even where little but rounding is left.
        let priors = signal.variances(x);
        for (j, (prior, v)) in priors.iter().zip(linalg::columns(&v)).enumerate() {
            covariance[(j, j)] = prior - simd::dot(v, v);
        }
        let means = linalg::product(v.t(), self.whitened.view());
        Ok((means, covariance.to_symmetric()))
    }

    /// The weights on K(X, x) are L⁻ᵀ(Z·by_meanᵀ − 2·V·by_variance).
    fn gradient_by_input(
        &self,
        x: Block,
        by_mean: ArrayView2<f64>,
        by_variance: Option<&[f64]>,
    ) -> Result<Array2<f64>> {
        let n = self.x.rows();
        let signal = self.covariance.signal();
        let work = n.saturating_mul(x.rows()).saturating_mul(2 * n + 200);
        let parts = parallel::map(pieces(0..x.rows(), self.batch()), work, |rows| {
            let x = x.slice(rows.clone());
            let by_mean = by_mean.slice(s![rows.clone(), ..]);
            let mut weights =
                linalg::product(self.whitened.view(), by_mean.as_standard_layout().t());
            let twice = by_variance.map(|all| 2.0 * &aview1(&all[rows]));
            if let Some(twice) = &twice {
                weights -= &(self.project(Functionals::values(signal.node, x)) * twice);
            }
            self.factor.solve_transposed(weights.view_mut());
            let weights = weights.as_standard_layout();
            let weights = weights.as_slice().expect("standard");
            let own = twice.as_ref().and_then(|twice| twice.as_slice());
            signal.slopes(x, self.x.all(), weights, own)
        });
        Ok(linalg::stack_rows(&parts, x.columns()))
    }

    fn marginals(&self) -> Result<Marginals> {
        Ok(Marginals {
            solved: self.solved.clone(),
            precisions: precisions(&self.factor, self.limit),
            omitted: None,
        })
    }

    /// The weights on K(X, x) are L⁻ᵀ(Z·weights − L⁻¹(g + ε)).
    fn correction(&self, weights: ArrayView1<f64>, draw: &mut Simulation) -> Result<Correction> {
        let simulated = draw.observe(
            Design::new(&self.x, self.noise.as_deref()),
            &self.covariance,
        );
        let wanted = mix(self.whitened.view(), weights);
        Ok(Correction::Kernels {
            points: self.x.clone(),
            weights: weights_between(&self.factor, simulated, wanted),
        })
    }

    /// Each row takes O(n²). Rotations run at the speed of memory, and a factorisation at that of a
    /// matrix product, so only a few rows are worth removing.
    fn update(
        &mut self,
        x: &Arc<Points>,
        rows: Rows,
        change: Change,
        accept: &mut dyn FnMut(&Evidence) -> Result<()>,
    ) -> Result<bool> {
        check_size(x.rows(), self.limit)?;
        // A factor that grows is copied into room for an eighth more rows.
        let mut backup = None;
        let has_room = self.limit.fits((x.rows(), x.rows() * 7 / 3));
        match change {
            // Jitter depends on all the rows, so a factor that holds some is of no further use.
            _ if self.covariance.jitter.relative > 0.0 => return Ok(false),
            Change::Added(count) if 2 * count <= x.rows() && has_room => {
                self.append(Design::new(x, rows.noise))?
            }
            Change::Removed(gone)
                if gone.len() <= 4 + x.rows() / 32 && (has_room || rows.targets.ncols() == 1) =>
            {
                // Rotations cannot be undone. But fewer rows only lower yᵀK⁻¹y, so nothing can go
                // wrong unless there is a mean to estimate.
                backup = (rows.targets.ncols() > 1).then(|| self.factor.clone());
                gone.iter().rev().for_each(|&row| self.factor.remove(row));
            }
            _ => return Ok(false),
        }
        let (whitened, evidence) = whiten(&self.factor, rows.targets);
        if let Err(error) = accept(&evidence) {
            match backup {
                Some(factor) => self.factor = factor,
                None => self.factor.truncate(self.x.rows()),
            }
            return Err(error);
        }
        self.x = x.clone();
        self.noise = rows.noise.map(<[f64]>::to_vec);
        self.solved = solve(&self.factor, &whitened);
        self.whitened = whitened;
        Ok(true)
    }

    fn clone_box(&self) -> Box<dyn Conditioned> {
        Box::new(self.clone())
    }
}
