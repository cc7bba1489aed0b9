//! Approximations that no one has to choose, draws at many points, and several data sets.

use std::f64::consts::TAU;

use gaussproc::kernel::*;
use gaussproc::ndarray::{Array2, Axis, s};
use gaussproc::rand::RngExt;
use gaussproc::{GaussianProcess, Likelihood, Mean, Observations, Param, Result, Solver};

use crate::common::*;
use crate::function_draws::assert_moments;
use crate::large::assert_near_exact;
use crate::slopes::{assert_slopes, noisy};

fn season(period: f64) -> Periodic {
    Periodic::new().period(Param::fixed(period))
}

#[test]
fn many_rows_at_few_sites_are_merged() -> Result<()> {
    let site = |(i, c): (usize, usize)| ((i / 200) as f64 * [0.754_877_7, 0.569_840_3][c]).fract();
    let truth = |x: &Array2<f64>| (4.0 * &x.column(0)).sin() + (5.0 * &x.column(1)).cos();
    let x = Array2::from_shape_fn((8000, 2), site);
    let gp = GaussianProcess::new(Matern52::new() + Noise::new()).with_solver(Solver::vecchia(30));
    let posterior = gp.fit(&x, &(truth(&x) + 0.5 * series(8000, noise)))?;
    let new = Array2::from_shape_fn((81, 2), |(i, c)| 0.1 + 0.1 * [i / 9, i % 9][c] as f64);
    assert!(rmse(&posterior.predict_mean(&new)?, &truth(&new)) < 0.02);
    Ok(())
}

#[test]
fn merging_is_exact_under_unequal_noise() -> Result<()> {
    let x = scatter(0, 9, 2).select(Axis(0), &Vec::from_iter((0..40).map(|i| i * i % 11 % 9)));
    let y = Observations::new(&readings(&x)).with_noise(&series(40, |i| 0.02 * (i % 4) as f64));
    let gp = GaussianProcess::new(Matern32::new() + Noise::varying()).with_mean(Mean::Linear);
    let merged = gp.clone().with_solver(Solver::vecchia(9));
    let expected = gp.condition(&x, &y)?;
    assert_same_posterior(
        &merged.condition(&x, &y)?,
        &expected,
        &scatter(20, 5, 2),
        1e-9,
    );
    assert_same_prediction(
        &merged.condition(&x, &y)?.leave_one_out()?,
        &expected.leave_one_out()?,
        1e-9,
    );
    assert_gradient_is_right(&mut gp.with_solver(Solver::vecchia(2)).objective(&x, &y)?);
    Ok(())
}

#[test]
fn neighbours_do_not_hide_a_season() -> Result<()> {
    let truth = |t: f64| (TAU * t / 365.0).sin() + 0.4 * (2.0 * TAU * t / 365.0).cos();
    let t = series(1095, |i| i as f64);
    let next = series(365, |i| 1095.0 + i as f64);
    let gp = GaussianProcess::new(season(365.0) + Noise::new()).with_solver(Solver::vecchia(30));
    let posterior = gp.fit(&t, &(t.mapv(truth) + 0.3 * series(1095, noise)))?;
    assert!(rmse(&posterior.predict_mean(&next)?, &next.mapv(truth)) < 0.05);
    Ok(())
}

#[test]
fn a_season_beside_a_rough_term_is_predicted_nearly_exactly_in_every_way() -> Result<()> {
    let x = 20.0 * scatter(0, 300, 1);
    let new = 24.0 * scatter(400, 5, 1);
    let gp = noisy(&Term::new(
        Matern12::new().length_scale(0.5) + season(TAU).length_scale(1.0),
    ))
    .with_mean(Mean::Constant);
    let found = gp
        .clone()
        .with_solver(Solver::vecchia(6))
        .condition(&x, &readings(&x))?;
    let expected = gp.condition(&x, &readings(&x))?;
    assert_all_close(
        &found.predict_mean(&new)?,
        &expected.predict_mean(&new)?,
        0.01,
    );
    assert_all_close(
        found.predict_joint(&new)?.covariance(),
        expected.predict_joint(&new)?.covariance(),
        0.01,
    );
    assert_all_close(
        &found.predict(&new)?.variance,
        found.predict_joint(&new)?.covariance().diag(),
        1e-9,
    );
    let slopes = found.predict_gradient(&new)?;
    assert_slopes(&slopes.mean, &new, |x| {
        found.predict_mean(x).unwrap().to_vec()
    });
    assert_slopes(&slopes.variance, &new, |x| {
        found.predict(x).unwrap().variance.to_vec()
    });
    assert_moments(&found, &new, 32);
    Ok(())
}

#[test]
fn past_the_memory_limit_auto_approximates_closely_and_says_so() -> Result<()> {
    let x = scatter(0, 1500, 5);
    let new = scatter(2000, 200, 5);
    let gp = noisy(&Term::new(Matern52::new().length_scale(4.0)));
    let limited = gp.clone().with_memory_limit(12 << 20);
    let expected = gp.condition(&x, &readings(&x))?.predict(&new)?;
    let found = limited.condition(&x, &readings(&x))?;
    assert!(
        matches!(found.solver(), Solver::Vecchia { .. })
            && found.to_string().contains("deviations")
    );
    assert_near_exact(&found.predict(&new)?, &expected);
    assert_slopes(
        &found
            .predict_gradient(&new)?
            .mean
            .slice(s![..3, ..])
            .to_owned(),
        &new.slice(s![..3, ..]).to_owned(),
        |x| found.predict_mean(x).unwrap().to_vec(),
    );
    assert_refused(
        limited
            .with_solver(Solver::Dense)
            .condition(&x, &readings(&x)),
        &["Solver::Auto"],
    );
    Ok(())
}

#[test]
fn past_the_memory_limit_auto_says_how_close_it_came_on_counts() -> Result<()> {
    let x = scatter(0, 800, 2);
    let new = scatter(800, 50, 2);
    let y = readings(&x).exp().round();
    let gp = GaussianProcess::new(Matern32::new().variance(1.0).length_scale(2.0))
        .with_likelihood(Likelihood::Poisson);
    let found = gp
        .clone()
        .with_memory_limit(8 * 790 * 790)
        .condition(&x, &y)?;
    let expected = gp.condition(&x, &y)?;
    let near = found.predict(&new)?;
    let exact = expected.predict(&new)?;
    assert!(rmse(&near.mean, &exact.mean) < 0.1 * exact.deviation().mean().unwrap());
    assert_all_close(&(near.deviation() / exact.deviation()), &[1.0; 50], 0.05);
    assert!(found.to_string().contains("deviations"), "{found}");
    Ok(())
}

#[test]
fn rows_with_the_same_label_are_neighbours_wherever_they_lie() -> Result<()> {
    let labelled = |first: usize, rows: usize| {
        let mut x = scatter(first, rows, 2);
        x.column_mut(1).mapv_inplace(|u| (100.0 * u).floor());
        x
    };
    let x = labelled(0, 1500);
    let new = labelled(1500, 100);
    let y = series(1500, |i| {
        x[(i, 0)].sin() + (x[(i, 1)] * x[(i, 1)]).sin() + 0.3 * noise(i)
    });
    let curve = Matern52::new().length_scale(2.0).on_columns([0]);
    let label = Categories::new().on_columns([1]);
    for kernel in [
        Term::new(curve.clone() + label.clone()),
        Term::new(curve.clone() * label.clone()),
        Term::new(curve.clone() + curve * label),
    ] {
        let [found, expected] = [Solver::vecchia(30), Solver::Dense]
            .map(|solver| noisy(&kernel).with_solver(solver).condition(&x, &y));
        assert_same_prediction(&found?.predict(&new)?, &expected?.predict(&new)?, 0.01);
    }
    Ok(())
}

#[test]
#[ignore = "slow"]
fn thousands_of_random_effects_on_a_rough_field_are_told_from_noise() -> Result<()> {
    let mut rng = rng();
    let rows = 8000;
    let effects = Vec::<f64>::from_iter((0..2000).map(|_| rng.random_range(-0.75..0.75)));
    let x = Array2::<f64>::from_shape_fn((rows, 3), |(_, c)| {
        if c < 2 {
            rng.random()
        } else {
            rng.random_range(0..2000).into()
        }
    });
    let field = GaussianProcess::new(Matern32::new().length_scale(0.05).on_columns([0, 1]))
        .sample(&x, 1, &mut rng)?;
    let y = x.map_axis(Axis(1), |x| {
        effects[x[2] as usize] + rng.random_range(-0.6..0.6)
    }) + field.row(0);
    let kernel =
        Matern32::new().on_columns([0, 1]) + Categories::new().on_columns([2]) + Noise::new();
    let posterior = GaussianProcess::new(kernel).fit(&x, &y)?;
    assert_close(
        posterior.parameter("categories.variance")?,
        0.75 * 0.75 / 3.0,
        0.03,
    );
    assert_close(
        posterior.parameter("noise.variance")?,
        0.6 * 0.6 / 3.0,
        0.025,
    );
    Ok(())
}

#[test]
fn jobs_on_a_factor_that_fills_the_limit_keep_within_it() -> Result<()> {
    let x = scatter(0, 200, 2);
    let mut posterior = automatic()
        .with_memory_limit(8 * 250 * 250)
        .condition(&x, &readings(&x))?;
    assert_same_prediction(
        &posterior.leave_one_out()?,
        &automatic().condition(&x, &readings(&x))?.leave_one_out()?,
        1e-10,
    );
    assert_refused(posterior.refit(), &["second factor"]);
    assert_refused(posterior.add(&[[9.0, 9.0]], &[0.0]), &["second factor"]);
    let x = scatter(0, 20_000, 2);
    assert_refused(
        automatic()
            .with_solver(Solver::vecchia(1500))
            .condition(&x, &readings(&x)),
        &["1500 neighbours"],
    );
    Ok(())
}

#[test]
fn each_draw_of_a_large_map_has_the_right_roughness() -> Result<()> {
    let x = 600.0 * scatter(0, 100, 2);
    let gp = noisy(&Term::new(
        Matern12::new().variance(1.5).length_scale(2000.0),
    ));
    let posterior = gp.condition(&x, &readings(&x))?;
    let side = 150;
    let map = Array2::from_shape_fn((side * side, 2), |(i, c)| {
        10.0 * [i / side, i % side][c] as f64
    });
    let mut draws = posterior.sample(&map, 3, &mut rng())?;
    draws
        .row_mut(0)
        .assign(&posterior.sample_function(&mut rng())?.evaluate(&map)?);
    for draw in (draws - posterior.predict_mean(&map)?).rows() {
        let steps = &draw.slice(s![side..]) - &draw.slice(s![..side * side - side]);
        assert_close(
            0.5 * steps.pow2().mean().unwrap() / (1.5 * 10.0 / 2000.0),
            1.0,
            0.05,
        );
    }
    Ok(())
}

#[test]
fn short_series_share_the_hyperparameters_that_none_could_learn_alone() -> Result<()> {
    let t = grid(0.0, 7.0, 8);
    let draws = GaussianProcess::new(Rbf::new().variance(2.0).length_scale(1.5)).sample(
        &t,
        150,
        &mut rng(),
    )?;
    let read = |k: usize| &draws.row(k) + series(8, |i| 0.3 * noise(8 * k + i));
    let posteriors = automatic()
        .with_mean(Mean::Zero)
        .fit_sets(&Vec::from_iter((0..150).map(|k| (t.clone(), read(k)))))?;
    assert_close(posteriors[149].parameter("rbf.length_scale")?, 1.5, 0.08);
    assert_close(posteriors[0].parameter("rbf.variance")?, 2.0, 0.35);

    let counts = Vec::from_iter((0..40).map(|k| (t.clone(), (draws.row(k).exp() * 9.0).round())));
    let gp = GaussianProcess::new(Rbf::new())
        .with_likelihood(Likelihood::Poisson)
        .with_solver(Solver::vecchia(4));
    assert_close(
        gp.fit_sets(&counts)?[0].parameter("rbf.length_scale")?,
        1.5,
        0.35,
    );
    assert_refused(gp.fit_sets(&counts[..0]), &["empty"]);
    assert_refused(
        gp.fit_sets(&[counts[0].clone(), (t.clone(), -&t)]),
        &["set 1", "row 1"],
    );
    Ok(())
}

#[test]
fn sets_are_learnt_as_a_fit_learns_one() -> Result<()> {
    let (x, y) = sine();
    let twice = Vec::from_iter((0..60).map(|i| i / 2));
    let found = automatic().fit_sets(&[(x.select(Axis(0), &twice), y.select(Axis(0), &twice))])?;
    assert_close(
        found[0].parameter("noise.variance")?
            / automatic().fit(&x, &y)?.parameter("noise.variance")?,
        1.0,
        0.1,
    );
    assert_eq!(
        GaussianProcess::new(Matern32::new()).fit_sets(&[(x, y)])?[0].jitter(),
        0.0
    );

    // The larger set says nothing of the second column.
    let mut flat = scatter(0, 40, 2);
    let full = scatter(40, 39, 2);
    flat.column_mut(1).fill(0.0);
    let sets = [flat, full].map(|x| (x.clone(), readings(&x)));
    let found = GaussianProcess::new(Rbf::new().ard() + Noise::new()).fit_sets(&sets)?;
    assert!(found[1].parameter("rbf.length_scale[1]")? < 5.0);
    Ok(())
}

#[test]
#[ignore = "needs GAUSSPROC_DATA"]
fn each_draw_of_the_meuse_has_the_right_roughness() -> Result<()> {
    let x = read_columns("meuse.csv", &["x", "y"]);
    let zinc = read_columns("meuse.csv", &["zinc"]);
    let posterior =
        GaussianProcess::new(Matern12::new() + Noise::new()).fit(&x, &zinc.column(0).ln())?;
    let map = Array2::from_shape_fn((90_000, 2), |(i, c)| {
        [178_500.0, 330_000.0][c] + 10.0 * [i / 300, i % 300][c] as f64
    });
    let variance = posterior.parameter("matern12.variance")? * posterior.parameter("widening")?;
    let expected = 10.0 * variance / posterior.parameter("matern12.length_scale")?;
    for draw in posterior.sample(&map, 8, &mut rng())?.rows() {
        let steps = &draw.slice(s![300..]) - &draw.slice(s![..89_700]);
        assert_close(0.5 * steps.pow2().mean().unwrap() / expected, 1.0, 0.05);
    }
    Ok(())
}

#[test]
#[ignore = "needs GAUSSPROC_DATA"]
fn the_yearly_cycle_of_births_survives_vecchias_approximation() -> Result<()> {
    let all = read_columns("us_births_1969_1988.csv", &["day", "births"]);
    let t = all.slice(s![..2000, 0]);
    let y = all.slice(s![..2000, 1]).ln();
    let gp = GaussianProcess::new(
        Matern32::new() + season(7.0) + season(365.25).named("year") + Noise::new(),
    );
    let exact = gp.fit(&t, &y)?;
    let near = gp
        .with_values(exact.parameters())
        .with_solver(Solver::vecchia(30))
        .condition(&t, &y)?;
    let found = near.predict_component("year", &t)?.mean;
    let expected = exact.predict_component("year", &t)?.mean;
    assert!(rmse(&found, &expected) < 0.1 * expected.std(0.0), "{exact}");
    Ok(())
}
