//! How predictions change with the input.

use crate::numeric::slices;
use ndarray::Axis;
use ndarray::{Array2, ArrayView2};

use super::Posterior;
use super::predict::each_chunk;
use crate::data::points::{Inputs, Points, Spread};
use crate::error::{Result, check_finite};

/// The derivatives of a [`Prediction`](super::Prediction) by input, as points by columns.
#[derive(Debug, Clone, PartialEq)]
pub struct PredictionGradient {
    /// The derivative of the mean at each point, along each column.
    pub mean: Array2<f64>,
    /// The derivative of the variance. It is not the variance of the slope, and may be negative.
    pub variance: Array2<f64>,
}

/// The distribution of the latent function's slope, as points by columns.
#[derive(Debug, Clone, PartialEq)]
pub struct SlopePrediction {
    /// The expected slope at each point, along each column.
    pub mean: Array2<f64>,
    /// The variance of that slope.
    pub variance: Array2<f64>,
}

/// The half-step of a slope's difference, in length scales, where truncation and rounding balance.
const STEP: f64 = 2e-4;

impl Posterior {
    /// The mean and variance of the latent function's slope along each column at each point of `x`:
    /// is it rising, and how surely?
    ///
    /// The mean is that of [`Self::predict_gradient`]. The variance is the prior's, less what the
    /// data explain of a central difference, and is good to about 1e-7 of the prior's.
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
    pub fn predict_slope(&self, x: &(impl Inputs + ?Sized)) -> Result<SlopePrediction> {
        let x = self.model.accept(x.to_array()?)?;
        let variance = self.slope_variances(x.view())?;
        Ok(SlopePrediction {
            mean: self.slopes(x.view())?.mean,
            variance,
        })
    }

    fn slope_variances(&self, x: ArrayView2<f64>) -> Result<Array2<f64>> {
        let model = &self.model;
        let mut variances = Array2::zeros(x.dim());
        let is_place = |&c: &usize| {
            model
                .expression
                .outputs
                .is_none_or(|outputs| outputs.column != c)
        };
        for c in (0..x.ncols()).filter(is_place) {
            let span = Spread::new(&model.x)
                .extent(&[c])
                .map_or(1.0, |extent| extent.span);
            let order = slices::order(x.column(c).iter().copied());
            for rows in order.chunks(16) {
                let m = rows.len();
                let mut ends = x.select(Axis(0), &rows.repeat(2));
                let mut priors = Vec::new();
                for (k, &row) in rows.iter().enumerate() {
                    let (of_slope, of_value) = self.covariance.slope_variance(
                        &x.row(row).to_vec(),
                        c,
                        "`predict_slope`",
                    )?;
                    let length = Some((of_value / of_slope).sqrt())
                        .filter(|length| length.is_normal())
                        .unwrap_or(span);
                    // Along a column that the kernel is flat on, only the trend has a slope.
                    let step = if of_slope > 0.0 {
                        (STEP * length).max(4.0 * f64::EPSILON * x[(row, c)].abs())
                    } else {
                        0.0
                    };
                    ends[(k, c)] -= step;
                    ends[(m + k, c)] += step;
                    priors.push(of_slope);
                }
                let ends = Points::from_view(ends.view());
                let solution = self.solution()?;
                let signal = self.covariance.signal();
                let change = solution.joint(&model.trend, ends.all())?.1
                    - signal.matrix(ends.all(), ends.all());
                let p = model.trend.unknowns();
                let of_trend = |k: usize| {
                    let point = ends.select(&vec![k; p]);
                    let slopes = model.trend.basis_slopes(point.all(), Array2::eye(p).view());
                    solution.covariance_of(slopes.column(c).insert_axis(Axis(0)))[(0, 0)]
                };
                for (k, (&row, prior)) in rows.iter().zip(priors).enumerate() {
                    let rise = change[(k, k)] + change[(m + k, m + k)] - 2.0 * change[(k, m + k)];
                    let run = ends.column(c)[m + k] - ends.column(c)[k];
                    variances[(row, c)] = if run > 0.0 {
                        (prior + rise / run / run).max(1e-8 * prior)
                    } else {
                        of_trend(k)
                    };
                }
            }
        }
        check_finite("the variance of a slope", &variances)?;
        Ok(variances)
    }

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
