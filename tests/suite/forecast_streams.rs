//! Forecasts that take one reading after another.

use std::f64::consts::TAU;

use gaussproc::ndarray::{Array1, Axis, s};
use gaussproc::rand::RngExt;
use gaussproc::{Forecast, Forecaster, Result};
use rand_distr::Poisson;

use crate::common::*;

fn sensor(rows: usize) -> (Array1<f64>, Array1<f64>) {
    let t = series(rows, |i| i as f64);
    let y = 50.0 + 10.0 * (TAU / 24.0 * &t).sin() + normals(rows, &mut rng());
    (t, y)
}

/// Measurements, counts and sparse amounts.
fn each_kind(rows: usize) -> [Array1<f64>; 3] {
    let rng = &mut rng();
    let counts = Array1::from_shape_simple_fn(rows, || rng.sample(Poisson::new(2.0).unwrap()));
    let amounts =
        normals(rows, rng).mapv(|e| f64::from(rng.random_bool(0.2)) * (5.0 + 0.3 * e).exp());
    [sensor(rows).1, counts, amounts]
}

fn start(forecaster: Forecaster, y: &Array1<f64>, rows: usize) -> Result<Forecast> {
    forecaster.fit(&series(rows, |i| i as f64), &y.slice(s![..rows]))
}

#[test]
fn tail_chances_of_a_clean_stream_are_uniform() -> Result<()> {
    let (t, y) = sensor(6300);
    let mut forecast = start(Forecaster::new(), &y, 300)?;
    let mut chances = Vec::new();
    for row in 300..6300 {
        chances.push(forecast.predict_cdf(&[t[row]], &[y[row]])?[0]);
        forecast.add(&[t[row]], &[y[row]])?;
    }
    let share_outside = |tail: f64| {
        let outside = chances
            .iter()
            .filter(|&&chance| chance < tail || chance > 1.0 - tail);
        outside.count() as f64 / chances.len() as f64
    };
    assert_close(share_outside(0.005), 0.01, 0.004);
    assert_close(share_outside(0.25), 0.5, 0.02);
    Ok(())
}

#[test]
fn one_spike_is_flagged_and_changes_next_to_nothing() -> Result<()> {
    let (t, y) = sensor(520);
    let mut forecast = start(Forecaster::new(), &y, 500)?;
    let values = forecast.posterior().parameters();
    let before = forecast.predict_mean(&[530.0])?[0];
    assert!(forecast.predict_cdf(&[500.0], &[400.0])?[0] > 1.0 - 1e-9);
    forecast.add(&[500.0], &[400.0])?;
    forecast.add(&t.slice(s![501..]), &y.slice(s![501..]))?;
    assert_eq!(forecast.outliers(), [500]);
    assert_eq!(forecast.posterior().rows(), 520);
    assert_close(forecast.predict_mean(&[530.0])?[0], before, 0.5);
    let noise = values
        .iter()
        .find(|(name, _)| name == "noise.variance")
        .unwrap();
    assert_eq!(forecast.posterior().parameter(&noise.0)?, noise.1);
    Ok(())
}

#[test]
fn a_new_level_is_followed_within_a_few_readings() -> Result<()> {
    let (t, y) = sensor(512);
    let mut forecast = start(Forecaster::new(), &y, 500)?;
    let before = forecast.predict_mean(&[530.0])?[0];
    (500..512).try_for_each(|row| forecast.add(&[t[row]], &[y[row] + 30.0]))?;
    assert_close(forecast.predict_mean(&[530.0])?[0], before + 30.0, 4.0);
    assert!(forecast.outliers().is_empty(), "{forecast}");
    Ok(())
}

#[test]
fn chances_quantiles_paths_and_means_agree_for_every_kind() -> Result<()> {
    let levels = [0.1, 0.5, 0.9];
    for y in each_kind(200) {
        let forecast = start(Forecaster::new(), &y, 200)?;
        let quantiles = forecast
            .predict_quantiles(&[203.0], &levels)?
            .remove_axis(Axis(0));
        let chances = forecast.predict_cdf(&[203.0; 3], &quantiles)?;
        let under = forecast.predict_cdf(&[203.0; 3], &(&quantiles - 1e-6))?;
        let paths = forecast.sample(&[203.0], 20_000, &mut rng())?;
        for k in 0..3 {
            assert!(
                under[k] <= levels[k] && levels[k] <= chances[k] + 1e-9,
                "{forecast}"
            );
            let drawn = paths.mapv(|y| f64::from(y <= quantiles[k])).mean().unwrap();
            assert_close(drawn, chances[k], 0.015);
        }
        let mean = forecast.predict_mean(&[203.0])?[0];
        assert_close(paths.mean().unwrap() / mean, 1.0, 0.05);
    }
    Ok(())
}

#[test]
fn the_posterior_scores_readings_in_their_own_units() -> Result<()> {
    let (t, y) = sensor(400);
    let forecast = start(Forecaster::new(), &y, 300)?;
    assert_eq!(forecast.posterior().targets(), y.slice(s![..300]));
    let scores = forecast
        .posterior()
        .score(&t.slice(s![300..]), &y.slice(s![300..]))?;
    assert!(scores.rmse < 1.3 && scores.coverage > 0.88, "{scores:?}");
    Ok(())
}

#[test]
fn keep_bounds_the_rows_and_outliers_count_over_all() -> Result<()> {
    let (t, mut y) = sensor(1500);
    y[350] = 500.0;
    y[1450] = 500.0;
    let mut forecast = start(Forecaster::new().keep(200), &y, 300)?;
    for row in 300..1500 {
        forecast.add(&[t[row]], &[y[row]])?;
        assert!(row % 37 > 0 || forecast.posterior().rows() <= 200);
    }
    assert_eq!(forecast.outliers(), [1450]);
    assert_eq!(forecast.seasons(), [24.0]);
    assert_close(forecast.predict_mean(&[1518.0])?[0], 60.0, 1.5);
    assert_refused(start(Forecaster::new().keep(0), &y, 9), &["keep"]);
    Ok(())
}

#[test]
fn a_refused_reading_changes_nothing() -> Result<()> {
    for y in each_kind(100) {
        let mut forecast = start(Forecaster::new(), &y, 100)?;
        let before = forecast.predict_mean(&[105.0])?;
        assert_refused(forecast.add(&[100.0, 101.0], &[1.0, f64::NAN]), &["row 1"]);
        assert_refused(forecast.add(&[[100.0, 1.0]], &[1.0]), &["columns"]);
        assert_eq!(forecast.predict_mean(&[105.0])?, before);
    }
    Ok(())
}

#[cfg(feature = "serde")]
#[test]
fn a_stream_of_every_kind_resumes_from_its_file() -> Result<()> {
    for y in each_kind(260) {
        let mut forecast = start(Forecaster::new().keep(150), &y, 120)?;
        (120..200).try_for_each(|row| forecast.add(&[row as f64], &[y[row]]))?;
        let text = serde_json::to_string(&forecast).unwrap();
        let mut loaded: Forecast = serde_json::from_str(&text).unwrap();
        for row in 200..260 {
            let at = [row as f64];
            let ratio = loaded.predict_mean(&at)? / forecast.predict_mean(&at)?;
            assert_close(ratio[0], 1.0, 1e-6);
            forecast.add(&at, &[y[row]])?;
            loaded.add(&at, &[y[row]])?;
        }
    }
    Ok(())
}

#[test]
fn late_and_tied_readings_may_be_wild_too() -> Result<()> {
    let (_, y) = sensor(300);
    let mut forecast = start(Forecaster::new(), &y, 300)?;
    let before = forecast.predict_mean(&[301.0])?[0];
    forecast.add(&[299.0, 290.5, 280.5], &[1e4, -3.0, 0.0])?;
    assert_eq!(forecast.outliers(), [300, 301, 302]);
    assert_close(forecast.predict_mean(&[301.0])?[0], before, 0.1);
    Ok(())
}

#[test]
fn a_first_zero_near_zero_is_an_ordinary_reading() -> Result<()> {
    let y = (0.55 + 0.25 * normals(200, &mut rng())).pow2();
    let mut forecast = start(Forecaster::new(), &y, 200)?;
    forecast.add(&[200.0], &[0.0])?;
    assert!(forecast.outliers().is_empty(), "{forecast}");
    Ok(())
}

#[test]
#[ignore = "slow"]
fn a_change_of_step_before_the_window_is_no_trouble() -> Result<()> {
    let t = series(3500, |i| (i + i.saturating_sub(2000)) as f64);
    let y = 50.0 + 10.0 * (TAU / 1500.0 * &t).sin() + normals(3500, &mut rng());
    let forecast = Forecaster::new().season(1500.0).fit(&t, &y)?;
    assert_close(forecast.predict_mean(&[5625.0])?[0], 40.0, 2.0);
    Ok(())
}

#[test]
fn a_spike_among_small_counts_is_discounted_now_and_when_they_are_learnt_again() -> Result<()> {
    let [_, mut y, _] = each_kind(400);
    y[320] = 1000.0;
    let mut forecast = start(Forecaster::new(), &y, 300)?;
    for row in 300..400 {
        forecast.add(&[row as f64], &[y[row]])?;
        assert_close(forecast.predict_mean(&[row as f64 + 1.0])?[0], 2.0, 0.8);
    }
    for forecast in [forecast, start(Forecaster::new(), &y, 400)?] {
        assert_eq!(forecast.outliers(), [320]);
        assert!(forecast.to_string().contains("as counts"), "{forecast}");
    }
    Ok(())
}

#[test]
fn a_code_for_a_missing_amount_does_not_make_it_signed() -> Result<()> {
    let [_, counts, amounts] = each_kind(300);
    for (mut y, code) in [(counts, -1.0), (amounts, -999.0)] {
        y[250] = code;
        let mut forecast = start(Forecaster::new(), &y, 240)?;
        (240..300).try_for_each(|row| forecast.add(&[row as f64], &[y[row]]))?;
        assert_eq!(forecast.predict_quantiles(&[301.0], &[0.001])?[(0, 0)], 0.0);
        assert_eq!(forecast.outliers(), [250]);
    }
    Ok(())
}

#[test]
fn sales_after_a_launch_are_not_sparse() -> Result<()> {
    let rng = &mut rng();
    for before in [1e-9, 0.5] {
        let rates = series(100, |i| if i < 70 { before } else { 200.0 });
        let y = rates.mapv(|rate| rng.sample(Poisson::new(rate).unwrap()));
        let forecast = start(Forecaster::new(), &y, 100)?;
        let band = forecast.predict_quantiles(&[100.0, 130.0], &[0.025, 0.5])?;
        assert!(
            band.iter().all(|y| (140.0..220.0).contains(y)),
            "{band}\n{forecast}"
        );
    }
    Ok(())
}
