//! The process of anything that an experiment measures, for targets with a deviation of about 1.

use ndarray::{Array1, Array2};

use crate::error::Result;
use crate::kernel::{Categories, Constant, Matern52, Noise, Product, Term};
use crate::tasks::fitting;
use crate::tasks::search::Variable;
use crate::{FitOptions, GaussianProcess, Likelihood, Param, Posterior};

/// The [`signal`] under priors that suit a search for an optimum, with noise of about this variance.
pub(super) fn process(variables: &[Variable], noise: Param) -> GaussianProcess {
    with_noise(
        signal(variables, Param::about(1.0, 1.0), length(variables)),
        noise,
        0.0,
    )
}

/// The prior of a length where the readings may say little of it.
pub(super) fn length(variables: &[Variable]) -> Param {
    let numbers = variables.iter().filter(|own| !own.is_category()).count();
    Param::about(usual_length(numbers), 1.0)
}

/// Its median among so many `variables`.
pub(super) fn usual_length(variables: usize) -> f64 {
    0.25 * (variables as f64).sqrt()
}

/// A classifier whose log odds are a [`signal`].
pub(super) fn classifier(
    variables: &[Variable],
    variance: Param,
    length: Param,
) -> GaussianProcess {
    GaussianProcess::new(signal(variables, variance, length)).with_likelihood(Likelihood::Bernoulli)
}

/// A Matérn 5/2 in the numbers, times a correlation among the labels of each category.
pub(super) fn signal(variables: &[Variable], variance: Param, length: Param) -> Product {
    let (categories, numbers): (Vec<_>, Vec<_>) =
        (0..variables.len()).partition(|&c| variables[c].is_category());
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
    Product::new(factors)
}

/// A `signal` and `noise` with at `least` this variance.
pub(super) fn with_noise(signal: Product, noise: Param, least: f64) -> GaussianProcess {
    let noise = noise.bounds(least.clamp(1e-10, 1.0), 10.0);
    GaussianProcess::new(signal + Noise::new().variance(noise))
}

/// The most probable model of `z` under its own priors, with no widening.
pub(super) fn fit(gp: &GaussianProcess, x: &Array2<f64>, z: &Array1<f64>) -> Result<Posterior> {
    gp.fit_with(x, z, one_run().maximum_likelihood())
}

pub(super) fn one_run() -> FitOptions<'static> {
    fitting::one_run(1e-3, 60)
}

/// The process `gp` with the values of a `fitted` posterior.
pub(super) fn like(gp: &GaussianProcess, fitted: &Posterior) -> GaussianProcess {
    gp.clone().with_values(fitted.parameters())
}

/// A `fit`, or none if it failed for numerical reasons.
pub(super) fn settled<T>(fit: Result<T>) -> Result<Option<T>> {
    match fit {
        Err(error) if error.is_numerical() => Ok(None),
        _ => fit.map(Some),
    }
}
