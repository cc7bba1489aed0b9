//! The real factors of random features, for kernels that are not stationary.

use std::hash::{DefaultHasher, Hash, Hasher};

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::numeric::simd;
use crate::numeric::special::logistic;

/// A function for each feature.
#[derive(Debug)]
pub(super) enum Factor {
    /// Σ slope·(x − centre).
    Plane(Vec<Tilt>),
    /// A list for each output, whose number is in `column`.
    Table { column: usize, rows: Vec<Vec<f64>> },
    /// A sign for each label.
    Labels { columns: Vec<usize>, seed: u64 },
    /// The wave sin(ωt + b) on one side of the origin, integrated from there. It has ω, b and the
    /// side's sign.
    Walk {
        column: usize,
        origin: f64,
        times: usize,
        waves: Vec<[f64; 3]>,
    },
    Gate {
        column: usize,
        location: f64,
        width: f64,
    },
}

#[derive(Debug)]
pub(super) struct Tilt {
    pub(super) column: usize,
    pub(super) centre: f64,
    pub(super) slopes: Vec<f64>,
}

/// A factor of some features. It is 1 for those that picked another term.
#[derive(Debug)]
pub(super) struct Chosen(pub(super) Vec<usize>, pub(super) Factor);

/// sin(ωt + b), integrated this many `times` from 0, in forms that keep their digits.
fn integral(times: usize, t: f64, [omega, phase, side]: [f64; 3]) -> f64 {
    let half = 0.5 * omega * (side * t).max(0.0);
    match times {
        0 => f64::from(half > 0.0) * (2.0 * half + phase).sin(),
        1 => 2.0 * (half + phase).sin() * half.sin() / omega,
        _ => {
            (phase.cos() * (2.0 * half - (2.0 * half).sin())
                + 2.0 * phase.sin() * half.sin().powi(2))
                / (omega * omega)
        }
    }
}

impl Chosen {
    /// Multiplies each feature's element of `values` by its factor at `point`.
    pub(super) fn multiply(&self, point: &[f64], values: &mut [f64]) {
        let mut apply = |factor: &mut dyn FnMut(usize) -> f64| {
            self.0
                .iter()
                .enumerate()
                .for_each(|(k, &feature)| values[feature] *= factor(k));
        };
        match &self.1 {
            Factor::Plane(tilts) => {
                let mut sums = vec![0.0; self.0.len()];
                for tilt in tilts {
                    simd::add_scaled(&mut sums, point[tilt.column] - tilt.centre, &tilt.slopes);
                }
                apply(&mut |k| sums[k]);
            }
            Factor::Table { column, rows } => apply(&mut |k| rows[point[*column] as usize][k]),
            Factor::Labels { columns, seed } => {
                let mut hasher = DefaultHasher::new();
                // Adding zero makes −0 the same label as 0.
                columns
                    .iter()
                    .for_each(|&c| (seed, (point[c] + 0.0).to_bits()).hash(&mut hasher));
                let mut rng = StdRng::seed_from_u64(hasher.finish());
                apply(&mut |_| if rng.random() { 1.0 } else { -1.0 });
            }
            Factor::Walk {
                column,
                origin,
                times,
                waves,
            } => apply(&mut |k| integral(*times, point[*column] - origin, waves[k])),
            Factor::Gate {
                column,
                location,
                width,
            } => {
                let opening = logistic((point[*column] - location) / width).0;
                apply(&mut |_| opening);
            }
        }
    }

    /// Adds the gradient of the sum of the factors, each times its feature's element of `weights`.
    pub(super) fn add_gradient(&self, point: &[f64], weights: &[f64], to: &mut [f64]) {
        let total = |slope: &dyn Fn(usize) -> f64| -> f64 {
            self.0
                .iter()
                .enumerate()
                .map(|(k, &feature)| weights[feature] * slope(k))
                .sum()
        };
        match &self.1 {
            Factor::Plane(tilts) => tilts
                .iter()
                .for_each(|tilt| to[tilt.column] += total(&|k| tilt.slopes[k])),
            Factor::Walk {
                column,
                origin,
                times,
                waves,
            } => {
                to[*column] += total(&|k| {
                    waves[k][2] * integral(times - 1, point[*column] - origin, waves[k])
                });
            }
            Factor::Gate {
                column,
                location,
                width,
            } => {
                let (opening, rest) = logistic((point[*column] - location) / width);
                to[*column] += total(&|_| opening * rest / width);
            }
            Factor::Table { .. } | Factor::Labels { .. } => {}
        }
    }
}
