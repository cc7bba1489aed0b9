//! The default search on one set of rows: screen, refine, then try to improve.

use super::local::{Candidate, LocalSearch};
use super::space::{Cycle, Space};
use super::{diagnostics, moves, periodogram, starts};
use crate::error::Result;
use crate::inference;
use crate::objective::Objective;

/// Starts nearer to each other than this would climb the same hill.
const DISTINCT: f64 = 1.5;

/// A gain under this many nats is not worth another round of moves.
const WORTHWHILE: f64 = 0.05;

const MOST_ROUNDS: usize = 5;

pub(super) struct Search<'s, 'a> {
    pub(super) local: &'s mut LocalSearch<'a>,
    pub(super) objective: &'s mut Objective,
    /// Those found so far, the best first.
    pub(super) optima: Vec<Candidate>,
}

impl Search<'_, '_> {
    /// Searches around the given values. They are set aside only if they lead to a fit that is no
    /// better than noise, or worse than a mere candidate; given periods only in the first case.
    pub(super) fn run(&mut self, space: &Space) -> Result<()> {
        let is_given = |k: usize| space.free[k].is_given;
        let around_given = space.without(is_given);
        let candidates = self.screen(&around_given)?;
        self.refine(&around_given, candidates)?;
        if !(0..space.free.len()).any(is_given) {
            return Ok(());
        }
        let (value, prior) = self.optima.first().map_or((f64::MIN, 0.0), |best| {
            (
                best.value,
                self.objective.packer.log_prior(&best.theta, None),
            )
        });
        let is_poor = value - prior
            < inference::noise_alone(&self.objective.model)? + diagnostics::MEANINGFUL;
        let is_period = |k: usize| space.cycles.iter().any(|cycle| cycle.period == k);
        let space = space.without(|k| !is_poor && is_given(k) && is_period(k));
        let candidates = self.screen(&space)?;
        if is_poor || candidates.first().is_some_and(|best| best.value > value) {
            self.refine(&space, candidates)?;
        }
        Ok(())
    }

    /// Where the best so far is no better than noise, looks for a faint signal. More rows may show
    /// one that a subset did not, and a variance that has faded has no gradient to bring it back.
    pub(super) fn seek_faint_signal(&mut self, space: &Space) -> Result<()> {
        let Some(Candidate { theta, value, .. }) = self.optima.first().cloned() else {
            return Ok(());
        };
        let likelihood = value - self.objective.packer.log_prior(&theta, None);
        if likelihood >= inference::noise_alone(&self.objective.model)? + diagnostics::MEANINGFUL {
            return Ok(());
        }
        match self.rank(space, starts::faint(space, &theta))?.first() {
            Some(best) if best.value > value => self.climb(&best.theta),
            _ => Ok(()),
        }
    }

    /// Climbs from `start`, and records the optimum unless the run is abandoned.
    pub(super) fn climb(&mut self, start: &[f64]) -> Result<()> {
        if let Some(optimum) = self.local.climb(self.objective, start, &self.optima)? {
            let place = self
                .optima
                .partition_point(|known| known.value >= optimum.value);
            self.optima.insert(place, optimum);
        }
        Ok(())
    }

    fn rank(&mut self, space: &Space, proposals: Vec<Vec<f64>>) -> Result<Vec<Candidate>> {
        self.local.rank(self.objective, &space.overall, proposals)
    }

    /// The candidates, the best first, with every likely period tried on the best.
    fn screen(&mut self, space: &Space) -> Result<Vec<Candidate>> {
        let mut candidates =
            self.rank(space, starts::proposals(space, &self.objective.initial()))?;
        for cycle in &space.cycles {
            let Some(best) = candidates.first() else {
                break;
            };
            let with_period = |&period: &f64| {
                let mut theta = best.theta.clone();
                theta[cycle.period] = period;
                theta
            };
            let proposals = cycle.likely.iter().map(with_period).collect();
            candidates.extend(self.rank(space, proposals)?);
            candidates.sort_by(|a, b| b.value.total_cmp(&a.value));
        }
        Ok(candidates)
    }

    fn refine(&mut self, space: &Space, candidates: Vec<Candidate>) -> Result<()> {
        self.climb_distinct(space, candidates, 2 * space.freedom().max(1))?;
        if space.cycles.is_empty() {
            return self.improve(space);
        }
        let seen_in_y = &space.cycles;
        // Where a trend hid the true period, the other terms have taken the wrong jobs too.
        let mut space = space.clone();
        let first = self.replace_periods(&mut space)?;
        let candidates = self.screen(&space)?;
        self.climb_distinct(&space, candidates, space.freedom().min(3))?;
        for (cycle, mut periods) in space.cycles.iter_mut().zip(first) {
            periods.retain(|&old| cycle.likely.iter().all(|&new| cycle.are_distinct(old, new)));
            cycle.likely.extend(periods);
        }
        self.improve(&space)?;
        seen_in_y.iter().try_for_each(|cycle| self.unmask(cycle))
    }

    /// On evenly spaced points a short period can be a longer one in disguise: daily readings
    /// repeat every 3.5 days if they repeat every 7. The longer one is then the answer.
    fn unmask(&mut self, cycle: &Cycle) -> Result<()> {
        let Some(best) = self.optima.first().cloned() else {
            return Ok(());
        };
        for (period, loss) in moves::disguised(cycle, best.theta[cycle.period]) {
            let mut theta = best.theta.clone();
            theta[cycle.period] = period;
            let plain = self.local.climb(self.objective, &theta, &[])?;
            if let Some(plain) = plain.filter(|plain| plain.value > best.value - loss) {
                self.optima = vec![plain];
                break;
            }
        }
        Ok(())
    }

    fn climb_distinct(
        &mut self,
        space: &Space,
        ranked: Vec<Candidate>,
        count: usize,
    ) -> Result<()> {
        let mut starts: Vec<Vec<f64>> = Vec::new();
        for Candidate { theta, .. } in ranked {
            let is_far = |start: &Vec<f64>| space.distance(start, &theta) > DISTINCT;
            if starts.len() < count && starts.iter().all(is_far) {
                self.climb(&theta)?;
                starts.push(theta);
            }
        }
        Ok(())
    }

    /// Tries every move on the best optimum, until a whole round of them gains nothing.
    fn improve(&mut self, space: &Space) -> Result<()> {
        let mut fruitless = 0;
        for turn in 0.. {
            let Some(Candidate { theta, value, .. }) = self.optima.first().cloned() else {
                break;
            };
            let mut moves = moves::moves(space, &theta);
            if fruitless >= moves.len() || turn >= MOST_ROUNDS * moves.len() {
                break;
            }
            let next = moves.swap_remove(turn % moves.len());
            let ranked = self.rank(space, next.proposals)?;
            if let Some(best) = ranked.first().filter(|best| best.value > value - next.loss) {
                self.climb(&best.theta)?;
            }
            let has_gained = self.optima[0].value > value + WORTHWHILE;
            fruitless = if has_gained { 0 } else { fruitless + 1 };
        }
        Ok(())
    }

    /// Makes the likely periods those in what the best model so far fails to predict, and returns
    /// the former ones.
    fn replace_periods(&mut self, space: &mut Space) -> Result<Vec<Vec<f64>>> {
        let Some(best) = self.optima.first() else {
            return Ok(Vec::new());
        };
        let (errors, variances) = self
            .objective
            .posterior(&best.theta)?
            .solution
            .leave_one_out()?;
        let surprises = (errors / variances)
            .mapv(|s| if s.is_finite() { s } else { 0.0 })
            .to_vec();
        let x = &self.objective.model.x;
        let replace = |cycle: &mut Cycle| {
            let periods =
                periodogram::likely_periods(cycle, &space.free[cycle.period], x, &surprises);
            std::mem::replace(&mut cycle.likely, periods)
        };
        Ok(space.cycles.iter_mut().map(replace).collect())
    }
}
