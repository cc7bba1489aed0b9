//! The two kernels that do not look at coordinates.

use super::jet::{At, Jet};
use std::sync::Arc;

use super::builders::variance_builder;
use super::compose::{Term, operators};
use super::coregional::Coregional;
use super::description::{Dynamics, Field, Level, Recipe, Spectrum, StateSpaceForm};
use super::noise_shape::NoiseShape;
use super::{Gradient, Kernel};
use crate::data::points::Pairs;
use crate::error::Result;
use crate::numeric::simd;
use crate::parameter::Param;
use crate::parameter::{Parameter, Role};

/// The constant kernel, k = v. Its functions are flat, at an unknown level of variance v.
///
/// Its parameter is `constant.variance`.
#[derive(Debug, Clone, Default)]
pub struct Constant {
    variance: Param,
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

    fn spectrum(&self, values: &[f64], _: usize) -> Option<Spectrum> {
        Some(Spectrum::Constant {
            variance: values[0],
        })
    }

    fn level(&self) -> Level {
        Level::Included
    }

    fn state_space(&self, _: &[f64], _: &[bool]) -> Vec<StateSpaceForm> {
        StateSpaceForm::only(Dynamics::Constant)
    }

    fn jet<'t>(&self, at: At<'t>) -> Option<Jet<'t>> {
        Some(at.value(0))
    }

    fn metric(&self, _: &[f64], _: usize) -> Option<Vec<f64>> {
        None
    }

    fn recipe(&self) -> Option<Recipe> {
        Some(Recipe::new("constant").with("variance", Field::Param(self.variance)))
    }
}

operators!(Constant);

/// Independent noise of variance v on each observation.
///
/// Noise belongs to an observation's row, never to equal coordinates: two readings at one input
/// have separate noise. So it is no part of the latent function, and its [`Kernel::covariance`] is
/// zero. `Noise::new() * k` is noise of variance v·k(x, x); for noise whose size is learnt along
/// the input, use [`Self::varying`]. It takes effect in sums and products, not inside a kernel of
/// your own.
///
/// Its parameter is `noise.variance`.
#[derive(Debug, Clone, Default)]
pub struct Noise {
    variance: Param,
    is_varying: bool,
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

    fn noise_variance(&self, outputs: Option<usize>) -> Option<Arc<dyn Kernel>> {
        Some(match outputs {
            None => Arc::new(Constant::new().variance(self.variance)),
            Some(count) => Arc::new(Coregional::independent(count).variance(self.variance)),
        })
    }

    fn tree(&self) -> Option<Term> {
        let level = Self::new().variance(self.variance);
        self.is_varying.then(|| Term::new(level * NoiseShape))
    }

    fn recipe(&self) -> Option<Recipe> {
        Some(Recipe::new("noise").with("variance", Field::Param(self.variance)))
    }
}

operators!(Noise);
