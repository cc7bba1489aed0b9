//! A trend whose slope fades.

use super::builders::variance_builder;
use super::compose::operators;
use super::description::{Dynamics, Field, Level, Recipe, Spectrum, StateSpaceForm};
use super::walk::tabulate;
use super::{Gradient, Kernel};
use crate::data::points::Pairs;
use crate::error::Result;
use crate::numeric::simd::{self, Fma, decay};
use crate::parameter::Param;
use crate::parameter::{Parameter, Role};

/// The integral of a [`Matern12`](super::Matern12) slope of variance v and length l: a trend that
/// carries on for about l, and then wanders like a [`RandomWalk`](super::RandomWalk). With g(x) = x
/// − 1 + e⁻ˣ, k = v·l²·(g(t/l) + g(t′/l) − g(|t − t′|/l)), where t is counted as for that walk.
///
/// Its parameters are `damped_slope.variance`, `.length_scale` and `.origin`.
#[derive(Debug, Clone, Default)]
pub struct DampedSlope {
    variance: Param,
    length: Param,
}

impl DampedSlope {
    /// The kernel with automatic values.
    pub fn new() -> Self {
        Self::default()
    }

    variance_builder!(variance);

    /// Sets the length l over which a slope is forgotten, as a number or a [`Param`].
    #[must_use]
    pub fn length_scale(mut self, length: impl Into<Param>) -> Self {
        self.length = length.into();
        self
    }
}

/// g(x), by its series where the closed form would cancel. Its derivative is x − g.
#[inline(always)]
fn growth(fma: Fma, x: f64) -> f64 {
    let tail = 1.0 / 120.0 - x * (1.0 / 720.0 - x * (1.0 / 5040.0 - x * (1.0 / 40_320.0)));
    let series = x * x * (0.5 - x * (1.0 / 6.0 - x * (1.0 / 24.0 - x * tail)));
    let closed = x - 1.0 + decay(fma, x);
    if x < 0.04 { series } else { closed }
}

/// Writes f(t/l) + f(t′/l) − f(|t − t′|/l) for each pair on one side of the origin, and otherwise
/// 0.
#[inline(always)]
fn combine(values: &[f64], pairs: Pairs, out: &mut [f64], f: impl Fn(Fma, f64) -> f64) {
    let rate = values[1].recip();
    let origin = values[2];
    let [mut left, mut right] = [pairs.left(), pairs.right()]
        .map(|x| Vec::from_iter(x.column(0).iter().map(|x| x - origin)));
    let mut apart = vec![0.0; out.len()];
    let mut sides = vec![0.0; out.len()];
    let n = left.len().max(1);
    simd::differences(&pairs, 0, 1.0, &mut apart);
    pairs.spread_right(&right, &mut sides);
    sides.chunks_mut(n).for_each(|run| {
        run.iter_mut()
            .zip(&left)
            .for_each(|(side, t)| *side *= t.signum())
    });
    for times in [&mut left, &mut right, &mut apart] {
        simd::scale(times, rate);
        simd::vectorised_with(
            #[inline(always)]
            |fma| {
                for x in times.iter_mut() {
                    *x = f(fma, x.abs());
                }
            },
        );
    }
    pairs.spread_right(&right, out);
    for (run, (apart, sides)) in out.chunks_mut(n).zip(apart.chunks(n).zip(sides.chunks(n))) {
        for ((out, own), (apart, &side)) in run.iter_mut().zip(&left).zip(apart.iter().zip(sides)) {
            *out = (*out + own - apart) * f64::from(side > 0.0);
        }
    }
}

#[expect(
    clippy::redundant_closure,
    reason = "only a closure can be marked for inlining, which vectorises it"
)]
impl Kernel for DampedSlope {
    fn name(&self) -> &str {
        "damped_slope"
    }

    fn parameters(&self, columns: usize) -> Result<Vec<Parameter>> {
        let mut parameters = super::RandomWalk::new()
            .variance(self.variance)
            .parameters(columns)?;
        parameters.insert(1, Parameter::new("length_scale", Role::Length, self.length));
        Ok(parameters)
    }

    fn covariance(&self, values: &[f64], pairs: Pairs, out: &mut [f64]) {
        combine(
            values,
            pairs,
            out,
            #[inline(always)]
            |fma, x| growth(fma, x),
        );
        simd::scale(out, values[0] * values[1] * values[1]);
    }

    fn gradient(&self, values: &[f64], pairs: Pairs, weights: &[f64], mut to: Gradient) {
        let v = values[0];
        let l = values[1];
        let mut tile = vec![0.0; weights.len()];
        combine(
            values,
            pairs,
            &mut tile,
            #[inline(always)]
            |fma, x| growth(fma, x),
        );
        to.parameters[0] += l * l * simd::dot(weights, &tile);
        combine(
            values,
            pairs,
            &mut tile,
            #[inline(always)]
            |fma, x| {
                let near = (2.0 + x) * growth(fma, x) - x * x;
                if x < 40.0 { near } else { x - 2.0 }
            },
        );
        to.parameters[1] += v * l * simd::dot(weights, &tile);
        if let Some(totals) = to.input(0) {
            let slope = |x: f64| -(-x.abs() / l).exp_m1() * x.signum();
            tabulate(pairs, values[2], &mut tile, |a, b, sign| {
                sign * (slope(a) - slope(a - b))
            });
            simd::add_by_left(totals, v * l, weights, &tile);
        }
    }

    fn has_input_gradient(&self) -> bool {
        true
    }

    fn spectrum(&self, values: &[f64], _: usize) -> Option<Spectrum> {
        Some(Spectrum::Walk {
            variance: values[0],
            origin: values[2],
            times: 1,
            length: Some(values[1]),
        })
    }

    fn state_space(&self, _: &[f64], _: &[bool]) -> Vec<StateSpaceForm> {
        StateSpaceForm::only(Dynamics::Damped {
            length: 1,
            origin: 2,
        })
    }

    fn level(&self) -> Level {
        Level::Pinned
    }

    fn recipe(&self) -> Option<Recipe> {
        Some(
            Recipe::new("damped_slope")
                .with("variance", Field::Param(self.variance))
                .with("length_scale", Field::Param(self.length)),
        )
    }
}

operators!(DampedSlope);
