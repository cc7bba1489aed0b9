//! The choices that `sample_hyperparameters_with` takes.

use std::fmt;
use std::ops::ControlFlow;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::model::Model;
use crate::{Error, Result};

type Observer<'a> = Box<dyn FnMut(&SamplingStep) -> ControlFlow<()> + Send + 'a>;

/// One iteration of one chain, as an observer sees it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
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

/// The counts and observer of
/// [`sample_hyperparameters_with`](crate::GaussianProcess::sample_hyperparameters_with).
#[derive(Default)]
pub struct SamplingOptions<'a> {
    pub(super) counts: Counts,
    pub(super) observer: Option<Observer<'a>>,
}

impl<'a> SamplingOptions<'a> {
    /// 4 chains, each with 150 iterations of warm-up and 750 draws.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the number of chains, from 1 to 1,000.
    #[must_use]
    pub fn chains(mut self, chains: usize) -> Self {
        self.counts.chains = chains;
        self
    }

    /// Sets the iterations that each chain spends on tuning, from 20 to a million.
    #[must_use]
    pub fn warm_up(mut self, iterations: usize) -> Self {
        self.counts.warm_up = iterations;
        self
    }

    /// Sets the draws that each chain keeps, from 1 to a million.
    #[must_use]
    pub fn draws(mut self, draws: usize) -> Self {
        self.counts.draws = draws;
        self
    }

    /// Shows `observer` every iteration, one at a time, on the thread of its chain. If it breaks,
    /// the run ends with the draws so far.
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
            .field("counts", &self.counts)
            .finish_non_exhaustive()
    }
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Counts {
    pub(super) chains: usize,
    pub(super) warm_up: usize,
    pub(super) draws: usize,
}

impl Default for Counts {
    /// With fewer draws, chance alone too often lifts the R-hat of well-mixed chains over 1.01.
    fn default() -> Self {
        Self {
            chains: 4,
            warm_up: 150,
            draws: 750,
        }
    }
}

impl Counts {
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
        // Each draw is held as `theta` and in the user's units.
        let draws = self.chains * self.draws;
        let shape = (draws, 2 * model.parameters.len());
        let what = || format!("keeping {draws} draws");
        let limit = model.settings.memory_limit;
        limit.check(shape, what, "ask for fewer chains or draws")
    }
}

/// The observer, shared by all chains.
pub(super) struct Watch<'a> {
    observer: Option<Mutex<Observer<'a>>>,
    is_stopped: AtomicBool,
}

impl<'a> Watch<'a> {
    pub(super) fn new(observer: Option<Observer<'a>>) -> Self {
        Self {
            observer: observer.map(Mutex::new),
            is_stopped: AtomicBool::new(false),
        }
    }

    pub(super) fn show(&self, step: &SamplingStep) {
        let Some(observer) = &self.observer else {
            return;
        };
        // An observer that has panicked on another thread stops this chain too.
        let mut observer = observer.lock();
        if self.is_stopped() || !observer.as_mut().is_ok_and(|see| see(step).is_continue()) {
            self.is_stopped.store(true, Ordering::Relaxed);
        }
    }

    pub(super) fn is_stopped(&self) -> bool {
        self.is_stopped.load(Ordering::Relaxed)
    }
}
