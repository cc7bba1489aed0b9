//! An experiment: what it has asked, and what it has been told.

use rand::rngs::StdRng;
use rand::{Rng, RngExt, SeedableRng};

use super::proposal::{self, Sequence};
use super::surrogate::{Results, Surrogate};
use super::trial::{self, Trial};
use crate::error::{Error, Result, check_count};
use crate::tasks::search::{Place, Region, Variable};

const MOST_VARIABLES: usize = sobol_burley::NUM_DIMENSIONS as usize;

/// The most points that may be pending.
pub(super) const MOST_PENDING: usize = 2000;

/// The fewest values that are worth a model.
const FEWEST_VALUES: usize = 3;

/// Finds the settings that minimise something costly, in few trials. Ask for points, try them, and
/// tell it the results.
///
/// ```
/// use gaussproc::rand::{SeedableRng, rngs::StdRng};
/// use gaussproc::{Experiment, Variable};
///
/// let loss = |x: &[f64]| (x[0].log10() + 3.0).powi(2) + (x[1] - 5.0).powi(2) / 9.0 + x[2];
/// let rate = Variable::log(1e-5, 1.0).named("rate");
/// let mut experiment = Experiment::new([rate, Variable::integer(1, 12), Variable::category(3)])?;
/// let mut rng = StdRng::seed_from_u64(0);
/// for _ in 0..12 {
///     for point in experiment.ask(3, &mut rng)? {
///         experiment.tell(&point, loss(&point))?;
///     }
/// }
/// assert!(loss(&experiment.best()?.point) < 0.1);
/// # Ok::<(), gaussproc::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Experiment {
    pub(super) variables: Vec<Variable>,
    pub(super) is_maximising: bool,
    pub(super) trials: Vec<Trial>,
    pub(super) pending: Vec<Vec<f64>>,
    /// None until the first `ask` draws its seed.
    pub(super) sequence: Option<Sequence>,
}

impl Experiment {
    /// An experiment over these `variables`, with nothing tried yet.
    ///
    /// # Errors
    /// If there are none or over 256, or a range is empty, reversed or not finite.
    pub fn new(variables: impl IntoIterator<Item = Variable>) -> Result<Self> {
        let variables = Vec::from_iter(variables.into_iter().take(MOST_VARIABLES + 1));
        if !(1..=MOST_VARIABLES).contains(&variables.len()) {
            return Err(Error::argument(
                "variables",
                format!("has {}", variables.len()),
                format!("give from 1 to {MOST_VARIABLES}"),
            ));
        }
        for (index, variable) in variables.iter().enumerate() {
            variable.check(index)?;
        }
        Ok(Self {
            variables,
            is_maximising: false,
            trials: Vec::new(),
            pending: Vec::new(),
            sequence: None,
        })
    }

    /// Seeks the greatest value instead.
    #[must_use]
    pub fn maximising(self) -> Self {
        Self {
            is_maximising: true,
            ..self
        }
    }

    /// The points that are spread evenly before the model chooses any.
    fn early(&self) -> usize {
        (8 + 2 * self.variables.len()).min(50)
    }

    pub(super) fn surrogate(&self) -> Result<Surrogate> {
        Surrogate::new(&Results {
            variables: &self.variables,
            trials: &self.trials,
            is_maximising: self.is_maximising,
            early: self.early(),
        })
    }

    /// `count` different points to try next, or fewer if a finite space has no more. They are
    /// pending until they are told or withdrawn, and later points allow for them. The same results
    /// and state of `rng` give the same points.
    ///
    /// No point is proposed again, unless you have told two different values at one point, which
    /// shows that repeats can teach.
    ///
    /// # Errors
    /// If every point of a finite space is tried or pending, or over 2,000 would be pending.
    pub fn ask(&mut self, count: usize, rng: &mut (impl Rng + ?Sized)) -> Result<Vec<Vec<f64>>> {
        if count > MOST_PENDING.saturating_sub(self.pending.len()) {
            return Err(Error::argument(
                "count",
                format!("is {count}, with {} points pending", self.pending.len()),
                format!("keep them to {MOST_PENDING} together"),
            ));
        }
        let mut rng = StdRng::from_rng(rng);
        let mut sequence = self.sequence.unwrap_or(Sequence::new(rng.random()));
        let points = self.propose(count, &mut sequence, &mut rng)?;
        if points.is_empty() && count > 0 {
            return Err(Error::unsupported(
                "the space is used up: every point is tried or pending",
                "take the `best`, or widen the variables",
            ));
        }
        self.pending.extend(points.iter().cloned());
        self.sequence = Some(sequence);
        Ok(points)
    }

    fn propose(
        &self,
        count: usize,
        sequence: &mut Sequence,
        rng: &mut StdRng,
    ) -> Result<Vec<Vec<f64>>> {
        let mut region = self.free_region();
        let spread = self
            .early()
            .saturating_sub(self.trials.len() + self.pending.len());
        let values = self.trials.iter().filter_map(|trial| trial.value).count();
        let is_modelled = count > spread && values >= FEWEST_VALUES;
        let mut surrogate = is_modelled.then(|| self.surrogate()).transpose()?;
        let mut unbelieved: Vec<Place> = self
            .pending
            .iter()
            .map(|point| region.place(point))
            .collect();
        let mut points = Vec::new();
        while points.len() < count {
            let choice = match &mut surrogate {
                Some(surrogate) if points.len() >= spread => {
                    unbelieved
                        .drain(..)
                        .try_for_each(|place| surrogate.believe(&place))?;
                    proposal::most_promising(surrogate, &region, rng)?
                }
                _ => {
                    let place = region.quantile(&sequence.advance(self.variables.len()));
                    region.is_free(&place).then_some(place)
                }
            };
            let Some(place) = choice.or_else(|| proposal::least_explored(&region, rng)) else {
                break;
            };
            points.push(region.point(&place));
            unbelieved.push(region.snapped(&place));
            region.take(place);
        }
        Ok(points)
    }

    /// The space, without the points that are pending or that a repeat would say nothing new about.
    fn free_region(&self) -> Region<'_> {
        let is_noisy = trial::are_noisy(&self.trials);
        let spent = self
            .trials
            .iter()
            .filter(|trial| !is_noisy || trial.value.is_none());
        let mut region = Region::new(&self.variables);
        for point in spent.map(|trial| &trial.point).chain(&self.pending) {
            region.take(region.place(point));
        }
        region
    }

    /// Records the `value` at `point`, which need not have been asked for.
    ///
    /// # Errors
    /// If the point is outside the space, the value is not finite, or other trials had constraints.
    pub fn tell(&mut self, point: &[f64], value: f64) -> Result<()> {
        self.tell_constrained(point, value, &[])
    }

    /// The same with `constraints`. A point is feasible where all are at most 0.
    ///
    /// # Errors
    /// Also if a constraint is not finite, or other trials had another number of them.
    pub fn tell_constrained(
        &mut self,
        point: &[f64],
        value: f64,
        constraints: &[f64],
    ) -> Result<()> {
        self.record(Trial {
            point: point.into(),
            value: Some(value),
            constraints: constraints.into(),
        })
    }

    /// Records that the run at `point` gave no value. Later points keep away from it.
    ///
    /// # Errors
    /// If the point is outside the space.
    pub fn tell_failed(&mut self, point: &[f64]) -> Result<()> {
        self.record(Trial {
            point: point.into(),
            value: None,
            constraints: Vec::new(),
        })
    }

    /// Forgets a pending `point` that will not be tried.
    ///
    /// # Errors
    /// If it is not pending.
    pub fn withdraw(&mut self, point: &[f64]) -> Result<()> {
        self.check(point)?;
        match self.settle(point) {
            Some(_) => Ok(()),
            None => Err(Error::argument(
                "point",
                "is not pending",
                "pass one of `pending()`",
            )),
        }
    }

    pub(super) fn check(&self, point: &[f64]) -> Result<()> {
        let remedy = "give one for each variable";
        check_count("point", "values", point.len(), self.variables.len(), remedy)?;
        (self.variables.iter().enumerate())
            .try_for_each(|(index, variable)| variable.check_value(index, point[index]))
    }

    pub(super) fn record(&mut self, trial: Trial) -> Result<()> {
        self.check(&trial.point)?;
        trial.check_result(&self.trials)?;
        self.settle(&trial.point);
        self.trials.push(trial);
        Ok(())
    }

    /// Removes and returns the pending point that `point` stands for, if there is one.
    fn settle(&mut self, point: &[f64]) -> Option<Vec<f64>> {
        let region = Region::new(&self.variables);
        let place = region.place(point);
        let is_same = |pending: &Vec<f64>| region.is_same(&region.place(pending), &place);
        let found = self.pending.iter().position(is_same)?;
        Some(self.pending.remove(found))
    }

    /// Every trial, in the order that they were told.
    pub fn history(&self) -> &[Trial] {
        &self.trials
    }

    /// The points that were asked for and not yet told.
    pub fn pending(&self) -> &[Vec<f64>] {
        &self.pending
    }
}
