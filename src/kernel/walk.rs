//! Random walks, which wander off and never come back to a mean.

use std::f64::consts::{PI, TAU};

use ndarray::{Array2, array};
use rand::RngExt;
use rand_distr::Open01;

use super::builders::variance_builder;
use super::contract::{Gradient, Kernel};
use super::frequencies::normal;
use super::jet::{Jet, JetInputs};
use super::spectrum::{Factors, Request, Spectrum};
use super::state_space::{
    Dynamics, Matrices, Motion, Roughness, Setting, Spans, StateSpaceForm, Subsystem, Transition,
};
use super::structure::{Level, Pattern, Structure};
use crate::data::points::Pairs;
use crate::error::{Error, Result};
use crate::numeric::simd;
use crate::parameter::{Param, Parameter, Role};

/// Writes `f(a, b, sign)` for each pair. With t the time from `origin` and `sign` that of the
/// left-hand t, a = sign·t and b = sign·t′, or 0 where the two lie on either side.
#[inline(always)]
pub(super) fn tabulate(
    pairs: Pairs,
    origin: f64,
    out: &mut [f64],
    f: impl Fn(f64, f64, f64) -> f64,
) {
    let left = pairs.left().column(0);
    pairs.spread_right(pairs.right().column(0), out);
    simd::vectorised(
        #[inline(always)]
        || {
            for run in out.chunks_exact_mut(left.len().max(1)) {
                for (out, &x) in run.iter_mut().zip(left) {
                    let other = *out;
                    let side = if x == origin { other } else { x };
                    let sign = if side < origin { -1.0 } else { 1.0 };
                    let b = sign * (other - origin);
                    *out = f(sign * (x - origin), if b > 0.0 { b } else { 0.0 }, sign);
                }
            }
        },
    );
}

/// min(a, b) or, for a walk that is integrated twice, m²·(3·max(a, b) − m)/6 with m that minimum.
#[inline(always)]
fn overlap(times: usize, a: f64, b: f64) -> f64 {
    let m = a.min(b);
    if times == 1 {
        m
    } else {
        m * m * (3.0 * a.max(b) - m) / 6.0
    }
}

/// The derivative of [`overlap`] by a. At a kink the two sides are averaged.
#[inline(always)]
fn overlap_derivative(times: usize, a: f64, b: f64) -> f64 {
    let m = a.min(b);
    if times == 1 {
        0.5 * (f64::from(a < b) + f64::from(a <= b && a > 0.0))
    } else {
        m * (b - 0.5 * m)
    }
}

macro_rules! walk {
    ($(#[$docs:meta])* $kernel:ident($name:literal, $times:literal)) => {
        $(#[$docs])*
        ///
        /// t is counted along one column from the `origin`, which is the earliest training input,
        /// or 0 with no data. Before it the walk runs backwards, independently. It is zero there,
        /// so the default mean becomes [`Mean::Constant`](crate::Mean::Constant).
        #[derive(Debug, Clone, PartialEq, Default)]
        pub struct $kernel {
            pub(crate) variance: Param,
        }

        impl $kernel {
            /// The kernel with an automatic variance.
            pub fn new() -> Self {
                Self::default()
            }

            variance_builder!(variance);
        }

        impl Kernel for $kernel {
            fn name(&self) -> &str {
                $name
            }

            fn parameters(&self, columns: usize) -> Result<Vec<Parameter>> {
                if columns != 1 {
                    let remedy = "show it the column of time alone, with `on_columns`";
                    return Err(Error::argument("x", format!("has {columns} columns"), remedy));
                }
                let origin = Parameter::new("origin", Role::Least, Param::auto());
                Ok(vec![Parameter::new("variance", Role::Variance, self.variance), origin])
            }

            fn covariance(&self, values: &[f64], pairs: Pairs, out: &mut [f64]) {
                tabulate(pairs, values[1], out, |a, b, _| values[0] * overlap($times, a, b));
            }

            fn gradient(&self, values: &[f64], pairs: Pairs, weights: &[f64], mut to: Gradient) {
                let mut tile = vec![0.0; weights.len()];
                self.covariance(&[1.0, values[1]], pairs, &mut tile);
                to.parameters[0] += simd::dot(weights, &tile);
                if let Some(totals) = to.input(0) {
                    let by_input = |a, b, sign| sign * overlap_derivative($times, a, b);
                    tabulate(pairs, values[1], &mut tile, by_input);
                    simd::add_by_left(totals, values[0], weights, &tile);
                }
            }

            fn has_input_gradient(&self) -> bool {
                true
            }

            fn structure(&self) -> Structure {
                Structure::default().pattern(Pattern::Walk).level(Level::Pinned)
            }

            fn state_space(&self, values: &[f64]) -> Option<StateSpaceForm> {
                let walk = Walking { times: $times, origin: values[1] };
                Some(StateSpaceForm::known([Subsystem::new(walk, Setting::of(values, 0), 1.0)]))
            }

            fn spectrum(&self, values: &[f64], _: usize) -> Option<Spectrum> {
                let origin = values[1];
                let white = |_| 1.0;
                Some(Spectrum::real(values[0], move |request| {
                    IntegratedWaves::draw($times, origin, white, request)
                }))
            }

            fn jet<'t>(&self, at: JetInputs<'t>) -> Option<Jet<'t>> {
                ($times == 2).then(|| integrated_jet(at))
            }
        }
    };
}

walk! {
    /// Brownian motion, k = v·min(t, t′): a level that gains the variance v in each unit of t.
    ///
    /// Its parameters are `random_walk.variance` and `.origin`.
    #[doc(alias("Brownian", "Wiener"))]
    RandomWalk("random_walk", 1)
}

walk! {
    /// The integral of a [`RandomWalk`], k = v·m²·(3·max(t, t′) − m)/6 with m = min(t, t′): a trend
    /// whose slope gains the variance v in each unit of t. With
    /// [`Mean::Linear`](crate::Mean::Linear) it gives the cubic smoothing spline.
    ///
    /// Its parameters are `integrated_random_walk.variance` and `.origin`.
    #[doc(alias = "spline")]
    IntegratedRandomWalk("integrated_random_walk", 2)
}

fn integrated_jet(at: JetInputs) -> Jet {
    let [a, b] = at.coordinates(0).map(|t| t - at.values[1]);
    let left = a.values();
    let right = b.values();
    let of_each = |f: fn(f64, f64) -> f64| {
        a.constant(left.iter().zip(&right).map(|(&a, &b)| f(a, b)).collect())
    };
    let is_nearer = of_each(|a, b| f64::from(a.abs() < b.abs()));
    let is_further = of_each(|a, b| f64::from(a.abs() >= b.abs()));
    let near = a * is_nearer + b * is_further;
    let far = a * is_further + b * is_nearer;
    let sixth = of_each(|a, b| f64::from(a * b > 0.0) * a.signum() / 6.0);
    near * near * (far * 3.0 - near) * sixth * at.parameter(0)
}

/// White noise of unit intensity, integrated once or two `times` from zero at the origin, with a
/// state for each. Before its origin it is a bridge to zero there.
#[derive(Debug)]
struct Walking {
    times: usize,
    origin: f64,
}

impl Walking {
    fn level(&self, start: f64, end: f64) -> Matrices<1> {
        let from = start - self.origin;
        let to = end - self.origin;
        if from >= 0.0 {
            Matrices {
                a: [1.0],
                q: [end - start],
            }
        } else if to >= 0.0 {
            Matrices { a: [0.0], q: [to] }
        } else {
            let s = to / from;
            Matrices {
                a: [s],
                q: [-to * (1.0 - s)],
            }
        }
    }

    /// The bridge's mean is the cubic of Hermite.
    fn trend(&self, start: f64, end: f64) -> Matrices<4> {
        let from = start - self.origin;
        let to = end - self.origin;
        let Matrices { a: [s], q: [q] } = self.level(start, end);
        if to >= 0.0 {
            let cross = 0.5 * q * q;
            return Matrices {
                a: [s, s * q, 0.0, s],
                q: [q.powi(3) / 3.0, cross, cross, q],
            };
        }
        let r = 1.0 - s;
        let cross = 0.5 * q * q * (s - r);
        Matrices {
            a: [
                s * s * (3.0 - 2.0 * s),
                q * s,
                6.0 * s * r / from,
                s * (3.0 * s - 2.0),
            ],
            q: [q.powi(3) / 3.0, cross, cross, q * (1.0 - 3.0 * s * r)],
        }
    }
}

impl Dynamics for Walking {
    fn states(&self) -> usize {
        self.times
    }

    fn is_stationary(&self) -> bool {
        false
    }

    fn is_driven(&self) -> bool {
        true
    }

    fn transition(&self, spans: &Spans, _: bool) -> Transition {
        match self.times {
            1 => Motion::tabulate(spans, |start, end| self.level(start, end)).into(),
            _ => Motion::tabulate(spans, |start, end| self.trend(start, end)).into(),
        }
    }

    fn drift(&self, time: f64) -> Array2<f64> {
        match self.times {
            1 if time < self.origin => array![[(time - self.origin).recip()]],
            1 => array![[0.0]],
            _ => array![[0.0, 1.0], [0.0, 0.0]],
        }
    }

    fn roughness(&self) -> Option<Roughness> {
        (self.times == 1).then(|| Roughness {
            diffusion: vec![1.0],
            origin: Some(self.origin),
        })
    }
}

/// Each φ is one wave of noise, integrated some `times` from the origin.
#[derive(Debug)]
pub(super) struct IntegratedWaves {
    times: usize,
    origin: f64,
    waves: Vec<Wave>,
}

/// amplitude·sin(ω·|t| + phase) where t has the sign of `side`, and otherwise zero.
#[derive(Debug)]
struct Wave {
    amplitude: f64,
    omega: f64,
    phase: f64,
    side: f64,
}

impl Wave {
    /// Integrated this many `times` from 0, in forms that keep their digits.
    fn integral(&self, times: usize, t: f64) -> f64 {
        let Self { omega, phase, .. } = *self;
        let half = 0.5 * omega * (self.side * t).max(0.0);
        let of_unit_wave = match times {
            0 => f64::from(half > 0.0) * (2.0 * half + phase).sin(),
            1 => 2.0 * (half + phase).sin() * half.sin() / omega,
            _ => {
                let of_cosine = 2.0 * half - (2.0 * half).sin();
                let of_sine = 2.0 * half.sin().powi(2);
                (phase.cos() * of_cosine + phase.sin() * of_sine) / (omega * omega)
            }
        };
        self.amplitude * of_unit_wave
    }
}

impl IntegratedWaves {
    /// For noise whose spectral density is `colour(ω)` times that of white noise, which is 2/π for
    /// such waves. Here u = ω·span has the density ½·(1 + u)^(−3/2), and each side of the origin
    /// gets half of them.
    pub(super) fn draw(
        times: usize,
        origin: f64,
        colour: impl Fn(f64) -> f64,
        Request { count, span, rng }: Request,
    ) -> Self {
        let span = span();
        let wave = |_| {
            let share: f64 = rng.sample(Open01);
            let omega = (share.powi(-2) - 1.0) / span;
            Wave {
                amplitude: (8.0 * colour(omega) / PI / span / share.powi(3)).sqrt(),
                omega,
                phase: TAU * rng.random::<f64>(),
                side: normal(rng).signum(),
            }
        };
        Self {
            times,
            origin,
            waves: (0..count).map(wave).collect(),
        }
    }
}

impl Factors for IntegratedWaves {
    fn values(&self, point: &[f64], out: &mut [f64]) {
        for (out, wave) in out.iter_mut().zip(&self.waves) {
            *out = wave.integral(self.times, point[0] - self.origin);
        }
    }

    fn gradient(&self, point: &[f64], weights: &[f64]) -> Vec<f64> {
        let slope = |wave: &Wave| wave.side * wave.integral(self.times - 1, point[0] - self.origin);
        vec![
            self.waves
                .iter()
                .zip(weights)
                .map(|(wave, w)| w * slope(wave))
                .sum(),
        ]
    }
}
