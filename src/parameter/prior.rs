//! Prior distributions of hyperparameters.

use std::f64::consts::{LN_2, PI};

use crate::error::{Error, Result};
use crate::numeric::special::{normal_cdf, normal_log_density, softplus};

/// A prior on one hyperparameter v, in that parameter's own units. It takes the place of
/// the weak default one, and `fit` finds the most probable values (a MAP fit).
///
/// Each constructor gives the density p(v). Searches and samplers move a positive parameter as θ =
/// ln v, and add the log density **of θ**, which includes the Jacobian: ln p(θ) = ln p(v) + ln v.
/// So a fit finds the mode in θ, which does not depend on v's units and is never at v = 0.
/// [`Posterior::log_marginal_likelihood`](crate::Posterior::log_marginal_likelihood) includes no
/// prior.
///
/// The numbers are checked when the model meets data.
///
/// ```
/// use gaussproc::{Param, Prior};
///
/// let length_scale = Param::auto().prior(Prior::inverse_gamma(3.0, 10.0));
/// ```
///
/// | For a parameter that is | Use |
/// |---|---|
/// | Positive, and known within some factor | [`log_normal`](Self::log_normal), or [`log_logistic`](Self::log_logistic) for heavier tails |
/// | Positive, and not huge | [`gamma`](Self::gamma), [`half_normal`](Self::half_normal) |
/// | Positive, and not tiny | [`inverse_gamma`](Self::inverse_gamma) |
/// | Of either sign | [`normal`](Self::normal) |
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Prior(pub(crate) Family);

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Family {
    LogNormal { mu: f64, sigma: f64 },
    LogLogistic { mu: f64, scale: f64 },
    Gamma { shape: f64, rate: f64 },
    InverseGamma { shape: f64, scale: f64 },
    HalfNormal { scale: f64 },
    Normal { mean: f64, deviation: f64 },
}

/// A prior as a density of θ.
#[derive(Debug, Clone, Copy)]
pub(crate) struct ThetaPrior {
    family: Family,
    is_positive: bool,
}

impl Prior {
    /// ln v is normal with mean `mu` and standard deviation `sigma`.
    pub fn log_normal(mu: f64, sigma: f64) -> Self {
        Self(Family::LogNormal { mu, sigma })
    }

    /// ln v is logistic with mean `mu` and this `scale`, and so has a deviation of 1.8 times that. Its tails
    /// are heavier than those of [`Self::log_normal`], so a few rows can overrule it, as where a term
    /// turns out to be absent.
    pub fn log_logistic(mu: f64, scale: f64) -> Self {
        Self(Family::LogLogistic { mu, scale })
    }

    /// p(v) ∝ v^(shape − 1)·exp(−rate·v), with mean shape/rate.
    pub fn gamma(shape: f64, rate: f64) -> Self {
        Self(Family::Gamma { shape, rate })
    }

    /// p(v) ∝ v^(−shape − 1)·exp(−scale/v), which keeps a length scale away from zero.
    pub fn inverse_gamma(shape: f64, scale: f64) -> Self {
        Self(Family::InverseGamma { shape, scale })
    }

    /// p(v) ∝ exp(−v²/(2·scale²)) for v > 0.
    pub fn half_normal(scale: f64) -> Self {
        Self(Family::HalfNormal { scale })
    }

    /// A normal distribution. For a parameter of either sign θ = v, and for a positive one it is
    /// cut off at zero.
    pub fn normal(mean: f64, deviation: f64) -> Self {
        Self(Family::Normal { mean, deviation })
    }

    /// Whether it has no weight on negative values.
    pub(crate) fn is_positive(&self) -> bool {
        !matches!(self.0, Family::Normal { .. })
    }

    /// The density of θ, which is the logarithm of the value if that `is_positive`.
    pub(crate) fn of_theta(self, is_positive: bool) -> ThetaPrior {
        ThetaPrior {
            family: self.0,
            is_positive,
        }
    }

    /// Checks that this is a distribution, and of the right sign for the parameter `name`.
    pub(crate) fn check(&self, name: &str, positive: bool) -> Result<()> {
        let (centre, spread) = self.of_theta(false).bulk();
        if !(centre.is_finite() && spread.is_finite() && spread > 0.0) {
            let problem = format!("has the prior {:?}", self.0);
            return Err(Error::argument(
                name,
                problem,
                "make its numbers finite, and all but a mean or `mu` positive",
            ));
        }
        match positive {
            false if self.is_positive() => Err(Error::argument(
                name,
                "may be negative, unlike its prior",
                "use `Prior::normal`",
            )),
            true if !self.is_positive() && centre < -5.0 * spread => Err(Error::argument(
                name,
                "is positive, but its prior is not",
                "give the prior a positive mean",
            )),
            _ => Ok(()),
        }
    }
}

impl ThetaPrior {
    /// ln p(θ) and its slope.
    pub(crate) fn log_density(&self, theta: f64) -> (f64, f64) {
        match self.family {
            Family::LogNormal { mu, sigma } => normal(theta, mu, sigma),
            Family::LogLogistic { mu, scale } => {
                let z = (theta - mu) / scale;
                let value = -softplus(z) - softplus(-z) - scale.ln();
                (value, -(0.5 * z).tanh() / scale)
            }
            Family::Normal { mean, deviation } if self.is_positive => {
                let (value, slope) = normal(theta.exp(), mean, deviation);
                (
                    value + theta - normal_cdf(mean / deviation).ln(),
                    slope * theta.exp() + 1.0,
                )
            }
            Family::Normal { mean, deviation } => normal(theta, mean, deviation),
            Family::Gamma { shape, rate } => log_gamma(theta + rate.ln(), shape),
            Family::InverseGamma { shape, scale } => {
                let (value, slope) = log_gamma(scale.ln() - theta, shape);
                (value, -slope)
            }
            Family::HalfNormal { scale } => {
                // v²/(2·scale²) is gamma with shape ½.
                let (value, slope) = log_gamma(2.0 * (theta - scale.ln()) - LN_2, 0.5);
                (value + LN_2, 2.0 * slope)
            }
        }
    }

    /// The mode of θ, and a spread around it like a standard deviation.
    pub(crate) fn bulk(&self) -> (f64, f64) {
        let spread = |shape: f64| shape.recip().max(shape.sqrt().recip());
        match self.family {
            Family::LogNormal { mu, sigma } => (mu, sigma),
            Family::LogLogistic { mu, scale } => (mu, PI / 3_f64.sqrt() * scale),
            Family::Normal { mean, deviation } if self.is_positive => {
                let mode = 0.5 * (mean + mean.hypot(2.0 * deviation));
                (mode.ln(), deviation / mode.hypot(deviation))
            }
            Family::Normal { mean, deviation } => (mean, deviation),
            Family::Gamma { shape, rate } => (shape.ln() - rate.ln(), spread(shape)),
            Family::InverseGamma { shape, scale } => (scale.ln() - shape.ln(), spread(shape)),
            Family::HalfNormal { scale } => (scale.ln(), 1.0),
        }
    }
}

fn normal(x: f64, mean: f64, deviation: f64) -> (f64, f64) {
    let z = (x - mean) / deviation;
    (normal_log_density(z, 1.0) - deviation.ln(), -z / deviation)
}

/// The log density of the logarithm of a gamma variable with rate 1, and its slope.
fn log_gamma(x: f64, shape: f64) -> (f64, f64) {
    (shape * x - x.exp() - libm::lgamma(shape), shape - x.exp())
}
