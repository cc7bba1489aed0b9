//! Which of the events and wild readings on trial pay for themselves.

use std::ops::Range;

use super::super::super::measured::events::Event;
use super::super::fitted::{Account, Fitted};
use super::super::scores::{Kind, local_deviations};
use super::super::window::Window;
use super::{ALIKE, COST, ROWS_FOR_EACH, recurring};
use crate::MultivariateNormal;
use crate::error::Result;

/// The nats that a pulse costs, which has only the places of one cycle.
const PULSE_COST: f64 = 6.0;

/// The most rows between two shifts that are an outage if they cancel.
const LONGEST_OUTAGE: usize = 240;

/// They cancel if they leave this share of the first. A stuck sensor misses any season meanwhile, and so
/// may leave more.
const LEFT: f64 = 0.1;
const LEFT_IF_STUCK: f64 = 0.5;

/// Errors that are up to this many times their deviation around a place may be so by chance.
const STILL_STEADY: f64 = 1.25;

/// The account of `trial` without what does not pay, and with outages and pulses recognised.
pub(super) fn paying(trial: &Fitted, may_add_season: bool) -> Result<Account> {
    let window = trial.window;
    let n = window.rows() as f64;
    let sizes = trial.sizes()?;
    let (errors, variances) = trial.errors()?;
    let loudness = local_deviations(trial, &(errors / variances.sqrt()));
    let gain = |k: usize, place: usize| {
        let variance =
            sizes.covariance()[(k, k)] * (loudness[place] / STILL_STEADY).max(1.0).powi(2);
        0.5 * n * (sizes.mean()[k].powi(2) / variance / n).ln_1p()
    };
    let place_of = |time: f64| window.given_times.partition_point(|&t| t < time);

    let mut shifts = Vec::new();
    let mut account = trial.account.clone();
    account.events.clear();
    for (k, &event) in trial.account.events.iter().enumerate() {
        match event {
            Event::Shift { time } if gain(k, place_of(time)) > COST => {
                shifts.push((k, place_of(time)))
            }
            Event::Pulse { time, .. }
                if gain(k, place_of(time).min(window.rows() - 1)) > PULSE_COST =>
            {
                account.events.push(event);
            }
            Event::Shift { .. } | Event::Pulse { .. } => {}
            _ => account.events.push(event),
        }
    }
    let wild = (trial.account.events.len()..).zip(trial.account.wild.iter().copied());
    let wild = wild.filter(|&(k, place)| gain(k, place) > COST);
    let mut wild = Vec::from_iter(wild.map(|(k, place)| (place, sizes.mean()[k])));

    for (k, place) in &mut shifts {
        *place = nudged(*place, sizes.mean()[*k], &mut wild, window.rows());
    }
    shifts.sort_by_key(|&(_, place)| place);
    let mut single = Vec::from_iter(shifts.iter().map(|&(k, place)| (place, sizes.mean()[k])));
    recurring::recognise(
        window,
        &mut account,
        Kind::Shift,
        &mut single,
        may_add_season,
    );
    shifts.retain(|&(_, place)| single.iter().any(|own| own.0 == place));

    (account.events).extend(without_outages(window, &sizes, &shifts, &mut wild));
    wild.sort_by_key(|&(place, _)| place);
    recurring::recognise(window, &mut account, Kind::Wild, &mut wild, may_add_season);
    account.wild = wild.into_iter().map(|(place, _)| place).collect();
    Ok(account)
}

/// Those of some `shifts` that last, which are given by their place among the `sizes` and in the window.
/// The readings between the others become `wild`.
fn without_outages(
    window: &Window,
    sizes: &MultivariateNormal,
    mut shifts: &[(usize, usize)],
    wild: &mut Vec<(usize, f64)>,
) -> Vec<Event> {
    let mut lasting = Vec::new();
    while let &[(k, start), ref later @ ..] = shifts {
        shifts = later;
        match later.first() {
            Some(&(other, end)) if is_outage(window, sizes, [k, other], start..end) => {
                wild.retain(|(place, _)| !(start..end).contains(place));
                let read = (start..end).filter(|&place| window.numbers[place].is_some());
                wild.extend(read.map(|place| (place, -sizes.mean()[k])));
                shifts = &later[1..];
            }
            _ => lasting.push(Event::Shift {
                time: window.given_times[start - 1].midpoint(window.given_times[start]),
            }),
        }
    }
    lasting
}

/// The first of some `rows` after a shift, if a `wild` reading beside its `place` is really on the other
/// side. That is then no longer wild. The level before it is higher by `size`.
fn nudged(place: usize, size: f64, wild: &mut Vec<(usize, f64)>, rows: usize) -> usize {
    for (own, error, moved) in [(place - 1, -size, place - 1), (place, size, place + 1)] {
        let is_like =
            |&(other, found): &(usize, f64)| other == own && (found / error - 1.0).abs() < ALIKE;
        if let Some(index) = wild
            .iter()
            .position(is_like)
            .filter(|_| (1..rows).contains(&moved))
        {
            wild.remove(index);
            return moved;
        }
    }
    place
}

/// Whether two shifts, with these `places` between them, return to the same level soon.
fn is_outage(
    window: &Window,
    sizes: &MultivariateNormal,
    [a, b]: [usize; 2],
    places: Range<usize>,
) -> bool {
    let covariance = sizes.covariance();
    let variance = covariance[(a, a)] + covariance[(b, b)] + 2.0 * covariance[(a, b)];
    let left = (sizes.mean()[a] + sizes.mean()[b]).abs();
    let is_stuck = places
        .clone()
        .all(|place| window.y[place] == window.y[places.start]);
    let share = if is_stuck { LEFT_IF_STUCK } else { LEFT };
    let allowed = (3.0 * variance.sqrt()).max(share * sizes.mean()[a].abs());
    places.len() <= LONGEST_OUTAGE.min(window.rows() / ROWS_FOR_EACH) && left < allowed
}
