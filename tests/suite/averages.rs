//! Weighted sums of the latent function, and draws and quantiles of readings.

use gaussproc::kernel::{Matern32, Matern52, Noise, Rbf};
use gaussproc::ndarray::{Array1, Array2, Axis};
use gaussproc::{
    GaussianProcess, Likelihood, Mean, Observations, Posterior, Result, Solver, Transform,
};

use crate::common::*;

#[track_caller]
fn assert_as_joint(posterior: &Posterior, x: &Array2<f64>) -> Result<()> {
    let weights = series(x.nrows(), |i| 0.4 + noise(i));
    let joint = posterior.predict_joint(x)?;
    let found = posterior.predict_average(x, &weights.to_vec())?;
    assert_close(found.mean[0], joint.mean().dot(&weights), 1e-7);
    assert_close(
        found.variance[0] / weights.dot(&joint.covariance().dot(&weights)),
        1.0,
        1e-7,
    );
    Ok(())
}

#[test]
fn an_average_is_that_of_the_joint_distribution_on_every_solver() -> Result<()> {
    let x = grid(0.0, 4.0, 300).insert_axis(Axis(1));
    let kernel = Matern32::new().length_scale(0.4) + Noise::new();
    let gp = GaussianProcess::new(kernel).with_mean(Mean::Linear);
    for solver in [
        Solver::Dense,
        Solver::StateSpace,
        Solver::Toeplitz,
        Solver::sparse(12),
        Solver::vecchia(5),
    ] {
        let posterior = gp
            .clone()
            .with_solver(solver)
            .condition(&x, &readings(&x))?;
        for points in [1, 9, 700] {
            assert_as_joint(&posterior, &scatter(3, points, 1))?;
        }
    }
    let x = scatter(0, 600, 2);
    let near = gp
        .with_solver(Solver::vecchia(8))
        .condition(&x, &readings(&x))?;
    assert_as_joint(&near, &scatter(900, 2100, 2))?;

    let x = scatter(0, 12, 2);
    let y = Observations::new(&readings(&x)).with_gradients(&x.cos());
    assert_as_joint(&automatic().condition(&x, &y)?, &scatter(50, 30, 2))
}

#[test]
fn bad_weights_are_refused() -> Result<()> {
    let (x, y) = sine();
    let posterior = automatic().condition(&x, &y)?;
    assert_refused(posterior.predict_average(&[1.0, 2.0], &[1.0]), &["weights"]);
    assert_refused(
        posterior.predict_average(&[1.0], &[f64::NAN]),
        &["weights", "finite"],
    );
    assert_eq!(posterior.predict_average(&[0.0; 0], &[])?.variance[0], 0.0);
    Ok(())
}

/// Each column of `draws` is at or under each of its quantiles as often as the distribution function says.
#[track_caller]
fn assert_follow(draws: &Array2<f64>, limits: &Array1<f64>, chances: &Array1<f64>) {
    for (i, column) in draws.columns().into_iter().enumerate() {
        let share = column.mapv(|y| f64::from(y <= limits[i])).mean().unwrap();
        let error = (chances[i] * (1.0 - chances[i]) / column.len() as f64).sqrt();
        assert_close(share, chances[i], 4.0 * error + 1e-9);
    }
}

#[test]
fn draws_of_readings_follow_their_distribution_functions() -> Result<()> {
    use Likelihood::*;
    let x = grid(0.0, 9.0, 40);
    let f = x.sin() + 0.4 * normals(40, &mut rng());
    let new = [0.5, 4.4, 13.0];
    for (likelihood, transform, y) in [
        (Gaussian, Transform::Identity, f.clone()),
        (Gaussian, Transform::Log, f.exp()),
        (StudentT, Transform::BoxCox, f.exp()),
        (
            Bernoulli,
            Transform::Identity,
            f.mapv(|f| f64::from(f > 0.0)),
        ),
        (Poisson, Transform::Identity, (&f + 2.0).exp().round()),
        (
            NegativeBinomial,
            Transform::Identity,
            (&f + 2.0).exp().round(),
        ),
        (
            Categorical,
            Transform::Identity,
            (&f + 1.5).clamp(0.0, 2.0).floor(),
        ),
    ] {
        let posterior = automatic()
            .with_likelihood(likelihood)
            .with_transform(transform)
            .condition(&x, &y)?;
        let draws = posterior.sample_observed(&new, 20_000, &mut rng())?;
        for limits in posterior
            .predict_quantiles(&new, &[0.03, 0.5, 0.9])?
            .columns()
        {
            assert_follow(
                &draws,
                &limits.to_owned(),
                &posterior.predict_cdf(&new, &limits)?,
            );
        }
    }
    Ok(())
}

#[test]
fn draws_of_readings_have_the_joint_covariance() -> Result<()> {
    let (x, y) = sine();
    let posterior = given(1.0, 4.0, 0.2).condition(&x, &y)?;
    let new = [33.0, 33.0, 36.0];
    let draws = posterior.sample_observed(&new, 40_000, &mut rng())?;
    let centred = &draws - &draws.mean_axis(Axis(0)).unwrap();
    let expected = posterior.predict_joint_observed(&new)?;
    assert_all_close(
        &(centred.t().dot(&centred) / 40_000.0),
        expected.covariance(),
        0.03,
    );
    Ok(())
}

#[test]
fn quantiles_and_draws_follow_the_given_sizes() -> Result<()> {
    let x = grid(0.0, 9.0, 30);
    let counts = series(30, |i| (50.0 + 8.0 * noise(i)).round());
    let new = [2.0, 7.0];
    let sizes = [1e5, 4e5];
    for likelihood in [
        Likelihood::Poisson,
        Likelihood::NegativeBinomial,
        Likelihood::Binomial,
    ] {
        let sized = |y: &Array1<f64>, sizes: &[f64]| match likelihood {
            Likelihood::Binomial => Observations::new(y).with_trials(sizes),
            _ => Observations::new(y).with_exposure(sizes),
        };
        let gp = GaussianProcess::new(Matern52::new()).with_likelihood(likelihood);
        let posterior = gp.fit(&x, &sized(&counts, &[1e5; 30]))?;
        let quantiles = posterior.predict_quantiles_at(&new, &sizes, &[0.5, 0.95])?;
        assert_all_close(quantiles.column(0), &[50.0, 200.0], 8.0);

        let high = quantiles.column(1).to_owned();
        let chances = posterior.predict_cdf(&new, &sized(&high, &sizes))?;
        let just_under = posterior.predict_cdf(&new, &sized(&(&high - 1.0), &sizes))?;
        assert!((0..2).all(|i| just_under[i] < 0.95 && 0.95 <= chances[i]));
        assert_follow(
            &posterior.sample_observed_at(&new, &sizes, 20_000, &mut rng())?,
            &high,
            &chances,
        );
        assert!(
            posterior
                .predict_quantiles_at(&new, &[1.0, -1.0], &[0.5])
                .is_err()
        );
    }
    let plain = automatic().condition(&x, &counts)?;
    assert_refused(
        plain.predict_quantiles_at(&new, &sizes, &[0.5]),
        &["exposures"],
    );
    Ok(())
}

#[test]
fn the_fitted_transform_links_the_two_scales() -> Result<()> {
    let (x, y) = sine();
    let gp = GaussianProcess::new(Rbf::new() + Noise::new());
    for transform in [Transform::Identity, Transform::Log, Transform::BoxCox] {
        let posterior = gp.clone().with_transform(transform).fit(&x, &(&y + 2.0))?;
        let warp = posterior.fitted_transform();
        let medians = posterior.predict_quantiles(&x, &[0.5])?;
        let centres = posterior.predict_mean(&x)?;
        assert_all_close(&warp.invert(&centres)?, &medians, 1e-9);
        assert_all_close(&warp.transform(medians.column(0))?, &centres, 1e-9);
    }
    Ok(())
}
