//! What an experiment has found so far.

use std::fmt;

use ndarray::{Array1, Array2, Axis};
use rand::SeedableRng;
use rand::rngs::StdRng;

use super::quantity::{Quantity, Role};
use super::state::Experiment;
use crate::error::{Error, Result, check_finite};
use crate::numeric::rounded::Rounded;
use crate::numeric::sensitivity::total_indices;
use crate::numeric::special::normal_log_density;
use crate::numeric::{simd, slices};
use crate::{Inputs, Posterior, VectorPrediction};

/// The pairs of coordinates that importances may cost, and the fewest and most random points that they are averaged over.
const WORK: usize = 300_000_000;
const FEWEST_SAMPLED: usize = 16;
const MOST_SAMPLED: usize = 2048;

/// The deviations at which a prediction is carried back to the user's units.
const NODES: [f64; 9] = [-4.0, -3.0, -2.0, -1.0, 0.0, 1.0, 2.0, 3.0, 4.0];

/// A trial that [`Experiment::best`] or [`Experiment::front`] chose.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Best {
    /// The value of each variable.
    pub point: Vec<f64>,
    /// What was told there of the first objective, noise included.
    pub value: f64,
    /// The same of every objective.
    pub values: Vec<f64>,
    /// Its place in [`Experiment::history`].
    pub trial: usize,
}

impl Experiment {
    /// The best feasible trial. Under noise that is by the models of the value and of the constraints, and need not be
    /// the luckiest reading. Once a repeat has shown that there is none, it is the best that was told.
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

    /// The feasible trials that no other matches or beats in every objective, the best in the first one first. They are
    /// judged as in [`Self::best`].
    ///
    /// # Errors
    /// If no trial has a value yet.
    pub fn front(&self) -> Result<Vec<Best>> {
        let chosen = |trial: usize| Best {
            point: self.trials[trial].point.clone(),
            value: self.trials[trial].values[0],
            values: self.trials[trial].values.clone(),
            trial,
        };
        Ok(self
            .surrogate()?
            .front
            .iter()
            .filter_map(|own| own.trial.map(chosen))
            .collect())
    }

    /// The mean and variance of each objective without its noise, in your own units, as rows of `points` by objectives.
    ///
    /// # Errors
    /// If no trial has a value yet, or a variable could not have its value in one of the `points`.
    pub fn predict(&self, points: &(impl Inputs + ?Sized)) -> Result<VectorPrediction> {
        let points = crate::data::points::table("points", points.to_array()?)?;
        let region = self.region();
        let mut places = Array2::zeros((points.nrows(), self.variables.len()));
        for (point, mut place) in points.outer_iter().zip(places.outer_iter_mut()) {
            self.check(&point.to_vec())?;
            place.assign(&Array1::from(region.place(&point.to_vec())));
        }
        let weights = NODES.map(|u| normal_log_density(u, 1.0).exp());
        let average =
            |values: [f64; NODES.len()]| simd::dot(&weights, &values) / simd::sum(&weights);
        let mut all = VectorPrediction {
            mean: Array2::zeros((points.nrows(), self.goals.len())),
            variance: Array2::zeros((points.nrows(), self.goals.len())),
        };
        for (k, goal) in self.goals.iter().enumerate() {
            let quantity = self.as_told(k)?;
            let latent = quantity.posterior.predict(&places)?;
            for (i, deviation) in latent.deviation().into_iter().enumerate() {
                let values = NODES
                    .map(|u| goal.sign() * quantity.scale.invert(latent.mean[i] + u * deviation));
                let mean = average(values);
                all.mean[(i, k)] = mean;
                all.variance[(i, k)] = average(values.map(|value| (value - mean).powi(2)));
            }
        }
        check_finite("a prediction", all.mean.iter().chain(&all.variance))?;
        Ok(all)
    }

    /// The model of objective `k`, with every value taken at its word.
    fn as_told(&self, k: usize) -> Result<Quantity> {
        Quantity::learn(
            &self.variables,
            &self.objective(k, &self.succeeded()?),
            Role::Response,
        )
    }

    /// The model of the first objective, with a row for each trial. Its inputs run from 0 to 1 across each
    /// variable, in logarithms where that is, or are a category's number. Its targets are the
    /// values on a standardised, warped scale, on which lower is better and the worst, or a
    /// failure, is 0.
    ///
    /// # Errors
    /// If no trial has a value yet.
    pub fn posterior(&self) -> Result<Posterior> {
        let Quantity {
            scale,
            gp,
            greatest,
            ..
        } = self.surrogate()?.objectives.swap_remove(0);
        let value = |trial: &super::Trial| {
            Some(self.goals[0].sign() * trial.value?).filter(|&y| y <= greatest)
        };
        let scores = Vec::from_iter(
            self.trials
                .iter()
                .map(|trial| value(trial).map_or(0.0, |y| scale.at(y))),
        );
        gp.condition(&self.places(), &scores)
    }

    /// For each variable, the share of the variance of the first objective that it has a part in:
    /// see [`Posterior::importances`]. Near 0 it does not matter.
    ///
    /// # Errors
    /// As [`Self::posterior`].
    pub fn importances(&self) -> Result<Vec<f64>> {
        let Quantity {
            scale, posterior, ..
        } = self.as_told(0)?;
        let d = self.variables.len();
        let count = (WORK / (d * d * posterior.rows())).clamp(FEWEST_SAMPLED, MOST_SAMPLED);
        let places = self.region().sample(count, &mut StdRng::seed_from_u64(0));
        let places = Array2::from_shape_fn((places.len(), d), |(i, c)| places[i][c]);
        // Predictions stay among the values that were seen, and are in shares of their range.
        let (least, greatest) = slices::ends(&posterior.targets().to_vec());
        let [lowest, highest] = [least, greatest].map(|z| 0.5 * scale.invert(z));
        let share = |z: f64| {
            (0.5 * scale.invert(z.min(greatest)) - lowest)
                / (highest - lowest).max(f64::MIN_POSITIVE)
        };
        total_indices(places.view(), |x| {
            Ok(posterior.predict_mean(x)?.mapv(share).insert_axis(Axis(1)))
        })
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
            write!(f, "\nfront: the objectives, at {}", names.join(", "))?;
            for trade in self.front().unwrap_or_default() {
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
