//! Minimises the Branin function in 40 trials, two at a time, although runs crash in one corner. Then
//! finds the beams that best trade mass against bending.
//!
//! `cargo run --release --example minimise`

use std::f64::consts::PI;
use std::process::ExitCode;

use common::Result;
use common::figure::{self, BLUE, GREY, ORANGE, Panel, grid};
use gaussproc::ndarray::Array2;
use gaussproc::rand::{SeedableRng, rngs::StdRng};
use gaussproc::{Experiment, Goal, Variable};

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

/// Steel cantilevers of one metre under 5 kN, in millimetres, whose depth is at most four widths.
fn design_beams() -> Result<Experiment> {
    let width = Variable::real(10.0, 60.0).named("width");
    let depth = Variable::real(30.0, 120.0).named("depth");
    let mut experiment = Experiment::new([width, depth])?
        .objectives([Goal::Minimise, Goal::Minimise])
        .subject_to(&[-4.0, 1.0], f64::NEG_INFINITY, 0.0)?;
    let mut rng = StdRng::seed_from_u64(0);
    for _ in 0..TRIALS {
        let point = experiment.ask(1, &mut rng)?.remove(0);
        let area = point[0] * point[1];
        let kilograms = 7.85e-3 * area;
        let bending = 1e8 / (area * point[1] * point[1]);
        let megapascals = 3e7 / (area * point[1]);
        experiment.tell_values(&point, &[kilograms, bending], &[megapascals - 350.0])?;
    }
    Ok(experiment)
}

fn draw_front(beams: &Experiment) -> Result<Panel> {
    let front = Vec::from_iter(beams.front()?.iter().map(|best| best.trial));
    let mut panel = Panel::new(
        "Two goals for a beam",
        "mass, kg",
        "log10 of its bending, mm",
    );
    let trials = beams.history();
    let kind = |&row: &usize| match (front.contains(&row), trials[row].is_feasible()) {
        (true, _) => "the front",
        (false, true) => "dominated",
        (false, false) => "overstressed",
    };
    for (label, colour) in [
        ("the front", BLUE),
        ("dominated", GREY),
        ("overstressed", ORANGE),
    ] {
        let rows = (0..trials.len()).filter(|row| kind(row) == label);
        let values = rows.map(|row| (trials[row].values[0], trials[row].values[1].log10()));
        let (masses, bendings): (Vec<_>, Vec<_>) = values.unzip();
        panel = panel
            .points(masses, bendings, colour)
            .size(4.0)
            .label(label);
    }
    Ok(panel)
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
    let beams = design_beams()?;
    println!("\n{beams}");
    figure::save_sized(
        "minimise",
        (1400, 470),
        &[&[map, progress, draw_front(&beams)?]],
    )
}
