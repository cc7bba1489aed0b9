//! How well `Experiment` does over 30 seeds: the regret at its `best`, the hypervolume of its `front`, and the error of
//! its model when it explores. Then the time that long and wide experiments take.
//!
//! `cargo bench --bench experiments -- [FIRST_SEED] [PART_OF_A_NAME]`. Settings were chosen on
//! seeds from 1000.

#[path = "common/fronts.rs"]
mod fronts;
#[path = "common/simulators.rs"]
mod simulators;
#[path = "common/tuning.rs"]
mod tuning;

use std::time::Instant;

use gaussproc::rand::{SeedableRng, rngs::StdRng};
use gaussproc::{Experiment, Goal, Result, Variable};
use rayon::prelude::*;

const SEEDS: u64 = 30;

/// The problems and seeds to run.
struct Choice {
    first_seed: u64,
    part: String,
}

impl Choice {
    fn has(&self, name: &str) -> bool {
        name.contains(&self.part)
    }

    /// Prints the mean and the median of each figure that a `run` gives, and its time on one core.
    fn row<const N: usize>(
        &self,
        name: &str,
        run: impl Fn(u64) -> Result<[f64; N]> + Sync,
    ) -> Result<()> {
        let timed = |seed| {
            let start = Instant::now();
            Ok((run(seed)?, start.elapsed().as_secs_f64()))
        };
        let seeds = (self.first_seed..self.first_seed + SEEDS).into_par_iter();
        let (figures, times): (Vec<_>, Vec<_>) = seeds.map(timed).collect::<Result<_>>()?;
        let mean = |all: &[f64]| all.iter().sum::<f64>() / SEEDS as f64;
        print!("| {name} |");
        for k in 0..N {
            let mut all = Vec::from_iter(figures.iter().map(|own| own[k]));
            all.sort_by(f64::total_cmp);
            print!(" {:.3e} | {:.3e} |", mean(&all), all[all.len() / 2]);
        }
        println!(" {:.2} s |", mean(&times));
        Ok(())
    }
}

fn main() -> Result<()> {
    let mut words = std::env::args().skip(1).filter(|word| word != "--bench");
    let choice = Choice {
        first_seed: words.next().and_then(|word| word.parse().ok()).unwrap_or(0),
        part: words.next().unwrap_or_default(),
    };

    println!("| Problem | Mean regret | Median | Time a run |");
    for problem in tuning::problems().iter().filter(|own| choice.has(own.name)) {
        choice.row(problem.name, |seed| {
            Ok([(problem.regret)(&problem.run(seed)?.best()?.point)])
        })?;
    }

    println!("\n| Problem | Mean volume of the front | Median | Of all trials | Median | Time |");
    for problem in fronts::problems().iter().filter(|own| choice.has(own.name)) {
        choice.row(problem.name, |seed| {
            let experiment = problem.run(seed)?;
            Ok([
                problem.volume(experiment.front()?.iter().map(|own| &own.point)),
                problem.volume(experiment.history().iter().map(|own| &own.point)),
            ])
        })?;
    }

    println!(
        "\n| Function | Mean RMSE of 30 + 50 runs | Median | Of 80 designed | Median | Time |"
    );
    for simulator in simulators::ALL.iter().filter(|own| choice.has(own.name)) {
        choice.row(simulator.name, |seed| {
            Ok([simulator.error(30, seed)?, simulator.error(80, seed)?])
        })?;
    }

    if choice.has("Long runs") {
        println!("\n| Trials | Variables | Objectives | `ask` | Printing |");
        for trials in [200, 2000, 20_000] {
            time_calls(trials, 6, 1)?;
        }
        time_calls(2000, 6, 4)?;
        time_calls(200, 256, 1)?;
        time_calls(2000, 256, 1)?;
    }
    Ok(())
}

/// Prints the times of two calls after so many `trials` of a bowl for each of the `objectives`.
fn time_calls(trials: usize, variables: usize, objectives: usize) -> Result<()> {
    let mut experiment = Experiment::new(vec![Variable::real(0.0, 1.0); variables])?
        .objectives(vec![Goal::Minimise; objectives]);
    let mut rng = StdRng::seed_from_u64(0);
    for _ in 0..trials {
        let point = experiment.design(1, &mut rng)?.remove(0);
        let gap = |k: usize, c: usize| point[c] - 0.2 * ((c + k) % 4 + 1) as f64;
        let bowl = |k: usize| (0..variables).map(|c| gap(k, c).powi(2)).sum();
        experiment.tell_values(&point, &Vec::from_iter((0..objectives).map(bowl)), &[])?;
    }
    let start = Instant::now();
    experiment.ask(1, &mut rng)?;
    let asking = start.elapsed();
    std::hint::black_box(experiment.to_string());
    let printing = start.elapsed() - asking;
    println!("| {trials} | {variables} | {objectives} | {asking:.0?} | {printing:.0?} |");
    Ok(())
}
