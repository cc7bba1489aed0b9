//! A stationary state with a constant drift F, which moves by A = exp(Δ·F).

use std::any::Any;
use std::sync::Arc;

use ndarray::Array2;

use super::dynamics::{Dynamics, Roughness, Setting, Spans, Transition};
use super::exponential;
use crate::numeric::simd;
use crate::numeric::stack::Stack;

/// An entry of G under this is the rounding error of a zero.
const ROUNDING: f64 = 1e-13;

/// The same for its derivative by the logarithm of a parameter, which is a difference quotient.
const ROUNDING_OF_QUOTIENTS: f64 = 2e-10;

/// F = rate·G, for a state of covariance I. Time is counted as τ = rate·Δ.
#[derive(Debug, Clone)]
pub(in crate::kernel) struct TimeInvariant {
    g: Array2<f64>,
    rate: f64,
    method: Method,
    /// The place of each parameter that only stretches time, and the derivative of ln rate by it.
    by_rate: Vec<(usize, f64)>,
    /// The place of any other that moves F, and the derivative of G by it.
    by_shape: Vec<(usize, Array2<f64>)>,
}

/// The quickest way to exp(τG).
#[derive(Debug, Clone)]
enum Method {
    Decaying(Arc<[Array2<f64>]>),
    Turning,
    General,
}

/// The greatest sum of magnitudes along a row, which bounds every eigenvalue.
fn norm(matrix: &Array2<f64>) -> f64 {
    let rows = matrix.rows().into_iter();
    let sums = rows.map(|row| row.iter().map(|entry| entry.abs()).sum());
    sums.fold(0.0, f64::max)
}

impl TimeInvariant {
    /// From a finite F for which F + Fᵀ is negative semi-definite.
    pub(in crate::kernel) fn new(drift: Array2<f64>) -> Self {
        let mean_decay = -drift.diag().sum() / drift.nrows() as f64;
        let size = norm(&drift);
        if mean_decay > ROUNDING * size {
            let g = &drift / mean_decay;
            if let Some(series) = exponential::nilpotent_series(&g) {
                return Self::of(g, mean_decay, Method::Decaying(series.into()));
            }
        }
        if size == 0.0 {
            return Self::of(drift, 1.0, Method::General);
        }
        let is_turning = drift.nrows() == 2 && mean_decay <= f64::EPSILON * size;
        let method = match is_turning {
            true => Method::Turning,
            false => Method::General,
        };
        Self::of(drift / size, size, method)
    }

    /// Any stationary `dynamics`, without their derivatives.
    pub(in crate::kernel) fn copy_of(dynamics: &dyn Dynamics) -> Self {
        match (dynamics as &dyn Any).downcast_ref::<Self>() {
            Some(same) => Self::of(same.g.clone(), same.rate, same.method.clone()),
            None => Self::new(dynamics.drift(0.0)),
        }
    }

    fn of(g: Array2<f64>, rate: f64, method: Method) -> Self {
        Self {
            g,
            rate,
            method,
            by_rate: Vec::new(),
            by_shape: Vec::new(),
        }
    }

    /// The same with time stretched by a `length`, and with the derivative by that.
    pub(in crate::kernel) fn stretched(mut self, length: Setting) -> Self {
        self.rate = (self.rate / length.value).min(f64::MAX);
        self.by_rate.push((length.place, -length.value.recip()));
        self
    }

    /// Adds the derivative of F by the parameter at `place`, which is of the size of `unit`.
    pub(in crate::kernel) fn add_derivative(&mut self, place: usize, unit: f64, of: Array2<f64>) {
        let of_g = of / self.rate;
        let is_rounding =
            |rest: &Array2<f64>| norm(rest) * unit <= ROUNDING_OF_QUOTIENTS * norm(&self.g);
        if is_rounding(&of_g) {
            return;
        }
        let along_g = (&of_g * &self.g).sum() / self.g.pow2().sum().max(f64::MIN_POSITIVE);
        match is_rounding(&(&of_g - along_g * &self.g)) {
            true => self.by_rate.push((place, along_g)),
            false => self.by_shape.push((place, of_g)),
        }
    }
}

impl Dynamics for TimeInvariant {
    fn states(&self) -> usize {
        self.g.nrows()
    }

    fn is_stationary(&self) -> bool {
        true
    }

    fn is_driven(&self) -> bool {
        self.g.diag().sum() < -ROUNDING
    }

    fn transition(&self, spans: &Spans, with_derivatives: bool) -> Transition {
        let mut times = spans.gaps.clone();
        simd::scale(&mut times, self.rate);
        let wanted = self.by_shape.iter().filter(|_| with_derivatives);
        let (places, directions): (Vec<usize>, Vec<_>) = wanted.map(|(k, of_g)| (*k, of_g)).unzip();
        let (matrix, by_shape) = match (&self.method, directions.is_empty()) {
            (Method::Decaying(series), true) => (exponential::decaying(series, &mut times), vec![]),
            (Method::Turning, true) => (exponential::turning(&self.g, &mut times), vec![]),
            _ => exponential::general(&self.g, norm(&self.g), &directions, &mut times),
        };
        let by_shape = places.into_iter().zip(by_shape);
        let stretching = self.by_rate.iter().filter(|_| with_derivatives);
        let derivatives = stretching
            .map(|&(place, factor)| (place, by_rate(factor, &self.g, &times, &matrix)))
            .chain(by_shape)
            .map(|(place, derivative)| (place, derivative.into()))
            .collect();
        Transition {
            motion: matrix.into(),
            derivatives,
        }
    }

    fn drift(&self, _time: f64) -> Array2<f64> {
        &self.g * self.rate
    }

    /// W = −(F + Fᵀ).
    fn roughness(&self) -> Option<Roughness> {
        (self.g[(0, 0)] < -ROUNDING).then(|| Roughness {
            diffusion: ((&self.g.row(0) + &self.g.column(0)) * -self.rate).to_vec(),
            origin: None,
        })
    }
}

/// factor·τ·G·A: the derivative of A = exp(τG) by a parameter that moves ln τ by `factor`.
pub(in crate::kernel) fn by_rate(factor: f64, g: &Array2<f64>, times: &[f64], a: &Stack) -> Stack {
    let mut derivative = Stack::zeros(a.size, a.steps);
    for (i, j) in a.places() {
        let out = derivative.entry_mut(i, j);
        for (k, &entry) in g.row(i).indexed_iter().filter(|(_, entry)| **entry != 0.0) {
            simd::add_scaled(out, factor * entry, a.entry(k, j));
        }
        simd::multiply(out, times);
    }
    derivative
}
