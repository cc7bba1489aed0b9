//! A trend whose slope fades.

use ndarray::{Array2, array};

use super::builders::variance_builder;
use super::contract::{Gradient, Kernel};
use super::jet::{Jet, JetInputs};
use super::spectrum::Spectrum;
use super::state_space::{
    Dynamics, Matrices, Motion, Setting, Spans, StateSpaceForm, Subsystem, Transition,
};
use super::structure::{Level, Pattern, Structure};
use super::walk::{IntegratedWaves, RandomWalk, tabulate};
use crate::data::points::Pairs;
use crate::error::Result;
use crate::numeric::difference::Difference;
use crate::numeric::simd::{self, Fma, decay};
use crate::parameter::{Param, Parameter, Role};

/// The integral of a [`Matern12`](super::Matern12) slope of variance v and length l: a trend that
/// carries on for about l, and then wanders like a [`RandomWalk`](super::RandomWalk). With g(x) = x
/// − 1 + e⁻ˣ, k = v·l²·(g(t/l) + g(t′/l) − g(|t − t′|/l)), where t is counted as for that walk.
///
/// Its parameters are `damped_slope.variance`, `.length_scale` and `.origin`.
///
/// ```
/// use gaussproc::kernel::{DampedSlope, Noise};
///
/// let kernel = DampedSlope::new().length_scale(30.0) + Noise::new();
/// ```
#[derive(Debug, Clone, PartialEq, Default)]
pub struct DampedSlope {
    pub(crate) variance: Param,
    pub(crate) length: Param,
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
    let from_origin = |x: &[f64]| Vec::from_iter(x.iter().map(|x| x - origin));
    let mut left = from_origin(pairs.left().column(0));
    let mut right = from_origin(pairs.right().column(0));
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
        let mut parameters = RandomWalk::new()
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
            let rise = |x: f64| -(-x.abs() / l).exp_m1() * x.signum();
            tabulate(pairs, values[2], &mut tile, |a, b, sign| {
                sign * (rise(a) - rise(a - b))
            });
            simd::add_by_left(totals, v * l, weights, &tile);
        }
    }

    fn has_input_gradient(&self) -> bool {
        true
    }

    fn structure(&self) -> Structure {
        Structure::default()
            .pattern(Pattern::Walk)
            .level(Level::Pinned)
    }

    fn state_space(&self, values: &[f64]) -> Option<StateSpaceForm> {
        let trend = Damped {
            length: Setting::of(values, 1),
            origin: values[2],
        };
        Some(StateSpaceForm::known([Subsystem::new(
            trend,
            Setting::of(values, 0),
            1.0,
        )]))
    }

    fn spectrum(&self, values: &[f64], _: usize) -> Option<Spectrum> {
        let length = values[1];
        let origin = values[2];
        let colour = move |omega: f64| 2.0 * length / (1.0 + (omega * length).powi(2));
        Some(Spectrum::real(values[0], move |request| {
            IntegratedWaves::draw(1, origin, colour, request)
        }))
    }

    /// The two sides of the origin have slopes of their own, and the origin has the later one.
    fn jet<'t>(&self, at: JetInputs<'t>) -> Option<Jet<'t>> {
        let length = at.parameter(1);
        let rate = length.recip();
        let g = |t: Jet<'t>| {
            (t * rate).map(|x| {
                let kept = (-x.abs()).exp();
                let lost = -(-x.abs()).exp_m1();
                let value = growth(Fma::BASELINE, x.abs());
                [value, lost.copysign(x), kept, -kept.copysign(x)]
            })
        };
        let [left, right] = at.coordinates(0).map(|t| t - at.values[2]);
        let sides = left.values().into_iter().zip(right.values());
        let is_one_side = sides.map(|(a, b)| f64::from((a < 0.0) == (b < 0.0)));
        let shape =
            (g(left) + g(right) - g(at.difference(0))) * left.constant(is_one_side.collect());
        Some(at.parameter(0) * length * length * shape)
    }
}

/// The state is the function and its slope, which has unit variance.
#[derive(Debug)]
struct Damped {
    length: Setting,
    origin: f64,
}

impl Dynamics for Damped {
    fn states(&self) -> usize {
        2
    }

    fn is_stationary(&self) -> bool {
        false
    }

    fn is_driven(&self) -> bool {
        true
    }

    fn transition(&self, spans: &Spans, with_derivatives: bool) -> Transition {
        let origin = self.origin;
        let with = |length: f64| {
            Motion::tabulate(spans, |start, end| {
                over(length, start - origin, end - origin, end - start)
            })
        };
        let Setting { place, value } = self.length;
        let by_length = || {
            (
                place,
                Motion::quotient(Difference::central(value, value), with),
            )
        };
        Transition {
            motion: with(value),
            derivatives: Vec::from_iter(with_derivatives.then(by_length)),
        }
    }

    fn drift(&self, _: f64) -> Array2<f64> {
        array![[0.0, 1.0], [0.0, -self.length.value.recip()]]
    }
}

/// A 2×2 matrix, row by row.
type Square = [f64; 4];

fn product(a: Square, b: Square) -> Square {
    std::array::from_fn(|k| a[k & 2] * b[k & 1] + a[(k & 2) + 1] * b[2 + (k & 1)])
}

/// A and Q over a `gap` between two times that are counted from the origin.
#[inline(always)]
fn over(length: f64, from: f64, to: f64, gap: f64) -> Matrices<4> {
    if from >= 0.0 {
        return onward(length, gap);
    }
    let near = prior(length, to);
    if to >= 0.0 || gap.is_infinite() {
        return Matrices {
            a: [0.0; 4],
            q: near,
        };
    }
    // Before the origin it runs backwards, so the later state is regressed on the earlier.
    let [_, carried, _, kept] = onward(length, gap).a;
    let [p, cross, ..] = prior(length, from);
    let determinant = (p - cross * cross).max(f64::MIN_POSITIVE);
    let inverse = [1.0, -cross, -cross, p].map(|entry| entry / determinant);
    let shared = product(near, [1.0, 0.0, -carried, kept]);
    let a = product(shared, inverse);
    let explained = product(a, [shared[0], shared[2], shared[1], shared[3]]);
    let q = [0, 1, 1, 3].map(|k| near[k] - explained[k]);
    Matrices { a, q }
}

/// The covariance of the state at a `time` from the origin.
fn prior(length: f64, time: f64) -> Square {
    let Matrices { a, q } = onward(length, time.abs());
    let [_, carried, _, kept] = a;
    let cross = (q[1] + carried * kept) * time.signum();
    [q[0] + carried * carried, cross, cross, 1.0]
}

/// A and Q over a `gap` after the origin.
fn onward(length: f64, gap: f64) -> Matrices<4> {
    let x = gap / length;
    let lost = -(-x).exp_m1();
    // 2x − 2·lost − lost² is the tail of a logarithm's series.
    let tail = if lost < 0.1 {
        let horner = |sum: f64, k: i32| sum * lost + 2.0 / f64::from(k);
        (3..19).rev().fold(0.0, horner) * lost.powi(3)
    } else {
        2.0 * (x - lost) - lost * lost
    };
    let cross = length * lost * lost;
    Matrices {
        a: [1.0, length * lost, 0.0, 1.0 - lost],
        q: [length * length * tail, cross, cross, lost * (2.0 - lost)],
    }
}
