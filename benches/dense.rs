//! The dense solver: `cargo bench --bench dense`. The model is ARD RBF plus noise on 8 columns.

mod common;

use std::hint::black_box;

use common::{problem, quick};
use criterion::{BenchmarkId, Criterion, criterion_group, criterion_main};
use gaussproc::kernel::{Kernel, Matern52, Noise, Rbf};
use gaussproc::{GaussianProcess, Solver};

const COLUMNS: usize = 8;

fn dense(kernel: impl Kernel) -> GaussianProcess {
    GaussianProcess::new(kernel).with_solver(Solver::Dense)
}

fn model() -> GaussianProcess {
    dense(Rbf::new().ard() + Noise::new())
}

fn assembly(c: &mut Criterion) {
    let (x, _) = problem(1000, COLUMNS);
    for (name, gp) in [("rbf", model()), ("matern52", dense(Matern52::new().ard()))] {
        c.bench_function(&format!("assembly/{name}/1000"), |b| {
            b.iter(|| gp.prior(&x).unwrap())
        });
    }
}

/// One Cholesky factorisation and one solve, on a covariance matrix that is already there.
fn cholesky_and_solve(c: &mut Criterion) {
    for n in [100, 1000] {
        let (x, y) = problem(n, COLUMNS);
        let normal = dense(Matern52::new().length_scale(0.3)).prior(&x).unwrap();
        let id = format!("cholesky_and_solve/{n}");
        c.bench_function(&id, |b| b.iter(|| normal.log_density(&y).unwrap()));
    }
}

fn likelihood(c: &mut Criterion) {
    let mut group = c.benchmark_group("likelihood_with_gradient");
    for n in [30, 100, 400, 1000, 2000, 4000] {
        let (x, y) = problem(n, COLUMNS);
        let mut objective = model().objective(&x, &y).unwrap();
        let theta = objective.initial();
        let mut gradient = objective.initial();
        group.bench_function(BenchmarkId::from_parameter(n), |b| {
            b.iter(|| {
                objective
                    .value_and_gradient(black_box(&theta), &mut gradient)
                    .unwrap()
            });
        });
    }
}

fn prediction(c: &mut Criterion) {
    for (n, points) in [(30, 1), (2000, 5000)] {
        let (x, y) = problem(n, COLUMNS);
        let (new, _) = problem(points, COLUMNS);
        let posterior = model().condition(&x, &y).unwrap();
        let id = format!("predict/{points} given {n}");
        c.bench_function(&id, |b| {
            b.iter(|| posterior.predict(black_box(&new)).unwrap())
        });
    }
}

fn fit(c: &mut Criterion) {
    for n in [30, 300] {
        let (x, y) = problem(n, COLUMNS);
        c.bench_function(&format!("fit/{n}"), |b| {
            b.iter(|| model().fit(&x, &y).unwrap())
        });
    }
}

criterion_group! {
    name = benches;
    config = quick();
    targets = assembly, cholesky_and_solve, likelihood, prediction, fit
}
criterion_main!(benches);
