//! Kernels made of others, as kernels in their own right.

use super::compose::{ChangePoint, Form, Product, Sum, Term};
use super::contract::{Gradient, Kernel, delegate_kernel};
use super::expression::Expression;
use crate::data::points::Pairs;
use crate::error::Result;
use crate::parameter::Parameter;

/// Models compile a term once. These methods do so on every call, for callers outside a model.
impl Kernel for Term {
    fn name(&self) -> &str {
        self.name.as_deref().unwrap_or(match &self.form {
            Form::Single(kernel) => kernel.name(),
            Form::Sum(_) => "sum",
            Form::Product(_) => "product",
            Form::Change(gate, _) => gate.name(),
        })
    }

    fn parameters(&self, columns: usize) -> Result<Vec<Parameter>> {
        let (_, parameters) = Expression::new(self, columns)?;
        parameters.check()?;
        Ok(parameters.to_vec())
    }

    fn covariance(&self, values: &[f64], pairs: Pairs, out: &mut [f64]) {
        match Expression::new(self, pairs.columns()) {
            Ok((expression, _)) => expression.signal.covariance(values, pairs, out),
            Err(_) => out.fill(f64::NAN),
        }
    }

    fn gradient(&self, values: &[f64], pairs: Pairs, weights: &[f64], gradient: Gradient) {
        match Expression::new(self, pairs.columns()) {
            Ok((expression, _)) => expression.signal.gradient(values, pairs, weights, gradient),
            Err(_) => gradient.parameters.fill(f64::NAN),
        }
    }

    fn has_input_gradient(&self) -> bool {
        match &self.form {
            Form::Single(kernel) => kernel.has_input_gradient(),
            Form::Sum(terms) | Form::Product(terms) | Form::Change(_, terms) => {
                terms.iter().all(Self::has_input_gradient)
            }
        }
    }
}

delegate_kernel!(Sum, |sum| &sum.inner);
delegate_kernel!(Product, |product| &product.inner);
delegate_kernel!(ChangePoint, |change| &change.inner);
