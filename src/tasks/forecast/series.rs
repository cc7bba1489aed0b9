//! Readings, with their times and covariates.

use std::ops::Range;

use ndarray::{Array1, Array2, ArrayView1, Axis, s};

use crate::data::points::table;
use crate::error::{Error, Result, check_count};
use crate::numeric::rounded::resolution;
use crate::numeric::slices;
use crate::{Inputs, Observations, Targets};

/// The share of the gaps that are shorter than the one which stands for all. It is over half, so that
/// readings in close pairs do not set the step.
const TYPICAL_GAP: f64 = 0.6;

/// Gaps within this share of that one are the same step, as months are.
const SAME_GAP: f64 = 0.2;

/// Finite rows in order of time, with ties as they were given.
#[derive(Debug, Clone)]
pub(super) struct Series {
    /// The time of each row, and then any covariates.
    pub(super) x: Array2<f64>,
    pub(super) y: Array1<f64>,
    /// The number of each row among all that were ever given.
    pub(super) numbers: Vec<usize>,
}

impl Series {
    /// At least one row, numbered from `first`.
    pub(super) fn new(
        t: &(impl Inputs + ?Sized),
        y: &(impl Targets + ?Sized),
        first: usize,
    ) -> Result<Self> {
        let x = table("t", t.to_array()?)?;
        let y = plain(y, x.nrows())?;
        if x.is_empty() {
            let remedy = "pass at least one reading";
            return Err(Error::argument("t", "has no rows", remedy));
        }
        let given = Self {
            numbers: (first..first + y.len()).collect(),
            x: x.as_standard_layout().into_owned(),
            y,
        };
        Ok(given.sorted())
    }

    pub(super) fn sorted(self) -> Self {
        match self.times().iter().is_sorted() {
            true => self,
            false => self.select(&slices::order(self.times().iter().copied())),
        }
    }

    pub(super) fn rows(&self) -> usize {
        self.y.len()
    }

    pub(super) fn times(&self) -> ArrayView1<'_, f64> {
        self.x.column(0)
    }

    pub(super) fn latest(&self) -> f64 {
        self.times()[self.rows() - 1]
    }

    pub(super) fn select(&self, rows: &[usize]) -> Self {
        Self {
            x: self.x.select(Axis(0), rows),
            y: self.y.select(Axis(0), rows),
            numbers: rows.iter().map(|&row| self.numbers[row]).collect(),
        }
    }

    pub(super) fn slice(&self, rows: Range<usize>) -> Self {
        Self {
            x: self.x.slice(s![rows.clone(), ..]).to_owned(),
            y: self.y.slice(s![rows.clone()]).to_owned(),
            numbers: self.numbers[rows].to_vec(),
        }
    }

    /// At most so many of the latest `rows`.
    pub(super) fn last(&self, rows: usize) -> Self {
        self.slice(self.rows().saturating_sub(rows)..self.rows())
    }

    /// The rows from `time` on, and at least the last.
    pub(super) fn since(&self, time: f64) -> Self {
        let later = self.times().into_iter().rev().take_while(|&&t| t >= time);
        self.last(later.count().max(1))
    }

    /// The rows that are `wanted`, given their number and reading, if there are any.
    pub(super) fn only(&self, wanted: impl Fn(usize, f64) -> bool) -> Option<Self> {
        let rows = (0..self.rows()).filter(|&row| wanted(self.numbers[row], self.y[row]));
        let rows = Vec::from_iter(rows);
        (!rows.is_empty()).then(|| self.select(&rows))
    }

    /// The rows that are over zero, if there are any.
    pub(super) fn sizes(&self) -> Option<Self> {
        self.only(|_, y| y > 0.0)
    }

    /// The share of the readings that are zero.
    pub(super) fn zeros(&self) -> f64 {
        self.y.iter().filter(|&&y| y == 0.0).count() as f64 / self.rows() as f64
    }

    /// Adds the rows of `other`, which has the same columns, at the end.
    pub(super) fn append(&mut self, other: &Self) {
        (self.x.append(Axis(0), other.x.view())).expect("the columns agree");
        (self.y.append(Axis(0), other.y.view())).expect("there is one axis");
        self.numbers.extend(&other.numbers);
    }

    /// The usual gap between times.
    pub(super) fn step(&self) -> f64 {
        let times = self.times().to_vec();
        let gaps = Vec::from_iter(slices::gaps(&times).filter(|&gap| gap > 0.0));
        if gaps.is_empty() {
            return 1.0;
        }
        let typical = slices::ranked(gaps.clone(), (TYPICAL_GAP * gaps.len() as f64) as usize);
        let usual = gaps
            .into_iter()
            .filter(|gap| (gap / typical - 1.0).abs() < SAME_GAP);
        Array1::from_iter(usual).mean().unwrap_or(typical)
    }

    /// The finest last digit among some readings from all over, which is 1 for whole numbers. Zeros show none.
    pub(super) fn digit(&self) -> f64 {
        let rows = Vec::from_iter((0..self.rows()).filter(|&row| self.y[row] != 0.0));
        let rows = slices::evenly(&rows, 64);
        let digits = rows.into_iter().map(|row| resolution(self.y[row]));
        digits.fold(1.0, f64::min)
    }

    pub(super) fn is_of_counts(&self) -> bool {
        self.y.iter().all(|&y| is_count(y))
    }
}

pub(super) fn is_count(y: f64) -> bool {
    y >= 0.0 && y.fract() == 0.0
}

/// The values of `y`, which must be so many finite ones with nothing else said of them.
pub(super) fn plain(y: &(impl Targets + ?Sized), rows: usize) -> Result<Array1<f64>> {
    let y = y.to_observations();
    let remedy = "give one for each row of `t`";
    check_count("y", "values", y.values.len(), rows, remedy)?;
    y.check(rows)?;
    if y != Observations::new(&y.values) {
        let remedy = "pass the values alone, or write a kernel";
        return Err(Error::unsupported(
            "a forecaster takes plain readings",
            remedy,
        ));
    }
    Ok(y.values.into())
}
