//! Gradient-based optimisers for any smooth function, with bounds and an observer.
//!
//! A [`Problem`] holds the function and an [`Optimiser`] solves it. [`Lbfgs`] needs the fewest
//! evaluations and no tuning; [`Adam`] takes steps whose size you schedule.
//!
//! ```
//! use gaussproc::optim::{Lbfgs, Optimiser, Problem};
//!
//! let bowl = |x: &[f64], gradient: &mut [f64]| {
//!     gradient[0] = 2.0 * (x[0] - 3.0);
//!     Ok((x[0] - 3.0).powi(2))
//! };
//! let problem = Problem::minimise(bowl, &[0.0]).bounds(&[(-2.0, 2.0)]);
//! assert_eq!(Lbfgs::new().solve(problem)?.point, [2.0]);
//! # Ok::<(), gaussproc::Error>(())
//! ```
//!
//! A function that is not defined everywhere can return [`Error::NotPositiveDefinite`],
//! [`Error::NotFinite`], or a value or gradient that is not finite: the optimiser steps back.

mod adam;
mod curvature;
mod direction;
mod lbfgs;
mod line_search;
mod problem;

pub use adam::{Adam, Schedule};
pub use lbfgs::Lbfgs;
pub use problem::{Outcome, Problem, Step, Stop};

use crate::error::{Error, Result};

/// A method of solving a [`Problem`].
///
/// An implementation always minimises; the problem turns the signs and keeps the best point.
///
/// ```
/// use gaussproc::optim::{Optimiser, Outcome, Problem, Stop};
///
/// struct Descent;
///
/// impl Optimiser for Descent {
///     fn solve(&self, mut problem: Problem<'_>) -> gaussproc::Result<Outcome> {
///         let mut point = problem.start()?;
///         let mut gradient = vec![0.0; point.len()];
///         for iteration in 0..100 {
///             let Some(value) = problem.evaluate(&point, &mut gradient)? else {
///                 return Ok(problem.finish(Stop::Rounding));
///             };
///             if problem.report(iteration, &point, value, &gradient).is_break() {
///                 return Ok(problem.finish(Stop::Observer));
///             }
///             point.iter_mut().zip(&gradient).for_each(|(x, g)| *x -= 0.1 * g);
///             problem.clamp(&mut point);
///         }
///         Ok(problem.finish(Stop::IterationLimit))
///     }
/// }
///
/// let hill = |x: &[f64], gradient: &mut [f64]| {
///     gradient[0] = x[0].cos();
///     Ok(x[0].sin())
/// };
/// assert!(Descent.solve(Problem::maximise(hill, &[1.0]))?.value > 0.999);
/// # Ok::<(), gaussproc::Error>(())
/// ```
#[doc(alias = "Optimizer")]
pub trait Optimiser: Send + Sync {
    /// Searches from the problem's start, and returns the best point seen.
    ///
    /// # Errors
    ///
    /// If a setting, the bounds or the start are invalid, if the function fails at the start, or
    /// if it fails later for a reason that is not numerical.
    fn solve(&self, problem: Problem<'_>) -> Result<Outcome>;
}

/// A point with the value and gradient there, in the sign that is minimised.
#[derive(Clone)]
struct Iterate {
    point: Vec<f64>,
    value: f64,
    gradient: Vec<f64>,
}

impl Iterate {
    fn first(problem: &mut Problem<'_>) -> Result<Self> {
        let point = problem.start()?;
        let mut gradient = vec![0.0; point.len()];
        let value = problem.evaluate_strictly(&point, &mut gradient)?;
        Ok(Self {
            point,
            value,
            gradient,
        })
    }

    /// Moves to `from + t·direction` within the bounds. False if the function rejects that point.
    fn advance(
        &mut self,
        problem: &mut Problem<'_>,
        from: &Self,
        t: f64,
        direction: &[f64],
    ) -> Result<bool> {
        for (i, &(lower, upper)) in problem.limits().iter().enumerate() {
            let x = from.point[i];
            let step = t * direction[i];
            // x + (bound − x) can round to just short of the bound.
            self.point[i] = if step <= lower - x {
                lower
            } else if step >= upper - x {
                upper
            } else {
                (x + step).clamp(lower, upper)
            };
        }
        let value = problem.evaluate(&self.point, &mut self.gradient)?;
        self.value = value.unwrap_or(f64::INFINITY);
        Ok(value.is_some())
    }

    /// Whether the gradient presses variable `i` against a bound that it has reached.
    fn is_blocked(&self, i: usize, (lower, upper): (f64, f64)) -> bool {
        let x = self.point[i];
        let g = self.gradient[i];
        (x <= lower && g >= 0.0) || (x >= upper && g <= 0.0)
    }

    /// The gradient in the variables that are not blocked.
    fn projected_gradient(&self, limits: &[(f64, f64)]) -> impl Iterator<Item = f64> {
        (0..limits.len())
            .filter(|&i| !self.is_blocked(i, limits[i]))
            .map(|i| self.gradient[i])
    }

    /// Shows this point to the observer, and says whether it or the gradient ends the search.
    fn verdict(&self, problem: &mut Problem<'_>, iteration: usize, tolerance: f64) -> Option<Stop> {
        let flow = problem.report(iteration, &self.point, self.value, &self.gradient);
        if flow.is_break() {
            return Some(Stop::Observer);
        }
        self.projected_gradient(problem.limits())
            .all(|g| g.abs() <= tolerance)
            .then_some(Stop::Converged)
    }
}

/// Fails unless the setting `name` is `valid`; `wanted` describes the valid values.
fn check_setting(name: &str, value: f64, valid: bool, wanted: &str) -> Result<()> {
    if valid {
        return Ok(());
    }
    let problem = format!("is {value}");
    let remedy = format!("give {wanted}");
    Err(Error::argument(name, problem, remedy))
}

fn check_tolerance(name: &str, value: f64) -> Result<()> {
    check_setting(name, value, value >= 0.0, "zero or a positive number")
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}
