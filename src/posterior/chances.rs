//! The chance that a new observation is at or under a given value.

use ndarray::{Array1, ArrayView1, ArrayView2};

use super::Posterior;
use crate::data::observations::Observations;
use crate::data::points::Inputs;
use crate::data::targets::Targets;
use crate::error::{Result, check_finite};

impl Posterior {
    /// The chance that a new reading at each point of `x` is at or under the matching value in `y`. Any exposure,
    /// trials or known noise in `y` are allowed for. This inverts [`Self::predict_quantiles`], and `y` may be any
    /// finite number. A chance near 0 or 1 marks a reading as unusual, and one minus it is the chance of exceeding a
    /// limit.
    ///
    /// **Cost:** as [`Self::predict`].
    ///
    /// ```
    /// use gaussproc::GaussianProcess;
    /// use gaussproc::kernel::{Noise, Rbf};
    ///
    /// let posterior = GaussianProcess::new(Rbf::new() + Noise::new()).fit(&[0.0, 1.0, 2.0], &[3.0, 5.0, 4.0])?;
    /// let high = posterior.predict_quantiles(&[2.5], &[0.9])?[(0, 0)];
    /// assert!((posterior.predict_cdf(&[2.5], &[high])?[0] - 0.9).abs() < 1e-9);
    /// # Ok::<(), gaussproc::Error>(())
    /// ```
    ///
    /// # Errors
    /// If `x` is not as [`Self::predict`] needs it, or `y` is not finite or does not match it.
    #[doc(alias = "exceedance")]
    pub fn predict_cdf(
        &self,
        x: &(impl Inputs + ?Sized),
        y: &(impl Targets + ?Sized),
    ) -> Result<Array1<f64>> {
        self.chances_up_to(
            self.model.accept(x.to_array()?)?.view(),
            &y.to_observations(),
        )
    }

    fn chances_up_to(&self, x: ArrayView2<f64>, y: &Observations) -> Result<Array1<f64>> {
        y.check(x.nrows())?;
        y.refuse_intervals("predict_cdf")?;
        let is_whole = !self.model.is_of_measurements();
        // What comes with the values is checked beside one that a reading can always have.
        let possible = if is_whole { 0.0 } else { 1.0 };
        self.model.check_observations(&Observations {
            values: vec![possible; x.nrows()],
            ..y.clone()
        })?;
        if self.model.latents > 1 {
            let chances = self.probabilities(x)?;
            let rows = chances.outer_iter().zip(&y.values);
            return Ok(rows.map(|(chances, &y)| labels_up_to(chances, y)).collect());
        }

        let density = self.model.family().density();
        let is_unreachable = |y: f64| self.warp().is_some_and(|warp| warp.is_under_all(y));
        let chances = self.each_reading(x, y, |i, mut row| {
            let y = y.values[i];
            if (is_whole && y < 0.0) || is_unreachable(y) {
                return 0.0;
            }
            if is_whole {
                row.reading.y = y.floor();
            }
            density.cdf(row.reading, row.g)
        })?;
        check_finite("a probability", &chances)?;
        Ok(chances.into())
    }
}

/// The sum of the `chances` of the labels that are at or under `y`.
fn labels_up_to(chances: ArrayView1<f64>, y: f64) -> f64 {
    let under = chances
        .indexed_iter()
        .filter(|&(label, _)| label as f64 <= y);
    under
        .fold(0.0, |total, (_, chance)| total + chance)
        .min(1.0)
}
