//! The rational quadratic kernel.

use super::frequencies::Frequencies;
use super::profile::Profile;
use super::radial::radial_kernel;
use super::tiled::{Evaluation, evaluated, near};
use crate::numeric::simd::{Fma, decay, ln_1p};
use crate::parameter::{Param, Parameter, Role};

radial_kernel! {
    /// The rational quadratic, k = v·(1 + r²/2α)^−α, with r the distance in length scales. It mixes
    /// [`Rbf`](super::Rbf) kernels of many length scales, and becomes one as α grows.
    ///
    /// Its parameters are `rational_quadratic.variance`, `.length_scale` and `.alpha`.
    ///
    /// ```
    /// use gaussproc::kernel::{Noise, RationalQuadratic};
    ///
    /// let kernel = RationalQuadratic::new().alpha(2.0) + Noise::new();
    /// ```
    RationalQuadratic(Mixture { alpha: 1.0 })
}

impl RationalQuadratic {
    /// Sets α, as a number or a [`Param`]. The automatic value is 1.
    #[must_use]
    pub fn alpha(mut self, alpha: impl Into<Param>) -> Self {
        self.inner.shape[0].param = alpha.into();
        self
    }
}

struct Mixture {
    alpha: f64,
}

impl Mixture {
    /// z = r²/2α, ln(1 + z) and the correlation. The logarithm keeps a z that 1 + z would lose.
    #[inline(always)]
    fn terms(&self, fma: Fma, r2: f64) -> (f64, f64, f64) {
        let z = near(r2 * (0.5 / self.alpha));
        let logarithm = ln_1p(fma, z);
        (z, logarithm, decay(fma, self.alpha * logarithm))
    }
}

impl Evaluation<Self> for Mixture {
    #[inline(always)]
    fn both(profile: &Self, fma: Fma, r2: f64) -> (f64, f64) {
        let (z, _, c) = profile.terms(fma, r2);
        (c, -0.5 * c / (1.0 + z))
    }
}

impl Profile for Mixture {
    evaluated!("rational_quadratic");

    fn shape(&self) -> Vec<Parameter> {
        vec![Parameter::new("alpha", Role::Shape, Param::auto())]
    }

    fn with_shape(&self, values: &[f64]) -> Option<Self> {
        Some(Self { alpha: values[0] })
    }

    #[inline(always)]
    fn shape_slope(&self, r2: f64, _: usize) -> Option<f64> {
        let (z, logarithm, c) = self.terms(Fma::BASELINE, r2);
        Some(c * (z / (1.0 + z) - logarithm))
    }

    fn spectrum(&self) -> Option<Frequencies> {
        Some(Frequencies::normal_mixture(self.alpha))
    }

    #[inline(always)]
    fn higher_derivatives(&self, r2: f64) -> [f64; 2] {
        let fall = |k: f64| -(self.alpha + k) / (2.0 * self.alpha + r2);
        let second = self.slope(r2) * fall(1.0);
        [second, second * fall(2.0)]
    }
}
