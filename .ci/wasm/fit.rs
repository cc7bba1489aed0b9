//! Fits a curve and a series in WebAssembly, where a failed assertion is a trap.

use gaussproc::kernel::{Matern52, Noise};
use gaussproc::{Error, Forecaster, GaussianProcess, Job, Result};

fn main() -> Result<()> {
    let wave = |t: f64| (t * std::f64::consts::TAU / 24.0).sin();
    let t: Vec<f64> = (0..300).map(f64::from).collect();
    let y: Vec<f64> = t.iter().map(|&t| wave(t) + 0.05 * (t * t).sin()).collect();

    let gp = GaussianProcess::new(Matern52::new() + Noise::new());
    let mean = gp.fit(&t, &y)?.predict_mean(&[100.5])?[0];
    assert!((mean - wave(100.5)).abs() < 0.05);
    let forecast = Forecaster::new().fit(&t, &y)?;
    let median = forecast.predict_quantiles(&[320.0], &[0.5])?[(0, 0)];
    assert!((median - wave(320.0)).abs() < 0.1);

    // Nothing can unwind here, so a job must stop by an error.
    let button = Job::new();
    let job = button.clone().with_progress(move |_| button.cancel());
    assert_eq!(job.run(|| gp.fit(&t, &y)).err(), Some(Error::Cancelled));
    Ok(())
}
