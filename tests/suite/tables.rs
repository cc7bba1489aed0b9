//! `Regressor` and `Classifier`, on made-up houses whose true prices and chances are known.

use gaussproc::ndarray::Array1;
use gaussproc::rand::rngs::StdRng;
use gaussproc::rand::{RngExt, SeedableRng};
use gaussproc::{Classifier, Regressor, Result, Table, Values};

use crate::common::*;

const TOWNS: [&str; 3] = ["Hull", "Leeds", "York"];
const PREMIUMS: [f64; 3] = [-1.0, 0.0, 1.5];
pub const NOISE: f64 = 0.3;

pub struct Houses {
    pub area: Array1<f64>,
    pub age: Array1<f64>,
    pub luck: Array1<f64>,
    pub town: Vec<&'static str>,
    /// The price without its noise.
    pub worth: Array1<f64>,
    pub errors: Array1<f64>,
}

impl Houses {
    pub fn new(count: usize, seed: u64) -> Self {
        let rng = &mut StdRng::seed_from_u64(seed);
        let area = normals(count, rng);
        let age = normals(count, rng);
        let towns = Vec::from_iter((0..count).map(|_| rng.random_range(0..3)));
        Self {
            worth: series(count, |i| {
                2.0 * area[i] + (2.0 * age[i]).sin() + PREMIUMS[towns[i]]
            }),
            town: towns.iter().map(|&k| TOWNS[k]).collect(),
            luck: normals(count, rng),
            errors: normals(count, rng),
            area,
            age,
        }
    }

    pub fn table(&self) -> Table {
        Table::new()
            .numbers("area", &self.area)
            .labels("town", &self.town)
            .numbers("age", &self.age)
            .numbers("luck", &self.luck)
    }

    pub fn prices(&self) -> Array1<f64> {
        &self.worth + NOISE * &self.errors
    }

    /// Each of `names` has a weight of exp(k·worth/2) by its place k. It gives the labels, and their true chances.
    pub fn classes(&self, names: &[&'static str]) -> (Vec<&'static str>, Array1<f64>) {
        let mut rng = rng();
        let draw = |&worth: &f64| {
            let weights = series(names.len(), |k| (k as f64 * worth / 2.0).exp());
            let mut left = rng.random::<f64>() * weights.sum();
            let is_reached = |weight: &f64| {
                left -= weight;
                left <= 0.0
            };
            let k = weights.iter().position(is_reached).unwrap();
            (names[k], weights[k] / weights.sum())
        };
        let (labels, chances): (Vec<_>, Vec<_>) = self.worth.iter().map(draw).unzip();
        (labels, chances.into())
    }
}

#[test]
fn errors_are_near_the_noise_and_bands_hold() -> Result<()> {
    let mut coverage = 0.0;
    for seed in 0..4 {
        let known = Houses::new(200, seed);
        let new = Houses::new(1000, 100 + seed);
        let model = Regressor::new().fit(&known.table(), &known.prices())?;
        let scores = model.score(&new.table(), &new.prices())?;
        assert!(scores.rmse < 1.25 * NOISE, "{scores:?}");
        let of_truth = -(NOISE * (2.0 * std::f64::consts::PI).sqrt()).ln() - 0.5;
        assert!(
            scores.log_predictive_density > of_truth - 0.25,
            "{scores:?}"
        );
        coverage += scores.coverage / 4.0;
    }
    assert!((0.93..0.975).contains(&coverage), "{coverage}");
    Ok(())
}

#[test]
fn probabilities_are_nearly_as_good_as_the_true_ones() -> Result<()> {
    for names in [
        &["no", "yes"][..],
        &["low", "fair", "high"],
        &["e", "d", "c", "b", "a"],
    ] {
        let known = Houses::new(300, 1);
        let new = Houses::new(2000, 2);
        let model = Classifier::new().fit(&known.table(), &known.classes(names).0)?;
        assert!(model.classes().is_sorted() && model.classes().len() == names.len());

        let (labels, chances) = new.classes(names);
        let found = model.score(&new.table(), &labels)?.log_predictive_density;
        let best = chances.ln().mean().unwrap();
        assert!(found > best - 0.025 * names.len() as f64, "{found} {best}");

        // Calibrated chances lose as much as they expect to.
        let probabilities = model.predict_probabilities(&new.table())?;
        assert_close(probabilities.sum(), 2000.0, 1e-9);
        assert!(((&probabilities * &probabilities.ln()).sum() / 2000.0 - found).abs() < 0.1);
    }
    Ok(())
}

#[test]
fn columns_are_matched_by_name() -> Result<()> {
    let houses = Houses::new(60, 0);
    let model = Regressor::new().fit(&houses.table(), &houses.prices())?;
    let shuffled = Table::new()
        .numbers("luck", houses.luck.to_vec())
        .labels("other", &houses.town)
        .numbers("age", houses.age.iter().map(Some))
        .labels("town", houses.town.iter().map(|town| town.to_string()))
        .numbers("area", houses.area.view());
    assert_eq!(
        model.predict_mean(&shuffled)?,
        model.predict_mean(&houses.table())?
    );
    Ok(())
}

#[test]
fn importances_and_effects_are_the_true_ones() -> Result<()> {
    let houses = Houses::new(300, 3);
    let model = Regressor::new().fit(&houses.table(), &houses.prices())?;
    let variances = [
        ("area", 4.0),
        ("town", 19.0 / 18.0),
        ("age", 0.5),
        ("luck", 0.0),
    ];
    for ((name, share), (expected, variance)) in model.importances()?.iter().zip(variances) {
        assert_eq!(name, expected);
        assert!(
            (share - variance / (100.0 / 18.0)).abs() < 0.1,
            "{name} {share}"
        );
    }
    let summary = model.to_string();
    assert!(
        variances
            .map(|(name, _)| summary.find(name).unwrap())
            .is_sorted()
    );

    for column in ["town", "age"] {
        let effect = model.effect(column)?;
        let truth = match &effect.values {
            Values::Labels(labels) => {
                assert_eq!(labels, &TOWNS);
                Array1::from_iter(PREMIUMS)
            }
            Values::Numbers(ages) => ages.iter().map(|age| (2.0 * age).sin()).collect(),
        };
        let truth = &truth + (&effect.mean - &truth).mean().unwrap();
        assert!(rmse(&effect.mean, &truth) < 0.1);
        let is_inside = |&k: &usize| (effect.lower[k]..effect.upper[k]).contains(&truth[k]);
        assert!((0..truth.len()).filter(is_inside).count() + 2 >= truth.len());
        assert!((&effect.upper - &effect.lower).mean().unwrap() < 0.5);
    }
    Ok(())
}

#[test]
fn the_effects_on_two_classes_mirror_each_other() -> Result<()> {
    let houses = Houses::new(300, 4);
    let model = Classifier::new().fit(&houses.table(), &houses.classes(&["no", "yes"]).0)?;
    assert_eq!(model.importances()?[0].0, "area");
    let yes = model.effect("area", "yes")?;
    let no = model.effect("area", "no")?;
    assert!(yes.mean[0] < 0.3 && yes.mean[24] > 0.7, "{yes:?}");
    assert!(yes.lower[0] < yes.mean[0] && yes.mean[0] < yes.upper[0]);
    assert_all_close(&(1.0 - &no.lower), &yes.upper, 1e-9);
    assert_refused(model.effect("area", "maybe"), &["maybe"]);
    assert_refused(model.effect("size", "yes"), &["size"]);
    Ok(())
}

#[test]
fn bad_tables_get_errors_that_name_the_column_and_the_row() -> Result<()> {
    let table = || {
        Table::new()
            .numbers("size", [1, 2, 3])
            .labels("kind", ["a", "b", "a"])
    };
    let fit = |table: Table| Regressor::new().fit(&table, &[1.0, 2.0, 4.0]);
    assert_refused(fit(Table::new()), &["empty"]);
    assert_refused(
        fit(table().numbers("size", [1, 2, 3])),
        &["size", "two columns"],
    );
    assert_refused(fit(table().numbers("age", [1, 2])), &["age", "2 rows"]);
    assert_refused(
        fit(table().numbers("age", [1.0, f64::INFINITY, 2.0])),
        &["age", "row 1"],
    );
    assert_refused(
        Regressor::new().fit(&table(), &[1.0, 2.0, f64::NAN]),
        &["y", "row 2"],
    );
    assert_refused(Regressor::new().fit(&table(), &[1.0]), &["y", "each row"]);

    let model = fit(table())?;
    assert_refused(
        model.predict_mean(&Table::new().numbers("size", [1])),
        &["kind"],
    );
    let swapped = Table::new()
        .labels("size", ["", "1"])
        .labels("kind", ["a", "b"]);
    assert_refused(model.predict_mean(&swapped), &["size", "row 1"]);
    assert_refused(model.predict_quantiles(&table(), &[1.0]), &["levels"]);

    let classify = |labels: &[&str]| Classifier::new().fit(&table(), labels);
    assert_refused(classify(&["x", "", "y"]), &["labels", "row 1"]);
    assert_refused(classify(&["x", "x", "x"]), &["labels", "2 to 256"]);
    assert_refused(classify(&["x", "y"]), &["labels", "each row"]);
    assert_refused(
        classify(&["x", "y", "x"])?.score(&table(), &["x", "z", "y"]),
        &["\"z\"", "row 1"],
    );
    Ok(())
}

#[test]
#[ignore = "needs GAUSSPROC_DATA"]
fn public_tables_are_predicted_well_with_bands_that_hold() -> Result<()> {
    // Each bar is a share of the deviation of the targets, which is the error of a constant.
    for (file, bar) in [("penguins.csv", 0.42), ("slid.csv", 0.85)] {
        let mut reader = open(file);
        let names = reader.headers().unwrap().clone();
        let rows = Vec::from_iter(reader.records().map(|row| row.unwrap()));
        let part = |is_training: bool| {
            let own = rows
                .iter()
                .enumerate()
                .filter(|(i, _)| (i % 3 == 0) == is_training);
            let cells = |c: usize| own.clone().map(move |(_, row)| &row[c]);
            let numbers = |c: usize| cells(c).map(|cell| cell.parse::<f64>().ok());
            let with = |table: Table, c: usize| match numbers(c).flatten().next() {
                Some(_) => table.numbers(&names[c], numbers(c)),
                None => table.labels(&names[c], cells(c)),
            };
            let last = names.len() - 1;
            (
                (0..last).fold(Table::new(), with),
                Array1::from_iter(numbers(last).flatten()),
            )
        };
        let (table, y) = part(true);
        let (new, truth) = part(false);
        let scores = Regressor::new().fit(&table, &y)?.score(&new, &truth)?;
        assert!(scores.rmse < bar * truth.std(0.0), "{file} {scores:?}");
        let standard_error = (0.95 * 0.05 / truth.len() as f64).sqrt();
        assert_close(scores.coverage, 0.95, 3.0 * standard_error);
    }
    Ok(())
}

#[test]
fn the_row_numbers_of_a_sorted_table_are_left_out_and_a_time_is_not() -> Result<()> {
    let mut rng = StdRng::seed_from_u64(8);
    let errors = normals(90, &mut rng);
    let kind = |i: usize| ["small", "medium", "large"][i / 30];
    let size = series(90, |i| (i / 30) as f64 + 0.3 * errors[i]);
    let table = Table::new().numbers("id", 1..=90).numbers("size", &size);
    let new = Table::new()
        .numbers("id", [91, 92])
        .numbers("size", [0.0, 1.0]);

    let classes = Classifier::new().fit(&table, &Vec::from_iter((0..90).map(kind)))?;
    let chances = classes.predict_probabilities(&new)?;
    assert!(chances[(0, 2)] > 0.7 && chances[(1, 1)] > 0.7, "{chances}");
    let sorted = series(90, |i| i as f64 / 30.0);
    let means = Regressor::new().fit(&table, &sorted)?.predict_mean(&new)?;
    assert_close(means[0], 0.5, 0.3);
    assert_close(means[1], 1.5, 0.3);

    let days = Table::new().numbers("day", 1..=90).numbers("luck", &errors);
    let middle = Table::new().numbers("day", [16]).numbers("luck", [0.0]);
    let total = Regressor::new().fit(&days, &sorted)?;
    assert_close(total.predict_mean(&middle)?[0], 0.5, 0.05);
    Ok(())
}
