//! Predictions at one point after another, without allocating.

use std::fmt;
use std::sync::Arc;

use ndarray::{Array2, Axis, aview1};

use super::Posterior;
use crate::data::points::{Block, Points};
use crate::error::{Result, check_count, check_finite, check_values};
use crate::inference::{Means, Solution};
use crate::kernel::AtPoint;
use crate::model::mean::Trend;
use crate::numeric::{linalg, simd};
use crate::solver::Expansion;

/// A posterior with work space of its own, for a control loop or an inner search. It comes from
/// [`Posterior::predictor`] or [`VectorPosterior::predictor`](crate::VectorPosterior::predictor).
///
/// Its answers are those of [`Posterior::predict`] and [`Posterior::predict_gradient`]: of the latent function, on
/// the scale of any transform. It is `Clone` and `Send`, does not borrow the posterior, and starts no thread.
///
/// | Solver | Mean and gradient | Variance |
/// |---|---|---|
/// | Dense, on n rows | O(n), without allocating | O(n²), without allocating |
/// | Sparse, on m points | O(m), without allocating | O(m²), without allocating |
/// | Toeplitz, or state space on up to 4,096 rows | O(n), without allocating | As `predict` |
/// | Any other, or observed gradients | As `predict_gradient` | As `predict` |
///
/// "Without allocating" holds for any sum or product of `Rbf`, the Matérn kernels, `RationalQuadratic`, `Radial` and
/// `Constant`, unless they are rotated or on a sphere. Other kernels may allocate a few buffers of their own.
///
/// ```
/// use gaussproc::GaussianProcess;
/// use gaussproc::kernel::Rbf;
///
/// let x: Vec<[f64; 2]> = (0..36).map(|i| [f64::from(i / 6), f64::from(i % 6)]).collect();
/// let y: Vec<f64> = x.iter().map(|[a, b]| (a / 2.0).sin() + 0.1 * b * b).collect();
/// let mut predictor = GaussianProcess::new(Rbf::new().ard()).fit(&x, &y)?.predictor()?;
///
/// let mut gradient = [0.0; 2];
/// let mean = predictor.mean_and_gradient(&[0.0, 2.5], &mut gradient)?;
/// assert!((mean - 0.625).abs() < 0.01 && (gradient[1] - 0.5).abs() < 0.01);
/// assert!(predictor.variance(&[0.0, 2.5])? < 0.01);
/// # Ok::<(), gaussproc::Error>(())
/// ```
///
/// # Calls by task
///
/// | To | Call |
/// |---|---|
/// | Get the mean of the only output | [`mean`](Self::mean) |
/// | Get that mean and its gradient | [`mean_and_gradient`](Self::mean_and_gradient) |
/// | Get its variance | [`variance`](Self::variance) |
/// | Do the same for several outputs | [`means`](Self::means), [`means_and_gradients`](Self::means_and_gradients), [`variances`](Self::variances) |
#[derive(Clone)]
pub struct Predictor {
    /// It has the variances, but for a factor for each output.
    shared: Arc<Posterior>,
    factors: Vec<f64>,
    trends: Vec<Trend>,
    source: Source,
    /// Whether the kernel has gradients by input, and whether it takes every finite point.
    has_gradient: bool,
    takes_all: bool,
    /// A copy of the point, which a mean function's differences move.
    moved: Vec<f64>,
}

#[derive(Clone)]
enum Source {
    Sums(Box<Sums>),
    Solver(Means),
}

/// The means as sums of kernels at some points.
#[derive(Clone)]
struct Sums {
    points: Arc<Points>,
    /// With a column for each output, and for each function h of the mean's basis.
    weights: Array2<f64>,
    basis_weights: Array2<f64>,
    with_points: AtPoint,
    with_itself: AtPoint,
    /// Room for the covariances with the points, and for what they say of each h.
    covariances: Vec<f64>,
    of_basis: Vec<f64>,
}

impl Posterior {
    /// A [`Predictor`], which predicts at one point after another, in microseconds and without allocating. It holds a
    /// copy of the posterior.
    ///
    /// **Cost:** that copy, which is O(n²) on the dense solver. In state space, up to 4,096 rows also take a smoothing
    /// pass, O(n·s²).
    ///
    /// # Errors
    /// If there are several classes.
    pub fn predictor(&self) -> Result<Predictor> {
        let solution = self.solution()?;
        let trends = vec![solution.targets.trend.given(solution.beta())];
        Predictor::new(self, trends, vec![1.0], solution.expansion(), || {
            Means::of_one(solution)
        })
    }
}

impl Predictor {
    /// The outputs' means are their `trends` plus an `expansion`, or if there is none their `means`.
    pub(super) fn new(
        shared: &Posterior,
        trends: Vec<Trend>,
        factors: Vec<f64>,
        expansion: Option<Expansion>,
        means: impl FnOnce() -> Means,
    ) -> Result<Self> {
        let columns = shared.model.columns;
        let expression = &shared.model.expression;
        let signal = shared.covariance.signal();
        let both = expansion.zip(shared.solution()?.basis_expansion());
        let sums = both.map(|(own, basis_weights)| Sums {
            with_points: AtPoint::new(signal, own.points.rows(), columns),
            with_itself: AtPoint::new(signal, 1, columns),
            covariances: vec![0.0; own.points.rows()],
            of_basis: vec![0.0; basis_weights.ncols()],
            weights: linalg::copied(own.weights.view()),
            basis_weights: linalg::copied(basis_weights.view()),
            points: own.points,
        });
        Ok(Self {
            shared: Arc::new(shared.clone()),
            factors,
            trends,
            source: sums.map_or_else(|| Source::Solver(means()), |sums| Source::Sums(sums.into())),
            has_gradient: expression.require_input_gradient("").is_ok(),
            takes_all: expression.outputs.is_none()
                && !expression
                    .whole
                    .leaves()
                    .iter()
                    .any(|leaf| leaf.is_on_sphere()),
            moved: vec![0.0; columns],
        })
    }

    /// The mean of the only output at a `point`.
    ///
    /// **Cost:** O(n) on the dense solver; see [the table](Self) for the others.
    ///
    /// # Errors
    /// As [`Self::means`].
    pub fn mean(&mut self, point: &[f64]) -> Result<f64> {
        self.only(|own, mean| own.means(point, mean))
    }

    /// Returns the mean of the only output at a `point`, and writes its derivative by each coordinate to `gradient`.
    ///
    /// **Cost:** O(n) on the dense solver; see [the table](Self) for the others.
    ///
    /// # Errors
    /// As [`Self::means_and_gradients`].
    pub fn mean_and_gradient(&mut self, point: &[f64], gradient: &mut [f64]) -> Result<f64> {
        self.only(|own, mean| own.means_and_gradients(point, mean, gradient))
    }

    /// The variance of the only output at a `point`.
    ///
    /// **Cost:** O(n²) on the dense solver; see [the table](Self) for the others.
    ///
    /// # Errors
    /// As [`Self::means`].
    pub fn variance(&mut self, point: &[f64]) -> Result<f64> {
        self.only(|own, variance| own.variances(point, variance))
    }

    fn only(&mut self, answer: impl FnOnce(&mut Self, &mut [f64]) -> Result<()>) -> Result<f64> {
        let remedy = "use `means`, `means_and_gradients` or `variances` for several";
        check_count("predictor", "outputs", self.factors.len(), 1, remedy)?;
        let mut only = [0.0];
        answer(self, &mut only)?;
        Ok(only[0])
    }

    /// Writes the `means` of all the outputs at a `point`.
    ///
    /// **Cost:** as [`Self::mean`], plus O(n) for each further output on the dense solver. The kernel is evaluated once
    /// for all.
    ///
    /// # Errors
    /// Unless `point` has a finite coordinate for each column and there is a place for each output, or if an answer
    /// is not finite.
    pub fn means(&mut self, point: &[f64], means: &mut [f64]) -> Result<()> {
        self.check(point, "means", means)?;
        match &mut self.source {
            Source::Sums(sums) => {
                let covariances = sums.with_points.evaluate(sums.points.all(), point);
                let each = linalg::columns(&sums.weights).zip(&self.trends);
                for (mean, (weights, trend)) in means.iter_mut().zip(each) {
                    *mean = simd::dot(weights, covariances) + trend.baseline_at(point);
                }
            }
            Source::Solver(solver) => {
                let values = solver.values(&self.shared.model.expression.signal, alone(point))?;
                means
                    .iter_mut()
                    .zip(values)
                    .for_each(|(mean, value)| *mean = value);
            }
        }
        check_finite("a prediction", &*means)
    }

    /// Writes the `means` of all the outputs at a `point`, and their `gradients` end to end: the Jacobian matrix, with
    /// a row for each output.
    ///
    /// **Cost:** as [`Self::mean_and_gradient`] for each output.
    ///
    /// # Errors
    /// As [`Self::means`]; unless `gradients` has a place for each output and column; or if a kernel has no
    /// gradients by input.
    pub fn means_and_gradients(
        &mut self,
        point: &[f64],
        means: &mut [f64],
        gradients: &mut [f64],
    ) -> Result<()> {
        let places = self.factors.len() * self.moved.len();
        let remedy = "give it one for each column, for each output";
        check_count("gradient", "places", gradients.len(), places, remedy)?;
        if !self.has_gradient {
            self.shared
                .model
                .expression
                .require_input_gradient("a `Predictor`'s gradient")?;
        }
        self.means(point, means)?;
        self.moved.copy_from_slice(point);
        gradients.fill(0.0);
        for (output, gradient) in gradients.chunks_mut(point.len()).enumerate() {
            match &mut self.source {
                Source::Sums(sums) => {
                    let weights = linalg::column(&sums.weights, output);
                    sums.with_points
                        .add_gradient(sums.points.all(), point, weights, gradient);
                    self.trends[output].add_baseline_gradient(&mut self.moved, gradient);
                }
                Source::Solver(solver) => {
                    let slopes = solver.gradient(alone(point), output)?;
                    gradient
                        .iter_mut()
                        .zip(slopes)
                        .for_each(|(out, slope)| *out = slope);
                }
            }
        }
        check_finite("the gradient of a prediction", &*gradients)
    }

    /// Writes the `variances` of all the outputs at a `point`.
    ///
    /// **Cost:** as one [`Self::variance`], since the outputs share it up to a factor.
    ///
    /// # Errors
    /// As [`Self::means`].
    pub fn variances(&mut self, point: &[f64], variances: &mut [f64]) -> Result<()> {
        self.check(point, "variances", variances)?;
        let solution = self.shared.solution()?;
        let by_sums = match &mut self.source {
            Source::Sums(sums) => sums.variance(solution, point),
            Source::Solver(_) => None,
        };
        let shared = match by_sums {
            Some(variance) => variance,
            None => self.shared.of_latent(0, alone(point))?.variance[0],
        };
        variances.copy_from_slice(&self.factors);
        simd::scale(variances, shared);
        check_finite("a prediction", &*variances)
    }

    /// Fails unless there is such a `point`, and the argument of this `name` has one of its `places` for each output.
    fn check(&self, point: &[f64], name: &'static str, places: &[f64]) -> Result<()> {
        let remedy = "give a finite coordinate for each column of the training data";
        check_count(
            "point",
            "coordinates",
            point.len(),
            self.moved.len(),
            remedy,
        )?;
        check_values("point", point, f64::is_finite, remedy)?;
        check_count(
            name,
            "places",
            places.len(),
            self.factors.len(),
            "give it one for each output",
        )?;
        match self.takes_all {
            true => Ok(()),
            false => self
                .shared
                .model
                .expression
                .check_points(aview1(point).insert_axis(Axis(0))),
        }
    }
}

impl Sums {
    /// That of a `solution` at a `point`, if its solver can tell from the covariances.
    fn variance(&mut self, solution: &Solution, point: &[f64]) -> Option<f64> {
        let prior = self.with_itself.evaluate(alone(point), point)[0];
        self.covariances
            .copy_from_slice(self.with_points.evaluate(self.points.all(), point));
        for (mean, weights) in self
            .of_basis
            .iter_mut()
            .zip(linalg::columns(&self.basis_weights))
        {
            *mean = simd::dot(weights, &self.covariances);
        }
        let change =
            solution.change_in_variance(point, &mut self.covariances, &mut self.of_basis)?;
        // Unlike `max`, this keeps a NaN for the caller to find.
        let floor = f64::EPSILON * prior;
        Some(if prior + change < floor {
            floor
        } else {
            prior + change
        })
    }
}

fn alone(point: &[f64]) -> Block<'_> {
    Block::contiguous(point, 1, point.len())
}

impl fmt::Debug for Predictor {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Predictor")
            .field("columns", &self.moved.len())
            .field("outputs", &self.factors.len())
            .finish_non_exhaustive()
    }
}
