//! Flat functions.

use ndarray::{Array2, array};

use super::builders::variance_builder;
use super::contract::{Gradient, Kernel};
use super::jet::{Jet, JetInputs};
use super::spectrum::Spectrum;
use super::state_space::{Dynamics, Setting, Spans, StateSpaceForm, Subsystem, Transition};
use super::structure::{Level, Pattern, Reads, Structure};
use crate::data::points::Pairs;
use crate::error::Result;
use crate::numeric::simd;
use crate::numeric::stack::Stack;
use crate::parameter::{Param, Parameter, Role};

/// The constant kernel, k = v. Its functions are flat, at an unknown level of variance v.
///
/// Its parameter is `constant.variance`.
///
/// ```
/// use gaussproc::kernel::{Constant, Linear, Noise};
///
/// // A line with an unknown intercept.
/// let kernel = Constant::new() + Linear::new() + Noise::new();
/// ```
#[doc(alias = "bias")]
#[derive(Debug, Clone, PartialEq, Default)]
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

    fn structure(&self) -> Structure {
        Structure {
            reads: Reads::Nothing,
            pattern: Pattern::Stationary,
            level: Level::Included,
        }
    }

    fn state_space(&self, values: &[f64]) -> Option<StateSpaceForm> {
        let level = Subsystem::new(Still, Setting::of(values, 0), 1.0);
        Some(StateSpaceForm::known([level]))
    }

    fn spectrum(&self, values: &[f64], _: usize) -> Option<Spectrum> {
        Some(Spectrum::constant(values[0]))
    }

    fn jet<'t>(&self, at: JetInputs<'t>) -> Option<Jet<'t>> {
        Some(at.parameter(0))
    }
}

/// One state, with F = 0.
#[derive(Debug)]
pub(super) struct Still;

impl Dynamics for Still {
    fn states(&self) -> usize {
        1
    }

    fn is_stationary(&self) -> bool {
        true
    }

    fn is_driven(&self) -> bool {
        false
    }

    fn transition(&self, spans: &Spans, _: bool) -> Transition {
        Stack::identity(1, spans.gaps.len()).into()
    }

    fn drift(&self, _: f64) -> Array2<f64> {
        array![[0.0]]
    }
}
