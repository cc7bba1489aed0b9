//! Starts and scales for the parameters of a mean, by Levenberg and Marquardt's method.

use ndarray::{Array1, Axis};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::ParametricMean;
use crate::data::points::Points;
use crate::numeric::linalg::Lower;
use crate::numeric::simd;
use crate::parameter::{Guess, Parameter};

/// The starts, the most rows that they are compared on, and the most that the best is refined on.
const STARTS: usize = 64;
const ROWS: [usize; 2] = [300, 10_000];

/// The automatic bounds, in units.
const REACH: f64 = 1e6;

struct Problem<'a> {
    mean: &'a ParametricMean,
    parameters: &'a [Parameter],
    rows: Vec<(&'a [f64], f64)>,
}

/// Where a parameter may be. A prior keeps it within a few of its spreads.
fn limits(parameter: &Parameter) -> (f64, f64) {
    let param = parameter.param;
    let least = if parameter.is_positive() {
        f64::MIN_POSITIVE
    } else {
        f64::MIN
    };
    if let Some(value) = param.value.filter(|_| param.fixed) {
        return (value, value);
    }
    let (lower, upper) = param.bounds.map_or((least, f64::MAX), |(lower, upper)| {
        (lower.max(least), upper.min(f64::MAX))
    });
    let Some((mode, spread)) = param
        .prior
        .map(|prior| prior.of_theta(parameter.is_positive()).bulk())
    else {
        return (lower, upper);
    };
    let value = |theta: f64| {
        if parameter.is_positive() {
            theta.exp()
        } else {
            theta
        }
        .clamp(lower, upper)
    };
    (value(mode - 3.0 * spread), value(mode + 3.0 * spread))
}

impl Problem<'_> {
    /// The errors and their sum of squares, which is infinite where the function is not finite.
    fn errors(&self, values: &[f64]) -> (Vec<f64>, f64) {
        let errors = Vec::from_iter(
            self.rows
                .iter()
                .map(|(x, y)| y - (self.mean.function)(x, values)),
        );
        let squares = simd::dot(&errors, &errors);
        (errors, squares.min(f64::INFINITY))
    }

    /// The derivative of the function at each row by parameter `k`, where it leaves these `errors`.
    fn slopes(&self, values: &[f64], errors: &[f64], k: usize) -> Vec<f64> {
        let (lower, upper) = limits(&self.parameters[k]);
        let mut moved = values.to_vec();
        let step = 1e-8
            * if values[k] == 0.0 {
                (upper - lower).min(1.0)
            } else {
                values[k].abs()
            };
        moved[k] = if values[k] + step <= upper {
            values[k] + step
        } else {
            (values[k] - step).max(lower)
        };
        let slope = |(error, after): (&f64, f64)| {
            Some((error - after) / (moved[k] - values[k])).filter(|slope| slope.is_finite())
        };
        errors
            .iter()
            .zip(self.errors(&moved).0)
            .map(|pair| slope(pair).unwrap_or(0.0))
            .collect()
    }

    fn descend(&self, mut values: Vec<f64>, steps: usize) -> (Vec<f64>, f64) {
        let (mut errors, mut squares) = self.errors(&values);
        let mut damping = 1e-2;
        for _ in 0..steps {
            let slopes =
                Vec::from_iter((0..values.len()).map(|k| self.slopes(&values, &errors, k)));
            let before = squares;
            while squares == before && damping < 1e8 && squares.is_finite() {
                let entry = |i: usize, j: usize| {
                    let product = simd::dot(&slopes[i], &slopes[j]);
                    if i == j {
                        product * (1.0 + damping) + f64::from(product == 0.0)
                    } else {
                        product
                    }
                };
                let mut normal = Lower::from_fn(values.len(), entry);
                let mut step =
                    Array1::from_iter(slopes.iter().map(|slopes| simd::dot(slopes, &errors)));
                damping *= 5.0;
                if normal.cholesky().is_err() {
                    continue;
                }
                normal.solve(step.view_mut().insert_axis(Axis(1)));
                normal.solve_transposed(step.view_mut().insert_axis(Axis(1)));
                let each = (step + Array1::from(values.clone()))
                    .into_iter()
                    .zip(self.parameters.iter().map(limits));
                let moved =
                    Vec::from_iter(each.map(|(value, (lower, upper))| value.clamp(lower, upper)));
                let after = self.errors(&moved);
                if after.1 < squares {
                    values = moved;
                    (errors, squares) = after;
                    damping = (damping / 25.0).max(1e-12);
                }
            }
            if squares >= before * (1.0 - 1e-9) {
                break;
            }
        }
        (values, squares)
    }
}

impl ParametricMean {
    /// What the targets `y` at `x` suggest for its `parameters`.
    pub(crate) fn guess(&self, parameters: &[Parameter], x: &Points, y: &[f64]) -> Vec<Guess> {
        let points = x.all().to_rows();
        let [few, many] = ROWS.map(|most| Problem {
            mean: self,
            parameters,
            rows: points
                .chunks(x.columns())
                .zip(y.iter().copied())
                .step_by(y.len().div_ceil(most))
                .collect(),
        });
        // An open parameter is likely to be on the scale of y, of a coordinate, or of a rate along
        // one.
        let mut scales = vec![1.0, simd::mean(y), simd::variance(y).sqrt()];
        for column in (0..x.columns()).map(|c| x.column(c)) {
            let deviation = simd::variance(column).sqrt();
            scales.extend(
                [simd::mean(column), deviation, deviation.recip()]
                    .into_iter()
                    .filter(|scale| scale.is_normal()),
            );
        }
        let mut rng = StdRng::seed_from_u64(0);
        let mut start = |is_first: bool, parameter: &Parameter| {
            let (lower, upper) = limits(parameter);
            let is_bounded = upper - lower < f64::MAX / 2.0;
            let scale = scales[rng.random_range(0..scales.len())];
            let value = match parameter.param.value {
                Some(value) if is_first || !is_bounded => value,
                _ if is_bounded => {
                    lower + (upper - lower) * if is_first { 0.5 } else { rng.random() }
                }
                _ if is_first => 1.0,
                _ => scale * [1.0, 1.0, -1.0, rng.random_range(0.1..3.0)][rng.random_range(0..4)],
            };
            value.clamp(lower, upper)
        };
        let mut best = few.descend(parameters.iter().map(|p| start(true, p)).collect(), 40);
        let is_settled =
            |p: &Parameter| p.param.fixed || (p.param.value.is_some() && p.param.bounds.is_none());
        for _ in 1..if parameters.iter().all(is_settled) {
            1
        } else {
            STARTS
        } {
            let found = few.descend(parameters.iter().map(|p| start(false, p)).collect(), 40);
            if found.1 < 0.999 * best.1 {
                best = found;
            }
        }
        let (values, squares) = many.descend(best.0, 100);
        let errors = many.errors(&values).0;
        let guess = |(k, &value): (usize, &f64)| {
            let slopes = many.slopes(&values, &errors, k);
            let (lower, upper) = limits(&parameters[k]);
            let unit = Some(0.3 * (squares / simd::dot(&slopes, &slopes)).sqrt())
                .filter(|unit| unit.is_normal());
            let unit = unit
                .unwrap_or(value.abs().max(1.0))
                .min(0.25 * (upper - lower))
                .max(1e-10 * value.abs())
                .max(1e-150);
            match parameters[k].is_positive() {
                true => Guess {
                    range: [value / REACH, value, value * REACH],
                    unit: (unit / value).min(1.0),
                },
                false => Guess {
                    range: [value - REACH * unit, value, value + REACH * unit],
                    unit,
                },
            }
        };
        values.iter().enumerate().map(guess).collect()
    }
}
