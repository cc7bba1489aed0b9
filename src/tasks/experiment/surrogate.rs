//! The models of an experiment's value and constraints.

use ndarray::{Array1, Array2, Axis};

use super::scores::{margins, scores};
use super::trial::Trial;
use crate::error::{Error, Result};
use crate::kernel::{Categories, Constant, Matern52, Noise, Product, Term};
use crate::optim::Lbfgs;
use crate::tasks::search::Variable;
use crate::{FitOptions, GaussianProcess, Mean, Param, Posterior, Starts};

/// What the models are of.
pub(super) struct Results<'a> {
    pub(super) variables: &'a [Variable],
    pub(super) trials: &'a [Trial],
    pub(super) is_maximising: bool,
    /// How many of the first trials are from all over the space.
    pub(super) early: usize,
}

impl Results<'_> {
    /// The score of each trial, less the worst. A failure counts as the worst, so 0 is the mean to
    /// model them with, and the unknown is not taken to be promising.
    fn scores(&self, succeeded: &[usize]) -> Result<Array1<f64>> {
        let sign = if self.is_maximising { -1.0 } else { 1.0 };
        let values = self
            .trials
            .iter()
            .filter_map(|trial| Some(sign * trial.value?));
        let scores = scores(&Vec::from_iter(values), self.early)?;
        let worst = scores.fold(f64::MIN, |worst, score| score.max(worst));
        // Among equal values, a failure must still stand out.
        let of_failure = if scores.std(0.0) > 0.0 { 0.0 } else { 1.0 };
        let mut all = Array1::from_elem(self.trials.len(), of_failure);
        for (&row, score) in succeeded.iter().zip(scores) {
            all[row] = score - worst;
        }
        Ok(all)
    }
}

pub(super) struct Surrogate {
    /// Of scores that are to be minimised, with a row for each trial.
    pub(super) value: Posterior,
    pub(super) constraints: Vec<Posterior>,
    pub(super) incumbent: Option<Incumbent>,
}

/// The feasible trial with the least predicted score.
#[derive(Clone, Copy)]
pub(super) struct Incumbent {
    pub(super) trial: usize,
    pub(super) score: f64,
}

impl Surrogate {
    pub(super) fn new(results: &Results) -> Result<Self> {
        let Results {
            variables,
            trials,
            early,
            ..
        } = *results;
        let succeeded =
            Vec::from_iter((0..trials.len()).filter(|&row| trials[row].value.is_some()));
        let Some(&first) = succeeded.first() else {
            return Err(Error::unsupported(
                "no trial has given a value yet",
                "`tell` one first",
            ));
        };
        let coordinate = |(i, c): (usize, usize)| variables[c].coordinate(trials[i].point[c]);
        let x = Array2::from_shape_fn((trials.len(), variables.len()), coordinate);
        let gp = process(variables);
        let value = fit(
            &gp.clone().with_mean(Mean::Zero),
            &x,
            &results.scores(&succeeded)?,
        )?;

        let constraint = |k: usize| {
            let values = Vec::from_iter(succeeded.iter().map(|&row| trials[row].constraints[k]));
            fit(
                &gp,
                &x.select(Axis(0), &succeeded),
                &margins(&values, early)?,
            )
        };
        let constraints = (0..trials[first].constraints.len()).map(constraint);
        let incumbent = (value.predict_mean(&x)?.into_iter().enumerate())
            .map(|(trial, score)| Incumbent { trial, score })
            .filter(|candidate| trials[candidate.trial].is_feasible())
            .min_by(|a, b| a.score.total_cmp(&b.score));
        Ok(Self {
            value,
            constraints: constraints.collect::<Result<_>>()?,
            incumbent,
        })
    }

    /// Takes the point at `place` to have turned out as predicted.
    pub(super) fn believe(&mut self, place: &[f64]) -> Result<()> {
        let believe = |posterior: &mut Posterior| {
            let mean = posterior.predict_mean(&[place])?;
            posterior.add(&[place], &mean).map(|()| mean[0])
        };
        let score = believe(&mut self.value)?;
        let mut is_feasible = true;
        for posterior in &mut self.constraints {
            is_feasible &= believe(posterior)? <= 0.0;
        }
        if is_feasible && let Some(incumbent) = &mut self.incumbent {
            incumbent.score = incumbent.score.min(score);
        }
        Ok(())
    }
}

/// A Matérn 5/2 in the numbers, times a correlation among the labels of each category, plus noise.
fn process(variables: &[Variable]) -> GaussianProcess {
    let (categories, numbers): (Vec<_>, Vec<_>) =
        (0..variables.len()).partition(|&c| variables[c].is_category());
    let variance = Param::about(1.0, 1.0);
    let length = Param::about(0.25 * (numbers.len() as f64).sqrt(), 1.0);
    let mut factors = vec![match numbers.is_empty() {
        true => Term::new(Constant::new().variance(variance)),
        false => Matern52::new()
            .variance(variance)
            .ard()
            .length_scale(length)
            .on_columns(numbers),
    }];
    let related = || {
        Constant::new().variance(Param::fixed(0.75))
            + Categories::new().variance(Param::about(0.25, 1.5))
    };
    factors.extend(categories.into_iter().map(|c| related().on_columns([c])));
    let noise = Noise::new().variance(Param::about(1e-3, 3.0).bounds(1e-10, 10.0));
    GaussianProcess::new(Product::new(factors) + noise)
}

/// The most probable model of `z` under its own priors, with no widening.
fn fit(gp: &GaussianProcess, x: &Array2<f64>, z: &Array1<f64>) -> Result<Posterior> {
    let optimiser = Lbfgs::new()
        .max_step(2.0)
        .value_tolerance(1e-3)
        .max_iterations(60);
    let options = FitOptions::new()
        .maximum_likelihood()
        .starts(Starts::Medians);
    gp.fit_with(x, z, options.optimiser(optimiser))
}
