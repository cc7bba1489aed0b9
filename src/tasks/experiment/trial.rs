//! What an experiment is told.

use crate::error::{Error, Result, check_count, check_values};

/// A point that was tried, and its result.
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(try_from = "super::file::SavedTrial")
)]
#[non_exhaustive]
pub struct Trial {
    /// The value of each variable.
    pub point: Vec<f64>,
    /// The value of the first objective, or none if the run failed.
    pub value: Option<f64>,
    /// The value of each objective. It is empty if the run failed.
    pub values: Vec<f64>,
    /// Each constraint's value, if the run did not fail.
    pub constraints: Vec<f64>,
}

impl Trial {
    pub(super) fn new(point: &[f64], values: &[f64], constraints: &[f64]) -> Self {
        Self {
            point: point.into(),
            value: values.first().copied(),
            values: values.into(),
            constraints: constraints.into(),
        }
    }

    /// Whether it gave a value, with every constraint at most 0.
    pub fn is_feasible(&self) -> bool {
        self.value.is_some() && self.constraints.iter().all(|&margin| margin <= 0.0)
    }

    /// Checks that its result is finite, and of the same shape as those of the `earlier` trials.
    pub(super) fn check_result(&self, earlier: &[Self]) -> Result<()> {
        let count = self.constraints.len();
        if self.value.is_none() {
            return check_count(
                "constraints",
                "values",
                count,
                0,
                "give a failed trial none",
            );
        }
        let remedy = "give a finite value, or use `tell_failed`";
        if let Some(value) = self.values.iter().find(|value| !value.is_finite()) {
            return Err(Error::argument("value", format!("is {value:?}"), remedy));
        }
        check_values("constraints", &self.constraints, f64::is_finite, remedy)?;
        let last = earlier.iter().rfind(|trial| trial.value.is_some());
        let expected = last.map_or(count, |trial| trial.constraints.len());
        check_count(
            "constraints",
            "values",
            count,
            expected,
            "give every trial the same constraints",
        )
    }
}
