//! The state-space solver: `cargo bench --bench state_space`. The points are unsorted, and the
//! model is Matérn 3/2 plus noise unless it is named.

mod common;

use std::hint::black_box;

use common::{problem, quick};
use criterion::{BenchmarkId, Criterion, criterion_group, criterion_main};
use gaussproc::kernel::{Matern32, Noise, Sum};
use gaussproc::{GaussianProcess, Solver};

const SIZES: [usize; 2] = [100_000, 1_000_000];

/// Two states for each of the `terms`.
fn model(terms: usize, solver: Solver) -> GaussianProcess {
    let signal = Sum::new(vec![Matern32::new(); terms]);
    GaussianProcess::new(signal + Noise::new()).with_solver(solver)
}

fn with_gradient(c: &mut Criterion, id: &str, gp: &GaussianProcess, n: usize) {
    let (x, y) = problem(n, 1);
    let mut objective = gp.objective(&x, &y).unwrap();
    let theta = objective.initial();
    let mut gradient = objective.initial();
    c.bench_function(&format!("{id}/{n}"), |b| {
        b.iter(|| (objective.value_and_gradient(black_box(&theta), &mut gradient)).unwrap());
    });
}

fn likelihood(c: &mut Criterion) {
    let gp = model(1, Solver::StateSpace);
    for n in SIZES {
        let (x, y) = problem(n, 1);
        let mut objective = gp.objective(&x, &y).unwrap();
        let theta = objective.initial();
        c.bench_function(&format!("likelihood/{n}"), |b| {
            b.iter(|| objective.value(black_box(&theta)).unwrap());
        });
        with_gradient(c, "likelihood_with_gradient", &gp, n);
    }
}

/// Where `Solver::Auto` should change from one solver to the other.
fn break_even(c: &mut Criterion) {
    for (terms, n) in [(1, 14), (4, 54), (8, 182)] {
        for solver in [Solver::Dense, Solver::StateSpace] {
            let id = format!("break_even/{} states/{solver:?}", 2 * terms);
            with_gradient(c, &id, &model(terms, solver), n);
        }
    }
}

fn prediction(c: &mut Criterion) {
    for n in SIZES {
        let (x, y) = problem(n, 1);
        let posterior = model(1, Solver::StateSpace).condition(&x, &y).unwrap();
        for points in [1, n] {
            let new = problem(points, 1).0 * 0.99;
            c.bench_function(&format!("predict/{points} given {n}"), |b| {
                b.iter(|| posterior.predict(black_box(&new)).unwrap());
            });
        }
    }
}

fn fit(c: &mut Criterion) {
    let mut group = c.benchmark_group("fit");
    for n in SIZES {
        let (x, y) = problem(n, 1);
        group.bench_function(BenchmarkId::from_parameter(n), |b| {
            b.iter(|| model(1, Solver::Auto).fit(&x, &y).unwrap());
        });
    }
}

criterion_group! {
    name = benches;
    config = quick();
    targets = likelihood, break_even, prediction, fit
}
criterion_main!(benches);
