//! How predictions change with the input.

use ndarray::Array2;

use super::Posterior;
use super::predict::each_chunk;
use crate::data::points::{Block, Inputs};
use crate::error::{Result, check_finite};

/// The derivatives of a [`Prediction`](super::Prediction)'s mean and variance by input, as points by columns. **Its
/// `variance` is the slope of the variance, not the variance of the slope.**
///
/// For the uncertainty of a slope, use [`SlopePrediction`].
///
/// | Call | Result | `mean` | `variance` | Use it to |
/// |---|---|---|---|---|
/// | [`predict_gradient`](Posterior::predict_gradient) | [`PredictionGradient`] | ∂E\[f\]/∂x | ∂Var\[f\]/∂x, **the slope of the variance**, of either sign | Optimise over x |
/// | [`predict_slope`](Posterior::predict_slope) | [`SlopePrediction`] | The same | Var\[∂f/∂x\], **the variance of the slope**, never negative | Put an error bar on a slope |
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct PredictionGradient {
    /// The derivative of the mean at each point, along each column.
    #[cfg_attr(feature = "serde", serde(with = "crate::numeric::plain::rows"))]
    pub mean: Array2<f64>,
    /// ∂Var\[f\]/∂x: how quickly the predicted variance changes along each column. **It is not the uncertainty of
    /// `mean`**, which is [`SlopePrediction::variance`]. It may be negative, so take no square root of it.
    #[cfg_attr(feature = "serde", serde(with = "crate::numeric::plain::rows"))]
    pub variance: Array2<f64>,
}

/// The distribution of the latent function's slope, as points by columns. **Its `variance` is the variance of the
/// slope, not the slope of the variance.**
///
/// For the derivative of the predicted variance, use [`PredictionGradient`].
///
/// | Call | Result | `mean` | `variance` | Use it to |
/// |---|---|---|---|---|
/// | [`predict_gradient`](Posterior::predict_gradient) | [`PredictionGradient`] | ∂E\[f\]/∂x | ∂Var\[f\]/∂x, **the slope of the variance**, of either sign | Optimise over x |
/// | [`predict_slope`](Posterior::predict_slope) | [`SlopePrediction`] | The same | Var\[∂f/∂x\], **the variance of the slope**, never negative | Put an error bar on a slope |
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct SlopePrediction {
    /// The expected slope at each point, along each column.
    #[cfg_attr(feature = "serde", serde(with = "crate::numeric::plain::rows"))]
    pub mean: Array2<f64>,
    /// Var\[∂f/∂x\]: the uncertainty of `mean`, whose square root is the standard deviation of the slope. It is never
    /// negative. **It is not the derivative of the predicted variance**, which is [`PredictionGradient::variance`].
    #[cfg_attr(feature = "serde", serde(with = "crate::numeric::plain::rows"))]
    pub variance: Array2<f64>,
}

impl Posterior {
    /// The mean and variance of the latent function's slope along each column at each point of `x`: is it rising, and
    /// how surely? **Its `variance` is the variance of the slope, not the slope of the variance.**
    ///
    /// For the derivative of the predicted variance, use [`Self::predict_gradient`].
    ///
    /// | Call | Result | `mean` | `variance` | Use it to |
    /// |---|---|---|---|---|
    /// | [`predict_gradient`](Self::predict_gradient) | [`PredictionGradient`] | ∂E\[f\]/∂x | ∂Var\[f\]/∂x, **the slope of the variance**, of either sign | Optimise over x |
    /// | [`predict_slope`](Self::predict_slope) | [`SlopePrediction`] | The same | Var\[∂f/∂x\], **the variance of the slope**, never negative | Put an error bar on a slope |
    ///
    /// With k′ the derivative of the covariances of x and the data, and k″ that of k(x, x′) by both points, the mean
    /// and variance are m′(x) + k′ᵀK⁻¹(y − m) and k″ − k′ᵀK⁻¹k′. If the model's mean has estimated coefficients, their
    /// uncertainty is added to the variance.
    ///
    /// **Cost:** one [`Self::predict`] for each column, which is O(p·d·n²) on the dense solver.
    ///
    /// ```
    /// use gaussproc::GaussianProcess;
    /// use gaussproc::kernel::{Matern52, Noise};
    ///
    /// let x: Vec<f64> = (0..40).map(f64::from).collect();
    /// let y: Vec<f64> = x.iter().map(|x| (x / 6.0).sin() + 0.05 * (x * x).sin()).collect();
    /// let posterior = GaussianProcess::new(Matern52::new() + Noise::new()).fit(&x, &y)?;
    /// let slope = posterior.predict_slope(&[19.0])?;
    /// assert!(slope.mean[(0, 0)] + 3.0 * slope.variance[(0, 0)].sqrt() < 0.0);
    /// # Ok::<(), gaussproc::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`Self::predict`], or if the kernel is not twice differentiable.
    #[doc(alias = "derivative")]
    pub fn predict_slope(&self, x: &(impl Inputs + ?Sized)) -> Result<SlopePrediction> {
        let x = self.model.accept(x.to_array()?)?;
        let mut mean = Array2::zeros((0, x.ncols()));
        let mut variance = Array2::zeros((0, x.ncols()));
        each_chunk(x.view(), |x| {
            let part = self.slopes_at(x)?;
            append(&mut mean, &part.mean);
            append(&mut variance, &part.variance);
            Ok(())
        })?;
        check_finite("the slope of a prediction", mean.iter().chain(&variance))?;
        variance.mapv_inplace(|variance| variance.max(0.0));
        Ok(SlopePrediction { mean, variance })
    }

    fn slopes_at(&self, x: Block) -> Result<SlopePrediction> {
        let model = &self.model;
        let outputs = model.expression.outputs;
        let first = x.slice(0..1).to_rows();
        self.covariance
            .slope_variance(&first, 0, "`predict_slope`")?;
        let mut mean = self.solution()?.targets.trend.baseline_gradient(x)?;
        let mut variance = Array2::zeros(mean.dim());
        let is_place = |&c: &usize| outputs.is_none_or(|outputs| outputs.column != c);
        for c in (0..x.columns()).filter(is_place) {
            let (means, variances) = self.solution()?.slope(&model.expression.signal, x, c)?;
            mean.column_mut(c).scaled_add(1.0, &means);
            variance.column_mut(c).assign(&variances);
        }
        Ok(SlopePrediction { mean, variance })
    }

    /// The derivatives of the mean and variance of [`Self::predict`] by each coordinate of each point of `x`. **Its
    /// `variance` is the slope of the variance, not the variance of the slope.**
    ///
    /// For the uncertainty of a slope, use [`Self::predict_slope`].
    ///
    /// | Call | Result | `mean` | `variance` | Use it to |
    /// |---|---|---|---|---|
    /// | [`predict_gradient`](Self::predict_gradient) | [`PredictionGradient`] | ∂E\[f\]/∂x | ∂Var\[f\]/∂x, **the slope of the variance**, of either sign | Optimise over x |
    /// | [`predict_slope`](Self::predict_slope) | [`SlopePrediction`] | The same | Var\[∂f/∂x\], **the variance of the slope**, never negative | Put an error bar on a slope |
    ///
    /// The derivatives are analytic, except that a [`Mean::Function`](crate::Mean::Function) is differenced centrally,
    /// over at most 6e-6 of the training data's span. At a kink, such as Matérn 1/2 has on a training point, the two
    /// sides are averaged. [`Solver::vecchia`](crate::Solver::vecchia) holds each point's neighbours fixed.
    ///
    /// **Cost:** a few times [`Self::predict`], for all the columns together. For the gradient of the mean alone,
    /// [`Predictor::mean_and_gradient`](crate::Predictor::mean_and_gradient) takes O(n) on the dense solver.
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
    ///
    /// // Left of the data, the predicted variance falls as x rises. The slope there is still uncertain.
    /// assert!(posterior.predict_gradient(&[-3.0])?.variance[(0, 0)] < 0.0);
    /// assert!(posterior.predict_slope(&[-3.0])?.variance[(0, 0)] > 0.0);
    /// # Ok::<(), gaussproc::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`Self::predict`], or if a kernel has no gradients by input.
    #[doc(alias = "derivative")]
    pub fn predict_gradient(&self, x: &(impl Inputs + ?Sized)) -> Result<PredictionGradient> {
        let x = self.model.accept(x.to_array()?)?;
        let expression = &self.model.expression;
        expression.require_input_gradient("`predict_gradient`")?;
        let mut mean = Array2::zeros((0, x.ncols()));
        let mut variance = Array2::zeros((0, x.ncols()));
        each_chunk(x.view(), |x| {
            let [of_mean, of_variance] = self.solution()?.slopes(&expression.signal, x)?;
            append(&mut mean, &of_mean);
            append(&mut variance, &of_variance);
            Ok(())
        })?;
        check_finite("the gradient of a prediction", mean.iter().chain(&variance))?;
        Ok(PredictionGradient { mean, variance })
    }
}

/// Adds `rows` to the end of a row-major `table`.
fn append(table: &mut Array2<f64>, rows: &Array2<f64>) {
    for row in rows.rows() {
        table.push_row(row).expect("the columns agree");
    }
}
