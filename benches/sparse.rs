//! The sparse solver: `cargo bench --bench sparse`. The model is ARD RBF plus noise on 8 columns,
//! with 512 inducing points.

mod common;
#[path = "common/stopwatch.rs"]
mod stopwatch;

use std::hint::black_box;

use common::{problem, quick};
use criterion::{BenchmarkId, Criterion, criterion_group, criterion_main};
use gaussproc::kernel::{Noise, Rbf};
use gaussproc::{GaussianProcess, Solver};
use stopwatch::sparse_steps;

const COLUMNS: usize = 8;
const INDUCING: usize = 512;
const ROWS: [usize; 2] = [3_600, 36_000];

fn model() -> GaussianProcess {
    let kernel = Rbf::new().ard().length_scale(0.5) + Noise::new().variance(0.04);
    GaussianProcess::new(kernel).with_solver(Solver::sparse(INDUCING))
}

/// With the inducing points fixed.
fn likelihood(c: &mut Criterion) {
    for n in ROWS {
        let (x, y) = problem(n, COLUMNS);
        let mut objective = model().objective(&x, &y).unwrap();
        let mut theta = objective.initial();
        let mut gradient = objective.initial();
        // Values that stay the same would find their factors ready.
        let mut moved = || {
            theta[0] += 1e-9;
            theta.clone()
        };
        c.bench_function(&format!("sparse/likelihood/{n}"), |b| {
            b.iter(|| objective.value(&moved()).unwrap())
        });
        c.bench_function(&format!("sparse/likelihood_with_gradient/{n}"), |b| {
            b.iter(|| {
                objective
                    .value_and_gradient(&moved(), &mut gradient)
                    .unwrap()
            })
        });
    }
}

/// The bound and its gradient by hyperparameter and inducing point, as a fit's last run takes them.
fn step(c: &mut Criterion) {
    let mut group = c.benchmark_group("sparse/step");
    for n in ROWS {
        let (x, y) = problem(n, COLUMNS);
        group.bench_function(BenchmarkId::from_parameter(n), |b| {
            b.iter_custom(|steps| sparse_steps(&model(), x.view(), y.view(), steps).unwrap().0);
        });
    }
}

fn prediction(c: &mut Criterion) {
    let (x, y) = problem(ROWS[0], COLUMNS);
    let (new, _) = problem(5000, COLUMNS);
    let posterior = model().condition(&x, &y).unwrap();
    c.bench_function("sparse/predict/5000", |b| {
        b.iter(|| posterior.predict(black_box(&new)).unwrap())
    });
}

criterion_group! {
    name = benches;
    config = quick();
    targets = likelihood, step, prediction
}
criterion_main!(benches);
