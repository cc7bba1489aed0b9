//! From a likelihood to Gaussian rows, which any solver takes.
//!
//! An [`Inference`] joins a solver to a likelihood and a mean, as exact `regression` or
//! `variational`. Both end in a [`Solution`], which is what a posterior predicts from, and
//! `estimate` gives both a mean's unknown coefficients.

mod acceleration;
mod contract;
mod estimate;
mod pseudo_observations;
mod regression;
mod row;
mod solution;
mod variational;

use crate::error::{Error, Result};
use crate::kernel::Covariance;
use crate::model::Model;
use crate::model::settings::Settings;
use crate::solver::Design;
use crate::solver::Solver;
use crate::solver::{self, Engine, Plan};
use regression::Regression;
use variational::Variational;

pub(crate) use contract::{Inference, Purpose};
pub(crate) use estimate::Score;
pub(crate) use regression::check_consistent;
pub(crate) use solution::Solution;

/// The most rows that `Solver::Auto` takes exactly, where each evaluation takes many
/// factorisations.
const MOST_PSEUDO_OBSERVATIONS: usize = 5000;

/// The inference that suits the likelihood of `model`.
pub(crate) fn inference(model: &Model, plan: &Plan) -> Result<Box<dyn Inference>> {
    let engine = engine(model, plan)?;
    Ok(match model.family().is_normal() {
        true => Box::new(Regression::new(model, engine)?),
        false => Box::new(Variational::new(model, engine)?),
    })
}

/// The engine that follows `plan`, if a solution for each latent function fits in memory.
pub(crate) fn engine(model: &Model, plan: &Plan) -> Result<Box<dyn Engine>> {
    let count = model.latents().len();
    let limit = model.settings.memory_limit;
    if count > 1 && *plan == Plan::Dense {
        let what = || {
            format!(
                "the dense solver on {} points in {count} classes",
                model.rows()
            )
        };
        limit.check(
            (model.rows(), model.rows().saturating_mul(count)),
            what,
            "use `Solver::vecchia` or `Solver::sparse`",
        )?;
    }
    if model.y.gradients.is_some() {
        return solver::with_gradients(&model.x, limit);
    }
    plan.engine(&model.x, limit)
}

/// The plan that suits these hyperparameters. The inducing points of an `earlier` one stay.
pub(crate) fn plan(model: &Model, covariance: &Covariance, earlier: Option<&Plan>) -> Result<Plan> {
    let Settings {
        solver,
        memory_limit,
        mut most_exact,
        ..
    } = model.settings;
    if !model.family().is_normal() {
        most_exact = Some(MOST_PSEUDO_OBSERVATIONS.min(memory_limit.side(model.latents().len())));
    }
    if model.y.gradients.is_some() {
        covariance.slope_variance(&model.x.block(0..1).to_rows(), 0, "observing gradients")?;
        return match solver {
            Solver::Auto | Solver::Dense => Ok(Plan::Dense),
            _ => Err(Error::unsupported(
                "only the dense solver takes gradients",
                "use `Solver::Auto`, or leave them out",
            )),
        };
    }
    // Pseudo-observations always have some noise.
    let pseudo_observation = (!model.family().is_normal()).then(|| vec![1.0; model.rows()]);
    let design = pseudo_observation
        .as_deref()
        .map_or(model.design(), |noise| Design::new(&model.x, Some(noise)));
    let plan = match earlier {
        Some(plan) => plan.carried_to(solver, covariance, design, (memory_limit, most_exact))?,
        None => Plan::choose(solver, covariance, design, (memory_limit, most_exact))?,
    };
    let (Plan::Vecchia(plan), Some(_)) = (&plan, pseudo_observation) else {
        return Ok(plan);
    };
    let mut plan = plan.clone();
    if solver == Solver::Auto {
        let noise =
            (!model.is_of_measurements()).then(|| vagueness(&model.latents()[0], covariance));
        plan = plan.sized(
            covariance,
            Design::new(&model.x, noise.as_deref()),
            memory_limit,
        )?;
    }
    Ok(Plan::Vecchia(plan.for_noisy_rows()))
}

/// The variance of what each class or count says of its own latent value.
fn vagueness(model: &Model, covariance: &Covariance) -> Vec<f64> {
    let reading = |row: usize| model.reading_of(row, &covariance.values, 0.0);
    (0..model.rows())
        .map(|row| model.family().density().alone(reading(row)).variance)
        .collect()
}

/// The log likelihood of the mean with no signal around it. Normal noise is at its best, and any
/// other as in `covariance`.
pub(crate) fn noise_alone(model: &Model, covariance: &Covariance) -> Result<f64> {
    if model.family().is_normal() {
        let moved = model.moved_to(&covariance.values)?;
        let model = moved.as_ref().unwrap_or(model);
        return Ok(regression::noise_alone(model)?
            + regression::slopes_alone(model)
            + model.jacobian);
    }
    let mut inference = inference(model, &Plan::StateSpace)?;
    Ok(inference
        .evaluate(&covariance.without_signal(), Purpose::Optimise, None)?
        .log_likelihood)
}
