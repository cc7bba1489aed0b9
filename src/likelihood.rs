//! How an observation depends on the latent function.

use std::f64::consts::{SQRT_2, TAU};

use crate::error::{check_count, check_values};
use crate::{Error, Observations, Result, simd};

/// Every whole number up to this one is an `f64`.
const LARGEST_COUNT: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;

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
    /// The link between f and the mean of y, unless they are the same.
    pub(crate) fn link(self) -> Option<Link> {
        match self {
            Self::Gaussian => None,
            Self::Bernoulli => Some(Link::Logit),
            Self::Poisson => Some(Link::Log),
        }
    }

    /// Checks that `y` could have come from this distribution.
    pub(crate) fn check(self, y: &Observations) -> Result<()> {
        if let Some(exposure) = &y.exposure {
            if self != Self::Poisson {
                let problem = "has a meaning only in training on counts";
                let remedy = "leave it out, or train with `Likelihood::Poisson`";
                return Err(Error::argument("exposure", problem, remedy));
            }
            let (rows, remedy) = (y.values.len(), "give one for each row of `x`");
            check_count("exposure", "values", exposure.len(), rows, remedy)?;
            let remedy = "give an exposure from 1e-100 to 1e100, or drop the row if it had none";
            let usable = |exposure: f64| (1e-100..=1e100).contains(&exposure);
            check_values("exposure", exposure, usable, remedy)?;
        }
        let (largest, remedy) = match self {
            Self::Gaussian => return Ok(()),
            Self::Bernoulli => (1.0, "label the two classes 0 and 1"),
            Self::Poisson => (
                LARGEST_COUNT,
                "give a whole count from 0 to 2^53, and for a rate give its exposure apart",
            ),
        };
        if y.noise.is_some() {
            let problem = "is known only for `Likelihood::Gaussian`";
            let remedy = "leave it out, and add a `Noise` term to the kernel for any extra scatter";
            return Err(Error::argument("noise", problem, remedy));
        }
        let usable = |y: f64| (0.0..=largest).contains(&y) && y.fract() == 0.0;
        check_values("y", &y.values, usable, remedy)
    }
}

/// The canonical link of a likelihood that is not Gaussian. Its argument g is the latent function
/// plus the logarithm of any exposure.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Link {
    Logit,
    Log,
}

/// The derivatives of ln p(y | g) by g.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Derivatives {
    pub(crate) slope: f64,
    /// W, which is minus the second derivative.
    pub(crate) curvature: f64,
    /// The derivative of ln W, which lies between −1 and 1.
    pub(crate) skew: f64,
}

impl Link {
    /// ln p(y | g).
    pub(crate) fn log_density(self, y: f64, g: f64) -> f64 {
        match self {
            Self::Logit => {
                let margin = (2.0 * y - 1.0) * g;
                margin.min(0.0) - (-margin.abs()).exp().ln_1p()
            }
            Self::Log if y < 1e3 => y * g - g.exp() - libm::lgamma(y + 1.0),
            // Stirling's series lets the large terms cancel before they are rounded.
            Self::Log => {
                let excess = g - y.ln();
                y * (excess - excess.exp_m1()) - 0.5 * (TAU * y).ln() - (12.0 * y).recip()
            }
        }
    }

    pub(crate) fn derivatives(self, y: f64, g: f64) -> Derivatives {
        let (slope, curvature, skew) = match self {
            Self::Logit => {
                let (p, q) = logistic(g);
                (y * q - (1.0 - y) * p, p * q, q - p)
            }
            Self::Log => {
                let rate = g.exp();
                (y - rate, rate, 1.0)
            }
        };
        Derivatives {
            slope,
            curvature,
            skew,
        }
    }

    /// The constant f that suits `y`. Half an observation more keeps it finite.
    pub(crate) fn average(self, y: &[f64], exposure: Option<&[f64]>) -> f64 {
        let (total, rows) = (simd::sum(y), y.len() as f64);
        match self {
            Self::Logit => ((total + 0.5) / (rows - total + 0.5)).ln(),
            Self::Log => ((total + 0.5) / exposure.map_or(rows, simd::sum)).ln(),
        }
    }

    /// Whether every row pushes f the same way without limit, as one class alone does.
    pub(crate) fn is_one_sided(self, y: &[f64]) -> bool {
        let are_all = |value: f64| y.iter().all(|&y| y == value);
        are_all(0.0) || (self == Self::Logit && are_all(1.0))
    }

    /// Roughly how far y would move g: a Newton step, tamed where W is small.
    pub(crate) fn working_residual(self, y: f64, g: f64) -> f64 {
        match self {
            Self::Logit => 4.0 * self.derivatives(y, g).slope,
            Self::Log => (y + 0.5).ln() - (g.exp().min(f64::MAX) + 0.5).ln(),
        }
    }

    /// Roughly the least variance of f that a row of `y` would show.
    pub(crate) fn resolution(self, y: &[f64]) -> f64 {
        match self {
            Self::Logit => 4.0,
            Self::Log => (simd::mean(y) + 1.0).recip(),
        }
    }

    /// The mean and variance of y, where g is normal with this `mean` and `variance`.
    pub(crate) fn moments(self, mean: f64, variance: f64) -> (f64, f64) {
        match self {
            Self::Logit => {
                let rarer = average_logistic(-mean.abs(), variance.sqrt());
                let probability = if mean > 0.0 { 1.0 - rarer } else { rarer };
                (probability, rarer * (1.0 - rarer))
            }
            Self::Log => {
                let count = (mean + 0.5 * variance).exp();
                let of_rate = (2.0 * (mean + variance)).exp() * -(-variance).exp_m1();
                // The variance leaves the range of `f64` long before the count does.
                (count, (count + of_rate).min(f64::MAX))
            }
        }
    }
}

/// σ(g) = 1/(1 + exp(−g)) and 1 − σ(g), each to full precision.
fn logistic(g: f64) -> (f64, f64) {
    let odds = (-g.abs()).exp();
    let (likelier, rarer) = (1.0 / (1.0 + odds), odds / (1.0 + odds));
    if g > 0.0 {
        (likelier, rarer)
    } else {
        (rarer, likelier)
    }
}

/// The mean of σ(g) for a normal g, to about 1e-9.
///
/// That is the chance that g exceeds a logistic variable. The trapezium rule runs over whichever
/// of the two is narrower, so that the other's distribution function is smooth on its grid.
fn average_logistic(mean: f64, deviation: f64) -> f64 {
    let node = |k: i32| {
        if deviation <= 2.0 {
            let z = 0.3 * f64::from(k);
            ((-0.5 * z * z).exp(), logistic(mean + deviation * z).0)
        } else {
            let threshold = 0.75 * f64::from(k);
            let (p, q) = logistic(threshold);
            let z = (threshold - mean) / deviation;
            (p * q, 0.5 * libm::erfc(z / SQRT_2))
        }
    };
    let add = |(total, weights), (weight, value)| (total + weight * value, weights + weight);
    let (total, weights): (f64, f64) = (-28..=28).map(node).fold((0.0, 0.0), add);
    total / weights
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_class_probability_matches_a_fine_sum_at_any_variance() {
        for deviation in [0.0, 1e-3, 0.5, 1.99, 2.01, 7.0, 100.0, 1e4_f64] {
            for mean in [-30.0, -3.0, 0.0, 0.7, deviation, -2.0 * deviation] {
                let step = 0.3 / deviation.max(3.0);
                let reach = (8.0 / step) as i32;
                let term = |z: f64| (-0.5 * z * z).exp() / (1.0 + (-mean - deviation * z).exp());
                let sum: f64 = (-reach..=reach).map(|k| term(f64::from(k) * step)).sum();
                let (found, _) = Link::Logit.moments(mean, deviation * deviation);
                let error = found - sum * step / TAU.sqrt();
                assert!(error.abs() < 1e-8, "{error:e} at {mean} ± {deviation}");
            }
        }
    }

    #[test]
    fn the_density_of_a_large_count_matches_its_definition() {
        let expected = 1e3 * 7.0 - 7.0_f64.exp() - libm::lgamma(1001.0);
        assert!((Link::Log.log_density(1e3, 7.0) - expected).abs() < 1e-10);
    }
}
