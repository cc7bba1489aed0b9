//! Functions that an exploring experiment is to learn all over, and the error of its model.

use std::f64::consts::{PI, TAU};

use gaussproc::rand::{RngExt, SeedableRng, rngs::StdRng};
use gaussproc::{Experiment, Result, Variable};

const RUNS: usize = 80;
const TESTED: usize = 2000;

pub struct Simulator {
    pub name: &'static str,
    ranges: &'static [(f64, f64)],
    value: fn(&[f64]) -> f64,
}

/// Of a light aircraft (Forrester, Sóbester and Keane, 2008).
fn wing_weight(x: &[f64]) -> f64 {
    let cosine = x[3].to_radians().cos();
    let factors = [
        x[0].powf(0.758),
        x[1].powf(0.0035),
        (x[2] / (cosine * cosine)).powf(0.6),
        x[4].powf(0.006),
        x[5].powf(0.04),
        (100.0 * x[6] / cosine).powf(-0.3),
        (x[7] * x[8]).powf(0.49),
    ];
    0.036 * factors.iter().product::<f64>() + x[0] * x[9]
}

/// The flow of water between two aquifers.
fn borehole(x: &[f64]) -> f64 {
    let log_ratio = (x[1] / x[0]).ln();
    let resistance = 1.0 + 2.0 * x[6] * x[2] / (log_ratio * x[0] * x[0] * x[7]) + x[2] / x[4];
    TAU * x[2] * (x[3] - x[5]) / (log_ratio * resistance)
}

fn friedman(x: &[f64]) -> f64 {
    10.0 * (PI * x[0] * x[1]).sin() + 20.0 * (x[2] - 0.5).powi(2) + 10.0 * x[3] + 5.0 * x[4]
}

pub const ALL: [Simulator; 3] = [
    Simulator {
        name: "Wing weight",
        ranges: &[
            (150.0, 200.0),
            (220.0, 300.0),
            (6.0, 10.0),
            (-10.0, 10.0),
            (16.0, 45.0),
            (0.5, 1.0),
            (0.08, 0.18),
            (2.5, 6.0),
            (1700.0, 2500.0),
            (0.025, 0.08),
        ],
        value: wing_weight,
    },
    Simulator {
        name: "Borehole",
        ranges: &[
            (0.05, 0.15),
            (100.0, 50_000.0),
            (63_070.0, 115_600.0),
            (990.0, 1110.0),
            (63.1, 116.0),
            (700.0, 820.0),
            (1120.0, 1680.0),
            (9855.0, 12_045.0),
        ],
        value: borehole,
    },
    Simulator {
        name: "Friedman",
        ranges: &[(0.0, 1.0); 5],
        value: friedman,
    },
];

impl Simulator {
    /// The RMSE at random points after 80 runs, of which so many are `designed` and the rest are asked for.
    pub fn error(&self, designed: usize, seed: u64) -> Result<f64> {
        let ranges = self.ranges.iter();
        let variables = ranges.map(|&(lower, upper)| Variable::real(lower, upper));
        let mut experiment = Experiment::new(variables)?.exploring();
        let mut rng = StdRng::seed_from_u64(seed);
        let tested = Vec::from_iter((0..TESTED).map(|_| self.random_point(&mut rng)));
        for point in experiment.design(designed, &mut rng)? {
            experiment.tell(&point, (self.value)(&point))?;
        }
        for _ in designed..RUNS {
            let point = experiment.ask(1, &mut rng)?.remove(0);
            experiment.tell(&point, (self.value)(&point))?;
        }
        let means = experiment.predict(&tested)?.mean;
        let square = |(point, mean): (&Vec<f64>, f64)| ((self.value)(point) - mean).powi(2);
        Ok((tested.iter().zip(means).map(square).sum::<f64>() / TESTED as f64).sqrt())
    }

    fn random_point(&self, rng: &mut StdRng) -> Vec<f64> {
        let draw = |&(lower, upper): &(f64, f64)| rng.random_range(lower..upper);
        self.ranges.iter().map(draw).collect()
    }
}
