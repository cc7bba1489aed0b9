//! Large data: search on a subset, then carry the best optima to more rows.
//!
//! Those are ever more blocks of near rows, until the values have all that they need. A solver that
//! takes linear time goes through larger subsets to the whole instead. Each stage is planned afresh
//! from the best values so far.

use super::local::{Candidate, LocalSearch};
use super::strategy::Search;
use super::{inducing, moves, subsets};
use crate::error::Result;
use crate::learn::objective::{Automatic, Criterion, Problem};
use crate::numeric::linalg::Lower;
use crate::numeric::simd;
use crate::solver::policy::{self, Learning};

/// The optima carried from one stage to the next.
const CARRIED: usize = 3;

/// The nats a row that new rows may lose, on average, because the values were learnt from a sample.
const LOSS: f64 = 0.0015;

/// Inducing points need not be chosen again for values that gained under so many nats on them.
const SETTLED: f64 = 1.5;

pub(super) struct Stages<'s, 'a, 'r> {
    pub(super) local: &'s mut LocalSearch<'a>,
    pub(super) whole: &'s mut Criterion<'r>,
    pub(super) automatic: &'s Automatic<'s>,
    /// A start that competes at every stage.
    pub(super) warm: Option<&'s [f64]>,
    /// Those of the latest stage, the best first.
    pub(super) optima: Vec<Candidate>,
}

impl Stages<'_, '_, '_> {
    /// The optima on the last stage, the best first. If the `learning` ends on blocks, `whole` is left on
    /// them.
    pub(super) fn search(mut self, learning: Learning) -> Result<Vec<Candidate>> {
        // Larger stages are left to the runs that also move inducing points.
        let most_rows = inducing::first_rows(self.whole).unwrap_or(usize::MAX);
        let rows = self.whole.rows();
        let searched = self.on_subsets(most_rows)?;
        if learning != Learning::Whole {
            self.on_blocks(searched)?;
            if learning == Learning::Blocks {
                return Ok(self.optima);
            }
            let theta = self.best();
            self.local.measure_hessian(self.whole, &theta)?;
            self.whole.sets.join();
        }
        if !self.local.is_stopped && (self.optima.is_empty() || rows <= most_rows) {
            let theta = self.best();
            self.whole.replan(&theta)?;
            self.whole.steady_jitter()?;
            self.advance()?;
        }
        Ok(self.optima)
    }

    fn best(&self) -> Vec<f64> {
        (self.optima.first()).map_or_else(|| self.whole.initial(), |best| best.theta.clone())
    }

    /// Learns on ever larger subsets of up to `most_rows`, and returns the rows of the last.
    fn on_subsets(&mut self, most_rows: usize) -> Result<usize> {
        let mut searched = 0;
        for (stage, size) in subset_sizes(self.whole)?.into_iter().enumerate() {
            let problems = subset(self.whole, self.automatic, size, stage);
            if self.local.is_stopped || (stage > 0 && rows_in(&problems) > most_rows) {
                break;
            }
            let mut part = self.whole.on(problems, &self.best())?;
            let found = search_stage(
                self.local,
                &mut part,
                self.automatic,
                &self.optima,
                self.warm,
            )?;
            if let Some(best) = found.first() {
                // A bound has quite another curvature than the exact likelihood.
                let is_bound = |criterion: &Criterion| criterion.reference().plan.is_lower_bound();
                if is_bound(&part) == is_bound(self.whole) {
                    self.local.measure_hessian(&mut part, &best.theta)?;
                }
                self.optima = found;
                searched = part.rows();
            }
        }
        Ok(searched)
    }

    /// Learns on ever more blocks, from optima that were found on so many `searched` rows.
    ///
    /// If values from N′ sites gain g nats by moving to the optimum of N, then the errors of that
    /// optimum cost new rows about g·N′/(N − N′) nats in N. And where the blocks differ in their
    /// variance, by u in relative terms, taking it from B of them costs u/4B nats a row.
    pub(super) fn on_blocks(&mut self, searched: usize) -> Result<()> {
        let mut earlier = searched as f64;
        for (stage, count) in policy::block_counts().enumerate() {
            if self.local.is_stopped {
                break;
            }
            let cut = self.whole.cut(&self.best(), count)?;
            self.local.reuse_hessian();
            let gain = self.advance()?;
            let loss = gain / cut.sites * earlier / (cut.sites - earlier).max(earlier);
            let loss = loss.max(self.whole.sets.unevenness / (4 * count) as f64);
            let is_enough = (cut.is_complete || loss < LOSS) && (!cut.is_bound || gain < SETTLED);
            // The first blocks were cut to suit values from few rows.
            if cut.is_final || (stage > 0 && is_enough) {
                break;
            }
            earlier = cut.sites;
        }
        match self.whole.model.family().is_normal() {
            true => Ok(()),
            false => self.try_overlooked_columns(),
        }
    }

    /// Optimises again from any better start with one more column. A few hundred labels say so little
    /// that their search may have switched it off.
    fn try_overlooked_columns(&mut self) -> Result<()> {
        let space = self.local.space.clone();
        let proposals = moves::overlooked(&space, &self.best());
        let ranked = self.local.rank(self.whole, &space.overall, proposals)?;
        if let (Some(start), Some(best)) = (ranked.first(), self.optima.first())
            && start.value > best.value
        {
            self.local.reuse_hessian();
            let end = self.local.optimise(self.whole, &start.theta, &[])?;
            self.optima.splice(..0, end);
        }
        Ok(())
    }

    /// Moves to the optima of `whole` as it now is, and returns the nats that this gained.
    fn advance(&mut self) -> Result<f64> {
        let steps = self.local.history.len();
        let found = search_stage(
            self.local,
            self.whole,
            self.automatic,
            &self.optima,
            self.warm,
        )?;
        match found.first() {
            Some(best) => {
                let start = self
                    .local
                    .history
                    .get(steps)
                    .map_or(best.value, |step| step.objective);
                let gain = best.value - start;
                self.optima = found;
                Ok(gain)
            }
            None if self.local.is_stopped => Ok(0.0),
            None => Err(self.local.failure()),
        }
    }
}

/// The Hessian of the log likelihood. On large data it is scaled up from a subset's.
pub(super) fn hessian(
    local: &mut LocalSearch,
    whole: &mut Criterion,
    automatic: &Automatic,
    theta: &[f64],
) -> Result<Option<Lower>> {
    if local.is_stopped {
        return Ok(None);
    }
    let Some(&size) = subset_sizes(whole)?.first() else {
        return local.hessian(whole, theta);
    };
    let mut part = whole.on(subset(whole, automatic, size, 0), theta)?;
    let mut hessian = local.hessian(&mut part, theta)?;
    if let Some(hessian) = &mut hessian {
        simd::scale(
            hessian.as_mut_slice(),
            whole.rows() as f64 / part.rows() as f64,
        );
    }
    Ok(hessian)
}

/// The rows of each stage before the last.
fn subset_sizes(whole: &Criterion) -> Result<Vec<usize>> {
    let reference = whole.reference();
    let covariance = reference.covariance(&whole.packer.unpack(&whole.initial())?);
    let rows = whole.rows().max(reference.rows());
    Ok(reference
        .job(&covariance)
        .subset_sizes(&reference.plan, rows))
}

/// About `size` of this rank's rows: whole sets while they fit, or else a part of the first.
fn subset(whole: &Criterion, automatic: &Automatic, size: usize, stage: usize) -> Vec<Problem> {
    let reference = whole.reference();
    let mut problems = Vec::new();
    if reference.rows() > size {
        problems.push(reference.subset(&subsets::with_patches(automatic, size)));
    } else {
        let mut rows = 0;
        for set in &whole.sets.own {
            if rows + set.rows() <= size {
                rows += set.rows();
                problems.push(set.problem.clone());
            }
        }
    }
    if stage == 0 && !reference.plan.is_exact() {
        (problems.iter_mut()).for_each(|problem| problem.request = problem.request.exact());
    }
    problems
}

fn rows_in(problems: &[Problem]) -> usize {
    problems.iter().map(|problem| problem.data.rows()).sum()
}

/// The optima of `criterion`, from the `earlier` ones of a smaller stage or else by a whole search.
fn search_stage(
    local: &mut LocalSearch,
    criterion: &mut Criterion,
    automatic: &Automatic,
    earlier: &[Candidate],
    warm: Option<&[f64]>,
) -> Result<Vec<Candidate>> {
    let space = local.space.clone();
    let starts = carried(local, criterion, earlier, warm)?;
    let mut search = Search {
        local,
        objective: criterion,
        optima: Vec::new(),
    };
    starts
        .iter()
        .try_for_each(|start| search.optimise(&start.theta))?;
    if earlier.is_empty() || search.optima.is_empty() {
        search.run(&space, automatic)?;
    }
    search.seek_faint_signal(&space)?;
    Ok(search.optima)
}

/// Whichever of the `earlier` optima, or of some changes to the best, suit the present rows best.
fn carried(
    local: &mut LocalSearch,
    criterion: &mut Criterion,
    earlier: &[Candidate],
    warm: Option<&[f64]>,
) -> Result<Vec<Candidate>> {
    let space = local.space.clone();
    let mut starts: Vec<Vec<f64>> = Vec::new();
    for optimum in earlier {
        let is_apart = |start: &Vec<f64>| space.distance(start, &optimum.theta) > 1.0;
        if starts.len() < CARRIED && starts.iter().all(is_apart) {
            starts.push(optimum.theta.clone());
        }
    }
    if let Some(best) = earlier.first() {
        starts.extend(moves::revived(&space, &best.theta));
        if criterion.reference().plan.is_lower_bound() {
            starts.extend(moves::noisier(&space, &best.theta));
        }
    }
    starts.extend(warm.map(<[f64]>::to_vec));
    let mut ranked = local.rank(criterion, &space.overall, starts)?;
    let least = ranked.first().map_or(0.0, |best| best.value - local.margin);
    ranked.retain(|start| start.value >= least);
    Ok(ranked)
}
