//! What trials at one point show of the noise.
//!
//! To a model, detail that is finer than its points looks just like noise. Only a repeat tells them apart.

use std::collections::HashMap;

use super::penalties::share_tied;
use super::quantity::Quantity;
use super::readings::Readings;
use crate::error::Result;
use crate::numeric::slices;

/// Two values agree if they differ by under this share of the deviation that a model gives its noise, which that
/// noise would seldom allow.
pub(super) const AGREEING: f64 = 3e-3;

/// Values are coarse if this share of the pairs at different points tie.
const COARSE: f64 = 0.01;

/// They tie often if this share does.
const OFTEN: f64 = 0.1;

/// So many repeats must agree if the values are coarse.
const OF_COARSE: usize = 3;

/// Repeats leave no doubt once they would all agree by luck with this chance, and are within these counts.
const NO_DOUBT: f64 = 1e-3;
const FEWEST_BEYOND_DOUBT: f64 = 3.0;
const MOST_BEYOND_DOUBT: f64 = 20.0;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Verdict {
    Untested,
    Exact,
    Noisy,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Repeats {
    agreeing: usize,
    have_differed: bool,
    /// The share of the pairs of different points whose values tie.
    luck: f64,
}

impl Repeats {
    /// Those among the `readings` of a `quantity`.
    pub(super) fn new(readings: &Readings, quantity: &Quantity) -> Result<Self> {
        // A penalty says nothing of the noise in measurements.
        let readings = readings.up_to(quantity.greatest);
        let deviation = quantity.noise()?.sqrt();
        let mut latest = HashMap::new();
        let mut agreeing = 0;
        let mut have_differed = false;
        for (place, value) in readings
            .x
            .outer_iter()
            .zip(quantity.scale.apply(&readings.y))
        {
            match latest.insert(slices::key(place), value) {
                Some(earlier) if (earlier - value).abs() <= AGREEING * deviation => agreeing += 1,
                Some(_) => have_differed = true,
                None => {}
            }
        }
        Ok(Self {
            agreeing,
            have_differed,
            luck: share_tied(&Vec::from_iter(latest.into_values())),
        })
    }

    pub(super) fn is_coarse(self) -> bool {
        self.luck > COARSE
    }

    pub(super) fn verdict(self) -> Verdict {
        match self.agreeing >= if self.is_coarse() { OF_COARSE } else { 1 } {
            _ if self.have_differed => Verdict::Noisy,
            true => Verdict::Exact,
            false => Verdict::Untested,
        }
    }

    /// Whether some have agreed, but too few to rule out luck. Even one drives a model's noise to nothing, so the test
    /// must then go on whatever the model says.
    pub(super) fn may_be_lucky(self) -> bool {
        self.agreeing > 0 && self.verdict() == Verdict::Untested
    }

    /// Whether values tie so often that they may be passes, grades or small counts.
    pub(super) fn often_tie(self) -> bool {
        self.luck > OFTEN
    }

    /// Whether it is so surely exact that a space which has all been tried has nothing more to show.
    pub(super) fn leave_no_doubt(self) -> bool {
        let needed = (NO_DOUBT.ln() / self.luck.ln()).abs();
        !self.have_differed
            && self.agreeing as f64 >= needed.clamp(FEWEST_BEYOND_DOUBT, MOST_BEYOND_DOUBT)
    }
}
