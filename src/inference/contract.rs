//! What an objective and a posterior need of a model, whatever its likelihood.

use std::fmt::Debug;

use super::estimate::Score;
use super::solution::Solution;
use crate::error::Result;
use crate::kernel::Covariance;
use crate::model::mean::Tangent;
use crate::model::{LatentTargets, Shift};
use crate::solver::{Derivatives, Engine, Movable};

/// A likelihood, a mean and a solver on one set of data. It keeps its buffers between calls.
pub(crate) trait Inference: Debug + Send + Sync {
    /// The log marginal likelihood, and on request **adds** its gradient.
    fn evaluate(
        &mut self,
        covariance: &Covariance,
        purpose: Purpose,
        wanted: Option<Wanted>,
    ) -> Result<Score>;

    /// Each latent process given the data.
    fn condition(&mut self, covariance: &Covariance, doubts: Doubts) -> Result<Vec<Solution>>;

    /// Moves to other targets at the same points.
    fn set_targets(&mut self, targets: &[LatentTargets]) -> Result<()>;

    /// Moves to another solver on the same points.
    fn set_engine(&mut self, engine: Box<dyn Engine>);
}

/// The errors of learnt parameters that would move a posterior's mean, which no widening allows for.
#[derive(Clone, Copy, Default)]
pub(crate) struct Doubts<'a> {
    /// Those of a parametric mean act through these.
    pub(crate) tangents: &'a [Tangent],
    /// The deviation of the logarithm of f's scale, where readings past a limit make that matter. Otherwise it is 0.
    pub(crate) scale: f64,
}

/// What an evaluation is for. All but the first integrate out a mean's unknown coefficients, and
/// may stop an iteration sooner.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    Report,
    Optimise,
    Screen,
}

/// The totals that an evaluation adds its gradient to.
pub(crate) struct Wanted<'a> {
    /// One for each parameter's value.
    pub(crate) parameters: &'a mut [f64],
    /// How the targets move with some of those.
    pub(crate) shifts: &'a [Shift],
    /// On request, one for each coordinate of the inducing points.
    pub(crate) inducing_points: Option<&'a mut [f64]>,
}

impl Wanted<'_> {
    /// The same totals for one more evaluation.
    pub(crate) fn reborrow(&mut self) -> Wanted<'_> {
        Wanted {
            parameters: self.parameters,
            shifts: self.shifts,
            inducing_points: self.inducing_points.as_deref_mut(),
        }
    }

    /// Those that the solver adds to.
    pub(super) fn of_solver(&mut self) -> Derivatives<'_> {
        let points = self.inducing_points.as_deref_mut();
        let points = points.map(|totals| (Movable::InducingPoints, totals));
        Derivatives::new(self.parameters).with_points(points)
    }
}
