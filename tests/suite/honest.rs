//! The default fit claims no more than the data show.

use std::f64::consts::TAU;

use gaussproc::kernel::*;
use gaussproc::ndarray::{Array1, Array2, Axis, s};
use gaussproc::rand::RngExt;
use gaussproc::{GaussianProcess, Likelihood, Mean, Observations, Param, Result, Solver};
use rand_distr::StandardNormal;

use crate::common::*;

#[path = "../../benches/calibration/problems.rs"]
#[expect(dead_code, reason = "the benchmark has more problems")]
mod problems;

use problems::{FEW_ROWS, Problem, Source};

fn table() -> GaussianProcess {
    GaussianProcess::new(Matern52::new().ard() + Noise::new())
}

fn rough() -> GaussianProcess {
    GaussianProcess::new(Matern52::new() + Noise::new())
}

/// Points in the unit cube with no pattern among their columns.
fn cube(rows: usize, columns: usize) -> Array2<f64> {
    let primes = Vec::from_iter(
        (2_u32..)
            .filter(|&p| (2..p).all(|d| p % d != 0))
            .take(columns),
    );
    Array2::from_shape_fn((rows, columns), |(i, c)| {
        (((i + 1) * (i + 1)) as f64 * f64::from(primes[c]).sqrt()).fract()
    })
}

fn assert_calibrated(problem: &Problem, most_loss: f64) -> Result<()> {
    let mut totals = [0.0; 2];
    for seed in 0..20 {
        let split = problem.split(seed);
        let posterior = (problem.model)().fit(&split.x, &split.y)?;
        let [coverage, loss] = split.score(&posterior.predict_observed(&split.new_x)?)?;
        totals = [totals[0] + coverage / 20.0, totals[1] + loss / 20.0];
    }
    assert!(
        totals[0] >= 0.9 && totals[1] <= most_loss,
        "{}: {totals:?}",
        problem.name
    );
    Ok(())
}

#[test]
fn bands_hold_on_few_made_up_rows() -> Result<()> {
    let mut made_up = FEW_ROWS
        .iter()
        .filter(|(problem, _)| matches!(problem.source, Source::MadeUp(..)));
    made_up.try_for_each(|(problem, loss)| assert_calibrated(problem, *loss))
}

#[test]
#[ignore = "needs GAUSSPROC_DATA"]
fn bands_hold_on_few_real_rows() -> Result<()> {
    let mut real = FEW_ROWS
        .iter()
        .filter(|(problem, _)| matches!(problem.source, Source::File(_)));
    real.try_for_each(|(problem, loss)| assert_calibrated(problem, *loss))
}

#[test]
#[ignore = "slow"]
fn a_weak_signal_in_a_few_columns_is_not_flattened() -> Result<()> {
    let rng = &mut rng();
    let trials = 60;
    let mut covered = 0.0;
    for trial in 0..trials {
        let columns = 2 + trial % 5;
        let x: Array2<f64> =
            Array2::from_shape_simple_fn((400, columns), || rng.sample(StandardNormal));
        let length = rng.random_range(1.0..3.0) * (columns as f64).sqrt();
        let truth = GaussianProcess::new(Matern52::new().variance(2.0).length_scale(length));
        let f = truth.sample(&x, 1, rng)?.row(0).to_owned();
        let y = f.mapv(|f| f64::from(rng.random::<f64>() < 1.0 / (1.0 + (-f).exp())));
        let gp = GaussianProcess::new(Matern52::new().ard()).with_likelihood(Likelihood::Bernoulli);
        let posterior = gp.fit(&x.slice(s![..200, ..]), &y.slice(s![..200]))?;
        let found = posterior.predict(&x.slice(s![200.., ..]))?;
        covered += coverage(&found, &f.slice(s![200..]).to_owned()) / trials as f64;
    }
    assert!((0.9..0.985).contains(&covered), "{covered}");
    Ok(())
}

#[test]
fn noise_in_ten_columns_is_called_noise() -> Result<()> {
    let posterior = table().fit(&cube(50, 10), &series(50, noise))?;
    assert!(
        posterior.report().unwrap().no_better_than_noise,
        "{posterior}"
    );
    assert!(posterior.parameter("noise.variance")? > 0.15, "{posterior}");
    Ok(())
}

#[test]
fn the_widening_lives_in_the_parameters_and_covers_new_rows() -> Result<()> {
    let x = cube(540, 20);
    let y = series(540, |i| {
        (3.0 * x[(i, 0)]).sin() + x[(i, 1)].powi(2) + x[(i, 2)] / 2.0 + 0.35 * noise(i)
    });
    let old = x.slice(s![..40, ..]);
    let new = x.slice(s![40.., ..]);
    let posterior = table().fit(&old, &y.slice(s![..40]))?;
    let prediction = posterior.predict_observed(&new)?;
    assert!(prediction.score(&y.slice(s![40..]))?.coverage >= 0.88);
    assert!(posterior.report().unwrap().widening > 1.0);
    let again = table()
        .with_values(posterior.parameters())
        .condition(&old, &y.slice(s![..40]))?;
    assert_eq!(again.predict_observed(&new)?, prediction);
    Ok(())
}

#[test]
fn rows_listed_twice_do_not_prove_that_there_is_no_noise() -> Result<()> {
    let rows = Vec::from_iter((0..60).chain((0..60).step_by(6)));
    let x = Array1::from_iter(rows.iter().map(|&i| i as f64));
    for digits in [1e15, 1e2] {
        let reading =
            |&i: &usize| (((i as f64 / 6.0).sin() + 0.5 * noise(i)) * digits).round() / digits;
        let posterior = rough().fit(&x, &Array1::from_iter(rows.iter().map(reading)))?;
        assert_close(posterior.parameter("noise.variance")?, 0.07, 0.03);
        let new = grid(0.5, 58.5, 59);
        assert!(rmse(&posterior.predict_mean(&new)?, &(&new / 6.0).sin()) < 0.12);
        assert_eq!(posterior.rows(), 70);
    }
    Ok(())
}

#[test]
fn replicates_that_tie_through_rounding_count() -> Result<()> {
    let x = series(400, |i| (i / 8) as f64);
    let mut rng = rng();
    let y =
        x.mapv(|x| (3.0 * (x / 6.0).sin() + 0.4 * rng.sample::<f64, _>(StandardNormal)).round());
    assert_close(
        rough().fit(&x, &y)?.parameter("noise.variance")?,
        0.16 + 1.0 / 12.0,
        0.04,
    );
    Ok(())
}

#[test]
fn one_reading_of_an_output_leaves_it_uncertain() -> Result<()> {
    let t = grid(0.0, 1.0, 30);
    let x = Vec::from_iter(t.iter().map(|&t| [t, 0.0]).chain([[0.25, 1.0]]));
    let y = Vec::from_iter(
        (0..30)
            .map(|i| (TAU * t[i]).sin() + 0.05 * noise(i))
            .chain([3.0]),
    );
    let posterior =
        GaussianProcess::new(Coregional::new(2) * Matern52::new() + Noise::new()).fit(&x, &y)?;
    assert!(
        posterior.predict(&[[100.0, 1.0]])?.deviation()[0] > 0.3,
        "{posterior}"
    );
    Ok(())
}

#[test]
fn faint_noise_is_found_beside_a_steep_trend() -> Result<()> {
    let x = series(100, |i| i as f64);
    let posterior = GaussianProcess::new(Linear::new() + Noise::new())
        .fit(&x, &(1e4 * &x + series(100, noise)))?;
    assert_close(posterior.parameter("noise.variance")?, 0.3, 0.06);
    Ok(())
}

#[test]
fn a_line_has_an_intercept_as_by_weighted_least_squares() -> Result<()> {
    let x = series(20, |i| i as f64);
    let sizes = series(20, |i| if i % 5 == 0 { 10.0 } else { 0.1 });
    let y = Observations::new(&(&x + &sizes * &series(20, noise))).with_noise(&sizes.pow2());
    let gp = GaussianProcess::new(Linear::new());
    for posterior in [gp.fit(&x, &y)?, gp.condition(&x, &y)?] {
        let middle = posterior.predict(&[9.5])?;
        assert_close(middle.mean[0], 9.5, 0.05);
        assert_close(middle.deviation()[0], 0.025, 0.001);
    }
    Ok(())
}

#[test]
fn the_units_of_a_constant_column_change_nothing() -> Result<()> {
    let y = series(30, |i| 50.0 + 10.0 * (i as f64 / 4.0).sin() + noise(i));
    let with_slopes = GaussianProcess::new(Linear::new().ard() + Rbf::new().ard() + Noise::new());
    for gp in [table(), with_slopes] {
        let [years, thousands] = [1.0, 1e-3].map(|unit| {
            let x = Vec::from_iter((0..30).map(|i| [f64::from(i), 2024.0 * unit]));
            gp.fit(&x, &y)?.predict(&[[6.0, 2025.0 * unit]])
        });
        assert_same_prediction(&years?, &thousands?, 1e-9);
    }
    Ok(())
}

#[test]
fn the_restricted_likelihood_divides_by_the_rows_less_the_coefficients() -> Result<()> {
    // The residuals from the best line have the sum of squares 1.5 − 1.5²/17.5.
    let x = grid(0.0, 5.0, 6);
    let y = [0.0, 1.0, 0.0, 1.0, 0.0, 1.0];
    let gp = GaussianProcess::new(Noise::new()).with_mean(Mean::Linear);
    assert_close(
        gp.fit_with(&x, &y, plain())?.parameter("noise.variance")?,
        (1.5 - 2.25 / 17.5) / 4.0,
        1e-4,
    );
    Ok(())
}

#[test]
fn every_solver_finds_the_restricted_optimum_that_a_vague_kernel_has() -> Result<()> {
    let x = scatter(0, 30, 1);
    let y = readings(&(3.0 * &x)) + x.column(0);
    let kernel = Matern32::new() + Noise::new();
    let vague =
        Constant::new().variance(Param::fixed(1e6)) + Linear::new().variance(Param::fixed(1e6));
    let reference = GaussianProcess::new(kernel.clone() + vague);
    let expected = reference.fit_with(&x, &y, plain())?;
    for solver in [
        Solver::Dense,
        Solver::StateSpace,
        Solver::sparse(30),
        Solver::vecchia(28),
    ] {
        let gp = GaussianProcess::new(kernel.clone())
            .with_mean(Mean::Linear)
            .with_solver(solver);
        let found = gp.fit_with(&x, &y, plain())?.parameters();
        let at_found = reference.clone().with_values(found).condition(&x, &y)?;
        assert_close(
            at_found.log_marginal_likelihood(),
            expected.log_marginal_likelihood(),
            1e-3,
        );
    }
    Ok(())
}

#[test]
fn the_period_of_a_flat_cycle_is_named_as_undetermined() -> Result<()> {
    let x = series(120, |i| i as f64);
    let mut rng = rng();
    let y = x.mapv(|x| 0.1 * x + 0.3 * rng.sample::<f64, _>(StandardNormal));
    let gp = GaussianProcess::new(Linear::new() + Periodic::new() + Noise::new());
    let flat = gp.fit(&x, &y)?;
    assert!(
        flat.report()
            .unwrap()
            .to_string()
            .contains("periodic.period"),
        "{flat}"
    );
    let cyclic = gp.fit(&x, &(y + (&x / 2.0).sin()))?;
    assert!(
        !cyclic
            .report()
            .unwrap()
            .undetermined
            .contains(&"periodic.period".into()),
        "{cyclic}"
    );
    Ok(())
}

#[test]
fn the_term_written_first_takes_the_longer_scale() -> Result<()> {
    let x = series(90, |i| i as f64).insert_axis(Axis(1));
    let gp =
        GaussianProcess::new(Rbf::new().named("trend") + Rbf::new().named("fast") + Noise::new());
    for size in [0.05, 0.3, 1.0, 4.0] {
        let y = series(90, |i| {
            (i as f64 / 15.0).sin() + size * (i as f64 / 1.5).sin() + 0.02 * noise(i)
        });
        let posterior = gp.fit(&x, &y)?;
        assert!(
            posterior.parameter("trend.length_scale")?
                > posterior.parameter("fast.length_scale")?
        );
    }
    Ok(())
}

#[test]
fn draws_spread_as_predictions_do_under_a_vast_prior_variance() -> Result<()> {
    let cyclic = GaussianProcess::new(Periodic::new() + Noise::new());
    for (gp, y, new) in [
        (
            rough(),
            series(100, |i| i as f64 + 0.01 * noise(i)),
            grid(0.0, 99.0, 50),
        ),
        (cyclic, series(20, |i| (i * i) as f64), grid(0.0, 24.0, 20)),
    ] {
        let posterior = gp.fit(&series(y.len(), |i| i as f64), &y)?;
        let spread = posterior
            .sample(&new, 4000, &mut rng())?
            .std_axis(Axis(0), 1.0);
        let ratios = spread / posterior.predict(&new)?.deviation();
        assert_all_close(&ratios, &Array1::ones(new.len()), 0.1);
    }
    Ok(())
}
