//! What a posterior says about new observations, on the scale of y.

use std::ops::Range;

use ndarray::{Array2, ArrayView1, ArrayView2, Axis, aview1};

use super::Posterior;
use super::predict::{each_chunk, in_chunks};
use super::prediction::Prediction;
use crate::data::observations::Observations;
use crate::data::points::{Block, Inputs};
use crate::error::{Error, Result, check_finite, check_levels};
use crate::model::likelihood::{Likelihood, Normal, Reading};
use crate::numeric::parallel::{self, pieces};

/// An outlier lies over this many scales of the noise from the function.
const OUTLYING: f64 = 5.0;

/// The points in one task, and about what the distribution of one costs.
const TASK: usize = 64;
const WORK: usize = 50_000;

/// The distribution of one observation: that of its g, and all else that it depends on.
#[derive(Debug, Clone, Copy)]
pub(super) struct Predictive {
    pub(super) reading: Reading,
    pub(super) g: Normal,
}

/// The `answer` for each of so many `rows`.
pub(super) fn each<T: Send>(rows: usize, answer: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let task = |part: Range<usize>| Vec::from_iter(part.map(&answer));
    let parts = parallel::map(pieces(0..rows, TASK), parallel::work([rows, WORK]), task);
    parts.into_iter().flatten().collect()
}

impl Posterior {
    /// The mean and variance of a new measurement at each point of `x`: [`Self::predict`] plus the
    /// kernel's `Noise`.
    ///
    /// For two classes or trials the mean is the probability of a 1, and for counts the expected
    /// count **at an exposure of 1**. Both average the link over the latent distribution, `Noise`
    /// included.
    ///
    /// A variance too large for an `f64` is returned as `f64::MAX`. That can happen to a count far from the data, and
    /// does to Student's t with 2 degrees of freedom or fewer.
    ///
    /// **Cost:** as [`Self::predict`].
    ///
    /// # Errors
    /// As [`Self::predict`]; if an expected count overflows; or if a mean or variance overflows when a transform is
    /// undone.
    pub fn predict_observed(&self, x: &(impl Inputs + ?Sized)) -> Result<Prediction> {
        self.moments(self.model.accept(x.to_array()?)?.view())
    }

    /// The probability of each class at each point of `x`, as points by classes. Every row adds up
    /// to 1.
    ///
    /// **Cost:** as [`Self::predict`], once for each class under `Categorical`.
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
    #[doc(alias = "predict_proba")]
    pub fn predict_probabilities(&self, x: &(impl Inputs + ?Sized)) -> Result<Array2<f64>> {
        self.probabilities(self.model.accept(x.to_array()?)?.view())
    }

    /// The quantiles of a new observation at each point of `x`, as points by `levels`, in the units
    /// of `y`. For counts and labels each is the least value whose cumulative probability reaches
    /// the level, at an exposure of 1 or in one trial: see [`Self::predict_quantiles_at`] for others.
    ///
    /// **Cost:** [`Self::predict`], plus one quantile for each point and level. Unless the likelihood is Gaussian, each
    /// may take a numerical search.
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
    #[doc(alias = "prediction interval")]
    pub fn predict_quantiles(
        &self,
        x: &(impl Inputs + ?Sized),
        levels: &[f64],
    ) -> Result<Array2<f64>> {
        self.quantiles(self.model.accept(x.to_array()?)?.view(), None, levels)
    }

    /// [`Self::predict_quantiles`] of counts, each with one of these `sizes` as its exposure or its number of trials.
    ///
    /// **Cost:** as [`Self::predict_quantiles`].
    ///
    /// ```
    /// use gaussproc::kernel::Rbf;
    /// use gaussproc::{GaussianProcess, Likelihood, Observations};
    ///
    /// let cases = Observations::new(&[48.0, 55.0, 46.0, 52.0]).with_exposure(&[1e5; 4]);
    /// let gp = GaussianProcess::new(Rbf::new()).with_likelihood(Likelihood::Poisson);
    /// let posterior = gp.fit(&[0.0, 1.0, 2.0, 3.0], &cases)?;
    /// let band = posterior.predict_quantiles_at(&[1.5], &[2e5], &[0.025, 0.975])?;
    /// assert!(band[(0, 0)] > 60.0 && band[(0, 1)] < 150.0);
    /// # Ok::<(), gaussproc::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`Self::predict_quantiles`]; unless the likelihood is `Poisson`, `NegativeBinomial` or `Binomial`; or
    /// unless each point has a size that it takes.
    pub fn predict_quantiles_at(
        &self,
        x: &(impl Inputs + ?Sized),
        sizes: &[f64],
        levels: &[f64],
    ) -> Result<Array2<f64>> {
        let x = self.model.accept(x.to_array()?)?;
        let sizes = self.model.counts_of_sizes(sizes, x.nrows())?;
        self.quantiles(x.view(), Some(&sizes), levels)
    }

    /// The training rows that [`Likelihood::StudentT`] took for outliers, in order: those that lie more than 5 times
    /// the scale of the noise from the function. Each has under a third of the weight of a typical row, unless the
    /// degrees of freedom are many. A reading that is an interval is never listed.
    ///
    /// **Cost:** O(n).
    ///
    /// # Errors
    /// With another likelihood.
    pub fn outliers(&self) -> Result<Vec<usize>> {
        let given = self.given()?;
        let solution = &given.solutions[0];
        let (Likelihood::StudentT, Some(pseudo)) = (
            self.model.settings.likelihood,
            &solution.pseudo_observations,
        ) else {
            return Err(Error::unsupported(
                "only `Likelihood::StudentT` takes rows for outliers",
                "use that, or compare `leave_one_out` with the targets",
            ));
        };
        let design = solution.targets.design();
        let noise = design.row_noise(&self.covariance, 0..design.rows());
        let nu = self.model.reading(&self.estimates, 0.0).shape;
        // A pseudo-observation has the variance (ν·noise + error²)/(ν + 1).
        let is_outlier = |i: usize| {
            solution.targets.data.y.interval(i).is_none()
                && (nu + 1.0) * pseudo.noise[i] / noise[i] - nu > OUTLYING * OUTLYING
        };
        Ok(Vec::from_iter(
            (0..self.rows()).filter(|&row| is_outlier(given.place_of(row))),
        ))
    }

    /// A new observation at each point of `x`, under one of the latent functions.
    fn new_rows(&self, latent: usize, x: Block) -> Result<Vec<Predictive>> {
        let Prediction { mean, variance } = self.of_latent(latent, x)?;
        let within = f64::from(!self.model.is_of_measurements());
        let noises = self.covariance.noise().variances(x).into_iter();
        let row = |(i, noise): (usize, f64)| Predictive {
            reading: self.model.reading(&self.estimates, noise),
            g: Normal {
                mean: mean[i],
                variance: variance[i] + within * noise,
            },
        };
        Ok(noises.enumerate().map(row).collect())
    }

    /// What `answer` makes of each point's number and new observation.
    pub(super) fn each_row<T: Send>(
        &self,
        latent: usize,
        x: ArrayView2<f64>,
        answer: impl Fn(usize, Predictive) -> T + Sync,
    ) -> Result<Vec<T>> {
        let mut all = Vec::with_capacity(x.nrows());
        each_chunk(x, |x| {
            let first = all.len();
            let rows = self.new_rows(latent, x)?;
            all.extend(each(rows.len(), |i| answer(first + i, rows[i])));
            Ok(())
        })?;
        Ok(all)
    }

    /// What `answer` makes of the number and the distribution of each new reading of `y`, with its own
    /// exposure, trials or noise.
    pub(super) fn each_reading<T: Send>(
        &self,
        x: ArrayView2<f64>,
        y: &Observations,
        answer: impl Fn(usize, Predictive) -> T + Sync,
    ) -> Result<Vec<T>> {
        let z = self.warp().map(|warp| warp.apply(y).0);
        let z = z.as_deref().unwrap_or(y);
        self.each_row(0, x, |i, mut row| {
            row.reading.y = z.values[i];
            row.reading.ends = z.interval(i);
            row.reading.trials = z.trials(i);
            row.reading.noise += z.noise.as_ref().map_or(0.0, |noise| noise[i]);
            row.g.mean += z.log_exposure(i);
            answer(i, row)
        })
    }

    /// The mean and variance of a reading. Heavy tails would make those of an exponential endless,
    /// so under a transform the noise counts as normal, with its own scale.
    pub(super) fn moments_of(&self, Predictive { reading, g }: Predictive) -> (f64, f64) {
        match self.warp() {
            Some(warp) => warp.moments((g.mean, g.variance + reading.noise)),
            None => self.model.family().density().moments(reading, g),
        }
    }

    /// The probability that a class or a count is `y`.
    pub(super) fn chance_of(&self, y: f64, Predictive { reading, g }: Predictive) -> f64 {
        let density = self.model.family().density();
        density.log_predictive(Reading { y, ..reading }, g).exp()
    }

    fn moments(&self, x: ArrayView2<f64>) -> Result<Prediction> {
        self.check_one_latent()?;
        in_chunks(x, |x| {
            let rows = self.new_rows(0, x)?.into_iter();
            Prediction::from_moments(rows.map(|row| self.moments_of(row)))
        })
    }

    pub(super) fn probabilities(&self, x: ArrayView2<f64>) -> Result<Array2<f64>> {
        match self.model.settings.likelihood {
            Likelihood::Bernoulli | Likelihood::Binomial => {
                let both = |_, row| [0.0, 1.0].map(|y| self.chance_of(y, row));
                self.each_row(0, x, both).map(Array2::from)
            }
            Likelihood::Categorical => {
                self.class_table(|class| self.each_row(class, x, |_, row| self.chance_of(1.0, row)))
            }
            other => Err(Error::unsupported(
                format!("`Likelihood::{other:?}` has no classes"),
                "use `predict_quantiles` or `predict_observed`",
            )),
        }
    }

    /// Points by classes, from the chance of each class `against_the_rest` at every point.
    pub(super) fn class_table(
        &self,
        against_the_rest: impl Fn(usize) -> Result<Vec<f64>>,
    ) -> Result<Array2<f64>> {
        let columns = (0..self.model.latents).map(against_the_rest);
        let columns = columns.collect::<Result<Vec<_>>>()?;
        let mut table = Array2::zeros((columns[0].len(), columns.len()));
        for (mut column, chances) in table.columns_mut().into_iter().zip(&columns) {
            column.assign(&aview1(chances));
        }
        Ok(&table / &table.sum_axis(Axis(1)).insert_axis(Axis(1)))
    }

    fn quantiles(
        &self,
        x: ArrayView2<f64>,
        sizes: Option<&Observations>,
        levels: &[f64],
    ) -> Result<Array2<f64>> {
        check_levels(levels)?;
        let density = self.model.family().density();
        let of_reading = |_, Predictive { reading, g }| {
            let quantiles = levels
                .iter()
                .map(|&level| density.quantile(reading, g, level));
            Vec::from_iter(quantiles.map(|z| self.warp().map_or(z, |warp| warp.back(z))))
        };
        let of_label = |chances: ArrayView1<f64>| {
            Vec::from_iter(levels.iter().map(|&level| label_at(chances, level)))
        };
        let rows = match (self.model.latents, sizes) {
            (1, None) => self.each_row(0, x, of_reading)?,
            (1, Some(sizes)) => self.each_reading(x, sizes, of_reading)?,
            _ => self.probabilities(x)?.outer_iter().map(of_label).collect(),
        };
        check_finite("a quantile", rows.iter().flatten())?;
        Ok(Array2::from_shape_fn(
            (rows.len(), levels.len()),
            |(i, k)| rows[i][k],
        ))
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
