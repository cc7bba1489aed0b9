//! A kernel of your own at each of the three levels, and one that runs in state space, checked
//! and then fitted to temperatures.
//!
//! `cargo run --release --example custom_kernel`

use std::f64::consts::TAU;
use std::process::ExitCode;

use common::figure::{self, BLUE, GREY, Panel, grid};
use common::{Result, series::Series};
use gaussproc::kernel::{
    Frequencies, Function, Gradient, Kernel, Noise, Pairs, Parameter, Profile, Radial, Role,
    StateSpaceForm, Term, check,
};
use gaussproc::ndarray::array;
use gaussproc::{GaussianProcess, Param};

/// Level 1, a function of distance: 1/(1 + r²). `Radial` adds a variance, length scales and all
/// gradients.
struct Cauchy;

impl Profile for Cauchy {
    fn name(&self) -> &str {
        "cauchy"
    }

    fn value(&self, r2: f64) -> f64 {
        1.0 / (1.0 + r2)
    }

    fn slope(&self, r2: f64) -> f64 {
        -self.value(r2).powi(2)
    }
}

/// A profile that says more about itself: the Matérn correlation of order 7/2, which is not built
/// in as a linear system. With s = √7·r it is (1 + s + 2s²/5 + s³/15)·exp(−s).
struct Matern72;

impl Profile for Matern72 {
    fn name(&self) -> &str {
        "matern72"
    }

    fn value(&self, r2: f64) -> f64 {
        let s = (7.0 * r2).sqrt();
        (1.0 + s + 0.4 * s * s + s.powi(3) / 15.0) * (-s).exp()
    }

    fn slope(&self, r2: f64) -> f64 {
        let s = (7.0 * r2).sqrt();
        -0.7 * (1.0 + s + s * s / 3.0) * (-s).exp()
    }

    /// The state is the function and three derivatives, and (d/dt + √7)⁴f is white noise. With
    /// this, `fit` takes time in proportion to the rows.
    fn state_space(&self) -> Option<StateSpaceForm> {
        let rate = 7.0_f64.sqrt();
        let drift = array![
            [0.0, 1.0, 0.0, 0.0],
            [0.0, 0.0, 1.0, 0.0],
            [0.0, 0.0, 0.0, 1.0],
            [-49.0, -28.0 * rate, -42.0, -4.0 * rate],
        ];
        let covariance = array![
            [1.0, 0.0, -1.4, 0.0],
            [0.0, 1.4, 0.0, -9.8],
            [-1.4, 0.0, 9.8, 0.0],
            [0.0, -9.8, 0.0, 343.0],
        ];
        Some(StateSpaceForm::stationary(drift, covariance))
    }

    /// With this, the posterior can draw whole functions.
    fn spectrum(&self) -> Option<Frequencies> {
        Some(Frequencies::student(7.0))
    }
}

/// Level 2, a closure on two points: exp(−|Δ/l|^1.5), between a random walk and a smooth curve.
/// `Function` adds a variance, and gradients by finite differences.
fn stable() -> Function {
    let correlation =
        |a: &[f64], b: &[f64], values: &[f64]| (-((a[0] - b[0]).abs() / values[0]).powf(1.5)).exp();
    Function::new("stable", correlation).parameter("length_scale", Role::Length, Param::auto())
}

/// Level 3, the whole trait: v·cos(2π·Δ/p) on the first column, whose draws are sinusoids.
struct Cosine;

/// 2π·Δ/p for each pair.
fn phases(pairs: Pairs<'_>, period: f64) -> impl Iterator<Item = f64> {
    let left = pairs.left().column(0);
    let right = pairs.right().column(0);
    pairs
        .indices()
        .map(move |(i, j)| TAU * (left[i] - right[j]) / period)
}

impl Kernel for Cosine {
    fn name(&self) -> &str {
        "cosine"
    }

    /// The roles tell `fit` how to find starts and bounds in the data.
    fn parameters(&self, _columns: usize) -> gaussproc::Result<Vec<Parameter>> {
        Ok(vec![
            Parameter::new("variance", Role::Variance, Param::auto()),
            Parameter::new("period", Role::Period, Param::auto()),
        ])
    }

    fn covariance(&self, values: &[f64], pairs: Pairs, out: &mut [f64]) {
        let variance = values[0];
        let period = values[1];
        for (k, phase) in out.iter_mut().zip(phases(pairs, period)) {
            *k = variance * phase.cos();
        }
    }

    /// With φ the phase, ∂k/∂v = cos φ and ∂k/∂p = v·φ·sin φ/p.
    fn gradient(&self, values: &[f64], pairs: Pairs, weights: &[f64], gradient: Gradient) {
        let variance = values[0];
        let period = values[1];
        for (weight, phase) in weights.iter().zip(phases(pairs, period)) {
            gradient.parameters[0] += weight * phase.cos();
            gradient.parameters[1] += weight * variance * phase * phase.sin() / period;
        }
    }
}

fn main() -> ExitCode {
    common::report(run())
}

fn run() -> Result {
    let series = Series::seattle()?;
    let weekly = |values: &[f64]| values.iter().copied().step_by(7).collect::<Vec<f64>>();
    let x = weekly(&series.days);
    let y = weekly(&series.values);
    let days = grid((x[0], x[x.len() - 1] + 365.0), 600);

    // `Term` gives any kernel the operators, and lets different kernels share an array.
    let kernels = [
        ("Cauchy, from a profile", Term::new(Radial::new(Cauchy))),
        (
            "Matérn 7/2, in state space",
            Term::new(Radial::new(Matern72)),
        ),
        ("Stable, from a closure", Term::new(stable())),
        ("Cosine, from the trait", Term::new(Cosine)),
    ];
    let mut panels = Vec::new();
    for (title, kernel) in kernels {
        // Symmetry, positive semi-definiteness, gradients and all else that it states, on
        // points with one column.
        check(kernel.clone(), 1)?;
        let posterior = GaussianProcess::new(kernel + Noise::new()).fit(&x, &y)?;
        println!("{title}\n{posterior}\n");
        let panel = Panel::new(title, "date", "temperature (°C)").x_dates();
        let panel = panel.prediction(&days, &posterior.predict_observed(&days)?, BLUE);
        panels.push(panel.points(&x, &y, GREY).label("Seattle, one day a week"));
    }
    figure::save_sized(
        "custom_kernel",
        (1000, 1120),
        &panels.chunks(1).collect::<Vec<_>>(),
    )
}
