//! Vecchia's approximation as a matrix: K⁻¹ ≈ UUᵀ, with a sparse column u/√d of U for each site.

use std::borrow::Cow;

use ndarray::Array2;

use super::batch::{Batch, Observed};
use super::graph::{Graph, SHARD};
use crate::error::Result;
use crate::kernel::Covariance;
use crate::numeric::linalg::{self, Lower};
use crate::numeric::{parallel, simd, slices};
use crate::solver::Design;

/// The parts of a product with K⁻¹, each of which sums into a vector of its own.
const SHARES: usize = 4;

/// U, on a graph.
#[derive(Debug)]
pub(super) struct Factor<'a> {
    graph: &'a Graph,
    sets: &'a [u32],
    numbers: Cow<'a, Weights>,
}

/// The numbers of U.
#[derive(Debug, Clone)]
pub(super) struct Weights {
    /// The Cholesky factor of the head's covariance, whose inverse transpose is the head's part of
    /// U.
    head: Lower,
    /// One for each member of each conditioning set.
    members: Vec<f64>,
}

/// Krigs the site of each of the conditioning `sets` from rows with this `noise` of their own, and
/// has `keep` write this `many` numbers for each from its lane of a batch.
pub(super) fn krige_each(
    graph: &Graph,
    sets: &[u32],
    covariance: &Covariance,
    noise: Option<&[f64]>,
    many: usize,
    keep: impl Fn(&Batch, usize, &mut [f64]) + Sync,
) -> Result<Vec<f64>> {
    let x = graph.x.all();
    let size = graph.size;
    let variances = Design::new(&graph.x, noise).variances(covariance);
    let observed = Observed {
        x,
        variances: &variances,
    };
    let mut kept = vec![0.0; sets.len() / size * many];
    let shards = sets.chunks(SHARD * size).zip(kept.chunks_mut(SHARD * many));
    let work = x.rows().saturating_mul(Batch::work(size));
    let done = parallel::map(shards, work, |(shard, kept)| {
        let mut batch = Batch::new(size, x.columns());
        let batches = shard.chunks(batch.width * size);
        for (sets, kept) in batches.zip(kept.chunks_mut(batch.width * many)) {
            batch.krige_members(covariance.signal(), observed, sets)?;
            for (lane, kept) in kept.chunks_mut(many).enumerate() {
                keep(&batch, lane, kept);
            }
        }
        Ok(())
    });
    done.into_iter().collect::<Result<()>>()?;
    Ok(kept)
}

impl Weights {
    /// For the `sets` of `graph` in any order, under `covariance` and the rows' own `noise`.
    pub(super) fn new(
        graph: &Graph,
        sets: &[u32],
        covariance: &Covariance,
        noise: Option<&[f64]>,
    ) -> Result<Self> {
        let first = graph.x.select(&graph.head);
        let own = noise.map(|noise| slices::select(noise, &graph.head));
        let head_noise = covariance.row_noise(first.all(), own.as_deref());
        let mut head = Lower::zeros(graph.size);
        covariance
            .signal()
            .fill_lower(first.all(), &head_noise, &mut head);
        head.cholesky()?;
        let column = |batch: &Batch, lane: usize, out: &mut [f64]| {
            let scale = batch.variances()[lane].sqrt().recip();
            for (out, u) in out.iter_mut().zip(batch.weights(lane)) {
                *out = scale * u;
            }
        };
        let members = krige_each(graph, sets, covariance, noise, graph.size, column)?;
        Ok(Self { head, members })
    }

    /// On the `graph` and `sets` that they were made for.
    pub(super) fn on<'a>(&'a self, graph: &'a Graph, sets: &'a [u32]) -> Factor<'a> {
        Factor {
            graph,
            sets,
            numbers: Cow::Borrowed(self),
        }
    }
}

impl<'a> Factor<'a> {
    /// As [`Weights::new`], for numbers that need not outlive it.
    pub(super) fn new(
        graph: &'a Graph,
        sets: &'a [u32],
        covariance: &Covariance,
        noise: Option<&[f64]>,
    ) -> Result<Self> {
        Ok(Self {
            graph,
            sets,
            numbers: Cow::Owned(Weights::new(graph, sets, covariance, noise)?),
        })
    }

    /// Each conditioning set's members and their weights.
    fn columns(&self) -> impl DoubleEndedIterator<Item = (&[u32], &[f64])> {
        let size = self.graph.size;
        self.sets
            .chunks_exact(size)
            .zip(self.numbers.members.chunks_exact(size))
    }

    /// Replaces the head's part of `v` by what `change` makes of it.
    fn on_head(&self, v: &mut [f64], change: impl Fn(&Lower, &mut Array2<f64>)) {
        let sites = &self.graph.head;
        let mut part = Array2::from_shape_fn((sites.len(), 1), |(k, _)| v[sites[k]]);
        change(&self.numbers.head, &mut part);
        for (&site, value) in sites.iter().zip(part) {
            v[site] = value;
        }
    }

    /// The elements of U that are held, outside the head.
    pub(super) fn elements(&self) -> usize {
        self.sets.len()
    }

    pub(super) fn log_determinant(&self) -> f64 {
        let own = self
            .columns()
            .map(|(_, weights)| weights[weights.len() - 1].ln());
        self.numbers.head.log_determinant() - 2.0 * own.sum::<f64>()
    }

    /// K⁻¹v.
    pub(super) fn solve(&self, v: &[f64]) -> Vec<f64> {
        let mut out = vec![0.0; v.len()];
        self.graph.head.iter().for_each(|&site| out[site] = v[site]);
        self.on_head(&mut out, |head, part| {
            head.solve(part.view_mut());
            head.solve_transposed(part.view_mut());
        });
        let size = self.graph.size;
        let share = v.len().div_ceil(SHARES) * size;
        let shares = self
            .sets
            .chunks(share)
            .zip(self.numbers.members.chunks(share));
        let work = parallel::work([self.sets.len(), 20]);
        let sums = parallel::map(shares, work, |(sets, weights)| {
            let mut sum = vec![0.0; v.len()];
            for (members, weights) in sets.chunks_exact(size).zip(weights.chunks_exact(size)) {
                scatter(&mut sum, gather(v, members, weights), members, weights);
            }
            sum
        });
        for sum in sums {
            simd::add_scaled(&mut out, 1.0, &sum);
        }
        out
    }

    /// The diagonal of K⁻¹.
    pub(super) fn precisions(&self) -> Vec<f64> {
        let mut out = vec![0.0; self.graph.x.rows()];
        let mut head = self.numbers.head.clone();
        head.invert();
        for (&site, own) in self.graph.head.iter().zip(head.diagonal()) {
            out[site] = own;
        }
        for (&site, weight) in self.sets.iter().zip(&self.numbers.members) {
            out[site as usize] += weight * weight;
        }
        out
    }

    /// Kv, by two substitutions. The conditioning sets must run from the earliest to the latest.
    pub(super) fn multiply(&self, v: &[f64]) -> Vec<f64> {
        let mut v = v.to_vec();
        let last = self.graph.size - 1;
        for (members, weights) in self.columns().rev() {
            let own = v[members[last] as usize] / weights[last];
            v[members[last] as usize] = own;
            scatter(&mut v, -own, &members[..last], weights);
        }
        self.on_head(&mut v, |head, part| {
            let root = Array2::from_shape_fn((head.size(), head.size()), |(i, j)| {
                if i >= j { head[(i, j)] } else { 0.0 }
            });
            *part = linalg::product(root.view(), linalg::product(root.t(), part.view()).view());
        });
        for (members, weights) in self.columns() {
            let site = members[last] as usize;
            v[site] = (v[site] - gather(&v, &members[..last], weights)) / weights[last];
        }
        v
    }
}

/// Σ weight·v\[member\].
fn gather(v: &[f64], members: &[u32], weights: &[f64]) -> f64 {
    // Two sums take turns, so that neither waits for its last addition.
    let add =
        |(a, b): (f64, f64), (&member, weight): (&u32, &f64)| (b, a + weight * v[member as usize]);
    let (a, b) = members.iter().zip(weights).fold((0.0, 0.0), add);
    a + b
}

/// v\[member\] += factor·weight.
fn scatter(v: &mut [f64], factor: f64, members: &[u32], weights: &[f64]) {
    for (&member, weight) in members.iter().zip(weights) {
        v[member as usize] += factor * weight;
    }
}
