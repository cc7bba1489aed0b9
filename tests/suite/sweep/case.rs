//! A random model with random data.

use std::fmt;

use gaussproc::kernel::*;
use gaussproc::ndarray::{Array1, Array2, Axis};
use gaussproc::rand::seq::IndexedRandom;
use gaussproc::rand::{RngExt, SeedableRng, rngs::StdRng};
use gaussproc::{GaussianProcess, Likelihood, Mean, Observations, Param, Solver, Transform};

use crate::common::*;

/// The points at which answers are compared.
const PROBES: usize = 5;

/// Each kernel's name, and what its last column holds if it has a second.
const KERNELS: [(&str, Second); 18] = [
    ("rbf", Second::Nothing),
    ("matern12", Second::Nothing),
    ("matern32", Second::Nothing),
    ("matern52", Second::Nothing),
    ("rough and smooth", Second::Nothing),
    ("drifting cycle", Second::Nothing),
    ("oscillator", Second::Nothing),
    ("line and bump", Second::Nothing),
    ("walk", Second::Nothing),
    ("integrated walk", Second::Nothing),
    ("damped slope", Second::Nothing),
    ("change point", Second::Nothing),
    ("ard", Second::Place),
    ("rotated", Second::Place),
    ("any order", Second::Place),
    ("own", Second::Place),
    ("outputs", Second::Label),
    ("effects", Second::Label),
];

#[derive(Clone, Copy, PartialEq)]
enum Second {
    Nothing,
    Place,
    Label,
}

fn kernel(name: &str) -> Term {
    match name {
        "rbf" => Term::new(Rbf::new()),
        "matern12" => Term::new(Matern12::new()),
        "matern32" => Term::new(Matern32::new()),
        "matern52" => Term::new(Matern52::new()),
        "rough and smooth" => Term::new(Matern12::new() + RationalQuadratic::new()),
        "drifting cycle" => Term::new(Periodic::new() * Matern32::new()),
        "oscillator" => Term::new(Oscillator::new() + Constant::new()),
        "line and bump" => Term::new(Linear::new() + Matern32::new()),
        "walk" => Term::new(RandomWalk::new()),
        "integrated walk" => Term::new(IntegratedRandomWalk::new()),
        "damped slope" => Term::new(DampedSlope::new() + Matern12::new()),
        "change point" => Term::new(ChangePoint::new(Matern32::new(), Matern12::new())),
        "ard" => Term::new(Matern52::new().ard()),
        "rotated" => Term::new(Matern32::new().rotated()),
        "any order" => Term::new(Matern::new()),
        "own" => Term::new(
            Function::new("own", |a, b, v| {
                (-(a[0] - b[0]).hypot(a[1] - b[1]) / v[0]).exp()
            })
            .parameter("length", Role::Length, Param::auto()),
        ),
        "outputs" => Term::new(Coregional::new(2) * Matern32::new()),
        _ => Term::new(Matern32::new().on_columns([0]) + Categories::new().on_columns([1])),
    }
}

/// The factors by which the units of the places and of the readings change.
#[derive(Clone, Copy)]
pub struct Units {
    pub x: f64,
    pub y: f64,
}

#[derive(Clone)]
pub struct Case {
    seed: u64,
    kernel: &'static str,
    second: Second,
    mean: &'static str,
    pub has_noise: bool,
    pub likelihood: Likelihood,
    pub transform: Transform,
    pub solver: Solver,
    /// Whether the values are learnt, or else automatic.
    pub is_fitted: bool,
    pub x: Array2<f64>,
    y: Array1<f64>,
    /// Each row's known noise, exposure or trials, if it has such.
    extras: Option<Array1<f64>>,
    /// Whether two rows in three are known only to lie between two ends.
    pub has_intervals: bool,
    pub probes: Array2<f64>,
    units: Units,
}

impl Case {
    pub fn new(seed: u64) -> Self {
        use Likelihood::*;
        let rng = &mut StdRng::seed_from_u64(seed);
        let (kernel, second) = *KERNELS.choose(rng).unwrap();
        let others = [
            StudentT,
            Bernoulli,
            Binomial,
            Poisson,
            NegativeBinomial,
            Categorical,
        ];
        let likelihood = if rng.random() {
            Gaussian
        } else {
            *others.choose(rng).unwrap()
        };
        let transforms = [
            Transform::Identity,
            Transform::Identity,
            Transform::Log,
            Transform::BoxCox,
        ];
        let transform = match likelihood {
            Gaussian | StudentT => *transforms.choose(rng).unwrap(),
            _ => Transform::Identity,
        };
        let solvers = [
            Solver::Auto,
            Solver::Dense,
            Solver::StateSpace,
            Solver::sparse(6),
            Solver::vecchia(4),
        ];
        let rows = *[1, 2, 3, 4, 6, 9, 14, 25, 40].choose(rng).unwrap();
        let x = points(rows, second, rng);
        let f = x.map_axis(Axis(1), |point| point.sum().sin()) + 0.2 * normals(rows, rng);
        let has_extras = likelihood == Binomial || rng.random_bool(0.2);
        let extras = match likelihood {
            Gaussian | StudentT => Some(series(rows, |i| 0.01 * (1 + i % 3) as f64)),
            Binomial | Poisson | NegativeBinomial => Some(series(rows, |i| (4 + i % 3) as f64)),
            _ => None,
        };
        Self {
            seed,
            kernel,
            second,
            mean: [
                "average",
                "average",
                "zero",
                "constant",
                "linear",
                "function",
                "parametric",
            ]
            .choose(rng)
            .unwrap(),
            has_noise: rng.random_bool(0.7),
            likelihood,
            transform,
            solver: *solvers.choose(rng).unwrap(),
            is_fitted: rng.random_bool(0.3),
            y: match likelihood {
                Gaussian | StudentT => f.exp(),
                Bernoulli => f.mapv(|f| f64::from(f > 0.0)),
                Categorical | Binomial => (f + 1.5).clamp(0.0, 2.0).floor(),
                _ => (f + 1.0).exp().round(),
            },
            extras: extras.filter(|_| has_extras),
            probes: points(PROBES, second, rng),
            has_intervals: matches!(likelihood, Gaussian | StudentT) && rng.random_bool(0.25),
            x,
            units: Units { x: 1.0, y: 1.0 },
        }
    }

    pub fn rows(&self) -> Vec<usize> {
        (0..self.y.len()).collect()
    }

    pub fn is_of_measurements(&self) -> bool {
        matches!(self.likelihood, Likelihood::Gaussian | Likelihood::StudentT)
    }

    pub fn process(&self) -> GaussianProcess {
        let signal = kernel(self.kernel);
        let gp = match self.has_noise {
            true => GaussianProcess::new(signal + Noise::new()),
            false => GaussianProcess::new(signal),
        };
        let Units {
            x: per_place,
            y: size,
        } = self.units;
        let mean = match self.mean {
            "average" => Mean::Average,
            "zero" => Mean::Zero,
            "constant" => Mean::Constant,
            "linear" => Mean::linear_on([0]),
            "function" => Mean::function(move |x| size * 0.1 * x[0] / per_place),
            _ => Mean::parametric([("level", Param::auto())], move |x, v| {
                v[0] + size * 0.1 * x[0] / per_place
            }),
        };
        (gp.with_mean(mean).with_likelihood(self.likelihood))
            .with_transform(self.transform)
            .with_solver(self.solver)
    }

    /// The points and observations in some `rows`.
    pub fn data(&self, rows: &[usize]) -> (Array2<f64>, Observations) {
        let ends = |factors: [f64; 3]| {
            let factor = |row: usize| {
                if self.has_intervals {
                    factors[row % 3]
                } else {
                    1.0
                }
            };
            Vec::from_iter(rows.iter().map(|&row| factor(row) * self.y[row]))
        };
        let y = Observations::between(&ends([1.0, f64::NEG_INFINITY, 0.8]), &ends([1.0, 1.3, 1.1]));
        let y = match (
            self.extras.as_ref().map(|all| all.select(Axis(0), rows)),
            self.likelihood,
        ) {
            (None, _) => y,
            (Some(noise), _) if self.is_of_measurements() => y.with_noise(&noise),
            (Some(trials), Likelihood::Binomial) => y.with_trials(&trials),
            (Some(exposures), _) => y.with_exposure(&exposures),
        };
        (self.x.select(Axis(0), rows), y)
    }

    /// The same in other units, and what those are. Only plain measurements have units of their own.
    pub fn rescaled(&self) -> (Self, Units) {
        let has_units = self.is_of_measurements() && self.transform == Transform::Identity;
        let units = Units {
            x: 3600.0,
            y: if has_units { 0.003 } else { 1.0 },
        };
        let mut other = Self {
            units,
            ..self.clone()
        };
        for points in [&mut other.x, &mut other.probes] {
            let places = if self.second == Second::Place { 2 } else { 1 };
            (0..places).for_each(|c| points.column_mut(c).mapv_inplace(|x| x * units.x));
        }
        other.y *= units.y;
        other.extras = self.extras.as_ref().map(|all| all * units.y * units.y);
        (other, units)
    }
}

fn points(rows: usize, second: Second, rng: &mut StdRng) -> Array2<f64> {
    let columns = if second == Second::Nothing { 1 } else { 2 };
    Array2::from_shape_fn((rows, columns), |(i, c)| match (c, second) {
        (1, Second::Label) => (i % 2) as f64,
        _ => rng.random_range(0.0..8.0),
    })
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self {
            seed,
            kernel,
            mean,
            likelihood,
            transform,
            solver,
            ..
        } = self;
        let noise = if self.has_noise { " + noise" } else { "" };
        let call = if self.is_fitted { "fit" } else { "condition" };
        let rows = self.y.len();
        let kind = if self.has_intervals {
            " of intervals"
        } else {
            ""
        };
        write!(
            f,
            "seed {seed}: {call} {kernel}{noise}, {mean}, {likelihood:?}, {transform:?}, {solver:?}, {rows} rows{kind}"
        )
    }
}
