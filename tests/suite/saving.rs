//! Saving and loading.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use gaussproc::kernel::*;
use gaussproc::ndarray::{Array2, s};
use gaussproc::{Error, GaussianProcess, Likelihood, Mean, Observations, Param, Posterior};
use gaussproc::{Prior, Result, Solver};
use serde_json::{Value, json};

use crate::common::*;

/// An empty folder for one test.
fn folder(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    let _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(&folder).unwrap();
    folder
}

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/fixtures/{name}.json"))
}

fn text(posterior: &Posterior) -> String {
    let mut bytes = Vec::new();
    posterior.to_writer(&mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}

fn read(text: &str) -> Result<Posterior> {
    Posterior::from_reader(text.as_bytes())
}

/// A fixture, loaded with the value at the JSON pointer `place` replaced.
fn edited(name: &str, place: &str, value: Value) -> Result<Posterior> {
    let mut file: Value = serde_json::from_slice(&fs::read(fixture(name)).unwrap()).unwrap();
    *file.pointer_mut(place).unwrap() = value;
    read(&file.to_string())
}

fn every_kernel() -> Sum {
    let prior = |prior| Param::auto().prior(prior);
    let smooth = Rbf::new()
        .ard()
        .variance(prior(Prior::log_normal(0.0, 1.0)));
    let cycle = Periodic::new().period(Param::fixed(2.5)).on_columns([0]);
    (smooth * cycle).named("season \"é\"\n\\")
        + Matern12::new().length_scales([2.0, 3.0])
        + Matern32::new().length_scale(Param::new(2.0).bounds(0.5, f64::INFINITY))
        + Matern52::new()
            .variance(prior(Prior::half_normal(2.0)))
            .on_columns([1, 0])
        + RationalQuadratic::new().alpha(prior(Prior::gamma(2.0, 1.0)))
        + Cosine::new().period(prior(Prior::inverse_gamma(3.0, 8.0)))
        + Oscillator::new().quality(2.0).named("ring")
        + Linear::new().ard()
        + Linear::new().centres([1.0, -2.0])
        + Constant::new()
        + Noise::new() * Linear::new().centre(-1.0)
}

/// Models that between them hold every kernel, mean, solver and likelihood.
fn models() -> Result<Vec<(&'static str, Posterior)>> {
    let x = scatter(0, 12, 2).mapv(|x| (100.0 * x).round() / 100.0);
    let y = readings(&x).mapv(|y| (100.0 * y).round() / 100.0);
    let line = x.column(0);
    let sizes = series(12, |i| (1 + i % 3) as f64);
    let labels = y.mapv(|y| f64::from(y > 0.0));
    let counts = y.mapv(|y| (3.0 * y.exp()).round());
    let noisy = Observations::new(&y).with_noise(&(&sizes / 64.0));
    let counts = Observations::new(&counts).with_exposure(&sizes);
    let outputs = Array2::from_shape_fn((12, 2), |(i, c)| [line[i], (i % 2) as f64][c]);

    let rough = GaussianProcess::new(Matern32::new().ard() + Noise::new());
    let on = |solver| rough.clone().with_solver(solver);
    let of = |likelihood| rough.clone().with_likelihood(likelihood);
    let all = GaussianProcess::new(every_kernel()).with_values([("matern32.variance", 0.25)]);
    let shared = Coregional::new(3) * Rbf::new() + Coregional::independent(3) + Noise::new();
    let shared = GaussianProcess::new(shared).with_values([("coregional.weight[1,0]", 0.8)]);
    let exact = GaussianProcess::new(Rbf::new()).with_mean(Mean::Zero);
    let mut updated = on(Solver::Dense).fit(&x.slice(s![..9, ..]), &y.slice(s![..9]))?;
    updated.add(&x.slice(s![9.., ..]), &y.slice(s![9..]))?;
    updated.remove(&[2])?;
    Ok(vec![
        ("kernels", all.condition(&x, &noisy)?),
        ("outputs", shared.condition(&outputs, &y)?),
        ("updated", updated),
        (
            "jitter",
            exact.condition(&[0.0, 1.0, 1.0], &[0.5, 0.8, 0.8])?,
        ),
        (
            "state_space",
            on(Solver::StateSpace)
                .with_mean(Mean::Linear)
                .fit(&line, &y)?,
        ),
        ("sparse", on(Solver::sparse(4)).fit(&x, &noisy)?),
        (
            "vecchia",
            on(Solver::vecchia(2))
                .with_mean(Mean::Constant)
                .fit(&x, &y)?,
        ),
        (
            "bernoulli",
            of(Likelihood::Bernoulli).condition(&x, &labels)?,
        ),
        ("poisson", of(Likelihood::Poisson).condition(&x, &counts)?),
    ])
}

/// Points near the first three of the data.
fn probes(posterior: &Posterior) -> Array2<f64> {
    let mut x = posterior.inputs().slice(s![..3, ..]).to_owned();
    x.column_mut(0).mapv_inplace(|x| x + 0.25);
    x
}

#[test]
fn a_loaded_model_predicts_updates_and_refits_as_the_saved_one() -> Result<()> {
    let folder = folder("round_trip");
    for (name, mut saved) in models()? {
        let path = folder.join(format!("{name}.json"));
        let x = probes(&saved);
        saved.save(&path)?;
        let mut loaded = Posterior::load(&path)?;
        assert_eq!(text(&loaded), text(&saved));
        assert_eq!(loaded.to_string(), saved.to_string());
        assert_same_posterior(&loaded, &saved, &x, 1e-10);
        for posterior in [&mut saved, &mut loaded] {
            posterior.add(&x, &[1.0, 0.0, 0.0])?;
            posterior.remove(&[1])?;
        }
        assert_same_posterior(&loaded, &saved, &x, 1e-10);
        if !matches!(name, "kernels" | "outputs") {
            assert_eq!(loaded.refit()?.parameters(), saved.refit()?.parameters());
        }
    }
    Ok(())
}

#[test]
fn bounds_priors_and_fixed_values_survive() -> Result<()> {
    let x = scatter(0, 12, 2);
    let saved = GaussianProcess::new(every_kernel()).condition(&x, &readings(&x))?;
    let first_steps = |posterior: &Posterior| {
        let options = gaussproc::FitOptions::new().starts(gaussproc::Starts::Initial);
        let options = options.optimiser(gaussproc::optim::Adam::new());
        let options = options.observer(|step| match step.iteration {
            0..3 => std::ops::ControlFlow::Continue(()),
            _ => std::ops::ControlFlow::Break(()),
        });
        posterior
            .refit_with(options)
            .map(|fit| fit.report().cloned())
    };
    assert_eq!(first_steps(&read(&text(&saved))?)?, first_steps(&saved)?);
    let outside = edited("kernels", "/values/10/1", json!(0.4));
    assert_refused(outside, &["matern32.length_scale", "(0.5, inf)"]);
    Ok(())
}

/// `expected.json` holds what each fixture predicted when it was written. Neither may change.
#[test]
fn files_of_version_1_still_open() -> Result<()> {
    type Numbers = (f64, Vec<f64>, Vec<f64>);
    let expected: Vec<(String, Numbers)> =
        serde_json::from_slice(&fs::read(fixture("expected")).unwrap()).unwrap();
    assert_eq!(expected.len(), 9);
    for (name, (likelihood, mean, variance)) in expected {
        let posterior = Posterior::load(fixture(&name))?;
        let found = posterior.predict_observed(&probes(&posterior))?;
        // With jitter, the last pivot is only some tens of rounding errors.
        let tolerance = if name == "jitter" { 0.05 } else { 1e-7 };
        // These were written under Laplace's approximation, which is mildly wrong on them.
        if matches!(name.as_str(), "bernoulli" | "poisson") {
            assert_close(posterior.log_marginal_likelihood(), likelihood, 0.5);
            assert_all_close(
                &(found.mean / gaussproc::ndarray::aview1(&mean)),
                &[1.0; 3],
                0.2,
            );
            continue;
        }
        assert_close(posterior.log_marginal_likelihood(), likelihood, tolerance);
        assert_all_close(&found.mean, &mean, 1e-7);
        assert_all_close(&found.variance, &variance, 1e-7);
    }
    Ok(())
}

#[test]
fn a_file_cut_anywhere_is_called_truncated() {
    let whole = fs::read_to_string(fixture("sparse")).unwrap();
    for end in 0..whole.trim_end().len() {
        let message = read(&whole[..end]).unwrap_err().to_string();
        assert!(
            message.contains("truncated") || message.contains("invalid number"),
            "{message}"
        );
    }
    assert_refused(read(&whole[..whole.len() / 2]), &["at line"]);
}

#[test]
fn no_field_may_be_missing_or_unknown() {
    /// The JSON pointer of every object within `value`.
    fn objects(value: &Value, place: String) -> Vec<String> {
        let within = |key: &dyn std::fmt::Display, value| objects(value, format!("{place}/{key}"));
        match value {
            Value::Array(list) => list
                .iter()
                .enumerate()
                .flat_map(|(i, v)| within(&i, v))
                .collect(),
            Value::Object(map) => (map.iter().flat_map(|(k, v)| within(k, v)))
                .chain([place.clone()])
                .collect(),
            _ => Vec::new(),
        }
    }
    for name in ["kernels", "outputs", "sparse", "vecchia"] {
        let file: Value = serde_json::from_slice(&fs::read(fixture(name)).unwrap()).unwrap();
        for place in objects(&file, String::new()) {
            let fields = file.pointer(&place).unwrap().as_object().unwrap();
            for key in fields.keys().map(String::as_str).chain(["memory_limit"]) {
                let mut fields = fields.clone();
                if fields.remove(key).is_none() {
                    fields.insert(key.into(), json!(1));
                }
                let result = edited(name, &place, fields.into());
                assert!(
                    matches!(result, Err(Error::InvalidFile { .. })),
                    "{place}/{key}"
                );
            }
        }
    }
}

#[test]
fn edited_values_meet_the_checks_of_typed_ones() {
    let coregional = "/kernel/form/sum/0/form/product/0/form/coregional/outputs";
    for (name, place, value, words) in [
        ("updated", "/version", json!(4), "version 4, which is newer"),
        ("updated", "/format", json!("other"), "`format`"),
        (
            "updated",
            "/values/1/1",
            json!(-1.0),
            "`matern32.length_scale[0]` is -1.0",
        ),
        (
            "updated",
            "/values/1/0",
            json!("other"),
            "\"other\" in place of",
        ),
        ("updated", "/values", json!([]), "0 entries where 4"),
        (
            "updated",
            "/mean/average",
            json!([1.0, 2.0]),
            "2 values where 1",
        ),
        ("updated", "/mean/average/0", json!(null), "no `average`"),
        ("updated", "/mean/average/0", json!(1e308), "not finite"),
        ("updated", "/data/y", json!([1.0]), "1 values where 11"),
        ("updated", "/data/y/0", json!(null), "expected f64"),
        ("updated", "/data/x/1", json!([1.0]), "1 columns in row 1"),
        (
            "updated",
            "/data/noise",
            json!(vec![-1.0; 11]),
            "`noise` holds -1.0",
        ),
        (
            "updated",
            "/kernel/columns",
            json!([u32::MAX]),
            "is on column",
        ),
        ("updated", "/kernel/form/sum", json!([]), "is empty"),
        ("jitter", "/jitter/relative", json!(0.5), "`jitter`"),
        ("jitter", "/data/y/2", json!(0.0), "different targets"),
        ("outputs", coregional, json!(u32::MAX), "outputs"),
        ("outputs", "/data/x/0/1", json!(3), "from 0 to 2"),
        ("bernoulli", "/data/y/0", json!(2), "0 and 1"),
        ("poisson", "/data/exposure/0", json!(0), "`exposure`"),
        ("poisson", "/solver", json!("state_space"), "on one column"),
        (
            "sparse",
            "/solver/sparse/points",
            json!([]),
            "0 of 4 inducing",
        ),
        (
            "sparse",
            "/solver/sparse/points",
            json!([[1.0]]),
            "1 columns where 2",
        ),
        (
            "vecchia",
            "/solver/vecchia/neighbours",
            json!(0),
            "no neighbours",
        ),
        (
            "vecchia",
            "/solver/vecchia/neighbours",
            json!(1e30),
            "expected usize",
        ),
        (
            "vecchia",
            "/solver/vecchia/scales",
            json!([1.0]),
            "1 columns where 2",
        ),
        (
            "vecchia",
            "/solver/vecchia/scales/0",
            json!(-1.0),
            "from 0 to 1",
        ),
    ] {
        assert_refused(edited(name, place, value), &[words]);
    }
}

#[test]
fn counts_beyond_the_data_cost_nothing() -> Result<()> {
    for (name, count) in [
        ("sparse", "inducing"),
        ("vecchia", "neighbours"),
        ("vecchia", "prediction_neighbours"),
    ] {
        let posterior = edited(name, &format!("/solver/{name}/{count}"), json!(usize::MAX))?;
        assert_eq!(posterior.predict(&probes(&posterior))?.mean.len(), 3);
    }
    Ok(())
}

#[test]
fn files_past_the_limits_are_refused() {
    let path = folder("limits").join("large.json");
    fs::File::create(&path)
        .unwrap()
        .set_len((1 << 30) + 1)
        .unwrap();
    assert_refused(Posterior::load(&path), &["1 GiB"]);
    fs::remove_file(path).unwrap();

    let nested = |levels: usize| {
        let open = r#"{"name":null,"columns":null,"form":{"sum":["#.repeat(levels);
        format!(
            r#"{{"format":"gaussproc","version":1,"kernel":{open}{}}}"#,
            "]}}".repeat(levels)
        )
    };
    assert_refused(read(&nested(100_000)), &["recursion limit"]);
    let wide = edited("kernels", "/data/x", json!([vec![0; 100_000]]));
    assert_refused(wide, &["too large a kernel"]);
}

#[test]
fn the_deepest_kernel_that_can_be_typed_can_be_loaded() -> Result<()> {
    let leaf = Rbf::new().length_scale_params([Param::auto().prior(Prior::gamma(2.0, 1.0))]);
    let deepest = (0..17).fold(Term::new(leaf), |kernel, _| kernel.on_columns([0]));
    let saved = GaussianProcess::new(deepest).condition(&[0.0, 1.0], &[0.0, 1.0])?;
    assert_eq!(read(&text(&saved))?.parameters(), saved.parameters());
    Ok(())
}

#[test]
fn the_memory_limit_is_the_loaders() -> Result<()> {
    let limited = Posterior::load_with_memory_limit(fixture("updated"), 100);
    assert_refused(limited, &["memory limit of 100 bytes"]);
    let gp = automatic().with_memory_limit(u64::MAX);
    let loaded = read(&text(&gp.condition(&[0.0, 1.0], &[0.0, 1.0])?))?;
    assert_refused(
        loaded.predict_joint(&grid(0.0, 1.0, 100_000)),
        &["limit of 8 GiB"],
    );
    Ok(())
}

#[test]
fn what_could_not_be_loaded_is_not_saved() -> Result<()> {
    let folder = folder("refusals");
    let (x, y) = sine();
    let path = folder.join("model.json");
    fs::write(&path, "old").unwrap();
    let bounded = GaussianProcess::new(Noise::new().variance(Param::auto().bounds(1.0, 2.0)));
    assert_refused(
        bounded.objective(&x, &y)?.posterior(&[5.0])?.save(&path),
        &["bounds"],
    );
    assert_eq!(fs::read_to_string(&path).unwrap(), "old");
    assert_eq!(fs::read_dir(folder).unwrap().count(), 1);
    Ok(())
}

#[test]
fn a_failed_write_names_the_path_and_leaves_no_draft() -> Result<()> {
    let folder = folder("failures");
    let posterior = Posterior::load(fixture("jitter"))?;
    assert_refused(
        posterior.save(folder.join("absent/model.json")),
        &["could not write", "absent"],
    );
    assert_refused(posterior.save(&folder), &["not a file"]);
    assert_refused(
        posterior.save(folder.join("n".repeat(300))),
        &["could not write"],
    );
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
    assert_refused(posterior.to_writer(&mut [0; 10][..]), &["could not write"]);
    let absent = Posterior::load(folder.join("absent"));
    assert!(matches!(
        absent,
        Err(Error::Io {
            kind: ErrorKind::NotFound,
            ..
        })
    ));
    Ok(())
}

#[test]
#[cfg(unix)]
fn saving_replaces_a_file_and_keeps_its_permissions_and_links() -> Result<()> {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = folder("permissions");
    let [path, plain, link] = ["model.json", "plain", "link"].map(|name| folder.join(name));
    let mode = |path: &Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    let old = Posterior::load(fixture("jitter"))?;
    let new = Posterior::load(fixture("sparse"))?;
    old.save(&path)?;
    fs::write(&plain, "").unwrap();
    assert_eq!(mode(&path), mode(&plain));

    fs::set_permissions(&path, PermissionsExt::from_mode(0o640)).unwrap();
    symlink(&path, &link).unwrap();
    let reader = fs::File::open(&path).unwrap();
    new.save(&link)?;
    assert_eq!((mode(&path), link.is_symlink()), (0o640, true));
    assert_eq!(Posterior::from_reader(reader)?.rows(), old.rows());

    fs::set_permissions(&path, PermissionsExt::from_mode(0o440)).unwrap();
    assert_refused(old.save(&path), &["permission denied"]);
    assert_eq!(Posterior::load(&path)?.rows(), new.rows());
    Ok(())
}

#[test]
fn own_code_comes_from_the_loader_and_all_else_from_the_file() -> Result<()> {
    let bump = |scale: f64| {
        let closure =
            move |a: &[f64], b: &[f64], l: &[f64]| (-scale * ((a[0] - b[0]) / l[0]).powi(2)).exp();
        Function::new("rbf", closure).parameter("width", Role::Length, 4.0)
    };
    let model = |scale| GaussianProcess::new(bump(scale) + Noise::new());
    let path = folder("own_code").join("model.json");
    let (x, y) = sine();
    let new = grid(0.5, 35.0, 5).insert_axis(gaussproc::ndarray::Axis(1));
    let counts = y.mapv(|y| (40.0 + 20.0 * y).round());
    let sizes = series(30, |i| 400.0 + i as f64);
    let level = Mean::function(|x| 0.01 * x[0]);
    let bounded = model(1.0).with_param("rbf.width", Param::new(3.0).bounds(2.0, 3.5));
    for (gp, y) in [
        (
            bounded.with_mean(level.clone()),
            Observations::new(&y).with_noise(&(&sizes / 1e4)),
        ),
        (
            model(1.0).with_solver(Solver::sparse(6)),
            Observations::new(&y),
        ),
        (
            model(1.0).with_likelihood(Likelihood::Poisson),
            Observations::new(&counts).with_exposure(&sizes),
        ),
    ] {
        let saved = gp.fit(&x, &y)?;
        saved.save(&path)?;
        let loaded = Posterior::load_with(&path, &model(1.0).with_mean(level.clone()))?;
        assert_same_posterior(&loaded, &saved, &new, 1e-8);
        assert_eq!(text(&loaded), text(&saved));
        assert_refused(Posterior::load(&path), &["your own code", "load_with"]);
        assert_refused(
            Posterior::load_with(&path, &automatic().with_mean(level.clone())),
            &["\"rbf\""],
        );
        let other = Posterior::load_with(&path, &model(2.0).with_mean(level.clone()));
        assert_refused(other, &["other numbers"]);
    }
    Ok(())
}

#[test]
fn a_posterior_is_a_field_of_a_users_own_type() -> Result<()> {
    #[derive(serde::Serialize, serde::Deserialize)]
    struct Station {
        name: String,
        model: Posterior,
    }

    let (x, y) = sine();
    let model = automatic()
        .with_param("noise.variance", Param::fixed(0.01))
        .fit(&x, &y)?;
    let saved = Station {
        name: "pier".into(),
        model,
    };
    let json = serde_json::to_string(&saved).unwrap();
    let loaded: Station = serde_json::from_str(&json).unwrap();
    assert_eq!(loaded.model.predict(&x)?, saved.model.predict(&x)?);
    assert_eq!(loaded.model.refit()?.parameter("noise.variance")?, 0.01);
    let newer = serde_json::from_str::<Station>(&json.replace("\"version\":3", "\"version\":9"));
    assert!(newer.is_err_and(|error| error.to_string().contains("version 9")));
    Ok(())
}

#[test]
fn a_value_that_was_given_by_name_stays_fixed_after_loading() -> Result<()> {
    let (x, y) = sine();
    let mut file = Vec::new();
    let gp = GaussianProcess::new(Rbf::new().length_scale(Param::fixed(1.0)) + Noise::new());
    gp.with_values([("rbf.length_scale", 3.0)])
        .fit(&x, &y)?
        .to_writer(&mut file)?;
    assert_eq!(
        Posterior::from_reader(&file[..])?
            .refit()?
            .parameter("rbf.length_scale")?,
        3.0
    );
    Ok(())
}
