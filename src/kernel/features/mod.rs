//! A draw from the prior as a sum of random features (Rahimi and Recht 2007).
//!
//! Each kernel can draw a complex function φ with E[φ(x)·φ̄(x′)] = k(x, x′): a wave for a stationary
//! kernel, and a real factor for the others. A product multiplies those of its factors, and a sum
//! within it picks one term. With z complex normal, Re(zφ) then has the covariance k exactly, for
//! any number of features. More of them only make the draw more nearly normal.

mod draw;
mod frequencies;

use std::f64::consts::TAU;

use ndarray::Array2;

use crate::parallel::{self, pieces};
use crate::points::Block;
use crate::{linalg, simd};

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
    factors: Vec<Factor>,
}

/// It is 1 for the features that picked another term.
#[derive(Debug)]
enum Factor {
    /// level + Σ slope·(x − centre).
    Plane { levels: Vec<f64>, tilts: Vec<Tilt> },
    /// A list for each output, whose number is in `column`.
    Table { column: usize, rows: Vec<Vec<f64>> },
}

#[derive(Debug)]
struct Tilt {
    column: usize,
    centre: f64,
    slopes: Vec<f64>,
}

impl Factor {
    fn at(&self, point: &[f64]) -> Vec<f64> {
        match self {
            Self::Plane { levels, tilts } => tilts.iter().fold(levels.clone(), |mut sum, tilt| {
                simd::add_scaled(&mut sum, point[tilt.column] - tilt.centre, &tilt.slopes);
                sum
            }),
            Self::Table { column, rows } => rows[point[*column] as usize].clone(),
        }
    }
}

impl Waves {
    /// a·cos and a·sin of each phase.
    fn at(&self, point: &[f64], origin: &[f64]) -> [Vec<f64>; 2] {
        let (mut cosines, mut sines) = (self.phases.clone(), self.amplitudes.clone());
        for ((x, origin), frequencies) in point.iter().zip(origin).zip(&self.frequencies) {
            if !frequencies.is_empty() {
                simd::add_scaled(&mut cosines, x - origin, frequencies);
            }
        }
        simd::vectorised_with(
            #[inline(always)]
            |fma| {
                for (phase, amplitude) in cosines.iter_mut().zip(&mut sines) {
                    let (cosine, sine) = simd::turn(fma, *phase);
                    (*phase, *amplitude) = (*amplitude * cosine, *amplitude * sine);
                }
            },
        );
        [cosines, sines]
    }

    fn value(&self, point: &[f64], origin: &[f64]) -> f64 {
        let [mut values, _] = self.at(point, origin);
        for factor in &self.factors {
            simd::multiply(&mut values, &factor.at(point));
        }
        simd::sum(&values)
    }

    fn add_gradient(&self, point: &[f64], origin: &[f64], to: &mut [f64]) {
        let [cosines, mut sines] = self.at(point, origin);
        let factors = Vec::from_iter(self.factors.iter().map(|factor| factor.at(point)));
        for factor in &factors {
            simd::multiply(&mut sines, factor);
        }
        for (to, frequencies) in to.iter_mut().zip(&self.frequencies) {
            if !frequencies.is_empty() {
                *to -= TAU * simd::dot(&sines, frequencies);
            }
        }
        for (k, factor) in self.factors.iter().enumerate() {
            let Factor::Plane { tilts, .. } = factor else {
                continue;
            };
            let mut others = cosines.clone();
            for other in factors[..k].iter().chain(&factors[k + 1..]) {
                simd::multiply(&mut others, other);
            }
            for tilt in tilts {
                to[tilt.column] += simd::dot(&others, &tilt.slopes);
            }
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
