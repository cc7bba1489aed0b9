//! The one way to a posterior, whether by fitting, conditioning, updating or loading.

use std::sync::Arc;

use super::Posterior;
use crate::data::Data;
use crate::error::Result;
use crate::inference::{self, Inference, check_consistent};
use crate::kernel::Covariance;
use crate::model::allowances::Allowances;
use crate::model::mean::Tangent;
use crate::model::{LatentTargets, Model};
use crate::solver::{Plan, with_jitter};

/// All that a posterior is conditioned on.
pub(crate) struct Draft {
    pub(super) model: Arc<Model>,
    pub(super) data: Data,
    pub(super) estimates: Vec<f64>,
    pub(super) allowances: Allowances,
    pub(super) places: Option<Arc<[usize]>>,
    pub(crate) covariance: Covariance,
    pub(crate) targets: Vec<LatentTargets>,
    pub(super) tangents: Vec<Tangent>,
}

impl Draft {
    /// `model` on `data`, with these `estimates` of all its parameters.
    pub(crate) fn new(
        model: Arc<Model>,
        data: Data,
        estimates: Vec<f64>,
        allowances: Allowances,
    ) -> Result<Self> {
        let (counted, places) = data.counted(allowances.copies_merged);
        Ok(Self {
            covariance: model.covariance(model.widened(&estimates, allowances.widening)),
            targets: model.targets(&counted, &estimates)?,
            tangents: model.tangents(&counted.x, &estimates),
            places: places.map(Arc::from),
            model,
            data,
            estimates,
            allowances,
        })
    }

    pub(crate) fn estimates(&self) -> &[f64] {
        &self.estimates
    }

    /// The plan that suits it, if it can be conditioned. The inducing points of an `earlier` one stay.
    pub(crate) fn plan(&self, earlier: Option<&Plan>) -> Result<Plan> {
        let request = self.model.settings.request();
        let targets = &self.targets[0];
        let plan = inference::plan(request, &self.model, targets, &self.covariance, earlier)?;
        check_consistent(targets, &self.covariance)?;
        Ok(plan)
    }

    /// Conditions it from the start.
    pub(crate) fn condition(self, plan: Plan) -> Result<Posterior> {
        let engine = plan.engine(&self.targets[0].data.x, self.model.settings.memory_limit)?;
        let mut inference = inference::inference(&self.model, &self.targets, engine)?;
        self.condition_by(&mut *inference, plan)
    }

    /// Conditions it by an `inference` that has its targets and follows `plan`, with jitter if it
    /// needs any.
    pub(crate) fn condition_by(
        mut self,
        inference: &mut dyn Inference,
        plan: Plan,
    ) -> Result<Posterior> {
        let attempt = |covariance: &Covariance| inference.condition(covariance, &self.tangents);
        let solutions = with_jitter(&mut self.covariance, self.targets[0].design(), attempt)?;
        Ok(Posterior {
            model: self.model,
            data: self.data,
            estimates: self.estimates,
            allowances: self.allowances,
            places: self.places,
            covariance: self.covariance,
            plan,
            solutions,
            report: None,
        })
    }
}
