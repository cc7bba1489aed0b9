//! Learns the probability of each of three classes from labelled points, and draws it.
//!
//! `cargo run --release --example classify`

mod common;

use std::f64::consts::TAU;
use std::process::ExitCode;

use common::Result;
use common::figure::{self, COLOURS, GREY, Panel, grid};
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
        let (label, radius) = ((i % 3) as f64, rng.random_range(0.2..2.2));
        let (sine, cosine) = f64::sin_cos(TAU * label / 3.0 + 1.5 * radius);
        (
            [cosine, sine].map(|part| radius * part + 0.2 * rng.sample::<f64, _>(StandardNormal)),
            label,
        )
    };
    (0..count).map(point).unzip()
}
