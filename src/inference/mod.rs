//! From a likelihood to Gaussian rows, which any solver takes.
//!
//! An [`Inference`] joins a solver to a likelihood and a mean, as exact `regression` or
//! `variational`. Both end in a [`Solution`], which is what a posterior predicts from, and
//! `estimate` gives both a mean's unknown coefficients.

mod acceleration;
mod consistency;
mod contract;
mod estimate;
mod pseudo_observations;
mod regression;
mod row;
mod solution;
mod variational;

use std::sync::Arc;

use crate::error::Result;
use crate::kernel::Covariance;
use crate::model::{LatentTargets, Model};
use crate::solver::Engine;
use crate::solver::Plan;
use crate::solver::policy::{Readings, Request};
use regression::Regression;
use variational::Variational;

pub(crate) use consistency::check_consistent;
pub(crate) use contract::{Inference, Purpose, Wanted};
pub(crate) use estimate::Score;
pub(crate) use solution::Solution;

/// The inference that suits the likelihood of `model`.
pub(crate) fn inference(
    model: &Arc<Model>,
    targets: &[LatentTargets],
    engine: Box<dyn Engine>,
) -> Result<Box<dyn Inference>> {
    Ok(match model.family().is_normal() {
        true => Box::new(Regression::new(&targets[0], engine)?),
        false => Box::new(Variational::new(model, targets, engine)?),
    })
}

/// Tells the policy what rows that inference will bring, and returns its plan for them.
pub(crate) fn plan(
    request: Request,
    model: &Model,
    targets: &LatentTargets,
    covariance: &Covariance,
    earlier: Option<&Plan>,
) -> Result<Plan> {
    // The variance of what each class or count says of its own latent value.
    let noise = || {
        let reading = model.reading(&covariance.values, 0.0);
        let alone = |row| {
            targets
                .family
                .density()
                .alone(targets.observed(row, reading))
        };
        let variances = (0..targets.rows()).map(|row| alone(row).variance);
        (!model.is_of_measurements()).then(|| variances.collect())
    };
    let readings = match targets.data.y.gradients {
        Some(_) => Readings::WithGradients,
        None if model.family().is_normal() => Readings::Normal,
        None => Readings::Pseudo {
            latents: model.latents,
            noise: &noise,
        },
    };
    request.plan(covariance, targets.design(), readings, earlier)
}
