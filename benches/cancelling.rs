//! How soon a long call returns once it is cancelled: `cargo bench --bench cancelling`.
//!
//! Each call runs in a `Job` that is never cancelled, and is then cancelled at six moments spread over that time.

use std::time::{Duration, Instant};

use gaussproc::kernel::{Matern32, Noise};
use gaussproc::ndarray::{Array1, Array2, Axis, s};
use gaussproc::rand::{RngExt, SeedableRng, rngs::StdRng};
use gaussproc::{Forecaster, GaussianProcess, Job, Likelihood, Regressor, Result, Solver, Table};

const MOMENTS: u32 = 6;

fn time<T>(name: &str, call: impl Fn() -> Result<T>) -> Result<()> {
    if !std::env::args()
        .nth(1)
        .is_none_or(|part| part == "--bench" || name.contains(&part))
    {
        return Ok(());
    }
    let start = Instant::now();
    Job::new().run(&call)?;
    let whole = start.elapsed();
    let delay = |moment: u32| {
        let job = Job::new();
        let after = whole * (2 * moment + 1) / (2 * MOMENTS);
        std::thread::scope(|scope| {
            let start = Instant::now();
            scope.spawn(|| {
                std::thread::sleep(after);
                job.cancel();
            });
            drop(job.run(&call));
            start.elapsed().saturating_sub(after)
        })
    };
    let worst = (0..MOMENTS).map(delay).max().unwrap_or(Duration::ZERO);
    println!("| {name} | {whole:.1?} | {worst:.0?} |");
    Ok(())
}

fn data(rows: usize, columns: usize) -> (Array2<f64>, Array1<f64>) {
    let mut rng = StdRng::seed_from_u64(0);
    let x = Array2::from_shape_simple_fn((rows, columns), || rng.random_range(0.0..6.0_f64));
    let y = x
        .sin()
        .sum_axis(Axis(1))
        .mapv(|f| f + rng.random_range(-0.3..0.3));
    (x, y)
}

fn main() -> Result<()> {
    println!("| Call | Its time | The longest delay |");
    let gp = GaussianProcess::new(Matern32::new().ard() + Noise::new());
    let (x, y) = data(12_000, 8);
    let dense = gp.clone().with_solver(Solver::Dense);
    time("Dense, 12,000 rows", || dense.condition(&x, &y))?;
    let sparse = gp.clone().with_solver(Solver::sparse(200));
    time("Sparse, 12,000 rows", || sparse.fit(&x, &y))?;
    let (x, y) = data(4000, 8);
    let add = |table: Table, c: usize| table.numbers(c.to_string(), x.column(c));
    let table = (0..8).fold(Table::new(), add);
    time("Regressor, 4,000 rows", || Regressor::new().fit(&table, &y))?;

    let (x, y) = data(8000, 2);
    let classifier = gp.clone().with_likelihood(Likelihood::Bernoulli);
    let classes = y.mapv(|y| u8::from(y > 0.0));
    time("Classes on a map, 8,000 rows", || {
        classifier.fit(&x, &classes)
    })?;
    let (x, y) = data(2_000_000, 2);
    time("A field of 2,000,000 rows", || {
        gp.fit(&x, &y)?.predict(&x.slice(s![..50_000, ..]))
    })?;
    let (t, y) = data(3_000_000, 1);
    time("A series of 3,000,000 rows", || gp.fit(&t, &y))?;

    let hours = Array1::range(0.0, 50_000.0, 1.0);
    let load = hours.mapv(|t: f64| (0.2618 * t).sin() + (0.0374 * t).sin() + 0.3 * (t * t).sin());
    time("Forecaster, 50,000 rows", || {
        Forecaster::new().fit(&hours, &load)
    })
}
