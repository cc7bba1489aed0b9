//! Limited-memory BFGS with bounds.

use super::curvature::Curvature;
use super::direction::Direction;
use super::line_search::{Landing, search};
use super::{Iterate, Optimiser, Outcome, Problem, Stop, check_setting, check_tolerance};
use crate::error::Result;

/// Limited-memory BFGS with bounds: the optimiser to use when evaluations are dear.
///
/// Each iteration minimises a quadratic model of the function within the bounds, and usually takes
/// one evaluation. A product with the model costs O(memory·variables); an iteration takes one, and
/// more while the set of variables on their bounds is changing. Adding a constant to the function
/// changes nothing but its rounding.
///
/// ```
/// use gaussproc::FitOptions;
/// use gaussproc::optim::Lbfgs;
///
/// let options = FitOptions::new().optimiser(Lbfgs::new().max_iterations(50).value_tolerance(1e-3));
/// ```
///
/// # Calls by task
///
/// | To | Call |
/// |---|---|
/// | Say when to stop | [`max_iterations`](Self::max_iterations), [`gradient_tolerance`](Self::gradient_tolerance), [`value_tolerance`](Self::value_tolerance) |
/// | Shape the steps | [`memory`](Self::memory), [`max_step`](Self::max_step) |
/// | Run it | [`solve`](Optimiser::solve), [`FitOptions::optimiser`](crate::FitOptions::optimiser) |
#[doc(alias = "L-BFGS-B")]
#[derive(Debug, Clone, Copy, PartialEq)]
#[must_use]
pub struct Lbfgs {
    max_iterations: usize,
    memory: usize,
    gradient_tolerance: f64,
    value_tolerance: f64,
    max_step: f64,
}

impl Lbfgs {
    /// The default settings.
    pub fn new() -> Self {
        Self {
            max_iterations: 1000,
            memory: 20,
            gradient_tolerance: 1e-5,
            value_tolerance: 1e-9,
            max_step: f64::INFINITY,
        }
    }

    /// The most steps to take. The default is 1,000.
    pub fn max_iterations(mut self, iterations: usize) -> Self {
        self.max_iterations = iterations;
        self
    }

    /// How many past steps shape the model. The default is 20.
    pub fn memory(mut self, steps: usize) -> Self {
        self.memory = steps;
        self
    }

    /// Converges when no element of the gradient is larger than this, leaving out those that press
    /// on a bound. The default is 10⁻⁵.
    pub fn gradient_tolerance(mut self, tolerance: f64) -> Self {
        self.gradient_tolerance = tolerance;
        self
    }

    /// Converges when a step improves the function by no more than this, provided that the quadratic model predicted as
    /// little or the previous step gained as little. The tolerance is in the function's own units, and the default is
    /// 10⁻⁹.
    pub fn value_tolerance(mut self, tolerance: f64) -> Self {
        self.value_tolerance = tolerance;
        self
    }

    /// The largest change of any variable in one step. By default there is no limit.
    pub fn max_step(mut self, step: f64) -> Self {
        self.max_step = step;
        self
    }

    fn run(&self, problem: &mut Problem<'_>) -> Result<Stop> {
        let mut here = Iterate::first(problem)?;
        if let Some(stop) = here.verdict(problem, 0, self.gradient_tolerance) {
            return Ok(stop);
        }
        let mut next = here.clone();
        let mut trial = here.clone();
        let mut curvature = Curvature::new(here.point.len(), self.memory);
        curvature.assume(&problem.eigenpairs);
        let mut direction = Direction::new(here.point.len());
        let mut radius = self.max_step;
        let mut last_gain = f64::INFINITY;
        let tolerance = self.value_tolerance;

        for iteration in 1..=self.max_iterations {
            let Some(predicted) = aim(
                &mut direction,
                &mut curvature,
                &here,
                problem.limits(),
                radius,
            ) else {
                return Ok(Stop::Rounding);
            };
            radius = match search(problem, &here, &direction, tolerance, &mut next, &mut trial)? {
                Landing::Stuck if predicted <= tolerance => return Ok(Stop::Converged),
                Landing::Stuck => return Ok(Stop::Rounding),
                // The model knows nothing of failures, and would aim at the same place again.
                Landing::Obstructed => distance(&here.point, &next.point),
                Landing::Clear => self.max_step.min(2.0 * radius),
            };
            curvature.update(&here, &next, problem.limits());
            let gain = here.value - next.value;
            std::mem::swap(&mut here, &mut next);

            if let Some(stop) = here.verdict(problem, iteration, self.gradient_tolerance) {
                return Ok(stop);
            }
            if gain <= tolerance && predicted.min(last_gain) <= tolerance {
                return Ok(Stop::Converged);
            }
            last_gain = gain;
        }
        Ok(Stop::IterationLimit)
    }
}

impl Default for Lbfgs {
    fn default() -> Self {
        Self::new()
    }
}

impl Optimiser for Lbfgs {
    fn solve(&self, mut problem: Problem<'_>) -> Result<Outcome> {
        let memory = self.memory;
        let step = self.max_step;
        check_setting("memory", memory as f64, memory > 0, "at least 1")?;
        check_setting("max_step", step, step > 0.0, "a positive number")?;
        check_tolerance("gradient_tolerance", self.gradient_tolerance)?;
        check_tolerance("value_tolerance", self.value_tolerance)?;
        let stop = self.run(&mut problem)?;
        Ok(problem.finish(stop))
    }
}

/// Finds a `direction`, if any descends, and returns the gain that the model predicts for it.
fn aim(
    direction: &mut Direction,
    curvature: &mut Curvature,
    here: &Iterate,
    limits: &[(f64, f64)],
    radius: f64,
) -> Option<f64> {
    if curvature.steps() > 0 {
        let predicted = direction.find(curvature, here, limits, radius);
        if predicted > 0.0 {
            return Some(predicted);
        }
    }
    // Without a usable model, try a step of unit length down the gradient, which may gain anything.
    let norm = here.projected_gradient(limits).fold(0.0, f64::hypot);
    curvature.reset(radius.min(1.0) / norm);
    (direction.find(curvature, here, limits, radius) > 0.0).then_some(f64::INFINITY)
}

/// The largest change of any variable.
fn distance(a: &[f64], b: &[f64]) -> f64 {
    let changes = a.iter().zip(b).map(|(a, b)| (a - b).abs());
    changes.fold(0.0, f64::max)
}
