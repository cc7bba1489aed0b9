//! Means and known noise, against closed forms and limits.

use gaussproc::kernel::{Constant, Linear, Matern32, Noise, Rbf};
use gaussproc::ndarray::{Array2, array, s};
use gaussproc::{GaussianProcess, Mean, Observations, Param, Result};

use crate::common::*;

#[test]
fn a_constant_mean_is_the_weighted_average_with_its_uncertainty() -> Result<()> {
    // Independent rows of variance 1, 2 and 4 have the weights 4/7, 2/7 and 1/7.
    let y = Observations::new(&[7.0, 14.0, 28.0]).with_noise(&[0.0, 1.0, 3.0]);
    let gp = given(0.5, 1.0, 0.5).with_mean(Mean::Constant);
    let posterior = gp.condition(&[0.0, 100.0, 200.0], &y)?;
    let far = posterior.predict(&[1e6])?;
    assert_close(posterior.coefficients()?.mean()[0], 12.0, 1e-13);
    assert_close(far.mean[0], 12.0, 1e-13);
    assert_close(far.variance[0], 0.5 + 4.0 / 7.0, 1e-14);
    let squares = 25.0 + 4.0 / 2.0 + 256.0 / 4.0;
    let likelihood = -0.5 * (squares + f64::ln(8.0) + 3.0 * std::f64::consts::TAU.ln());
    assert_close(posterior.log_marginal_likelihood(), likelihood, 1e-12);
    Ok(())
}

#[test]
fn estimated_means_are_the_limit_of_vague_kernels() -> Result<()> {
    let x = scatter(0, 25, 2);
    let new = scatter(50, 6, 2) * 2.0;
    let y = readings(&x) + 3.0 * &x.column(1);
    for (mean, slopes) in [(Mean::Constant, 0.0), (Mean::Linear, 1e7)] {
        let vague = Rbf::new().variance(1.0).length_scale(1.5)
            + Noise::new().variance(0.1)
            + Constant::new().variance(1e7)
            + Linear::new().variance(slopes);
        let expected = GaussianProcess::new(vague).condition(&x, &y)?;
        let found = given(1.0, 1.5, 0.1).with_mean(mean).condition(&x, &y)?;
        assert_same_prediction(&found.predict(&new)?, &expected.predict(&new)?, 1e-5);
        let joint = [found.predict_joint(&new)?, expected.predict_joint(&new)?];
        assert_all_close(joint[0].covariance(), joint[1].covariance(), 1e-5);
    }
    Ok(())
}

#[test]
fn a_linear_mean_under_white_noise_is_least_squares_on_timestamps() -> Result<()> {
    let gp = GaussianProcess::new(Noise::new().variance(2.0)).with_mean(Mean::Linear);
    let time = |hours: f64| 1.7e12 + 3.6e6 * hours;
    let posterior = gp.condition(&[-1.0, 0.0, 1.0].map(time), &[1.0, 5.0, 3.0])?;
    let prediction = posterior.predict(&[time(4.0)])?;
    assert_close(prediction.mean[0], 3.0 + 4.0, 1e-12);
    assert_close(
        prediction.variance[0],
        2.0 * (1.0 / 3.0 + 16.0 / 2.0),
        1e-12,
    );
    let coefficients = posterior.coefficients()?.mean().to_vec();
    let (&intercept, slopes) = coefficients.split_first().unwrap();
    assert_close(slopes[0] * 3.6e6, 1.0, 1e-12);
    assert_close(intercept + slopes[0] * time(0.0), 3.0, 1e-8);
    Ok(())
}

#[test]
fn constant_and_collinear_columns_add_nothing_to_a_linear_mean() -> Result<()> {
    let (x, y) = sine();
    let wide = Array2::from_shape_fn((30, 3), |(i, c)| [x[i], 0.1, 1.7e9 - 0.3 * x[i]][c]);
    let kernel = Rbf::new().on_columns([0]) + Noise::new();
    let gp = GaussianProcess::new(kernel).with_mean(Mean::Linear);
    let found = gp.condition(&wide, &y)?;
    let expected = gp.condition(&x, &y)?;
    assert_same_prediction(&found.predict(&wide)?, &expected.predict(&x)?, 1e-10);
    assert_eq!(found.coefficients()?.mean().to_vec()[2..], [0.0; 2]);
    Ok(())
}

#[test]
fn a_linear_mean_needs_enough_rows() -> Result<()> {
    let gp = given(1.0, 1.0, 0.1).with_mean(Mean::Linear);
    assert_refused(gp.condition(&scatter(0, 2, 3), &[1.0, 2.0]), &["too few"]);
    let line = gp.condition(&[0.0, 1.0], &[1.0, 2.0])?;
    assert_close(line.predict(&[5.0])?.mean[0], 6.0, 1e-12);
    assert_refused(line.leave_one_out(), &["without row 0"]);
    Ok(())
}

#[test]
fn a_mean_function_is_subtracted_and_added_back() -> Result<()> {
    let x = scatter(0, 20, 2);
    let new = scatter(50, 5, 2);
    let known = |x: &Array2<f64>| x.column(0).pow2() - x.column(1);
    let gp = automatic().with_mean(Mean::function(|x| x[0] * x[0] - x[1]));
    let found = gp.condition(&x, &(readings(&x) + known(&x)))?;
    let plain = (automatic().with_mean(Mean::Zero)).condition(&x, &readings(&x))?;
    let mut expected = plain.predict(&new)?;
    expected.mean += &known(&new);
    assert_same_prediction(&found.predict(&new)?, &expected, 1e-11);
    assert_all_close(gp.prior(&new)?.mean(), &known(&new), 1e-14);
    Ok(())
}

#[test]
fn known_noise_adds_to_the_noise_term_on_training_rows_only() -> Result<()> {
    let y = Observations::new(&[6.0, 6.0]).with_noise(&[0.0, 3.0]);
    let x = [0.0, 100.0];
    let gp = given(2.0, 1.0, 1.0).with_mean(Mean::Zero);
    let observed = gp.condition(&x, &y)?.predict_observed(&x)?;
    assert_all_close(&observed.mean, &[4.0, 2.0], 1e-14);
    assert_all_close(&observed.variance, &(array![5.0, 7.0] / 3.0), 1e-14);
    Ok(())
}

#[test]
fn learnt_noise_is_what_known_noise_leaves_unexplained() -> Result<()> {
    let x = series(50, |i| i as f64);
    let y = series(50, noise);
    let known = Observations::new(&y).with_noise(&[0.1; 50]);
    let posterior = GaussianProcess::new(Noise::new()).fit_with(&x, &known, plain())?;
    let learnt = posterior.parameter("noise.variance")?;
    assert_close(learnt, y.var(1.0) - 0.1, 1e-4);
    Ok(())
}

#[test]
fn noise_times_a_kernel_has_that_kernels_variance() -> Result<()> {
    let (x, y) = sine();
    let signal = Rbf::new().variance(1.0).length_scale(5.0);
    let growing = Noise::new().variance(0.01) * Linear::new().variance(Param::auto()).centre(-1.0);
    let found = GaussianProcess::new(signal.clone() + growing).condition(&x, &y)?;
    let variances = 0.01 * (&x + 1.0).pow2();
    let known = Observations::new(&y).with_noise(&variances);
    let mut expected = (GaussianProcess::new(signal).condition(&x, &known)?).predict(&x)?;
    assert_same_prediction(&found.predict(&x)?, &expected, 1e-12);
    expected.variance += &variances;
    assert_same_prediction(&found.predict_observed(&x)?, &expected, 1e-12);
    Ok(())
}

#[test]
fn a_row_with_huge_known_noise_is_as_good_as_absent() -> Result<()> {
    let (x, y) = sine();
    let gp = given(1.0, 5.0, 0.01).with_mean(Mean::Zero);
    let expected = gp.condition(&x.slice(s![1..]), &y.slice(s![1..]))?;
    for huge in [1e20, 1e200] {
        let known = series(30, |i| huge * f64::from(i == 0));
        let found = gp.condition(&x, &Observations::new(&y).with_noise(&known))?;
        assert_same_prediction(&found.predict(&x)?, &expected.predict(&x)?, 1e-12);
    }
    Ok(())
}

#[test]
fn a_basis_is_a_linear_mean_on_its_functions() -> Result<()> {
    let (t, y) = sine();
    let t = Vec::from_iter(t.iter().copied());
    let functions: [fn(&[f64]) -> f64; 2] = [|x| x[0].cos(), |x| x[0] * x[0]];
    let beside = |t: &[f64]| Vec::from_iter(t.iter().map(|&t| [t, t.cos(), t * t]));
    let kernel = Matern32::new()
        .variance(0.5)
        .length_scale(1.0)
        .on_columns([0]);
    let gp = GaussianProcess::new(kernel + Noise::new().variance(0.01));
    let found = gp
        .clone()
        .with_mean(Mean::basis(functions))
        .condition(&t, &y)?;
    let expected = gp
        .with_mean(Mean::linear_on([1, 2]))
        .condition(&beside(&t), &y)?;
    let new = [-1.0, 2.2, 20.0];
    assert_same_prediction(
        &found.predict(&new)?,
        &expected.predict(&beside(&new))?,
        1e-8,
    );
    assert_close(
        found.log_marginal_likelihood(),
        expected.log_marginal_likelihood(),
        1e-8,
    );
    let slope = (found.predict_mean(&[2.2001])?[0] - found.predict_mean(&[2.1999])?[0]) / 2e-4;
    assert_close(found.predict_slope(&[2.2])?.mean[(0, 0)], slope, 1e-5);
    Ok(())
}
