//! What "near" means for a kernel.

use crate::kernel::{Block, Constant, Covariance, Node, Role};
use crate::points::{Points, Spread};
use crate::simd;

/// The steps of the lattice in the typical gap between coordinates.
const STEPS_IN_A_GAP: f64 = 1024.0;

/// The most steps across the data, which leaves a step well above rounding.
const MOST_STEPS: f64 = (1_u64 << 40) as f64;

/// Points further out than this many steps are searched for from there.
const FURTHEST: f64 = 1e15;

/// A factor for each column that makes the signal change equally fast along all. The largest is 1,
/// so a kernel with one length scale has the same factors at any values.
pub(super) fn column_scales(covariance: &Covariance, x: &Points) -> Vec<f64> {
    let signal = &covariance.expression.signal;
    let mut scales = inverse_lengths(covariance, signal, x).1;
    // Along a column without a length, such as a linear kernel's, the span stands in for one.
    let spread = Spread::new(x);
    for leaf in signal.leaves() {
        for &c in &leaf.columns {
            if scales[c] == 0.0 && leaf.downcast::<Constant>().is_none() {
                scales[c] = spread.extent(&[c]).map_or(0.0, |e| e.span.recip());
            }
        }
    }
    let largest = scales.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
    let relative = |scale: f64| {
        if scale < largest {
            scale / largest
        } else {
            1.0
        }
    };
    scales.into_iter().map(relative).collect()
}

/// The variance v of `node`, and its 1/l along each column. These combine as the variance of the
/// slope does: 1/l² adds over a product, and v/l² over a sum.
fn inverse_lengths(covariance: &Covariance, node: &Node, x: &Points) -> (f64, Vec<f64>) {
    let mut scales = vec![0.0_f64; x.columns()];
    let nodes = match node {
        Node::Leaf(leaf) => {
            for index in leaf.parameters.clone() {
                let parameter = &covariance.expression.parameters[index];
                if matches!(parameter.role, Role::Length | Role::Period) {
                    let own = parameter.column.as_ref().map(std::slice::from_ref);
                    for &c in own.unwrap_or(&leaf.columns) {
                        scales[c] = scales[c].hypot(covariance.values[index].recip());
                    }
                }
            }
            let variances = covariance.part(node).variances(x.all());
            return (simd::mean(&variances), scales);
        }
        Node::Sum(nodes) | Node::Product(nodes) => nodes,
    };
    let of_part = |node| inverse_lengths(covariance, node, x);
    let parts = Vec::from_iter(nodes.iter().map(of_part));
    let variances = parts.iter().map(|part| part.0);
    let is_sum = matches!(node, Node::Sum(_));
    let total: f64 = if is_sum {
        variances.sum()
    } else {
        variances.product()
    };
    for (variance, part) in &parts {
        let share = if is_sum && total > 0.0 {
            variance / total
        } else {
            1.0
        };
        for (scale, part) in scales.iter_mut().zip(part) {
            *scale = scale.hypot(share.sqrt() * part);
        }
    }
    (total, scales)
}

/// Scaled coordinates, rounded to whole steps far finer than the points' spacing. Distances that
/// are equal, as on a grid, then stay equal in any units.
#[derive(Debug)]
pub(super) struct Lattice {
    /// Each column that matters, its origin, and its steps to the unit.
    axes: Vec<(usize, f64, f64)>,
}

impl Lattice {
    pub(super) fn new(x: &Points, scales: &[f64]) -> Self {
        let spread = Spread::new(x);
        let columns = (0..x.columns()).filter(|&c| scales[c] > 0.0);
        let extents = Vec::from_iter(columns.filter_map(|c| Some((c, spread.extent(&[c])?))));
        let (mut gap, mut span) = (f64::MAX, 0.0_f64);
        for &(c, extent) in &extents {
            gap = gap.min(extent.gap * scales[c]);
            span = span.max(extent.span * scales[c]);
        }
        let step = (gap / STEPS_IN_A_GAP).max(span / MOST_STEPS);
        let axis = |&(c, _): &(usize, _)| {
            let least = x.column(c).iter().copied().fold(f64::MAX, f64::min);
            (c, least, (scales[c] / step).min(f64::MAX))
        };
        Self {
            axes: extents.iter().map(axis).collect(),
        }
    }

    /// The places of `x`, with one column of zeros if no column matters.
    pub(super) fn places(&self, x: Block) -> Points {
        let mut places = Vec::with_capacity(x.rows() * self.axes.len());
        for &(c, origin, steps) in &self.axes {
            let place = |x: &f64| ((x - origin) * steps).round().clamp(-FURTHEST, FURTHEST);
            places.extend(x.column(c).iter().map(place));
        }
        let columns = self.axes.len().max(1);
        places.resize(x.rows() * columns, 0.0);
        Points::from_columns(places, columns)
    }
}
