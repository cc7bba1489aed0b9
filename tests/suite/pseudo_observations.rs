//! Every likelihood on every solver.

use gaussproc::Likelihood::{self, *};
use gaussproc::kernel::{Matern32, Matern52, Noise};
use gaussproc::ndarray::{Array2, Axis, concatenate};
use gaussproc::{GaussianProcess, Mean, Observations, Result, Solver};

use crate::common::*;

fn each_kind(x: &Array2<f64>) -> [(Likelihood, Observations); 6] {
    let n = x.nrows();
    let f = readings(x) + series(n, |i| noise(3 * i + 1));
    let counts = (2.0 * f.exp()).round();
    let sizes = series(n, |i| (3 + i % 4) as f64);
    let successes = (&sizes / (1.0 + (-&f).exp())).round();
    [
        (
            Bernoulli,
            Observations::new(&f.mapv(|f| f64::from(f > 0.0))),
        ),
        (Binomial, Observations::new(&successes).with_trials(&sizes)),
        (Poisson, Observations::new(&counts).with_exposure(&sizes)),
        (NegativeBinomial, Observations::new(&counts)),
        (
            Categorical,
            Observations::new(&f.mapv(|f| (f + 1.0).round().clamp(0.0, 2.0))),
        ),
        (
            StudentT,
            Observations::new(&(&f + series(n, |i| 6.0 * f64::from(i % 17 == 5)))),
        ),
    ]
}

fn model(likelihood: Likelihood) -> GaussianProcess {
    let kernel = Matern32::new().variance(1.5).length_scale(1.0) + Noise::new().variance(0.1);
    GaussianProcess::new(kernel).with_likelihood(likelihood)
}

#[test]
fn exact_solvers_agree_with_the_dense_one() -> Result<()> {
    let x = scatter(0, 40, 1);
    let new = scatter(50, 5, 1);
    for (likelihood, y) in each_kind(&x) {
        let gp = model(likelihood).with_mean(Mean::Linear);
        let expected = gp.clone().with_solver(Solver::Dense).condition(&x, &y)?;
        assert_eq!(gp.condition(&x, &y)?.solver(), Solver::StateSpace);
        for solver in [Solver::StateSpace, Solver::sparse(40)] {
            let found = gp.clone().with_solver(solver).condition(&x, &y)?;
            assert_close(
                found.log_marginal_likelihood(),
                expected.log_marginal_likelihood(),
                1e-6,
            );
            if likelihood == Categorical {
                assert_all_close(
                    &found.predict_probabilities(&new)?,
                    &expected.predict_probabilities(&new)?,
                    1e-6,
                );
            } else {
                assert_same_prediction(&found.predict(&new)?, &expected.predict(&new)?, 1e-6);
                assert_same_prediction(&found.leave_one_out()?, &expected.leave_one_out()?, 1e-3);
            }
        }
    }
    Ok(())
}

#[test]
fn the_gradient_of_the_bound_matches_finite_differences() -> Result<()> {
    let x = scatter(0, 30, 1);
    for (likelihood, y) in each_kind(&x) {
        for (solver, mean) in [
            (Solver::Dense, Mean::Linear),
            (Solver::StateSpace, Mean::Constant),
            (Solver::sparse(6), Mean::Average),
        ] {
            assert_gradient_is_right(
                &mut model(likelihood)
                    .with_solver(solver)
                    .with_mean(mean)
                    .objective(&x, &y)?,
            );
        }
    }
    Ok(())
}

#[test]
#[ignore = "slow"]
fn the_gradient_of_vecchias_bound_matches_finite_differences() -> Result<()> {
    // The longer scale reaches far past the neighbours, and some sites are read twice.
    let x = concatenate![Axis(0), scatter(0, 560, 2), scatter(0, 40, 2)];
    for (likelihood, y) in each_kind(&x) {
        for (length, neighbours, mean) in [(1.0, 30, Mean::Average), (6.0, 10, Mean::Linear)] {
            let signal = Matern32::new().variance(1.5).length_scale(length);
            let gp = match likelihood {
                StudentT => GaussianProcess::new(signal + Noise::new().variance(0.5)),
                _ => GaussianProcess::new(signal),
            };
            let gp = gp.with_likelihood(likelihood).with_mean(mean);
            let mut objective = gp
                .with_solver(Solver::vecchia(neighbours))
                .objective(&x, &y)?;
            let theta = objective.initial();
            let mut gradient = vec![0.0; theta.len()];
            objective.value_and_gradient(&theta, &mut gradient)?;
            let expected = finite_differences(&mut |theta| objective.value(theta).unwrap(), &theta);
            let size = gradient.iter().fold(1.0, |top, g| g.abs().max(top));
            assert_all_close(&gradient, &expected, 1e-5 * size);
        }
    }
    Ok(())
}

#[test]
fn vecchia_expects_about_as_many_rare_events_as_an_exact_solver() -> Result<()> {
    let t = series(5200, |i| i as f64);
    let chance = |t: f64| 0.02 * (1.5 * (t / 800.0).sin()).exp();
    let y = t.mapv(|t| f64::from((0.618_033_988_749_895 * t).fract() < chance(t)));
    let kernel = Matern52::new().variance(2.0).length_scale(2000.0);
    let gp = GaussianProcess::new(kernel).with_likelihood(Bernoulli);
    let events = |solver| -> Result<f64> {
        let posterior = gp.clone().with_solver(solver).condition(&t, &y)?;
        Ok(posterior
            .predict_observed(&grid(0.0, 5200.0, 100))?
            .mean
            .sum())
    };
    assert_close(
        events(Solver::vecchia(30))? / events(Solver::StateSpace)?,
        1.0,
        0.05,
    );
    Ok(())
}

#[test]
fn vecchia_follows_the_dense_solver_although_labels_are_noisy() -> Result<()> {
    let x = scatter(0, 1200, 2);
    let new = scatter(2000, 100, 2);
    let [(likelihood, y), ..] = each_kind(&x);
    let gp = GaussianProcess::new(Matern52::new().variance(4.0).length_scale(1.5))
        .with_likelihood(likelihood)
        .with_mean(Mean::Constant);
    let [found, expected] = [Solver::vecchia(30), Solver::Dense]
        .map(|solver| gp.clone().with_solver(solver).condition(&x, &y));
    let found = found?;
    let expected = expected?;
    assert_all_close(
        &found.predict_probabilities(&new)?,
        &expected.predict_probabilities(&new)?,
        0.015,
    );
    assert_all_close(
        &found.leave_one_out()?.mean,
        &expected.leave_one_out()?.mean,
        0.03,
    );
    let ratios = found.predict(&new)?.variance / expected.predict(&new)?.variance;
    assert!(
        ratios.iter().all(|ratio| (0.9..1.6).contains(ratio)),
        "{ratios}"
    );
    let draws = Vec::from_iter((0..40).map(|seed| {
        let rng =
            &mut <gaussproc::rand::rngs::StdRng as gaussproc::rand::SeedableRng>::seed_from_u64(
                seed,
            );
        found.sample_function_with(64, rng)?.evaluate(&[[1.0, 4.0]])
    }));
    let total: f64 = draws
        .into_iter()
        .map(|draw| draw.map(|values| values[0]))
        .sum::<Result<f64>>()?;
    let there = found.predict(&[[1.0, 4.0]])?;
    assert_close(total / 40.0, there.mean[0], 0.6 * there.deviation()[0]);
    Ok(())
}

#[test]
#[cfg(feature = "serde")]
fn every_likelihood_and_varying_noise_are_saved() -> Result<()> {
    let x = scatter(0, 20, 2);
    for (likelihood, y) in each_kind(&x) {
        let gp =
            GaussianProcess::new(Matern32::new() + Noise::varying()).with_likelihood(likelihood);
        let saved = gp
            .with_values([("noise_shape.weight[1]", 0.7)])
            .condition(&x, &y)?;
        let mut bytes = Vec::new();
        saved.to_writer(&mut bytes)?;
        assert_eq!(
            gaussproc::Posterior::from_reader(&bytes[..])?.score(&x, &y)?,
            saved.score(&x, &y)?
        );
    }
    Ok(())
}

#[test]
#[cfg(feature = "mcmc")]
fn every_likelihood_is_sampled() -> Result<()> {
    let x = scatter(0, 12, 1);
    for (likelihood, y) in each_kind(&x) {
        let options = gaussproc::SamplingOptions::new()
            .chains(1)
            .warm_up(20)
            .draws(20);
        let draws = model(likelihood).sample_hyperparameters_with(&x, &y, &mut rng(), options)?;
        assert!(
            draws
                .values()
                .std_axis(gaussproc::ndarray::Axis(0), 1.0)
                .iter()
                .all(|&spread| spread > 0.0)
        );
        assert!(
            draws
                .posterior(19)?
                .score(&x, &y)?
                .log_predictive_density
                .is_finite()
        );
    }
    Ok(())
}
