//! This crate, through its public interface.

use gaussproc::kernel::*;
use gaussproc::ndarray::{ArrayView2, ShapeBuilder};
use gaussproc::{FitOptions, GaussianProcess, Likelihood, Mean, Prediction, Solver};

use crate::{Job, Result, Timed, stopwatch, timed};

fn signal(job: &Job) -> Result<Term> {
    Ok(match job.kernel.as_str() {
        "isotropic rbf" => Term::new(Rbf::new()),
        "rbf" => Term::new(Rbf::new().ard()),
        "matern12" => Term::new(Matern12::new()),
        "matern32" => Term::new(Matern32::new()),
        "isotropic matern52" => Term::new(Matern52::new()),
        "matern52" => Term::new(Matern52::new().ard()),
        "co2" => {
            let season = Rbf::new() * Periodic::new();
            Term::new(Rbf::new() + season + RationalQuadratic::new() + Rbf::new())
        }
        other => return Err(format!("no kernel is called {other}").into()),
    })
}

fn flatten(prediction: Prediction) -> Vec<f64> {
    prediction
        .mean
        .into_iter()
        .chain(prediction.variance)
        .collect()
}

pub fn run(job: &Job) -> Result<Timed> {
    let view = |flat| {
        ArrayView2::from_shape(
            (<[f64]>::len(flat) / job.columns(), job.columns()).f(),
            flat,
        )
    };
    let x = view(&job.x)?;
    let y = &job.y;
    let new = view(&job.new)?;
    let gp = GaussianProcess::new(signal(job)? + Noise::new());
    let (family, task) = job.task.split_once(' ').unwrap_or_default();
    let gp = match family {
        "dense" => gp.with_solver(Solver::Dense),
        "vecchia" => gp.with_solver(Solver::vecchia(job.size)),
        "sparse" => gp.with_solver(Solver::sparse(job.size)),
        _ => gp,
    };
    let zero_mean = gp.clone().with_mean(Mean::Zero);
    let plain = || FitOptions::new().maximum_likelihood();
    match task {
        "value" => {
            let mut objective = zero_mean.objective(&x, y)?;
            timed(|turn| Ok(vec![objective.value(&job.theta(turn))?]))
        }
        "gradient" => {
            let mut objective = zero_mean.objective(&x, y)?;
            let mut gradient = job.theta(0);
            timed(|turn| {
                let value = objective.value_and_gradient(&job.theta(turn), &mut gradient)?;
                Ok([&[value], &gradient[..]].concat())
            })
        }
        "predict" | "krige" => {
            let mean = if task == "krige" {
                Mean::Constant
            } else {
                Mean::Zero
            };
            let posterior = gp
                .with_mean(mean)
                .objective(&x, y)?
                .posterior(&job.theta(0))?;
            timed(|_| Ok(flatten(posterior.predict_observed(&new)?)))
        }
        "classify" => {
            let is_binary = y.iter().all(|&label| label < 2.0);
            let likelihood = if is_binary {
                Likelihood::Bernoulli
            } else {
                Likelihood::Categorical
            };
            let gp = GaussianProcess::new(signal(job)?).with_likelihood(likelihood);
            timed(|_| {
                Ok(gp
                    .fit(&x, y)?
                    .predict_probabilities(&new)?
                    .into_iter()
                    .collect())
            })
        }
        "count" => {
            let gp = GaussianProcess::new(signal(job)?).with_likelihood(Likelihood::Poisson);
            let gp = gp.with_solver(Solver::vecchia(job.size));
            timed(|_| Ok(gp.fit(&x, y)?.predict_observed(&new)?.mean.to_vec()))
        }
        task @ ("forecast" | "unaided") => timed(|_| {
            let forecaster = match task {
                "forecast" => gaussproc::Forecaster::new().season(job.values[0]),
                _ => gaussproc::Forecaster::new(),
            };
            let mut bands = Vec::new();
            let numbers = x.column(1).to_vec();
            for number in numbers.chunk_by(|a, b| a == b).map(|run| run[0]) {
                let own = |all: &[f64], of: &[f64]| {
                    Vec::from_iter(
                        all.iter()
                            .zip(of)
                            .filter(|pair| *pair.1 == number)
                            .map(|pair| *pair.0),
                    )
                };
                let forecast = forecaster.fit(&own(&job.x, &numbers), &own(y, &numbers))?;
                bands.extend(forecast.predict_quantiles(
                    &own(&job.new, &job.new[new.nrows()..]),
                    &[0.025, 0.5, 0.975],
                )?);
            }
            Ok(bands)
        }),
        "regress" => timed(|_| Ok(flatten(gp.fit(&x, y)?.predict_observed(&new)?))),
        "map" => {
            let gp = gp.with_mean(Mean::Linear);
            timed(|_| Ok(flatten(gp.fit(&x, y)?.predict_observed(&new)?)))
        }
        "step" => {
            let names = zero_mean.objective(&x, y)?.names();
            let gp = zero_mean.with_values(names.into_iter().zip(job.values.clone()));
            let (time, bound) = stopwatch::sparse_steps(&gp, x, y.into(), 3)?;
            Ok(Timed {
                seconds: time.as_secs_f64() / 3.0,
                answer: vec![bound],
            })
        }
        "fit" => timed(|_| {
            Ok(gp
                .fit_with(&x, y, plain())?
                .parameters()
                .into_iter()
                .map(|(_, v)| v)
                .collect())
        }),
        _ => Err(format!("no task is called {}", job.task).into()),
    }
}
