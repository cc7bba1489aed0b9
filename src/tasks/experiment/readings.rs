//! The values of one objective or constraint, and the rows of them that each step uses.

use ndarray::{Array2, Axis};

use crate::numeric::slices;

/// Rows are spread apart at this share of the spacing of an even design, and so many of those can choose a scale.
const APART: f64 = 0.2;
const FEWEST_SPREAD: usize = 6;

/// Values that are the better the lower, at some places.
#[derive(Clone)]
pub(super) struct Readings {
    pub(super) x: Array2<f64>,
    pub(super) y: Vec<f64>,
}

impl Readings {
    fn select(&self, rows: &[usize]) -> Self {
        Self {
            x: self.x.select(Axis(0), rows),
            y: slices::select(&self.y, rows),
        }
    }

    /// At `most` so many: the nearest to any `limit` or else the least, and others from all the rest.
    pub(super) fn at_most(&self, most: usize, limit: Option<f64>) -> Self {
        if self.y.len() <= most {
            return self.clone();
        }
        let order = slices::order(
            self.y
                .iter()
                .map(|&y| limit.map_or(y, |limit| (y - limit).abs())),
        );
        let (best, rest) = order.split_at(most / 2);
        self.select(&[best, &slices::evenly(rest, most - best.len())].concat())
    }

    /// Without the rows that crowd round better ones. A search gathers those where the values hardly differ, so only the
    /// rest show the function's own scale.
    pub(super) fn spread_out(&self) -> Self {
        let d = self.x.ncols() as f64;
        let least = (APART * (self.y.len() as f64).powf(-d.recip())).powi(2) * d;
        let mut kept: Vec<usize> = Vec::new();
        for row in slices::order(self.y.iter().copied()) {
            if kept
                .iter()
                .all(|&other| (&self.x.row(row) - &self.x.row(other)).pow2().sum() > least)
            {
                kept.push(row);
            }
        }
        if kept.len() < FEWEST_SPREAD {
            self.clone()
        } else {
            self.select(&kept)
        }
    }

    pub(super) fn up_to(&self, greatest: f64) -> Self {
        self.select(&Vec::from_iter(
            (0..self.y.len()).filter(|&row| self.y[row] <= greatest),
        ))
    }
}
