//! Ask and tell: tuning something that is costly to try.
//!
//! `scores` puts values on a workable scale, `surrogate` models them, and `proposal` chooses among
//! the points of the `variable`s.

#[cfg(feature = "serde")]
mod file;
mod findings;
mod proposal;
mod scores;
mod surrogate;
mod variable;

use rand::rngs::StdRng;
use rand::{Rng, RngExt, SeedableRng};

use crate::error::{Error, Result, check_count, check_values};
use proposal::Region;
use surrogate::Surrogate;

pub use findings::Best;
pub use variable::Variable;

const MOST_VARIABLES: usize = sobol_burley::NUM_DIMENSIONS as usize;

/// The most points that may be pending.
const MOST_PENDING: usize = 2000;

/// The scrambling of the space-filling start, and how many of its points have been used.
type Sequence = (u32, u32);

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
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(try_from = "file::Saved")
)]
pub struct Experiment {
    variables: Vec<Variable>,
    is_maximising: bool,
    trials: Vec<Trial>,
    pending: Vec<Vec<f64>>,
    sequence: Option<Sequence>,
}

/// A point that was tried, and its result.
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Trial {
    /// The value of each variable.
    pub point: Vec<f64>,
    /// None if the run failed.
    pub value: Option<f64>,
    /// Each constraint's value, if the run did not fail.
    pub constraints: Vec<f64>,
}

impl Trial {
    /// Whether it gave a value, with every constraint at most 0.
    pub fn is_feasible(&self) -> bool {
        self.value.is_some() && self.constraints.iter().all(|&margin| margin <= 0.0)
    }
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
        variables
            .iter()
            .enumerate()
            .try_for_each(|(place, variable)| variable.check(place))?;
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
    fn start(&self) -> usize {
        (8 + 2 * self.variables.len()).min(50)
    }

    fn place(&self, point: &[f64]) -> Vec<f64> {
        self.variables
            .iter()
            .zip(point)
            .map(|(variable, &value)| variable.coordinate(value))
            .collect()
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
        let (points, sequence) = self.propose(count, &mut StdRng::from_rng(rng))?;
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

    fn propose(&self, count: usize, rng: &mut StdRng) -> Result<(Vec<Vec<f64>>, Sequence)> {
        let differ = |a: &Trial, b: &Trial| {
            a.point == b.point && a.value.zip(b.value).is_some_and(|(a, b)| a != b)
        };
        let is_noisy = self
            .trials
            .iter()
            .enumerate()
            .any(|(k, a)| self.trials[..k].iter().any(|b| differ(a, b)));
        let spent = self
            .trials
            .iter()
            .filter(|trial| !is_noisy || trial.value.is_none())
            .map(|trial| &trial.point);
        let mut region = Region {
            variables: &self.variables,
            taken: spent
                .chain(&self.pending)
                .map(|point| self.place(point))
                .collect(),
        };
        let (seed, mut index) = self.sequence.unwrap_or((rng.random(), 0));
        let known = self.trials.len() + self.pending.len();
        let can_model = known + count > self.start()
            && self
                .trials
                .iter()
                .filter(|trial| trial.value.is_some())
                .count()
                > 2;
        let mut surrogate = can_model.then(|| Surrogate::new(self)).transpose()?;
        let mut points = Vec::<Vec<f64>>::new();
        let mut believed = 0;
        while points.len() < count {
            let place = match surrogate
                .as_mut()
                .filter(|_| known + points.len() >= self.start())
            {
                Some(surrogate) => {
                    self.pending
                        .iter()
                        .chain(&points)
                        .skip(believed)
                        .try_for_each(|point| surrogate.believe(&self.place(point)))?;
                    believed = self.pending.len() + points.len();
                    region.most_promising(surrogate, rng)?
                }
                None => {
                    let share = |c: usize| {
                        f64::from(sobol_burley::sample(index % (1 << 16), c as u32, seed))
                    };
                    let place = Vec::from_iter(
                        self.variables
                            .iter()
                            .enumerate()
                            .map(|(c, variable)| variable.quantile(share(c))),
                    );
                    index = index.wrapping_add(1);
                    Some(place).filter(|place| region.is_free(place))
                }
            };
            let Some(place) = place.or_else(|| region.farthest(rng)) else {
                break;
            };
            points.push(
                self.variables
                    .iter()
                    .zip(&place)
                    .map(|(variable, &u)| variable.value(u))
                    .collect(),
            );
            region.taken.push(place);
        }
        Ok((points, (seed, index)))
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
        self.settle(point)
            .ok_or_else(|| Error::argument("point", "is not pending", "pass one of `pending()`"))
    }

    fn check(&self, point: &[f64]) -> Result<()> {
        check_count(
            "point",
            "values",
            point.len(),
            self.variables.len(),
            "give one for each variable",
        )?;
        self.variables
            .iter()
            .zip(point)
            .enumerate()
            .try_for_each(|(place, (variable, &value))| variable.check_value(place, value))
    }

    fn record(&mut self, trial: Trial) -> Result<()> {
        self.check(&trial.point)?;
        if let Some(value) = trial.value {
            if !value.is_finite() {
                return Err(Error::argument(
                    "value",
                    format!("is {value:?}"),
                    "give a finite value, or use `tell_failed`",
                ));
            }
            check_values(
                "constraints",
                &trial.constraints,
                f64::is_finite,
                "give a finite value, or use `tell_failed`",
            )?;
            let earlier = self
                .trials
                .iter()
                .find(|earlier| earlier.value.is_some())
                .unwrap_or(&trial);
            check_count(
                "constraints",
                "values",
                trial.constraints.len(),
                earlier.constraints.len(),
                "give every trial the same constraints",
            )?;
        }
        self.settle(&trial.point);
        self.trials.push(trial);
        Ok(())
    }

    /// Removes the pending point that `point` stands for, if there is one.
    fn settle(&mut self, point: &[f64]) -> Option<()> {
        let region = Region {
            variables: &self.variables,
            taken: Vec::new(),
        };
        let place = self.place(point);
        let found = self
            .pending
            .iter()
            .position(|pending| region.is_same(&self.place(pending), &place))?;
        self.pending.remove(found);
        Some(())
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
