//! Writes what is known of CO₂ at Mauna Loa as a sum of kernels, forecasts it, and draws each term
//! (after Rasmussen and Williams, §5.4.3).
//!
//! The trend is an integrated random walk, whose slope may change. An `Rbf` fits the past as well,
//! but is far too sure of the future.
//!
//! `cargo run --release --example co2`

use std::collections::BTreeMap;
use std::process::ExitCode;

use common::figure::{self, BLUE, GREY, ORANGE, Panel, grid};
use common::{Result, dates, series::Series};
use gaussproc::kernel::{IntegratedRandomWalk, Noise, Periodic, RationalQuadratic, Rbf};
use gaussproc::{GaussianProcess, Param};

/// The fit sees nothing from this year on.
const FORECAST_FROM: f64 = 1995.0;
const YEAR: f64 = 365.2425;

fn main() -> ExitCode {
    common::report(run())
}

fn run() -> Result {
    let (years, ppm) = monthly(&Series::mauna_loa()?);
    let split = years.partition_point(|&year| year < FORECAST_FROM);
    let (past, future) = years.split_at(split);
    let (seen, unseen) = ppm.split_at(split);

    // Only the period is given. The product lets the yearly cycle change its shape slowly.
    let yearly = Periodic::new().period(Param::fixed(1.0));
    let kernel = IntegratedRandomWalk::new().named("trend")
        + (Rbf::new() * yearly).named("season")
        + RationalQuadratic::new().named("irregularities")
        + Noise::new().named("noise");
    let posterior = GaussianProcess::new(kernel).fit(past, seen)?;
    println!("{posterior}");
    let scores = posterior.score(future, unseen)?;
    println!(
        "the {} months from {FORECAST_FROM} on, in ppm: {scores}",
        future.len()
    );

    let panel = |title, range| -> Result<Panel> {
        let years = grid(range, 1200);
        Ok(Panel::new(title, "year", "CO₂ (ppm)")
            .x_range(range)
            .prediction(&years, &posterior.predict_observed(&years)?, BLUE)
            .size(1.0)
            .points(past, seen, GREY)
            .label("training")
            .points(future, unseen, ORANGE)
            .label("held out"))
    };
    let whole = panel("Monthly CO₂ at Mauna Loa, and a forecast", (1958.0, 2015.0))?;
    let detail = panel("The forecast's first years", (1991.0, 2003.0))?;
    // Only the means: the terms can trade a constant, which would be nearly all of each band.
    let component = |name, range| -> Result<Panel> {
        let years = grid(range, 600);
        let title = format!("Term: {name}");
        let panel = Panel::new(title, "year", "CO₂ (ppm)").x_range(range);
        let component = posterior.predict_component(name, &years)?;
        Ok(panel.line(&years, &component.mean, BLUE))
    };
    let components = [
        component("trend", (1958.0, 2005.0))?,
        component("season", (1992.0, 1998.0))?,
        component("irregularities", (1958.0, 2005.0))?,
    ];
    figure::save("co2", &[&[whole], &[detail], &components])
}

/// The mean time, in years, and the mean reading of each month.
fn monthly(weekly: &Series) -> (Vec<f64>, Vec<f64>) {
    let mut months = BTreeMap::new();
    for (&day, &ppm) in weekly.days.iter().zip(&weekly.values) {
        let month = dates::from_day(day).date().first_of_month();
        let (days, total, weeks) = months.entry(month).or_insert((0.0, 0.0, 0.0));
        *days += day;
        *total += ppm;
        *weeks += 1.0;
    }
    let mean =
        |(days, total, weeks): (f64, f64, f64)| (1970.0 + days / weeks / YEAR, total / weeks);
    months.into_values().map(mean).unzip()
}
