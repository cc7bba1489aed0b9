//! How an observation depends on the latent function.

mod binomial;
mod bisection;
mod categorical;
mod family;
mod gaussian;
pub(crate) mod interval;
mod logistic;
mod negative_binomial;
mod poisson;
mod quadrature;
mod student;

#[cfg(feature = "serde")]
pub(crate) use categorical::MOST_CLASSES;
pub(crate) use family::{Expectation, Family, Normal, Reading};

use crate::data::observations::Observations;
use crate::error::Result;
use binomial::Binomial;
use gaussian::Gaussian;
use negative_binomial::NegativeBinomial;
use poisson::Poisson;
use student::Student;

/// The distribution of an observation y, given the latent function f at its point.
///
/// All but `Gaussian` use a variational approximation, on any solver but [`Solver::Toeplitz`](crate::Solver::Toeplitz),
/// which refuses them. The kernel and the mean always describe f. For classes and counts, a `Noise` term adds
/// independent noise to f in each row. [The guide](crate::guide::likelihoods) says how to choose one.
///
/// ```
/// use gaussproc::kernel::Rbf;
/// use gaussproc::{GaussianProcess, Likelihood};
///
/// let hours: Vec<f64> = (0..12).map(f64::from).collect();
/// let passed = [0.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 1.0, 1.0, 1.0, 1.0, 1.0];
/// let gp = GaussianProcess::new(Rbf::new()).with_likelihood(Likelihood::Bernoulli);
/// let chance = gp.fit(&hours, &passed)?.predict_observed(&[1.0, 10.0])?.mean;
/// assert!(chance[0] < 0.5 && 0.5 < chance[1]);
/// # Ok::<(), gaussproc::Error>(())
/// ```
#[doc(alias = "classification")]
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Default)]
#[non_exhaustive]
pub enum Likelihood {
    /// Measurements: y is f plus normal noise. Inference is exact.
    #[default]
    Gaussian,
    /// Two classes: y is 1 with probability 1/(1 + exp(−f)), and otherwise 0.
    Bernoulli,
    /// Counts: y is Poisson with mean exposure·exp(f). Exposures are 1 unless
    /// [`Observations::with_exposure`](crate::Observations::with_exposure) gives them.
    Poisson,
    /// Successes among [`Observations::with_trials`](crate::Observations::with_trials), each with
    /// the chance of [`Self::Bernoulli`]. Predictions are for one trial.
    Binomial,
    /// Counts that scatter more than Poisson's: with mean μ = exposure·exp(f), their variance is
    /// μ + φ·μ². The parameter `likelihood.dispersion` is φ.
    NegativeBinomial,
    /// Measurements with outliers: y is f plus Student's t, whose squared scale is the row's noise.
    /// The parameter `likelihood.degrees_of_freedom` stays over 2.1, so that y has a variance,
    /// unless you replace it.
    StudentT,
    /// Classes labelled 0, 1, 2 and so on, up to 255. Each has its own f, under the same kernel,
    /// which tells it from the rest as [`Self::Bernoulli`] would. Their chances are then scaled to
    /// add up to 1.
    Categorical,
}

impl Likelihood {
    /// Checks that `y` could have come from this distribution.
    pub(crate) fn check(self, y: &Observations) -> Result<()> {
        match self {
            Self::Categorical => categorical::check(y),
            _ => self.family().check(y),
        }
    }

    /// The number of latent functions that `y` needs.
    pub(crate) fn latents(self, y: &Observations) -> usize {
        match self {
            Self::Categorical => categorical::count(y),
            _ => 1,
        }
    }

    /// The same as [`Self::family`], where some readings are intervals.
    pub(crate) fn family_with_intervals(self) -> &'static dyn Family {
        match self {
            Self::Gaussian => &Gaussian::WITH_INTERVALS,
            _ => self.family(),
        }
    }

    /// The distribution of an observation given one of those.
    pub(crate) fn family(self) -> &'static dyn Family {
        match self {
            Self::Gaussian => &Gaussian::PLAIN,
            Self::Bernoulli | Self::Categorical => &Binomial::ONE_TRIAL,
            Self::Binomial => &Binomial::ANY_TRIALS,
            Self::NegativeBinomial => &NegativeBinomial,
            Self::StudentT => &Student,
            Self::Poisson => &Poisson,
        }
    }
}
