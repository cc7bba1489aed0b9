//! What "near" means for a kernel.

use std::collections::BTreeSet;

use crate::data::points::{Block, Points, Spread};
use crate::kernel::{Covariance, Frame, Node};
use crate::numeric::simd;
use crate::numeric::slices;

/// The steps of the lattice in the typical gap between coordinates.
const STEPS_IN_A_GAP: f64 = 1024.0;

/// The most steps across the data, which leaves a step well above rounding.
const MOST_STEPS: f64 = (1_u64 << 40) as f64;

/// Points further out than this many steps are searched for from there.
const FURTHEST: f64 = 1e15;

/// The distance under which a kernel's correlations fall about equally in every direction.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Metric {
    /// What each column is multiplied by before distances are measured.
    pub(crate) scales: Vec<f64>,
    /// The columns of each kind of label that only some terms have, and scales that put it first.
    pub(crate) labels: Vec<(Vec<usize>, Vec<f64>)>,
    /// Some columns, and the axes that take their place.
    pub(crate) frame: Option<(Vec<usize>, Frame)>,
}

impl Metric {
    pub(super) fn new(covariance: &Covariance, x: &Points) -> Self {
        let signal = &covariance.expression.signal;
        let spread = Spread::new(x);
        let mut scales = column_scales(covariance, x, &spread);
        let shared = shared_labels(signal);
        let labelled = signal.leaves().into_iter().filter(|leaf| leaf.is_label());
        let mut kinds = Vec::from_iter(labelled.map(|leaf| leaf.columns.clone()));
        // Outputs tell of each other, so near rows are of any, and a share are of a row's own.
        if let Some(outputs) = covariance.expression.outputs {
            scales[outputs.column] = 0.0;
            kinds.push(vec![outputs.column]);
        }
        let with_shared = |columns: Vec<usize>| &shared | &BTreeSet::from_iter(columns);
        let kinds = BTreeSet::from_iter(kinds.into_iter().map(with_shared));
        let view = |labels: BTreeSet<usize>| {
            (
                labels.iter().copied().collect(),
                with_labels_first(&scales, &labels, &spread),
            )
        };
        Self {
            labels: kinds
                .into_iter()
                .filter(|labels| *labels != shared)
                .map(view)
                .collect(),
            frame: main_frame(covariance, x),
            scales: with_labels_first(&scales, &shared, &spread),
        }
    }
}

/// The columns and axes of whichever leaf with axes of its own has the most variance.
fn main_frame(covariance: &Covariance, x: &Points) -> Option<(Vec<usize>, Frame)> {
    let signal = &covariance.expression.signal;
    let framed = signal.leaves().into_iter().filter_map(|leaf| {
        let frame = leaf.frame(&covariance.values)?;
        let part = signal.through_leaf(leaf);
        let variance = simd::sum(&covariance.part(&part).variances(x.all()));
        Some((variance, leaf, frame))
    });
    let (_, leaf, frame) = framed.max_by(|(a, ..), (b, ..)| a.total_cmp(b))?;
    Some((leaf.columns.clone(), frame))
}

/// A factor for each column that makes the signal change equally fast along all.
fn column_scales(covariance: &Covariance, x: &Points, spread: &Spread) -> Vec<f64> {
    let signal = &covariance.expression.signal;
    let mut scales = inverse_lengths(covariance, signal, x).1;
    // Along a column without a length, such as a linear kernel's, the span stands in for one.
    for leaf in signal.leaves() {
        let varies = leaf.metric(&covariance.values).is_some() && !leaf.is_label();
        for &c in &leaf.columns {
            if scales[c] == 0.0 && varies {
                scales[c] = spread.extent(&[c]).map_or(0.0, |e| e.span.recip());
            }
        }
    }
    scales
}

/// The columns along which two points must be equal for `node` to correlate them.
fn shared_labels(node: &Node) -> BTreeSet<usize> {
    match node {
        Node::Leaf(leaf) => leaf
            .columns
            .iter()
            .copied()
            .filter(|_| leaf.is_label())
            .collect(),
        Node::Sum(terms) => terms
            .iter()
            .map(shared_labels)
            .reduce(|a, b| &a & &b)
            .unwrap_or_default(),
        Node::Product(factors) => factors.iter().flat_map(shared_labels).collect(),
    }
}

/// The `scales`, with different `labels` far further apart than anything else. The largest is 1, so
/// a kernel with one length scale has the same ones at any values.
fn with_labels_first(scales: &[f64], labels: &BTreeSet<usize>, spread: &Spread) -> Vec<f64> {
    let mut scales = scales.to_vec();
    let extent = |c: usize| spread.extent(&[c]);
    if !labels.is_empty() {
        let spans = (0..scales.len()).filter_map(|c| Some(extent(c)?.span * scales[c]));
        let far = 100.0 * spans.fold(1.0, f64::hypot);
        labels
            .iter()
            .for_each(|&c| scales[c] = extent(c).map_or(0.0, |extent| far / extent.gap));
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
            for (&c, scale) in leaf
                .columns
                .iter()
                .zip(leaf.metric(&covariance.values).unwrap_or_default())
            {
                scales[c] = scale;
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
    frame: Option<(Vec<usize>, Frame)>,
}

/// The columns of `x`, and then the axes of any `frame`.
fn with_axes(x: Block, frame: &Option<(Vec<usize>, Frame)>) -> Option<Points> {
    let (columns, frame) = frame.as_ref()?;
    let axes = frame.embed(x.showing(&x.stored(columns)));
    let all = (0..x.columns())
        .flat_map(|c| x.column(c))
        .chain(axes.as_slice());
    Some(Points::from_columns(
        all.copied().collect(),
        x.columns() + axes.columns(),
    ))
}

impl Lattice {
    pub(super) fn new(x: &Points, given: &[f64], frame: &Option<(Vec<usize>, Frame)>) -> Self {
        let framed = with_axes(x.all(), frame);
        let mut scales = given.to_vec();
        let x = framed.as_ref().unwrap_or(x);
        if let Some((columns, _)) = frame {
            // A sphere has more axes than columns, all alike.
            scales.extend(
                columns
                    .iter()
                    .cycle()
                    .take(x.columns() - given.len())
                    .map(|&c| given[c]),
            );
            columns.iter().for_each(|&c| scales[c] = 0.0);
        }
        let spread = Spread::new(x);
        let columns = (0..x.columns()).filter(|&c| scales[c] > 0.0);
        let extents = Vec::from_iter(columns.filter_map(|c| Some((c, spread.extent(&[c])?))));
        let mut gap = f64::MAX;
        let mut span = 0.0_f64;
        for &(c, extent) in &extents {
            gap = gap.min(extent.gap * scales[c]);
            span = span.max(extent.span * scales[c]);
        }
        let step = (gap / STEPS_IN_A_GAP).max(span / MOST_STEPS);
        let axis = |&(c, _): &(usize, _)| {
            let least = slices::ends(x.column(c)).0;
            (c, least, (scales[c] / step).min(f64::MAX))
        };
        Self {
            axes: extents.iter().map(axis).collect(),
            frame: frame.clone(),
        }
    }

    /// The places of `x`, with one column of zeros if no column matters.
    pub(super) fn places(&self, x: Block) -> Points {
        let framed = with_axes(x, &self.frame);
        let x = framed.as_ref().map_or(x, Points::all);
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
