//! The solver that a user asks for.

/// How the linear algebra is done. [`GaussianProcess`](crate::GaussianProcess#costs) lists the cost of each solver, and
/// [the guide](crate::guide::solvers) says what each suits.
///
/// ```
/// use gaussproc::kernel::{Noise, Rbf};
/// use gaussproc::{GaussianProcess, Solver};
///
/// let gp = GaussianProcess::new(Rbf::new() + Noise::new()).with_solver(Solver::Dense);
/// assert_eq!(gp.condition(&[0.0, 1.0], &[3.0, 5.0])?.solver(), Solver::Dense);
/// # Ok::<(), gaussproc::Error>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Default)]
#[non_exhaustive]
pub enum Solver {
    /// Exact up to 2,000 rows, and in state space. Past that it is the cheapest way that a check on the data finds
    /// close to exact: the means of f within 0.3 posterior standard deviations, and the standard deviations within 20
    /// %. On some large tables nothing affordable is that close. The printed summary of a posterior says what ran, and
    /// how close it came.
    ///
    /// From 1,000 rows, `fit` learns on blocks of near rows.
    #[default]
    Auto,
    /// Cholesky factorisation: exact for any kernel, in O(n³) time and 8·n² bytes.
    #[doc(alias = "Cholesky")]
    Dense,
    /// A Kalman filter: exact in O(n) time and memory, for sums and products of Matérn, `Periodic`,
    /// `Cosine`, `Oscillator`, `Constant`, `Linear`, `DampedSlope`, random walks and change points
    /// on one column, with any noise.
    #[doc(alias("Kalman", "celerite"))]
    StateSpace,
    /// Levinson's recursion: exact in O(n²) time and O(n) memory, for normal readings in order at even steps
    /// and with equal noise. It takes stationary kernels, walks, lines and their sums. It suits kernels
    /// that have no state-space form, or one with hundreds of states. [`Solver::Auto`] does not choose it.
    Toeplitz,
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
    #[doc(alias("SGPR", "VFE", "inducing points"))]
    pub const fn sparse(inducing: usize) -> Self {
        Self::Sparse { inducing }
    }

    /// Vecchia's approximation, p(y) ≈ Π p(yᵢ | the m nearest of the earlier observations), with
    /// m `neighbours`. It takes O(n·m³) time and O(n·m) memory, and 30 are usually enough.
    ///
    /// Rows at one point are merged exactly. A posterior leaves the broad shape of f to up to 512
    /// inducing points where that helps, and predicts the rest from the 5·m nearest sites, but at
    /// most m + 120. With m ≥ n − 1 all answers are those of [`Solver::Dense`]. Using a model with
    /// m = 0 is an error.
    ///
    /// ```
    /// use gaussproc::Solver;
    ///
    /// let by_hand = Solver::Vecchia { neighbours: 30, prediction_neighbours: 150 };
    /// assert_eq!(Solver::vecchia(30), by_hand);
    /// ```
    #[doc(alias("NNGP", "nearest neighbors"))]
    pub const fn vecchia(neighbours: usize) -> Self {
        let more = if neighbours < 30 { 4 * neighbours } else { 120 };
        Self::Vecchia {
            neighbours,
            prediction_neighbours: neighbours.saturating_add(more),
        }
    }
}
