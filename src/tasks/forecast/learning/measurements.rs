//! The search for the best account of a series as measurements.

use std::collections::HashSet;

use super::super::forecaster::Forecaster;
use super::super::measured::Learnt;
use super::super::measured::events::{Event, Wild};
use super::super::season::{Season, rows_to_learn};
use super::super::series::Series;
use super::fitted::{Account, Fitted, Values};
use super::window::Window;
use super::{calm, conclusion, edges, growth, long_seasons, months, scale, seasons, surprises};
use crate::Curve;
use crate::error::Result;

/// The fewest and the most rows that are learnt from.
pub(super) const LEAST_WINDOW: usize = 1500;
const GREATEST_WINDOW: usize = 30_000;

/// A given season has no effect unless it is longer than this many steps.
const SHORTEST_SEASON: f64 = 1.9;

/// The most turns of the searches for seasons, the scale and events.
const ROUNDS: usize = 3;

/// Events that gain under so many nats for each row cannot have hidden anything.
const HIDING: f64 = 0.15;

/// The model of `series`, with the seasons of `forecaster` or else those that it finds. Some `events` may
/// be known.
pub(super) fn learn(
    series: &Series,
    forecaster: &Forecaster,
    events: Vec<Event>,
) -> Result<Learnt> {
    let is_searching = forecaster.seasons.is_none();
    let step = series.last(LEAST_WINDOW).step();
    let given = forecaster
        .seasons
        .iter()
        .flatten()
        .filter(|&&period| period > SHORTEST_SEASON * step);
    let given = Vec::from_iter(given.map(|&period| Season::new(period, 0.0, step)));
    let curves = scale::curves(forecaster, series);
    let window = Window::new(&series.last(window_rows(&given, step)));
    let mut first = Account::new(curves[0], given);
    let varies = |event: &Event| event.varies_over(window.given_times.iter().copied());
    first.events.extend(events.into_iter().filter(varies));
    let mut fitted = explain(Fitted::new(&window, first, None)?, is_searching, &curves)?;

    let mut account = fitted.account.clone();
    if is_searching {
        long_seasons::add(series, &mut account, step)?;
    }
    let rows = window_rows(&account.seasons, step).min(series.rows());
    let wider;
    if account.seasons.len() > fitted.account.seasons.len()
        || (is_searching && rows > window.rows())
    {
        wider = Window::new(&series.last(rows));
        fitted = on_more_rows(&wider, account, &fitted.values(), &curves)?;
    }
    // A calm level leaves less doubt about a period.
    let fitted = seasons::settle_periods(calm::if_better(growth::add(fitted)?)?)?;
    conclusion::of(
        &fitted,
        scale::is_amount(forecaster, series, fitted.account.curve),
    )
}

/// An `account` from fewer rows and its `values`, brought to a wider `window`.
fn on_more_rows<'a>(
    window: &'a Window,
    mut account: Account,
    values: &Values,
    curves: &[Curve],
) -> Result<Fitted<'a>> {
    account.wild.clear();
    let fitted = seasons::settle_periods(Fitted::new(window, account, Some(values))?)?;
    seasons::without_idle(explain(fitted, false, curves)?)
}

fn window_rows(seasons: &[Season], step: f64) -> usize {
    rows_to_learn(seasons, step).clamp(LEAST_WINDOW, GREATEST_WINDOW)
}

/// `fitted` on the best of some `curves` and with its events, and with further seasons if it
/// `is_searching`. Each may hide the others.
pub(super) fn explain<'a>(
    mut fitted: Fitted<'a>,
    is_searching: bool,
    curves: &[Curve],
) -> Result<Fitted<'a>> {
    let mut settled = f64::MIN;
    for _ in 0..ROUNDS {
        fitted = match is_searching {
            true => seasons::add_all(seasons::settle_periods(fitted)?)?,
            false => months::add_all(fitted)?,
        };
        fitted = edges::add_all(fitted)?;
        let rescaled = scale::best(fitted.clone(), curves)?;
        let before = rescaled.evidence()?;
        if before <= settled {
            fitted = rescaled;
            break;
        }
        fitted = with_surprises(fitted, rescaled, is_searching)?;
        settled = fitted.evidence()?;
        if settled - before < HIDING * fitted.window.rows() as f64 {
            break;
        }
    }
    match is_searching && fitted.account.count() > 0 {
        true => seasons::without_idle(fitted),
        false => Ok(fitted),
    }
}

/// The better of an `earlier` account and its `rescaled` one, once each has its surprises. A few wild
/// readings alone would call for logarithms.
fn with_surprises<'a>(
    earlier: Fitted<'a>,
    rescaled: Fitted<'a>,
    is_searching: bool,
) -> Result<Fitted<'a>> {
    let settle = |fitted| surprises::settle(fitted, is_searching, &Fitted::revised);
    let rescaled = settle(rescaled)?;
    if rescaled.account.curve == earlier.account.curve {
        return Ok(rescaled);
    }
    let earlier = settle(earlier)?;
    let merit = |fitted: &Fitted| -> Result<f64> {
        Ok(scale::merit(fitted)? - surprises::COST * fitted.account.episodes() as f64)
    };
    Ok(if merit(&earlier)? > merit(&rescaled)? {
        earlier
    } else {
        rescaled
    })
}

/// The wild readings among the rows of `series` that are older than those that were `learnt` from.
pub(crate) fn older_wild(series: &Series, learnt: &Learnt) -> Result<Vec<Wild>> {
    if series.times()[0] >= learnt.since {
        return Ok(Vec::new());
    }
    let warp = learnt.warp;
    let values = Values {
        named: learnt.values.clone(),
        spread: warp.spread(),
    };
    let size = window_rows(&learnt.structure.seasons, learnt.structure.step);
    let known = HashSet::<usize>::from_iter(learnt.wild.iter().map(|wild| wild.row));
    let series = &series
        .only(|row, _| !known.contains(&row))
        .unwrap_or_else(|| series.clone());
    let end = series
        .times()
        .iter()
        .filter(|&&time| time < learnt.since)
        .count();
    let mut all = Vec::new();
    for first in (0..end).step_by(size) {
        let window = Window::new(&series.slice(first..series.rows().min(first + size)));
        let account = Account::new(warp.curve(), learnt.structure.seasons.clone());
        let keep_values = |_: &Fitted, account| Fitted::at(&window, account, &values);
        let fitted =
            surprises::settle(Fitted::at(&window, account, &values)?, false, &keep_values)?;
        let own = &series.numbers[first..end.min(first + size)];
        let rescale = fitted.warp.spread() / warp.spread();
        let wild = conclusion::wild_rows(&fitted)?
            .into_iter()
            .filter(|wild| own.contains(&wild.row));
        all.extend(wild.map(|wild| Wild {
            error: rescale * wild.error,
            ..wild
        }));
    }
    Ok(all)
}
