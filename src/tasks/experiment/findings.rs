//! What an experiment has found so far.

use std::fmt;

use ndarray::Array2;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::Experiment;
use super::surrogate::Surrogate;
use crate::error::{Error, Result};
use crate::numeric::rounded::Rounded;
use crate::posterior::Posterior;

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
        let best = Surrogate::new(self)?.best.and_then(|(trial, _)| {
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
        Ok(Surrogate::new(self)?.value)
    }

    /// For each variable, the share of the variance of that model's mean that it has a part in:
    /// Sobol's total index, by Jansen's estimate. Near 0 it does not matter.
    ///
    /// # Errors
    /// As [`Self::posterior`].
    pub fn importances(&self) -> Result<Vec<f64>> {
        let posterior = self.posterior()?;
        let mut rng = StdRng::seed_from_u64(0);
        let [x, others] = [(); 2].map(|()| {
            Array2::from_shape_fn((2048, self.variables.len()), |(_, c)| {
                self.variables[c].quantile(rng.random())
            })
        });
        let means = posterior.predict_mean(&x)?;
        let share = |c: usize| {
            let mut moved = x.clone();
            moved.column_mut(c).assign(&others.column(c));
            Ok((0.5
                * (posterior.predict_mean(&moved)? - &means)
                    .pow2()
                    .mean()
                    .unwrap_or(0.0)
                / means.var(0.0).max(1e-12))
            .min(1.0))
        };
        (0..self.variables.len()).map(share).collect()
    }
}

impl fmt::Display for Experiment {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let failed = self
            .trials
            .iter()
            .filter(|trial| trial.value.is_none())
            .count();
        write!(
            f,
            "trials: {}, of which {failed} failed; pending: {}",
            self.trials.len(),
            self.pending.len()
        )?;
        if let (Ok(best), Ok(shares)) = (self.best(), self.importances()) {
            write!(f, "\nbest: {}, at", Rounded(best.value))?;
            for (place, variable) in self.variables.iter().enumerate() {
                write!(
                    f,
                    "\n  {} = {} (importance {:.2})",
                    variable.label(place),
                    Rounded(best.point[place]),
                    shares[place]
                )?;
            }
        }
        Ok(())
    }
}
