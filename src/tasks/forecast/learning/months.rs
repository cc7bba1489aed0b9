//! Pulses and edges on one day of every calendar month, such as a pay day.
//!
//! Times say nothing of the calendar, so each step is taken for a day, and every place in four years of
//! months is tried.

use ndarray::Array1;

use super::super::measured::events::{Event, LEAP_CYCLE, MONTHS, due_on};
use super::fitted::Fitted;
use super::scores::{self, Kind};
use crate::error::Result;
use crate::numeric::simd;

/// The most that are added at once.
const MOST: usize = 6;

/// The deviations that one day counts for at most, so that no few wild readings pass for a habit.
const LOUDEST: f64 = 3.0;

/// The deviations from which the days together are worth a trial, and the nats that it must gain.
const WORTH_A_TRIAL: f64 = 5.0;
const COST: f64 = 14.0;

/// The cycles of a fixed number of days that look like months for a while. They are left to seasons.
const LOOKALIKES: [usize; 4] = [28, 29, 30, 31];

/// The days to the start of Unix time from two days before March 1968, which leaves room for a month's last
/// day. Where the readings leave the leap year open, it is that of such times.
const TO_UNIX_TIME: f64 = 673.0;

/// `fitted` with every monthly event that pays.
pub(super) fn add_all(mut fitted: Fitted) -> Result<Fitted> {
    // Only seasons are kept of what averages show.
    if fitted.window.is_of_averages {
        return Ok(fitted);
    }
    for _ in 0..MOST {
        // A step stands out as a pulse too, so both are tried.
        let mut best = (fitted.evidence()? + COST, None);
        for event in clearest(&fitted)? {
            let trial = fitted.with_event(event)?;
            if trial.evidence()? > best.0 {
                best = (trial.evidence()?, Some(trial));
            }
        }
        let Some(better) = best.1 else { break };
        fitted = better;
    }
    Ok(fitted)
}

/// The pulse and the edge with the greatest scores, where those are worth a trial.
fn clearest(fitted: &Fitted) -> Result<Vec<Event>> {
    let day = fitted.window.step;
    let times = &fitted.window.given_times;
    let before = (times[0] / day + TO_UNIX_TIME).round();
    let start = times[0] - before.rem_euclid(LEAP_CYCLE as f64) * day;
    let days = Vec::from_iter(times.iter().map(|t| ((t - start) / day).round() as usize));

    // A day that has its pulse may still be a noisy one, which is no cause for another.
    let is_pulse = |event: &&Event| {
        matches!(
            event,
            Event::Monthly { is_edge: false, .. } | Event::Workday { .. }
        )
    };
    let pulses = fitted.account.events.iter().filter(is_pulse);
    let is_plain = |&t: &f64| f64::from(pulses.clone().all(|pulse| pulse.at(t) == 0.0));
    let is_plain = Array1::from_iter(times.iter().map(is_plain));

    let mut events = Vec::new();
    for (kind, scores) in scores::of(fitted)? {
        let scores = scores.clamp(-LOUDEST, LOUDEST) * &is_plain;
        let (place, size) = best_place(&days, &scores, LEAP_CYCLE, &MONTHS);
        let is_beaten = |&period: &usize| best_place(&days, &scores, period, &[0]).1 < size;
        if size > WORTH_A_TRIAL && LOOKALIKES.iter().all(is_beaten) {
            let time = start + (place as f64 - 0.5) * day;
            let is_edge = kind == Kind::Shift;
            events.push(Event::Monthly { time, day, is_edge });
            if !is_edge {
                let (own, moved) = off_weekends(&days, &scores, start, day);
                events.extend((own > size).then_some(moved));
            }
        }
    }
    Ok(events)
}

/// The monthly pulse that moves off weekends and suits the `scores` of some `days` best, with its size in
/// deviations. Those are counted from a `start`.
fn off_weekends(days: &[usize], scores: &Array1<f64>, start: f64, day: f64) -> (f64, Event) {
    let moved = |saturday: usize, is_early| {
        let stands_for = |(&today, &score): (&usize, &f64)| {
            let due = due_on((today + 7 - saturday) % 7, is_early);
            due.map(move |ahead| ((today + LEAP_CYCLE).saturating_add_signed(ahead), score))
        };
        let (due, scores): (Vec<_>, Vec<_>) = days.iter().zip(scores).flat_map(stands_for).unzip();
        let (place, size) = best_place(&due, &scores.into(), LEAP_CYCLE, &MONTHS);
        let time = start + (place as f64 - 0.5) * day;
        let saturday = ((saturday + 7 - place % 7) % 7) as u8;
        (
            size,
            Event::Workday {
                time,
                day,
                saturday,
                is_early,
            },
        )
    };
    let all = (0..7).flat_map(|saturday| [moved(saturday, false), moved(saturday, true)]);
    all.max_by(|a, b| a.0.total_cmp(&b.0))
        .expect("a week has days")
}

/// The first place in a `cycle` from which its `marked` days have the greatest sum of `scores`, with that
/// in deviations.
fn best_place(
    days: &[usize],
    scores: &Array1<f64>,
    cycle: usize,
    marked: &[usize],
) -> (usize, f64) {
    let by_place = |values: &mut dyn Iterator<Item = f64>| {
        let mut folded = vec![0.0; cycle];
        (days.iter().zip(values)).for_each(|(day, value)| folded[day % cycle] += value);
        let folded = folded.repeat(2);
        let mut sums = vec![0.0; cycle];
        for &day in marked {
            simd::add_scaled(&mut sums, 1.0, &folded[day..][..cycle]);
        }
        sums
    };
    let sums = by_place(&mut scores.iter().copied());
    let counts = by_place(&mut std::iter::repeat(1.0));
    let size = |place: usize| sums[place].abs() / counts[place].max(1.0).sqrt();
    let all = (0..cycle).rev().map(|place| (place, size(place)));
    all.max_by(|a, b| a.1.total_cmp(&b.1))
        .expect("a cycle has days")
}
