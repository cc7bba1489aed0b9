//! The default search finds the optimum that an expert would.

use std::f64::consts::TAU;

use gaussproc::kernel::*;
use gaussproc::ndarray::{Array1, Array2, Axis, s};
use gaussproc::rand::rngs::StdRng;
use gaussproc::rand::{RngExt, SeedableRng};
use gaussproc::{FitOptions, GaussianProcess, Mean, Observations, Param, Posterior, Result};
use rand_distr::StandardNormal;

use crate::common::*;

#[path = "../../benches/search/cases.rs"]
mod cases;
#[path = "../../benches/search/restarts.rs"]
mod restarts;

const DAY: f64 = 86_400_000.0;

fn milliseconds(days: &Array1<f64>) -> Array1<f64> {
    days * DAY + 1.7e12
}

#[test]
fn a_cycle_is_found_under_a_trend_fifty_times_its_size() -> Result<()> {
    let days = series(150, |i| 2.0 * i as f64 + 0.9 * noise(i));
    let trend = days.mapv(|t| 50.0 * ((t / 45.0).sin() + t / 100.0));
    let y = trend + days.mapv(|t| (TAU * t / 31.0).sin()) + series(150, |i| 0.1 * noise(3 * i + 1));
    let gp = GaussianProcess::new(Rbf::new() + Periodic::new() + Noise::new());
    let period = gp
        .fit(&milliseconds(&days), &y)?
        .parameter("periodic.period")?;
    assert!((period / DAY - 31.0).abs() < 0.2, "{}", period / DAY);
    Ok(())
}

#[test]
fn a_weekly_pattern_has_a_period_of_seven_days_and_not_an_alias() -> Result<()> {
    let week = [1.0, 1.3, 1.1, 1.0, 1.2, -1.0, -1.6];
    let y = series(140, |i| week[i % 7] + 0.2 * noise(i));
    let gp = GaussianProcess::new(Periodic::new() + Noise::new());
    let posterior = gp.fit(&milliseconds(&series(140, |i| i as f64)), &y)?;
    assert!(
        (posterior.parameter("periodic.period")? / DAY - 7.0).abs() < 0.02,
        "{posterior}"
    );
    Ok(())
}

#[test]
fn a_poor_given_start_is_set_aside() -> Result<()> {
    let (x, y) = sine();
    let x = milliseconds(&x);
    let rescued = given(1.0, 1.0, 1.0).fit(&x, &y)?.log_marginal_likelihood();
    assert_close(
        rescued,
        automatic().fit(&x, &y)?.log_marginal_likelihood(),
        1e-4,
    );
    Ok(())
}

#[test]
#[ignore = "slow"]
fn fits_escape_known_traps_and_reach_the_best_of_many_restarts() -> Result<()> {
    // Each trap costs 7 nats or more.
    for (seed, loss) in [
        (7230, 0.05), // A column far too short.
        (9134, 0.1),  // One a little too short. Beyond lie two optima, 0.06 apart.
        (9104, 0.05), // Columns that stand in for the noise.
        (7303, 0.05), // Noise that stands in for a column.
        (5349, 0.05), // A cycle busy with another's harmonics.
    ] {
        let mut maker = cases::Maker::new(seed);
        let case = cases::FAMILIES[seed as usize / 1000].1(&mut maker);
        let found = case
            .gp
            .fit_with(&case.x, &case.y, plain())?
            .log_marginal_likelihood();
        let best = restarts::best(&case, 30, &mut maker.rng)?;
        assert!(found > best - loss, "{found} against {best}");
    }
    Ok(())
}

#[test]
fn a_search_on_a_subset_ends_at_an_optimum_of_the_whole() -> Result<()> {
    let x = scatter(0, 1100, 2);
    let y = readings(&x);
    let posterior = automatic().fit_with(&x, &y, plain())?;
    let history = &posterior.report().unwrap().history;
    assert!(history[0].rows < 1100);
    let mut objective = automatic()
        .with_values(posterior.parameters())
        .objective(&x, &y)?;
    let mut gradient = [0.0; 3];
    objective.value_and_gradient(&objective.initial(), &mut gradient)?;
    assert!(
        gradient.iter().all(|derivative| derivative.abs() < 0.01),
        "{gradient:?}"
    );
    Ok(())
}

/// Fits the last column of a shared file to the others.
fn fit_file(kernel: impl Kernel, file: &str) -> Result<Posterior> {
    let table = read_table(file);
    let last = table.ncols() - 1;
    GaussianProcess::new(kernel).fit_with(
        &table.slice(s![.., ..last]),
        &table.column(last),
        plain(),
    )
}

#[test]
#[ignore = "needs GAUSSPROC_DATA"]
fn tables_in_raw_units_reach_the_best_known_likelihood() -> Result<()> {
    for (name, best) in [
        ("yacht", -219.46),
        ("energy", -593.81),
        ("concrete", -2894.99),
    ] {
        let posterior = fit_file(
            Matern52::new().ard() + Noise::new(),
            &format!("{name}_train.csv"),
        )?;
        assert!(
            posterior.log_marginal_likelihood() > best - 0.01,
            "{posterior}"
        );
    }
    let posterior = fit_file(Rbf::new() + Noise::new(), "mcycle.csv")?;
    assert!((posterior.log_marginal_likelihood() + 621.237).abs() < 1e-3);
    Ok(())
}

#[test]
#[ignore = "needs GAUSSPROC_DATA"]
fn daily_temperatures_reach_the_best_known_fits() -> Result<()> {
    let table = read_columns("aichi_daily_temp.csv", &["day", "temp_c", "observed"]);
    let [train, test] = [1.0, 0.0].map(|flag| {
        let rows: Vec<usize> = (0..table.nrows())
            .filter(|&i| table[(i, 2)] == flag)
            .collect();
        table.select(Axis(0), &rows)
    });
    let one_scale = Rbf::new() + Noise::new();
    let two_scales = Rbf::new() + Matern32::new() + Noise::new();
    for (kernel, likelihood, error) in [(one_scale, -890.839, 2.008), (two_scales, -828.34, 1.553)]
    {
        let posterior =
            GaussianProcess::new(kernel).fit_with(&train.column(0), &train.column(1), plain())?;
        let scores = posterior.predict(&test.column(0))?.score(&test.column(1))?;
        assert!(
            (posterior.log_marginal_likelihood() - likelihood).abs() < 5e-3,
            "{posterior}"
        );
        assert!((scores.rmse - error).abs() < 1e-3, "{scores}");
    }
    Ok(())
}

#[test]
#[ignore = "needs GAUSSPROC_DATA"]
fn carbon_dioxide_reaches_the_best_known_fit_with_or_without_starts() -> Result<()> {
    let yearly = || Periodic::new().period(Param::fixed(1.0));
    let rbf = |size: f64, length: f64| Rbf::new().variance(size * size).length_scale(length);
    let medium = RationalQuadratic::new()
        .variance(0.66 * 0.66)
        .length_scale(1.2)
        .alpha(0.78);
    let textbook = rbf(66.0, 67.0)
        + rbf(2.4, 90.0) * yearly().length_scale(1.3)
        + medium
        + rbf(0.18, 0.134)
        + Noise::new().variance(0.19 * 0.19);
    let table = read_table("co2_monthly.csv");
    let given =
        GaussianProcess::new(textbook.clone()).condition(&table.column(0), &table.column(1))?;
    assert!((given.log_marginal_likelihood() + 116.383017).abs() < 1e-5);

    let bare = Rbf::new() + Rbf::new() * yearly() + RationalQuadratic::new() + Rbf::new();
    for kernel in [textbook, bare + Noise::new()] {
        let posterior = fit_file(kernel, "co2_monthly.csv")?;
        assert!(posterior.log_marginal_likelihood() > -115.0, "{posterior}");
    }
    Ok(())
}

#[test]
#[ignore = "needs GAUSSPROC_DATA"]
fn daily_births_have_a_period_of_a_week_in_every_year() -> Result<()> {
    let births = read_columns("us_births_1969_1988.csv", &["births"]).ln();
    let gp = GaussianProcess::new(Matern32::new() + Periodic::new() + Noise::new());
    for year in births.column(0).exact_chunks(365) {
        let posterior = gp.fit(&milliseconds(&series(365, |i| i as f64)), &year)?;
        assert_close(posterior.parameter("periodic.period")? / DAY, 7.0, 0.05);
    }
    Ok(())
}

#[test]
fn an_optimum_between_the_rungs_of_the_ladder_is_found() -> Result<()> {
    let x = series(100, |i| i as f64);
    let y = (&x / 6.0).sin() + 0.4 * (1.4 * &x).sin() + 0.1 * series(100, noise);
    assert_close(
        automatic()
            .fit_with(&x, &y, plain())?
            .parameter("rbf.length_scale")?,
        1.7,
        0.2,
    );
    Ok(())
}

#[test]
fn two_columns_are_found_among_many() -> Result<()> {
    let patterned =
        Array2::from_shape_fn((100, 20), |(i, j)| 5.0 + 5.0 * noise(i * (j + 3) + j * j));
    let mut rng = rng();
    let wide = Array2::from_shape_simple_fn((200, 100), || rng.random_range(0.0..10.0));
    for (x, a, b) in [(patterned, 0, 1), (wide, 83, 41)] {
        let truth = x.column(a).sin() + (0.7 * &x.column(b)).cos();
        let n = x.nrows() / 2;
        let y = series(n, |i| truth[i] + 0.2 * noise(77 * i + 5));
        let posterior = GaussianProcess::new(Matern52::new().ard() + Noise::new())
            .fit(&x.slice(s![..n, ..]), &y)?;
        let error = rmse(
            &posterior.predict_mean(&x.slice(s![n.., ..]))?,
            &truth.slice(s![n..]).to_owned(),
        );
        assert!(error < 0.3, "{error}");
    }
    Ok(())
}

#[test]
fn bursts_of_readings_do_not_license_an_alias() -> Result<()> {
    let t = series(180, |i| (i / 3) as f64 + 1e-4 * (i % 3) as f64);
    let y = (TAU / 12.4 * &t).sin() + 0.1 * series(180, noise);
    let gp = GaussianProcess::new(Periodic::new() + Noise::new());
    for options in [FitOptions::new(), plain()] {
        assert_close(
            gp.fit_with(&t, &y, options)?.parameter("periodic.period")?,
            12.4,
            0.05,
        );
    }
    Ok(())
}

#[test]
fn a_true_period_does_no_harm_whether_given_or_fixed() -> Result<()> {
    let t = series(300, |i| 2.0 * (i / 5) as f64 + 0.02 * (i % 5) as f64);
    let y = series(300, |i| (TAU * t[i] / 0.83).sin() + 0.2 * noise(3 * i + 1));
    let fit =
        |period| GaussianProcess::new(Oscillator::new().period(period) + Noise::new()).fit(&t, &y);
    let unaided = fit(Param::auto())?.log_marginal_likelihood();
    for period in [Param::auto(), Param::new(0.83), Param::fixed(0.83)] {
        let posterior = fit(period)?;
        assert_close(posterior.parameter("oscillator.period")?, 0.83, 0.005);
        assert!(
            posterior.log_marginal_likelihood() > unaided - 1.0,
            "{posterior}"
        );
    }
    Ok(())
}

#[test]
#[ignore = "needs GAUSSPROC_DATA"]
fn a_star_is_found_to_rotate_in_nine_days() -> Result<()> {
    let table = read_columns("k2_131_rv.csv", &["bjd", "instrument", "velocity", "error"]);
    let y = Observations::new(table.column(2)).with_noise(&table.column(3).pow2());
    let kernel =
        Rbf::new() * Periodic::new() + Coregional::independent(2) * Constant::new() + Noise::new();
    let posterior =
        GaussianProcess::new(kernel).fit_with(&table.slice(s![.., ..2]), &y, plain())?;
    assert!(posterior.log_marginal_likelihood() >= -248.8, "{posterior}");
    assert_close(posterior.parameter("periodic.period")?, 9.06, 0.2);
    Ok(())
}

#[test]
#[ignore = "needs GAUSSPROC_DATA"]
fn default_fits_of_tables_predict_as_well_as_plain_ones() -> Result<()> {
    for name in ["yacht", "energy", "concrete"] {
        let [train, test] = ["train", "test"].map(|part| read_table(&format!("{name}_{part}.csv")));
        let gp = GaussianProcess::new(Matern52::new().ard() + Noise::new());
        let [default, plain] = [FitOptions::new(), plain()].map(|options| {
            let posterior = gp.fit_with(
                &train.slice(s![.., ..-1]),
                &train.slice(s![.., -1]),
                options,
            )?;
            posterior
                .predict_observed(&test.slice(s![.., ..-1]))?
                .score(&test.slice(s![.., -1]))
        });
        let default = default?;
        let plain = plain?;
        println!("{name}: {default} by default, {plain} by maximum likelihood");
        assert!(default.rmse <= 1.02 * plain.rmse);
    }
    Ok(())
}

#[test]
fn a_cycle_under_a_trend_is_not_taken_for_a_fine_one_several_times_as_long() -> Result<()> {
    for seed in [3909, 4018] {
        let case = cases::FAMILIES[3].1(&mut cases::Maker::new(seed));
        let found = case
            .gp
            .fit(&case.x, &case.y)?
            .parameter("periodic.period")?;
        assert_close(found / case.periods[0], 1.0, 0.01);
    }
    Ok(())
}

/// Uniform in the logarithm.
fn between(rng: &mut StdRng, lower: f64, upper: f64) -> f64 {
    rng.random_range(lower.ln()..upper.ln()).exp()
}

fn trend_and_cycle(period: impl Into<Param>) -> GaussianProcess {
    GaussianProcess::new(Matern52::new() + Periodic::new().period(period) + Noise::new())
}

#[test]
fn a_given_period_is_only_a_start() -> Result<()> {
    for (rows, period, start, unit) in [
        (400, 12.42, 12.0, 1.0),
        (130, 8.6, 9.7, DAY),
        (110, 12.3, 6.0, 1e-3),
        (120, 6.1, 18.0, 1.0),
    ] {
        let t = series(rows, |i| i as f64);
        let y = 0.02 * &t + (TAU / period * &t).sin() + 0.2 * series(rows, noise);
        let posterior = trend_and_cycle(start * unit).fit(&(t * unit), &y)?;
        let found = posterior.parameter("periodic.period")? / unit;
        assert_close(found / period, 1.0, 0.005);
    }
    Ok(())
}

#[test]
fn an_alias_does_not_displace_a_given_period() -> Result<()> {
    // On whole numbers these are the same as periods of about 4.9, 3.5 and 8.
    for period in [0.83, 1.4, 0.32] {
        let t = series(90, |i| i as f64);
        let y = 0.02 * &t + (TAU / period * &t).sin() + 0.2 * series(90, noise);
        let posterior = trend_and_cycle(period).fit(&t, &y)?;
        assert_close(posterior.parameter("periodic.period")?, period, 0.002);
    }
    Ok(())
}

#[test]
fn each_of_two_wrong_periods_moves_to_the_true_one_nearer_to_it() -> Result<()> {
    let t = series(160, |i| i as f64);
    let y = (TAU / 7.3 * &t).sin() + 2.0 * (TAU / 23.0 * &t).cos() + 0.2 * series(160, noise);
    let cycle = |name: &str, period: f64| Periodic::new().period(period).named(name);
    let fast = cycle("fast", 6.5);
    let slow = cycle("slow", 28.0);
    for kernel in [fast.clone() + slow.clone(), slow + fast] {
        let posterior = GaussianProcess::new(kernel + Noise::new()).fit(&t, &y)?;
        assert_close(posterior.parameter("fast.period")?, 7.3, 0.03);
        assert_close(posterior.parameter("slow.period")?, 23.0, 0.2);
    }
    Ok(())
}

#[test]
fn bursts_do_not_license_an_alias_of_a_wave_slower_than_the_span() -> Result<()> {
    let oscillator = Term::new(Oscillator::new());
    let periodic = Term::new(Periodic::new());
    let changing = Term::new(Rbf::new() * Periodic::new());
    for (kernel, bursts, each, radian, unit) in [
        (&oscillator, 80, 5, 25.0, 1.0),
        (&oscillator, 50, 4, 17.0, DAY),
        (&oscillator, 25, 4, 15.0, 1e-3),
        (&periodic, 62, 4, 46.0, 1.0),
        (&changing, 60, 3, 20.0, 1.0),
    ] {
        let rows = bursts * each;
        let t = series(rows, |i| (i / each) as f64 + 1e-4 * (i % each) as f64);
        let y = (&t / radian).cos() + 0.1 * series(rows, noise);
        let posterior = GaussianProcess::new(kernel.clone() + Noise::new()).fit(&(t * unit), &y)?;
        let gaps = series(bursts - 1, |i| i as f64 + 0.5);
        let found = posterior.predict_mean(&(&gaps * unit))?;
        assert!(rmse(&found, &(gaps / radian).cos()) < 0.05, "{posterior}");
    }
    Ok(())
}

/// Every way to nest this many changes between constants.
fn nestings(changes: usize) -> Vec<Term> {
    if changes == 0 {
        return vec![Term::new(Constant::new())];
    }
    let mut all = Vec::new();
    for earlier in 0..changes {
        for before in nestings(earlier) {
            for after in nestings(changes - 1 - earlier) {
                all.push(Term::new(ChangePoint::new(before.clone(), after)));
            }
        }
    }
    all
}

/// The error of a fit to 120 noisy readings of `levels` that change at these `places`.
fn error_on_steps(kernel: Term, places: &[f64], levels: &[f64], unit: f64) -> Result<f64> {
    let t = series(120, |i| i as f64);
    let truth = t.mapv(|t| levels[places.partition_point(|&place| place < t)]);
    let y = &truth + 0.5 * series(120, noise);
    let posterior = GaussianProcess::new(kernel + Noise::new()).fit(&(&t * unit), &y)?;
    Ok(rmse(&posterior.predict_mean(&(t * unit))?, &truth))
}

#[test]
fn changes_are_found_however_they_are_nested() -> Result<()> {
    for kernel in nestings(2) {
        assert!(error_on_steps(kernel, &[20.5, 100.5], &[0.0, 1.0, 4.0], 1.0)? < 0.12);
    }
    let mut rng = rng();
    for kernel in nestings(3) {
        let places = [5, 45, 85].map(|first| f64::from(first + rng.random_range(0..30)) + 0.5);
        let mut levels = vec![0.0];
        for k in 0..3 {
            let sign = if rng.random() { 1.0 } else { -1.0 };
            levels.push(levels[k] + sign * between(&mut rng, 1.0, 8.0));
        }
        let error = error_on_steps(kernel, &places, &levels, between(&mut rng, 1e-3, 1e6))?;
        assert!(error < 0.12, "{error} at {places:?} and {levels:?}");
    }
    Ok(())
}

#[test]
fn changes_that_are_not_nested_may_come_in_any_order() -> Result<()> {
    let t = series(120, |i| i as f64);
    let y = series(120, |i| {
        let slope = if i < 90 { 0.0 } else { 0.05 };
        3.0 * f64::from(i > 30) + slope * t[i] + 0.3 * noise(i)
    });
    let turn = ChangePoint::new(Constant::new(), Linear::new()).named("turn");
    let step = ChangePoint::new(Constant::new(), Constant::new()).named("step");
    let posterior = GaussianProcess::new(turn + step + Noise::new()).fit(&t, &y)?;
    assert_close(posterior.parameter("step.location")?, 30.5, 1.0);
    assert_close(posterior.parameter("turn.location")?, 89.5, 1.0);
    Ok(())
}

#[test]
fn on_few_rows_the_first_fit_that_interpolates_is_not_the_last() -> Result<()> {
    // In the first two a column imitates the noise. The others have a far smoother fit.
    for (seed, rows, columns) in [(1014, 30, 8), (1146, 30, 8), (69, 40, 10), (157, 30, 8)] {
        let mut rng = StdRng::seed_from_u64(seed);
        let x = Array2::from_shape_simple_fn((rows, columns), || rng.random::<f64>());
        let mut y = &x.column(0) * &x.column(columns - 1);
        for (number, column) in (1..).zip(x.columns()) {
            y += &(6.0 / f64::from(number) * &column).sin();
        }
        y.mapv_inplace(|y| y + 0.1 * rng.sample::<f64, _>(StandardNormal));
        let case = cases::Case {
            gp: GaussianProcess::new(Rbf::new().ard() + Noise::new()),
            x,
            y,
            periods: Vec::new(),
        };
        let posterior = case.gp.fit_with(&case.x, &case.y, plain())?;
        let best = restarts::best(&case, 30, &mut rng)?;
        assert!(
            posterior.log_marginal_likelihood() > best - 0.05,
            "{posterior}"
        );
    }
    Ok(())
}

#[test]
fn a_term_that_repeats_the_mean_costs_no_likelihood() -> Result<()> {
    let (x, y) = sine();
    let likelihood = |kernel: Term| -> Result<f64> {
        let gp = GaussianProcess::new(kernel + Noise::new()).with_mean(Mean::Constant);
        Ok(gp.fit_with(&x, &y, plain())?.log_marginal_likelihood())
    };
    let alone = likelihood(Term::new(Rbf::new()))?;
    assert_close(
        likelihood(Term::new(Rbf::new() + Constant::new()))?,
        alone,
        0.01,
    );
    Ok(())
}
