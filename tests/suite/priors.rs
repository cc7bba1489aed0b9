//! Priors are densities of theta, and make `fit` a MAP fit.

use gaussproc::kernel::Noise;
use gaussproc::{GaussianProcess, Mean, Param, Prior, Result};

use crate::common::*;

fn white(variance: Param) -> GaussianProcess {
    GaussianProcess::new(Noise::new().variance(variance)).with_mean(Mean::Zero)
}

#[test]
fn each_density_integrates_to_one_and_has_its_textbook_mean() -> Result<()> {
    let mut flat = white(Param::auto()).objective(&[0.0], &[0.0])?;
    for (prior, mean) in [
        (Prior::log_normal(0.5, 0.8), f64::exp(0.5 + 0.32)),
        // The mean is exp(μ)·πs/sin(πs).
        (
            Prior::log_logistic(0.5, 0.25),
            f64::exp(0.5) * 1.110_720_734_539_591_6,
        ),
        (Prior::gamma(3.0, 2.0), 1.5),
        (Prior::inverse_gamma(4.0, 6.0), 2.0),
        (
            Prior::half_normal(3.0),
            (18.0 / std::f64::consts::PI).sqrt(),
        ),
    ] {
        let mut objective = white(Param::auto().prior(prior)).objective(&[0.0], &[0.0])?;
        let mut moments = [0.0; 2];
        for theta in grid(-25.0, 15.0, 401) {
            let mass = 0.1 * (objective.value(&[theta])? - flat.value(&[theta])?).exp();
            moments = [moments[0] + mass, moments[1] + mass * theta.exp()];
        }
        assert_all_close(&moments, &[1.0, mean], 1e-8);
    }
    Ok(())
}

#[test]
fn a_conjugate_prior_moves_the_fit_to_the_mode_of_theta() -> Result<()> {
    let x = series(10, |i| i as f64);
    let y = series(10, noise);
    let gp = white(Param::auto().prior(Prior::inverse_gamma(3.0, 20.0)));
    let posterior = gp.fit_with(&x, &y, plain())?;
    let variance = posterior.parameter("noise.variance")?;
    assert_close(variance, (20.0 + y.dot(&y) / 2.0) / (3.0 + 5.0), 1e-3);
    let likelihood = -0.5 * y.dot(&y) / variance - 5.0 * (std::f64::consts::TAU * variance).ln();
    assert_close(posterior.log_marginal_likelihood(), likelihood, 1e-12);
    Ok(())
}
