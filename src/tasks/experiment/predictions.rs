//! What the models of an experiment say of the whole space.

use ndarray::{Array1, Array2, Axis};
use rand::SeedableRng;
use rand::rngs::StdRng;

use super::process;
use super::quantity::{Quantity, Role};
use super::state::Experiment;
use crate::error::{Result, check_finite};
use crate::numeric::sensitivity::total_indices;
use crate::numeric::special::normal_log_density;
use crate::numeric::{simd, slices};
use crate::{Inputs, Posterior, VectorPrediction};

/// The pairs of coordinates that importances may cost, and the fewest and most random points that they are averaged over.
const WORK: usize = 300_000_000;
const FEWEST_SAMPLED: usize = 128;
const MOST_SAMPLED: usize = 2048;

/// The deviations at which a prediction is carried back to the user's units.
const NODES: [f64; 9] = [-4.0, -3.0, -2.0, -1.0, 0.0, 1.0, 2.0, 3.0, 4.0];

impl Experiment {
    /// The mean and variance of each objective without its noise, in your own units, as rows of `points` by objectives.
    /// Failed runs are left out of the model. So are trials with a penalty value, meaning one that is always the same
    /// and far worse than the rest.
    ///
    /// **Cost:** for each objective, it [learns a model](Self#costs), conditions it on all n trials, and calls
    /// [`Posterior::predict`]. So ask for all the points at once.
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
            let Quantity {
                scale,
                gp,
                mut posterior,
                greatest,
            } = self.response(k)?;
            let readings = self.objective(k, &self.succeeded()?).up_to(greatest);
            if posterior.rows() < readings.y.len() {
                posterior = gp.condition(&readings.x, &scale.apply(&readings.y))?;
            }
            let ends = slices::ends(&posterior.targets().to_vec());
            let latent = posterior.predict(&places)?;
            for (i, deviation) in latent.deviation().into_iter().enumerate() {
                let values = NODES.map(|u| {
                    goal.sign() * scale.invert_beside(ends, latent.mean[i] + u * deviation)
                });
                let mean = average(values);
                all.mean[(i, k)] = mean;
                all.variance[(i, k)] = average(values.map(|value| (value - mean).powi(2)));
            }
        }
        check_finite("a prediction", all.mean.iter().chain(&all.variance))?;
        Ok(all)
    }

    /// The model of objective `k`, for the whole space.
    fn response(&self, k: usize) -> Result<Quantity> {
        Quantity::learn(
            &self.variables,
            &self.objective(k, &self.succeeded()?),
            Role::Response,
        )
    }

    /// The model of the first objective, with a row for each trial. Each input runs from 0 to 1 across the range that
    /// any limits leave to its variable, on a logarithmic scale for [`Variable::log`](crate::Variable::log). The input
    /// of a category is its number. Its targets are the values on a standardised, warped scale, on which lower is
    /// better and the worst, or a failure, is 0.
    ///
    /// **Cost:** it [learns the models](Self#costs), and conditions on all n trials. If any failed, it fits on all n
    /// instead.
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
        match self.trials.iter().all(|trial| value(trial).is_some()) {
            true => gp.condition(&self.places(), &scores),
            false => process::fit(&gp, &self.places(), &scores.into()),
        }
    }

    /// For each variable, the share of the variance of the first objective that involves it: see
    /// [`Posterior::importances`]. Near 0 it does not matter. In a mixture no share can change alone, so one that
    /// matters may hide behind the others.
    ///
    /// **Cost:** it [learns a model](Self#costs) of the first objective, and then is as [`Posterior::importances`] at
    /// 128 to 2,048 points.
    ///
    /// # Errors
    /// As [`Self::posterior`].
    pub fn importances(&self) -> Result<Vec<f64>> {
        let Quantity {
            scale, posterior, ..
        } = self.response(0)?;
        let d = self.variables.len();
        let count = (WORK / (d * d * posterior.rows())).clamp(FEWEST_SAMPLED, MOST_SAMPLED);
        let places = self.region().sample(count, &mut StdRng::seed_from_u64(0));
        let places = Array2::from_shape_fn((places.len(), d), |(i, c)| places[i][c]);
        // Predictions are in shares of the range of the values, and stop at the greatest.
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
