//! How well a posterior predicts held-out rows, or each of its own from the others.

use ndarray::{Array2, ArrayView2, Axis};

use super::Posterior;
use super::observed::{Predictive, each};
use super::prediction::{Outcome, Prediction, Scores};
use crate::data::observations::Observations;
use crate::data::points::Inputs;
use crate::data::targets::Targets;
use crate::error::{Error, Result, check_finite, check_values};
use crate::model::likelihood::{Normal, Reading};

/// The tail on either side of a central 95 % interval.
pub(crate) const TAIL: f64 = 0.025;

impl Posterior {
    /// Scores held-out rows under the model's own predictive distribution, each row on its own. The
    /// noise, exposures or trials that `y` has are allowed for.
    ///
    /// An error is the target less the predicted mean, or with several classes 1 less the probability of the true
    /// class. For coverage, the 95 % interval of a count or of two classes includes its ends. With several classes, the
    /// interval is the smallest set of classes that holds 95 % of the probability. So for counts and classes, a good
    /// model covers 95 % or more.
    ///
    /// A reading [between](crate::Observations::between) two ends has the log probability of lying there. Its error
    /// is from the nearer end, or 0 within them, and it is covered if it overlaps the central interval.
    ///
    /// **Cost:** as [`Self::predict`].
    ///
    /// # Errors
    /// If `x` is not as [`Self::predict`] needs it, or if `y` is empty, does not match `x`, could
    /// not have come from the likelihood, or has a class past the greatest in training.
    pub fn score(&self, x: &(impl Inputs + ?Sized), y: &(impl Targets + ?Sized)) -> Result<Scores> {
        self.held_out(
            self.model.accept(x.to_array()?)?.view(),
            &y.to_observations(),
        )
    }

    /// Each training target as predicted from all the others, noise included, in closed form
    /// (Rasmussen and Williams, 5.12). Hyperparameters and the average stay as they are, and a
    /// [`Mean::Constant`](crate::Mean::Constant) or `Linear` is estimated without the row. Copies
    /// that count as one row are left out together.
    ///
    /// With a likelihood that is not Gaussian the result is approximate: it leaves out the row's pseudo-observation,
    /// which is the Gaussian reading that stands for that row during inference. The result is at the row's own exposure
    /// or number of trials. A row's observed gradient stays in. To score the predictions, use
    /// [`Self::leave_one_out_scores`].
    ///
    /// **Cost:** O(n³) on the dense solver, and linear in n on [the others](Self#costs). Nothing is refitted.
    ///
    /// # Errors
    /// If some row is needed to estimate the mean, or the likelihood is `Categorical`.
    #[doc(alias("LOO", "LOOCV"))]
    pub fn leave_one_out(&self) -> Result<Prediction> {
        self.check_one_latent()?;
        let given = self.given()?;
        let left_out = self.left_out(0)?;
        let of_row = |row: usize| self.moments_of(left_out(given.place_of(row)));
        Prediction::from_moments((0..self.rows()).map(of_row))
    }

    /// What [`Self::score`] would give if each training row were held out in turn, as [`Self::leave_one_out`] does it.
    /// It is under the model's own likelihood and in the units of `y`, so it compares models with different likelihoods
    /// or transforms.
    ///
    /// **Cost:** as [`Self::leave_one_out`].
    ///
    /// ```
    /// use gaussproc::kernel::{Noise, Rbf};
    /// use gaussproc::{GaussianProcess, Likelihood};
    ///
    /// let x: Vec<f64> = (0..60).map(f64::from).collect();
    /// let mut y: Vec<f64> = x.iter().map(|x| (x / 8.0).sin() + 0.05 * (x * x).sin()).collect();
    /// y[31] = 9.0;
    /// let gp = GaussianProcess::new(Rbf::new() + Noise::new());
    /// let normal = gp.fit(&x, &y)?.leave_one_out_scores()?;
    /// let robust = gp.with_likelihood(Likelihood::StudentT).fit(&x, &y)?.leave_one_out_scores()?;
    /// assert!(robust.log_predictive_density > normal.log_predictive_density);
    /// # Ok::<(), gaussproc::Error>(())
    /// ```
    ///
    /// # Errors
    /// If some row is needed to estimate the mean.
    pub fn leave_one_out_scores(&self) -> Result<Scores> {
        let given = self.given()?;
        let mut rows = vec![0; given.solutions[0].targets.rows()];
        (0..self.rows()).for_each(|row| rows[given.place_of(row)] = row);
        let y = given.data.y.select(&rows);
        if self.model.latents > 1 {
            let of_class = |class| {
                let left_out = self.left_out(class)?;
                Ok(each(rows.len(), |i| self.chance_of(1.0, left_out(i))))
            };
            return class_scores(self.class_table(of_class)?, &y.values);
        }
        let left_out = self.left_out(0)?;
        Scores::new(&each(rows.len(), |i| self.outcome(&y, i, left_out(i))))
    }

    /// The distribution of each counted row given the others, under one latent function.
    fn left_out(&self, latent: usize) -> Result<impl Fn(usize) -> Predictive + Sync> {
        let given = self.given()?;
        let solution = &given.solutions[latent];
        let targets = &solution.targets;
        let (errors, variances) = solution.leave_one_out()?;
        if let Some(place) = variances.iter().position(|v| v.is_infinite()) {
            let row = (0..self.rows()).position(|row| given.place_of(row) == place);
            let what = format!(
                "without row {} the mean cannot be estimated",
                row.unwrap_or(place)
            );
            let remedy = "add data, or use a known mean such as `Mean::Zero`";
            return Err(Error::unsupported(what, remedy));
        }
        let noise = (targets.design()).row_noise(&self.covariance, 0..targets.rows());
        Ok(move |i: usize| {
            let reading = targets.observed(i, self.model.reading(&self.estimates, noise[i]));
            match &solution.pseudo_observations {
                Some(pseudo) => Predictive {
                    reading,
                    g: Normal {
                        mean: pseudo.targets[i] - errors[i],
                        variance: (variances[i] - pseudo.noise[i]).max(0.0),
                    },
                },
                // Normal noise is in the variance already, and taking it out would lose digits.
                None => Predictive {
                    reading: Reading {
                        noise: 0.0,
                        ..reading
                    },
                    g: Normal {
                        mean: reading.y - errors[i],
                        variance: variances[i],
                    },
                },
            }
        })
    }

    fn held_out(&self, x: ArrayView2<f64>, y: &Observations) -> Result<Scores> {
        y.check(x.nrows())?;
        self.model.check_observations(y)?;
        let classes = self.model.latents;
        if classes > 1 {
            let last = classes - 1;
            let remedy = format!("give a class from 0 to {last}, or train on rows of this one too");
            check_values("y", &y.values, |label| label < classes as f64, &remedy)?;
            return class_scores(self.probabilities(x)?, &y.values);
        }
        let outcomes = self.each_reading(x, y, |i, row| self.outcome(y, i, row))?;
        check_finite(
            "a prediction",
            outcomes.iter().map(|outcome| &outcome.error),
        )?;
        Scores::new(&outcomes)
    }

    /// How the prediction `row` fared against reading `i` of `y`, which is in the user's units.
    fn outcome(&self, y: &Observations, i: usize, row: Predictive) -> Outcome {
        let density = self.model.family().density();
        let log_density = density.log_predictive(row.reading, row.g);
        if let Some(([lower, upper], ends)) = y.interval(i).zip(row.reading.ends) {
            let mean = self.moments_of(row).0;
            let [below, up_to] = ends.map(|end| density.up_to(end, row.reading, row.g));
            return Outcome {
                error: mean.clamp(lower, upper) - mean,
                log_density,
                is_covered: up_to >= TAIL && below < 1.0 - TAIL,
            };
        }
        let y = y.values[i];
        let up_to = density.cdf(row.reading, row.g);
        let below = match density.is_measurement() {
            true => up_to,
            false => up_to - log_density.exp(),
        };
        Outcome {
            error: y - self.moments_of(row).0,
            log_density: log_density + self.warp().map_or(0.0, |warp| warp.forward(y).1),
            is_covered: up_to >= TAIL && below < 1.0 - TAIL,
        }
    }
}

/// The scores of `probabilities`, as points by classes, against the true `labels`.
pub(crate) fn class_scores(probabilities: Array2<f64>, labels: &[f64]) -> Result<Scores> {
    let rows = probabilities.axis_iter(Axis(0)).zip(labels);
    Scores::new(&Vec::from_iter(rows.map(|(chances, &label)| {
        let chance = chances[label as usize];
        let likelier: f64 = chances.iter().filter(|&&other| other > chance).sum();
        Outcome {
            error: 1.0 - chance,
            log_density: chance.ln(),
            is_covered: likelier < 1.0 - 2.0 * TAIL,
        }
    })))
}
