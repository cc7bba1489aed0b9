//! Fitting the structure to a series, on the scale that suits it.

use ndarray::Array1;

use super::forecaster::Forecaster;
use super::seasons::Season;
use super::series::Series;
use super::structure::{Structure, period_name};
use super::wild::{self, WILD};
use crate::error::Result;
use crate::numeric::slices;
use crate::optim::{Lbfgs, Optimiser, Outcome, Problem};
use crate::{Curve, GaussianProcess, Mean, Objective, Posterior, Warp};

/// The nats, and those for each row, by which logarithms must beat the square root.
const HURDLE: f64 = 8.0;
const HURDLE_A_ROW: f64 = 0.25;

/// If more than this share of the readings seem wild, such jumps are part of the series.
const MOST_WILD: f64 = 0.05;

/// The most fits, with wild readings set aside after each.
const ROUNDS: u32 = 4;

/// Standardised readings this near to each other leave nothing to learn.
const EQUAL: f64 = 1e-9;

/// The allowance for learning from n rows is the factor exp(this/(n + 3)) on the variances, which
/// is what `fit` gives for four parameters.
const ALLOWANCE: f64 = 12.0;

pub(super) struct Learnt {
    pub(super) warp: Warp,
    pub(super) posterior: Posterior,
    /// The model at its learnt values, with no mean.
    plain: GaussianProcess,
    seasons: Vec<Season>,
    theta: Option<Vec<f64>>,
}

/// The model of `series`, and the rows that it sets aside, in ascending order.
pub(super) fn without_wild(
    forecaster: &Forecaster,
    series: &Series,
) -> Result<(Learnt, Vec<usize>)> {
    let most = MOST_WILD * series.rows() as f64 + 1.0;
    let mut kept = series.order();
    let mut outliers = Vec::new();
    let mut learnt = learn(forecaster, &series.select(&kept), None)?;
    for round in 1..ROUNDS {
        // Once some are set aside, only far wilder ones are worth another fit.
        let deviations = WILD * f64::from(round);
        let wild = wild::find(learnt.posterior.targets(), &learnt.surprises()?, deviations);
        if wild.is_empty() || (outliers.len() + wild.len()) as f64 > most {
            break;
        }
        outliers.extend(wild.iter().rev().map(|&place| kept.remove(place)));
        learnt = learn(forecaster, &series.select(&kept), Some(&learnt))?;
    }
    outliers.sort_unstable();
    Ok((learnt, outliers))
}

impl Learnt {
    /// Each reading's distance from what the others predict, in deviations.
    fn surprises(&self) -> Result<Array1<f64>> {
        let of = |posterior: &Posterior| {
            let others = posterior.leave_one_out()?;
            Ok((&posterior.targets() - &others.mean) / others.deviation())
        };
        let x = self.posterior.inputs();
        if x.ncols() == 1 {
            return of(&self.posterior);
        }
        // A covariate that only one row has could not be estimated without that row.
        of(&self.plain.condition(&x, &detrended(&self.posterior)?)?)
    }
}

/// The targets of `posterior`, less the effects of their covariates.
fn detrended(posterior: &Posterior) -> Result<Array1<f64>> {
    Ok(&posterior.targets() - posterior.predict_trend(&posterior.inputs())?.mean)
}

/// The model of `series`, which is in order of time. It may start from an `earlier` one with the same
/// seasons.
fn learn(forecaster: &Forecaster, series: &Series, earlier: Option<&Learnt>) -> Result<Learnt> {
    let is_amount = !forecaster.is_signed && series.y.iter().all(|&y| y >= 0.0);
    let curve = if is_amount {
        Curve::Root
    } else {
        Curve::Identity
    };
    let mut warp = Warp::standardising(curve, &series.y)?;
    let z = warp.transform(&series.y)?;
    let structure = Structure::new(forecaster, &series.x.column(0).to_vec(), &z);
    let mut gp = structure.process();
    let mean = match series.has_covariates() {
        true => Mean::linear_on(1..series.x.ncols()),
        false => Mean::Zero,
    };
    let window = series.since(structure.window_start);
    // Covariates are taken out once, under the priors' medians, so that each step filters one
    // column.
    let with_mean = gp.clone().with_mean(mean.clone());
    let targets = |warp: Warp| match warp.transform(&window.y)? {
        z if series.has_covariates() => detrended(&with_mean.condition(&window.x, &z)?),
        z => Ok(z),
    };
    let mut learnt = None;
    if !slices::are_equal(&z.to_vec(), EQUAL) {
        let earlier = earlier.filter(|earlier| earlier.seasons == structure.seasons);
        let start = earlier.and_then(|earlier| earlier.theta.as_deref());
        let mut objective = gp.objective(&window.x, &targets(warp)?)?;
        let best = optimise(&mut objective, start, &structure.seasons)?;
        let mut theta = best.point;
        let hurdle = HURDLE + HURDLE_A_ROW * window.rows() as f64;
        if is_amount
            && let Ok(logarithms) = Warp::standardising(Curve::Log, &series.y)
            && let mut other = gp.objective(&window.x, &targets(logarithms)?)?
            && let Ok(value) = other.value(&theta)
            && value + logarithms.log_jacobian(&window.y)?
                > best.value + warp.log_jacobian(&window.y)? + hurdle
        {
            theta = optimise(&mut other, Some(&theta), &structure.seasons)?.point;
            warp = logarithms;
        }
        let widening = (ALLOWANCE / (series.rows() as f64 + 3.0)).exp();
        for (name, theta) in objective.names().into_iter().zip(&theta) {
            let factor = if name.ends_with("variance") {
                widening
            } else {
                1.0
            };
            gp = gp.with_param(name, theta.exp() * factor);
        }
        learnt = Some(theta);
    }
    let posterior = gp
        .clone()
        .with_mean(mean)
        .condition(&series.x, &warp.transform(&series.y)?)?;
    Ok(Learnt {
        warp,
        posterior,
        plain: gp,
        seasons: structure.seasons,
        theta: learnt,
    })
}

/// The local optimum from the medians, or from `start` if that is higher.
fn optimise(
    objective: &mut Objective,
    start: Option<&[f64]>,
    seasons: &[Season],
) -> Result<Outcome> {
    let medians = objective.initial();
    let bounds = objective.bounds();
    let doubt = |name: &String| {
        (0..seasons.len())
            .find(|&k| *name == period_name(k))
            .map_or(1.0, |k| seasons[k].doubt)
    };
    let units = Vec::from_iter(objective.names().iter().map(doubt));
    let mut height = |theta: &[f64]| objective.value(theta).unwrap_or(f64::MIN);
    let start = start
        .filter(|start| height(start) > height(&medians))
        .unwrap_or(&medians);
    let function =
        |theta: &[f64], gradient: &mut [f64]| objective.value_and_gradient(theta, gradient);
    let optimiser = Lbfgs::new()
        .max_step(2.0)
        .value_tolerance(0.03)
        .max_iterations(60);
    optimiser.solve(
        Problem::maximise(function, start)
            .bounds(&bounds)
            .units(&units),
    )
}
