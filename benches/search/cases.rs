//! Made-up problems in awkward units. A seed picks the sizes, scales and periods.

use std::f64::consts::TAU;

use gaussproc::GaussianProcess;
use gaussproc::kernel::*;
use gaussproc::ndarray::{Array1, Array2};
use gaussproc::rand::rngs::StdRng;
use gaussproc::rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

/// The length of each series in milliseconds, about a year.
const SPAN: f64 = 3e10;

pub struct Case {
    pub gp: GaussianProcess,
    pub x: Array2<f64>,
    pub y: Array1<f64>,
    /// The true periods, which only the restarts are told.
    pub periods: Vec<f64>,
}

pub type Family = fn(&mut Maker) -> Case;

pub const FAMILIES: [(&str, Family); 12] = [
    ("one scale for two", |m| {
        let (t, y) = m.two_scales();
        m.series(Rbf::new() + Noise::new(), &t, y)
    }),
    ("two scales", |m| {
        let (t, y) = m.two_scales();
        m.series(Rbf::new() + Matern32::new() + Noise::new(), &t, y)
    }),
    ("cycle", |m| {
        let t = m.times();
        let y = m.cycle(&t, 3.0, 40.0);
        m.series(Periodic::new() + Noise::new(), &t, y)
    }),
    ("trend and cycle", |m| {
        let t = m.times();
        let y = m.smooth(&t, 0.1, 0.6) * m.between(1.0, 20.0) + m.cycle(&t, 4.0, 40.0);
        m.series(Rbf::new() + Periodic::new() + Noise::new(), &t, y)
    }),
    ("line and changing cycle", |m| {
        let t = m.times();
        let y = &t * m.between(1.0, 30.0) + m.cycle(&t, 5.0, 30.0) * (m.smooth(&t, 0.2, 0.5) + 1.5);
        m.series(
            Linear::new() + Rbf::new() * Periodic::new() + Noise::new(),
            &t,
            y,
        )
    }),
    ("two cycles", |m| {
        let t = m.times();
        let y = m.cycle(&t, 3.0, 8.0) + m.cycle(&t, 15.0, 40.0) + m.smooth(&t, 0.3, 1.0);
        let kernel = Matern52::new() + Periodic::new() + Periodic::new() + Noise::new();
        m.series(kernel, &t, y)
    }),
    ("trend, season and wiggles", |m| {
        let t = m.times();
        let y =
            m.smooth(&t, 0.4, 1.0) * 20.0 + m.cycle(&t, 8.0, 25.0) + m.smooth(&t, 0.02, 0.06) * 0.4;
        let kernel = Rbf::new() + Rbf::new() * Periodic::new() + RationalQuadratic::new();
        m.series(kernel + Noise::new(), &t, y)
    }),
    ("table, RBF", |m| m.table(Rbf::new().ard() + Noise::new())),
    ("table, Matérn", |m| {
        m.table(Matern52::new().ard() + Noise::new())
    }),
    ("table, linear and Matérn", |m| {
        m.table(Linear::new().ard() + Matern32::new().ard() + Noise::new())
    }),
    ("two waves for one scale", |m| {
        let t = m.times();
        let slow = m.between(2.0, 14.0);
        let fast = slow * m.between(1.5, 10.0);
        let size = m.between(0.1, 0.8);
        let y = t.mapv(|t| 2.0 * ((TAU * slow * t).sin() + size * (TAU * fast * t).sin()));
        m.series(Rbf::new() + Noise::new(), &t, y)
    }),
    ("table, two columns of many", |m| {
        let n = m.rng.random_range(45..80);
        let d = m.rng.random_range(15..35);
        let x = Array2::from_shape_simple_fn((n, d), || m.rng.random::<f64>());
        let wave =
            |m: &mut Maker| (&x.column(m.rng.random_range(0..d)) * m.between(5.0, 11.0)).sin();
        let y = wave(m) + wave(m) + m.noise(n) * 0.5;
        Case {
            gp: GaussianProcess::new(Matern52::new().ard() + Noise::new()),
            x,
            y,
            periods: Vec::new(),
        }
    }),
];

pub struct Maker {
    pub rng: StdRng,
    periods: Vec<f64>,
}

impl Maker {
    pub fn new(seed: u64) -> Self {
        Self {
            rng: StdRng::seed_from_u64(seed),
            periods: Vec::new(),
        }
    }

    /// Uniform in the logarithm.
    fn between(&mut self, lower: f64, upper: f64) -> f64 {
        self.rng.random_range(lower.ln()..upper.ln()).exp()
    }

    fn noise(&mut self, n: usize) -> Array1<f64> {
        let size = self.between(0.03, 0.5);
        Array1::from_shape_fn(n, |_| size * self.rng.sample::<f64, _>(StandardNormal))
    }

    /// From 0 to 1: even, even with a gap, or at random.
    fn times(&mut self) -> Array1<f64> {
        let n = self.rng.random_range(90..180);
        let even = Array1::linspace(0.0, 1.0, n);
        match self.rng.random_range(0..3) {
            0 => even,
            1 => even
                .into_iter()
                .filter(|t| !(0.3..0.5).contains(t))
                .collect(),
            _ => even.mapv(|_| self.rng.random()),
        }
    }

    fn smooth(&mut self, t: &Array1<f64>, shortest: f64, longest: f64) -> Array1<f64> {
        let gp =
            GaussianProcess::new(Matern52::new().length_scale(self.between(shortest, longest)));
        gp.sample(t, 1, &mut self.rng)
            .expect("valid")
            .row(0)
            .to_owned()
    }

    fn two_scales(&mut self) -> (Array1<f64>, Array1<f64>) {
        let t = self.times();
        let y = self.smooth(&t, 0.1, 0.5) + self.smooth(&t, 0.005, 0.04) * self.between(0.1, 1.0);
        (t, y)
    }

    /// A sinusoid with two harmonics, which may be stronger than it.
    fn cycle(&mut self, t: &Array1<f64>, fewest: f64, most: f64) -> Array1<f64> {
        let cycles = self.between(fewest, most);
        self.periods.push(SPAN / cycles);
        let mut y = Array1::zeros(t.len());
        for (harmonic, least, greatest) in [(1.0, 0.5, 1.0), (2.0, 0.05, 1.0), (3.0, 0.02, 0.4)] {
            let size = self.between(least, greatest);
            let phase = self.rng.random::<f64>();
            y += &t.mapv(|t| size * (TAU * (harmonic * cycles * t + phase)).sin());
        }
        y
    }

    /// With timestamps in milliseconds.
    fn series(&mut self, kernel: impl Kernel, t: &Array1<f64>, y: Array1<f64>) -> Case {
        Case {
            gp: GaussianProcess::new(kernel),
            x: Array2::from_shape_fn((t.len(), 1), |(i, _)| (1.7e12 + SPAN * t[i]).round()),
            y: (y + self.noise(t.len())) * self.between(1e-4, 1e4) + 1e3,
            periods: self.periods.clone(),
        }
    }

    /// Columns that are even, skewed, discrete or correlated, in different units. Some are
    /// irrelevant.
    fn table(&mut self, kernel: impl Kernel) -> Case {
        let n = self.rng.random_range(60..180);
        let d = self.rng.random_range(4..10);
        let mut x = Array2::from_shape_fn((n, d), |_| self.rng.random::<f64>());
        let mut y = self.noise(n) * 0.5;
        for c in 0..d {
            let first = x.column(0).to_owned();
            match self.rng.random_range(0..5) {
                0 => x.column_mut(c).mapv_inplace(|x| x.powi(4)),
                1 => x.column_mut(c).mapv_inplace(|x| (3.0 * x).round() / 3.0),
                2 => x
                    .column_mut(c)
                    .zip_mut_with(&first, |x, first| *x = 0.3 * *x + 0.7 * first),
                _ => {}
            }
            if c == 0 || self.rng.random_bool(0.6) {
                let effect =
                    self.smooth(&x.column(c).to_owned(), 0.15, 2.0) * self.between(0.1, 1.0);
                y += &(effect * (1.0 + first * f64::from(self.rng.random_bool(0.4))));
            }
        }
        for mut column in x.columns_mut() {
            column *= self.between(1e-5, 1e7);
        }
        Case {
            gp: GaussianProcess::new(kernel),
            x,
            y,
            periods: Vec::new(),
        }
    }
}
