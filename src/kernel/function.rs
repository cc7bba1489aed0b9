//! Kernels from a closure.

use std::fmt;
use std::sync::Arc;

use super::builders::variance_builder;
use super::compose::operators;
use super::{Gradient, Kernel};
use crate::data::points::Pairs;
use crate::error::Result;
use crate::numeric::simd;
use crate::parameter::Param;
use crate::parameter::{Parameter, Role};

/// The step of central differences, relative to the parameter: near ∛ε, where their truncation and
/// rounding errors balance.
const STEP: f64 = 4e-6;

type Closure = dyn Fn(&[f64], &[f64], &[f64]) -> f64 + Send + Sync;

/// k = v·f(x, x′, values), for any closure f of two points and its own parameters' values.
///
/// The variance v is the parameter `variance`. Gradients by the others are central differences,
/// good to about ten digits. There are none by input, so calls that need those are errors.
///
/// ```
/// use gaussproc::kernel::{Function, Noise, Role};
/// use gaussproc::Param;
///
/// let brownian = Function::new("brownian", |a, b, _| a[0].min(b[0]));
/// let triangle = Function::new("triangle", |a, b, values| {
///     (1.0 - (a[0] - b[0]).abs() / values[0]).max(0.0)
/// })
/// .parameter("width", Role::Length, Param::auto());
/// let kernel = brownian + triangle + Noise::new();
/// ```
#[derive(Clone)]
pub struct Function {
    name: String,
    function: Arc<Closure>,
    variance: Param,
    parameters: Vec<Parameter>,
}

impl Function {
    /// The kernel of `function`, which must be symmetric and positive semi-definite.
    pub fn new(
        name: impl Into<String>,
        function: impl Fn(&[f64], &[f64], &[f64]) -> f64 + Send + Sync + 'static,
    ) -> Self {
        Self {
            name: name.into(),
            function: Arc::new(function),
            variance: Param::auto(),
            parameters: Vec::new(),
        }
    }

    variance_builder!(variance);

    /// Appends a parameter to the closure's `values`.
    #[must_use]
    pub fn parameter(mut self, name: &str, role: Role, param: impl Into<Param>) -> Self {
        self.parameters.push(Parameter::new(name, role, param));
        self
    }

    fn evaluate(&self, values: &[f64], pairs: Pairs, out: &mut [f64]) {
        let left = pairs.left().to_rows();
        let right = pairs.right().to_rows();
        let d = pairs.columns();
        for (out, (i, j)) in out.iter_mut().zip(pairs.indices()) {
            *out = (self.function)(&left[i * d..][..d], &right[j * d..][..d], values);
        }
    }
}

impl Kernel for Function {
    fn name(&self) -> &str {
        &self.name
    }

    fn parameters(&self, _columns: usize) -> Result<Vec<Parameter>> {
        let variance = Parameter::new("variance", Role::Variance, self.variance);
        Ok([&[variance], self.parameters.as_slice()].concat())
    }

    fn covariance(&self, values: &[f64], pairs: Pairs, out: &mut [f64]) {
        self.evaluate(&values[1..], pairs, out);
        simd::scale(out, values[0]);
    }

    fn gradient(&self, values: &[f64], pairs: Pairs, weights: &[f64], gradient: Gradient) {
        let variance = values[0];
        let values = &values[1..];
        let mut above = vec![0.0; weights.len()];
        let mut below = vec![0.0; weights.len()];
        self.evaluate(values, pairs, &mut above);
        gradient.parameters[0] += simd::dot(weights, &above);

        for (k, parameter) in self.parameters.iter().enumerate() {
            let least = if parameter.is_positive() {
                f64::MIN_POSITIVE
            } else {
                1.0
            };
            let step = STEP * values[k].abs().max(least);
            let mut moved = values.to_vec();
            for (sign, out) in [(1.0, &mut above), (-1.0, &mut below)] {
                moved[k] = values[k] + sign * step;
                self.evaluate(&moved, pairs, out);
            }
            simd::add_scaled(&mut above, -1.0, &below);
            gradient.parameters[1 + k] += variance * simd::dot(weights, &above) / (2.0 * step);
        }
    }
}

impl fmt::Debug for Function {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct(&self.name)
            .field("variance", &self.variance)
            .field("parameters", &self.parameters)
            .finish()
    }
}

operators!(Function);
