//! Readings that are not a function plus normal noise: classes, counts, outliers and varying noise.
//!
//! `cargo run --release --example likelihoods`

use std::f64::consts::TAU;
use std::process::ExitCode;

use common::Result;
use common::figure::{self, BLUE, COLOURS, GREY, ORANGE, Panel, grid};
use gaussproc::kernel::{Matern52, Noise, Rbf};
use gaussproc::ndarray::{Array1, Axis};
use gaussproc::rand::{RngExt, SeedableRng, rngs::StdRng};
use gaussproc::{GaussianProcess, Likelihood, Observations, Posterior};
use rand_distr::{Poisson, StandardNormal};

/// The pixels along each side of a map.
const SIDE: usize = 100;

fn main() -> ExitCode {
    common::report([classify, counts, scatter].iter().try_for_each(|run| run()))
}

/// The probability of each of three classes, from labelled points.
fn classify() -> Result {
    let mut rng = StdRng::seed_from_u64(1);
    let (points, labels) = spirals(180, &mut rng);
    let posterior = GaussianProcess::new(Rbf::new())
        .with_likelihood(Likelihood::Categorical)
        .fit(&points, &labels)?;
    println!("{posterior}");
    let (new_points, new_labels) = spirals(600, &mut rng);
    let loss = -posterior
        .score(&new_points, &new_labels)?
        .log_predictive_density;
    println!(
        "log loss on new points: {loss:.3}, where guessing has {:.3}",
        3_f64.ln()
    );

    let range = (-2.8, 2.8);
    let side = grid(range, SIDE);
    let pixels = Vec::from_iter(side.iter().flat_map(|&y| side.iter().map(move |&x| [x, y])));
    let chances = posterior.predict_probabilities(&pixels)?;
    let map_of = |class: usize| {
        chances
            .column(class)
            .to_owned()
            .into_shape_with_order((SIDE, SIDE))
    };

    let mut data = Panel::new("Labels, and where a class has even odds", "x", "y")
        .x_range(range)
        .y_range(range);
    for (class, colour) in COLOURS.into_iter().enumerate().take(3) {
        let members = points
            .iter()
            .zip(&labels)
            .filter(|(_, label)| **label == class as f64);
        let (across, up): (Vec<f64>, Vec<f64>) = members.map(|(&[x, y], _)| (x, y)).unzip();
        data = data
            .contours(range, range, &map_of(class)?, &[0.5], GREY)
            .points(across, up, colour)
            .size(3.0)
            .label(format!("class {class}"));
    }
    let map = Panel::new("Probability of class 0", "x", "y")
        .heat_map(range, range, map_of(0)?, "probability")
        .colour_range((0.0, 1.0));
    figure::save_sized("classify", (1100, 480), &[&[data, map]])
}

/// Three noisy arms that wind around each other.
fn spirals(count: usize, rng: &mut StdRng) -> (Vec<[f64; 2]>, Vec<f64>) {
    let point = |i: usize| {
        let label = (i % 3) as f64;
        let radius = rng.random_range(0.2..2.2);
        let (sine, cosine) = f64::sin_cos(TAU * label / 3.0 + 1.5 * radius);
        (
            [cosine, sine].map(|part| radius * part + 0.2 * rng.sample::<f64, _>(StandardNormal)),
            label,
        )
    };
    (0..count).map(point).unzip()
}

/// The rate of an illness, from weekly counts in a growing town.
fn counts() -> Result {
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

/// Two kinds of scatter that normal noise gets wrong: outliers, and noise that changes with the
/// input.
fn scatter() -> Result {
    let x = grid((0.0, 10.0), 150);
    let mut rng = StdRng::seed_from_u64(1);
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
