//! Sets of series with a marked horizon. Settings were chosen on the even series alone.

use cpu_time::ProcessTime;
use gaussproc::Forecaster;
use rayon::prelude::*;

use crate::families::interval_score;
use crate::{Result, has, is_wanted, read};

/// The ends of the 95 % band, and then the deciles.
const LEVELS: [f64; 11] = [0.025, 0.975, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9];
const MEDIAN: usize = 6;

struct Set {
    name: &'static str,
    files: &'static [&'static str],
    season: usize,
    is_season_given: bool,
}

const SETS: [Set; 5] = [
    Set {
        name: "m3_monthly",
        files: &["m3_monthly"],
        season: 12,
        is_season_given: true,
    },
    Set {
        name: "m3_quarterly",
        files: &["m3_quarterly"],
        season: 4,
        is_season_given: true,
    },
    Set {
        name: "tourism_monthly",
        files: &["tourism_monthly"],
        season: 12,
        is_season_given: true,
    },
    Set {
        name: "m4_hourly",
        files: &["m4_hourly_part1", "m4_hourly_part2"],
        season: 24,
        is_season_given: false,
    },
    Set {
        name: "carparts",
        files: &["carparts"],
        season: 12,
        is_season_given: false,
    },
];

#[derive(Default)]
struct Readings {
    t: Vec<f64>,
    y: Vec<f64>,
}

/// What one series adds to the scores of its set.
struct Score {
    /// The median's mean absolute error, over that of the seasonal naive forecast in sample.
    scaled_error: f64,
    /// The same of the 95 % interval score.
    scaled_interval: f64,
    /// Twice the pinball loss, averaged over the deciles, and the sum of the readings.
    pinball: f64,
    total: f64,
    coverage: f64,
    has_season: bool,
}

pub fn run() -> Result {
    for set in SETS.iter().filter(|set| is_wanted(set.name)) {
        let mut rows = Vec::new();
        for file in set.files {
            rows.extend(read(file)?);
        }
        let all = rows.chunk_by(|a, b| a[0] == b[0]).enumerate();
        let chosen = Vec::from_iter(all.filter(|(k, _)| !has(["odd", "even"][k % 2])));
        let clock = ProcessTime::now();
        let scores = chosen.into_par_iter().map(|(_, rows)| score(set, rows));
        let scores = Vec::from_iter(scores.collect::<Result<Vec<_>>>()?.into_iter().flatten());
        let count = scores.len() as f64;
        // A series that never changed has no scaled error.
        let mean = |of: fn(&Score) -> f64| {
            let finite = scores.iter().map(of).filter(|value| value.is_finite());
            finite.clone().sum::<f64>() / finite.count() as f64
        };
        println!(
            "{}: {count} series, MASE {:.3}, MSIS {:.2}, pinball {:.4}, coverage {:.3}, season found {:.2}, {:.1?} of one core each",
            set.name,
            mean(|own| own.scaled_error),
            mean(|own| own.scaled_interval),
            mean(|own| own.pinball) / mean(|own| own.total),
            mean(|own| own.coverage),
            mean(|own| f64::from(own.has_season)),
            clock.elapsed().div_f64(count),
        );
    }
    Ok(())
}

/// That of the series in these `rows`, unless its past or its horizon is all gaps.
fn score(set: &Set, rows: &[csv::StringRecord]) -> Result<Option<Score>> {
    let mut past = Readings::default();
    let mut next = Readings::default();
    for row in rows.iter().filter(|row| !row[2].is_empty()) {
        let own = if &row[3] == "0" { &mut past } else { &mut next };
        own.t.push(row[1].parse()?);
        own.y.push(row[2].parse()?);
    }
    if past.y.is_empty() || next.y.is_empty() {
        return Ok(None);
    }
    let forecaster = match set.is_season_given && !has("unaided") {
        true => Forecaster::new().season(set.season as f64),
        false => Forecaster::new(),
    };
    let forecast = forecaster.fit(&past.t, &past.y)?;
    let bands = forecast.predict_quantiles(&next.t, &LEVELS)?;

    let changes = past
        .y
        .windows(set.season + 1)
        .map(|run| (run[set.season] - run[0]).abs());
    let naive = changes.clone().sum::<f64>() / changes.count() as f64;
    let share = (next.y.len() as f64).recip();
    let mut score = Score {
        scaled_error: 0.0,
        scaled_interval: 0.0,
        pinball: 0.0,
        total: next.y.iter().sum(),
        coverage: 0.0,
        has_season: forecast.seasons().contains(&(set.season as f64)),
    };
    for (band, y) in bands.outer_iter().zip(&next.y) {
        score.scaled_error += share * (y - band[MEDIAN]).abs() / naive;
        score.scaled_interval += share * interval_score(band[0], band[1], &[*y]) / naive;
        score.coverage += share * f64::from((band[0]..=band[1]).contains(y));
        for (level, quantile) in LEVELS.iter().zip(band).skip(2) {
            score.pinball += 2.0 / 9.0 * (y - quantile) * (level - f64::from(*y < *quantile));
        }
    }
    Ok(Some(score))
}
