//! The choice of a model for a series.
//!
//! Every series is learnt as `measurements`, on a `window` of its latest rows. Each account of those is
//! `fitted` by one local optimisation, and accounts are compared by their evidence. `seasons` tries the
//! periods that the `spectrum` suggests, `long_seasons` those that only averages show, `scale` the curves,
//! and `surprises`, `edges`, `months` and `growth` the events, mostly from their `scores`. `calm` tries quieter
//! priors, and the best is then made a `conclusion`.
//!
//! Counts and sparse amounts are rivals to that, with its seasons.

mod calm;
mod conclusion;
mod edges;
mod fitted;
mod growth;
mod long_seasons;
mod measurements;
mod months;
mod scale;
mod scores;
mod seasons;
mod spectrum;
mod surprises;
mod window;

use super::counted::{Counted, Tally};
use super::forecaster::{Forecaster, Sign};
use super::measured;
use super::measured::events::{Event, Wild};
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

/// Up to one row in so many may be a negative reading of an amount.
const WILD_ONE_IN: usize = 50;

/// The fewest rows since a shift of level that speak for the series from now on.
const SINCE_A_SHIFT: usize = 3;

/// The error, in deviations of the series, that a negative reading of an amount counts as.
const FAR_BELOW: f64 = -1.0;

/// The model of `series`. Where that often rests at zero, a few readings below are faults, and do not make
/// it a signed one.
pub(super) fn choose(forecaster: &Forecaster, series: &Series) -> Result<Learnt> {
    let negative = series.only(|_, y| y < 0.0).filter(|negative| {
        let are_few = negative.rows() <= series.rows().div_ceil(WILD_ONE_IN);
        let zeros = series.zeros();
        let rests = zeros > FEW_ZEROS && zeros * series.rows() as f64 > FEW_RUNS as f64;
        are_few && rests && forecaster.sign != Some(Sign::Signed)
    });
    let Some((negative, rest)) =
        negative.and_then(|negative| Some((negative, series.only(|_, y| y >= 0.0)?)))
    else {
        return best_rival(forecaster, series);
    };
    let mut learnt = best_rival(forecaster, &rest)?;
    let error = FAR_BELOW;
    (learnt.wild()).extend(negative.numbers.into_iter().map(|row| Wild { row, error }));
    Ok(learnt)
}

/// The model that gives each row of `series` the best chance, given the others.
fn best_rival(forecaster: &Forecaster, series: &Series) -> Result<Learnt> {
    let measured = measurements::learn(series, forecaster, Vec::new())?;
    let is_amount = forecaster.sign != Some(Sign::Signed) && series.y.iter().all(|&y| y >= 0.0);
    let recent = on_present_level(series, &measured);
    if !is_amount || recent.y.iter().all(|&y| y == recent.y[0]) {
        return Ok(Learnt::Measured(measured));
    }
    let preference = PREFERENCE / series.rows().min(JUDGED) as f64;
    let mut rivals = Vec::new();
    let compounds = (measured.events.iter()).any(|event| matches!(event, Event::Compound { .. }));
    if compounds {
        return Ok(Learnt::Measured(measured));
    }
    if series.is_of_counts() && slices::median(recent.y.iter().copied()) <= SMALL_COUNT {
        let (score, learnt) = as_counts(series, &measured)?;
        rivals.push((score + preference, learnt));
    }
    let zeros = recent.zeros();
    let runs = recent
        .y
        .windows(2)
        .into_iter()
        .filter(|pair| pair[0] == 0.0 && pair[1] > 0.0);
    let is_intermittent = zeros > 0.5 || (zeros > FEW_ZEROS && runs.count() >= FEW_RUNS);
    if is_intermittent && let Some(sizes) = series.sizes() {
        rivals.push(as_sparse(forecaster, series, &sizes, &measured)?);
    }
    // Where most readings are zeros, all the rest would pass for wild, unless they recur.
    let recurs = !measured.structure.seasons.is_empty() || !measured.monthly().is_empty();
    if zeros <= 0.5 || recurs {
        rivals.push((measured.score - preference, Learnt::Measured(measured)));
    }
    let best = rivals.into_iter().max_by(|a, b| a.0.total_cmp(&b.0));
    Ok(best.expect("sparse amounts or measurements are a rival").1)
}

/// The latest rows of `series`, since any shift that was `measured`.
fn on_present_level(series: &Series, measured: &measured::Learnt) -> Series {
    let recent = series.last(JUDGED);
    let shifts = measured.events.iter().filter_map(|event| event.shift());
    let latest = shifts
        .map(|time| recent.since(time))
        .filter(|rows| rows.rows() >= SINCE_A_SHIFT)
        .min_by_key(Series::rows);
    latest.unwrap_or(recent)
}

/// `series` as counts, with its score. What was `measured` as wild is left out at first, and stays out if it
/// is wild as a count too.
fn as_counts(series: &Series, measured: &measured::Learnt) -> Result<(f64, Learnt)> {
    let without = |wild: &[Wild]| {
        let rest = series.only(|row, _| wild.iter().all(|wild| wild.row != row));
        let rest = rest.expect("few rows are wild");
        Counted::learn(&rest, Tally::Counts, measured)
    };
    let mut counts = without(&measured.wild)?;
    let errors = measured.errors();
    if let Some(doubtful) = series.only(|row, _| errors.contains_key(&row)) {
        let wild = counts.wild_among(&doubtful)?;
        if wild.len() < doubtful.rows() {
            counts = without(&wild)?;
        }
        counts.learnt.wild = wild;
        counts = Counted::new(counts.learnt, series)?;
    }
    Ok((counts.score()?, Learnt::Counts(counts.learnt)))
}

/// `series` as whether there is any amount, and its `sizes`, with its score.
fn as_sparse(
    forecaster: &Forecaster,
    series: &Series,
    sizes: &Series,
    measured: &measured::Learnt,
) -> Result<(f64, Learnt)> {
    let occurrences = Counted::learn(series, Tally::Occurrences, measured)?;
    let periods = measured
        .structure
        .seasons
        .iter()
        .map(|season| season.period);
    let with_seasons = Forecaster {
        seasons: Some(periods.collect()),
        ..forecaster.clone().amount()
    };
    let mut of_sizes = measurements::learn(sizes, &with_seasons, measured.monthly())?;
    of_sizes.is_of_sizes = true;
    let score = occurrences.score()? + (1.0 - series.last(JUDGED).zeros()) * of_sizes.score;
    Ok((score, Learnt::Sparse(occurrences.learnt, of_sizes.into())))
}
