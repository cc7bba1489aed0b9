//! The default search on one set of rows: screen, refine, then try to improve.

use super::diagnostics::MEANINGFUL;
use super::local::{Candidate, LocalSearch};
use super::periods::{self, likely_periods};
use super::space::FINE;
use super::space::{Cycle, Scale, Space};
use super::{columns, diagnostics, moves, starts};
use crate::error::Result;
use crate::learn::objective::{Automatic, Criterion};

/// Starts nearer to each other than this would climb the same hill.
const DISTINCT: f64 = 1.5;

/// A start this near to an optimum would only end there.
const NEAR: f64 = 0.7;

/// A rung within this many nats of the best may lead to another optimum close by.
const NEARLY: f64 = 3.0;

/// A gain under this many nats is not worth another round of moves.
const WORTHWHILE: f64 = 0.05;

const MOST_ROUNDS: usize = 5;

/// The most columns that are chosen one by one for a start.
const MOST_CHOSEN: usize = 4;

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

impl Search<'_, '_, '_> {
    /// Searches as if only periods were given, with the other given values as one more start. A
    /// given period is set aside only if it leads to a fit that is no better than noise.
    pub(super) fn run(&mut self, space: &Space, automatic: &Automatic) -> Result<()> {
        let mut space = space.clone();
        loop {
            for cycle in space.cycles.iter_mut().filter(|cycle| !cycle.is_given) {
                cycle.likely =
                    likely_periods(&self.local.space, cycle, automatic.x, &automatic.residuals);
            }
            self.refine(&space)?;
            let is_start = |cycle: &&mut Cycle| cycle.is_given && cycle.period.place().is_some();
            let starts = Vec::from_iter(space.cycles.iter_mut().filter(is_start));
            if starts.is_empty() || !self.is_no_better_than_noise()? {
                return Ok(());
            }
            starts.into_iter().for_each(|cycle| cycle.is_given = false);
        }
    }

    fn is_no_better_than_noise(&mut self) -> Result<bool> {
        let Some(best) = self.optima.first() else {
            return Ok(true);
        };
        diagnostics::is_no_better_than_noise(self.objective, &self.local.space, best)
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
        match self.rank(space, starts::faint(space, &theta))?.first() {
            Some(best) if best.value > value => self.optimise(&best.theta),
            _ => Ok(()),
        }
    }

    /// Climbs from `start`, and records the optimum unless the run is abandoned.
    pub(super) fn optimise(&mut self, start: &[f64]) -> Result<()> {
        if let Some(optimum) = self.local.optimise(self.objective, start, &self.optima)? {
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
        let mut candidates = self.rank(
            space,
            starts::proposals(space, &space.base(self.objective.initial())),
        )?;
        for scan in &space.scans {
            let proposals = candidates
                .first()
                .map(|best| moves::scanned(space, scan, &best.theta, false));
            candidates.extend(self.rank(space, proposals.unwrap_or_default())?);
            candidates.sort_by(|a, b| b.value.total_cmp(&a.value));
        }
        for cycle in &space.cycles {
            let Some(best) = candidates.first() else {
                break;
            };
            let with_period = |&period: &f64| cycle.with_period(&best.theta, period);
            let proposals = cycle.likely.iter().map(with_period).collect();
            candidates.extend(self.rank(space, proposals)?);
            candidates.sort_by(|a, b| b.value.total_cmp(&a.value));
        }
        Ok(candidates)
    }

    /// The peaks of the likelihood along a kernel's only length, each at its best level of noise,
    /// and any other level that is nearly as good as the best.
    fn peaks(&mut self, space: &Space, scale: &Scale) -> Result<Vec<Candidate>> {
        let mut rungs = Vec::new();
        for levels in starts::ladder(space, &space.base(self.objective.initial()), FINE) {
            // A known optimum stands for the rungs on either side of it.
            let is_known = |theta: &[f64], known: &Candidate| {
                (scale.rung(&known.theta) - scale.rung(theta)).abs() < FINE.0
            };
            rungs.push(
                match self
                    .optima
                    .first()
                    .filter(|known| is_known(&levels[0], known))
                {
                    Some(known) => vec![known.clone()],
                    None => self.rank(space, levels)?,
                },
            );
        }
        rungs.retain(|levels| !levels.is_empty());
        let height = |k: usize| rungs.get(k).map_or(f64::MIN, |levels| levels[0].value);
        let top = (0..rungs.len()).map(height).fold(f64::MIN, f64::max);
        let is_peak =
            |k: usize| height(k) >= height(k + 1) && height(k) > height(k.wrapping_sub(1));
        let wanted = (0..rungs.len()).filter(|&k| is_peak(k) || height(k) > top - NEARLY);
        let mut peaks = Vec::from_iter(wanted.map(|k| (is_peak(k), rungs[k][0].clone())));
        peaks.sort_by(|a, b| b.0.cmp(&a.0).then(b.1.value.total_cmp(&a.1.value)));
        Ok(peaks.into_iter().map(|(_, peak)| peak).collect())
    }

    /// Switches columns on one at a time, the most useful first. Among many idle columns, a few
    /// that matter have no gradient to show them.
    fn choose_columns(
        &mut self,
        space: &Space,
        scale: &Scale,
        theta: &[f64],
    ) -> Result<Option<Candidate>> {
        let mut theta = columns::all_off(scale, theta);
        let mut best = None::<Candidate>;
        space.set_share(&mut theta, &scale.variances, -0.7);
        space.set_share(&mut theta, &space.noises, -0.7);
        for chosen in 0..MOST_CHOSEN {
            let Some(next) = self
                .rank(space, columns::one_column_on(scale, &theta))?
                .into_iter()
                .next()
            else {
                break;
            };
            // One column may gain little while another still passes for noise.
            let likelihood =
                |at: &Candidate| at.value - self.objective.packer.log_prior(&at.theta, None);
            if chosen > 1
                && best
                    .as_ref()
                    .is_some_and(|best| likelihood(&next) < likelihood(best) + MEANINGFUL)
            {
                break;
            }
            let mut quieter = next.theta.clone();
            space.noises.iter().for_each(|&k| quieter[k] -= 1.5);
            best = self
                .rank(space, vec![next.theta, quieter])?
                .into_iter()
                .next();
            theta = best.as_ref().map_or(theta, |best| best.theta.clone());
        }
        Ok(best)
    }

    fn refine(&mut self, space: &Space) -> Result<()> {
        let (candidates, count, apart) = match (&space.scales[..], &space.cycles[..]) {
            ([scale], [])
                if scale.lengths.len() == 1 && space.scans.is_empty() && !space.is_latent =>
            {
                (self.peaks(space, scale)?, 3, NEAR)
            }
            _ => (self.screen(space)?, 2 * space.freedom().max(1), DISTINCT),
        };
        let best = candidates
            .first()
            .map_or(self.objective.initial(), |best| best.theta.clone());
        if space
            .free
            .iter()
            .any(|free| free.is_given || free.prior.is_some())
        {
            self.optimise(&starts::as_given(space, &best))?;
        }
        self.optimise_distinct(space, candidates, count, apart)?;
        for scale in space.scales.iter().filter(|scale| scale.lengths.len() > 1) {
            if let Some(few) = self.choose_columns(space, scale, &best)? {
                self.optimise(&few.theta)?;
            }
        }
        if space.cycles.iter().all(|cycle| cycle.is_given) {
            return self.improve(space);
        }
        // Where a trend hid the true period, the other terms have taken the wrong jobs too.
        let mut space = space.clone();
        let first = self.replace_periods(&mut space)?;
        let candidates = self.screen(&space)?;
        self.optimise_distinct(&space, candidates, space.freedom().min(3), DISTINCT)?;
        for (cycle, mut periods) in space.cycles.iter_mut().zip(first) {
            periods.retain(|&old| cycle.likely.iter().all(|&new| cycle.are_distinct(old, new)));
            cycle.likely.extend(periods);
        }
        self.improve(&space)?;
        space
            .cycles
            .iter()
            .filter(|cycle| !cycle.is_given)
            .try_for_each(|cycle| self.unmask(cycle))
    }

    /// Where the points cannot tell a period from a longer one, the longer one is the answer. That
    /// may be an alias of the period itself, or a multiple that one of its harmonics is an alias
    /// of: daily readings repeat every 3.5 days if they repeat every 7.
    fn unmask(&mut self, cycle: &Cycle) -> Result<()> {
        for harmonic in 1..=if cycle.has_harmonics { HARMONICS } else { 1 } {
            let Some(best) = self.optima.first().cloned() else {
                break;
            };
            let Some(mut alias) = periods::longest_alias(
                cycle,
                &best.theta,
                f64::from(harmonic),
                &self.objective.reference().problem.data.x,
            ) else {
                continue;
            };
            let period = cycle.period.at(&best.theta);
            if harmonic > 1 {
                let ratio = (alias - period).exp();
                if ratio < 1.5 || (ratio / ratio.round() - 1.0).abs() > 0.05 {
                    continue;
                }
                alias = period + ratio.round().ln();
            }
            let longer =
                self.local
                    .optimise(self.objective, &cycle.with_period(&best.theta, alias), &[])?;
            // The shorter period was the best of about as many aliases as it is times shorter.
            let least = best.value - CHANCE - (alias - period);
            if let Some(longer) = longer.filter(|longer| longer.value > least) {
                self.optima = vec![longer];
            }
        }
        Ok(())
    }

    fn optimise_distinct(
        &mut self,
        space: &Space,
        ranked: Vec<Candidate>,
        count: usize,
        apart: f64,
    ) -> Result<()> {
        let mut starts: Vec<Vec<f64>> = Vec::new();
        for Candidate { theta, .. } in ranked {
            let is_far = |start: &Vec<f64>| space.distance(start, &theta) >= apart;
            if starts.len() < count && starts.iter().all(is_far) {
                if self
                    .optima
                    .iter()
                    .all(|known| space.distance(&known.theta, &theta) > NEAR)
                {
                    self.optimise(&theta)?;
                }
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
                self.optimise(&best.theta)?;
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
        let surprises = self.objective.surprises(&best.theta)?;
        let x = &self.objective.reference().problem.data.x;
        let replace = |cycle: &mut Cycle| {
            let periods = match cycle.is_given {
                true => cycle.likely.clone(),
                false => likely_periods(&self.local.space, cycle, x, &surprises),
            };
            std::mem::replace(&mut cycle.likely, periods)
        };
        Ok(space.cycles.iter_mut().map(replace).collect())
    }
}
