//! What a series does too seldom for a normal process: the slab of a spike-and-slab prior.
//!
//! Each event has a size with a flat prior, and is in the model only where its evidence pays for saying
//! where it is.

use std::ops::Range;

use super::super::saved;
use crate::Mean;
use crate::numeric::special::logistic;

/// The days in four years.
pub(crate) const LEAP_CYCLE: usize = 1461;

/// The day on which each of their months starts, from the March after a leap day.
pub(crate) const MONTHS: [usize; 48] = {
    let mut starts = [0; 48];
    let mut month = 0;
    while month < starts.len() {
        // From March on, every five months have 153 days.
        starts[month] = 365 * (month / 12) + (153 * (month % 12) + 2) / 5;
        month += 1;
    }
    starts
};

/// Compound growth ends at so many times all that it has brought so far.
const CEILING: f64 = 1000.0;

/// The nats that it costs to say that a reading is wild, beside those of its size.
const WILD_COST: f64 = 7.0;

/// The ordinary readings that the prior on the share of wild ones is worth.
const PRIOR_ROWS: usize = 50;

/// The odds that one odd last reading is a new level, where none was wild before, and the factor on
/// them for each further one.
const NEW_LEVEL: f64 = 0.25;
const CONFIRMING: f64 = 10.0;

saved! {
    #[derive(Debug, Clone, Copy, PartialEq)]
    pub(crate) enum Event {
        /// The level moves at this time.
        Shift { time: f64 },
        /// The level moves along a logistic curve around this time, which rises by 1/4 in each `width` there.
        Growth { time: f64, width: f64 },
        /// The level grows e times in each `width`, and by 1 up to this time.
        Compound { time: f64, width: f64 },
        /// Every cycle has a step at this time, which is too sharp for its harmonics.
        Edge { time: f64, period: f64 },
        /// One reading of every cycle stands out: that within half a `width` of `time`.
        Pulse { time: f64, period: f64, width: f64 },
        /// One `day` of every calendar month stands out, or else `is_edge` to a step. That of the first of
        /// the `MONTHS` starts at this time.
        Monthly { time: f64, day: f64, is_edge: bool },
        /// The same for a day that stands out, but moves off a weekend to the Monday after, or else
        /// `is_early` on the Friday before. The first Saturday is so many days after `time`.
        Workday { time: f64, day: f64, saturday: u8, is_early: bool },
    }

    /// A reading whose noise comes from the heavy tail.
    #[derive(Debug, Clone, Copy, PartialEq)]
    pub(crate) struct Wild {
        /// Its number among the rows.
        pub(crate) row: usize,
        /// How far it lies from the model, on that scale.
        pub(crate) error: f64,
    }
}

impl Event {
    /// The period of the season that it is part of, if any.
    pub(crate) fn period(self) -> Option<f64> {
        match self {
            Self::Edge { period, .. } | Self::Pulse { period, .. } => Some(period),
            _ => None,
        }
    }

    /// The length of a day, if it follows the calendar.
    pub(crate) fn day(self) -> Option<f64> {
        match self {
            Self::Monthly { day, .. } | Self::Workday { day, .. } => Some(day),
            _ => None,
        }
    }

    /// The time at which it moves the level for good, if it does.
    pub(crate) fn shift(self) -> Option<f64> {
        match self {
            Self::Shift { time } | Self::Growth { time, .. } => Some(time),
            _ => None,
        }
    }

    /// Whether it and an `other` are both pulses or both edges, within half a `step` of one phase.
    pub(crate) fn is_like(self, other: Self, step: f64) -> bool {
        match (self, other) {
            (Self::Pulse { time, period, .. }, Self::Pulse { time: other, .. })
            | (Self::Edge { time, period }, Self::Edge { time: other, .. }) => {
                offset(other - time, period).abs() < 0.5 * step
            }
            _ => false,
        }
    }

    /// Whether it differs between some `times`, so that they can show its size.
    pub(crate) fn varies_over(self, times: impl Iterator<Item = f64>) -> bool {
        let mut values = times.map(|t| self.at(t));
        values
            .next()
            .is_some_and(|first| values.any(|value| value != first))
    }

    /// What it adds at `t`, for a size of 1. A shift is measured back from the present level.
    pub(crate) fn at(self, t: f64) -> f64 {
        match self {
            Self::Shift { time } => f64::from(t < time),
            Self::Growth { time, width } => logistic((time - t) / width).0,
            Self::Compound { time, width } => {
                CEILING * logistic((t - time) / width - CEILING.ln()).0
            }
            Self::Edge { time, period } => ((t - time) / period).rem_euclid(1.0) - 0.5,
            Self::Pulse {
                time,
                period,
                width,
            } => f64::from(offset(t - time, period).abs() < 0.5 * width),
            Self::Monthly { time, day, is_edge } => {
                let days = ((t - time) / day).rem_euclid(LEAP_CYCLE as f64);
                let month = MONTHS[1..].partition_point(|&start| start as f64 <= days);
                match is_edge {
                    true => days * MONTHS.len() as f64 / LEAP_CYCLE as f64 - month as f64 - 0.5,
                    false => f64::from(days < (MONTHS[month] + 1) as f64),
                }
            }
            Self::Workday {
                time,
                day,
                saturday,
                is_early,
            } => {
                let is_edge = false;
                let due = |days: f64| Self::Monthly { time, day, is_edge }.at(t + days * day);
                let weekday = ((t - time) / day - f64::from(saturday)).rem_euclid(7.0);
                (due_on(weekday as usize, is_early).map(|days| due(days as f64))).sum()
            }
        }
    }
}

/// The days, counted from a `weekday`, whose business falls on that. Saturday is 0, and a weekend's is done
/// after it unless it `is_early`.
pub(crate) fn due_on(weekday: usize, is_early: bool) -> Range<isize> {
    match weekday {
        0 | 1 => 0..0,
        2 if !is_early => -2..1,
        6 if is_early => 0..3,
        _ => 0..1,
    }
}

/// The logarithm of the chance of a wild reading whose error is so many of its last `digits`.
pub(crate) fn log_chance_of_wild(digits: f64) -> f64 {
    -WILD_COST - digits.abs().ln().max(0.0)
}

/// The chance that a new reading is like any one wild one among so many `rows`.
pub(crate) fn chance_of_each_wild(rows: usize) -> f64 {
    ((rows + PRIOR_ROWS) as f64).recip()
}

/// The chance that the last so many `odd` readings are on a new level, after so many `earlier` wild ones.
pub(crate) fn chance_of_new_level(odd: usize, earlier: usize) -> f64 {
    let odds = NEW_LEVEL / (1 + earlier) as f64 * CONFIRMING.powi(odd.min(4) as i32 - 1);
    odds / (1.0 + odds)
}

/// How far a `lag` is from the nearest whole number of cycles of this `period`.
pub(crate) fn offset(lag: f64, period: f64) -> f64 {
    lag - period * (lag / period).round()
}

/// A coefficient for each of these `covariates` and `events`.
pub(crate) fn mean(covariates: Vec<usize>, events: &[Event]) -> Mean {
    match (covariates.is_empty(), events.is_empty()) {
        (true, true) => Mean::Zero,
        (false, true) => Mean::linear_on(covariates),
        _ => {
            let all = (covariates.into_iter().map(|c| (c, None)))
                .chain(events.iter().map(|&e| (0, Some(e))));
            Mean::basis(
                all.map(|(c, event)| move |x: &[f64]| event.map_or(x[c], |event| event.at(x[c]))),
            )
        }
    }
}
