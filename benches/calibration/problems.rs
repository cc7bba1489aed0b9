//! Problems with rows to train on and fresh rows to score, made up or drawn from real data.

use std::f64::consts::{PI, TAU};

use gaussproc::kernel::*;
use gaussproc::ndarray::{Array1, Array2, Axis, s};
use gaussproc::rand::rngs::StdRng;
use gaussproc::rand::seq::SliceRandom;
use gaussproc::rand::{RngExt, SeedableRng};
use gaussproc::{GaussianProcess, Mean, Prediction};
use rand_distr::StandardNormal;

/// The rows that are scored.
const FRESH: usize = 300;

pub type Truth = fn(&[f64]) -> f64;

pub enum Source {
    /// A function of this many columns, uniform on the unit cube, and the deviation of its normal
    /// noise.
    MadeUp(Truth, usize, f64),
    /// A file in the folder `GAUSSPROC_DATA`, with the target in its last column.
    File(&'static str),
}

pub struct Problem {
    pub name: &'static str,
    pub rows: usize,
    pub source: Source,
    pub model: fn() -> GaussianProcess,
}

pub struct Split {
    pub x: Array2<f64>,
    pub y: Array1<f64>,
    pub new_x: Array2<f64>,
    pub new_y: Array1<f64>,
}

impl Problem {
    pub fn split(&self, seed: u64) -> Split {
        let mut rng = StdRng::seed_from_u64(seed);
        let (x, y) = match self.source {
            Source::MadeUp(truth, columns, noise) => {
                let x = Array2::from_shape_simple_fn((self.rows + FRESH, columns), || rng.random());
                let y = x.map_axis(Axis(1), |row| {
                    truth(&row.to_vec()) + noise * rng.sample::<f64, _>(StandardNormal)
                });
                (x, y)
            }
            Source::File(name) => {
                let folder =
                    std::env::var("GAUSSPROC_DATA").expect("GAUSSPROC_DATA names the data folder");
                let reader =
                    csv::Reader::from_path(format!("{folder}/{name}.csv")).expect("it is there");
                let mut rows = Vec::from_iter(reader.into_records().flatten().take(3000));
                rows.shuffle(&mut rng);
                let shape = (rows.len().min(self.rows + FRESH), rows[0].len());
                let table = Array2::from_shape_fn(shape, |(i, c)| {
                    rows[i][c].parse::<f64>().expect("a number")
                });
                (
                    table.slice(s![.., ..-1]).to_owned(),
                    table.slice(s![.., -1]).to_owned(),
                )
            }
        };
        let old = Vec::from_iter(0..self.rows);
        let new = Vec::from_iter(self.rows..y.len());
        Split {
            x: x.select(Axis(0), &old),
            y: y.select(Axis(0), &old),
            new_x: x.select(Axis(0), &new),
            new_y: y.select(Axis(0), &new),
        }
    }
}

impl Split {
    /// The coverage of the 95 % band, and the mean negative log density with y in units of its
    /// deviation.
    pub fn score(&self, prediction: &Prediction) -> gaussproc::Result<[f64; 2]> {
        let scores = prediction.score(&self.new_y)?;
        Ok([
            scores.coverage,
            -scores.log_predictive_density - self.new_y.std(0.0).ln(),
        ])
    }
}

fn table() -> GaussianProcess {
    GaussianProcess::new(Matern52::new().ard() + Noise::new())
}

fn smooth() -> GaussianProcess {
    GaussianProcess::new(Rbf::new() + Noise::new())
}

fn friedman(x: &[f64]) -> f64 {
    10.0 * (PI * x[0] * x[1]).sin() + 20.0 * (x[2] - 0.5).powi(2) + 10.0 * x[3] + 5.0 * x[4]
}

/// The flow of water through a borehole (Morris, Mitchell and Ylvisaker 1993).
pub fn borehole(x: &[f64]) -> f64 {
    let ranges = [
        (0.05, 0.15),
        (100.0, 5e4),
        (63070.0, 115_600.0),
        (990.0, 1110.0),
        (63.1, 116.0),
        (700.0, 820.0),
        (1120.0, 1680.0),
        (9855.0, 12045.0),
    ];
    let [rw, r, tu, hu, tl, hl, l, kw] =
        std::array::from_fn(|c| ranges[c].0 + x[c] * (ranges[c].1 - ranges[c].0));
    let logarithm = f64::ln(r / rw);
    TAU * tu * (hu - hl) / (logarithm * (1.0 + 2.0 * l * tu / (logarithm * rw * rw * kw) + tu / tl))
}

const fn made_up(
    name: &'static str,
    (rows, columns): (usize, usize),
    noise: f64,
    truth: Truth,
) -> Problem {
    Problem {
        name,
        rows,
        source: Source::MadeUp(truth, columns, noise),
        model: table,
    }
}

const fn real(name: &'static str, rows: usize) -> Problem {
    Problem {
        name,
        rows,
        source: Source::File(name),
        model: table,
    }
}

/// Small tables, each with the loss that a calibrated fit stays under.
pub const FEW_ROWS: [(Problem, f64); 8] = [
    (made_up("pure noise", (50, 10), 1.0, |_| 0.0), 1.50),
    (
        made_up("two slopes", (100, 30), 1.0, |x| 3.0 * x[0] + 2.0 * x[1]),
        1.25,
    ),
    (
        made_up("three curves", (40, 20), 0.2, |x| {
            (3.0 * x[0]).sin() + x[1] * x[1] + x[2] / 2.0
        }),
        1.08,
    ),
    (
        made_up("two waves", (50, 20), 0.1, |x| {
            (10.0 * x[0]).sin() + (7.0 * x[1]).cos()
        }),
        0.50,
    ),
    (made_up("Friedman", (50, 10), 1.0, friedman), 0.50),
    (made_up("sine", (10, 1), 0.3, |x| (6.0 * x[0]).sin()), 1.00),
    (made_up("borehole", (40, 8), 0.0, borehole), -1.90),
    (real("concrete_train", 40), 1.05),
];

pub const OTHERS: [Problem; 22] = [
    made_up("line", (5, 1), 0.3, |x| 2.0 * x[0]),
    made_up("pure noise", (8, 1), 1.0, |_| 0.0),
    made_up("exact bump", (12, 1), 0.0, |x| {
        (-30.0 * (x[0] - 0.4).powi(2)).exp()
    }),
    Problem {
        model: smooth,
        ..made_up("chirp, RBF", (30, 1), 0.1, |x| (20.0 * x[0] * x[0]).sin())
    },
    Problem {
        model: smooth,
        ..made_up("kink, RBF", (500, 1), 0.05, |x| (x[0] - 0.3).abs())
    },
    Problem {
        model: || GaussianProcess::new(Matern32::new() + Periodic::new() + Noise::new()),
        ..made_up("trend and cycle", (40, 1), 0.3, |x| {
            3.0 * x[0] * x[0] + (TAU * 6.3 * x[0]).sin()
        })
    },
    Problem {
        model: || smooth().with_mean(Mean::Linear),
        ..made_up("linear mean, RBF", (30, 6), 0.5, |x| x.iter().sum())
    },
    made_up("saddle", (15, 2), 0.1, |x| {
        4.0 * (x[0] - 0.5) * (x[1] - 0.5)
    }),
    made_up("exact ripples", (30, 3), 0.0, |x| {
        (4.0 * x[0] + 2.0 * x[1]).sin() * x[2]
    }),
    made_up("every column", (30, 12), 0.3, |x| {
        x.iter().map(|x| (2.0 * x).sin()).sum()
    }),
    made_up("every column", (200, 12), 0.3, |x| {
        x.iter().map(|x| (2.0 * x).sin()).sum()
    }),
    made_up("pure noise", (20, 40), 1.0, |_| 0.0),
    made_up("two waves", (100, 100), 0.2, |x| {
        (10.0 * x[70]).sin() + (7.0 * x[31]).cos()
    }),
    real("mcycle", 25),
    real("yacht_train", 20),
    real("yacht_train", 80),
    real("energy_train", 30),
    real("concrete_train", 15),
    real("concrete_train", 150),
    real("kin40k_train", 60),
    real("elevators_train", 60),
    real("pol_train", 80),
];
