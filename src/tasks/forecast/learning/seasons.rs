//! The choice of seasons by evidence, one at a time.

use super::super::measured::events::Event;
use super::super::season::{DIGITS, Season};
use super::fitted::Fitted;
use super::months;
use super::spectrum::{Comb, Spectrum, USUAL};
use crate::error::Result;
use crate::numeric::rounded::significant;

pub(super) const MOST_FOUND: usize = 3;

/// The fewest rows that are searched.
const FEWEST_ROWS: usize = 12;

/// The nats that a season needs. An unusual period is the best of so many for each row, and needs the
/// logarithm of their number more.
const CONVINCING: f64 = 3.5;
const TRIED_A_ROW: f64 = 4.0;

/// The nats for each row that a further season may gain merely by standing in for a drift of the first.
const MISFIT: f64 = 0.02;

/// A shorter season is tried before a multiple of it if it promises this share as much.
const OF_THE_WHOLE: f64 = 0.3;

/// The share of those that the spectrum must promise for a trial.
const PROMISING: f64 = 0.4;

/// The cycles of a known season that a longer one is likely to have.
const USUAL_MULTIPLES: [f64; 2] = [5.0, 7.0];

/// The prior odds on a whole number of steps against the other periods within a step of it, and the nats
/// by which a usual period is likelier still.
const WHOLE_ODDS: f64 = 10.0;
const USUAL_BONUS: f64 = 3.0;

/// `fitted` with every further season that the evidence supports.
pub(super) fn add_all(mut fitted: Fitted) -> Result<Fitted> {
    while fitted.account.seasons.len() < MOST_FOUND && fitted.window.rows() >= FEWEST_ROWS {
        // A season would stand in for the months, on the wrong days.
        fitted = months::add_all(fitted)?;
        let evidence = fitted.evidence()?;
        let mut best = None;
        for comb in candidates(&fitted)? {
            let trial = with_comb(&fitted, comb)?;
            let period = trial.account.seasons[trial.account.seasons.len() - 1].period;
            let gain = trial.evidence()? - evidence - price(&fitted, period / fitted.window.step);
            if gain > best.as_ref().map_or(0.0, |(most, _)| *most) {
                best = Some((gain, trial));
            }
        }
        match best {
            Some((_, trial)) => fitted = without_harmonics(trial)?,
            None => break,
        }
    }
    Ok(fitted)
}

/// The periods in steps that calendars, or the seasons so far, make likely.
fn likely(fitted: &Fitted) -> Vec<f64> {
    let known = (fitted.account.seasons.iter()).filter(|season| season.doubt == 0.0);
    let step = fitted.window.step;
    let multiples =
        known.flat_map(|season| USUAL_MULTIPLES.map(|cycles| cycles * season.period / step));
    let usual = USUAL.map(|period| period * fitted.window.calendar_step / step);
    usual
        .into_iter()
        .filter(|&period| period > 2.5)
        .chain(multiples)
        .collect()
}

fn is_likely(fitted: &Fitted, period: f64) -> bool {
    likely(fitted)
        .iter()
        .any(|likely| (likely / period - 1.0).abs() < 1e-9)
}

/// The nats that a further season of this `period` in steps must gain.
fn price(fitted: &Fitted, period: f64) -> f64 {
    let rows = fitted.window.rows() as f64;
    let of_search = if is_likely(fitted, period) {
        0.0
    } else {
        (TRIED_A_ROW * rows).ln()
    };
    let of_misfit = if fitted.account.seasons.is_empty() {
        0.0
    } else {
        MISFIT * rows
    };
    CONVINCING + of_search + of_misfit
}

/// The most promising likely period, any other that promises more, and any wave that the level has had
/// to follow.
fn candidates(fitted: &Fitted) -> Result<Vec<Comb>> {
    let step = fitted.window.step;
    let run = fitted.window.longest_run();
    let times = &fitted.window.times()[run.clone()];
    let times = Vec::from_iter(times.iter().map(|t| (t - times[0]) / step));
    let known = Vec::from_iter(
        fitted
            .account
            .seasons
            .iter()
            .map(|season| season.period / step),
    );
    let (errors, variances) = fitted.errors()?;
    let scores = (errors / variances).to_vec();
    let spectrum = Spectrum::new(&times, &scores[run.clone()], &known);

    let promise = |comb: &Comb| comb.gain - PROMISING * price(fitted, comb.period);
    let best = |combs: Vec<Comb>| {
        let promising = combs.into_iter().filter(|comb| promise(comb) > 0.0);
        promising.max_by(|a, b| a.gain.total_cmp(&b.gain))
    };
    let all = Vec::from_iter(
        likely(fitted)
            .into_iter()
            .filter_map(|period| spectrum.exactly(period)),
    );
    let usual = best(all.clone());
    let other = best(spectrum.through_lines());
    let other = other.filter(|other| usual.is_none_or(|usual| other.gain > usual.gain));
    let wave = spectrum.dominant_wave(&fitted.posterior.targets().to_vec()[run]);

    // A day comes before a week, so that it has a variance of its own.
    let part_of = |whole: Comb| {
        let is_part = |part: &&Comb| {
            let cycles = whole.period / part.period;
            cycles > 4.5
                && (cycles / cycles.round() - 1.0).abs() <= whole.doubt
                && part.gain > OF_THE_WHOLE * whole.gain
        };
        best(all.iter().filter(is_part).copied().collect())
    };
    let mut combs = Vec::from_iter(usual.map(|whole| part_of(whole).unwrap_or(whole)));
    for comb in [other.map(|whole| part_of(whole).unwrap_or(whole)), wave]
        .into_iter()
        .flatten()
    {
        // A period that is in doubt by over half a step may be better than the likely one near it.
        let is_sharp = comb.doubt * comb.period < 0.5;
        let is_same = |tried: &Comb| {
            (tried.period / comb.period - 1.0).abs() <= comb.doubt
                && (is_sharp || tried.doubt > 0.0)
        };
        if !combs.iter().any(is_same) {
            combs.push(comb);
        }
    }
    Ok(combs)
}

/// `fitted` with the season of one more `comb`. A period in doubt is learnt, and then made a whole or a
/// likely number of steps if the evidence allows.
fn with_comb<'a>(fitted: &Fitted<'a>, comb: Comb) -> Result<Fitted<'a>> {
    let step = fitted.window.step;
    let mut account = fitted.account.clone();
    account.seasons.push(Season::new(
        significant(comb.period * step, DIGITS),
        comb.doubt,
        step,
    ));
    let learnt = fitted.revised(account)?;
    match comb.doubt > 0.0 {
        true => settle_period(learnt, fitted.account.seasons.len()),
        false => Ok(learnt),
    }
}

/// `fitted` with a fresh look at each period that is in doubt.
pub(super) fn settle_periods(mut fitted: Fitted) -> Result<Fitted> {
    for index in 0..fitted.account.seasons.len() {
        if fitted.account.seasons[index].doubt > 0.0 {
            fitted = settle_period(fitted, index)?;
        }
    }
    Ok(fitted)
}

/// Compares the learnt period of one season with the round ones near it. The evidence of a learnt period
/// is that at its best value, times the width of its peak.
fn settle_period(learnt: Fitted, index: usize) -> Result<Fitted> {
    let window = learnt.window;
    let values = learnt.values();
    let season = learnt.account.seasons[index];
    let period = season.period / window.step;
    let with = |period: f64| {
        let mut account = learnt.account.clone();
        account.seasons[index] = season.of_steps(period, window.step);
        Fitted::at(window, account, &values)
    };
    let evidence = learnt.evidence()?;
    let nudge = 0.1 * season.doubt * period;
    let fall =
        2.0 * evidence - with(period - nudge)?.evidence()? - with(period + nudge)?.evidence()?;
    let deviation = (nudge / fall.max(0.0).sqrt()).min(season.doubt * period);

    let near = |round: &f64| (round - period).abs() < (6.0 * deviation).max(nudge);
    let mut best = (evidence + (2.5 * deviation).ln(), None);
    // Where the peak spans several whole numbers, only a likely one can stand out.
    let whole = (deviation < 0.5).then_some(period.round());
    for round in likely(&learnt).into_iter().chain(whole).filter(near) {
        let trial = with(round)?;
        let bonus = WHOLE_ODDS.ln() + f64::from(is_likely(&learnt, round)) * USUAL_BONUS;
        if trial.evidence()? + bonus > best.0 {
            best = (trial.evidence()? + bonus, Some(trial));
        }
    }
    Ok(best.1.unwrap_or_else(|| {
        let mut learnt = learnt.clone();
        learnt.account.seasons[index].doubt = deviation / period;
        learnt.structure.seasons[index].doubt = deviation / period;
        learnt
    }))
}

/// `fitted` without any unusual season that no longer pays, as one that only chanced to meet some wild
/// readings.
pub(super) fn without_idle(mut fitted: Fitted) -> Result<Fitted> {
    for index in (0..fitted.account.seasons.len()).rev() {
        let period = fitted.account.seasons[index].period;
        let is_its_own = |event: &Event| event.period() == Some(period);
        let steps = period / fitted.window.step;
        if is_likely(&fitted, steps) || fitted.account.events.iter().any(is_its_own) {
            continue;
        }
        let fewer = without(&fitted, index)?;
        if fewer.evidence()? + price(&fewer, steps) > fitted.evidence()? {
            fitted = fewer;
        }
    }
    Ok(fitted)
}

fn without<'a>(fitted: &Fitted<'a>, season: usize) -> Result<Fitted<'a>> {
    let mut account = fitted.account.clone();
    account.seasons.remove(season);
    Fitted::new(fitted.window, account, None)
}

/// `fitted` without any earlier season that is only a harmonic of its latest.
fn without_harmonics(mut fitted: Fitted) -> Result<Fitted> {
    for index in (0..fitted.account.seasons.len() - 1).rev() {
        let seasons = &fitted.account.seasons;
        let latest = seasons[seasons.len() - 1];
        let is_harmonic = seasons[index].divides(&latest)
            && !is_likely(&fitted, seasons[index].period / fitted.window.step);
        let is_low = latest.period < 4.5 * seasons[index].period && seasons[index].divides(&latest);
        if !(is_harmonic || is_low) {
            continue;
        }
        let merged = without(&fitted, index)?;
        if merged.evidence()? + price(&fitted, 0.0) > fitted.evidence()? {
            fitted = merged;
        }
    }
    Ok(fitted)
}
