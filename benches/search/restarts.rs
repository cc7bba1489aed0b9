//! The best of many local optimisations from random starts, half of them at the true periods.

use std::ops::Range;

use gaussproc::optim::{Lbfgs, Optimiser, Problem};
use gaussproc::rand::RngExt;
use gaussproc::rand::rngs::StdRng;

use super::cases::Case;

/// Each run starts from the best of this many random points.
const DRAWS: usize = 8;

/// Periods stay above this share of the mean gap between points. Shorter ones only mimic longer
/// ones on a grid, and elsewhere fit the noise.
const SHORTEST_PERIOD: f64 = 2.0;

pub fn best(case: &Case, restarts: usize, rng: &mut StdRng) -> gaussproc::Result<f64> {
    let mut objective = case.gp.objective(&case.x, &case.y)?;
    let names = objective.names();
    let initial = objective.initial();
    // An automatic period is the deviation of the times, which is their span over √12.
    let shortest = (SHORTEST_PERIOD * 12_f64.sqrt() / case.y.len() as f64).ln();
    let periods = Vec::from_iter((0..names.len()).filter(|&k| names[k].ends_with("period")));
    let mut bounds = objective.bounds();
    for &k in &periods {
        let (_, longest) = bounds[k];
        bounds[k] = (initial[k] + shortest, longest);
    }
    let optimiser = Lbfgs::new()
        .max_step(2.0)
        .value_tolerance(1e-4)
        .max_iterations(150);
    let mut best = f64::MIN;
    for restart in 0..restarts {
        let told = if restart % 2 == 0 { &periods[..] } else { &[] };
        let mut start = initial.clone();
        let mut highest = f64::MIN;
        for _ in 0..DRAWS {
            let draw = |(name, t): (&String, &f64)| t + rng.random_range(shifts(name, shortest));
            let mut theta = Vec::from_iter(names.iter().zip(&initial).map(draw));
            for (&k, period) in told.iter().zip(&case.periods) {
                theta[k] = period.ln();
            }
            if let Some(value) = objective.value(&theta).ok().filter(|&v| v > highest) {
                highest = value;
                start = theta;
            }
        }
        let function =
            |theta: &[f64], gradient: &mut [f64]| objective.value_and_gradient(theta, gradient);
        let outcome = optimiser.solve(Problem::maximise(function, &start).bounds(&bounds));
        best = outcome.map_or(best, |outcome| outcome.value.max(best));
    }
    Ok(best)
}

/// How far the logarithm of the parameter with this `name` is moved from its automatic value.
fn shifts(name: &str, shortest_period: f64) -> Range<f64> {
    match name {
        _ if name.ends_with("period") => shortest_period..0.5,
        _ if name.contains("variance") => -6.0..2.0,
        _ if name.starts_with("periodic") || name.ends_with("alpha") => -1.0..1.0,
        _ if name.ends_with(']') => -2.0..2.0,
        _ => -4.5..2.0,
    }
}
