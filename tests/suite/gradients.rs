//! Gradients as observations, and the posterior of a slope.

use gaussproc::kernel::*;
use gaussproc::ndarray::{Array1, Array2, ArrayView1, Axis, array, concatenate};
use gaussproc::rand::{RngExt, SeedableRng, rngs::StdRng};
use gaussproc::{
    GaussianProcess, Mean, MultivariateNormal, Observations, Param, Result, SlopePrediction, Solver,
};

use crate::common::*;
use crate::function_draws::assert_moments;
use crate::slopes::{assert_slopes, noisy, others};

fn smooth() -> Vec<Term> {
    let more = [
        Term::new(Matern32::new().ard()),
        Term::new(Oscillator::new().quality(2.0) + Cosine::new()),
        Term::new(IntegratedRandomWalk::new().on_columns([0]) + Matern52::new()),
    ];
    [others(), more.into()].concat()
}

fn with_slopes(x: &Array2<f64>) -> Observations {
    Observations::new(&readings(x)).with_gradients(&x.cos())
}

/// The distribution of the values at `x` and of their central differences along each column.
fn differenced(
    joint: impl Fn(&Array2<f64>) -> Result<MultivariateNormal>,
    x: &Array2<f64>,
) -> Result<Array2<f64>> {
    const STEP: f64 = 1e-4;
    let n = x.nrows();
    let moved = |by: Array1<f64>| x + &(by * STEP);
    let all = concatenate![
        Axis(0),
        *x,
        moved(array![1.0, 0.0]),
        moved(array![-1.0, 0.0]),
        moved(array![0.0, 1.0]),
        moved(array![0.0, -1.0])
    ];
    let weights = [
        [2.0 * STEP, 0.0, 0.0, 0.0, 0.0],
        [0.0, 1.0, -1.0, 0.0, 0.0],
        [0.0, 0.0, 0.0, 1.0, -1.0],
    ];
    let map = Array2::from_shape_fn((3 * n, 5 * n), |(i, j)| {
        f64::from(i % n == j % n) * weights[i / n][j / n] / (2.0 * STEP)
    });
    Ok(map.dot(&joint(&all)?.covariance()).dot(&map.t()))
}

#[test]
fn the_likelihood_is_that_of_central_differences_and_its_gradient_is_right() -> Result<()> {
    let x = scatter(0, 7, 2);
    for kernel in smooth() {
        println!("{kernel:?}");
        let gp = noisy(&kernel).with_mean(Mean::Zero);
        let own = [
            ("gradient_noise.variance[0]", 0.3),
            ("gradient_noise.variance[1]", 0.7),
        ];
        let posterior = gp
            .clone()
            .with_values(own)
            .condition(&x, &with_slopes(&x))?;
        let values = posterior
            .parameters()
            .into_iter()
            .filter(|(name, _)| !name.starts_with("gradient"));
        let prior = gp.clone().with_values(values);
        let mut covariance = differenced(|x| prior.prior(x), &x)?;
        covariance
            .diag_mut()
            .indexed_iter_mut()
            .for_each(|(i, k)| *k += [0.05, 0.3, 0.7][i / 7]);
        let all = Array1::from_iter(readings(&x).into_iter().chain(x.cos().t().iter().copied()));
        let symmetric = 0.5 * (&covariance + &covariance.t());
        assert_close(
            posterior.log_marginal_likelihood(),
            MultivariateNormal::new(&Array1::zeros(21), &symmetric)?.log_density(&all)?,
            2e-3,
        );
        assert_gradient_is_right(&mut gp.with_mean(Mean::Linear).objective(&x, &with_slopes(&x))?);
    }
    Ok(())
}

#[test]
fn exact_gradients_are_met_and_updates_slopes_and_draws_follow() -> Result<()> {
    let x = scatter(0, 9, 2);
    let new = scatter(20, 4, 2);
    let gp = GaussianProcess::new(Matern52::new().length_scale(1.0)).with_mean(Mean::Linear);
    let mut posterior = gp.condition(&x, &with_slopes(&x))?;
    assert_slopes(&posterior.predict_gradient(&new)?.variance, &new, |x| {
        posterior.predict(x).unwrap().variance.to_vec()
    });
    assert_moments(&posterior, &new, 32);
    posterior.add(&new, &with_slopes(&new))?;
    posterior.remove(&[0])?;
    let slope = posterior.predict_slope(&new)?;
    assert_all_close(&slope.mean, &new.cos(), 1e-8);
    assert_all_close(&slope.variance, &[0.0; 8], 1e-5);
    assert_refused(posterior.add(&[[9.0, 9.0]], &[1.0]), &["gradients"]);
    Ok(())
}

#[test]
fn the_variance_of_a_slope_has_its_closed_form_on_every_solver() -> Result<()> {
    // Only the reading at 0 is near. It has noise 1, under k = (1 + s)·exp(−s), where s = √3·|Δ|.
    let gp = GaussianProcess::new(
        Matern32::new().variance(1.0).length_scale(1.0) + Noise::new().variance(1.0),
    );
    let x = series(300, |i| 50.0 * i as f64);
    let expected = 3.0 - (3.0 * 0.6 * (-0.6 * 3_f64.sqrt()).exp()).powi(2) / 2.0;
    for solver in [
        Solver::Dense,
        Solver::StateSpace,
        Solver::sparse(300),
        Solver::vecchia(3),
    ] {
        let posterior = gp.clone().with_solver(solver).condition(&x, &x.sin())?;
        assert_eq!(posterior.solver(), solver);
        let slope = posterior.predict_slope(&[0.6])?;
        assert_close(slope.variance[(0, 0)], expected, 1e-11);
    }
    Ok(())
}

/// Each variance is within this fraction of the expected one, and each mean within this fraction of
/// a deviation.
#[track_caller]
fn assert_same_slopes(found: &SlopePrediction, expected: &SlopePrediction, fraction: f64) {
    for (place, &variance) in expected.variance.indexed_iter() {
        assert_close(found.variance[place], variance, fraction * variance);
        let tolerance = fraction * variance.sqrt();
        assert_close(found.mean[place], expected.mean[place], tolerance);
    }
}

#[test]
fn slopes_in_state_space_are_those_of_the_dense_solver() -> Result<()> {
    let x = scatter(0, 150, 2);
    let new = concatenate![Axis(0), scatter(200, 9, 2) * 1.3 - 0.7, scatter(0, 3, 2)];
    let change = ChangePoint::new(Matern32::new() + Constant::new(), Matern52::new()).width(0.3);
    for kernel in [
        Term::new(Matern32::new()),
        Term::new(Matern52::new() * Cosine::new().period(1.7) + Constant::new()),
        Term::new(Oscillator::new().period(3.0).quality(2.0)),
        Term::new(Periodic::new().period(2.2)),
        Term::new(Harmonics::new(3).period(2.2)),
        Term::new(IntegratedRandomWalk::new() + Linear::new()),
        Term::new(IntegratedRandomWalk::new() * Matern32::new() + Matern52::new()),
        Term::new(change),
    ] {
        println!("{kernel:?}");
        let gp = noisy(&kernel.on_columns([1])).with_mean(Mean::Linear);
        let on = |solver| gp.clone().with_solver(solver).condition(&x, &readings(&x));
        let expected = on(Solver::Dense)?.predict_slope(&new)?;
        assert_same_slopes(
            &on(Solver::StateSpace)?.predict_slope(&new)?,
            &expected,
            1e-6,
        );
    }
    Ok(())
}

#[test]
fn the_mean_of_a_slope_is_the_gradient_of_the_mean_on_every_solver() -> Result<()> {
    let x = scatter(0, 300, 2);
    let new = scatter(400, 11, 2);
    for kernel in smooth() {
        for solver in [Solver::Dense, Solver::sparse(20), Solver::vecchia(5)] {
            let gp = noisy(&kernel).with_mean(Mean::Linear).with_solver(solver);
            let posterior = gp.condition(&x, &readings(&x))?;
            let expected = posterior.predict_gradient(&new)?.mean;
            assert_all_close(&posterior.predict_slope(&new)?.mean, &expected, 1e-6);
        }
    }
    Ok(())
}

#[test]
fn vecchia_gives_the_slope_where_its_neighbours_change() -> Result<()> {
    // Midway between the points of a grid, the furthest neighbours are tied.
    for (side, unit) in [(40, 1.0), (26, 1e-6)] {
        let coordinate = |(i, c): (usize, usize)| unit * [i / side, i % side][c] as f64;
        let x = Array2::from_shape_fn((side * side, 2), coordinate);
        let y = readings(&(&x / (8.0 * unit)));
        let new = array![[20.5, 20.5], [12.0, 12.5], [13.0, 13.0], [-0.5, 7.3]] * unit;
        let rough = Term::new(Matern32::new().variance(1.0).length_scale(8.0 * unit));
        let trend = Rbf::new().variance(4.0).length_scale(30.0 * unit);
        for kernel in [rough.clone(), Term::new(rough + trend)] {
            let gp = GaussianProcess::new(kernel + Noise::new().variance(0.09));
            let on = |solver| gp.clone().with_solver(solver).condition(&x, &y);
            let expected = on(Solver::Dense)?.predict_slope(&new)?;
            assert_same_slopes(
                &on(Solver::vecchia(30))?.predict_slope(&new)?,
                &expected,
                0.1,
            );
        }
    }
    Ok(())
}

#[test]
fn a_vague_level_leaves_the_variance_of_a_slope_as_it_is() -> Result<()> {
    let noise = Noise::new().variance(1e-4);
    let smooth = Term::new(Rbf::new().variance(1.0).length_scale(5.0));
    let rough = Term::new(Matern52::new().variance(1.0).length_scale(5.0));
    for (signal, rows, solver) in [
        (&smooth, 40, Solver::Dense),
        (&smooth, 40, Solver::sparse(40)),
        (&smooth, 200, Solver::vecchia(10)),
        (&smooth, 400, Solver::vecchia(30)),
        (&rough, 400, Solver::vecchia(30)),
        (&rough, 400, Solver::StateSpace),
    ] {
        let x = series(rows, |i| i as f64);
        let y = (&x / 5.0).sin();
        // The limit of a vague level is a level with a flat prior.
        let flat = GaussianProcess::new(signal.clone() + noise.clone()).with_mean(Mean::Constant);
        let flat = flat.with_solver(Solver::Dense).condition(&x, &y)?;
        let kernel = Constant::new().variance(1e8) + signal.clone() + noise.clone();
        let vague = GaussianProcess::new(kernel).with_mean(Mean::Zero);
        let vague = vague.with_solver(solver).condition(&x, &y)?;
        assert_same_slopes(
            &vague.predict_slope(&[20.5])?,
            &flat.predict_slope(&[20.5])?,
            0.1,
        );
    }
    Ok(())
}

#[test]
fn the_slope_along_a_column_that_only_the_mean_sees_has_its_uncertainty() -> Result<()> {
    let x = scatter(0, 30, 2);
    let new = scatter(40, 3, 2);
    let posterior = noisy(&Rbf::new().on_columns([0]))
        .with_mean(Mean::Linear)
        .condition(&x, &readings(&x))?;
    let expected = differenced(|x| posterior.predict_joint(x), &new)?;
    assert_all_close(
        posterior.predict_slope(&new)?.variance.t(),
        expected.diag().iter().skip(3),
        1e-6,
    );
    Ok(())
}

#[test]
fn a_rough_kernel_has_no_slope_wherever_it_stands_in_a_sum_or_product() -> Result<()> {
    let (x, y) = sine();
    for kernel in [
        Term::new(Matern12::new() + Rbf::new()),
        Term::new(Rbf::new() + Matern12::new()),
        Term::new(Matern12::new() * Rbf::new()),
    ] {
        let posterior = noisy(&kernel).condition(&x, &y)?;
        assert_refused(posterior.predict_slope(&[1.0]), &["`matern12`", "twice"]);
    }
    Ok(())
}

#[test]
fn what_cannot_take_gradients_says_so() {
    let x = scatter(0, 9, 2);
    assert_refused(
        noisy(&Term::new(Matern12::new())).fit(&x, &with_slopes(&x)),
        &["`matern12`", "twice"],
    );
    assert_refused(
        automatic()
            .with_solver(Solver::vecchia(3))
            .fit(&x, &with_slopes(&x)),
        &["dense"],
    );
    assert_refused(
        automatic().fit(&x.column(0), &with_slopes(&x)),
        &["gradients", "columns"],
    );
    assert_refused(
        automatic().fit(&x, &with_slopes(&x).with_gradients(&(&x / 0.0))),
        &["gradients", "row 0"],
    );
    let rough = Matern::new().smoothness(Param::fixed(0.8));
    assert_refused(
        noisy(&Term::new(rough))
            .condition(&x, &readings(&x))
            .unwrap()
            .predict_slope(&x),
        &["twice"],
    );
}

/// The flow of water through a borehole (Morris, Mitchell and Ylvisaker 1993).
fn borehole(x: ArrayView1<f64>) -> f64 {
    let ratio = (x[1] / x[0]).ln();
    std::f64::consts::TAU * x[2] * (x[3] - x[5])
        / (ratio * (1.0 + 2.0 * x[6] * x[2] / (ratio * x[0] * x[0] * x[7]) + x[2] / x[4]))
}

#[test]
#[ignore = "slow"]
fn twenty_points_with_gradients_learn_the_borehole() -> Result<()> {
    let ranges = [
        (0.05, 0.15),
        (100.0, 5e4),
        (63_070.0, 115_600.0),
        (990.0, 1110.0),
        (63.1, 116.0),
        (700.0, 820.0),
        (1120.0, 1680.0),
        (9855.0, 12_045.0),
    ];
    for seed in 0..6 {
        let mut rng = StdRng::seed_from_u64(seed);
        let [x, new] = [20, 500].map(|n| {
            Array2::from_shape_fn((n, 8), |(_, c)| rng.random_range(ranges[c].0..ranges[c].1))
        });
        let slopes = Array2::from_shape_fn((20, 8), |(i, c)| {
            let moved = |factor: f64| {
                borehole(series(8, |k| x[(i, k)] * if k == c { factor } else { 1.0 }).view())
            };
            (moved(1.0 + 1e-5) - moved(1.0 - 1e-5)) / (2e-5 * x[(i, c)])
        });
        let y = Observations::new(&x.map_axis(Axis(1), borehole)).with_gradients(&slopes);
        let truth = new.map_axis(Axis(1), borehole);
        let posterior = GaussianProcess::new(Rbf::new().ard() + Noise::new()).fit(&x, &y)?;
        let error = rmse(&posterior.predict_mean(&new)?, &truth) / truth.std(0.0);
        println!("{error}, {:?}", posterior.score(&new, &truth)?);
        assert!(error < 0.025);
    }
    Ok(())
}
