//! What an optimiser is given, and what it gives back.

use std::fmt;
use std::ops::ControlFlow;

use crate::error::{Error, Result, check_count, check_finite, check_values};

type Function<'a> = Box<dyn FnMut(&[f64], &mut [f64]) -> Result<f64> + 'a>;
type Observer<'a> = Box<dyn FnMut(&Step<'_>) -> ControlFlow<()> + 'a>;

/// A function to minimise or maximise, with a start, and optionally bounds and an observer.
///
/// The function takes a point, writes the gradient there into its second argument and returns the
/// value. The methods from [`start`](Self::start) on are for those who implement
/// [`Optimiser`](super::Optimiser).
///
/// ```
/// use gaussproc::optim::{Lbfgs, Optimiser, Problem};
///
/// let bowl = |x: &[f64], gradient: &mut [f64]| {
///     gradient[0] = 2.0 * (x[0] - 3.0);
///     Ok((x[0] - 3.0).powi(2))
/// };
/// let outcome = Lbfgs::new().solve(Problem::minimise(bowl, &[0.0]))?;
/// assert!((outcome.point[0] - 3.0).abs() < 1e-3);
/// # Ok::<(), gaussproc::Error>(())
/// ```
///
/// # Calls by task
///
/// | To | Call |
/// |---|---|
/// | State the problem | [`minimise`](Self::minimise), [`maximise`](Self::maximise), [`bounds`](Self::bounds), [`units`](Self::units) |
/// | Watch the search, or end it early | [`observer`](Self::observer) |
/// | Write an optimiser | [`start`](Self::start), [`limits`](Self::limits), [`clamp`](Self::clamp), [`evaluate`](Self::evaluate), [`report`](Self::report), [`finish`](Self::finish) |
pub struct Problem<'a> {
    function: Function<'a>,
    observer: Option<Observer<'a>>,
    /// The user's function times this is minimised.
    sign: f64,
    start: Vec<f64>,
    bounds: Vec<(f64, f64)>,
    units: Vec<f64>,
    /// The bounds over the units.
    limits: Vec<(f64, f64)>,
    /// Directions with their known second derivatives, for a minimum.
    pub(super) eigenpairs: Vec<(Vec<f64>, f64)>,
    iterations: usize,
    evaluations: usize,
    best_point: Vec<f64>,
    best_value: f64,
}

impl<'a> Problem<'a> {
    /// The search for the least value of `function`, from `start`.
    #[doc(alias = "minimize")]
    pub fn minimise(
        function: impl FnMut(&[f64], &mut [f64]) -> Result<f64> + 'a,
        start: &[f64],
    ) -> Self {
        Self::new(Box::new(function), 1.0, start)
    }

    /// The search for the greatest value of `function`, from `start`.
    #[doc(alias = "maximize")]
    pub fn maximise(
        function: impl FnMut(&[f64], &mut [f64]) -> Result<f64> + 'a,
        start: &[f64],
    ) -> Self {
        Self::new(Box::new(function), -1.0, start)
    }

    fn new(function: Function<'a>, sign: f64, start: &[f64]) -> Self {
        let open = vec![(f64::NEG_INFINITY, f64::INFINITY); start.len()];
        Self {
            function,
            observer: None,
            sign,
            start: start.to_vec(),
            bounds: open.clone(),
            units: vec![1.0; start.len()],
            limits: open,
            eigenpairs: Vec::new(),
            iterations: 0,
            evaluations: 0,
            best_point: start.to_vec(),
            best_value: f64::INFINITY,
        }
    }

    /// Keeps each variable within its `(lower, upper)`, moving the start there if need be.
    /// A bound may be infinite, and equal bounds fix a variable.
    #[must_use]
    pub fn bounds(mut self, bounds: &[(f64, f64)]) -> Self {
        self.bounds = bounds.to_vec();
        self.with_limits()
    }

    /// Gives each variable a positive step that makes a modest difference, for variables of very
    /// different sizes. The optimiser then works in these units. The function, the observer and the
    /// outcome keep yours.
    #[must_use]
    pub fn units(mut self, units: &[f64]) -> Self {
        self.units = units.to_vec();
        self.with_limits()
    }

    fn with_limits(mut self) -> Self {
        let each = self.bounds.iter().zip(&self.units);
        self.limits = each
            .map(|((lower, upper), unit)| (lower / unit, upper / unit))
            .collect();
        self
    }

    /// An optimiser's `point` in the user's units. One on a limit is exactly on its bound.
    fn unscaled(&self, point: &[f64]) -> Vec<f64> {
        let each = point
            .iter()
            .zip(&self.units)
            .zip(self.limits.iter().zip(&self.bounds));
        each.map(
            |((&x, unit), (&(least, greatest), &(lower, upper)))| match x {
                _ if x == least => lower,
                _ if x == greatest => upper,
                _ => x * unit,
            },
        )
        .collect()
    }

    /// Shows `observer` the start and every step. It ends the search by returning `Break`.
    #[must_use]
    pub fn observer(mut self, observer: impl FnMut(&Step<'_>) -> ControlFlow<()> + 'a) -> Self {
        self.observer = Some(Box::new(observer));
        self
    }

    /// Gives the Hessian's likely eigenvectors, each with the size of its eigenvalue, for an
    /// optimiser that would otherwise spend steps on learning them.
    pub(crate) fn eigenpairs(mut self, eigenpairs: Vec<(Vec<f64>, f64)>) -> Self {
        self.eigenpairs = eigenpairs;
        self
    }

    /// Checks the problem, and returns the start within the bounds.
    ///
    /// # Errors
    ///
    /// If the start is not finite, the bounds are not one ordered pair for each variable, or the
    /// units not one positive number.
    pub fn start(&self) -> Result<Vec<f64>> {
        check_values("start", &self.start, f64::is_finite, "give a finite start")?;
        let remedy = "give one that is positive and finite for each variable";
        check_count(
            "units",
            "values",
            self.units.len(),
            self.start.len(),
            remedy,
        )?;
        check_values(
            "units",
            &self.units,
            |unit| unit.is_normal() && unit > 0.0,
            remedy,
        )?;
        let found = self.bounds.len();
        let expected = self.start.len();
        let remedy = "give one pair for each variable";
        check_count("bounds", "pairs", found, expected, remedy)?;
        for (i, &(lower, upper)) in self.bounds.iter().enumerate() {
            if !(lower <= upper && lower < f64::INFINITY && upper > f64::NEG_INFINITY) {
                return Err(Error::argument(
                    format!("bounds[{i}]"),
                    format!("is ({lower}, {upper}), which holds no finite number"),
                    "give the lower bound first, and an infinite one where there is no limit",
                ));
            }
        }
        let mut start =
            Vec::from_iter(self.start.iter().zip(&self.units).map(|(x, unit)| x / unit));
        self.clamp(&mut start);
        Ok(start)
    }

    /// The `(lower, upper)` bounds of each variable, infinite where none were given.
    pub fn limits(&self) -> &[(f64, f64)] {
        &self.limits
    }

    /// Moves `point` to the nearest point within the bounds.
    pub fn clamp(&self, point: &mut [f64]) {
        for (x, &(lower, upper)) in point.iter_mut().zip(&self.limits) {
            *x = x.max(lower).min(upper);
        }
    }

    /// The value to minimise at `point`, with its gradient: a maximised function is negated.
    /// `None` means a numerical failure, from which the optimiser should step back.
    ///
    /// **Cost:** one call of the function, plus O(variables).
    ///
    /// # Errors
    ///
    /// Any failure before the first success, and afterwards any that is not numerical.
    pub fn evaluate(&mut self, point: &[f64], gradient: &mut [f64]) -> Result<Option<f64>> {
        match self.evaluate_strictly(point, gradient) {
            Err(error) if error.is_numerical() && self.best_value.is_finite() => Ok(None),
            result => result.map(Some),
        }
    }

    pub(super) fn evaluate_strictly(&mut self, point: &[f64], gradient: &mut [f64]) -> Result<f64> {
        for (argument, found) in [("point", point.len()), ("gradient", gradient.len())] {
            let remedy = "give one for each variable";
            check_count(argument, "elements", found, self.start.len(), remedy)?;
        }
        check_finite("the point", point)?;
        self.evaluations += 1;
        gradient.fill(0.0);
        let point = self.unscaled(point);
        let value = self.sign * (self.function)(&point, gradient)?;
        check_finite("the objective", [&value])?;
        check_finite("the objective's gradient", &*gradient)?;
        gradient
            .iter_mut()
            .zip(&self.units)
            .for_each(|(g, unit)| *g *= self.sign * unit);
        if value <= self.best_value {
            self.best_value = value;
            self.best_point = point;
        }
        Ok(value)
    }

    /// Records a step and shows it to the observer. `value` and `gradient` are as
    /// [`evaluate`](Self::evaluate) gave them, and the start is iteration 0.
    pub fn report(
        &mut self,
        iteration: usize,
        point: &[f64],
        value: f64,
        gradient: &[f64],
    ) -> ControlFlow<()> {
        self.iterations = iteration;
        let point = &self.unscaled(point);
        let Some(observer) = &mut self.observer else {
            return ControlFlow::Continue(());
        };
        let gradient: Vec<f64> = gradient
            .iter()
            .zip(&self.units)
            .map(|(g, unit)| self.sign * g / unit)
            .collect();
        observer(&Step {
            iteration,
            evaluations: self.evaluations,
            point,
            value: self.sign * value,
            gradient: &gradient,
        })
    }

    /// Ends the search with the best point evaluated.
    pub fn finish(self, stop: Stop) -> Outcome {
        Outcome {
            point: self.best_point,
            value: self.sign * self.best_value,
            iterations: self.iterations,
            evaluations: self.evaluations,
            stop,
        }
    }
}

impl fmt::Debug for Problem<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Problem")
            .field("maximise", &(self.sign < 0.0))
            .field("start", &self.start)
            .field("bounds", &self.bounds)
            .finish_non_exhaustive()
    }
}

/// One step of a search, as an observer sees it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Step<'a> {
    /// The steps taken so far; 0 at the start.
    pub iteration: usize,
    /// The calls of the function so far.
    pub evaluations: usize,
    /// Where the search stands.
    pub point: &'a [f64],
    /// The function's value there.
    pub value: f64,
    /// The function's gradient there.
    pub gradient: &'a [f64],
}

/// The result of a search.
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Outcome {
    /// The best point seen.
    pub point: Vec<f64>,
    /// The function's value there.
    pub value: f64,
    /// The steps taken.
    pub iterations: usize,
    /// The calls of the function, failed ones included.
    pub evaluations: usize,
    /// Why the search ended.
    pub stop: Stop,
}

/// Why a search ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Stop {
    /// A tolerance was met.
    Converged,
    /// The gain still on offer is lost in the function's rounding noise, or lies where the function
    /// fails. This is a clean stop, provided that the gradient is right.
    Rounding,
    /// The iterations ran out first.
    IterationLimit,
    /// The observer asked to stop.
    Observer,
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Converged => "converged",
            Self::Rounding => "converged as far as rounding allows",
            Self::IterationLimit => "stopped at the iteration limit",
            Self::Observer => "stopped by the observer",
        })
    }
}
