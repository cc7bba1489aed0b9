//! Draws from the posterior that can be evaluated anywhere.

use gaussproc::kernel::*;
use gaussproc::ndarray::{Array2, Axis, array, concatenate};
use gaussproc::{
    FunctionDraw, GaussianProcess, Likelihood, Mean, Observations, Posterior, Result, Solver,
};

use crate::common::*;
use crate::slopes::{assert_slopes, noisy, others, systems, two_outputs};

const SOLVERS: [Solver; 4] = [
    Solver::Dense,
    Solver::StateSpace,
    Solver::vecchia(1),
    Solver::sparse(4),
];

#[track_caller]
pub fn assert_moments(posterior: &Posterior, x: &Array2<f64>, features: usize) {
    assert_moments_of(2000, posterior, x, features);
}

/// Every mean and covariance of the `draws` is within five standard errors of the posterior's. A
/// covariance's squared error is that of normal draws, and half again for the tails of few
/// features.
#[track_caller]
fn assert_moments_of(draws: usize, posterior: &Posterior, x: &Array2<f64>, features: usize) {
    let joint = posterior.predict_joint(x).unwrap();
    let mut rng = rng();
    let mut errors = Array2::zeros((draws, x.nrows()));
    for mut row in errors.rows_mut() {
        let draw = posterior.sample_function_with(features, &mut rng).unwrap();
        row.assign(&(draw.evaluate(x).unwrap() - joint.mean()));
    }
    let k = joint.covariance();
    let count = draws as f64;
    for ((i, j), &expected) in k.indexed_iter() {
        assert_close(
            errors.column(i).sum() / count,
            0.0,
            5.0 * (k[(i, i)] / count).sqrt(),
        );
        let error = (1.5 * (k[(i, i)] * k[(j, j)] + expected * expected) / count).sqrt();
        assert_close(
            errors.column(i).dot(&errors.column(j)) / count,
            expected,
            5.0 * error,
        );
    }
}

/// Three points among the data, and four close together far from them.
fn near_and_far(columns: usize) -> Array2<f64> {
    concatenate![
        Axis(0),
        scatter(40, 3, columns),
        scatter(50, 4, columns) * 0.4 + 30.0
    ]
}

#[test]
fn draws_have_the_posterior_moments_for_every_kernel() -> Result<()> {
    let x = scatter(0, 8, 2);
    for kernel in [systems(), others()].concat() {
        assert_moments(
            &noisy(&kernel).condition(&x, &readings(&x))?,
            &near_and_far(2),
            32,
        );
    }
    Ok(())
}

#[test]
#[ignore = "slow"]
fn many_draws_have_the_posterior_moments_to_a_few_per_cent() -> Result<()> {
    let x = scatter(0, 3, 2);
    for kernel in [systems(), others()].concat() {
        let posterior = noisy(&kernel).condition(&x, &readings(&x))?;
        assert_moments_of(60_000, &posterior, &near_and_far(2), 32);
    }
    Ok(())
}

#[test]
fn draws_have_the_moments_of_every_solver_with_a_trend_and_known_noise() -> Result<()> {
    let x = scatter(0, 26, 1);
    let y = Observations::new(&readings(&x)).with_noise(&series(26, |i| (i % 3) as f64));
    for solver in SOLVERS {
        let gp = noisy(&systems()[1])
            .with_solver(solver)
            .with_mean(Mean::Linear);
        assert_moments(&gp.condition(&x, &y)?, &near_and_far(1), 32);
    }
    Ok(())
}

#[test]
fn draws_have_the_moments_of_classes_and_counts() -> Result<()> {
    let x = scatter(0, 12, 1);
    let y = x.column(0).mapv(|x| f64::from(x > 2.0));
    for likelihood in [Likelihood::Bernoulli, Likelihood::Poisson] {
        let gp = GaussianProcess::new(Rbf::new()).with_likelihood(likelihood);
        assert_moments(
            &gp.with_mean(Mean::Linear).condition(&x, &y)?,
            &near_and_far(1),
            32,
        );
    }
    Ok(())
}

#[test]
fn draws_have_the_moments_of_several_outputs() -> Result<()> {
    let x = two_outputs(&scatter(0, 12, 1));
    let kernel = Coregional::new(2) * Matern32::new() + Noise::new();
    let posterior = GaussianProcess::new(kernel)
        .with_mean(Mean::Constant)
        .fit(&x, &readings(&x))?;
    assert_moments(&posterior, &two_outputs(&near_and_far(1)), 32);
    Ok(())
}

#[test]
fn draws_keep_the_little_variance_between_exact_timestamps() -> Result<()> {
    let x = grid(0.0, 4.0, 17);
    let new = array![[0.1], [1.9], [2.1], [60.0]];
    let smooth = Term::new(Rbf::new().length_scale(0.4));
    for kernel in [smooth, Term::new(Matern52::new().length_scale(2.0))] {
        let posterior = GaussianProcess::new(kernel).condition(&(&x + 1.7e12), &x.sin())?;
        assert!(posterior.predict(&[1.7e12 + 2.1])?.variance[0] < 1e-4);
        assert_moments(&posterior, &(&new + 1.7e12), 256);
    }
    Ok(())
}

#[test]
fn the_gradient_of_a_draw_matches_differences() -> Result<()> {
    let planar = others()
        .into_iter()
        .map(|kernel| (kernel, Solver::Dense, 2));
    let linear = SOLVERS.map(|solver| (Term::new(Matern52::new()), solver, 1));
    for (kernel, solver, columns) in planar.chain(linear) {
        let x = scatter(0, 30, columns);
        let new = near_and_far(columns);
        let gp = noisy(&kernel).with_solver(solver).with_mean(Mean::Linear);
        let draw = gp
            .condition(&x, &readings(&x))?
            .sample_function(&mut rng())?;
        assert_slopes(&draw.gradient(&new)?, &new, |x| {
            draw.evaluate(x).unwrap().to_vec()
        });
    }
    Ok(())
}

#[test]
fn a_draw_is_one_function_however_it_is_asked() -> Result<()> {
    let (x, y) = sine();
    let new = grid(-5.0, 40.0, 3000);
    for solver in SOLVERS {
        let gp = noisy(&systems()[6]).with_solver(solver);
        let draw: FunctionDraw = gp.condition(&x, &y)?.sample_function_with(50, &mut rng())?;
        let all = draw.evaluate(&new)?;
        let copy = draw.clone();
        let last = new[2999];
        let alone = std::thread::spawn(move || copy.evaluate(&[last]))
            .join()
            .unwrap()?;
        assert_close(alone[0], all[2999], 1e-12);
        assert_eq!(draw.evaluate(&[0.0; 0])?.len(), 0);
    }
    Ok(())
}

#[test]
fn draws_refuse_unknown_kernels_and_bad_arguments() -> Result<()> {
    let (x, y) = sine();
    let brownian = Function::new("brownian", |a, b, _| a[0].min(b[0]));
    let posterior = GaussianProcess::new(brownian + Noise::new()).condition(&x, &y)?;
    assert_refused(
        posterior.sample_function(&mut rng()),
        &["brownian", "`sample`"],
    );
    let posterior = automatic().condition(&x, &y)?;
    assert_refused(posterior.sample_function_with(0, &mut rng()), &["features"]);
    assert_refused(
        posterior.sample_function_with(usize::MAX, &mut rng()),
        &["memory limit"],
    );
    let draw = posterior.sample_function(&mut rng())?;
    assert_refused(draw.evaluate(&[f64::NAN]), &["row 0"]);
    assert_refused(draw.gradient(&[[1.0, 2.0]]), &["columns"]);
    Ok(())
}
