//! Everything that a user chooses about a model, as plain data.

use crate::parameter::{Parameter, Role};
use crate::transform::Transform;
use std::sync::Arc;

use crate::error::{Error, Result};
use crate::kernel::{Expression, GradientNoise, Sum, Term};
use crate::likelihood::Likelihood;
use crate::mean::Mean;
use crate::param::Param;
use crate::parameter::Parameters;

/// How the linear algebra is done.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
#[non_exhaustive]
pub enum Solver {
    /// The fastest exact solver for the kernel and the data, while that fits the memory limit. Past
    /// that, and from 5,000 rows of classes, counts or outliers, it is Vecchia's approximation.
    /// That is sized by a check on the data. With normal noise, `fit` learns on it from 6,000 rows.
    #[default]
    Auto,
    /// Cholesky factorisation: exact for any kernel, in O(n³) time and 8·n² bytes.
    Dense,
    /// A Kalman filter: exact in O(n) time and memory, for sums and products of Matérn, `Periodic`,
    /// `Cosine`, `Oscillator`, `Constant`, `Linear`, `DampedSlope`, random walks and change points
    /// on one column, with any noise.
    StateSpace,
    /// Inducing points: see [`Solver::sparse`].
    #[non_exhaustive]
    Sparse {
        /// The number of inducing points.
        inducing: usize,
    },
    /// Vecchia's approximation, for many points in a few columns and any kernel. See
    /// [`Solver::vecchia`], which chooses the second count for you.
    Vecchia {
        /// The earlier observations that each is conditioned on, in the likelihood and in
        /// leave-one-out.
        neighbours: usize,
        /// The observations behind each prediction.
        prediction_neighbours: usize,
    },
}

impl Solver {
    /// For many rows and many columns: sums up the data at m `inducing` points, in O(n·m²) time
    /// and O(m²) memory beyond the data (Titsias, 2009). Every row needs some noise.
    ///
    /// Its likelihood is a **lower bound** on the exact one. With as many inducing points as
    /// distinct rows, or more, it gives the dense solver's answers. With too few for the function's
    /// detail, a fit takes that detail for noise.
    ///
    /// The points are chosen among the data, and an [`Objective`](crate::Objective) keeps them
    /// fixed. `fit` also moves them, unless a kernel lacks gradients by input. The default
    /// optimiser has a budget of iterations for that; one given in
    /// [`FitOptions`](crate::FitOptions) runs to its own limits.
    ///
    /// ```
    /// use gaussproc::kernel::{Noise, Rbf};
    /// use gaussproc::ndarray::Array1;
    /// use gaussproc::{GaussianProcess, Solver};
    ///
    /// let x = Array1::<f64>::linspace(0.0, 10.0, 300);
    /// let y = x.sin() + 0.1 * (&x * &x * 1e3).sin();
    /// let gp = GaussianProcess::new(Rbf::new() + Noise::new()).with_solver(Solver::sparse(12));
    /// let posterior = gp.fit(&x, &y)?;
    /// assert_eq!(posterior.inducing_points().map(|points| points.nrows()), Some(12));
    /// # Ok::<(), gaussproc::Error>(())
    /// ```
    pub const fn sparse(inducing: usize) -> Self {
        Self::Sparse { inducing }
    }

    /// Vecchia's approximation, p(y) ≈ Π p(yᵢ | the m nearest of the earlier observations), with
    /// m `neighbours`. It takes O(n·m³) time and O(n·m) memory, and 30 are usually enough.
    ///
    /// Rows at one point are merged exactly. Predictions leave seasons and other smooth terms to
    /// inducing points, and for the rest use the 5·m nearest sites, but at most m + 120. With m ≥ n
    /// − 1 all answers are those of [`Solver::Dense`]. Using a model with m = 0 is an error.
    ///
    /// ```
    /// use gaussproc::Solver;
    ///
    /// let by_hand = Solver::Vecchia { neighbours: 30, prediction_neighbours: 150 };
    /// assert_eq!(Solver::vecchia(30), by_hand);
    /// ```
    pub const fn vecchia(neighbours: usize) -> Self {
        let more = if neighbours < 30 { 4 * neighbours } else { 120 };
        Self::Vecchia {
            neighbours,
            prediction_neighbours: neighbours.saturating_add(more),
        }
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Settings {
    pub(crate) kernel: Term,
    /// Parameters by name, which replace those that the model's parts describe.
    pub(crate) params: Vec<(String, Param)>,
    /// Values by name, which replace only the value of a parameter.
    pub(crate) values: Vec<(String, f64)>,
    pub(crate) mean: Mean,
    pub(crate) likelihood: Likelihood,
    pub(crate) transform: Transform,
    pub(crate) solver: Solver,
    pub(crate) memory_limit: MemoryLimit,
    /// The rows past which `Solver::Auto` approximates although the dense solver would fit, as it
    /// does in a search.
    pub(crate) most_exact: Option<usize>,
}

impl Settings {
    pub(crate) fn new(kernel: Term) -> Self {
        Self {
            kernel,
            params: Vec::new(),
            values: Vec::new(),
            mean: Mean::default(),
            likelihood: Likelihood::default(),
            transform: Transform::default(),
            solver: Solver::default(),
            memory_limit: MemoryLimit::DEFAULT,
            most_exact: None,
        }
    }

    /// The kernel on this many columns, and the parameters of all the model's parts.
    pub(crate) fn lay_out(
        &self,
        columns: usize,
        has_gradients: bool,
    ) -> Result<(Arc<Expression>, Arc<Parameters>)> {
        let (mut expression, mut parameters) = Expression::new(&self.kernel, columns)?;
        if has_gradients && !expression.noise.is_zero() {
            let kernel = Sum::new([self.kernel.clone(), Term::new(GradientNoise)]);
            (expression, parameters) = Expression::new(&Term::new(kernel), columns)?;
        }
        parameters.append(
            "likelihood",
            Vec::from_iter(self.likelihood.family().parameter()),
        );
        parameters.append("transform", self.transform.parameters());
        let of_mean = parameters.append("mean", self.mean.parameters());
        for (name, param) in &self.params {
            *parameters.param_mut(parameters.find(name)?) = *param;
        }
        for (name, value) in &self.values {
            parameters.param_mut(parameters.find(name)?).value = Some(*value);
        }
        for parameter in &mut parameters[of_mean] {
            if parameter
                .param
                .prior
                .is_some_and(|prior| prior.is_positive())
            {
                parameter.role = Role::Shape;
            }
        }
        parameters.check()?;
        expression.is_free = parameters.iter().map(Parameter::is_free).collect();
        Ok((Arc::new(expression), Arc::new(parameters)))
    }
}

/// The bytes that one job's matrices may take.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct MemoryLimit(pub(crate) u64);

impl MemoryLimit {
    pub(crate) const DEFAULT: Self = Self(8 << 30);

    /// Whether `rows · columns` numbers fit.
    pub(crate) fn fits(self, shape: (usize, usize)) -> bool {
        self.check(shape, String::new, "").is_ok()
    }

    /// How many numbers fit.
    pub(crate) fn numbers(self) -> usize {
        (self.0.min(isize::MAX as u64) / 8) as usize
    }

    /// The greatest size at which this many square `matrices` fit.
    pub(crate) fn side(self, matrices: usize) -> usize {
        (self.numbers() / matrices.max(1)).isqrt()
    }

    /// Refuses a job that holds `rows · columns` numbers, if those do not fit.
    pub(crate) fn check(
        self,
        (rows, columns): (usize, usize),
        what: impl FnOnce() -> String,
        remedy: &'static str,
    ) -> Result<()> {
        let numbers = (rows as u64).saturating_mul(columns as u64);
        let needed = numbers.saturating_mul(size_of::<f64>() as u64);
        // No allocation may pass `isize::MAX`, which on 32 bits is under the default limit.
        let limit = self.0.min(isize::MAX as u64);
        if needed <= limit {
            return Ok(());
        }
        Err(Error::MemoryLimit {
            what: what(),
            needed,
            limit,
            remedy,
        })
    }

    /// Refuses a full covariance matrix that does not fit beside its root and their work space.
    pub(crate) fn check_joint(self, points: usize) -> Result<()> {
        let what = || format!("the joint distribution of {points} points");
        let remedy = "ask for fewer points at a time; `predict` takes any number";
        self.check((points, points.saturating_mul(3)), what, remedy)
    }

    /// Refuses what a solver holds for a joint distribution, if that does not fit.
    pub(crate) fn check_cross(
        self,
        shape: (usize, usize),
        what: impl FnOnce() -> String,
    ) -> Result<()> {
        self.check(shape, what, "ask for fewer points at a time")
    }

    /// Refuses draws that do not fit.
    pub(crate) fn check_draws(self, count: usize, points: usize) -> Result<()> {
        let what = || format!("making {count} draws at {points} points");
        self.check((count, points.max(1)), what, "ask for fewer at a time")
    }
}
