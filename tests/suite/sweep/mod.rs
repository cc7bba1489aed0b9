//! Random combinations of kernel, mean, likelihood, transform, solver and call, from one row up.
//! The checks are those that need no oracle.

mod case;

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use gaussproc::ndarray::{Array1, Array2, Axis, array};
use gaussproc::{Error, Likelihood, Posterior, Result, Solver};

use crate::common::*;
use case::Case;

#[test]
#[ignore = "slow"]
fn a_few_hundred_combinations_hold() {
    sweep(0..300);
}

#[test]
#[ignore = "slow"]
fn many_thousand_combinations_hold() {
    sweep(300..3150);
}

/// Apart from the last, so that two cores share them.
#[test]
#[ignore = "slow"]
fn as_many_more_combinations_hold() {
    sweep(3150..6000);
}

type Check = fn(&Case, &Posterior) -> Result<()>;

fn sweep(seeds: Range<u64>) {
    let checks: [(&str, Check); 9] = [
        ("calls", every_call_answers_or_is_refused),
        ("averages", an_average_is_the_joint_one),
        ("predictor", a_predictor_is_its_posterior),
        ("outputs", one_output_is_a_plain_posterior),
        ("solvers", exact_solvers_agree),
        ("updates", updates_equal_conditioning),
        ("files", a_loaded_model_is_the_saved_one),
        ("order", the_order_of_rows_changes_nothing),
        ("units", units_change_nothing),
    ];
    let mut failures = Vec::new();
    let mut answered = 0;
    for case in seeds.clone().map(Case::new) {
        let mut attempt = |name: &str, job: &mut dyn FnMut() -> Result<()>| match catch_unwind(
            AssertUnwindSafe(job),
        ) {
            Ok(Ok(())) => {}
            Ok(Err(error)) => failures.push(format!("{case}: {name}: {error}")),
            Err(panic) => failures.push(format!(
                "{case}: {name}: {:?}",
                panic.downcast_ref::<String>()
            )),
        };
        let mut posterior = None;
        attempt("start", &mut || {
            unless_refused(start(&case, &case.rows())).map(|found| posterior = found)
        });
        if let Some(posterior) = &posterior {
            answered += 1;
            checks
                .iter()
                .for_each(|(name, check)| attempt(name, &mut || check(&case, posterior)));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert!(3 * answered > 2 * seeds.count(), "too many are refused");
}

fn start(case: &Case, rows: &[usize]) -> Result<Posterior> {
    let (x, y) = case.data(rows);
    match case.is_fitted {
        true => case.process().fit(&x, &y),
        false => case.process().condition(&x, &y),
    }
}

/// Nothing if the combination is refused for a reason. Numbers that fail are a fault.
fn unless_refused<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(Error::Unsupported { .. } | Error::InvalidArgument { .. }) => Ok(None),
        result => result.map(Some),
    }
}

/// `case` on some `rows`, at the parameters of `posterior`.
fn conditioned(case: &Case, rows: &[usize], posterior: &Posterior) -> Result<Posterior> {
    let (x, y) = case.data(rows);
    case.process()
        .with_values(posterior.parameters())
        .condition(&x, &y)
}

/// The means and then the deviations of f, or else the probabilities of the classes.
fn answers(posterior: &Posterior, at: &Array2<f64>) -> Result<Array1<f64>> {
    if posterior.likelihood() == Likelihood::Categorical {
        return Ok(posterior.predict_probabilities(at)?.into_iter().collect());
    }
    let prediction = posterior.predict(at)?;
    Ok(prediction
        .mean
        .iter()
        .chain(&prediction.deviation())
        .copied()
        .collect())
}

#[track_caller]
fn assert_alike(found: &Array1<f64>, expected: &Array1<f64>, tolerance: f64) {
    let size = expected.fold(0.0, |size: f64, answer| size.max(answer.abs()));
    assert_all_close(found, expected, tolerance * size);
}

/// How far rounding may move the answers. Without noise, covariances are nearly singular.
fn tolerance(case: &Case) -> f64 {
    if case.has_noise || !case.is_of_measurements() {
        1e-5
    } else {
        1e-2
    }
}

#[track_caller]
fn assert_agree(case: &Case, found: &Posterior, expected: &Posterior) -> Result<()> {
    assert_alike(
        &answers(found, &case.probes)?,
        &answers(expected, &case.probes)?,
        tolerance(case),
    );
    Ok(())
}

fn every_call_answers_or_is_refused(case: &Case, posterior: &Posterior) -> Result<()> {
    let at = &case.probes;
    let (x, y) = case.data(&case.rows());
    let flat = |table: Array2<f64>| Array1::from_iter(table);
    let mut calls = vec![
        posterior.predict_mean(at),
        posterior.predict_trend(at).map(|trend| trend.deviation()),
        posterior
            .predict_joint(at)
            .map(|joint| joint.covariance().diag().sqrt()),
        posterior.predict_probabilities(at).map(flat),
        posterior
            .predict_gradient(at)
            .map(|gradient| flat(gradient.mean + gradient.variance)),
        posterior
            .predict_slope(at)
            .map(|slope| flat(slope.mean + slope.variance.sqrt())),
        posterior.sample(at, 2, &mut rng()).map(flat),
        posterior.sample_observed(&x, 2, &mut rng()).map(flat),
        posterior
            .variogram(3)
            .map(|variogram| variogram.data + variogram.model),
        (posterior.sample_function_with(16, &mut rng())).and_then(|draw| draw.evaluate(at)),
        posterior
            .predict_observed(&x)
            .map(|observed| observed.deviation()),
    ];
    for name in posterior.component_names() {
        calls.push(
            posterior
                .predict_component(&name, at)
                .map(|part| part.deviation()),
        );
    }
    for numbers in calls {
        assert!(
            unless_refused(numbers)?
                .iter()
                .flatten()
                .all(|number| number.is_finite())
        );
    }
    let folds = Vec::from_iter(case.rows().iter().map(|row| row % 2));
    let by_folds = case
        .is_fitted
        .then(|| case.process().cross_validate(&x, &y, &folds));
    for scores in [posterior.score(&x, &y), posterior.leave_one_out_scores()]
        .into_iter()
        .chain(by_folds)
    {
        let scores = unless_refused(scores)?;
        assert!(
            scores.is_none_or(|scores| !(scores.rmse + scores.log_predictive_density).is_nan())
        );
    }
    let quantiles = posterior.predict_quantiles(&x, &[0.001, 0.1, 0.5, 0.9, 0.999])?;
    assert!(
        quantiles.outer_iter().all(|row| row.iter().is_sorted()),
        "{quantiles}"
    );
    assert!(!posterior.to_string().contains("NaN"));
    Ok(())
}

fn an_average_is_the_joint_one(case: &Case, posterior: &Posterior) -> Result<()> {
    let weights = series(case.probes.nrows(), |i| 0.5 + noise(i));
    let Some(joint) = unless_refused(posterior.predict_joint(&case.probes))? else {
        return Ok(());
    };
    let found = posterior.predict_average(&case.probes, &weights.to_vec())?;
    let variance = weights.dot(&joint.covariance().dot(&weights)).max(0.0);
    assert_alike(
        &array![found.mean[0], found.deviation()[0]],
        &array![weights.dot(&joint.mean()), variance.sqrt()],
        tolerance(case),
    );
    Ok(())
}

fn a_predictor_is_its_posterior(case: &Case, posterior: &Posterior) -> Result<()> {
    let Some(mut predictor) = unless_refused(posterior.predictor())? else {
        return Ok(());
    };
    let points = Vec::from_iter(case.probes.outer_iter().map(|point| point.to_vec()));
    let mut found = Vec::new();
    for point in &points {
        found.push(predictor.mean(point)?);
    }
    for point in &points {
        found.push(predictor.variance(point)?.sqrt());
    }
    assert_alike(
        &found.into(),
        &answers(posterior, &case.probes)?,
        tolerance(case),
    );
    if let Some(expected) = unless_refused(posterior.predict_gradient(&case.probes))? {
        let mut gradients = vec![0.0; case.probes.len()];
        for (point, gradient) in points.iter().zip(gradients.chunks_mut(case.probes.ncols())) {
            predictor.mean_and_gradient(point, gradient)?;
        }
        assert_all_close(
            &gradients,
            &expected.mean,
            tolerance(case) * expected.mean.abs().sum().max(1.0),
        );
    }
    Ok(())
}

fn one_output_is_a_plain_posterior(case: &Case, posterior: &Posterior) -> Result<()> {
    let y = posterior.targets().insert_axis(Axis(1));
    let Some(model) = unless_refused(case.process().fit_outputs(&case.x, y))? else {
        return Ok(());
    };
    let found = model.predict(&case.probes)?.mean.remove_axis(Axis(1));
    // Inducing points and neighbours are chosen afresh, and an output that never varies is its level.
    if matches!(model.solver(), Solver::Dense | Solver::StateSpace) && y.len() > 1 {
        let alone = case
            .process()
            .with_values(model.parameters())
            .condition(&case.x, &y.column(0))?;
        assert_alike(&found, &alone.predict_mean(&case.probes)?, tolerance(case));
    }
    Ok(())
}

fn is_exact(posterior: &Posterior) -> bool {
    matches!(posterior.solver(), Solver::Dense | Solver::StateSpace)
}

fn exact_solvers_agree(case: &Case, posterior: &Posterior) -> Result<()> {
    let mut other = case.clone();
    other.solver = Solver::Dense;
    let dense = conditioned(&other, &case.rows(), posterior)?;
    // Noisy readings under a smooth kernel alone magnify rounding without limit.
    if dense.log_marginal_likelihood() < -1e9 {
        return Ok(());
    }
    other.solver = Solver::StateSpace;
    let filtered = unless_refused(conditioned(&other, &case.rows(), posterior))?;
    for found in filtered
        .iter()
        .chain([posterior])
        .filter(|found| is_exact(found))
    {
        assert_agree(case, found, &dense)?;
        if case.has_noise {
            assert_close(
                found.log_marginal_likelihood(),
                dense.log_marginal_likelihood(),
                1e-4,
            );
        }
    }
    Ok(())
}

fn updates_equal_conditioning(case: &Case, posterior: &Posterior) -> Result<()> {
    let rows = case.rows();
    let (gone, kept) = rows.split_at(rows.len() / 3);
    let mut moved = posterior.clone();
    // A sparse solver keeps its own inducing points.
    if gone.is_empty()
        || posterior.inducing_points().is_some()
        || unless_refused(moved.remove(gone))?.is_none()
    {
        return Ok(());
    }
    // Conditioning afresh may know of fewer classes.
    if case.likelihood != Likelihood::Categorical {
        assert_agree(case, &moved, &conditioned(case, kept, posterior)?)?;
    }
    let (x, y) = case.data(gone);
    moved.add(&x, &y)?;
    assert_agree(
        case,
        &moved,
        &conditioned(case, &[kept, gone].concat(), posterior)?,
    )
}

#[cfg(feature = "serde")]
fn a_loaded_model_is_the_saved_one(case: &Case, posterior: &Posterior) -> Result<()> {
    let mut file = Vec::new();
    posterior.to_writer(&mut file)?;
    let loaded = Posterior::from_reader_with(&file[..], &case.process())?;
    assert_eq!(loaded.parameters(), posterior.parameters());
    assert_eq!(loaded.solver(), posterior.solver());
    assert_eq!(
        answers(&loaded, &case.probes)?,
        answers(posterior, &case.probes)?
    );
    Ok(())
}

#[cfg(not(feature = "serde"))]
fn a_loaded_model_is_the_saved_one(_: &Case, _: &Posterior) -> Result<()> {
    Ok(())
}

fn the_order_of_rows_changes_nothing(case: &Case, posterior: &Posterior) -> Result<()> {
    let reversed = Vec::from_iter(case.rows().into_iter().rev());
    let expected = conditioned(case, &case.rows(), posterior)?;
    assert_agree(case, &conditioned(case, &reversed, posterior)?, &expected)
}

fn units_change_nothing(case: &Case, posterior: &Posterior) -> Result<()> {
    // One row has no distance to measure lengths by, and moving inducing points ends on a budget.
    if posterior.rows() == 1 || (case.is_fitted && posterior.inducing_points().is_some()) {
        return Ok(());
    }
    let (other, units) = case.rescaled();
    let rescaled = start(&other, &other.rows())?;
    let found = answers(&rescaled, &other.probes)? / units.y;
    // Two or three rows have equal optima, such as mirror images, among which rounding chooses.
    let shift = posterior.rows() as f64 * units.y.ln();
    let loss = posterior.log_marginal_likelihood() - rescaled.log_marginal_likelihood() - shift;
    if case.is_fitted && posterior.rows() <= 3 && loss.abs() < 0.01 {
        return Ok(());
    }
    let tolerance = if case.is_fitted {
        2e-2
    } else {
        tolerance(case)
    };
    assert_alike(&found, &answers(posterior, &case.probes)?, tolerance);
    Ok(())
}
