//! Blocks of near rows taken as independent, so that K is block diagonal.
//!
//! A variational bound has the gradient that its solver gives only if K is some covariance plus the
//! rows' noise. That holds here, and not in Vecchia's approximation, whose weights move with the noise.
//! So this is the objective of classes, counts and outliers that are too many for the dense solver.

use std::sync::Arc;

use ndarray::Axis;

use super::contract::{Conditioned, Engine, Evidence, Marginals, Rows};
use super::derivatives::Derivatives;
use super::plan::Plan;
use crate::data::points::Points;
use crate::error::{Error, Result};
use crate::kernel::Covariance;
use crate::numeric::memory::MemoryLimit;
use crate::numeric::{linalg, parallel, simd, slices};

#[derive(Debug)]
pub(super) struct Independent {
    /// The rows of each block, and their points. Every row is in one.
    blocks: Vec<(Vec<usize>, Arc<Points>)>,
    limit: MemoryLimit,
}

impl Independent {
    pub(super) fn new(x: &Points, blocks: Vec<Vec<usize>>, limit: MemoryLimit) -> Self {
        let with_points = |rows: Vec<usize>| {
            let points = Arc::new(x.select(&rows));
            (rows, points)
        };
        Self {
            blocks: blocks.into_iter().map(with_points).collect(),
            limit,
        }
    }

    /// The evidence of all the `rows`, and what else `job` gives for each block. No factor is kept.
    fn each<T: Send>(
        &self,
        rows: Rows,
        job: impl Fn(&mut dyn Engine, Rows) -> Result<(Evidence, T)> + Sync,
    ) -> Result<(Evidence, Vec<T>)> {
        let work = parallel::work([rows.targets.nrows(); 3]);
        let parts = parallel::map(&self.blocks, work, |(members, x)| {
            let targets = linalg::copied(rows.targets.select(Axis(0), members).view());
            let noise = rows.noise.map(|noise| slices::select(noise, members));
            let mut engine = Plan::DenseOnSites.engine(x, self.limit)?;
            job(&mut *engine, Rows::new(targets.view(), noise.as_deref()))
        });
        let parts: Vec<(Evidence, T)> = parts.into_iter().collect::<Result<_>>()?;
        let mut total = Evidence::zero(rows.targets.ncols());
        for (evidence, _) in &parts {
            total.log_determinant += evidence.log_determinant;
            total.gram += &evidence.gram;
        }
        Ok((total, parts.into_iter().map(|(_, rest)| rest).collect()))
    }
}

impl Engine for Independent {
    fn evidence(
        &mut self,
        covariance: &Covariance,
        rows: Rows,
        wanted: Option<Derivatives>,
    ) -> Result<Evidence> {
        let Some(wanted) = wanted.map(Derivatives::without_points).transpose()? else {
            let job = |engine: &mut dyn Engine, rows: Rows| {
                Ok((engine.evidence(covariance, rows, None)?, ()))
            };
            return Ok(self.each(rows, job)?.0);
        };
        let Derivatives {
            parameters,
            mut noise,
            draws,
            ..
        } = wanted;
        let wants_noise = noise.is_some();
        let (evidence, parts) = self.each(rows, |engine, rows| {
            let mut by_parameter = vec![0.0; covariance.values.len()];
            let mut by_noise = vec![0.0; rows.targets.nrows()];
            let own = Derivatives::new(&mut by_parameter).with_draws(draws);
            let own = own.with_noise(wants_noise.then_some(&mut by_noise));
            Ok((
                engine.evidence(covariance, rows, Some(own))?,
                (by_parameter, by_noise),
            ))
        })?;
        for ((members, _), (by_parameter, by_noise)) in self.blocks.iter().zip(parts) {
            simd::add_scaled(parameters, 1.0, &by_parameter);
            if let Some(totals) = &mut noise {
                members
                    .iter()
                    .zip(by_noise)
                    .for_each(|(&row, own)| totals[row] += own);
            }
        }
        Ok(evidence)
    }

    fn marginals(&mut self, covariance: &Covariance, rows: Rows) -> Result<(Evidence, Marginals)> {
        let (evidence, parts) =
            self.each(rows, |engine, rows| engine.marginals(covariance, rows))?;
        let mut marginals = Marginals::zeros(rows.targets.dim());
        for ((members, _), own) in self.blocks.iter().zip(parts) {
            marginals.fill(members, &own.solved, &own.precisions);
        }
        Ok((evidence, marginals))
    }

    fn condition(&mut self, _: &Covariance, _: Rows) -> Result<(Evidence, Box<dyn Conditioned>)> {
        Err(Error::unsupported(
            "independent blocks make no predictions",
            "use `condition`",
        ))
    }
}
