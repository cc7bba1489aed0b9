//! Input points, stored column by column so that loops over points vectorise.
//!
//! [`Inputs`] is what callers pass, `Points` the validated copy, [`Block`] a view of some of its
//! rows, and [`Pairs`] the unit of work of a kernel.

mod columns;
mod inputs;
mod spread;

use std::cmp::Ordering;
use std::ops::Range;

use ndarray::{ArrayView2, Axis, CowArray, Ix2, IxDyn};

use crate::error::{Error, Result};

pub(crate) use crate::numeric::compose;
pub use crate::numeric::{Block, Pairs};
pub use columns::Columns;
pub use inputs::{Inputs, Row};
pub(crate) use spread::{Extent, Spread, diagonal_order};

/// Sums and differences of coordinates up to this size cannot overflow.
const LARGEST: f64 = 1e300;

/// Finite points: coordinate `c` of point `i` is at `i + c·rows`.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Points {
    values: Vec<f64>,
    rows: usize,
    columns: usize,
    measures: spread::Measures,
}

impl Points {
    /// Validates and copies a caller's `x`.
    pub(crate) fn new(x: CowArray<f64, IxDyn>) -> Result<Self> {
        Ok(Self::from_view(table("x", x)?.view()))
    }

    pub(crate) fn from_view(x: ArrayView2<f64>) -> Self {
        let mut values = Vec::with_capacity(x.len());
        for column in x.columns() {
            column.iter().for_each(|&value| values.push(value));
        }
        Self::from_columns(values, x.ncols())
    }

    /// Takes `columns` ≥ 1 columns laid end to end.
    pub(crate) fn from_columns(values: Vec<f64>, columns: usize) -> Self {
        Self {
            rows: values.len() / columns,
            values,
            columns,
            measures: spread::Measures::default(),
        }
    }

    pub(crate) fn rows(&self) -> usize {
        self.rows
    }

    pub(crate) fn columns(&self) -> usize {
        self.columns
    }

    pub(crate) fn column(&self, column: usize) -> &[f64] {
        &self.values[column * self.rows..][..self.rows]
    }

    /// The columns end to end.
    pub(crate) fn as_slice(&self) -> &[f64] {
        &self.values
    }

    /// A row for each point.
    pub(crate) fn view(&self) -> ArrayView2<'_, f64> {
        let columns = ArrayView2::from_shape((self.columns, self.rows), &self.values);
        columns.expect("whole columns").reversed_axes()
    }

    pub(crate) fn all(&self) -> Block<'_> {
        Block::contiguous(&self.values, self.rows, self.columns)
    }

    pub(crate) fn block(&self, rows: Range<usize>) -> Block<'_> {
        self.all().slice(rows)
    }

    /// The squared distance of every point from point `row`, with each listed column measured in
    /// its own unit.
    pub(crate) fn squared_distances(&self, row: usize, units: &[(usize, f64)]) -> Vec<f64> {
        let (columns, scales): (Vec<_>, Vec<_>) =
            units.iter().map(|&(c, unit)| (c, unit.recip())).unzip();
        let pairs = Pairs::grid(self.all(), self.block(row..row + 1)).showing(&columns, &columns);
        let mut squares = vec![0.0; pairs.count()];
        crate::numeric::simd::squared_distances(&pairs, &scales, &mut squares);
        squares
    }

    /// The given rows, in the given order.
    pub(crate) fn select(&self, rows: &[usize]) -> Self {
        let mut values = Vec::with_capacity(rows.len() * self.columns);
        for column in (0..self.columns).map(|c| self.column(c)) {
            values.extend(rows.iter().map(|&row| column[row]));
        }
        Self::from_columns(values, self.columns)
    }

    /// Orders point `row` and one of some `others` by each coordinate in turn.
    pub(crate) fn compare(&self, row: usize, others: Block, other: usize) -> Ordering {
        let mut orders = (0..self.columns)
            .filter_map(|c| self.column(c)[row].partial_cmp(&others.column(c)[other]));
        orders
            .find(|order| order.is_ne())
            .unwrap_or(Ordering::Equal)
    }

    /// The rows in that order.
    pub(crate) fn sorted(&self) -> Vec<usize> {
        let first = self.column(0);
        let mut rows = crate::numeric::slices::order(first.iter().copied());
        for tied in rows
            .chunk_by_mut(|&a, &b| first[a] == first[b])
            .filter(|tied| tied.len() > 1)
        {
            tied.sort_by(|&a, &b| self.compare(a, self.all(), b));
        }
        rows
    }

    /// These points, and then `others` with the same columns.
    pub(crate) fn followed_by(&self, others: Block) -> Self {
        let pieces = (0..self.columns).flat_map(|c| [self.column(c), others.column(c)]);
        Self::from_columns(Vec::from_iter(pieces).concat(), self.columns)
    }
}

const ONE_A_ROW: &str = "pass one row for each point, or a plain list of scalar points";

/// The caller's argument `name`, with a plain list as one column.
pub(crate) fn with_two_axes<'a>(
    name: &str,
    x: CowArray<'a, f64, IxDyn>,
) -> Result<CowArray<'a, f64, Ix2>> {
    let axes = x.ndim();
    let x = if axes == 1 { x.insert_axis(Axis(1)) } else { x };
    x.into_dimensionality()
        .map_err(|_| Error::argument(name, format!("has {axes} axes"), ONE_A_ROW))
}

/// Validates the caller's argument `name` without copying it, and gives it one row for each point.
pub(crate) fn table<'a>(
    name: &'static str,
    x: CowArray<'a, f64, IxDyn>,
) -> Result<CowArray<'a, f64, Ix2>> {
    let x = with_two_axes(name, x)?;
    if x.ncols() == 0 {
        return Err(Error::argument(name, "has no columns", ONE_A_ROW));
    }
    let usable = |value: &f64| value.abs() <= LARGEST;
    if x.fold(true, |all, value| all & usable(value)) {
        return Ok(x);
    }
    let ((row, column), &value) = x
        .indexed_iter()
        .find(|(_, value)| !usable(value))
        .expect("one value is not usable");
    Err(Error::InvalidValue {
        argument: name,
        row,
        value,
        remedy: format!("drop the row, or give column {column} a finite value under {LARGEST:e}"),
    })
}
