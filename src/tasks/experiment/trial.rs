//! What an experiment is told.

use crate::error::{Error, Result, check_count, check_values};

/// A point that was tried, and its result.
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(deny_unknown_fields)
)]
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

    /// Checks that its result is finite, and of the same shape as those of the `earlier` trials.
    pub(super) fn check_result(&self, earlier: &[Self]) -> Result<()> {
        let count = self.constraints.len();
        let Some(value) = self.value else {
            return check_count(
                "constraints",
                "values",
                count,
                0,
                "give a failed trial none",
            );
        };
        let remedy = "give a finite value, or use `tell_failed`";
        if !value.is_finite() {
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

/// Whether two of the `trials` gave different values at one point, which shows that repeats can teach.
pub(super) fn are_noisy(trials: &[Trial]) -> bool {
    let differ = |a: &Trial, b: &Trial| {
        a.point == b.point && a.value.zip(b.value).is_some_and(|(a, b)| a != b)
    };
    (0..trials.len()).any(|k| {
        trials[..k]
            .iter()
            .any(|earlier| differ(earlier, &trials[k]))
    })
}
