//! Watches a stream of readings, flags the anomalies, and resumes from a file after a restart.
//!
//! `cargo run --release --features serde --example watch`
//!
//! The sensor is made up: hourly temperatures of a cold store, with a spike, a stuck spell and a door
//! that is left open.

use std::f64::consts::TAU;
use std::path::Path;
use std::process::ExitCode;

use common::Result;
use common::figure::{self, BLUE, GREY, ORANGE, Panel};
use gaussproc::ndarray::Array1;
use gaussproc::rand::rngs::StdRng;
use gaussproc::rand::{RngExt, SeedableRng};
use gaussproc::{Forecast, Forecaster};
use rand_distr::StandardNormal;

/// The hours at which watching begins, the program restarts, and the stream ends.
const START: usize = 240;
const RESTART: usize = 420;
const END: usize = 600;

/// A reading is flagged if one further out on its side has less than this chance. Wild readings are
/// in the model too, so no chance is much under their share of the past.
const RARE: f64 = 2e-3;

fn main() -> ExitCode {
    common::report(run())
}

fn sensor() -> Vec<f64> {
    let mut rng = StdRng::seed_from_u64(3);
    let reading = |hour: usize| {
        let usual =
            4.0 + (TAU * hour as f64 / 24.0).sin() + 0.2 * rng.sample::<f64, _>(StandardNormal);
        match hour {
            300 => usual + 3.0,
            370..374 => 0.0,
            500.. => usual + 2.5,
            _ => usual,
        }
    };
    (0..END).map(reading).collect()
}

fn run() -> Result {
    let hours = Vec::from_iter((0..END).map(|hour| hour as f64));
    let readings = sensor();
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("target");
    std::fs::create_dir_all(&folder)?;
    let file = folder.join("watch.json");

    let mut forecast = Forecaster::new()
        .keep(2000)
        .fit(&hours[..START], &readings[..START])?;
    let mut lows = Array1::zeros(END - START);
    let mut highs = Array1::zeros(END - START);
    let mut flagged = Vec::new();
    for hour in START..END {
        if hour == RESTART {
            forecast.save(&file)?;
            forecast = Forecast::load(&file)?;
            println!("hour {hour}: resumed from {}", file.display());
        }
        let now = [hours[hour]];
        let reading = [readings[hour]];
        let band = forecast.predict_quantiles(&now, &[0.025, 0.975])?;
        lows[hour - START] = band[(0, 0)];
        highs[hour - START] = band[(0, 1)];

        // Ask before adding, or the reading would explain itself.
        let chance = forecast.predict_cdf(&now, &reading)?[0];
        let tail = chance.min(1.0 - chance);
        if tail < RARE {
            println!(
                "hour {hour}: {:.1} °C has a tail chance of {tail:.0e}",
                reading[0]
            );
            flagged.push(hour);
        }
        forecast.add(&now, &reading)?;
    }
    println!("discounted as wild: {:?}\n{forecast}", forecast.outliers());

    let watched = Array1::from(hours[START..].to_vec());
    let of_flagged = |values: &[f64]| Vec::from_iter(flagged.iter().map(|&hour| values[hour]));
    let panel = Panel::new("Each reading against its forecast", "hour", "°C")
        .band(&watched, &lows, &highs, BLUE)
        .label("95 %, an hour ahead")
        .points(&watched, &readings[START..].to_vec(), GREY)
        .points(&of_flagged(&hours), &of_flagged(&readings), ORANGE)
        .label("flagged");
    figure::save("watch", &[&[panel]])
}
