//! The forecaster.

use std::f64::consts::TAU;

use gaussproc::ndarray::{Array1, Array2, Axis, s, stack};
use gaussproc::rand::RngExt;
use gaussproc::{Forecast, Forecaster, Result};
use rand_distr::StandardNormal;

use crate::common::*;

fn sales(t: f64) -> f64 {
    200.0 + 1.5 * t + 30.0 * (TAU * t / 12.0).sin() + 15.0 * (TAU * t / 6.0).cos()
}

fn history() -> (Array1<f64>, Array1<f64>) {
    (
        series(96, |i| i as f64),
        series(96, |i| sales(i as f64) + 6.0 * noise(i)),
    )
}

fn medians(forecast: &Forecast, t: &(impl gaussproc::Inputs + ?Sized)) -> Array1<f64> {
    forecast
        .predict_quantiles(t, &[0.5])
        .unwrap()
        .remove_axis(Axis(1))
}

#[test]
fn units_order_gaps_signs_and_wild_readings_do_not_bend_a_forecast() -> Result<()> {
    let (t, y) = history();
    let next = grid(96.0, 107.0, 12);
    let rows = Vec::from_iter((0..96).map(|i| i * 37 % 96).filter(|i| i % 11 != 4));
    let mut wild = y.clone();
    wild[20] = -500.0;
    wild[61] = 4e4;
    wild[93] = 900.0;
    for (second, start, y, size, shift) in [
        (1.0, 0.0, &y, 1.0, 0.0),
        (2.63e6, 1.7e9, &y, 1e-9, -300.0),
        (1e-4, -3.0, &wild, 1e7, 0.0),
    ] {
        let forecast = Forecaster::new().fit(
            &(t.select(Axis(0), &rows) * second + start),
            &((y.select(Axis(0), &rows) + shift) * size),
        )?;
        assert_all_close(&(Array1::from(forecast.seasons()) / second), &[12.0], 0.05);
        assert!(
            rmse(
                &(medians(&forecast, &(&next * second + start)) / size - shift),
                &next.mapv(sales)
            ) < 6.0,
            "{forecast}"
        );
    }
    Ok(())
}

#[test]
fn seasons_are_found_where_they_are_and_seldom_elsewhere() -> Result<()> {
    let mut rng = rng();
    let t = series(800, |i| i as f64);
    let mut normals =
        |count| Array1::from_shape_simple_fn(count, || rng.sample::<f64, _>(StandardNormal));
    let both = (TAU / 7.0 * &t).sin().powi(3) + 2.0 * (TAU / 61.3 * &t).cos() + 0.3 * normals(800);
    let mut found = Forecaster::new().fit(&t, &both)?.seasons();
    found.sort_by(f64::total_cmp);

    assert_all_close(&found, &[7.0, 61.3], 0.5);
    let mut invented = 0;
    for k in 0..40 {
        let mut y = normals(40 + 3 * k);
        y.accumulate_axis_inplace(Axis(0), |last, next| *next += [0.0, 0.7, 1.0][k % 3] * last);
        invented += Forecaster::new()
            .fit(&t.slice(s![..y.len()]), &y)?
            .seasons()
            .len();
    }
    assert!(invented <= 2, "{invented}");
    Ok(())
}

#[test]
fn constants_zeros_and_a_few_points_get_wide_bands() -> Result<()> {
    for y in [
        vec![5.0; 30],
        vec![0.0; 30],
        vec![-3.0],
        vec![4.0, 6.0, 5.0],
        Vec::from_iter((0..30).map(|i| f64::from(i % 5 == 1))),
    ] {
        let forecast = Forecaster::new()
            .season(12.0)
            .fit(&series(y.len(), |i| i as f64), &y)?;
        let band = forecast.predict_quantiles(&[y.len() as f64 + 2.0], &[0.025, 0.975])?;
        assert!(
            band[(0, 0)] <= y[0] && y[0] + 0.1 < band[(0, 1)],
            "{y:?}: {band}"
        );
    }
    assert_refused(
        Forecaster::new().season(-1.0).fit(&[0.0], &[1.0]),
        &["season"],
    );
    assert_refused(
        Forecaster::new().fit(&[0.0, 1.0], &[1.0, f64::NAN]),
        &["row 1"],
    );
    Ok(())
}

#[test]
fn components_paths_means_updates_and_backtests_agree_with_the_quantiles() -> Result<()> {
    let (t, y) = history();
    let next = grid(97.0, 120.0, 5);
    let mut forecast = Forecaster::new()
        .season(12.0)
        .fit(&t.slice(s![..80]), &y.slice(s![..80]))?;
    let before =
        forecast.predict_quantiles(&next, &[0.9])? - medians(&forecast, &next).insert_axis(Axis(1));
    forecast.add(&t.slice(s![80..]), &y.slice(s![80..]))?;
    let parts = forecast.components(&next)?;
    let upper = forecast.predict_quantiles(&next, &[0.9])?;
    assert!(upper[(0, 0)] - medians(&forecast, &next)[0] < before[(0, 0)]);
    assert_all_close(
        &(&parts.level + &parts.seasons[0]),
        &medians(&forecast, &next),
        1e-6,
    );
    assert_all_close(&parts.level, &(200.0 + 1.5 * &next), 12.0);
    let paths = forecast.sample(&next, 4000, &mut rng())?;
    assert_all_close(
        &paths.mean_axis(Axis(0)).unwrap(),
        &forecast.predict_mean(&next)?,
        1.0,
    );
    assert_close(
        (paths - upper.t())
            .mapv(|gap| f64::from(gap > 0.0))
            .mean()
            .unwrap(),
        0.1,
        0.02,
    );
    let past = Forecaster::new().backtest(&t, &y, 6, 8)?;
    assert!(
        past.coverage.mean().unwrap() > 0.85
            && past
                .mean_absolute_error
                .iter()
                .all(|error| (1.0..8.0).contains(error))
    );
    assert_refused(Forecaster::new().backtest(&t, &y, 95, 8), &["horizon"]);
    #[cfg(feature = "serde")]
    {
        let path = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("forecast.json");
        forecast.save(&path)?;
        assert_all_close(
            &medians(&Forecast::load(&path)?, &next),
            &medians(&forecast, &next),
            1e-6,
        );
    }
    Ok(())
}

#[test]
#[ignore = "needs GAUSSPROC_DATA"]
fn a_year_of_births_is_forecast_with_and_without_the_holidays() -> Result<()> {
    use jiff::civil::{Weekday, date};
    let all = read_columns("us_births_1969_1988.csv", &["day", "births"]);
    let holidays = Array2::from_shape_fn((all.nrows(), 7), |(i, k)| {
        let day = date(1969, 1, 1) + jiff::Span::new().days(all[(i, 0)] as i64);
        let on = (day.month(), day.day());
        let is_monday = day.weekday() == Weekday::Monday;
        let thanks = on.0 == 11 && (22..29).contains(&on.1) && day.weekday() == Weekday::Thursday;
        f64::from(
            [
                on == (1, 1),
                on == (7, 4),
                on == (12, 25),
                on == (12, 24),
                thanks,
                is_monday && on.0 == 5 && on.1 > 24,
                is_monday && on.0 == 9 && on.1 < 8,
            ][k],
        )
    });
    let days = stack![Axis(1), all.column(0)];
    let cut = all.nrows() - 366;
    for (x, most) in [
        (days.clone(), 0.05),
        (
            gaussproc::ndarray::concatenate![Axis(1), days, holidays],
            0.035,
        ),
    ] {
        let start = std::time::Instant::now();
        let forecast = Forecaster::new()
            .season(7.0)
            .season(365.25)
            .fit(&x.slice(s![..cut, ..]), &all.slice(s![..cut, 1]))?;
        let error = rmse(
            &medians(&forecast, &x.slice(s![cut.., ..])).ln(),
            &all.slice(s![cut.., 1]).ln(),
        );
        println!("births {error} in {:?}", start.elapsed());
        assert!(error <= most, "{error}\n{forecast}");
    }
    Ok(())
}

#[test]
#[ignore = "needs GAUSSPROC_DATA"]
fn ten_year_forecasts_of_carbon_dioxide_cover_it() -> Result<()> {
    let all = read_table("co2_monthly.csv");
    let mut inside = Vec::new();
    for origin in [1970.0, 1976.0, 1982.0, 1988.0, 1993.0] {
        let [past, next] = [0.0..origin, origin..origin + 10.0].map(|years| {
            all.select(
                Axis(0),
                &Vec::from_iter((0..all.nrows()).filter(|&i| years.contains(&all[(i, 0)]))),
            )
        });
        let bands = Forecaster::new()
            .fit(&past.column(0), &past.column(1))?
            .predict_quantiles(&next.column(0), &[0.025, 0.975])?;
        inside.extend(
            bands
                .outer_iter()
                .zip(next.column(1))
                .map(|(band, y)| f64::from((band[0]..band[1]).contains(y))),
        );
    }
    let coverage = Array1::from(inside).mean().unwrap();
    assert!(coverage >= 0.9, "{coverage}");
    Ok(())
}

#[test]
fn a_new_level_at_the_end_is_followed() -> Result<()> {
    for late in [2, 3, 6] {
        let t = series(70, |i| i as f64);
        let y = series(70, |i| 100.0 + noise(i) + 30.0 * f64::from(i + late >= 70));
        let forecast = Forecaster::new().fit(&t, &y)?;
        let band = forecast.predict_quantiles(&[71.0], &[0.025, 0.975])?;
        assert!(
            forecast.outliers().is_empty() && band[(0, 0)] < 130.0 && band[(0, 1)] > 130.0,
            "{forecast}"
        );
    }
    Ok(())
}

#[test]
fn a_holiday_that_comes_once_hides_no_wild_reading() -> Result<()> {
    let t = Vec::from_iter((0..100).map(|i| [f64::from(i), f64::from(i == 30)]));
    let y = series(100, |i| 50.0 + noise(i) + 1000.0 * f64::from(i == 60));
    assert_eq!(Forecaster::new().fit(&t, &y)?.outliers(), [60]);
    Ok(())
}

#[test]
fn a_signed_series_may_be_forecast_below_zero() -> Result<()> {
    let t = series(40, |i| i as f64);
    let y = series(40, |i| 41.0 - i as f64 + 0.3 * noise(i));
    assert_close(
        Forecaster::new()
            .signed()
            .fit(&t, &y)?
            .predict_mean(&[46.0])?[0],
        -5.0,
        1.5,
    );
    Ok(())
}

#[test]
fn equal_readings_get_a_band_as_wide_as_their_rounding() -> Result<()> {
    let readings = [
        (101_325.0, 1.0),
        (5.0, 1.0),
        (-40.0, 1.0),
        (3e9, 1.0),
        (19.75, 0.01),
        (7e-9, 1e-9),
    ];
    for (reading, digit) in readings {
        for rows in [3, 8, 200] {
            for forecaster in [Forecaster::new(), Forecaster::new().signed()] {
                let t = series(rows, |i| i as f64);
                let forecast = forecaster.fit(&t, &vec![reading; rows])?;
                let band = forecast.predict_quantiles(&[1.0], &[0.158_655, 0.841_345])?;
                // Rounding leaves an error that is uniform over one digit.
                let deviation = 0.5 * (band[(0, 1)] - band[(0, 0)]) / digit;
                assert_close(deviation, 12_f64.sqrt().recip(), 0.07);
            }
        }
    }
    Ok(())
}

#[test]
fn paths_from_a_few_readings_scatter_as_their_band_says() -> Result<()> {
    // So few rows widen the noise well beyond its estimate.
    let t = series(8, |i| i as f64);
    let forecast = Forecaster::new()
        .signed()
        .fit(&t, &series(8, |i| 3.0 * noise(i)))?;
    let band = forecast.predict_quantiles(&[3.0], &[0.158_655, 0.841_345])?;
    let deviation = forecast.sample(&[3.0], 20_000, &mut rng())?.std(0.0);
    assert_close(2.0 * deviation / (band[(0, 1)] - band[(0, 0)]), 1.0, 0.02);
    Ok(())
}

#[test]
fn rows_before_those_that_are_learnt_from_still_count() -> Result<()> {
    let t = series(2000, |i| i as f64);
    let level = |t: f64| 50.0 + 10.0 * (t / 90.0).sin();
    let y = series(2000, |i| level(i as f64) + noise(i));
    let forecast = Forecaster::new().without_seasons().fit(&t, &y)?;
    let early = grid(10.0, 490.0, 7);
    assert_all_close(&medians(&forecast, &early), &early.mapv(level), 0.6);
    Ok(())
}
