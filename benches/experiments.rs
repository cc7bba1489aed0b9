//! The regret of `Experiment` at its `best`, over 30 seeds.
//!
//! `cargo bench --bench experiments -- [FIRST_SEED] [PART_OF_A_NAME]`. Settings were chosen on
//! seeds from 1000.

#[path = "common/tuning.rs"]
mod tuning;

use std::time::Instant;

use rayon::prelude::*;

const SEEDS: u64 = 30;

fn main() -> gaussproc::Result<()> {
    let words = Vec::from_iter(
        std::env::args()
            .skip(1)
            .filter(|word| !word.starts_with('-')),
    );
    let first: u64 = words
        .first()
        .and_then(|word| word.parse().ok())
        .unwrap_or(0);
    println!(
        "| Problem | Evaluations | Mean regret | Median | Time a run |\n|---|--:|--:|--:|--:|"
    );
    for problem in tuning::problems()
        .iter()
        .filter(|problem| words.get(1).is_none_or(|part| problem.name.contains(part)))
    {
        let run = |seed| {
            let start = Instant::now();
            Ok((
                (problem.regret)(&problem.run(seed)?.best()?.point),
                start.elapsed().as_secs_f64(),
            ))
        };
        let (mut regrets, times): (Vec<f64>, Vec<f64>) = (first..first + SEEDS)
            .into_par_iter()
            .map(run)
            .collect::<gaussproc::Result<_>>()?;
        regrets.sort_by(f64::total_cmp);
        let [mean, time] = [&regrets, &times].map(|all| all.iter().sum::<f64>() / SEEDS as f64);
        println!(
            "| {} | {} | {mean:.2e} | {:.2e} | {time:.2} s |",
            problem.name,
            problem.budget,
            regrets[regrets.len() / 2]
        );
    }
    Ok(())
}
