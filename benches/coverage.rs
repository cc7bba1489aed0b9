//! Whether default fits keep their promises where the model is true.
//!
//! Each trial draws a model, draws data from it, and fits it with nothing given but its form. For new
//! readings, for f and for the slope of the mean, the table gives the shares that fall under and over
//! the 95 % band and inside the 50 % one, and the 95 % interval score over that of the true model.
//!
//! `cargo bench --bench coverage [-- TRIALS]`

use gaussproc::kernel::{Coregional, Matern12, Matern32, Matern52, Noise, RandomWalk, Rbf, Term};
use gaussproc::ndarray::{Array1, Array2, s};
use gaussproc::rand::{RngExt, SeedableRng, rngs::StdRng};
use gaussproc::{GaussianProcess, Mean, Param, Posterior, Result};
use rand_distr::StandardNormal;

/// The new points of each trial.
const NEW: usize = 40;

/// The half-widths of the central 95 % and 50 % of a normal distribution.
const Z_95: f64 = 1.959_963_984_540_054;
const Z_50: f64 = 0.674_489_750_196_081_7;

/// A form of model, with the values that are left to each trial.
struct Form {
    name: &'static str,
    columns: usize,
    has_outputs: bool,
    signal: fn() -> Term,
    mean: fn() -> Mean,
}

fn forms() -> Vec<Form> {
    let form = |name, columns, signal| Form {
        name,
        columns,
        has_outputs: false,
        signal,
        mean: Mean::default,
    };
    let line = || {
        Mean::parametric([("a", Param::auto()), ("b", Param::auto())], |x, v| {
            v[0] + v[1] * x[0]
        })
    };
    vec![
        form("RBF", 1, || Term::new(Rbf::new())),
        form("Matérn 1/2", 1, || Term::new(Matern12::new())),
        form("walk", 1, || Term::new(RandomWalk::new())),
        form("Matérn 3/2 map", 2, || Term::new(Matern32::new())),
        form("ARD Matérn 5/2", 4, || Term::new(Matern52::new().ard())),
        Form {
            mean: || Mean::Linear,
            ..form("linear mean", 1, || Term::new(Matern32::new()))
        },
        Form {
            mean: line,
            ..form("parametric mean", 1, || Term::new(Matern32::new()))
        },
        Form {
            has_outputs: true,
            ..form("two outputs", 2, || {
                Term::new(Coregional::new(2) * Matern52::new())
            })
        },
    ]
}

/// How one kind of quantity fell in its bands.
#[derive(Default)]
struct Tally {
    count: f64,
    under: f64,
    over: f64,
    in_middle: f64,
    /// The sum of the logarithms of each trial's interval score over the true model's.
    log_ratios: f64,
    trials: f64,
}

/// The means and deviations of some quantities.
struct Bands {
    mean: Array1<f64>,
    deviation: Array1<f64>,
}

impl Bands {
    /// The 95 % interval score (Gneiting and Raftery 2007): the width, plus 40 times any miss.
    fn score(&self, truth: &Array1<f64>) -> f64 {
        let half = Z_95 * &self.deviation;
        let misses = ((truth - &self.mean).abs() - &half).mapv(|miss| miss.max(0.0));
        (2.0 * half + 40.0 * misses).sum()
    }
}

impl Tally {
    fn add(&mut self, found: &Bands, of_true_model: &Bands, truth: &Array1<f64>) {
        for z in (truth - &found.mean) / &found.deviation {
            self.count += 1.0;
            self.under += f64::from(z < -Z_95);
            self.over += f64::from(z > Z_95);
            self.in_middle += f64::from(z.abs() < Z_50);
        }
        self.log_ratios += (found.score(truth) / of_true_model.score(truth)).ln();
        self.trials += 1.0;
    }

    fn cell(&self) -> String {
        if self.count == 0.0 {
            return String::new();
        }
        let [under, over, in_middle] =
            [self.under, self.over, self.in_middle].map(|n| n / self.count);
        let ratio = (self.log_ratios / self.trials).exp();
        format!("{under:.3}, {over:.3}, {in_middle:.2}, {ratio:.2}")
    }
}

#[derive(Default)]
struct Tallies {
    readings: Tally,
    latent: Tally,
    slope: Tally,
}

/// A value for each free parameter of `gp` on the unit cube.
fn true_values(
    gp: &GaussianProcess,
    x: &Array2<f64>,
    rng: &mut StdRng,
) -> Result<Vec<(String, f64)>> {
    let names = gp.objective(x, &x.column(0))?.names();
    let mut between = |lower: f64, upper: f64| rng.random_range(lower.ln()..upper.ln()).exp();
    let value = |name: String| {
        let value = match &name {
            name if name.starts_with("noise") => between(0.003, 0.3),
            name if name.contains("length_scale") => between(0.08, 0.6) * (x.ncols() as f64).sqrt(),
            _ => between(0.5, 2.0),
        };
        (name, value)
    };
    Ok(names.into_iter().map(value).collect())
}

fn trial(form: &Form, rows: usize, rng: &mut StdRng, tallies: &mut Tallies) -> Result<()> {
    let x = Array2::from_shape_fn((rows + NEW, form.columns), |(i, c)| match c {
        1 if form.has_outputs => (i % 2) as f64,
        _ => rng.random(),
    });
    let gp = GaussianProcess::new((form.signal)() + Noise::new());
    let values = true_values(&gp, &x, rng)?;
    let true_model = gp.clone().with_values(values.clone());
    let has_slope = !matches!((form.mean)(), Mean::Average);
    let slope = f64::from(has_slope) * 3.0 * rng.sample::<f64, _>(StandardNormal);
    let f = &true_model.sample(&x, 1, rng)?.row(0) + slope * &x.column(0) + 10.0;
    let noises = Vec::from_iter(values.iter().filter(|(name, _)| name.starts_with("noise")));
    let y = Array1::from_shape_fn(rows + NEW, |i| {
        f[i] + noises[i % noises.len()].1.sqrt() * rng.sample::<f64, _>(StandardNormal)
    });

    let seen = x.slice(s![..rows, ..]);
    let new = x.slice(s![rows.., ..]);
    let fitted = gp
        .with_mean((form.mean)())
        .fit(&seen, &y.slice(s![..rows]))?;
    let true_mean = if has_slope {
        Mean::Linear
    } else {
        Mean::Constant
    };
    let ideal = true_model
        .with_mean(true_mean)
        .condition(&seen, &y.slice(s![..rows]))?;
    let bands = |prediction: gaussproc::Prediction| Bands {
        deviation: prediction.deviation(),
        mean: prediction.mean,
    };
    let of_readings = |posterior: &Posterior| posterior.predict_observed(&new).map(bands);
    let of_latent = |posterior: &Posterior| posterior.predict(&new).map(bands);
    let of_slope = |posterior: &Posterior| {
        posterior.coefficients().map(|all| Bands {
            mean: all.mean().slice(s![1..]).to_owned(),
            deviation: all.covariance().diag().slice(s![1..]).sqrt(),
        })
    };
    (tallies.readings).add(
        &of_readings(&fitted)?,
        &of_readings(&ideal)?,
        &y.slice(s![rows..]).to_owned(),
    );
    (tallies.latent).add(
        &of_latent(&fitted)?,
        &of_latent(&ideal)?,
        &f.slice(s![rows..]).to_owned(),
    );
    if let Ok(found) = of_slope(&fitted) {
        tallies
            .slope
            .add(&found, &of_slope(&ideal)?, &Array1::from_elem(1, slope));
    }
    Ok(())
}

fn main() -> Result<()> {
    let trials = std::env::args()
        .find_map(|word| word.parse().ok())
        .unwrap_or(200);
    println!(
        "Each cell: under, over, in the middle half, score. The ideal is 0.025, 0.025, 0.50, 1.\n"
    );
    println!("| Model | Rows | Readings | f | Slope of the mean |\n|---|--:|---|---|---|");
    for form in forms() {
        for rows in [12, 40, 150] {
            let mut rng = StdRng::seed_from_u64(rows as u64);
            let mut tallies = Tallies::default();
            (0..trials).try_for_each(|_| trial(&form, rows, &mut rng, &mut tallies))?;
            let cells = [tallies.readings, tallies.latent, tallies.slope].map(|tally| tally.cell());
            println!("| {} | {rows} | {} |", form.name, cells.join(" | "));
        }
    }
    Ok(())
}
