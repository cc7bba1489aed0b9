//! A user's mean function with parameters, and its derivatives by them.

use std::fmt;
use std::sync::Arc;

use ndarray::Array1;

use super::part::MeanFunction;
use crate::data::points::Points;
use crate::numeric::difference::Difference;
use crate::numeric::slices;
use crate::parameter::Parameter;

/// The rows on which a step is tried, and the most tries.
const PROBES: usize = 64;
const MOST_TRIES: usize = 12;

/// Where nothing else limits it, a parameter's prior lets it move the mean by this many times the
/// mean's own size. That only keeps parameters that do the same job from having no variance at all.
const VAGUE: f64 = 1e3;

type Closure = dyn Fn(&[f64], &[f64]) -> f64 + Send + Sync;

/// The closure and the parameters inside [`Mean::Parametric`](super::Mean::Parametric).
#[derive(Clone)]
pub struct ParametricMean {
    pub(super) parameters: Vec<Parameter>,
    pub(crate) function: Arc<Closure>,
}

/// The derivative of a mean by one parameter, whose error it turns into one of the mean.
#[derive(Debug, Clone)]
pub(crate) struct Tangent {
    pub(super) function: MeanFunction,
    /// The parameter's, before the data.
    pub(super) variance: f64,
}

impl ParametricMean {
    /// The function at these `values` of the parameters.
    pub(super) fn at(&self, values: &[f64]) -> MeanFunction {
        let function = self.function.clone();
        let values = values.to_vec();
        MeanFunction::new(move |x| function(x, &values))
    }

    /// The tangent for each of the `parameters` that is free and moves the mean at the points `x`.
    pub(crate) fn tangents(
        &self,
        parameters: &[Parameter],
        values: &[f64],
        x: &Points,
    ) -> Vec<Tangent> {
        let size = slices::largest(&self.at(values).values(x.all()));
        let tangent = |(k, parameter): (usize, &Parameter)| {
            let ends = self.difference(parameter, k, values, x);
            let below = self.at(&slices::with_value(values, k, ends.below));
            let above = self.at(&slices::with_value(values, k, ends.above));
            let function = MeanFunction::new(move |x| (above.at(x) - below.at(x)) / ends.run());
            let effect = slices::largest(&function.values(x.all()));
            let size = if size > 0.0 { size } else { 1.0 };
            let deviation = prior_deviation(parameter, values[k]).min(VAGUE * size / effect);
            let variance = deviation * deviation;
            (effect.is_normal() && variance.is_normal()).then_some(Tangent { function, variance })
        };
        let all = parameters.iter().enumerate();
        all.filter(|(_, parameter)| parameter.is_free())
            .filter_map(tangent)
            .collect()
    }

    /// The ends of a difference quotient by the `parameter` at place `k` of `values`.
    ///
    /// A value says little of the scale on which it acts: it may be a timestamp, or happen to be
    /// zero. So the scale is found by trial, as the change that moves the mean at `x` by about as
    /// much as that varies.
    pub(crate) fn difference(
        &self,
        parameter: &Parameter,
        k: usize,
        values: &[f64],
        x: &Points,
    ) -> Difference {
        let probes = x.select(&Vec::from_iter(
            (0..x.rows()).step_by(x.rows().div_ceil(PROBES)),
        ));
        let means = |value: f64| {
            let function = self.at(&slices::with_value(values, k, value));
            Array1::from(function.values(probes.all()))
        };
        let size = variation(&means(values[k]));
        let bounds = parameter.param.bounds.unwrap_or((f64::MIN, f64::MAX));
        let ends = |scale: f64| Difference::central(values[k], scale).within(bounds);
        let widest = if parameter.is_positive() {
            values[k]
        } else {
            f64::MAX
        };

        let mut scale = if values[k] == 0.0 {
            1.0
        } else {
            values[k].abs()
        };
        for _ in 0..MOST_TRIES {
            let effect = ends(scale)
                .quotient(means)
                .pow2()
                .mean()
                .unwrap_or(0.0)
                .sqrt();
            let factor = match size / (effect * scale) {
                _ if !effect.is_finite() => 1e-4,
                factor => factor.clamp(1e-4, 1e4),
            };
            let next = widest.min(scale * factor);
            if (0.1..=10.0).contains(&(next / scale)) {
                break;
            }
            scale = next;
        }
        ends(scale)
    }
}

/// How much some `means` vary. If they hardly do, it is a share of their size, or else 1.
fn variation(means: &Array1<f64>) -> f64 {
    let size = slices::largest(means);
    [means.std(0.0), size]
        .into_iter()
        .find(|variation| variation.is_normal() && *variation > 1e-12 * size)
        .unwrap_or(1.0)
}

/// How far the user's bounds and prior let `parameter` stray from its `value`.
fn prior_deviation(parameter: &Parameter, value: f64) -> f64 {
    let is_positive = parameter.is_positive();
    let by_prior = parameter.param.prior.map(|prior| {
        let spread = prior.of_theta(is_positive).bulk().1;
        if is_positive { spread * value } else { spread }
    });
    let uniform = |(lower, upper): (f64, f64)| (upper - lower) / 12_f64.sqrt();
    let by_bounds = parameter.param.bounds.map(uniform);
    by_prior
        .into_iter()
        .chain(by_bounds)
        .fold(f64::INFINITY, f64::min)
}

impl fmt::Debug for ParametricMean {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.parameters.fmt(f)
    }
}
