//! Learns the probability of a class from labelled points, and draws it.
//!
//! `cargo run --release --example classify`

mod common;

use std::f64::consts::PI;
use std::process::ExitCode;

use common::Result;
use common::figure::{self, BLUE, GREY, ORANGE, Panel, grid};
use gaussproc::kernel::Rbf;
use gaussproc::rand::{RngExt, SeedableRng, rngs::StdRng};
use gaussproc::{GaussianProcess, Likelihood};
use rand_distr::StandardNormal;

/// The pixels along each side of a map.
const SIDE: usize = 100;

fn main() -> ExitCode {
    common::report(run())
}

fn run() -> Result {
    let (points, labels) = crescents(200);
    let posterior = GaussianProcess::new(Rbf::new().ard())
        .with_likelihood(Likelihood::Bernoulli)
        .fit(&points, &labels)?;
    println!("{posterior}");
    let guesses = posterior.leave_one_out()?.mean.round();
    let right = guesses.iter().zip(&labels).filter(|(a, b)| a == b).count();
    println!(
        "labelled rightly from the others: {right} of {}",
        labels.len()
    );

    let (x, y) = ((-2.5, 2.5), (-2.0, 2.0));
    let (across, up) = (grid(x, SIDE), grid(y, SIDE));
    let pixels = Vec::from_iter(up.iter().flat_map(|&y| across.iter().map(move |&x| [x, y])));
    let chance = posterior.predict_observed(&pixels)?.mean;
    let chance = chance.into_shape_with_order((SIDE, SIDE))?;

    let mut data = Panel::new("Labels, and where the odds are even", "x", "y")
        .x_range(x)
        .y_range(y)
        .contours(x, y, &chance, &[0.5], GREY);
    for (class, colour) in [(0.0, BLUE), (1.0, ORANGE)] {
        let members = points
            .iter()
            .zip(&labels)
            .filter(|(_, label)| **label == class);
        let (across, up): (Vec<f64>, Vec<f64>) = members.map(|(&[x, y], _)| (x, y)).unzip();
        data = data
            .points(across, up, colour)
            .size(3.0)
            .label(format!("class {class}"));
    }
    let map = Panel::new("Probability of class 1", "x", "y")
        .heat_map(x, y, chance, "probability")
        .colour_range((0.0, 1.0));
    figure::save_sized("classify", (1100, 440), &[&[data, map]])
}

/// Two noisy half circles that hook into each other.
fn crescents(count: usize) -> (Vec<[f64; 2]>, Vec<f64>) {
    let mut rng = StdRng::seed_from_u64(1);
    let point = |i: usize| {
        let (label, angle) = ((i % 2) as f64, rng.random_range(0.0..PI));
        let on_arc = [angle.cos() - 0.5, angle.sin() - 0.25];
        let scatter =
            |v: f64| (2.0 * label - 1.0) * v + 0.25 * rng.sample::<f64, _>(StandardNormal);
        (on_arc.map(scatter), label)
    };
    (0..count).map(point).unzip()
}
