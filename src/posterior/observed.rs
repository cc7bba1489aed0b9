//! What a posterior says about new observations, on the scale of y.

use std::ops::Range;

use ndarray::{Array2, ArrayView1, ArrayView2, Axis, aview1};

use super::Posterior;
use super::predict::{each_chunk, in_chunks};
use super::prediction::{Prediction, Scores};
use crate::data::observations::{Observations, Targets};
use crate::data::points::{Block, Inputs};
use crate::error::{Error, Result, check_finite, check_values};
use crate::model::likelihood::{Likelihood, Normal, Reading};
use crate::numeric::parallel::{self, pieces};

/// The tail on either side of a central 95 % interval.
const TAIL: f64 = 0.025;

/// An outlier lies over this many scales of the noise from the function.
const OUTLYING: f64 = 5.0;

/// The points in one task, and about what the distribution of one costs.
const TASK: usize = 64;
const WORK: usize = 50_000;

impl Posterior {
    /// The mean and variance of a new measurement at each point of `x`: [`Self::predict`] plus the
    /// kernel's `Noise`.
    ///
    /// For two classes or trials the mean is the probability of a 1, and for counts the expected
    /// count **at an exposure of 1**. Both average the link over the latent distribution, `Noise`
    /// included.
    ///
    /// # Errors
    /// As [`Self::predict`], or if the variance of a count overflows.
    pub fn predict_observed(&self, x: &(impl Inputs + ?Sized)) -> Result<Prediction> {
        self.moments(self.model.accept(x.to_array()?)?.view())
    }

    /// The probability of each class at each point of `x`, as points by classes. Every row adds up
    /// to 1.
    ///
    /// ```
    /// use gaussproc::kernel::Rbf;
    /// use gaussproc::{GaussianProcess, Likelihood};
    ///
    /// let celsius: Vec<f64> = (-10..=20).map(|i| 10.0 * f64::from(i) + 5.0).collect();
    /// let phase: Vec<f64> = celsius.iter().map(|&c| f64::from(c > 0.0) + f64::from(c > 100.0)).collect();
    /// let gp = GaussianProcess::new(Rbf::new()).with_likelihood(Likelihood::Categorical);
    /// let chances = gp.fit(&celsius, &phase)?.predict_probabilities(&[50.0])?;
    /// assert!(chances[(0, 1)] > 0.8);
    /// # Ok::<(), gaussproc::Error>(())
    /// ```
    ///
    /// # Errors
    /// If `x` is not as [`Self::predict`] needs it, or unless the likelihood is `Bernoulli`,
    /// `Binomial` or `Categorical`.
    pub fn predict_probabilities(&self, x: &(impl Inputs + ?Sized)) -> Result<Array2<f64>> {
        self.probabilities(self.model.accept(x.to_array()?)?.view())
    }

    /// The quantiles of a new observation at each point of `x`, as points by `levels`, in the units
    /// of `y`. For counts and labels each is the least value whose cumulative probability reaches
    /// the level, at an exposure of 1 or in one trial.
    ///
    /// ```
    /// use gaussproc::kernel::Rbf;
    /// use gaussproc::{GaussianProcess, Likelihood};
    ///
    /// let gp = GaussianProcess::new(Rbf::new()).with_likelihood(Likelihood::Poisson);
    /// let posterior = gp.fit(&[0.0, 1.0, 2.0, 3.0, 4.0], &[3.0, 5.0, 4.0, 6.0, 4.0])?;
    /// let band = posterior.predict_quantiles(&[5.0], &[0.025, 0.975])?;
    /// assert!(band[(0, 0)] <= 2.0 && band[(0, 1)] >= 9.0);
    /// # Ok::<(), gaussproc::Error>(())
    /// ```
    ///
    /// # Errors
    /// If `x` is not as [`Self::predict`] needs it, a level is not strictly between 0 and 1, or a
    /// count overflows.
    pub fn predict_quantiles(
        &self,
        x: &(impl Inputs + ?Sized),
        levels: &[f64],
    ) -> Result<Array2<f64>> {
        self.quantiles(self.model.accept(x.to_array()?)?.view(), levels)
    }

    /// Scores held-out rows under the model's own predictive distribution, each row on its own. The
    /// noise, exposures or trials that `y` has are allowed for.
    ///
    /// The errors are those of the predicted mean, and for several classes 1 less the probability
    /// of the true one. An interval of counts or labels includes its ends, so it covers 95 % or
    /// more.
    ///
    /// # Errors
    /// If `x` is not as [`Self::predict`] needs it, or if `y` is empty, does not match `x`, could
    /// not have come from the likelihood, or has a class past the greatest in training.
    pub fn score(&self, x: &(impl Inputs + ?Sized), y: &(impl Targets + ?Sized)) -> Result<Scores> {
        self.scores(
            self.model.accept(x.to_array()?)?.view(),
            &y.to_observations(),
        )
    }

    /// The training rows that [`Likelihood::StudentT`] took for outliers, in order: those over 5
    /// scales of the noise from the function. Each has under a third of the weight of a typical
    /// row, unless the degrees of freedom are many.
    ///
    /// # Errors
    /// With another likelihood.
    pub fn outliers(&self) -> Result<Vec<usize>> {
        let (Likelihood::StudentT, Some(rows)) = (
            self.model.settings.likelihood,
            &self.solutions[0].pseudo_observations,
        ) else {
            return Err(Error::unsupported(
                "only `Likelihood::StudentT` takes rows for outliers",
                "use that, or compare `leave_one_out` with the targets",
            ));
        };
        let noise = self
            .model
            .design()
            .row_noise(&self.covariance, 0..self.rows());
        let nu = self.model.reading(&self.covariance.values, 0.0).shape;
        // A pseudo-observation has the variance (ν·noise + error²)/(ν + 1).
        Ok((0..self.rows())
            .filter(|&i| (nu + 1.0) * rows.noise[i] / noise[i] - nu > OUTLYING * OUTLYING)
            .collect())
    }

    /// A new observation at each point of `x`, and the distribution of its g under one of the
    /// latent functions.
    fn new_rows(&self, latent: usize, x: Block) -> Result<Vec<(Reading, Normal)>> {
        let model = &self.model.latents()[latent];
        let Prediction { mean, variance } = self.of_latent(latent, x)?;
        let within = f64::from(!model.is_of_measurements());
        let each = |(i, noise): (usize, f64)| {
            (
                model.reading(&self.covariance.values, noise),
                Normal {
                    mean: mean[i],
                    variance: variance[i] + within * noise,
                },
            )
        };
        Ok(self
            .covariance
            .noise()
            .variances(x)
            .into_iter()
            .enumerate()
            .map(each)
            .collect())
    }

    /// What `answer` makes of each point's number and new observation.
    fn each_row<T: Send>(
        &self,
        latent: usize,
        x: ArrayView2<f64>,
        answer: impl Fn(usize, Reading, Normal) -> T + Sync,
    ) -> Result<Vec<T>> {
        let mut all = Vec::with_capacity(x.nrows());
        each_chunk(x, |x| {
            let rows = self.new_rows(latent, x)?;
            let first = all.len();
            let task = |part: Range<usize>| {
                Vec::from_iter(part.map(|i| answer(first + i, rows[i].0, rows[i].1)))
            };
            all.extend(
                parallel::map(
                    pieces(0..rows.len(), TASK),
                    parallel::work([rows.len(), WORK]),
                    task,
                )
                .into_iter()
                .flatten(),
            );
            Ok(())
        })?;
        Ok(all)
    }

    /// The mean and variance of y, given those of its transform, which is taken to be normal.
    pub(super) fn untransformed(&self, moments: (f64, f64)) -> (f64, f64) {
        self.model
            .warp
            .map_or(moments, |warp| warp.moments(moments))
    }

    /// The mean and variance of a new reading. Heavy tails would make those of an exponential
    /// endless, so under a transform the noise counts as normal, with its own scale.
    pub(super) fn reading_moments(&self, row: Reading, g: Normal) -> (f64, f64) {
        match self.model.warp {
            Some(warp) => warp.moments((g.mean, g.variance + row.noise)),
            None => self.model.family().density().moments(row, g),
        }
    }

    fn moments(&self, x: ArrayView2<f64>) -> Result<Prediction> {
        self.solution()?;
        in_chunks(x, |x| {
            Prediction::from_moments(
                self.new_rows(0, x)?
                    .into_iter()
                    .map(|(row, g)| self.reading_moments(row, g)),
            )
        })
    }

    fn probabilities(&self, x: ArrayView2<f64>) -> Result<Array2<f64>> {
        let likelihood = self.model.settings.likelihood;
        let density = self.model.family().density();

        let classes = match likelihood {
            Likelihood::Bernoulli | Likelihood::Binomial => {
                return self
                    .each_row(0, x, |_, row, g| {
                        [0.0, 1.0].map(|y| density.log_predictive(Reading { y, ..row }, g).exp())
                    })
                    .map(Array2::from);
            }
            Likelihood::Categorical => self.solutions.len(),
            _ => {
                return Err(Error::unsupported(
                    format!("`Likelihood::{likelihood:?}` has no classes"),
                    "use `predict_quantiles` or `predict_observed`",
                ));
            }
        };
        let mut table = Array2::zeros((x.nrows(), classes));
        for (class, mut column) in table.columns_mut().into_iter().enumerate() {
            column.assign(&aview1(&self.each_row(class, x, |_, row, g| {
                density.log_predictive(Reading { y: 1.0, ..row }, g).exp()
            })?));
        }
        Ok(&table / &table.sum_axis(Axis(1)).insert_axis(Axis(1)))
    }

    fn quantiles(&self, x: ArrayView2<f64>, levels: &[f64]) -> Result<Array2<f64>> {
        check_values(
            "levels",
            levels,
            |level| 0.0 < level && level < 1.0,
            "give a probability strictly between 0 and 1, such as 0.975",
        )?;
        let density = self.model.family().density();
        let rows = match self.solutions.len() {
            1 => self.each_row(0, x, |_, row, g| {
                let quantiles = levels.iter().map(|&level| density.quantile(row, g, level));
                Vec::from_iter(quantiles.map(|z| self.model.warp.map_or(z, |warp| warp.back(z))))
            })?,
            _ => Vec::from_iter(self.probabilities(x)?.rows().into_iter().map(|chances| {
                levels
                    .iter()
                    .map(|&level| label_at(chances, level))
                    .collect()
            })),
        };
        check_finite("a quantile", rows.iter().flatten())?;
        Ok(Array2::from_shape_fn(
            (rows.len(), levels.len()),
            |(i, k)| rows[i][k],
        ))
    }

    fn scores(&self, x: ArrayView2<f64>, y: &Observations) -> Result<Scores> {
        y.check(x.nrows())?;
        self.model.family().check(y)?;
        let density = self.model.family().density();
        let classes = self.solutions.len();
        if classes > 1 {
            let remedy = format!(
                "give a class from 0 to {}, or train on rows of this one too",
                classes - 1
            );
            check_values("y", &y.values, |label| label < classes as f64, &remedy)?;
            let each = |(chances, &label): (ArrayView1<f64>, &f64)| {
                let chance = chances[label as usize];
                (
                    1.0 - chance,
                    chance.ln(),
                    (label_at(chances, TAIL)..=label_at(chances, 1.0 - TAIL)).contains(&label),
                )
            };
            return Scores::new(&Vec::from_iter(
                self.probabilities(x)?
                    .rows()
                    .into_iter()
                    .zip(&y.values)
                    .map(each),
            ));
        }
        self.model.settings.transform.check(y)?;
        let points = self.each_row(0, x, |i, row, mut g| {
            let (z, log_slope) = self
                .model
                .warp
                .map_or((y.values[i], 0.0), |warp| warp.forward(y.values[i]));
            let row = Reading {
                y: z,
                trials: y.trials(i),
                noise: row.noise
                    + y.noise
                        .as_ref()
                        .map_or(0.0, |noise| noise[i] * (2.0 * log_slope).exp()),
                ..row
            };
            g.mean += y.exposure.as_ref().map_or(0.0, |exposure| exposure[i].ln());
            let log_density = density.log_predictive(row, g);
            let up_to = density.cdf(row, g);
            let below = if density.is_measurement() {
                up_to
            } else {
                up_to - log_density.exp()
            };
            (
                y.values[i] - self.reading_moments(row, g).0,
                log_density + log_slope,
                up_to >= TAIL && below < 1.0 - TAIL,
            )
        })?;
        check_finite("a prediction", points.iter().map(|point| &point.0))?;
        Scores::new(&points)
    }
}

/// The least label whose cumulative probability reaches `level`.
fn label_at(chances: ArrayView1<f64>, level: f64) -> f64 {
    let totals = chances.iter().scan(0.0, |total, chance| {
        *total += chance;
        Some(*total)
    });
    totals
        .take(chances.len() - 1)
        .filter(|&total| total < level)
        .count() as f64
}
