//! A view of some points.

use std::borrow::Cow;
use std::ops::Range;

/// Consecutive points, with each coordinate in one slice.
///
/// ```
/// use gaussproc::kernel::Block;
///
/// let block = Block::contiguous(&[1.0, 2.0, 3.0, 7.0, 8.0, 9.0], 3, 2);
/// assert_eq!(block.column(1), [7.0, 8.0, 9.0]);
/// ```
#[derive(Debug, Clone, Copy)]
pub struct Block<'a> {
    values: &'a [f64],
    rows: usize,
    stride: usize,
    columns: usize,
    /// The stored column behind each visible one, if they differ.
    chosen: Option<&'a [usize]>,
}

impl<'a> Block<'a> {
    /// Views `rows` points of `columns` coordinates, with the columns laid end to end.
    ///
    /// # Panics
    /// If `values` holds fewer than `rows · columns` numbers.
    pub fn contiguous(values: &'a [f64], rows: usize, columns: usize) -> Self {
        Self {
            values: &values[..rows * columns],
            rows,
            stride: rows,
            columns,
            chosen: None,
        }
    }

    /// The number of points.
    #[inline]
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of coordinates of each point.
    #[inline]
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// One coordinate of every point.
    ///
    /// # Panics
    /// If there is no such column.
    #[inline]
    pub fn column(&self, column: usize) -> &'a [f64] {
        let stored = self.chosen.map_or(column, |chosen| chosen[column]);
        &self.values[stored * self.stride..][..self.rows]
    }

    pub(crate) fn slice(&self, rows: Range<usize>) -> Self {
        assert!(rows.start <= rows.end && rows.end <= self.rows);
        Self {
            values: &self.values[rows.start..],
            rows: rows.len(),
            ..*self
        }
    }

    /// The coordinates point by point, for code that wants one point at a time.
    pub(crate) fn to_rows(self) -> Vec<f64> {
        let mut rows = vec![0.0; self.rows * self.columns];
        for c in 0..self.columns {
            for (i, &value) in self.column(c).iter().enumerate() {
                rows[i * self.columns + c] = value;
            }
        }
        rows
    }

    /// Where the visible `columns` are stored.
    pub(crate) fn stored<'c>(&self, columns: &'c [usize]) -> Cow<'c, [usize]> {
        compose(self.chosen, columns)
    }

    /// Shows only the columns that [`Self::stored`] gave.
    pub(crate) fn showing(self, stored: &'a [usize]) -> Self {
        Self {
            columns: stored.len(),
            chosen: Some(stored),
            ..self
        }
    }
}

/// A choice of `columns` among those already `chosen`, as one choice.
pub(crate) fn compose<'c>(chosen: Option<&[usize]>, columns: &'c [usize]) -> Cow<'c, [usize]> {
    match chosen {
        None => columns.into(),
        Some(chosen) => columns.iter().map(|&c| chosen[c]).collect(),
    }
}
