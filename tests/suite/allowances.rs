//! What a fit concludes besides its estimates: the widening, copied rows, and whether there is noise.

use gaussproc::kernel::{Coregional, Matern52, Noise, Rbf};
use gaussproc::ndarray::{Array1, Axis};
use gaussproc::rand::{RngExt, SeedableRng, rngs::StdRng};
use gaussproc::{Acquisition, FitOptions, GaussianProcess, Mean, Param, Result, Starts};

use crate::common::*;

const DAYS: [f64; 10] = [
    0.0, 30.0, 61.0, 91.0, 122.0, 152.0, 183.0, 213.0, 244.0, 274.0,
];
const CELSIUS: [f64; 10] = [4.9, 6.3, 8.1, 11.9, 14.2, 17.8, 19.4, 19.9, 16.5, 12.0];

fn line(rows: usize) -> (Array1<f64>, Array1<f64>) {
    let y = series(rows, |i| 2.0 + i as f64 / 2.0 + noise(i));
    (series(rows, |i| i as f64), y)
}

/// The variance of the noise and the slope's standard error, by least squares.
fn least_squares(x: &Array1<f64>, y: &Array1<f64>) -> (f64, f64) {
    let x = x - x.mean().unwrap();
    let residuals = y - y.mean().unwrap() - &x * (x.dot(y) / x.dot(&x));
    let variance = residuals.dot(&residuals) / (x.len() - 2) as f64;
    (variance, (variance / x.dot(&x)).sqrt())
}

fn straight() -> GaussianProcess {
    GaussianProcess::new(Noise::new()).with_mean(Mean::Linear)
}

#[test]
fn a_sharp_prior_holds_in_the_estimate_and_in_the_bands() -> Result<()> {
    let gp = GaussianProcess::new(Rbf::new() + Noise::new().variance(Param::about(0.25, 0.001)));
    let posterior = gp.fit(&DAYS, &CELSIUS)?;
    assert_close(posterior.parameter("noise.variance")?, 0.25, 0.002);
    assert!(posterior.parameter("widening")? > 1.2);
    let added =
        posterior.predict_observed(&[45.0])?.variance - posterior.predict(&[45.0])?.variance;
    assert_close(added[0], 0.25, 0.002);
    Ok(())
}

#[test]
fn the_estimate_of_noise_is_that_of_least_squares() -> Result<()> {
    for rows in [10, 17, 40] {
        let (x, y) = line(rows);
        let found = straight().fit(&x, &y)?.parameter("noise.variance")?;
        // The default prior is worth two rows.
        assert_close(found / least_squares(&x, &y).0, 1.0, 2.7 / rows as f64);
    }
    let (x, y) = line(10);
    assert_close(
        straight().fit(&x, &y)?.parameter("noise.variance")? / 0.246,
        1.0,
        0.1,
    );
    Ok(())
}

#[test]
fn widening_scales_the_bands_and_conditioning_reproduces_it() -> Result<()> {
    let fitted = automatic().fit(&DAYS, &CELSIUS)?;
    let (name, widening) = fitted.parameters().pop().unwrap();
    assert_eq!(
        (&name[..], widening),
        ("widening", fitted.report().unwrap().widening)
    );
    let at = [45.0, 400.0];
    let expected = fitted.predict_observed(&at)?;

    let same = automatic().with_values(fitted.parameters());
    let fix = |gp: GaussianProcess, (name, value)| gp.with_param(name, Param::fixed(value));
    for gp in [
        same.clone(),
        fitted.parameters().into_iter().fold(automatic(), fix),
    ] {
        assert_same_prediction(
            &gp.condition(&DAYS, &CELSIUS)?.predict_observed(&at)?,
            &expected,
            1e-10,
        );
    }
    let plain = same
        .with_values([("widening", 1.0)])
        .condition(&DAYS, &CELSIUS)?;
    assert_eq!(plain.parameters().len(), 3);
    let plain = plain.predict_observed(&at)?;
    assert_all_close(&plain.mean, &expected.mean, 1e-10);
    assert_all_close(&(plain.variance * widening), &expected.variance, 1e-10);
    Ok(())
}

#[test]
fn a_fit_learns_the_allowances_again_unless_they_are_fixed() -> Result<()> {
    let widening = |gp: GaussianProcess| gp.fit(&DAYS, &CELSIUS)?.parameter("widening");
    assert_eq!(
        widening(automatic().with_values([("widening", 7.0)]))?,
        widening(automatic())?
    );
    assert_eq!(
        widening(automatic().with_param("widening", Param::fixed(1.0)))?,
        1.0
    );
    assert_refused(
        widening(automatic().with_values([("widening", -1.0)])),
        &["widening", "positive"],
    );
    assert_refused(
        widening(automatic().with_values([("copies_merged", 2.0)])),
        &["copies_merged"],
    );
    Ok(())
}

#[test]
fn one_run_from_the_medians_finds_the_optimum_of_the_whole_search() -> Result<()> {
    let (x, y) = sine();
    let signal = Rbf::new()
        .variance(Param::about(1.0, 1.0))
        .length_scale(Param::about(5.0, 1.0));
    let gp = GaussianProcess::new(signal + Noise::new().variance(Param::about(0.01, 2.0)));
    let searched = gp.fit(&x, &y)?;
    for gp in [gp.clone(), gp.with_values([("rbf.length_scale", 1e-3)])] {
        let quick = gp.fit_with(&x, &y, FitOptions::new().starts(Starts::Medians))?;
        let history = &quick.report().unwrap().history;
        assert!(history.iter().all(|step| step.run == 0));
        assert_all_close(&history[0].values, &[1.0, 5.0, 0.01], 1e-12);
        for name in ["rbf.length_scale", "noise.variance"] {
            assert_close(
                quick.parameter(name)? / searched.parameter(name)?,
                1.0,
                1e-2,
            );
        }
    }
    Ok(())
}

#[test]
fn copies_count_once_in_the_posterior_too() -> Result<()> {
    for (rows, times) in [(30, 5), (12, 2), (200, 3)] {
        let (x, y) = line(rows);
        let listed = Vec::from_iter((0..rows * times).map(|i| i % rows));
        let once = straight().fit(&x, &y)?;
        let (x, y) = (x.select(Axis(0), &listed), y.select(Axis(0), &listed));
        let mut often = straight().fit(&x, &y)?;
        assert_eq!(often.rows(), rows * times);
        assert_eq!(often.parameter("copies_merged")?, 1.0);
        let expected = once.coefficients()?;
        assert_all_close(
            often.coefficients()?.covariance(),
            expected.covariance(),
            1e-9,
        );
        let left_out = once.leave_one_out()?.mean.select(Axis(0), &listed);
        assert_all_close(&often.leave_one_out()?.mean, &left_out, 1e-8);
        assert_close(
            often.leave_one_out_scores()?.rmse,
            once.leave_one_out_scores()?.rmse,
            1e-8,
        );

        let again = straight()
            .with_values(often.parameters())
            .condition(&x, &y)?;
        assert_all_close(
            again.coefficients()?.covariance(),
            expected.covariance(),
            1e-9,
        );
        often.remove(&[0])?;
        often.add(&[x[3]], &[y[3]])?;
        assert_all_close(
            often.coefficients()?.covariance(),
            expected.covariance(),
            1e-9,
        );
    }
    Ok(())
}

#[test]
fn replicates_that_tie_through_rounding_all_count() -> Result<()> {
    let mut rng = rng();
    for (sites, replicates, step) in [(10, 2, 0.5), (30, 4, 0.1), (20, 50, 0.02), (400, 2, 0.05)] {
        let x = series(sites * replicates, |i| (i % sites) as f64);
        let y = (&x + 0.5 * normals(x.len(), &mut rng)).mapv(|y| (y / step).round() * step);
        assert_eq!(
            straight().fit(&x, &y)?.parameter("copies_merged")?,
            0.0,
            "{sites}"
        );
    }
    Ok(())
}

#[test]
fn one_tie_among_whole_numbers_neither_removes_the_noise_nor_hides_later_replicates() -> Result<()>
{
    let x = [0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 3.0];
    let y = [2.0, 4.0, 3.0, 6.0, 5.0, 8.0, 7.0, 6.0];
    let gp = GaussianProcess::new(Matern52::new() + Noise::new());
    let mut tied = gp.fit(&x, &y)?;
    let without = gp.fit(&x[..7], &y[..7])?.parameter("noise.variance")?;
    assert_close(tied.parameter("noise.variance")? / without, 1.0, 0.2);

    let later = series(100, |i| {
        6.0 + f64::from(i % 20 == 0) + f64::from(i % 20 == 1) * 2.0
    });
    tied.add(&[3.0; 100], &later)?;
    assert_close(tied.predict_mean(&[3.0])?[0], later.mean().unwrap(), 0.05);
    Ok(())
}

#[test]
fn updates_among_merged_copies_equal_conditioning() -> Result<()> {
    let (x, y) = sine();
    let gp = automatic().with_solver(gaussproc::Solver::Dense);
    let mut rows = Vec::from_iter((0..20).chain([4, 9, 9]));
    let select = |rows: &[usize]| (x.select(Axis(0), rows), y.select(Axis(0), rows));
    let (first_x, first_y) = select(&rows);
    let mut posterior = gp.fit(&first_x, &first_y)?;
    let gp = gp.with_values(posterior.parameters());
    let mut rng = rng();
    for _ in 0..60 {
        let new = [rng.random_range(0..30), rng.random_range(0..30)];
        let (new_x, new_y) = select(&new);
        posterior.add(&new_x, &new_y)?;
        rows.extend(new);
        let gone = rng.random_range(0..rows.len());
        posterior.remove(&[gone])?;
        rows.remove(gone);
        let (all_x, all_y) = select(&rows);
        assert_same_prediction(
            &posterior.leave_one_out()?,
            &gp.condition(&all_x, &all_y)?.leave_one_out()?,
            1e-8,
        );
    }
    Ok(())
}

#[test]
fn a_loop_of_fits_and_expected_improvement_minimises_an_exact_function() -> Result<()> {
    let bounds = [(150.0, 250.0), (0.0, 0.05)];
    let gp = GaussianProcess::new(Matern52::new().ard() + Noise::new());
    for seed in 0..4 {
        let mut rng = StdRng::seed_from_u64(seed);
        let best_at = match seed {
            0 | 1 => [180.0, 0.02],
            _ => [rng.random_range(160.0..240.0), rng.random_range(0.01..0.04)],
        };
        let cost =
            |x: &Vec<f64>| (x[0] - best_at[0]).powi(2) / 400.0 + (x[1] - best_at[1]).powi(2) * 1e4;
        let mut x = vec![
            vec![160.0, 0.04],
            vec![240.0, 0.03],
            vec![200.0, 0.0],
            vec![220.0, 0.05],
        ];
        let mut y = Vec::from_iter(x.iter().map(cost));
        for _ in 0..15 {
            let posterior = gp.fit(&x, &y)?;
            let best = y.iter().copied().fold(f64::INFINITY, f64::min);
            let next = Acquisition::log_expected_improvement(&posterior, best)
                .maximise(&bounds, &mut rng)?;
            y.push(cost(&next));
            x.push(next);
        }
        assert!(y.iter().any(|&y| y < 0.01), "seed {seed}: {y:?}");
    }
    Ok(())
}

#[test]
fn a_few_exact_costly_runs_do_not_pass_for_noise() -> Result<()> {
    let cheap = |x: f64| (6.0 * x).sin();
    let costly = |x: f64| 2.0 * cheap(x) + x;
    let mut x = Vec::from_iter((0..25).map(|i| [f64::from(i) / 12.0, 0.0]));
    x.extend([0.0, 0.35, 0.8, 1.2, 1.7, 2.0].map(|at| [at, 1.0]));
    let y = Vec::from_iter(
        x.iter()
            .map(|&[at, which]| if which == 0.0 { cheap(at) } else { costly(at) }),
    );
    let kernel = Coregional::new(2) * Rbf::new() + Coregional::independent(2) * Rbf::new();
    let posterior = GaussianProcess::new(kernel + Noise::new()).fit(&x, &y)?;
    let at = grid(0.0, 2.0, 50);
    let found = posterior.predict_mean(&Vec::from_iter(at.iter().map(|&at| [at, 1.0])))?;
    assert!(rmse(&found, &at.mapv(costly)) < 0.05, "{posterior}");
    Ok(())
}

fn wave(x: f64) -> f64 {
    20.0 + 3.0 * (0.7 * x).sin() + 0.3 * x
}

#[test]
fn a_stray_copy_costs_a_few_noisy_rows_little() -> Result<()> {
    let gp = GaussianProcess::new(Matern52::new() + Noise::new());
    let mut rng = rng();
    let new_x = grid(0.5, 9.5, 50);
    let mut loss = 0.0;
    for _ in 0..40 {
        let x = Array1::from_shape_fn(10, |_| rng.random_range(0.0..10.0));
        let y = x.mapv(wave) + 0.5 * normals(10, &mut rng);
        let new_y = new_x.mapv(wave) + 0.5 * normals(50, &mut rng);
        let listed = Vec::from_iter((0..10).chain([0]));
        let copied = gp.fit(&x.select(Axis(0), &listed), &y.select(Axis(0), &listed))?;
        loss += gp
            .fit(&x, &y)?
            .score(&new_x, &new_y)?
            .log_predictive_density;
        loss -= copied.score(&new_x, &new_y)?.log_predictive_density;
    }
    assert!(loss / 40.0 < 0.5, "{loss}");
    Ok(())
}

#[test]
fn copies_beside_a_replicate_are_merged_and_stay_so_as_rows_leave() -> Result<()> {
    let gp = GaussianProcess::new(Matern52::new() + Noise::new());
    for copies in 1..4 {
        let x = Array1::from_iter((0..12).chain([7]).map(f64::from));
        let mut y = x.mapv(wave) + 0.5 * normals(13, &mut rng());
        // The replicate differs by as much as is typical of this noise.
        y[12] = y[7] + 0.7;
        let listed = Vec::from_iter((0..13).chain(0..copies));
        let mut posterior = gp.fit(&x.select(Axis(0), &listed), &y.select(Axis(0), &listed))?;
        for row in [5, 0, 8] {
            assert_eq!(posterior.parameter("copies_merged")?, 1.0, "{copies}");
            posterior.remove(&[row])?;
        }
    }
    Ok(())
}

#[test]
fn rounded_readings_that_agree_are_no_evidence_of_exactness() -> Result<()> {
    let gp = GaussianProcess::new(Matern52::new() + Noise::new());
    let mut rng = rng();
    for _ in 0..40 {
        let x = Array1::from_shape_fn(30, |_| rng.random_range(0.0..10.0));
        let posterior = gp.fit(&x, &x.mapv(wave).round())?;
        // The model without noise would take it under 1e-6.
        assert!(posterior.parameter("noise.variance")? > 1e-5, "{posterior}");
    }
    Ok(())
}
