//! The likelihood of one set of rows, as a function of the values of all parameters.

use std::sync::Arc;

use crate::data::Data;
use crate::data::points::Points;
use crate::error::{Error, Result};
use crate::inference::{self, Doubts, Inference, Purpose, Score, Wanted};
use crate::kernel::{Covariance, Jitter};
use crate::model::mean::Mean;
use crate::model::{LatentTargets, Model};
use crate::posterior::{Draft, Posterior};
use crate::solver::policy::{self, Job, Learning, Request};
use crate::solver::{self, Engine, Plan, TOO_MANY_STATES};

/// Rows that are independent of any others, and what a solver needs to know of them.
#[derive(Clone)]
pub(crate) struct Problem {
    pub(crate) model: Arc<Model>,
    pub(crate) data: Data,
    pub(crate) request: Request,
    /// The places and values of the parameters that it shares with no other set, such as the origin
    /// of a walk.
    pub(crate) own: Vec<(usize, f64)>,
    /// If the rows are a few of many, the targets with the mean of them all.
    inherited: Option<Vec<LatentTargets>>,
    /// Where the kernel takes each row to lie, if that is not quite its point. The mean is not moved.
    pub(super) sites: Option<Arc<Points>>,
}

impl Problem {
    pub(crate) fn new(model: Arc<Model>, data: Data) -> Self {
        Self {
            request: model.settings.request(),
            model,
            data,
            own: Vec::new(),
            inherited: None,
            sites: None,
        }
    }

    /// The same with the mean of its own rows, whatever it was cut from.
    pub(super) fn with_own_mean(self) -> Self {
        Self {
            inherited: None,
            ..self
        }
    }

    /// The same with its level integrated out, where it would have taken an average.
    pub(super) fn with_unknown_level(mut self) -> Self {
        if let Mean::Average = self.model.settings.mean {
            Arc::make_mut(&mut self.model).settings.mean = Mean::Constant;
        }
        self
    }

    /// The `shared` values, with its own in their places.
    pub(crate) fn values(&self, shared: &[f64]) -> Vec<f64> {
        let mut values = shared.to_vec();
        (self.own.iter()).for_each(|&(index, value)| values[index] = value);
        values
    }

    fn targets(&self, values: &[f64]) -> Result<Vec<LatentTargets>> {
        let Some(inherited) = &self.inherited else {
            return self.model.targets(&self.data, values);
        };
        if self.model.moving_targets().next().is_none() {
            return Ok(inherited.clone());
        }
        let targets = self.model.targets(&self.data, values)?;
        Ok(targets.into_iter().map(LatentTargets::for_subset).collect())
    }

    fn plan(&self, targets: &[LatentTargets], values: &[f64]) -> Result<Plan> {
        let covariance = self.model.covariance(self.values(values));
        inference::job(self.request, &self.model, &targets[0], &covariance).plan_to_learn()
    }

    fn inference(&self, targets: &[LatentTargets], plan: &Plan) -> Result<Box<dyn Inference>> {
        inference::inference(&self.model, targets, self.engine(plan)?)
    }

    fn engine(&self, plan: &Plan) -> Result<Box<dyn Engine>> {
        let is_normal = self.model.family().is_normal();
        let x = self.sites.as_ref().unwrap_or(&self.data.x);
        policy::objective_engine(plan, x, is_normal, self.request.limit)
    }
}

/// A [`Problem`] on a solver, which keeps its buffers between calls.
pub(crate) struct Set {
    pub(crate) problem: Problem,
    pub(crate) plan: Plan,
    pub(crate) jitter: Jitter,
    targets: Vec<LatentTargets>,
    /// The values that `targets` are for.
    targets_at: Vec<f64>,
    /// It is made when first used, since a large set may only ever be cut into blocks.
    inference: Option<Box<dyn Inference>>,
}

impl Set {
    /// The set without jitter, on `plan` or else on the one that suits these `values`.
    pub(crate) fn new(problem: Problem, values: &[f64], plan: Option<Plan>) -> Result<Self> {
        let targets = problem.targets(values)?;
        let plan = plan.map_or_else(|| problem.plan(&targets, values), Ok)?;
        Ok(Self {
            inference: None,
            problem,
            plan,
            jitter: Jitter::default(),
            targets,
            targets_at: values.to_vec(),
        })
    }

    pub(crate) fn rows(&self) -> usize {
        self.problem.data.rows()
    }

    /// Its solver, which fails here if it does not fit.
    pub(crate) fn inference(&mut self) -> Result<&mut dyn Inference> {
        let inference = match self.inference.take() {
            Some(inference) => inference,
            None => self.problem.inference(&self.targets, &self.plan)?,
        };
        Ok(&mut **self.inference.insert(inference))
    }

    /// Its rows under a `covariance`, as the policy sees them.
    pub(crate) fn job<'a>(&'a self, covariance: &'a Covariance) -> Job<'a> {
        inference::job(
            self.problem.request,
            &self.problem.model,
            &self.targets[0],
            covariance,
        )
    }

    /// How it would be learnt alone, by a search that `is_plain` or not.
    pub(super) fn learning(&self, is_plain: bool) -> Learning {
        let covariance = self.covariance(&self.targets_at);
        self.job(&covariance).learning(&self.plan, is_plain)
    }

    /// The problem of a small share of its rows.
    pub(crate) fn subset(&self, rows: &[usize]) -> Problem {
        let data = self.problem.data.select(rows);
        let select = |targets: &LatentTargets| targets.select(rows, &data.y).for_subset();
        Problem {
            inherited: Some(self.targets.iter().map(select).collect()),
            data,
            ..self.problem.clone()
        }
    }

    pub(crate) fn covariance(&self, values: &[f64]) -> Covariance {
        Covariance {
            jitter: self.jitter,
            ..self.problem.model.covariance(self.problem.values(values))
        }
    }

    /// The targets at the latest values.
    pub(crate) fn targets(&self) -> &[LatentTargets] {
        &self.targets
    }

    /// Brings the targets to these `values`.
    pub(crate) fn move_targets(&mut self, values: &[f64]) -> Result<()> {
        let has_moved = |index: usize| values[index] != self.targets_at[index];
        if self.problem.model.moving_targets().any(has_moved) {
            let targets = self.problem.targets(values)?;
            if let Some(inference) = &mut self.inference {
                inference.set_targets(&targets).map_err(rejected)?;
            }
            self.targets = targets;
            self.targets_at = values.to_vec();
        }
        Ok(())
    }

    /// Moves to the plan that suits these `values`, and says whether that is another one.
    pub(crate) fn replan(&mut self, values: &[f64]) -> Result<bool> {
        self.follow(self.problem.plan(&self.targets, values)?)
    }

    /// Moves to `plan`, and says whether that is another one.
    pub(crate) fn follow(&mut self, plan: Plan) -> Result<bool> {
        let is_new = plan != self.plan;
        if is_new {
            if let Some(inference) = &mut self.inference {
                inference.set_engine(self.problem.engine(&plan)?);
            }
            self.plan = plan;
        }
        Ok(is_new)
    }

    /// Whether some row has so little noise at these `values` that a factorisation might fail.
    pub(crate) fn is_at_risk(&self, values: &[f64]) -> bool {
        let targets = &self.targets[0];
        targets.family.is_normal() && solver::is_at_risk(&self.covariance(values), targets.design())
    }

    /// Takes the next amount of jitter.
    pub(crate) fn raise_jitter(&mut self, values: &[f64]) {
        let mut covariance = self.covariance(values);
        solver::raise_jitter(&mut covariance, self.targets[0].design());
        self.jitter = covariance.jitter;
    }

    /// Takes the least jitter that lets these `values` factorise, if any does.
    pub(crate) fn find_jitter(&mut self, values: &[f64]) {
        let mut covariance = self.covariance(values);
        let targets = self.targets[0].clone();
        let attempt = |c: &Covariance| self.inference()?.evaluate(c, Purpose::Report, None);
        if solver::with_jitter(&mut covariance, targets.design(), attempt).is_ok() {
            self.jitter = covariance.jitter;
        }
    }

    /// The likelihood at these `values`.
    pub(crate) fn score(&mut self, values: &[f64], purpose: Purpose) -> Result<Score> {
        self.evaluate(values, purpose, None)
    }

    /// The same, and **adds** its gradient by each value, and on request by each coordinate of the
    /// `inducing_points`.
    pub(crate) fn differentiate(
        &mut self,
        values: &[f64],
        purpose: Purpose,
        parameters: &mut [f64],
        inducing_points: Option<&mut [f64]>,
    ) -> Result<Score> {
        let shifts = self.problem.model.shifts(&self.problem.data, values);
        let wanted = Wanted {
            parameters,
            shifts: &shifts.map_err(rejected)?,
            inducing_points: inducing_points.map(|totals| &mut *totals),
        };
        self.evaluate(values, purpose, Some(wanted))
    }

    fn evaluate(
        &mut self,
        values: &[f64],
        purpose: Purpose,
        mut wanted: Option<Wanted>,
    ) -> Result<Score> {
        self.run(values, |inference, covariance| {
            inference.evaluate(covariance, purpose, wanted.as_mut().map(Wanted::reborrow))
        })
    }

    /// Runs `job` at these `values`. If they are too much for a filter, the policy may have
    /// another exact plan for them.
    fn run<T>(
        &mut self,
        values: &[f64],
        mut job: impl FnMut(&mut dyn Inference, &Covariance) -> Result<T>,
    ) -> Result<T> {
        self.move_targets(values)?;
        let covariance = self.covariance(values);
        match job(self.inference()?, &covariance) {
            Err(error) if error == TOO_MANY_STATES => {
                let plan = match self.problem.plan(&self.targets, values) {
                    Ok(plan) if plan.is_exact() => plan,
                    // The kernel's form is wrong at these values, and no mere step too far.
                    Err(wrong @ Error::InvalidArgument { .. }) => return Err(wrong),
                    _ => return Err(error),
                };
                job(
                    &mut *self.problem.inference(&self.targets, &plan)?,
                    &covariance,
                )
            }
            result => result,
        }
    }

    /// Conditions `draft`, which has the same rows, with the jitter here or any more that it needs.
    pub(crate) fn condition(&mut self, mut draft: Draft) -> Result<Posterior> {
        draft.covariance.jitter = self.jitter;
        if let Plan::StateSpace { .. } = self.plan {
            // The values may have come to suit the dense solver, and a filter has nothing to reuse.
            let plan = draft.plan(None)?;
            return draft.condition(plan);
        }
        if let Plan::Vecchia(_) = self.plan {
            let plan = draft.plan(None)?;
            return draft.condition_cheaply(plan);
        }
        self.move_targets(draft.estimates())?;
        let plan = self.plan.clone();
        draft.condition_by(self.inference()?, plan)
    }

    /// Each row's error when it is predicted from the others at these `values`, over its variance.
    pub(crate) fn surprises(&mut self, values: &[f64]) -> Result<Vec<f64>> {
        let solutions = self.run(values, |inference, at| {
            inference.condition(at, Doubts::default())
        })?;
        let (errors, variances) = solutions[0].leave_one_out()?;
        let surprises = (errors / variances).into_iter();
        Ok(surprises
            .map(|s| if s.is_finite() { s } else { 0.0 })
            .collect())
    }
}

/// Where a mean is not finite, a search has taken a step too far.
fn rejected(error: Error) -> Error {
    match error {
        Error::InvalidValue { .. } => Error::NotFinite {
            what: "the mean function",
        },
        other => other,
    }
}
