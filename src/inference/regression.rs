//! Gaussian observations around a mean with unknown coefficients, on any solver.

use super::contract::rejected;
use crate::numeric::linalg;
use std::f64::consts::TAU;

use ndarray::Array2;

use super::contract::{Inference, Purpose};
use super::estimate::{Estimate, Score};
use super::solution::Solution;
use crate::error::{Error, Result};
use crate::kernel::{Covariance, Outputs};
use crate::model::Model;

use crate::numeric::slices;
use crate::solver::{Derivatives, Engine, Rows};

#[derive(Debug)]
pub(crate) struct Regression {
    engine: Box<dyn Engine>,
    /// [H, r].
    targets: Array2<f64>,
    model: Model,
    /// The latest step of a climb, whose plain likelihood is often asked for next.
    latest: Option<(Covariance, Score)>,
}

impl Regression {
    pub(crate) fn new(model: &Model, engine: Box<dyn Engine>) -> Result<Self> {
        Ok(Self {
            engine,
            targets: model.target_columns()?,
            model: model.clone(),
            latest: None,
        })
    }

    /// Brings the targets to these values of the parameters.
    fn follow(&mut self, covariance: &Covariance) -> Result<()> {
        if let Some(model) = self.model.moved_to(&covariance.values)? {
            self.targets = model.target_columns().map_err(rejected)?;
            self.model = model;
        }
        Ok(())
    }

    /// Adds the gradient by the parameters of the transform and the mean, which is −r′ᵀK⁻¹(r − Hβ)
    /// for each.
    fn add_shifts(
        &mut self,
        covariance: &Covariance,
        purpose: Purpose,
        estimate: &Estimate,
        to: &mut [f64],
    ) -> Result<()> {
        let shifts = self.model.shifts(&covariance.values).map_err(rejected)?;
        if shifts.is_empty() {
            return Ok(());
        }
        let mut columns = linalg::matrix(self.targets.nrows(), 1 + shifts.len());
        columns
            .column_mut(0)
            .assign(&estimate.residuals(self.targets.view()));
        (1..)
            .zip(&shifts)
            .for_each(|(k, shift)| columns.column_mut(k).assign(&shift.residuals));
        let noise = self.model.y.noise.as_deref();
        let gram = self
            .engine
            .evidence(
                covariance,
                Rows {
                    targets: columns.view(),
                    noise,
                },
                None,
            )?
            .gram;
        for (k, shift) in (1..).zip(shifts) {
            to[shift.index] += shift.jacobian - gram[(k, 0)];
            // No solver has a gradient by known noise.
            for step in [1e-4, -1e-4].into_iter().filter(|_| shift.noise.is_some()) {
                let moved = Vec::from_iter(
                    noise
                        .into_iter()
                        .flatten()
                        .zip(shift.noise.iter().flatten())
                        .map(|(noise, slope)| noise + step * slope),
                );
                let evidence = self.engine.evidence(
                    covariance,
                    Rows {
                        targets: self.targets.view(),
                        noise: Some(&moved),
                    },
                    None,
                )?;
                let (estimate, score) = Estimate::new(&evidence, self.targets.nrows())?;
                to[shift.index] += 0.5 / step
                    * if purpose == Purpose::Report {
                        score
                    } else {
                        estimate.restricted(score)
                    }
                    .log_likelihood;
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
        mut wanted: Option<Derivatives>,
    ) -> Result<Score> {
        if let (Some((at, score)), Purpose::Report, None) = (&self.latest, purpose, &wanted)
            && (&at.values, at.jitter) == (&covariance.values, covariance.jitter)
        {
            return Ok(*score);
        }
        self.follow(covariance)?;
        let targets = self.targets.view();
        let noise = self.model.y.noise.as_deref();
        // Without unknowns or shifts, one pass gives both the value and the gradient.
        let is_direct = targets.ncols() == 1 && !self.model.has_shifts();
        let at_once = wanted.take_if(|_| is_direct);
        let evidence = self
            .engine
            .evidence(covariance, Rows { targets, noise }, at_once)?;
        let (estimate, mut score) = Estimate::new(&evidence, targets.nrows())?;
        let is_restricted = purpose != Purpose::Report;
        if let Some(wanted) = wanted {
            let columns = estimate.gradient_targets(targets, is_restricted);
            self.add_shifts(covariance, purpose, &estimate, wanted.parameters)?;
            let rows = Rows {
                targets: columns.view(),
                noise: self.model.y.noise.as_deref(),
            };
            self.engine.evidence(covariance, rows, Some(wanted))?;
        }
        score.log_likelihood += self.model.jacobian;
        self.latest = is_restricted.then(|| (covariance.clone(), score));
        Ok(if is_restricted {
            estimate.restricted(score)
        } else {
            score
        })
    }

    fn condition(&mut self, covariance: &Covariance) -> Result<Vec<Solution>> {
        self.follow(covariance)?;
        let rows = Rows {
            targets: self.targets.view(),
            noise: self.model.y.noise.as_deref(),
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
        self.latest = None;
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

    let residuals = model.residuals()?;
    let tolerance = slices::rounding(&model.y.values);
    for pair in exact.windows(2) {
        let first = pair[0];
        let second = pair[1];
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

/// The same for the gradients along each column.
pub(super) fn slopes_alone(model: &Model) -> f64 {
    let columns = model.y.gradients.iter().flat_map(|all| all.columns());
    columns
        .map(|slopes| best_noise(|| slopes.iter().map(|slope| (slope * slope, 0.0)), false))
        .filter(|total| total.is_finite())
        .sum()
}

/// The same for `rows` of a squared residual and a known noise.
fn best_noise<I: Iterator<Item = (f64, f64)>>(rows: impl Fn() -> I, has_known: bool) -> f64 {
    let count = rows().count() as f64;
    let mut v = rows().map(|(square, _)| square).sum::<f64>() / count;
    if v == 0.0 {
        return f64::INFINITY;
    }
    if !has_known {
        return -0.5 * count * (1.0 + (TAU * v).ln());
    }
    // At the maximum, Σ r²/(v + known)² = Σ 1/(v + known).
    for _ in 0..30 {
        let share = |known: f64| v / (v + known);
        let seen: f64 = rows()
            .map(|(square, known)| square * share(known).powi(2))
            .sum();
        let expected: f64 = rows().map(|(_, known)| share(known)).sum();
        v = (seen / expected).max(v / 10.0);
    }
    let term = |(square, known): (f64, f64)| square / (v + known) + (TAU * (v + known)).ln();
    -0.5 * rows().map(term).sum::<f64>()
}
