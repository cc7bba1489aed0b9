//! Nothing from earlier rows traps a refit.

use std::f64::consts::TAU;

use gaussproc::kernel::*;
use gaussproc::ndarray::{Array1, s};
use gaussproc::{GaussianProcess, Posterior, Result};

use crate::common::*;

/// Fits the `first` rows of a series, adds the rest, and refits.
fn grown(kernel: impl Kernel, y: &Array1<f64>, first: usize) -> Result<Posterior> {
    let x = series(y.len(), |i| i as f64);
    let mut posterior =
        GaussianProcess::new(kernel).fit(&x.slice(s![..first]), &y.slice(s![..first]))?;
    posterior.add(&x.slice(s![first..]), &y.slice(s![first..]))?;
    posterior.refit()
}

#[test]
fn a_line_takes_a_new_centre() -> Result<()> {
    let posterior = grown(
        Linear::new() + Noise::new(),
        &series(20, |i| i as f64 + 0.1 * noise(i)),
        10,
    )?;
    assert_all_close(&posterior.predict_mean(&[0.0, 25.0])?, &[0.0, 25.0], 0.1);
    Ok(())
}

#[test]
fn a_period_from_too_few_rows_gives_way() -> Result<()> {
    let y = series(120, |i| {
        10.0 + 0.03 * i as f64 + (TAU * i as f64 / 12.0).sin() + 0.3 * noise(i)
    });
    let posterior = grown(Rbf::new() + Periodic::new() + Noise::new(), &y, 20)?;
    assert_close(posterior.parameter("periodic.period")?, 12.0, 0.1);
    Ok(())
}

#[test]
fn refits_after_every_row_end_as_a_fresh_fit_does_and_are_usually_quicker() -> Result<()> {
    let x = series(60, |i| (0.618_033_988_7 * i as f64).fract());
    let y = series(60, |i| {
        3.0 * x[i] + 0.3 * (40.0 * x[i]).sin() + 0.05 * noise(i)
    });
    let gp = GaussianProcess::new(Matern52::new() + Noise::new());
    let mut posterior = gp.fit(&x.slice(s![..3]), &y.slice(s![..3]))?;
    let mut quicker = 0;
    for i in 3..60 {
        posterior.add(&[x[i]], &[y[i]])?;
        posterior = posterior.refit()?;
        let fresh = gp.fit(&x.slice(s![..=i]), &y.slice(s![..=i]))?;
        quicker += usize::from(
            posterior.report().unwrap().evaluations < fresh.report().unwrap().evaluations,
        );
    }
    assert!(posterior.log_marginal_likelihood() > 52.5, "{posterior}");
    assert!(2 * quicker > 57, "{quicker}");
    Ok(())
}
