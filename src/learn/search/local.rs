//! Evaluations and runs of the optimiser, with their record.

use std::cell::Cell;
use std::ops::ControlFlow;
use std::rc::Rc;

use ndarray::{Array1, ArrayView1};

use super::options::{FitOptions, Observer};
use super::space::Space;
use crate::error::{Error, Result};
use crate::learn::objective::Criterion;
use crate::learn::objective::Packer;
use crate::numeric::difference::Difference;
use crate::numeric::job;
use crate::numeric::linalg::{Lower, symmetric_eigen};
use crate::numeric::slices;
use crate::optim::{Lbfgs, Optimiser, Problem, Step, Stop};
use crate::posterior::report::FitStep;

/// A run is abandoned if it would not pass the best rival even after this many more spells like
/// its last.
const PATIENCE: f64 = 8.0;

/// The iterations in a spell.
const SPELL: usize = 4;

/// A run this near to a better optimum is on its way there.
const SAME_BASIN: f64 = 0.25;

/// The nats for each parameter that are not worth a step on blocks.
const ROUGH: f64 = 0.035;

/// The most parameters whose Hessian is worth measuring before a run.
const MOST_IN_HESSIAN: usize = 40;

/// The relative error that a gradient may have, as that of a variational bound does.
const GRADIENT_ERROR: f64 = 1e-4;

#[derive(Debug, Clone)]
pub(super) struct Candidate {
    pub(super) theta: Vec<f64>,
    pub(super) value: f64,
    pub(super) stop: Stop,
}

impl Candidate {
    /// Its value without the prior of this `packer`.
    pub(super) fn likelihood(&self, packer: &Packer) -> f64 {
        self.value - packer.log_prior(&self.theta, None)
    }
}

pub(super) struct LocalSearch<'a> {
    pub(super) space: Rc<Space>,
    /// The nats below the best within which other optima are still wanted.
    pub(super) margin: f64,
    /// The user's, if any.
    optimiser: Option<Box<dyn Optimiser + 'a>>,
    observer: Option<Observer<'a>>,
    pub(super) is_plain: bool,
    pub(super) history: Vec<FitStep>,
    pub(super) evaluations: usize,
    /// Whether the observer has ended the fit. Nothing more is then evaluated.
    pub(super) is_stopped: bool,
    runs: usize,
    /// Why the latest candidate or run was rejected.
    failure: Option<Error>,
    /// The Hessians that were measured on ever more rows, and whether the last is still to be used.
    hessians: Vec<(Lower, f64)>,
    has_fresh_hessian: bool,
}

/// A thousandth of a nat means nothing, and is worth a step only while steps are cheap.
fn tolerance(rows: usize) -> f64 {
    (1e-12 * (rows as f64).powi(2)).clamp(1e-6, 1e-3)
}

fn lbfgs(tolerance: f64) -> Lbfgs {
    Lbfgs::new().max_step(2.0).value_tolerance(tolerance)
}

impl<'a> LocalSearch<'a> {
    pub(super) fn new(options: FitOptions<'a>, space: Space) -> Self {
        Self {
            space: Rc::new(space),
            margin: 0.0,
            optimiser: options.optimiser,
            observer: options.observer,
            is_plain: options.is_plain,
            history: Vec::new(),
            evaluations: 0,
            is_stopped: false,
            runs: 0,
            failure: None,
            hessians: Vec::new(),
            has_fresh_hessian: false,
        }
    }

    /// Turns a numerical failure into a rejected candidate.
    fn unless_rejected<T>(&mut self, result: Result<T>) -> Result<Option<T>> {
        match result {
            Err(error) if error.is_numerical() => {
                self.failure = Some(error);
                Ok(None)
            }
            result => result.map(Some),
        }
    }

    /// The error of a search that found nothing.
    pub(super) fn failure(&mut self) -> Error {
        let what = "the objective";
        self.failure.take().unwrap_or(Error::NotFinite { what })
    }

    /// Scores each proposal by value alone, and returns those that succeed, the best first.
    pub(super) fn rank(
        &mut self,
        criterion: &mut Criterion,
        overall: &[usize],
        proposals: impl IntoIterator<Item = Vec<f64>>,
    ) -> Result<Vec<Candidate>> {
        let mut ranked = Vec::new();
        for theta in proposals {
            if !self.is_stopped {
                let scored = self.score(criterion, overall, theta);
                ranked.extend(self.unless_rejected(scored)?);
            }
        }
        ranked.retain(|candidate| candidate.value.is_finite());
        ranked.sort_by(|a, b| b.value.total_cmp(&a.value));
        Ok(ranked)
    }

    /// Scaling K by eˢ changes the log likelihood by −n/2·(s + q·(e⁻ˢ − 1)), with q = yᵀK⁻¹y/n, so
    /// the `overall` variances move to their best common level for free.
    fn score(
        &mut self,
        criterion: &mut Criterion,
        overall: &[usize],
        mut theta: Vec<f64>,
    ) -> Result<Candidate> {
        let free = &self.space.clone().free;
        theta
            .iter_mut()
            .zip(free)
            .for_each(|(t, free)| *t = free.clamp(*t));
        self.evaluations += 1;
        job::step(criterion.rows())?;
        let score = criterion.score(&theta)?;
        let q = score.best_scale;
        let n = score.freedom;
        let mut s = if overall.is_empty() || q <= 0.0 {
            0.0
        } else {
            q.ln()
        };
        for &k in overall {
            s = free[k].clamp(theta[k] + s) - theta[k];
        }
        overall
            .iter()
            .for_each(|&k| theta[k] = free[k].clamp(theta[k] + s));
        let gain = -0.5 * n * (s + q * (-s).exp_m1());
        Ok(Candidate {
            value: score.log_likelihood + gain + criterion.packer.log_prior(&theta, None),
            theta,
            stop: Stop::Observer,
        })
    }

    /// Runs the optimiser from `start`. Gives nothing if it cannot start, or if it is abandoned
    /// because it will not beat `rivals`.
    pub(super) fn optimise(
        &mut self,
        criterion: &mut Criterion,
        start: &[f64],
        rivals: &[Candidate],
    ) -> Result<Option<Candidate>> {
        // The optimum of a sample of blocks is itself off by about half a nat for each parameter.
        let least = f64::from(criterion.sets.is_cut()) * ROUGH * start.len() as f64;
        self.optimise_within(least, criterion, start, rivals)
    }

    /// The same, with no step taken for under the `least` gain.
    pub(super) fn optimise_within(
        &mut self,
        least: f64,
        criterion: &mut Criterion,
        start: &[f64],
        rivals: &[Candidate],
    ) -> Result<Option<Candidate>> {
        let rows = criterion.rows();
        let is_normal = criterion.model.family().is_normal();
        let mut tolerance = tolerance(rows);
        // A bound is known only as well as its pseudo-observations are.
        if !is_normal {
            tolerance = (1e-7 * (rows as f64).powf(1.25)).max(1e-5);
        }
        let function =
            |theta: &[f64], gradient: &mut [f64]| criterion.value_and_gradient(theta, gradient);
        self.run(lbfgs(tolerance.max(least)), function, start, rows, rivals)
    }

    /// Optimises a function of `theta` and of any unbounded coordinates that follow it in `start`. The
    /// default optimiser takes at most `budget` iterations.
    pub(super) fn optimise_for(
        &mut self,
        budget: usize,
        function: impl FnMut(&[f64], &mut [f64]) -> Result<f64>,
        start: &[f64],
        rows: usize,
    ) -> Result<Option<Candidate>> {
        // A measured Hessian knows nothing of the further coordinates.
        self.has_fresh_hessian = false;
        self.run(
            lbfgs(tolerance(rows)).max_iterations(budget),
            function,
            start,
            rows,
            &[],
        )
    }

    /// The Hessian of the log likelihood at `theta`, in the [`Space::units`], by differences of the
    /// gradient. There is none if an evaluation fails.
    pub(super) fn hessian(
        &mut self,
        criterion: &mut Criterion,
        theta: &[f64],
    ) -> Result<Option<Lower>> {
        let units = self.space.units(theta);
        let mut gradient_at = |theta: &[f64]| -> Result<_> {
            let mut gradient = vec![0.0; theta.len()];
            let mut of_priors = vec![0.0; theta.len()];
            self.evaluations += 1;
            job::step(criterion.rows())?;
            criterion.value_and_gradient(theta, &mut gradient)?;
            criterion.packer.log_prior(theta, Some(&mut of_priors));
            Ok(Array1::from(gradient) - Array1::from(of_priors))
        };
        let columns = gradient_at(theta).and_then(|here| {
            let column = |k: usize| {
                let ends = Difference::forward(theta[k], units[k], GRADIENT_ERROR);
                let moved = slices::with_value(theta, k, ends.above);
                Ok((gradient_at(&moved)? - &here) / ends.run())
            };
            (0..theta.len()).map(column).collect::<Result<Vec<_>>>()
        });
        Ok(self.unless_rejected(columns)?.map(|columns| {
            Lower::from_fn(theta.len(), |i, j| {
                0.5 * (columns[j][i] + columns[i][j]) * units[i] * units[j]
            })
        }))
    }

    /// Measures the Hessian at `theta` for the next run. On a subset that costs little, and spares
    /// a run on the whole about half of its steps.
    pub(super) fn measure_hessian(
        &mut self,
        criterion: &mut Criterion,
        theta: &[f64],
    ) -> Result<()> {
        if !self.is_stopped && self.optimiser.is_none() && theta.len() <= MOST_IN_HESSIAN {
            let hessian = self.hessian(criterion, theta)?;
            self.has_fresh_hessian = hessian.is_some();
            self.hessians
                .extend(hessian.map(|hessian| (hessian, criterion.rows() as f64)));
        }
        Ok(())
    }

    /// Lets the next run start from the latest Hessian again.
    pub(super) fn reuse_hessian(&mut self) {
        self.has_fresh_hessian = !self.hessians.is_empty();
    }

    /// The measured Hessian's eigenvectors, and the sizes of its eigenvalues on this many `rows`.
    ///
    /// Most grow as the rows do. But closer rows say no more about, say, a variance and a length
    /// that rise together, so each grows by the power that it did between the last two Hessians.
    fn take_eigenpairs(&mut self, rows: usize) -> Vec<(Vec<f64>, f64)> {
        let (true, [earlier @ .., (hessian, own)]) = (
            std::mem::take(&mut self.has_fresh_hessian),
            &self.hessians[..],
        ) else {
            return Vec::new();
        };
        let (values, vectors) = symmetric_eigen(hessian).unwrap_or_default();
        let eigenpair = |(value, vector): (f64, ArrayView1<f64>)| {
            let power = earlier.last().map_or(1.0, |(before, fewer)| {
                let was = before.to_symmetric().dot(&vector).dot(&vector);
                let power = (value / was).abs().ln() / (own / fewer).ln();
                if power < 1.0 { power.max(0.0) } else { 1.0 }
            });
            // A flat direction gets steps as long as its gradient, and no longer.
            (
                vector.to_vec(),
                (value.abs() * (rows as f64 / own).powf(power)).max(1.0),
            )
        };
        values
            .into_iter()
            .zip(vectors.columns())
            .map(eigenpair)
            .collect()
    }

    fn run(
        &mut self,
        default: Lbfgs,
        mut target: impl FnMut(&[f64], &mut [f64]) -> Result<f64>,
        start: &[f64],
        rows: usize,
        rivals: &[Candidate],
    ) -> Result<Option<Candidate>> {
        if self.is_stopped {
            return Ok(None);
        }
        let space = &*self.space.clone();
        let units = self.space.units(start);
        let eigenpairs = self.take_eigenpairs(rows);
        let mut bounds = Vec::from_iter(space.free.iter().map(|free| free.bounds));
        bounds.resize(start.len(), (f64::NEG_INFINITY, f64::INFINITY));

        let evaluations = Cell::new(self.evaluations);
        let function = |point: &[f64], gradient: &mut [f64]| {
            evaluations.set(evaluations.get() + 1);
            job::step(rows)?;
            target(point, gradient)
        };
        let first = self.history.len();
        let mut is_abandoned = false;
        let observer = |step: &Step| {
            let theta = step.point;
            let record = FitStep {
                run: self.runs,
                iteration: step.iteration,
                evaluations: evaluations.get(),
                rows,
                objective: step.value,
                values: space
                    .free
                    .iter()
                    .zip(theta)
                    .map(|(free, &t)| free.value(t))
                    .collect(),
            };
            self.is_stopped = self
                .observer
                .as_mut()
                .is_some_and(|see| job::uninterrupted(|| see(&record)).is_break());
            self.history.push(record);
            is_abandoned = is_hopeless(space, theta, &self.history[first..], rivals, self.margin);
            match self.is_stopped || is_abandoned {
                true => ControlFlow::Break(()),
                false => ControlFlow::Continue(()),
            }
        };
        let problem = Problem::maximise(function, start)
            .bounds(&bounds)
            .units(&units)
            .eigenpairs(eigenpairs);
        let optimiser = self.optimiser.as_deref().unwrap_or(&default);
        let outcome = optimiser.solve(problem.observer(observer));
        let outcome = self.unless_rejected(outcome)?;
        self.evaluations = evaluations.get();
        self.runs += 1;
        Ok(outcome.filter(|_| !is_abandoned).map(|outcome| Candidate {
            theta: outcome.point,
            value: outcome.value,
            stop: outcome.stop,
        }))
    }
}

fn is_hopeless(
    space: &Space,
    theta: &[f64],
    run: &[FitStep],
    rivals: &[Candidate],
    margin: f64,
) -> bool {
    let value = run[run.len() - 1].objective;
    let mut better = rivals.iter().filter(|rival| rival.value >= value);
    let recent = (run.len() > SPELL + 1).then(|| value - run[run.len() - 1 - SPELL].objective);
    better.any(|rival| {
        recent.is_some_and(|gain| value + PATIENCE * gain < rival.value - margin + 0.01)
            || space.distance(theta, &rival.theta) < SAME_BASIN
    })
}
