//! Whole covariance matrices and their gradients, in tiles that stay in the cache.

use std::ops::Range;

use ndarray::{Array2, ArrayView1, ArrayView2};

use super::contract::Gradient;
use super::node::Node;
use crate::data::points::{Block, Pairs};
use crate::numeric::linalg::{self, Lower};
use crate::numeric::parallel::{self, pieces};
use crate::numeric::simd;

/// The pairs in a tile. A kernel's two or three buffers of this size fit the first-level cache.
const TILE: usize = 2048;

/// The columns in a tile of a triangle. Narrow tiles waste little above the diagonal.
const STRIP: usize = 8;

/// The columns of a triangle in one task.
const BAND: usize = 4 * STRIP;

/// The pairs in one task of a weighted sum.
const TASK: usize = 1 << 16;

/// A kernel with values, on sets of points of any size.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Evaluator<'a> {
    pub(crate) node: &'a Node,
    pub(crate) values: &'a [f64],
}

impl<'a> Evaluator<'a> {
    pub(crate) fn new(node: &'a Node, values: &'a [f64]) -> Self {
        Self { node, values }
    }

    /// k of each pair in one tile.
    pub(crate) fn tile(&self, pairs: Pairs, out: &mut [f64]) {
        self.node.covariance(self.values, pairs, out);
    }

    /// Adds the gradient of Σ w·k over one tile.
    pub(crate) fn contract_tile(&self, pairs: Pairs, weights: &[f64], gradient: Gradient) {
        self.node.gradient(self.values, pairs, weights, gradient);
    }

    /// k(x, x) of each point.
    pub(crate) fn variances(&self, x: Block) -> Vec<f64> {
        let mut out = vec![0.0; x.rows()];
        let tasks = pieces(0..x.rows(), TASK).zip(out.chunks_mut(TASK));
        parallel::map(tasks, self.work(x.rows(), x) / 4, |(rows, out)| {
            for (rows, out) in pieces(rows, TILE).zip(out.chunks_mut(TILE)) {
                let x = x.slice(rows);
                self.tile(Pairs::zipped(x, x), out);
            }
        });
        out
    }

    /// Adds the gradient of Σ wᵢ·k(xᵢ, xᵢ). By input it is for the left-hand x alone, which is
    /// half.
    pub(crate) fn contract_variances(&self, x: Block, weights: &[f64], mut gradient: Gradient) {
        for rows in pieces(0..x.rows(), TILE) {
            let x = x.slice(rows.clone());
            let weights = &weights[rows.clone()];
            self.contract_tile(Pairs::zipped(x, x), weights, gradient.rows(rows));
        }
    }

    /// K(left, right), column-major.
    pub(crate) fn matrix(&self, left: Block, right: Block) -> Array2<f64> {
        let mut matrix = linalg::matrix(left.rows(), right.rows());
        let out = matrix.as_slice_memory_order_mut().expect("contiguous");
        let width = (16 * TILE).div_ceil(left.rows().max(1));
        let work = self.work(out.len(), left);
        let tasks = pieces(0..right.rows(), width).zip(out.chunks_mut(width * left.rows().max(1)));
        parallel::map(tasks, work, |(columns, out)| {
            self.fill(left, right.slice(columns), out);
        });
        matrix
    }

    /// Writes K(left, right) to `out`, column-major, on the calling thread.
    pub(crate) fn fill(&self, left: Block, right: Block, out: &mut [f64]) {
        for (_, pairs, place) in grid_tiles(left, right) {
            self.tile(pairs, &mut out[place]);
        }
    }

    /// Adds the gradient of sum(W ∘ K(left, right)), W being column-major, on the calling thread.
    pub(crate) fn contract(&self, left: Block, right: Block, weights: &[f64], mut to: Gradient) {
        for (rows, pairs, place) in grid_tiles(left, right) {
            self.contract_tile(pairs, &weights[place], to.rows(rows));
        }
    }

    /// The gradient by each point of `x` of sum(W ∘ K(x, others)) + ½·Σ own·k(x, x), as points by
    /// coordinates. W is column-major.
    pub(crate) fn slopes(
        &self,
        x: Block,
        others: Block,
        weights: &[f64],
        own: Option<&[f64]>,
    ) -> Array2<f64> {
        let mut slopes = linalg::matrix(x.rows(), x.columns());
        let mut unused = self.values.to_vec();
        let inputs = slopes.as_slice_memory_order_mut().expect("contiguous");
        let mut totals = Gradient::new(&mut unused).with_inputs(inputs, x.rows());
        self.contract(x, others, weights, totals.reborrow());
        if let Some(own) = own {
            self.contract_variances(x, own, totals);
        }
        slopes
    }

    /// K(x, points)·weights, as rows of `x` by columns of `weights`, without holding the matrix.
    pub(crate) fn weighted_sums(
        &self,
        x: Block,
        points: Block,
        weights: ArrayView2<f64>,
    ) -> Array2<f64> {
        let weights = Vec::from_iter(weights.columns().into_iter().map(|column| column.to_vec()));
        self.by_tasks(x, points, weights.len(), |x| {
            let mut cross = vec![0.0; x.rows() * points.rows()];
            self.fill(points, x, &mut cross);
            Array2::from_shape_fn((x.rows(), weights.len()), |(i, c)| {
                simd::dot(&weights[c], &cross[i * points.rows()..])
            })
        })
    }

    /// wᵀK(x, x)·w, without holding the matrix.
    pub(crate) fn quadratic_form(&self, x: Block, weights: &[f64]) -> f64 {
        let n = x.rows();
        let of_band = |band: Range<usize>| {
            let mut buffer = vec![0.0; TILE];
            let mut total = 0.0;
            for (rows, columns, pairs) in lower_tiles(x, band) {
                let tile = &mut buffer[..pairs.count()];
                self.tile(pairs, tile);
                for (j, column) in columns.zip(tile.chunks_exact(rows.len())) {
                    let below = (j + 1).max(rows.start)..rows.end;
                    let own = j
                        .checked_sub(rows.start)
                        .map_or(0.0, |place| weights[j] * column[place]);
                    total += weights[j]
                        * (own
                            + 2.0
                                * simd::dot(&column[below.start - rows.start..], &weights[below]));
                }
            }
            total
        };
        simd::sum(&parallel::map(
            pieces(0..n, BAND),
            self.work(n.saturating_mul(n) / 2, x),
            of_band,
        ))
    }

    /// The gradient of K(x, points)·weights by each point of `x`, as points by coordinates.
    pub(crate) fn weighted_slopes(
        &self,
        x: Block,
        points: Block,
        weights: ArrayView1<f64>,
    ) -> Array2<f64> {
        self.by_tasks(x, points, x.columns(), |x| {
            let for_each_point = |&w: &f64| std::iter::repeat_n(w, x.rows());
            self.slopes(
                x,
                points,
                &Vec::from_iter(weights.iter().flat_map(for_each_point)),
                None,
            )
        })
    }

    /// Stacks the rows of this many `columns` that `task` gives for pieces of `x`.
    fn by_tasks(
        &self,
        x: Block,
        points: Block,
        columns: usize,
        task: impl Fn(Block) -> Array2<f64> + Sync,
    ) -> Array2<f64> {
        let work = self.work(x.rows().saturating_mul(points.rows()), x);
        let size = TASK.div_ceil(points.rows().max(1)).max(16);
        let parts = parallel::map(pieces(0..x.rows(), size), work, |rows| task(x.slice(rows)));
        linalg::stack_rows(&parts, columns)
    }

    /// Writes the lower triangle of K(x, x) + diag(`noise`).
    pub(crate) fn fill_lower(&self, x: Block, noise: &[f64], lower: &mut Lower) {
        let n = x.rows();
        let stride = lower.stride();
        let tasks = pieces(0..n, BAND).zip(lower.as_mut_slice().chunks_mut(BAND * stride));
        parallel::map(
            tasks,
            self.work(n.saturating_mul(n) / 2, x),
            |(band, out)| {
                let mut buffer = vec![0.0; TILE.min(n * STRIP)];
                for (rows, columns, pairs) in lower_tiles(x, band.clone()) {
                    let tile = &mut buffer[..pairs.count()];
                    self.tile(pairs, tile);
                    for (j, column) in columns.zip(tile.chunks_exact(rows.len())) {
                        out[(j - band.start) * stride..][rows.clone()].copy_from_slice(column);
                    }
                }
                for j in band.clone() {
                    out[(j - band.start) * stride + j] += noise[j];
                }
            },
        );
    }

    /// Adds the gradient by parameter of ½·sum(W ∘ K(x, x)) for a symmetric W, of which
    /// `weights(j, rows, out)` writes a piece of column j on or below the diagonal.
    pub(crate) fn contract_lower(
        &self,
        x: Block,
        weights: impl Fn(usize, Range<usize>, &mut [f64]) + Sync,
        gradient: &mut [f64],
    ) {
        let n = x.rows();
        let count = gradient.len();
        let parts = parallel::map(
            pieces(0..n, BAND),
            self.work(n.saturating_mul(n), x),
            |band| {
                let mut buffer = vec![0.0; TILE.min(n * STRIP)];
                let mut part = vec![0.0; count];
                for (rows, columns, pairs) in lower_tiles(x, band) {
                    let tile = &mut buffer[..pairs.count()];
                    for (j, column) in columns.zip(tile.chunks_exact_mut(rows.len())) {
                        let (above, below) = column.split_at_mut(j.saturating_sub(rows.start));
                        above.fill(0.0);
                        weights(j, j.max(rows.start)..rows.end, below);
                        if j >= rows.start {
                            below[0] *= 0.5;
                        }
                    }
                    self.contract_tile(pairs, tile, Gradient::new(&mut part));
                }
                part
            },
        );
        for part in parts {
            simd::add_scaled(gradient, 1.0, &part);
        }
    }

    /// The rough cost of this many pairs, in the operations of a matrix product.
    pub(crate) fn work(&self, pairs: usize, x: Block) -> usize {
        pairs.saturating_mul(self.node.size() * (60 + 8 * x.columns()))
    }
}

/// The tiles of a column-major grid, each contiguous in it: their rows, pairs and place.
fn grid_tiles<'b>(
    left: Block<'b>,
    right: Block<'b>,
) -> impl Iterator<Item = (Range<usize>, Pairs<'b>, Range<usize>)> {
    let n = left.rows();
    pieces(0..right.rows(), (TILE / n.max(1)).max(1)).flat_map(move |columns| {
        pieces(0..n, TILE).map(move |rows| {
            let pairs = Pairs::grid(left.slice(rows.clone()), right.slice(columns.clone()));
            let start = columns.start * n + rows.start;
            (rows, pairs, start..start + pairs.count())
        })
    })
}

/// The tiles that cover a band of columns from the diagonal down: their rows, columns and pairs.
fn lower_tiles(
    x: Block<'_>,
    band: Range<usize>,
) -> impl Iterator<Item = (Range<usize>, Range<usize>, Pairs<'_>)> {
    pieces(band, STRIP).flat_map(move |columns| {
        pieces(columns.start..x.rows(), TILE / STRIP).map(move |rows| {
            let pairs = Pairs::grid(x.slice(rows.clone()), x.slice(columns.clone()));
            (rows, columns.clone(), pairs)
        })
    })
}
