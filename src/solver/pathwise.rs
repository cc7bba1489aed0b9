//! Turning a draw g from the prior into one from the posterior (Wilson and others, 2020).
//!
//! By Matheron's rule, g plus the posterior mean for the targets y − g(X) − ε is a draw given y,
//! if ε is a draw of the noise.

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis};
use rand::RngExt;
use rand::rngs::StdRng;
use rand_distr::StandardNormal;

use super::Conditioned;
use crate::kernel::{Block, Covariance, Evaluator, Features};
use crate::linalg::Lower;
use crate::model::Sites;
use crate::parallel::{self, pieces};
use crate::points::Points;
use crate::{Result, linalg, simd};

/// The pairs of points handled in one task.
const TASK: usize = 1 << 16;

/// A draw from the prior, and the source of whatever else must be drawn.
pub(crate) struct Simulation<'a> {
    pub(crate) prior: &'a Features,
    pub(crate) rng: &'a mut StdRng,
}

impl Simulation<'_> {
    /// Independent standard normal numbers.
    pub(super) fn normals(&mut self, count: usize) -> Array1<f64> {
        Array1::from_shape_simple_fn(count, || self.rng.sample(StandardNormal))
    }

    /// g(x) + ε, for `noise` of these variances.
    pub(super) fn readings(&mut self, x: Block, noise: Vec<f64>) -> Array1<f64> {
        self.normals(x.rows()) * Array1::from(noise).sqrt() + Array1::from(self.prior.values(x))
    }

    /// The same at the sites, with all their noise.
    pub(super) fn observe(&mut self, sites: &Sites, covariance: &Covariance) -> Array1<f64> {
        self.readings(sites.x.all(), sites.row_noise(covariance, 0..sites.rows()))
    }
}

/// Y·weights.
pub(super) fn mix(columns: ArrayView2<f64>, weights: ArrayView1<f64>) -> Array1<f64> {
    columns.map_axis(Axis(1), |row| row.dot(&weights))
}

/// What is added to g. It holds no factor.
#[derive(Debug)]
pub(crate) enum Correction {
    /// Σ wᵢ·k(x, zᵢ).
    Kernels { points: Points, weights: Vec<f64> },
    /// The mean for one target column.
    Mean(Box<dyn Conditioned>),
}

impl Correction {
    /// Moves `simulated` readings at `points` to L·`wanted`, with LLᵀ their covariance matrix.
    pub(super) fn between(
        points: &Points,
        factor: &Lower,
        mut simulated: Array1<f64>,
        mut wanted: Array1<f64>,
    ) -> Self {
        factor.solve(simulated.view_mut().insert_axis(Axis(1)));
        wanted -= &simulated;
        factor.solve_transposed(wanted.view_mut().insert_axis(Axis(1)));
        Self::Kernels {
            points: points.clone(),
            weights: wanted.to_vec(),
        }
    }

    pub(crate) fn values(&self, signal: Evaluator, x: Block) -> Result<Vec<f64>> {
        match self {
            Self::Mean(given) => Ok(given.predict(signal.node, x)?.0.into_iter().collect()),
            Self::Kernels { points, weights } => {
                let parts = in_tasks(signal, x, points, |x| {
                    let cross = signal.matrix(points.all(), x);
                    let value = |k: ArrayView1<f64>| {
                        simd::dot(k.as_slice().expect("column-major"), weights)
                    };
                    Vec::from_iter(cross.columns().into_iter().map(value))
                });
                Ok(parts.concat())
            }
        }
    }

    /// The gradient, as points by coordinates.
    pub(crate) fn slopes(&self, signal: Evaluator, x: Block) -> Result<Array2<f64>> {
        match self {
            Self::Mean(given) => given.slopes(x, Array2::ones((x.rows(), 1)).view(), None),
            Self::Kernels { points, weights } => {
                let parts = in_tasks(signal, x, points, |x| {
                    let for_each_point = |&w: &f64| std::iter::repeat_n(w, x.rows());
                    let repeated = weights.iter().flat_map(for_each_point);
                    signal.slopes(x, points.all(), &Vec::from_iter(repeated), None)
                });
                Ok(linalg::stack_rows(&parts, x.columns()))
            }
        }
    }
}

fn in_tasks<T: Send>(
    signal: Evaluator,
    x: Block,
    points: &Points,
    task: impl Fn(Block) -> T + Sync,
) -> Vec<T> {
    let work = signal.work(x.rows().saturating_mul(points.rows()), x);
    let size = TASK.div_ceil(points.rows().max(1)).max(16);
    parallel::map(pieces(0..x.rows(), size), work, |rows| task(x.slice(rows)))
}
