//! The sparse solver, against the dense one and against its own definition.

use std::ops::ControlFlow;

use gaussproc::kernel::{Function, Linear, Matern12, Matern52, Noise, Periodic, Rbf};
use gaussproc::ndarray::{Array2, Axis, s};
use gaussproc::optim::Stop;
use gaussproc::{GaussianProcess, Mean, Observations, Result, Solver};

use crate::common::*;

fn sparse(gp: &GaussianProcess, inducing: usize) -> GaussianProcess {
    gp.clone().with_solver(Solver::sparse(inducing))
}

/// Rough, smooth to the point of singularity, of low rank, and with noise that varies.
fn models() -> Vec<GaussianProcess> {
    let noise = || Noise::new().variance(0.05);
    let varying = Noise::new().variance(0.01) * Linear::new();
    let cycle = Periodic::new().period(3.0).on_columns([0]);
    vec![
        GaussianProcess::new(Matern12::new().ard() + noise()),
        given(1.5, 1.0, 0.05).with_mean(Mean::Linear),
        given(1.5, 20.0, 0.05).with_mean(Mean::Constant),
        GaussianProcess::new(Linear::new() + noise()),
        GaussianProcess::new(Matern52::new() * cycle + Linear::new() + noise() + varying),
    ]
}

fn slopes(gp: &GaussianProcess, x: &Array2<f64>, y: &Observations) -> Result<Vec<f64>> {
    let mut objective = gp.objective(x, y)?;
    let theta = objective.initial();
    let mut gradient = objective.initial();
    objective.value_and_gradient(&theta, &mut gradient)?;
    Ok(gradient)
}

#[test]
fn with_every_point_inducing_it_equals_the_dense_solver() -> Result<()> {
    let mut x = scatter(0, 120, 2);
    let new = scatter(500, 15, 2);
    let replicate = x.row(3).to_owned();
    x.row_mut(77).assign(&replicate);
    let known = series(120, |i| 0.01 * (i % 3) as f64);
    let y = Observations::new(&readings(&x)).with_noise(&known);
    for (dense, count) in models().iter().zip([120, 121, 500, usize::MAX, 120]) {
        let gp = sparse(dense, count);
        let found = gp.condition(&x, &y)?;
        let expected = dense.condition(&x, &y)?;
        assert_same_posterior(&found, &expected, &new, 1e-8);
        assert_same_prediction(&found.leave_one_out()?, &expected.leave_one_out()?, 1e-8);
        let joint = [found.predict_joint(&new)?, expected.predict_joint(&new)?];
        assert_all_close(joint[0].covariance(), joint[1].covariance(), 1e-8);
        let expected = slopes(dense, &x, &y)?;
        let size = expected.iter().fold(1.0, |top, g| g.abs().max(top));
        assert_all_close(&slopes(&gp, &x, &y)?, &expected, 1e-8 * size);
    }
    Ok(())
}

#[test]
fn it_equals_the_dense_solver_on_many_replicates_of_its_points() -> Result<()> {
    let rows = Vec::from_iter((0..650).map(|i| i % 130));
    let x = scatter(0, 130, 3).select(Axis(0), &rows);
    let y = Observations::new(&readings(&x));
    // K(Z, Z) is well conditioned on the first scale, and singular on the second.
    for length_scale in [0.7, 9.0] {
        let dense = given(1.0, length_scale, 0.05).with_mean(Mean::Constant);
        let gp = sparse(&dense, 130);
        let found = gp.condition(&x, &y)?;
        let expected = dense.condition(&x, &y)?;
        assert_same_posterior(&found, &expected, &scatter(500, 15, 3), 1e-8);
        assert_all_close(&slopes(&gp, &x, &y)?, &slopes(&dense, &x, &y)?, 1e-6);
    }
    Ok(())
}

#[test]
fn the_gradient_stays_accurate_with_very_little_noise() -> Result<()> {
    let x = scatter(0, 150, 2);
    let y = Observations::new(&x.sin().sum_axis(Axis(1)));
    let dense = given(1.0, 2.0, 1e-6);
    let found = slopes(&sparse(&dense, 150), &x, &y)?;
    assert_all_close(&found, &slopes(&dense, &x, &y)?, 1e-4);
    Ok(())
}

#[test]
fn the_gradient_matches_finite_differences_across_shards() -> Result<()> {
    let x = scatter(0, 2700, 2);
    for gp in models() {
        assert_gradient_is_right_over(2e-3, &mut sparse(&gp, 12).objective(&x, &readings(&x))?);
    }
    Ok(())
}

#[test]
fn one_inducing_point_gives_the_bound_in_closed_form() -> Result<()> {
    let (x, y) = sine();
    let noise = 0.3;
    let gp = sparse(&given(1.0, 9.0, noise), 1).with_mean(Mean::Zero);
    let posterior = gp.condition(&x, &y)?;
    let z = posterior.inducing_points().unwrap()[(0, 0)];
    let v = (-0.5 * ((&x - z) / 9.0).pow2()).exp();
    let quadratic = (y.dot(&y) - v.dot(&y).powi(2) / (noise + v.dot(&v))) / noise;
    let log_determinant = 30.0 * (std::f64::consts::TAU * noise).ln() + (v.dot(&v) / noise).ln_1p();
    let expected = -0.5 * (quadratic + log_determinant + (30.0 - v.dot(&v)) / noise);
    assert_close(posterior.log_marginal_likelihood(), expected, 1e-9);
    Ok(())
}

#[test]
fn more_points_raise_the_bound_towards_the_exact_likelihood() -> Result<()> {
    let x = scatter(0, 300, 2);
    let dense = given(1.0, 1.5, 0.05);
    let likelihood = |gp: &GaussianProcess| {
        (gp.condition(&x, &readings(&x))).map(|posterior| posterior.log_marginal_likelihood())
    };
    let mut values = Vec::new();
    for count in [3, 10, 30, 80] {
        values.push(likelihood(&sparse(&dense, count))?);
    }
    values.push(likelihood(&dense)?);
    assert!(values.is_sorted(), "{values:?}");
    assert_close(values[3], values[4], 1e-2);
    Ok(())
}

#[test]
fn the_points_depend_on_neither_units_nor_order() -> Result<()> {
    let x = scatter(0, 3000, 3);
    let y = readings(&x);
    let gp = sparse(&automatic(), 40);
    let points = gp.condition(&x, &y)?.inducing_points().unwrap();
    let other = gp.condition(
        &(1e6 * &x.slice(s![..;-1, ..])),
        &(1e-3 * &y.slice(s![..;-1])),
    )?;
    assert_all_close(&(other.inducing_points().unwrap() / 1e6), &points, 1e-12);
    Ok(())
}

#[test]
fn leaving_a_row_out_matches_conditioning_without_it() -> Result<()> {
    let x = scatter(0, 60, 2);
    let y = readings(&x);
    let gp = sparse(&given(1.0, 1.5, 0.05), 6);
    let gp = gp.with_mean(Mean::Linear);
    let all = gp.condition(&x, &y)?.leave_one_out()?;
    // Huge known noise removes a row and keeps the inducing points.
    for row in [0, 17, 59] {
        let known = series(60, |i| if i == row { 1e14 } else { 0.0 });
        let without = gp.condition(&x, &Observations::new(&y).with_noise(&known))?;
        let expected = without.predict_observed(&x.slice(s![row..=row, ..]))?;
        assert_close(all.mean[row], expected.mean[0], 1e-9);
        assert_close(all.variance[row], expected.variance[0], 1e-9);
    }
    Ok(())
}

#[test]
fn a_fit_moves_the_points_and_says_that_it_has_a_bound() -> Result<()> {
    let x = scatter(0, 250, 3);
    let mut y = readings(&x);
    y -= &x.column(2).sin();
    let gp = GaussianProcess::new(Rbf::new().ard().on_columns([0, 1]) + Noise::new());
    let gp = sparse(&gp, 10);
    let fitted = gp.fit_with(&x, &y, plain())?;
    let chosen = gp.with_values(fitted.parameters()).condition(&x, &y)?;
    assert!(fitted.log_marginal_likelihood() > chosen.log_marginal_likelihood() + 5.0);
    let points = fitted.inducing_points().unwrap();
    let is_from_data = |c: usize| (points.column(c).iter()).all(|z| x.iter().any(|x| x == z));
    assert!(!is_from_data(0) && is_from_data(2));

    let report = fitted.report().unwrap();
    let last = report.history.last().unwrap().objective;
    assert_close(last, fitted.log_marginal_likelihood(), 1e-6);
    assert!(report.lower_bound && report.to_string().contains("lower bound"));
    assert!(chosen.to_string().contains("lower bound"));
    assert_eq!(fitted.solver(), Solver::sparse(10));
    Ok(())
}

#[test]
fn a_kernel_without_gradients_by_input_keeps_points_of_the_data() -> Result<()> {
    let (x, y) = sine();
    let bell = Function::new("bell", |a, b, _| (-(a[0] - b[0]).powi(2) / 72.0).exp());
    let fitted = sparse(&GaussianProcess::new(bell + Noise::new()), 9).fit(&x, &y)?;
    let points = fitted.inducing_points().unwrap();
    assert!(points.iter().all(|z| x.iter().any(|x| x == z)));
    assert!(rmse(&fitted.predict(&x)?.mean, &(&x / 4.0).sin()) < 0.05);
    Ok(())
}

#[test]
fn the_answers_do_not_depend_on_the_number_of_threads() -> Result<()> {
    let x = scatter(0, 9000, 2);
    let y = Observations::new(&readings(&x));
    let gp = sparse(&automatic(), 20);
    let [one, three] = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
        pool.unwrap().install(|| slopes(&gp, &x, &y))
    });
    let one = one?;
    let three = three?;
    let size = one.iter().fold(1.0, |top, g| g.abs().max(top));
    assert_all_close(&one, &three, 1e-12 * size);
    Ok(())
}

#[test]
fn an_observer_can_end_the_learning_of_the_points() -> Result<()> {
    let x = scatter(0, 100, 2);
    let y = readings(&x);
    let gp = sparse(&automatic(), 8);
    let history = gp
        .fit_with(&x, &y, plain())?
        .report()
        .unwrap()
        .history
        .clone();
    let last_run = history.last().unwrap().run;
    let options = plain().observer(|step| match (step.run, step.iteration) {
        (run, 3) if run == last_run => ControlFlow::Break(()),
        _ => ControlFlow::Continue(()),
    });
    let posterior = gp.fit_with(&x, &y, options)?;
    let report = posterior.report().unwrap();
    assert_eq!(report.stop, Stop::Observer);
    let last = report.history.last().unwrap().objective;
    assert_close(posterior.log_marginal_likelihood(), last, 1e-6);
    Ok(())
}

#[test]
fn what_cannot_work_is_refused_with_a_remedy() {
    let (x, y) = sine();
    let exact = sparse(&GaussianProcess::new(Rbf::new()), 5);
    assert_refused(exact.fit(&x, &y), &["noise", "Solver::Dense"]);
    assert_refused(exact.condition(&x, &y), &["noise", "Solver::Dense"]);
    assert_refused(sparse(&automatic(), 0).fit(&x, &y), &["at least one"]);
    let tight = sparse(&automatic(), 20).with_memory_limit(10_000);
    assert_refused(tight.condition(&x, &y), &["fewer inducing points"]);
}

#[test]
#[ignore = "reads GAUSSPROC_DATA, and takes a minute or more"]
fn kin40k_is_predicted_from_512_points() -> Result<()> {
    let train = read_table("kin40k_train.csv");
    let test = read_table("kin40k_test.csv");
    let gp = sparse(&GaussianProcess::new(Rbf::new().ard() + Noise::new()), 512);
    let posterior = gp.fit(&train.slice(s![.., ..8]), &train.column(8))?;
    let mean = posterior.predict(&test.slice(s![.., ..8]))?.mean;
    let error = rmse(&mean, &test.column(8).to_owned());
    println!("{posterior}\nRMSE {error}");
    assert!(error <= 0.29, "{error}");
    Ok(())
}
