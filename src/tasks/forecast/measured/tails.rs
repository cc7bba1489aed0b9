//! The chances that a new reading is wild, or on another level than the model's.

use super::events::{chance_of_each_wild, chance_of_new_level};
use crate::numeric::mixture::{Mixture, Part};
use crate::numeric::slices;

/// The chance that a shift is only an outage is this over the cube of the readings since, up to so many.
const OUTAGE: f64 = 2.0;
const LATEST_RETURN: usize = 5;

/// What the recent rows say of the heavy tails.
#[derive(Debug, Clone, Default)]
pub(super) struct Tails {
    pub(super) rows: usize,
    /// The first error of each run of wild readings, and their median square.
    episodes: Vec<f64>,
    variance: f64,
    /// The errors of the wild readings at the very end.
    odd: Vec<f64>,
    /// The readings since the latest shift, and the level before it.
    pub(super) shift: Option<(usize, f64)>,
    pub(super) latest: f64,
}

impl Tails {
    /// Takes one more reading, and its error if it is `wild`.
    pub(super) fn observe(&mut self, time: f64, wild: Option<f64>) {
        self.rows += 1;
        self.latest = time;
        self.shift = self.shift.map(|(age, level)| (age + 1, level));
        match wild {
            Some(error) => self.odd.push(error),
            None if self.odd.is_empty() => {}
            None => {
                self.episodes.push(self.odd[0]);
                self.odd.clear();
                self.variance = slices::median(self.episodes.iter().map(|error| error * error));
            }
        }
    }

    /// The chance that the level is really elsewhere from now on, and how far off it then is.
    fn other_level(&self) -> (f64, f64) {
        if let Some(&last) = self.odd.last() {
            let alike = self
                .odd
                .iter()
                .rev()
                .take_while(|error| *error * last > 0.0)
                .count();
            return (chance_of_new_level(alike, self.episodes.len()), last);
        }
        match self.shift {
            Some((age @ 2..=LATEST_RETURN, level)) => (OUTAGE / (age as f64).powi(3), level),
            _ => (0.0, 0.0),
        }
    }

    /// The distribution of a reading at `time`, where an ordinary one on the present level would be `own`.
    pub(super) fn around(&self, own: Part, time: f64) -> Mixture {
        let (chance, offset) = match time > self.latest {
            true => self.other_level(),
            false => (0.0, 0.0),
        };
        let wild = self.episodes.len() as f64 * chance_of_each_wild(self.rows);
        let other = Part {
            weight: (1.0 - wild) * chance,
            mean: own.mean + offset,
            variance: 2.0 * own.variance,
        };
        let own = Part {
            weight: (1.0 - wild) * (1.0 - chance),
            ..own
        };
        let [likelier, other] = if chance > 0.5 {
            [other, own]
        } else {
            [own, other]
        };
        let wild = Part {
            weight: wild,
            mean: likelier.mean,
            variance: likelier.variance + self.variance,
        };
        Mixture([likelier, other, wild])
    }
}
