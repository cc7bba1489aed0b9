//! Adam, and schedules for its learning rate.

use std::f64::consts::PI;

use super::{Iterate, Optimiser, Outcome, Problem, Stop, check_setting, check_tolerance};
use crate::error::Result;

/// How often a step is halved to find a point where the function works.
const RETREATS: i32 = 30;

/// The factor on the learning rate after t steps.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
#[non_exhaustive]
pub enum Schedule {
    /// 1.
    #[default]
    Constant,
    /// decayᵗ.
    Exponential {
        /// The factor for each step: above 0 and at most 1.
        decay: f64,
    },
    /// 1/(1 + decay·t).
    InverseTime {
        /// The reciprocal of the steps that halve the rate: zero or more.
        decay: f64,
    },
    /// (1 + cos(π·t/T))/2, where T is the iteration limit.
    Cosine,
}

impl Schedule {
    fn factor(self, t: f64, limit: f64) -> f64 {
        match self {
            Self::Constant => 1.0,
            Self::Exponential { decay } => decay.powf(t),
            Self::InverseTime { decay } => 1.0 / (1.0 + decay * t),
            Self::Cosine => 0.5 * (1.0 + (PI * t / limit).cos()),
        }
    }

    fn check(self) -> Result<()> {
        match self {
            Self::Constant | Self::Cosine => Ok(()),
            Self::Exponential { decay } => {
                let valid = decay > 0.0 && decay <= 1.0;
                check_setting("decay", decay, valid, "a number above 0 and at most 1")
            }
            Self::InverseTime { decay } => {
                let valid = decay >= 0.0 && decay.is_finite();
                check_setting("decay", decay, valid, "a finite number, zero or more")
            }
        }
    }
}

/// Adam (Kingma and Ba 2015), with each step cut back to the bounds.
///
/// A step is −rate·m/√v, where m and v are running means of the gradient and its square, corrected
/// for their start at zero. No ε is added to √v, so the function's units do not change the steps.
///
/// **Cost:** one evaluation and O(variables) for each step, with more evaluations where the function fails.
///
/// ```
/// use gaussproc::FitOptions;
/// use gaussproc::optim::{Adam, Schedule};
///
/// let options = FitOptions::new().optimiser(Adam::new().learning_rate(0.05).schedule(Schedule::Cosine));
/// ```
///
/// # Calls by task
///
/// | To | Call |
/// |---|---|
/// | Say when to stop | [`max_iterations`](Self::max_iterations), [`gradient_tolerance`](Self::gradient_tolerance) |
/// | Shape the steps | [`learning_rate`](Self::learning_rate), [`schedule`](Self::schedule), [`betas`](Self::betas) |
/// | Run it | [`solve`](Optimiser::solve), [`FitOptions::optimiser`](crate::FitOptions::optimiser) |
#[derive(Debug, Clone, Copy, PartialEq)]
#[must_use]
pub struct Adam {
    learning_rate: f64,
    schedule: Schedule,
    beta1: f64,
    beta2: f64,
    max_iterations: usize,
    gradient_tolerance: f64,
}

impl Adam {
    /// The default settings.
    pub fn new() -> Self {
        Self {
            learning_rate: 0.1,
            schedule: Schedule::Constant,
            beta1: 0.9,
            beta2: 0.999,
            max_iterations: 1000,
            gradient_tolerance: 1e-5,
        }
    }

    /// The size of the first step in each variable. The default is 0.1.
    pub fn learning_rate(mut self, rate: f64) -> Self {
        self.learning_rate = rate;
        self
    }

    /// How the learning rate falls. By default it is constant.
    pub fn schedule(mut self, schedule: Schedule) -> Self {
        self.schedule = schedule;
        self
    }

    /// The shares of m and of v that each step keeps. The defaults are 0.9 and 0.999.
    pub fn betas(mut self, first: f64, second: f64) -> Self {
        self.beta1 = first;
        self.beta2 = second;
        self
    }

    /// The most steps to take. The default is 1,000.
    pub fn max_iterations(mut self, iterations: usize) -> Self {
        self.max_iterations = iterations;
        self
    }

    /// Converges when no element of the gradient is larger than this, leaving out those that press
    /// on a bound. The default is 10⁻⁵. Small steps alone never count, since a schedule causes
    /// them.
    pub fn gradient_tolerance(mut self, tolerance: f64) -> Self {
        self.gradient_tolerance = tolerance;
        self
    }

    fn run(&self, problem: &mut Problem<'_>) -> Result<Stop> {
        let mut here = Iterate::first(problem)?;
        if let Some(stop) = here.verdict(problem, 0, self.gradient_tolerance) {
            return Ok(stop);
        }
        let mut next = here.clone();
        let mut step = vec![0.0; here.point.len()];
        // m and √v: the square itself could overflow.
        let mut moments = vec![(0.0, 0.0); here.point.len()];
        let Self { beta1, beta2, .. } = *self;

        for iteration in 1..=self.max_iterations {
            let t = iteration as f64;
            let factor = self.schedule.factor(t - 1.0, self.max_iterations as f64);
            let correction = (1.0 - beta2.powf(t)).sqrt() / (1.0 - beta1.powf(t));
            let rate = self.learning_rate * factor * correction;
            for (((m, root), step), g) in moments.iter_mut().zip(&mut step).zip(&here.gradient) {
                *m = beta1 * *m + (1.0 - beta1) * g;
                *root = f64::hypot(beta2.sqrt() * *root, (1.0 - beta2).sqrt() * g);
                *step = if *root > 0.0 { -rate * *m / *root } else { 0.0 };
            }

            let mut retreats = 0;
            while !next.advance(problem, &here, 0.5_f64.powi(retreats), &step)? {
                retreats += 1;
                if retreats > RETREATS {
                    return Ok(Stop::Rounding);
                }
            }
            if retreats > 0 {
                // Momentum would carry the next step into the same failure.
                moments.iter_mut().for_each(|(m, _)| *m = 0.0);
            }
            std::mem::swap(&mut here, &mut next);
            if let Some(stop) = here.verdict(problem, iteration, self.gradient_tolerance) {
                return Ok(stop);
            }
        }
        Ok(Stop::IterationLimit)
    }
}

impl Default for Adam {
    fn default() -> Self {
        Self::new()
    }
}

impl Optimiser for Adam {
    fn solve(&self, mut problem: Problem<'_>) -> Result<Outcome> {
        let rate = self.learning_rate;
        let valid = rate > 0.0 && rate.is_finite();
        check_setting("learning_rate", rate, valid, "a finite positive number")?;
        for beta in [self.beta1, self.beta2] {
            let valid = (0.0..1.0).contains(&beta);
            check_setting("betas", beta, valid, "numbers from 0 to just under 1")?;
        }
        self.schedule.check()?;
        check_tolerance("gradient_tolerance", self.gradient_tolerance)?;
        let stop = self.run(&mut problem)?;
        Ok(problem.finish(stop))
    }
}
