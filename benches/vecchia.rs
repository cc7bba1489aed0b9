//! The Vecchia solver at n and 10·n: `cargo bench --bench vecchia`. The model is Matérn 1/2 plus
//! noise on 2 columns, with 30 neighbours.

mod common;

use common::{problem, quick};
use criterion::{BenchmarkId, Criterion, criterion_group, criterion_main};
use gaussproc::kernel::{Matern12, Noise};
use gaussproc::{GaussianProcess, Solver};

fn vecchia(c: &mut Criterion) {
    let gp = GaussianProcess::new(Matern12::new() + Noise::new()).with_solver(Solver::vecchia(30));
    let mut group = c.benchmark_group("vecchia");
    for n in [10_000, 100_000] {
        let (x, y) = problem(n, 2);
        let (new, _) = problem(5000, 2);
        let mut objective = gp.objective(&x, &y).unwrap();
        let posterior = gp.condition(&x, &y).unwrap();
        let theta = objective.initial();
        let mut gradient = objective.initial();
        let id = |name| BenchmarkId::new(name, n);
        group.bench_function(id("neighbours"), |b| {
            b.iter(|| gp.objective(&x, &y).unwrap())
        });
        group.bench_function(id("likelihood"), |b| {
            b.iter(|| objective.value(&theta).unwrap())
        });
        group.bench_function(id("likelihood_with_gradient"), |b| {
            b.iter(|| objective.value_and_gradient(&theta, &mut gradient).unwrap())
        });
        group.bench_function(id("predict_5000"), |b| {
            b.iter(|| posterior.predict(&new).unwrap())
        });
    }
}

criterion_group! {
    name = benches;
    config = quick();
    targets = vecchia
}
criterion_main!(benches);
