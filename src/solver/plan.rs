//! The choice of a solver.

use std::fmt;
use std::sync::Arc;

use super::Engine;
use super::dense::Dense;
use super::sparse::{self, Sparse};
use super::state_space::{self, StateSpace};
use super::vecchia::Neighbourhoods;
use crate::kernel::{Covariance, Expression};
use crate::model::Sites;
use crate::points::Points;
use crate::settings::{MemoryLimit, Settings};
use crate::{Error, Result, Solver};

/// A solver together with whatever its approximation depends on. The same plan, sites and
/// hyperparameters give the same answers.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Plan {
    Dense,
    /// The inducing points.
    Sparse(Arc<Points>),
    Vecchia(Neighbourhoods),
    StateSpace,
}

impl Plan {
    /// The plan that suits these hyperparameters.
    pub(crate) fn choose(
        settings: &Settings,
        covariance: &Covariance,
        sites: &Sites,
    ) -> Result<Self> {
        let (signal, limit) = (&covariance.expression.signal, settings.memory_limit);
        let is_gaussian = settings.likelihood.link().is_none();
        let can_filter = || is_gaussian && state_space::is_preferable(signal, sites.rows(), limit);
        match settings.solver {
            Solver::Auto if can_filter() => Ok(Self::StateSpace),
            Solver::Auto | Solver::Dense => Ok(Self::Dense),
            _ if !is_gaussian => {
                let likelihood = settings.likelihood;
                let what = format!("`Likelihood::{likelihood:?}` needs the dense solver");
                let remedy = "use `Solver::Dense` or `Solver::Auto`";
                Err(Error::unsupported(what, remedy))
            }
            Solver::Sparse { inducing } => {
                let points = sparse::choose(inducing, covariance, sites, limit)?;
                Ok(Self::Sparse(Arc::new(points)))
            }
            Solver::StateSpace => state_space::check(signal).map(|()| Self::StateSpace),
            Solver::Vecchia {
                neighbours,
                prediction_neighbours,
            } => Neighbourhoods::new(neighbours, prediction_neighbours, covariance, sites)
                .map(Self::Vecchia),
        }
    }

    /// The plan for other sites or settings, which keeps any inducing points.
    pub(crate) fn carried_to(
        &self,
        settings: &Settings,
        covariance: &Covariance,
        sites: &Sites,
    ) -> Result<Self> {
        match self {
            Self::Sparse(_) if settings.likelihood.link().is_none() => {
                sparse::check_noise(covariance, sites).map(|()| self.clone())
            }
            _ => Self::choose(settings, covariance, sites),
        }
    }

    pub(crate) fn engine(&self, sites: &Arc<Sites>, limit: MemoryLimit) -> Result<Box<dyn Engine>> {
        match self {
            Self::Dense => Ok(Box::new(Dense::new(sites.clone(), limit)?)),
            Self::Sparse(points) => {
                Ok(Box::new(Sparse::new(sites.clone(), points.clone(), limit)?))
            }
            Self::Vecchia(plan) => plan.engine(sites, limit),
            Self::StateSpace => Ok(Box::new(StateSpace::new(sites.clone()))),
        }
    }

    /// Whether its answers are the dense solver's, to rounding.
    pub(crate) fn is_exact(&self) -> bool {
        matches!(self, Self::Dense | Self::StateSpace)
    }

    /// Whether its likelihood is a lower bound on the exact one.
    pub(crate) fn is_lower_bound(&self) -> bool {
        matches!(self, Self::Sparse(_))
    }

    /// If it is exact in linear time, about what a row costs, the least being 1.
    pub(crate) fn linear_cost(&self, expression: &Expression) -> Option<usize> {
        (*self == Self::StateSpace).then(|| state_space::cost(&expression.signal))
    }

    pub(crate) fn solver(&self) -> Solver {
        match self {
            Self::Dense => Solver::Dense,
            Self::Sparse(points) => Solver::sparse(points.rows()),
            Self::Vecchia(plan) => Solver::Vecchia {
                neighbours: plan.neighbours,
                prediction_neighbours: plan.prediction_neighbours,
            },
            Self::StateSpace => Solver::StateSpace,
        }
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Dense => f.write_str("dense"),
            Self::Sparse(points) => write!(f, "sparse with {} inducing points", points.rows()),
            Self::Vecchia(plan) => write!(
                f,
                "Vecchia with {} neighbours ({} to predict)",
                plan.neighbours, plan.prediction_neighbours
            ),
            Self::StateSpace => f.write_str("state-space"),
        }
    }
}
