//! The forecaster's kernel, its priors, and the one climb that fits them.

use ndarray::{Array1, Array2, s};

use super::scale::{Curve, Scale};
use super::seasons::{self, Season};
use crate::error::Result;
use crate::kernel::{
    Constant, DampedSlope, Linear, Matern12, Noise, Periodic, RandomWalk, Sum, Term,
};
use crate::mean::Mean;
use crate::optim::{Lbfgs, Optimiser, Problem};
use crate::param::Param;
use crate::posterior::Posterior;
use crate::prior::Prior;
use crate::process::GaussianProcess;

/// The hyperparameters are learnt from the latest rows: enough for five seasons, within these
/// limits.
const WINDOW: (usize, usize) = (1500, 10_000);

/// The nats, and those for each row, by which logarithms must beat the square root.
const HURDLE: (f64, f64) = (8.0, 0.25);

/// The allowance for learning from n rows is the factor exp(this/(n + 3)) on the variances, as in
/// `fit`.
const ALLOWANCE: f64 = 12.0;

/// A parameter whose logarithm in this `unit` is normal. It starts from its median.
fn about(mean: f64, deviation: f64, unit: f64) -> Param {
    Param::new(mean.exp() * unit).prior(Prior::log_normal(mean + unit.ln(), deviation))
}

/// The model of a standardised series, with time measured in `unit`s and readings a `step` apart.
fn process(seasons: &[Season], unit: f64, step: f64) -> GaussianProcess {
    let square = unit.powi(-2);
    let level = Constant::new().variance(Param::fixed(100.0))
        + Linear::new().variance(about(-2.5, 1.5, square))
        + RandomWalk::new().variance(about(-1.5, 1.5, unit.recip()))
        + DampedSlope::new()
            .variance(about(-2.0, 1.5, square))
            .length_scale(about(0.0, 1.0, unit));
    let mut terms = vec![level.named("level")];
    for (k, &Season { period, doubt }) in seasons.iter().enumerate() {
        // Detail far finer than the readings would only add harmonics.
        let detail =
            about(0.0, 1.0, 1.0).bounds((2.0 * step / period).clamp(0.2, 0.5), f64::INFINITY);
        let period = if doubt > 0.0 {
            about(0.0, doubt, period)
        } else {
            Param::fixed(period)
        };
        let cycle = Periodic::new()
            .variance(about(-2.0, 2.0, 1.0))
            .length_scale(detail)
            .period(period);
        terms.push(
            (cycle * Matern12::new().length_scale(about(3.5, 1.0, unit)))
                .named(format!("season_{k}")),
        );
    }
    terms.push(Term::new(
        Noise::new().variance(about(-3.0, 2.0, 1.0).bounds(1e-7, f64::INFINITY)),
    ));
    GaussianProcess::new(Sum::new(terms).on_columns([0])).with_mean(Mean::Zero)
}

/// The top of the hill from the medians, or from `start` if that is higher, and its height.
fn climb(
    gp: &GaussianProcess,
    x: &Array2<f64>,
    z: &Array1<f64>,
    start: Option<&[f64]>,
    seasons: &[Season],
) -> Result<(Vec<f64>, f64)> {
    let mut objective = gp.objective(x, z)?;
    let medians = objective.initial();
    let doubt = |name: &str| {
        (0..seasons.len())
            .find(|k| name == format!("season_{k}.periodic.period"))
            .map_or(1.0, |k| seasons[k].doubt)
    };
    let units = Array1::from_iter(objective.names().iter().map(|name| doubt(name)));
    let bounds = Vec::from_iter(
        objective
            .bounds()
            .iter()
            .zip(&units)
            .map(|((lower, upper), unit)| (lower / unit, upper / unit)),
    );
    let mut height = |theta: &[f64]| objective.value(theta).unwrap_or(f64::MIN);
    let start = start
        .filter(|start| height(start) > height(&medians))
        .map_or(medians.clone(), <[f64]>::to_vec);
    let start = Array1::from(start) / &units;
    let start = Vec::from_iter(
        start
            .iter()
            .zip(&bounds)
            .map(|(z, &(lower, upper))| z.clamp(lower, upper)),
    );
    let function = |point: &[f64], gradient: &mut [f64]| {
        let value =
            objective.value_and_gradient(&(&ndarray::aview1(point) * &units).to_vec(), gradient)?;
        gradient
            .iter_mut()
            .zip(&units)
            .for_each(|(slope, unit)| *slope *= unit);
        Ok(value)
    };
    let best = Lbfgs::new()
        .max_step(2.0)
        .value_tolerance(0.03)
        .max_iterations(60)
        .solve(Problem::maximise(function, &start).bounds(&bounds))?;
    Ok(((Array1::from(best.point) * units).to_vec(), best.value))
}

/// The posterior of the readings `y` at `x`, which is in order of time, and the scale that it is
/// on. The `earlier` optimum for the same seasons is the start, and is replaced.
pub(super) fn fit(
    x: &Array2<f64>,
    y: &Array1<f64>,
    given: Option<&[f64]>,
    earlier: &mut Option<(Vec<Season>, Vec<f64>)>,
) -> Result<(Posterior, Scale)> {
    let (n, t) = (y.len(), x.column(0).to_vec());
    let (step, curves) = (seasons::step(&t), [Curve::Root, Curve::Identity]);
    let mut scale = curves
        .into_iter()
        .find_map(|curve| Scale::new(curve, y))
        .expect("the readings are finite");
    let seasons = match given {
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

    let (recent, latest) = (
        x.slice(s![first.., ..]).to_owned(),
        y.slice(s![first..]).to_owned(),
    );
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
        let (mut theta, value) = climb(&gp, &recent, &on(scale)?, start.as_deref(), &seasons)?;
        let needed = value + scale.jacobian(&latest) + HURDLE.0 + HURDLE.1 * latest.len() as f64;
        if let Some(logarithms) = Scale::new(Curve::Log, y)
            && let z = on(logarithms)?
            && let Ok(value) = gp.objective(&recent, &z)?.value(&theta)
            && value + logarithms.jacobian(&latest) > needed
        {
            (theta, scale) = (
                climb(&gp, &recent, &z, Some(&theta), &seasons)?.0,
                logarithms,
            );
        }
        let widening = (ALLOWANCE / (n as f64 + 3.0)).exp();
        *earlier = Some((seasons, theta.clone()));
        for (name, theta) in gp
            .objective(&recent, &latest)?
            .names()
            .into_iter()
            .zip(theta)
        {
            let factor = if name.ends_with("variance") {
                widening
            } else {
                1.0
            };
            gp = gp.with_param(name, theta.exp() * factor);
        }
    }
    Ok((
        gp.with_mean(mean)
            .condition(x, &y.mapv(|y| scale.forward(y)))?,
        scale,
    ))
}
