//! Fits a record of temperatures, scores the fit on held-out days, and draws it, with its
//! predictive density and covariance.
//!
//! `cargo run --release --example temperature [-- FILE]`
//!
//! FILE is a CSV file with a date and a temperature in °C in its first two columns. Without it,
//! the record is Seattle's.

use std::f64::consts::TAU;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::process::ExitCode;

use common::figure::{self, BLUE, GREEN, GREY, ORANGE, Panel, grid};
use common::{Result, series::Series};
use gaussproc::kernel::{Matern32, Matern52, Noise};
use gaussproc::ndarray::Array2;
use gaussproc::rand::{SeedableRng, rngs::StdRng, seq::SliceRandom};
use gaussproc::{FitOptions, GaussianProcess, Posterior};
use indicatif::{ProgressBar, ProgressStyle};

const USAGE: &str = "usage: temperature [FILE], with a date and a temperature in each row of FILE";
const FEWEST_READINGS: usize = 10;
const CELSIUS: &str = "temperature (°C)";

/// Days, and their temperatures.
type Readings = (Vec<f64>, Vec<f64>);

fn main() -> ExitCode {
    common::report(run())
}

fn run() -> Result {
    let (name, series) = read()?;
    let mut readings: Vec<(f64, f64)> = series.days.iter().copied().zip(series.values).collect();
    readings.shuffle(&mut StdRng::seed_from_u64(1));
    let held_out: Readings = readings.drain(..readings.len() / 5).unzip();
    let training: Readings = readings.into_iter().unzip();

    // Slow seasons, spells of weather that last a few days, and what neither explains.
    let kernel = Matern52::new().named("seasons") + Matern32::new().named("weather") + Noise::new();
    let gp = GaussianProcess::new(kernel);

    let style =
        ProgressStyle::with_template("{spinner} fitting [{elapsed}] {pos} evaluations, {msg}")?;
    let progress = ProgressBar::no_length().with_style(style);
    let options = FitOptions::new().observer(|step| {
        progress.set_message(format!(
            "objective {:.1} on {} days",
            step.objective, step.rows
        ));
        progress.set_position(step.evaluations as u64);
        ControlFlow::Continue(())
    });
    let posterior = gp.fit_with(&training.0, &training.1, options)?;
    progress.finish_and_clear();
    println!("{posterior}");

    let scores = posterior.score(&held_out.0, &held_out.1)?;
    println!(
        "{} held-out days: RMSE {:.3} °C, 95 % coverage {:.1} %",
        held_out.0.len(),
        scores.rmse,
        100.0 * scores.coverage
    );

    // The close-up shows the last 60 readings, and a little of the future.
    let first = series.days[0];
    let last = series.days[series.days.len() - 1];
    let recent = series.days[series.days.len().saturating_sub(60)];
    let close_up = (recent, last + (last - recent).max(1.0) / 5.0);
    let with_data = |title: &str, range, points, radius| -> Result<Panel> {
        let days = grid(range, points);
        Ok(Panel::new(title, "date", CELSIUS)
            .x_dates()
            .x_range(range)
            .prediction(&days, &posterior.predict_observed(&days)?, BLUE)
            .size(radius / 1.5)
            .points(&training.0, &training.1, GREY)
            .size(radius)
            .label("training")
            .points(&held_out.0, &held_out.1, ORANGE)
            .size(radius)
            .label("held out"))
    };
    let whole = with_data(&name, (first, last), 1500, 1.2)?;
    let days = grid(close_up, 360);
    let draws = posterior.sample(&days, 3, &mut StdRng::seed_from_u64(2))?;
    let detail = with_data("The last readings, and a forecast", close_up, 360, 2.8)?
        .draws(&days, &draws, &[GREEN])
        .label("posterior draws");
    figure::save("temperature", &[&[whole], &[detail]])?;
    figure::save("temperature_density", &[&[density(&posterior, close_up)?]])?;

    let days = grid(close_up, 90);
    let prior = gp.with_values(posterior.parameters()).prior(&days)?;
    let matrices = [
        ("Prior", prior),
        ("Posterior", posterior.predict_joint(&days)?),
    ];
    let panels = matrices.map(|(title, normal)| {
        Panel::new(format!("{title} covariance matrix"), "date", "date")
            .x_dates()
            .y_dates()
            .heat_map(
                close_up,
                close_up,
                normal.covariance().to_owned(),
                "covariance (°C²)",
            )
    });
    figure::save_sized("temperature_covariance", (1040, 420), &[&panels])
}

/// The density of a new reading, by day and temperature.
fn density(posterior: &Posterior, days: (f64, f64)) -> Result<Panel> {
    let reading = posterior.predict_observed(&grid(days, 180))?;
    let mean = &reading.mean;
    let deviation = reading.deviation();
    let lowest = (mean - 2.5 * &deviation).fold(f64::MAX, |a, &b| a.min(b));
    let highest = (mean + 2.5 * &deviation).fold(f64::MIN, |a, &b| a.max(b));
    let celsius = grid((lowest, highest), 95);
    let density = Array2::from_shape_fn((celsius.len(), mean.len()), |(i, j)| {
        let z = (celsius[i] - mean[j]) / deviation[j];
        (-z * z / 2.0).exp() / (deviation[j] * TAU.sqrt())
    });
    let panel = Panel::new("The predictive density of a reading", "date", CELSIUS).x_dates();
    Ok(panel.heat_map(days, (lowest, highest), density, "density (1/°C)"))
}

/// The record that the command line asks for, and its name.
fn read() -> Result<(String, Series)> {
    let arguments: Vec<PathBuf> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    let (name, series) = match arguments.as_slice() {
        [] => (
            "Daily mean temperature in Seattle".into(),
            Series::seattle()?,
        ),
        [path] if !path.to_string_lossy().starts_with("--") => {
            let name = path.file_name().unwrap_or_default().display().to_string();
            (name, Series::read(path)?)
        }
        _ => return Err(USAGE.into()),
    };
    let count = series.days.len();
    let blanks = series.blanks;
    let copies = series.copies;
    println!("{count} readings; skipped {blanks} blank and {copies} duplicate rows");
    if count < FEWEST_READINGS || series.days[0] == series.days[count - 1] {
        let needed = format!("at least {FEWEST_READINGS} readings, on more than one date");
        return Err(format!("{name}: too few readings; the fit needs {needed}").into());
    }
    let [first, last] = [0, count - 1].map(|i| common::dates::from_day(series.days[i]).date());
    println!("from {first} to {last}");
    Ok((name, series))
}
