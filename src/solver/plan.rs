//! The choice of a solver.

use std::fmt;
use std::sync::Arc;

use super::Engine;
use super::dense::Dense;
use crate::kernel::Covariance;
use crate::model::Sites;
use crate::settings::{MemoryLimit, Settings};
use crate::{Result, Solver};

/// A solver together with whatever its approximation depends on. The same plan, sites and
/// hyperparameters give the same answers.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Plan {
    Dense,
}

impl Plan {
    /// The plan that suits these hyperparameters.
    pub(crate) fn choose(settings: &Settings, _: &Covariance, _: &Sites) -> Result<Self> {
        match settings.solver {
            Solver::Auto | Solver::Dense => Ok(Self::Dense),
        }
    }

    pub(crate) fn engine(&self, sites: &Arc<Sites>, limit: MemoryLimit) -> Result<Box<dyn Engine>> {
        match self {
            Self::Dense => Ok(Box::new(Dense::new(sites.clone(), limit)?)),
        }
    }

    /// Whether its answers are the dense solver's, to rounding.
    pub(crate) fn is_exact(&self) -> bool {
        match self {
            Self::Dense => true,
        }
    }

    pub(crate) fn solver(&self) -> Solver {
        match self {
            Self::Dense => Solver::Dense,
        }
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Dense => f.write_str("dense"),
        }
    }
}
