//! Transforms of the targets. A [`Transform`] says what a model should learn, and a [`Warp`] is one
//! with all its values: a [`Curve`], a shift and a scale.

mod curve;
mod warp;

pub use curve::Curve;
pub use warp::Warp;

use crate::data::observations::Observations;
use crate::error::{Error, Result, check_values};
use crate::numeric::simd;
use crate::parameter::{Param, Parameter, Role};

/// With a positive power, Box and Cox's formula ends at this share of the least target.
const LEAST_SHARE: f64 = 0.1;

/// A function of `y` that the process models in place of `y` itself. [`Self::Log`] and [`Self::BoxCox`] need positive
/// targets.
///
/// [`predict`](crate::Posterior::predict), draws, components and acquisition are on the transformed scale. Log
/// likelihoods include the Jacobian, so that models can be compared. Log likelihoods, quantiles, scores,
/// `predict_observed` and `leave_one_out` are in the units of `y`, and so are any known noise and gradients that you
/// give, which are carried over by the transform's derivative.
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
#[doc(alias = "warping")]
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
    /// A [`Warp`] with given values. `y` may be whatever its curve takes.
    Fixed(Warp),
}

impl Transform {
    pub(crate) fn parameters(self) -> Vec<Parameter> {
        if self != Self::BoxCox {
            return Vec::new();
        }
        let from_targets = |name| Parameter::new(name, Role::Centre, Param::auto());
        vec![
            Parameter::new("power", Role::Real, Param::auto().bounds(-2.0, 3.0)),
            from_targets("centre"),
            from_targets("least"),
            from_targets("greatest"),
        ]
    }

    /// What the targets `y` suggest for those parameters.
    pub(crate) fn guess(y: &[f64]) -> [f64; 4] {
        let power = 0.0;
        let centre = simd::mean(&Vec::from_iter(y.iter().map(|y| y.ln()))).exp();
        let least = y.iter().copied().fold(centre, f64::min);
        let greatest = y.iter().copied().fold(centre, f64::max);
        [power, centre, least, greatest]
    }

    pub(crate) fn check(self, y: &Observations) -> Result<()> {
        let Some(warp) = self.with_values(&[]) else {
            return Ok(());
        };
        let says_nothing = |&[lower, upper]: &[f64; 2]| {
            upper == f64::INFINITY && warp.is_under_all(lower.next_down())
        };
        if let Some(row) = y.ends.iter().flatten().position(says_nothing) {
            let problem = format!("has ends in row {row} that hold every value of the transform");
            return Err(Error::argument("y", problem, "drop that row"));
        }
        if let Self::Fixed(warp) = self {
            let remedy = "give targets that the curve takes and has a slope at, or choose another";
            return check_values("y", &y.values, |y| warp.takes(y), remedy);
        }
        let remedy = format!(
            "give `Transform::{self:?}` positive targets. Give a zero that is under a detection limit as \
             `Observations::between` 0 and that limit, or model counts with `Likelihood::Poisson`"
        );
        check_values("y", &y.values, |y| y > 0.0, &remedy)
    }

    /// The transform with these `values` of its parameters, or none if it changes nothing.
    pub(crate) fn with_values(self, values: &[f64]) -> Option<Warp> {
        let curve = match (self, values) {
            (Self::Identity, _) => return None,
            (Self::Fixed(warp), _) => return Some(warp),
            (Self::BoxCox, &[power, centre, least, greatest]) if power != 0.0 => Curve::BoxCox {
                power,
                centre,
                knot: if power > 0.0 {
                    LEAST_SHARE * least
                } else {
                    greatest
                },
            },
            _ => Curve::Log,
        };
        Some(Warp::plain(curve))
    }
}
