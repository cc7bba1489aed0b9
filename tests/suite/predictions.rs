//! What a posterior says, against brute force.

use std::f64::consts::TAU;

use gaussproc::ndarray::{Array2, Axis, array, concatenate, s};
use gaussproc::{Mean, MultivariateNormal, Observations, Prediction, Result};

use crate::common::*;

#[test]
fn leave_one_out_equals_conditioning_without_each_row() -> Result<()> {
    let x = scatter(0, 14, 2);
    let y = readings(&x);
    let known = series(14, |i| 0.01 * i as f64);
    let rows = |rows: &[usize]| {
        Observations::new(&y.select(Axis(0), rows)).with_noise(&known.select(Axis(0), rows))
    };
    for mean in [Mean::Zero, Mean::Constant, Mean::Linear] {
        let gp = given(1.3, 1.5, 0.1).with_mean(mean);
        let all = gp.condition(&x, &Observations::new(&y).with_noise(&known))?;
        let found = all.leave_one_out()?;
        for i in 0..14 {
            let others = Vec::from_iter((0..14).filter(|&other| other != i));
            let without = gp.condition(&x.select(Axis(0), &others), &rows(&others))?;
            let expected = without.predict_observed(&x)?;
            assert_close(found.mean[i], expected.mean[i], 1e-11);
            assert_close(found.variance[i], expected.variance[i] + known[i], 1e-11);
        }
    }
    Ok(())
}

#[test]
fn the_joint_prediction_is_the_conditional_of_the_prior() -> Result<()> {
    let x = scatter(0, 9, 2);
    let new = scatter(50, 5, 2);
    let y = readings(&x);
    let all = concatenate![Axis(0), x, new];
    let covariance = Array2::from_shape_fn((14, 14), |(i, j)| {
        let squares = (&all.row(i) - &all.row(j)).pow2().sum();
        1.3 * (-squares / 4.5).exp() + 0.1 * f64::from(i == j && i < 9)
    });
    let prior = MultivariateNormal::new(&[y.mean().unwrap(); 14], &covariance)?;
    let expected = prior.conditional(&Vec::from_iter(0..9), &y.to_vec())?;
    let found = (given(1.3, 1.5, 0.1).condition(&x, &y)?).predict_joint(&new)?;
    assert_all_close(found.mean(), expected.mean(), 1e-12);
    assert_all_close(found.covariance(), expected.covariance(), 1e-12);
    Ok(())
}

#[test]
fn the_predictive_density_is_a_ratio_of_marginal_likelihoods() -> Result<()> {
    let x = scatter(0, 20, 2);
    let gp = given(1.3, 1.5, 0.1).with_mean(Mean::Zero);
    let y = readings(&x);
    let known = series(20, |i| 0.01 * i as f64);
    let part = |from: usize, to: usize| {
        let y = Observations::new(y.slice(s![from..to])).with_noise(known.slice(s![from..to]));
        (x.slice(s![from..to, ..]), y)
    };
    let [all, early, late] = [part(0, 20), part(0, 12), part(12, 20)];
    let all = gp.condition(&all.0, &all.1)?;
    let early = gp.condition(&early.0, &early.1)?;
    let expected = all.log_marginal_likelihood() - early.log_marginal_likelihood();
    let found = early.log_predictive_density(&late.0, &late.1)?;
    assert_close(found, expected, 1e-11);
    Ok(())
}

#[test]
fn posterior_draws_are_seeded_and_have_the_joint_moments() -> Result<()> {
    let (x, y) = sine();
    let new = [28.0, 31.0, 33.0, 60.0];
    let posterior = given(1.0, 4.0, 0.5).condition(&x, &y)?;
    let draws = posterior.sample(&new, 20_000, &mut rng())?;
    assert_eq!(draws, posterior.sample(&new, 20_000, &mut rng())?);
    let found = MultivariateNormal::estimate(&draws)?;
    let expected = posterior.predict_joint(&new)?;
    assert_all_close(found.mean(), expected.mean(), 0.03);
    assert_all_close(found.covariance(), expected.covariance(), 0.04);
    Ok(())
}

#[test]
fn draws_at_exact_training_points_are_the_targets() -> Result<()> {
    let x = [0.0, 1.0, 2.0];
    let y = [1.0, 3.0, 2.0];
    let posterior = given(1.0, 1.0, 0.0).condition(&x, &y)?;
    assert_all_close(&posterior.sample(&x, 1, &mut rng())?, &y, 1e-6);
    Ok(())
}

#[test]
fn scores_follow_their_definitions() -> Result<()> {
    let prediction = Prediction {
        mean: array![0.0, 1.0],
        variance: array![1.0, 4.0],
    };
    let scores = prediction.score(&[2.0, -2.0])?;
    assert_close(scores.rmse, 6.5_f64.sqrt(), 1e-15);
    assert_eq!((scores.mean_absolute_error, scores.coverage), (2.5, 0.5));
    let density = -0.25 * (4.0 + 2.25 + f64::ln(4.0)) - 0.5 * TAU.ln();
    assert_close(scores.log_predictive_density, density, 1e-15);
    let noisy = Observations::new(&[2.0, -2.0]).with_noise(&[1.0, 0.0]);
    assert_eq!(prediction.score(&noisy)?.coverage, 1.0);
    Ok(())
}

#[test]
fn no_points_and_no_draws_give_empty_answers() -> Result<()> {
    let x = scatter(0, 9, 2);
    let none = scatter(0, 0, 2);
    for mean in [Mean::Average, Mean::Linear, Mean::function(|x| x[1])] {
        let gp = automatic().with_mean(mean);
        let posterior = gp.condition(&x, &readings(&x))?;
        assert!(posterior.predict_observed(&none)?.mean.is_empty());
        assert_eq!(posterior.predict_joint_observed(&none)?.dimension(), 0);
        assert_eq!(posterior.log_predictive_density(&none, &[0.0; 0])?, 0.0);
        assert_eq!(posterior.sample(&none, 3, &mut rng())?.dim(), (3, 0));
        assert_eq!(posterior.sample(&x, 0, &mut rng())?.dim(), (0, 9));
        assert_eq!(gp.sample(&none, 3, &mut rng())?.dim(), (3, 0));
        assert_refused(posterior.predict(&none)?.score(&[0.0; 0]), &["empty"]);
    }
    Ok(())
}

#[test]
fn a_posterior_prints_its_formula_mean_and_likelihood() -> Result<()> {
    let posterior = given(1.5, 2.0, 0.5).condition(&[0.0], &[3.0])?;
    let text = posterior.to_string();
    let lines = Vec::from_iter(text.lines());
    let formula = "kernel: rbf(variance = 1.5, length_scale = 2) + noise(variance = 0.5)";
    assert_eq!(lines[..2], [formula, "mean: 3"]);
    assert_eq!(lines[3..], ["log marginal likelihood: -1.266"]);
    Ok(())
}

#[test]
fn an_empty_list_of_rows_has_an_empty_prediction_in_any_number_of_columns() -> Result<()> {
    let x = scatter(0, 5, 3);
    let posterior = automatic().condition(&x, &readings(&x))?;
    assert!(posterior.predict(&Vec::<Vec<f64>>::new())?.mean.is_empty());
    Ok(())
}

#[test]
fn the_mean_alone_is_that_of_predict_on_every_solver_and_after_updates() -> gaussproc::Result<()> {
    use gaussproc::kernel::{Matern32, Noise};
    use gaussproc::{GaussianProcess, Mean, Solver};

    let x = scatter(0, 60, 1);
    let new = scatter(60, 9, 1);
    let gp = GaussianProcess::new(Matern32::new() + Noise::new()).with_mean(Mean::Linear);
    for solver in [
        Solver::Dense,
        Solver::StateSpace,
        Solver::sparse(9),
        Solver::vecchia(5),
    ] {
        let mut posterior = gp
            .clone()
            .with_solver(solver)
            .condition(&x, &readings(&x))?;
        for _ in 0..2 {
            assert_all_close(
                &posterior.predict_mean(&new)?,
                &posterior.predict(&new)?.mean,
                1e-9,
            );
            posterior.add(&[2.5], &[3.0])?;
            posterior.remove(&[4])?;
        }
    }
    Ok(())
}
