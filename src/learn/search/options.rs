//! The choices that `fit_with` takes.

use std::fmt;
use std::ops::ControlFlow;

use crate::optim::Optimiser;
use crate::posterior::report::FitStep;

/// Where the optimiser starts.
#[derive(Debug, Clone, PartialEq, Default)]
#[non_exhaustive]
pub enum Starts {
    /// The default search: score many candidates, refine the best few, then try to improve on the result term by term.
    /// Values that you gave are one more start. A period that you gave is replaced only by one whose log likelihood on
    /// n rows is higher by more than ln n. So it is not replaced by an alias, which is another period that looks the
    /// same at the observed times.
    #[default]
    Screened,
    /// One run from [`Objective::initial`](crate::Objective::initial): given values, and automatic
    /// ones for the rest.
    Initial,
    /// One run from the medians of your priors, or from the given values if those are more probable.
    /// It is the quickest fit, for a model whose priors are good.
    ///
    /// A prior that is not normal or log-normal starts at its mode. No curvature is measured, so the
    /// report lists nothing as undetermined, and the widening counts half of the parameters as
    /// learnt, but at least four.
    Medians,
    /// One run from each `theta`, as an [`Objective`](crate::Objective) takes them.
    At(Vec<Vec<f64>>),
}

pub(super) type Observer<'a> = Box<dyn FnMut(&FitStep) -> ControlFlow<()> + Send + 'a>;

/// The optimiser, starts and observer of
/// [`GaussianProcess::fit_with`](crate::GaussianProcess::fit_with).
///
/// ```
/// use std::ops::ControlFlow;
/// use gaussproc::kernel::{Noise, Rbf};
/// use gaussproc::optim::Adam;
/// use gaussproc::{FitOptions, GaussianProcess, Starts};
///
/// let options = FitOptions::new()
///     .optimiser(Adam::new().learning_rate(0.05))
///     .starts(Starts::Initial)
///     .observer(|step| match step.iteration {
///         0..100 => ControlFlow::Continue(()),
///         _ => ControlFlow::Break(()),
///     });
/// let gp = GaussianProcess::new(Rbf::new() + Noise::new());
/// let posterior = gp.fit_with(&[0.0, 1.0, 2.0, 3.0], &[0.1, 0.8, 0.9, 0.2], options)?;
/// # Ok::<(), gaussproc::Error>(())
/// ```
///
/// # Calls by task
///
/// | To | Call |
/// |---|---|
/// | Start from the defaults of `fit` | [`new`](Self::new) |
/// | Leave out the default priors and the widening | [`maximum_likelihood`](Self::maximum_likelihood) |
/// | Choose the optimiser, or where it starts | [`optimiser`](Self::optimiser), [`starts`](Self::starts) |
/// | Watch the search, or end it early | [`observer`](Self::observer) |
#[derive(Default)]
pub struct FitOptions<'a> {
    pub(super) optimiser: Option<Box<dyn Optimiser + 'a>>,
    pub(super) starts: Starts,
    pub(super) observer: Option<Observer<'a>>,
    pub(super) is_plain: bool,
}

impl<'a> FitOptions<'a> {
    /// The options of `fit`: bounded L-BFGS from screened starts.
    pub fn new() -> Self {
        Self::default()
    }

    /// Seeks the highest likelihood times your own priors, with no default priors and no allowance
    /// for few rows. A mean's coefficients are still integrated out (the restricted likelihood).
    ///
    /// Use it to compare with other software. On few rows its bands are too narrow. Past 2,000
    /// rows, name [`Solver::Dense`](crate::Solver::Dense) for the exact optimum.
    #[doc(alias("MLE", "REML"))]
    #[must_use]
    pub fn maximum_likelihood(mut self) -> Self {
        self.is_plain = true;
        self
    }

    /// Sets the optimiser of every run.
    #[must_use]
    pub fn optimiser(mut self, optimiser: impl Optimiser + 'a) -> Self {
        self.optimiser = Some(Box::new(optimiser));
        self
    }

    /// Sets the starts.
    #[must_use]
    pub fn starts(mut self, starts: Starts) -> Self {
        self.starts = starts;
        self
    }

    /// Shows `observer` every step of every run. If it breaks, the fit ends with the best values
    /// so far, and still has to condition on all the rows. To abandon a fit at once, run it in a [`Job`](crate::Job).
    #[must_use]
    pub fn observer(
        mut self,
        observer: impl FnMut(&FitStep) -> ControlFlow<()> + Send + 'a,
    ) -> Self {
        self.observer = Some(Box::new(observer));
        self
    }
}

impl fmt::Debug for FitOptions<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("FitOptions")
            .field("starts", &self.starts)
            .field("maximum_likelihood", &self.is_plain)
            .finish_non_exhaustive()
    }
}
