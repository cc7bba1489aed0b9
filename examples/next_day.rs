//! Conditioning a normal distribution, which is all that a Gaussian process does: given today's
//! temperature, what is tomorrow's?
//!
//! `cargo run --release --example next_day`

mod common;

use std::process::ExitCode;

use common::figure::{self, BLUE, GREEN, GREY, ORANGE, PURPLE, Panel, grid};
use common::{Result, series::Series};
use gaussproc::MultivariateNormal;
use gaussproc::ndarray::Array2;

const RANGE: (f64, f64) = (-7.0, 31.0);

fn main() -> ExitCode {
    common::report(run())
}

fn run() -> Result {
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
        let (mean, variance) = (tomorrow.mean()[0], tomorrow.covariance()[(0, 0)]);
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
