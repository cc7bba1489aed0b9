//! Handing out points to try.

use rand::rngs::StdRng;
use rand::{Rng, RngExt, SeedableRng};

use super::round::Round;
use super::sequence::Sequence;
use super::state::{Experiment, MOST_PENDING};
use crate::error::{Error, Result};
use crate::tasks::search;

/// Earlier results count towards the start if they are apart by this share of its spacing.
const APART: f64 = 0.3;

impl Experiment {
    /// `count` different points to try next, or fewer if a finite space has no more. They are
    /// pending until they are told or withdrawn, and later points allow for them. The same results
    /// and state of `rng` give the same points.
    ///
    /// A point may be asked for again. One repeat shows whether the results are noisy, or up to three if values tie. If
    /// they are, further repeats are asked for when they would teach the most.
    ///
    /// **Cost:** as [`Self::design`] for the first points. After those it [learns the models](Self#costs) once, and for
    /// each point screens 640 candidates and runs four local searches, with as much again for each of several
    /// objectives. Under noise it also conditions afresh for each point. So one call for a batch is cheaper than a call
    /// for each point.
    ///
    /// # Errors
    /// If every point of a finite space is pending, or has been tried and repeats have agreed; or if over 2,000
    /// would be pending.
    #[doc(alias = "suggest")]
    pub fn ask(&mut self, count: usize, rng: &mut (impl Rng + ?Sized)) -> Result<Vec<Vec<f64>>> {
        self.hand_out(count, self.unspread(), &mut StdRng::from_rng(rng))
    }

    /// `count` points that fill the space evenly, whatever has been told: a scrambled Sobol sequence, which later calls
    /// continue. They are pending, as those of [`Self::ask`] are.
    ///
    /// **Cost:** O((n + `count`)·d) for each point, and more under [`Self::subject_to`]. No model is learnt, unless a
    /// finite space runs out of untried points.
    ///
    /// # Errors
    /// As [`Self::ask`].
    #[doc(alias("Sobol", "design of experiments"))]
    pub fn design(&mut self, count: usize, rng: &mut (impl Rng + ?Sized)) -> Result<Vec<Vec<f64>>> {
        self.hand_out(count, count, &mut StdRng::from_rng(rng))
    }

    /// The first of them, as many as are to be `spread`, come from the sequence.
    fn hand_out(&mut self, count: usize, spread: usize, rng: &mut StdRng) -> Result<Vec<Vec<f64>>> {
        self.check_goals()?;
        if count > MOST_PENDING.saturating_sub(self.pending.len()) {
            return Err(Error::argument(
                "count",
                format!("is {count}, with {} points pending", self.pending.len()),
                format!("keep them to {MOST_PENDING} together"),
            ));
        }
        let mut sequence = self.sequence.unwrap_or(Sequence::new(rng.random()));
        let mut round = Round::new(self);
        while round.points.len() < count {
            let shares = round
                .is_spreading(spread)
                .then(|| sequence.advance(self.variables.len()));
            if let Some(place) = round.next(shares, rng)? {
                round.take(place);
            } else if !round.take_unrounded(rng) {
                break;
            }
        }
        let Round {
            points, has_tested, ..
        } = round;
        if points.is_empty() && count > 0 {
            return Err(Error::unsupported(
                "the space is used up: every point is tried or pending",
                "take the `best`, or widen the variables",
            ));
        }
        self.pending.extend(points.iter().cloned());
        self.sequence = Some(sequence);
        self.tests += usize::from(has_tested);
        Ok(points)
    }

    /// The points that are still to be spread evenly before the model chooses any. Earlier results take the place of
    /// some, as far as they are spread too.
    fn unspread(&self) -> usize {
        let wanted = (8 + 2 * self.variables.len()).min(50);
        let region = self.region();
        let points = self
            .trials
            .iter()
            .map(|trial| &trial.point)
            .chain(&self.pending);
        let within = points.filter(|point| region.holds(point));
        let places = Vec::from_iter(within.map(|point| region.place(point)));
        let apart = search::spread_apart(&places, APART, wanted).len();
        let drawn = self
            .sequence
            .map_or(0, Sequence::used)
            .min(self.trials.len() + self.pending.len());
        wanted.saturating_sub(apart.max(drawn))
    }
}
