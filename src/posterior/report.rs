//! How a fit went, as plain data.

use std::fmt;

use crate::optim::Stop;
use crate::parameter::Parameters;

/// A smaller factor would print as 1.00.
pub(super) const NOTABLE_WIDENING: f64 = 1.005;

/// What [`GaussianProcess::fit`](crate::GaussianProcess::fit) did and found. The library never
/// prints, so look here for anything that another would warn about.
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct FitReport {
    /// Why the run that found the result stopped.
    pub stop: Stop,
    /// The evaluations of the likelihood in all, screening included.
    pub evaluations: usize,
    /// The parameters that ended on a bound. That is no fault: noise falls to its floor on exact
    /// data, and the length scale of an irrelevant column rises to its ceiling.
    pub active_bounds: Vec<String>,
    /// As [`Posterior::jitter`](crate::Posterior::jitter).
    pub jitter: f64,
    /// Whether the likelihood beats that of pure noise around the mean by no more than a kernel
    /// with so many parameters gains by chance.
    pub no_better_than_noise: bool,
    /// The parameters that the data leave open: those that hardly change the likelihood, and the
    /// lengths, periods and shapes of a term that does no better than chance.
    pub undetermined: Vec<String>,
    /// The factor by which predictions raise the learnt variances, to allow for having learnt them
    /// from few rows. [`Posterior::parameters`](crate::Posterior::parameters) lists it too.
    pub widening: f64,
    /// Whether the likelihood, here and in the posterior, is only a lower bound on the exact one,
    /// as it is with [`Solver::sparse`](crate::Solver::sparse) or a likelihood that is not normal.
    pub lower_bound: bool,
    /// The names of the free parameters, in the order of [`FitStep::values`].
    pub names: Vec<String>,
    /// Every step of every run, in order.
    pub history: Vec<FitStep>,
}

impl FitReport {
    /// That of a fit which has learnt nothing about these `parameters`.
    pub(crate) fn new(parameters: &Parameters) -> Self {
        Self {
            stop: Stop::Converged,
            evaluations: 0,
            active_bounds: Vec::new(),
            jitter: 0.0,
            no_better_than_noise: true,
            undetermined: Vec::new(),
            widening: 1.0,
            lower_bound: false,
            names: parameters.free_names(),
            history: Vec::new(),
        }
    }
}

/// One step of an optimiser during a fit.
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct FitStep {
    /// Which run of the optimiser this is, from 0. Each run has its own start.
    pub run: usize,
    /// The steps taken so far in this run.
    pub iteration: usize,
    /// The evaluations of the likelihood so far in the whole fit.
    pub evaluations: usize,
    /// The rows of data in use. Early runs on large data use a subset.
    pub rows: usize,
    /// What the search maximises on those rows: the log marginal likelihood, with a mean's
    /// coefficients integrated out, plus the log density of the priors.
    pub objective: f64,
    /// The free parameters, in the user's units.
    pub values: Vec<f64>,
}

impl fmt::Display for FitReport {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} after {} evaluations", self.stop, self.evaluations)?;
        if self.no_better_than_noise {
            f.write_str("; no better than noise")?;
        }
        if !self.active_bounds.is_empty() {
            write!(f, "; on a bound: {}", self.active_bounds.join(", "))?;
        }
        if !self.undetermined.is_empty() {
            write!(f, "; undetermined: {}", self.undetermined.join(", "))?;
        }
        if self.widening >= NOTABLE_WIDENING {
            write!(f, "; variances widened {:.2} times", self.widening)?;
        }
        if self.lower_bound {
            f.write_str("; the likelihood is a lower bound")?;
        }
        Ok(())
    }
}
