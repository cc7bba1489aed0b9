//! The sum of the features of all a kernel's terms, on many points.

use ndarray::Array2;
use rand::rngs::StdRng;

use super::waves::Waves;
use crate::data::points::{Block, Points};
use crate::error::Result;
use crate::kernel::node::Leaf;
use crate::kernel::tiles::Evaluator;
use crate::numeric::linalg;
use crate::numeric::memory::MemoryLimit;
use crate::numeric::parallel::{self, pieces};

/// The points evaluated in one task.
const TASK: usize = 64;

/// A function g from the prior.
#[derive(Debug)]
pub(crate) struct Features {
    /// Those of each outermost term.
    terms: Vec<Waves>,
}

impl Features {
    /// The features that take the place of a full covariance matrix.
    pub(crate) const MANY: usize = 4096;

    /// Whether those are possible, and the better way to `count` draws at so many `points` given so
    /// many `rows`.
    pub(crate) fn are_quicker(
        kernel: Evaluator,
        (points, rows): (usize, usize),
        count: usize,
        limit: MemoryLimit,
    ) -> bool {
        let has_spectrum = |leaf: &&Leaf| leaf.spectrum(kernel.values).is_some();
        let by_features = 100.0 * Self::MANY as f64 * count as f64 * (points + rows) as f64;
        points > 3000
            && ((points as f64).powi(3) > by_features || limit.check_joint(points).is_err())
            && kernel.node.leaves().iter().all(has_spectrum)
    }

    /// Draws `count` features for each outermost term of `kernel`, for points like `x`.
    pub(crate) fn draw(
        kernel: Evaluator,
        x: &Points,
        count: usize,
        rng: &mut StdRng,
    ) -> Result<Self> {
        let draw = |term| Waves::draw(Evaluator::new(term, kernel.values), x, count, rng);
        let terms = kernel.node.terms().into_iter().map(draw);
        Ok(Self {
            terms: terms.collect::<Result<_>>()?,
        })
    }

    /// g at each point.
    pub(crate) fn values(&self, x: Block) -> Vec<f64> {
        let value = |point: &[f64]| self.terms.iter().map(|term| term.value(point)).sum();
        let tasks = parallel::map(pieces(0..x.rows(), TASK), self.work(x), |rows| {
            Vec::<f64>::from_iter(x.slice(rows).to_rows().chunks(x.columns()).map(value))
        });
        tasks.concat()
    }

    /// The gradient of g, as points by coordinates.
    pub(crate) fn slopes(&self, x: Block) -> Array2<f64> {
        let tasks = parallel::map(pieces(0..x.rows(), TASK), self.work(x), |rows| {
            let mut slopes = Array2::zeros((rows.len(), x.columns()));
            let points = x.slice(rows).to_rows();
            for (point, to) in points.chunks(x.columns()).zip(slopes.rows_mut()) {
                let to = to.into_slice().expect("row-major");
                for term in &self.terms {
                    term.add_gradient(point, to);
                }
            }
            slopes
        });
        linalg::stack_rows(&tasks, x.columns())
    }

    fn work(&self, x: Block) -> usize {
        let count: usize = self.terms.iter().map(|term| term.phases.len()).sum();
        parallel::work([count, 60 + 2 * x.columns(), x.rows()])
    }
}
