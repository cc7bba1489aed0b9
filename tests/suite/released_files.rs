//! Files that commit 99e1b47 wrote: models in format 2, and forecasts and an experiment in version 1.
//!
//! Beside them is what each one answered when it was written. Neither may ever change.

use std::path::{Path, PathBuf};

use gaussproc::kernel::{Function, Noise, Role};
use gaussproc::{Experiment, Forecast, GaussianProcess, Mean, Param, Posterior, Result};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::common::*;

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/fixtures/version_2/{name}.json"))
}

fn recorded<T: DeserializeOwned>(name: &str) -> T {
    serde_json::from_slice(&std::fs::read(fixture(name)).unwrap()).unwrap()
}

/// The code that the fixtures `own_kernel` and `own_mean` were saved with.
fn own_code() -> GaussianProcess {
    let laplace = Function::new("laplace", |a, b, v| (-(a[0] - b[0]).abs() / v[0]).exp());
    let laplace = laplace.parameter("length", Role::Length, Param::auto());
    let line = [("a", Param::auto()), ("b", Param::auto())];
    GaussianProcess::new(laplace + Noise::new())
        .with_mean(Mean::parametric(line, |x, v| v[0] + v[1] * x[0]))
}

#[derive(Deserialize)]
struct ModelAnswers {
    name: String,
    at: Vec<Vec<f64>>,
    likelihood: f64,
    /// For several classes, their probabilities.
    mean: Vec<f64>,
    variance: Vec<f64>,
}

#[test]
fn models_predict_as_they_did() -> Result<()> {
    let all: Vec<ModelAnswers> = recorded("expected");
    assert_eq!(all.len(), 22);
    for was in all {
        println!("{}", was.name);
        let posterior = Posterior::load_with(fixture(&was.name), &own_code())?;
        assert_close(posterior.log_marginal_likelihood(), was.likelihood, 1e-6);
        if was.name == "categorical" {
            assert_all_close(&posterior.predict_probabilities(&was.at)?, &was.mean, 1e-6);
            continue;
        }
        let found = posterior.predict_observed(&was.at)?;
        assert_all_close(&found.mean, &was.mean, 1e-6);
        if was.name == "own_mean" {
            // The errors of the mean's parameters were left out.
            assert!(
                found
                    .variance
                    .iter()
                    .zip(&was.variance)
                    .all(|(now, then)| now > then)
            );
            continue;
        }
        assert_all_close(&found.variance, &was.variance, 1e-6);
    }
    Ok(())
}

#[derive(Deserialize)]
struct ForecastAnswers {
    name: String,
    at: Vec<Vec<f64>>,
    seasons: Vec<f64>,
    outliers: Vec<usize>,
    band: Vec<f64>,
}

#[test]
fn forecasts_open_with_every_reading_and_are_learnt_afresh() -> Result<()> {
    let all: Vec<ForecastAnswers> = recorded("expected_forecasts");
    assert_eq!(all.len(), 3);
    for was in all {
        let forecast = Forecast::load(fixture(&was.name))?;
        assert_eq!(forecast.seasons(), was.seasons);
        assert_eq!(forecast.outliers(), was.outliers);
        let file: serde_json::Value =
            serde_json::from_slice(&std::fs::read(fixture(&was.name)).unwrap()).unwrap();
        let resaved = serde_json::json!(forecast);
        assert_eq!(resaved["y"], file["contents"]["y"]);
        assert_eq!(resaved["x"], file["contents"]["x"]);
        // The model is another, but of the same readings.
        for (mean, band) in forecast
            .predict_mean(&was.at)?
            .iter()
            .zip(was.band.chunks(3))
        {
            assert!(band[0] < *mean && *mean < band[2], "{mean} {band:?}");
        }
    }
    Ok(())
}

#[derive(Deserialize)]
struct ExperimentAnswers {
    best: Vec<f64>,
    pending: Vec<Vec<f64>>,
    trials: usize,
}

#[test]
fn an_experiment_resumes_whole() -> Result<()> {
    let was: ExperimentAnswers = recorded("expected_experiment");
    let mut experiment = Experiment::load(fixture("experiment"))?;
    assert_eq!(experiment.history().len(), was.trials);
    assert_eq!(experiment.pending(), was.pending);
    assert_eq!(experiment.best()?.point, was.best);
    assert_eq!(experiment.ask(1, &mut rng())?.len(), 1);
    Ok(())
}
