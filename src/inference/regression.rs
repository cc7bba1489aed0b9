//! Gaussian observations around a mean with unknown coefficients, on any solver.

use std::f64::consts::TAU;
use std::sync::Arc;

use ndarray::Array2;

use super::contract::{Inference, Purpose};
use super::estimate::{Estimate, Score};
use super::solution::Solution;
use crate::error::{Error, Result};
use crate::kernel::{Covariance, Outputs};
use crate::model::Model;
use crate::observations::Observations;
use crate::slices;
use crate::solver::{Derivatives, Engine, Rows};

#[derive(Debug)]
pub(crate) struct Regression {
    engine: Box<dyn Engine>,
    /// [H, r].
    targets: Array2<f64>,
    y: Arc<Observations>,
}

impl Regression {
    pub(crate) fn new(model: &Model, engine: Box<dyn Engine>) -> Result<Self> {
        Ok(Self {
            engine,
            targets: model.target_columns()?,
            y: model.y.clone(),
        })
    }
}

impl Inference for Regression {
    fn evaluate(
        &mut self,
        covariance: &Covariance,
        purpose: Purpose,
        wanted: Option<Derivatives>,
    ) -> Result<Score> {
        let (targets, noise) = (self.targets.view(), self.y.noise.as_deref());
        let (at_once, afterwards) = match targets.ncols() {
            1 => (wanted, None),
            _ => (None, wanted),
        };
        let evidence = self
            .engine
            .evidence(covariance, Rows { targets, noise }, at_once)?;
        let (estimate, score) = Estimate::new(&evidence, targets.nrows())?;
        let is_restricted = purpose != Purpose::Report;
        if afterwards.is_some() {
            let columns = estimate.gradient_targets(targets, is_restricted);
            self.engine.evidence(
                covariance,
                Rows {
                    targets: columns.view(),
                    noise,
                },
                afterwards,
            )?;
        }
        Ok(if is_restricted {
            estimate.restricted(score)
        } else {
            score
        })
    }

    fn condition(&mut self, covariance: &Covariance) -> Result<Vec<Solution>> {
        let rows = Rows {
            targets: self.targets.view(),
            noise: self.y.noise.as_deref(),
        };
        let (evidence, conditioned) = self.engine.condition(covariance, rows)?;
        Ok(vec![Solution::new(
            &evidence,
            conditioned,
            self.targets.nrows(),
        )?])
    }

    fn set_engine(&mut self, engine: Box<dyn Engine>) {
        self.engine = engine;
    }
}

/// Fails if two rows without noise have equal inputs and different targets. Jitter would turn them
/// into their average and claim certainty.
pub(crate) fn check_consistent(model: &Model, covariance: &Covariance) -> Result<()> {
    let x = &model.x;
    let noise = model.design().row_noise(covariance, 0..x.rows());
    let mut exact: Vec<usize> = (0..x.rows()).filter(|&row| noise[row] == 0.0).collect();
    if exact.is_empty() || !model.family().is_normal() {
        return Ok(());
    }
    let seen = model.expression.signal.columns();
    let columns: Vec<&[f64]> = seen.iter().map(|&c| x.column(c)).collect();
    let point = |row: usize| columns.iter().map(move |column| column[row]);
    exact.sort_by(|&a, &b| point(a).partial_cmp(point(b)).expect("points are finite"));

    let (residuals, tolerance) = (model.residuals()?, slices::rounding(&model.y.values));
    for pair in exact.windows(2) {
        let (first, second) = (pair[0], pair[1]);
        let differ = (residuals[first] - residuals[second]).abs() > tolerance;
        if differ && point(first).eq(point(second)) {
            return Err(Error::ConflictingTargets { first, second });
        }
    }
    Ok(())
}

/// The greatest log likelihood of independent noise around the mean: each row's known noise plus
/// one variance v for each output.
pub(super) fn noise_alone(model: &Model) -> Result<f64> {
    let residuals = model.residuals()?;
    let known = |i: usize| model.y.noise.as_ref().map_or(0.0, |noise| noise[i]);
    let rows = || residuals.iter().enumerate().map(|(i, r)| (r * r, known(i)));
    let whole = best_noise(rows, model.y.noise.is_some());
    let Some(Outputs { column, count }) = model.expression.outputs else {
        return Ok(whole);
    };
    let of_output = |output: usize| {
        let numbered = || rows().zip(model.x.column(column));
        let own =
            move || numbered().filter_map(move |(row, &k)| (k == output as f64).then_some(row));
        best_noise(own, model.y.noise.is_some())
    };
    // An output that does not vary has no best variance of its own.
    let apart: f64 = (0..count).map(of_output).sum();
    Ok(if apart.is_finite() { apart } else { whole })
}

/// The same for `rows` of a squared residual and a known noise.
fn best_noise<I: Iterator<Item = (f64, f64)>>(rows: impl Fn() -> I, has_known: bool) -> f64 {
    let mut v = rows().map(|(square, _)| square).sum::<f64>() / rows().count() as f64;
    if v == 0.0 {
        return f64::INFINITY;
    }
    if has_known {
        // At the maximum, Σ r²/(v + known)² = Σ 1/(v + known).
        for _ in 0..30 {
            let share = |known: f64| v / (v + known);
            let seen: f64 = rows()
                .map(|(square, known)| square * share(known).powi(2))
                .sum();
            let expected: f64 = rows().map(|(_, known)| share(known)).sum();
            v = (seen / expected).max(v / 10.0);
        }
    }
    let term = |(square, known): (f64, f64)| square / (v + known) + (TAU * (v + known)).ln();
    -0.5 * rows().map(term).sum::<f64>()
}
