//! Readings, with their times and covariates.

use ndarray::{Array1, Array2, Axis, s};

use crate::data::points::table;
use crate::error::{Error, Result};
use crate::numeric::slices;
use crate::{Inputs, Observations, Targets};

/// At least one row, and all of them finite.
#[derive(Debug, Clone)]
pub(super) struct Series {
    /// The time of each row, and then any covariates.
    pub(super) x: Array2<f64>,
    pub(super) y: Array1<f64>,
}

impl Series {
    pub(super) fn new(t: &(impl Inputs + ?Sized), y: &(impl Targets + ?Sized)) -> Result<Self> {
        let x = table("t", t.to_array()?)?;
        let y = y.to_observations();
        y.check(x.nrows())?;
        if x.is_empty() {
            return Err(Error::argument(
                "t",
                "has no rows",
                "pass at least one reading",
            ));
        }
        if y != Observations::new(&y.values) {
            let remedy = "pass the values alone, or write a kernel";
            return Err(Error::unsupported(
                "a forecaster takes plain readings",
                remedy,
            ));
        }
        Ok(Self {
            x: x.into_owned(),
            y: y.values.into(),
        })
    }

    pub(super) fn rows(&self) -> usize {
        self.y.len()
    }

    pub(super) fn has_covariates(&self) -> bool {
        self.x.ncols() > 1
    }

    /// The rows from the earliest to the latest, with ties as they were given.
    pub(super) fn order(&self) -> Vec<usize> {
        slices::order(self.x.column(0).iter().copied())
    }

    pub(super) fn select(&self, rows: &[usize]) -> Self {
        Self {
            x: self.x.select(Axis(0), rows),
            y: self.y.select(Axis(0), rows),
        }
    }

    /// The rows from `first` on.
    pub(super) fn since(&self, first: usize) -> Self {
        Self {
            x: self.x.slice(s![first.., ..]).to_owned(),
            y: self.y.slice(s![first..]).to_owned(),
        }
    }

    /// Adds the rows of `other`, which has the same columns.
    pub(super) fn append(&mut self, other: &Self) {
        self.x
            .append(Axis(0), other.x.view())
            .expect("the columns agree");
        self.y
            .append(Axis(0), other.y.view())
            .expect("there is one axis");
    }
}
