//! What the models of an experiment say of the whole space.

use ndarray::{Array2, Axis};
use rand::SeedableRng;
use rand::rngs::StdRng;

use super::plateau::Plateau;
use super::process;
use super::quantity::{Quantity, Role};
use super::repeats::Verdict;
use super::scale::Scale;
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
    /// Detail that is finer than the trials looks like noise until a point is repeated, which [`Self::ask`] will
    /// request. If repeats agree, the variance includes it.
    ///
    /// Failed runs are left out of the model. Where runs give one value that is far worse than the rest, such as a
    /// penalty, that value is predicted, and it does not disturb the predictions elsewhere.
    ///
    /// **Cost:** for each objective, it [learns a scale](Self#costs), runs one or two [default fits](crate::GaussianProcess::fit) on at most 150 trials, conditions on all n, and calls
    /// [`Posterior::predict`]. So ask for all the points at once.
    ///
    /// # Errors
    /// If no trial has a value yet, or a variable could not have its value in one of the `points`.
    pub fn predict(&self, points: &(impl Inputs + ?Sized)) -> Result<VectorPrediction> {
        let points = crate::data::points::table("points", points.to_array()?)?;
        let points = Vec::from_iter(points.outer_iter().map(|point| point.to_vec()));
        points.iter().try_for_each(|point| self.check(point))?;
        let places = self.region().places(points.iter().map(Vec::as_slice));
        self.check_goals()?;
        let mut all = VectorPrediction {
            mean: Array2::zeros((points.len(), self.goals.len())),
            variance: Array2::zeros((points.len(), self.goals.len())),
        };
        for (k, goal) in self.goals.iter().enumerate() {
            for (i, [mean, variance]) in self.moments(k, &places)?.into_iter().enumerate() {
                all.mean[(i, k)] = goal.sign() * mean;
                all.variance[(i, k)] = variance;
            }
        }
        check_finite("a prediction", all.mean.iter().chain(&all.variance))?;
        Ok(all)
    }

    /// The mean and variance of objective `k` at each of some `places`, as something to minimise.
    fn moments(&self, k: usize, places: &Array2<f64>) -> Result<Vec<[f64; 2]>> {
        let rows = self.succeeded()?;
        let readings = self.objective(k, &rows);
        let quantity = Quantity::learn(&self.variables, &readings, Role::Prediction)?;
        let latent = match self.repeats(&rows, &readings, &quantity)?.verdict() {
            Verdict::Exact => quantity.posterior.predict_observed(places)?,
            Verdict::Noisy | Verdict::Untested => quantity.posterior.predict(places)?,
        };
        let ends = slices::ends(&quantity.posterior.targets().to_vec());
        let weights = NODES.map(|u| normal_log_density(u, 1.0).exp());
        let average =
            |values: [f64; NODES.len()]| simd::dot(&weights, &values) / simd::sum(&weights);
        let in_units = |(z, deviation): (&f64, f64)| {
            let ends = Scale::reaching(ends, *z, deviation);
            let values = NODES.map(|u| quantity.scale.invert_beside(ends, z + u * deviation));
            let mean = average(values);
            [mean, average(values.map(|value| (value - mean).powi(2)))]
        };
        let mut moments = Vec::from_iter(latent.mean.iter().zip(latent.deviation()).map(in_units));
        if let Some(plateau) = Plateau::learn(&self.variables, &readings, quantity.greatest)? {
            plateau.overlay(places, &mut moments)?;
        }
        Ok(moments)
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
        let x = self.places(0..self.trials.len());
        match self.trials.iter().all(|trial| value(trial).is_some()) {
            true => gp.condition(&x, &scores),
            false => process::fit(&gp, &x, &scores.into()),
        }
    }

    /// For each variable, the share of the variance of the first objective that involves it: see
    /// [`Posterior::importances`]. Near 0 it adds nothing to what the other variables say. In a mixture each share
    /// follows from the rest, so the fewest that explain the values stand out: x₀ + x₁ is 1 − x₂, and needs only x₂.
    /// A penalty counts as the worst of the other values.
    ///
    /// **Cost:** it [learns a model](Self#costs) of the first objective, and then is as [`Posterior::importances`] at
    /// 128 to 2,048 points.
    ///
    /// # Errors
    /// As [`Self::posterior`].
    pub fn importances(&self) -> Result<Vec<f64>> {
        let readings = self.objective(0, &self.succeeded()?);
        let Quantity {
            scale,
            posterior,
            greatest,
            ..
        } = Quantity::learn(&self.variables, &readings, Role::Response)?;
        let plateau = Plateau::learn(&self.variables, &readings, greatest)?;
        let d = self.variables.len();
        let count = (WORK / (d * d * posterior.rows())).clamp(FEWEST_SAMPLED, MOST_SAMPLED);
        let places = self.region().sample(count, &mut StdRng::seed_from_u64(0));
        let places = Array2::from_shape_fn((places.len(), d), |(i, c)| places[i][c]);
        // Predictions are in shares of the range of the values, and stop at the greatest, where any plateau lies.
        let (least, greatest) = slices::ends(&posterior.targets().to_vec());
        let [lowest, highest] = [least, greatest].map(|z| 0.5 * scale.invert(z));
        let share = |z: f64| {
            (0.5 * scale.invert(z.min(greatest)) - lowest)
                / (highest - lowest).max(f64::MIN_POSITIVE)
        };
        total_indices(places.view(), |x| {
            let mut shares = posterior.predict_mean(x)?.mapv(share);
            if let Some(plateau) = &plateau {
                shares += &(plateau.chances(x)? * (1.0 - &shares));
            }
            Ok(shares.insert_axis(Axis(1)))
        })
    }
}
