//! Choosing starts by their values alone, which cost a fraction of a gradient.

use super::diagnostics::MEANINGFUL;
use super::local::{Candidate, LocalSearch};
use super::scale::{FINE, Scale};
use super::scan::{Reach, Scan};
use super::space::Space;
use super::{columns, moves, starts};
use crate::error::Result;
use crate::learn::objective::Criterion;

/// A rung within this many nats of the best may lead to another optimum close by.
const NEARLY: f64 = 3.0;

/// The most columns that are chosen one by one for a start.
const MOST_CHOSEN: usize = 4;

/// The logarithm of the share of y that signal and noise each have before any column is chosen.
const HALF: f64 = -0.7;

pub(super) struct Screen<'s, 'a, 'r> {
    pub(super) local: &'s mut LocalSearch<'a>,
    pub(super) objective: &'s mut Criterion<'r>,
    pub(super) space: &'s Space,
}

impl Screen<'_, '_, '_> {
    /// The `proposals` that can be scored, the best first.
    fn rank(&mut self, proposals: Vec<Vec<f64>>) -> Result<Vec<Candidate>> {
        (self.local).rank(self.objective, &self.space.overall, proposals)
    }

    pub(super) fn best_of(&mut self, proposals: Vec<Vec<f64>>) -> Result<Option<Candidate>> {
        Ok(self.rank(proposals)?.into_iter().next())
    }

    /// The candidates, the best first, with every scan and every likely period tried on the best.
    pub(super) fn candidates(&mut self) -> Result<Vec<Candidate>> {
        let space = self.space;
        let base = space.base(self.objective.initial());
        let mut candidates = self.rank(starts::proposals(space, &base))?;
        for scan in &space.scans {
            match scan.changes() {
                [] | [_] => self.vary_best(&mut candidates, |best| {
                    moves::scanned(space, scan, best, Reach::Whole)
                })?,
                [.., last] if last.location == scan.place => {
                    self.place_changes(scan, &mut candidates)?;
                }
                _ => {}
            }
        }
        for cycle in &space.cycles {
            self.vary_best(&mut candidates, |best| {
                let periods = cycle.likely.iter();
                (periods.map(|&period| cycle.with_period(best, period))).collect()
            })?;
        }
        Ok(candidates)
    }

    /// Adds some `variations` on the best of the ranked `candidates`, and ranks them all.
    fn vary_best(
        &mut self,
        candidates: &mut Vec<Candidate>,
        variations: impl FnOnce(&[f64]) -> Vec<Vec<f64>>,
    ) -> Result<()> {
        let proposals = candidates.first().map(|best| variations(&best.theta));
        candidates.extend(self.rank(proposals.unwrap_or_default())?);
        candidates.sort_by(|a, b| b.value.total_cmp(&a.value));
        Ok(())
    }

    /// Places the changes of a nest one at a time, each where it gains most. Those still to be
    /// placed wait at the end of the column, so the `last` one is always the next.
    fn place_changes(&mut self, last: &Scan, candidates: &mut Vec<Candidate>) -> Result<()> {
        let space = self.space;
        let Some(mut theta) = candidates.first().and_then(|best| last.parked(&best.theta)) else {
            return Ok(());
        };
        let nest = Vec::from_iter(space.scans.iter().filter(|scan| last.is_nested_with(scan)));
        for placed in 1..=nest.len() {
            // A large change that is a row out would draw the next one to its side.
            let near = nest[..placed].iter().map(|&scan| (scan, Reach::Near));
            for (scan, reach) in [(last, Reach::Whole)].into_iter().chain(near) {
                if let Some(best) = self.best_of(scan.proposals(&space.free, &theta, reach))? {
                    theta = best.theta;
                }
            }
        }
        self.vary_best(candidates, |_| vec![theta])
    }

    /// The peaks of the likelihood along a kernel's only length, each at its best level of noise,
    /// and then any other rung that is nearly as good as the best.
    pub(super) fn peaks(
        &mut self,
        scale: &Scale,
        known: Option<&Candidate>,
    ) -> Result<Vec<Candidate>> {
        let base = self.space.base(self.objective.initial());
        let mut rungs = Vec::new();
        for levels in starts::ladder(self.space, &base, FINE) {
            // A known optimum stands for the rungs on either side of it.
            let rung = scale.rung(&levels[0]);
            match known.filter(|known| (scale.rung(&known.theta) - rung).abs() < FINE.step) {
                Some(known) => rungs.push(known.clone()),
                None => rungs.extend(self.best_of(levels)?),
            }
        }
        let height = |k: usize| rungs.get(k).map_or(f64::MIN, |rung| rung.value);
        let is_peak = |k| height(k) >= height(k + 1) && height(k) > height(k.wrapping_sub(1));
        let top = (0..rungs.len()).map(height).fold(f64::MIN, f64::max);
        let wanted = (0..rungs.len()).filter(|&k| is_peak(k) || height(k) > top - NEARLY);
        let mut wanted = Vec::from_iter(wanted);
        wanted
            .sort_by(|&a, &b| (is_peak(b).cmp(&is_peak(a))).then(height(b).total_cmp(&height(a))));
        Ok(wanted.into_iter().map(|k| rungs[k].clone()).collect())
    }

    /// Switches columns on one at a time, the most useful first. Among many idle columns, a few
    /// that matter have no gradient to show them.
    pub(super) fn few_columns(
        &mut self,
        scale: &Scale,
        theta: &[f64],
    ) -> Result<Option<Candidate>> {
        let space = self.space;
        let mut start = columns::all_off(scale, theta);
        space.set_share(&mut start, &scale.variances, HALF);
        space.set_share(&mut start, &space.noises, HALF);
        let mut best = None::<Candidate>;
        for chosen in 0..MOST_CHOSEN {
            let theta = best.as_ref().map_or(&start, |best| &best.theta);
            let Some(next) = self.best_of(columns::one_column_on(scale, theta))? else {
                break;
            };
            // One column may gain little while another still passes for noise.
            if chosen > 1
                && best
                    .as_ref()
                    .is_some_and(|best| self.gain(best, &next) < MEANINGFUL)
            {
                break;
            }
            let quieter = columns::quieter(space, &next.theta);
            best = self.best_of(vec![next.theta, quieter])?;
        }
        Ok(best)
    }

    /// The rise in the log likelihood alone.
    fn gain(&self, from: &Candidate, to: &Candidate) -> f64 {
        to.likelihood(&self.objective.packer) - from.likelihood(&self.objective.packer)
    }
}
