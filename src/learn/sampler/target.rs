//! What is sampled, as plain data from which each thread makes its own objective.

use std::sync::Arc;

use super::support::Support;
use crate::data::Data;
use crate::error::{Error, Result};
use crate::kernel::Jitter;
use crate::learn::objective::{Free, Packer, Problem, Set};
use crate::learn::search;
use crate::model::Model;
use crate::model::allowances::Allowances;
use crate::numeric::{parallel, slices};
use crate::parameter::{Parameter, Role};
use crate::posterior::{Draft, Posterior};
use crate::solver::Plan;

/// The least jitter of a model without noise. With less, rounding makes the density too rough for
/// a trajectory to follow.
const SMOOTH_JITTER: f64 = 1e-10;

/// An optimum this many nats under the best may still be wide enough to hold some of the mass.
const MARGIN: f64 = 8.0;

#[derive(Clone)]
pub(super) struct Target {
    pub(super) model: Arc<Model>,
    /// Every row, and those that count.
    data: Data,
    problem: Problem,
    allowances: Allowances,
    pub(super) packer: Packer,
    pub(super) plan: Plan,
    pub(super) jitter: Jitter,
    /// Those of every parameter at the best mode.
    values: Vec<f64>,
}

impl Target {
    /// The target on the plan of the best fit, and the `theta` of every optimum that the search finds.
    pub(super) fn new(model: Arc<Model>, data: Data) -> Result<(Self, Vec<Vec<f64>>)> {
        let modes = search::modes(model.clone(), data.clone(), MARGIN)?;
        let mut set = modes.set;
        let mut packer = modes.packer;
        let mut optima = modes.thetas;
        check_scales(&model, &data, &packer)?;
        let values = packer.unpack(&optima[0])?;
        set.jitter = Jitter::default();
        if set.is_at_risk(&values) {
            while set.jitter.relative < SMOOTH_JITTER {
                set.raise_jitter(&values);
            }
        }
        for theta in &mut optima {
            let mut free = packer.free.iter();
            theta.retain(|_| free.next().is_some_and(|free| !free.is_held()));
        }
        packer.free.retain(|free| !free.is_held());
        if packer.free.is_empty() {
            let problem = "has no free parameter to sample";
            let remedy = "use `condition`";
            return Err(Error::argument("kernel", problem, remedy));
        }
        let target = Self {
            model,
            data,
            problem: set.problem,
            allowances: Allowances {
                copies_merged: modes.copies_merged,
                ..Allowances::NONE
            },
            packer,
            plan: set.plan,
            jitter: set.jitter,
            values,
        };
        Ok((target, optima))
    }

    /// The values that each element of `theta` may take, in its unit. Default noise keeps the floor that it has in a fit,
    /// since exact data would push it down to where the likelihood is only rounding error.
    pub(super) fn rows(&self) -> usize {
        self.data.rows()
    }

    pub(super) fn supports(&self) -> Vec<Support> {
        let support = |(free, parameter): (&Free, &Parameter)| {
            let bounds = parameter
                .param
                .bounds
                .unwrap_or((f64::NEG_INFINITY, f64::INFINITY));
            let [lower, upper] =
                [bounds.0, bounds.1].map(|v| if free.is_positive { v.max(0.0).ln() } else { v });
            let has_floor = parameter.role == Role::Variance
                && free.prior.is_none()
                && self.model.expression.is_noise(free.index);
            Support::between(
                if has_floor { free.bounds.0 } else { lower } / free.binary_unit(),
                upper / free.binary_unit(),
            )
        };
        self.packer
            .free
            .iter()
            .zip(self.parameters())
            .map(support)
            .collect()
    }

    /// The free parameters, in the order of `theta`.
    pub(super) fn parameters(&self) -> impl Iterator<Item = &Parameter> {
        let all = &self.model.parameters;
        self.packer.free.iter().map(move |free| &all[free.index])
    }

    /// The rows that count, on a solver of their own.
    pub(super) fn set(&self) -> Result<Set> {
        self.set_for(self.problem.clone())
    }

    fn set_for(&self, problem: Problem) -> Result<Set> {
        let mut set = Set::new(problem, &self.values, Some(self.plan.clone()))?;
        set.jitter = self.jitter;
        Ok(set)
    }

    /// The model conditioned at `theta`, by way of a `set` from [`Self::set`]. The draws carry the
    /// doubt about a mean's parameters, so each takes its own as known.
    pub(super) fn posterior(&self, set: &mut Set, theta: &[f64]) -> Result<Posterior> {
        let values = self.packer.unpack(theta)?;
        let model = match self.model.places.mean.is_empty() {
            true => self.model.clone(),
            false => self.model.with_known_mean(&values).into(),
        };
        set.condition(Draft::new(
            model,
            self.data.clone(),
            values,
            self.allowances,
        )?)
    }

    /// How many of `tasks` may hold a set at once, given the threads and the memory limit.
    pub(super) fn lanes(&self, tasks: usize) -> usize {
        let fits = |lanes: &usize| {
            let mut share = self.problem.clone();
            share.request.limit.0 /= *lanes as u64;
            (self.set_for(share)).is_ok_and(|mut set| set.inference().is_ok())
        };
        let most = tasks.min(parallel::threads(usize::MAX));
        (2..=most).rev().find(fits).unwrap_or(1)
    }
}

/// Fails if a variance needs a default prior, and constant measurements give no scale for one.
fn check_scales(model: &Model, data: &Data, packer: &Packer) -> Result<()> {
    let y = &data.y.values;
    if !(model.is_of_measurements() && slices::are_equal(y, slices::rounding(y))) {
        return Ok(());
    }
    let needs_scale = |parameter: &&Parameter| {
        let is_open = parameter
            .param
            .bounds
            .is_none_or(|(lower, upper)| lower < upper);
        parameter.role == Role::Variance && parameter.param.prior.is_none() && is_open
    };
    let mut free = packer.free.iter().map(|free| &model.parameters[free.index]);
    match free.find(needs_scale) {
        None => Ok(()),
        Some(parameter) => Err(Error::argument(
            &parameter.name,
            "has no prior, and constant targets give no scale for one",
            "give it a `Prior`, or fix it",
        )),
    }
}
