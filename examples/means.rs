//! Two means that carry knowledge: kriging with an external drift, and a physical law under
//! correlated noise.
//!
//! `cargo run --release --example means`

use std::process::ExitCode;

use common::Result;
use common::figure::{self, BLUE, GREY, ORANGE, Panel, grid};
use gaussproc::kernel::{Matern32, Noise};
use gaussproc::ndarray::{Array1, Array2, Axis, stack};
use gaussproc::rand::{RngExt, SeedableRng, rngs::StdRng};
use gaussproc::{GaussianProcess, Mean, Param, Prior};
use rand_distr::StandardNormal;

fn main() -> ExitCode {
    common::report(run())
}

fn run() -> Result {
    let mut rng = StdRng::seed_from_u64(3);
    figure::save("means", &[&[drift(&mut rng)?], &[cooling(&mut rng)?]])
}

/// A smooth disturbance and a little noise.
fn disturbance(x: &Array1<f64>, length: f64, rng: &mut StdRng) -> Result<Array1<f64>> {
    let gp = GaussianProcess::new(Matern32::new().variance(0.5).length_scale(length));
    let smooth = gp.sample(x, 1, rng)?.remove_axis(Axis(0));
    Ok(smooth.mapv(|f| f + 0.14 * rng.sample::<f64, _>(StandardNormal)))
}

/// Temperature along a mountain road. Height is known everywhere, and temperature at a few
/// stations.
fn drift(rng: &mut StdRng) -> Result<Panel> {
    let km = grid((0.0, 100.0), 300);
    let metres = km.mapv(|km| 900.0 + 500.0 * (km / 7.0).sin() + 250.0 * (km / 1.9).sin());
    let celsius = 18.0 - 0.0065 * &metres + disturbance(&km, 25.0, rng)?;
    let (x, stations): (Array2<f64>, _) = (
        stack![Axis(1), km, metres],
        Vec::from_iter((4..300).step_by(15)),
    );
    let at = x.select(Axis(0), &stations);
    let readings = celsius.select(Axis(0), &stations);

    let gp = GaussianProcess::new(Matern32::new().on_columns([0]) + Noise::new());
    let posterior = gp.with_mean(Mean::linear_on([1])).fit(&at, &readings)?;
    let coefficients = posterior.coefficients()?;
    let slope = coefficients.mean()[1];
    let error = coefficients.covariance()[(1, 1)].sqrt();
    println!(
        "{posterior}\nlapse rate: {:.2} ± {:.2} °C a kilometre\n",
        -1e3 * slope,
        1e3 * error
    );
    Ok(Panel::new(
        "Kriging with height as a drift",
        "kilometres along the road",
        "°C",
    )
    .prediction(&km, &posterior.predict_observed(&x)?, BLUE)
    .line(&km, &celsius, GREY)
    .label("truth")
    .points(at.column(0), &readings, ORANGE)
    .size(4.0)
    .label("stations"))
}

/// Newton's law of cooling, read in a draught.
fn cooling(rng: &mut StdRng) -> Result<Panel> {
    let minutes = grid((0.0, 40.0), 80);
    let all = grid((0.0, 90.0), 200);
    let law = |t: &[f64], v: &[f64]| v[0] + v[1] * (-v[2] * t[0]).exp();
    let celsius =
        minutes.mapv(|t| law(&[t], &[21.0, 60.0, 0.06])) + disturbance(&minutes, 2.0, rng)?;

    let room = Param::auto().prior(Prior::normal(20.0, 2.0));
    let mean = Mean::parametric(
        [
            ("room", room),
            ("excess", Param::auto()),
            ("rate", Param::auto()),
        ],
        law,
    );
    let posterior = GaussianProcess::new(Matern32::new() + Noise::new())
        .with_mean(mean)
        .fit(&minutes, &celsius)?;
    println!("{posterior}");
    Ok(
        Panel::new("A cooling law under correlated noise", "minutes", "°C")
            .prediction(&all, &posterior.predict_observed(&all)?, BLUE)
            .points(&minutes, &celsius, GREY)
            .label("readings"),
    )
}
