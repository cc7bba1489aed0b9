//! The default search on one set of rows: screen, optimise locally, then try to improve.

use super::cycle::Cycle;
use super::local::{Candidate, LocalSearch};
use super::moves::{self, Move};
use super::screen::Screen;
use super::space::{FAINT, Space};
use super::{aliases, diagnostics, periods, starts};
use crate::error::Result;
use crate::learn::objective::{Automatic, Criterion};

/// Starts nearer to each other than this would reach the same optimum.
const DISTINCT: f64 = 1.5;

/// A start this near to an optimum would only end there.
const NEAR: f64 = 0.7;

/// The most peaks along a single length that are optimised.
const MOST_PEAKS: usize = 3;

/// The most starts that are optimised after periods have been looked for a second time.
const MOST_SECOND_STARTS: usize = 3;

/// A gain under this many nats is not worth another round of moves.
const WORTHWHILE: f64 = 0.05;

const MOST_ROUNDS: usize = 5;

/// The nats that are not worth a step of a provisional run.
const PROVISIONAL: f64 = 0.01;

/// The nats by which two values of the same model may differ in rounding.
const EQUAL: f64 = 1e-6;

/// The nats by which one of two periods that fit the same points may win by chance.
const CHANCE: f64 = 5.0;

/// The harmonics of a cycle that may be aliases of a longer one's.
const HARMONICS: u8 = 6;

pub(super) struct Search<'s, 'a, 'r> {
    pub(super) local: &'s mut LocalSearch<'a>,
    pub(super) objective: &'s mut Criterion<'r>,
    /// Those found so far, the best first.
    pub(super) optima: Vec<Candidate>,
}

impl<'a, 'r> Search<'_, 'a, 'r> {
    /// Searches around the given periods, with the other given values as one more start, and then
    /// for other periods in place of those that are not fixed.
    pub(super) fn run(&mut self, space: &Space, automatic: &Automatic) -> Result<()> {
        let mut space = space.clone();
        for cycle in space.cycles.iter_mut().filter(|cycle| !cycle.is_given) {
            cycle.likely = self.likely_periods(cycle, automatic);
        }
        self.explore(&space)?;
        if space.cycles.iter().any(Cycle::has_start) && !self.local.is_stopped {
            self.challenge_given_periods(&space, automatic)?;
        }
        self.finish_best()?;
        self.drop_redundant_terms(&space)
    }

    /// Where the best so far is no better than noise, looks for a faint signal. More rows may show
    /// one that a subset did not, and a variance that has faded has no gradient to bring it back.
    pub(super) fn seek_faint_signal(&mut self, space: &Space) -> Result<()> {
        let Some(Candidate { theta, value, .. }) = self.optima.first().cloned() else {
            return Ok(());
        };
        if !self.is_no_better_than_noise()? {
            return Ok(());
        }
        match self.screen(space).best_of(starts::faint(space, &theta))? {
            Some(best) if best.value > value => self.optimise(&best.theta),
            _ => Ok(()),
        }
    }

    /// Optimises from `start`, and records the optimum unless the run is abandoned.
    pub(super) fn optimise(&mut self, start: &[f64]) -> Result<()> {
        let optimum = self.local.optimise(self.objective, start, &self.optima)?;
        self.record(optimum);
        Ok(())
    }

    /// The same, as one of many runs. Where the kernel can interpolate, a run would spend half its
    /// steps on the last hundredth of a nat, as the noise fades, so that is left to the winner.
    fn try_start(&mut self, start: &[f64]) -> Result<()> {
        if !self.local.space.can_interpolate() {
            return self.optimise(start);
        }
        let optimum =
            (self.local).optimise_within(PROVISIONAL, self.objective, start, &self.optima)?;
        self.record(optimum);
        Ok(())
    }

    /// Takes the best of such runs to its end.
    fn finish_best(&mut self) -> Result<()> {
        if let Some(best) = self.optima.first_mut()
            && self.local.space.can_interpolate()
            && let Some(end) = self.local.optimise(self.objective, &best.theta, &[])?
        {
            *best = end;
        }
        Ok(())
    }

    /// A level or a line that the mean has too leaves the restricted likelihood flat, and so its
    /// variance wherever that started. Of such equal models, the one without it is the answer.
    fn drop_redundant_terms(&mut self, space: &Space) -> Result<()> {
        for variances in space.rigid_terms() {
            let Some(best) = self.optima.first_mut() else {
                break;
            };
            if space
                .share(&best.theta, variances)
                .is_some_and(|share| share > FAINT + 5.0)
            {
                let without = space.with_share(&best.theta, variances, FAINT);
                let without = self.local.rank(self.objective, &[], [without])?.pop();
                if let Some(equal) = without.filter(|it| (it.value - best.value).abs() < EQUAL) {
                    best.theta = equal.theta;
                }
            }
        }
        Ok(())
    }

    fn record(&mut self, optimum: Option<Candidate>) {
        if let Some(optimum) = optimum {
            let place = (self.optima).partition_point(|known| known.value >= optimum.value);
            self.optima.insert(place, optimum);
        }
    }

    fn screen<'s>(&'s mut self, space: &'s Space) -> Screen<'s, 'a, 'r> {
        Screen {
            local: self.local,
            objective: self.objective,
            space,
        }
    }

    fn likely_periods(&self, cycle: &Cycle, automatic: &Automatic) -> Vec<f64> {
        periods::likely(&self.local.space, cycle, automatic.x, &automatic.residuals)
    }

    fn is_no_better_than_noise(&mut self) -> Result<bool> {
        let Some(best) = self.optima.first() else {
            return Ok(true);
        };
        diagnostics::is_no_better_than_noise(self.objective, &self.local.space, best)
    }

    /// A whole search, among the likely periods of `space`.
    fn explore(&mut self, space: &Space) -> Result<()> {
        self.optimise_starts(space)?;
        if space.cycles.iter().all(|cycle| cycle.is_given) {
            return self.improve(space, moves::all);
        }
        let space = self.look_again_for_periods(space)?;
        self.improve(&space, moves::all)?;
        self.unmask(&space)
    }

    /// Optimises from the given values, from the best distinct candidates, and from a few columns.
    fn optimise_starts(&mut self, space: &Space) -> Result<()> {
        let best = match &space.scales[..] {
            [scale] if space.has_only_a_length() => {
                let known = self.optima.first().cloned();
                let peaks = self.screen(space).peaks(scale, known.as_ref())?;
                self.optimise_ranked(space, peaks, MOST_PEAKS, NEAR)?
            }
            _ => {
                let candidates = self.screen(space).candidates()?;
                self.optimise_ranked(space, candidates, 2 * space.freedom().max(1), DISTINCT)?
            }
        };
        for scale in space.scales.iter().filter(|scale| scale.has_columns()) {
            if let Some(few) = self.screen(space).few_columns(scale, &best)? {
                self.try_start(&few.theta)?;
            }
        }
        Ok(())
    }

    /// [`Self::optimise_distinct`], after a run from the given values with the best candidate's for
    /// the rest. Returns that candidate.
    fn optimise_ranked(
        &mut self,
        space: &Space,
        ranked: Vec<Candidate>,
        count: usize,
        apart: f64,
    ) -> Result<Vec<f64>> {
        let best = (ranked.first()).map_or(self.objective.initial(), |best| best.theta.clone());
        if let Some(given) = starts::as_given(space, &best) {
            self.try_start(&given)?;
        }
        self.optimise_distinct(space, ranked, count, apart)?;
        Ok(best)
    }

    /// Optimises from the first `count` candidates that lie this far `apart`, but for any that is
    /// near a known optimum.
    fn optimise_distinct(
        &mut self,
        space: &Space,
        ranked: Vec<Candidate>,
        count: usize,
        apart: f64,
    ) -> Result<()> {
        let mut starts: Vec<Vec<f64>> = Vec::new();
        for Candidate { theta, .. } in ranked {
            let distance = |other: &[f64]| space.distance(other, &theta);
            if starts.len() < count && starts.iter().all(|start| distance(start) >= apart) {
                if (self.optima.iter()).all(|known| distance(&known.theta) > NEAR) {
                    self.try_start(&theta)?;
                }
                starts.push(theta);
            }
        }
        Ok(())
    }

    /// Screens again with the periods in what the best model fails to predict: where a trend hid
    /// the true period, the other terms have taken the wrong jobs too. Returns `space` with the
    /// likely periods of both looks.
    fn look_again_for_periods(&mut self, first: &Space) -> Result<Space> {
        let mut space = first.clone();
        if let Some(best) = self.optima.first() {
            let surprises = self.objective.surprises(&best.theta)?;
            for cycle in space.cycles.iter_mut().filter(|cycle| !cycle.is_given) {
                let x = &self.objective.sets.terms()[0].problem.data.x;
                cycle.likely = periods::likely(&self.local.space, cycle, x, &surprises);
            }
        }
        let candidates = self.screen(&space).candidates()?;
        let count = space.freedom().min(MOST_SECOND_STARTS);
        self.optimise_distinct(&space, candidates, count, DISTINCT)?;
        for (cycle, earlier) in space.cycles.iter_mut().zip(&first.cycles) {
            let mut others = earlier.likely.clone();
            others.retain(|&period| cycle.is_new(period, &cycle.likely));
            cycle.likely.extend(others);
        }
        Ok(space)
    }

    /// Tries each move of a `round` on the best optimum, until a whole round gains nothing.
    fn improve(&mut self, space: &Space, round: fn(&Space, &[f64]) -> Vec<Move>) -> Result<()> {
        let mut fruitless = 0;
        for turn in 0.. {
            let Some(Candidate { theta, value, .. }) = self.optima.first().cloned() else {
                break;
            };
            let mut moves = round(space, &theta);
            if fruitless >= moves.len() || turn >= MOST_ROUNDS * moves.len() {
                break;
            }
            let next = moves.swap_remove(turn % moves.len());
            let best = self.screen(space).best_of(next.proposals)?;
            if let Some(best) = best.filter(|best| best.value > value - next.loss) {
                self.try_start(&best.theta)?;
            }
            let has_gained = self.optima[0].value > value + WORTHWHILE;
            fruitless = if has_gained { 0 } else { fruitless + 1 };
        }
        Ok(())
    }

    /// Where the points cannot tell a period from a longer one, the longer one is the answer.
    fn unmask(&mut self, space: &Space) -> Result<()> {
        for cycle in space.cycles.iter().filter(|cycle| !cycle.is_given) {
            let harmonics = if cycle.has_harmonics { HARMONICS } else { 1 };
            for harmonic in 1..=harmonics {
                self.try_alias(cycle, harmonic)?;
            }
        }
        Ok(())
    }

    fn try_alias(&mut self, cycle: &Cycle, harmonic: u8) -> Result<()> {
        let Some(best) = self.optima.first() else {
            return Ok(());
        };
        let x = &self.objective.reference().problem.data.x;
        let Some(alias) = aliases::longest(cycle, &best.theta, harmonic, x) else {
            return Ok(());
        };
        // The shorter period was the best of about as many aliases as it is times shorter.
        let least = best.value - CHANCE - (alias - cycle.period.at(&best.theta));
        let start = cycle.with_period(&best.theta, alias);
        let longer = self.local.optimise(self.objective, &start, &[])?;
        if let Some(longer) = longer.filter(|longer| longer.value > least) {
            self.optima = vec![longer];
        }
        Ok(())
    }

    /// Searches as if the periods that are only starts had not been given. Other periods are the
    /// best of about as many as there are rows, so they must win by the logarithm of that. An alias
    /// fits no better, and so never displaces a given period.
    fn challenge_given_periods(&mut self, given: &Space, automatic: &Automatic) -> Result<()> {
        let held = self.optima.clone();
        let handicap = match self.is_no_better_than_noise()? {
            true => 0.0,
            false => (self.objective.rows() as f64).ln(),
        };
        let mut space = given.clone();
        let mut has_doubt = false;
        for cycle in space.cycles.iter_mut().filter(|cycle| cycle.has_start()) {
            let likely = self.likely_periods(cycle, automatic);
            let strongest = &likely[..likely.len().min(given.cycles.len())];
            let is_weak = |best: &Candidate| cycle.is_new(cycle.period.at(&best.theta), strongest);
            has_doubt |= held.first().is_none_or(is_weak);
            cycle.likely.splice(..0, likely);
            cycle.is_given = false;
        }
        // A new search would start from the strongest lines. If the fit is on those already, the
        // moves to related periods are enough to show whether it is needed.
        if !has_doubt {
            self.improve(&space, moves::of_periods)?;
        }
        if has_doubt || self.beats(&held, given, handicap) {
            let found = std::mem::take(&mut self.optima);
            self.explore(&space)?;
            found
                .into_iter()
                .for_each(|optimum| self.record(Some(optimum)));
        }
        if !self.beats(&held, given, handicap) {
            self.optima = held;
        }
        Ok(())
    }

    /// Whether the best optimum is above all those `held`, and by this `handicap` if it has left
    /// their periods for those of `given` cycles.
    fn beats(&self, held: &[Candidate], given: &Space, handicap: f64) -> bool {
        let (Some(new), Some(old)) = (self.optima.first(), held.first()) else {
            return held.is_empty();
        };
        let has_left = |cycle: &Cycle| {
            let apart = cycle.period.at(&new.theta) - cycle.period.at(&old.theta);
            cycle.is_given && apart.abs() > cycle.width(&old.theta)
        };
        let margin = match given.cycles.iter().any(has_left) {
            true => handicap,
            false => WORTHWHILE,
        };
        new.value > old.value + margin
    }
}
