//! Kernels from a closure.

use std::fmt;
use std::sync::Arc;

use super::builders::variance_builder;
use super::contract::{Gradient, Kernel};
use super::differences::{unit, within_bounds};
use crate::data::points::{Block, Pairs};
use crate::error::Result;
use crate::numeric::difference::Difference;
use crate::numeric::simd;
use crate::numeric::slices::largest;
use crate::parameter::{Param, Parameter, Role};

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
        for_each_pair(pairs, |pair, a, b| {
            out[pair] = (self.function)(a, b, values)
        });
    }

    /// The derivative of f by its parameter `k` at each pair, where f has the values in `tile`.
    fn derivatives(&self, values: &[f64], k: usize, pairs: Pairs, tile: &[f64]) -> Vec<f64> {
        let parameter = &self.parameters[k];
        let value = values[k];
        let mut scale = unit(parameter, value);
        if parameter.role == Role::Location {
            // A location of zero among large coordinates needs a first step of their size.
            let reach = |x: Block| largest(x.column(0));
            scale = scale.max(reach(pairs.left())).max(reach(pairs.right()));
        }
        let ends = within_bounds(parameter, value, Difference::central(value, scale));
        // Neither a location nor a period says over what distance f changes with it.
        let is_scale_known = !matches!(parameter.role, Role::Location | Role::Period);
        let mut moved = values.to_vec();
        let mut derivatives = vec![0.0; tile.len()];
        for_each_pair(pairs, |pair, a, b| {
            let f = |at: f64| {
                moved[k] = at;
                (self.function)(a, b, &moved)
            };
            derivatives[pair] = match is_scale_known {
                true => ends.quotient(f),
                false => ends.narrowed_quotient(value, tile[pair], f),
            };
        });
        derivatives
    }
}

/// Calls `visit` with the place of each pair, and its two points.
fn for_each_pair(pairs: Pairs, mut visit: impl FnMut(usize, &[f64], &[f64])) {
    let left = pairs.left().to_rows();
    let right = pairs.right().to_rows();
    let d = pairs.columns();
    for (pair, (i, j)) in pairs.indices().enumerate() {
        visit(pair, &left[i * d..][..d], &right[j * d..][..d]);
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
        let mut tile = vec![0.0; weights.len()];
        self.evaluate(values, pairs, &mut tile);
        gradient.parameters[0] += simd::dot(weights, &tile);
        for k in 0..values.len() {
            let derivatives = self.derivatives(values, k, pairs, &tile);
            gradient.parameters[1 + k] += variance * simd::dot(weights, &derivatives);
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
