//! An experiment in a file.

use std::path::Path;

use serde::{Deserialize, Deserializer, de};

use super::sequence::Sequence;
use super::state::{Experiment, Goal, MOST_PENDING};
use super::trial::Trial;
use crate::error::{Error, Result, check_count, check_values};
use crate::save;
use crate::tasks::search::{Limit, Variable};

const FORMAT: &str = "gaussproc experiment";
const VERSION: u64 = 2;

impl Experiment {
    /// Writes all of it to a JSON file, as [`Posterior::save`](crate::Posterior::save) does. Needs
    /// the feature `serde`.
    ///
    /// # Errors
    /// If the file cannot be written.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        save::save(path.as_ref(), FORMAT, VERSION, self)
    }

    /// Resumes what [`Self::save`] wrote.
    ///
    /// # Errors
    /// If the file cannot be read, or is damaged or not such a file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        save::load(path.as_ref(), FORMAT, VERSION)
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

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename = "Experiment")]
struct Saved {
    variables: Vec<Variable>,
    /// Version 1 has this, in place of the next four.
    is_maximising: Option<bool>,
    goals: Option<Vec<Goal>>,
    #[serde(default)]
    is_exploring: bool,
    #[serde(default)]
    limits: Vec<Limit>,
    rounding: Option<Vec<f64>>,
    trials: Vec<Trial>,
    pending: Vec<Vec<f64>>,
    sequence: Option<Sequence>,
}

impl Saved {
    /// The trials are told again, so that they meet the same checks.
    fn resume(self) -> Result<Experiment> {
        let goals = match (self.goals, self.is_maximising) {
            (Some(goals), None) => goals,
            (None, Some(true)) => vec![Goal::Maximise],
            (None, Some(false)) => vec![Goal::Minimise],
            _ => {
                return Err(Error::argument(
                    "goals",
                    "is not given once",
                    "restore the file",
                ));
            }
        };
        let mut told = Experiment::new(self.variables)?.objectives(goals);
        told.check_goals()?;
        for limit in self.limits {
            told = told.subject_to(&limit.coefficients, limit.lower, limit.upper)?;
        }
        for Trial {
            point,
            value,
            values,
            constraints,
        } in self.trials
        {
            let values = if values.is_empty() {
                Vec::from_iter(value)
            } else {
                values
            };
            if value != values.first().copied() {
                return Err(Error::argument(
                    "value",
                    "is not the first of `values`",
                    "restore the file",
                ));
            }
            match value {
                Some(_) => told.tell_values(&point, &values, &constraints)?,
                None => told.record(Trial::new(&point, &[], &constraints))?,
            }
        }
        let rounding = self.rounding.unwrap_or(told.rounding.clone());
        let remedy = "give a share for each variable";
        check_count(
            "rounding",
            "values",
            rounding.len(),
            told.rounding.len(),
            remedy,
        )?;
        check_values(
            "rounding",
            &rounding,
            |share| (0.0..1.0).contains(&share),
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
        Ok(Experiment {
            is_exploring: self.is_exploring,
            rounding,
            pending: self.pending,
            sequence: self.sequence,
            ..told
        })
    }
}
