//! Points and observations. They are validated and copied once, and never change.

pub(crate) mod number;
pub(crate) mod observations;
pub(crate) mod points;
pub(crate) mod targets;
pub(crate) mod ties;

use std::sync::Arc;

use ndarray::Array2;

use crate::error::Result;
use observations::Observations;
use points::{Inputs, Points};
use targets::Targets;

/// Points, each with its observation in the user's units. A copy shares them.
#[derive(Debug, Clone)]
pub(crate) struct Data {
    pub(crate) x: Arc<Points>,
    pub(crate) y: Arc<Observations>,
}

impl Data {
    /// Copies and validates a caller's arguments.
    pub(crate) fn from_arguments(
        x: &(impl Inputs + ?Sized),
        y: &(impl Targets + ?Sized),
    ) -> Result<Self> {
        Self::new(Points::new(x.to_array()?)?, y.to_observations())
    }

    /// Checks that there are rows, and that `y` has a usable observation for each.
    pub(crate) fn new(x: Points, y: Observations) -> Result<Self> {
        y.check(x.rows())?;
        y.check_for_training(x.columns())?;
        Ok(Self {
            x: x.into(),
            y: y.into(),
        })
    }

    pub(crate) fn rows(&self) -> usize {
        self.x.rows()
    }

    /// The number of values and partial derivatives that were observed.
    pub(crate) fn readings(&self) -> usize {
        self.rows() + self.y.gradients.as_ref().map_or(0, Array2::len)
    }

    /// The given rows, in the given order.
    pub(crate) fn select(&self, rows: &[usize]) -> Self {
        Self {
            x: self.x.select(rows).into(),
            y: self.y.select(rows).into(),
        }
    }
}
