//! Points in order along one column.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use ndarray::{ArrayView2, Axis, aview1};

use crate::data::points::Points;
use crate::kernel::Spans;
use crate::numeric::{parallel, slices};

/// The rows that are put in order in one task.
const TASK: usize = 8192;

#[derive(Debug)]
pub(super) struct Series {
    /// In order.
    pub(super) x: Arc<Points>,
    column: usize,
    /// The caller's row at each place, unless those were in order.
    rows: Option<Vec<usize>>,
}

impl Series {
    pub(super) fn new(x: &Arc<Points>, column: usize) -> Self {
        let times = x.column(column);
        let rows = (!times.is_sorted()).then(|| slices::order(times.iter().copied()));
        let sorted = rows.as_ref().map(|rows| Arc::new(x.select(rows)));
        Self {
            x: sorted.unwrap_or_else(|| x.clone()),
            column,
            rows,
        }
    }

    /// The `values` of the caller's rows, in order.
    pub(super) fn in_order(&self, values: &[f64]) -> Arc<[f64]> {
        (*self.arrange(aview1(values).insert_axis(Axis(1)))).into()
    }

    /// The caller's rows, from `values` that have this many `columns` for each place in turn.
    pub(super) fn restored(&self, values: Vec<f64>, columns: usize) -> Vec<f64> {
        let Some(rows) = &self.rows else {
            return values;
        };
        let mut restored = vec![0.0; values.len()];
        for (row, values) in rows.iter().zip(values.chunks_exact(columns)) {
            restored[row * columns..][..columns].copy_from_slice(values);
        }
        restored
    }

    pub(super) fn times(&self) -> &[f64] {
        self.x.column(self.column)
    }

    /// The caller's row at a place in the order.
    pub(super) fn row(&self, place: usize) -> usize {
        self.rows.as_ref().map_or(place, |rows| rows[place])
    }

    /// The span that leads to each of these places.
    pub(super) fn spans(&self, places: Range<usize>) -> Spans {
        let times = &self.times()[places.start.saturating_sub(1)..places.end];
        let mut starts = Vec::with_capacity(places.len());
        starts.extend(places.contains(&0).then_some(f64::NEG_INFINITY));
        starts.extend(&times[..times.len().saturating_sub(1)]);
        Spans::new(starts, self.times()[places].to_vec())
    }

    /// The rows of `targets` in order, one after another.
    pub(super) fn arrange<'a>(&self, targets: ArrayView2<'a, f64>) -> Cow<'a, [f64]> {
        if let (None, Some(arranged)) = (&self.rows, targets.to_slice()) {
            return arranged.into();
        }
        let q = targets.ncols();
        let mut out = vec![0.0; targets.len()];
        let tasks = (0..).step_by(TASK).zip(out.chunks_mut(TASK * q));
        parallel::map(
            tasks,
            parallel::work([targets.len(), 50]),
            |(first, out)| {
                for (c, column) in targets.columns().into_iter().enumerate() {
                    for (place, out) in (first..).zip(out.chunks_exact_mut(q)) {
                        out[c] = column[self.row(place)];
                    }
                }
            },
        );
        out.into()
    }
}
