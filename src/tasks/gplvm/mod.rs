//! The Gaussian-process latent variable model (Lawrence 2005).

mod components;
mod embedding;

use std::sync::Arc;

use ndarray::{Array2, ArrayView2};

use crate::data::points::{Inputs, Points, table};
use crate::error::{Error, Result, check_finite};
use crate::kernel::{Covariance, Expression, Jitter, Kernel, Term};
use crate::learn::objective::{Automatic, Packer};
use crate::model::Model;
use crate::model::settings::Settings;
use crate::numeric::memory::MemoryLimit;
use crate::numeric::simd;
use crate::optim::{Lbfgs, Optimiser, Problem};
use crate::parameter::Parameters;
use crate::solver::Design;
use crate::solver::{self, Derivatives, Engine, Evidence, Movable, Plan, Rows};
use components::{Units, principal_scores};

pub use embedding::{Embedding, Reconstruction};

/// The default optimiser's iterations. Positions go on creeping long after the picture has settled.
const ITERATIONS: usize = 250;

/// Finds a few latent coordinates for each row of a table, such that every column is a Gaussian
/// process of them.
///
/// It maximises Σ ln N(y | 0, K(X)) over the columns y by the latent positions X and the
/// hyperparameters together, starting from principal components. Each column is first centred and
/// divided by its standard deviation, so the kernel's variances are shares of a column's variance.
/// A step takes O(n³) time, with one factorisation for all columns.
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
    /// # Errors
    /// If `y` is not finite or does not vary; if the latent dimensions are none, or more than its
    /// columns; if the kernel lacks gradients by input or holds a `Coregional`; or if n × n would
    /// pass the memory limit.
    pub fn fit(&self, y: &(impl Inputs + ?Sized)) -> Result<Embedding> {
        self.fit_with(y, &Lbfgs::new().max_step(2.0).max_iterations(ITERATIONS))
    }

    /// [`Self::fit`] with another optimiser, or another number of steps.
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
        let Model {
            expression,
            parameters,
            ..
        } = Model::lay_out(&self.settings, self.dimensions, false)?;
        expression.require_input_gradient("a latent variable model")?;
        if expression.outputs.is_some() {
            let what = "a latent space has no column for `Coregional`";
            let remedy = "leave it out: each column of `y` is an output already";
            return Err(Error::unsupported(what, remedy));
        }

        let units = Units::new(y, self.shares_units)?;
        let targets = units.remove(y);
        let start = principal_scores(&targets, self.dimensions)?;
        let mut goal = Goal::new(&parameters, expression, targets, &start, limit)?;

        let theta = goal.packer.initial();
        let point = [&theta[..], start.as_slice()].concat();
        let mut bounds = Vec::from_iter(goal.packer.free.iter().map(|free| free.bounds));
        bounds.resize(point.len(), (f64::NEG_INFINITY, f64::INFINITY));
        let function = |point: &[f64], gradient: &mut [f64]| goal.evaluate(point, gradient);
        let outcome = optimiser.solve(Problem::maximise(function, &point).bounds(&bounds))?;

        let (mut covariance, x, mut engine) = goal.unpack(&outcome.point)?;
        covariance.jitter = Jitter::default();
        let condition = |covariance: &Covariance| engine.condition(covariance, goal.rows());
        let (evidence, conditioned) =
            solver::with_jitter(&mut covariance, Design::new(&x, None), condition)?;
        Ok(Embedding {
            log_likelihood: log_likelihood(&evidence, n) - n as f64 * units.log_volume(),
            stop: outcome.stop,
            targets: goal.targets,
            parameters: parameters.into(),
            x,
            covariance,
            conditioned,
            units,
        })
    }
}

/// What is maximised, at a point that is `theta` and then the latent columns.
struct Goal {
    expression: Arc<Expression>,
    packer: Packer,
    targets: Array2<f64>,
    jitter: Jitter,
    limit: MemoryLimit,
}

impl Goal {
    fn new(
        parameters: &Parameters,
        expression: Arc<Expression>,
        targets: Array2<f64>,
        start: &Points,
        limit: MemoryLimit,
    ) -> Result<Self> {
        // Automatic variances follow one typical column, as large as the typical one.
        let mut typical = start.column(0).to_vec();
        simd::scale(&mut typical, targets.pow2().mean().unwrap_or(1.0).sqrt());
        let packer = Packer::new(&Automatic::with_residuals(
            parameters,
            &expression,
            start,
            typical,
        ));
        let mut covariance = Covariance::new(expression.clone(), packer.unpack(&packer.initial())?);
        let design = Design::new(start, None);
        if solver::is_at_risk(&covariance, design) {
            solver::raise_jitter(&mut covariance, design);
        }
        Ok(Self {
            expression,
            packer,
            targets,
            jitter: covariance.jitter,
            limit,
        })
    }

    fn rows(&self) -> Rows<'_> {
        Rows {
            targets: self.targets.view(),
            noise: None,
        }
    }

    fn unpack(&self, point: &[f64]) -> Result<(Covariance, Arc<Points>, Box<dyn Engine>)> {
        let (theta, latent) = point.split_at(self.packer.free.len());
        let mut covariance = Covariance::new(self.expression.clone(), self.packer.unpack(theta)?);
        covariance.jitter = self.jitter;
        let x = Points::from_columns(latent.to_vec(), latent.len() / self.targets.nrows());
        let x = Arc::new(x);
        let engine = Plan::Dense.engine(&x, self.limit)?;
        Ok((covariance, x, engine))
    }

    fn evaluate(&mut self, point: &[f64], gradient: &mut [f64]) -> Result<f64> {
        let (covariance, x, mut engine) = self.unpack(point)?;
        let theta = &point[..self.packer.free.len()];
        let (by_theta, by_latent) = gradient.split_at_mut(theta.len());
        by_latent.fill(0.0);

        let mut by_value = vec![0.0; covariance.values.len()];
        let totals = Derivatives::new(&mut by_value)
            .with_points(Some((Movable::Inputs, by_latent)))
            .with_draws(self.targets.ncols() as f64);
        let evidence = engine.evidence(&covariance, self.rows(), Some(totals))?;
        by_theta.copy_from_slice(&self.packer.chain(&covariance.values, &by_value));
        let priors = self.packer.log_prior(theta, Some(by_theta));
        let value = log_likelihood(&evidence, x.rows()) + priors;
        check_finite("the log marginal likelihood", [&value])?;
        Ok(value)
    }
}

/// Σ ln N(y | 0, K) over the target columns y.
fn log_likelihood(evidence: &Evidence, rows: usize) -> f64 {
    let of_column = |&quadratic: &f64| evidence.log_likelihood(quadratic, rows);
    evidence.gram.diag().iter().map(of_column).sum()
}

#[cfg(test)]
mod tests {
    use approx::assert_abs_diff_eq;

    use super::*;
    use crate::kernel::{Linear, Matern52, Noise, Rbf};

    #[test]
    fn the_gradient_by_position_and_hyperparameter_matches_finite_differences() -> Result<()> {
        let kernel =
            Matern52::new().ard() + Linear::new() + Noise::new() * (Rbf::new() + Linear::new());
        let Model {
            expression,
            parameters,
            ..
        } = Model::lay_out(&Settings::new(Term::new(kernel)), 2, false)?;
        let y = Array2::from_shape_fn((70, 3), |(i, c)| ((i * i + 3 * c * i) as f64).sin());
        let targets = Units::new(y.view(), false)?.remove(y.view());
        let start = principal_scores(&targets, 2)?;
        let mut goal = Goal::new(
            &parameters,
            expression,
            targets,
            &start,
            MemoryLimit(u64::MAX),
        )?;

        let point = [&goal.packer.initial()[..], start.as_slice()].concat();
        let mut gradient = point.clone();
        let mut unused = point.clone();
        goal.evaluate(&point, &mut gradient)?;
        for (k, slope) in gradient.iter().enumerate() {
            let [above, below] = [1e-5, -1e-5].map(|step| {
                let mut moved = point.clone();
                moved[k] += step;
                goal.evaluate(&moved, &mut unused)
            });
            assert_abs_diff_eq!(*slope, (above? - below?) / 2e-5, epsilon = 1e-5);
        }
        Ok(())
    }
}
