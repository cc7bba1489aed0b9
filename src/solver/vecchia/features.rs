//! The part of the signal that inducing points carry.
//!
//! Each term has its own points Z, with K(Z, Z) = LLᵀ, and the features φ(x) = L⁻¹K(Z, x). A season
//! or a smooth trend is then carried whole by a few, however rough the other terms are.

use std::sync::Arc;

use ndarray::{Array2, ArrayViewMut2, Axis, s};

use super::approximation::Inducing;
use crate::data::points::{Block, Points};
use crate::error::Result;
use crate::kernel::{Covariance, Node};
use crate::numeric::linalg::{self, Lower};
use crate::numeric::parallel::{self, pieces};
use crate::numeric::simd;
use crate::solver::functional::Functionals;

/// The share of its variance that an inducing value has as noise. What that leaves of the signal
/// goes to the neighbours, like all else that the points miss.
const NUGGET: f64 = 1e-11;

/// The sites whose features are computed together.
const TASK: usize = 256;

#[derive(Debug)]
pub(super) struct Features {
    /// Those of the parameters.
    pub(super) values: Vec<f64>,
    terms: Vec<Carried>,
    /// Φᵀ, column-major: a column for each site.
    pub(super) at_sites: Array2<f64>,
}

#[derive(Debug)]
struct Carried {
    term: Node,
    points: Arc<Points>,
    /// L.
    factor: Lower,
}

impl Features {
    pub(super) fn new(prior: &Covariance, inducing: &[Inducing], sites: &Points) -> Result<Self> {
        let signal = &prior.expression.signal;
        let carried = |Inducing { term, points }: &Inducing| {
            let term = signal.terms()[*term].clone();
            let mut nuggets = prior.part(&term).variances(points.all());
            simd::scale(&mut nuggets, NUGGET);
            let mut factor = Lower::zeros(points.rows());
            (prior.part(&term)).fill_lower(points.all(), &nuggets, &mut factor);
            factor.cholesky()?;
            Ok(Carried {
                term,
                points: points.clone(),
                factor,
            })
        };
        let mut features = Self {
            values: prior.values.clone(),
            terms: inducing.iter().map(carried).collect::<Result<_>>()?,
            at_sites: Array2::default((0, 0)),
        };
        let rank = features.rank();
        let mut at_sites = linalg::matrix(rank, sites.rows());
        let tasks = pieces(0..sites.rows(), TASK).zip(at_sites.axis_chunks_iter_mut(Axis(1), TASK));
        let work = parallel::work([sites.rows(), rank, rank + 100]);
        parallel::map(tasks, work, |(rows, out)| {
            features.write(prior, Functionals::values(signal, sites.block(rows)), out);
        });
        features.at_sites = at_sites;
        Ok(features)
    }

    /// The number of features.
    pub(super) fn rank(&self) -> usize {
        self.terms.iter().map(|term| term.points.rows()).sum()
    }

    /// φ at one `site`.
    pub(super) fn at(&self, site: u32) -> &[f64] {
        linalg::column(&self.at_sites, site as usize)
    }

    /// The covariance of w with each of the `functionals`, as a column for each.
    pub(super) fn of(&self, prior: &Covariance, functionals: Functionals) -> Array2<f64> {
        let mut features = linalg::matrix(self.rank(), functionals.count());
        self.write(prior, functionals, features.view_mut());
        features
    }

    fn write(&self, prior: &Covariance, functionals: Functionals, mut out: ArrayViewMut2<f64>) {
        for carried in &self.terms {
            let part = functionals.part.through(&carried.term.span());
            let mut own = (functionals.of(&part)).covariances(prior, carried.points.all());
            carried.factor.solve(own.view_mut());
            let (mut first, rest) = out.split_at(Axis(0), own.nrows());
            first.assign(&own);
            out = rest;
        }
    }

    /// The gradient of weightsᵀφ at each point of `x`, which has a column of `weights`.
    pub(super) fn gradient(
        &self,
        prior: &Covariance,
        x: Block,
        weights: &Array2<f64>,
    ) -> Array2<f64> {
        let mut gradient = linalg::matrix(x.rows(), x.columns());
        let mut first = 0;
        for carried in &self.terms {
            let count = carried.points.rows();
            let mut own = linalg::copied(weights.slice(s![first..first + count, ..]));
            carried.factor.solve_transposed(own.view_mut());
            let by_pair = Vec::from_iter(own.iter().copied());
            gradient +=
                &(prior.part(&carried.term)).slopes(x, carried.points.all(), &by_pair, None);
            first += count;
        }
        gradient
    }
}
