//! The model of where runs fail.

use ndarray::{Array1, Array2, Axis};

use super::process::{self, process};
use super::readings::{MOST_OUTCOMES, outcomes_sampled};
use crate::error::Result;
use crate::numeric::slices;
use crate::tasks::search::Variable;
use crate::{Param, Posterior};

#[derive(Clone)]
pub(super) struct Failure {
    /// Of 1 for a failure and −1 for a success. Runs that die by chance are its noise.
    pub(super) posterior: Posterior,
    /// The value of that past which a place is unsafe. It is 0, unless most runs die even where others succeed.
    pub(super) limit: f64,
    /// The unsafe places at which runs have failed, as rows.
    pub(super) lost: Array2<f64>,
}

impl Failure {
    /// That of the runs at the places `x`, if any has failed.
    pub(super) fn learn(
        variables: &[Variable],
        x: &Array2<f64>,
        has_failed: &[bool],
    ) -> Result<Option<Self>> {
        let (failures, successes): (Vec<_>, Vec<_>) =
            (0..x.nrows()).partition(|&row| has_failed[row]);
        if failures.is_empty() {
            return Ok(None);
        }
        let rows = outcomes_sampled(has_failed);
        let signs = Array1::from_iter(
            rows.iter()
                .map(|&row| if has_failed[row] { 1.0 } else { -1.0 }),
        );
        let gp = process(variables, Param::about(0.1, 1.5));
        let posterior = process::fit(&gp, &x.select(Axis(0), &rows), &signs)?;
        let means = posterior.predict_mean(x)?;
        let limit = slices::median(successes.iter().map(|&row| means[row])).max(0.0);
        let lost = Vec::from_iter(failures.into_iter().filter(|&row| means[row] > limit));
        Ok(Some(Self {
            lost: x.select(Axis(0), &slices::evenly(&lost, MOST_OUTCOMES)),
            posterior,
            limit,
        }))
    }
}
