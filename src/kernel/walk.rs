//! Random walks, which wander off and never come back to a mean.

use super::builders::variance_builder;
use super::compose::operators;
use super::description::{Dynamics, Field, Level, Recipe, Spectrum, StateSpaceForm};
use super::jet::{At, Jet};
use super::{Gradient, Kernel};
use crate::data::points::Pairs;
use crate::error::{Error, Result};
use crate::numeric::simd;
use crate::parameter::Param;
use crate::parameter::{Parameter, Role};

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
fn slope(times: usize, a: f64, b: f64) -> f64 {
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
        #[derive(Debug, Clone, Default)]
        pub struct $kernel {
            variance: Param,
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
                    tabulate(pairs, values[1], &mut tile, |a, b, sign| sign * slope($times, a, b));
                    simd::add_by_left(totals, values[0], weights, &tile);
                }
            }

            fn has_input_gradient(&self) -> bool {
                true
            }

            fn jet<'t>(&self, at: At<'t>) -> Option<Jet<'t>> {
                ($times == 2).then(|| integrated_jet(at))
            }

            fn spectrum(&self, values: &[f64], _: usize) -> Option<Spectrum> {
                let variance = values[0];
                let origin = values[1];
                Some(Spectrum::Walk { variance, origin, times: $times, length: None })
            }

            fn state_space(&self, _: &[f64], _: &[bool]) -> Vec<StateSpaceForm> {
                StateSpaceForm::only(Dynamics::Walking { states: $times, origin: 1 })
            }

            fn level(&self) -> Level {
                Level::Pinned
            }

            fn recipe(&self) -> Option<Recipe> {
                Some(Recipe::new($name).with("variance", Field::Param(self.variance)))
            }
        }

        operators!($kernel);
    };
}

walk! {
    /// Brownian motion, k = v·min(t, t′): a level that gains the variance v in each unit of t.
    ///
    /// Its parameters are `random_walk.variance` and `.origin`.
    RandomWalk("random_walk", 1)
}

walk! {
    /// The integral of a [`RandomWalk`], k = v·m²·(3·max(t, t′) − m)/6 with m = min(t, t′): a trend
    /// whose slope gains the variance v in each unit of t. With
    /// [`Mean::Linear`](crate::Mean::Linear) it gives the cubic smoothing spline.
    ///
    /// Its parameters are `integrated_random_walk.variance` and `.origin`.
    IntegratedRandomWalk("integrated_random_walk", 2)
}

fn integrated_jet(at: At) -> Jet {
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
    near * near * (far * 3.0 - near) * sixth * at.value(0)
}
