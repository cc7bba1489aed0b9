//! Means with coefficients or parameters, and transformed targets.

use gaussproc::kernel::*;
use gaussproc::ndarray::{Array1, Array2, array};
use gaussproc::{
    GaussianProcess, Likelihood, Mean, MultivariateNormal, Observations, Param, Prior, Result,
    Solver, Transform,
};

use crate::common::*;

fn decay(start: Param, rate: Param) -> Mean {
    Mean::parametric([("start", start), ("rate", rate)], |t, v| {
        v[0] * (-v[1] * t[0]).exp()
    })
}

fn skewed() -> (Array1<f64>, Array1<f64>) {
    (
        sine().0,
        series(30, |i| {
            500.0 * (1.5 * (i as f64 / 4.0).sin() + 0.3 * noise(i)).exp()
        }),
    )
}

fn rough() -> GaussianProcess {
    GaussianProcess::new(Matern32::new() + Noise::new())
}

#[test]
fn coefficients_are_the_limit_of_a_wide_normal_prior() -> Result<()> {
    let x = scatter(0, 25, 3);
    let y = readings(&x) + 3.0 * &x.column(2);
    let kernel = Rbf::new().variance(1.0).length_scale(1.0).on_columns([1]);
    let gp = GaussianProcess::new(kernel + Noise::new().variance(0.1));
    let found = gp
        .clone()
        .with_mean(Mean::linear_on([2, 0]))
        .condition(&x, &y)?
        .coefficients()?;

    // The joint distribution of y and β, when β has the variance 1e7.
    let design = Array2::from_shape_fn((28, 3), |(i, k)| {
        if i < 25 {
            [1.0, x[(i, 2)], x[(i, 0)]][k]
        } else {
            f64::from(i == 25 + k)
        }
    });
    let mut joint = 1e7 * design.dot(&design.t());
    let prior = gp.prior(&x)?;
    prior
        .covariance()
        .indexed_iter()
        .for_each(|((i, j), k)| joint[(i, j)] += k + 0.1 * f64::from(i == j));
    let expected = MultivariateNormal::new(&Array1::zeros(28), &joint)?
        .conditional(&Vec::from_iter(0..25), &y.to_vec())?;
    assert_all_close(found.mean(), expected.mean(), 1e-5);
    assert_all_close(found.covariance(), expected.covariance(), 1e-5);

    assert_refused(gp.condition(&x, &y)?.coefficients(), &["Mean::Constant"]);
    assert_refused(
        gp.with_mean(Mean::linear_on([3])).fit(&x, &y),
        &["mean", "[3]"],
    );
    Ok(())
}

#[test]
fn gradients_by_a_mean_and_a_power_match_differences_on_every_solver() -> Result<()> {
    let (x, y) = skewed();
    let known = Observations::new(&y).with_noise(&(0.01 * y.pow2()));
    let slow = || {
        decay(
            Param::new(6.0).prior(Prior::log_normal(2.0, 1.0)),
            0.2.into(),
        )
    };
    for solver in [
        Solver::Dense,
        Solver::StateSpace,
        Solver::sparse(9),
        Solver::vecchia(5),
    ] {
        let gp = rough()
            .with_solver(solver)
            .with_transform(Transform::BoxCox)
            .with_values([("transform.power", -0.3)]);
        for mean in [Mean::Average, Mean::Linear, slow()] {
            assert_gradient_is_right(&mut gp.clone().with_mean(mean).objective(&x, &known)?);
        }
    }
    let counts = rough()
        .with_likelihood(Likelihood::Poisson)
        .with_mean(slow());
    assert_gradient_is_right(&mut counts.objective(&x, &(&y / 100.0).round())?);
    let robust = rough()
        .with_likelihood(Likelihood::StudentT)
        .with_transform(Transform::BoxCox);
    assert_gradient_is_right(&mut robust.objective(&x, &known)?);
    let mut wild = y.clone();
    wild[7] *= 1e4;
    assert_gradient_is_right(&mut robust.objective(&x, &wild)?);
    Ok(())
}

#[test]
fn a_parametric_mean_is_learnt_in_any_units_from_no_start() -> Result<()> {
    for (second, size) in [(1.0, 1.0), (1e6, 1e-7), (1e-4, 1e9)] {
        let t = grid(0.0, 60.0, 90);
        let y = series(90, |i| {
            size * (80.0 * (-0.05 * t[i]).exp() + 0.5 * t[i].sin() + 0.1 * noise(i))
        });
        let posterior = rough()
            .with_mean(decay(Param::auto(), Param::auto()))
            .fit(&(t * second), &y)?;
        assert_close(posterior.parameter("mean.rate")? * second, 0.05, 1e-3);
        assert_close(posterior.predict_trend(&[0.0])?.mean[0] / size, 80.0, 1.0);
    }
    Ok(())
}

#[test]
fn a_bounded_period_is_found_among_many_optima_and_a_mean_may_be_undefined_elsewhere() -> Result<()>
{
    let t = scatter(0, 80, 1).column(0).mapv(|t| 8.0 * t);
    let y = series(80, |i| {
        3.0 * (t[i] / 0.7).sin() + (t[i] / 9.0).cos() + 0.2 * noise(i)
    });
    let parameters = [
        ("power", Param::new(0.5)),
        ("time", Param::auto().bounds(0.3, 3.0)),
    ];
    let wave = Mean::parametric(parameters, |t, v| v[0].sqrt() * (t[0] / v[1]).sin());
    assert_close(
        rough()
            .with_mean(wave)
            .fit(&t, &y)?
            .parameter("mean.time")?,
        0.7,
        0.003,
    );
    Ok(())
}

#[test]
fn a_normal_prior_on_a_positive_parameter_is_cut_off_at_zero() -> Result<()> {
    let (x, y) = sine();
    let mut without = automatic().objective(&x, &y)?;
    let mut with = automatic()
        .with_param(
            "rbf.length_scale",
            Param::auto().prior(Prior::normal(0.0, 3.0)),
        )
        .objective(&x, &y)?;
    let theta = [0.0, 6.0_f64.ln(), -3.0];
    let half_normal = 2.0 * (-2.0_f64).exp() / (3.0 * std::f64::consts::TAU.sqrt());
    assert_close(
        with.value(&theta)? - without.value(&theta)?,
        (6.0 * half_normal).ln(),
        1e-10,
    );
    assert_gradient_is_right(&mut with);
    Ok(())
}

#[test]
fn the_log_transform_is_the_model_of_logarithms_in_the_units_of_y() -> Result<()> {
    let (x, y) = skewed();
    let new = array![3.3, 70.0];
    let mut found = rough().with_transform(Transform::Log).fit(&x, &y)?;
    let mut by_hand = rough().fit(&x, &y.ln())?;
    assert_close(
        found.log_marginal_likelihood(),
        by_hand.log_marginal_likelihood() - y.ln().sum(),
        1e-6,
    );
    found.add(&[31.0], &[700.0])?;
    by_hand.add(&[31.0], &[700_f64.ln()])?;
    assert_eq!(found.targets()[30], 700.0);
    assert_same_prediction(&found.predict(&new)?, &by_hand.predict(&new)?, 1e-6);
    let z = by_hand.predict_observed(&new)?;
    assert_all_close(
        &found.predict_observed(&new)?.mean.ln(),
        &(z.mean + 0.5 * z.variance),
        1e-6,
    );
    assert_all_close(
        &found.predict_quantiles(&new, &[0.01])?.ln(),
        &by_hand.predict_quantiles(&new, &[0.01])?,
        1e-6,
    );
    let held = array![900.0_f64, 20.0];
    assert_close(
        found.score(&new, &held)?.log_predictive_density,
        by_hand.score(&new, &held.ln())?.log_predictive_density - held.ln().sum() / 2.0,
        1e-5,
    );
    assert_refused(found.add(&[1.0, 2.0], &[4.0, 0.0]), &["row 1", "positive"]);
    assert_refused(found.score(&new, &[-1.0, 3.0]), &["row 0", "positive"]);
    Ok(())
}

#[test]
fn box_and_coxs_power_is_learnt_in_any_units_and_its_density_is_whole() -> Result<()> {
    let x = grid(0.0, 50.0, 200);
    let z = series(200, |i| 3.0 + 2.0 * (x[i] / 3.0).sin() + 0.3 * noise(i));
    for (power, size) in [(0.5, 1.0), (-0.5, 1e8), (1.0, 1e-6)] {
        let posterior = rough()
            .with_transform(Transform::BoxCox)
            .fit(&x, &(z.powf(1.0 / power) * size))?;
        assert_close(posterior.parameter("transform.power")?, power, 0.2);
        let ends = posterior.predict_quantiles(&[500.0], &[0.02, 0.98])?.ln();
        let logarithms = grid(ends[(0, 0)], ends[(0, 1)], 4000);
        let density = |y: f64| {
            y * posterior
                .score(&[500.0], &[y])
                .unwrap()
                .log_predictive_density
                .exp()
        };
        assert_close(
            midpoints(&logarithms).exp().mapv(density).sum() * (logarithms[1] - logarithms[0]),
            0.96,
            1e-3,
        );
    }
    Ok(())
}

#[cfg(feature = "mcmc")]
#[test]
fn the_sampler_draws_a_linear_parameter_as_generalised_least_squares_has_it() -> Result<()> {
    let (x, y) = sine();
    let kernel = Rbf::new()
        .variance(Param::fixed(1e8))
        .length_scale(Param::fixed(4.0));
    let gp = GaussianProcess::new(kernel + Noise::new().variance(Param::fixed(1e6)));
    let y = 1e4 * y + 7e6;
    let level = Mean::parametric([("level", Param::auto())], |_, v| v[0]);
    let expected = gp
        .clone()
        .with_mean(Mean::Constant)
        .condition(&x, &y)?
        .coefficients()?;
    let draws = gp
        .with_mean(level)
        .sample_hyperparameters(&x, &y, &mut rng())?;
    let draws = draws.parameter("mean.level")?;
    let deviation = expected.covariance()[(0, 0)].sqrt();
    assert_close(draws.mean().unwrap(), expected.mean()[0], 0.15 * deviation);
    assert_close(draws.std(1.0), deviation, 0.1 * deviation);
    Ok(())
}

#[cfg(feature = "serde")]
#[test]
fn the_new_kernels_means_and_observations_are_saved() -> Result<()> {
    let x = scatter(0, 20, 2);
    let y = Observations::new(&readings(&x).exp());
    let change = ChangePoint::new(Matern::new().rotated(), Rbf::new().on_sphere())
        .along(1)
        .named("dam");
    let drifts =
        (RandomWalk::new() + IntegratedRandomWalk::new() + Categories::new()).on_columns([0]);
    for (gp, y) in [
        (
            GaussianProcess::new(change + drifts + Noise::new())
                .with_mean(Mean::linear_on([1]))
                .with_transform(Transform::Log)
                .with_solver(Solver::vecchia(4)),
            y.clone(),
        ),
        (
            automatic()
                .with_mean(decay(Param::auto(), 0.1.into()))
                .with_transform(Transform::BoxCox)
                .with_values([("transform.power", 0.4)]),
            y.with_gradients(&x.cos()),
        ),
    ] {
        let saved = gp.condition(&x, &y)?;
        let mut bytes = Vec::new();
        saved.to_writer(&mut bytes)?;
        let loaded = gaussproc::Posterior::from_reader_with(&bytes[..], &gp)?;
        assert_eq!(loaded.to_string(), saved.to_string());
        assert_same_posterior(&loaded, &saved, &scatter(30, 4, 2), 1e-9);
    }
    Ok(())
}

#[test]
fn heavy_tails_do_not_inflate_the_mean_of_a_transformed_reading() -> Result<()> {
    let x = grid(0.0, 9.0, 60);
    let y = series(60, |i| (x[i].sin() + 0.3 * noise(i)).exp());
    let gp = GaussianProcess::new(Matern52::new() + Noise::new().variance(0.05))
        .with_transform(Transform::Log)
        .with_likelihood(Likelihood::StudentT)
        .with_param("likelihood.degrees_of_freedom", Param::fixed(2.1));
    let posterior = gp.condition(&x, &y)?;
    let latent = posterior.predict(&x)?;
    let expected = (latent.mean + 0.5 * (latent.variance + 0.05)).exp();
    assert_all_close(&posterior.predict_observed(&x)?.mean, &expected, 1e-6);
    Ok(())
}
