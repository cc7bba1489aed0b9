//! An experiment in a file.

use super::{Experiment, Sequence, Trial, Variable};
use crate::error::{Error, Result};

impl Experiment {
    /// Writes all of it to a JSON file, as [`Posterior::save`](crate::Posterior::save) does. Needs
    /// the feature `serde`.
    ///
    /// # Errors
    /// If the file cannot be written.
    pub fn save(&self, path: impl AsRef<std::path::Path>) -> Result<()> {
        crate::save::save(path.as_ref(), "gaussproc experiment", self)
    }

    /// Resumes what [`Self::save`] wrote.
    ///
    /// # Errors
    /// If the file cannot be read, or is not such a file.
    pub fn load(path: impl AsRef<std::path::Path>) -> Result<Self> {
        crate::save::load(path.as_ref(), "gaussproc experiment")
    }
}

/// A saved experiment, which is told again so that it meets the same checks.
#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Saved {
    variables: Vec<Variable>,
    is_maximising: bool,
    trials: Vec<Trial>,
    pending: Vec<Vec<f64>>,
    sequence: Option<Sequence>,
}

impl TryFrom<Saved> for Experiment {
    type Error = Error;

    fn try_from(
        Saved {
            variables,
            is_maximising,
            trials,
            pending,
            sequence,
        }: Saved,
    ) -> Result<Self> {
        let mut told = Self::new(variables)?;
        trials
            .into_iter()
            .try_for_each(|trial| told.record(trial))?;
        pending.iter().try_for_each(|point| told.check(point))?;
        Ok(Self {
            is_maximising,
            pending,
            sequence,
            ..told
        })
    }
}
