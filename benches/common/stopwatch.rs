//! Times the steps in which a sparse fit moves its inducing points, which no `Objective` offers.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use gaussproc::ndarray::{ArrayView1, ArrayView2};
use gaussproc::optim::{Optimiser, Outcome, Problem, Stop};
use gaussproc::{FitOptions, GaussianProcess, Result, Starts};

/// An optimiser that stays at its start, and keeps the time of its last run.
struct Stopwatch<'a> {
    steps: u64,
    time: &'a Mutex<Duration>,
}

impl Optimiser for Stopwatch<'_> {
    fn solve(&self, mut problem: Problem<'_>) -> Result<Outcome> {
        let point = problem.start()?;
        let mut gradient = point.clone();
        let moves_points = point.len() > 100;
        let start = Instant::now();
        for _ in 0..if moves_points { self.steps } else { 1 } {
            problem.evaluate(&point, &mut gradient)?;
        }
        *self.time.lock().unwrap() = start.elapsed();
        Ok(problem.finish(Stop::IterationLimit))
    }
}

/// The time of this many `steps` on all the rows, and the bound.
pub fn sparse_steps(
    gp: &GaussianProcess,
    x: ArrayView2<f64>,
    y: ArrayView1<f64>,
    steps: u64,
) -> Result<(Duration, f64)> {
    let time = Mutex::new(Duration::ZERO);
    let options = FitOptions::new().optimiser(Stopwatch { steps, time: &time });
    let posterior = gp.fit_with(&x, &y, options.starts(Starts::Initial).maximum_likelihood())?;
    Ok((
        time.into_inner().unwrap(),
        posterior.log_marginal_likelihood(),
    ))
}
