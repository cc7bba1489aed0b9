//! Two kinds of scatter that normal noise gets wrong: outliers, and noise that changes with the
//! input.
//!
//! `cargo run --release --example scatter`

mod common;

use std::process::ExitCode;

use common::Result;
use common::figure::{self, BLUE, GREY, ORANGE, Panel, grid};
use gaussproc::kernel::{Matern52, Noise};
use gaussproc::ndarray::{Array1, Axis};
use gaussproc::rand::{RngExt, SeedableRng, rngs::StdRng};
use gaussproc::{GaussianProcess, Likelihood, Posterior};
use rand_distr::StandardNormal;

fn main() -> ExitCode {
    common::report(run())
}

fn run() -> Result {
    let (x, mut rng) = (grid((0.0, 10.0), 150), StdRng::seed_from_u64(1));
    let mut normals = || x.mapv(|_| rng.sample::<f64, _>(StandardNormal));
    let normal = GaussianProcess::new(Matern52::new() + Noise::new());

    let wild = Array1::from_shape_fn(x.len(), |i| {
        4.0 * f64::from([20, 21, 60, 95, 131].contains(&i))
    });
    let spiked = x.sin() + 0.1 * normals() + wild;
    let robust = normal
        .clone()
        .with_likelihood(Likelihood::StudentT)
        .fit(&x, &spiked)?;
    let outliers = robust.outliers()?;
    println!("{robust}\noutliers: {outliers:?}");
    let [at, heights] = [&x, &spiked].map(|all| all.select(Axis(0), &outliers));
    let marked = band("Student's t", &robust)?
        .points(&at, &heights, ORANGE)
        .size(4.0)
        .label("taken for outliers");

    let fanned = x.sin() + 0.03 * (&x / 3.0).exp() * normals();
    let varying = GaussianProcess::new(Matern52::new() + Noise::varying()).fit(&x, &fanned)?;
    figure::save(
        "scatter",
        &[
            &[
                band("Outliers under normal noise", &normal.fit(&x, &spiked)?)?,
                marked,
            ],
            &[
                band(
                    "Growing scatter under constant noise",
                    &normal.fit(&x, &fanned)?,
                )?,
                band("Varying noise", &varying)?,
            ],
        ],
    )
}

/// The data, with the median of a new reading and its central 95 % band.
fn band(title: &str, posterior: &Posterior) -> Result<Panel> {
    let x = posterior.inputs().column(0).to_owned();
    let quantiles = posterior.predict_quantiles(&x, &[0.025, 0.5, 0.975])?;
    let panel = Panel::new(title, "x", "y")
        .band(&x, quantiles.column(0), quantiles.column(2), BLUE)
        .points(&x, posterior.targets(), GREY)
        .line(&x, quantiles.column(1), BLUE);
    Ok(panel)
}
