//! Gaussian observations around a mean with unknown coefficients, on any solver.

use ndarray::{Array2, aview1};

use super::contract::{Doubts, Inference, Purpose, Wanted};
use super::estimate::{Estimate, Score};
use super::solution::Solution;
use crate::error::Result;
use crate::kernel::Covariance;
use crate::model::LatentTargets;
use crate::numeric::linalg;
use crate::solver::{Derivatives, Engine, Rows};

#[derive(Debug)]
pub(crate) struct Regression {
    pub(super) engine: Box<dyn Engine>,
    pub(super) targets: LatentTargets,
    /// [H, r], with any multiple of H taken from r, which changes no likelihood.
    columns: Array2<f64>,
    /// The latest step of an optimiser, whose plain likelihood is often asked for next.
    latest: Option<(Covariance, Score)>,
}

impl Regression {
    pub(crate) fn new(targets: &LatentTargets, engine: Box<dyn Engine>) -> Result<Self> {
        Ok(Self {
            engine,
            columns: targets.columns()?,
            targets: targets.clone(),
            latest: None,
        })
    }

    /// The mean's coefficients, and the likelihood at them.
    fn estimate(
        &mut self,
        covariance: &Covariance,
        wanted: Option<Derivatives>,
    ) -> Result<(Estimate, Score)> {
        let rows = Rows::new(self.columns.view(), self.targets.design().noise);
        let evidence = self.engine.evidence(covariance, rows, wanted)?;
        Estimate::new(&evidence, &self.targets.trend, self.columns.nrows())
    }

    /// The same, with one step of iterative refinement if digits were lost.
    fn refined_estimate(&mut self, covariance: &Covariance) -> Result<(Estimate, Score)> {
        let (estimate, score) = self.estimate(covariance, None)?;
        if !estimate.has_cancelled {
            return Ok((estimate, score));
        }
        let residuals = estimate.residuals(self.columns.view());
        (self.columns.column_mut(estimate.beta.len())).assign(&residuals);
        self.estimate(covariance, None)
    }

    /// Adds the gradient by way of the targets, which is −r′ᵀK⁻¹(r − Hβ) for each shift r′.
    fn add_shifts(
        &mut self,
        covariance: &Covariance,
        estimate: &Estimate,
        wanted: &mut Wanted,
    ) -> Result<()> {
        if wanted.shifts.is_empty() {
            return Ok(());
        }
        let mut columns = linalg::matrix(self.columns.nrows(), 1 + wanted.shifts.len());
        (columns.column_mut(0)).assign(&estimate.residuals(self.columns.view()));
        for (k, shift) in (1..).zip(wanted.shifts) {
            columns.column_mut(k).assign(&shift.residuals);
        }
        let rows = Rows::new(columns.view(), self.targets.design().noise);
        let gram = self.engine.evidence(covariance, rows, None)?.gram;
        for (k, shift) in (1..).zip(wanted.shifts) {
            wanted.parameters[shift.index] += shift.jacobian - gram[(k, 0)];
        }
        Ok(())
    }

    /// Adds the gradient by way of K, for these `columns` of [`Estimate::gradient_targets`].
    fn add_gradient(
        &mut self,
        covariance: &Covariance,
        columns: &Array2<f64>,
        wanted: &mut Wanted,
    ) -> Result<()> {
        let moves_noise = wanted.shifts.iter().any(|shift| shift.noise.is_some());
        let mut by_noise = moves_noise.then(|| vec![0.0; self.targets.rows()]);
        let rows = Rows::new(columns.view(), self.targets.design().noise);
        let totals = wanted.of_solver().with_noise(by_noise.as_deref_mut());
        self.engine.evidence(covariance, rows, Some(totals))?;
        for shift in wanted.shifts {
            if let (Some(noise), Some(by_noise)) = (&shift.noise, &by_noise) {
                wanted.parameters[shift.index] += noise.dot(&aview1(by_noise));
            }
        }
        Ok(())
    }
}

impl Inference for Regression {
    fn evaluate(
        &mut self,
        covariance: &Covariance,
        purpose: Purpose,
        wanted: Option<Wanted>,
    ) -> Result<Score> {
        if let (Some((at, score)), Purpose::Report, None) = (&self.latest, purpose, &wanted)
            && (&at.values, at.jitter) == (&covariance.values, covariance.jitter)
        {
            return Ok(*score);
        }
        let is_restricted = purpose != Purpose::Report;
        let (estimate, mut score) = match wanted {
            None => self.refined_estimate(covariance)?,
            // Without unknowns or shifts, one pass gives both the value and the gradient.
            Some(mut wanted) if self.columns.ncols() == 1 && wanted.shifts.is_empty() => {
                self.estimate(covariance, Some(wanted.of_solver()))?
            }
            Some(mut wanted) => {
                let (estimate, score) = self.refined_estimate(covariance)?;
                self.add_shifts(covariance, &estimate, &mut wanted)?;
                let columns = estimate.gradient_targets(self.columns.view(), is_restricted);
                self.add_gradient(covariance, &columns, &mut wanted)?;
                (estimate, score)
            }
        };
        score.log_likelihood += self.targets.jacobian;
        self.latest = is_restricted.then(|| (covariance.clone(), score));
        Ok(match is_restricted {
            true => estimate.restricted(score),
            false => score,
        })
    }

    fn condition(&mut self, covariance: &Covariance, doubts: Doubts) -> Result<Vec<Solution>> {
        let targets = self.targets.linearised(doubts.tangents);
        let columns = targets.columns()?;
        let rows = Rows::new(columns.view(), targets.design().noise);
        let (evidence, conditioned) = self.engine.condition(covariance, rows)?;
        let mut solution = Solution::new(targets, &evidence, conditioned)?;
        if solution.has_cancelled() {
            solution.log_likelihood =
                (self.evaluate(covariance, Purpose::Report, None)?).log_likelihood;
        }
        Ok(vec![solution])
    }

    fn set_targets(&mut self, targets: &[LatentTargets]) -> Result<()> {
        self.columns = targets[0].columns()?;
        self.targets = targets[0].clone();
        self.latest = None;
        Ok(())
    }

    fn set_engine(&mut self, engine: Box<dyn Engine>) {
        self.engine = engine;
        self.latest = None;
    }
}
