//! The features of one term of a kernel, at a point.

use std::f64::consts::TAU;

use crate::data::points::Points;
use crate::kernel::frame::Frame;
use crate::kernel::spectrum::Factors;
use crate::numeric::{simd, slices};

/// Each feature is a·cos 2π(t + ν·(x − origin))·Π factor(x), and has an element in every list.
#[derive(Debug)]
pub(in crate::kernel) struct Waves {
    /// A point among the data, so that phases keep their digits far from zero.
    pub(super) origin: Vec<f64>,
    /// a.
    pub(super) amplitudes: Vec<f64>,
    /// t, in cycles.
    pub(super) phases: Vec<f64>,
    /// ν along each column, in cycles a unit, or an empty list where the term ignores the column.
    pub(super) frequencies: Vec<Vec<f64>>,
    pub(super) framed: Vec<Framed>,
    pub(super) factors: Vec<Chosen>,
}

/// ν along each axis of a kernel that has a frame.
#[derive(Debug)]
pub(super) struct Framed {
    pub(super) frame: Frame,
    pub(super) columns: Vec<usize>,
    pub(super) frequencies: Vec<Vec<f64>>,
}

impl Framed {
    fn seen(&self, point: &[f64]) -> Points {
        Points::from_columns(slices::select(point, &self.columns), self.columns.len())
    }
}

/// Real factors of some of the features. The others picked another term of a sum.
#[derive(Debug)]
pub(super) struct Chosen {
    pub(super) features: Vec<usize>,
    pub(super) columns: Vec<usize>,
    pub(super) factors: Box<dyn Factors>,
}

impl Chosen {
    /// Multiplies each feature's element of `values` by its factor at `point`.
    fn multiply(&self, point: &[f64], values: &mut [f64]) {
        let mut factors = vec![0.0; self.features.len()];
        (self.factors).values(&slices::select(point, &self.columns), &mut factors);
        for (&feature, factor) in self.features.iter().zip(factors) {
            values[feature] *= factor;
        }
    }

    /// Adds the gradient of the sum of the factors, each times its feature's element of `weights`.
    fn add_gradient(&self, point: &[f64], weights: &[f64], to: &mut [f64]) {
        let seen = slices::select(point, &self.columns);
        let gradient = (self.factors).gradient(&seen, &slices::select(weights, &self.features));
        scatter_add(to, &self.columns, gradient);
    }
}

fn scatter_add(to: &mut [f64], columns: &[usize], gradient: Vec<f64>) {
    for (&column, derivative) in columns.iter().zip(gradient) {
        to[column] += derivative;
    }
}

impl Waves {
    /// a·cos and a·sin of each phase.
    fn at(&self, point: &[f64]) -> (Vec<f64>, Vec<f64>) {
        let mut phases = self.phases.clone();
        for ((x, origin), frequencies) in point.iter().zip(&self.origin).zip(&self.frequencies) {
            if !frequencies.is_empty() {
                simd::add_scaled(&mut phases, x - origin, frequencies);
            }
        }
        for framed in &self.framed {
            let here = framed.frame.embed(framed.seen(point).all());
            let origin = framed.frame.embed(framed.seen(&self.origin).all());
            for (axis, frequencies) in framed.frequencies.iter().enumerate() {
                let distance = here.column(axis)[0] - origin.column(axis)[0];
                simd::add_scaled(&mut phases, distance, frequencies);
            }
        }
        let mut cosines = phases;
        let mut sines = self.amplitudes.clone();
        simd::vectorised_with(
            #[inline(always)]
            |fma| {
                for (phase, amplitude) in cosines.iter_mut().zip(&mut sines) {
                    let (cosine, sine) = simd::turn(fma, *phase);
                    *phase = *amplitude * cosine;
                    *amplitude *= sine;
                }
            },
        );
        (cosines, sines)
    }

    fn with_factors(&self, point: &[f64], mut values: Vec<f64>) -> Vec<f64> {
        for factor in &self.factors {
            factor.multiply(point, &mut values);
        }
        values
    }

    /// The sum of the features.
    pub(super) fn value(&self, point: &[f64]) -> f64 {
        let (cosines, _) = self.at(point);
        simd::sum(&self.with_factors(point, cosines))
    }

    pub(super) fn add_gradient(&self, point: &[f64], to: &mut [f64]) {
        let (cosines, sines) = self.at(point);
        let sines = self.with_factors(point, sines);
        let along = |frequencies: &Vec<f64>| -TAU * simd::dot(&sines, frequencies);
        for (to, frequencies) in to.iter_mut().zip(&self.frequencies) {
            if !frequencies.is_empty() {
                *to += along(frequencies);
            }
        }
        for framed in &self.framed {
            let by_axes = Vec::from_iter(framed.frequencies.iter().map(along));
            let gradient = framed.frame.pull_back(framed.seen(point).all(), &by_axes);
            scatter_add(to, &framed.columns, gradient);
        }
        for (k, factor) in self.factors.iter().enumerate() {
            let mut others = cosines.clone();
            for other in self.factors[..k].iter().chain(&self.factors[k + 1..]) {
                other.multiply(point, &mut others);
            }
            factor.add_gradient(point, &others, to);
        }
    }

    /// Re φ(x)·φ̄(x′) of each feature, whose expectation is k(x, x′).
    pub(in crate::kernel) fn covariances(&self, left: &[f64], right: &[f64]) -> Vec<f64> {
        let (mut products, sines) = self.at(left);
        let (other_cosines, other_sines) = self.at(right);
        simd::multiply(&mut products, &other_cosines);
        simd::add_by_left(&mut products, 1.0, &sines, &other_sines);
        simd::scale(&mut products, 0.5 * self.phases.len() as f64);
        self.with_factors(left, self.with_factors(right, products))
    }
}
