//! The best trials of an experiment so far, and its summary.

use std::fmt;

use super::front::{self, Estimate};
use super::grades::Grades;
use super::process::settled;
use super::quantity::Quantity;
use super::state::Experiment;
use crate::error::{Error, Result};
use crate::numeric::rounded::Rounded;
use crate::numeric::slices;

/// A trial that [`Experiment::best`] or [`Experiment::front`] chose.
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Best {
    /// The value of each variable.
    pub point: Vec<f64>,
    /// The value that was told there for the first objective, noise included.
    pub value: f64,
    /// The value that was told there for each objective.
    pub values: Vec<f64>,
    /// Its place in [`Experiment::history`].
    pub trial: usize,
}

impl Experiment {
    /// The best feasible trial. If results are noisy, trials are judged by the models of the objective and the
    /// constraints, so the best need not be the luckiest reading. Passes, grades and small counts are judged by an
    /// ordinal model. If there have been repeats and all agree, it is a trial with the best value told.
    ///
    /// **Cost:** it [learns the models](Self#costs), and one more of readings that often tie.
    ///
    /// # Errors
    /// If no trial is feasible yet, or there are several objectives.
    pub fn best(&self) -> Result<Best> {
        if self.goals.len() > 1 {
            return Err(Error::unsupported(
                "several objectives have no one best trial",
                "choose among the `front`",
            ));
        }
        let best = self.front()?.into_iter().next();
        best.ok_or_else(|| Error::unsupported("no trial is feasible yet", "ask for more points"))
    }

    /// The Pareto front: the feasible trials that no other matches or beats in every objective. They are judged as in
    /// [`Self::best`], and sorted by the first objective as judged, best first. Under noise the values told may therefore
    /// be out of order. Trials that are sure to reach a cap or a floor are equal in that objective.
    ///
    /// **Cost:** it [learns the models](Self#costs), and one more for each objective whose readings tie.
    ///
    /// # Errors
    /// If no trial has a value yet.
    #[doc(alias = "Pareto")]
    pub fn front(&self) -> Result<Vec<Best>> {
        let chosen = |trial: usize| Best {
            point: self.trials[trial].point.clone(),
            value: self.trials[trial].values[0],
            values: self.trials[trial].values.clone(),
            trial,
        };
        let front = front::undominated(&self.ranked()?);
        Ok(front
            .iter()
            .filter_map(|own| own.trial.map(chosen))
            .collect())
    }

    /// The feasible trials, with numbers that rank them in each objective. Those are the search's, unless there are ties.
    fn ranked(&self) -> Result<Vec<Estimate>> {
        let surrogate = self.surrogate()?;
        let mut estimates = surrogate.feasible;
        // Of trials that come out equal, the front keeps the first, which is then the one that the search prefers.
        estimates.sort_by(Estimate::order);
        // While repeats agree, the best trial has the best value told. Grades only choose among those that have it.
        if self.goals.len() == 1 && surrogate.may_be_lucky {
            let told = |own: &Estimate| Some(self.goals[0].sign() * self.trials[own.trial?].value?);
            let least = estimates.iter().filter_map(told).reduce(f64::min);
            estimates.retain(|own| told(own) == least);
        }
        let all = self.succeeded()?;
        let feasible = Vec::from_iter(estimates.iter().filter_map(|own| own.trial));
        for k in (0..self.goals.len()).filter(|&k| surrogate.is_graded[k] && !feasible.is_empty()) {
            let Quantity {
                greatest, scale, ..
            } = surrogate.objectives[k];
            let readings = self.objective(k, &all).up_to(greatest);
            if slices::are_equal(&readings.y, 0.0) {
                continue;
            }
            if let Some(grades) = settled(Grades::learn(&self.variables, &readings, scale))? {
                let ranks = grades.ranks(&self.objective(k, &feasible))?;
                for (estimate, rank) in estimates.iter_mut().zip(ranks) {
                    estimate.values[k] = rank;
                }
            }
        }
        Ok(estimates)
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
        if self.goals.len() > 1 {
            let variables = self.variables.iter().enumerate();
            let names = Vec::from_iter(variables.map(|(index, own)| own.label(index)));
            let front = self.front().unwrap_or_default();
            if front.is_empty() {
                return f.write_str("\nno trial is feasible yet");
            }
            write!(
                f,
                "\nfront: the values as told for {:?}, at {}",
                self.goals,
                names.join(", ")
            )?;
            for trade in front {
                let [values, point] = [trade.values, trade.point].map(|all| {
                    Vec::from_iter(all.into_iter().map(|x| Rounded(x).to_string())).join(", ")
                });
                write!(f, "\n  {values}, at {point}")?;
            }
            return Ok(());
        }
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
