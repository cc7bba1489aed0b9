//! A series given normal readings that came later than all others, each in constant time.
//!
//! The mean keeps the baseline and the basis that it had, since the estimate of its coefficients does
//! not depend on those. An average is followed through one more column, of ones.

use ndarray::{Array1, Array2, Axis, s};

use super::estimate::Estimate;
use super::solution::Solution;
use crate::data::observations::Observations;
use crate::data::points::Block;
use crate::error::{Error, Result};
use crate::kernel::Node;
use crate::model::LatentTargets;
use crate::numeric::memory::MemoryLimit;
use crate::numeric::{linalg, simd};
use crate::solver::{Evidence, Filter, Rows};

#[derive(Debug, Clone)]
pub(crate) struct Stream {
    filter: Box<dyn Filter>,
    /// Those of the rows that were there at first.
    first: LatentTargets,
    rows: usize,
    jacobian: f64,
    /// The sum of all residuals around the baseline, if the mean is their average.
    total: Option<f64>,
    estimate: Estimate,
    /// In the user's units.
    pub(crate) log_likelihood: f64,
}

impl Stream {
    /// One that goes on from `solution`, if its solver is a filter. Its mean may be an `average`.
    pub(crate) fn new(solution: &Solution, is_average: bool) -> Result<Option<Self>> {
        let first = &solution.targets;
        let with_ones = is_average.then(|| first.residuals()).transpose()?;
        let with_ones = with_ones.map(|residuals| beside_ones(&residuals));
        let targets = with_ones.as_ref().map(|columns| columns.view());
        let Some(filter) = solution.conditioned.filter(targets)? else {
            return Ok(None);
        };
        Ok(Some(Self {
            filter,
            first: first.clone(),
            rows: first.rows(),
            jacobian: first.jacobian,
            total: with_ones.map(|columns| columns.column(1).sum()),
            estimate: solution.estimate.clone(),
            log_likelihood: solution.log_likelihood,
        }))
    }

    /// Whether it can predict at every point of `x`.
    pub(crate) fn reaches(&self, x: Block) -> bool {
        self.filter.reaches(x)
    }

    /// Whether it can take readings at the points of `x`.
    pub(crate) fn takes(&self, x: Block) -> bool {
        self.filter.takes(x)
    }

    /// Takes more readings, in the user's units. After an error it is as it was.
    pub(crate) fn observe(&mut self, x: Block, y: &Observations, limit: MemoryLimit) -> Result<()> {
        let trend = &self.first.trend;
        let warped = self.first.warp.map(|warp| warp.apply(y));
        let (y, jacobian) = warped.as_ref().map_or((y, 0.0), |(z, own)| (z, *own));
        let mut residuals = y.values.clone();
        simd::add_scaled(&mut residuals, -1.0, &trend.baseline(x)?);
        let columns = match self.total {
            Some(_) => beside_ones(&residuals),
            None => trend.basis_beside(x, &residuals),
        };

        let rows = self.rows + x.rows();
        let total = self.total.map(|total| total + simd::sum(&residuals));
        let mut accept = |evidence: &Evidence| {
            let around_average = total.map(|total| less_level(evidence, total / rows as f64));
            let evidence = around_average.as_ref().unwrap_or(evidence);
            let (estimate, score) = Estimate::new(evidence, trend, rows)?;
            if estimate.has_cancelled {
                return Err(Error::NotPositiveDefinite);
            }
            self.estimate = estimate;
            self.jacobian += jacobian;
            self.log_likelihood = score.log_likelihood + self.jacobian;
            self.rows = rows;
            self.total = total;
            Ok(())
        };
        let readings = Rows::new(columns.view(), y.noise.as_deref());
        self.filter.observe(x, readings, limit, &mut accept)
    }

    /// As [`Solution::predict`], at points that it [reaches](Self::reaches).
    pub(crate) fn predict(&self, part: &Node, x: Block) -> Result<(Array1<f64>, Vec<f64>)> {
        let (mut means, variances) = self.filter.predict(part, x);
        if let Some(total) = self.total {
            let level = total / self.rows as f64;
            let around = means.map_axis(Axis(1), |mean| mean[1] + level * (1.0 - mean[0]));
            means = around.insert_axis(Axis(1));
        }
        (self.estimate).predict(&self.first.trend, x, means, variances)
    }
}

/// The columns [1, r].
fn beside_ones(residuals: &[f64]) -> Array2<f64> {
    let mut columns = linalg::matrix(residuals.len(), 2);
    columns.column_mut(0).fill(1.0);
    linalg::column_mut(&mut columns, 1).copy_from_slice(residuals);
    columns
}

/// The evidence of r − `level`, from that of [1, r].
fn less_level(evidence: &Evidence, level: f64) -> Evidence {
    let gram = &evidence.gram;
    let more = level * (level * gram[(0, 0)] - 2.0 * gram[(1, 0)]);
    Evidence {
        gram: &gram.slice(s![1.., 1..]) + more,
        ..*evidence
    }
}
