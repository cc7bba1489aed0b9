//! Data and comparisons that the other modules share.

use std::fmt::Debug;
use std::path::PathBuf;

use gaussproc::kernel::{Noise, Rbf};
use gaussproc::ndarray::{Array1, Array2};
use gaussproc::rand::{RngExt, SeedableRng, rngs::StdRng};
use gaussproc::{FitOptions, GaussianProcess, Objective, Posterior, Prediction, Result};
use rand_distr::StandardNormal;

/// Noise in [−1, 1] that any language can reproduce.
pub fn noise(i: usize) -> f64 {
    ((37 * i * i + 11 * i) % 101) as f64 / 50.0 - 1.0
}

/// `count` evenly spaced points, both ends included.
pub fn grid(first: f64, last: f64, count: usize) -> Array1<f64> {
    Array1::linspace(first, last, count)
}

pub fn series(count: usize, value: impl Fn(usize) -> f64) -> Array1<f64> {
    (0..count).map(value).collect()
}

pub fn midpoints(x: &Array1<f64>) -> Array1<f64> {
    series(x.len() - 1, |i| x[i] + 0.5 * (x[i + 1] - x[i]))
}

/// 30 noisy readings of sin(x/4) at x = 0, 1, 2 and so on.
pub fn sine() -> (Array1<f64>, Array1<f64>) {
    let y = series(30, |i| (i as f64 / 4.0).sin() + 0.05 * noise(i));
    (series(30, |i| i as f64), y)
}

/// Distinct points spread over [0, 5) in every column, from row `first` of an endless table.
pub fn scatter(first: usize, rows: usize, columns: usize) -> Array2<f64> {
    Array2::from_shape_fn((rows, columns), |(i, c)| {
        5.0 * ((first + i + 1) as f64 * [2.0_f64, 3.0, 5.0, 7.0, 11.0][c].sqrt()).fract()
    })
}

/// Noisy readings of a smooth function of every column.
pub fn readings(x: &Array2<f64>) -> Array1<f64> {
    series(x.nrows(), |i| x.row(i).sin().sum() + 0.2 * noise(i))
}

pub fn rng() -> StdRng {
    StdRng::seed_from_u64(7)
}

/// The options that seek the plain optimum.
pub fn plain<'a>() -> FitOptions<'a> {
    FitOptions::new().maximum_likelihood()
}

/// RBF plus noise, with nothing specified.
pub fn automatic() -> GaussianProcess {
    GaussianProcess::new(Rbf::new() + Noise::new())
}

/// RBF plus noise, with every value given.
pub fn given(variance: f64, length_scale: f64, noise: f64) -> GaussianProcess {
    let signal = Rbf::new().variance(variance).length_scale(length_scale);
    GaussianProcess::new(signal + Noise::new().variance(noise))
}

pub fn rmse(found: &Array1<f64>, expected: &Array1<f64>) -> f64 {
    (found - expected).pow2().mean().unwrap().sqrt()
}

#[track_caller]
pub fn assert_close(found: f64, expected: f64, tolerance: f64) {
    assert!(
        (found - expected).abs() <= tolerance,
        "found {found:e}, expected {expected:e} to within {tolerance:e}"
    );
}

#[track_caller]
pub fn assert_all_close<'a>(
    found: impl IntoIterator<Item = &'a f64>,
    expected: impl IntoIterator<Item = &'a f64>,
    tolerance: f64,
) {
    let found = Vec::from_iter(found);
    let expected = Vec::from_iter(expected);
    assert_eq!(found.len(), expected.len());
    for (found, expected) in found.into_iter().zip(expected) {
        assert_close(*found, *expected, tolerance);
    }
}

#[track_caller]
pub fn assert_same_prediction(found: &Prediction, expected: &Prediction, tolerance: f64) {
    assert_all_close(&found.mean, &expected.mean, tolerance);
    assert_all_close(&found.variance, &expected.variance, tolerance);
}

/// The likelihood, and the latent and observed predictions at `x`, agree.
#[track_caller]
pub fn assert_same_posterior(a: &Posterior, b: &Posterior, x: &Array2<f64>, tolerance: f64) {
    let likelihood = b.log_marginal_likelihood();
    let relative = tolerance * likelihood.abs().max(1.0);
    assert_close(a.log_marginal_likelihood(), likelihood, relative);
    assert_same_prediction(&a.predict(x).unwrap(), &b.predict(x).unwrap(), tolerance);
    let observed = [a, b].map(|posterior| posterior.predict_observed(x).unwrap());
    assert_same_prediction(&observed[0], &observed[1], tolerance);
}

/// `result` is an error whose message holds all of `words`.
#[track_caller]
pub fn assert_refused<T: Debug>(result: Result<T>, words: &[&str]) {
    let message = result.unwrap_err().to_string();
    let is_clear = words.iter().all(|word| message.contains(word));
    assert!(is_clear, "{message:?} lacks one of {words:?}");
}

/// The gradient of `function` by fourth-order central differences.
pub fn finite_differences(function: &mut dyn FnMut(&[f64]) -> f64, point: &[f64]) -> Vec<f64> {
    differences_over(STEP, function, point)
}

const STEP: f64 = 1e-4;

fn differences_over(step: f64, function: &mut dyn FnMut(&[f64]) -> f64, point: &[f64]) -> Vec<f64> {
    let slope = |k: usize| {
        let [a, b, c, d] = [-2.0, -1.0, 1.0, 2.0].map(|steps| {
            let mut moved = point.to_vec();
            moved[k] += steps * step;
            function(&moved)
        });
        (a - d + 8.0 * (c - b)) / (12.0 * step)
    };
    (0..point.len()).map(slope).collect()
}

/// The objective's gradient at its initial values matches finite differences of its value.
#[track_caller]
pub fn assert_gradient_is_right(objective: &mut Objective) {
    assert_gradient_is_right_over(STEP, objective);
}

/// The same with another `step`. A value with more rounding needs a longer one.
#[track_caller]
pub fn assert_gradient_is_right_over(step: f64, objective: &mut Objective) {
    let theta = objective.initial();
    let mut gradient = vec![f64::NAN; theta.len()];
    let value = objective.value_and_gradient(&theta, &mut gradient).unwrap();
    let size = gradient.iter().fold(1.0, |top, g| g.abs().max(top));
    let tolerance = 1e-9 * value.abs().max(1.0);
    assert_close(objective.value(&theta).unwrap(), value, tolerance);
    let expected = differences_over(step, &mut |theta| objective.value(theta).unwrap(), &theta);
    assert_all_close(&gradient, &expected, 1e-6 * size);
}

/// A CSV file in the folder that `GAUSSPROC_DATA` names.
pub fn open(file: &str) -> csv::Reader<std::fs::File> {
    let folder = std::env::var_os("GAUSSPROC_DATA").expect("GAUSSPROC_DATA names the data folder");
    csv::Reader::from_path(PathBuf::from(folder).join(file)).unwrap()
}

/// All the columns of such a file.
pub fn read_table(file: &str) -> Array2<f64> {
    let header = open(file).headers().unwrap().clone();
    read_columns(file, &Vec::from_iter(&header))
}

/// The named columns of such a file.
pub fn read_columns(file: &str, names: &[&str]) -> Array2<f64> {
    let mut reader = open(file);
    let header = reader.headers().unwrap().clone();
    let place = |name: &&str| header.iter().position(|known| known == *name).unwrap();
    let places: Vec<usize> = names.iter().map(place).collect();
    let records: Vec<_> = reader.records().map(|record| record.unwrap()).collect();
    Array2::from_shape_fn((records.len(), names.len()), |(i, c)| {
        records[i][places[c]].parse().unwrap()
    })
}

/// `count` independent standard normal numbers.
pub fn normals(count: usize, rng: &mut StdRng) -> Array1<f64> {
    Array1::from_shape_simple_fn(count, || rng.sample(StandardNormal))
}

/// The share of `truth` inside the 95 % bands of `prediction`.
pub fn coverage(prediction: &Prediction, truth: &Array1<f64>) -> f64 {
    prediction.score(truth).unwrap().coverage
}
