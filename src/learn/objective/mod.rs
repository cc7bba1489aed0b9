//! The log marginal likelihood as a function of the free hyperparameters.
//!
//! A `set` of rows gives its likelihood at the values of all parameters, and `sets` add theirs up,
//! across `ranks` if need be. The `packer` turns `theta` into those values and adds the priors,
//! with scales that are `automatic`. A search maximises a `criterion`, which joins the two, and a
//! user gets an [`Objective`].

mod automatic;
mod blocks;
mod criterion;
mod guesses;
mod least_squares;
mod null;
mod packer;
mod ranks;
mod set;
mod sets;
mod weak;

use std::fmt;
use std::sync::Arc;

use crate::data::Data;
use crate::error::{Result, check_finite};
use crate::inference::{Purpose, check_consistent};
use crate::model::Model;
use crate::model::allowances::Allowances;
use crate::numeric::job;
use crate::posterior::{Draft, Posterior};

pub(crate) use automatic::{Automatic, without_data};
pub(crate) use criterion::Criterion;
pub(crate) use null::noise_alone;
pub(crate) use packer::{Free, Packer};
pub(crate) use ranks::Ranks;
pub(crate) use set::{Problem, Set};
pub(crate) use sets::Sets;

/// The log marginal likelihood plus the log density of `theta` under your priors, for any optimiser
/// or sampler. It reuses its buffers between calls.
///
/// Unlike `fit`, it adds no default priors, widens no variances, and takes a mean's coefficients at their estimate
/// instead of integrating them out. So its maximum is not quite that of `fit`. If the mean has no coefficients, it is
/// that of [`FitOptions::maximum_likelihood`](crate::FitOptions::maximum_likelihood).
///
/// Under [`Solver::Auto`](crate::Solver::Auto) it is exact while its matrix fits the memory limit, and past that it is
/// Vecchia's likelihood. With a likelihood for classes, counts or outliers, it uses the whole matrix on up to 5,000
/// rows, and past that a sum over blocks of neighbouring rows.
///
/// `theta` holds the free parameters in the order of [`Self::names`], positive ones as natural
/// logarithms. Which parameters are free never depends on the data's values.
///
/// ```
/// use gaussproc::GaussianProcess;
/// use gaussproc::kernel::{Noise, Rbf};
/// use gaussproc::optim::{Lbfgs, Optimiser, Problem};
///
/// let (x, y) = ([0.0, 1.0, 2.0, 3.0, 4.0], [0.1, 0.9, 1.0, 0.1, -0.8]);
/// let mut objective = GaussianProcess::new(Rbf::new() + Noise::new()).objective(&x, &y)?;
/// assert_eq!(objective.names(), ["rbf.variance", "rbf.length_scale", "noise.variance"]);
///
/// let (start, bounds) = (objective.initial(), objective.bounds());
/// let function = |theta: &[f64], slope: &mut [f64]| objective.value_and_gradient(theta, slope);
/// let best = Lbfgs::new().solve(Problem::maximise(function, &start).bounds(&bounds))?;
/// let posterior = objective.posterior(&best.point)?;
/// # Ok::<(), gaussproc::Error>(())
/// ```
///
/// Jitter stays at what the initial values need, usually none, so that the function is smooth.
/// Where that is too little, a call fails with
/// [`Error::NotPositiveDefinite`](crate::Error::NotPositiveDefinite): treat it as a rejected step.
///
/// # Calls by task
///
/// | To | Call |
/// |---|---|
/// | Make one | [`GaussianProcess::objective`](crate::GaussianProcess::objective) |
/// | Set up a search | [`names`](Self::names), [`initial`](Self::initial), [`bounds`](Self::bounds) |
/// | Evaluate it | [`value`](Self::value), [`value_and_gradient`](Self::value_and_gradient) |
/// | Predict from the result | [`posterior`](Self::posterior) |
pub struct Objective {
    set: Set,
    packer: Packer,
}

impl Objective {
    /// The objective of `model` on `data`, with the jitter that its initial values need.
    pub(crate) fn new(model: Arc<Model>, data: Data) -> Result<Self> {
        let packer = Packer::new(&Automatic::new(&model, &data)?);
        let values = packer.unpack(&packer.initial())?;
        let mut set = Set::new(Problem::new(model, data), &values, None)?;
        check_consistent(&set.targets()[0], &set.covariance(&values))?;
        set.inference()?;
        if set.is_at_risk(&values) {
            set.find_jitter(&values);
        }
        Ok(Self { set, packer })
    }

    /// The names of the free parameters, such as `rbf.length_scale[2]`.
    pub fn names(&self) -> Vec<String> {
        self.set.problem.model.parameters.free_names()
    }

    /// The `theta` of the given values, and of automatic ones where none was given.
    pub fn initial(&self) -> Vec<f64> {
        self.packer.initial()
    }

    /// The lower and upper bound that `fit` puts on each element of `theta`: the user's, or else
    /// wide automatic ones. The methods here do not enforce them.
    pub fn bounds(&self) -> Vec<(f64, f64)> {
        self.packer.free.iter().map(|free| free.bounds).collect()
    }

    /// The value at `theta`.
    ///
    /// **Cost:** one [likelihood](crate::GaussianProcess#costs), which is O(n³) for n rows on the dense solver.
    ///
    /// # Errors
    /// If `theta` has the wrong length or is not finite, if the covariance matrix does not
    /// factorise, or if the result overflows.
    pub fn value(&mut self, theta: &[f64]) -> Result<f64> {
        let values = self.packer.unpack(theta)?;
        let score = step(&mut self.set, |set| set.score(&values, Purpose::Report))?;
        let value = score.log_likelihood + self.packer.log_prior(theta, None);
        check_finite("the log prior", [&value])?;
        Ok(value)
    }

    /// The value at `theta`. Its analytic gradient by `theta` is written to `gradient`.
    ///
    /// **Cost:** a few times [`Self::value`]. One factorisation serves all the parameters.
    ///
    /// # Errors
    /// As [`Self::value`], or if `gradient` has the wrong length. It is then left as it was.
    pub fn value_and_gradient(&mut self, theta: &[f64], gradient: &mut [f64]) -> Result<f64> {
        self.packer
            .differentiate(theta, gradient, |values, by_value| {
                let score = step(&mut self.set, |set| {
                    set.differentiate(values, Purpose::Report, by_value, None)
                })?;
                Ok(score.log_likelihood)
            })
    }

    /// The model conditioned at `theta`, with more jitter if it needs more.
    ///
    /// **Cost:** as [`GaussianProcess::condition`](crate::GaussianProcess::condition).
    ///
    /// # Errors
    /// As [`Self::value`].
    pub fn posterior(&mut self, theta: &[f64]) -> Result<Posterior> {
        let Problem { model, data, .. } = self.set.problem.clone();
        let estimates = self.packer.unpack(theta)?;
        let draft = Draft::new(model, data, estimates, Allowances::NONE)?;
        step(&mut self.set, |set| set.condition(draft))
    }
}

/// One step of any job. A `set` keeps its work space for the next, so it must not be left half way.
fn step<T>(set: &mut Set, work: impl FnOnce(&mut Set) -> Result<T>) -> Result<T> {
    job::step(set.problem.data.rows())?;
    job::uninterrupted(|| work(set))
}

impl fmt::Debug for Objective {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Objective")
            .field("names", &self.names())
            .field("rows", &self.set.rows())
            .finish_non_exhaustive()
    }
}
