//! How an observation depends on the latent function.

mod bernoulli;
mod family;
mod gaussian;
mod poisson;

pub(crate) use family::{Family, Link, Slopes};

use bernoulli::Bernoulli;
use gaussian::Gaussian;
use poisson::Poisson;

/// The distribution of an observation y, given the latent function f at its point.
///
/// Classes and counts use Laplace's approximation on the dense solver. The kernel and the mean then
/// describe f, and a `Noise` term adds independent noise to f in each row.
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
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
#[non_exhaustive]
pub enum Likelihood {
    /// Measurements: y is f plus normal noise. Inference is exact.
    #[default]
    Gaussian,
    /// Two classes: y is 1 with probability 1/(1 + exp(−f)), and otherwise 0.
    Bernoulli,
    /// Counts: y is Poisson with mean exposure·exp(f). Exposures are 1 unless
    /// [`Observations::with_exposure`] gives them.
    Poisson,
}

impl Likelihood {
    pub(crate) fn family(self) -> &'static dyn Family {
        match self {
            Self::Gaussian => &Gaussian,
            Self::Bernoulli => &Bernoulli,
            Self::Poisson => &Poisson,
        }
    }
}
