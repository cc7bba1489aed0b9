//! Means and levels whose uncertainty counts, and data that hardly vary around them.

use std::f64::consts::TAU;

use gaussproc::kernel::*;
use gaussproc::ndarray::{Array1, s};
use gaussproc::{GaussianProcess, Likelihood, Mean, Param, Result, Solver, Transform};

use crate::common::*;

fn parametric_line(centre: f64) -> Mean {
    let parameters = [("a", Param::auto()), ("b", Param::auto())];
    Mean::parametric(parameters, move |x, v| v[0] + v[1] * (x[0] - centre))
}

#[test]
fn a_parametric_line_has_the_bands_of_a_linear_mean() -> Result<()> {
    for (origin, step, unit) in [(0.0, 1.0, 1.0), (1.7e9, 3600.0, 1e-6), (0.0, 1e-5, 1e7)] {
        let x = series(20, |i| origin + step * i as f64);
        let y = series(20, |i| unit * (2.0 + i as f64 / 2.0 + noise(i)));
        let far = [origin + 100.0 * step];
        let gp = GaussianProcess::new(Noise::new());
        let fitted = gp.clone().with_mean(parametric_line(origin)).fit(&x, &y)?;
        let found = fitted.predict(&far)?;
        assert!(
            (1.7..2.3).contains(&(found.deviation()[0] / unit)),
            "{found:?}"
        );

        let of_noise = fitted
            .parameters()
            .into_iter()
            .filter(|(name, _)| !name.starts_with("mean"));
        let linear = gp
            .with_mean(Mean::Linear)
            .with_values(of_noise)
            .condition(&x, &y)?;
        assert_close(
            found.variance[0] / linear.predict(&far)?.variance[0],
            1.0,
            1e-4,
        );
        let slope = fitted.predict_slope(&far)?.variance[(0, 0)];
        assert_close(
            slope / linear.coefficients()?.covariance()[(1, 1)],
            1.0,
            1e-3,
        );
    }
    Ok(())
}

#[test]
fn bands_of_a_fitted_law_hold_it_under_any_likelihood() -> Result<()> {
    let mut rng = rng();
    let t = grid(0.0, 20.0, 25);
    let law = |t: f64| 3.0 + 2.0 * (-0.15 * t).exp();
    let parameters = [
        ("floor", Param::auto()),
        ("start", Param::auto()),
        ("rate", Param::new(0.1)),
    ];
    let mean = Mean::parametric(parameters, |t, v| v[0] + v[1] * (-v[2] * t[0]).exp());
    let at = grid(0.0, 25.0, 6);
    for likelihood in [Likelihood::Gaussian, Likelihood::StudentT] {
        let gp = GaussianProcess::new(Noise::new())
            .with_mean(mean.clone())
            .with_likelihood(likelihood);
        let mut mean_square = 0.0;
        for _ in 0..60 {
            let y = t.mapv(law) + 0.1 * normals(25, &mut rng);
            let found = gp.fit(&t, &y)?.predict(&at)?;
            mean_square += ((found.mean - at.mapv(law)).pow2() / found.variance).sum() / 360.0;
        }
        // Errors are about as large as the deviations say.
        assert!(
            (0.7..1.2).contains(&mean_square.sqrt()),
            "{likelihood:?}: {mean_square}"
        );
    }
    Ok(())
}

#[test]
fn a_fixed_parameter_of_the_mean_adds_no_doubt() -> Result<()> {
    let (x, y) = sine();
    let mean = Mean::parametric([("level", Param::fixed(0.3))], |_, v| v[0]);
    let posterior = given(1.0, 4.0, 0.01).with_mean(mean).condition(&x, &y)?;
    assert_eq!(posterior.predict_trend(&[50.0])?.variance[0], 0.0);
    Ok(())
}

#[test]
fn outputs_seen_in_different_places_have_their_levels_integrated_out() -> Result<()> {
    let s = |x: f64| x.sin() + 0.3 * x;
    let mut x = Vec::from_iter(grid(0.0, 30.0, 90).iter().map(|&x| [x, 0.0]));
    x.extend(grid(0.0, 10.0, 30).iter().map(|&x| [x, 1.0]));
    let y = series(120, |i| {
        s(x[i][0]) + x[i][1] * (20.0 + s(x[i][0])) + 0.1 * noise(i)
    });
    let gp = GaussianProcess::new(Coregional::new(2) * Matern52::new() + Noise::new());
    let at = grid(10.0, 30.0, 200);
    let found = gp
        .fit(&x, &y)?
        .predict(&Vec::from_iter(at.iter().map(|&x| [x, 1.0])))?;
    let truth = at.mapv(|x| 20.0 + 2.0 * s(x));
    assert!(rmse(&found.mean, &truth) < 1.5);
    assert!(coverage(&found, &truth) > 0.9);
    Ok(())
}

#[test]
fn the_average_is_that_of_the_present_rows() -> Result<()> {
    let x = series(200, |i| i as f64);
    let y = series(200, |i| {
        i as f64 / 10.0 + (i as f64 / 3.0).sin() + 0.1 * noise(i)
    });
    let kernel = Matern32::new().variance(1.0).length_scale(4.0) + Noise::new().variance(0.01);
    for solver in [Solver::Dense, Solver::Auto, Solver::vecchia(10)] {
        let gp = GaussianProcess::new(kernel.clone()).with_solver(solver);
        let mut posterior = gp.condition(&x.slice(s![..50]), &y.slice(s![..50]))?;
        posterior.add(&x.slice(s![50..]), &y.slice(s![50..]))?;
        posterior.remove(&Vec::from_iter(0..150))?;
        let average = y.slice(s![150..]).mean().unwrap();
        assert_close(posterior.predict(&[230.0])?.mean[0], average, 1e-3);
    }
    Ok(())
}

/// The sums of `steps` up to each.
fn summed(mut steps: Array1<f64>) -> Array1<f64> {
    steps.accumulate_axis_inplace(gaussproc::ndarray::Axis(0), |before, step| *step += before);
    steps
}

#[test]
fn a_walk_without_noise_has_the_variance_of_its_steps() -> Result<()> {
    for (rows, unit) in [(500, 1.0), (60, 1e-5), (900, 1e4)] {
        let x = series(rows, |i| i as f64);
        let steps = series(rows, |i| unit * noise(i));
        let variance = steps.slice(s![1..]).pow2().mean().unwrap();
        let of_steps = -0.5 * (rows - 1) as f64 * (1.0 + (TAU * variance).ln());
        let y = summed(steps) + 100.0 * unit;
        let mut likelihoods = Vec::new();
        for solver in [Solver::Dense, Solver::StateSpace] {
            let fitted = GaussianProcess::new(RandomWalk::new())
                .with_solver(solver)
                .fit(&x, &y)?;
            assert_close(
                fitted.parameter("random_walk.variance")? / variance,
                1.0,
                0.05,
            );
            likelihoods.push(fitted.log_marginal_likelihood());
        }
        assert_close(likelihoods[0], likelihoods[1], 1e-3);
        // The first row, which fixes the level, adds the density of its jitter.
        assert_close(likelihoods[0] + unit.ln(), of_steps + 8.5, 1.5);
    }
    Ok(())
}

#[test]
fn integrated_walks_without_noise_recover_their_variance() -> Result<()> {
    let x = series(300, |i| i as f64);
    let damped = |variance| {
        DampedSlope::new()
            .variance(variance)
            .length_scale(Param::fixed(10.0))
    };
    let walk = |variance| IntegratedRandomWalk::new().variance(variance);
    let kernels = [
        (
            "integrated_random_walk.variance",
            Term::new(walk(0.3)),
            Term::new(IntegratedRandomWalk::new()),
        ),
        (
            "damped_slope.variance",
            Term::new(damped(Param::new(0.3))),
            Term::new(damped(Param::auto())),
        ),
    ];
    for (name, truth, kernel) in kernels {
        let y = GaussianProcess::new(truth)
            .sample(&x, 1, &mut rng())?
            .row(0)
            .to_owned()
            + 100.0;
        for mean in [Mean::Average, Mean::Linear] {
            let gp = GaussianProcess::new(kernel.clone()).with_mean(mean);
            let dense = gp.clone().with_solver(Solver::Dense).fit(&x, &y)?;
            let filtered = gp.with_solver(Solver::StateSpace).fit(&x, &y)?;
            assert_close(dense.parameter(name)?, 0.3, 0.07);
            assert_close(filtered.parameter(name)?, dense.parameter(name)?, 1e-3);
            assert_close(
                filtered.log_marginal_likelihood(),
                dense.log_marginal_likelihood(),
                0.01,
            );
        }
    }
    Ok(())
}

#[test]
fn equal_readings_are_as_uncertain_as_their_rounding() -> Result<()> {
    for (reading, digit, rows) in [
        (101_325.0, 1.0, 8),
        (5.0, 1.0, 3),
        (0.0, 1.0, 4),
        (36.6, 0.1, 5),
        (2e-7, 1e-7, 6),
    ] {
        let x = series(rows, |i| i as f64);
        let gp = GaussianProcess::new(Matern52::new() + Noise::new());
        let logged = (reading > digit * 10.0).then(|| gp.clone().with_transform(Transform::Log));
        for gp in logged.into_iter().chain([gp]) {
            let found = gp.fit(&x, &vec![reading; rows])?.predict_observed(&[1.5])?;
            assert_close(found.mean[0], reading, 0.01 * digit);
            // Rounding alone has a deviation of 0.29.
            assert!(
                (0.28..1.0).contains(&(found.deviation()[0] / digit)),
                "{found:?}"
            );
        }
    }
    Ok(())
}
