//! Draws of the hyperparameters, and predictions averaged over them.

use std::ops::Range;

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, Slice};

use super::chain::Chain;
use super::target::Target;
use crate::data::points::Inputs;
use crate::error::{Error, Result};
use crate::numeric::parallel;
use crate::posterior::{Posterior, Prediction};

/// The draws that one task predicts from. It is fixed, so that sums do not depend on the threads.
const PIECE: usize = 16;

/// Draws from the posterior over hyperparameters, from
/// [`GaussianProcess::sample_hyperparameters`](crate::GaussianProcess::sample_hyperparameters).
///
/// It holds the data and the draws, but no factorisation. It is `Clone`, `Send` and `Sync`, and
/// prints as a table of quantiles and diagnostics.
///
/// Needs the feature `mcmc`.
///
/// ```no_run
/// use gaussproc::GaussianProcess;
/// use gaussproc::kernel::{Noise, Rbf};
///
/// let x: Vec<f64> = (0..30).map(f64::from).collect();
/// let y: Vec<f64> = x.iter().map(|x| (x / 4.0).sin() + 0.1 * (x * x).sin()).collect();
/// let gp = GaussianProcess::new(Rbf::new() + Noise::new());
/// let draws = gp.sample_hyperparameters(&x, &y, &mut gaussproc::rand::rng())?;
/// println!("{draws}");
/// let prediction = draws.thinned(10).predict(&[10.5])?;
/// # Ok::<(), gaussproc::Error>(())
/// ```
///
/// # Calls by task
///
/// | To | Call |
/// |---|---|
/// | Read the draws | [`names`](Self::names), [`values`](Self::values), [`parameter`](Self::parameter), [`chains`](Self::chains) |
/// | Check the run | [`summary`](Self::summary), [`divergences`](Self::divergences), [`is_stopped`](Self::is_stopped) |
/// | Predict, averaging over the draws | [`predict`](Self::predict), [`predict_observed`](Self::predict_observed) |
/// | Keep fewer draws | [`thinned`](Self::thinned) |
/// | Get the model at one draw | [`posterior`](Self::posterior) |
///
/// # Costs
///
/// There are D draws over all the chains, n rows and p points to predict at. [The guide](crate::guide::sampling) says
/// when sampling is worth its cost.
#[derive(Clone)]
pub struct HyperparameterDraws {
    pub(super) target: Target,
    thetas: Array2<f64>,
    pub(super) values: Array2<f64>,
    pub(super) chains: Vec<Range<usize>>,
    divergences: usize,
    is_stopped: bool,
}

impl HyperparameterDraws {
    pub(super) fn new(target: Target, runs: Vec<Chain>, is_stopped: bool) -> Result<Self> {
        let free = &target.packer.free;
        let size = target.packer.free.len();
        let mut thetas = Vec::new();
        let mut chains = Vec::new();
        let mut divergences = 0;
        for run in runs.into_iter().filter(|run| !run.thetas.is_empty()) {
            let first = thetas.len() / size;
            thetas.extend(run.thetas);
            chains.push(first..thetas.len() / size);
            divergences += run.divergent.len();
        }
        if thetas.is_empty() {
            let problem = "stopped the run before its first draw";
            let remedy = "let a chain finish its warm-up";
            return Err(Error::argument("observer", problem, remedy));
        }
        let thetas = Array2::from_shape_vec((thetas.len() / size, size), thetas);
        let thetas = thetas.expect("a chain holds whole draws");
        let bounds = Vec::from_iter(target.parameters().map(|p| p.param.bounds));
        let values = Array2::from_shape_fn(thetas.dim(), |(i, k)| {
            // The exponential may round past a bound.
            let value = free[k].value(thetas[(i, k)]);
            bounds[k].map_or(value, |(lower, upper)| value.clamp(lower, upper))
        });
        Ok(Self {
            target,
            thetas,
            values,
            chains,
            divergences,
            is_stopped,
        })
    }

    /// The names of the sampled parameters, such as `rbf.length_scale[2]`.
    pub fn names(&self) -> Vec<String> {
        self.target.parameters().map(|p| p.name.clone()).collect()
    }

    /// The draws in the user's units: a row for each, chain after chain, and a column for each of
    /// [`Self::names`].
    pub fn values(&self) -> ArrayView2<'_, f64> {
        self.values.view()
    }

    /// The draws of one parameter.
    ///
    /// # Errors
    /// If none of that name was sampled. The message lists the names.
    pub fn parameter(&self, name: &str) -> Result<ArrayView1<'_, f64>> {
        let names = self.names();
        let column = names.iter().position(|known| known == name);
        column.map(|k| self.values.column(k)).ok_or_else(|| {
            let remedy = format!("use one of {}", names.join(", "));
            Error::argument(name, "was not sampled", remedy)
        })
    }

    /// The rows of [`Self::values`] that each chain drew.
    pub fn chains(&self) -> &[Range<usize>] {
        &self.chains
    }

    /// How many trajectories diverged after warm-up. A failed factorisation counts as one.
    pub fn divergences(&self) -> usize {
        self.divergences
    }

    /// Whether the observer stopped the run.
    pub fn is_stopped(&self) -> bool {
        self.is_stopped
    }

    /// Keeps one draw in every `step` of each chain, which makes predictions that much cheaper.
    /// A step of 0 counts as 1.
    #[must_use]
    pub fn thinned(&self, step: usize) -> Self {
        let mut kept = Vec::new();
        let mut chains = Vec::new();
        for rows in &self.chains {
            let first = kept.len();
            kept.extend(rows.clone().step_by(step.max(1)));
            chains.push(first..kept.len());
        }
        Self {
            target: self.target.clone(),
            thetas: self.thetas.select(Axis(0), &kept),
            values: self.values.select(Axis(0), &kept),
            chains,
            ..*self
        }
    }

    /// The model conditioned on the hyperparameters in row `draw` of [`Self::values`].
    ///
    /// **Cost:** as [`GaussianProcess::condition`](crate::GaussianProcess::condition).
    ///
    /// # Errors
    /// If there is no such row.
    pub fn posterior(&self, draw: usize) -> Result<Posterior> {
        let count = self.thetas.nrows();
        if draw >= count {
            let remedy = format!("give a row below {count}");
            return Err(Error::argument("draw", format!("is {draw}"), remedy));
        }
        self.target
            .posterior(&mut self.target.set()?, &self.thetas.row(draw).to_vec())
    }

    /// The mean and variance of the latent function at each point of `x`, over all draws:
    /// E(μ) and E(σ²) + Var(μ), with μ and σ² each draw's [`Posterior::predict`].
    ///
    /// Every call conditions on each draw in turn, so ask for all points at once, and see
    /// [`Self::thinned`].
    ///
    /// **Cost:** D times [`GaussianProcess::condition`](crate::GaussianProcess::condition) and [`Posterior::predict`],
    /// which is O(D·(n³ + p·n²)) on the dense solver.
    ///
    /// # Errors
    /// As [`Posterior::predict`].
    pub fn predict(&self, x: &(impl Inputs + ?Sized)) -> Result<Prediction> {
        let x = x.to_array()?;
        self.average(&|posterior| posterior.predict(&x))
    }

    /// The mean and variance of a new measurement over all draws, from each draw's [`Posterior::predict_observed`].
    ///
    /// **Cost:** as [`Self::predict`].
    ///
    /// # Errors
    /// As [`Posterior::predict`].
    pub fn predict_observed(&self, x: &(impl Inputs + ?Sized)) -> Result<Prediction> {
        let x = x.to_array()?;
        self.average(&|posterior| posterior.predict_observed(&x))
    }

    fn average(
        &self,
        predict: &(dyn Fn(Posterior) -> Result<Prediction> + Sync),
    ) -> Result<Prediction> {
        let mix = |rows: &Range<usize>| {
            let mut set = self.target.set()?;
            let mut mixture = Mixture::default();
            let thetas = self.thetas.slice_axis(Axis(0), Slice::from(rows.clone()));
            for theta in thetas.rows() {
                let prediction = predict(self.target.posterior(&mut set, &theta.to_vec())?)?;
                mixture = mixture.join(prediction.into());
            }
            Ok::<_, Error>(mixture)
        };
        let pieces = Vec::from_iter(parallel::pieces(0..self.thetas.nrows(), PIECE));
        let mut whole = Mixture::default();
        for batch in pieces.chunks(self.target.lanes(pieces.len())) {
            for part in parallel::map(batch, usize::MAX, mix) {
                whole = whole.join(part?);
            }
        }
        Prediction::checked(whole.mean, whole.variance)
    }
}

/// The moments of an even mixture of `count` predictions.
#[derive(Default)]
struct Mixture {
    count: f64,
    mean: Array1<f64>,
    variance: Array1<f64>,
}

impl From<Prediction> for Mixture {
    fn from(Prediction { mean, variance }: Prediction) -> Self {
        Self {
            count: 1.0,
            mean,
            variance,
        }
    }
}

impl Mixture {
    /// The law of total variance, from the gap between the means, so that a large mean costs no
    /// precision.
    fn join(self, other: Self) -> Self {
        if self.count == 0.0 {
            return other;
        }
        let count = self.count + other.count;
        let p = self.count / count;
        let q = other.count / count;
        let gap = other.mean - &self.mean;
        Self {
            count,
            variance: p * self.variance + q * other.variance + p * q * gap.pow2(),
            mean: self.mean + q * gap,
        }
    }
}
