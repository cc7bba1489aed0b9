//! What a user says about one hyperparameter.

use crate::error::{Error, Result};
use crate::parameter::prior::Prior;

/// One hyperparameter: its value, and what `fit` may do with it. Every number is in the user's
/// units. A plain `f64` converts to [`Param::new`].
///
/// ```
/// use gaussproc::kernel::Rbf;
/// use gaussproc::{Param, Prior};
///
/// let kernel = Rbf::new()
///     .variance(Param::fixed(2.0))
///     .length_scale(Param::auto().bounds(0.1, 50.0).prior(Prior::log_normal(1.0, 0.5)));
/// ```
///
/// The numbers are checked when the model meets data, and errors give the parameter's name.
///
/// # Calls by task
///
/// | To | Call |
/// |---|---|
/// | Leave the value to the data | [`auto`](Self::auto) |
/// | Give a value to start from | [`new`](Self::new) |
/// | Give a value that is never learnt | [`fixed`](Self::fixed) |
/// | Say roughly what it is | [`about`](Self::about), [`prior`](Self::prior) |
/// | Keep it within a range | [`bounds`](Self::bounds) |
/// | Apply it | A kernel's builders, or [`GaussianProcess::with_param`](crate::GaussianProcess::with_param) |
#[doc(alias = "hyperparameter")]
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub struct Param {
    pub(crate) value: Option<f64>,
    pub(crate) fixed: bool,
    pub(crate) bounds: Option<(f64, f64)>,
    pub(crate) prior: Option<Prior>,
}

impl Param {
    /// A value taken from the data, or 1 where there are none. This is the default.
    pub fn auto() -> Self {
        Self::default()
    }

    /// A value that `condition` uses as it is, and `fit` starts from.
    pub fn new(value: f64) -> Self {
        Self {
            value: Some(value),
            ..Self::auto()
        }
    }

    /// A positive value that is believed to be near this `median`: it starts there, and its
    /// logarithm has a normal prior with this `deviation`.
    pub fn about(median: f64, deviation: f64) -> Self {
        Self::new(median).prior(Prior::log_normal(median.ln(), deviation))
    }

    /// A value that `fit` leaves alone.
    pub fn fixed(value: f64) -> Self {
        Self {
            fixed: true,
            ..Self::new(value)
        }
    }

    /// Keeps the value from `lower` to `upper`. Use 0 or an infinity to leave one side open.
    #[must_use]
    pub fn bounds(self, lower: f64, upper: f64) -> Self {
        Self {
            bounds: Some((lower, upper)),
            ..self
        }
    }

    /// Adds the log density of `prior` to what `fit` maximises.
    #[must_use]
    pub fn prior(self, prior: Prior) -> Self {
        Self {
            prior: Some(prior),
            ..self
        }
    }

    /// Checks everything against the parameter's `domain`.
    pub(crate) fn check(&self, name: &str, domain: Domain) -> Result<()> {
        let positive = domain != Domain::Real;
        if let Some(value) = self.value {
            domain.check(name, value)?;
        }
        if let Some((lower, upper)) = self.bounds {
            let least = if positive { 0.0 } else { f64::NEG_INFINITY };
            let bounds = format!("has the bounds ({lower:?}, {upper:?})");
            if !(least <= lower && lower <= upper && least < upper && lower < f64::INFINITY) {
                let remedy = "put the lower first, and keep both within the parameter's range";
                return Err(Error::argument(name, bounds, remedy));
            }
            if let Some(value) = self.value.filter(|value| !(lower..=upper).contains(value)) {
                let problem = format!("is {value:?} but {bounds}");
                let remedy = "move the value or widen the bounds";
                return Err(Error::argument(name, problem, remedy));
            }
        }
        self.prior.map_or(Ok(()), |p| p.check(name, positive))
    }
}

impl From<f64> for Param {
    fn from(value: f64) -> Self {
        Self::new(value)
    }
}

/// The values that make sense for a parameter.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Domain {
    Positive,
    NotNegative,
    Real,
}

impl Domain {
    fn check(self, name: &str, value: f64) -> Result<()> {
        let (valid, remedy) = match self {
            // A subnormal length has no finite reciprocal.
            Self::Positive => (value >= f64::MIN_POSITIVE, "give a finite, positive value"),
            Self::NotNegative => (value >= 0.0, "give a finite value that is not negative"),
            Self::Real => (true, "give a finite value"),
        };
        if valid && value.is_finite() {
            Ok(())
        } else {
            Err(Error::argument(name, format!("is {value:?}"), remedy))
        }
    }
}
