//! The one way to a posterior, whether by fitting, conditioning, updating or loading.

use std::sync::Arc;

use super::{Given, Posterior};
use crate::data::Data;
use crate::data::points::Block;
use crate::error::Result;
use crate::inference::{self, Doubts, Inference, check_consistent};
use crate::kernel::Covariance;
use crate::model::allowances::Allowances;
use crate::model::mean::Tangent;
use crate::model::{LatentTargets, Model};
use crate::numeric::simd;
use crate::solver::policy::{Answers, Checked, Job, Request};
use crate::solver::{Approximation, Engine, Plan, with_jitter};

/// All that a posterior is conditioned on.
#[derive(Clone)]
pub(crate) struct Draft {
    pub(crate) request: Request,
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
            request: model.settings.request(),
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
        let plan = self.job().plan(earlier)?;
        check_consistent(&self.targets[0], &self.covariance)?;
        Ok(plan)
    }

    fn job(&self) -> Job<'_> {
        inference::job(
            self.request,
            &self.model,
            &self.targets[0],
            &self.covariance,
        )
    }

    /// Conditions it on its own `plan`, or on the cheapest close one if the policy is to choose.
    pub(crate) fn condition_cheaply(self, plan: Plan) -> Result<Posterior> {
        (self.job()).cheapest(plan, &|plan, engine| {
            self.clone().condition_on(engine, plan)
        })
    }

    /// Conditions it on just this `plan`.
    pub(crate) fn condition(self, plan: Plan) -> Result<Posterior> {
        let engine = plan.engine(&self.targets[0].data.x, self.request.limit)?;
        self.condition_on(engine, plan)
    }

    fn condition_on(self, engine: Box<dyn Engine>, plan: Plan) -> Result<Posterior> {
        let mut inference = inference::inference(&self.model, &self.targets, engine)?;
        self.condition_by(&mut *inference, plan)
    }

    /// As [`Doubts::scale`]. The k readings with no open end determine the scale to 1/√(2k + 2). It is in no more doubt than
    /// the widening of the signal says, so in none if that was given. Without such readings f only ranks
    /// the points, and its scale means nothing.
    fn doubt_in_scale(&self) -> f64 {
        let data = &self.targets[0].data;
        let closed = data.y.closed_rows();
        if closed == 0 || closed == data.rows() {
            return 0.0;
        }
        let size = |own: &Covariance| simd::sum(&own.signal().variances(data.x.all()));
        let learnt = self.model.covariance(self.estimates.clone());
        let by_widening = 0.5 * (size(&self.covariance) / size(&learnt)).ln().max(0.0);
        by_widening.min((0.5 / (closed + 1) as f64).sqrt())
    }

    /// Conditions it by an `inference` that has its targets and follows `plan`, with jitter if it
    /// needs any.
    pub(crate) fn condition_by(
        mut self,
        inference: &mut dyn Inference,
        plan: Plan,
    ) -> Result<Posterior> {
        let doubts = Doubts {
            tangents: &self.tangents,
            scale: self.doubt_in_scale(),
        };
        let attempt = |covariance: &Covariance| inference.condition(covariance, doubts);
        let solutions = with_jitter(&mut self.covariance, self.targets[0].design(), attempt)?;
        Ok(Posterior {
            model: self.model,
            estimates: self.estimates,
            allowances: self.allowances,
            covariance: self.covariance,
            plan,
            first: Given {
                data: self.data,
                places: self.places,
                solutions,
            },
            recent: None,
            report: None,
        })
    }
}

impl Checked for Posterior {
    fn answers(&self, x: Block) -> Result<Answers> {
        let mut answers = Answers::default();
        for solution in &self.first.solutions {
            let (means, variances) = solution.departure(&self.model.expression.signal, x)?;
            answers.means.extend(means);
            answers.variances.extend(variances);
        }
        Ok(answers)
    }

    fn adopt(&mut self, plan: &Approximation) {
        for solution in &mut self.first.solutions {
            solution.predict_from(plan.prediction_neighbours);
        }
        self.plan = Plan::Vecchia(plan.clone());
    }
}
