//! The squared exponential kernel.

use super::frequencies::Frequencies;
use super::profile::Profile;
use super::radial::radial_kernel;
use super::tiled::{Evaluation, evaluated};
use crate::numeric::simd::{Fma, decay};

radial_kernel! {
    /// The radial basis function or squared exponential, k = v·exp(−r²/2), with r the distance in
    /// length scales. Its functions are infinitely smooth.
    ///
    /// Its parameters are `rbf.variance` and `rbf.length_scale`.
    ///
    /// ```
    /// use gaussproc::kernel::{Noise, Rbf};
    ///
    /// let kernel = Rbf::new().variance(4.0).length_scale(0.5) + Noise::new();
    /// ```
    #[doc(alias("squared exponential", "ExpQuad", "Gaussian"))]
    Rbf(Gaussian)
}

impl Rbf {
    /// The textbook form θ₁·exp(−Δ²/θ₂), with Δ the raw distance: v = θ₁ and l = √(θ₂/2).
    pub fn textbook(theta1: f64, theta2: f64) -> Self {
        let length_scale = (theta2.abs() / 2.0).sqrt().copysign(theta2);
        Self::new().variance(theta1).length_scale(length_scale)
    }
}

struct Gaussian;

impl Evaluation<Self> for Gaussian {
    #[inline(always)]
    fn both(_: &Self, fma: Fma, r2: f64) -> (f64, f64) {
        let e = decay(fma, 0.5 * r2);
        (e, -0.5 * e)
    }
}

impl Profile for Gaussian {
    evaluated!("rbf");

    fn spectrum(&self) -> Option<Frequencies> {
        Some(Frequencies::normal())
    }

    #[inline(always)]
    fn higher_derivatives(&self, r2: f64) -> [f64; 2] {
        let e = self.value(r2);
        [0.25 * e, -0.125 * e]
    }
}
