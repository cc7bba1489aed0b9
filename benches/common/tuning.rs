//! Problems for `Experiment`, each with its known minimum.

use std::f64::consts::{E, PI, TAU};

use gaussproc::rand::{RngExt, SeedableRng, rngs::StdRng};
use gaussproc::{Experiment, Result, Variable};

#[derive(Clone)]
pub struct Tuning {
    pub name: &'static str,
    pub variables: Vec<Variable>,
    /// The value less the minimum, or NaN where a run fails.
    pub regret: fn(&[f64]) -> f64,
    pub constraint: Option<fn(&[f64]) -> f64>,
    pub budget: usize,
    pub batch: usize,
    pub noise: f64,
}

fn hartmann(x: &[f64]) -> f64 {
    let widths = [
        [10.0, 3.0, 17.0, 3.5, 1.7, 8.0],
        [0.05, 10.0, 17.0, 0.1, 8.0, 14.0],
        [3.0, 3.5, 1.7, 10.0, 17.0, 8.0],
        [17.0, 8.0, 0.05, 10.0, 0.1, 14.0],
    ];
    let centres = [
        [1312, 1696, 5569, 124, 8283, 5886],
        [2329, 4135, 8307, 3736, 1004, 9991],
        [2348, 1451, 3522, 2883, 3047, 6650],
        [4047, 8828, 8732, 5743, 1091, 381],
    ];
    let well = |k: usize| {
        (0..6)
            .map(|c| widths[k][c] * (x[c] - 1e-4 * f64::from(centres[k][c])).powi(2))
            .sum::<f64>()
    };
    3.322_37
        - (0..4)
            .map(|k| [1.0, 1.2, 3.0, 3.2][k] * (-well(k)).exp())
            .sum::<f64>()
}

fn ackley(x: &[f64]) -> f64 {
    let mean = |f: fn(f64) -> f64| x.iter().map(|&x| f(x)).sum::<f64>() / x.len() as f64;
    20.0 + E - 20.0 * (-0.2 * mean(|x| x * x).sqrt()).exp() - mean(|x| (TAU * x).cos()).exp()
}

/// With `beyond` where x₀ + x₁ > 14.
fn branin(x: &[f64], beyond: f64) -> f64 {
    let valley = x[1] - 5.1 * (x[0] / TAU).powi(2) + 5.0 * x[0] / PI - 6.0;
    if x[0] + x[1] > 14.0 {
        beyond
    } else {
        valley * valley + 10.0 * (1.0 - 0.125 / PI) * x[0].cos() + 10.0 - 1.25 / PI
    }
}

/// A rate, a depth, one of four methods, and a variable that does nothing.
fn mixed(x: &[f64]) -> f64 {
    let (shift, cost) = [(0.0, 0.5), (1.0, 0.3), (-1.0, 0.0), (0.5, 1.0)][x[2] as usize];
    (x[0].log10() + 3.0 - shift).powi(2) / 2.0 + ((x[1] - 7.0) / 6.0).powi(2) + cost
}

pub fn problems() -> Vec<Tuning> {
    let cube = |lower, upper, count| vec![Variable::real(lower, upper); count];
    let new = |name, variables, regret, budget| Tuning {
        name,
        variables,
        regret,
        constraint: None,
        budget,
        batch: 1,
        noise: 0.0,
    };
    let six = new("Hartmann 6", cube(0.0, 1.0, 6), hartmann, 60);
    let plane = || vec![Variable::real(-5.0, 10.0), Variable::real(0.0, 15.0)];
    let settings = vec![
        Variable::log(1e-6, 1.0),
        Variable::integer(1, 20),
        Variable::category(4),
        Variable::real(0.0, 1.0),
    ];
    vec![
        six.clone(),
        Tuning {
            name: "Hartmann 6, batches",
            batch: 4,
            ..six.clone()
        },
        Tuning {
            name: "Hartmann 6, noise",
            noise: 0.2,
            ..six
        },
        new("Ackley 10", cube(-5.0, 10.0, 10), ackley, 80),
        new("Branin, failures", plane(), |x| branin(x, f64::NAN), 40),
        new("Branin, penalties", plane(), |x| branin(x, 1e6), 40),
        new(
            "Narrow well",
            cube(0.0, 1.0, 1),
            |x| 1.750_533_5 - x[0] - 1.5 * (-(x[0] - 0.25).powi(2) / 0.0032).exp(),
            30,
        ),
        Tuning {
            constraint: Some(|x| 0.125 - x[0] * x[1]),
            ..new(
                "Constrained",
                cube(0.0, 1.0, 2),
                |x| x[0] + x[1] - 0.5_f64.sqrt(),
                30,
            )
        },
        new("Mixed", settings, mixed, 40),
        new(
            "Orders of magnitude",
            cube(-2.0, 3.0, 3),
            |x| (3.0 * x.iter().map(|x| x * x).sum::<f64>()).exp_m1(),
            40,
        ),
    ]
}

impl Tuning {
    pub fn run(&self, seed: u64) -> Result<Experiment> {
        let mut experiment = Experiment::new(self.variables.clone())?;
        let mut rng = StdRng::seed_from_u64(seed);
        for _ in 0..self.budget / self.batch {
            for point in experiment.ask(self.batch, &mut rng)?.iter().rev() {
                let value = (self.regret)(point)
                    + self.noise * rng.sample::<f64, _>(rand_distr::StandardNormal);
                match value.is_nan() {
                    true => experiment.tell_failed(point)?,
                    false => experiment.tell_constrained(
                        point,
                        value,
                        &Vec::from_iter(self.constraint.map(|of| of(point))),
                    )?,
                }
            }
        }
        Ok(experiment)
    }
}
