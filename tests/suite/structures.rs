//! Kernels for drifts, spheres, labels and changes.

use std::f64::consts::TAU;

use gaussproc::kernel::*;
use gaussproc::ndarray::{Array1, Array2, Axis, array, s};
use gaussproc::{GaussianProcess, Mean, Observations, Param, Posterior, Result, Solver};

use crate::common::*;
use crate::function_draws::assert_moments;
use crate::slopes::noisy;

/// The numbers of a CSV file with a header.
fn table(text: &str) -> Array2<f64> {
    let numbers = Vec::from_iter(
        text.lines()
            .skip(1)
            .flat_map(|line| line.split(','))
            .map(|cell| cell.parse().unwrap()),
    );
    let rows = text.lines().count() - 1;
    Array2::from_shape_vec((rows, numbers.len() / rows), numbers).unwrap()
}

/// The yearly flow at Aswan in 10⁸ m³ (G. W. Cobb 1978, public domain), from statsmodels 0.15.0.
fn nile() -> (Array1<f64>, Array1<f64>) {
    let all = table(include_str!("../reference/nile.csv"));
    (all.column(0).to_owned(), all.column(1).to_owned())
}

fn between(gp: GaussianProcess, x: Array2<f64>) -> f64 {
    gp.prior(&x).unwrap().covariance()[(0, 1)]
}

fn turned(x: &Array2<f64>, angle: f64) -> Array2<f64> {
    x.dot(&array![
        [angle.cos(), angle.sin()],
        [-angle.sin(), angle.cos()]
    ])
}

#[test]
fn matern_of_any_order_is_scikit_learns() {
    for row in table(include_str!("../reference/matern.csv")).rows() {
        let gp = GaussianProcess::new(Matern::new().smoothness(row[0]));
        assert_close(between(gp, array![[0.0], [row[1]]]), row[2], 1e-12);
    }
}

#[test]
fn an_order_too_great_to_compute_is_an_error_however_it_comes() -> Result<()> {
    let (x, y) = sine();
    let of_order =
        |order: Param| GaussianProcess::new(Matern::new().smoothness(order) + Noise::new());
    for order in [2e12, 1e35, 1e100, f64::MAX] {
        for given in [
            Param::new(order),
            Param::auto().bounds(order, f64::INFINITY),
        ] {
            assert_refused(
                of_order(given).fit(&x, &y),
                &["matern.smoothness", "at most 1e12"],
            );
        }
        let mut objective = of_order(Param::auto()).objective(&x, &y)?;
        let mut theta = objective.initial();
        theta[2] = order.ln();
        assert!(objective.value(&theta).is_err());
    }
    let smoothest = of_order(Param::fixed(1e12)).condition(&x, &y)?;
    assert_same_posterior(
        &smoothest,
        &automatic().condition(&x, &y)?,
        &scatter(0, 9, 1),
        1e-7,
    );
    let unbounded = of_order(Param::new(9e11).bounds(1.0, 1e100)).fit(&x, &y)?;
    assert!(unbounded.parameter("matern.smoothness")? <= 1e12);
    Ok(())
}

#[cfg(feature = "serde")]
#[test]
fn a_file_with_such_an_order_is_refused() -> Result<()> {
    let (x, y) = sine();
    let posterior = GaussianProcess::new(Matern::new() + Noise::new()).condition(&x, &y)?;
    let text = serde_json::to_string(&posterior).unwrap();
    let edited = text.replace(r#""matern.smoothness",1.5"#, r#""matern.smoothness",1e100"#);
    let error = serde_json::from_str::<Posterior>(&edited).unwrap_err();
    assert!(error.to_string().contains("matern.smoothness"), "{error}");
    Ok(())
}

/// Its slope is a Matérn 1/2 process, on each side of the origin.
#[test]
fn a_damped_slope_has_slopes_and_takes_observed_ones() -> Result<()> {
    let trend = DampedSlope::new().variance(0.7).length_scale(2.0);
    let gp = GaussianProcess::new(trend.clone()).with_mean(Mean::Zero);
    let at_origin = Observations::new(&[0.0])
        .with_noise(&[0.01])
        .with_gradients(&[[1.0]]);
    let found = gp
        .condition(&[3.0], &at_origin)?
        .predict_slope(&[2.0, 4.0, 8.0])?;
    let kept = [0.0, (-0.5_f64).exp(), (-2.5_f64).exp()];
    assert_all_close(&found.mean, &kept, 1e-6);
    assert_all_close(
        &found.variance,
        &kept.map(|kept| 0.7 * (1.0 - kept * kept)),
        1e-6,
    );

    let x = scatter(0, 25, 1);
    let y = readings(&x);
    let gp = GaussianProcess::new(trend + Noise::new().variance(0.05));
    let [filtered, dense] = [Solver::StateSpace, Solver::Dense].map(|solver| {
        gp.clone()
            .with_solver(solver)
            .condition(&x, &y)?
            .predict_slope(&grid(-1.0, 6.0, 9))
    });
    assert_all_close(&filtered?.variance, &dense?.variance, 1e-8);
    let with_slopes = Observations::new(&y).with_gradients(&x.cos());
    assert_gradient_is_right(&mut gp.objective(&x, &with_slopes)?);
    Ok(())
}

#[test]
fn the_order_of_a_draw_is_learnt() -> Result<()> {
    let x = grid(0.0, 30.0, 300);
    for order in [0.4, 2.0] {
        let y = GaussianProcess::new(Matern::new().smoothness(order)).sample(&x, 1, &mut rng())?;
        let found = GaussianProcess::new(Matern::new())
            .fit(&x, &y.row(0))?
            .parameter("matern.smoothness")?;
        assert_close(found, order, 0.3 * order);
    }
    Ok(())
}

#[test]
fn the_new_structures_pass_the_check_and_have_right_gradients() -> Result<()> {
    let change = || ChangePoint::new(Rbf::new() + Noise::new(), Linear::new());
    for (kernel, columns) in [
        (Term::new(Matern::new().rotated()), 3),
        (Term::new(RationalQuadratic::new().on_sphere()), 2),
        (Term::new(ChangePoint::new(change(), change().along(1))), 2),
    ] {
        check(kernel.clone(), columns)?;
        let x = scatter(0, 20, columns);
        assert_gradient_is_right(&mut noisy(&kernel).objective(&x, &readings(&x))?);
    }
    Ok(())
}

#[test]
fn a_rotated_fit_finds_the_axes_however_the_map_is_turned() -> Result<()> {
    let map = scatter(0, 120, 2).mapv(|x| x + 0.1 * (1e3 * x).sin());
    let x = map.clone();
    let truth = GaussianProcess::new(Matern32::new().length_scales([4.0, 0.7]));
    let y = &truth.sample(&x, 1, &mut rng())?.row(0) + series(120, |i| 0.1 * noise(i));
    let gp = GaussianProcess::new(Matern32::new().rotated() + Noise::new());
    let first = gp.fit(&x, &y)?.log_marginal_likelihood();
    for angle in [0.4, TAU / 8.0, 2.0] {
        let (x, posterior) = (turned(&x, angle), gp.fit(&turned(&x, angle), &y)?);
        assert_close(posterior.log_marginal_likelihood(), first, 0.02);
        assert_close(
            (2.0 * (posterior.parameter("matern32.angle[0]")? - angle)).sin(),
            0.0,
            0.25,
        );
        // Neighbours along the learnt axes are those of the unturned map.
        let near = |gp: GaussianProcess, x: &Array2<f64>| {
            gp.with_solver(Solver::vecchia(5)).condition(x, &y)
        };
        let given = |kernel: Matern32| noisy(&Term::new(kernel.length_scales([4.0, 0.7])));
        let found = near(
            given(Matern32::new().rotated()).with_param("matern32.angle[0]", angle),
            &x,
        )?;
        let expected = near(given(Matern32::new()), &map)?;
        assert_close(
            found.log_marginal_likelihood(),
            expected.log_marginal_likelihood(),
            1e-6,
        );
    }
    Ok(())
}

#[test]
fn the_date_line_and_the_poles_are_not_special() -> Result<()> {
    let sphere = || GaussianProcess::new(Matern12::new().length_scale(40.0).on_sphere());
    let chord = |arc: f64| (-720.0 / TAU * (arc.to_radians() / 2.0).sin() / 40.0).exp();
    assert_close(
        between(sphere(), array![[179.0, 0.0], [-178.0, 0.0]]),
        chord(3.0),
        1e-12,
    );
    assert_close(
        between(sphere(), array![[10.0, 88.0], [190.0, 85.0]]),
        chord(7.0),
        1e-12,
    );

    let x = scatter(0, 90, 2) * 6.0;
    let y = readings(&scatter(0, 90, 2));
    let mut across = x.clone();
    across
        .column_mut(0)
        .mapv_inplace(|east| (east + 345.0) % 360.0 - 180.0);
    let gp = GaussianProcess::new(Matern52::new().on_sphere() + Noise::new());
    let here = gp.fit(&x, &y)?.log_marginal_likelihood();
    assert_close(gp.fit(&across, &y)?.log_marginal_likelihood(), here, 0.01);
    assert_close(
        gp.clone()
            .with_solver(Solver::vecchia(40))
            .fit(&across, &y)?
            .log_marginal_likelihood(),
        here,
        1.5,
    );
    assert_refused(
        gp.fit(&across.slice(s![.., ..;-1]), &y),
        &["latitude", "row"],
    );
    assert_refused(gp.fit(&scatter(0, 90, 3), &y), &["on_columns"]);
    Ok(())
}

#[test]
fn walks_have_their_closed_forms_and_are_independent_across_the_origin() {
    for (a, b, walk, integral) in [
        (2.0, 3.0, 2.0, 14.0 / 3.0),
        (-3.0, -2.0, 2.0, 14.0 / 3.0),
        (-1.0, 2.0, 0.0, 0.0),
    ] {
        assert_close(
            between(GaussianProcess::new(RandomWalk::new()), array![[a], [b]]),
            walk,
            1e-14,
        );
        assert_close(
            between(
                GaussianProcess::new(IntegratedRandomWalk::new()),
                array![[a], [b]],
            ),
            integral,
            1e-14,
        );
    }
}

#[test]
fn rows_before_the_origin_of_a_walk_are_filtered_as_dense_has_them() -> Result<()> {
    let x = scatter(0, 40, 1);
    let early = scatter(40, 30, 1) - 5.0;
    let [found, expected] =
        [Solver::StateSpace, Solver::Dense].map(|solver| -> Result<Posterior> {
            let gp = noisy(&Term::new(
                RandomWalk::new() + IntegratedRandomWalk::new() + DampedSlope::new(),
            ));
            let mut posterior = gp.with_solver(solver).condition(&x, &readings(&x))?;
            posterior.add(&early, &readings(&early))?;
            Ok(posterior)
        });
    let found = found?;
    let expected = expected?;
    let new = scatter(90, 15, 1) * 3.0 - 7.0;
    assert_same_posterior(&found, &expected, &new, 1e-8);
    assert_all_close(
        &found.predict_gradient(&new)?.variance,
        &expected.predict_gradient(&new)?.variance,
        1e-7,
    );
    assert_moments(&found, &new.slice(s![..5, ..]).to_owned(), 64);
    Ok(())
}

/// Durbin and Koopman, Time Series Analysis by State Space Methods, section 2.10.3.
#[test]
fn the_nile_has_the_textbook_variances() -> Result<()> {
    let (year, flow) = nile();
    let gp = GaussianProcess::new(RandomWalk::new() + Noise::new()).with_mean(Mean::Constant);
    let posterior = gp.fit_with(&year, &flow, plain())?;
    assert_eq!(posterior.solver(), Solver::StateSpace);
    assert_close(posterior.parameter("noise.variance")?, 15_099.0, 5.0);
    assert_close(posterior.parameter("random_walk.variance")?, 1469.1, 2.0);
    Ok(())
}

#[test]
fn the_niles_drop_is_found_in_any_units_and_by_a_users_own_kernel() -> Result<()> {
    let (year, flow) = nile();
    let dam = ChangePoint::new(Constant::new(), Constant::new()).named("dam");
    let own = Function::new("dam", |a, b, at| {
        f64::from((a[0] < at[0]) == (b[0] < at[0]))
    });
    for kernel in [
        dam,
        Term::new(own.parameter("location", Role::Location, Param::auto())),
    ] {
        for unit in [1.0, 3e7, 1e-5] {
            let posterior =
                GaussianProcess::new(kernel.clone() + Noise::new()).fit(&(&year * unit), &flow)?;
            assert_close(posterior.parameter("dam.location")? / unit, 1898.5, 1.5);
        }
    }
    Ok(())
}

#[test]
fn a_change_of_roughness_is_found_wherever_it_is() -> Result<()> {
    let x = grid(0.0, 100.0, 150);
    for at in [14.0, 47.0, 83.0] {
        let y = series(150, |i| if x[i] < at { (x[i] / 9.0).sin() } else { (1.3 * x[i]).sin() } + 0.05 * noise(i));
        let gp = GaussianProcess::new(ChangePoint::new(Rbf::new(), Rbf::new()) + Noise::new());
        assert_close(gp.fit(&x, &y)?.parameter("change_point.location")?, at, 2.5);
    }
    Ok(())
}

#[test]
fn labels_are_shrunk_as_random_effects_and_an_unseen_one_gets_the_prior() -> Result<()> {
    let gp = GaussianProcess::new(Categories::new().variance(2.0) + Noise::new().variance(1.0));
    let posterior = gp
        .with_mean(Mean::Zero)
        .condition(&[7.0, 7.0, -0.5], &[3.0, 2.0, 6.0])?;
    let found = posterior.predict(&[7.0, -0.5, 8.0])?;
    assert_all_close(&found.mean, &[2.0, 4.0, 0.0], 1e-12);
    assert_all_close(&found.variance, &[0.4, 2.0 / 3.0, 2.0], 1e-12);
    assert_moments(&posterior, &array![[7.0], [8.0], [8.0], [9.0]], 32);
    Ok(())
}

#[test]
fn noise_times_a_stationary_kernel_points_to_varying_noise() -> Result<()> {
    let (x, y) = sine();
    let gp = GaussianProcess::new(Rbf::new() + Noise::new() * Rbf::new());
    assert_refused(gp.fit(&x, &y), &["rbf_2", "Noise::varying()"]);
    assert!(
        gp.condition(&x, &y)?
            .to_string()
            .contains("Noise::varying()")
    );
    Ok(())
}

#[test]
#[ignore = "slow"]
fn twenty_oscillators_on_a_long_series_match_dense_where_it_can_follow() -> Result<()> {
    let ringing = |k: u8| {
        Oscillator::new()
            .variance(0.1)
            .period(3.0 + f64::from(k))
            .quality(2.0)
    };
    let gp = noisy(&Term::new(Sum::new((0..20).map(ringing))));
    let x = series(40_000, |i| i as f64);
    let y = series(40_000, noise);
    let found = gp.condition(&x, &y)?;
    assert_eq!(found.solver(), Solver::StateSpace);
    let expected = gp
        .with_solver(Solver::Dense)
        .condition(&x.slice(s![..1500]), &y.slice(s![..1500]))?;
    assert_all_close(
        &found.predict(&[70.5])?.variance,
        &expected.predict(&[70.5])?.variance,
        1e-9,
    );
    Ok(())
}

#[test]
#[ignore = "needs GAUSSPROC_DATA"]
fn rotation_reaches_the_same_optimum_on_every_turn_of_the_meuse() -> Result<()> {
    let x = read_columns("meuse.csv", &["x", "y"]);
    let zinc = read_columns("meuse.csv", &["zinc"]).remove_axis(Axis(1));
    let gp = GaussianProcess::new(Matern32::new().rotated() + Noise::new());
    for step in 0..12 {
        let posterior = gp.fit_with(&turned(&x, 0.27 * f64::from(step)), &zinc.ln(), plain())?;
        assert_close(posterior.log_marginal_likelihood(), -94.08, 0.01);
    }
    Ok(())
}

#[test]
#[ignore = "needs GAUSSPROC_DATA"]
fn two_seasons_of_all_the_births_are_those_of_dense() -> Result<()> {
    let all = read_columns("us_births_1969_1988.csv", &["day", "births"]);
    let season = |period| {
        Periodic::new()
            .period(Param::fixed(period))
            .length_scale(1.0)
    };
    let gp = GaussianProcess::new(Matern32::new() + season(7.0) + season(365.25) + Noise::new());
    let [found, expected] = [Solver::Auto, Solver::Dense].map(|solver| {
        gp.clone()
            .with_solver(solver)
            .condition(&all.column(0), &all.column(1).ln())
    });
    let found = found?;
    assert_eq!(found.solver(), Solver::StateSpace);
    assert_close(
        found.log_marginal_likelihood(),
        expected?.log_marginal_likelihood(),
        1e-5,
    );
    Ok(())
}
