//! The values of one objective or constraint, and the rows of them that each step uses.

use std::collections::HashSet;

use ndarray::{Array2, Axis};

use crate::numeric::slices;
use crate::tasks::search::spread_apart;

/// Rows are spread apart at this share of the spacing of an even design, and so many of those can choose a scale.
const APART: f64 = 0.2;
const FEWEST_SPREAD: usize = 6;

/// So many of the greatest values are in every sample.
const GREATEST: usize = 3;

/// The trials that are sampled to learn where runs go wrong, and the wrong ones that are added to those.
pub(super) const MOST_OUTCOMES: usize = 200;
const FEWEST_WRONG: usize = 16;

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

    /// With the few greatest of `all`, if they are not here. Rare penalties would be missed without them.
    pub(super) fn with_greatest(mut self, all: &Self) -> Self {
        let order = slices::order(all.y.iter().map(|y| -y));
        let mut here = HashSet::<_>::from_iter((0..self.y.len()).map(|row| self.key(row)));
        for &row in order.iter().take(GREATEST) {
            if here.insert(all.key(row)) && self.x.push_row(all.x.row(row)).is_ok() {
                self.y.push(all.y[row]);
            }
        }
        self
    }

    /// With the few least and the few greatest of `all`.
    pub(super) fn with_extremes(self, all: &Self) -> Self {
        let negated = self.with_greatest(all).negated();
        negated.with_greatest(&all.negated()).negated()
    }

    /// About the `most` that are wanted, whatever their values, with the extremes among them.
    pub(super) fn sample_with_ends(&self, most: usize) -> Self {
        self.select(&latest_and_sampled(self.y.len(), most))
            .with_extremes(self)
    }

    /// Without the rows that repeat both the place and the value of an earlier one.
    pub(super) fn each_once(&self) -> Self {
        let mut seen = HashSet::new();
        let is_new = |&row: &usize| seen.insert(self.key(row));
        self.select(&Vec::from_iter((0..self.y.len()).filter(is_new)))
    }

    fn key(&self, row: usize) -> (Vec<u64>, u64) {
        (slices::key(self.x.row(row)), (self.y[row] + 0.0).to_bits())
    }

    /// Each place once, if every repeat gave the very same value.
    pub(super) fn without_copies(&self) -> Option<Self> {
        let once = self.each_once();
        let places = HashSet::<_>::from_iter(once.x.outer_iter().map(slices::key));
        (places.len() == once.y.len()).then_some(once)
    }

    /// The step to which the values may have been rounded, or 0. Any two have a step, so it takes three.
    pub(super) fn step(&self) -> f64 {
        let (least, greatest) = slices::ends(&self.y);
        let step = slices::common_step(&self.y);
        if step < greatest - least { step } else { 0.0 }
    }

    pub(super) fn negated(&self) -> Self {
        Self {
            x: self.x.clone(),
            y: self.y.iter().map(|y| -y).collect(),
        }
    }

    pub(super) fn up_to(&self, greatest: f64) -> Self {
        self.between(f64::MIN, greatest)
    }

    pub(super) fn between(&self, least: f64, greatest: f64) -> Self {
        let is_within = |&row: &usize| (least..=greatest).contains(&self.y[row]);
        self.select(&Vec::from_iter((0..self.y.len()).filter(is_within)))
    }
}

/// At `most` so many of these many `rows`, whatever their values: the latest, and others from all the rest.
pub(super) fn latest_and_sampled(rows: usize, most: usize) -> Vec<usize> {
    first_and_sampled(&Vec::from_iter((0..rows).rev()), most)
}

/// The rows on which to learn where runs go wrong, given whether each `is_wrong`. Some of those are among them, however
/// rare they are.
pub(super) fn outcomes_sampled(is_wrong: &[bool]) -> Vec<usize> {
    let mut rows = latest_and_sampled(is_wrong.len(), MOST_OUTCOMES);
    let wrong = Vec::from_iter((0..is_wrong.len()).filter(|&row| is_wrong[row]));
    let mut missed = slices::evenly(&wrong, FEWEST_WRONG);
    missed.retain(|row| !rows.contains(row));
    rows.extend(missed);
    rows
}

fn first_and_sampled(order: &[usize], most: usize) -> Vec<usize> {
    let (first, rest) = order.split_at(order.len().min(most / 2));
    [first, &slices::evenly(rest, most - first.len())].concat()
}
