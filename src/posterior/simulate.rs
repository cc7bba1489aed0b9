//! Joint draws of new readings, in the units of y.

use std::f64::consts::PI;

use ndarray::{Array2, ArrayView2, Zip};
use rand::rngs::StdRng;
use rand::{Rng, RngExt, SeedableRng};
use rand_distr::StandardNormal;

use super::Posterior;
use crate::data::observations::Observations;
use crate::data::points::{Inputs, Points};
use crate::error::{Result, check_finite};
use crate::model::likelihood::Reading;
use crate::numeric::special::normal_log_cdf;

/// The variance of the logistic distribution, which is the scatter of a class around its latent function.
const LOGISTIC_VARIANCE: f64 = PI * PI / 3.0;

impl Posterior {
    /// `count` joint draws of new readings at the points of `x`, one draw a row, in the units of `y`.
    ///
    /// Each is a draw of [`Self::sample`], with the noise or the scatter of the likelihood added, and any
    /// transform undone. So every column follows [`Self::predict_quantiles`], and a function of a row, such as its
    /// sum or its greatest value, is a draw of that function. Counts are at an exposure of 1, or of one trial.
    ///
    /// **Cost:** as [`Self::sample`].
    ///
    /// ```
    /// use gaussproc::kernel::{Matern32, Noise};
    /// use gaussproc::{GaussianProcess, Transform};
    ///
    /// let gp = GaussianProcess::new(Matern32::new() + Noise::new()).with_transform(Transform::Log);
    /// let posterior = gp.fit(&[0.0, 1.0, 2.0, 3.0, 4.0], &[120.0, 310.0, 260.0, 480.0, 390.0])?;
    /// let draws = posterior.sample_observed(&[1.5, 2.5, 3.5], 1000, &mut gaussproc::rand::rng())?;
    /// let any_over_500 = draws.outer_iter().filter(|draw| draw.iter().any(|&y| y > 500.0));
    /// assert!((1..999).contains(&any_over_500.count()));
    /// # Ok::<(), gaussproc::Error>(())
    /// ```
    ///
    /// # Errors
    /// If `x` is not as [`Self::predict`] needs it, the draws or their covariance matrix would pass the memory
    /// limit, or a reading overflows.
    #[doc(alias("conditional simulation", "posterior predictive"))]
    pub fn sample_observed(
        &self,
        x: &(impl Inputs + ?Sized),
        count: usize,
        rng: &mut (impl Rng + ?Sized),
    ) -> Result<Array2<f64>> {
        let x = self.model.accept(x.to_array()?)?;
        let rng = &mut StdRng::from_rng(rng);
        match self.model.latents {
            1 => self.draw_readings(x.view(), &Observations::new(&[0.0; 0]), count, rng),
            _ => self.draw_classes(x.view(), count, rng),
        }
    }

    /// [`Self::sample_observed`] of counts, each with one of these `sizes` as its exposure or its number of trials.
    ///
    /// **Cost:** as [`Self::sample`].
    ///
    /// # Errors
    /// As [`Self::sample_observed`] and [`Self::predict_quantiles_at`].
    pub fn sample_observed_at(
        &self,
        x: &(impl Inputs + ?Sized),
        sizes: &[f64],
        count: usize,
        rng: &mut (impl Rng + ?Sized),
    ) -> Result<Array2<f64>> {
        let x = self.model.accept(x.to_array()?)?;
        let sizes = self.model.counts_of_sizes(sizes, x.nrows())?;
        self.draw_readings(x.view(), &sizes, count, &mut StdRng::from_rng(rng))
    }

    /// With any exposures or trials that `sizes` has.
    fn draw_readings(
        &self,
        x: ArrayView2<f64>,
        sizes: &Observations,
        count: usize,
        rng: &mut StdRng,
    ) -> Result<Array2<f64>> {
        let mut draws = self.draws(self.solution()?, x, count, rng)?;
        let noise = self
            .covariance
            .noise()
            .variances(Points::from_view(x).all());
        let density = self.model.family().density();
        let warp = self.fitted_transform();
        for ((_, i), draw) in draws.indexed_iter_mut() {
            let reading = Reading {
                trials: sizes.trials(i),
                ..self.model.reading(&self.estimates, noise[i])
            };
            let mut g = *draw + sizes.log_exposure(i);
            if !density.is_measurement() {
                g += noise[i].sqrt() * rng.sample::<f64, _>(StandardNormal);
            }
            *draw = warp.back(density.draw(reading, g, rng));
        }
        check_finite("a draw", &draws)?;
        Ok(draws)
    }

    /// The class with the greatest ln p + G has the chance p, if each G is a Gumbel variable. That of a class is
    /// made from its latent function plus its scatter, so that near points tend to agree as far as those do.
    fn draw_classes(
        &self,
        x: ArrayView2<f64>,
        count: usize,
        rng: &mut StdRng,
    ) -> Result<Array2<f64>> {
        self.model
            .settings
            .memory_limit
            .check_draws(count, x.nrows())?;
        let chances = self.probabilities(x)?;
        let points = Points::from_view(x);
        let noise = self.covariance.noise().variances(points.all());
        let mut labels = Array2::zeros((count, x.nrows()));
        let mut greatest = Array2::from_elem(labels.dim(), f64::NEG_INFINITY);
        for (class, solution) in self.given()?.solutions.iter().enumerate() {
            let latent = self.of_latent(class, points.all())?;
            let draws = self.draws(solution, x, count, rng)?;
            let each = Zip::indexed(&draws).and(&mut greatest).and(&mut labels);
            each.for_each(|(_, i), f, greatest, label| {
                let scatter = LOGISTIC_VARIANCE + noise[i];
                let error =
                    f - latent.mean[i] + scatter.sqrt() * rng.sample::<f64, _>(StandardNormal);
                let gumbel = -(-normal_log_cdf(error / (latent.variance[i] + scatter).sqrt())).ln();
                let score = chances[(i, class)].ln() + gumbel;
                if score > *greatest {
                    *greatest = score;
                    *label = class as f64;
                }
            });
        }
        Ok(labels)
    }
}
