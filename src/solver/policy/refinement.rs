//! The cheapest posterior that is close to exact, by a check on the data.
//!
//! Vecchia's approximation converges on the exact posterior as its cells shrink, and as it gains
//! neighbours or inducing points. So the change that one refinement makes to some predictions shows
//! how far is left. The cells are settled first, and then neighbours alone are tried. Then the
//! inducing points double while that helps, and otherwise the neighbours do. Where neither can be
//! afforded, the dense solver may be.

use std::rc::Rc;

use super::budget::Budget;
use super::closeness::{CellCost, MOST_LEFT, Probes, left_by_points};
use super::trial::{Checked, Choice, Trial};
use super::{FEW_TO_PREDICT, Job, NEIGHBOURS, Readings};
use crate::data::points::Points;
use crate::error::Result;
use crate::numeric::simd;
use crate::solver::cells::Cells;
use crate::solver::vecchia::{Approximation, Inducing, Layout};
use crate::solver::{Engine, Plan};

/// The distance from exact that is accepted, in posterior deviations of f. It is under the 0.3 that
/// is promised, since it is only an estimate.
const CLOSE: f64 = 0.25;

/// The same in deviations of a new reading, where it adds under 1 % to the error.
const CLOSE_TO_READINGS: f64 = 0.125;

/// The share of the accepted distance that cells may take.
const FOR_CELLS: f64 = 0.7;

/// The variance of f within a cell over that of a row's noise, at first, and the factor between two
/// sizes that are compared.
const FIRST_CELLS: f64 = 0.04;
const FINER: f64 = 4.0;

/// The inducing points that are tried first. Under twice as many rows go without.
const FIRST_RANK: usize = 128;

/// On up to so many sites, so many inducing points cost less than twice the neighbours. They are
/// preferred there, unless the further half of the usual neighbours changes less than this.
const FEW_SITES: usize = 8000;
const CHEAP_RANK: usize = 512;
const SETTLED: f64 = 0.12;

/// Where none is close, an approximation this many times as far off as the finest is as good.
const AS_GOOD: f64 = 1.02;

/// A doubling of neighbours helps if it cuts what the further half of them changes to the first
/// share, and one of inducing points if to the second.
const HELPFUL: f64 = 0.75;
const POINTS_HELPFUL: f64 = 0.85;

/// Beside neighbours that a user named: the most inducing points, and the distance that is sought.
const MOST_IF_NAMED: usize = 512;
const CLOSE_IF_NAMED: f64 = 0.05;

/// The neighbours behind a prediction. Without inducing points there are never fewer than usual,
/// since nothing else reaches into a gap or beyond the data.
const FEWEST_NEIGHBOURS: usize = FEW_TO_PREDICT.div_ceil(4);
const MOST_NEIGHBOURS: usize = 4 * FEW_TO_PREDICT;

/// Makes a posterior by an engine that follows a plan.
type Attempt<'a, T> = &'a dyn Fn(Plan, Box<dyn Engine>) -> Result<T>;

impl Job<'_> {
    /// The posterior that `attempt` makes on `plan`, or on a cheaper or a closer one if that is the
    /// policy's to choose.
    pub(crate) fn cheapest<T: Checked>(&self, plan: Plan, attempt: Attempt<T>) -> Result<T> {
        let x = self.x;
        let follow = |plan: Plan| attempt(plan.clone(), plan.engine(x, self.request.limit)?);
        let plain = match &plan {
            Plan::Dense if self.request.is_automatic() && !self.stays_exact() => {
                Approximation::plain(NEIGHBOURS, FEW_TO_PREDICT, self.covariance, x)?
            }
            Plan::Vecchia(plain) if x.rows() >= 2 * FIRST_RANK => plain.clone(),
            _ => return follow(plan),
        };
        let refinement = Refinement::new(self, plain, attempt);
        match refinement.run() {
            Ok(Some(posterior)) => Ok(posterior),
            Err(error) if plan != Plan::Dense && !refinement.budget.affords_dense() => Err(error),
            _ => follow(Plan::Dense),
        }
    }
}

enum Step<T> {
    MorePoints(Box<Trial<T>>),
    MoreNeighbours,
    Dense,
    /// Nothing finer can be afforded.
    Settle,
}

struct Refinement<'a, T> {
    job: &'a Job<'a>,
    is_automatic: bool,
    /// Whether what more neighbours change shows all that is missed. It does not where far rows matter,
    /// nor for pseudo-observations, which are found with the likelihood's neighbours.
    do_neighbours_tell: bool,
    budget: Budget,
    /// The least noise of a measurement, if the distance in new readings counts too.
    noise: Option<f64>,
    sample: Points,
    probes: Rc<Probes>,
    /// Without cells or inducing points, and with the usual neighbours.
    plain: Approximation,
    attempt: Attempt<'a, T>,
}

impl<'a, T: Checked> Refinement<'a, T> {
    fn new(job: &'a Job<'a>, mut plain: Approximation, attempt: Attempt<'a, T>) -> Self {
        let budget = Budget::new(job);
        let is_automatic = job.request.is_automatic();
        let usual = &mut plain.prediction_neighbours;
        while is_automatic && *usual > FEWEST_NEIGHBOURS && !budget.has_room(0, 0, *usual) {
            *usual = usual.div_ceil(2);
        }
        let sample = job.sample();
        let is_measured = !matches!(
            job.readings,
            Readings::Pseudo {
                typical: Some(_),
                ..
            }
        );
        Self {
            job,
            is_automatic,
            do_neighbours_tell: matches!(job.readings, Readings::Normal)
                && (job.covariance.expression.signal).is_local(&job.covariance.values),
            budget,
            noise: (is_automatic && is_measured).then(|| job.least_noise()),
            probes: Probes::new(job.covariance, &sample, &plain.metric).into(),
            sample,
            plain,
            attempt,
        }
    }

    /// The first approximation that is close. Failing that it is the finest that can be afforded, or
    /// none if the dense solver can be.
    fn run(&self) -> Result<Option<T>> {
        let mut trial = self.settle_cells()?;
        if !self.do_neighbours_tell {
            trial.by_points = f64::INFINITY;
        }
        let mut most = self.plain.prediction_neighbours;
        if self.do_neighbours_tell
            && (trial.sites() > FEW_SITES || trial.last_step(most)? < SETTLED)
            && let Some(choice) = self.by_neighbours_alone(&mut trial)?
        {
            return Ok(Some(trial.conclude(choice)));
        }
        let mut do_points_help = true;
        loop {
            match self.next_step(&mut trial, most, do_points_help)? {
                Step::MorePoints(mut finer) => {
                    let enough = POINTS_HELPFUL * trial.last_step(most)?;
                    do_points_help = finer.last_step(most)? < enough.max(finer.by_latest_points);
                    trial = *finer;
                }
                Step::MoreNeighbours => most *= 2,
                Step::Dense => return Ok(None),
                Step::Settle => {
                    let choice = self.best_choice(&mut trial, most)?;
                    return Ok(Some(trial.conclude(choice)));
                }
            }
            let close = self.close(&mut trial)?;
            if let Some(choice) = trial.fewest(self.counts(most), most, close)? {
                return Ok(Some(trial.conclude(choice)));
            }
        }
    }

    /// What follows a `trial` that is not close with the `most` neighbours.
    fn next_step(
        &self,
        trial: &mut Trial<T>,
        most: usize,
        do_points_help: bool,
    ) -> Result<Step<T>> {
        let otherwise = if self.can_double(trial, most) && trial.lacks_neighbours(most)? {
            Step::MoreNeighbours
        } else if self.budget.affords_dense() {
            Step::Dense
        } else {
            Step::Settle
        };
        if !do_points_help && !matches!(otherwise, Step::Settle) {
            return Ok(otherwise);
        }
        let finer = self.with_more_points(trial, most)?;
        Ok(finer.map_or(otherwise, |finer| Step::MorePoints(finer.into())))
    }

    /// The fewest neighbours that are as good as the `most`, in the finest `trial` that there can be.
    fn best_choice(&self, trial: &mut Trial<T>, most: usize) -> Result<Choice> {
        let finest = trial.judge(most, most)?;
        if finest.closeness.is_infinite() {
            return Ok(finest);
        }
        let fewer = trial.fewest(self.counts(most), most, AS_GOOD * finest.closeness)?;
        Ok(fewer.unwrap_or(finest))
    }

    /// The falling numbers of neighbours that may predict beside inducing points, from the `most`.
    fn counts(&self, most: usize) -> impl Iterator<Item = usize> + use<T> {
        let fewest = match self.is_automatic {
            true => FEWEST_NEIGHBOURS.min(most),
            false => most,
        };
        let halves = std::iter::successors(Some(most), |count| Some(count.div_ceil(2)));
        halves.take(5).filter(move |&count| count >= fewest)
    }

    /// The first trial on the widest cells that will do.
    fn settle_cells(&self) -> Result<Trial<T>> {
        let mut share = FIRST_CELLS;
        let mut trial = self.on_cells(share)?;
        if trial.plan.cells.is_empty() {
            return Ok(trial);
        }
        // With few neighbours, finer cells would differ by what those miss.
        let usual = self.plain.prediction_neighbours;
        let usual = if self.can_double(&trial, usual) {
            2 * usual
        } else {
            usual
        };
        let allowed = FOR_CELLS * self.close(&mut trial)?;
        let mut step = self.on_cells(FINER * share)?.step_to(&mut trial, usual)?;
        loop {
            let cost = CellCost::new(share, FINER, step);
            if cost.distance() <= allowed {
                trial.by_cells = cost.distance();
                return Ok(trial);
            }
            let needed = cost.factor_to_reach(allowed);
            let is_last = needed <= FINER;
            share /= needed.min(FINER);
            let mut finer = self.on_cells(share)?;
            if finer.plan.cells.is_empty() {
                return Ok(finer);
            } else if is_last {
                finer.by_cells = allowed;
                return Ok(finer);
            }
            step = trial.step_to(&mut finer, usual)?;
            trial = finer;
        }
    }

    /// The neighbours with which a `trial` without inducing points is close, if they come to be quickly.
    fn by_neighbours_alone(&self, trial: &mut Trial<T>) -> Result<Option<Choice>> {
        let usual = self.plain.prediction_neighbours;
        let close = self.close(trial)?;
        let mut most = usual;
        loop {
            let counts = [2 * usual, 4 * usual / 3, usual].into_iter();
            let choice = trial.fewest(counts.filter(|&count| count <= most), most, close)?;
            let is_converging =
                trial.last_step(most)? < HELPFUL * trial.last_step(most.div_ceil(2))?;
            let is_worth_doubling =
                (most == usual || is_converging) && self.can_double(trial, most);
            if choice.is_some() || !is_worth_doubling {
                return Ok(choice);
            }
            most *= 2;
        }
    }

    /// The distance that is accepted, where the posterior is like that of a `trial`.
    fn close(&self, trial: &mut Trial<T>) -> Result<f64> {
        let Some(noise) = self.noise else {
            return Ok(if self.is_automatic {
                CLOSE
            } else {
                CLOSE_IF_NAMED
            });
        };
        let of_f = simd::mean(&trial.answers(self.plain.prediction_neighbours)?.variances);
        Ok(CLOSE.min(CLOSE_TO_READINGS * (1.0 + noise / of_f).sqrt()))
    }

    fn can_double(&self, trial: &Trial<T>, neighbours: usize) -> bool {
        self.is_automatic
            && 2 * neighbours <= MOST_NEIGHBOURS
            && (self.budget).affords(trial.sites(), trial.plan.rank(), 2 * neighbours)
    }

    /// The first trial on cells in which f has this `share` of a row's noise.
    fn on_cells(&self, share: f64) -> Result<Trial<T>> {
        let widths = match self.is_automatic {
            true => self.job.cell_widths(&self.sample, share),
            false => Vec::new(),
        };
        let cells = Cells::if_worthwhile(self.job.x, &widths);
        let mut plan = Approximation {
            cells: cells.widths.clone(),
            ..self.plain.clone()
        };
        // Noisy pseudo-observations screen so badly that neighbours alone would only be slow to settle.
        let rank = FIRST_RANK / 2;
        if !matches!(self.job.readings, Readings::Normal)
            && self.budget.affords(cells.sites.rows(), rank, 0)
        {
            plan.inducing = Inducing::choose(self.job.covariance, &cells.sites, rank);
        }
        let layout = Layout::new(cells, &plan, self.job.request.limit)?;
        self.trial(plan, layout.into())
    }

    /// The next trial after a `coarser` one, if it can be afforded with so many `neighbours` and more
    /// points have anything to add.
    fn with_more_points(
        &self,
        coarser: &mut Trial<T>,
        neighbours: usize,
    ) -> Result<Option<Trial<T>>> {
        let present = coarser.plan.rank();
        let ranks = match present {
            0 if self.is_automatic && coarser.sites() <= FEW_SITES => [CHEAP_RANK, FIRST_RANK],
            0 => [FIRST_RANK, FIRST_RANK / 2],
            rank => [2 * rank, 3 * rank / 2],
        };
        let is_allowed = |&rank: &usize| match self.is_automatic {
            true => self.budget.affords(coarser.sites(), rank, neighbours),
            false => rank <= MOST_IF_NAMED && self.budget.affords(coarser.sites(), rank, 0),
        };
        let Some(rank) = ranks.into_iter().find(is_allowed) else {
            return Ok(None);
        };
        let plan = Approximation {
            inducing: Inducing::choose(self.job.covariance, coarser.layout.sites(), rank),
            ..coarser.plan.clone()
        };
        // Where they ran out, they carry the whole signal.
        let are_all = plan.rank() < rank;
        if plan.rank() <= present {
            coarser.by_points = 0.0;
            return Ok(None);
        }
        let mut finer = match self.trial(plan, coarser.layout.clone()) {
            Err(error) if error.is_numerical() => return Ok(None),
            result => result?,
        };
        finer.by_cells = coarser.by_cells;
        if !are_all {
            finer.by_latest_points = coarser.step_to(&mut finer, neighbours)?;
            finer.by_points = left_by_points(coarser.by_latest_points, finer.by_latest_points);
            if self.do_neighbours_tell {
                finer.by_points = (finer.by_points).min(MOST_LEFT * finer.last_step(neighbours)?);
            }
        }
        Ok(Some(finer))
    }

    fn trial(&self, plan: Approximation, layout: Rc<Layout>) -> Result<Trial<T>> {
        let engine = layout.engine(self.job.x, &plan, self.job.request.limit)?;
        let posterior = (self.attempt)(Plan::Vecchia(plan.clone()), engine)?;
        Ok(Trial::new(plan, layout, posterior, self.probes.clone()))
    }
}
