//! The front door, with `folds` to check a model and `outputs` for several at once.

mod folds;
mod outputs;

use std::sync::Arc;

use ndarray::{Array1, Array2, aview1};
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use crate::data::Data;
use crate::data::points::{Inputs, Points};
use crate::data::targets::Targets;
use crate::error::{Result, check_finite};
use crate::kernel::{Covariance, Features, Kernel, Term};
use crate::learn::objective::{Automatic, Objective, Ranks, without_data};
use crate::learn::search::{self, FitOptions, Study};
use crate::model::Model;
use crate::model::allowances::Allowances;
use crate::model::likelihood::Likelihood;
use crate::model::mean::{Mean, Trend};
use crate::model::settings::Settings;
use crate::model::transform::Transform;
use crate::numeric::memory::MemoryLimit;
use crate::numeric::normal::MultivariateNormal;
use crate::parameter::Param;
use crate::posterior::{Draft, Posterior};
use crate::solver::Solver;

/// A Gaussian process before it has seen data: a kernel, a mean, a likelihood and a way to compute.
///
/// ```
/// use gaussproc::GaussianProcess;
/// use gaussproc::kernel::{Noise, Rbf};
///
/// let x: Vec<f64> = (0..30).map(f64::from).collect();
/// let y: Vec<f64> = x.iter().map(|x| (x / 4.0).sin()).collect();
/// let posterior = GaussianProcess::new(Rbf::new() + Noise::new()).fit(&x, &y)?;
/// assert!((posterior.predict(&[10.5])?.mean[0] - (10.5_f64 / 4.0).sin()).abs() < 1e-3);
/// # Ok::<(), gaussproc::Error>(())
/// ```
///
/// # Calls by task
///
/// | To | Call |
/// |---|---|
/// | Describe the model | [`new`](Self::new), [`with_mean`](Self::with_mean), [`with_likelihood`](Self::with_likelihood), [`with_transform`](Self::with_transform) |
/// | Set hyperparameters by name | [`with_param`](Self::with_param), [`with_values`](Self::with_values) |
/// | Choose how it is computed | [`with_solver`](Self::with_solver), [`with_memory_limit`](Self::with_memory_limit) |
/// | Learn the hyperparameters and condition on data | [`fit`](Self::fit), [`fit_with`](Self::fit_with) |
/// | Condition on data without learning | [`condition`](Self::condition) |
/// | Learn from independent data sets | [`fit_sets`](Self::fit_sets), [`fit_sets_with`](Self::fit_sets_with); with the feature `mpi`, `fit_sets_across` and `fit_sets_across_with` |
/// | Learn several outputs at the same points | [`fit_outputs`](Self::fit_outputs), [`fit_outputs_with`](Self::fit_outputs_with) |
/// | Check the model on held-out rows | [`cross_validate`](Self::cross_validate) |
/// | Look at the process before any data | [`prior`](Self::prior), [`sample`](Self::sample) |
/// | Use an optimiser or sampler of your own | [`objective`](Self::objective) |
/// | Sample the hyperparameters | With the feature `mcmc`, `sample_hyperparameters` and `sample_hyperparameters_with` |
///
/// # Costs
///
/// The data have n rows and d columns, and a call asks about p new points. In state space the kernel has s states. The
/// sparse solver has m inducing points. Vecchia's has m neighbours, and in a posterior up to M inducing points as well.
///
/// | [Solver](crate::guide::solvers) | One likelihood, with or without its gradient | Conditioning | Memory |
/// |---|---|---|---|
/// | Dense | O(n³) | O(n³) | O(n²) |
/// | State space | O(n·s²) | O(n·s²), and a sort unless the rows are in order | O(n·s²) |
/// | Toeplitz | O(n²) | O(n²) | O(n) |
/// | Sparse | O(n·m²) | O(n·m²) | O(n + m²) |
/// | Vecchia | O(n·m³) | O(n·(m³ + m²·M + M²)), and a search for neighbours | O(n·(m + M)) |
///
/// Every cost in this reference counts one value of the kernel as constant, although it grows with d and with the
/// kernel's terms. A [`Likelihood`] that is not Gaussian repeats the solver's work until its approximation settles, and
/// `Categorical` does so for each class. Observed gradients turn n into n·(d + 1).
/// [The guide](crate::guide::performance) has timings.
#[doc(alias("GP", "GPR", "kriging", "GaussianProcessRegressor"))]
#[derive(Debug, Clone)]
pub struct GaussianProcess {
    pub(crate) settings: Settings,
}

impl GaussianProcess {
    /// The process with this kernel, [`Mean::Average`] and [`Solver::Auto`].
    pub fn new(kernel: impl Kernel) -> Self {
        let settings = Settings::new(Term::new(kernel));
        Self { settings }
    }

    /// Sets the mean.
    #[must_use]
    pub fn with_mean(mut self, mean: Mean) -> Self {
        self.settings.mean = mean;
        self
    }

    /// Sets the likelihood, for classes, counts or outliers.
    #[must_use]
    pub fn with_likelihood(mut self, likelihood: Likelihood) -> Self {
        self.settings.likelihood = likelihood;
        self
    }

    /// Models a transform of the measurements, such as their logarithm, instead of the measurements themselves. That
    /// suits positive, skewed data.
    #[must_use]
    pub fn with_transform(mut self, transform: Transform) -> Self {
        self.settings.transform = transform;
        self
    }

    /// Sets the solver.
    #[must_use]
    pub fn with_solver(mut self, solver: Solver) -> Self {
        self.settings.solver = solver;
        self
    }

    /// Sets the most bytes that one job's matrices may take, 8 GiB by default. [`Solver::Auto`]
    /// approximates within it, and any larger job is refused at once.
    #[must_use]
    pub fn with_memory_limit(mut self, bytes: u64) -> Self {
        self.settings.memory_limit = MemoryLimit(bytes);
        self
    }

    /// Sets the values of hyperparameters by name, for example from [`Posterior::parameters`]. Each keeps its bounds
    /// and its prior, and stays fixed or free. Names that are not listed keep any earlier value, so give each
    /// posterior's list to a fresh copy of the process.
    #[must_use]
    pub fn with_values(
        mut self,
        values: impl IntoIterator<Item = (impl Into<String>, f64)>,
    ) -> Self {
        for (name, value) in values {
            let name = name.into();
            self.settings.values.retain(|(known, _)| *known != name);
            self.settings.values.push((name, value));
        }
        self
    }

    /// Replaces the value, bounds and prior of one hyperparameter, whichever part of the model it belongs to. An
    /// unknown `name` is an error when the model meets data, and the message lists the names.
    ///
    /// ```
    /// use gaussproc::kernel::{Noise, Rbf};
    /// use gaussproc::{GaussianProcess, Param};
    ///
    /// let gp = GaussianProcess::new(Rbf::new().ard() + Noise::new())
    ///     .with_param("rbf.length_scale[1]", Param::fixed(2.0));
    /// let posterior = gp.fit(&[[0.0, 1.0], [1.0, 3.0], [2.0, 0.0]], &[0.1, 0.9, 0.4])?;
    /// assert_eq!(posterior.parameter("rbf.length_scale[1]")?, 2.0);
    /// # Ok::<(), gaussproc::Error>(())
    /// ```
    #[must_use]
    pub fn with_param(mut self, name: impl Into<String>, param: impl Into<Param>) -> Self {
        let name = name.into();
        self.settings.values.retain(|(known, _)| *known != name);
        self.settings.params.retain(|(known, _)| *known != name);
        self.settings.params.push((name, param.into()));
        self
    }

    /// Learns the hyperparameters, and conditions on the data. They are the most probable ones
    /// under your priors and weak default ones. Predictions then widen the variances, to allow for
    /// having learnt from few rows. [`FitOptions::maximum_likelihood`] gives the plain optimum.
    ///
    /// `x` has a row for each point and `y` a target for each row, in any
    /// units. The same data give the same fit.
    ///
    /// If every measurement is the same, there is nothing to learn, so the initial values stay. The automatic standard
    /// deviation is then one unit of the last decimal digit of `y`, which is 1 for a whole number.
    /// [The guide](crate::guide::fitting) describes the search.
    ///
    /// **Cost:** one [likelihood](Self#costs) for each of the
    /// [`FitReport::evaluations`](crate::FitReport::evaluations), many of them on subsets of the rows, and then
    /// [`Self::condition`]. Past 1,000 rows, outside state space, [`Solver::Auto`] learns on a bounded number of blocks
    /// of rows, so learning then grows little with n.
    ///
    /// # Errors
    /// As [`Self::condition`].
    #[doc(alias("train", "optimize"))]
    pub fn fit(
        &self,
        x: &(impl Inputs + ?Sized),
        y: &(impl Targets + ?Sized),
    ) -> Result<Posterior> {
        self.fit_with(x, y, FitOptions::new())
    }

    /// [`Self::fit`], with a choice of optimiser, starts and observer.
    ///
    /// **Cost:** as [`Self::fit`]. With [`Starts::Initial`](crate::Starts::Initial) or
    /// [`Starts::Medians`](crate::Starts::Medians) the optimiser runs only once.
    ///
    /// # Errors
    /// As [`Self::condition`], or if the options are not valid.
    pub fn fit_with(
        &self,
        x: &(impl Inputs + ?Sized),
        y: &(impl Targets + ?Sized),
        options: FitOptions,
    ) -> Result<Posterior> {
        let (model, data) = self.bind(x, y)?;
        let study = Study::of_one(model, data, &options)?;
        Ok(search::fit(&study, None, options)?.remove(0))
    }

    /// Learns one set of hyperparameters from independent data `sets`, such as tiles of a map or replicate series, and
    /// returns each one's posterior. Each has its own latent function, its own level or coefficients, and its own
    /// solver within the memory limit. With several sets, [`Mean::Average`] becomes [`Mean::Constant`]. With one set,
    /// the result is that of [`Self::fit`].
    ///
    /// **Cost:** as [`Self::fit`], with each likelihood and the conditioning summed over the sets: Σ O(nᵢ³) on the
    /// dense solver, for sets of nᵢ rows.
    ///
    /// ```
    /// use gaussproc::GaussianProcess;
    /// use gaussproc::kernel::{Noise, Rbf};
    ///
    /// let t: Vec<f64> = (0..15).map(f64::from).collect();
    /// let run = |phase: f64| (t.clone(), Vec::from_iter(t.iter().map(|t| (t / 3.0 + phase).sin())));
    /// let posteriors = GaussianProcess::new(Rbf::new() + Noise::new()).fit_sets(&[run(0.0), run(2.0)])?;
    /// assert_eq!(posteriors[0].parameters(), posteriors[1].parameters());
    /// # Ok::<(), gaussproc::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`Self::condition`], or if there are no sets, or they differ in their columns.
    pub fn fit_sets(&self, sets: &[(impl Inputs, impl Targets)]) -> Result<Vec<Posterior>> {
        self.fit_sets_with(sets, FitOptions::new())
    }

    /// [`Self::fit_sets`], with a choice of optimiser, starts and observer.
    ///
    /// **Cost:** as [`Self::fit_sets`].
    ///
    /// # Errors
    /// As [`Self::fit_sets`], or if the options are not valid.
    pub fn fit_sets_with(
        &self,
        sets: &[(impl Inputs, impl Targets)],
        options: FitOptions,
    ) -> Result<Vec<Posterior>> {
        self.fit_on_ranks(sets, Ranks::ALONE, options)
    }

    /// [`Self::fit_sets`] over all the ranks of `world`, each of which calls this with the same
    /// model and its own `sets`, if it has any. Only sums of a few numbers cross the network. Needs
    /// the feature `mpi`.
    ///
    /// A fit uses threads, though only the caller's talks to MPI. So start MPI with
    /// `mpi::initialize_with_threading(mpi::Threading::Funneled)`, and call this on the same thread.
    ///
    /// **Cost:** as [`Self::fit_sets`] on each rank's own sets, plus a few all-reduce sums for each likelihood.
    ///
    /// # Errors
    /// As [`Self::fit_sets`], or if MPI was started for a single thread. An error on one rank is returned on all.
    #[cfg(feature = "mpi")]
    pub fn fit_sets_across(
        &self,
        sets: &[(impl Inputs, impl Targets)],
        world: &impl mpi::traits::CommunicatorCollectives,
    ) -> Result<Vec<Posterior>> {
        self.fit_sets_across_with(sets, world, FitOptions::new())
    }

    /// [`Self::fit_sets_across`], with the same `options` on every rank. The rank with the largest
    /// set runs the optimiser, so only its observer is called, and only its reports have a history.
    ///
    /// Needs the feature `mpi`.
    ///
    /// **Cost:** as [`Self::fit_sets_across`].
    ///
    /// # Errors
    /// As [`Self::fit_sets_across`], or if the options are not valid.
    #[cfg(feature = "mpi")]
    pub fn fit_sets_across_with(
        &self,
        sets: &[(impl Inputs, impl Targets)],
        world: &impl mpi::traits::CommunicatorCollectives,
        options: FitOptions,
    ) -> Result<Vec<Posterior>> {
        if cfg!(feature = "threads")
            && mpi::environment::threading_support() < mpi::Threading::Funneled
        {
            return Err(crate::Error::unsupported(
                "MPI was started for a single thread, but a fit uses several",
                "start it with `mpi::initialize_with_threading(mpi::Threading::Funneled)`",
            ));
        }
        let sum = |numbers: &mut [f64]| {
            let own = numbers.to_vec();
            world.all_reduce_into(&own, numbers, mpi::collective::SystemOperation::sum());
        };
        let ranks = Ranks {
            own: world.rank() as usize,
            count: world.size() as usize,
            sum: &sum,
        };
        crate::numeric::job::without_unwinding(|| self.fit_on_ranks(sets, ranks, options))
    }

    fn fit_on_ranks(
        &self,
        sets: &[(impl Inputs, impl Targets)],
        ranks: Ranks,
        options: FitOptions,
    ) -> Result<Vec<Posterior>> {
        let sets = Vec::from_iter(sets.iter().map(|(x, y)| Data::from_arguments(x, y)));
        let study = Study::of_sets(&self.settings, sets, ranks, &options)?;
        search::fit(&study, None, options)
    }

    /// Conditions on the data without learning. Given values are used as they are, and automatic
    /// ones come from the data's spread.
    ///
    /// **Cost:** O(n³) on the dense solver and O(n·s²) in state space; see [the table](Self#costs) for the others.
    /// Where it approximates, [`Solver::Auto`] conditions several times, each more finely, until the result is close to
    /// exact.
    ///
    /// # Errors
    /// If the data are empty, not finite or of different lengths; if a label, count, exposure or
    /// hyperparameter is out of range; if the solver does not suit the kernel;
    /// if rows without noise contradict each other; if the covariance matrix does not
    /// factorise even with jitter; or if it would pass the memory limit.
    pub fn condition(
        &self,
        x: &(impl Inputs + ?Sized),
        y: &(impl Targets + ?Sized),
    ) -> Result<Posterior> {
        let (model, data) = self.bind(x, y)?;
        condition(model, data)
    }

    /// The log marginal likelihood times your priors, for an optimiser or sampler of your own.
    ///
    /// **Cost:** the choice of any inducing points or neighbours, and trial factorisations if the matrix may need
    /// jitter. The rest is paid in each [`Objective::value`].
    ///
    /// # Errors
    /// As [`Self::condition`].
    pub fn objective(
        &self,
        x: &(impl Inputs + ?Sized),
        y: &(impl Targets + ?Sized),
    ) -> Result<Objective> {
        let (model, data) = self.bind(x, y)?;
        Objective::new(model, data)
    }

    /// The joint distribution of the latent function at the points of `x`, before any data. Without data, an automatic
    /// hyperparameter is 1 if it must be positive and 0 if it may have either sign. A mean that would be estimated from
    /// data is 0.
    ///
    /// **Cost:** O(p²) time and memory.
    ///
    /// # Errors
    /// If `x` is not finite, a hyperparameter is out of range, or the covariance matrix would pass
    /// the memory limit.
    pub fn prior(&self, x: &(impl Inputs + ?Sized)) -> Result<MultivariateNormal> {
        prior(&self.settings, &Points::new(x.to_array()?)?)
    }

    /// `count` draws from [`Self::prior`], one draw a row. At many points they are made as in
    /// [`Posterior::sample`].
    ///
    /// **Cost:** O(p³ + `count`·p²), or O(`count`·p·F) where the draws are sums of F random features.
    ///
    /// # Errors
    /// As [`Self::prior`], or if the draws would pass the memory limit.
    pub fn sample(
        &self,
        x: &(impl Inputs + ?Sized),
        count: usize,
        rng: &mut (impl Rng + ?Sized),
    ) -> Result<Array2<f64>> {
        let x = Points::new(x.to_array()?)?;
        let limit = self.settings.memory_limit;
        limit.check_draws(count, x.rows())?;
        let (covariance, mean) = unconditioned(&self.settings, &x)?;
        if !Features::are_quicker(covariance.signal(), (x.rows(), 0), count, limit) {
            return prior(&self.settings, &x)?.sample(count, rng);
        }
        let mut draws = Array2::zeros((count, x.rows()));
        let rng = &mut StdRng::from_rng(rng);
        for mut row in draws.rows_mut() {
            row.assign(
                &(&mean
                    + &aview1(
                        &Features::draw(covariance.signal(), &x, Features::MANY, rng)?
                            .values(x.all()),
                    )),
            );
        }
        check_finite("a draw", &draws)?;
        Ok(draws)
    }

    pub(crate) fn bind(
        &self,
        x: &(impl Inputs + ?Sized),
        y: &(impl Targets + ?Sized),
    ) -> Result<(Arc<Model>, Data)> {
        let data = Data::from_arguments(x, y)?;
        let model = Model::new(&self.settings, &data)?;
        model.check_bounded(&data)?;
        Ok((model.into(), data))
    }
}

#[cfg(feature = "mcmc")]
impl GaussianProcess {
    /// Draws from the posterior over the free hyperparameters, by four chains of the No-U-Turn
    /// sampler. The same state of `rng` gives the same draws. Needs the feature `mcmc`.
    ///
    /// The chains visit every optimum that the search of [`Self::fit`] finds, and use the inducing points or neighbours
    /// of the best optimum throughout. Bounds that you gave are enforced, but the automatic bounds of `fit` are not.
    /// The default priors are those of `fit`, and a mean's coefficients are integrated out.
    ///
    /// **Cost:** the search of [`Self::fit`], and then one [likelihood](Self#costs) with its gradient for each step of
    /// each trajectory. The default is 3,600 trajectories, each of under 256 steps.
    ///
    /// # Errors
    /// As [`Self::condition`]; if no parameter is free; or if measurements are constant and a
    /// variance has no prior.
    #[doc(alias("MCMC", "NUTS", "HMC"))]
    pub fn sample_hyperparameters(
        &self,
        x: &(impl Inputs + ?Sized),
        y: &(impl Targets + ?Sized),
        rng: &mut (impl Rng + ?Sized),
    ) -> Result<crate::learn::sampler::HyperparameterDraws> {
        self.sample_hyperparameters_with(x, y, rng, crate::learn::sampler::SamplingOptions::new())
    }

    /// [`Self::sample_hyperparameters`], with a choice of counts, target acceptance and observer.
    ///
    /// Needs the feature `mcmc`.
    ///
    /// **Cost:** as [`Self::sample_hyperparameters`], with chains·(warm-up + draws) trajectories.
    ///
    /// # Errors
    /// As [`Self::sample_hyperparameters`]; if a setting is out of range; or if the observer stops
    /// the run before its first draw.
    pub fn sample_hyperparameters_with(
        &self,
        x: &(impl Inputs + ?Sized),
        y: &(impl Targets + ?Sized),
        mut rng: &mut (impl Rng + ?Sized),
        options: crate::learn::sampler::SamplingOptions,
    ) -> Result<crate::learn::sampler::HyperparameterDraws> {
        let (model, data) = self.bind(x, y)?;
        crate::learn::sampler::sample(model, data, &mut rng, options)
    }
}

fn condition(model: Arc<Model>, data: Data) -> Result<Posterior> {
    let values = Automatic::new(&model, &data)?.values();
    let allowances = Allowances::given(&model.settings)?;
    let draft = Draft::new(model, data, values, allowances)?;
    let plan = draft.plan(None)?;
    draft.condition_cheaply(plan)
}

/// The kernel before any data, and the mean at `x`.
fn unconditioned(settings: &Settings, x: &Points) -> Result<(Covariance, Array1<f64>)> {
    let model = Model::lay_out(settings, x.columns(), false)?;
    model.expression.check_points(x.view())?;
    let values = without_data(&model.parameters);
    let mean = Trend::new(&model.mean(&values), x, &[], None)?.baseline(x.all())?;
    let widening = Allowances::given(settings)?.widening;
    Ok((
        model.covariance(model.widened(&values, widening)),
        mean.into(),
    ))
}

fn prior(settings: &Settings, x: &Points) -> Result<MultivariateNormal> {
    let (covariance, mean) = unconditioned(settings, x)?;
    settings.memory_limit.check_joint(x.rows())?;
    let matrix = covariance.signal().matrix(x.all(), x.all());
    check_finite("the prior covariance", &matrix)?;
    let scale = matrix.diag().to_vec();
    Ok(MultivariateNormal::from_parts(mean, matrix, scale))
}
