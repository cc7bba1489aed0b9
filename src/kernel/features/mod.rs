//! A draw from the prior as a sum of random features (Rahimi and Recht 2007).
//!
//! Each kernel can draw a complex function φ with E[φ(x)·φ̄(x′)] = k(x, x′): a wave for a
//! stationary kernel, and a real factor for the others. A product multiplies those of its factors,
//! and a sum within it picks one term. With z of modulus √2 and any phase, Re(zφ) then has the
//! covariance k exactly, for any number of features. More of them only make the draw more nearly
//! normal.

mod draw;
mod factor;
mod frequencies;

use super::frame::Frame;
use crate::data::points::Points;
use crate::numeric::slices;
use factor::Chosen;
use std::f64::consts::TAU;

use ndarray::Array2;

use crate::data::points::Block;
use crate::numeric::parallel::{self, pieces};
use crate::numeric::{linalg, simd};

/// The points evaluated in one task.
const TASK: usize = 64;

/// g(x) = Σ a·cos 2π(t + ν·(x − origin))·Π factor(x), over the features of every term.
#[derive(Debug)]
pub(crate) struct Features {
    /// A point among the data, so that phases keep their digits far from zero.
    origin: Vec<f64>,
    terms: Vec<Waves>,
}

/// The features of one outermost term. Every list has an element for each feature.
#[derive(Debug)]
struct Waves {
    /// a.
    amplitudes: Vec<f64>,
    /// t, in cycles.
    phases: Vec<f64>,
    /// ν along each column, in cycles a unit, or an empty list where the term ignores the column.
    frequencies: Vec<Vec<f64>>,
    factors: Vec<Chosen>,
    /// ν along the axes of each kernel that has a frame, after that frame and its columns.
    framed: Vec<(Frame, Vec<usize>, Vec<Vec<f64>>)>,
}

/// The `columns` of `point`.
fn seen(point: &[f64], columns: &[usize]) -> Points {
    Points::from_columns(slices::select(point, columns), columns.len())
}

impl Waves {
    /// a·cos and a·sin of each phase.
    fn at(&self, point: &[f64], origin: &[f64]) -> [Vec<f64>; 2] {
        let mut cosines = self.phases.clone();
        let mut sines = self.amplitudes.clone();
        for ((x, origin), frequencies) in point.iter().zip(origin).zip(&self.frequencies) {
            if !frequencies.is_empty() {
                simd::add_scaled(&mut cosines, x - origin, frequencies);
            }
        }
        for (frame, columns, frequencies) in &self.framed {
            let [here, origin] =
                [point, origin].map(|point| frame.embed(seen(point, columns).all()));
            for (k, frequencies) in frequencies.iter().enumerate() {
                simd::add_scaled(
                    &mut cosines,
                    here.column(k)[0] - origin.column(k)[0],
                    frequencies,
                );
            }
        }
        simd::vectorised_with(
            #[inline(always)]
            |fma| {
                for (phase, amplitude) in cosines.iter_mut().zip(&mut sines) {
                    let (cosine, sine) = simd::turn(fma, *phase);
                    *phase = *amplitude * cosine;
                    *amplitude = *amplitude * sine;
                }
            },
        );
        [cosines, sines]
    }

    fn value(&self, point: &[f64], origin: &[f64]) -> f64 {
        let [mut values, _] = self.at(point, origin);
        for factor in &self.factors {
            factor.multiply(point, &mut values);
        }
        simd::sum(&values)
    }

    fn add_gradient(&self, point: &[f64], origin: &[f64], to: &mut [f64]) {
        let [cosines, mut sines] = self.at(point, origin);
        for factor in &self.factors {
            factor.multiply(point, &mut sines);
        }
        for (to, frequencies) in to.iter_mut().zip(&self.frequencies) {
            if !frequencies.is_empty() {
                *to -= TAU * simd::dot(&sines, frequencies);
            }
        }
        for (frame, columns, frequencies) in &self.framed {
            let by_axes = Vec::from_iter(
                frequencies
                    .iter()
                    .map(|along| -TAU * simd::dot(&sines, along)),
            );
            for (&c, slope) in columns
                .iter()
                .zip(frame.pull_back(seen(point, columns).all(), &by_axes))
            {
                to[c] += slope;
            }
        }
        for (k, factor) in self.factors.iter().enumerate() {
            let mut others = cosines.clone();
            for other in self.factors[..k].iter().chain(&self.factors[k + 1..]) {
                other.multiply(point, &mut others);
            }
            factor.add_gradient(point, &others, to);
        }
    }
}

impl Features {
    /// g at each point.
    pub(crate) fn values(&self, x: Block) -> Vec<f64> {
        let tasks = parallel::map(pieces(0..x.rows(), TASK), self.work(x), |rows| {
            let value = |point: &[f64]| {
                let terms = self.terms.iter();
                terms.map(|term| term.value(point, &self.origin)).sum()
            };
            Vec::<f64>::from_iter(x.slice(rows).to_rows().chunks(x.columns()).map(value))
        });
        tasks.concat()
    }

    /// The gradient of g, as points by coordinates.
    pub(crate) fn slopes(&self, x: Block) -> Array2<f64> {
        let tasks = parallel::map(pieces(0..x.rows(), TASK), self.work(x), |rows| {
            let mut slopes = Array2::zeros((rows.len(), x.columns()));
            let points = x.slice(rows).to_rows();
            for (point, to) in points.chunks(x.columns()).zip(slopes.rows_mut()) {
                let to = to.into_slice().expect("row-major");
                for term in &self.terms {
                    term.add_gradient(point, &self.origin, to);
                }
            }
            slopes
        });
        linalg::stack_rows(&tasks, x.columns())
    }

    fn work(&self, x: Block) -> usize {
        let count: usize = self.terms.iter().map(|term| term.phases.len()).sum();
        count
            .saturating_mul(60 + 2 * x.columns())
            .saturating_mul(x.rows())
    }
}
