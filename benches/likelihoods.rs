//! Default fits of classes, counts and varying noise on public data, scored on held-out rows.
//!
//! `cargo bench --bench likelihoods -- [PART_OF_A_NAME]` needs the folder `GAUSSPROC_DATA`.

#[path = "common/tables.rs"]
mod tables;

use std::time::Instant;

use gaussproc::kernel::*;
use gaussproc::ndarray::{Array2, Axis, s};
use gaussproc::{GaussianProcess, Likelihood};
use tables::{Result, read};

/// The rows to train on and those to score, each with the target last.
type Split = [Array2<f64>; 2];

fn published(name: &str) -> Result<Vec<Split>> {
    Ok(vec![[
        read(&format!("{name}_train"), 0)?,
        read(&format!("{name}_test"), 0)?,
    ]])
}

fn holding_out(table: &Array2<f64>, is_held: impl Fn(usize) -> bool) -> Split {
    [false, true].map(|side| {
        table.select(
            Axis(0),
            &Vec::from_iter((0..table.nrows()).filter(|&row| is_held(row) == side)),
        )
    })
}

fn every_fifth(name: &str, first: usize) -> Result<Vec<Split>> {
    Ok(vec![holding_out(&read(name, first)?, |row| row % 5 == 0)])
}

fn folds() -> Result<Vec<Split>> {
    let table = read("mcycle_folds", 0)?;
    let data = table.slice(s![.., ..2]).to_owned();
    Ok((0..10)
        .map(|fold| holding_out(&data, |row| table[(row, 2)] == f64::from(fold)))
        .collect())
}

fn main() -> Result<()> {
    let wanted = Vec::from_iter(
        std::env::args()
            .skip(1)
            .filter(|word| !word.starts_with('-')),
    );
    let of = |kernel: Term, likelihood| GaussianProcess::new(kernel).with_likelihood(likelihood);
    let rough = Term::new(Matern32::new());
    let jobs = [
        (
            "mcycle",
            GaussianProcess::new(Matern32::new() + Noise::varying()),
            folds()?,
        ),
        (
            "airline",
            of(rough.clone(), Likelihood::Poisson),
            every_fifth("airline_accidents", 1)?,
        ),
        (
            "magic",
            of(Term::new(Matern32::new().ard()), Likelihood::Bernoulli),
            published("magic")?,
        ),
        (
            "rainforest",
            of(rough, Likelihood::Poisson),
            every_fifth("rainforest_counts", 0)?,
        ),
        (
            "satellite",
            of(Term::new(Rbf::new()), Likelihood::Categorical),
            published("satellite")?,
        ),
        (
            "letter",
            of(Term::new(Matern32::new()), Likelihood::Categorical),
            published("letter")?,
        ),
    ];
    println!("| Data | Mean negative log density | Coverage | Seconds to fit |\n|---|--:|--:|--:|");
    for (name, gp, splits) in jobs {
        if !wanted.is_empty() && !wanted.iter().any(|part| name.contains(part)) {
            continue;
        }
        let mut loss = 0.0;
        let mut coverage = 0.0;
        let mut seconds = 0.0;
        for [train, test] in &splits {
            let start = Instant::now();
            let posterior = gp.fit(&train.slice(s![.., ..-1]), &train.slice(s![.., -1]))?;
            seconds += start.elapsed().as_secs_f64();
            if splits.len() == 1 {
                eprintln!("{posterior}");
            }
            let scores = posterior.score(&test.slice(s![.., ..-1]), &test.slice(s![.., -1]))?;
            loss -= scores.log_predictive_density;
            coverage += scores.coverage;
        }
        let count = splits.len() as f64;
        println!(
            "| {name} | {:.4} | {:.3} | {:.2} |",
            loss / count,
            coverage / count,
            seconds / count
        );
    }
    Ok(())
}
