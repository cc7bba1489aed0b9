//! The two kernels that do not look at coordinates.

use super::builders::variance_builder;
use super::compose::operators;
use super::{Gradient, Kernel, Pairs, Parameter, Role};
use crate::{Param, Result, simd};

/// The constant kernel, k = v. Its functions are flat, at an unknown level of variance v.
///
/// Its parameter is `constant.variance`.
#[derive(Debug, Clone, Default)]
pub struct Constant {
    pub(crate) variance: Param,
}

impl Constant {
    /// The kernel with an automatic variance.
    pub fn new() -> Self {
        Self::default()
    }

    variance_builder!(variance);
}

impl Kernel for Constant {
    fn name(&self) -> &str {
        "constant"
    }

    fn parameters(&self, _columns: usize) -> Result<Vec<Parameter>> {
        let variance = Parameter::new("variance", Role::Variance, self.variance);
        Ok(vec![variance])
    }

    fn covariance(&self, values: &[f64], _: Pairs, out: &mut [f64]) {
        out.fill(values[0]);
    }

    fn gradient(&self, _: &[f64], _: Pairs, weights: &[f64], gradient: Gradient) {
        gradient.parameters[0] += simd::sum(weights);
    }

    fn has_input_gradient(&self) -> bool {
        true
    }
}

operators!(Constant);

/// Independent noise of variance v on each observation.
///
/// Noise belongs to an observation's row, never to equal coordinates: two readings at one input
/// have separate noise. So it is no part of the latent function, and its [`Kernel::covariance`] is
/// zero. `Noise::new() * k` is noise of variance v·k(x, x). It takes effect in sums and products,
/// not inside a kernel of your own.
///
/// Its parameter is `noise.variance`.
#[derive(Debug, Clone, Default)]
pub struct Noise {
    pub(crate) variance: Param,
}

impl Noise {
    /// Noise with an automatic variance.
    pub fn new() -> Self {
        Self::default()
    }

    variance_builder!(variance);

    /// The kernel whose k(x, x) is the variance of this noise.
    pub(super) fn level(&self) -> Constant {
        Constant::new().variance(self.variance)
    }
}

impl Kernel for Noise {
    fn name(&self) -> &str {
        "noise"
    }

    fn parameters(&self, columns: usize) -> Result<Vec<Parameter>> {
        self.level().parameters(columns)
    }

    fn covariance(&self, _: &[f64], _: Pairs, out: &mut [f64]) {
        out.fill(0.0);
    }

    fn gradient(&self, _: &[f64], _: Pairs, _: &[f64], _: Gradient) {}

    fn has_input_gradient(&self) -> bool {
        true
    }
}

operators!(Noise);
