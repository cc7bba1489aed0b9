//! The covariances of one point with many, and their gradient by that point, in buffers that are kept.

use super::built_in::radial_of;
use super::contract::Gradient;
use super::node::Node;
use super::radial::Scaled;
use super::tiles::Evaluator;
use crate::data::points::{Block, Pairs};
use crate::numeric::simd;

/// A kernel with values, and room for a fixed number of other points.
#[derive(Clone)]
pub(crate) struct AtPoint {
    form: Form,
    /// With each of the others, at the latest point.
    covariances: Vec<f64>,
    /// Room for the weights that this node hands on.
    weights: Vec<f64>,
}

#[derive(Clone)]
enum Form {
    Radial(OfDistance),
    Other(OfAnyKernel),
    Sum(Vec<AtPoint>),
    Product(Vec<AtPoint>),
}

/// k = v·c(r²), whose gradient by the point p is 2v·c′·(p − x)/l².
#[derive(Clone)]
struct OfDistance {
    kernel: Scaled,
    columns: Vec<usize>,
    /// 2v for each of the others, and that times c′.
    factors: Vec<f64>,
    slopes: Vec<f64>,
}

/// A kernel's gradient is by its left-hand points. So the point is paired with each of the others as a copy of its
/// own, which keeps the kernel's loops long.
#[derive(Clone)]
struct OfAnyKernel {
    node: Node,
    values: Vec<f64>,
    copies: Vec<f64>,
    by_copies: Vec<f64>,
    by_parameters: Vec<f64>,
}

impl AtPoint {
    /// That of a `kernel`, for so many `others` with this many `columns`.
    pub(crate) fn new(kernel: Evaluator, others: usize, columns: usize) -> Self {
        let each = |nodes: &[Node]| {
            let part = |node| Self::new(Evaluator::new(node, kernel.values), others, columns);
            nodes.iter().map(part).collect()
        };
        let form = match kernel.node {
            Node::Sum(terms) => Form::Sum(each(terms)),
            Node::Product(factors) => Form::Product(each(factors)),
            Node::Leaf(leaf) => {
                let values = &kernel.values[leaf.parameters.clone()];
                match radial_of(&*leaf.kernel)
                    .and_then(|radial| radial.scaled(values, leaf.columns.len()))
                {
                    Some(kernel) => Form::Radial(OfDistance {
                        columns: leaf.columns.clone(),
                        factors: vec![2.0 * kernel.variance; others],
                        slopes: vec![0.0; others],
                        kernel,
                    }),
                    None => {
                        let coordinates = others * columns * usize::from(leaf.reads_columns());
                        Form::Other(OfAnyKernel {
                            node: kernel.node.clone(),
                            values: kernel.values.to_vec(),
                            copies: vec![0.0; coordinates],
                            by_copies: vec![0.0; coordinates],
                            by_parameters: kernel.values.to_vec(),
                        })
                    }
                }
            }
        };
        Self {
            form,
            covariances: vec![0.0; others],
            weights: vec![0.0; others],
        }
    }

    /// The covariances of a `point` with the `others`.
    pub(crate) fn evaluate(&mut self, others: Block, point: &[f64]) -> &[f64] {
        let pairs = Pairs::grid(others, Block::contiguous(point, 1, point.len()));
        let out = &mut self.covariances[..];
        match &mut self.form {
            Form::Radial(own) => {
                let Scaled {
                    profile,
                    variance,
                    scales,
                    shape,
                } = &own.kernel;
                simd::squared_distances(
                    &pairs.showing(&own.columns, &own.columns),
                    scales,
                    &mut own.slopes,
                );
                profile.by_distance(shape, &own.factors, &mut own.slopes, out);
                simd::scale(out, *variance);
            }
            Form::Other(own) => own.node.covariance(&own.values, pairs, out),
            Form::Sum(terms) => {
                out.fill(0.0);
                for term in terms {
                    simd::add_scaled(out, 1.0, term.evaluate(others, point));
                }
            }
            Form::Product(factors) => {
                out.fill(1.0);
                for factor in factors {
                    simd::multiply(out, factor.evaluate(others, point));
                }
            }
        }
        out
    }

    /// **Adds** the gradient of Σ wᵢ·kᵢ by the `point` of the latest [`Self::evaluate`].
    pub(crate) fn add_gradient(
        &mut self,
        others: Block,
        point: &[f64],
        weights: &[f64],
        gradient: &mut [f64],
    ) {
        match &mut self.form {
            Form::Radial(own) => {
                for (&c, scale) in own.columns.iter().zip(&own.kernel.scales) {
                    let sum =
                        simd::weighted_offsets(weights, &own.slopes, others.column(c), point[c]);
                    gradient[c] -= sum * scale * scale;
                }
            }
            Form::Other(own) => own.add_gradient(others, point, weights, gradient),
            Form::Sum(terms) => {
                for term in terms {
                    term.add_gradient(others, point, weights, gradient);
                }
            }
            Form::Product(factors) => {
                for k in 0..factors.len() {
                    self.weights.copy_from_slice(weights);
                    for other in factors[..k].iter().chain(&factors[k + 1..]) {
                        simd::multiply(&mut self.weights, &other.covariances);
                    }
                    factors[k].add_gradient(others, point, &self.weights, gradient);
                }
            }
        }
    }
}

impl OfAnyKernel {
    fn add_gradient(
        &mut self,
        others: Block,
        point: &[f64],
        weights: &[f64],
        gradient: &mut [f64],
    ) {
        if self.copies.is_empty() {
            return;
        }
        let n = others.rows();
        for (column, &coordinate) in self.copies.chunks_mut(n).zip(point) {
            column.fill(coordinate);
        }
        self.by_copies.fill(0.0);
        let pairs = Pairs::zipped(Block::contiguous(&self.copies, n, point.len()), others);
        let totals = Gradient::new(&mut self.by_parameters).with_inputs(&mut self.by_copies, n);
        self.node.gradient(&self.values, pairs, weights, totals);
        for (total, column) in gradient.iter_mut().zip(self.by_copies.chunks(n)) {
            *total += simd::sum(column);
        }
    }
}
