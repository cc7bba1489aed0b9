//! What the criterion benches share.

use std::time::Duration;

use criterion::Criterion;
use gaussproc::ndarray::{Array1, Array2, Axis};
use gaussproc::rand::rngs::StdRng;
use gaussproc::rand::{RngExt, SeedableRng};

/// Few samples, since one may take seconds.
pub fn quick() -> Criterion {
    Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(300))
        .measurement_time(Duration::from_secs(1))
}

/// Points in the unit cube, and noisy readings of a smooth function of them.
pub fn problem(rows: usize, columns: usize) -> (Array2<f64>, Array1<f64>) {
    let mut rng = StdRng::seed_from_u64(rows as u64);
    let x = Array2::from_shape_simple_fn((rows, columns), || rng.random::<f64>());
    let y = x.map_axis(Axis(1), |point| {
        let waves = (1..)
            .zip(point)
            .map(|(k, x)| (6.0 * x / f64::from(k)).sin());
        waves.sum::<f64>() + rng.random_range(-0.1..0.1)
    });
    (x, y)
}
