//! What every kernel provides.

use super::frame::Frame;
use super::jet::{At, Jet};
use std::any::Any;
use std::borrow::Cow;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use super::compose::Term;
use super::description::{Level, Recipe, Spectrum, StateSpaceForm};
use crate::data::points::{Pairs, compose};
use crate::error::Result;
use crate::parameter::{Parameter, Role};

/// A covariance function k(x, x′), evaluated on blocks of pairs of points.
///
/// A kernel describes its parameters and is handed their current `values`, in the order and units
/// of [`Self::parameters`]. It never stores them, so one kernel serves many threads and fits.
pub trait Kernel: Any + Send + Sync {
    /// A short name in snake case, which starts the names of its parameters.
    fn name(&self) -> &str;

    /// The parameters, for points with this many columns.
    ///
    /// # Errors
    /// If the kernel does not suit such points.
    fn parameters(&self, columns: usize) -> Result<Vec<Parameter>>;

    /// Writes k of each pair to `out`, which has [`Pairs::count`] elements.
    fn covariance(&self, values: &[f64], pairs: Pairs, out: &mut [f64]);

    /// **Adds** the gradient of Σ wᵢ·kᵢ over the pairs to `gradient`: by each parameter's value
    /// (not its logarithm) and, where [`Gradient::input`] asks, by each left-hand coordinate.
    fn gradient(&self, values: &[f64], pairs: Pairs, weights: &[f64], gradient: Gradient);

    /// Whether [`Self::gradient`] honours [`Gradient::input`]. Without that, a call that needs it
    /// is an error.
    fn has_input_gradient(&self) -> bool {
        false
    }

    /// How to draw from it, on this many columns.
    #[doc(hidden)]
    fn spectrum(&self, _values: &[f64], _columns: usize) -> Option<Spectrum> {
        None
    }

    /// Its terms as linear systems on one column, if it has such while these parameters are free.
    #[doc(hidden)]
    fn state_space(&self, _values: &[f64], _is_free: &[bool]) -> Vec<StateSpaceForm> {
        Vec::new()
    }

    /// k of each pair with its derivatives, if it has two.
    #[doc(hidden)]
    fn jet<'t>(&self, _at: At<'t>) -> Option<Jet<'t>> {
        None
    }

    /// The axes along which it measures distance, if they are not the columns.
    #[doc(hidden)]
    fn frame(&self, _values: &[f64], _columns: usize) -> Option<Frame> {
        None
    }

    /// The reciprocal of the distance over which it changes along each column, or zero where it
    /// has no such distance. None if it does not look at coordinates at all.
    #[doc(hidden)]
    fn metric(&self, values: &[f64], columns: usize) -> Option<Vec<f64>> {
        let mut scales = vec![0.0_f64; columns];
        for (parameter, value) in self.parameters(columns).ok()?.iter().zip(values) {
            if matches!(parameter.role, Role::Length | Role::Period) {
                for c in parameter.column.map_or(0..columns, |c| c..c + 1) {
                    scales[c] = scales[c].hypot(value.recip());
                }
            }
        }
        Some(scales)
    }

    /// Whether it can carry a level.
    #[doc(hidden)]
    fn level(&self) -> Level {
        Level::Flexible
    }

    /// The number of outputs, if its last column may hold only the numbers of those.
    #[doc(hidden)]
    fn outputs(&self) -> Option<usize> {
        None
    }

    /// If it is noise, the kernel whose k(x, x) is its variance in a model of these `outputs`.
    #[doc(hidden)]
    fn noise_variance(&self, _outputs: Option<usize>) -> Option<Arc<dyn Kernel>> {
        None
    }

    /// What a file needs to make it again.
    #[doc(hidden)]
    fn recipe(&self) -> Option<Recipe> {
        None
    }

    /// The tree of kernels that it stands for, if it is not a single one.
    #[doc(hidden)]
    fn tree(&self) -> Option<Term> {
        None
    }
}

/// Implements [`Kernel`] by another one, which `$inner` finds from `$this`.
macro_rules! delegate_kernel {
    ($kernel:ty, |$this:ident| $inner:expr) => {
        crate::kernel::contract::delegate_kernel! {
            $kernel, |$this| $inner,
            name() -> &str;
            parameters(columns: usize) -> crate::error::Result<Vec<crate::parameter::Parameter>>;
            covariance(values: &[f64], pairs: crate::data::points::Pairs, out: &mut [f64]) -> ();
            gradient(
                values: &[f64], pairs: crate::data::points::Pairs, weights: &[f64],
                gradient: crate::kernel::Gradient
            ) -> ();
            has_input_gradient() -> bool;
            spectrum(values: &[f64], columns: usize) -> Option<crate::kernel::description::Spectrum>;
            state_space(values: &[f64], is_free: &[bool])
                -> Vec<crate::kernel::description::StateSpaceForm>;

            frame(values: &[f64], columns: usize) -> Option<crate::kernel::Frame>;
            metric(values: &[f64], columns: usize) -> Option<Vec<f64>>;
            level() -> crate::kernel::description::Level;
            outputs() -> Option<usize>;
            noise_variance(outputs: Option<usize>) -> Option<std::sync::Arc<dyn crate::kernel::Kernel>>;
            recipe() -> Option<crate::kernel::description::Recipe>;
            tree() -> Option<crate::kernel::Term>;
        }
    };
    (
        $kernel:ty, |$this:ident| $inner:expr,
        $($method:ident($($argument:ident: $type:ty),*) -> $output:ty;)+
    ) => {
        impl crate::kernel::Kernel for $kernel {
            $(fn $method(&self, $($argument: $type),*) -> $output {
                let $this = self;
                crate::kernel::Kernel::$method($inner, $($argument),*)
            })+

            fn jet<'t>(&self, at: crate::kernel::jet::At<'t>) -> Option<crate::kernel::jet::Jet<'t>> {
                let $this = self;
                crate::kernel::Kernel::jet($inner, at)
            }
        }
    };
}
pub(super) use delegate_kernel;

delegate_kernel!(Box<dyn Kernel>, |boxed| &**boxed);

impl fmt::Debug for dyn Kernel {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// Where a kernel adds its derivatives.
#[derive(Debug)]
pub struct Gradient<'a> {
    /// One total for each parameter.
    pub parameters: &'a mut [f64],
    inputs: Option<&'a mut [f64]>,
    rows: usize,
    stride: usize,
    chosen: Option<&'a [usize]>,
}

impl<'a> Gradient<'a> {
    /// Asks for the gradient by parameter alone.
    pub fn new(parameters: &'a mut [f64]) -> Self {
        Self {
            parameters,
            inputs: None,
            rows: 0,
            stride: 0,
            chosen: None,
        }
    }

    /// Also asks for the gradient by the coordinates of `rows` left-hand points. `inputs` holds
    /// their totals with the columns laid end to end.
    #[must_use]
    pub fn with_inputs(self, inputs: &'a mut [f64], rows: usize) -> Self {
        Self {
            inputs: Some(inputs),
            rows,
            stride: rows,
            ..self
        }
    }

    /// One total for each left-hand point's coordinate in `column`, if those are wanted.
    ///
    /// # Panics
    /// If there is no such column.
    pub fn input(&mut self, column: usize) -> Option<&mut [f64]> {
        let stored = self.chosen.map_or(column, |chosen| chosen[column]);
        Some(&mut self.inputs.as_mut()?[stored * self.stride..][..self.rows])
    }

    /// The totals of some of the parameters, to pass to a kernel inside yours.
    ///
    /// # Panics
    /// If there are no such parameters.
    pub fn part(&mut self, parameters: Range<usize>) -> Gradient<'_> {
        Gradient {
            parameters: &mut self.parameters[parameters],
            inputs: self.inputs.as_deref_mut(),
            ..*self
        }
    }

    pub(crate) fn wants_inputs(&self) -> bool {
        self.inputs.is_some()
    }

    pub(crate) fn reborrow(&mut self) -> Gradient<'_> {
        self.part(0..self.parameters.len())
    }

    /// The totals for some of the left-hand points.
    pub(crate) fn rows(&mut self, rows: Range<usize>) -> Gradient<'_> {
        Gradient {
            parameters: self.parameters,
            inputs: self.inputs.as_mut().map(|all| &mut all[rows.start..]),
            rows: rows.len(),
            ..*self
        }
    }

    /// Where the visible `columns` are stored.
    pub(super) fn stored<'c>(&self, columns: &'c [usize]) -> Cow<'c, [usize]> {
        compose(self.chosen, columns)
    }

    /// Shows only the columns that [`Self::stored`] gave.
    pub(super) fn showing(self, stored: &'a [usize]) -> Self {
        Self {
            chosen: Some(stored),
            ..self
        }
    }
}
