//! What an experiment has found so far.

use std::fmt;

use ndarray::Array2;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::state::Experiment;
use super::surrogate::Incumbent;
use crate::Posterior;
use crate::error::{Error, Result};
use crate::numeric::rounded::Rounded;

/// The random points that importances are averaged over.
const SAMPLE: usize = 2048;

/// The trial that [`Experiment::best`] chose.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Best {
    /// The value of each variable.
    pub point: Vec<f64>,
    /// What was told there, noise included.
    pub value: f64,
    /// Its place in [`Experiment::history`].
    pub trial: usize,
}

impl Experiment {
    /// The feasible trial that the model believes best. Under noise that need not be the luckiest
    /// reading.
    ///
    /// # Errors
    /// If no trial is feasible yet.
    pub fn best(&self) -> Result<Best> {
        let best = self
            .surrogate()?
            .incumbent
            .and_then(|Incumbent { trial, .. }| {
                Some(Best {
                    point: self.trials[trial].point.clone(),
                    value: self.trials[trial].value?,
                    trial,
                })
            });
        best.ok_or_else(|| Error::unsupported("no trial is feasible yet", "ask for more points"))
    }

    /// The model of the value, with a row for each trial. Its inputs run from 0 to 1 across each
    /// variable, in logarithms where that is, or are a category's number. Its targets are the
    /// values on a standardised, warped scale, on which lower is better and the worst, or a
    /// failure, is 0.
    ///
    /// # Errors
    /// If no trial has a value yet.
    pub fn posterior(&self) -> Result<Posterior> {
        Ok(self.surrogate()?.value)
    }

    /// For each variable, the share of the variance of that model's mean that it has a part in:
    /// see [`Posterior::importances`]. Near 0 it does not matter.
    ///
    /// # Errors
    /// As [`Self::posterior`].
    pub fn importances(&self) -> Result<Vec<f64>> {
        let posterior = self.posterior()?;
        let mut rng = StdRng::seed_from_u64(0);
        let value = |(_, c): (usize, usize)| self.variables[c].quantile(rng.random());
        posterior.importances(&Array2::from_shape_fn(
            (SAMPLE, self.variables.len()),
            value,
        ))
    }
}

impl fmt::Display for Experiment {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let trials = self.trials.len();
        let failed = trials - self.trials.iter().filter_map(|trial| trial.value).count();
        let pending = self.pending.len();
        write!(
            f,
            "trials: {trials}, of which {failed} failed; pending: {pending}"
        )?;
        let (Ok(best), Ok(shares)) = (self.best(), self.importances()) else {
            return Ok(());
        };
        write!(f, "\nbest: {}, at", Rounded(best.value))?;
        for (index, variable) in self.variables.iter().enumerate() {
            let name = variable.label(index);
            let value = Rounded(best.point[index]);
            write!(f, "\n  {name} = {value} (importance {:.2})", shares[index])?;
        }
        Ok(())
    }
}
