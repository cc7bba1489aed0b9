//! What is sampled, as plain data from which each thread makes its own objective.

use super::support::Support;
use crate::error::{Error, Result};
use crate::kernel::Jitter;
use crate::learn::objective::{Free, Objective, Packer};
use crate::learn::search;
use crate::model::Model;
use crate::numeric::{parallel, slices};
use crate::parameter::{Parameter, Role};
use crate::solver::{Plan, is_at_risk, raise_jitter};

/// The least jitter of a model without noise. With less, rounding makes the density too rough for
/// a trajectory to follow.
const SMOOTH_JITTER: f64 = 1e-10;

/// An optimum this many nats under the best may still be wide enough to hold some of the mass.
const MARGIN: f64 = 8.0;

#[derive(Clone)]
pub(super) struct Target {
    /// With all the rows, and without any copies among them.
    pub(super) model: Model,
    originals: Model,
    pub(super) packer: Packer,
    pub(super) plan: Plan,
    pub(super) jitter: Jitter,
}

impl Target {
    /// The target on the plan of the best fit, and the `theta` of every optimum that the search finds.
    pub(super) fn new(model: Model) -> Result<(Self, Vec<Vec<f64>>)> {
        let (mut objective, mut optima) = search::modes(&model, MARGIN)?;
        let originals = objective.model.clone();
        let y = &model.y.values;
        let is_normal = model.family().is_normal();
        let has_no_scale = model.is_of_measurements() && slices::are_equal(y, slices::rounding(y));
        for free in objective
            .packer
            .free
            .iter()
            .filter(|free| free.prior.is_none())
        {
            let Parameter {
                name, role, param, ..
            } = &model.parameters[free.index];
            if has_no_scale && *role == Role::Variance && param.bounds.is_none_or(|(a, b)| a < b) {
                let problem = "has no prior, and constant targets give no scale for one";
                return Err(Error::argument(
                    name,
                    problem,
                    "give it a `Prior`, or fix it",
                ));
            }
        }
        objective.jitter = Jitter::default();
        let mut covariance = objective.covariance(&optima[0])?;
        if is_normal && is_at_risk(&covariance, model.design()) {
            while covariance.jitter.relative < SMOOTH_JITTER {
                raise_jitter(&mut covariance, model.design());
            }
        }
        let mut packer = objective.packer;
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
        Ok((
            Self {
                model,
                originals,
                packer,
                plan: objective.plan,
                jitter: covariance.jitter,
            },
            optima,
        ))
    }

    /// The values that each element of `theta` may take, in its unit. Default noise keeps the floor that it has in a fit,
    /// since exact data would push it down to where the likelihood is only rounding error.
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
                if has_floor { free.bounds.0 } else { lower } / free.unit,
                upper / free.unit,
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

    /// The objective on all the rows.
    pub(super) fn objective(&self) -> Result<Objective> {
        self.objective_of(&self.model)
    }

    /// The log density of `theta`.
    pub(super) fn density(&self) -> Result<Objective> {
        self.objective_of(&self.originals)
    }

    fn objective_of(&self, model: &Model) -> Result<Objective> {
        let mut objective = Objective::on(model.clone(), self.packer.clone(), self.plan.clone())?;
        objective.jitter = self.jitter;
        Ok(objective)
    }

    /// How many of `tasks` may hold an objective at once, given the threads and the memory limit.
    pub(super) fn lanes(&self, tasks: usize) -> usize {
        let fits = |lanes: &usize| {
            let mut share = self.clone();
            share.model.settings.memory_limit.0 /= *lanes as u64;
            share.objective().is_ok()
        };
        let most = tasks.min(parallel::threads(usize::MAX));
        (2..=most).rev().find(fits).unwrap_or(1)
    }
}
