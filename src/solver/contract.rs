//! What every solver provides.

use std::f64::consts::TAU;
use std::fmt::Debug;
use std::sync::Arc;

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis};

use super::derivatives::Derivatives;
use super::functional::Functionals;
use super::pathwise::Simulation;
use crate::data::points::{Block, Points};
use crate::error::Result;
use crate::kernel::{Covariance, Evaluator, Node};
use crate::numeric::linalg;
use crate::numeric::memory::MemoryLimit;

/// Gaussian readings of a zero-mean process, one row for each of an engine's points.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Rows<'a> {
    /// Y, column-major. Each column is conditioned on apart.
    pub(crate) targets: ArrayView2<'a, f64>,
    /// The variance of each row's own noise, which adds to the kernel's `Noise` terms.
    pub(crate) noise: Option<&'a [f64]>,
}

impl<'a> Rows<'a> {
    pub(crate) fn new(targets: ArrayView2<'a, f64>, noise: Option<&'a [f64]>) -> Self {
        Self { targets, noise }
    }
}

/// The terms of a Gaussian log likelihood.
#[derive(Debug, Clone)]
pub(crate) struct Evidence {
    /// ln |K|.
    pub(crate) log_determinant: f64,
    /// YᵀK⁻¹Y.
    pub(crate) gram: Array2<f64>,
    /// What a variational bound subtracts, doubled, and otherwise zero. Scaling K leaves it as it
    /// is.
    pub(crate) trace: f64,
}

impl Evidence {
    /// That of no rows, in so many `columns`.
    pub(crate) fn zero(columns: usize) -> Self {
        Self {
            log_determinant: 0.0,
            gram: linalg::matrix(columns, columns),
            trace: 0.0,
        }
    }

    /// The log density of one column y of n `rows`, given yᵀK⁻¹y (Rasmussen and Williams, 2.30).
    pub(crate) fn log_likelihood(&self, quadratic: f64, rows: usize) -> f64 {
        -0.5 * (quadratic + self.log_determinant + self.trace + rows as f64 * TAU.ln())
    }
}

/// The marginal of each row's signal, in a form that keeps its digits however little noise λ the
/// row has. Given all rows, its mean is y − λ·solved and its variance λ − λ²·precision + omitted.
/// Given the others, they are y − solved/precision and 1/precision − λ + omitted.
#[derive(Debug)]
pub(crate) struct Marginals {
    /// K⁻¹Y.
    pub(crate) solved: Array2<f64>,
    /// The diagonal of K⁻¹.
    pub(crate) precisions: Vec<f64>,
    /// The variance that predictions include and K leaves out, if any.
    pub(crate) omitted: Option<Vec<f64>>,
}

impl Marginals {
    /// Zeros for so many rows and columns of Y.
    pub(super) fn zeros(shape: (usize, usize)) -> Self {
        Self {
            solved: Array2::zeros(shape),
            precisions: vec![0.0; shape.0],
            omitted: None,
        }
    }

    /// Sets those of some `rows`.
    pub(super) fn fill(&mut self, rows: &[usize], solved: &Array2<f64>, precisions: &[f64]) {
        for (k, &row) in rows.iter().enumerate() {
            self.solved.row_mut(row).assign(&solved.row(k));
            self.precisions[row] = precisions[k];
        }
    }
}

/// Means as sums of kernels: Σ wᵢ·k(x, zᵢ).
#[derive(Debug)]
pub(crate) struct Expansion {
    pub(crate) points: Arc<Points>,
    /// Points by columns of Y.
    pub(crate) weights: Array2<f64>,
}

/// How new points differ from the old.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Change<'a> {
    /// They have this many more rows at the end.
    Added(usize),
    /// They lack these rows, which ascend.
    Removed(&'a [usize]),
}

/// A solver on one set of points, which keeps its buffers between calls.
pub(crate) trait Engine: Debug + Send + Sync {
    /// The evidence, and on request **adds** the gradient of −½·(tr YᵀK⁻¹Y + c·ln |K|), as
    /// `wanted` asks.
    ///
    /// Fails with `NotPositiveDefinite` where K does not factorise. Jitter is the caller's choice.
    fn evidence(
        &mut self,
        covariance: &Covariance,
        rows: Rows,
        wanted: Option<Derivatives>,
    ) -> Result<Evidence>;

    /// The same evidence, and what is known of the signal at the rows. Under an approximation, the
    /// variance that follows may be negative.
    fn marginals(&mut self, covariance: &Covariance, rows: Rows) -> Result<(Evidence, Marginals)> {
        let (evidence, conditioned) = self.condition(covariance, rows)?;
        Ok((evidence, conditioned.marginals()?))
    }

    /// Whether its answers are only within some tenths of a deviation of those that it stands for.
    fn is_rough(&self) -> bool {
        false
    }

    /// The same evidence, and the process given Y.
    fn condition(
        &mut self,
        covariance: &Covariance,
        rows: Rows,
    ) -> Result<(Evidence, Box<dyn Conditioned>)>;
}

/// The zero-mean latent process, given each column of Y.
pub(crate) trait Conditioned: Debug + Send + Sync {
    /// The means (functionals by target columns) and marginal variances of some linear functionals.
    /// Rounding may leave a variance just below zero.
    fn moments(&self, functionals: Functionals) -> Result<(Array2<f64>, Vec<f64>)>;

    /// Those of the values at `x` of `part`, which is the signal or some of its terms.
    fn predict(&self, part: &Node, x: Block) -> Result<(Array2<f64>, Vec<f64>)> {
        self.moments(Functionals::values(part, x))
    }

    /// The means of [`Self::predict`] alone.
    fn means(&self, part: &Node, x: Block) -> Result<Array2<f64>> {
        Ok(self.predict(part, x)?.0)
    }

    /// The signal's means as such, if they have that form and it is the quicker way to one of them.
    fn expansion(&self) -> Option<Expansion> {
        None
    }

    /// What the data take from the prior variance at a point with these `covariances` with the points of
    /// [`Self::expansion`], if it can tell without allocating. They are overwritten.
    fn explained(&self, _covariances: &mut [f64]) -> Option<f64> {
        None
    }

    /// The means and the full covariance at `x`.
    fn joint(&self, x: Block) -> Result<(Array2<f64>, Array2<f64>)>;

    /// At each point of `x`, the gradient by that point of Σ by_mean·mean + by_variance·variance,
    /// for the signal's predictions. `by_mean` is points by target columns, and the result points
    /// by coordinates.
    fn gradient_by_input(
        &self,
        x: Block,
        by_mean: ArrayView2<f64>,
        by_variance: Option<&[f64]>,
    ) -> Result<Array2<f64>>;

    /// What turns a `draw` from the prior into one given the single column Y·`weights`.
    fn correction(&self, weights: ArrayView1<f64>, draw: &mut Simulation) -> Result<Correction>;

    /// What is known of the signal at the rows themselves.
    fn marginals(&self) -> Result<Marginals>;

    /// Moves to the points `x` and their `rows`, which differ from the present ones by `change`, if
    /// that is quicker than conditioning afresh and `accept` takes their evidence. It says whether
    /// it did. Otherwise, and after an error, all is as it was.
    fn update(
        &mut self,
        _x: &Arc<Points>,
        _rows: Rows,
        _change: Change,
        _accept: &mut dyn FnMut(&Evidence) -> Result<()>,
    ) -> Result<bool> {
        Ok(false)
    }

    /// Whether it is of a series that ends before the first point of `x`.
    fn ends_before(&self, _x: Block) -> bool {
        false
    }

    /// The filter at the end of that series, given Y or some other `targets`.
    fn filter(&self, _targets: Option<ArrayView2<f64>>) -> Result<Option<Box<dyn Filter>>> {
        Ok(None)
    }

    /// Takes this many `neighbours` for each prediction, if it predicts from neighbours.
    fn predict_from(&mut self, _neighbours: usize) {}

    fn clone_box(&self) -> Box<dyn Conditioned>;
}

impl Clone for Box<dyn Conditioned> {
    fn clone(&self) -> Self {
        self.clone_box()
    }
}

/// The process along a series, at and after its latest row. No call depends on the number of rows.
pub(crate) trait Filter: Debug + Send + Sync {
    /// Whether no point of `x` is before the latest row.
    fn reaches(&self, x: Block) -> bool;

    /// Whether each point of `x` is later than all before it.
    fn takes(&self, x: Block) -> bool;

    /// Takes `rows` at such points, if `accept` takes the evidence of all the rows. Otherwise all is
    /// as it was.
    fn observe(
        &mut self,
        x: Block,
        rows: Rows,
        limit: MemoryLimit,
        accept: &mut dyn FnMut(&Evidence) -> Result<()>,
    ) -> Result<()>;

    /// As [`Conditioned::predict`], at points that it reaches.
    fn predict(&self, part: &Node, x: Block) -> (Array2<f64>, Vec<f64>);

    fn clone_box(&self) -> Box<dyn Filter>;
}

impl Clone for Box<dyn Filter> {
    fn clone(&self) -> Self {
        self.clone_box()
    }
}

/// What is added to g. It holds no factor.
#[derive(Debug)]
pub(crate) enum Correction {
    /// Σ wᵢ·k(x, zᵢ).
    Kernels {
        points: Arc<Points>,
        weights: Array1<f64>,
    },
    /// The mean of a process, given one target column.
    Mean(Box<dyn Conditioned>),
}

impl Correction {
    /// The value at each point of `x`.
    pub(crate) fn values(&self, signal: Evaluator, x: Block) -> Result<Vec<f64>> {
        let column = match self {
            Self::Kernels { points, weights } => {
                signal.weighted_sums(x, points.all(), weights.view().insert_axis(Axis(1)))
            }
            Self::Mean(process) => process.means(signal.node, x)?,
        };
        Ok(column.into_iter().collect())
    }

    /// The gradient, as points by coordinates.
    pub(crate) fn gradient(&self, signal: Evaluator, x: Block) -> Result<Array2<f64>> {
        match self {
            Self::Kernels { points, weights } => {
                Ok(signal.weighted_slopes(x, points.all(), weights.view()))
            }
            Self::Mean(process) => {
                process.gradient_by_input(x, Array2::ones((x.rows(), 1)).view(), None)
            }
        }
    }
}
