use std::f64::consts::TAU;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use realfft::num_complex::Complex64;

use super::{Frequencies, Periodogram, RIDGE, fourier};

fn uniform(count: usize, seed: u64) -> Vec<f64> {
    let mut rng = StdRng::seed_from_u64(seed);
    (0..count).map(|_| rng.random_range(-1.0..1.0)).collect()
}

#[test]
fn fourier_sums_match_their_definition() {
    // The last two are gridded.
    for (points, first, step, count) in [
        (1, 0.0, 0.25, 1),
        (7, 3.3, 0.1, 2),
        (50, 0.75, 0.125, 101),
        (1100, 9.0, 0.01, 33),
        (600, -40.0, 0.7, 512),
        (1100, 12_345.6, 0.125, 257),
    ] {
        let times = uniform(points, 1);
        let values = uniform(points, 2);
        let frequencies = Frequencies { first, step, count };
        let sums = fourier::sums(&times, &values, frequencies);
        assert_eq!(sums.len(), count);
        for (k, found) in sums.into_iter().enumerate() {
            let term = |(t, y): (&f64, &f64)| y * Complex64::cis(-TAU * frequencies.at(k) * t);
            let expected: Complex64 = times.iter().zip(&values).map(term).sum();
            assert!((found - expected).norm() < 1e-9 * points as f64);
        }
    }
}

#[test]
fn lombs_power_is_what_least_squares_explains() {
    for points in [20, 400] {
        let times = uniform(points, 3);
        let values = uniform(points, 4);
        let frequencies = Frequencies::around(50.0, 50.0, 300);
        let found = Periodogram::lomb(&times, &values, frequencies).powers;
        let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
        for (k, found) in found.into_iter().enumerate() {
            let angles = times.iter().map(|t| TAU * frequencies.at(k) * t);
            let (sines, cosines): (Vec<f64>, Vec<f64>) = angles.map(f64::sin_cos).unzip();
            let cc = dot(&cosines, &cosines) + RIDGE * points as f64;
            let ss = dot(&sines, &sines) + RIDGE * points as f64;
            let cs = dot(&cosines, &sines);
            let yc = dot(&values, &cosines);
            let ys = dot(&values, &sines);
            let expected = (ss * yc * yc - 2.0 * cs * yc * ys + cc * ys * ys) / (cc * ss - cs * cs);
            assert!((found - expected).abs() < 1e-6, "{found} for {expected}");
        }
    }
}

#[test]
fn a_sinusoid_peaks_at_its_frequency_far_above_the_background() {
    let times = uniform(300, 5);
    let values = Vec::from_iter(times.iter().map(|t| (TAU * 37.0 * t + 1.0).sin()));
    let frequencies = Frequencies::around(50.0, 50.0, 800);
    let periodogram = Periodogram::classical(&times, &values, frequencies);
    assert_eq!(periodogram.highest(), 37.0);
    assert!(periodogram.peaks().any(|k| frequencies.at(k) == 37.0));
    assert!(periodogram.background(200..2000) < 0.02 * 150.0 * 150.0);
}
