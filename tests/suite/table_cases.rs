//! Tables with gaps, useless columns, skew and wild cells.

use gaussproc::ndarray::{Array1, Axis};
use gaussproc::{Classifier, Regression, Regressor, Result, Table};

use crate::common::*;
use crate::tables::{Houses, NOISE};

fn fit(table: &Table, y: &Array1<f64>) -> Result<Regression> {
    Regressor::new().fit(table, y)
}

fn widths(model: &Regression, table: &Table) -> Result<Array1<f64>> {
    let bands = model.predict_quantiles(table, &[0.025, 0.975])?;
    Ok(&bands.column(1) - &bands.column(0))
}

#[test]
fn useless_columns_do_no_harm() -> Result<()> {
    let cluttered = |houses: &Houses, first: usize| {
        let rows = first..first + houses.area.len();
        (houses.table())
            .numbers("number", rows.clone())
            .labels("id", rows.clone().map(|i| format!("house {i}")))
            .labels("street", rows.clone().map(|i| (i * i % 251).to_string()))
            .numbers("constant", rows.clone().map(|_| 7))
            .numbers("blank", rows.map(|_| f64::NAN))
            .numbers("copy", &houses.area)
    };
    for seed in 0..3 {
        let known = Houses::new(200, seed);
        let new = Houses::new(500, 50 + seed);
        let clean = fit(&known.table(), &known.prices())?.score(&new.table(), &new.prices())?;
        let found = fit(&cluttered(&known, 0), &known.prices())?
            .score(&cluttered(&new, 200), &new.prices())?;
        assert!(found.rmse < 1.1 * clean.rmse, "{found:?} {clean:?}");
        assert!(
            found.log_predictive_density > clean.log_predictive_density - 0.15,
            "{found:?} {clean:?}"
        );
    }
    Ok(())
}

#[test]
fn a_rising_column_is_kept_if_it_has_an_effect() -> Result<()> {
    for seed in 0..3 {
        let houses = Houses::new(200, seed);
        let table = houses
            .table()
            .numbers("day", 0..200)
            .numbers("id", 1001..1201);
        let drift = series(200, |i| 3.0 * NOISE * i as f64 / 200.0);
        let model = fit(&table, &(houses.prices() + drift))?;
        let on = |day: usize| {
            houses
                .table()
                .numbers("day", [day; 200])
                .numbers("id", [1001 + day; 200])
        };
        let rise = model.predict_mean(&on(199))? - model.predict_mean(&on(0))?;
        assert_close(rise.mean().unwrap(), 3.0 * NOISE, NOISE);
    }
    Ok(())
}

#[test]
fn a_band_far_past_the_data_holds_a_trend_that_goes_on() -> Result<()> {
    let known = Houses::new(200, 14);
    let mut new = Houses::new(100, 15);
    new.worth += &(2.0 * (6.0 - &new.area));
    new.area.fill(6.0);
    let scores = fit(&known.table(), &known.prices())?.score(&new.table(), &new.prices())?;
    assert!(scores.coverage > 0.9, "{scores:?}");
    Ok(())
}

#[test]
fn skew_and_wild_cells_do_no_harm() -> Result<()> {
    for seed in 0..3 {
        let mut known = Houses::new(250, seed);
        let mut new = Houses::new(500, 50 + seed);
        for houses in [&mut known, &mut new] {
            houses.area.mapv_inplace(|area| 1e6 * (1.5 * area).exp());
        }
        known.age[3] = 9999.0;
        known.area[8] = -1e30;
        let mut prices = known.prices();
        prices.iter_mut().step_by(40).for_each(|price| *price = 1e9);
        let scores = fit(&known.table(), &prices)?.score(&new.table(), &new.prices())?;
        assert!(
            scores.rmse < 1.6 * NOISE && scores.coverage > 0.91,
            "{scores:?}"
        );
    }
    Ok(())
}

#[test]
fn bands_hold_on_rows_with_gaps_whether_or_not_training_had_any() -> Result<()> {
    for every in [5, 40, 1000] {
        let mut known = Houses::new(300, every as u64);
        let mut new = Houses::new(600, 9);
        known
            .area
            .iter_mut()
            .skip(every - 1)
            .step_by(every)
            .for_each(|area| *area = f64::NAN);
        let model = fit(&known.table(), &known.prices())?;
        let usual = widths(&model, &new.table())?.mean().unwrap();
        assert!(usual < 6.0 * NOISE, "{every} {usual}");

        new.area.fill(f64::NAN);
        let scores = model.score(&new.table(), &new.prices())?;
        // The area adds a deviation of 2.
        let width = widths(&model, &new.table())?.mean().unwrap();
        assert!(
            scores.coverage > 0.91 && width < 12.0,
            "{every} {scores:?} {width}"
        );
    }
    Ok(())
}

#[test]
fn an_unseen_label_gets_a_band_that_holds_the_others() -> Result<()> {
    let known = Houses::new(200, 5);
    let mut new = Houses::new(500, 6);
    let model = fit(&known.table(), &known.prices())?;
    for label in ["Bath", ""] {
        new.town.fill(label);
        assert!(model.score(&new.table(), &new.prices())?.coverage > 0.9);
        // The towns add a deviation of 1.
        assert!(widths(&model, &new.table())?.mean().unwrap() < 8.0);
    }
    Ok(())
}

#[test]
fn skewed_targets_get_logarithms_and_true_means() -> Result<()> {
    let known = Houses::new(300, 7);
    let new = Houses::new(500, 8);
    let price = |houses: &Houses| (0.3 * &houses.worth + 0.6 * &houses.errors).exp();
    let model = fit(&known.table(), &price(&known))?;
    assert!(model.to_string().contains("logarithms"));
    let expected = (0.3 * &new.worth + 0.18).exp();
    assert_close(
        (model.predict_mean(&new.table())? / expected)
            .mean()
            .unwrap(),
        1.0,
        0.1,
    );
    Ok(())
}

#[test]
fn bands_follow_noise_that_varies() -> Result<()> {
    let known = Houses::new(400, 10);
    let mut new = Houses::new(200, 11);
    let y = &known.worth + &(0.5 * (0.7 * &known.luck).exp() * &known.errors);
    let model = fit(&known.table(), &y)?;
    for luck in [-1.0, 1.0] {
        new.luck.fill(luck);
        let of_noise = 3.92 * 0.5 * (0.7 * luck).exp();
        let ratio = widths(&model, &new.table())?.mean().unwrap() / of_noise;
        assert!((0.8..1.5).contains(&ratio), "{luck} {ratio}");
    }
    Ok(())
}

#[test]
fn an_amount_that_rests_at_zero_is_never_negative() -> Result<()> {
    let known = Houses::new(200, 12);
    let model = fit(&known.table(), &known.prices().mapv(|y| y.max(0.0)))?;
    let bands = model.predict_quantiles(&Houses::new(200, 13).table(), &[0.001])?;
    assert!(bands.iter().all(|&y| y >= 0.0));
    Ok(())
}

#[test]
fn tiny_and_flat_tables_give_finite_answers() -> Result<()> {
    let new = Houses::new(20, 0).table();
    for rows in [1, 2, 3, 5] {
        let known = Houses::new(rows, 1);
        let model = fit(&known.table(), &known.prices())?;
        assert!(widths(&model, &new)?.iter().all(|width| width.is_finite()));
        assert!(
            model
                .importances()?
                .iter()
                .all(|(_, share)| share.is_finite())
        );
        assert!(
            model
                .effect("area")?
                .mean
                .iter()
                .all(|mean| mean.is_finite())
        );
    }
    let known = Houses::new(30, 1);
    for level in [0.0_f64, -4.0, 1e200] {
        let means = fit(&known.table(), &Array1::from_elem(30, level))?.predict_mean(&new)?;
        assert_all_close(&means, &[level; 20], 1e-6 * level.abs().max(1.0));
    }

    let nothing = Table::new().numbers("same", [1; 40]);
    let labels = Vec::from_iter((0..40).map(|i| if i % 4 == 0 { "a" } else { "b" }));
    let chances = Classifier::new()
        .fit(&nothing, &labels)?
        .predict_probabilities(&nothing)?;
    assert!((chances.mean_axis(Axis(0)).unwrap()[0] - 0.25).abs() < 0.05);

    let pair = Table::new().numbers("size", [1, 2]);
    let chances = Classifier::new()
        .fit(&pair, &["a", "b"])?
        .predict_probabilities(&pair)?;
    assert!(
        chances.iter().all(|chance| (0.05..0.95).contains(chance)),
        "{chances}"
    );
    Ok(())
}

#[test]
fn rare_claims_among_zeros_count_in_the_mean() -> Result<()> {
    for (seed, threshold) in [(0, 1.3), (1, 1.9), (2, 2.4)] {
        let known = Houses::new(600, seed);
        let y = known
            .errors
            .mapv(|error| 1000.0 * f64::from(error > threshold));
        let standard_error = (1000.0 / y.sum()).sqrt();
        let means = fit(&known.table(), &y)?.predict_mean(&Houses::new(500, 9).table())?;
        assert_close(
            means.mean().unwrap() / y.mean().unwrap(),
            1.0,
            standard_error,
        );
    }
    Ok(())
}

#[test]
fn a_rare_flag_with_a_vast_effect_is_believed() -> Result<()> {
    let houses = Houses::new(400, 16);
    let flag = series(400, |i| f64::from(i % 100 == 0));
    let model = fit(
        &houses.table().numbers("flag", &flag),
        &(houses.prices() + 200.0 * &flag),
    )?;
    let effect = model.effect("flag")?;
    assert_eq!(effect.mean.len(), 2);
    assert_close(effect.mean[1] - effect.mean[0], 200.0, 10.0);
    Ok(())
}

#[test]
fn many_columns_are_ranked() -> Result<()> {
    let houses = Houses::new(150, 17);
    let rng = &mut rng();
    let table = (0..40).fold(houses.table(), |table, c| {
        table.numbers(c.to_string(), normals(150, rng))
    });
    let shares = fit(&table, &houses.prices())?.importances()?;
    assert_eq!([&shares[0].0, &shares[1].0], ["area", "town"]);
    assert_close(shares[0].1, 0.72, 0.12);
    Ok(())
}

#[test]
fn a_class_of_one_row_and_a_table_of_none_are_taken() -> Result<()> {
    let houses = Houses::new(100, 18);
    let mut labels = houses.classes(&["no", "yes"]).0;
    labels[7] = "odd";
    let model = Classifier::new().fit(&houses.table(), &labels)?;
    let chances = model.predict_probabilities(&Houses::new(200, 19).table())?;
    assert!((0.002..0.04).contains(&chances.column(1).mean().unwrap()));
    assert_eq!(
        model
            .predict_probabilities(&Houses::new(0, 0).table())?
            .dim(),
        (0, 3)
    );
    Ok(())
}

#[test]
#[ignore = "slow"]
fn a_large_table_keeps_the_effects_of_a_thousand_labels() -> Result<()> {
    let premiums = normals(1000, &mut rng());
    let with_streets = |count: usize, seed: u64| {
        let mut houses = Houses::new(count, seed);
        houses.worth += &series(count, |i| premiums[i % 1000]);
        let streets = (0..count).map(|i| (i % 1000).to_string());
        (houses.table().labels("street", streets), houses)
    };
    let (table, known) = with_streets(18_000, 20);
    let (new_table, new) = with_streets(2000, 21);
    let scores = fit(&table, &known.prices())?.score(&new_table, &new.prices())?;
    assert!(
        scores.rmse < 1.3 * NOISE && (0.93..0.97).contains(&scores.coverage),
        "{scores:?}"
    );

    let names = ["no", "yes"];
    let model = Classifier::new().fit(&table, &known.classes(&names).0)?;
    let (labels, chances) = new.classes(&names);
    let found = model.score(&new_table, &labels)?.log_predictive_density;
    assert!(found > chances.ln().mean().unwrap() - 0.03, "{found}");
    Ok(())
}

#[test]
fn rows_that_were_entered_twice_count_once() -> Result<()> {
    let houses = Houses::new(100, 22);
    let new = Houses::new(500, 23);
    let score = |times: usize| {
        let table = Table::new()
            .numbers("area", houses.area.to_vec().repeat(times))
            .labels("town", houses.town.repeat(times));
        let y = Array1::from(houses.prices().to_vec().repeat(times));
        fit(&table, &y)?.score(&new.table(), &new.prices())
    };
    assert_close(
        score(2)?.log_predictive_density,
        score(1)?.log_predictive_density,
        0.02,
    );
    Ok(())
}

#[test]
fn quick_cycles_are_followed_between_the_rows() -> Result<()> {
    for (rows, period) in [(200, 33.0), (720, 24.0)] {
        let rng = &mut rng();
        let mut readings = |first: f64| {
            let hours = series(rows, |i| first + i as f64);
            let y = (std::f64::consts::TAU / period * &hours).sin() + 0.1 * normals(rows, rng);
            (Table::new().numbers("time", 1.7e9 + 3600.0 * hours), y)
        };
        let (table, y) = readings(0.0);
        let (new, truth) = readings(0.5);
        let scores = fit(&table, &y)?.score(&new, &truth)?;
        assert!(scores.rmse < 0.13 && scores.coverage > 0.92, "{scores:?}");
    }
    Ok(())
}

#[test]
fn ratings_stay_on_their_scale() -> Result<()> {
    let known = Houses::new(200, 24);
    let model = fit(
        &known.table(),
        &(known.prices() + 3.0).round().clamp(1.0, 5.0),
    )?;
    let new = Houses::new(300, 25).table();
    let bands = model.predict_quantiles(&new, &[0.01, 0.99])?;
    assert!(
        bands
            .iter()
            .chain(&model.predict_mean(&new)?)
            .all(|y| (1.0..=5.0).contains(y))
    );
    Ok(())
}

#[test]
fn rows_that_were_entered_many_times_leave_the_bands_open() -> Result<()> {
    let new = Houses::new(500, 27);
    for (rows, times) in [(15, 7), (15, 40), (80, 7)] {
        let houses = Houses::new(rows, 26);
        let table = Table::new().numbers("area", houses.area.to_vec().repeat(times));
        let y = Array1::from(houses.prices().to_vec().repeat(times));
        let scores = fit(&table, &y)?.score(&new.table(), &new.prices())?;
        assert!(scores.coverage > 0.88, "{rows} {times} {scores:?}");
    }
    Ok(())
}

#[test]
fn a_target_that_its_cells_settle_is_repeated() -> Result<()> {
    for count in [3, 30, 100] {
        let prices = normals(count, &mut rng());
        let products = Vec::from_iter((0..6 * count).map(|i| format!("{:03}", i % count)));
        let table = Table::new().labels("product", &products);
        let y = series(6 * count, |i| prices[i % count]);
        assert_all_close(&fit(&table, &y)?.predict_mean(&table)?, &y, 0.15);

        let is_dear = Vec::from_iter(y.iter().map(|&y| (y > prices.mean().unwrap()).to_string()));
        let model = Classifier::new().fit(&table, &is_dear)?;
        assert!(model.score(&table, &is_dear)?.log_predictive_density > -0.08);
    }
    Ok(())
}

#[test]
fn the_small_difference_of_nearly_equal_columns_is_found() -> Result<()> {
    let rng = &mut rng();
    for thinness in [1e-4, 1e-2, 0.1, 0.25] {
        let mut accounts = |rows: usize| {
            let wages = (0.3 * normals(rows, rng) + 10.0).exp();
            let goods = (0.3 * normals(rows, rng) + 10.0).exp();
            let profit = normals(rows, rng);
            let mut revenue = &wages + &goods + 1e4 * thinness * &profit;
            if rows == 200 {
                revenue[5] = 1e30;
                revenue
                    .iter_mut()
                    .step_by(20)
                    .for_each(|cell| *cell = f64::NAN);
            }
            let table = Table::new()
                .numbers("revenue", &revenue)
                .numbers("thousands in wages", wages / 1000.0)
                .numbers("goods", goods);
            (table, profit + 0.2 * normals(rows, rng))
        };
        let (table, y) = accounts(200);
        let (new, truth) = accounts(500);
        let scores = fit(&table, &y)?.score(&new, &truth)?;
        assert!(
            scores.rmse < 0.3 && scores.coverage > 0.9,
            "{thinness} {scores:?}"
        );
    }
    Ok(())
}

#[test]
fn far_targets_count_if_they_recur_and_are_not_slips() -> Result<()> {
    let known = Houses::new(400, 28);
    let new = Houses::new(300, 29);
    let plain = known.prices() + 100.0;
    for every in [20, 40] {
        let is_far = series(400, |i| f64::from(i % every == 0));
        let model = fit(&known.table(), &(&plain + 4000.0 * &is_far))?;
        let excess = model.predict_mean(&new.table())? - &new.worth - 100.0;
        assert_close(excess.mean().unwrap(), 4000.0 / every as f64, 5.0);
        let quantiles = model.predict_quantiles(&new.table(), &[0.5, 0.9, 0.99])?;
        assert_all_close(
            &quantiles.mean_axis(Axis(0)).unwrap(),
            &[100.0, 101.0, 4100.0],
            50.0,
        );

        let slipped = fit(&known.table(), &(&plain * (1.0 + 99.0 * &is_far)))?;
        let scores = slipped.score(&new.table(), &(new.prices() + 100.0))?;
        assert!(scores.rmse < 1.6 * NOISE, "{every} {scores:?}");
    }
    Ok(())
}

#[test]
fn a_band_holds_a_product_past_the_data() -> Result<()> {
    let price = (normals(200, &mut rng()) + 3.0).exp();
    let count = series(200, |i| (1 + i % 10) as f64);
    let table = Table::new()
        .numbers("price", &price)
        .numbers("count", &count);
    let model = fit(&table, &(&price * &count))?;
    let greatest = price.fold(0.0, |a: f64, &b| a.max(b));
    for price in [1.2, 1.5, 2.0].map(|times| times * greatest) {
        let new = Table::new().numbers("price", [price]).numbers("count", [5]);
        let band = model.predict_quantiles(&new, &[0.025, 0.975])?;
        assert!(
            (band[(0, 0)]..band[(0, 1)]).contains(&(5.0 * price)),
            "{price} {band}"
        );
    }
    Ok(())
}
