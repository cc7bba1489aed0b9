//! The time of each answer beyond `predict`, at a usual size and at ten times that: `cargo bench --bench answers`.
//! A `Predictor` is timed beside a plain loop, and `fit_outputs` beside separate fits.

use std::hint::black_box;
use std::time::Instant;

use gaussproc::kernel::{Matern52, Noise};
use gaussproc::ndarray::{Array1, Array2, Axis};
use gaussproc::rand::{RngExt, SeedableRng, rngs::StdRng};
use gaussproc::{GaussianProcess, Observations, Result, Solver};

const COLUMNS: usize = 4;

/// A job is timed again for so many seconds, in rounds of at least a millisecond, and the best counts.
const PATIENCE: f64 = 1.0;

fn seconds<T>(mut job: impl FnMut() -> Result<T>) -> Result<f64> {
    let all = Instant::now();
    let mut best = f64::MAX;
    while all.elapsed().as_secs_f64() < PATIENCE {
        let clock = Instant::now();
        let mut turns = 0;
        while turns == 0 || clock.elapsed().as_secs_f64() < 1e-3 {
            black_box(job()?);
            turns += 1;
        }
        best = best.min(clock.elapsed().as_secs_f64() / f64::from(turns));
    }
    Ok(best)
}

fn report<T>(name: &str, size: usize, job: impl FnMut() -> Result<T>) -> Result<()> {
    println!(
        "| {name} | {size} | {:.3?} |",
        std::time::Duration::from_secs_f64(seconds(job)?)
    );
    Ok(())
}

fn points(rows: usize, columns: usize, rng: &mut StdRng) -> Array2<f64> {
    Array2::from_shape_simple_fn((rows, columns), || rng.random())
}

fn readings(x: &Array2<f64>, rng: &mut StdRng) -> Array1<f64> {
    (4.0 * x)
        .sin()
        .sum_axis(Axis(1))
        .mapv(|f| f + rng.random_range(-0.2..0.2))
}

fn process() -> GaussianProcess {
    GaussianProcess::new(Matern52::new().ard() + Noise::new())
}

/// The mean and gradient under Matérn 5/2, as one would write them by hand.
fn plain_loop(
    rows: &[[f64; COLUMNS]],
    weights: &[f64],
    scales: [f64; COLUMNS],
    point: [f64; COLUMNS],
) -> (f64, [f64; COLUMNS]) {
    let mut mean = 0.0;
    let mut gradient = [0.0; COLUMNS];
    for (row, weight) in rows.iter().zip(weights) {
        let u: [f64; COLUMNS] = std::array::from_fn(|c| (point[c] - row[c]) * scales[c]);
        let s = (5.0 * u.iter().map(|u| u * u).sum::<f64>()).sqrt();
        let e = weight * (-s).exp();
        mean += (1.0 + s + s * s / 3.0) * e;
        for c in 0..COLUMNS {
            gradient[c] -= 5.0 / 3.0 * (1.0 + s) * e * u[c] * scales[c];
        }
    }
    (mean, gradient)
}

fn one_point(n: usize, rng: &mut StdRng) -> Result<()> {
    let x = points(n, COLUMNS, rng);
    let y = readings(&x, rng);
    let point = [0.4; COLUMNS];
    let rows = Vec::from_iter(x.outer_iter().map(|row| std::array::from_fn(|c| row[c])));
    let weights = y.to_vec();
    report("A plain loop's mean and gradient", n, || {
        Ok(plain_loop(
            &rows,
            &weights,
            black_box([1.5; COLUMNS]),
            black_box(point),
        ))
    })?;

    let posterior = process().with_solver(Solver::Dense).condition(&x, &y)?;
    let mut predictor = posterior.predictor()?;
    let mut gradient = [0.0; 4 * COLUMNS];
    report("`mean_and_gradient`", n, || {
        predictor.mean_and_gradient(&point, &mut gradient[..COLUMNS])
    })?;
    report("`variance`", n, || predictor.variance(&point))?;
    report("`predict`", n, || posterior.predict(&[point]))?;
    report("`predict_slope`", n, || posterior.predict_slope(&[point]))?;

    let mut sparse = process()
        .with_solver(Solver::sparse(100))
        .condition(&x, &y)?
        .predictor()?;
    report("`variance` with `sparse(100)`", n, || {
        sparse.variance(&point)
    })?;
    let outputs = Array2::from_shape_fn((n, 4), |(i, j)| y[i] + x[(i, j)]);
    let mut several = process().fit_outputs(&x, &outputs)?.predictor()?;
    report("`means_and_gradients` of 4 outputs", n, || {
        several.means_and_gradients(&point, &mut [0.0; 4], &mut gradient)
    })
}

fn surveys(n: usize, rng: &mut StdRng) -> Result<()> {
    let x = points(n, 2, rng);
    let y = readings(&x, rng);
    let posterior = process().fit(&x, &y)?;
    let limited = Observations::between(
        &y.mapv(|y| if y < 0.7 { f64::NEG_INFINITY } else { y }),
        &y.mapv(|y| y.max(0.7)),
    );
    let folds = Vec::from_iter((0..n).map(|row| row % 10));
    let block = points(10 * n, 2, rng);
    let new = points(n, 2, rng);
    report("`fit`", n, || process().fit(&x, &y))?;
    report("`fit`, with 40 % under a limit", n, || {
        process().fit(&x, &limited)
    })?;
    report("`cross_validate`, by 10 folds", n, || {
        process().cross_validate(&x, &y, &folds)
    })?;
    report("`variogram`", n, || posterior.variogram(15))?;
    report("`predict_average` of 10 points for each row", n, || {
        posterior.predict_average(&block, &vec![1.0; 10 * n])
    })?;
    report("`sample_observed`, 100 times at as many points", n, || {
        posterior.sample_observed(&new, 100, rng)
    })
}

/// A damped wave at 100 times, whose size, damping, frequency and drift are the columns of `x`.
fn curves(x: &Array2<f64>) -> Array2<f64> {
    Array2::from_shape_fn((x.nrows(), 100), |(i, step)| {
        let t = step as f64 / 99.0;
        (1.0 + x[(i, 0)]) * (-2.0 * x[(i, 1)] * t).exp() * ((4.0 + 5.0 * x[(i, 2)]) * t).sin()
            + x[(i, 3)] * t * t
    })
}

fn outputs(n: usize, rng: &mut StdRng) -> Result<()> {
    let x = points(n, COLUMNS, rng);
    let new = points(500, COLUMNS, rng);
    let y = curves(&x);
    let truth = curves(&new);
    report("`fit_outputs` of 100", n, || process().fit_outputs(&x, &y))?;
    let together = process().fit_outputs(&x, &y)?.predict_observed(&new)?;

    let clock = Instant::now();
    let apart: Result<Vec<_>> = y
        .columns()
        .into_iter()
        .map(|y| process().fit(&x, &y)?.predict_mean(&new))
        .collect();
    println!("| 100 separate fits | {n} | {:.3?} |", clock.elapsed());
    let squares: f64 = apart?
        .iter()
        .zip(truth.columns())
        .map(|(mean, truth)| (mean - &truth).pow2().sum())
        .sum();
    let errors = &together.mean - &truth;
    let covered = (1.96 * together.deviation() - errors.abs()).mapv(|room| f64::from(room >= 0.0));
    println!(
        "| Its error over theirs, and its coverage | {n} | {:.2}, {:.3} |",
        (errors.pow2().sum() / squares).sqrt(),
        covered.sum() / covered.len() as f64
    );
    Ok(())
}

fn main() -> Result<()> {
    let rng = &mut StdRng::seed_from_u64(0);
    println!("| Call | Rows | Time |\n|---|--:|--:|");
    for factor in [1, 10] {
        one_point(200 * factor, rng)?;
        surveys(500 * factor, rng)?;
        outputs(150 * factor, rng)?;
    }
    Ok(())
}
