//! Forecasts and experiments whose files have been edited.

use std::fmt::Debug;
use std::path::{Path, PathBuf};

use gaussproc::{Experiment, Forecast, Forecaster, Result};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::common::*;

/// Where in the contents to put which value, and a word of the error.
pub type Edit = (&'static str, Value, &'static str);

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/fixtures/version_2")
        .join(name)
}

/// Each of the `edits` to a `file` is refused, by `load` and by `Deserialize`.
pub fn assert_each_refused<T: DeserializeOwned + Debug>(
    file: &Path,
    load: fn(PathBuf) -> Result<T>,
    edits: &[Edit],
) {
    let whole: Value = serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap();
    let name = file.file_name().unwrap().display();
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("damaged-{name}"));
    for (pointer, value, word) in edits {
        println!("{pointer}");
        let mut file = whole.clone();
        *file["contents"].pointer_mut(pointer).unwrap() = value.clone();
        std::fs::write(&path, file.to_string()).unwrap();
        assert_refused(load(path.clone()), &["not valid", word]);
        let error = T::deserialize(&file["contents"]).unwrap_err();
        assert!(error.to_string().contains(word), "{error}");
    }
}

#[test]
fn a_damaged_forecast_is_refused() -> Result<()> {
    let of_any_version = [
        ("/y", json!([1.0, 2.0]), "each row"),
        ("/x", json!([]), "each row"),
        ("/x/5", json!([5.0, 1.0]), "columns"),
        ("/forecaster/seasons", json!([-12.0]), "season"),
        ("/forecaster", json!({"season": [12.0]}), "unknown field"),
    ];
    assert_each_refused(
        &fixture("forecast_root.json"),
        Forecast::load,
        &of_any_version,
    );

    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join("whole_forecast.json");
    Forecast::load(fixture("forecast_root.json"))?.save(&path)?;
    assert_each_refused(&path, Forecast::load, &of_any_version);
    let edits = [
        ("/state", json!(null), "state"),
        ("/state/given", json!(3), "numbers"),
        ("/state/numbers/3", json!(4), "numbers"),
        (
            "/state/model/measured/warp/fixed/spread",
            json!(0.0),
            "spread",
        ),
        ("/state/model/measured/wild/0/row", json!(49), "wild"),
        (
            "/state/model/measured/volatility/factor",
            json!(-1.0),
            "volatility",
        ),
        (
            "/state/model/measured/structure/step",
            json!(0.0),
            "structure",
        ),
        (
            "/state/model/measured/structure/seasons/0/harmonics",
            json!(1_000_000),
            "harmonics",
        ),
        ("/state/model/measured/values/0/1", json!(-1.0), "variance"),
    ];
    assert_each_refused(&path, Forecast::load, &edits);
    Ok(())
}

#[test]
fn a_whole_forecast_opens_whatever_the_order_of_its_rows() -> Result<()> {
    let t = Vec::from_iter((0..40).map(|i| [f64::from(i * 7 % 20), f64::from(i % 3)]));
    let y = series(40, |i| 50.0 + noise(i) + 900.0 * f64::from(i == 9));
    let mut forecast = Forecaster::new().fit(&t, &y)?;
    forecast.add(&[[3.0, 1.0], [-1.0, 0.0]], &[50.5, 49.5])?;
    let loaded: Forecast = serde_json::from_value(json!(forecast)).unwrap();
    assert_eq!(loaded.outliers(), [9]);
    assert_all_close(&loaded.predict_mean(&t)?, &forecast.predict_mean(&t)?, 1e-9);
    Ok(())
}

#[test]
fn a_damaged_experiment_is_refused() {
    let edits = [
        ("/variables", json!([]), "variables"),
        ("/variables/0/lower", json!(0.0), "range"),
        ("/variables/2/lower", json!(0.5), "range"),
        ("/variables/3/lower", json!(-1.0), "range"),
        ("/variables/3/upper", json!(2.5), "range"),
        ("/trials/0/point", json!([0.5]), "each variable"),
        ("/trials/0/point/3", json!(7.0), "whole number from 0"),
        (
            "/trials/0/constraints",
            json!([1.0, 2.0, 3.0]),
            "constraints",
        ),
        (
            "/trials/0",
            json!({"point": [0.1, 0.0, 1.0, 0.0], "value": null, "constraints": [1.0]}),
            "failed",
        ),
        (
            "/trials/0",
            json!({"point": [0.1, 0.0, 1.0, 0.0], "valve": 1.0, "constraints": []}),
            "unknown field",
        ),
        ("/pending", json!([[0.1, 0.0, 1.5, 0.0]]), "whole"),
        (
            "/pending",
            json!(vec![[0.1, 0.0, 1.0, 0.0]; 2001]),
            "pending",
        ),
        ("/sequence", json!([1]), "length"),
    ];
    assert_each_refused(&fixture("experiment.json"), Experiment::load, &edits);
}
