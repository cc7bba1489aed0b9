//! Starts and scales for the parameters of a mean, by Levenberg and Marquardt's method.

use ndarray::{Array1, Axis};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::guesses::{Guess, Range};
use crate::data::points::Points;
use crate::model::mean::ParametricMean;
use crate::numeric::difference::Difference;
use crate::numeric::linalg::Lower;
use crate::numeric::simd;
use crate::numeric::slices;
use crate::parameter::Parameter;

/// The starts, and the most rows and steps on which they are compared.
const STARTS: usize = 64;
const FEW_ROWS: usize = 300;
const FEW_STEPS: usize = 40;

/// The most rows and steps on which the best is refined.
const MANY_ROWS: usize = 10_000;
const MANY_STEPS: usize = 100;

/// The automatic bounds, in units.
const REACH: f64 = 1e6;

/// What the targets `y` at `x` suggest for the `parameters` of `mean`.
pub(super) fn guess(
    mean: &ParametricMean,
    parameters: &[Parameter],
    x: &Points,
    y: &[f64],
) -> Vec<Guess> {
    let points = x.all().to_rows();
    let on_at_most = |rows: usize| {
        let all = points.chunks(x.columns()).zip(y.iter().copied());
        Problem {
            mean,
            parameters,
            rows: all.step_by(y.len().div_ceil(rows)).collect(),
        }
    };
    let few = on_at_most(FEW_ROWS);
    let mut best = few.descend(parameters.iter().map(first_start).collect(), FEW_STEPS);
    let is_settled =
        |p: &Parameter| p.param.fixed || (p.param.value.is_some() && p.param.bounds.is_none());
    if !parameters.iter().all(is_settled) {
        let scales = likely_scales(x, y);
        let mut rng = StdRng::seed_from_u64(0);
        for _ in 1..STARTS {
            let start = parameters
                .iter()
                .map(|p| random_start(p, &scales, &mut rng));
            let found = few.descend(start.collect(), FEW_STEPS);
            if found.squares < 0.999 * best.squares {
                best = found;
            }
        }
    }
    let many = on_at_most(MANY_ROWS);
    let best = many.descend(best.values, MANY_STEPS);
    (0..parameters.len())
        .map(|k| many.guess(&best, k))
        .collect()
}

/// An open parameter is likely to be on the scale of y, of a coordinate, or of a rate along one.
fn likely_scales(x: &Points, y: &[f64]) -> Vec<f64> {
    let mut scales = vec![1.0, simd::mean(y), simd::variance(y).sqrt()];
    for column in (0..x.columns()).map(|c| x.column(c)) {
        let deviation = simd::variance(column).sqrt();
        let own = [simd::mean(column), deviation, deviation.recip()];
        scales.extend(own.into_iter().filter(|scale| scale.is_normal()));
    }
    scales
}

fn first_start(parameter: &Parameter) -> f64 {
    let (lower, upper) = limits(parameter);
    let middle = if is_bounded(parameter) {
        lower.midpoint(upper)
    } else {
        1.0
    };
    parameter.param.value.unwrap_or(middle).clamp(lower, upper)
}

fn random_start(parameter: &Parameter, scales: &[f64], rng: &mut StdRng) -> f64 {
    let (lower, upper) = limits(parameter);
    let scale = scales[rng.random_range(0..scales.len())];
    let value = match parameter.param.value {
        _ if is_bounded(parameter) => lower + (upper - lower) * rng.random::<f64>(),
        Some(value) => value,
        None => scale * [1.0, 1.0, -1.0, rng.random_range(0.1..3.0)][rng.random_range(0..4)],
    };
    value.clamp(lower, upper)
}

fn is_bounded(parameter: &Parameter) -> bool {
    let (lower, upper) = limits(parameter);
    upper - lower < f64::MAX / 2.0
}

/// Where a parameter may be. A prior keeps it within a few of its spreads.
fn limits(parameter: &Parameter) -> (f64, f64) {
    let param = parameter.param;
    let is_positive = parameter.is_positive();
    if let Some(value) = param.value.filter(|_| param.fixed) {
        return (value, value);
    }
    let (lower, upper) = param.bounds.unwrap_or((f64::MIN, f64::MAX));
    let lower = lower.max(if is_positive {
        f64::MIN_POSITIVE
    } else {
        f64::MIN
    });
    let upper = upper.min(f64::MAX);
    let Some(prior) = param.prior else {
        return (lower, upper);
    };
    let (mode, spread) = prior.of_theta(is_positive).bulk();
    let value = |theta: f64| if is_positive { theta.exp() } else { theta }.clamp(lower, upper);
    (value(mode - 3.0 * spread), value(mode + 3.0 * spread))
}

struct Problem<'a> {
    mean: &'a ParametricMean,
    parameters: &'a [Parameter],
    /// Each point with its target.
    rows: Vec<(&'a [f64], f64)>,
}

/// Values of the parameters, and what they leave of the targets.
struct Trial {
    values: Vec<f64>,
    errors: Vec<f64>,
    /// Their sum of squares, which is infinite where the function is not finite.
    squares: f64,
}

impl Problem<'_> {
    fn trial(&self, values: Vec<f64>) -> Trial {
        let error = |(x, y): &(&[f64], f64)| y - (self.mean.function)(x, &values);
        let errors = Vec::from_iter(self.rows.iter().map(error));
        Trial {
            squares: simd::dot(&errors, &errors).min(f64::INFINITY),
            errors,
            values,
        }
    }

    /// The derivative of the function at each row by parameter `k`, or zero where it has none.
    fn derivatives(&self, at: &Trial, k: usize) -> Vec<f64> {
        let value = at.values[k];
        let (lower, upper) = limits(&self.parameters[k]);
        let scale = if value == 0.0 {
            (upper - lower).min(1.0)
        } else {
            value.abs()
        };
        let ends = Difference::forward(value, scale, f64::EPSILON).within((lower, upper));
        let errors_at = |end: f64| {
            if end == value {
                return Array1::from(at.errors.clone());
            }
            let values = slices::with_value(&at.values, k, end);
            Array1::from(self.trial(values).errors)
        };
        let of_errors = ends.quotient(errors_at).into_iter();
        of_errors
            .map(|d| if d.is_finite() { -d } else { 0.0 })
            .collect()
    }

    /// The step that solves (JᵀJ + damping·diag JᵀJ)·δ = Jᵀe, kept within the limits.
    fn step(&self, from: &Trial, jacobian: &[Vec<f64>], damping: f64) -> Option<Trial> {
        let entry = |i: usize, j: usize| match simd::dot(&jacobian[i], &jacobian[j]) {
            0.0 if i == j => 1.0,
            product if i == j => product * (1.0 + damping),
            product => product,
        };
        let mut normal = Lower::from_fn(jacobian.len(), entry);
        normal.cholesky().ok()?;
        let mut step = Array1::from_iter(jacobian.iter().map(|by| simd::dot(by, &from.errors)));
        normal.solve_both(step.view_mut().insert_axis(Axis(1)));
        let moved = |(k, parameter): (usize, &Parameter)| {
            let (lower, upper) = limits(parameter);
            (from.values[k] + step[k]).clamp(lower, upper)
        };
        Some(self.trial(self.parameters.iter().enumerate().map(moved).collect()))
    }

    fn descend(&self, start: Vec<f64>, steps: usize) -> Trial {
        let mut best = self.trial(start);
        let mut damping = 1e-2;
        for _ in 0..steps {
            let jacobian =
                Vec::from_iter((0..best.values.len()).map(|k| self.derivatives(&best, k)));
            let before = best.squares;
            while best.squares == before && damping < 1e8 && before.is_finite() {
                match self.step(&best, &jacobian, damping) {
                    Some(next) if next.squares < before => {
                        best = next;
                        damping = (damping / 5.0).max(1e-12);
                    }
                    _ => damping *= 5.0,
                }
            }
            if best.squares >= before * (1.0 - 1e-9) {
                break;
            }
        }
        best
    }

    /// The guess for parameter `k`, whose unit moves the function by a part of the `best` errors.
    fn guess(&self, best: &Trial, k: usize) -> Guess {
        let value = best.values[k];
        let derivatives = self.derivatives(best, k);
        let (lower, upper) = limits(&self.parameters[k]);
        let unit = Some(0.3 * (best.squares / simd::dot(&derivatives, &derivatives)).sqrt())
            .filter(|unit| unit.is_normal())
            .unwrap_or(value.abs().max(1.0))
            .min(0.25 * (upper - lower))
            .max(1e-10 * value.abs())
            .max(1e-150);
        match self.parameters[k].is_positive() {
            true => Guess {
                range: Range::new(value / REACH, value, value * REACH),
                unit: (unit / value).min(1.0),
            },
            false => Guess {
                range: Range::new(value - REACH * unit, value, value + REACH * unit),
                unit,
            },
        }
    }
}
