//! Series that a forecaster is easily wrong about. The right values are what the seasonal naive
//! forecast, least squares or a small autoregression reach.

#[allow(dead_code, reason = "the bench reads more of each outcome")]
#[path = "../../benches/forecasts/families.rs"]
mod families;

use std::f64::consts::TAU;
use std::ops::Range;

use gaussproc::ndarray::{Array1, Array2, s};
use gaussproc::rand::RngExt;
use gaussproc::{Forecast, Forecaster, Result};
use rand_distr::Poisson;

use crate::common::*;

fn times(rows: Range<usize>) -> Array1<f64> {
    rows.map(|i| i as f64).collect()
}

fn fit(forecaster: Forecaster, rows: usize, y: impl Fn(usize) -> f64) -> Result<Forecast> {
    forecaster.fit(&times(0..rows), &series(rows, y))
}

/// The lower end, the median and the upper end at each of some `rows`.
fn bands(forecast: &Forecast, rows: Range<usize>) -> Array2<f64> {
    (forecast.predict_quantiles(&times(rows), &[0.025, 0.5, 0.975])).unwrap()
}

#[track_caller]
fn assert_follows(
    forecast: &Forecast,
    rows: Range<usize>,
    truth: impl Fn(usize) -> f64,
    most: f64,
) {
    let medians = bands(forecast, rows.clone()).column(1).to_owned();
    let error = rmse(&medians, &rows.map(truth).collect());
    assert!(error < most, "{error}\n{forecast}");
}

fn mean_width(bands: &Array2<f64>) -> f64 {
    (&bands.column(2) - &bands.column(0)).mean().unwrap()
}

fn wave(i: usize, period: f64) -> f64 {
    (TAU * i as f64 / period).sin()
}

/// The values in the second column of a file whose lines start with a date.
fn readings_of(file: &[u8]) -> Array1<f64> {
    let text = String::from_utf8_lossy(file);
    let rows = text.lines().filter(|line| line.starts_with("20"));
    rows.map(|line| line.split(',').nth(1).unwrap().parse().unwrap())
        .collect()
}

#[test]
#[ignore = "slow"]
fn random_series_of_every_kind_get_bands_near_the_true_ones() -> Result<()> {
    for (name, family) in families::FAMILIES {
        let mut ratios = Vec::new();
        for seed in 0..3 {
            ratios.push(families::run(family, 500 + seed)?.ratio);
        }
        ratios.sort_by(f64::total_cmp);
        assert!(ratios[1] < 2.5 && ratios[2] < 6.0, "{name}: {ratios:?}");
    }
    Ok(())
}

#[test]
fn a_year_of_weather_in_seattle_has_a_band_like_its_climate() -> Result<()> {
    let y = readings_of(include_bytes!("../../examples/data/seattle.csv"));
    let forecast = fit(Forecaster::new(), 1096, |i| y[i])?;
    assert_follows(&forecast, 1096..1461, |i| y[i], 3.2);
    let width = mean_width(&bands(&forecast, 1096..1461));
    assert!((9.0..14.0).contains(&width), "{width}\n{forecast}");
    Ok(())
}

#[test]
#[ignore = "needs GAUSSPROC_DATA"]
fn a_year_of_weather_in_tokyo_is_as_close_as_its_climate() -> Result<()> {
    let folder = std::env::var("GAUSSPROC_DATA").expect("GAUSSPROC_DATA names the folder");
    let y = readings_of(&std::fs::read(format!("{folder}/jma_tokyo_download.csv")).unwrap());
    let cut = y.len() - 366;
    let forecast = fit(Forecaster::new(), cut, |i| y[i])?;
    let bands = bands(&forecast, cut..y.len());
    let error = (&bands.column(1) - &y.slice(s![cut..]))
        .abs()
        .mean()
        .unwrap();
    assert!(error <= 2.05, "{error}\n{forecast}");
    assert_close(mean_width(&bands), 10.0, 2.0);
    Ok(())
}

#[test]
fn a_short_memory_reverts() -> Result<()> {
    let mut u = series(672, noise);
    (1..672).for_each(|i| u[i] += 0.8 * u[i - 1]);
    let truth = |i| 100.0 + 40.0 * wave(i, 24.0);
    let forecast = fit(Forecaster::new().season(24.0), 672, |i| {
        truth(i) + 15.0 * u[i]
    })?;
    assert_follows(&forecast, 672..840, truth, 8.0);
    assert_close(
        forecast.predict_mean(&times(672..840))?.mean().unwrap(),
        100.0,
        8.0,
    );
    assert!(mean_width(&bands(&forecast, 672..840)) < 110.0);
    Ok(())
}

#[test]
#[ignore = "needs GAUSSPROC_DATA"]
fn a_week_of_pedestrians_has_the_right_mean() -> Result<()> {
    let all = read_columns("pedestrians_hourly.csv", &["location_4", "location_41"]);
    for y in all.columns() {
        let forecast = fit(Forecaster::new(), 552, |i| y[i])?;
        let expected = forecast.predict_mean(&times(552..720))?.sum();
        assert_close(expected / y.slice(s![552..]).sum(), 1.0, 0.2);
    }
    Ok(())
}

#[test]
fn peaks_and_closures_that_recur_are_forecast() -> Result<()> {
    for (rows, period, phases, height) in [
        (208, 52, 47..48, 150.0),
        (30, 12, 11..12, 150.0),
        (156, 52, 30..33, -100.0),
        (200, 30, 3..4, 900.0),
    ] {
        let truth = |i| 100.0 + height * f64::from(phases.contains(&(i % period)));
        let y = |i| f64::max(truth(i) + 4.0 * noise(i), 0.0);
        let forecast = fit(Forecaster::new().season(period as f64), rows, y)?;
        for (i, band) in (rows..).zip(bands(&forecast, rows..rows + period).rows()) {
            let is_inside = band[0] <= truth(i) && truth(i) <= band[2];
            assert!(
                is_inside && (band[1] - truth(i)).abs() < 25.0,
                "{i}: {band}\n{forecast}"
            );
        }
        assert!(forecast.outliers().is_empty(), "{forecast}");
    }
    Ok(())
}

#[test]
fn sparse_demand_is_forecast_in_its_own_units() -> Result<()> {
    for size in [1.0, 0.37, 7.0, 500.0, 2.5e6] {
        let y = |i| size * f64::from([13, 41, 58, 97, 120, 151, 166, 188].contains(&i));
        let forecast = fit(Forecaster::new(), 200, y)?;
        let mean = forecast.predict_mean(&[205.0])?[0];
        assert!(
            size / 50.0 < mean && mean < size / 12.0,
            "{mean}\n{forecast}"
        );
    }
    Ok(())
}

#[test]
fn an_old_step_hides_no_season() -> Result<()> {
    let truth = |i| 200.0 + 20.0 * wave(i, 12.0) + 150.0 * f64::from(i >= 40);
    let forecast = fit(Forecaster::new(), 96, |i| truth(i) + 5.0 * noise(i))?;
    assert_eq!(forecast.seasons(), [12.0]);
    assert_follows(&forecast, 96..108, truth, 7.0);
    Ok(())
}

#[test]
fn an_outage_is_passed_over_and_a_collapse_is_followed() -> Result<()> {
    let truth = |i| (1000.0 + 3.0 * i as f64) * (1.0 + 0.2 * wave(i, 12.0));
    let left = |i| if (62..68).contains(&i) { 0.1 } else { 1.0 };
    let forecast = fit(Forecaster::new(), 120, |i| {
        truth(i) * (1.0 + 0.03 * noise(i)) * left(i)
    })?;
    assert_follows(&forecast, 120..132, truth, 60.0);

    let count = |i| {
        if i < 20 {
            4000.0 + 100.0 * noise(i)
        } else {
            3.0 + 2.0 * noise(i)
        }
    };
    let forecast = fit(Forecaster::new(), 60, |i| count(i).round())?;
    let mean = forecast.predict_mean(&[71.0])?[0];
    assert!(
        mean < 10.0 && mean < bands(&forecast, 71..72)[(0, 2)],
        "{forecast}"
    );
    Ok(())
}

#[test]
fn a_stuck_sensor_is_discounted_however_it_arrives() -> Result<()> {
    for (stuck, fitted) in [
        (500..504, 1000),
        (500..505, 1000),
        (950..954, 50),
        (500..505, 100),
    ] {
        let y = |i: usize| match stuck.contains(&i) {
            true => 999.0,
            false => 20.0 + 0.2 * ((i * i) as f64).sin(),
        };
        let mut forecast = fit(Forecaster::new(), fitted, y)?;
        (fitted..1000).try_for_each(|i| forecast.add(&[i as f64], &[y(i)]))?;
        let band = bands(&forecast, 1050..1051);
        assert!(
            19.65 < band[(0, 0)] && band[(0, 2)] < 20.35,
            "{band}\n{forecast}"
        );
        assert_eq!(forecast.outliers(), Vec::from_iter(stuck));
    }
    Ok(())
}

#[test]
fn odd_last_readings_may_be_real() -> Result<()> {
    let fall = |i| {
        [(58, 20.0), (59, 40.0)]
            .iter()
            .find(|own| own.0 == i)
            .map_or(0.0, |own| own.1)
    };
    let two = fit(Forecaster::new(), 60, |i| 100.0 + noise(i) - fall(i))?;
    assert!(bands(&two, 60..61)[(0, 0)] <= 60.0, "{two}");

    let one = fit(Forecaster::new(), 59, |i| 100.0 + noise(i) - fall(i))?;
    let band = bands(&one, 59..60);
    assert!(band[(0, 0)] <= 80.0 && band[(0, 1)] > 98.0, "{band}\n{one}");
    Ok(())
}

#[test]
fn harmonics_are_merged_into_their_week() -> Result<()> {
    let truth = |i: usize| {
        let bump = |hour: f64| (-((i % 24) as f64 - hour).powi(2) / 4.0).exp();
        40.0 + 30.0 * bump(12.0) + 50.0 * bump(20.0) * f64::from(i / 24 % 7 >= 4)
    };
    let forecast = fit(Forecaster::new(), 1008, |i| truth(i) + 3.0 * noise(i))?;
    assert!(forecast.seasons().contains(&168.0), "{forecast}");
    assert_follows(&forecast, 1008..1176, truth, 2.5);
    Ok(())
}

#[test]
#[ignore = "slow"]
fn seasons_are_found_in_under_three_cycles_and_in_years_of_hours() -> Result<()> {
    let short = fit(Forecaster::new(), 68, |i| {
        20.0 + 10.0 * wave(i, 24.0) + 0.1 * noise(i)
    })?;
    assert_eq!(short.seasons(), [24.0]);

    let errors = normals(26_298, &mut rng());
    let y = |i| 15.0 + 4.0 * wave(i, 24.0) + 8.0 * wave(i, 8766.0) + errors[i];
    let long = fit(Forecaster::new(), errors.len(), y)?;
    assert_eq!(long.seasons()[0], 24.0);
    assert_all_close(&long.seasons(), &[24.0, 8766.0], 50.0);
    Ok(())
}

#[test]
fn seasons_are_found_in_pairs_and_in_distant_runs() -> Result<()> {
    let pairs = series(120, |i| (i / 2) as f64 + 0.001 * (i % 2) as f64);
    let runs = series(120, |i| (i + 6000 * (i / 60)) as f64);
    for t in [pairs, runs] {
        let y = series(120, |i| 50.0 + 10.0 * (TAU * t[i] / 12.0).sin() + noise(i));
        assert_all_close(&Forecaster::new().fit(&t, &y)?.seasons(), &[12.0], 0.02);
    }
    Ok(())
}

#[test]
fn covariates_hide_no_season_and_keep_their_scale() -> Result<()> {
    let error =
        |covariate: &dyn Fn(f64) -> f64, truth: &dyn Fn(usize, f64) -> f64, rows, size: f64| {
            let x = Vec::from_iter((0..rows + 12).map(|i| [i as f64, covariate(i as f64)]));
            let f = series(rows + 12, |i| truth(i, x[i][1]));
            let forecast =
                Forecaster::new().fit(&x[..rows], &series(rows, |i| f[i] + size * noise(i)))?;
            let medians = forecast
                .predict_quantiles(&x[rows..], &[0.5])?
                .column(0)
                .to_owned();
            Result::Ok((
                rmse(&medians, &f.slice(s![rows..]).to_owned()),
                forecast.seasons(),
            ))
        };
    let price = |i: f64| 10.0 + 3.0 * (0.7 * i * i).cos();
    let (found, seasons) = error(
        &price,
        &|i, x| 900.0 - 40.0 * x + 25.0 * wave(i, 12.0),
        84,
        5.0,
    )?;
    assert!(found < 7.0 && seasons == [12.0], "{found} {seasons:?}");
    let (found, _) = error(&|i| 50.0 + 45.0 * (i * i).sin(), &|_, x| 3.0 * x, 200, 2.0)?;
    assert!(found < 3.0, "{found}");
    Ok(())
}

#[test]
fn an_effect_never_seen_widens_the_band() -> Result<()> {
    let x = Vec::from_iter((0..60).map(|i| [f64::from(i), 0.0]));
    let forecast = Forecaster::new().fit(&x, &series(60, |i| 50.0 + 3.0 * noise(i)))?;
    let band = forecast.predict_quantiles(&[[60.0, 0.0], [60.0, 1.0]], &[0.025, 0.975])?;
    let widths = &band.column(1) - &band.column(0);
    assert!(widths[1] > 1.5 * widths[0], "{band}");
    Ok(())
}

#[test]
fn lines_stay_straight_and_growth_can_stop() -> Result<()> {
    let line = fit(Forecaster::new(), 100, |i| 10.0 + i as f64 + 0.5 * noise(i))?;
    assert_follows(&line, 200..201, |_| 210.0, 10.0);

    let falling = |i| 21.0 - i as f64 / 2.0 + 0.5 * noise(i);
    let band = bands(&fit(Forecaster::new(), 40, falling)?, 50..51);
    assert!(band[(0, 0)] < -4.0 && -4.0 < band[(0, 2)], "{band}");
    let sales = fit(Forecaster::new(), 40, |i| falling(i).round())?;
    assert_eq!(bands(&sales, 50..51)[(0, 0)], 0.0);
    let amount = fit(Forecaster::new().amount(), 40, falling)?;
    assert_eq!(bands(&amount, 50..51)[(0, 0)], 0.0);

    let curve = |i| 20.0 + 1000.0 / (1.0 + ((35.0 - i as f64) / 6.0).exp());
    let grown = fit(Forecaster::new(), 76, |i| curve(i) + 10.0 * noise(i))?;
    assert_follows(&grown, 76..100, curve, 25.0);
    Ok(())
}

#[test]
fn a_sensor_that_wakes_gets_a_band_as_wide_as_its_noise() -> Result<()> {
    let y = 1000.0 + 0.6 * normals(2000, &mut rng());
    for together in [1, 976] {
        let mut forecast = fit(Forecaster::new(), 1024, |_| 1000.0)?;
        for start in (1024..2000).step_by(together) {
            forecast.add(
                &times(start..start + together),
                &y.slice(s![start..start + together]),
            )?;
        }
        // 90 % of readings lie within 1.645 deviations.
        let width = mean_width(&bands(&forecast, 2000..2010)) / 0.6;
        assert!(
            2.0 * 1.645 < width && width < 1.5 * 2.0 * 1.96,
            "{width}\n{forecast}"
        );
    }
    Ok(())
}

#[test]
fn a_step_in_every_long_cycle_is_part_of_its_season() -> Result<()> {
    let errors = normals(4200, &mut rng());
    let truth = |i| 60.0 + 10.0 * wave(i, 1000.0) - 25.0 * f64::from(i % 1000 >= 713);
    let forecast = fit(Forecaster::new().season(1000.0), 4200, |i| {
        truth(i) + 2.0 * errors[i]
    })?;
    assert_follows(&forecast, 4200..5200, truth, 0.8);
    assert!(
        mean_width(&bands(&forecast, 4200..5200)) < 12.0,
        "{forecast}"
    );
    Ok(())
}

#[test]
fn a_balance_rises_on_each_pay_day_of_the_calendar() -> Result<()> {
    // The days since 1970 of the first of each month, from 2015 on.
    let first = |month: i32| {
        let date = jiff::civil::date(2015 + (month / 12) as i16, 1 + (month % 12) as i8, 1);
        (date - jiff::civil::date(1970, 1, 1)).get_days() as usize
    };
    let start = first(0);
    let paid = |day: usize| (0..30).filter(|&month| first(month) <= day).count() as f64;
    let balance = |day: usize| 3000.0 * paid(day) - 98.0 * (day - start) as f64;
    let past = start..first(13) - 5;
    let y = Array1::from_iter(past.clone().map(|day| balance(day) + 20.0 * noise(day)));
    let forecast = Forecaster::new().fit(&times(past.clone()), &y)?;
    // That takes in a leap day.
    assert_follows(&forecast, past.end..past.end + 70, balance, 25.0);
    Ok(())
}

#[test]
fn a_switch_in_a_long_cycle_is_expected_again() -> Result<()> {
    for period in [288, 350, 600] {
        let level = |i: usize| 100.0 + 30.0 * f64::from(i % period > 90);
        let errors = normals(4 * period, &mut rng());
        let forecast = fit(Forecaster::new(), 4 * period, |i| {
            level(i) + 2.0 * errors[i]
        })?;
        assert_follows(&forecast, 4 * period..5 * period, level, 1.0);
    }
    Ok(())
}

#[test]
fn days_without_a_signal_leave_the_band_as_it_was() -> Result<()> {
    let errors = normals(400, &mut rng());
    let usual = |i: usize| 100.0 + 20.0 * wave(i, 24.0) + 2.0 * errors[i];
    let clean = mean_width(&bands(&fit(Forecaster::new(), 400, usual)?, 400..424));
    for outage in [200..280, 355..395] {
        let y = |i: usize| if outage.contains(&i) { 0.0 } else { usual(i) };
        let forecast = fit(Forecaster::new(), 400, y)?;
        assert_eq!(forecast.outliers(), Vec::from_iter(outage));
        assert_close(mean_width(&bands(&forecast, 400..424)) / clean, 1.0, 0.2);
    }
    Ok(())
}

#[test]
fn a_wild_count_widens_only_the_far_tail_unless_it_is_the_last() -> Result<()> {
    for rows in [15, 30, 200] {
        let with_wild = |wild: usize| {
            let count = |i: usize| (2.0 + 1.5 * noise(i)).round().max(0.0);
            fit(Forecaster::new(), rows, |i| {
                if i == wild { 900.0 } else { count(i) }
            })
        };
        let upper = |forecast: &Forecast| bands(forecast, rows..rows + 1)[(0, 2)];
        let forecast = with_wild(9)?;
        assert_eq!(forecast.outliers(), [9]);
        assert!(upper(&forecast) < 15.0, "{forecast}");
        assert!(forecast.predict_quantiles(&[rows as f64], &[0.9999])?[(0, 0)] > 100.0);
        assert!(upper(&with_wild(rows - 1)?) > 100.0);
    }
    Ok(())
}

#[test]
fn a_payment_on_each_first_and_nothing_between_is_expected() -> Result<()> {
    let is_first = |day: usize| {
        (jiff::civil::date(1970, 1, 1) + jiff::Span::new().days(day as i64)).day() == 1
    };
    let paid = |day: usize| 3000.0 * f64::from(is_first(day));
    assert_follows(&fit(Forecaster::new(), 730, paid)?, 730..800, paid, 10.0);
    Ok(())
}

#[test]
fn a_few_whole_degrees_that_pass_zero_may_fall_further() -> Result<()> {
    let forecast = fit(Forecaster::new(), 7, |i| 5.0 - i as f64)?;
    assert!(forecast.outliers().is_empty() && bands(&forecast, 7..8)[(0, 1)] < 0.0);
    let short = fit(Forecaster::new().season(3.0), 12, |i| (i % 3) as f64 + 10.5)?;
    assert_follows(&short, 12..15, |i| (i % 3) as f64 + 10.5, 0.1);
    Ok(())
}

#[test]
fn quantiles_of_counts_with_a_heavy_tail_invert_their_chances() -> Result<()> {
    let rate = |i: usize| if i % 24 < 12 { 0.2 } else { 30.0 };
    let rng = &mut rng();
    let mut y = Array1::from_shape_fn(245, |i| rng.sample(Poisson::new(rate(i)).unwrap()));
    y[100] = 500.0;
    let mut forecast = Forecaster::new().season(24.0).fit(&times(0..245), &y)?;
    forecast.add(&[245.0], &[15.0])?;
    assert!(forecast.to_string().contains("as counts"));
    let t = times(236..260);
    for level in [0.1, 0.5, 0.9, 0.97, 0.999] {
        let found = forecast
            .predict_quantiles(&t, &[level])?
            .column(0)
            .to_owned();
        assert!(
            forecast
                .predict_cdf(&t, &found)?
                .iter()
                .all(|&p| p >= level)
        );
        assert!(
            forecast
                .predict_cdf(&t, &(found - 1.0))?
                .iter()
                .all(|&p| p < level)
        );
    }
    Ok(())
}
