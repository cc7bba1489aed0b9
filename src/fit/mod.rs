//! The search for hyperparameters.
//!
//! `space` sorts the free parameters by what they do, `starts` proposes candidates, `moves` and
//! `columns` propose changes to an optimum, and `search` scores and climbs them. On large data `stages`
//! does all that on a subset, and carries the best optima up to the whole. `inducing` then
//! moves the points of a sparse solver.

mod columns;
mod diagnostics;
mod inducing;
mod local;
mod moves;
mod options;
mod periodogram;
mod refit;
mod search;
mod space;
mod stages;
mod starts;
mod subsets;

pub use options::{FitOptions, Starts};

use crate::error::{Error, Result};
use crate::inference::{self, check_consistent};
use crate::kernel::Jitter;
use crate::model::Model;
use crate::objective::{Automatic, Objective, Packer};
use crate::optim::Stop;
use crate::posterior::Posterior;
use crate::report::FitReport;
use local::{Candidate, LocalSearch};
use space::Space;

pub(crate) fn fit(model: Model, options: FitOptions) -> Result<Posterior> {
    fit_from(model, None, options)
}

/// Fits `model`, with any `values` in place of its initial ones.
fn fit_from(model: Model, values: Option<&[f64]>, mut options: FitOptions) -> Result<Posterior> {
    let automatic = Automatic::new(&model)?;
    let mut packer = Packer::new(&automatic);
    if let Some(values) = values {
        packer.start_from(values, &model.parameters);
    }
    let initial = packer.initial();
    let mut objective = Objective::around(model.clone(), packer.clone(), &initial)?;
    check_consistent(&model, &objective.covariance(&initial)?)?;

    let starts = std::mem::take(&mut options.starts);
    let space = Space::new(&automatic, &packer, &model);
    let mut local = LocalSearch::new(options, &space);
    let is_explained = model.is_explained(&automatic.residuals);
    let best = match starts {
        _ if initial.is_empty() || is_explained => None,
        Starts::Screened => stages::search(&mut local, &mut objective, &automatic)?,
        Starts::Initial => from_each(&mut local, &mut objective, std::slice::from_ref(&initial))?,
        Starts::At(starts) => from_each(&mut local, &mut objective, &starts)?,
    };
    let mut best = best.unwrap_or(Candidate {
        theta: initial,
        value: f64::NEG_INFINITY,
        stop: Stop::Converged,
    });

    objective.jitter = Jitter::default();
    objective.replan(&best.theta)?;
    if !is_explained {
        best = inducing::learn(&mut local, &mut objective, &automatic, best)?;
    }
    let Candidate { theta, stop, .. } = best;
    let mut posterior = objective.posterior(&theta)?;
    let gain = posterior.log_marginal_likelihood() - inference::noise_alone(&model)?;
    posterior.report = Some(FitReport {
        stop: if local.is_stopped {
            Stop::Observer
        } else {
            stop
        },
        evaluations: local.evaluations + 1,
        active_bounds: diagnostics::active_bounds(&objective, &theta),
        jitter: posterior.jitter(),
        no_better_than_noise: gain < diagnostics::MEANINGFUL,
        lower_bound: objective.plan.is_lower_bound(),
        names: objective.names(),
        history: local.history,
    });
    Ok(posterior)
}

/// The best of one whole run from each start.
fn from_each(
    local: &mut LocalSearch,
    objective: &mut Objective,
    starts: &[Vec<f64>],
) -> Result<Option<Candidate>> {
    if starts.is_empty() {
        return Err(Error::argument("starts", "is empty", "give at least one"));
    }
    for start in starts {
        objective.packer.unpack(start)?;
    }
    local::steady_jitter(objective)?;
    let mut optima = Vec::new();
    for start in starts {
        objective.replan(start)?;
        let Some(mut optimum) = local.climb(objective, start, &[])? else {
            continue;
        };
        // An approximation that suited the start may not suit where the run ended.
        if objective.replan(&optimum.theta)? && !objective.plan.is_exact() {
            optimum = (local.climb(objective, &optimum.theta, &[])?).unwrap_or(optimum);
        }
        optima.push(optimum);
    }
    let best = optima
        .into_iter()
        .max_by(|a, b| a.value.total_cmp(&b.value));
    best.map(Some).ok_or_else(|| local.failure())
}
