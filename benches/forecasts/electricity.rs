//! Half-hourly demand in Victoria, a day ahead from 20 origins, with no season or covariate given.

use std::time::Instant;

use gaussproc::Forecaster;

use crate::families::interval_score;
use crate::{Result, read};

const DAY: usize = 48;
const ORIGINS: usize = 20;

/// The day of the first origin, and the days between two. They fall on every day of the week.
const FIRST: usize = 60;
const BETWEEN: usize = 16;

pub fn run() -> Result {
    let rows = read("vic_electricity_halfhourly")?;
    let y: Vec<f64> = rows
        .iter()
        .map(|row| row[1].parse())
        .collect::<std::result::Result<_, _>>()?;
    let t = Vec::from_iter((0..y.len()).map(|i| i as f64));
    let share = ((ORIGINS * DAY) as f64).recip();
    let mut error = 0.0;
    let mut score = 0.0;
    let mut coverage = 0.0;
    let clock = Instant::now();
    for origin in (0..ORIGINS).map(|k| DAY * (FIRST + BETWEEN * k)) {
        let forecast = Forecaster::new().fit(&t[..origin], &y[..origin])?;
        let bands = forecast.predict_quantiles(&t[origin..][..DAY], &[0.025, 0.5, 0.975])?;
        for (band, &y) in bands.outer_iter().zip(&y[origin..]) {
            error += share * (y - band[1]).abs();
            score += share * interval_score(band[0], band[2], &[y]);
            coverage += share * f64::from((band[0]..=band[2]).contains(&y));
        }
    }
    let time = clock.elapsed() / ORIGINS as u32;
    println!(
        "electricity: error {error:.4}, interval score {score:.3}, coverage {coverage:.3}, {time:.1?} each"
    );
    Ok(())
}
