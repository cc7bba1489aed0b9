//! What a posterior says about new points.

use ndarray::{Array1, Array2, ArrayView2, ArrayViewMut1, Axis, CowArray, IxDyn, aview1};
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use super::{Posterior, Prediction};
use crate::data::observations::Observations;
use crate::data::points::{Block, Inputs, Points};
use crate::data::targets::Targets;
use crate::error::{Error, Result, check_finite};
use crate::inference::Solution;
use crate::kernel::Features;
use crate::numeric::normal::MultivariateNormal;
use crate::numeric::simd;

/// The coordinates copied at a time, so that memory does not grow with the points asked for.
const CHUNK: usize = 1 << 17;

/// Whether a prediction is of the function or of a measurement.
#[derive(Clone, Copy, PartialEq)]
enum Of {
    Latent,
    Observed,
}

impl Posterior {
    /// The mean and variance of the latent function at each point of `x`:
    /// m(x) + kᵀK⁻¹(y − m) and k(x, x) − kᵀK⁻¹k, with k the covariances of x and the data.
    ///
    /// **Cost:** O(p·V), with V from [the table of solvers](Self#costs): O(p·n²) on the dense solver.
    ///
    /// # Errors
    /// If `x` is not finite, or has other columns than the training data; or if there are several
    /// classes.
    pub fn predict(&self, x: &(impl Inputs + ?Sized)) -> Result<Prediction> {
        self.latent(x.to_array()?)
    }

    /// The `mean` of [`Self::predict`] alone.
    ///
    /// **Cost:** O(p·A), with A from [the table of solvers](Self#costs): O(p·n) on the dense solver, against O(p·n²)
    /// with the variance.
    ///
    /// ```
    /// use gaussproc::GaussianProcess;
    /// use gaussproc::kernel::Rbf;
    ///
    /// let posterior = GaussianProcess::new(Rbf::new()).condition(&[0.0, 1.0], &[3.0, 5.0])?;
    /// assert!((posterior.predict_mean(&[1.0])?[0] - 5.0).abs() < 1e-12);
    /// # Ok::<(), gaussproc::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`Self::predict`].
    pub fn predict_mean(&self, x: &(impl Inputs + ?Sized)) -> Result<Array1<f64>> {
        self.means(self.model.accept(x.to_array()?)?.view())
    }

    /// The joint distribution of the latent function at the points of `x`.
    ///
    /// **Cost:** [`Self::predict`], plus O(p²·n) on the dense and Toeplitz solvers, O(p²·m) on the sparse one, and at
    /// most O((p² + n)·s²) in state space or O(p²·(k² + M)) on Vecchia's. The result takes O(p²) memory.
    ///
    /// # Errors
    /// As [`Self::predict`], or if the covariance matrix would pass the memory limit.
    #[doc(alias("return_cov", "covariance"))]
    pub fn predict_joint(&self, x: &(impl Inputs + ?Sized)) -> Result<MultivariateNormal> {
        self.joint(x.to_array()?, Of::Latent, None)
    }

    /// The joint distribution of new measurements at the points of `x`, each with its own noise.
    ///
    /// **Cost:** as [`Self::predict_joint`].
    ///
    /// # Errors
    /// As [`Self::predict_joint`], or if the likelihood is not Gaussian or there is a transform.
    pub fn predict_joint_observed(&self, x: &(impl Inputs + ?Sized)) -> Result<MultivariateNormal> {
        self.joint(x.to_array()?, Of::Observed, None)
    }

    /// ln p(y | x, training data): the joint log density of held-out measurements. For the density
    /// of each on its own, at any size, see [`Self::score`].
    ///
    /// **Cost:** [`Self::predict_joint`], plus O(p³).
    ///
    /// # Errors
    /// As [`Self::predict_joint`], if the likelihood is not Gaussian, if `y` does not match `x`, or
    /// if without noise the joint covariance is singular.
    pub fn log_predictive_density(
        &self,
        x: &(impl Inputs + ?Sized),
        y: &(impl Targets + ?Sized),
    ) -> Result<f64> {
        let y = y.to_observations();
        y.check(y.values.len())?;
        y.refuse_intervals("log_predictive_density")?;
        self.model.settings.transform.check(&y)?;
        let y = Observations {
            gradients: None,
            ..y
        };
        let (z, jacobian) = self
            .warp()
            .map_or_else(|| (y.clone().into(), 0.0), |warp| warp.apply(&y));
        Ok(self
            .joint(x.to_array()?, Of::Observed, Some(&z))?
            .log_density(&z.values)?
            + jacobian)
    }

    /// `count` draws of the latent function at the points of `x`, one draw a row.
    ///
    /// At over 3,000 points each draw is made as by [`Self::sample_function`], with 4,096 features for each term, if
    /// that is quicker or the covariance matrix would pass the memory limit. That needs a
    /// [spectrum](crate::kernel::Kernel::spectrum) for every term, which a kernel of your own may state too. Otherwise
    /// the draws come from the full covariance matrix.
    ///
    /// **Cost:** [`Self::predict_joint`] plus O(p³ + `count`·p²). By features, each draw instead costs one
    /// [`Self::sample_function`] and one [`FunctionDraw::evaluate`](crate::FunctionDraw::evaluate), which is linear in
    /// p.
    ///
    /// # Errors
    /// As [`Self::predict_joint`], or if the draws would pass the memory limit.
    pub fn sample(
        &self,
        x: &(impl Inputs + ?Sized),
        count: usize,
        rng: &mut (impl Rng + ?Sized),
    ) -> Result<Array2<f64>> {
        let x = self.model.accept(x.to_array()?)?;
        self.draws(self.solution()?, x.view(), count, rng)
    }

    /// Those of one `solution`.
    pub(super) fn draws(
        &self,
        solution: &Solution,
        x: ArrayView2<f64>,
        count: usize,
        rng: &mut (impl Rng + ?Sized),
    ) -> Result<Array2<f64>> {
        let limit = self.model.settings.memory_limit;
        limit.check_draws(count, x.nrows())?;
        if !Features::are_quicker(
            self.covariance.signal(),
            (x.nrows(), self.rows()),
            count,
            limit,
        ) {
            let x = Points::from_view(x);
            return self.joint_of(solution, x.all(), &[])?.sample(count, rng);
        }
        let mut draws = Array2::zeros((count, x.nrows()));
        for mut row in draws.rows_mut() {
            let draw = self.draw(solution, Features::MANY, &mut StdRng::from_rng(rng))?;
            row.assign(&draw.evaluate(&x)?);
        }
        Ok(draws)
    }

    fn means(&self, x: ArrayView2<f64>) -> Result<Array1<f64>> {
        let mut all = Vec::with_capacity(x.nrows());
        each_chunk(x, |x| {
            let signal = &self.model.expression.signal;
            all.extend(match self.stream_at(x) {
                Some(stream) => stream.predict(signal, x)?.0,
                None => self.solution()?.mean(signal, x)?,
            });
            Ok(())
        })?;
        check_finite("a prediction", &all)?;
        Ok(all.into())
    }

    /// The prediction of one of the latent functions.
    pub(super) fn of_latent(&self, latent: usize, x: Block) -> Result<Prediction> {
        let signal = &self.model.expression.signal;
        let (mean, variance) = match self.stream_at(x) {
            Some(stream) => stream.predict(signal, x)?,
            None => self.given()?.solutions[latent].predict(signal, x)?,
        };
        let mut prediction = Prediction::checked(mean, variance.into())?;
        self.lift(prediction.variance.view_mut(), x);
        Ok(prediction)
    }

    /// A variance is the prior's less what the data explain, so none under the prior's rounding
    /// error is known.
    fn lift(&self, mut variances: ArrayViewMut1<f64>, x: Block) {
        let priors = self.covariance.signal().variances(x);
        variances.zip_mut_with(&aview1(&priors), |variance, prior| {
            *variance = variance.max(f64::EPSILON * prior)
        });
    }

    fn latent(&self, x: CowArray<f64, IxDyn>) -> Result<Prediction> {
        self.check_one_latent()?;
        in_chunks(self.model.accept(x)?.view(), |x| self.of_latent(0, x))
    }

    fn joint(
        &self,
        x: CowArray<f64, IxDyn>,
        of: Of,
        y: Option<&Observations>,
    ) -> Result<MultivariateNormal> {
        let x = Points::from_view(self.model.accept(x)?.view());
        if of == Of::Observed
            && (!self.model.settings.likelihood.family().is_normal()
                || (y.is_none() && self.warp().is_some()))
        {
            return Err(Error::unsupported(
                "only `Likelihood::Gaussian` without a transform has a joint normal distribution of observations",
                "use `score` or `predict_observed` for each point, or `predict_joint` for the latent function",
            ));
        }
        if let Some(y) = y {
            y.check(x.rows())?;
            self.model.settings.likelihood.check(y)?;
        }
        let mut noise = Vec::new();
        if of == Of::Observed {
            noise = self.covariance.noise().variances(x.all());
            if let Some(known) = y.and_then(|y| y.noise.as_ref()) {
                simd::add_scaled(&mut noise, 1.0, known);
            }
        }
        self.joint_of(self.solution()?, x.all(), &noise)
    }

    /// That of one `solution` at `x`, plus any `noise`.
    fn joint_of(&self, solution: &Solution, x: Block, noise: &[f64]) -> Result<MultivariateNormal> {
        self.model.settings.memory_limit.check_joint(x.rows())?;
        let (mean, mut covariance) = solution.joint(x)?;
        check_finite("a prediction", mean.iter().chain(&covariance))?;
        self.lift(covariance.diag_mut(), x);
        for (variance, noise) in covariance.diag_mut().iter_mut().zip(noise) {
            *variance += noise;
        }
        let scale = self.covariance.signal().variances(x);
        Ok(MultivariateNormal::from_parts(mean, covariance, scale))
    }
}

/// Shows `visit` consecutive chunks of validated points.
pub(super) fn each_chunk(
    x: ArrayView2<f64>,
    mut visit: impl FnMut(Block) -> Result<()>,
) -> Result<()> {
    let size = (CHUNK / x.ncols()).max(1024);
    for (k, chunk) in x.axis_chunks_iter(Axis(0), size).enumerate() {
        visit(Points::from_view(chunk).all()).map_err(|e| e.after_rows(k * size))?;
    }
    Ok(())
}

/// Joins the predictions for consecutive chunks of validated points.
pub(super) fn in_chunks(
    x: ArrayView2<f64>,
    predict: impl Fn(Block) -> Result<Prediction>,
) -> Result<Prediction> {
    let mut mean = Vec::with_capacity(x.nrows());
    let mut variance = Vec::with_capacity(x.nrows());
    each_chunk(x, |x| {
        let part = predict(x)?;
        mean.extend(&part.mean);
        variance.extend(&part.variance);
        Ok(())
    })?;
    Ok(Prediction {
        mean: Array1::from(mean),
        variance: Array1::from(variance),
    })
}
