//! From a likelihood to Gaussian rows, which any solver takes.
//!
//! An [`Inference`] joins a solver to a likelihood and a mean, as exact `regression` or
//! `variational`. Both end in a [`Solution`], which is what a posterior predicts from, and
//! `estimate` gives both a mean's unknown coefficients. A `stream` goes on from a series' solution.
//! Several outputs are learnt by their `pooled` likelihood, and predicted by their `means`.

mod acceleration;
mod consistency;
mod contract;
mod estimate;
mod means;
mod pooled;
mod pseudo_observations;
mod regression;
mod row;
mod solution;
mod stream;
mod variational;

use std::sync::Arc;

use crate::error::Result;
use crate::kernel::Covariance;
use crate::model::likelihood::Normal;
use crate::model::{LatentTargets, Model};
use crate::numeric::simd;
use crate::solver::Engine;
use crate::solver::policy::{Job, Readings, Request};
use pooled::Pooled;
use regression::Regression;
use variational::Variational;

pub(crate) use consistency::check_consistent;
pub(crate) use contract::{Doubts, Inference, Purpose, Wanted};
pub(crate) use estimate::Score;
pub(crate) use means::Means;
pub(crate) use solution::Solution;
pub(crate) use stream::Stream;

/// The inference that suits the likelihood of `model`.
pub(crate) fn inference(
    model: &Arc<Model>,
    targets: &[LatentTargets],
    engine: Box<dyn Engine>,
) -> Result<Box<dyn Inference>> {
    Ok(
        match (model.family().is_normal(), &targets[0].data.y.outputs) {
            (true, None) => Box::new(Regression::new(&targets[0], engine)?),
            (true, Some(outputs)) => Box::new(Pooled::new(&targets[0], outputs.view(), engine)?),
            (false, _) => Box::new(Variational::new(model, targets, engine)?),
        },
    )
}

/// 1/λ: what each of some `rows` says of f there. For classes and counts it is judged at their overall
/// rate.
pub(crate) fn precisions(
    model: &Model,
    targets: &LatentTargets,
    covariance: &Covariance,
    rows: &[usize],
) -> Vec<f64> {
    if model.is_of_measurements() {
        let data = targets.data.select(rows);
        let noise = covariance.row_noise(data.x.all(), data.y.noise.as_deref());
        return noise.into_iter().map(f64::recip).collect();
    }
    let y = &targets.data.y;
    let level = simd::mean(&targets.family.levels(y));
    let reading = model.reading(&covariance.values, 0.0);
    let precision = |&row: &usize| {
        let g = Normal {
            mean: level + y.log_exposure(row),
            variance: 0.0,
        };
        let density = targets.family.density();
        density.expect(targets.observed(row, reading), g).precision
    };
    rows.iter().map(precision).collect()
}

/// What that inference will bring to a solver, for the policy to choose one.
pub(crate) fn job<'a>(
    request: Request,
    model: &Model,
    targets: &'a LatentTargets,
    covariance: &'a Covariance,
) -> Job<'a> {
    let typical = || {
        let reading = model.reading(&covariance.values, 0.0);
        let density = targets.family.density();
        let alone = |row| density.alone(targets.observed(row, reading)).variance;
        targets.rows() as f64
            / (0..targets.rows())
                .map(|row| alone(row).recip())
                .sum::<f64>()
    };
    let readings = match targets.data.y.gradients {
        Some(_) => Readings::WithGradients,
        None if model.family().is_normal() => Readings::Normal,
        None => Readings::Pseudo {
            latents: model.latents,
            typical: (!model.is_of_measurements()).then(typical),
        },
    };
    Job {
        request,
        covariance,
        x: &targets.data.x,
        noise: targets.design().noise,
        readings,
    }
}
