//! Transforms of positive, skewed targets.

use crate::numeric::special::normal_log_density;
use std::sync::Arc;

use crate::data::observations::Observations;
use crate::error::{Result, check_values};
use crate::numeric::simd;
use crate::parameter::Param;
use crate::parameter::{Parameter, Role};

/// What the process models in place of `y`, which must then be positive.
///
/// [`predict`](crate::Posterior::predict), draws, components and acquisition are on the transformed
/// scale. Likelihoods include the Jacobian, so that models can be compared. They, quantiles,
/// scores, `predict_observed` and `leave_one_out` are in the units of `y`, and so are any known
/// noise and gradients that you give, which are carried over by the transform's slope.
///
/// ```
/// use gaussproc::kernel::{Matern32, Noise};
/// use gaussproc::{GaussianProcess, Transform};
///
/// let x: Vec<f64> = (0..40).map(f64::from).collect();
/// let y: Vec<f64> = x.iter().map(|x| (2.0 * (x / 4.0).sin() + 0.3 * (x * x).sin()).exp()).collect();
/// let gp = GaussianProcess::new(Matern32::new() + Noise::new());
/// let logged = gp.clone().with_transform(Transform::Log).fit(&x, &y)?;
/// assert!(logged.log_marginal_likelihood() > gp.fit(&x, &y)?.log_marginal_likelihood());
/// assert!(logged.predict_quantiles(&[90.0], &[0.001])?[(0, 0)] > 0.0);
/// # Ok::<(), gaussproc::Error>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
#[non_exhaustive]
pub enum Transform {
    /// `y` itself, of any sign.
    #[default]
    Identity,
    /// z = ln y.
    Log,
    /// z = ln g + ((y/g)^λ − 1)/λ, with λ learnt from −2 to 3 as `transform.power`, and g the
    /// geometric mean of the training targets, `transform.centre`. It is [`Self::Log`] at λ = 0.
    ///
    /// That formula cannot reach every z. So with λ > 0 it goes on as a logarithm under a tenth of
    /// the least training target, and with λ < 0 as a line over the greatest.
    BoxCox,
}

impl Transform {
    pub(crate) fn parameters(self) -> Vec<Parameter> {
        let power = Parameter::new("power", Role::Real, Param::auto().bounds(-2.0, 3.0));
        let fixed = ["centre", "least", "greatest"]
            .map(|name| Parameter::new(name, Role::Centre, Param::auto()));
        if self == Self::BoxCox {
            [&[power], &fixed[..]].concat()
        } else {
            Vec::new()
        }
    }

    /// What the targets `y` suggest for those parameters.
    pub(crate) fn guess(y: &[f64]) -> [f64; 4] {
        let centre = simd::mean(&Vec::from_iter(y.iter().map(|y| y.ln()))).exp();
        [
            0.0,
            centre,
            y.iter().fold(centre, |a, b| b.min(a)),
            y.iter().fold(centre, |a, b| b.max(a)),
        ]
    }

    pub(crate) fn check(self, y: &Observations) -> Result<()> {
        let remedy = format!(
            "give `Transform::{self:?}` positive targets, or model counts with `Likelihood::Poisson`"
        );
        check_values(
            "y",
            &y.values,
            |y| self == Self::Identity || y > 0.0,
            &remedy,
        )
    }

    /// The transform with these `values` of its parameters.
    pub(crate) fn with_values(self, values: &[f64]) -> Option<Warp> {
        let (power, centre, knot) = match *values {
            _ if self == Self::Identity => return None,
            [power, centre, least, greatest] => (
                power,
                centre,
                if power > 0.0 { 0.1 * least } else { greatest },
            ),
            _ => (0.0, 1.0, 1.0),
        };
        Some(Warp {
            power,
            centre: centre.ln(),
            knot: (knot / centre).ln(),
        })
    }
}

/// An increasing map from the positive numbers onto the line.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Warp {
    power: f64,
    /// ln g, and the ln(y/g) at which the tail begins.
    centre: f64,
    knot: f64,
}

impl Warp {
    /// z and ln(dz/dy).
    pub(crate) fn forward(&self, y: f64) -> (f64, f64) {
        let u = y.ln() - self.centre;
        let power = self.power;
        if power == 0.0 {
            return (y.ln(), -y.ln());
        }
        let inner = if power > 0.0 {
            u.max(self.knot)
        } else {
            u.min(self.knot)
        };
        let (tail, bend) = if power > 0.0 {
            (u - inner, 0.0)
        } else {
            ((u - inner).exp_m1(), u - inner)
        };
        (
            self.centre + (power * inner).exp_m1() / power + (power * inner).exp() * tail,
            power * inner + bend - y.ln(),
        )
    }

    /// The y of `z`.
    pub(crate) fn back(&self, z: f64) -> f64 {
        let w = z - self.centre;
        let power = self.power;
        if power == 0.0 {
            return z.exp();
        }
        let tail = (w - (power * self.knot).exp_m1() / power) * (-power * self.knot).exp();
        let u = match (tail * power < 0.0, power > 0.0) {
            (false, _) => (power * w).ln_1p() / power,
            (true, true) => self.knot + tail,
            (true, false) => self.knot + tail.ln_1p(),
        };
        (self.centre + u).exp()
    }

    /// The mean and variance of y where z is normal: a closed form, or else the trapezoidal rule.
    pub(crate) fn moments(&self, (mean, variance): (f64, f64)) -> (f64, f64) {
        if self.power == 0.0 {
            let expected = (mean + 0.5 * variance).exp();
            return (expected, expected * expected * variance.exp_m1());
        }
        let node = |k: i32| f64::from(k) / 8.0;
        let nodes = (-64..=112).map(node).map(|u| {
            (
                normal_log_density(u, 1.0).exp() / 8.0,
                self.back(mean + u * variance.sqrt()),
            )
        });
        let nodes = Vec::from_iter(nodes);
        let expected: f64 = nodes.iter().map(|(weight, y)| weight * y).sum();
        (
            expected,
            nodes
                .iter()
                .map(|(weight, y)| weight * (y - expected).powi(2))
                .sum(),
        )
    }

    /// The observations of z, and the logarithm of their Jacobian.
    pub(crate) fn apply(&self, y: &Observations) -> (Arc<Observations>, f64) {
        let mut z = y.clone();
        let mut jacobian = 0.0;
        for (i, value) in z.values.iter_mut().enumerate() {
            let log_slope;
            (*value, log_slope) = self.forward(*value);
            if let Some(noise) = &mut z.noise {
                noise[i] *= (2.0 * log_slope).exp();
            }
            if let Some(gradients) = &mut z.gradients {
                gradients
                    .row_mut(i)
                    .mapv_inplace(|slope| slope * log_slope.exp());
                jacobian += log_slope * gradients.ncols() as f64;
            }
            jacobian += log_slope;
        }
        (Arc::new(z), jacobian)
    }
}
