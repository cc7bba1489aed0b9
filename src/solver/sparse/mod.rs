//! Inducing points: the collapsed variational bound of Titsias (2009).
//!
//! With m inducing points Z, K(Z, Z) = LLᵀ and V = L⁻¹K(Z, X), the signal's covariance is replaced
//! by VᵀV. With Λ the diagonal of the noise, the bound is
//!
//! ln N(y | 0, VᵀV + Λ) − ½·Σ (kᵢᵢ − vᵢᵀvᵢ)/λᵢ,
//!
//! and Woodbury's identity leaves only B = I + VΛ⁻¹Vᵀ to factorise. Everything that depends on the
//! rows is a sum over them, so V is never held whole.

mod basis;
mod conditioned;
mod gradient;
mod selection;
mod shards;

use std::sync::Arc;

use ndarray::{Array2, ArrayView2, s};

pub(super) use selection::{check_noise, choose};

use super::{Conditioned, Engine, Evidence};
use crate::kernel::{Covariance, Gradient};
use crate::linalg::{self, Lower};
use crate::model::Sites;
use crate::points::Points;
use crate::settings::MemoryLimit;
use crate::{Result, simd};
use basis::Basis;
use conditioned::Variational;

/// The m×m matrices that a gradient holds at once on a few threads.
const MATRICES: usize = 8;

#[derive(Debug)]
pub(super) struct Sparse {
    sites: Arc<Sites>,
    inducing: Arc<Points>,
    limit: MemoryLimit,
    /// Those of the latest hyperparameters.
    factors: Option<Factors>,
}

/// All that does not depend on the targets.
#[derive(Debug, Clone)]
struct Factors {
    basis: Basis,
    /// VΛ⁻¹Vᵀ.
    outer: Lower,
    /// The factor of B.
    precision: Lower,
}

/// Sums over rows. Unless the basis whitens each row, they hold K(Z, X) in place of V, and the
/// trace lacks its second term.
struct Sums {
    /// VΛ⁻¹Vᵀ, or an empty matrix where that is known already.
    outer: Lower,
    /// VΛ⁻¹Y.
    projected: Array2<f64>,
    /// YᵀΛ⁻¹Y.
    gram: Array2<f64>,
    /// ln |Λ|.
    log_noise: f64,
    /// Σ (kᵢᵢ − vᵢᵀvᵢ)/λᵢ.
    trace: f64,
}

impl Sums {
    fn over(basis: &Basis, sites: &Sites, targets: ArrayView2<f64>, with_outer: bool) -> Self {
        let (m, q) = (basis.size(), targets.ncols());
        let zero = || Self {
            outer: Lower::zeros(if with_outer { m } else { 0 }),
            projected: linalg::matrix(m, q),
            gram: linalg::matrix(q, q),
            log_noise: 0.0,
            trace: 0.0,
        };
        shards::sum(sites.rows(), m, zero, |sums, rows| {
            let noise = sites.row_noise(&basis.covariance, rows.clone());
            let x = sites.x.block(rows.clone());
            let (mut v, omitted) = match basis.whitens_rows {
                true => basis.split(basis.signal(), x),
                false => (
                    basis.cross(basis.signal(), x),
                    basis.covariance.signal().variances(x),
                ),
            };
            // Yᵀ, so that like V it has a column for each row.
            let mut y = linalg::matrix(q, rows.len());
            y.assign(&targets.slice(s![rows, ..]).t());
            let scales = Vec::from_iter(noise.iter().map(|noise| noise.sqrt().recip()));
            scale_columns(&mut v, &scales);
            scale_columns(&mut y, &scales);
            if with_outer {
                sums.outer.add_outer(1.0, v.view());
            }
            linalg::multiply_add(sums.projected.view_mut(), 1.0, v.view(), y.t());
            linalg::multiply_add(sums.gram.view_mut(), 1.0, y.view(), y.t());
            sums.log_noise += noise.iter().map(|noise| noise.ln()).sum::<f64>();
            sums.trace += omitted.iter().zip(&noise).map(|(k, n)| k / n).sum::<f64>();
        })
    }
}

impl shards::Total for Sums {
    fn add(&mut self, other: Self) {
        simd::add_scaled(self.outer.as_mut_slice(), 1.0, other.outer.as_slice());
        self.projected += &other.projected;
        self.gram += &other.gram;
        self.log_noise += other.log_noise;
        self.trace += other.trace;
    }
}

impl Factors {
    fn new(basis: Basis, mut outer: Lower) -> Result<Self> {
        if !basis.whitens_rows {
            let whitened = basis.whiten(outer.to_symmetric());
            outer = Lower::from_fn(basis.size(), |i, j| whitened[(i, j)]);
        }
        let mut precision = outer.clone();
        (0..outer.size()).for_each(|j| precision[(j, j)] += 1.0);
        precision.cholesky()?;
        Ok(Self {
            basis,
            outer,
            precision,
        })
    }

    fn are_for(&self, covariance: &Covariance) -> bool {
        let own = &self.basis.covariance;
        own.values == covariance.values && own.jitter == covariance.jitter
    }
}

impl Sparse {
    pub(super) fn new(
        sites: Arc<Sites>,
        inducing: Arc<Points>,
        limit: MemoryLimit,
    ) -> Result<Self> {
        check_size(inducing.rows(), limit)?;
        Ok(Self {
            sites,
            inducing,
            limit,
            factors: None,
        })
    }

    /// The factors, the evidence, and U = B⁻¹VΛ⁻¹Y: the mean of the whitened inducing values.
    fn solve(
        &mut self,
        covariance: &Covariance,
        targets: ArrayView2<f64>,
    ) -> Result<(Factors, Evidence, Array2<f64>)> {
        let (factors, sums) = match self.factors.take().filter(|f| f.are_for(covariance)) {
            Some(factors) => {
                let sums = Sums::over(&factors.basis, &self.sites, targets, false);
                (factors, sums)
            }
            None => {
                let basis = Basis::new(covariance, &self.inducing, &self.sites)?;
                let mut sums = Sums::over(&basis, &self.sites, targets, true);
                let outer = std::mem::replace(&mut sums.outer, Lower::zeros(0));
                (Factors::new(basis, outer)?, sums)
            }
        };
        let (mut u, mut trace) = (sums.projected, sums.trace);
        if !factors.basis.whitens_rows {
            factors.basis.factor.solve(u.view_mut());
            trace -= (0..u.nrows()).map(|j| factors.outer[(j, j)]).sum::<f64>();
        }
        factors.precision.solve(u.view_mut());
        let evidence = Evidence {
            log_determinant: sums.log_noise + factors.precision.log_determinant(),
            gram: sums.gram - linalg::product(u.t(), u.view()),
            trace,
        };
        factors.precision.solve_transposed(u.view_mut());
        Ok((factors, evidence, u))
    }
}

impl Engine for Sparse {
    /// The inputs of `gradient`, if it has any, are the inducing points.
    fn evidence(
        &mut self,
        covariance: &Covariance,
        targets: ArrayView2<f64>,
        gradient: Option<Gradient>,
    ) -> Result<Evidence> {
        let (factors, evidence, u) = self.solve(covariance, targets)?;
        if let Some(gradient) = gradient {
            gradient::add(&factors, &self.sites, targets, u, gradient);
        }
        self.factors = Some(factors);
        Ok(evidence)
    }

    fn condition(
        &mut self,
        covariance: &Covariance,
        targets: ArrayView2<f64>,
    ) -> Result<(Evidence, Box<dyn Conditioned>)> {
        let (factors, evidence, mean) = self.solve(covariance, targets)?;
        let conditioned = Variational {
            sites: self.sites.clone(),
            targets: Arc::new(targets.to_owned()),
            limit: self.limit,
            basis: factors.basis,
            precision: factors.precision,
            mean,
        };
        Ok((evidence, Box::new(conditioned)))
    }
}

fn check_size(inducing: usize, limit: MemoryLimit) -> Result<()> {
    limit.check(
        (inducing, inducing.saturating_mul(MATRICES)),
        || format!("the sparse solver with {inducing} inducing points"),
        "give `Solver::sparse` fewer inducing points",
    )
}

fn scale_columns(matrix: &mut Array2<f64>, scales: &[f64]) {
    for (mut column, &scale) in matrix.columns_mut().into_iter().zip(scales) {
        simd::scale(column.as_slice_mut().expect("column-major"), scale);
    }
}
