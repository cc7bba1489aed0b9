//! The choices that `sample_hyperparameters_with` takes.

use std::fmt;
use std::ops::ControlFlow;

use crate::error::{Error, Result};
use crate::model::Model;

pub(super) type Observer<'a> = Box<dyn FnMut(&SamplingStep) -> ControlFlow<()> + Send + 'a>;

/// One iteration of one chain, as an observer sees it.
///
/// Needs the feature `mcmc`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct SamplingStep {
    /// The chain, counted from 0.
    pub chain: usize,
    /// The iteration within that chain, counted from 0 at the start of its warm-up.
    pub iteration: usize,
    /// The iterations of the whole run, over all chains and with warm-up.
    pub total: usize,
    /// Whether it only tunes the sampler, so that its draw is dropped.
    pub is_warm_up: bool,
    /// Whether its trajectory diverged.
    pub is_divergent: bool,
    /// How often it evaluated the objective and its gradient.
    pub evaluations: usize,
}

/// The counts, target acceptance and observer of
/// [`sample_hyperparameters_with`](crate::GaussianProcess::sample_hyperparameters_with).
///
/// Needs the feature `mcmc`.
///
/// ```
/// let options = gaussproc::SamplingOptions::new().chains(2).draws(2000).target_acceptance(0.9);
/// ```
///
/// # Calls by task
///
/// | To | Call |
/// |---|---|
/// | Start from the defaults | [`new`](Self::new) |
/// | Set the length of the run | [`chains`](Self::chains), [`warm_up`](Self::warm_up), [`draws`](Self::draws) |
/// | Make divergences rarer | [`target_acceptance`](Self::target_acceptance) |
/// | Watch the run, or end it early | [`observer`](Self::observer) |
#[derive(Default)]
pub struct SamplingOptions<'a> {
    pub(super) settings: ChainSettings,
    pub(super) observer: Option<Observer<'a>>,
}

impl<'a> SamplingOptions<'a> {
    /// 4 chains, each with 150 iterations of warm-up and 750 draws, and a target acceptance of
    /// 0.8.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the number of chains, from 1 to 1,000.
    #[must_use]
    pub fn chains(mut self, chains: usize) -> Self {
        self.settings.chains = chains;
        self
    }

    /// Sets the iterations that each chain spends on tuning, from 20 to a million.
    #[must_use]
    pub fn warm_up(mut self, iterations: usize) -> Self {
        self.settings.warm_up = iterations;
        self
    }

    /// Sets the draws that each chain keeps, from 1 to a million.
    #[must_use]
    pub fn draws(mut self, draws: usize) -> Self {
        self.settings.draws = draws;
        self
    }

    /// Sets the mean acceptance probability that warm-up tunes the step size for, above 0 and
    /// below 1. A higher one gives shorter steps, which cost more and diverge less.
    #[must_use]
    pub fn target_acceptance(mut self, probability: f64) -> Self {
        self.settings.target_acceptance = probability;
        self
    }

    /// Shows `observer` every iteration, one at a time and each chain's in order. If it breaks,
    /// the run ends with the draws that it has seen.
    ///
    /// It runs on the thread of any chain, and may use rayon. The other chains do not wait for it.
    #[must_use]
    pub fn observer(
        mut self,
        observer: impl FnMut(&SamplingStep) -> ControlFlow<()> + Send + 'a,
    ) -> Self {
        self.observer = Some(Box::new(observer));
        self
    }
}

impl fmt::Debug for SamplingOptions<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("SamplingOptions")
            .field("settings", &self.settings)
            .finish_non_exhaustive()
    }
}

#[derive(Debug, Clone, Copy)]
pub(super) struct ChainSettings {
    pub(super) chains: usize,
    pub(super) warm_up: usize,
    pub(super) draws: usize,
    pub(super) target_acceptance: f64,
}

impl Default for ChainSettings {
    /// With fewer draws, chance alone too often lifts the R-hat of well-mixed chains over 1.01.
    fn default() -> Self {
        Self {
            chains: 4,
            warm_up: 150,
            draws: 750,
            target_acceptance: 0.8,
        }
    }
}

impl ChainSettings {
    pub(super) fn check(self, model: &Model) -> Result<()> {
        for (name, count, least, most) in [
            ("chains", self.chains, 1, 1000),
            ("warm_up", self.warm_up, 20, 1_000_000),
            ("draws", self.draws, 1, 1_000_000),
        ] {
            if !(least..=most).contains(&count) {
                let remedy = format!("give a count from {least} to {most}");
                return Err(Error::argument(name, format!("is {count}"), remedy));
            }
        }
        let acceptance = self.target_acceptance;
        if !(acceptance > 0.0 && acceptance < 1.0) {
            let problem = format!("is {acceptance}");
            let remedy = "give a value above 0 and below 1";
            return Err(Error::argument("target_acceptance", problem, remedy));
        }
        // Each draw is held as `theta` and in the user's units.
        let draws = self.chains * self.draws;
        let shape = (draws, 2 * model.parameters.len());
        let what = || format!("keeping {draws} draws");
        let limit = model.settings.memory_limit;
        limit.check(shape, what, "ask for fewer chains or draws")
    }
}
