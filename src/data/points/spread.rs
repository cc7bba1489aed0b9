//! How far points reach and how close they lie: the scales behind every automatic length.

use crate::numeric::parallel;
use std::sync::OnceLock;

use super::Points;
use crate::numeric::simd;
use crate::numeric::slices::{self, median};

/// The points whose nearest neighbours stand for everyone's.
const PROBES: usize = 33;

/// The scales of a set of points along one column, or along several together. All are positive.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Extent {
    /// The diagonal of the bounding box.
    pub(crate) span: f64,
    /// The root mean square distance from the centre.
    pub(crate) deviation: f64,
    /// The median gap between a column's distinct values, in the column where that is least.
    pub(crate) gap: f64,
}

/// What has been measured of some points, which keep it since it takes sorting.
#[derive(Debug, Clone, Default)]
pub(super) struct Measures {
    extents: OnceLock<Vec<Option<Extent>>>,
    order: OnceLock<Vec<usize>>,
}

/// Equal points measure the same, whether or not they have been measured yet.
impl PartialEq for Measures {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

/// The value in `cell`. It is made outside the lock, since a thread that waits on the pool takes up
/// other tasks, which may ask for it too.
fn kept<T>(cell: &OnceLock<T>, make: impl FnOnce() -> T) -> &T {
    cell.get().unwrap_or_else(|| {
        let value = make();
        cell.get_or_init(|| value)
    })
}

/// Measures points on demand, since a model whose lengths are all given needs none of it. Nothing
/// here depends on the order of the rows.
#[derive(Debug)]
pub(crate) struct Spread<'a> {
    points: &'a Points,
}

impl<'a> Spread<'a> {
    pub(crate) fn new(points: &'a Points) -> Self {
        Self { points }
    }

    /// The extent of `columns` together, or none if they are all constant.
    pub(crate) fn extent(&self, columns: &[usize]) -> Option<Extent> {
        let each = columns.iter().filter_map(|&c| self.column(c));
        each.reduce(|a, b| Extent {
            span: a.span.hypot(b.span),
            deviation: a.deviation.hypot(b.deviation),
            gap: a.gap.min(b.gap),
        })
    }

    /// Those of `columns` that are not constant.
    pub(crate) fn varying(&self, columns: &[usize]) -> Vec<usize> {
        let varies = |&c: &usize| self.column(c).is_some();
        columns.iter().copied().filter(varies).collect()
    }

    /// Each column that varies, with its standard deviation.
    pub(crate) fn deviations(&self) -> Vec<(usize, f64)> {
        (0..self.points.columns())
            .filter_map(|c| Some((c, self.column(c)?.deviation)))
            .collect()
    }

    /// The [`diagonal_order`] in those units.
    pub(crate) fn order(&self) -> &'a [usize] {
        let order = || diagonal_order(self.points, &self.deviations());
        kept::<Vec<_>>(&self.points.measures.order, order)
    }

    /// The typical distance from a point to the nearest different one, with each listed column
    /// measured in its own unit. The columns must vary.
    pub(crate) fn spacing(&self, units: &[(usize, f64)]) -> f64 {
        if let [(column, unit)] = *units {
            return self.column(column).map_or(1.0, |extent| extent.gap / unit);
        }
        let order = diagonal_order(self.points, units);
        let probes = order.len().min(PROBES);
        let nearest = |probe: usize| {
            let row = order[(2 * probe + 1) * order.len() / (2 * probes)];
            let squares = self.points.squared_distances(row, units);
            let different = squares.into_iter().filter(|&square| square > 0.0);
            different.fold(f64::MAX, f64::min).sqrt()
        };
        median(parallel::map(
            0..probes,
            parallel::work([probes, order.len(), 20]),
            nearest,
        ))
    }

    fn column(&self, column: usize) -> Option<Extent> {
        let points = self.points;
        let work = parallel::work([points.rows(), points.columns(), 100]);
        let extents = || parallel::map(0..points.columns(), work, |c| measure(points.column(c)));
        kept(&points.measures.extents, extents)[column]
    }
}

/// The rows in order along a line oblique to every listed column, each measured in its own unit.
/// Rows evenly spaced in this order are spread over the data however those were sorted.
pub(crate) fn diagonal_order(points: &Points, units: &[(usize, f64)]) -> Vec<usize> {
    let mut keys = vec![0.0; points.rows()];
    for (k, &(column, unit)) in units.iter().enumerate() {
        let values = points.column(column);
        let least = slices::ends(values).0;
        // Irrational slopes keep the points of a lattice apart.
        let slope = 1.0 + (k as f64 * std::f64::consts::LN_2).fract();
        for (key, value) in keys.iter_mut().zip(values) {
            *key += slope * ((value - least) / unit);
        }
    }
    slices::order(keys)
}

fn measure(values: &[f64]) -> Option<Extent> {
    let mut sorted = slices::sorted(values);
    let least = *sorted.first()?;
    let greatest = *sorted.last()?;
    let span = greatest - least;
    // Values that differ only by rounding, such as 0.1 + 0.2 and 0.3, are one value.
    let rounding = (f64::EPSILON * least.abs().max(greatest.abs())).max(f64::MIN_POSITIVE);
    if span <= rounding {
        return None;
    }
    let gaps = crate::numeric::slices::gaps(&sorted);
    let gaps: Vec<f64> = gaps.filter(|&gap| gap > rounding).collect();
    let gap = if gaps.is_empty() { span } else { median(gaps) };
    sorted.iter_mut().for_each(|x| *x = (*x - least) / span);
    Some(Extent {
        span,
        deviation: span * simd::variance(&sorted).sqrt(),
        gap,
    })
}
