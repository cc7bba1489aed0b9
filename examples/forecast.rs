//! Forecasts a series, checks the forecaster on its past, and writes the forecast as CSV.
//!
//! `cargo run --release --example forecast [-- FILE]`
//!
//! FILE is a CSV file with a date and a value in its first two columns. Without it, the series is
//! CO₂ at Mauna Loa.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use common::figure::{self, BLUE, GREEN, GREY, ORANGE, Panel, grid};
use common::{Result, dates, series::Series};
use gaussproc::Forecaster;
use gaussproc::ndarray::{Array1, Array2};

const LEVELS: [f64; 5] = [0.025, 0.1, 0.5, 0.9, 0.975];
const ORIGINS: usize = 8;

fn main() -> ExitCode {
    common::report(run())
}

fn run() -> Result {
    let Series { days, values, .. } =
        match &Vec::from_iter(std::env::args_os().skip(1).map(PathBuf::from))[..] {
            [] => Series::mauna_loa()?,
            [path] => Series::read(path)?,
            _ => {
                return Err(
                    "usage: forecast [FILE], with a date and a value in each row of FILE".into(),
                );
            }
        };
    let forecast = Forecaster::new().fit(&days, &values)?;
    println!("{forecast}");

    // A tenth as far ahead as the record goes back.
    let n = days.len();
    let last = days[days.len() - 1];
    let horizon = n.div_ceil(10).min(1000);
    let step = usual_step(&days);
    let future = grid((last + step, last + step * horizon as f64), horizon);
    let bands = forecast.predict_quantiles(&future, &LEVELS)?;
    write(&future, &bands)?;

    let recent = n.saturating_sub(4 * horizon.max(10));
    let fan = Panel::new("The forecast", "date", "value")
        .x_dates()
        .points(&days[recent..].to_vec(), &values[recent..].to_vec(), GREY)
        .band(&future, bands.column(0), bands.column(4), BLUE)
        .label("95 %")
        .band(&future, bands.column(1), bands.column(3), BLUE)
        .label("80 %")
        .line(&future, bands.column(2), BLUE)
        .label("median");

    let shown = Array1::from_iter(days[recent..].iter().chain(&future).copied());
    let parts = forecast.components(&shown)?;
    let level = Panel::new("The level", "date", "value")
        .x_dates()
        .line(&shown, &parts.level, BLUE);
    let mut seasons = Panel::new("The seasons", "date", "added to the level")
        .x_dates()
        .line(&shown, 0.0 * &shown, GREY);
    for ((season, period), colour) in parts
        .seasons
        .iter()
        .zip(forecast.seasons())
        .zip([ORANGE, GREEN, BLUE])
    {
        seasons = seasons
            .line(&shown, season, colour)
            .label(format!("{period:.2} days"));
    }
    if n < 3 * ORIGINS {
        println!("There are too few readings for a backtest.");
        return figure::save("forecast", &[&[fan], &[level, seasons]]);
    }

    let past = Forecaster::new().backtest(&days, &values, horizon, ORIGINS)?;
    let ahead = grid((1.0, horizon as f64), horizon);
    let by_horizon = |title, name| Panel::new(title, "readings ahead", name);
    let error = by_horizon(
        format!("Error from {ORIGINS} past origins"),
        "mean absolute error",
    )
    .line(&ahead, &past.mean_absolute_error, BLUE);
    let coverage = by_horizon("Coverage of the 95 % band".into(), "share inside")
        .y_range((0.0, 1.05))
        .line(&ahead, &past.coverage, BLUE);
    figure::save("forecast", &[&[fan], &[level, seasons], &[error, coverage]])
}

/// The median gap between readings, or a day.
fn usual_step(days: &[f64]) -> f64 {
    let mut gaps = Vec::from_iter(
        days.windows(2)
            .map(|pair| pair[1] - pair[0])
            .filter(|&gap| gap > 0.0),
    );
    gaps.sort_by(f64::total_cmp);
    match gaps.get(gaps.len() / 2) {
        Some(28.0..=31.0) => 365.25 / 12.0,
        gap => *gap.unwrap_or(&1.0),
    }
}

fn write(future: &Array1<f64>, bands: &Array2<f64>) -> Result {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("target");
    std::fs::create_dir_all(&folder)?;
    let mut file = csv::Writer::from_path(folder.join("forecast.csv"))?;
    file.write_record(
        ["date".into()]
            .into_iter()
            .chain(LEVELS.map(|level| format!("quantile {level}"))),
    )?;
    for (&day, band) in future.iter().zip(bands.rows()) {
        file.write_record(
            [dates::from_day(day).to_string()]
                .into_iter()
                .chain(band.iter().map(f64::to_string)),
        )?;
    }
    println!("forecast: {}", folder.join("forecast.csv").display());
    Ok(file.flush()?)
}
