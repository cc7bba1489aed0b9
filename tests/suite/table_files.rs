//! Models of tables in files.

use std::path::{Path, PathBuf};

use gaussproc::{Classification, Classifier, Regression, Regressor, Result, Table};
use serde_json::json;

use crate::common::*;
use crate::damaged_tasks::assert_each_refused;
use crate::tables::Houses;

fn path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join(name)
}

/// Its names and labels would be markup, numbers or escapes if they did not stay text.
fn awkward(houses: &Houses) -> Table {
    let rows = 0..houses.area.len();
    (houses.table())
        .labels(
            "\"<b>\n",
            rows.clone().map(|i| ["007", "7", "null", "", "\\é"][i % 5]),
        )
        .numbers("1e3", rows.map(|i| (i % 3 > 0).then_some(i)))
}

#[test]
fn a_regression_predicts_as_it_did_unless_damaged() -> Result<()> {
    let houses = Houses::new(80, 0);
    let new = awkward(&Houses::new(30, 1));
    let mut prices = houses.prices().exp();
    prices[4] = 1e40;
    let model = Regressor::new().fit(&awkward(&houses), &prices)?;
    let path = path("regression.json");
    model.save(&path)?;
    let loaded = Regression::load(&path)?;
    assert_all_close(
        &loaded.predict_mean(&new)?,
        &model.predict_mean(&new)?,
        1e-9,
    );
    assert_all_close(
        &loaded.predict_quantiles(&new, &[0.9])?,
        &model.predict_quantiles(&new, &[0.9])?,
        1e-9,
    );
    assert_eq!(loaded.to_string(), model.to_string());

    assert_refused(Classification::load(&path), &["regression"]);
    let edits = [
        ("/encoding/columns/0/1", json!("unused"), "encoding"),
        ("/encoding/columns/0/1/numbers/unit", json!(0.0), "encoding"),
        ("/model/spread/weights", json!([]), "errors"),
        ("/model/shape/variance", json!(-1.0), "errors"),
    ];
    assert_each_refused(&path, Regression::load, &edits);
    Ok(())
}

#[test]
fn a_classification_predicts_as_it_did_unless_damaged() -> Result<()> {
    let houses = Houses::new(80, 0);
    let new = awkward(&Houses::new(30, 1));
    let model = Classifier::new().fit(&awkward(&houses), &houses.classes(&["1", "01", "\""]).0)?;
    let path = path("classification.json");
    model.save(&path)?;
    let loaded = Classification::load(&path)?;
    assert_eq!(loaded.classes(), model.classes());
    assert_all_close(
        &loaded.predict_probabilities(&new)?,
        &model.predict_probabilities(&new)?,
        1e-4,
    );

    let edits = [
        ("/classes", json!(["b", "a", "c"]), "order"),
        ("/classes", json!(["a", "b"]), "classes"),
        ("/model/posteriors", json!([]), "classes"),
        ("/model/calibration/offsets", json!([0.0]), "classes"),
    ];
    assert_each_refused(&path, Classification::load, &edits);
    Ok(())
}
