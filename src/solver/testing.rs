//! A kernel and points for the solvers' own tests.

use std::sync::Arc;

use crate::data::points::{Inputs, Points};
use crate::error::Result;
use crate::kernel::{Covariance, Expression, Kernel, Term};

pub(super) struct Example {
    pub(super) x: Arc<Points>,
    pub(super) expression: Arc<Expression>,
}

impl Example {
    pub(super) fn new(kernel: impl Kernel, x: &impl Inputs) -> Result<Self> {
        let x = Points::new(x.to_array()?)?;
        let (expression, _) = Expression::new(&Term::new(kernel), x.columns())?;
        Ok(Self {
            x: x.into(),
            expression: expression.into(),
        })
    }

    pub(super) fn covariance(&self, values: Vec<f64>) -> Covariance {
        Covariance::new(self.expression.clone(), values)
    }
}
