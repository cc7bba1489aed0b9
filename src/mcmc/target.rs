//! What is sampled, as plain data from which each thread makes its own objective.

use crate::error::Result;
use crate::kernel::Jitter;
use crate::model::Model;
use crate::objective::{Automatic, Free, Objective, Packer};
use crate::parallel;
use crate::parameter::Parameter;
use crate::posterior::Posterior;
use crate::solver::{Plan, is_at_risk, raise_jitter};

/// The least jitter of a model without noise. With less, rounding makes the density too rough for
/// a trajectory to follow.
const SMOOTH_JITTER: f64 = 1e-10;

#[derive(Clone)]
pub(super) struct Target {
    pub(super) model: Model,
    pub(super) packer: Packer,
    pub(super) plan: Plan,
    pub(super) jitter: Jitter,
}

impl Target {
    /// The target on the plan of `fit`, and the `theta` of that fit.
    pub(super) fn around(fit: Posterior) -> Result<(Self, Vec<f64>)> {
        let (model, mut covariance) = (fit.model, fit.covariance);
        if model.family().is_normal() && is_at_risk(&covariance, model.design()) {
            while covariance.jitter.relative < SMOOTH_JITTER {
                raise_jitter(&mut covariance, model.design());
            }
        }
        let packer = Packer::new(&Automatic::new(&model)?);
        let theta = |free: &Free| match covariance.values[free.index] {
            value if free.is_positive => free.clamp(value.ln()),
            value => value,
        };
        let best = packer.free.iter().map(theta).collect();
        let target = Self {
            model,
            packer,
            plan: fit.plan,
            jitter: covariance.jitter,
        };
        Ok((target, best))
    }

    /// The free parameters, in the order of `theta`.
    pub(super) fn parameters(&self) -> impl Iterator<Item = &Parameter> {
        let all = &self.model.parameters;
        self.packer.free.iter().map(move |free| &all[free.index])
    }

    pub(super) fn objective(&self) -> Result<Objective> {
        let (model, packer) = (self.model.clone(), self.packer.clone());
        let mut objective = Objective::on(model, packer, self.plan.clone())?;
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
