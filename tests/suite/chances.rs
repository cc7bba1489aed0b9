//! The chance of a reading at or under a value.

use gaussproc::kernel::{Matern32, Noise};
use gaussproc::ndarray::Array1;
use gaussproc::{GaussianProcess, Likelihood, Observations, Posterior, Result, Transform};

use crate::common::*;

/// Φ(1), from the tables.
const UNDER_ONE_DEVIATION: f64 = 0.841_344_746_068_542_9;

fn model(likelihood: Likelihood) -> GaussianProcess {
    let signal = Matern32::new().variance(0.5).length_scale(3.0);
    GaussianProcess::new(signal + Noise::new().variance(0.1)).with_likelihood(likelihood)
}

/// `gp` given the readings 1, 2, 1, 2, … less `offset`.
fn given_rows(gp: GaussianProcess, offset: f64) -> Result<Posterior> {
    let y = series(20, |i| 1.0 + (i % 2) as f64 - offset);
    gp.condition(&grid(0.0, 9.0, 20), &y)
}

#[test]
fn a_normal_reading_has_its_own_noise() -> Result<()> {
    let posterior = given_rows(model(Likelihood::Gaussian), 0.0)?;
    let x = [4.0, 11.0];
    let known = Array1::from(vec![0.0, 0.7]);
    let prediction = posterior.predict_observed(&x)?;
    let y = prediction.mean + (prediction.variance + &known).sqrt();
    let chances = posterior.predict_cdf(&x, &Observations::new(&y).with_noise(&known))?;
    assert_all_close(&chances, &[UNDER_ONE_DEVIATION; 2], 1e-12);
    Ok(())
}

#[test]
fn chances_invert_the_quantiles_of_measurements() -> Result<()> {
    let levels = [0.001, 0.3, 0.975];
    for likelihood in [Likelihood::Gaussian, Likelihood::StudentT] {
        for transform in [Transform::Identity, Transform::Log, Transform::BoxCox] {
            let posterior = given_rows(model(likelihood).with_transform(transform), 0.0)?;
            let quantiles = posterior.predict_quantiles(&[10.0], &levels)?;
            let chances = posterior.predict_cdf(&[10.0; 3], &quantiles.row(0))?;
            assert_all_close(&chances, &levels, 1e-6);
            if transform != Transform::Identity {
                let chances = posterior.predict_cdf(&[10.0; 2], &[-3.0, 0.0])?;
                assert_eq!(chances.to_vec(), [0.0, 0.0]);
            }
        }
    }
    Ok(())
}

#[test]
fn the_chances_of_counts_add_up_their_probabilities() -> Result<()> {
    for likelihood in [Likelihood::Poisson, Likelihood::NegativeBinomial] {
        let posterior = given_rows(model(likelihood), 0.0)?;
        let exposed = |count: f64| Observations::new(&[count]).with_exposure(&[2.5]);
        let mut total = 0.0;
        for count in (0..8).map(f64::from) {
            let scores = posterior.score(&[10.0], &exposed(count))?;
            total += scores.log_predictive_density.exp();
            for y in [count, count + 0.6] {
                assert_close(posterior.predict_cdf(&[10.0], &exposed(y))?[0], total, 1e-6);
            }
        }
        let ends = posterior.predict_cdf(&[10.0; 2], &[-0.5, 1e30])?;
        assert_all_close(&ends, &[0.0, 1.0], 1e-12);
    }
    Ok(())
}

#[test]
fn the_chances_of_labels_add_up_their_probabilities() -> Result<()> {
    for (likelihood, offset) in [(Likelihood::Bernoulli, 1.0), (Likelihood::Categorical, 0.0)] {
        let posterior = given_rows(model(likelihood), offset)?;
        let each = posterior.predict_probabilities(&[3.0])?;
        let expected = [0.0, each[(0, 0)], each[(0, 0)] + each[(0, 1)], 1.0];
        let chances = posterior.predict_cdf(&[3.0; 4], &[-1.0, 0.0, 1.5, 300.0])?;
        assert_all_close(&chances, &expected, 1e-9);
    }
    Ok(())
}

#[test]
fn values_must_be_finite_and_match_the_points() -> Result<()> {
    let posterior = given_rows(model(Likelihood::Gaussian), 0.0)?;
    assert_refused(posterior.predict_cdf(&[1.0], &[f64::NAN]), &["y"]);
    assert_refused(posterior.predict_cdf(&[1.0, 2.0], &[0.0]), &["y"]);
    let exposed = Observations::new(&[1.0]).with_exposure(&[2.0]);
    assert_refused(posterior.predict_cdf(&[1.0], &exposed), &["exposure"]);
    Ok(())
}
