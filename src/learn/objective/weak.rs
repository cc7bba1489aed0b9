//! The weak priors of parameters that the user gave none, from the data's own scales.

use std::f64::consts::PI;

use super::automatic::Automatic;
use super::guesses::Range;
use crate::numeric::special::{logistic, softplus};
use crate::parameter::Role;
use crate::parameter::prior::{Prior, ThetaPrior};

/// A density of θ, up to a constant.
#[derive(Debug, Clone, Copy)]
pub(super) enum Weak {
    /// Its logarithm rises with the slope `below`, turns within a unit or two of `centre`, and
    /// falls with the slope `above`. Straight tails let the data overrule it at a fixed price for
    /// each factor of e, however far they have to.
    Tent {
        centre: f64,
        below: f64,
        above: f64,
    },
    /// Level within `reach` of `centre`, and normal on that scale beyond.
    Plateau {
        centre: f64,
        reach: f64,
    },
    Plain(ThetaPrior),
}

impl Weak {
    /// For the parameter at `index`, whose θ the data suggest to be `typical`.
    pub(super) fn new(automatic: &Automatic, index: usize, typical: f64) -> Self {
        let tent = |shift: f64, below, above| Self::Tent {
            centre: typical + shift,
            below,
            above,
        };
        let Range { lower, upper, .. } = match automatic.parameters[index].role {
            Role::Variance => Range::only(0.0),
            _ => automatic.range(index, &[]),
        };
        match automatic.parameters[index].role {
            Role::Location => Self::Plateau {
                centre: lower.midpoint(upper),
                reach: 0.5 * (upper - lower).max(f64::MIN_POSITIVE),
            },
            Role::Angle => Self::Plateau {
                centre: 0.0,
                reach: PI,
            },
            Role::Real if automatic.has_guess(index) => Self::Plateau {
                centre: typical,
                reach: 1e-3 * (upper - lower),
            },
            Role::Variance if automatic.expression.is_noise(index) => {
                Self::Plain(Prior::gamma(1.0, (-typical).exp()).of_theta(true))
            }
            Role::Variance => tent(0.0, 0.5, 0.5),
            // The more columns, the more of them fit the noise by chance, and the more each must do
            // to earn a short length. To ask as much of a few would flatten a weak signal.
            Role::Length if automatic.parameters[index].column.is_some() => {
                let log_columns = (automatic.sharing(index) as f64).ln();
                tent(0.35 * log_columns, 1.0 + log_columns, 0.7)
            }
            Role::Length => tent(0.0, 1.0, 0.5),
            Role::Period => tent(0.0, 0.5, 1.0),
            Role::Shape => tent(0.0, 1.0, 0.5),
            _ => Self::Plain(Prior::normal(0.0, 2.0).of_theta(false)),
        }
    }

    /// ln p(θ) and its slope.
    pub(super) fn log_density(self, theta: f64) -> (f64, f64) {
        match self {
            Self::Plain(prior) => prior.log_density(theta),
            Self::Plateau { centre, reach } => {
                let z = (theta - centre) / reach;
                let beyond = 4.0 * (z - z.clamp(-1.0, 1.0));
                (-0.5 * beyond * beyond, -4.0 * beyond / reach)
            }
            Self::Tent {
                centre,
                below,
                above,
            } => {
                // The shift puts the mode at the centre.
                let z = theta - centre + (below / above).ln();

                (
                    below * z - (below + above) * softplus(z),
                    below - (below + above) * logistic(z).0,
                )
            }
        }
    }
}
