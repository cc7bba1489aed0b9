//! Eight sensors watch something that moves on a plane. A latent variable model finds the plane
//! again from their readings alone, and places readings that it has not seen.
//!
//! `cargo run --release --example latent`

use std::f64::consts::TAU;
use std::process::ExitCode;

use common::Result;
use common::figure::{self, BLUE, GREEN, ORANGE, Panel};
use gaussproc::Gplvm;
use gaussproc::kernel::{Linear, Noise, Rbf};
use gaussproc::ndarray::{Array2, ArrayView2, s};
use gaussproc::rand::rngs::StdRng;
use gaussproc::rand::{RngExt, SeedableRng};

const TRAINING: usize = 180;
const NEW: usize = 30;
const SENSORS: usize = 8;

fn main() -> ExitCode {
    common::report(run())
}

fn run() -> Result {
    // Row i lies on ring i % 3, and each sensor reads a signal that fades with distance.
    let mut rng = StdRng::seed_from_u64(1);
    let angles: Vec<f64> = (0..TRAINING + NEW)
        .map(|_| TAU * rng.random::<f64>())
        .collect();
    let truth = Array2::from_shape_fn((TRAINING + NEW, 2), |(i, c)| {
        [0.4, 0.9, 1.4][i % 3] * [angles[i].cos(), angles[i].sin()][c]
    });
    let readings = Array2::from_shape_fn((TRAINING + NEW, SENSORS), |(i, sensor)| {
        let (sine, cosine) = (TAU * sensor as f64 / SENSORS as f64).sin_cos();
        let distance = (truth[(i, 0)] - cosine).hypot(truth[(i, 1)] - sine);
        (-distance * distance / 1.5).exp() + rng.random_range(-0.02..0.02)
    });
    let known = readings.slice(s![..TRAINING, ..]);
    let new = readings.slice(s![TRAINING.., ..]);

    let flat = Gplvm::new(Linear::new() + Noise::new(), 2).fit(&known)?;
    let curved = Gplvm::new(Rbf::new() + Noise::new(), 2).fit(&known)?;
    println!("{curved}");

    let mut panels = vec![rings(
        "The truth",
        truth.slice(s![..TRAINING, ..]),
        truth.slice(s![TRAINING.., ..]),
    )];
    for (title, embedding) in [("Linear kernel", flat), ("RBF kernel", curved)] {
        let placed = embedding.place(&new)?;
        let errors = embedding.predict(&placed)?.mean - new;
        let rmse = errors.pow2().mean().unwrap_or_default().sqrt();
        println!("{title}: new readings come back with RMSE {rmse:.3}");
        panels.push(rings(title, embedding.latent(), placed.view()));
    }
    figure::save_sized("latent", (1350, 470), &[&panels])
}

/// Training rows as small dots and new ones as large, coloured by their ring.
fn rings(title: &str, known: ArrayView2<f64>, new: ArrayView2<f64>) -> Panel {
    let mut panel = Panel::new(
        format!("{title} (large dots are new)"),
        "first coordinate",
        "second coordinate",
    );
    for (points, size) in [(known, 2.0), (new, 4.5)] {
        for (ring, colour) in [BLUE, ORANGE, GREEN].into_iter().enumerate() {
            let own = points.slice(s![ring..;3, ..]);
            panel = panel
                .points(own.column(0), own.column(1), colour)
                .size(size);
        }
    }
    panel
}
