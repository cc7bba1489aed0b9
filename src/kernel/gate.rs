//! The logistic curve along which one kernel gives way to another at a change point.

use ndarray::{Array2, array};

use super::contract::{Gradient, Kernel};
use super::jet::{Jet, JetInputs};
use super::spectrum::{Factors, Spectrum};
use super::state_space::{Dynamics, Motion, Setting, Spans, StateSpaceForm, Subsystem, Transition};
use super::structure::{Level, Pattern, Structure};
use crate::data::points::{Block, Pairs};
use crate::error::Result;
use crate::numeric::simd::{self, decay};
use crate::numeric::special::logistic;
use crate::numeric::stack::Stack;
use crate::parameter::{Param, Parameter, Role};

/// A state shuts no further than σ of this, about ε, so that the ratio of two openings is finite.
const SHUT: f64 = -37.0;

/// The gates in one product of states, whose least opening must still have a square.
pub(crate) const MOST_GATES: usize = 8;

/// k = s·s′, or before the change (1 − s)·(1 − s′).
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Gate {
    pub(crate) location: Param,
    pub(crate) width: Param,
    pub(crate) column: usize,
    pub(crate) is_before: bool,
}

impl Gate {
    fn sign(&self) -> f64 {
        if self.is_before { -1.0 } else { 1.0 }
    }

    fn curve(&self, values: &[f64]) -> Curve {
        Curve {
            location: Setting::of(values, 0),
            width: Setting::of(values, 1),
            sign: self.sign(),
        }
    }

    /// z and σ(z) at each point.
    fn openings(&self, values: &[f64], x: Block) -> [Vec<f64>; 2] {
        let scale = self.sign() / values[1];
        let z = Vec::from_iter(
            x.column(0)
                .iter()
                .map(|x| ((x - values[0]) * scale).clamp(-1e3, 1e3)),
        );
        let mut s = z.clone();
        simd::vectorised_with(
            #[inline(always)]
            |fma| {
                for s in &mut s {
                    let odds = decay(fma, s.abs());
                    *s = if *s > 0.0 { 1.0 } else { odds } / (1.0 + odds);
                }
            },
        );
        [z, s]
    }
}

impl Kernel for Gate {
    fn name(&self) -> &str {
        "change_point"
    }

    fn parameters(&self, _columns: usize) -> Result<Vec<Parameter>> {
        Ok(vec![
            Parameter::new("location", Role::Location, self.location),
            Parameter::new("width", Role::Length, self.width),
        ])
    }

    fn covariance(&self, values: &[f64], pairs: Pairs, out: &mut [f64]) {
        let [_, left] = self.openings(values, pairs.left());
        let [_, right] = self.openings(values, pairs.right());
        for (j, run) in out.chunks_exact_mut(left.len().max(1)).enumerate() {
            run.copy_from_slice(&left);
            if pairs.is_zipped() {
                simd::multiply(run, &right)
            } else {
                simd::scale(run, right[j])
            }
        }
    }

    /// ∂k/∂z = k·(1 − s), on either side.
    fn gradient(&self, values: &[f64], pairs: Pairs, weights: &[f64], mut gradient: Gradient) {
        let n = pairs.left().rows();
        let mut weighted = vec![0.0; weights.len()];
        self.covariance(values, pairs, &mut weighted);
        let mut by_left = vec![0.0; n];
        simd::add_by_left(&mut by_left, 1.0, &weighted, weights);
        let runs = weighted.chunks(n.max(1)).zip(weights.chunks(n.max(1)));
        let by_right = if pairs.is_zipped() {
            by_left.clone()
        } else {
            runs.map(|(k, w)| simd::dot(k, w)).collect()
        };
        for (side, (x, mut by_z)) in [(pairs.left(), by_left), (pairs.right(), by_right)]
            .into_iter()
            .enumerate()
        {
            let [z, s] = self.openings(values, x);
            by_z.iter_mut()
                .zip(s)
                .for_each(|(total, s)| *total *= (1.0 - s) / values[1]);
            gradient.parameters[0] -= self.sign() * simd::sum(&by_z);
            gradient.parameters[1] -= simd::dot(&by_z, &z);
            if let Some(totals) = gradient.input(0).filter(|_| side == 0) {
                simd::add_scaled(totals, self.sign(), &by_z);
            }
        }
    }

    fn has_input_gradient(&self) -> bool {
        true
    }

    fn structure(&self) -> Structure {
        Structure::default()
            .pattern(Pattern::Envelope)
            .level(Level::Included)
    }

    fn state_space(&self, values: &[f64]) -> Option<StateSpaceForm> {
        let opening = Subsystem::of_variance(self.curve(values), 1.0);
        Some(StateSpaceForm::known([opening]))
    }

    fn spectrum(&self, values: &[f64], _: usize) -> Option<Spectrum> {
        let curve = self.curve(values);
        Some(Spectrum::real(1.0, move |_| curve))
    }

    fn jet<'t>(&self, at: JetInputs<'t>) -> Option<Jet<'t>> {
        let opening = |x: Jet<'t>| {
            let z = (x - at.parameter(0)) * (at.parameter(1).recip() * self.sign());
            z.map(|z| {
                let (s, r) = logistic(z);
                [s, s * r, s * r * (r - s), s * r * (1.0 - 6.0 * s * r)]
            })
        };
        Some(at.coordinates(0).map(opening).into_iter().product())
    }
}

/// s = σ(z), with z = ±(x − location)/width.
#[derive(Debug, Clone, Copy)]
struct Curve {
    location: Setting,
    width: Setting,
    sign: f64,
}

/// s at one time, and the derivatives of ln s.
struct Opening {
    size: f64,
    by_location: f64,
    by_width: f64,
}

impl Curve {
    fn z(&self, x: f64) -> f64 {
        self.sign * (x - self.location.value) / self.width.value
    }

    fn opening(&self, time: f64) -> Opening {
        let z = self.z(time).clamp(SHUT, 1e3);
        let (size, rest) = logistic(z);
        let by_z = if z > SHUT { rest } else { 0.0 };
        Opening {
            size,
            by_location: -by_z * self.sign / self.width.value,
            by_width: -by_z * z / self.width.value,
        }
    }
}

/// Every feature has the same factor s.
impl Factors for Curve {
    fn values(&self, point: &[f64], out: &mut [f64]) {
        let (s, _) = logistic(self.z(point[0]));
        out.fill(s);
    }

    fn gradient(&self, point: &[f64], weights: &[f64]) -> Vec<f64> {
        let (s, rest) = logistic(self.z(point[0]));
        vec![simd::sum(weights) * s * rest * self.sign / self.width.value]
    }
}

/// The state is s times a constant, so A = s/s₀, or over an endless span Q = s². The filter does not
/// mind a state's scale.
impl Dynamics for Curve {
    fn states(&self) -> usize {
        1
    }

    fn is_stationary(&self) -> bool {
        false
    }

    fn is_driven(&self) -> bool {
        false
    }

    fn transition(&self, spans: &Spans, with_derivatives: bool) -> Transition {
        let openings = |times: &[f64]| Vec::from_iter(times.iter().map(|&t| self.opening(t)));
        let from = openings(&spans.starts);
        let to = openings(&spans.ends);
        let each = |k: usize| match spans.starts[k].is_finite() {
            true => (to[k].size / from[k].size, 0.0),
            false => (0.0, to[k].size * to[k].size),
        };
        let (a, q): (Vec<f64>, Vec<f64>) = (0..to.len()).map(each).unzip();
        let derivative = |of_log: fn(&Opening) -> f64| {
            let of_a = (0..to.len()).map(|k| a[k] * (of_log(&to[k]) - of_log(&from[k])));
            let of_q = (0..to.len()).map(|k| 2.0 * q[k] * of_log(&to[k]));
            scalar_motion(of_a.collect(), of_q.collect())
        };
        let mut derivatives = Vec::new();
        if with_derivatives {
            derivatives.push((self.location.place, derivative(|s| s.by_location)));
            derivatives.push((self.width.place, derivative(|s| s.by_width)));
        }
        Transition {
            motion: scalar_motion(a, q),
            derivatives,
        }
    }

    fn drift(&self, time: f64) -> Array2<f64> {
        array![[-self.opening(time).by_location]]
    }
}

fn scalar_motion(a: Vec<f64>, q: Vec<f64>) -> Motion {
    Motion {
        matrix: Stack::from_entries(1, a),
        gained: Some(Stack::from_entries(1, q)),
        prior: None,
    }
}
