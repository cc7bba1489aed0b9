//! Whole default jobs on large data, with the share of each that runs on one thread:
//! `cargo bench --bench large -- [START_OF_A_NAME ...]`. Jobs whose names start with "huge" run
//! only when named, and those on public data only if `GAUSSPROC_DATA` names their folder. The name "exact"
//! fits each public table twice: by default, and then to the optimum of the exact likelihood.
//!
//! On two threads, a job that takes the time T and the processor time P has one of them idle for
//! 2T − P. That over P is the serial share, in which waits for the other thread count too.

#[path = "common/made_up.rs"]
mod made_up;
#[path = "common/tables.rs"]
mod tables;

use std::f64::consts::TAU;
use std::time::Instant;

use cpu_time::ProcessTime;
use gaussproc::kernel::{Matern12, Matern32, Matern52, Noise, Periodic, Term};
use gaussproc::ndarray::{ArrayView1, Axis, s};
use gaussproc::{GaussianProcess, Likelihood, Param, Posterior, Scores, Solver};

use made_up::{Problem, Truth, field, rough_field, table};
use tables::{Result, read};

/// The points at which each made-up function is predicted, and the test rows of a public table.
const NEW: usize = 10_000;
const TEST_ROWS: usize = 1500;

fn series(x: ArrayView1<f64>) -> f64 {
    (9000.0 * x[0]).sin() + 0.5 * (21_700.0 * x[0] * x[0]).sin()
}

fn seasonal(x: ArrayView1<f64>) -> f64 {
    (300.0 * x[0] * x[0]).sin() + (TAU * 1000.0 * x[0]).sin().exp()
}

/// Fits noisy readings of `truth`, and scores the function itself.
fn invented(name: &str, gp: &GaussianProcess, shape: (usize, usize), truth: Truth) -> Result<()> {
    let likelihood = match name.contains("counts") {
        true => Likelihood::Poisson,
        false => Likelihood::Gaussian,
    };
    let problem = Problem::new(truth, likelihood, shape, NEW);
    let gp = gp.clone().with_likelihood(likelihood);
    run(name, || {
        let posterior = gp.fit(&problem.x, &problem.y)?;
        let scores = posterior.predict(&problem.new)?.score(&problem.truth)?;
        Ok((scores, posterior))
    })
}

/// Fits up to so many `rows`, and scores the published test rows, with the error over their deviation.
fn public(name: &str, gp: &GaussianProcess, rows: usize) -> Result<()> {
    let old = read(&format!("{name}_train"), 0)?;
    let old = old.slice(s![..rows.min(old.nrows()), ..]);
    let new = read(&format!("{name}_test"), 0)?;
    let new = new.slice(s![..TEST_ROWS, ..]);
    run(name, || {
        let posterior = gp.fit(&old.slice(s![.., ..-1]), &old.slice(s![.., -1]))?;
        let mut scores = posterior.score(&new.slice(s![.., ..-1]), &new.slice(s![.., -1]))?;
        scores.rmse /= new.slice(s![.., -1]).std(0.0);
        Ok((scores, posterior))
    })
}

/// Fits dust in space and time, and predicts each station from the others at those values.
fn dust() -> Result<()> {
    let all = read("pm10_germany_2005", 0)?;
    let stations = all.column(0);
    let x = all.slice(s![.., 1..4]);
    let y = all.column(4);
    let space = || Matern12::new().on_columns([0, 1]);
    let time = || Matern12::new().on_columns([2]);
    let kernel = space() * time() + space() * time() + space() + Noise::new();
    let gp = GaussianProcess::new(kernel);
    let clock = Instant::now();
    let posterior = gp.fit(&x, &y)?;
    println!("{posterior}\nfitted in {:.1?}", clock.elapsed());

    let gp = gp.with_values(posterior.parameters());
    let mut squares = 0.0;
    for station in 1..=stations.fold(0.0_f64, |top, &station| top.max(station)) as usize {
        let (own, others): (Vec<_>, Vec<_>) =
            (0..y.len()).partition(|&row| stations[row] == station as f64);
        let given = gp.condition(&x.select(Axis(0), &others), &y.select(Axis(0), &others))?;
        let errors = given.predict_mean(&x.select(Axis(0), &own))? - y.select(Axis(0), &own);
        squares += errors.pow2().sum();
    }
    println!(
        "RMSE, a station at a time: {:.3}",
        (squares / y.len() as f64).sqrt()
    );
    Ok(())
}

/// Times a `job`, and prints its row of the table.
fn run(name: &str, job: impl FnOnce() -> Result<(Scores, Posterior)>) -> Result<()> {
    let clock = Instant::now();
    let processor = ProcessTime::now();
    let (Scores { rmse, coverage, .. }, posterior) = job()?;
    let time = clock.elapsed().as_secs_f64();
    let work = processor.elapsed().as_secs_f64();
    let summary = posterior.to_string();
    let solver = summary
        .lines()
        .find_map(|line| line.strip_prefix("solver: "));
    let solver = solver.ok_or("the summary names no solver")?;
    let serial = 100.0 * (2.0 * time - work) / work;
    println!("| {name} | {solver} | {time:.1} s | {serial:.0} % | {rmse:.4} | {coverage:.2} |");
    Ok(())
}

fn main() -> Result<()> {
    rayon::ThreadPoolBuilder::new()
        .num_threads(2)
        .build_global()?;
    let noisy = |signal: Term| GaussianProcess::new(signal + Noise::new());
    let along = noisy(Term::new(Matern32::new()));
    let smooth = noisy(Term::new(Matern52::new()));
    let season = noisy(Term::new(
        Matern32::new() + Periodic::new().period(Param::fixed(1e-3)),
    ));
    let counts = GaussianProcess::new(Matern32::new());
    let rough = noisy(Term::new(Matern12::new()));
    let wide = noisy(Term::new(Matern52::new().ard()));
    let sparse = wide.clone().with_solver(Solver::sparse(200));
    let jobs: [(&str, &GaussianProcess, (usize, usize), Truth); 13] = [
        ("table", &wide, (4000, 8), table),
        ("table", &wide, (36_000, 8), table),
        ("sparse table", &sparse, (36_000, 8), table),
        ("field", &smooth, (5000, 2), field),
        ("field", &smooth, (30_000, 2), field),
        ("field", &smooth, (1_000_000, 2), field),
        ("huge field", &smooth, (10_000_000, 2), field),
        ("rough field", &rough, (100_000, 2), rough_field),
        ("counts on a map", &counts, (20_000, 2), field),
        ("series", &along, (1_000_000, 1), series),
        ("huge series", &along, (10_000_000, 1), series),
        ("season", &season, (50_000, 1), seasonal),
        ("counts in time", &counts, (200_000, 1), series),
    ];
    let names = Vec::from_iter(
        std::env::args()
            .skip(1)
            .filter(|name| !name.starts_with('-')),
    );
    println!("| Job | Solver | Time | Serial | RMSE | Coverage |");
    let is_wanted = |name: &str| {
        names.iter().any(|start| name.starts_with(start))
            || (names.is_empty() && !name.starts_with("huge"))
    };
    for (name, gp, shape, truth) in jobs.into_iter().filter(|job| is_wanted(job.0)) {
        invented(name, gp, shape, truth)?;
    }
    if std::env::var_os("GAUSSPROC_DATA").is_none() {
        return Ok(());
    }
    for name in ["pol", "elevators", "kin40k"] {
        if is_wanted(name) {
            public(name, &wide, 6000)?;
            public(name, &wide, usize::MAX)?;
        }
        if names.iter().any(|start| start == "exact") {
            public(name, &wide, 4000)?;
            public(name, &wide.clone().with_solver(Solver::Dense), 4000)?;
        }
    }
    match is_wanted("dust") {
        true => dust(),
        false => Ok(()),
    }
}
