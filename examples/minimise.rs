//! Minimises the Branin function in 40 trials, two at a time, although runs crash in one corner.
//!
//! `cargo run --release --example minimise`

mod common;

use std::f64::consts::PI;
use std::process::ExitCode;

use common::Result;
use common::figure::{self, BLUE, GREY, ORANGE, Panel, grid};
use gaussproc::ndarray::Array2;
use gaussproc::rand::{SeedableRng, rngs::StdRng};
use gaussproc::{Experiment, Variable};

const BOUNDS: [(f64, f64); 2] = [(-5.0, 10.0), (0.0, 15.0)];
const MINIMUM: f64 = 1.25 / PI;
const TRIALS: usize = 40;

fn branin(a: f64, b: f64) -> f64 {
    let valley = b - 5.1 * (a / (2.0 * PI)).powi(2) + 5.0 * a / PI - 6.0;
    valley * valley + 10.0 * (1.0 - 1.0 / (8.0 * PI)) * a.cos() + 10.0
}

fn minimise(seed: u64) -> Result<Experiment> {
    let [a, b] = BOUNDS.map(|(lower, upper)| Variable::real(lower, upper));
    let mut experiment = Experiment::new([a.named("a"), b.named("b")])?;
    let mut rng = StdRng::seed_from_u64(seed);
    while experiment.history().len() < TRIALS {
        for point in experiment.ask(2, &mut rng)? {
            match point[0] + point[1] > 14.0 {
                true => experiment.tell_failed(&point)?,
                false => experiment.tell(&point, branin(point[0], point[1]))?,
            }
        }
    }
    Ok(experiment)
}

fn main() -> ExitCode {
    common::report(run())
}

fn run() -> Result {
    let runs = (0..10).map(minimise).collect::<Result<Vec<_>>>()?;
    println!("{}\nThe true minimum is {MINIMUM:.5}.", runs[0]);

    let [across, up] = BOUNDS.map(|range| grid(range, 150));
    let heights = Array2::from_shape_fn((150, 150), |(i, j)| branin(across[j], up[i]));
    let mut map = Panel::new("The trials of one run", "a", "b").contours(
        BOUNDS[0],
        BOUNDS[1],
        &heights,
        &[1.0, 3.0, 10.0, 30.0, 100.0],
        GREY,
    );
    for (has_value, colour, label) in [(true, BLUE, "gave a value"), (false, ORANGE, "crashed")] {
        let trials = runs[0]
            .history()
            .iter()
            .filter(|trial| trial.value.is_some() == has_value);
        let (a, b): (Vec<_>, Vec<_>) = trials.map(|trial| (trial.point[0], trial.point[1])).unzip();
        map = map.points(a, b, colour).size(4.0).label(label);
    }
    let mut progress = Panel::new("Ten runs", "trials", "log10 of the gap to the minimum");
    for run in &runs {
        let gaps = run.history().iter().scan(f64::INFINITY, |least, trial| {
            *least = trial.value.unwrap_or(f64::INFINITY).min(*least);
            Some((*least - MINIMUM).max(1e-12).log10())
        });
        progress = progress.line(
            grid((1.0, TRIALS as f64), TRIALS),
            Vec::from_iter(gaps),
            BLUE,
        );
    }
    figure::save_sized("minimise", (1000, 500), &[&[map, progress]])
}
