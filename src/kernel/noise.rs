//! Noise, which belongs to the rows and is no part of the latent function.

use std::sync::Arc;

use super::builders::variance_builder;
use super::constant::Constant;
use super::contract::{Gradient, Kernel};
use super::coregional::Coregional;
use super::jet::{Jet, JetInputs};
use crate::data::points::Pairs;
use crate::error::Result;
use crate::parameter::{Param, Parameter, Role};

/// Independent noise of variance v on each observation.
///
/// Noise belongs to an observation's row, never to equal coordinates: two readings at one input
/// have separate noise. So it is no part of the latent function, and its [`Kernel::covariance`] is
/// zero. `Noise::new() * k` is noise of variance v·k(x, x); for noise whose size is learnt along
/// the input, use [`Self::varying`]. It takes effect in sums and products, not inside a kernel of
/// your own.
///
/// Its parameter is `noise.variance`.
///
/// ```
/// use gaussproc::kernel::{Noise, Rbf};
///
/// let kernel = Rbf::new() + Noise::new().variance(0.01);
/// ```
#[doc(alias("WhiteKernel", "nugget"))]
#[derive(Debug, Clone, PartialEq, Default)]
pub struct Noise {
    pub(crate) variance: Param,
    pub(super) is_varying: bool,
}

impl Noise {
    /// Noise with an automatic variance.
    pub fn new() -> Self {
        Self::default()
    }

    /// Noise of variance v·exp(g(x)), with g a learnt smooth function of the input. It suits every
    /// solver.
    ///
    /// g is a short cosine series across each column's training range, and is flat beyond it. Its
    /// weights are the parameters `noise_shape.weight[k]`, whose priors favour slow change. On over
    /// four columns it is a sum of one function for each; use `on_columns` to choose those that
    /// matter.
    ///
    /// ```
    /// use gaussproc::GaussianProcess;
    /// use gaussproc::kernel::{Noise, Rbf};
    ///
    /// let x: Vec<f64> = (0..80).map(f64::from).collect();
    /// let y: Vec<f64> = x.iter().map(|x| (x / 9.0).sin() + x / 100.0 * (x * x).sin()).collect();
    /// let posterior = GaussianProcess::new(Rbf::new() + Noise::varying()).fit(&x, &y)?;
    /// let spread = posterior.predict_observed(&[8.0, 72.0])?.deviation();
    /// assert!(spread[1] > 3.0 * spread[0]);
    /// # Ok::<(), gaussproc::Error>(())
    /// ```
    #[doc(alias = "heteroscedastic")]
    pub fn varying() -> Self {
        Self {
            is_varying: true,
            ..Self::default()
        }
    }

    variance_builder!(variance);
}

impl Kernel for Noise {
    fn name(&self) -> &str {
        "noise"
    }

    fn parameters(&self, columns: usize) -> Result<Vec<Parameter>> {
        Constant::new().variance(self.variance).parameters(columns)
    }

    fn covariance(&self, _: &[f64], _: Pairs, out: &mut [f64]) {
        out.fill(0.0);
    }

    fn gradient(&self, _: &[f64], _: Pairs, _: &[f64], _: Gradient) {}

    fn has_input_gradient(&self) -> bool {
        true
    }
}

/// The noise of observed gradients: a variance for each column, and none for values.
#[derive(Debug, Clone)]
pub(crate) struct GradientNoise;

impl Kernel for GradientNoise {
    fn name(&self) -> &str {
        "gradient_noise"
    }

    fn parameters(&self, columns: usize) -> Result<Vec<Parameter>> {
        Ok((0..columns)
            .map(|c| Parameter::new("variance", Role::Variance, Param::auto()).of_column(c))
            .collect())
    }

    fn covariance(&self, _: &[f64], _: Pairs, out: &mut [f64]) {
        out.fill(0.0);
    }

    fn gradient(&self, _: &[f64], _: Pairs, _: &[f64], _: Gradient) {}

    fn jet<'t>(&self, at: JetInputs<'t>) -> Option<Jet<'t>> {
        let term = |column| {
            let [left, right] = at.coordinates(column);
            left.change() * right.change() * at.parameter(column)
        };
        Some((0..at.columns()).map(term).sum())
    }
}

/// If `kernel` is noise, the kernel whose k(x, x) is its variance in a model of these `outputs`.
pub(super) fn variance_of(kernel: &dyn Kernel, outputs: Option<usize>) -> Option<Arc<dyn Kernel>> {
    if kernel.downcast::<GradientNoise>().is_some() {
        return Some(Arc::new(GradientNoise));
    }
    let variance = kernel.downcast::<Noise>()?.variance;
    Some(match outputs {
        None => Arc::new(Constant::new().variance(variance)),
        Some(count) => Arc::new(Coregional::independent(count).variance(variance)),
    })
}
