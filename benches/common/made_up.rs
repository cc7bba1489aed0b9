//! Functions on a unit cube, and noisy readings of them.

use std::f64::consts::TAU;

use gaussproc::Likelihood;
use gaussproc::ndarray::{Array1, Array2, ArrayView1, Axis};
use gaussproc::rand::rngs::StdRng;
use gaussproc::rand::{RngExt, SeedableRng};
use rand_distr::{Poisson, StandardNormal};

pub type Truth = fn(ArrayView1<f64>) -> f64;

pub fn field(x: ArrayView1<f64>) -> f64 {
    (4.0 * x[0]).sin() + (5.0 * x[1]).cos() + 0.3 * (40.0 * x[0] * x[1]).sin()
}

/// Waves in turning directions, each shorter and lower than the last as under Matérn 1/2.
pub fn rough_field(x: ArrayView1<f64>) -> f64 {
    let wave = |k: i32| {
        let frequency = 4.0 * 1.15_f64.powi(k);
        let (sin, cos) = (0.382 * TAU * f64::from(k)).sin_cos();
        (frequency * (cos * x[0] + sin * x[1]) + f64::from(k)).sin() / frequency.sqrt()
    };
    (0..48).map(wave).sum()
}

pub fn table(x: ArrayView1<f64>) -> f64 {
    let wave = |(k, x): (i32, &f64)| (6.0 * x / f64::from(k)).sin();
    (1..).zip(x).map(wave).sum::<f64>() + x[0] * x[7]
}

/// Readings at `x`, and the function itself at `new` points.
pub struct Problem {
    pub x: Array2<f64>,
    pub y: Array1<f64>,
    pub new: Array2<f64>,
    #[allow(dead_code, reason = "not every bench scores")]
    pub truth: Array1<f64>,
}

impl Problem {
    /// Random points of this `shape`, or even ones on a line, and so many `new` ones. Normal noise has
    /// a deviation of 0.3.
    pub fn new(truth: Truth, likelihood: Likelihood, shape: (usize, usize), new: usize) -> Self {
        let mut rng = StdRng::seed_from_u64(1);
        let (rows, columns) = shape;
        let new = Array2::from_shape_simple_fn((new, columns), || rng.random());
        let x = match columns {
            1 => Array1::linspace(0.0, 1.0, rows).insert_axis(Axis(1)),
            _ => Array2::from_shape_simple_fn(shape, || rng.random()),
        };
        let read = |f: f64| match (likelihood, Poisson::new(f.exp())) {
            (Likelihood::Poisson, Ok(counts)) => rng.sample(counts),
            (Likelihood::Bernoulli, _) => f64::from(rng.random::<f64>() * (1.0 + (-f).exp()) < 1.0),
            _ => f + 0.3 * rng.sample::<f64, _>(StandardNormal),
        };
        Self {
            y: x.map_axis(Axis(1), truth).mapv(read),
            truth: new.map_axis(Axis(1), truth),
            x,
            new,
        }
    }
}
