//! Kernels made of others: sums, products and change points, with names and choices of columns.

use std::any::Any;
use std::sync::Arc;

use super::contract::Kernel;
use super::gate::Gate;
use super::noise::Noise;
use super::noise_shape::NoiseShape;
use crate::parameter::Param;

/// Any kernel with its type erased. It is cheap to clone, and gives a kernel of your own the
/// operators, a name and a choice of columns: `Term::new(mine) + Noise::new()`.
///
/// ```
/// use gaussproc::kernel::{Noise, Rbf, Term};
///
/// let parts: Vec<Term> = vec![Rbf::new().named("trend"), Term::new(Noise::new())];
/// ```
#[derive(Debug, Clone)]
pub struct Term {
    pub(crate) form: Form,
    pub(crate) name: Option<String>,
    pub(crate) columns: Option<Vec<usize>>,
}

#[derive(Debug, Clone)]
pub(crate) enum Form {
    Single(Arc<dyn Kernel>),
    Sum(Vec<Term>),
    Product(Vec<Term>),
    /// What comes before a gate, and what after.
    Change(Gate, Vec<Term>),
}

impl Term {
    /// Wraps `kernel`.
    pub fn new(kernel: impl Kernel) -> Self {
        Self::unpack(Box::new(kernel))
    }

    /// The tree of single kernels that `kernel` stands for.
    fn unpack(kernel: Box<dyn Kernel>) -> Self {
        if (&*kernel as &dyn Any).is::<Box<dyn Kernel>>() {
            let boxed = (kernel as Box<dyn Any>).downcast();
            return Self::unpack(*boxed.expect("it is a box"));
        }
        if let Some(noise) = kernel.downcast::<Noise>().filter(|noise| noise.is_varying) {
            let size = Self::new(Noise::new().variance(noise.variance));
            return Form::Product(vec![size, Self::new(NoiseShape)]).into();
        }
        let tree = (kernel.downcast::<Self>())
            .or_else(|| Some(&kernel.downcast::<Sum>()?.inner))
            .or_else(|| Some(&kernel.downcast::<Product>()?.inner))
            .or_else(|| Some(&kernel.downcast::<ChangePoint>()?.inner));
        match tree {
            Some(tree) => tree.clone(),
            None => Form::Single(kernel.into()).into(),
        }
    }

    pub(super) fn with_name(mut self, name: String) -> Self {
        self.name = Some(name);
        self
    }

    pub(super) fn with_columns(self, columns: Vec<usize>) -> Self {
        let term = match self.columns {
            None => self,
            Some(_) => Form::Sum(vec![self]).into(),
        };
        Self {
            columns: Some(columns),
            ..term
        }
    }

    fn is_plain(&self) -> bool {
        self.name.is_none() && self.columns.is_none()
    }
}

impl From<Form> for Term {
    fn from(form: Form) -> Self {
        Self {
            form,
            name: None,
            columns: None,
        }
    }
}

/// k = k₁ + k₂ + …: independent functions added together. `a + b` makes one.
///
/// ```
/// use gaussproc::kernel::{Rbf, Sum};
///
/// let one_for_each_column = Sum::new((0..3).map(|column| Rbf::new().on_columns([column])));
/// ```
#[derive(Debug, Clone)]
pub struct Sum {
    pub(super) inner: Term,
}

impl Sum {
    /// The sum of `terms`, for when they are chosen at run time.
    pub fn new(terms: impl IntoIterator<Item = impl Kernel>) -> Self {
        let mut flat = Vec::new();
        for term in terms.into_iter().map(Term::new) {
            match (term.is_plain(), term.form) {
                (true, Form::Sum(inner)) => flat.extend(inner),
                (_, form) => flat.push(Term { form, ..term }),
            }
        }
        let inner = Form::Sum(flat).into();
        Self { inner }
    }
}

/// k = k₁·k₂·…: points are alike only if they are alike in every factor. `a * b` makes one.
///
/// One variance is enough for a product, so a later factor's automatic variance is fixed at 1. If that factor is a sum,
/// only the variance of its first term is fixed.
///
/// ```
/// use gaussproc::kernel::{Matern32, Product};
///
/// let separable = Product::new((0..3).map(|column| Matern32::new().on_columns([column])));
/// ```
#[derive(Debug, Clone)]
pub struct Product {
    pub(super) inner: Term,
}

impl Product {
    /// The product of `factors`, for when they are chosen at run time.
    pub fn new(factors: impl IntoIterator<Item = impl Kernel>) -> Self {
        let mut flat = Vec::new();
        for factor in factors.into_iter().map(Term::new) {
            match (factor.is_plain(), factor.form) {
                (true, Form::Product(inner)) => flat.extend(inner),
                (_, form) => flat.push(Term { form, ..factor }),
            }
        }
        let inner = Form::Product(flat).into();
        Self { inner }
    }
}

/// k = (1 − s)·(1 − s′)·before + s·s′·after, with s = σ((x − location)/width) the logistic function
/// of the first column that it sees. The two sides are independent functions.
///
/// Its parameters are `change_point.location` and `.width`, and those of its two kernels. `fit`
/// scans the whole column for the location.
///
/// ```
/// use gaussproc::GaussianProcess;
/// use gaussproc::kernel::{ChangePoint, Constant, Noise};
///
/// let year: Vec<f64> = (1900..1960).map(f64::from).collect();
/// let flow: Vec<f64> = year.iter().map(|&t| (t * t).sin() - 5.0 * f64::from(t > 1941.0)).collect();
/// let dam = ChangePoint::new(Constant::new(), Constant::new()).named("dam");
/// let posterior = GaussianProcess::new(dam + Noise::new()).fit(&year, &flow)?;
/// assert!((posterior.parameter("dam.location")? - 1941.5).abs() < 1.0);
/// # Ok::<(), gaussproc::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct ChangePoint {
    pub(super) inner: Term,
}

impl ChangePoint {
    /// The change from `before` to `after`, with an automatic location and width.
    pub fn new(before: impl Kernel, after: impl Kernel) -> Self {
        Self {
            inner: Form::Change(Gate::default(), vec![Term::new(before), Term::new(after)]).into(),
        }
    }

    /// Sets the location, as a number or a [`Param`].
    #[must_use]
    pub fn location(self, location: impl Into<Param>) -> Self {
        self.with(|gate| gate.location = location.into())
    }

    /// Sets the width, as a number or a [`Param`]. Three quarters of the change take four widths.
    #[must_use]
    pub fn width(self, width: impl Into<Param>) -> Self {
        self.with(|gate| gate.width = width.into())
    }

    /// Puts the change along another of the columns that it sees, counted from 0.
    #[must_use]
    pub fn along(self, column: usize) -> Self {
        self.with(|gate| gate.column = column)
    }

    fn with(mut self, change: impl FnOnce(&mut Gate)) -> Self {
        if let Form::Change(gate, _) = &mut self.inner.form {
            change(gate);
        }
        self
    }
}
