//! Adding and removing observations, and learning again.

use gaussproc::kernel::{Coregional, Linear, Matern32, Noise, Rbf};
use gaussproc::ndarray::{Array2, Axis, s};
use gaussproc::rand::RngExt;
use gaussproc::{Error, FitOptions, GaussianProcess, Likelihood, Mean, Observations, Param};
use gaussproc::{Posterior, Result, Solver, Starts};

use crate::common::*;

/// `gp` conditioned on the data of `posterior`, with its values.
fn afresh(gp: &GaussianProcess, posterior: &Posterior) -> Result<Posterior> {
    let gp = gp.clone().with_values(posterior.parameters());
    gp.condition(&posterior.inputs(), &posterior.targets())
}

/// `change` fails with `words`, and leaves no trace.
#[track_caller]
fn assert_unchanged_by(
    posterior: &mut Posterior,
    change: impl FnOnce(&mut Posterior) -> Result<()>,
    words: &[&str],
) {
    let state = |p: &Posterior| {
        let data = (p.inputs().to_owned(), p.targets().to_owned());
        (
            p.predict(&p.inputs()),
            p.log_marginal_likelihood(),
            p.to_string(),
            data,
        )
    };
    let before = state(posterior);
    assert_refused(change(posterior), words);
    assert_eq!(state(posterior), before);
}

#[test]
fn a_thousand_mixed_updates_equal_conditioning_afresh() -> Result<()> {
    let table = scatter(0, 150, 2);
    let mut rng = rng();
    let targets = readings(&table);
    let variances = series(150, |i| 0.01 * (i % 3) as f64);
    let data = |rows: &[usize]| {
        let y = Observations::new(&targets.select(Axis(0), rows));
        (
            table.select(Axis(0), rows),
            y.with_noise(&variances.select(Axis(0), rows)),
        )
    };
    for mean in [Mean::Average, Mean::Linear] {
        let gp = GaussianProcess::new(Rbf::new() + Linear::new() + Noise::new().variance(0.01));
        let mut rows = Vec::from_iter(0..60);
        let (x, y) = data(&rows);
        let gp = gp.with_mean(mean);
        let mut posterior = gp.condition(&x, &y)?;
        let values = posterior.parameters();
        for _ in 0..1000 {
            let count = rng.random_range(1..=3);
            if rng.random_range(40..120) > rows.len() {
                let new = Vec::from_iter((0..count).map(|_| rng.random_range(0..150)));
                let (x, y) = data(&new);
                posterior.add(&x, &y)?;
                rows.extend(new);
            } else {
                let gone =
                    gaussproc::rand::seq::index::sample(&mut rng, rows.len(), count).into_vec();
                posterior.remove(&gone)?;
                rows = (0..rows.len())
                    .filter(|i| !gone.contains(i))
                    .map(|i| rows[i])
                    .collect();
            }
        }
        let (x, y) = data(&rows);
        let expected = gp.with_values(values).condition(&x, &y)?;
        assert_eq!(posterior.inputs(), x);
        assert_same_posterior(&posterior, &expected, &scatter(200, 20, 2), 1e-9);
        assert_same_prediction(
            &posterior.leave_one_out()?,
            &expected.leave_one_out()?,
            1e-9,
        );
    }
    Ok(())
}

#[test]
fn every_exact_solver_and_vecchia_follow_blocks_of_rows() -> Result<()> {
    let x = scatter(0, 90, 1);
    let probes = scatter(100, 9, 1);
    let y = readings(&x);
    for solver in [
        Solver::Auto,
        Solver::Dense,
        Solver::StateSpace,
        Solver::vecchia(6),
    ] {
        let gp = GaussianProcess::new(Matern32::new() + Noise::new());
        let gp = gp.with_solver(solver).with_mean(Mean::Constant);
        let mut posterior = gp.condition(&x.slice(s![..5, ..]), &y.slice(s![..5]))?;
        for rows in [5..7, 7..50, 50..90] {
            posterior.add(&x.slice(s![rows.clone(), ..]), &y.slice(s![rows]))?;
            let expected = afresh(&gp, &posterior)?;
            assert_eq!(posterior.solver(), expected.solver());
            assert_same_posterior(&posterior, &expected, &probes, 1e-9);
        }
        for rows in [vec![89, 0, 40], Vec::from_iter(3..85)] {
            posterior.remove(&rows)?;
            assert_same_posterior(&posterior, &afresh(&gp, &posterior)?, &probes, 1e-9);
        }
        assert_eq!(posterior.targets(), y.select(Axis(0), &[1, 2, 3, 87, 88]));
    }
    Ok(())
}

#[test]
fn the_sparse_solver_keeps_its_inducing_points() -> Result<()> {
    let x = scatter(0, 8, 2);
    let gp = given(1.0, 1.5, 0.1).with_mean(Mean::Zero);
    let mut posterior = (gp.clone().with_solver(Solver::sparse(8))).condition(&x, &readings(&x))?;
    let points = posterior.inducing_points();
    posterior.add(&x.slice(s![..2, ..]), &[0.3, -0.4])?;
    posterior.remove(&[5])?;
    assert_eq!(posterior.inducing_points(), points);
    // Every row is still at an inducing point, so the bound is exact.
    assert_same_posterior(
        &posterior,
        &afresh(&gp, &posterior)?,
        &scatter(20, 9, 2),
        1e-7,
    );

    let y = Observations::new(&[0.0, 1.0]).with_noise(&[0.1, 0.1]);
    let gp = GaussianProcess::new(Rbf::new()).with_solver(Solver::sparse(2));
    let mut posterior = gp.condition(&[0.0, 1.0], &y)?;
    assert_unchanged_by(&mut posterior, |p| p.add(&[2.0], &[0.0]), &["needs noise"]);
    Ok(())
}

#[test]
fn rows_without_known_noise_or_exposure_have_zero_and_one() -> Result<()> {
    type With = fn(Observations, &[f64]) -> Observations;
    let cases: [(_, With, _); 2] = [
        (Likelihood::Gaussian, |y, v| y.with_noise(v), 0.0),
        (Likelihood::Poisson, |y, v| y.with_exposure(v), 1.0),
    ];
    for (likelihood, with, usual) in cases {
        let gp = given(1.0, 1.5, 0.1)
            .with_likelihood(likelihood)
            .with_mean(Mean::Constant);
        let mut posterior = gp.condition(&[0.0, 1.0], &[2.0, 3.0])?;
        posterior.add(&[2.0], &with(Observations::new(&[9.0]), &[2.5]))?;
        posterior.add(&[3.0], &[1.0])?;
        posterior.remove(&[0])?;
        let y = with(Observations::new(&[3.0, 9.0, 1.0]), &[usual, 2.5, usual]);
        let expected = gp.condition(&[1.0, 2.0, 3.0], &y)?;
        assert_same_posterior(&posterior, &expected, &scatter(0, 5, 1), 1e-9);
    }
    Ok(())
}

#[test]
fn without_noise_jitter_comes_and_goes_with_a_repeated_input() -> Result<()> {
    let gp = GaussianProcess::new(Rbf::new().variance(1.0).length_scale(1.0)).with_mean(Mean::Zero);
    let original = gp.condition(&[0.0, 1.0, 2.0], &[0.0, 0.8, 0.9])?;
    let mut posterior = original.clone();
    let probes = scatter(0, 5, 1);
    for input in [1.0, 1.0 + 1e-12] {
        posterior.add(&[input], &[0.8])?;
        assert!(posterior.jitter() > 0.0);
        assert_same_posterior(&posterior, &afresh(&gp, &posterior)?, &probes, 1e-9);
        assert_unchanged_by(&mut posterior, |p| p.add(&[2.0], &[0.0]), &["rows 2 and 4"]);
        posterior.remove(&[3])?;
        assert_eq!(posterior.jitter(), 0.0);
        assert_same_posterior(&posterior, &original, &probes, 1e-12);
    }
    let conflict = Error::ConflictingTargets {
        first: 1,
        second: 3,
    };
    assert_eq!(posterior.add(&[1.0], &[0.7]), Err(conflict));
    Ok(())
}

#[test]
fn a_failed_update_changes_nothing() -> Result<()> {
    let x = scatter(0, 10, 2);
    let gp = automatic()
        .with_mean(Mean::Linear)
        .with_memory_limit(8 * 10 * 10);
    let p = &mut gp.fit(&x, &readings(&x))?;
    let one = [[1.0, 2.0]];
    let two = [[1.0, 2.0], [3.0, f64::NAN]];
    assert_unchanged_by(p, |p| p.add(&two, &[0.0, 0.0]), &["`x`", "NaN in row 1"]);
    assert_unchanged_by(p, |p| p.add(&one, &[f64::NAN]), &["`y`", "NaN in row 0"]);
    assert_unchanged_by(p, |p| p.add(&[1.0], &[0.0]), &["1 columns where 2"]);
    assert_unchanged_by(p, |p| p.add(&one, &[0.0, 1.0]), &["2 values where 1"]);
    assert_unchanged_by(p, |p| p.add(&one, &[0.0]), &["memory limit"]);
    assert_unchanged_by(p, |p| p.remove(&[3, 10]), &["holds 10", "10 rows"]);
    assert_unchanged_by(p, |p| p.remove(&[3, 1, 3]), &["3 twice"]);
    assert_unchanged_by(p, |p| p.remove(&Vec::from_iter(0..10)), &["every row"]);
    assert_unchanged_by(p, |p| p.remove(&Vec::from_iter(0..8)), &["too few"]);

    let p = &mut automatic()
        .with_likelihood(Likelihood::Bernoulli)
        .condition(&[0.0], &[1.0])?;
    assert_unchanged_by(p, |p| p.add(&[1.0], &[2.0]), &["row 0", "0 and 1"]);
    let gp = automatic().with_mean(Mean::function(|x| x[0].ln()));
    let p = &mut gp.condition(&[1.0, 2.0], &[0.0, 1.0])?;
    assert_unchanged_by(
        p,
        |p| p.add(&[3.0, -1.0], &[0.0, 0.0]),
        &["`mean`", "row 1"],
    );

    // This one fails only after the factor has grown.
    let p = &mut given(1e-200, 1.0, 1e-200).condition(&[0.0, 1.0], &[0.0, 1e-99])?;
    assert_unchanged_by(p, |p| p.add(&[2.0], &[1e99]), &["not finite"]);
    p.add(&[3.0], &[0.0])
}

#[test]
fn an_empty_update_keeps_the_report_and_any_other_drops_it() -> Result<()> {
    let (x, y) = sine();
    let mut posterior = automatic().fit(&x, &y)?;
    posterior.add(&Array2::<f64>::zeros((0, 1)), &[0.0; 0])?;
    posterior.remove(&[])?;
    assert!(posterior.report().is_some());
    posterior.add(&[30.0], &[0.9])?;
    assert!(posterior.report().is_none());
    Ok(())
}

#[test]
fn an_output_gets_its_level_from_rows_that_come_later() -> Result<()> {
    let gp = GaussianProcess::new(Coregional::new(2) * Rbf::new() + Noise::new());
    let mut posterior = gp.condition(&[[0.0, 0.0], [1.0, 0.0]], &[1.0, 3.0])?;
    posterior.add(&[[0.0, 1.0], [2.0, 0.0]], &[500.0, 9.0])?;
    posterior.add(&[[1.0, 1.0]], &[600.0])?;
    // Two rows of equal variance weigh alike.
    assert_close(posterior.predict(&[[1e6, 1.0]])?.mean[0], 550.0, 1e-9);
    assert_unchanged_by(
        &mut posterior,
        |p| p.add(&[[0.0, 2.0]], &[0.0]),
        &["row 0", "0 to 1"],
    );
    Ok(())
}

#[test]
fn a_refit_starts_from_the_present_values_and_matches_a_new_fit() -> Result<()> {
    let (x, y) = sine();
    let gp = GaussianProcess::new(Rbf::new().variance(Param::fixed(2.0)) + Noise::new());
    let mut posterior = gp.fit(&x.slice(s![..3]), &y.slice(s![..3]))?;
    posterior.add(&x.slice(s![3..]), &y.slice(s![3..]))?;
    let refitted = posterior.refit()?;
    assert_eq!(refitted.parameter("rbf.variance")?, 2.0);
    assert_same_posterior(&refitted, &gp.fit(&x, &y)?, &scatter(0, 5, 1), 1e-4);

    let initial = || FitOptions::new().starts(Starts::Initial);
    let [warm, cold] = [
        refitted.refit_with(initial())?,
        gp.fit_with(&x, &y, initial())?,
    ];
    assert!(2 * warm.report().unwrap().evaluations < cold.report().unwrap().evaluations);
    Ok(())
}

#[test]
fn refits_do_not_push_an_automatic_bound_outwards() -> Result<()> {
    let x = grid(0.0, 5.0, 12);
    let first = automatic().fit(&x, &x.sin())?;
    assert_eq!(first.report().unwrap().active_bounds, ["noise.variance"]);
    let ratio =
        first.refit()?.refit()?.parameter("noise.variance")? / first.parameter("noise.variance")?;
    assert_close(ratio, 1.0, 1e-9);
    Ok(())
}

#[test]
fn the_sparse_solver_finds_inducing_points_for_rows_in_new_places() -> Result<()> {
    let (x, y) = sine();
    let gp = given(1.0, 4.0, 0.01).with_mean(Mean::Zero);
    let probes = 6.0 * scatter(0, 9, 1);
    let exact = gp.condition(&x, &y)?;
    for (inducing, first, tolerance) in [(40, 3, 1e-7), (14, 15, 1e-2)] {
        let sparse = gp.clone().with_solver(Solver::sparse(inducing));
        let mut posterior = sparse.condition(&x.slice(s![..first]), &y.slice(s![..first]))?;
        posterior.add(&x.slice(s![first..]), &y.slice(s![first..]))?;
        assert_same_prediction(
            &posterior.predict(&probes)?,
            &exact.predict(&probes)?,
            tolerance,
        );
    }
    Ok(())
}
