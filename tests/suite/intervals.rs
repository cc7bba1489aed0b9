//! Readings that are known only to lie between two ends.

use gaussproc::kernel::{Matern32, Matern52, Noise, Rbf};
use gaussproc::ndarray::{Array1, Axis, s};
use gaussproc::rand::{RngExt, SeedableRng, rngs::StdRng};
use gaussproc::{GaussianProcess, Likelihood, Mean, Observations, Result, Solver, Transform};

use crate::common::*;

const OPEN: f64 = f64::INFINITY;

/// The readings `y` of an instrument that tells nothing under a `limit`.
fn above(limit: f64, y: &Array1<f64>) -> Observations {
    let lower = y.mapv(|y| if y < limit { -OPEN } else { y });
    Observations::between(&lower, &y.mapv(|y| y.max(limit)))
}

#[test]
fn the_posterior_is_near_that_of_exact_sampling() -> Result<()> {
    let x = grid(0.0, 7.0, 8);
    let lower = [0.9, 0.4, -OPEN, -OPEN, -OPEN, -0.2, 0.5, 1.0];
    let upper = [0.9, 0.4, 0.0, 0.0, 0.0, 0.6, OPEN, 1.0];
    let gp = given(1.0, 1.5, 0.16).with_mean(Mean::Zero);
    let found = gp.condition(&x, &Observations::between(&lower, &upper))?;

    // Draws given the plain readings are kept if their noisy values fall within every other row's ends.
    let plain = gp.condition(&[0.0, 1.0, 7.0], &[0.9, 0.4, 1.0])?;
    let rng = &mut rng();
    let count = 400_000;
    let draws = plain.sample(&x, count, rng)?;
    let is_kept = |&draw: &usize| {
        let y = &draws.row(draw) + 0.4 * normals(8, rng);
        (2..7).all(|i| lower[i] <= y[i] && y[i] <= upper[i])
    };
    let kept = draws.select(Axis(0), &Vec::from_iter((0..count).filter(is_kept)));

    let prediction = found.predict(&x)?;
    assert_all_close(&prediction.mean, &kept.mean_axis(Axis(0)).unwrap(), 0.03);
    assert_all_close(
        &(prediction.deviation() / kept.std_axis(Axis(0), 1.0)),
        &[1.0; 8],
        0.04,
    );
    let evidence = plain.log_marginal_likelihood() + (kept.nrows() as f64 / count as f64).ln();
    assert_close(found.log_marginal_likelihood(), evidence, 0.03);
    Ok(())
}

#[test]
fn equal_ends_are_plain_readings_and_narrow_ones_nearly_so() -> Result<()> {
    let (x, y) = sine();
    assert_eq!(Observations::between(&y, &y), Observations::new(&y));
    for likelihood in [Likelihood::Gaussian, Likelihood::StudentT] {
        let gp = given(1.0, 5.0, 0.01)
            .with_mean(Mean::Zero)
            .with_likelihood(likelihood);
        let plain = gp.condition(&x, &y)?;
        for half in [1e-9, 1e-4] {
            let narrow = gp.condition(&x, &Observations::between(&(&y - half), &(&y + half)))?;
            assert_same_prediction(&narrow.predict(&x)?, &plain.predict(&x)?, 1e-5);
            let of_widths = 30.0 * (2.0 * half).ln();
            assert_close(
                narrow.log_marginal_likelihood() - of_widths,
                plain.log_marginal_likelihood(),
                1e-3,
            );
        }
    }
    Ok(())
}

#[test]
fn the_gradient_is_right_with_each_noise_and_transform() -> Result<()> {
    let (x, y) = sine();
    let y = y.exp();
    let lower = series(30, |i| [y[i], 0.0, 0.7 * y[i], 0.9 * y[i]][i % 4]);
    let upper = series(30, |i| [y[i], 1.2 * y[i], 1.1 * y[i], OPEN][i % 4]);
    let y = Observations::between(&lower, &upper);
    for likelihood in [Likelihood::Gaussian, Likelihood::StudentT] {
        for transform in [Transform::Identity, Transform::Log, Transform::BoxCox] {
            let mut gp = automatic()
                .with_likelihood(likelihood)
                .with_transform(transform);
            if transform == Transform::BoxCox {
                gp = gp.with_values([("transform.power", 0.4)]);
            }
            assert_gradient_is_right_over(1e-3, &mut gp.objective(&x, &y)?);
        }
    }
    Ok(())
}

#[test]
fn a_field_just_under_a_limit_has_little_bias() -> Result<()> {
    const NOISE: f64 = 0.2;
    let x = 0.6 * scatter(0, 400, 2);
    let mut bias = 0.0;
    for seed in 0..4 {
        let rng = &mut StdRng::seed_from_u64(seed);
        let f = GaussianProcess::new(Matern52::new())
            .sample(&x, 1, rng)?
            .remove_axis(Axis(0));
        let y = &f.slice(s![..200]) + NOISE * normals(200, rng);
        let mut sorted = y.to_vec();
        sorted.sort_by(f64::total_cmp);
        let limit = sorted[80];

        let gp = GaussianProcess::new(Matern52::new() + Noise::new());
        let posterior = gp.fit(&x.slice(s![..200, ..]), &above(limit, &y))?;
        assert_close(
            posterior.parameter("noise.variance")?.sqrt(),
            NOISE,
            0.4 * NOISE,
        );
        let just_under =
            Vec::from_iter((0..400).filter(|&i| (limit - 2.0 * NOISE..limit).contains(&f[i])));
        bias += (posterior.predict_mean(&x)? - f)
            .select(Axis(0), &just_under)
            .mean()
            .unwrap()
            / 4.0;
    }
    assert!(bias.abs() < 0.5 * NOISE, "{bias}");
    Ok(())
}

#[test]
fn bands_hold_where_only_a_quarter_of_the_readings_are_detected() -> Result<()> {
    let x = scatter(0, 300, 2);
    let mut covered = 0.0;
    for seed in 0..8 {
        let rng = &mut StdRng::seed_from_u64(seed);
        let f = GaussianProcess::new(Matern32::new())
            .sample(&x, 1, rng)?
            .remove_axis(Axis(0));
        let y = &f.slice(s![..100]) + 0.2 * normals(100, rng);
        let mut sorted = y.to_vec();
        sorted.sort_by(f64::total_cmp);
        let gp = GaussianProcess::new(Matern32::new() + Noise::new());
        let posterior = gp.fit(&x.slice(s![..100, ..]), &above(sorted[75], &y))?;
        covered += coverage(&posterior.predict(&x)?, &f) / 8.0;
    }
    assert!((0.9..0.99).contains(&covered), "{covered}");
    Ok(())
}

#[test]
fn every_solver_takes_intervals_and_adds_them() -> Result<()> {
    let x = grid(0.0, 12.0, 120);
    let y = x.sin() + 0.1 * normals(120, &mut rng());
    let gp = GaussianProcess::new(
        Matern32::new().variance(1.0).length_scale(3.0) + Noise::new().variance(0.01),
    );
    let dense = gp
        .clone()
        .with_solver(Solver::Dense)
        .condition(&x, &above(-0.3, &y))?;
    for (solver, tolerance) in [(Solver::StateSpace, 1e-5), (Solver::vecchia(30), 0.02)] {
        let gp = gp.clone().with_solver(solver);
        let mut found = gp.condition(&x.slice(s![..25]), &y.slice(s![..25]))?;
        found.add(
            &x.slice(s![25..]),
            &above(-0.3, &y.slice(s![25..]).to_owned()),
        )?;
        assert_same_prediction(&found.predict(&x)?, &dense.predict(&x)?, tolerance);
    }
    // The sparse solver maximises a bound, whose bands are narrower under the limit.
    let bound = gp
        .with_solver(Solver::sparse(100))
        .condition(&x, &above(-0.3, &y))?
        .predict(&x)?;
    let matched = dense.predict(&x)?;
    assert_all_close(
        &((&bound.mean - &matched.mean) / matched.deviation()),
        &[0.0; 120],
        0.2,
    );
    assert_all_close(&(bound.deviation() / matched.deviation()), &[0.9; 120], 0.2);
    Ok(())
}

#[test]
fn an_interval_scores_the_chance_of_lying_in_it() -> Result<()> {
    let (x, y) = sine();
    for likelihood in [Likelihood::Gaussian, Likelihood::StudentT] {
        let gp = automatic()
            .with_likelihood(likelihood)
            .with_transform(Transform::Log);
        let posterior = gp.condition(&x, &y.exp())?;
        let ends = posterior.predict_quantiles(&[33.0], &[0.2, 0.5, 0.99])?;
        for (lower, upper, chance) in [
            (0.0, ends[(0, 0)], 0.2),
            (ends[(0, 0)], ends[(0, 1)], 0.3),
            (ends[(0, 2)], OPEN, 0.01),
        ] {
            let scores = posterior.score(&[33.0], &Observations::between(&[lower], &[upper]))?;
            assert_close(scores.log_predictive_density.exp(), chance, 1e-6);
            assert_eq!(scores.coverage, f64::from(chance > 0.025));
        }
    }
    Ok(())
}

#[test]
fn limits_alone_still_teach() -> Result<()> {
    let x = grid(0.0, 20.0, 80);
    let is_over = x.sin().mapv(|f| f > 0.0);
    let lower = is_over.mapv(|is_over| if is_over { 5.0 } else { -OPEN });
    let upper = is_over.mapv(|is_over| if is_over { OPEN } else { 5.0 });
    let posterior = automatic().fit(&x, &Observations::between(&lower, &upper))?;
    assert_all_close(
        &posterior.predict_cdf(&[7.8, 11.0], &[5.0; 2])?,
        &[0.0, 1.0],
        0.1,
    );

    assert_refused(
        automatic().fit(&x, &above(5.0, &x.sin())),
        &["only upper limits"],
    );
    Ok(())
}

#[test]
fn bad_intervals_are_refused() {
    let x = [0.0, 1.0];
    let fit =
        |lower: &[f64], upper: &[f64]| automatic().fit(&x, &Observations::between(lower, upper));
    assert_refused(fit(&[1.0, 3.0], &[1.0, 2.0]), &["row 1", "order"]);
    assert_refused(fit(&[1.0, -OPEN], &[1.0, OPEN]), &["row 1"]);
    assert_refused(fit(&[1.0, OPEN], &[1.0, OPEN]), &["row 1"]);
    assert_refused(fit(&[1.0, f64::NAN], &[1.0, 2.0]), &["row 1"]);
    assert_refused(fit(&[1.0, 2.0], &[1.0]), &["row 1", "as many"]);

    let y = Observations::between(&[1.0, 2.0], &[1.0, 4.0]);
    assert_refused(GaussianProcess::new(Rbf::new()).fit(&x, &y), &["Noise"]);
    assert_refused(
        automatic().with_likelihood(Likelihood::Poisson).fit(&x, &y),
        &["measurements"],
    );
    assert_refused(
        automatic()
            .with_transform(Transform::Log)
            .fit(&x, &[1.0, 0.0]),
        &["Observations::between"],
    );
}

#[test]
#[ignore = "needs GAUSSPROC_DATA"]
fn dioxin_is_predicted_better_than_with_half_the_limit_in_its_place() -> Result<()> {
    let table = read_columns("missouri_dioxin.csv", &["x", "y", "tcdd", "censored"]);
    let x = table.slice(s![.., ..2]);
    let upper = table.column(2);
    let lower = &upper * (1.0 - &table.column(3));
    let gp =
        GaussianProcess::new(Matern32::new().ard() + Noise::new()).with_transform(Transform::Log);
    let folds = Vec::from_iter((0..127).map(|row| row % 5));
    let scores = gp.cross_validate(&x, &Observations::between(&lower, upper), &folds)?;

    let mut of_halves = 0.0;
    for fold in 0..5 {
        let (held, known): (Vec<_>, Vec<_>) = (0..127).partition(|&row| folds[row] == fold);
        let halves = (0.5 * (&lower + &upper)).select(Axis(0), &known);
        let posterior = gp.fit(&x.select(Axis(0), &known), &halves)?;
        let y = Observations::between(&lower.select(Axis(0), &held), &upper.select(Axis(0), &held));
        of_halves += posterior
            .score(&x.select(Axis(0), &held), &y)?
            .log_predictive_density
            * held.len() as f64
            / 127.0;
    }
    assert!(
        scores.log_predictive_density > of_halves && scores.coverage > 0.92,
        "{scores:?} {of_halves}"
    );
    Ok(())
}

#[test]
fn exact_readings_are_fitted_under_a_limit_and_under_heavy_tails() -> Result<()> {
    let plane = |x: &[f64; 3]| 200.0 * x[0] + 80.0 * x[1] - 90.0;
    let gp = GaussianProcess::new(Matern52::new().ard() + Noise::new());
    let robust = gp.clone().with_likelihood(Likelihood::StudentT);
    let mut rng = rng();
    for _ in 0..4 {
        let x = Vec::from_iter((0..40).map(|_| rng.random::<[f64; 3]>()));
        let y = Vec::from_iter(x.iter().map(plane));
        let lower = Vec::from_iter(
            y.iter()
                .map(|&y| if y < 0.0 { f64::NEG_INFINITY } else { y }),
        );
        let upper = Vec::from_iter(y.iter().map(|y| y.max(0.0)));
        for posterior in [
            gp.fit(&x, &Observations::between(&lower, &upper))?,
            robust.fit(&x, &y)?,
        ] {
            assert_close(
                posterior.predict_mean(&[[0.5; 3]])?[0],
                plane(&[0.5; 3]),
                0.05,
            );
        }
    }
    Ok(())
}

#[test]
fn a_few_detections_leave_the_depth_of_the_field_in_doubt() -> Result<()> {
    let truth = Matern32::new().variance(1.0).length_scale(0.1);
    let gp = GaussianProcess::new(Matern32::new() + Noise::new());
    let mut covered = 0;
    for seed in 0..20 {
        let mut rng = StdRng::seed_from_u64(seed);
        let x = Vec::from_iter((0..90).map(|_| rng.random::<[f64; 2]>()));
        let f = GaussianProcess::new(truth.clone()).sample(&x, 1, &mut rng)?;
        let y = &f.slice(s![0, ..40]) + 0.2 * normals(40, &mut rng);
        let mut sorted = y.to_vec();
        sorted.sort_by(f64::total_cmp);
        let fitted = gp.fit(&x[..40], &above(sorted[36] + 1e-9, &y))?;
        let found = fitted.predict(&x[40..])?;
        let scores = (&found.mean - &f.slice(s![0, 40..])) / found.deviation();
        covered += scores.iter().filter(|z| z.abs() < 1.96).count();
    }
    assert!(covered > 850, "{covered} of 1000");
    Ok(())
}

#[test]
fn doubt_in_the_scale_widens_every_answer_alike_and_moves_no_mean() -> Result<()> {
    let x = series(40, |i| i as f64);
    let y = above(0.8, &x.mapv(|x| (0.2 * x).sin()));
    let kernel = |factor: f64| {
        Matern32::new().variance(factor).length_scale(9.0) + Noise::new().variance(0.01 * factor)
    };
    let sure = GaussianProcess::new(kernel(2.0)).condition(&x, &y)?;
    let points = [8.0, 23.5];
    let without = sure.predict(&points)?;
    for solver in [Solver::Dense, Solver::StateSpace] {
        let gp = GaussianProcess::new(kernel(1.0)).with_solver(solver);
        let widened = gp.with_values([("widening", 2.0)]).condition(&x, &y)?;
        let found = widened.predict(&points)?;
        assert_all_close(&found.mean, &without.mean, 1e-6);
        // A detection pins f whatever its scale. Far under the limit, the depth is in doubt by 1/√(2k + 2).
        assert_close(found.variance[0], without.variance[0], 1e-3);
        let detections = x.iter().filter(|x| (0.2 * *x).sin() >= 0.8).count() as f64;
        let expected = (0.8 - found.mean[1]) / (2.0 * detections + 2.0).sqrt();
        let added = (found.variance[1] - without.variance[1]).sqrt();
        assert_close(added / expected, 1.0, 0.25);

        let joint = widened.predict_joint(&points)?;
        assert_all_close(joint.covariance().diag(), &found.variance, 1e-9);
        assert_close(
            widened.predictor()?.variance(&[23.5])?,
            found.variance[1],
            1e-6,
        );
        let left_out = widened.leave_one_out_scores()?.to_string();
        assert_eq!(left_out, sure.leave_one_out_scores()?.to_string());
    }
    Ok(())
}
