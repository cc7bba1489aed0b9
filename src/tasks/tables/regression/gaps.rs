//! What it costs not to know a cell.

use ndarray::{ArrayView1, ArrayView2, Axis};

use super::super::scale::MISSING;

use super::super::{process, saved};
use crate::Posterior;
use crate::error::Result;

/// The rows that a cost is averaged over.
const AVERAGED: usize = 48;

saved! {
    /// A gap in one column.
    #[derive(Debug, Clone, Copy)]
    pub(super) struct Gap {
        pub(super) column: usize,
        code: f64,
        /// What it adds to a row's error, if cells go missing at random.
        pub(super) variance: f64,
    }
}

impl Gap {
    /// That of a `column` in which a gap has this `code`. Its variance is the mean square of what blanking a known
    /// cell does to the predictions of a `posterior`.
    pub(super) fn new(posterior: &Posterior, column: usize, code: f64) -> Result<Self> {
        let x = posterior.inputs();
        let known = Vec::from_iter((0..x.nrows()).filter(|&row| x[(row, column)] != code));
        let some = process::some(known.len(), AVERAGED)
            .into_iter()
            .map(|k| known[k]);
        let mut rows = x.select(Axis(0), &Vec::from_iter(some));
        let with_cell = posterior.predict_mean(&rows)?;
        rows.column_mut(column).fill(code);
        let changes = posterior.predict_mean(&rows)? - with_cell;
        let variance = changes.pow2().mean().unwrap_or(0.0);
        Ok(Self {
            column,
            code,
            variance,
        })
    }

    /// Those that the training rows of a `posterior` have, where each column has one of these `codes` for a gap.
    pub(super) fn seen(posterior: &Posterior, codes: &[f64]) -> Result<Vec<Self>> {
        (codes.iter().enumerate())
            .filter(|&(column, &code)| has(posterior.inputs(), column, code))
            .map(|(column, &code)| Self::new(posterior, column, code))
            .collect()
    }

    /// Those among the numbers of `x` that they do not have.
    pub(super) fn unseen(posterior: &Posterior, x: ArrayView2<f64>) -> Result<Vec<Self>> {
        (0..x.ncols())
            .filter(|&column| has(x, column, MISSING) && !has(posterior.inputs(), column, MISSING))
            .map(|column| Self::new(posterior, column, MISSING))
            .collect()
    }

    /// What it adds to the variance at one `point`.
    pub(super) fn at(&self, point: ArrayView1<f64>) -> Option<f64> {
        (point[self.column] == self.code).then_some(self.variance)
    }
}

fn has(x: ArrayView2<f64>, column: usize, code: f64) -> bool {
    x.column(column).iter().any(|&cell| cell == code)
}
