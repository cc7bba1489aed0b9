//! The covariances of a function's values and slopes (Rasmussen and Williams, section 9.4).
//!
//! A point here has one more column, its order: 0 for the value, and c + 1 for the slope along
//! column c.

use std::ops::Range;

use super::built_in::radial_of;
use super::contract::{Gradient, Kernel};
use super::covariance::{Covariance, Jitter};
use super::node::{Leaf, Node};
use super::tape::{LEFT, RIGHT, Tape};
use crate::data::points::{Block, Pairs};
use crate::error::{Error, Result};
use crate::numeric::simd;
use crate::parameter::Parameter;

/// A kernel on points with an order.
struct Derived(Node);

/// Pairs whose points have the same two orders.
struct Patch<'a> {
    pairs: Pairs<'a>,
    /// The left-hand rows, and the runs of them in the whole tile.
    rows: Range<usize>,
    runs: Range<usize>,
    stride: usize,
    /// The column of each side's slope.
    moved: [Option<usize>; 2],
}

impl<'a> Patch<'a> {
    fn all(pairs: Pairs<'a>) -> Vec<Self> {
        let left = pairs.left();
        let right = pairs.right();
        let a = left.column(pairs.columns() - 1);
        let b = right.column(pairs.columns() - 1);
        let patch = |make: fn(Block<'a>, Block<'a>) -> Pairs<'a>,
                     rows: Range<usize>,
                     others: Range<usize>| Self {
            pairs: make(left.slice(rows.clone()), right.slice(others.clone())),
            moved: [a[rows.start], b[others.start]].map(|order| (order as usize).checked_sub(1)),
            runs: if pairs.is_zipped() { 0..1 } else { others },
            stride: left.rows(),
            rows,
        };
        if pairs.is_zipped() {
            return alike(&[a, b])
                .into_iter()
                .map(|rows| patch(Pairs::zipped, rows.clone(), rows))
                .collect();
        }
        let others = alike(&[b]);
        let band = |rows: Range<usize>| {
            others
                .iter()
                .map(move |others| patch(Pairs::grid, rows.clone(), others.clone()))
        };
        alike(&[a]).into_iter().flat_map(band).collect()
    }

    /// Where each run of its pairs is in the whole tile.
    fn places(&self) -> impl Iterator<Item = Range<usize>> {
        self.runs
            .clone()
            .map(|j| j * self.stride + self.rows.start..j * self.stride + self.rows.end)
    }

    /// The place of its covariances in a jet.
    fn place(&self) -> usize {
        place_in_jet(self.moved)
    }

    fn covariances(&self, node: &Node, values: &[f64]) -> Vec<f64> {
        let mut out = vec![0.0; self.pairs.count()];
        differentiate(node, values, self.pairs, self.moved, &mut out);
        out
    }
}

/// The place in a jet of the derivative along the columns that are `moved` on either side.
fn place_in_jet([left, right]: [Option<usize>; 2]) -> usize {
    left.map_or(0, |_| LEFT) | right.map_or(0, |_| RIGHT)
}

/// Writes that derivative of k for each pair, or NaN if k has none.
fn differentiate(
    node: &Node,
    values: &[f64],
    pairs: Pairs,
    moved: [Option<usize>; 2],
    out: &mut [f64],
) {
    if moved == [None; 2] {
        return node.covariance(values, pairs, out);
    }
    let tape = Tape::default();
    match node.jet(&tape, values, pairs, moved) {
        Some(jet) => tape.read(jet.index, place_in_jet(moved), out),
        None => out.fill(f64::NAN),
    }
}

/// The same without a tape, which would cost more than the solves for a few points, if `node` is a sum of kernels of
/// distance and the right-hand point moves. With u = Δ/l in that column, the derivative by that point is −2v·c′·u/l,
/// and that by both is −(2c′ + 4c″·u²)·v/l².
fn of_distance(
    node: &Node,
    values: &[f64],
    pairs: Pairs,
    moved: [Option<usize>; 2],
    out: &mut [f64],
) -> Option<()> {
    if let Node::Sum(terms) = node {
        out.fill(0.0);
        let mut own = vec![0.0; out.len()];
        for term in terms {
            of_distance(term, values, pairs, moved, &mut own)?;
            simd::add_scaled(out, 1.0, &own);
        }
        return Some(());
    }
    let (Node::Leaf(leaf), [left, Some(column)]) = (node, moved) else {
        return None;
    };
    let kernel =
        radial_of(&*leaf.kernel)?.scaled(&values[leaf.parameters.clone()], leaf.columns.len())?;
    let axis = leaf
        .columns
        .iter()
        .position(|&c| c == column && left.is_none_or(|left| left == c))?;
    let stored = [pairs.left(), pairs.right()].map(|side| side.stored(&leaf.columns));
    let pairs = pairs.showing(&stored[0], &stored[1]);
    simd::squared_distances(&pairs, &kernel.scales, out);
    let [_, first, second, _] = kernel.profile.derivatives(&kernel.shape, out)?;
    let scale = kernel.scales[axis];
    simd::differences(&pairs, axis, scale, out);
    for ((u, first), second) in out.iter_mut().zip(first).zip(second) {
        let of_profile = match left {
            None => 2.0 * first * *u,
            Some(_) => (2.0 * first + 4.0 * second * *u * *u) * scale,
        };
        *u = -kernel.variance * scale * of_profile;
    }
    Some(())
}

/// One such derivative, on plain points. It serves predictions, and so has no gradient.
struct Differentiated {
    node: Node,
    moved: [Option<usize>; 2],
}

impl Kernel for Differentiated {
    fn name(&self) -> &str {
        "differentiated"
    }

    fn parameters(&self, _columns: usize) -> Result<Vec<Parameter>> {
        Ok(Vec::new())
    }

    fn covariance(&self, values: &[f64], pairs: Pairs, out: &mut [f64]) {
        if of_distance(&self.node, values, pairs, self.moved, out).is_none() {
            differentiate(&self.node, values, pairs, self.moved, out);
        }
    }

    fn gradient(&self, _: &[f64], _: Pairs, _: &[f64], gradient: Gradient) {
        gradient.parameters.fill(f64::NAN);
    }
}

/// The stretches of rows over which none of `columns` changes.
fn alike(columns: &[&[f64]]) -> Vec<Range<usize>> {
    let n = columns[0].len();
    let mut start = 0;
    let ends =
        (1..=n).filter(|&i| i == n || columns.iter().any(|column| column[i] != column[i - 1]));
    ends.map(|end| std::mem::replace(&mut start, end)..end)
        .collect()
}

impl Kernel for Derived {
    fn name(&self) -> &str {
        "derived"
    }

    fn parameters(&self, _columns: usize) -> Result<Vec<Parameter>> {
        Ok(Vec::new())
    }

    fn covariance(&self, values: &[f64], pairs: Pairs, out: &mut [f64]) {
        for patch in Patch::all(pairs) {
            let own = patch.covariances(&self.0, values);
            for (place, run) in patch.places().zip(own.chunks(patch.rows.len())) {
                out[place].copy_from_slice(run);
            }
        }
    }

    /// By input it is for values alone, and only that is asked for then.
    fn gradient(&self, values: &[f64], pairs: Pairs, weights: &[f64], mut gradient: Gradient) {
        for mut patch in Patch::all(pairs) {
            let weights = Vec::from_iter(patch.places().map(|place| &weights[place])).concat();
            let mut to = gradient.rows(patch.rows.clone());
            let tape = Tape::recorded();
            if to.wants_inputs() {
                for c in 0..pairs.columns() - 1 {
                    patch.moved[0] = Some(c);
                    let totals = to.input(c).expect("inputs are wanted");
                    simd::add_by_left(totals, 1.0, &weights, &patch.covariances(&self.0, values));
                }
            } else if patch.place() == 0 {
                self.0.gradient(values, patch.pairs, &weights, to);
            } else if let Some(jet) = self.0.jet(&tape, values, patch.pairs, patch.moved) {
                let by_flat = |leaf: usize, weights: &[f64], to: &mut [f64]| {
                    (self.0.only(leaf)).gradient(values, patch.pairs, weights, Gradient::new(to));
                };
                tape.add_gradient(jet.index, patch.place(), &weights, by_flat, to.parameters);
            } else {
                to.parameters.fill(f64::NAN);
            }
        }
    }
}

impl Covariance {
    /// The derivative of `part` along any column that is `moved` on the left and on the right, on
    /// plain points with this many `columns`.
    pub(crate) fn differentiated_part(
        &self,
        part: &Node,
        columns: usize,
        moved: [Option<usize>; 2],
    ) -> Node {
        let node = part.clone();
        Node::unnamed(Differentiated { node, moved }, self.values.len(), columns)
    }

    /// `part` of this kernel, on points with this many `columns` and an order.
    pub(crate) fn derived_part(&self, part: &Node, columns: usize) -> Node {
        Node::unnamed(Derived(part.clone()), self.values.len(), columns + 1)
    }

    /// The same for the whole.
    pub(crate) fn derived(&self, columns: usize) -> Self {
        let signal = self.derived_part(&self.expression.signal, columns);
        let noise = self.derived_part(&self.expression.noise, columns);
        // The floor is in the units of the values.
        Self {
            jitter: Jitter {
                floor: 0.0,
                ..self.jitter
            },
            ..self.of(signal, noise)
        }
    }

    /// The prior variance of the signal's slope along `column` at `point`, and that of its value.
    ///
    /// Fails unless the kernel is twice differentiable, as `purpose` needs.
    pub(crate) fn slope_variance(
        &self,
        point: &[f64],
        column: usize,
        purpose: &str,
    ) -> Result<(f64, f64)> {
        let x = Block::contiguous(point, 1, point.len());
        let moved = [Some(column); 2];
        let signal = &self.expression.signal;
        let pairs = Pairs::zipped(x, x);
        let mut of_slope = [0.0];
        if of_distance(signal, &self.values, pairs, moved, &mut of_slope).is_some() {
            return Ok((of_slope[0], self.signal().variances(x)[0]));
        }
        let tape = Tape::default();
        if let Some(jet) = signal.jet(&tape, &self.values, pairs, moved) {
            tape.read(jet.index, LEFT | RIGHT, &mut of_slope);
            return Ok((of_slope[0], jet.values()[0]));
        }
        let is_rough = |leaf: &&Leaf| {
            signal
                .only(leaf.index)
                .jet(&tape, &self.values, pairs, moved)
                .is_none()
        };
        let name = signal
            .leaves()
            .into_iter()
            .find(is_rough)
            .map_or("", |leaf| &leaf.name);
        Err(Error::unsupported(
            format!(
                "{purpose} needs a twice-differentiable kernel, and `{name}` is not known to be one"
            ),
            "use a smoother one, such as `Matern52` or `Rbf`, or give your own a `jet`",
        ))
    }
}
