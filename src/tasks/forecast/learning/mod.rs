//! The choice of a model for a series.
//!
//! Every series is learnt as `measurements`, on a `window` of its latest rows. Each account of those is
//! `fitted` by one local optimisation, and accounts are compared by their evidence. `seasons` tries the
//! periods that the `spectrum` suggests, `long_seasons` those that only averages show, `scale` the curves,
//! and `surprises` and `growth` the events. `calm` tries quieter priors, and the best is then made a `conclusion`.
//!
//! Counts and sparse amounts are rivals to that, with its seasons.

mod calm;
mod conclusion;
mod fitted;
mod growth;
mod long_seasons;
mod measurements;
mod scale;
mod seasons;
mod spectrum;
mod surprises;
mod window;

use super::counted::{Counted, Tally};
use super::forecaster::{Forecaster, Sign};
use super::model::Learnt;
use super::series::Series;
use crate::error::Result;
use crate::numeric::slices;

pub(super) use measurements::older_wild;

/// The latest rows that say which rivals are worth a trial.
const JUDGED: usize = 1500;

/// Counts with a median over this are as good as measurements.
const SMALL_COUNT: f64 = 20.0;

/// Zeros are outages if they are under this share of the rows, or come in fewer runs than this.
const FEW_ZEROS: f64 = 0.05;
const FEW_RUNS: usize = 3;

/// The nats by which the prior prefers counts to sparse amounts, and those to measurements.
const PREFERENCE: f64 = 2.0;

/// The model of `series` that gives each row the best chance, given the others.
pub(super) fn choose(forecaster: &Forecaster, series: &Series) -> Result<Learnt> {
    let measured = measurements::learn(series, forecaster)?;
    let recent = series.last(JUDGED);
    let rows = recent.rows() as f64;
    let zeros = recent.y.iter().filter(|&&y| y == 0.0).count() as f64 / rows;
    let is_amount = forecaster.sign != Some(Sign::Signed) && series.y.iter().all(|&y| y >= 0.0);
    let is_steady = recent.y.iter().all(|&y| y == recent.y[0]);
    if !is_amount || is_steady {
        return Ok(Learnt::Measured(measured));
    }
    let structure = measured.structure.clone();
    let count = |tally| Counted::learn(series, tally, &structure.seasons, structure.step);
    let mut rivals = Vec::new();

    if series.is_of_counts() && slices::median(recent.y.iter().copied()) <= SMALL_COUNT {
        let counts = count(Tally::Counts)?;
        rivals.push((
            counts.score()? + PREFERENCE / rows,
            Learnt::Counts(counts.learnt),
        ));
    }
    let runs = recent
        .y
        .windows(2)
        .into_iter()
        .filter(|pair| pair[0] == 0.0 && pair[1] > 0.0);
    let is_intermittent = zeros > 0.5 || (zeros > FEW_ZEROS && runs.count() >= FEW_RUNS);
    if is_intermittent && let Some(sizes) = series.without_zeros() {
        let occurrences = count(Tally::Occurrences)?;
        let with_seasons = Forecaster {
            seasons: Some(
                structure
                    .seasons
                    .iter()
                    .map(|season| season.period)
                    .collect(),
            ),
            ..forecaster.clone().amount()
        };
        let mut of_sizes = measurements::learn(&sizes, &with_seasons)?;
        of_sizes.is_of_sizes = true;
        let score = occurrences.score()? + (1.0 - zeros) * of_sizes.score;
        rivals.push((score, Learnt::Sparse(occurrences.learnt, of_sizes.into())));
    }
    // Where most readings are zeros, all the rest would pass for wild.
    if rivals.is_empty() || zeros <= 0.5 || !structure.seasons.is_empty() {
        rivals.push((
            measured.score - PREFERENCE / rows,
            Learnt::Measured(measured),
        ));
    }
    let best = rivals.into_iter().max_by(|a, b| a.0.total_cmp(&b.0));
    Ok(best.expect("there is a rival").1)
}
