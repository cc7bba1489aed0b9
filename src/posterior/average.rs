//! Weighted sums of the latent function.

use ndarray::array;

use super::{Posterior, Prediction};
use crate::data::points::{Inputs, Points};
use crate::error::{Result, check_count, check_values};

impl Posterior {
    /// The mean and variance of Σ wᵢ·f(xᵢ) over the points of `x`, as a [`Prediction`] with one entry. With `weights`
    /// of 1/p it is an average, as in block kriging. With the areas of cells it is a total, and with +1 and −1 a
    /// difference.
    ///
    /// They are wᵀμ and wᵀΣw for the μ and Σ of [`Self::predict_joint`], but Σ is never stored, so memory is linear in
    /// the p points.
    ///
    /// It is on the scale of f. For an average in the units of a transformed `y`, take that of each row of
    /// [`Self::sample_observed`].
    ///
    /// **Cost:** O(p² + p·A + V), in the letters of [the table of solvers](Self#costs). In state space it is
    /// [`Self::predict`] plus at most O(n·s²). On Vecchia's solver it is [`Self::predict`] plus O(n + (p + u)²), where
    /// the points have u distinct neighbours in all.
    ///
    /// ```
    /// use gaussproc::GaussianProcess;
    /// use gaussproc::kernel::Rbf;
    ///
    /// let x: Vec<f64> = (0..8).map(|i| f64::from(i) / 2.0).collect();
    /// let y: Vec<f64> = x.iter().map(|x| x.sin()).collect();
    /// let posterior = GaussianProcess::new(Rbf::new()).fit(&x, &y)?;
    ///
    /// let step = std::f64::consts::PI / 500.0;
    /// let middles: Vec<f64> = (0..500).map(|i| step * (f64::from(i) + 0.5)).collect();
    /// let integral = posterior.predict_average(&middles, &[step; 500])?;
    /// assert!((integral.mean[0] - 2.0).abs() < 1e-3);
    /// # Ok::<(), gaussproc::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`Self::predict`], or unless there is a finite weight for each point.
    #[doc(alias("block kriging", "integral"))]
    pub fn predict_average(
        &self,
        x: &(impl Inputs + ?Sized),
        weights: &[f64],
    ) -> Result<Prediction> {
        let x = Points::from_view(self.model.accept(x.to_array()?)?.view());
        let remedy = "give a finite weight to each row of `x`";
        check_count("weights", "values", weights.len(), x.rows(), remedy)?;
        check_values("weights", weights, f64::is_finite, remedy)?;
        let solution = self.solution()?;
        let (mean, variance) = match weights {
            [] => (0.0, 0.0),
            _ => solution.total(&self.model.expression.signal, x.all(), weights)?,
        };
        Prediction::checked(array![mean], array![variance])
    }
}
