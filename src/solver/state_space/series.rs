//! Points in order along one column.

use std::ops::Range;
use std::sync::Arc;

use ndarray::ArrayView2;

use crate::points::Points;
use crate::slices;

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
        (0..values.len())
            .map(|place| values[self.row(place)])
            .collect()
    }

    pub(super) fn times(&self) -> &[f64] {
        self.x.column(self.column)
    }

    /// The caller's row at a place in the order.
    pub(super) fn row(&self, place: usize) -> usize {
        self.rows.as_ref().map_or(place, |rows| rows[place])
    }

    /// The gap before each of these places, and zero before the first of all.
    pub(super) fn gaps(&self, places: Range<usize>) -> Vec<f64> {
        let times = &self.times()[places.start.saturating_sub(1)..places.end];
        let mut gaps = Vec::with_capacity(places.len());
        gaps.extend((places.contains(&0)).then_some(0.0));
        let later = times.get(1..).unwrap_or_default();
        gaps.extend(later.iter().zip(times).map(|(later, time)| later - time));
        gaps
    }

    /// Writes the rows of `targets` in order, one after another.
    pub(super) fn arrange(&self, targets: ArrayView2<f64>, out: &mut Vec<f64>) {
        out.resize(targets.len(), 0.0);
        if let (None, Some(arranged)) = (&self.rows, targets.as_slice()) {
            return out.copy_from_slice(arranged);
        }
        for (c, column) in targets.columns().into_iter().enumerate() {
            for (place, out) in out.chunks_exact_mut(targets.ncols()).enumerate() {
                out[c] = column[self.row(place)];
            }
        }
    }
}
