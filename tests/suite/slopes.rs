//! Gradients of predictions by input.

use gaussproc::kernel::*;
use gaussproc::ndarray::{Array2, Axis, array};
use gaussproc::{GaussianProcess, Likelihood, Mean, Posterior, Result, Solver};

use crate::common::*;

/// Kernels that the state-space solver takes on one column.
pub fn systems() -> Vec<Term> {
    let drifting = Matern32::new().length_scale(2.0) * Cosine::new().period(1.7);
    let nested =
        (Matern12::new() + Constant::new()) * Matern52::new() * Oscillator::new().period(3.0);
    vec![
        Term::new(Matern12::new()),
        Term::new(Matern32::new()),
        Term::new(Matern52::new()),
        Term::new(Cosine::new().period(4.0) + Constant::new()),
        Term::new(Oscillator::new().period(3.0).quality(2.0)),
        Term::new(Oscillator::new().period(3.0).quality(0.2)),
        Term::new(drifting + Matern52::new().variance(0.3)),
        Term::new(nested),
        Periodic::new().period(2.2).on_columns([0]),
        RandomWalk::new().on_columns([0]),
        (DampedSlope::new() + Linear::new()).on_columns([0]),
        (IntegratedRandomWalk::new() * Matern12::new() + Matern32::new() * RandomWalk::new())
            .on_columns([0]),
        ChangePoint::new(Matern12::new() + Constant::new(), Matern52::new())
            .width(0.1)
            .on_columns([0]),
        (IntegratedRandomWalk::new() * Cosine::new().period(9.0) + RandomWalk::new())
            .on_columns([0]),
    ]
}

/// The other built-in kernels, on two columns.
pub fn others() -> Vec<Term> {
    let cycle = Periodic::new().period(2.5).length_scales([0.8, 1.6]);
    vec![
        Term::new(Rbf::new().length_scales([0.8, 2.0])),
        Term::new(RationalQuadratic::new().alpha(0.7)),
        Term::new(cycle),
        Term::new(
            Matern::new()
                .smoothness(3.2)
                .rotated()
                .length_scales([0.8, 2.0]),
        ),
        Term::new(Matern52::new().on_sphere()),
        Term::new(ChangePoint::new(Rbf::new(), Constant::new() + Matern52::new()).along(1)),
        Term::new(Linear::new().ard() + Matern52::new().on_columns([1])),
        Term::new(Linear::new().on_columns([1]) * (Rbf::new() + Linear::new().variance(0.1))),
    ]
}

pub fn noisy(kernel: &Term) -> GaussianProcess {
    GaussianProcess::new(kernel.clone() + Noise::new().variance(0.05))
}

/// `slopes` matches central differences of `value`, whose rows are independent.
#[track_caller]
pub fn assert_slopes(
    slopes: &Array2<f64>,
    x: &Array2<f64>,
    value: impl Fn(&Array2<f64>) -> Vec<f64>,
) {
    const STEP: f64 = 1e-6;
    assert_eq!(slopes.dim(), x.dim());
    for (c, found) in slopes.columns().into_iter().enumerate() {
        let [above, below] = [STEP, -STEP].map(|step| {
            let mut moved = x.clone();
            moved.column_mut(c).mapv_inplace(|x| x + step);
            value(&moved)
        });
        let expected = series(x.nrows(), |i| (above[i] - below[i]) / (2.0 * STEP));
        assert_all_close(
            found,
            &expected,
            1e-6 * expected.fold(1.0, |top, s| s.abs().max(top)),
        );
    }
}

#[track_caller]
fn assert_matches_differences(posterior: &Posterior, columns: usize) {
    let new = scatter(200, 19, columns) * 1.3 - 0.7;
    let found = posterior.predict_gradient(&new).unwrap();
    assert_slopes(&found.mean, &new, |x| {
        posterior.predict(x).unwrap().mean.to_vec()
    });
    assert_slopes(&found.variance, &new, |x| {
        posterior.predict(x).unwrap().variance.to_vec()
    });
}

#[test]
fn slopes_match_differences_for_every_kernel_solver_and_mean() -> Result<()> {
    let curved = Mean::function(|x| x.iter().map(|x| (0.7 * x).sin()).sum());
    let solvers = [
        Solver::StateSpace,
        Solver::Dense,
        Solver::vecchia(3),
        Solver::sparse(12),
    ];
    let cases = [
        (1, systems(), &solvers[..]),
        (2, [systems(), others()].concat(), &solvers[1..]),
    ];
    for (columns, kernels, solvers) in cases {
        let x = scatter(0, 60, columns);
        for (kernel, &solver) in kernels
            .iter()
            .flat_map(|k| solvers.iter().map(move |s| (k, s)))
        {
            for mean in [Mean::Average, Mean::Linear, curved.clone()] {
                let gp = noisy(kernel).with_solver(solver).with_mean(mean);
                assert_matches_differences(&gp.condition(&x, &readings(&x))?, columns);
            }
        }
    }
    Ok(())
}

#[test]
fn slopes_match_differences_for_classes_and_counts() -> Result<()> {
    let x = scatter(0, 40, 2);
    let y = readings(&x).mapv(|y| f64::from(y > 0.0));
    for likelihood in [Likelihood::Bernoulli, Likelihood::Poisson] {
        let gp = GaussianProcess::new(Matern52::new()).with_likelihood(likelihood);
        assert_matches_differences(&gp.with_mean(Mean::Linear).condition(&x, &y)?, 2);
    }
    Ok(())
}

/// Two outputs, numbered in the second column.
pub fn two_outputs(places: &Array2<f64>) -> Array2<f64> {
    Array2::from_shape_fn((places.nrows(), 2), |(i, c)| {
        [places[(i, 0)], (i % 2) as f64][c]
    })
}

#[test]
fn each_output_has_its_own_slopes_and_none_along_its_number() -> Result<()> {
    let x = two_outputs(&scatter(0, 30, 1));
    let places = scatter(50, 8, 1);
    for mean in [
        Mean::Linear,
        Mean::function(|x| x[0] * [1.0, -2.0][x[1] as usize]),
    ] {
        let gp = noisy(&Term::new(Coregional::new(2) * Rbf::new())).with_mean(mean);
        let posterior = gp.condition(&x, &readings(&x))?;
        let found = posterior.predict_gradient(&two_outputs(&places))?;
        let at = |x: &Array2<f64>| posterior.predict(&two_outputs(x)).unwrap();
        let along = |slopes: &Array2<f64>| slopes.select(Axis(1), &[0]);
        assert_slopes(&along(&found.mean), &places, |x| at(x).mean.to_vec());
        assert_slopes(&along(&found.variance), &places, |x| {
            at(x).variance.to_vec()
        });
        assert_all_close(found.mean.column(1), &[0.0; 8], 0.0);
    }
    Ok(())
}

#[test]
fn on_training_points_the_state_space_slopes_are_those_of_dense() -> Result<()> {
    let mut x = scatter(0, 72, 2);
    x[(5, 1)] = x[(9, 1)];
    for kernel in systems() {
        let gp = noisy(&kernel.on_columns([1])).with_mean(Mean::Constant);
        let slopes = |solver| {
            gp.clone()
                .with_solver(solver)
                .condition(&x, &readings(&x))?
                .predict_gradient(&x)
        };
        let found = slopes(Solver::StateSpace)?;
        let expected = slopes(Solver::Dense)?;
        assert_all_close(&found.mean, &expected.mean, 1e-9);
        assert_all_close(&found.variance, &expected.variance, 1e-9);
    }
    Ok(())
}

#[test]
fn many_points_get_the_slopes_that_each_gets_alone() -> Result<()> {
    let x = scatter(0, 30, 1);
    let new = scatter(100, 1100, 1);
    for solver in [
        Solver::Dense,
        Solver::StateSpace,
        Solver::vecchia(2),
        Solver::sparse(9),
    ] {
        let gp = noisy(&systems()[1])
            .with_solver(solver)
            .with_mean(Mean::Linear);
        let posterior = gp.condition(&x, &readings(&x))?;
        let all = posterior.predict_gradient(&new)?;
        let last = posterior.predict_gradient(&new.select(Axis(0), &[1099]))?;
        assert_all_close(all.mean.row(1099), &last.mean, 1e-10);
        assert_all_close(all.variance.row(1099), &last.variance, 1e-10);
        assert_eq!(posterior.predict_gradient(&[0.0; 0])?.mean.dim(), (0, 1));
    }
    Ok(())
}

#[test]
fn the_slope_of_a_mean_function_is_right_in_any_units() -> Result<()> {
    for (origin, unit) in [(0.0, 1e-9), (1.7e9, 1.0), (0.0, 1e12)] {
        let mean = Mean::function(move |x| ((x[0] - origin) / unit).sin());
        let x = grid(0.0, 6.0, 20) * unit + origin;
        let gp = GaussianProcess::new(Noise::new()).with_mean(mean);
        let found = gp
            .condition(&x, &series(20, noise))?
            .predict_gradient(&[origin + unit])?;
        assert_close(found.mean[(0, 0)] * unit, 1.0_f64.cos(), 1e-6);
    }
    Ok(())
}

#[test]
fn slopes_need_input_gradients_and_the_right_columns() -> Result<()> {
    let (x, y) = sine();
    let brownian = Function::new("brownian", |a, b, _| a[0].min(b[0]));
    let posterior = GaussianProcess::new(brownian + Noise::new()).condition(&x, &y)?;
    assert_refused(posterior.predict_gradient(&[1.0]), &["brownian", "Profile"]);
    let posterior = automatic().condition(&x, &y)?;
    assert_refused(
        posterior.predict_gradient(&array![[1.0, 2.0]]),
        &["columns"],
    );
    Ok(())
}
