//! Any likelihood but the normal one, as regression on the Gaussian rows of `pseudo_observations`.
//!
//! At the best pseudo-observations the bound is stationary in them. So its gradient by the kernel is the
//! solver's own, and that by the likelihood's parameters is the sum of the rows'.

use super::contract::rejected;
use super::row::Naturals;
use ndarray::aview1;

use super::contract::{Inference, Purpose};
use super::estimate::Score;
use super::pseudo_observations::{Problem, State};
use super::solution::{PseudoObservations, Solution};
use crate::error::Result;
use crate::kernel::{Covariance, Gradient};
use crate::model::Model;
use crate::solver::{Derivatives, Engine, Rows};

#[derive(Debug)]
pub(super) struct Variational {
    engine: Box<dyn Engine>,
    latents: Vec<Latent>,
}

#[derive(Debug)]
struct Latent {
    model: Model,
    offsets: Vec<f64>,
    /// The latest pseudo-observations, which are usually near the next.
    earlier: Option<Naturals>,
}

/// The distance from the best pseudo-observations, in nats, at which to stop. Steps are cheap on few rows,
/// and on many the answers are far less sensitive to each.
fn tolerance(purpose: Purpose, rows: usize) -> f64 {
    let n = rows as f64;
    match purpose {
        Purpose::Report => (1e-14 * (n / 200.0).powi(4)).clamp(1e-14, 1e-3),
        Purpose::Optimise => 1e-9 * n.powf(1.5),
        Purpose::Screen => 1e-4 * n,
    }
}

impl Variational {
    pub(super) fn new(model: &Model, engine: Box<dyn Engine>) -> Result<Self> {
        let latent = |model: &Model| {
            Ok(Latent {
                model: model.clone(),
                offsets: model.offsets()?,
                earlier: None,
            })
        };
        Ok(Self {
            engine,
            latents: model.latents().iter().map(latent).collect::<Result<_>>()?,
        })
    }

    /// Brings the targets and offsets to these values of the parameters.
    fn follow(&mut self, covariance: &Covariance) -> Result<()> {
        for latent in &mut self.latents {
            if let Some(model) = latent.model.moved_to(&covariance.values)? {
                latent.offsets = model.offsets().map_err(rejected)?;
                latent.model = model;
            }
        }
        Ok(())
    }
}

impl Inference for Variational {
    fn evaluate(
        &mut self,
        covariance: &Covariance,
        purpose: Purpose,
        mut wanted: Option<Derivatives>,
    ) -> Result<Score> {
        self.follow(covariance)?;
        let engine = &mut *self.engine;
        let mut bound = 0.0;
        for Latent {
            model,
            offsets,
            earlier,
        } in &mut self.latents
        {
            let problem = Problem::new(model, offsets, covariance)?;
            let tolerance = tolerance(purpose, model.rows());
            // Outliers may be chosen in several ways, so there only a climb follows its earlier
            // choice.
            let may_follow = purpose == Purpose::Optimise || !model.is_of_measurements();
            let warm = earlier
                .take()
                .filter(|_| may_follow)
                .and_then(|start| problem.solve(engine, start, tolerance).ok());
            let state =
                warm.map_or_else(|| problem.solve(engine, problem.start(), tolerance), Ok)?;
            if let Some(wanted) = &mut wanted {
                let (targets, noise) = problem.rows(&state.naturals);
                let targets = state.estimate.gradient_targets(targets.view(), true);
                let points = wanted
                    .points
                    .as_mut()
                    .map(|(kind, totals)| (*kind, &mut **totals));
                engine.evidence(
                    &problem.covariance,
                    Rows {
                        targets: targets.view(),
                        noise: Some(&noise),
                    },
                    Some(Derivatives {
                        points,
                        ..Derivatives::new(wanted.parameters)
                    }),
                )?;
                add_own_gradient(model, covariance, &state, wanted.parameters)?;
            }
            bound += state.bound + model.jacobian;
            *earlier = Some(state.naturals).filter(|_| may_follow);
        }
        Ok(Score {
            log_likelihood: bound,
            best_scale: 1.0,
            freedom: 0.0,
        })
    }

    /// It starts afresh, so that the same values give the same posterior however they were reached.
    fn condition(&mut self, covariance: &Covariance) -> Result<Vec<Solution>> {
        self.follow(covariance)?;
        let solve = |Latent { model, offsets, .. }: &Latent| {
            self.engine.forget();
            let problem = Problem::new(model, offsets, covariance)?;
            let state = problem.solve(
                &mut *self.engine,
                problem.start(),
                tolerance(Purpose::Report, model.rows()),
            )?;
            let (targets, noise) = problem.rows(&state.naturals);
            let (mut evidence, conditioned) = self.engine.condition(
                &problem.covariance,
                Rows {
                    targets: targets.view(),
                    noise: Some(&noise),
                },
            )?;
            problem.add_prior(&mut evidence);
            let mut solution = Solution::new(&evidence, conditioned, noise.len())?;
            solution.log_likelihood = state.bound;
            solution.pseudo_observations = Some(PseudoObservations {
                targets: &targets.column(targets.ncols() - 1) + &aview1(problem.offsets),
                noise: noise.into(),
            });
            Ok(solution)
        };
        self.latents.iter().map(solve).collect()
    }

    fn set_engine(&mut self, engine: Box<dyn Engine>) {
        self.engine = engine;
    }
}

/// Adds the gradient by the parameters of the likelihood, the transform and the mean, and by the
/// noise that is the scale of a measurement.
fn add_own_gradient(
    model: &Model,
    covariance: &Covariance,
    state: &State,
    gradient: &mut [f64],
) -> Result<()> {
    let rows = state.rows.iter().flatten().map(|row| &row.expected);
    for shift in model.shifts(&covariance.values).map_err(rejected)? {
        let by_mean: f64 = rows
            .clone()
            .zip(&shift.residuals)
            .map(|(row, slope)| row.by_mean * slope)
            .sum();
        let by_noise: f64 = rows
            .clone()
            .zip(shift.noise.iter().flatten())
            .map(|(row, slope)| row.by_noise * slope)
            .sum();
        gradient[shift.index] += shift.jacobian - by_mean + by_noise;
    }
    if let Some(index) = model.shape {
        gradient[index] += rows.clone().map(|row| row.by_shape).sum::<f64>();
    }
    if model.is_of_measurements() {
        covariance.noise().contract_variances(
            model.x.all(),
            &Vec::from_iter(rows.map(|row| row.by_noise)),
            Gradient::new(gradient),
        );
    }
    Ok(())
}
