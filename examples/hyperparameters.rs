//! A dozen readings leave the hyperparameters uncertain. Averaging over their posterior widens the
//! band that maximum likelihood would give.
//!
//! `cargo run --release --features mcmc --example hyperparameters`

use std::ops::ControlFlow;
use std::process::ExitCode;

use common::Result;
use common::figure::{self, BLUE, GREY, ORANGE, Panel, grid};
use gaussproc::kernel::{Noise, Rbf};
use gaussproc::ndarray::Array1;
use gaussproc::rand::{RngExt, SeedableRng, rngs::StdRng};
use gaussproc::{GaussianProcess, SamplingOptions};
use indicatif::ProgressBar;
use rand_distr::StandardNormal;

fn main() -> ExitCode {
    common::report(run())
}

fn run() -> Result {
    let mut rng = StdRng::seed_from_u64(1);
    let x = Array1::<f64>::from_shape_fn(12, |_| rng.random_range(0.0..8.0));
    let y = x.mapv(|x| x.sin() + 0.2 * rng.sample::<f64, _>(StandardNormal));

    let gp = GaussianProcess::new(Rbf::new() + Noise::new());
    let best = gp.fit_with(&x, &y, gaussproc::FitOptions::new().maximum_likelihood())?;
    let bar = ProgressBar::no_length();
    let options = SamplingOptions::new().observer(|step| {
        bar.set_length(step.total as u64);
        bar.inc(1);
        ControlFlow::Continue(())
    });
    let draws = gp.sample_hyperparameters_with(&x, &y, &mut rng, options)?;
    bar.finish_and_clear();
    println!("{draws}");

    let new = grid((-2.0, 10.0), 300);
    let curve = |title, prediction| {
        Panel::new(title, "x", "y")
            .y_range((-3.0, 3.0))
            .prediction(&new, &prediction, BLUE)
            .line(&new, new.sin(), ORANGE)
            .label("truth")
            .points(&x, &y, GREY)
            .size(3.0)
    };
    let pair = |title, name: &str| -> Result<Panel> {
        let [across, up] = ["rbf.length_scale", name];
        let [a, b] = [across, up].map(|name| format!("log₁₀ {name}"));
        let lengths = draws.parameter(across)?;
        let others = draws.parameter(up)?;
        let length = best.parameter(across)?;
        let other = best.parameter(up)?;
        Ok(Panel::new(title, &a, &b)
            .points(lengths.log10(), others.log10(), BLUE)
            .size(1.0)
            .label("draws")
            .points([length.log10()], [other.log10()], ORANGE)
            .size(5.0)
            .label("best fit"))
    };
    let curves = [
        curve("Maximum likelihood", best.predict(&new)?),
        curve("Averaged over the draws", draws.predict(&new)?),
    ];
    let pairs = [
        pair("Length against amplitude", "rbf.variance")?,
        pair("Length against noise", "noise.variance")?,
    ];
    figure::save("hyperparameters", &[&curves, &pairs])
}
