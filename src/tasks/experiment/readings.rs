//! The values of one objective or constraint, and the rows of them that each step uses.

use ndarray::{Array2, Axis};

use crate::numeric::slices;
use crate::tasks::search::spread_apart;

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
    pub(super) fn select(&self, rows: &[usize]) -> Self {
        Self {
            x: self.x.select(Axis(0), rows),
            y: slices::select(&self.y, rows),
        }
    }

    /// At `most` so many: those of the least `cost`, and others from all the rest.
    pub(super) fn best_and_sampled(&self, most: usize, cost: impl Fn(f64) -> f64) -> Self {
        if self.y.len() <= most {
            return self.clone();
        }
        self.select(&first_and_sampled(
            &slices::order(self.y.iter().map(|&y| cost(y))),
            most,
        ))
    }

    /// Without the rows that crowd round better ones. A search gathers those where the values hardly differ, so only the
    /// rest show the function's own scale.
    pub(super) fn spread_out(&self) -> Self {
        let order = slices::order(self.y.iter().copied());
        let places = Vec::from_iter(order.iter().map(|&row| self.x.row(row).to_vec()));
        let kept = spread_apart(&places, APART, places.len());
        match kept.len() < FEWEST_SPREAD {
            true => self.clone(),
            false => self.select(&Vec::from_iter(kept.into_iter().map(|k| order[k]))),
        }
    }

    /// Each place once, if every repeat gave the very same value. Otherwise all of them.
    pub(super) fn without_copies(&self) -> Self {
        let first = |row: usize| (0..row).find(|&other| self.x.row(other) == self.x.row(row));
        let firsts = Vec::from_iter((0..self.y.len()).map(first));
        let agrees = |(first, &y): (&Option<usize>, &f64)| first.is_none_or(|row| self.y[row] == y);
        match firsts.iter().zip(&self.y).all(agrees) {
            true => self.select(&Vec::from_iter(
                (0..firsts.len()).filter(|&row| firsts[row].is_none()),
            )),
            false => self.clone(),
        }
    }

    pub(super) fn up_to(&self, greatest: f64) -> Self {
        self.select(&Vec::from_iter(
            (0..self.y.len()).filter(|&row| self.y[row] <= greatest),
        ))
    }
}

/// At `most` so many of these many `rows`, whatever their values: the latest, and others from all the rest.
pub(super) fn latest_and_sampled(rows: usize, most: usize) -> Vec<usize> {
    first_and_sampled(&Vec::from_iter((0..rows).rev()), most)
}

fn first_and_sampled(order: &[usize], most: usize) -> Vec<usize> {
    let (first, rest) = order.split_at(order.len().min(most / 2));
    [first, &slices::evenly(rest, most - first.len())].concat()
}
