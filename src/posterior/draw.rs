//! Draws from the posterior that are functions.

use std::fmt;
use std::sync::Arc;

use ndarray::{Array1, Array2, ArrayView2};
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use super::Posterior;
use super::predict::each_chunk;
use crate::data::points::Inputs;
use crate::error::{Error, Result, check_finite};
use crate::inference::Solution;
use crate::kernel::{Covariance, Features};
use crate::model::Model;
use crate::model::mean::Trend;
use crate::numeric::simd;
use crate::solver::{Correction, Simulation};

/// The features of each term, unless the caller chooses.
const FEATURES: usize = 1024;

/// One draw of the latent function, from [`Posterior::sample_function`]. It is the same function on every call.
///
/// It is `Clone`, `Send` and `Sync`, and does not borrow the posterior.
///
/// ```
/// use gaussproc::GaussianProcess;
/// use gaussproc::kernel::Rbf;
///
/// let posterior = GaussianProcess::new(Rbf::new()).condition(&[0.0, 1.0], &[3.0, 5.0])?;
/// let draw = posterior.sample_function(&mut gaussproc::rand::rng())?;
/// assert_eq!(draw.evaluate(&[0.5])?, draw.evaluate(&[0.5])?);
/// # Ok::<(), gaussproc::Error>(())
/// ```
///
/// # Calls by task
///
/// | To | Call |
/// |---|---|
/// | Draw one | [`Posterior::sample_function`], [`Posterior::sample_function_with`] |
/// | Get its values or derivatives | [`evaluate`](Self::evaluate), [`gradient`](Self::gradient) |
/// | Find its optimum | [`Acquisition::thompson`](crate::Acquisition::thompson) |
#[derive(Clone)]
pub struct FunctionDraw {
    model: Arc<Model>,
    /// The drawn mean, as a known one.
    trend: Trend,
    covariance: Covariance,
    prior: Arc<Features>,
    correction: Arc<Correction>,
}

impl Posterior {
    /// A draw of the latent function that can be evaluated anywhere, again and again.
    ///
    /// It is g(x) + kᵀK⁻¹(y − g(X) − ε), with g a draw from the prior and ε one of the noise
    /// (Wilson and others, 2020). Each term of the kernel gives g 1,024 random features, new for
    /// every draw. So with any solver, the draws have the mean and covariance of
    /// [`Self::predict_joint`], an estimated mean's uncertainty included.
    ///
    /// **Cost:** O(n·F), plus one solve: O(n²) on the dense solver, O(n·s²) in state space, O(n·log n) on Toeplitz and
    /// O(n·(m + M)) on Vecchia's. The sparse solver takes O(m·F + m²) in all. With observed gradients the model is
    /// conditioned afresh.
    ///
    /// ```
    /// use gaussproc::GaussianProcess;
    /// use gaussproc::kernel::Matern52;
    ///
    /// let posterior = GaussianProcess::new(Matern52::new()).condition(&[0.0, 1.0], &[3.0, 5.0])?;
    /// let draw = posterior.sample_function(&mut gaussproc::rand::rng())?;
    /// let values = draw.evaluate(&[1.0, 7.5])?;
    /// assert!((values[0] - 5.0).abs() < 1e-9);
    /// assert_eq!(draw.evaluate(&[1.0, 7.5])?, values);
    /// assert_eq!(draw.gradient(&[1.0, 7.5])?.dim(), (2, 1));
    /// # Ok::<(), gaussproc::Error>(())
    /// ```
    ///
    /// # Errors
    /// If there are several classes, or a part of the kernel states no [spectrum](crate::kernel::Kernel::spectrum):
    /// `Function`, `Mixed`, `Additive`, or a kernel or profile of your own that leaves that method out.
    /// [`Self::sample`] draws from any kernel.
    #[doc(alias("pathwise", "random Fourier features"))]
    pub fn sample_function(&self, rng: &mut (impl Rng + ?Sized)) -> Result<FunctionDraw> {
        self.sample_function_with(FEATURES, rng)
    }

    /// As [`Self::sample_function`], with this many random `features` for each term. Means and
    /// covariances are right for any number. More make the draws more nearly normal, and slower.
    ///
    /// **Cost:** as [`Self::sample_function`], with F equal to `features` times the number of terms.
    ///
    /// # Errors
    /// As [`Self::sample_function`], or if `features` is zero or would pass the memory limit.
    pub fn sample_function_with(
        &self,
        features: usize,
        rng: &mut (impl Rng + ?Sized),
    ) -> Result<FunctionDraw> {
        self.draw(self.solution()?, features, &mut StdRng::from_rng(rng))
    }

    pub(super) fn draw(
        &self,
        solution: &Solution,
        features: usize,
        rng: &mut StdRng,
    ) -> Result<FunctionDraw> {
        if features == 0 {
            return Err(Error::argument("features", "is 0", "ask for at least one"));
        }
        let x = &*self.data().x;
        let signal = self.covariance.signal();
        let expression = &self.model.expression;
        let limit = self.model.settings.memory_limit;
        let outputs = expression.outputs.map_or(0, |outputs| outputs.count);
        let each = signal.node.size() * (x.columns() + outputs + 4);
        let what = || format!("a draw with {features} features");
        limit.check((features, each), what, "ask for fewer")?;

        let prior = Features::draw(signal, x, features, rng)?;
        let (beta, correction) = solution.draw(&mut Simulation { prior: &prior, rng })?;
        Ok(FunctionDraw {
            model: self.model.clone(),
            trend: solution.targets.trend.given(&beta),
            covariance: self.covariance.clone(),
            prior: Arc::new(prior),
            correction: Arc::new(correction),
        })
    }
}

impl FunctionDraw {
    /// The function at each point of `x`.
    ///
    /// **Cost:** O(p·(F + A)), in the letters of the posterior's [costs](crate::Posterior#costs): O(p·(F + n)) on the
    /// dense solver.
    ///
    /// # Errors
    /// As [`Posterior::predict`].
    pub fn evaluate(&self, x: &(impl Inputs + ?Sized)) -> Result<Array1<f64>> {
        self.values(self.model.accept(x.to_array()?)?.view())
    }

    /// The derivatives of [`Self::evaluate`], as points by columns. Kinks and mean functions are treated as in
    /// [`Posterior::predict_gradient`]. The true functions of Matérn 1/2 have no slope, so the slopes of its draws grow
    /// with the number of features.
    ///
    /// **Cost:** as [`Self::evaluate`]. If the posterior has observed gradients, it is as
    /// [`Posterior::predict_gradient`].
    ///
    /// # Errors
    /// As [`Posterior::predict`].
    pub fn gradient(&self, x: &(impl Inputs + ?Sized)) -> Result<Array2<f64>> {
        self.slopes(self.model.accept(x.to_array()?)?.view())
    }

    fn values(&self, x: ArrayView2<f64>) -> Result<Array1<f64>> {
        let mut all = Vec::with_capacity(x.nrows());
        each_chunk(x, |x| {
            let mut values = self.correction.values(self.covariance.signal(), x)?;
            simd::add_scaled(&mut values, 1.0, &self.prior.values(x));
            simd::add_scaled(&mut values, 1.0, &self.trend.baseline(x)?);
            all.extend(values);
            Ok(())
        })?;
        check_finite("a draw", &all)?;
        Ok(all.into())
    }

    fn slopes(&self, x: ArrayView2<f64>) -> Result<Array2<f64>> {
        let mut all = Vec::with_capacity(x.len());
        each_chunk(x, |x| {
            let signal = self.covariance.signal();
            let of_mean = self.trend.baseline_gradient(x)?;
            let slopes = self.correction.gradient(signal, x)? + self.prior.slopes(x) + of_mean;
            all.extend(&slopes);
            Ok(())
        })?;
        check_finite("the gradient of a draw", &all)?;
        Ok(Array2::from_shape_vec(x.dim(), all).expect("one for each coordinate"))
    }
}

impl fmt::Debug for FunctionDraw {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let kernel = self
            .model
            .expression
            .formula(&self.model.parameters, &self.covariance.values);
        write!(f, "FunctionDraw({kernel})")
    }
}
