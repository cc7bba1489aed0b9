//! The best of many climbs from random starts, half of them at the true periods.

use gaussproc::optim::{Lbfgs, Optimiser, Problem};
use gaussproc::rand::RngExt;
use gaussproc::rand::rngs::StdRng;

use super::cases::Case;

/// Each climb starts from the best of this many random points.
const DRAWS: usize = 8;

/// Periods stay above this share of the mean gap between points. Shorter ones only mimic longer
/// ones on a grid, and elsewhere fit the noise.
const SHORTEST_PERIOD: f64 = 2.0;

pub fn best(case: &Case, restarts: usize, rng: &mut StdRng) -> gaussproc::Result<f64> {
    let mut objective = case.gp.objective(&case.x, &case.y)?;
    let names = objective.names();
    let initial = objective.initial();
    let mut bounds = objective.bounds();
    // An automatic period is the deviation of the times, which is their span over √12.
    let shortest = (SHORTEST_PERIOD * 12_f64.sqrt() / case.y.len() as f64).ln();
    let mut ranges = Vec::new();
    for (k, name) in names.iter().enumerate() {
        ranges.push(match name {
            _ if name.ends_with("period") => {
                bounds[k].0 = initial[k] + shortest;
                shortest..0.5
            }
            _ if name.contains("variance") => -6.0..2.0,
            _ if name.starts_with("periodic") || name.ends_with("alpha") => -1.0..1.0,
            _ if name.ends_with(']') => -2.0..2.0,
            _ => -4.5..2.0,
        });
    }
    let mut best = f64::MIN;
    for restart in 0..restarts {
        let mut start = (f64::MIN, initial.clone());
        for _ in 0..DRAWS {
            let shifted = initial
                .iter()
                .zip(&ranges)
                .map(|(t, range)| t + rng.random_range(range.clone()));
            let mut theta: Vec<f64> = shifted.collect();
            let periods =
                (0..names.len()).filter(|&k| names[k].ends_with("period") && restart % 2 == 0);
            periods
                .zip(&case.periods)
                .for_each(|(k, period)| theta[k] = period.ln());
            start = match objective.value(&theta) {
                Ok(value) if value > start.0 => (value, theta),
                _ => start,
            };
        }
        let function =
            |theta: &[f64], slope: &mut [f64]| objective.value_and_gradient(theta, slope);
        let optimiser = Lbfgs::new()
            .max_step(2.0)
            .value_tolerance(1e-4)
            .max_iterations(150);
        let outcome = optimiser.solve(Problem::maximise(function, &start.1).bounds(&bounds));
        best = outcome.map_or(best, |outcome| outcome.value.max(best));
    }
    Ok(best)
}
