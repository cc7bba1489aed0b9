//! An experiment in a file.

use std::path::Path;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

use super::grid::{MOST_STRAYS, Stray};
use super::sequence::Sequence;
use super::state::{Experiment, Goal, MOST_PENDING};
use super::trial::Trial;
use crate::error::{Error, Result, check_count};
use crate::save;
use crate::tasks::search::{Limit, Limits, Rounding, Variable};

const FORMAT: &str = "gaussproc experiment";
const VERSION: u64 = 2;

impl Experiment {
    /// Writes all of it to a JSON file, as [`Posterior::save`](crate::Posterior::save) does. Needs
    /// the feature `serde`.
    ///
    /// **Cost:** O(n·d).
    ///
    /// # Errors
    /// If the goals do not suit the trials, or the file cannot be written.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        self.check_goals()?;
        save::save(path.as_ref(), FORMAT, VERSION, self)
    }

    /// Resumes what [`Self::save`] wrote.
    ///
    /// Needs the feature `serde`.
    ///
    /// **Cost:** one [`Self::tell`] for each trial, and [`Self::subject_to`] if there are limits. No model is learnt.
    ///
    /// # Errors
    /// If the file cannot be read, or is damaged or not such a file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        save::load(path.as_ref(), FORMAT, VERSION)
    }
}

/// Writes the contents of a file.
impl Serialize for Experiment {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.check_goals().map_err(ser::Error::custom)?;
        let own = self.clone();
        let saved = Saved {
            variables: own.variables,
            is_maximising: own.goals[0] == Goal::Maximise,
            trials: own.trials,
            pending: own.pending,
            sequence: own.sequence,
            further_goals: own.goals[1..].into(),
            is_exploring: own.is_exploring,
            limits: own.limits.map_or(Vec::new(), |limits| limits.list),
            rounding: Some(own.rounding),
            tests: own.tests,
            strays: own.strays,
        };
        saved.serialize(serializer)
    }
}

/// Reads as [`Experiment::load`] does, with the same checks.
impl<'de> Deserialize<'de> for Experiment {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Saved::deserialize(deserializer)?
            .resume()
            .map_err(de::Error::custom)
    }
}

/// Version 1 has none of the fields that have a default.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename = "Experiment")]
struct Saved {
    variables: Vec<Variable>,
    is_maximising: bool,
    trials: Vec<Trial>,
    pending: Vec<Vec<f64>>,
    sequence: Option<Sequence>,
    #[serde(default)]
    further_goals: Vec<Goal>,
    #[serde(default)]
    is_exploring: bool,
    #[serde(default)]
    limits: Vec<Limit>,
    #[serde(default)]
    rounding: Option<Vec<Rounding>>,
    #[serde(default)]
    tests: usize,
    #[serde(default)]
    strays: Vec<Stray>,
}

impl Saved {
    /// The trials are told again, so that they meet the same checks.
    fn resume(self) -> Result<Experiment> {
        let first = if self.is_maximising {
            Goal::Maximise
        } else {
            Goal::Minimise
        };
        let goals = [first].into_iter().chain(self.further_goals);
        let mut told = Experiment::new(self.variables)?.objectives(goals);
        told.check_goals()?;
        if !self.limits.is_empty() {
            told.limits = Some(Limits::new(self.limits, &mut told.variables)?);
        }
        self.trials
            .into_iter()
            .try_for_each(|trial| told.record(trial))?;
        let rounding = self.rounding.unwrap_or(told.rounding.clone());
        let remedy = "give one for each variable";
        check_count(
            "rounding",
            "entries",
            rounding.len(),
            told.variables.len(),
            remedy,
        )?;
        if self.pending.len() > MOST_PENDING {
            let problem = format!("has {} points", self.pending.len());
            return Err(Error::argument(
                "pending",
                problem,
                format!("keep them to {MOST_PENDING}"),
            ));
        }
        self.pending
            .iter()
            .try_for_each(|point| told.check(point))?;
        let is_known =
            |stray: &Stray| stray.trial < told.trials.len() && stray.earlier <= self.pending.len();
        if self.strays.len() > MOST_STRAYS || !self.strays.iter().all(is_known) {
            return Err(Error::argument(
                "strays",
                "is too long, or names trials or pending points that are not there",
                "leave it empty",
            ));
        }
        Ok(Experiment {
            strays: self.strays,
            is_exploring: self.is_exploring,
            rounding,
            tests: self.tests,
            pending: self.pending,
            sequence: self.sequence,
            ..told
        })
    }
}

/// A trial of version 1 has only its `value`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename = "Trial")]
pub(super) struct SavedTrial {
    point: Vec<f64>,
    value: Option<f64>,
    #[serde(default)]
    values: Vec<f64>,
    constraints: Vec<f64>,
}

impl TryFrom<SavedTrial> for Trial {
    type Error = &'static str;

    fn try_from(mut saved: SavedTrial) -> Result<Self, Self::Error> {
        if saved.values.is_empty() {
            saved.values.extend(saved.value);
        }
        match saved.value == saved.values.first().copied() {
            true => Ok(Self::new(&saved.point, &saved.values, &saved.constraints)),
            false => Err("a trial's `value` is not the first of its `values`"),
        }
    }
}
