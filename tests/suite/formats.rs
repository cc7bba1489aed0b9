//! Results, processes and models through serde, as JSON and as TOML.

use std::fmt::Debug;

use gaussproc::kernel::{Linear, Matern52, Noise, Periodic, Rbf};
use gaussproc::*;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use crate::common::*;

fn copies<T: Serialize + DeserializeOwned>(value: &T) -> [T; 2] {
    let json = serde_json::to_string(value).unwrap();
    let toml = toml::to_string(value).unwrap();
    [
        serde_json::from_str(&json).unwrap(),
        toml::from_str(&toml).unwrap(),
    ]
}

fn assert_returns<T: Serialize + DeserializeOwned + PartialEq + Debug>(value: &T) {
    copies(value)
        .iter()
        .for_each(|copy| assert_eq!(copy, value));
}

#[test]
fn results_are_plain_lists_and_come_back() -> Result<()> {
    let far = given(4.0, 1.0, 0.1).condition(&[0.0, 1.0], &[2.0, 4.0])?;
    let expected = json!({"mean": [3.0, 3.0], "variance": [4.0, 4.0]});
    assert_eq!(json!(far.predict(&[1e3, 2e3])?), expected);
    assert_eq!(json!(far.predict_gradient(&[1e3])?)["mean"], json!([[0.0]]));

    let (x, y) = sine();
    let posterior = automatic().fit(&x, &y)?;
    assert_returns(&posterior.predict_slope(&x)?);
    assert_returns(&posterior.score(&x, &y)?);
    assert_eq!(
        json!(posterior.predict_quantiles(&x, &[0.5])?)["dim"],
        json!([30, 1])
    );
    let joint = posterior.predict_joint(&[3.5, 40.0])?;
    assert_eq!(copies(&joint)[1].covariance(), joint.covariance());
    assert_returns(&posterior.variogram(4)?);
    assert_returns(posterior.report().unwrap());
    let forecaster = Forecaster::new().season(8.0);
    assert_returns(&forecaster.backtest(&x, &y, 3, 2)?);
    assert_returns(&forecaster.fit(&x, &y)?.components(&x)?);
    Ok(())
}

#[test]
fn every_model_comes_back_from_toml() -> Result<()> {
    let (x, y) = sine();
    let under = Observations::between(
        &y.mapv(|y| if y < 0.0 { f64::NEG_INFINITY } else { y }),
        &y.mapv(|y| y.max(0.0)),
    );
    let bounded = Rbf::new().length_scale(Param::about(3.0, 1.0).bounds(1.0, f64::INFINITY));
    for posterior in [
        automatic().fit(&x, &y)?,
        automatic().fit(&x, &under)?,
        automatic()
            .with_solver(Solver::vecchia(3))
            .condition(&x, &y)?,
        GaussianProcess::new(bounded + Noise::new())
            .with_solver(Solver::sparse(8))
            .fit(&x, &y)?,
    ] {
        for copy in copies(&posterior) {
            assert_same_prediction(&copy.predict(&x)?, &posterior.predict(&x)?, 1e-5);
        }
    }
    let forecast = Forecaster::new().fit(&x, &y)?;
    let band = |forecast: &Forecast| forecast.predict_quantiles(&[33.0], &[0.1, 0.9]).unwrap();
    for copy in copies(&forecast) {
        assert_all_close(&band(&copy), &band(&forecast), 1e-6);
    }
    let mut experiment = Experiment::new([Variable::real(0.0, 1.0)])?;
    experiment.ask(2, &mut rng())?;
    experiment.tell_failed(&[0.5])?;
    experiment.tell(&[0.2], 1.0)?;
    assert_returns(&experiment);
    Ok(())
}

#[test]
fn a_process_comes_back_with_every_setting() -> Result<()> {
    let week = Periodic::new().period(Param::fixed(7.0)).named("week");
    let gp = GaussianProcess::new(Matern52::new().ard() * week + Linear::new() + Noise::new())
        .with_mean(Mean::linear_on([0]))
        .with_likelihood(Likelihood::StudentT)
        .with_transform(Transform::Log)
        .with_solver(Solver::sparse(9))
        .with_param("noise.variance", Param::about(0.1, 1.0))
        .with_values([("week.length_scale", 2.0)])
        .with_memory_limit(1 << 30);
    let (x, y) = sine();
    let expected = gp.condition(&x, &y.exp())?;
    for copy in copies(&gp) {
        assert_eq!(format!("{copy:?}"), format!("{gp:?}"));
        assert_eq!(
            copy.condition(&x, &y.exp())?.predict(&x)?,
            expected.predict(&x)?
        );
    }
    let own = automatic().with_mean(Mean::function(|x| x[0]));
    assert!(
        serde_json::to_string(&own)
            .unwrap_err()
            .to_string()
            .contains("your own")
    );
    Ok(())
}

#[test]
fn a_configuration_needs_only_its_kernel_and_names_a_slip() -> Result<()> {
    let text = "kernel.form.sum = [{ form.rbf = {} }, { form.noise = {} }]";
    let (x, y) = sine();
    let gp: GaussianProcess = toml::from_str(text).unwrap();
    assert_eq!(
        gp.fit(&x, &y)?.parameters(),
        automatic().fit(&x, &y)?.parameters()
    );
    let short = "kernel.form.sum = [{ form.rbf = { variance = 2, length_scale = 3.5 } }, { form.noise.variance = 0.1 }]";
    let gp: GaussianProcess = toml::from_str(short).unwrap();
    assert_eq!(
        gp.condition(&x, &y)?.parameters(),
        given(2.0, 3.5, 0.1).condition(&x, &y)?.parameters()
    );
    for (slip, word) in [
        ("likelihod = 'poisson'", "likelihod"),
        ("solver = 'fast'", "dense"),
        ("params.a = [1, 2]", "`bounds`"),
    ] {
        let error = toml::from_str::<GaussianProcess>(&format!("{text}\n{slip}")).unwrap_err();
        assert!(error.to_string().contains(word), "{error}");
    }
    Ok(())
}

#[test]
fn a_model_inside_a_file_may_not_lose_a_field() -> Result<()> {
    let x = scatter(0, 12, 2);
    let path = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("lost_field.json");
    automatic().fit_outputs(&x, &x.sin())?.save(&path)?;
    let mut file: serde_json::Value =
        serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
    file["contents"]["shared"]["data"]
        .as_object_mut()
        .unwrap()
        .remove("noise");
    std::fs::write(&path, file.to_string()).unwrap();
    assert_refused(VectorPosterior::load(&path), &["missing field `noise`"]);
    Ok(())
}
