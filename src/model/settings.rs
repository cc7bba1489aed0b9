//! Everything that a user chooses about a model, as plain data.

use crate::model::transform::Transform;
use crate::parameter::{Parameter, Role};
use std::sync::Arc;

use crate::error::Result;
use crate::kernel::{Expression, GradientNoise, Sum, Term};
use crate::model::likelihood::Likelihood;
use crate::model::mean::Mean;
use crate::numeric::memory::MemoryLimit;
use crate::parameter::Param;
use crate::parameter::Parameters;
use crate::solver::Solver;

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
    /// The rows past which `Solver::Auto` approximates although the dense solver would fit, as it
    /// does in a search.
    pub(crate) most_exact: Option<usize>,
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
            most_exact: None,
        }
    }

    /// The kernel on this many columns, and the parameters of all the model's parts.
    pub(crate) fn lay_out(
        &self,
        columns: usize,
        has_gradients: bool,
    ) -> Result<(Arc<Expression>, Arc<Parameters>)> {
        let (mut expression, mut parameters) = Expression::new(&self.kernel, columns)?;
        if has_gradients && !expression.noise.is_zero() {
            let kernel = Sum::new([self.kernel.clone(), Term::new(GradientNoise)]);
            (expression, parameters) = Expression::new(&Term::new(kernel), columns)?;
        }
        parameters.append(
            "likelihood",
            Vec::from_iter(self.likelihood.family().parameter()),
        );
        parameters.append("transform", self.transform.parameters());
        let of_mean = parameters.append("mean", self.mean.parameters());
        for (name, param) in &self.params {
            *parameters.param_mut(parameters.find(name)?) = *param;
        }
        for (name, value) in &self.values {
            parameters.param_mut(parameters.find(name)?).value = Some(*value);
        }
        for parameter in &mut parameters[of_mean] {
            if parameter
                .param
                .prior
                .is_some_and(|prior| prior.is_positive())
            {
                parameter.role = Role::Shape;
            }
        }
        parameters.check()?;
        expression.is_free = parameters.iter().map(Parameter::is_free).collect();
        Ok((Arc::new(expression), Arc::new(parameters)))
    }
}
