//! `fit` is right on raw data, with nothing specified.

use std::f64::consts::TAU;

use gaussproc::kernel::{Linear, Noise, Periodic, Rbf};
use gaussproc::ndarray::{Array1, Array2, Axis, concatenate};
use gaussproc::optim::Stop;
use gaussproc::{Error, GaussianProcess, Posterior, Result};

use crate::common::*;

fn ard() -> GaussianProcess {
    GaussianProcess::new(Rbf::new().ard() + Noise::new())
}

#[track_caller]
fn assert_follows(posterior: &Posterior, x: &Array1<f64>, truth: fn(f64) -> f64, limit: f64) {
    let error = rmse(&posterior.predict(x).unwrap().mean, &x.mapv(truth));
    assert!(error < limit, "RMSE {error} from\n{posterior}");
}

#[test]
fn timestamps_and_nanometres_fit_like_plain_numbers() -> Result<()> {
    let (x, y) = sine();
    let plain = automatic().fit(&x, &y)?;
    let new = midpoints(&x);
    assert_follows(&plain, &new, |x| (x / 4.0).sin(), 0.02);
    for (scale, offset) in [(3600.0, 1.7e9), (1e-9, 0.0)] {
        let moved = automatic().fit(&(&x * scale + offset), &y)?;
        let found = moved.predict(&(&new * scale + offset))?;
        assert_same_prediction(&found, &plain.predict(&new)?, 1e-5);
    }
    Ok(())
}

#[test]
fn every_output_follows_the_units_of_the_targets() -> Result<()> {
    let (x, y) = sine();
    let plain = automatic().fit(&x, &y)?;
    let new = midpoints(&x);
    let outputs = |p: &Posterior| [p.predict(&new), p.predict_observed(&new), p.leave_one_out()];
    for (scale, offset) in [(1e-8, 0.0), (1e8, 0.0), (1.0, 1e9_f64)] {
        let moved = automatic().fit(&x, &(&y * scale + offset))?;
        let likelihood = plain.log_marginal_likelihood() - 30.0 * f64::ln(scale);
        assert_close(moved.log_marginal_likelihood(), likelihood, 1e-4);
        for (found, expected) in outputs(&moved).into_iter().zip(outputs(&plain)) {
            let found = found?;
            let expected = expected?;
            assert_all_close(&((&found.mean - offset) / scale), &expected.mean, 1e-4);
            let ratio = found.deviation() / scale / expected.deviation();
            ratio.iter().for_each(|&r| assert_close(r, 1.0, 1e-4));
        }
    }
    Ok(())
}

#[test]
fn a_fast_wave_is_not_called_noise() -> Result<()> {
    let x = grid(0.0, 1.0, 40);
    let y = (&x * 25.0).sin() + 0.1 * series(40, noise);
    let posterior = automatic().fit(&x, &y)?;
    assert_follows(&posterior, &midpoints(&x), |x| (25.0 * x).sin(), 0.04);
    assert!(!posterior.report().unwrap().no_better_than_noise);
    Ok(())
}

#[test]
fn exact_data_stop_cleanly_at_values_that_reproduce_the_likelihood() -> Result<()> {
    let x = grid(0.0, 1.0, 25);
    let posterior = automatic().fit(&x, &x.pow2())?;
    assert_follows(&posterior, &midpoints(&x), |x| x * x, 1e-4);
    let stop = posterior.report().unwrap().stop;
    assert!(matches!(stop, Stop::Converged | Stop::Rounding), "{stop}");
    let again = (automatic().with_values(posterior.parameters())).condition(&x, &x.pow2())?;
    let stored = posterior.log_marginal_likelihood();
    assert_close(again.log_marginal_likelihood(), stored, 1e-9);
    Ok(())
}

#[test]
fn replicates_show_noise_and_are_refused_without_it() -> Result<()> {
    let x = [0.0, 1.0, 1.0, 2.0, 3.0];
    let y = [0.0, 0.9, 1.1, 2.0, 3.0];
    let observed = automatic().fit(&x, &y)?.predict_observed(&[1.0])?;
    assert!(observed.deviation()[0] > 0.03);
    let exact = GaussianProcess::new(Rbf::new());
    for result in [exact.fit(&x, &y), exact.condition(&x, &y)] {
        assert!(matches!(result, Err(Error::ConflictingTargets { .. })));
        assert_refused(result, &["rows 1 and 2", "Noise::new()"]);
    }
    Ok(())
}

#[test]
fn hundreds_of_columns_are_no_obstacle() -> Result<()> {
    let table = |u: &Array1<f64>, first: usize| {
        Array2::from_shape_fn((u.len(), 300), |(i, c)| {
            let j = (c + 1) as f64;
            (0.01 * j * u[i] + j).sin() + noise(300 * (first + i) + c) / 2.0
        })
    };
    let u = grid(0.0, 6.0, 40);
    let posterior = automatic().fit(&table(&u, 0), &u.sin())?;
    let new = midpoints(&u);
    let error = rmse(&posterior.predict(&table(&new, 40))?.mean, &new.sin());
    assert!(error < 0.1, "RMSE {error} from\n{posterior}");
    Ok(())
}

#[test]
fn a_period_is_found_from_uneven_points() -> Result<()> {
    let wave = |x: f64| (TAU * x / 2.7).sin();
    let x = series(60, |i| 0.37 * i as f64 + 0.1 * noise(i));
    let y = series(60, |i| wave(x[i]) + 0.1 * noise(59 - i));
    let posterior = GaussianProcess::new(Periodic::new() + Noise::new()).fit(&x, &y)?;
    assert_close(posterior.parameter("periodic.period")?, 2.7, 0.02);
    assert_follows(&posterior, &grid(23.0, 28.0, 100), wave, 0.05);
    Ok(())
}

#[test]
fn constant_targets_come_back_with_their_last_digit_as_the_far_deviation() -> Result<()> {
    for (rows, level, far) in [(3, 5.0, 1.0), (3, 0.3, 0.01), (1, 3.0, 9.0), (3, 0.0, 1.0)] {
        let posterior = automatic().fit(&series(rows, |i| i as f64), &vec![level; rows])?;
        let prediction = posterior.predict(&[0.5, 1e9])?;
        assert_all_close(&prediction.mean, &[level; 2], 1e-12);
        assert_close(prediction.variance[1], far, 1e-12);
    }
    Ok(())
}

#[test]
fn a_constant_column_changes_nothing() -> Result<()> {
    let (x, y) = sine();
    let widen = |x: &Array1<f64>| {
        let column = x.view().insert_axis(Axis(1));
        concatenate![Axis(1), column, Array2::from_elem((x.len(), 1), 7.0)]
    };
    let plain = ard().fit(&x, &y)?;
    let wide = ard().fit(&widen(&x), &y)?;
    let new = midpoints(&x);
    let likelihood = plain.log_marginal_likelihood();
    assert_close(wide.log_marginal_likelihood(), likelihood, 1e-6);
    assert_same_prediction(&wide.predict(&widen(&new))?, &plain.predict(&new)?, 1e-5);
    Ok(())
}

#[test]
fn ard_learns_columns_in_wildly_different_units() -> Result<()> {
    let point = |i: usize| {
        let time = 1.7e9 + 3600.0 * i as f64;
        [time, 1e-6 * noise(i), 1e3 * noise(2 * i + 7)]
    };
    let y = series(60, |i| {
        let signal = (i as f64 / 8.0).sin() + (2.0 * noise(i)).sin();
        signal + noise(2 * i + 7).powi(2) / 2.0 + 0.05 * noise(3 * i + 1)
    });
    let posterior = ard().fit_with(&Vec::from_iter((0..60).map(point)), &y, plain())?;
    assert_close(posterior.log_marginal_likelihood(), 36.474, 1e-3);
    for (c, expected) in [7.74e4, 1.243e-6, 2578.0].into_iter().enumerate() {
        let found = posterior.parameter(&format!("rbf.length_scale[{c}]"))?;
        assert_close(found / expected, 1.0, 2e-3);
    }
    Ok(())
}

#[test]
fn pure_noise_is_reported_as_such() -> Result<()> {
    let posterior = automatic().fit(&series(50, |i| i as f64), &series(50, noise))?;
    assert!(posterior.report().unwrap().no_better_than_noise);
    assert!(posterior.to_string().contains("no better than noise"));
    Ok(())
}

#[test]
fn a_line_through_calendar_years_extrapolates() -> Result<()> {
    let x = grid(2000.0, 2019.0, 20);
    let gp = GaussianProcess::new(Linear::new() + Noise::new());
    let posterior = gp.fit(&x, &((&x - 2000.0) / 2.0))?;
    assert_close(posterior.predict(&[2020.0])?.mean[0], 10.0, 0.01);
    Ok(())
}
