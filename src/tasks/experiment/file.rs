//! An experiment in a file.

use std::path::Path;

use serde::{Deserialize, Deserializer, de};

use super::proposal::Sequence;
use super::state::{Experiment, MOST_PENDING};
use super::trial::Trial;
use crate::error::{Error, Result};
use crate::save;
use crate::tasks::search::Variable;

const FORMAT: &str = "gaussproc experiment";
const VERSION: u64 = 1;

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
    is_maximising: bool,
    trials: Vec<Trial>,
    pending: Vec<Vec<f64>>,
    sequence: Option<Sequence>,
}

impl Saved {
    /// The trials are told again, so that they meet the same checks.
    fn resume(self) -> Result<Experiment> {
        let mut told = Experiment::new(self.variables)?;
        self.trials
            .into_iter()
            .try_for_each(|trial| told.record(trial))?;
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
            is_maximising: self.is_maximising,
            pending: self.pending,
            sequence: self.sequence,
            ..told
        })
    }
}
