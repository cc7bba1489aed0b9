//! From a likelihood to Gaussian rows, which any solver takes.
//!
//! An [`Inference`] joins a solver to a likelihood and a mean, as `regression` or `laplace`. Both
//! end in a [`Solution`], which is what a posterior predicts from, and `estimate` gives both a
//! mean's unknown coefficients.

mod contract;
mod estimate;
mod laplace;
mod regression;
mod solution;

use crate::error::{Error, Result};
use crate::kernel::Covariance;
use crate::model::Model;
use crate::settings::{Settings, Solver};
use crate::solver::Plan;
use laplace::Laplace;
use regression::Regression;

pub(crate) use contract::{Coefficients, Inference};
pub(crate) use estimate::Score;
pub(crate) use regression::check_consistent;
pub(crate) use solution::Solution;

/// The inference that suits the likelihood of `model`.
pub(crate) fn inference(model: &Model, plan: &Plan) -> Result<Box<dyn Inference>> {
    Ok(match model.family().link() {
        None => Box::new(Regression::new(model, plan)?),
        Some(link) => Box::new(Laplace::new(model, link)?),
    })
}

/// The plan that suits these hyperparameters. The inducing points of an `earlier` one stay.
pub(crate) fn plan(model: &Model, covariance: &Covariance, earlier: Option<&Plan>) -> Result<Plan> {
    let Settings {
        likelihood,
        solver,
        memory_limit,
        ..
    } = model.settings;
    match (solver, earlier) {
        (Solver::Auto | Solver::Dense, _) if !model.family().is_normal() => Ok(Plan::Dense),
        _ if !model.family().is_normal() => {
            let what = format!("`Likelihood::{likelihood:?}` needs the dense solver");
            Err(Error::unsupported(
                what,
                "use `Solver::Dense` or `Solver::Auto`",
            ))
        }
        (_, Some(plan)) => plan.carried_to(solver, covariance, model.design(), memory_limit),
        (_, None) => Plan::choose(solver, covariance, model.design(), memory_limit),
    }
}

/// The greatest log likelihood of the mean with no process around it.
pub(crate) fn noise_alone(model: &Model) -> Result<f64> {
    match model.family().link() {
        None => regression::noise_alone(model),
        Some(link) => Laplace::new(model, link)?.mean_alone(),
    }
}
