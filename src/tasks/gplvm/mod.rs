//! The Gaussian-process latent variable model (Lawrence 2005).

mod components;
mod embedding;

use ndarray::ArrayView2;

use crate::data::points::{Inputs, table};
use crate::error::{Error, Result};
use crate::kernel::{Kernel, Term};
use crate::learn::positions;
use crate::model::Model;
use crate::model::settings::Settings;
use crate::numeric::memory::MemoryLimit;
use crate::optim::{Lbfgs, Optimiser};
use components::{Units, principal_scores};

pub use embedding::{Embedding, Reconstruction};

/// The default optimiser's iterations. Positions go on creeping long after the picture has settled.
const ITERATIONS: usize = 250;

/// Finds a few latent coordinates for each row of a table, such that every column is a Gaussian
/// process of them.
///
/// It maximises Σ ln N(y | 0, K(X)) over the columns y by the latent positions X and the hyperparameters together,
/// starting from principal components. Each column is first centred and divided by its standard deviation, so the
/// kernel's variances are shares of a column's variance. [The guide](crate::guide::latent) has more.
///
/// ```
/// use gaussproc::Gplvm;
/// use gaussproc::kernel::{Noise, Rbf};
///
/// // An arc in three dimensions has one latent dimension.
/// let arc = |t: f64| [t.cos(), t.sin(), 100.0 * t];
/// let y: Vec<[f64; 3]> = (0..30).map(|i| arc(f64::from(i) / 10.0)).collect();
/// let embedding = Gplvm::new(Rbf::new() + Noise::new(), 1).fit(&y)?;
/// assert_eq!(embedding.latent().dim(), (30, 1));
///
/// let place = embedding.place(&[arc(1.25)])?;
/// assert!((embedding.predict(&place)?.mean[(0, 2)] - 125.0).abs() < 0.5);
/// # Ok::<(), gaussproc::Error>(())
/// ```
///
/// # Calls by task
///
/// | To | Call |
/// |---|---|
/// | Describe the model | [`new`](Self::new), [`with_shared_units`](Self::with_shared_units), [`with_memory_limit`](Self::with_memory_limit) |
/// | Learn the latent positions | [`fit`](Self::fit), [`fit_with`](Self::fit_with) |
#[doc(alias("GP-LVM", "dimensionality reduction"))]
#[derive(Debug, Clone)]
pub struct Gplvm {
    settings: Settings,
    dimensions: usize,
    shares_units: bool,
}

impl Gplvm {
    /// The model with this kernel on this many latent dimensions. The kernel needs gradients by
    /// input, which a [`Function`](crate::kernel::Function) lacks.
    pub fn new(kernel: impl Kernel, latent_dimensions: usize) -> Self {
        Self {
            settings: Settings::new(Term::new(kernel)),
            dimensions: latent_dimensions,
            shares_units: false,
        }
    }

    /// Only centres the columns, for data such as pixels whose sizes are comparable as they are.
    /// The kernel's variances are then in the data's units.
    #[must_use]
    pub fn with_shared_units(mut self) -> Self {
        self.shares_units = true;
        self
    }

    /// As [`GaussianProcess::with_memory_limit`](crate::GaussianProcess::with_memory_limit).
    #[must_use]
    pub fn with_memory_limit(mut self, bytes: u64) -> Self {
        self.settings.memory_limit = MemoryLimit(bytes);
        self
    }

    /// Learns a latent position for each row of `y` (n × columns), by at most 250 steps of L-BFGS.
    ///
    /// **Cost:** O(n³ + n²·d) for each step, on n rows of d columns, since one factorisation serves all the columns.
    /// Memory is O(n² + n·d).
    ///
    /// # Errors
    /// If `y` is not finite or does not vary; if the latent dimensions are none, or more than its
    /// columns; if the kernel lacks gradients by input or holds a `Coregional`; or if n × n would
    /// pass the memory limit.
    pub fn fit(&self, y: &(impl Inputs + ?Sized)) -> Result<Embedding> {
        self.fit_with(y, &Lbfgs::new().max_step(2.0).max_iterations(ITERATIONS))
    }

    /// [`Self::fit`] with another optimiser, or another number of steps.
    ///
    /// **Cost:** as [`Self::fit`] for each step.
    ///
    /// # Errors
    /// As [`Self::fit`].
    pub fn fit_with(
        &self,
        y: &(impl Inputs + ?Sized),
        optimiser: &dyn Optimiser,
    ) -> Result<Embedding> {
        self.learn(table("y", y.to_array()?)?.view(), optimiser)
    }

    fn learn(&self, y: ArrayView2<f64>, optimiser: &dyn Optimiser) -> Result<Embedding> {
        let (n, columns) = y.dim();
        let limit = self.settings.memory_limit;
        if !(1..=columns).contains(&self.dimensions) {
            let problem = format!("is {} for {columns} columns", self.dimensions);
            let remedy = "ask for at least one, and no more than the columns of `y`";
            return Err(Error::argument("latent_dimensions", problem, remedy));
        }
        let what = || format!("a latent variable model of {n} rows");
        limit.check((n, n), what, "fit some of the rows and `place` the others")?;
        let model = Model::lay_out(&self.settings, self.dimensions, false)?;
        (model.expression).require_input_gradient("a latent variable model")?;
        if model.expression.outputs.is_some() {
            let what = "a latent space has no column for `Coregional`";
            let remedy = "leave it out: each column of `y` is an output already";
            return Err(Error::unsupported(what, remedy));
        }

        let units = Units::new(y, self.shares_units)?;
        let targets = units.remove(y);
        let start = principal_scores(&targets, self.dimensions)?;
        let learnt = positions::learn(&model, targets.view(), &start, optimiser)?;
        Ok(Embedding {
            log_likelihood: learnt.log_likelihood - n as f64 * units.log_volume(),
            stop: learnt.stop,
            targets,
            parameters: model.parameters.into(),
            x: learnt.x,
            covariance: learnt.covariance,
            conditioned: learnt.conditioned,
            units,
        })
    }
}
