//! Bayesian optimisation.

use gaussproc::kernel::{Matern52, Rbf};
use gaussproc::{Acquisition, GaussianProcess, Posterior, Result};

use crate::common::*;

fn every_rule(posterior: &Posterior, best: f64) -> Result<Vec<Acquisition<'_>>> {
    let rules = [
        Acquisition::log_expected_improvement(posterior, best),
        Acquisition::confidence_bound(posterior, 2.0),
        Acquisition::thompson(posterior, &mut rng())?,
    ];
    Ok([rules.clone(), rules.map(Acquisition::for_maximum)].concat())
}

#[test]
fn values_follow_their_formulas_far_from_the_data() -> Result<()> {
    // There the prediction is the prior: mean 3 and deviation 2.
    let posterior = given(4.0, 1.0, 0.1).condition(&[0.0, 1.0], &[2.0, 4.0])?;
    let value = |acquisition: Acquisition| acquisition.values(&[1e3]).unwrap()[0];
    let bound = Acquisition::confidence_bound(&posterior, 1.5);
    assert_close(value(bound.clone()), 0.0, 1e-12);
    assert_close(value(bound.for_maximum()), 6.0, 1e-12);
    // φ(1) ± Φ(±1), from tables.
    let improvement = Acquisition::log_expected_improvement(&posterior, 5.0);
    assert_close(
        value(improvement.clone()).exp(),
        2.0 * 1.083_315_470_6,
        1e-9,
    );
    assert_close(
        value(improvement.for_maximum()).exp(),
        2.0 * 0.083_315_470_6,
        1e-9,
    );
    Ok(())
}

#[test]
fn gradients_match_finite_differences_even_forty_deviations_from_the_best() -> Result<()> {
    let x = scatter(0, 15, 2);
    let point = [0.31, 0.47];
    let posterior = automatic().condition(&x, &readings(&x))?;
    let here = posterior.predict(&[point])?;
    for acquisition in every_rule(&posterior, here.mean[0] - 40.0 * here.deviation()[0])? {
        let expected = finite_differences(&mut |p| acquisition.values(&[p]).unwrap()[0], &point);
        let size = expected[0].abs() + expected[1].abs();
        assert!(size > 1e-3);
        assert_all_close(&acquisition.gradient(&[point])?, &expected, 1e-6 * size);
    }
    Ok(())
}

#[test]
fn the_maximum_beats_a_fine_grid_in_any_units() -> Result<()> {
    for (x_unit, y_unit) in [(1.0, 1.0), (1e9, 1e-8)] {
        let x = series(7, |i| x_unit * (i as f64 + 0.3 * noise(i)));
        let y = x.mapv(|x| y_unit * (1.3 * x / x_unit).sin());
        let posterior = GaussianProcess::new(Matern52::new()).fit(&x, &y)?;
        for acquisition in every_rule(&posterior, 0.0)? {
            let found = acquisition.maximise(&[(0.0, 6.0 * x_unit)], &mut rng())?;
            let on_grid = acquisition.values(&grid(0.0, 6.0 * x_unit, 2001))?;
            let best = on_grid.iter().copied().fold(f64::MIN, f64::max);
            assert!((0.0..=6.0 * x_unit).contains(&found[0]));
            assert!(acquisition.values(&found)?[0] >= best - 1e-7 * best.abs());
        }
    }
    Ok(())
}

#[test]
fn no_noise_and_nearly_repeated_points_break_nothing() -> Result<()> {
    let mut x = vec![0.0, 0.5, 0.5, 0.5 + 1e-12, 0.5 + 1e-7, 1.0];
    let function = |x: &f64| (x - 0.37).powi(2);
    for round in 0..12 {
        let y = Vec::from_iter(x.iter().map(function));
        let posterior = GaussianProcess::new(Rbf::new()).fit(&x, &y)?;
        let rules = every_rule(&posterior, y.iter().copied().fold(f64::MAX, f64::min))?;
        assert!(
            rules[0]
                .values(&x)?
                .iter()
                .chain(&rules[0].gradient(&x)?)
                .all(|v| v.is_finite())
        );
        x.extend(rules[round % 3].maximise(&[(0.0, 1.0)], &mut rng())?);
    }
    assert!(x.iter().any(|x| function(x) < 1e-6));
    Ok(())
}

#[test]
fn equal_bounds_hold_a_column_and_bad_ones_are_refused() -> Result<()> {
    let x = scatter(0, 10, 2);
    let posterior = automatic().condition(&x, &readings(&x))?;
    let bound = Acquisition::confidence_bound(&posterior, 2.0);
    assert_eq!(
        bound.maximise(&[(0.0, 1.0), (0.3, 0.3)], &mut rng())?[1],
        0.3
    );
    assert_refused(
        bound.maximise(&[(0.0, 1.0)], &mut rng()),
        &["bounds", "each column"],
    );
    for bad in [(1.0, 0.0), (0.0, f64::INFINITY), (f64::NAN, 1.0)] {
        assert_refused(
            bound.maximise(&[(0.0, 1.0), bad], &mut rng()),
            &["bounds[1]"],
        );
    }
    assert_refused(
        Acquisition::log_expected_improvement(&posterior, f64::NAN).values(&x),
        &["best"],
    );
    Ok(())
}

#[test]
fn the_prior_variance_is_the_kernels_without_its_noise() -> Result<()> {
    let posterior = given(4.0, 1.0, 0.1).condition(&[0.0, 1.0], &[2.0, 4.0])?;
    assert_all_close(&posterior.prior_variance(&[0.0, 7.0])?, &[4.0; 2], 1e-12);
    assert_refused(posterior.prior_variance(&[[0.0, 7.0]]), &["columns"]);
    Ok(())
}

#[test]
fn the_reduction_is_what_one_more_reading_takes_from_the_variance() -> Result<()> {
    let x = scatter(0, 12, 2);
    let posterior = given(2.0, 1.2, 0.1).condition(&x, &readings(&x))?;
    let points = scatter(20, 50, 2);
    let reduction = Acquisition::variance_reduction(&posterior, &points)?;
    let variance =
        |posterior: &Posterior| posterior.predict(&points).unwrap().variance.sum() / 50.0;
    let mut fall = |point: &[f64]| {
        let mut more = posterior.clone();
        more.add(&[point], &[0.0]).unwrap();
        variance(&posterior) - variance(&more)
    };
    for point in [[0.3, 4.1], [2.5, 2.5], [6.0, -1.0]] {
        let (value, gradient) = reduction.values_and_gradient(&[point])?;
        assert_close(value[0], fall(&point), 1e-10);
        assert_all_close(&gradient, &finite_differences(&mut fall, &point), 1e-5);
    }
    Ok(())
}
