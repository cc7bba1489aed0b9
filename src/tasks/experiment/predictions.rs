//! What the models of an experiment say of the whole space.

use ndarray::{Array2, Axis};
use rand::SeedableRng;
use rand::rngs::StdRng;

use super::process;
use super::quantity::{Quantity, Role};
use super::rate::Rate;
use super::state::Experiment;
use super::surface::Surface;
use crate::data::points;
use crate::error::{Result, check_finite};
use crate::numeric::sensitivity::total_indices;
use crate::{Inputs, Posterior, VectorPrediction};

/// The pairs of coordinates that importances may cost, and the fewest and most random points that they are averaged over.
const WORK: usize = 300_000_000;
const FEWEST_SAMPLED: usize = 128;
const MOST_SAMPLED: usize = 2048;

impl Experiment {
    /// The mean and variance of each objective without its noise, in your own units, as rows of `points` by objectives.
    /// Detail that is finer than the trials looks like noise until a point is repeated, which [`Self::ask`] will
    /// request. The variance includes all of it if repeats agree. While there are none it includes a quarter, or less
    /// past ten trials for each variable. Once repeats have shown that there is no noise, a measurement is predicted as
    /// it was told, to within its rounding.
    ///
    /// Failed runs are left out of the model. Where runs give a code in place of a measurement, such as a penalty, that
    /// code is predicted, and it does not disturb the predictions elsewhere. Codes that come anywhere by accident are
    /// left out. Beside a cap or a floor, it predicts the average reading.
    ///
    /// If the readings have had only two values, neither is taken for a code, and it predicts their average. For passes
    /// and fails that are told as 1 and 0, that is the chance of a pass. Three or more levels are taken for a smooth
    /// quantity that was rounded, and it predicts that quantity.
    ///
    /// **Cost:** for each objective, it [learns a scale](Self#costs), runs one to four
    /// [default fits](crate::GaussianProcess::fit) on at most 150 trials, conditions on at most 2,000, and calls
    /// [`Posterior::predict`]. Codes add a fit of a classifier, and a least or greatest value that recurs up to
    /// twenty short fits more. Two values need only the scale and a classifier. So ask for all the points at once.
    ///
    /// # Errors
    /// If no trial has a value yet, or a variable could not have its value in one of the `points`.
    pub fn predict(&self, points: &(impl Inputs + ?Sized)) -> Result<VectorPrediction> {
        let points = points::table("points", points.to_array()?)?;
        let points = Vec::from_iter(points.outer_iter().map(|point| point.to_vec()));
        points.iter().try_for_each(|point| self.check(point))?;
        let places = self.region().places(points.iter().map(Vec::as_slice));
        let rows = self.succeeded()?;
        let mut all = VectorPrediction {
            mean: Array2::zeros((points.len(), self.goals.len())),
            variance: Array2::zeros((points.len(), self.goals.len())),
        };
        for (k, goal) in self.goals.iter().enumerate() {
            let readings = self.objective(k, &rows);
            let moments = match Rate::learn(&self.variables, &readings)? {
                Some(rate) => rate.moments(&places)?,
                None => Surface::learn(&self.variables, &readings, Role::Prediction)?
                    .moments(&places)?,
            };
            for (i, [mean, variance]) in moments.into_iter().enumerate() {
                all.mean[(i, k)] = goal.sign() * mean;
                all.variance[(i, k)] = variance;
            }
        }
        check_finite("a prediction", all.mean.iter().chain(&all.variance))?;
        Ok(all)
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
    /// 128 to 2,048 points. A least or greatest value that recurs may add short fits, as in [`Self::predict`].
    ///
    /// # Errors
    /// As [`Self::posterior`].
    pub fn importances(&self) -> Result<Vec<f64>> {
        let readings = self.objective(0, &self.succeeded()?);
        let surface = Surface::learn(&self.variables, &readings, Role::Response)?;
        let d = self.variables.len();
        let count = (WORK / (d * d * surface.rows())).clamp(FEWEST_SAMPLED, MOST_SAMPLED);
        let places = self.region().sample(count, &mut StdRng::seed_from_u64(0));
        let places = points::table("places", places.to_array()?)?;
        total_indices(places.view(), |x| {
            Ok(surface.shares(x)?.insert_axis(Axis(1)))
        })
    }
}
