//! Fits a million noisy readings of a resonance on a slow drift, and fills a gap in them. Nothing
//! names a solver: with these kernels on one column, the default is the exact state-space one.
//!
//! `cargo run --release --example long_series`

use std::f64::consts::TAU;
use std::process::ExitCode;
use std::time::Instant;

use common::Result;
use common::figure::{self, BLUE, GREY, ORANGE, Panel, grid};
use gaussproc::GaussianProcess;
use gaussproc::kernel::{Matern32, Noise, Oscillator};
use gaussproc::rand::{RngExt, SeedableRng, rngs::StdRng};
use rand_distr::StandardNormal;

const READINGS: usize = 1_000_000;

/// The truth, with times in seconds.
const PERIOD: f64 = 60.0;
const QUALITY: f64 = 12.0;
const NOISE: f64 = 0.5;

/// The times at which the sensor was off.
const OUTAGE: (f64, f64) = (500_300.0, 500_500.0);

fn main() -> ExitCode {
    common::report(run())
}

fn run() -> Result {
    let mut rng = StdRng::seed_from_u64(1);
    let truth = simulate(READINGS + (OUTAGE.1 - OUTAGE.0) as usize, &mut rng);
    let is_read = |time: &f64| !(OUTAGE.0..OUTAGE.1).contains(time);
    let times: Vec<f64> = (0..truth.len()).map(|t| t as f64).filter(is_read).collect();
    let read = |&time: &f64| truth[time as usize] + NOISE * rng.sample::<f64, _>(StandardNormal);
    let readings: Vec<f64> = times.iter().map(read).collect();

    let start = Instant::now();
    let kernel = Matern32::new() + Oscillator::new() + Noise::new();
    let posterior = GaussianProcess::new(kernel).fit(&times, &readings)?;
    println!("{posterior}\nfitted in {:.1?}", start.elapsed());
    let noise = NOISE * NOISE;
    println!("the truth: period = {PERIOD}, quality = {QUALITY}, noise variance = {noise}");

    let whole = Panel::new("A million readings", "time (s)", "displacement")
        .points(&times, &readings, GREY)
        .size(0.5);
    let range = (OUTAGE.0 - 300.0, OUTAGE.1 + 300.0);
    let near = times.partition_point(|&t| t < range.0)..times.partition_point(|&t| t <= range.1);
    let seconds = grid(range, (range.1 - range.0) as usize + 1);
    let detail = Panel::new("Around an outage", "time (s)", "displacement")
        .x_range(range)
        .points(&times[near.clone()], &readings[near], GREY)
        .size(1.0)
        .prediction(&seconds, &posterior.predict(&seconds)?, BLUE)
        .line(&seconds, &seconds.mapv(|t| truth[t as usize]), ORANGE)
        .label("truth");
    figure::save("long_series", &[&[whole], &[detail]])
}

/// Each second, a slow drift plus the position of a damped spring under random kicks.
fn simulate(seconds: usize, rng: &mut StdRng) -> Vec<f64> {
    const SUBSTEPS: usize = 10;
    let step = TAU / PERIOD / SUBSTEPS as f64;
    let kick = (2.0 * step / QUALITY).sqrt();
    let mut position = 0.0;
    let mut velocity = 0.0;
    let next = |second: usize| {
        for _ in 0..SUBSTEPS {
            let push: f64 = rng.sample(StandardNormal);
            velocity += kick * push - step * (position + velocity / QUALITY);
            position += step * velocity;
        }
        let time = second as f64;
        position + 4.0 * (time / 9e4).sin() + 2.0 * (time / 1.7e4).sin()
    };
    (0..seconds).map(next).collect()
}
