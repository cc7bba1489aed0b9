//! A whole fit.

use super::local::{self, Candidate, LocalSearch};
use super::options::{FitOptions, Starts};
use super::space::Space;
use super::{copies, diagnostics, floor, inducing, stages, twins, widening};
use crate::error::{Error, Result};
use crate::inference::{self, check_consistent};
use crate::kernel::Jitter;
use crate::learn::objective::{Automatic, Objective, Packer};
use crate::model::Model;
use crate::numeric::linalg::Lower;
use crate::numeric::simd;
use crate::optim::Stop;
use crate::posterior::Posterior;
use crate::posterior::report::FitReport;

/// Fits `model`, with the values of any `earlier` posterior as a start.
pub(crate) fn fit(
    model: Model,
    earlier: Option<&Posterior>,
    options: FitOptions,
) -> Result<Posterior> {
    let is_plain = options.is_plain;
    let learnt_from = learnt_from(&model, is_plain);
    let automatic = Automatic::new(&learnt_from)?;
    let Found {
        mut local,
        mut objective,
        optima,
    } = search(&learnt_from, &automatic, earlier, options, 0.0)?;

    let mut report = FitReport {
        stop: Stop::Converged,
        evaluations: 0,
        active_bounds: Vec::new(),
        jitter: 0.0,
        no_better_than_noise: true,
        undetermined: Vec::new(),
        widening: 1.0,
        lower_bound: false,
        names: objective.names(),
        history: Vec::new(),
    };
    let mut theta = objective.initial();
    if let Some(best) = optima.first() {
        theta.clone_from(&best.theta);
        report.stop = best.stop;
        report.active_bounds = diagnostics::active_bounds(&objective, &theta);
        report.no_better_than_noise =
            diagnostics::is_no_better_than_noise(&mut objective, &local.space, best)?;
        if let Some(hessian) = hessian(&mut local, &mut objective, &automatic, &theta)? {
            report.undetermined =
                diagnostics::undetermined(&mut local, &mut objective, best, &hessian)?;
            if !is_plain && !local.space.is_latent && !local.space.amplitudes.is_empty() {
                report.widening = widening::factor(&learnt_from, &hessian)?;
                local.space.scale_amplitudes(&mut theta, report.widening);
            }
        }
    }

    let mut posterior = conclude(model, objective, &theta)?;
    // A search that was stopped may have a value only for a subset.
    if (optima.is_empty() || local.is_stopped) && !learnt_from.is_explained(&automatic.residuals) {
        let gain = posterior.log_marginal_likelihood()
            - inference::noise_alone(&posterior.model, &posterior.covariance)?;
        report.no_better_than_noise = gain < diagnostics::MEANINGFUL;
    }
    posterior.report = Some(FitReport {
        stop: if local.is_stopped {
            Stop::Observer
        } else {
            report.stop
        },
        evaluations: local.evaluations + 1,
        jitter: posterior.jitter(),
        lower_bound: posterior.is_lower_bound(),
        history: local.history,
        ..report
    });
    Ok(posterior)
}

/// What the search for `model` sees: no copied rows, and on many an approximation.
pub(super) fn learnt_from(model: &Model, is_plain: bool) -> Model {
    let originals = if is_plain {
        None
    } else {
        copies::originals(model)
    };
    let mut learnt_from = originals.map_or(model.clone(), |rows| model.select(&rows));
    learnt_from.settings.most_exact = stages::most_exact(model, is_plain);
    learnt_from
}

/// The posterior of `model` at `theta`, given the `objective` that it was learnt on.
pub(super) fn conclude(model: Model, mut objective: Objective, theta: &[f64]) -> Result<Posterior> {
    objective.jitter = Jitter::default();
    if objective.model.rows() == model.rows() && objective.model.settings.most_exact.is_none() {
        return objective.posterior(theta);
    }
    let covariance = objective.covariance(theta)?;
    let plan = inference::plan(&model, &covariance, Some(&objective.plan))?;
    drop(objective);
    Posterior::afresh(model, covariance, plan)
}

/// The posterior density of `model` under the default priors, and its distinct modes within
/// `margin` nats of the highest.
#[cfg(feature = "mcmc")]
pub(crate) fn modes(model: &Model, margin: f64) -> Result<(Objective, Vec<Vec<f64>>)> {
    let model = copies::originals(model).map_or(model.clone(), |rows| model.select(&rows));
    let Found {
        local,
        objective,
        optima,
    } = search(
        &model,
        &Automatic::new(&model)?,
        None,
        FitOptions::new(),
        margin,
    )?;
    let mut modes = vec![
        optima
            .first()
            .map_or(objective.initial(), |best| best.theta.clone()),
    ];
    for other in optima
        .iter()
        .take_while(|other| other.value > optima[0].value - margin)
    {
        if modes
            .iter()
            .all(|mode| local.space.distance(mode, &other.theta) > 0.3)
        {
            modes.push(other.theta.clone());
        }
    }
    Ok((objective, modes))
}

/// The end of a search.
pub(super) struct Found<'a> {
    pub(super) local: LocalSearch<'a>,
    /// On the plan that suits the best optimum.
    pub(super) objective: Objective,
    /// The best first, or none if there was nothing to learn.
    pub(super) optima: Vec<Candidate>,
}

pub(super) fn search<'a>(
    model: &Model,
    automatic: &Automatic,
    earlier: Option<&Posterior>,
    mut options: FitOptions<'a>,
    margin: f64,
) -> Result<Found<'a>> {
    if let Some(name) = model.expression.idle_factor() {
        let problem =
            "multiplies only noise, where it has no effect: its k(x, x) is the same everywhere";
        return Err(Error::argument(
            name,
            problem,
            "for noise that changes with the input use `Noise::varying()`, and otherwise `Noise::new()` alone",
        ));
    }
    let packer = Packer::for_learning(automatic, !options.is_plain);
    let space = Space::new(automatic, &packer, model);
    let warm = earlier.map(|earlier| {
        let mut theta = packer.pack(&earlier.covariance.values);
        let widening = earlier.report().map_or(1.0, |report| report.widening);
        space.scale_amplitudes(&mut theta, widening.recip());
        theta
    });
    let start = warm.clone().unwrap_or_else(|| packer.initial());
    let mut objective = Objective::around(model.clone(), packer.clone(), &start)?;
    check_consistent(model, &objective.covariance(&start)?)?;
    let starts = std::mem::take(&mut options.starts);
    let mut local = LocalSearch::new(options, space);
    local.margin = margin;

    let is_explained = model.is_explained(&automatic.residuals);
    let mut optima = match starts {
        _ if start.is_empty() || is_explained => Vec::new(),
        Starts::Screened => stages::search(&mut local, &mut objective, automatic, warm.as_deref())?,
        Starts::Initial => from_each(&mut local, &mut objective, std::slice::from_ref(&start))?,
        Starts::At(starts) => from_each(&mut local, &mut objective, &starts)?,
    };
    if let Some(best) = optima.first_mut() {
        objective.replan(&best.theta)?;
        *best = inducing::learn(&mut local, &mut objective, automatic, best.clone())?;
        *best = floor::look_below(&mut local, &mut objective, best.clone())?;
    } else if start.is_empty() {
        let nothing = Candidate {
            theta: start,
            value: 0.0,
            stop: Stop::Converged,
        };
        inducing::learn(&mut local, &mut objective, automatic, nothing)?;
    }
    for optimum in &mut optima {
        twins::order(model, &local.space, &mut optimum.theta);
    }
    Ok(Found {
        local,
        objective,
        optima,
    })
}

/// The Hessian of the log likelihood. On large data it is scaled up from a subset's.
fn hessian(
    local: &mut LocalSearch,
    whole: &mut Objective,
    automatic: &Automatic,
    theta: &[f64],
) -> Result<Option<Lower>> {
    if local.is_stopped {
        return Ok(None);
    }
    let Some(mut part) = stages::small(whole, automatic, theta)? else {
        return local.hessian(whole, theta);
    };
    let mut hessian = local.hessian(&mut part, theta)?;
    if let Some(hessian) = &mut hessian {
        simd::scale(
            hessian.as_mut_slice(),
            whole.model.rows() as f64 / part.model.rows() as f64,
        );
    }
    Ok(hessian)
}

/// The end of one whole run from each start, the best first.
fn from_each(
    local: &mut LocalSearch,
    objective: &mut Objective,
    starts: &[Vec<f64>],
) -> Result<Vec<Candidate>> {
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
        let Some(mut optimum) = local.optimise(objective, start, &[])? else {
            continue;
        };
        // An approximation that suited the start may not suit where the run ended.
        if objective.replan(&optimum.theta)? && !objective.plan.is_exact() {
            optimum = (local.optimise(objective, &optimum.theta, &[])?).unwrap_or(optimum);
        }
        optima.push(optimum);
    }
    optima.sort_by(|a, b| b.value.total_cmp(&a.value));
    match optima.is_empty() {
        true => Err(local.failure()),
        false => Ok(optima),
    }
}
