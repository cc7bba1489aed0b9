//! Everything that a user chooses about a model, as plain data.

use super::likelihood::Likelihood;
use super::mean::Mean;
use super::transform::Transform;
use crate::error::Result;
use crate::kernel::Term;
use crate::numeric::memory::MemoryLimit;
use crate::parameter::{Param, Parameters};
use crate::solver::Solver;
use crate::solver::policy::Request;

/// The names of the [`Allowances`](super::allowances::Allowances), which are given like parameters.
pub(crate) const WIDENING: &str = "widening";
pub(crate) const COPIES_MERGED: &str = "copies_merged";
pub(crate) const LEVEL_ESTIMATED: &str = "level_estimated";

#[derive(Debug, Clone)]
pub(crate) struct Settings {
    pub(crate) kernel: Term,
    /// Parameters by name, which replace those that the model's parts describe.
    pub(crate) params: Vec<(String, Param)>,
    /// Values by name, which replace only the value of a parameter.
    pub(crate) values: Vec<(String, f64)>,
    pub(crate) mean: Mean,
    pub(crate) likelihood: Likelihood,
    pub(crate) transform: Transform,
    pub(crate) solver: Solver,
    pub(crate) memory_limit: MemoryLimit,
}

impl Settings {
    pub(crate) fn new(kernel: Term) -> Self {
        Self {
            kernel,
            params: Vec::new(),
            values: Vec::new(),
            mean: Mean::default(),
            likelihood: Likelihood::default(),
            transform: Transform::default(),
            solver: Solver::default(),
            memory_limit: MemoryLimit::DEFAULT,
        }
    }

    /// What was asked of the solvers.
    pub(crate) fn request(&self) -> Request {
        Request::new(self.solver, self.memory_limit)
    }

    /// Every name that something was said about.
    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        let of_params = self.params.iter().map(|(name, _)| name.as_str());
        of_params.chain(self.values.iter().map(|(name, _)| name.as_str()))
    }

    /// `param` with all that was said under its `name`.
    pub(crate) fn said_about(&self, name: &str, mut param: Param) -> Param {
        if let Some((_, said)) = self.params.iter().rfind(|(known, _)| known == name) {
            param = *said;
        }
        if let Some((_, value)) = self.values.iter().find(|(known, _)| known == name) {
            param.value = Some(*value);
        }
        param
    }

    /// Gives `parameters` all that was said by name. An unknown name is an error.
    pub(super) fn apply_to(&self, parameters: &mut Parameters) -> Result<()> {
        for name in self.names().filter(|name| !is_allowance(name)) {
            let param = parameters.param_mut(parameters.find(name)?);
            *param = self.said_about(name, *param);
        }
        Ok(())
    }
}

pub(crate) fn is_allowance(name: &str) -> bool {
    [WIDENING, COPIES_MERGED, LEVEL_ESTIMATED].contains(&name)
}
