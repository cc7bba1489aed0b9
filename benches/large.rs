//! Whole default jobs on large data, with the share of each that runs on one thread:
//! `cargo bench --bench large -- [START_OF_A_NAME ...]`. Jobs whose names start with "huge" run
//! only when named, and those on public tables only if `GAUSSPROC_DATA` names their folder.
//!
//! On two threads, a job that takes the time T and the processor time P has one of them idle for
//! 2T − P. That over P is the serial share, in which waits for the other thread count too.

#[path = "common/tables.rs"]
mod tables;

use std::f64::consts::TAU;
use std::time::Instant;

use cpu_time::ProcessTime;
use gaussproc::kernel::{Matern12, Matern32, Matern52, Noise, Periodic, Term};
use gaussproc::ndarray::{Array1, Array2, ArrayView1, Axis, s};
use gaussproc::rand::rngs::StdRng;
use gaussproc::rand::{RngExt, SeedableRng};
use gaussproc::{GaussianProcess, Likelihood, Param, Posterior, Scores, Solver};

use rand_distr::{Poisson, StandardNormal};
use tables::{Result, read};

/// The points at which each fit predicts.
const NEW: usize = 2000;

type Truth = fn(ArrayView1<f64>) -> f64;

fn field(x: ArrayView1<f64>) -> f64 {
    (4.0 * x[0]).sin() + (5.0 * x[1]).cos() + 0.3 * (40.0 * x[0] * x[1]).sin()
}

fn table(x: ArrayView1<f64>) -> f64 {
    (1..)
        .zip(x)
        .map(|(k, x)| (6.0 * x / f64::from(k)).sin())
        .sum::<f64>()
        + x[0] * x[7]
}

fn series(x: ArrayView1<f64>) -> f64 {
    (9000.0 * x[0]).sin() + 0.5 * (21_700.0 * x[0] * x[0]).sin()
}

fn seasonal(x: ArrayView1<f64>) -> f64 {
    (300.0 * x[0] * x[0]).sin() + (TAU * 1000.0 * x[0]).sin().exp()
}

/// Fits noisy readings of `truth` at random points of a unit cube, and scores the function itself.
fn made_up(
    name: &str,
    gp: &GaussianProcess,
    (rows, columns): (usize, usize),
    truth: Truth,
) -> Result<()> {
    let mut rng = StdRng::seed_from_u64(1);
    let [mut x, new] = [rows, NEW]
        .map(|rows| Array2::from_shape_simple_fn((rows, columns), || rng.random::<f64>()));
    if columns == 1 {
        x = Array1::linspace(0.0, 1.0, rows).insert_axis(Axis(1));
    }
    let y = x
        .map_axis(Axis(1), truth)
        .mapv(|f| match Poisson::new(f.exp()) {
            Ok(counts) if name.contains("counts") => rng.sample(counts),
            _ => f + 0.3 * rng.sample::<f64, _>(StandardNormal),
        });

    run(name, || {
        let posterior = gp.fit(&x, &y)?;
        Ok((
            posterior
                .predict(&new)?
                .score(&new.map_axis(Axis(1), truth))?,
            posterior,
        ))
    })
}

/// Scores the published test rows, with the error over the deviation of `y`.
fn public(name: &str, gp: &GaussianProcess) -> Result<()> {
    let old = read(&format!("{name}_train"), 0)?;
    let new = read(&format!("{name}_test"), 0)?;
    let y = old.slice(s![.., -1]);
    run(name, || {
        let posterior = gp.fit(&old.slice(s![.., ..-1]), &y)?;
        let mut scores = posterior.score(&new.slice(s![.., ..-1]), &new.slice(s![.., -1]))?;
        scores.rmse /= y.std(0.0);
        Ok((scores, posterior))
    })
}

/// Times a `job`, and prints its row of the table.
fn run(name: &str, job: impl FnOnce() -> Result<(Scores, Posterior)>) -> Result<()> {
    let clock = Instant::now();
    let processor = ProcessTime::now();
    let (Scores { rmse, coverage, .. }, posterior) = job()?;
    let time = clock.elapsed().as_secs_f64();
    let work = processor.elapsed().as_secs_f64();
    let rows = posterior.targets().len();
    let solver = posterior.solver();
    let serial = 100.0 * (2.0 * time - work) / work;
    println!(
        "| {name} | {rows} | {solver:?} | {time:.1} s | {serial:.1} % | {rmse:.4} | {coverage:.2} |"
    );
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
    let counts = GaussianProcess::new(Matern32::new()).with_likelihood(Likelihood::Poisson);
    let rough = noisy(Term::new(Matern12::new())).with_solver(Solver::vecchia(30));
    let wide = noisy(Term::new(Matern52::new().ard()));
    let jobs: [(&str, &GaussianProcess, (usize, usize), Truth); 11] = [
        ("table", &wide, (4000, 8), table),
        (
            "sparse table",
            &wide.clone().with_solver(Solver::sparse(200)),
            (36_000, 8),
            table,
        ),
        ("series", &along, (1_000_000, 1), series),
        ("season", &season, (50_000, 1), seasonal),
        ("counts in time", &counts, (200_000, 1), series),
        ("small field", &smooth, (15_000, 2), field),
        ("rough field", &rough, (100_000, 2), field),
        ("large field", &smooth, (1_000_000, 2), field),
        ("counts on a map", &counts, (20_000, 2), field),
        ("huge series", &along, (10_000_000, 1), series),
        ("huge field", &smooth, (10_000_000, 2), field),
    ];
    let names = Vec::from_iter(
        std::env::args()
            .skip(1)
            .filter(|name| !name.starts_with('-')),
    );
    println!("| Job | Rows | Solver | Time | Serial | RMSE | Coverage |");
    let is_wanted = |name: &str| {
        names.iter().any(|start| name.starts_with(start))
            || (names.is_empty() && !name.starts_with("huge"))
    };
    for (name, gp, shape, truth) in jobs.into_iter().filter(|job| is_wanted(job.0)) {
        made_up(name, gp, shape, truth)?;
    }
    let has_data = std::env::var_os("GAUSSPROC_DATA").is_some();
    ["pol", "elevators", "kin40k"]
        .into_iter()
        .filter(|name| has_data && is_wanted(name))
        .try_for_each(|name| public(name, &wide))
}
