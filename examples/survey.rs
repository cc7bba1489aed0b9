//! A soil survey in which many samples are under the detection limit: where is the metal over a threshold, and
//! how much does one plot hold on average?
//!
//! `cargo run --release --example survey`

use std::process::ExitCode;

use common::Result;
use common::figure::{self, GREY, ORANGE, Panel, Range, grid};
use gaussproc::kernel::{Matern32, Noise};
use gaussproc::ndarray::{Array1, Axis};
use gaussproc::rand::{RngExt, SeedableRng, rngs::StdRng};
use gaussproc::{GaussianProcess, Observations, Posterior, Transform};
use rand_distr::StandardNormal;

/// The site and a plot within it, in metres along both sides.
const SITE: Range = (0.0, 1000.0);
const PLOT: Range = (550.0, 750.0);

/// The detection limit and the threshold for action, in mg/kg.
const LIMIT: f64 = 15.0;
const THRESHOLD: f64 = 60.0;

/// The pixels along each side of a map.
const SIDE: usize = 60;

fn main() -> ExitCode {
    common::report(run())
}

fn run() -> Result {
    let rng = &mut StdRng::seed_from_u64(2);
    let places =
        Vec::from_iter((0..180).map(|_| [(); 2].map(|()| rng.random_range(SITE.0..SITE.1))));
    let samples = Array1::from_iter(places.iter().map(|&place| sample(place, rng)));

    // The laboratory reports "under 15" for the low ones.
    let lower = samples.mapv(|y| if y < LIMIT { 0.0 } else { y });
    let upper = samples.mapv(|y| y.max(LIMIT));
    let readings = Observations::between(&lower, &upper);

    let gp = GaussianProcess::new(Matern32::new() + Noise::new()).with_transform(Transform::Log);
    let posterior = gp.fit(&places, &readings)?;
    println!("{posterior}");
    let tile = |&[x, y]: &[f64; 2]| 4 * (x / 250.0) as usize + (y / 250.0) as usize;
    let tiles = Vec::from_iter(places.iter().map(tile));
    println!(
        "each tile of 250 m from the others: {}",
        gp.cross_validate(&places, &readings, &tiles)?
    );
    report_plot(&posterior, rng)?;

    let pixels = square(SITE, SIDE);
    let medians = posterior
        .predict_quantiles(&pixels, &[0.5])?
        .remove_axis(Axis(1));
    let over = 1.0 - posterior.predict_cdf(&pixels, &vec![THRESHOLD; pixels.len()])?;
    let map = |title: &str, values: Array1<f64>, label: &str| -> Result<Panel> {
        let image = values.into_shape_with_order((SIDE, SIDE))?;
        let (from, to) = PLOT;
        let panel =
            Panel::new(title, "metres east", "metres north").heat_map(SITE, SITE, image, label);
        Ok(panel.line(
            [from, to, to, from, from],
            [from, from, to, to, from],
            ORANGE,
        ))
    };
    let under = Vec::from_iter((0..places.len()).filter(|&row| samples[row] < LIMIT));
    let along = |c: usize| under.iter().map(|&row| places[row][c]).collect::<Vec<_>>();
    let panels = [
        map("Median, and the samples under the limit", medians, "mg/kg")?
            .points(along(0), along(1), GREY)
            .size(2.5),
        map("The chance that a sample is over 60 mg/kg", over, "chance")?,
    ];
    figure::save_sized("survey", (1100, 460), &[&panels])
}

/// The plot's average: exactly on the scale of the logarithm, and by draws in mg/kg.
fn report_plot(posterior: &Posterior, rng: &mut StdRng) -> Result {
    let cells = square(PLOT, 20);
    let logarithm =
        posterior.predict_average(&cells, &vec![1.0 / cells.len() as f64; cells.len()])?;
    println!(
        "the plot's mean logarithm: {:.2} ± {:.2}",
        logarithm.mean[0],
        logarithm.deviation()[0]
    );

    let draws = posterior.sample_observed(&cells, 1000, rng)?;
    let mut means = (draws.sum_axis(Axis(1)) / cells.len() as f64).to_vec();
    means.sort_by(f64::total_cmp);
    let truth = cells.iter().map(|&cell| sample(cell, rng)).sum::<f64>() / cells.len() as f64;
    println!(
        "its mean: {:.0} mg/kg, from {:.0} to {:.0} with 95 % (in truth {truth:.0})",
        means[500], means[25], means[975]
    );
    Ok(())
}

/// A grid of so many points along each side of a square, row by row.
fn square(range: Range, side: usize) -> Vec<[f64; 2]> {
    let steps = grid(range, side);
    Vec::from_iter(
        steps
            .iter()
            .flat_map(|&y| steps.iter().map(move |&x| [x, y])),
    )
}

/// What a sample at one place holds: two old spills on an uneven background.
fn sample([x, y]: [f64; 2], rng: &mut StdRng) -> f64 {
    let spill = |a: f64, b: f64, radius: f64| (-((x - a).hypot(y - b) / radius).powi(2)).exp();
    let background = 2.5 + 0.5 * (x / 130.0).sin() * (y / 170.0).cos();
    let scatter = 0.3 * rng.sample::<f64, _>(StandardNormal);
    (background + 2.2 * spill(680.0, 620.0, 220.0) + 1.8 * spill(250.0, 250.0, 130.0) + scatter)
        .exp()
}
