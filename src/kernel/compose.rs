//! Sums, products, names and choices of columns.

use super::change_point::Gate;
use std::sync::Arc;

use super::contract::delegate_kernel;
use super::{Expression, Gradient, Kernel};
use crate::data::points::Pairs;
use crate::error::Result;
use crate::parameter::Parameter;

/// Any kernel with its type erased. It is cheap to clone, and gives a kernel of your own the
/// operators, a name and a choice of columns: `Term::new(mine) + Noise::new()`.
#[derive(Debug, Clone)]
pub struct Term {
    pub(crate) form: Form,
    pub(crate) name: Option<String>,
    pub(crate) columns: Option<Vec<usize>>,
}

#[derive(Debug, Clone)]
pub(crate) enum Form {
    Single(Arc<dyn Kernel>),
    Sum(Vec<Term>),
    Product(Vec<Term>),
    /// What comes before a gate, and what after.
    Change(Gate, Vec<Term>),
}

impl Term {
    /// Wraps `kernel`.
    pub fn new(kernel: impl Kernel) -> Self {
        let tree = kernel.tree();
        tree.unwrap_or_else(|| Form::Single(Arc::new(kernel)).into())
    }

    pub(super) fn with_name(mut self, name: String) -> Self {
        self.name = Some(name);
        self
    }

    pub(super) fn with_columns(self, columns: Vec<usize>) -> Self {
        let term = match self.columns {
            None => self,
            Some(_) => Form::Sum(vec![self]).into(),
        };
        Self {
            columns: Some(columns),
            ..term
        }
    }

    fn is_plain(&self) -> bool {
        self.name.is_none() && self.columns.is_none()
    }
}

impl From<Form> for Term {
    fn from(form: Form) -> Self {
        Self {
            form,
            name: None,
            columns: None,
        }
    }
}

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

    fn tree(&self) -> Option<Term> {
        Some(self.clone())
    }
}

/// k = k₁ + k₂ + …: independent functions added together. `a + b` makes one.
#[derive(Debug, Clone)]
pub struct Sum {
    inner: Term,
}

impl Sum {
    /// The sum of `terms`, for when they are chosen at run time.
    pub fn new(terms: impl IntoIterator<Item = impl Kernel>) -> Self {
        let mut flat = Vec::new();
        for term in terms.into_iter().map(Term::new) {
            match (term.is_plain(), term.form) {
                (true, Form::Sum(inner)) => flat.extend(inner),
                (_, form) => flat.push(Term { form, ..term }),
            }
        }
        let inner = Form::Sum(flat).into();
        Self { inner }
    }
}

/// k = k₁·k₂·…: points are alike only if they are alike in every factor. `a * b` makes one.
///
/// One variance is enough for a product, so a later factor's automatic variance is fixed at 1. If
/// that factor is a sum, only its first term's is.
#[derive(Debug, Clone)]
pub struct Product {
    inner: Term,
}

impl Product {
    /// The product of `factors`, for when they are chosen at run time.
    pub fn new(factors: impl IntoIterator<Item = impl Kernel>) -> Self {
        let mut flat = Vec::new();
        for factor in factors.into_iter().map(Term::new) {
            match (factor.is_plain(), factor.form) {
                (true, Form::Product(inner)) => flat.extend(inner),
                (_, form) => flat.push(Term { form, ..factor }),
            }
        }
        let inner = Form::Product(flat).into();
        Self { inner }
    }
}

/// Implements `+` and `*`, which Rust does not allow for all kernels at once.
macro_rules! arithmetic {
    ($kernel:ty) => {
        const _: () = {
            use crate::kernel::{Kernel, Product, Sum, Term};

            impl<K: Kernel> std::ops::Add<K> for $kernel {
                type Output = Sum;

                fn add(self, other: K) -> Sum {
                    Sum::new([Term::new(self), Term::new(other)])
                }
            }

            impl<K: Kernel> std::ops::Mul<K> for $kernel {
                type Output = Product;

                fn mul(self, other: K) -> Product {
                    Product::new([Term::new(self), Term::new(other)])
                }
            }
        };
    };
}

/// Implements `+`, `*`, `named` and `on_columns`.
macro_rules! operators {
    ($kernel:ty) => {
        crate::kernel::compose::arithmetic!($kernel);

        impl $kernel {
            /// Names this kernel, and with it its parameters: `trend.variance` for one kernel, and
            /// `season.periodic.period` within a sum or product.
            pub fn named(self, name: impl Into<String>) -> crate::kernel::Term {
                crate::kernel::Term::new(self).with_name(name.into())
            }

            /// Shows this kernel only these columns of `x`, counted from 0.
            pub fn on_columns(
                self,
                columns: impl IntoIterator<Item = usize>,
            ) -> crate::kernel::Term {
                crate::kernel::Term::new(self).with_columns(columns.into_iter().collect())
            }
        }
    };
}

pub(super) use {arithmetic, operators};

delegate_kernel!(Sum, |sum| &sum.inner);
delegate_kernel!(Product, |product| &product.inner);
operators!(Term);
operators!(Sum);
operators!(Product);
arithmetic!(Box<dyn Kernel>);
