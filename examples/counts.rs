//! Recovers the rate of an illness from weekly counts in a growing town.
//!
//! `cargo run --release --example counts`

mod common;

use std::process::ExitCode;

use common::Result;
use common::figure::{self, BLUE, GREY, ORANGE, Panel, grid};
use gaussproc::kernel::Rbf;
use gaussproc::ndarray::Array1;
use gaussproc::rand::{RngExt, SeedableRng, rngs::StdRng};
use gaussproc::{GaussianProcess, Likelihood, Observations};
use rand_distr::Poisson;

fn main() -> ExitCode {
    common::report(run())
}

fn run() -> Result {
    let weeks = grid((1.0, 150.0), 150);
    let thousands = (&weeks / 60.0).exp();
    let truth = ((&weeks / 9.0).sin() * 0.7 - &weeks / 150.0 + 1.0).exp();
    let mut rng = StdRng::seed_from_u64(1);
    let draw = |mean: f64| Ok(rng.sample(Poisson::new(mean)?));
    let cases = (&truth * &thousands)
        .into_iter()
        .map(draw)
        .collect::<Result<Array1<f64>>>()?;

    let posterior = GaussianProcess::new(Rbf::new())
        .with_likelihood(Likelihood::Poisson)
        .fit(&weeks, &Observations::new(&cases).with_exposure(&thousands))?;
    println!("{posterior}");

    // Both are for an exposure of 1, which here is a thousand people.
    let rate = posterior.predict_observed(&weeks)?.mean;
    let log_rate = posterior.predict(&weeks)?;
    let edge = |deviations: f64| (&log_rate.mean + deviations * log_rate.deviation()).exp();

    let counts = Panel::new("Cases", "week", "cases")
        .points(&weeks, &cases, GREY)
        .label("counted")
        .line(&weeks, &rate * &thousands, BLUE)
        .label("expected");
    let rates = Panel::new("Rate", "week", "cases per thousand people")
        .band(&weeks, edge(-2.0), edge(2.0), BLUE)
        .label("95 %")
        .line(&weeks, &rate, BLUE)
        .label("estimate")
        .line(&weeks, &truth, ORANGE)
        .label("truth");
    figure::save("counts", &[&[counts, rates]])
}
