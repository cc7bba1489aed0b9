//! Terms of a kernel that a few inducing points carry whole, such as seasons and smooth trends.

use std::f64::consts::SQRT_2;

use ndarray::Array2;

use super::conditioned::Local;
use super::graph::Graph;
use crate::data::points::Points;
use crate::kernel::{Covariance, Node};
use crate::numeric::linalg::Lower;
use crate::numeric::simd;
use crate::solver::functional::Functionals;
use crate::solver::pivots::Pivots;

/// The candidates for each inducing point that there may be.
const CHOICE: usize = 4;

/// The variance that the points may leave, over that of the noise: where they stop, and the most.
/// The nearest rows of a prediction leave about a hundredth.
const ENOUGH: f64 = 1e-4;
const TOLERABLE: f64 = 5e-3;

/// From this rank on, a term is given up if at the highest it would leave more than `HOPELESS`.
const FIRST_JUDGED: usize = 96;
const HOPELESS: f64 = 100.0 * TOLERABLE;

/// A term as φ(x)ᵀw, with w standard normal and φ = L⁻¹K(Z, x).
#[derive(Debug, Clone)]
pub(super) struct LowRank {
    pub(super) term: Node,
    pub(super) points: Points,
    pub(super) factor: Lower,
}

impl LowRank {
    /// By a pivoted Cholesky factorisation, if at `most` so many of the sites leave little beside
    /// this `noise`.
    pub(super) fn find(local: &Local, term: &Node, noise: f64, most: usize) -> Option<Self> {
        let kernel = local.covariance.part(term);
        let x = candidates(&local.graph, CHOICE * most);
        let size = x.rows();
        let mut pivots = Pivots::new(kernel, &x);
        let rounding = 1e-11 * pivots.variances.iter().fold(0.0, |top, v| v.max(top));
        let mut chosen = Vec::new();
        let mut history = Vec::new();
        let left = loop {
            let variances = &pivots.variances;
            let rank = chosen.len();
            let next = (0..size).max_by(|&a, &b| variances[a].total_cmp(&variances[b]))?;
            let left = simd::sum(variances) / (size - rank).max(1) as f64 / noise;
            history.push(left);
            if rank == most
                || variances[next] <= rounding
                || (left < ENOUGH && variances[next] < TOLERABLE * noise)
            {
                break left;
            }
            // Rough terms fall as a power of the rank, so it soon shows if they will not do.
            let doublings = (most as f64 / rank as f64).log2();
            if rank >= FIRST_JUDGED && left * (left / history[rank / 2]).powf(doublings) > HOPELESS
            {
                return None;
            }
            pivots.take(next);
            chosen.push(next);
        };
        (left <= TOLERABLE && !chosen.is_empty()).then(|| Self {
            term: term.clone(),
            points: x.select(&chosen),
            factor: Lower::from_fn(chosen.len(), |i, j| pivots.columns[j][chosen[i]]),
        })
    }

    /// The covariance of w with each of the `functionals`, as a column for each.
    pub(super) fn features(&self, prior: &Covariance, functionals: Functionals) -> Array2<f64> {
        let own = functionals.part.through(&self.term.span());
        let mut features = functionals.of(&own).covariances(prior, self.points.all());
        self.factor.solve(features.view_mut());
        features
    }
}

/// Up to `count` sites. Half are the earliest, which cover the whole region. The others keep time
/// with no cycle.
fn candidates(graph: &Graph, count: usize) -> Points {
    let n = graph.x.rows();
    let half = count / 2;
    let mut sites = Vec::from_iter(graph.order.iter().take(half).map(|&site| site as usize));
    sites.extend((0..half).map(|k| ((k as f64 * SQRT_2).fract() * n as f64) as usize));
    sites.sort_unstable();
    sites.dedup();
    graph.x.select(&sites)
}
