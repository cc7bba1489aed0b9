//! The forecaster's kernel, its priors, and the one climb that fits them.

use ndarray::{Array1, Array2, s};

use super::Forecaster;
use super::scale::{Curve, Scale};
use super::seasons::{self, Season};
use crate::error::Result;
use crate::kernel::{
    Constant, DampedSlope, Linear, Matern12, Noise, Periodic, RandomWalk, Sum, Term,
};
use crate::learn::objective::Objective;
use crate::model::mean::Mean;
use crate::optim::{Lbfgs, Optimiser, Outcome, Problem};
use crate::parameter::Param;
use crate::posterior::Posterior;
use crate::process::GaussianProcess;

/// The hyperparameters are learnt from the latest rows: enough for five seasons, within these
/// limits.
const WINDOW: (usize, usize) = (1500, 10_000);

/// The nats, and those for each row, by which logarithms must beat the square root.
const HURDLE: (f64, f64) = (8.0, 0.25);

/// The allowance for learning from n rows is the factor exp(this/(n + 3)) on the variances, which
/// is what `fit` gives for four parameters.
const ALLOWANCE: f64 = 12.0;

/// The model of a standardised series, with time measured in `unit`s and readings a `step` apart.
fn process(seasons: &[Season], unit: f64, step: f64) -> GaussianProcess {
    let square = unit.powi(-2);
    let level = Constant::new().variance(Param::fixed(100.0))
        + Linear::new().variance(Param::about(0.082 * square, 1.5))
        + RandomWalk::new().variance(Param::about(0.22 / unit, 1.5))
        + DampedSlope::new()
            .variance(Param::about(0.135 * square, 1.5))
            .length_scale(Param::about(unit, 1.0));
    let mut terms = vec![level.named("level")];
    for (k, &Season { period, doubt }) in seasons.iter().enumerate() {
        // Detail far finer than the readings would only add harmonics.
        let detail =
            Param::about(1.0, 1.0).bounds((2.0 * step / period).clamp(0.2, 0.5), f64::INFINITY);
        let period = if doubt > 0.0 {
            Param::about(period, doubt)
        } else {
            Param::fixed(period)
        };
        let cycle = Periodic::new()
            .variance(Param::about(0.135, 2.0))
            .length_scale(detail)
            .period(period);
        terms.push(
            (cycle * Matern12::new().length_scale(Param::about(33.0 * unit, 1.0)))
                .named(format!("season_{k}")),
        );
    }
    terms.push(Term::new(
        Noise::new().variance(Param::about(0.05, 2.0).bounds(1e-7, f64::INFINITY)),
    ));
    GaussianProcess::new(Sum::new(terms).on_columns([0])).with_mean(Mean::Zero)
}

/// The top of the hill from the medians, or from `start` if that is higher.
fn climb(objective: &mut Objective, start: Option<&[f64]>, seasons: &[Season]) -> Result<Outcome> {
    let medians = objective.initial();
    let bounds = objective.bounds();
    let doubt = |name: &String| {
        (0..seasons.len())
            .find(|k| *name == format!("season_{k}.periodic.period"))
            .map_or(1.0, |k| seasons[k].doubt)
    };
    let units = Vec::from_iter(objective.names().iter().map(doubt));
    let mut height = |theta: &[f64]| objective.value(theta).unwrap_or(f64::MIN);
    let start = start
        .filter(|start| height(start) > height(&medians))
        .unwrap_or(&medians);
    let function = |theta: &[f64], slope: &mut [f64]| objective.value_and_gradient(theta, slope);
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

/// The posterior of the readings `y` at `x`, which is in order of time, the scale that it is on,
/// and each reading's distance from what the others predict, in deviations. The `earlier` optimum
/// for the same seasons is the start, and is replaced.
pub(super) fn fit(
    x: &Array2<f64>,
    y: &Array1<f64>,
    forecaster: &Forecaster,
    earlier: &mut Option<(Vec<Season>, Vec<f64>)>,
) -> Result<(Posterior, Scale, Array1<f64>)> {
    let n = y.len();
    let t = x.column(0).to_vec();
    let step = seasons::step(&t);
    let curves = [Curve::Root, Curve::Identity];
    let mut scale = curves
        .into_iter()
        .skip(forecaster.is_signed.into())
        .find_map(|curve| Scale::new(curve, y))
        .expect("the readings are finite");
    let seasons = match forecaster.seasons.as_deref() {
        Some(periods) => periods
            .iter()
            .filter(|&&period| period > 1.9 * step)
            .map(|&period| Season { period, doubt: 0.0 })
            .collect(),
        None => seasons::find(&t, &y.mapv(|y| scale.forward(y)), step),
    };
    let longest = seasons
        .iter()
        .fold(0.0, |longest, season| season.period.max(longest));
    let first = n.saturating_sub(((5.0 * longest / step) as usize).clamp(WINDOW.0, WINDOW.1));
    let span = t[n - 1] - t[first];
    let unit = if seasons.is_empty() {
        span / 10.0
    } else {
        longest.min(span).max(span / 40.0)
    }
    .max(step);
    let mut gp = process(&seasons, unit, step);
    let mean = if x.ncols() > 1 {
        Mean::linear_on(1..x.ncols())
    } else {
        Mean::Zero
    };

    let recent = x.slice(s![first.., ..]).to_owned();
    let latest = y.slice(s![first..]).to_owned();
    // Covariates are taken out once, under the priors' medians, so that each step filters one
    // column.
    let with_mean = gp.clone().with_mean(mean.clone());
    let on = |scale: Scale| -> Result<_> {
        let z = latest.mapv(|y| scale.forward(y));
        Ok(if x.ncols() > 1 {
            &z - with_mean
                .condition(&recent, &z)?
                .predict_trend(&recent)?
                .mean
        } else {
            z
        })
    };
    if y.iter()
        .any(|&other| scale.forward(other) - scale.forward(y[0]) != 0.0)
    {
        let start = earlier
            .take()
            .filter(|(known, _)| *known == seasons)
            .map(|(_, theta)| theta);
        let mut objective = gp.objective(&recent, &on(scale)?)?;
        let Outcome {
            point: mut theta,
            value,
            ..
        } = climb(&mut objective, start.as_deref(), &seasons)?;
        let needed = value + scale.jacobian(&latest) + HURDLE.0 + HURDLE.1 * latest.len() as f64;
        if let Some(logarithms) = Scale::new(Curve::Log, y).filter(|_| !forecaster.is_signed)
            && let mut other = gp.objective(&recent, &on(logarithms)?)?
            && let Ok(value) = other.value(&theta)
            && value + logarithms.jacobian(&latest) > needed
        {
            theta = climb(&mut other, Some(&theta), &seasons)?.point;
            scale = logarithms;
        }
        let widening = (ALLOWANCE / (n as f64 + 3.0)).exp();
        *earlier = Some((seasons, theta.clone()));
        for (name, theta) in objective.names().into_iter().zip(theta) {
            let factor = if name.ends_with("variance") {
                widening
            } else {
                1.0
            };
            gp = gp.with_param(name, theta.exp() * factor);
        }
    }
    let z = y.mapv(|y| scale.forward(y));
    let posterior = gp.clone().with_mean(mean).condition(x, &z)?;
    // A covariate that only one row has could not be estimated without that row.
    let rest = (x.ncols() > 1)
        .then(|| gp.condition(x, &(&z - posterior.predict_trend(x)?.mean)))
        .transpose()?;
    let plain = rest.as_ref().unwrap_or(&posterior);
    let others = plain.leave_one_out()?;
    let surprises = (&plain.targets() - &others.mean) / others.deviation();
    Ok((posterior, scale, surprises))
}
