//! Inducing points: the collapsed variational bound of Titsias (2009).
//!
//! With m inducing points Z, K(Z, Z) = LLᵀ and V = L⁻¹K(Z, X), the signal's covariance is replaced
//! by VᵀV. With Λ the diagonal of the noise, the bound is
//!
//! ln N(y | 0, VᵀV + Λ) − ½·Σ (kᵢᵢ − vᵢᵀvᵢ)/λᵢ,
//!
//! and Woodbury's identity leaves only B = I + VΛ⁻¹Vᵀ to factorise. Everything that depends on the
//! rows is a sum over them, so V is never held whole.

mod conditioned;
mod gradient;
mod selection;
mod shards;

use std::sync::Arc;

use ndarray::{Array2, ArrayView2, s};

pub(super) use selection::choose;

use super::{Conditioned, Engine, Evidence};
use crate::kernel::{Block, Covariance, Gradient, Node};
use crate::linalg::{self, Lower};
use crate::model::Sites;
use crate::points::Points;
use crate::settings::MemoryLimit;
use crate::{Error, Result, simd};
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

/// The prior at the inducing points.
#[derive(Debug, Clone)]
struct Basis {
    covariance: Covariance,
    inducing: Arc<Points>,
    /// L.
    factor: Lower,
    /// The fraction by which the diagonal of K(Z, Z) is raised.
    nugget: f64,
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

/// Sums over rows.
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

impl Basis {
    /// Raising the diagonal just above its rounding error lets redundant points stay, whatever the
    /// hyperparameters become. It makes the inducing values noisy, so the bound is still a bound.
    fn new(covariance: &Covariance, inducing: &Arc<Points>) -> Result<Self> {
        let (z, m) = (inducing.all(), inducing.rows());
        let diagonal = covariance.signal().variances(z);
        let least = 4.0 * m.max(64) as f64 * f64::EPSILON;
        let mut factor = Lower::zeros(m);
        for nugget in [least, 1e2 * least, 1e4 * least] {
            // A point without variance covaries with nothing, so any pivot will do for it.
            let raise = |&k: &f64| if k > 0.0 { nugget * k } else { 1.0 };
            let raised = Vec::from_iter(diagonal.iter().map(raise));
            covariance.signal().fill_lower(z, &raised, &mut factor);
            if factor.cholesky().is_ok() {
                return Ok(Self {
                    covariance: covariance.clone(),
                    inducing: inducing.clone(),
                    factor,
                    nugget,
                });
            }
        }
        Err(Error::NotPositiveDefinite)
    }

    fn size(&self) -> usize {
        self.inducing.rows()
    }

    fn signal(&self) -> &Node {
        &self.covariance.expression.signal
    }

    /// K(Z, x) for the signal or a `part` of it.
    fn cross(&self, part: &Node, x: Block) -> Array2<f64> {
        self.covariance.part(part).matrix(self.inducing.all(), x)
    }

    /// L⁻¹K(Z, x).
    fn project(&self, part: &Node, x: Block) -> Array2<f64> {
        let mut v = self.cross(part, x);
        self.factor.solve(v.view_mut());
        v
    }

    /// The same, and k(x, x) − vᵀv: the prior variance that the inducing points leave out.
    fn split(&self, part: &Node, x: Block) -> (Array2<f64>, Vec<f64>) {
        let v = self.project(part, x);
        let mut omitted = self.covariance.part(part).variances(x);
        for (omitted, v) in omitted.iter_mut().zip(linalg::columns(&v)) {
            *omitted -= simd::dot(v, v);
        }
        (v, omitted)
    }

    fn sums(&self, sites: &Sites, targets: ArrayView2<f64>, with_outer: bool) -> Sums {
        let (m, q) = (self.size(), targets.ncols());
        let zero = || Sums {
            outer: Lower::zeros(if with_outer { m } else { 0 }),
            projected: linalg::matrix(m, q),
            gram: linalg::matrix(q, q),
            log_noise: 0.0,
            trace: 0.0,
        };
        shards::sum(sites.rows(), m, zero, |sums, rows| {
            let noise = sites.row_noise(&self.covariance, rows.clone());
            let (mut v, omitted) = self.split(self.signal(), sites.x.block(rows.clone()));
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
    fn new(basis: Basis, outer: Lower) -> Result<Self> {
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
                let sums = factors.basis.sums(&self.sites, targets, false);
                (factors, sums)
            }
            None => {
                let basis = Basis::new(covariance, &self.inducing)?;
                let mut sums = basis.sums(&self.sites, targets, true);
                let outer = std::mem::replace(&mut sums.outer, Lower::zeros(0));
                (Factors::new(basis, outer)?, sums)
            }
        };
        let mut u = sums.projected;
        factors.precision.solve(u.view_mut());
        let evidence = Evidence {
            log_determinant: sums.log_noise + factors.precision.log_determinant(),
            gram: sums.gram - linalg::product(u.t(), u.view()),
            trace: sums.trace,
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
