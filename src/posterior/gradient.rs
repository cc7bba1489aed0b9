//! How predictions change with the input.

use ndarray::{Array2, ArrayView2};

use super::Posterior;
use super::predict::each_chunk;
use crate::error::{Result, check_finite};
use crate::points::Inputs;

/// The derivatives of a [`Prediction`](super::Prediction) by input, as points by columns.
#[derive(Debug, Clone, PartialEq)]
pub struct PredictionGradient {
    /// The derivative of the mean at each point, along each column.
    pub mean: Array2<f64>,
    /// The derivative of the variance. It is not the variance of the slope, and may be negative.
    pub variance: Array2<f64>,
}

impl Posterior {
    /// The derivatives of the mean and variance of [`Self::predict`] by each coordinate of each
    /// point of `x`.
    ///
    /// They are analytic, except that a [`Mean::Function`](crate::Mean::Function) is differenced
    /// centrally, over at most 6e-6 of the training data's span. At a kink, such as Matérn 1/2 has
    /// on a training point, the two sides are averaged. [`Solver::vecchia`](crate::Solver::vecchia)
    /// holds each point's neighbours fixed.
    ///
    /// ```
    /// use gaussproc::GaussianProcess;
    /// use gaussproc::kernel::Rbf;
    ///
    /// let x: Vec<f64> = (0..12).map(|i| f64::from(i) / 2.0).collect();
    /// let y: Vec<f64> = x.iter().map(|x| x.sin()).collect();
    /// let posterior = GaussianProcess::new(Rbf::new().length_scale(1.5)).condition(&x, &y)?;
    /// let slopes = posterior.predict_gradient(&[2.2])?;
    /// assert!((slopes.mean[(0, 0)] - 2.2_f64.cos()).abs() < 1e-3);
    /// # Ok::<(), gaussproc::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`Self::predict`], or if a kernel has no gradients by input.
    pub fn predict_gradient(&self, x: &(impl Inputs + ?Sized)) -> Result<PredictionGradient> {
        self.slopes(self.model.accept(x.to_array()?)?.view())
    }

    fn slopes(&self, x: ArrayView2<f64>) -> Result<PredictionGradient> {
        let expression = &self.model.expression;
        expression.require_input_gradient("`predict_gradient`")?;
        let mut both = [(); 2].map(|()| Vec::with_capacity(x.len()));
        each_chunk(x, |x| {
            for (all, part) in both
                .iter_mut()
                .zip(self.solution()?.slopes(&self.model, x)?)
            {
                all.extend(&part);
            }
            Ok(())
        })?;
        check_finite("the gradient of a prediction", both.iter().flatten())?;
        let table = |all| Array2::from_shape_vec(x.dim(), all).expect("one for each coordinate");
        let [mean, variance] = both.map(table);
        Ok(PredictionGradient { mean, variance })
    }
}
