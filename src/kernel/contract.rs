//! What every kernel provides.

use std::any::Any;
use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use super::jet::{Jet, JetInputs};
use super::spectrum::Spectrum;
use super::state_space::StateSpaceForm;
use super::structure::Structure;
use crate::data::points::{Pairs, compose};
use crate::error::Result;
use crate::parameter::Parameter;

/// A covariance function k(x, x′), evaluated on blocks of pairs of points.
///
/// A kernel describes its parameters and is handed their current `values`, in the order and units
/// of [`Self::parameters`]. It never stores them, so one kernel serves many threads and fits.
///
/// The four required methods are enough to fit and predict. Each of the others adds something, and
/// [`check`](super::check) compares what it states with the covariances.
///
/// | Method | Adds |
/// |---|---|
/// | [`Self::has_input_gradient`] | Gradients of predictions, learnt inducing points, latent coordinates |
/// | [`Self::structure`] | Defaults and neighbours that suit the kernel |
/// | [`Self::state_space`] | Exact inference in O(n) along one column |
/// | [`Self::spectrum`] | Draws of whole functions, and joint draws at very many points |
/// | [`Self::jet`] | The variance of a slope, and observed gradients |
#[doc(alias = "covariance function")]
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

    /// The facts about it that hold at all values.
    fn structure(&self) -> Structure {
        Structure::default()
    }

    /// The kernel at these `values` as a linear system, if it is one. It is asked only when it sees
    /// one column, or [reads](Structure::reads) none.
    ///
    /// Derivatives by the free parameters are central differences of the form's matrices, good to
    /// about ten digits. So the form must have the same sizes at nearby values.
    fn state_space(&self, _values: &[f64]) -> Option<StateSpaceForm> {
        None
    }

    /// Its spectrum at these `values`, on points with this many `columns`, if that is known.
    fn spectrum(&self, _values: &[f64], _columns: usize) -> Option<Spectrum> {
        None
    }

    /// k of each pair once more, in the arithmetic of [`Jet`]s, if it is twice differentiable.
    fn jet<'t>(&self, _at: JetInputs<'t>) -> Option<Jet<'t>> {
        None
    }
}

impl dyn Kernel {
    /// The kernel as a `K`, if it is one.
    pub(crate) fn downcast<K: Kernel>(&self) -> Option<&K> {
        (self as &dyn Any).downcast_ref()
    }
}

/// Implements [`Kernel`] by another one, which `$inner` finds from `$this`.
macro_rules! delegate_kernel {
    ($kernel:ty, |$this:ident| $inner:expr) => {
        const _: () = {
            use crate::data::points::Pairs;
            use crate::error::Result;
            use crate::kernel::contract::{Gradient, Kernel};
            use crate::kernel::jet::{Jet, JetInputs};
            use crate::kernel::spectrum::Spectrum;
            use crate::kernel::state_space::StateSpaceForm;
            use crate::kernel::structure::Structure;
            use crate::parameter::Parameter;

            crate::kernel::contract::delegate_kernel! {
                $kernel, |$this| $inner,
                name() -> &str;
                parameters(columns: usize) -> Result<Vec<Parameter>>;
                covariance(values: &[f64], pairs: Pairs, out: &mut [f64]) -> ();
                gradient(values: &[f64], pairs: Pairs, weights: &[f64], gradient: Gradient) -> ();
                has_input_gradient() -> bool;
                structure() -> Structure;
                state_space(values: &[f64]) -> Option<StateSpaceForm>;
                spectrum(values: &[f64], columns: usize) -> Option<Spectrum>;
                jet<'t>(at: JetInputs<'t>) -> Option<Jet<'t>>;
            }
        };
    };
    (
        $kernel:ty, |$this:ident| $inner:expr,
        $($method:ident $(<$life:lifetime>)? ($($argument:ident: $type:ty),*) -> $output:ty;)+
    ) => {
        impl Kernel for $kernel {
            $(fn $method $(<$life>)? (&self, $($argument: $type),*) -> $output {
                let $this = self;
                Kernel::$method($inner, $($argument),*)
            })+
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
