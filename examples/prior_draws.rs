//! A Gaussian process is a normal distribution over the values at any points. Four points give
//! four correlated numbers, and many points give a curve.
//!
//! `cargo run --release --example prior_draws`

mod common;

use std::process::ExitCode;

use common::Result;
use common::figure::{self, COLOURS, Panel, grid};
use gaussproc::GaussianProcess;
use gaussproc::kernel::Rbf;
use gaussproc::ndarray::array;
use gaussproc::rand::{SeedableRng, rngs::StdRng};

fn main() -> ExitCode {
    common::report(run())
}

fn run() -> Result {
    // k(x, x′) = θ₁·exp(−(x − x′)²/θ₂), with θ = (1, 1).
    let gp = GaussianProcess::new(Rbf::textbook(1.0, 1.0));
    let mut rng = StdRng::seed_from_u64(1);
    let panel = |title| {
        Panel::new(title, "x", "f(x)")
            .x_range((0.0, 5.0))
            .y_range((-3.5, 3.5))
    };

    let x = array![1.0, 2.0, 3.0, 4.0];
    let draws = gp.sample(&x, COLOURS.len(), &mut rng)?;
    println!("covariance at x = {x}:\n{:.4}", gp.prior(&x)?.covariance());
    println!("draws, one a row:\n{draws:6.3}");
    let mut coarse = panel("Five draws at x = 1, 2, 3, 4").draws(&x, &draws, &COLOURS);
    for (draw, colour) in draws.outer_iter().zip(COLOURS) {
        coarse = coarse.points(&x, draw, colour).size(4.0);
    }

    let x = grid((0.0, 5.0), 200);
    let draws = gp.sample(&x, COLOURS.len(), &mut rng)?;
    let fine = panel("Five draws at 200 points").draws(&x, &draws, &COLOURS);
    figure::save("prior_draws", &[&[coarse, fine]])
}
