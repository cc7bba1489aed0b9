//! What every likelihood provides.

use std::borrow::Cow;
use std::fmt::Debug;

use crate::error::{Error, Result, check_values};
use crate::observations::Observations;

/// The derivatives of ln p(y | g) by g.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Slopes {
    pub(crate) slope: f64,
    /// W, which is minus the second derivative.
    pub(crate) curvature: f64,
    /// The derivative of ln W, which lies between −1 and 1.
    pub(crate) skew: f64,
}

/// The distribution of y given g, which is the latent function plus the logarithm of any exposure.
pub(crate) trait Family: Debug + Sync {
    /// Whether y is g plus the row's noise, so that regression is exact.
    fn is_normal(&self) -> bool {
        self.link().is_none()
    }

    /// Checks that `y` could have come from this distribution.
    fn check(&self, y: &Observations) -> Result<()>;

    /// For each row, the latent value that a mean should be fitted to.
    fn levels<'a>(&self, y: &'a Observations) -> Cow<'a, [f64]>;

    /// Roughly how far y would move g.
    fn residual(&self, y: f64, g: f64) -> f64;

    /// Whether the mean that leaves these `residuals` leaves nothing for a kernel to explain.
    fn is_explained(&self, y: &[f64], residuals: &[f64]) -> bool;

    /// The variance of f to assume where the `residuals` have less.
    fn least_variance(&self, y: &[f64], residuals: &[f64]) -> f64;

    /// The upper bound of a variance, relative to one that would explain all of y.
    fn greatest_share(&self) -> f64;

    /// The mean and variance of y, where g with its noise is normal with this `mean` and `variance`.
    fn moments(&self, mean: f64, variance: f64) -> (f64, f64);

    /// What Laplace's approximation needs, unless regression is exact.
    fn link(&self) -> Option<&dyn Link> {
        None
    }
}

/// A log density that is concave in g.
pub(crate) trait Link: Debug + Sync {
    /// ln p(y | g).
    fn log_density(&self, y: f64, g: f64) -> f64;

    fn derivatives(&self, y: f64, g: f64) -> Slopes;

    /// A g that suits y alone.
    fn guess(&self, y: f64) -> f64;
}

/// Refuses exposures, which only counts have.
pub(super) fn refuse_exposure(y: &Observations) -> Result<()> {
    let problem = "has a meaning only in training on counts";
    let remedy = "leave it out, or train with `Likelihood::Poisson`";
    y.exposure.as_ref().map_or(Ok(()), |_| {
        Err(Error::argument("exposure", problem, remedy))
    })
}

/// Checks that `y` holds whole numbers up to `largest`, and no known noise.
pub(super) fn check_whole(y: &Observations, largest: f64, remedy: &str) -> Result<()> {
    if y.noise.is_some() {
        let problem = "is known only for `Likelihood::Gaussian`";
        let remedy = "leave it out, and add a `Noise` term to the kernel for any extra scatter";
        return Err(Error::argument("noise", problem, remedy));
    }
    let usable = |y: f64| (0.0..=largest).contains(&y) && y.fract() == 0.0;
    check_values("y", &y.values, usable, remedy)
}
