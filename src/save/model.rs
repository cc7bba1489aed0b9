//! A posterior to and from its form in a file.

use std::sync::Arc;

use super::format::{self, File, damaged};
use super::{kernel, solver};
use crate::data::Data;
use crate::data::observations::Observations;
use crate::data::points::{Inputs, Points};
use crate::error::{Error, Result, check_count};
use crate::kernel::{Covariance, Jitter};
use crate::model::Model;
use crate::model::allowances::Allowances;
use crate::model::likelihood::MOST_CLASSES;
use crate::model::mean::{Mean, Trend};
use crate::model::settings::{Settings, is_allowance};
use crate::numeric::slices;
use crate::optim::Stop;
use crate::parameter::{Param, Parameters};
use crate::posterior::report::FitReport;
use crate::posterior::{Draft, Posterior};
use crate::solver::{MOST_JITTER, Plan};

pub(super) fn describe(posterior: &Posterior) -> Result<File> {
    let model = &posterior.model;
    let settings = &posterior.model.settings;
    let kernel = kernel::describe(&settings.kernel);
    let values = posterior.parameters();
    kernel::check_size(&kernel, model.columns)?;
    checked_values(&model.parameters, &values)?;
    let Jitter { relative, floor } = posterior.covariance.jitter;
    let given = posterior.given()?;
    let y = &posterior.data().y;
    Ok(File {
        format: format::NAME.into(),
        version: format::VERSION,
        values,
        mean: match settings.mean {
            Mean::Average => format::Mean::Average(known_levels(posterior)?),
            Mean::Zero => format::Mean::Zero,
            Mean::Constant => format::Mean::Constant,
            Mean::Linear => format::Mean::Linear,
            Mean::LinearOn(ref columns) => format::Mean::LinearOn(columns.clone()),
            Mean::Function(_) | Mean::Parametric(_) | Mean::Basis(_) => format::Mean::Own,
        },
        likelihood: settings.likelihood.into(),
        solver: solver::describe(settings.solver, &posterior.plan),
        jitter: format::Jitter { relative, floor },
        fit: posterior.report().map(describe_fit),
        kernel,
        data: format::Data {
            x: solver::rows(&posterior.data().x),
            y: y.values.clone(),
            noise: y.noise.clone(),
            gradients: y
                .gradients
                .as_ref()
                .map(|all| all.outer_iter().map(|row| row.to_vec()).collect()),
            exposure: y.exposure.clone(),
            trials: y.trials.clone(),
            ends: y.ends.as_ref().map(|all| {
                all.iter()
                    .map(|ends| ends.map(|end| end.clamp(f64::MIN, f64::MAX)))
                    .collect()
            }),
        },
        params: params(model),
        transform: super::transform::describe(settings.transform),
        fingerprint: fingerprint(
            model,
            &posterior.data().x,
            &given.solutions[0].targets.trend,
            &posterior.covariance,
        )?,
        approximation: solver::describe_approximation(&posterior.plan),
        classes: (model.latents > 1).then_some(model.latents),
    })
}

/// The averages, if predictions take them as known.
fn known_levels(posterior: &Posterior) -> Result<Vec<Option<f64>>> {
    let outputs = posterior.model.expression.outputs;
    Ok(match &posterior.given()?.solutions[..] {
        [only] if only.targets.trend.unknowns() == 0 => only.targets.trend.levels(outputs),
        _ => Vec::new(),
    })
}

/// All that was said about the parameters that the kernel in a file does not describe.
fn params(model: &Model) -> Vec<(String, format::Param)> {
    let leaves = model.expression.whole.leaves().into_iter();
    let own = leaves.filter(|leaf| !kernel::is_described(&*leaf.kernel));
    let own = Vec::from_iter(
        own.flat_map(|leaf| leaf.parameters.clone())
            .chain(model.places.mean.clone()),
    );
    let named = Vec::from_iter(model.settings.names());
    let all = model.parameters.iter().enumerate();
    let said = all.filter(|(k, p)| own.contains(k) || named.contains(&p.name.as_str()));
    let said = said.map(|(_, p)| (p.name.as_str(), p.param));
    let allowances = model
        .settings
        .params
        .iter()
        .filter(|(name, _)| is_allowance(name));
    let allowances =
        allowances.map(|(name, param)| (name.as_str(), model.settings.said_about(name, *param)));
    (said
        .chain(allowances)
        .map(|(name, param)| (name.into(), param.into())))
    .collect()
}

/// What the user's own code gives at a few rows, by which other code is told from it.
fn fingerprint(
    model: &Model,
    x: &Points,
    trend: &Trend,
    covariance: &Covariance,
) -> Result<Vec<f64>> {
    let last = x.rows() - 1;
    let x = x.select(&[0, last.min(1), last / 2, last]);
    let mut numbers = Vec::new();
    if model.settings.mean.is_code() {
        numbers.extend(trend.baseline(x.all())?);
    }
    if !kernel::own_kernels(&model.settings.kernel).is_empty() {
        numbers.extend(
            covariance
                .part(&model.expression.whole)
                .matrix(x.all(), x.all()),
        );
    }
    Ok(numbers)
}

fn check_fingerprint(saved: &[f64], found: &[f64]) -> Result<()> {
    let size = |row: usize| slices::largest(&saved[row / 4 * 4..][..4]);
    let agrees = |k: usize| (found[k] - saved[k]).abs() <= 1e-6 * size(k);
    if found.len() == saved.len() && (0..saved.len()).all(agrees) {
        return Ok(());
    }
    let problem = "has a kernel or mean function that gives other numbers than the saved one did";
    Err(Error::argument(
        "gp",
        problem,
        "pass the code that the model was saved with",
    ))
}

/// Builds the model by the route that typed values take, so that they meet the same checks.
/// The memory limit and any code of the user's come from `given`.
pub(super) fn restore(file: File, given: &Settings) -> Result<Posterior> {
    let format::Data {
        x: table,
        y: values,
        noise,
        exposure,
        trials,
        gradients,
        ends,
    } = file.data;
    let x = Points::new(table.to_array()?)?;
    drop(table);
    kernel::check_size(&file.kernel, x.columns())?;
    let settings = Settings {
        mean: match file.mean {
            format::Mean::Average(_) => Mean::Average,
            format::Mean::Zero => Mean::Zero,
            format::Mean::Constant => Mean::Constant,
            format::Mean::Linear => Mean::Linear,
            format::Mean::LinearOn(ref columns) => Mean::LinearOn(columns.clone()),
            format::Mean::Own if given.mean.is_code() => given.mean.clone(),
            format::Mean::Own => return Err(kernel::needs_code("the mean")),
        },
        likelihood: file.likelihood.into(),
        solver: solver::restore(&file.solver),
        memory_limit: given.memory_limit,
        transform: super::transform::restore(file.transform)?,
        params: file
            .params
            .into_iter()
            .map(|(name, param)| (name, param.into()))
            .collect(),
        ..Settings::new(kernel::restore(
            file.kernel,
            &mut kernel::own_kernels(&given.kernel),
        )?)
    };
    let y = Observations {
        noise,
        exposure,
        trials,
        gradients: gradients
            .map(|rows| Points::new(rows.to_array()?).map(|all| all.view().to_owned()))
            .transpose()?,
        ..readings(&values, ends)?
    };
    let data = Data::new(x, y)?;
    let mut model = Model::new(&settings, &data)?;
    if let Some(classes) = file.classes {
        if model.latents == 1 || !(model.latents..=MOST_CLASSES).contains(&classes) {
            return Err(damaged(format!(
                "{classes} `classes` do not suit its labels"
            )));
        }
        model.latents = classes;
    }
    let model = Arc::new(model);
    let (estimates, allowances) = checked_values(&model.parameters, &file.values)?;
    let mut draft = Draft::new(model.clone(), data.clone(), estimates, allowances)?;
    if let format::Mean::Average(levels) = &file.mean {
        restore_averages(levels, &model, &mut draft)?;
    }
    let found = fingerprint(&model, &data.x, &draft.targets[0].trend, &draft.covariance)?;
    check_fingerprint(&file.fingerprint, &found)?;
    let is_settled = file.approximation.is_some();
    let plan = solver::restore_plan(&mut draft, &model, file.solver, file.approximation)?;
    let format::Jitter { relative, floor } = file.jitter;
    if !(0.0..=MOST_JITTER).contains(&relative) || floor < 0.0 {
        let problem = format!("`jitter` is negative or over {MOST_JITTER:e}");
        return Err(damaged(problem));
    }
    draft.covariance.jitter = Jitter { relative, floor };

    let mut posterior = match plan {
        Plan::Vecchia(_) if !is_settled => draft.condition_cheaply(plan)?,
        _ => draft.condition(plan)?,
    };
    if let Some(fit) = file.fit {
        posterior.set_report(restore_fit(fit, &model.parameters));
    }
    Ok(posterior)
}

/// The `values`, which stand for any `ends`. The greatest number stands for an infinite one.
fn readings(values: &[f64], ends: Option<Vec<[f64; 2]>>) -> Result<Observations> {
    let Some(ends) = ends else {
        return Ok(Observations::new(values));
    };
    let opened = |end: f64| {
        if end.abs() == f64::MAX {
            end * f64::INFINITY
        } else {
            end
        }
    };
    let lower = Vec::from_iter(ends.iter().map(|own| opened(own[0])));
    let upper = Vec::from_iter(ends.iter().map(|own| opened(own[1])));
    let readings = Observations::between(&lower, &upper);
    match readings.values == values {
        true => Ok(readings),
        false => Err(damaged("`y` does not stand for the `ends`")),
    }
}

/// Takes any saved `levels` as known. Earlier versions kept those of rows that had since changed,
/// and those of several outputs.
fn restore_averages(levels: &[Option<f64>], model: &Model, draft: &mut Draft) -> Result<()> {
    let outputs = model.expression.outputs;
    let ([only], false) = (&mut draft.targets[..], levels.is_empty()) else {
        return Ok(());
    };
    let observed = only.trend.levels(outputs);
    check_count(
        "average",
        "values",
        levels.len(),
        observed.len(),
        "give one for each output",
    )?;
    if (levels.iter().zip(observed)).any(|(saved, seen)| saved.is_none() && seen.is_some()) {
        return Err(damaged("an output with observations has no `average`"));
    }
    if model.expression.signal.carries_level() {
        only.trend = Trend::from_levels(levels, outputs);
    }
    Ok(())
}

/// The numbers in `values`, which must suit the model's parameters one for one, and any allowances
/// after them.
fn checked_values(
    parameters: &Parameters,
    values: &[(String, f64)],
) -> Result<(Vec<f64>, Allowances)> {
    let trailing = values
        .iter()
        .rev()
        .take_while(|(name, _)| is_allowance(name));
    let (values, allowances) = values.split_at(values.len() - trailing.count());
    let value_of = |name: &str| Some(allowances.iter().find(|(known, _)| known == name)?.1);
    let allowances = Allowances::NONE.replaced(value_of)?;
    let remedy = "give one for each parameter of the model";
    check_count("values", "entries", values.len(), parameters.len(), remedy)?;
    for (parameter, (name, value)) in parameters.iter().zip(values) {
        if *name != parameter.name {
            let problem = format!("`values` has {name:?} in place of {:?}", parameter.name);
            return Err(damaged(problem));
        }
        let param = Param {
            value: Some(*value),
            ..parameter.param
        };
        parameter.check(param)?;
    }
    Ok((values.iter().map(|(_, value)| *value).collect(), allowances))
}

fn describe_fit(report: &FitReport) -> format::Fit {
    format::Fit {
        stop: match report.stop {
            Stop::Converged => format::Stop::Converged,
            Stop::Rounding => format::Stop::Rounding,
            Stop::IterationLimit => format::Stop::IterationLimit,
            Stop::Observer => format::Stop::Observer,
        },
        evaluations: report.evaluations,
        active_bounds: report.active_bounds.clone(),
        no_better_than_noise: report.no_better_than_noise,
        undetermined: report.undetermined.clone(),
        widening: Some(report.widening),
    }
}

fn restore_fit(fit: format::Fit, parameters: &Parameters) -> FitReport {
    FitReport {
        stop: match fit.stop {
            format::Stop::Converged => Stop::Converged,
            format::Stop::Rounding => Stop::Rounding,
            format::Stop::IterationLimit => Stop::IterationLimit,
            format::Stop::Observer => Stop::Observer,
        },
        evaluations: fit.evaluations,
        active_bounds: fit.active_bounds,
        no_better_than_noise: fit.no_better_than_noise,
        undetermined: fit.undetermined,
        widening: fit.widening.unwrap_or(1.0),
        ..FitReport::new(parameters)
    }
}
