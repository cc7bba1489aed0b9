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
mod factors;
mod gradient;
mod selection;
mod shards;

use std::sync::Arc;

use super::contract::{Conditioned, Engine, Evidence, Rows};
use super::derivatives::Derivatives;
use crate::data::points::Points;
use crate::error::Result;
use crate::kernel::Covariance;
use crate::numeric::memory::MemoryLimit;
use crate::solver::Design;
use basis::Basis;
use conditioned::Variational;
use factors::Factors;
use selection::check_size;

pub(super) use selection::{check_noise, choose};

/// ½·Σ (kᵢᵢ − vᵢᵀvᵢ)/λᵢ over the rows of a `design`, which is about how far their bound lies under the
/// likelihood.
pub(super) fn gap(covariance: &Covariance, inducing: &Arc<Points>, design: Design) -> Result<f64> {
    let basis = Basis::new(covariance, inducing, design)?;
    let (_, omitted) = basis.split(basis.values(design.x.all()));
    let noise = design.row_noise(covariance, 0..design.rows());
    let ratios = omitted.iter().zip(noise).map(|(v, noise)| v.abs() / noise);
    Ok(0.5 * ratios.sum::<f64>())
}

#[derive(Debug)]
pub(super) struct Sparse {
    x: Arc<Points>,
    inducing: Arc<Points>,
    limit: MemoryLimit,
    /// Those of the latest call.
    factors: Option<Factors>,
}

impl Sparse {
    pub(super) fn new(x: Arc<Points>, inducing: Arc<Points>, limit: MemoryLimit) -> Result<Self> {
        check_size(inducing.rows(), limit)?;
        Ok(Self {
            x,
            inducing,
            limit,
            factors: None,
        })
    }
}

impl Engine for Sparse {
    fn evidence(
        &mut self,
        covariance: &Covariance,
        rows: Rows,
        wanted: Option<Derivatives>,
    ) -> Result<Evidence> {
        let design = Design::new(&self.x, rows.noise);
        let known = self.factors.take();
        let (factors, evidence, u) =
            Factors::solve(known, covariance, &self.inducing, design, rows.targets)?;
        if let Some(wanted) = wanted {
            gradient::add(&factors, design, rows.targets, u, wanted)?;
        }
        self.factors = Some(factors);
        Ok(evidence)
    }

    fn condition(
        &mut self,
        covariance: &Covariance,
        rows: Rows,
    ) -> Result<(Evidence, Box<dyn Conditioned>)> {
        let design = Design::new(&self.x, rows.noise);
        let known = self.factors.take();
        let (factors, evidence, mean) =
            Factors::solve(known, covariance, &self.inducing, design, rows.targets)?;
        let mut solved = mean.clone();
        factors.basis.factor.solve_transposed(solved.view_mut());
        let conditioned = Variational {
            x: self.x.clone(),
            noise: factors.noise.map(Arc::from),
            targets: Arc::new(rows.targets.to_owned()),
            limit: self.limit,
            basis: factors.basis,
            precision: factors.precision,
            mean,
            solved,
        };
        Ok((evidence, Box::new(conditioned)))
    }
}
