//! Correlations as functions of distance.

use super::frequencies::Frequencies;
use super::state_space::StateSpaceForm;
use crate::numeric::difference::first_and_second;
use crate::parameter::Parameter;

/// A squared distance at which any slope has reached its limit.
pub(super) const NEARLY_ZERO: f64 = 1e-40;

/// A correlation as a function of r², the squared distance in length scales.
/// [`Radial`](super::Radial) makes a kernel of it.
///
/// ```
/// use gaussproc::kernel::{Noise, Profile, Radial};
///
/// struct Cauchy;
///
/// impl Profile for Cauchy {
///     fn name(&self) -> &str { "cauchy" }
///     fn value(&self, r2: f64) -> f64 { 1.0 / (1.0 + r2) }
///     fn slope(&self, r2: f64) -> f64 { -self.value(r2).powi(2) }
/// }
///
/// let kernel = Radial::new(Cauchy).ard() + Noise::new();
/// ```
pub trait Profile: Send + Sync + 'static {
    /// A short name in snake case, which starts the names of the kernel's parameters.
    fn name(&self) -> &str;

    /// The correlation at `r2`, which is 1 at zero.
    fn value(&self, r2: f64) -> f64;

    /// The derivative of [`Self::value`] by `r2`. What it returns at zero is not used.
    fn slope(&self, r2: f64) -> f64;

    /// Its own parameters, if it has any, such as an exponent. [`Self::with_shape`] is given their
    /// values in this order.
    ///
    /// ```
    /// use gaussproc::Param;
    /// use gaussproc::kernel::{Parameter, Profile, Radial, Role, check};
    ///
    /// /// exp(−rᵖ).
    /// struct Stable { power: f64 }
    ///
    /// impl Profile for Stable {
    ///     fn name(&self) -> &str { "stable" }
    ///     fn value(&self, r2: f64) -> f64 { (-r2.powf(self.power / 2.0)).exp() }
    ///     fn slope(&self, r2: f64) -> f64 {
    ///         -self.power / 2.0 * r2.powf(self.power / 2.0 - 1.0) * self.value(r2)
    ///     }
    ///     fn shape(&self) -> Vec<Parameter> {
    ///         vec![Parameter::new("power", Role::Shape, Param::new(self.power).bounds(0.1, 2.0))]
    ///     }
    ///     fn with_shape(&self, values: &[f64]) -> Option<Self> { Some(Self { power: values[0] }) }
    /// }
    ///
    /// check(Radial::new(Stable { power: 1.5 }), 2)?;
    /// # Ok::<(), gaussproc::Error>(())
    /// ```
    fn shape(&self) -> Vec<Parameter> {
        Vec::new()
    }

    /// The same profile with these `values` of the parameters in [`Self::shape`]. One that has
    /// such parameters must return it.
    fn with_shape(&self, _values: &[f64]) -> Option<Self>
    where
        Self: Sized,
    {
        None
    }

    /// The derivative of [`Self::value`] by one of the parameters in [`Self::shape`], counted from
    /// 0. Without it, central differences are used, which are good to about ten digits.
    fn shape_slope(&self, _r2: f64, _parameter: usize) -> Option<f64> {
        None
    }

    /// The correlation on one column as a linear system, with time in length scales, if it is one.
    /// The kernel then runs on [`Solver::StateSpace`](crate::Solver::StateSpace).
    fn state_space(&self) -> Option<StateSpaceForm> {
        None
    }

    /// Its spectral density, if that is known. The kernel then gives
    /// [function draws](crate::Posterior::sample_function).
    fn spectrum(&self) -> Option<Frequencies> {
        None
    }

    /// Whether [`Self::slope`] has a finite limit at zero, so that the kernel's functions have
    /// slopes. The default compares it at two tiny distances.
    fn is_differentiable(&self) -> bool {
        (self.slope(1e-20) / self.slope(NEARLY_ZERO) - 1.0).abs() < 0.01
    }

    /// The second and third derivatives of [`Self::value`] at a positive `r2`, which slopes and
    /// observed gradients need. The default takes central differences of [`Self::slope`], good to
    /// about nine digits.
    fn higher_derivatives(&self, r2: f64) -> [f64; 2] {
        first_and_second(r2, r2, |r2| self.slope(r2))
    }
}
