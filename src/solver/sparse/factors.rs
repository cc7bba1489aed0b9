//! The sums over rows, and the factors of the bound that follow from them.

use std::sync::Arc;

use ndarray::{Array2, ArrayView2, s};

use super::basis::Basis;
use super::shards;
use crate::data::points::Points;
use crate::error::Result;
use crate::kernel::Covariance;
use crate::numeric::linalg::{self, Lower};
use crate::numeric::simd;
use crate::solver::Design;
use crate::solver::contract::Evidence;

/// All that does not depend on the targets.
#[derive(Debug, Clone)]
pub(super) struct Factors {
    pub(super) basis: Basis,
    /// The rows' own noise.
    pub(super) noise: Option<Vec<f64>>,
    /// VΛ⁻¹Vᵀ.
    pub(super) outer: Lower,
    /// The factor of B.
    pub(super) precision: Lower,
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
    fn over(basis: &Basis, design: Design, targets: ArrayView2<f64>, with_outer: bool) -> Self {
        let m = basis.size();
        let q = targets.ncols();
        let zero = || Self {
            outer: Lower::zeros(if with_outer { m } else { 0 }),
            projected: linalg::matrix(m, q),
            gram: linalg::matrix(q, q),
            log_noise: 0.0,
            trace: 0.0,
        };
        shards::sum(design.rows(), m, zero, |sums, rows| {
            let noise = design.row_noise(&basis.covariance, rows.clone());
            let x = design.x.block(rows.clone());
            let (mut v, omitted) = match basis.whitens_rows {
                true => basis.split(basis.values(x)),
                false => (
                    basis.cross(basis.values(x)),
                    basis.covariance.signal().variances(x),
                ),
            };
            // Yᵀ, so that like V it has a column for each row.
            let mut y = linalg::copied(targets.slice(s![rows, ..]).t());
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
    fn new(basis: Basis, design: Design, mut outer: Lower) -> Result<Self> {
        if !basis.whitens_rows {
            let whitened = basis.whiten(outer.to_symmetric());
            outer = Lower::from_fn(basis.size(), |i, j| whitened[(i, j)]);
        }
        let mut precision = outer.clone();
        (0..outer.size()).for_each(|j| precision[(j, j)] += 1.0);
        precision.cholesky()?;
        Ok(Self {
            basis,
            noise: design.noise.map(<[f64]>::to_vec),
            outer,
            precision,
        })
    }

    fn are_for(&self, covariance: &Covariance, design: Design) -> bool {
        let own = &self.basis.covariance;
        own.values == covariance.values
            && own.jitter == covariance.jitter
            && self.noise.as_deref() == design.noise
    }

    /// The factors, which may be `known`; the evidence; and U = B⁻¹VΛ⁻¹Y, the mean of the whitened
    /// inducing values.
    pub(super) fn solve(
        known: Option<Self>,
        covariance: &Covariance,
        inducing: &Arc<Points>,
        design: Design,
        targets: ArrayView2<f64>,
    ) -> Result<(Self, Evidence, Array2<f64>)> {
        let (factors, sums) = match known.filter(|known| known.are_for(covariance, design)) {
            Some(factors) => {
                let sums = Sums::over(&factors.basis, design, targets, false);
                (factors, sums)
            }
            None => {
                let basis = Basis::new(covariance, inducing, design)?;
                let mut sums = Sums::over(&basis, design, targets, true);
                let outer = std::mem::replace(&mut sums.outer, Lower::zeros(0));
                (Self::new(basis, design, outer)?, sums)
            }
        };
        let mut u = sums.projected;
        let mut trace = sums.trace;
        if !factors.basis.whitens_rows {
            factors.basis.factor.solve(u.view_mut());
            trace -= factors.outer.diagonal().sum::<f64>();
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

pub(super) fn scale_columns(matrix: &mut Array2<f64>, scales: &[f64]) {
    for (mut column, &scale) in matrix.columns_mut().into_iter().zip(scales) {
        simd::scale(column.as_slice_mut().expect("column-major"), scale);
    }
}
