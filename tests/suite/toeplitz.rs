//! Levinson's recursion, against the dense solver.

use gaussproc::kernel::*;
use gaussproc::ndarray::array;
use gaussproc::{GaussianProcess, Likelihood, Mean, Observations, Result, Solver, Transform};

use crate::common::*;

fn kernels() -> Vec<Term> {
    vec![
        Term::new(Rbf::new().length_scale(0.7)),
        Term::new(RationalQuadratic::new() + Constant::new()),
        Term::new(Harmonics::new(5).period(1.7) * Matern12::new()),
        Term::new(RandomWalk::new() + Linear::new() + DampedSlope::new()),
    ]
}

#[test]
fn every_answer_is_the_dense_solvers() -> Result<()> {
    let new = array![[-0.4], [2.05], [9.0]];
    for (kernel, rows) in kernels().into_iter().zip([3, 64, 65, 131]) {
        let t = grid(0.5, 8.0, rows);
        let y = series(rows, |i| 3.0 + t[i].sin() + 0.2 * noise(i));
        for (mean, transform) in [
            (Mean::Average, Transform::Identity),
            (Mean::Constant, Transform::BoxCox),
        ] {
            let gp = GaussianProcess::new(kernel.clone() + Noise::new())
                .with_mean(mean)
                .with_transform(transform);
            let both =
                [Solver::Toeplitz, Solver::Dense].map(|solver| gp.clone().with_solver(solver));
            let found = both[0].condition(&t, &y)?;
            let expected = both[1].condition(&t, &y)?;
            assert_eq!(found.solver(), Solver::Toeplitz);
            assert_same_posterior(&found, &expected, &new, 1e-7);
            assert_same_prediction(&found.leave_one_out()?, &expected.leave_one_out()?, 1e-7);
            assert_all_close(
                &found.predict_mean(&new)?,
                &expected.predict_mean(&new)?,
                1e-7,
            );
            let joint = found.predict_joint(&new)?;
            assert_all_close(
                joint.covariance(),
                expected.predict_joint(&new)?.covariance(),
                1e-7,
            );

            let [found, expected] = both.map(|gp| {
                let mut objective = gp.objective(&t, &y)?;
                let theta = objective.initial();
                let mut gradient = theta.clone();
                objective
                    .value_and_gradient(&theta, &mut gradient)
                    .map(|_| gradient)
            });
            assert_all_close(&found?, &expected?, 1e-6);
        }
    }
    Ok(())
}

#[test]
fn gradients_by_input_and_draws_are_the_dense_solvers() -> Result<()> {
    let t = grid(0.0, 6.0, 40);
    let y = series(40, |i| t[i].sin() + 0.2 * noise(i));
    let new = [1.1, 6.5];
    let gp = GaussianProcess::new(Rbf::new() + Noise::new());
    let found = gp.clone().with_solver(Solver::Toeplitz).condition(&t, &y)?;
    let expected = gp.with_solver(Solver::Dense).condition(&t, &y)?;
    let [slopes, exact] = [&found, &expected].map(|own| own.predict_gradient(&new).unwrap());
    assert_all_close(&slopes.mean, &exact.mean, 1e-8);
    assert_all_close(&slopes.variance, &exact.variance, 1e-8);
    let [draw, exact] = [&found, &expected].map(|own| own.sample_function(&mut rng()).unwrap());
    assert_all_close(&draw.evaluate(&new)?, &exact.evaluate(&new)?, 1e-7);
    Ok(())
}

#[test]
fn what_is_not_toeplitz_is_refused() {
    let t = grid(0.0, 6.0, 20);
    let y = t.sin();
    let on = |kernel: Term| GaussianProcess::new(kernel).with_solver(Solver::Toeplitz);
    let gp = on(Term::new(Rbf::new() + Noise::new()));
    assert_refused(gp.condition(&t.pow2(), &y), &["even steps", "Solver::Auto"]);
    let uneven = Observations::new(&y).with_noise(&t);
    assert_refused(gp.condition(&t, &uneven), &["same noise"]);
    let labels = y.mapv(|y| f64::from(y > 0.0));
    assert_refused(
        gp.with_likelihood(Likelihood::Bernoulli)
            .condition(&t, &labels),
        &["Gaussian"],
    );
    let growing = on(Term::new(IntegratedRandomWalk::new() + Noise::new()));
    assert_refused(growing.condition(&t, &y), &["alike at all times"]);
}
