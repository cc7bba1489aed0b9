//! What a series does too seldom for a normal process: the slab of a spike-and-slab prior.
//!
//! Each event has a size with a flat prior, and is in the model only where its evidence pays for saying
//! where it is.

use super::super::saved;
use crate::numeric::special::logistic;

saved! {
    #[derive(Debug, Clone, Copy, PartialEq)]
    pub(crate) enum Event {
        /// The level moves at this time.
        Shift { time: f64 },
        /// The level moves along a logistic curve around this time, which rises by 1/4 in each `width` there.
        Growth { time: f64, width: f64 },
        /// Every cycle has a step at this time, which is too sharp for its harmonics.
        Edge { time: f64, period: f64 },
        /// One reading of every cycle stands out: that within half a `width` of `time`.
        Pulse { time: f64, period: f64, width: f64 },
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
            Self::Shift { .. } | Self::Growth { .. } => None,
        }
    }

    /// What it adds at `t`, for a size of 1. A shift is measured back from the present level.
    pub(crate) fn at(self, t: f64) -> f64 {
        match self {
            Self::Shift { time } => f64::from(t < time),
            Self::Growth { time, width } => logistic((time - t) / width).0,
            Self::Edge { time, period } => ((t - time) / period).rem_euclid(1.0) - 0.5,
            Self::Pulse {
                time,
                period,
                width,
            } => f64::from(offset(t - time, period).abs() < 0.5 * width),
        }
    }
}

/// How far a `lag` is from the nearest whole number of cycles of this `period`.
pub(crate) fn offset(lag: f64, period: f64) -> f64 {
    lag - period * (lag / period).round()
}
