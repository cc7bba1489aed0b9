//! The models of an experiment's value and constraints.

use ndarray::{Array1, Array2, Axis};

use super::Experiment;
use super::scores::{margins, scores};
use super::variable::{Kind, Variable};
use crate::error::{Error, Result};
use crate::kernel::{Categories, Constant, Matern52, Noise, Product, Term};
use crate::model::mean::Mean;
use crate::optim::{Lbfgs, Optimiser, Problem};
use crate::parameter::Param;
use crate::posterior::Posterior;
use crate::process::GaussianProcess;

pub(super) struct Surrogate {
    /// Of scores that are to be minimised, with a row for each trial.
    pub(super) value: Posterior,
    pub(super) constraints: Vec<Posterior>,
    /// The feasible trial with the least predicted score, and that score.
    pub(super) best: Option<(usize, f64)>,
}

/// The most probable model of `z`, by one climb from the medians.
fn fit(variables: &[Variable], x: &Array2<f64>, z: &Array1<f64>, mean: Mean) -> Result<Posterior> {
    let (labels, numbers): (Vec<_>, Vec<_>) =
        (0..variables.len()).partition(|&c| variables[c].kind == Kind::Category);
    let length = Param::about(0.25 * (numbers.len() as f64).sqrt(), 1.0);
    let mut factors = vec![match numbers.is_empty() {
        true => Term::new(Constant::new().variance(Param::about(1.0, 1.0))),
        false => Matern52::new()
            .variance(Param::about(1.0, 1.0))
            .ard()
            .length_scale(length)
            .on_columns(numbers),
    }];
    let related = || {
        Constant::new().variance(Param::fixed(0.75))
            + Categories::new().variance(Param::about(0.25, 1.5))
    };
    factors.extend(labels.into_iter().map(|c| related().on_columns([c])));
    let noise = Noise::new().variance(Param::about(1e-3, 3.0).bounds(1e-10, 10.0));
    let mut objective = GaussianProcess::new(Product::new(factors) + noise)
        .with_mean(mean)
        .objective(x, z)?;
    let start = objective.initial();
    let bounds = objective.bounds();
    let function = |theta: &[f64], slope: &mut [f64]| objective.value_and_gradient(theta, slope);
    let best = Lbfgs::new()
        .max_step(2.0)
        .value_tolerance(1e-3)
        .max_iterations(60)
        .solve(Problem::maximise(function, &start).bounds(&bounds))?;
    objective.posterior(&best.point)
}

impl Surrogate {
    /// A failure counts as the worst score so far. That is also the mean, so that the unknown is
    /// not taken to be promising.
    pub(super) fn new(experiment: &Experiment) -> Result<Self> {
        let trials = &experiment.trials;
        let variables = &experiment.variables;
        let start = experiment.start();
        let done = Vec::from_iter((0..trials.len()).filter(|&row| trials[row].value.is_some()));
        if done.is_empty() {
            return Err(Error::unsupported(
                "no trial has given a value yet",
                "`tell` one first",
            ));
        }
        let x = Array2::from_shape_fn((trials.len(), variables.len()), |(i, c)| {
            variables[c].coordinate(trials[i].point[c])
        });
        let sign = if experiment.is_maximising { -1.0 } else { 1.0 };
        let scores = scores(
            &Vec::from_iter(trials.iter().filter_map(|trial| Some(sign * trial.value?))),
            start,
        );
        let worst = scores.fold(f64::MIN, |worst, score| score.max(worst));
        let mut z = Array1::from_elem(
            trials.len(),
            if scores.std(0.0) > 0.0 {
                worst
            } else {
                worst + 1.0
            },
        );
        done.iter()
            .zip(scores)
            .for_each(|(&row, score)| z[row] = score);
        let value = fit(variables, &x, &(z - worst), Mean::Zero)?;

        let constraint = |k: usize| {
            let margins = margins(
                &Vec::from_iter(done.iter().map(|&row| trials[row].constraints[k])),
                start,
            );
            fit(
                variables,
                &x.select(Axis(0), &done),
                &margins,
                Mean::Average,
            )
        };
        let feasible = value
            .predict_mean(&x)?
            .into_iter()
            .enumerate()
            .filter(|&(row, _)| trials[row].is_feasible());
        Ok(Self {
            best: feasible.min_by(|a, b| a.1.total_cmp(&b.1)),
            constraints: (0..trials[done[0]].constraints.len())
                .map(constraint)
                .collect::<Result<_>>()?,
            value,
        })
    }

    /// Takes the point at `place` to have turned out as predicted.
    pub(super) fn believe(&mut self, place: &[f64]) -> Result<()> {
        let x = vec![place.to_vec()];
        let mut means = Vec::new();
        for posterior in std::iter::once(&mut self.value).chain(&mut self.constraints) {
            let mean = posterior.predict_mean(&x)?;
            posterior.add(&x, &mean)?;
            means.extend(mean);
        }
        if let Some((_, best)) = self
            .best
            .as_mut()
            .filter(|_| means[1..].iter().all(|&margin| margin <= 0.0))
        {
            *best = best.min(means[0]);
        }
        Ok(())
    }
}
