//! Learns the textbook kernel θ₁·exp(−Δ²/θ₂) and a noise variance θ₃ by gradient ascent on
//! η = ln θ, to show what `fit` does for you.
//!
//! `cargo run --release --example adam`

use std::f64::consts::LN_2;
use std::ops::ControlFlow;
use std::process::ExitCode;

use common::figure::{self, BLUE, COLOURS, GREY, Panel, grid};
use common::{Result, series::Series};
use gaussproc::kernel::{Noise, Rbf};
use gaussproc::optim::{Adam, Optimiser, Problem, Schedule};
use gaussproc::rand::{SeedableRng, rngs::StdRng, seq::index};
use gaussproc::{GaussianProcess, Objective, Param, Posterior};

/// The record's first two years, of which 400 days are observed.
const DAYS: usize = 731;
const FREE: (f64, f64) = (f64::NEG_INFINITY, f64::INFINITY);

fn main() -> ExitCode {
    common::report(run())
}

fn run() -> Result {
    let series = Series::seattle()?;
    let chosen = index::sample(&mut StdRng::seed_from_u64(1), DAYS, 400);
    let (x, y): (Vec<f64>, Vec<f64>) = chosen
        .iter()
        .map(|i| (series.days[i], series.values[i]))
        .unzip();
    let days = grid((series.days[0], series.days[DAYS - 1]), 2 * DAYS);
    let show = |title: &str, posterior: &Posterior| -> Result<Panel> {
        let panel = Panel::new(title, "date", "temperature (°C)").x_dates();
        let panel = panel
            .prediction(&days, &posterior.predict_observed(&days)?, BLUE)
            .size(1.0);
        Ok(panel.points(&x, &y, GREY).size(1.3).label("observed"))
    };

    let experiments = [
        (
            "adam_bounded",
            "η₃ ≥ −5",
            Param::new(1.0),
            vec![FREE, FREE, (-5.0, FREE.1)],
        ),
        (
            "adam_fixed_noise",
            "noise fixed at 0.1",
            Param::fixed(0.1),
            vec![FREE, FREE],
        ),
    ];
    for (name, title, noise, bounds) in experiments {
        println!("\nAdam with {title}");
        let gp = GaussianProcess::new(Rbf::textbook(1.0, 1.0) + Noise::new().variance(noise));
        let mut objective = gp.objective(&x, &y)?;
        let (eta, trace) = climb(&mut objective, &bounds)?;
        let after = objective.posterior(&to_theta(&eta))?;
        println!("{after}");

        let steps = || (0..trace.len()).map(|step| step as f64);
        let mut parameters = Panel::new(format!("Parameters, with {title}"), "step", "η = ln θ");
        for (k, label) in ["η₁ variance", "η₂ width", "η₃ noise"][..eta.len()]
            .iter()
            .enumerate()
        {
            let values = trace.iter().map(|(eta, _)| eta[k]);
            parameters = parameters.line(steps(), values, COLOURS[k]).label(*label);
        }
        let likelihood = Panel::new("Objective", "step", "log marginal likelihood (nats)").line(
            steps(),
            trace.iter().map(|(_, value)| value),
            BLUE,
        );
        let fits = [
            show("Before", &gp.condition(&x, &y)?)?,
            show("After", &after)?,
        ];
        figure::save(name, &[&[parameters, likelihood], &fits])?;
    }
    Ok(())
}

/// The objective takes the logarithm of the length scale l = √(θ₂/2), which is (η₂ − ln 2)/2.
fn to_theta(eta: &[f64]) -> Vec<f64> {
    let mut theta = eta.to_vec();
    theta[1] = (eta[1] - LN_2) / 2.0;
    theta
}

/// η and the log marginal likelihood at each step.
type Trace = Vec<(Vec<f64>, f64)>;

/// Climbs from η = 0, and returns the best η.
fn climb(objective: &mut Objective, bounds: &[(f64, f64)]) -> Result<(Vec<f64>, Trace)> {
    let function = |eta: &[f64], gradient: &mut [f64]| {
        let value = objective.value_and_gradient(&to_theta(eta), gradient)?;
        // The chain rule: ∂ ln l/∂η₂ = ½.
        gradient[1] /= 2.0;
        Ok(value)
    };
    let mut trace = Trace::new();
    let problem = Problem::maximise(function, &vec![0.0; bounds.len()])
        .bounds(bounds)
        .observer(|step| {
            trace.push((step.point.to_vec(), step.value));
            ControlFlow::Continue(())
        });
    // The first gradients are hundreds of times the later ones, so Adam must forget them quickly.
    let adam = Adam::new()
        .learning_rate(0.3)
        .schedule(Schedule::Exponential { decay: 0.99 })
        .betas(0.8, 0.9)
        .gradient_tolerance(1e-2);
    let best = adam.solve(problem)?;

    let on_bound = best
        .point
        .iter()
        .zip(bounds)
        .any(|(eta, (lower, _))| eta <= lower);
    let bound = if on_bound {
        "a bound is active"
    } else {
        "no bound is active"
    };
    println!(
        "{} after {} steps at η = {:.3?}; {bound}",
        best.stop, best.iterations, best.point
    );
    Ok((best.point, trace))
}
