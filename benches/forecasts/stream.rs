//! The time of one more reading with its tail chance, averaged over any learning, and of long fits.

use std::f64::consts::TAU;
use std::time::Instant;

use gaussproc::kernel::{Matern32, Noise};
use gaussproc::rand::rngs::StdRng;
use gaussproc::rand::{RngExt, SeedableRng};
use gaussproc::{Forecaster, GaussianProcess};
use rand_distr::StandardNormal;

use crate::Result;

/// The readings that are added.
const ADDED: usize = 20_000;

/// So many `rows` of a cycle with this `period`, a short memory and noise.
fn sensor(rows: usize, period: f64) -> (Vec<f64>, Vec<f64>) {
    let mut rng = StdRng::seed_from_u64(1);
    let mut normal = || rng.sample::<f64, _>(StandardNormal);
    let mut memory = 0.0;
    let t = Vec::from_iter((0..rows).map(|i| i as f64));
    let y = Vec::from_iter(t.iter().map(|t| {
        memory = 0.8 * memory + 0.6 * normal();
        50.0 + 10.0 * (TAU * t / period).sin().powi(3) + memory + 0.5 * normal()
    }));
    (t, y)
}

/// Prints the time of each `step`, which returns the tail chance of the reading at one row.
fn watch(name: &str, rows: usize, mut step: impl FnMut(usize) -> gaussproc::Result<f64>) -> Result {
    let clock = Instant::now();
    let mut outside = 0;
    for row in rows..rows + ADDED {
        outside += usize::from(!(0.005..0.995).contains(&step(row)?));
    }
    let time = clock.elapsed() / ADDED as u32;
    let share = 100.0 * outside as f64 / ADDED as f64;
    println!(
        "{name} after {rows} rows: {time:.1?} a reading, {share:.2} % outside the central 99 %"
    );
    Ok(())
}

pub fn run() -> Result {
    for rows in [2000, 200_000] {
        let (t, y) = sensor(rows + ADDED, 24.0);
        let gp = GaussianProcess::new(Matern32::new() + Noise::new());
        let mut posterior = gp.fit(&t[..rows], &y[..rows])?;
        watch("a Matérn 3/2 posterior", rows, |row| {
            let chance = posterior.predict_cdf(&[t[row]], &[y[row]])?[0];
            posterior.add(&[t[row]], &[y[row]]).map(|()| chance)
        })?;

        let clock = Instant::now();
        let mut forecast = Forecaster::new().fit(&t[..rows], &y[..rows])?;
        println!("fitted {rows} hours in {:.1?}", clock.elapsed());
        watch("a forecast", rows, |row| {
            let chance = forecast.predict_cdf(&[t[row]], &[y[row]])?[0];
            forecast.add(&[t[row]], &[y[row]]).map(|()| chance)
        })?;
    }
    let (t, y) = sensor(20 * 1440, 1440.0);
    let clock = Instant::now();
    let forecast = Forecaster::new().fit(&t, &y)?;
    forecast.predict_quantiles(
        &Vec::from_iter(t[..1440].iter().map(|time| time + t.len() as f64)),
        &[0.5],
    )?;
    println!(
        "20 days of minutes: {:.1?}, seasons {:?}",
        clock.elapsed(),
        forecast.seasons()
    );
    Ok(())
}
