//! Any likelihood but the normal one, as regression on the Gaussian rows of `pseudo_observations`.
//!
//! At the best pseudo-observations the bound is stationary in them. So its gradient by the kernel
//! is the solver's own, and that by the likelihood's parameters is the sum of the rows'.

use std::sync::Arc;

use ndarray::{Array2, Axis, aview1, stack};

use super::contract::{Doubts, Inference, Purpose, Wanted};
use super::estimate::{Estimate, Score};
use super::pseudo_observations::{Problem, State};
use super::row::Naturals;
use super::solution::{PseudoObservations, Solution};
use crate::error::Result;
use crate::kernel::{Covariance, Gradient};
use crate::model::{LatentTargets, Model};
use crate::solver::{Engine, Rows};

#[derive(Debug)]
pub(super) struct Variational {
    model: Arc<Model>,
    engine: Box<dyn Engine>,
    latents: Vec<Latent>,
}

#[derive(Debug)]
struct Latent {
    targets: LatentTargets,
    offsets: Vec<f64>,
    /// The latest pseudo-observations, which are usually near the next.
    earlier: Option<Naturals>,
}

/// The distance from the best pseudo-observations, in nats, at which to stop. Steps are cheap on
/// few rows, and on many the answers are far less sensitive to each.
fn tolerance(purpose: Purpose, rows: usize) -> f64 {
    let n = rows as f64;
    match purpose {
        Purpose::Report => (1e-14 * (n / 200.0).powi(4)).clamp(1e-14, 1e-3),
        Purpose::Optimise => 1e-9 * n.powf(1.5),
        Purpose::Screen => 1e-4 * n,
    }
}

impl Variational {
    pub(super) fn new(
        model: &Arc<Model>,
        targets: &[LatentTargets],
        engine: Box<dyn Engine>,
    ) -> Result<Self> {
        let latent = |targets: &LatentTargets| {
            Ok(Latent {
                targets: targets.clone(),
                offsets: targets.offsets()?,
                earlier: None,
            })
        };
        Ok(Self {
            model: model.clone(),
            engine,
            latents: targets.iter().map(latent).collect::<Result<_>>()?,
        })
    }
}

impl Inference for Variational {
    fn evaluate(
        &mut self,
        covariance: &Covariance,
        purpose: Purpose,
        mut wanted: Option<Wanted>,
    ) -> Result<Score> {
        let engine = &mut *self.engine;
        // Outliers may be chosen in several ways, so there only an optimiser follows its earlier choice.
        let may_follow = purpose == Purpose::Optimise || !self.model.is_of_measurements();
        let mut bound = 0.0;
        for latent in &mut self.latents {
            let problem = Problem::new(&self.model, &latent.targets, &latent.offsets, covariance)?;
            let tolerance = tolerance(purpose, latent.targets.rows());
            let earlier = latent.earlier.take().filter(|_| may_follow);
            let state = match earlier.map(|start| problem.solve(engine, start, tolerance)) {
                Some(Ok(state)) => state,
                _ => problem.solve(engine, problem.start(), tolerance)?,
            };
            if let Some(wanted) = &mut wanted {
                let (columns, noise) = problem.rows(&state.naturals);
                let columns = state.estimate.gradient_targets(columns.view(), true);
                let rows = Rows::new(columns.view(), Some(&noise));
                engine.evidence(&problem.covariance, rows, Some(wanted.of_solver()))?;
                add_rows_gradient(&self.model, &latent.targets, covariance, &state, wanted);
            }
            bound += state.bound + latent.targets.jacobian;
            latent.earlier = Some(state.naturals).filter(|_| may_follow);
        }
        Ok(Score {
            log_likelihood: bound,
            best_scale: 1.0,
            freedom: 0.0,
        })
    }

    /// It starts afresh, so that the same values give the same posterior however they were reached.
    fn condition(&mut self, covariance: &Covariance, doubts: Doubts) -> Result<Vec<Solution>> {
        let engine = &mut *self.engine;
        let solve = |latent: &Latent| {
            let problem = Problem::new(&self.model, &latent.targets, &latent.offsets, covariance)?;
            let tolerance = match engine.is_rough() {
                true => 0.1 * tolerance(Purpose::Screen, latent.targets.rows()),
                false => tolerance(Purpose::Report, latent.targets.rows()),
            };
            let state = problem.solve(engine, problem.start(), tolerance)?;

            let (readings, noise) = problem.readings(&state.naturals);
            let pseudo = PseudoObservations {
                targets: &aview1(&readings) + &aview1(&latent.offsets),
                noise: noise.into(),
            };
            let mut targets = latent.targets.linearised(doubts.tangents);
            let (x, n) = (latent.targets.data.x.all(), readings.len());
            let mut condition = |columns: Array2<f64>| {
                let rows = Rows::new(columns.view(), pseudo.noise.as_slice());
                engine.condition(&problem.covariance, rows)
            };
            // Beside a known mean, the share of readings past a limit shows the scale.
            let (estimate, conditioned) = if doubts.scale > 0.0 && targets.trend.unknowns() > 0 {
                let error = doubts.scale * pseudo.past_limits(&targets.data.y);
                let last = stack![Axis(1), error, readings];
                let (evidence, own) = condition(targets.trend.basis_beside_all(x, last.view()))?;
                let estimate = Estimate::beside_error(&evidence, &targets.trend, n)?;
                targets.trend.add_idle_coefficient();
                (estimate, own)
            } else {
                let (evidence, own) = condition(targets.trend.basis_beside(x, &readings))?;
                (Estimate::new(&evidence, &targets.trend, n)?.0, own)
            };
            Ok(Solution {
                targets,
                log_likelihood: state.bound + latent.targets.jacobian,
                conditioned,
                estimate,
                pseudo_observations: Some(pseudo),
            })
        };
        self.latents.iter().map(solve).collect()
    }

    fn set_targets(&mut self, targets: &[LatentTargets]) -> Result<()> {
        for (latent, targets) in self.latents.iter_mut().zip(targets) {
            latent.offsets = targets.offsets()?;
            latent.targets = targets.clone();
        }
        Ok(())
    }

    fn set_engine(&mut self, engine: Box<dyn Engine>) {
        self.engine = engine;
    }
}

/// Adds the gradient by the parameters of the likelihood, the transform and the mean, and by the
/// noise that is the scale of a measurement.
fn add_rows_gradient(
    model: &Model,
    targets: &LatentTargets,
    covariance: &Covariance,
    state: &State,
    wanted: &mut Wanted,
) {
    let rows = || state.rows.iter().flatten().map(|row| &row.expected);
    for shift in wanted.shifts {
        let by_mean = rows().zip(&shift.residuals).map(|(row, d)| row.by_mean * d);
        let by_noise = rows().zip(shift.noise.iter().flatten());
        let by_noise = by_noise.map(|(row, d)| row.by_noise * d);
        let by_width = rows().zip(shift.widths.iter().flatten());
        let by_width = by_width.map(|(row, d)| row.by_width * d);
        wanted.parameters[shift.index] +=
            shift.jacobian - by_mean.sum::<f64>() + by_noise.sum::<f64>() + by_width.sum::<f64>();
    }
    if let Some(index) = model.places.likelihood {
        wanted.parameters[index] += rows().map(|row| row.by_shape).sum::<f64>();
    }
    if model.is_of_measurements() {
        let by_noise = Vec::from_iter(rows().map(|row| row.by_noise));
        let totals = Gradient::new(wanted.parameters);
        (covariance.noise()).contract_variances(targets.data.x.all(), &by_noise, totals);
    }
}
