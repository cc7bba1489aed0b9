//! The forms in which callers pass targets.

use ndarray::{ArrayBase, ArrayRef, CowArray, Data, Dimension, IxDyn};

use super::number::Number;
use super::observations::Observations;
use super::points::{Inputs, Row, with_two_axes};
use crate::error::{Result, check_count};

/// One target for each point: a slice, a `Vec`, an array or an ndarray of any type of [`Number`], or
/// [`Observations`]. A table of n rows and one column will do too.
pub trait Targets {
    /// A copy of the targets. Any fault in them is an error of the call that uses it.
    fn to_observations(&self) -> Observations;
}

impl Targets for Observations {
    fn to_observations(&self) -> Observations {
        self.clone()
    }
}

impl<R: Row> Targets for [R] {
    fn to_observations(&self) -> Observations {
        Observations::of(column("y", self.to_array()))
    }
}

impl<R: Row> Targets for Vec<R> {
    fn to_observations(&self) -> Observations {
        self[..].to_observations()
    }
}

impl<R: Row, const ROWS: usize> Targets for [R; ROWS] {
    fn to_observations(&self) -> Observations {
        self[..].to_observations()
    }
}

impl<T: Number, D: Dimension> Targets for ArrayRef<T, D> {
    fn to_observations(&self) -> Observations {
        Observations::of(column("y", self.to_array()))
    }
}

impl<T: Number, S: Data<Elem = T>, D: Dimension> Targets for ArrayBase<S, D> {
    fn to_observations(&self) -> Observations {
        (**self).to_observations()
    }
}

impl<T: Targets + ?Sized> Targets for &T {
    fn to_observations(&self) -> Observations {
        (**self).to_observations()
    }
}

/// The `values` of the argument with this `name`, which must have one column.
pub(super) fn column(name: &'static str, values: Result<CowArray<f64, IxDyn>>) -> Result<Vec<f64>> {
    let table = with_two_axes(name, values.map_err(|error| error.of_argument(name))?)?;
    let remedy = "pass one column, or give several outputs to `GaussianProcess::fit_outputs`";
    check_count(name, "columns", table.ncols(), 1, remedy)?;
    Ok(table.column(0).to_vec())
}
