//! The period of a season and how well it is known, and the names of a model's terms.

use super::saved;
use crate::numeric::rounded::significant;

/// The significant digits of a whole number of steps. The rest are the rounding of the times.
pub(super) const DIGITS: usize = 11;

/// The most harmonics of a season. Time grows with their square.
const MOST_HARMONICS: usize = 84;

/// The cycles of the longest season that are learnt from.
const CYCLES: f64 = 4.0;

/// The name of the terms that are not seasons.
pub(super) const LEVEL: &str = "level";

pub(super) fn season_name(index: usize) -> String {
    format!("season_{index}")
}

saved! {
    #[derive(Debug, Clone, Copy, PartialEq)]
    pub(crate) struct Season {
        pub(super) period: f64,
        /// The relative error that the period may have. It is learnt unless this is zero.
        pub(super) doubt: f64,
        pub(super) harmonics: usize,
    }
}

impl Season {
    /// With all the harmonics that readings a `step` apart can show.
    pub(super) fn new(period: f64, doubt: f64, step: f64) -> Self {
        let harmonics = (0.5 * period / step + 0.01) as usize;
        Self {
            period,
            doubt,
            harmonics: harmonics.clamp(1, MOST_HARMONICS),
        }
    }

    /// The same with a period of exactly so many `steps` of this length.
    pub(super) fn of_steps(self, steps: f64, step: f64) -> Self {
        Self {
            period: significant(steps * step, DIGITS),
            doubt: 0.0,
            ..self
        }
    }

    /// Whether so many whole cycles of it make one of `longer`.
    pub(super) fn divides(&self, longer: &Self) -> bool {
        let cycles = longer.period / self.period;
        let tolerance = cycles * (1e-6 + 2.0 * (self.doubt + longer.doubt));
        cycles > 0.75 && (cycles - cycles.round()).abs() < tolerance.min(0.1)
    }
}

pub(super) fn longest(seasons: &[Season]) -> Option<f64> {
    seasons.iter().map(|season| season.period).reduce(f64::max)
}

/// The rows, a `step` apart, that hold enough cycles of some `seasons` to learn them from.
pub(super) fn rows_to_learn(seasons: &[Season], step: f64) -> usize {
    (CYCLES * longest(seasons).unwrap_or(0.0) / step) as usize
}
