//! Pulses and edges on one day of every calendar month, such as a pay day.
//!
//! Times say nothing of the calendar, so each step is taken for a day, and every place in four years of
//! months is tried.

use ndarray::Array1;

use super::super::measured::events::{Event, LEAP_CYCLE, MONTHS};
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

/// The days from the end of February 1968 to the start of Unix time. Where the readings leave the leap
/// year open, it is that of such times.
const TO_UNIX_TIME: f64 = 673.0;

/// `fitted` with every monthly event that pays.
pub(super) fn add_all(mut fitted: Fitted) -> Result<Fitted> {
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

    let mut events = Vec::new();
    for (kind, scores) in scores::of(fitted)? {
        let scores = scores.clamp(-LOUDEST, LOUDEST);
        let (place, size) = best_place(&days, &scores, LEAP_CYCLE, &MONTHS);
        let is_beaten = |&period: &usize| best_place(&days, &scores, period, &[0]).1 < size;
        if size > WORTH_A_TRIAL && LOOKALIKES.iter().all(is_beaten) {
            let time = start + (place as f64 - 0.5) * day;
            let is_edge = kind == Kind::Shift;
            events.push(Event::Monthly { time, day, is_edge });
        }
    }
    Ok(events)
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
