//! How the tasks learn their models, whose priors say where to start.

use crate::optim::Lbfgs;
use crate::{FitOptions, Starts};

/// One run from the priors' medians, or from given values that are better. It stops after `most_steps`, or when a
/// step is not worth `tolerance` nats.
pub(super) fn one_run(tolerance: f64, most_steps: usize) -> FitOptions<'static> {
    let optimiser = Lbfgs::new()
        .max_step(2.0)
        .value_tolerance(tolerance)
        .max_iterations(most_steps);
    FitOptions::new()
        .starts(Starts::Medians)
        .optimiser(optimiser)
}
