//! The two ideas behind a Gaussian process: it is a normal distribution over the values at any
//! points, and it predicts by conditioning that.
//!
//! `cargo run --release --example ideas`

use std::process::ExitCode;

use common::figure::{self, BLUE, COLOURS, GREEN, GREY, ORANGE, PURPLE, Panel, grid};
use common::{Result, series::Series};
use gaussproc::kernel::Rbf;
use gaussproc::ndarray::{Array2, array};
use gaussproc::rand::{SeedableRng, rngs::StdRng};
use gaussproc::{GaussianProcess, MultivariateNormal};

const RANGE: (f64, f64) = (-7.0, 31.0);

fn main() -> ExitCode {
    common::report(prior_draws().and_then(|()| next_day()))
}

/// Four points give four correlated numbers, and many points give a curve.
fn prior_draws() -> Result {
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

/// Given today's temperature, what is tomorrow's?
fn next_day() -> Result {
    let celsius = Series::seattle()?.values;
    let pairs = Array2::from_shape_fn((celsius.len() - 1, 2), |(day, lag)| celsius[day + lag]);
    let normal = MultivariateNormal::estimate(&pairs)?;
    println!("{} pairs of consecutive days in Seattle", pairs.nrows());
    println!(
        "mean:\n{:.3}\ncovariance:\n{:.3}",
        normal.mean(),
        normal.covariance()
    );

    let axis = grid(RANGE, 150);
    let mut log_density = Array2::zeros((axis.len(), axis.len()));
    for ((tomorrow, today), value) in log_density.indexed_iter_mut() {
        *value = normal.log_density(&[axis[today], axis[tomorrow]])?;
    }
    // In two dimensions, the contour that holds probability p lies ln(1 − p) below the peak.
    let peak = normal.log_density(normal.mean())?;
    let levels = [0.5, 0.8, 0.95].map(|p: f64| peak + (1.0 - p).ln());
    let mut joint = Panel::new("Two days in a row", "today (°C)", "tomorrow (°C)")
        .x_range(RANGE)
        .y_range(RANGE)
        .points(pairs.column(0), pairs.column(1), GREY)
        .size(1.2)
        .label("pairs of days")
        .contours(RANGE, RANGE, &log_density, &levels, PURPLE)
        .label("50, 80 and 95 % of the normal");

    let mut slices = Panel::new("Tomorrow, given today", "tomorrow (°C)", "density (1/°C)");
    for (today, colour) in [(5.0, BLUE), (15.0, GREEN), (25.0, ORANGE)] {
        let tomorrow = normal.conditional(&[0], &[today])?;
        let mean = tomorrow.mean()[0];
        let variance = tomorrow.covariance()[(0, 0)];
        println!("given {today} °C today: mean {mean:.3} °C, variance {variance:.3} °C²");

        let density = axis.iter().map(|&t| Ok(tomorrow.log_density(&[t])?.exp()));
        let density = density.collect::<Result<Vec<f64>>>()?;
        slices = slices
            .line(&axis, density, colour)
            .label(format!("today {today} °C"));
        joint = joint.line([today; 2], [RANGE.0, RANGE.1], colour);
    }
    figure::save_sized("next_day", (1000, 500), &[&[joint, slices]])
}
