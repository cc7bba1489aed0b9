//! A fitted latent variable model: from the latent space to data, and back.

use std::fmt;
use std::sync::Arc;

use ndarray::{Array2, ArrayView1, ArrayView2, Axis, aview_mut1, aview1};

use super::components::Units;
use crate::data::points::{Block, Inputs, Points, table};
use crate::error::{Result, check_count, check_finite};
use crate::kernel::{Covariance, Gradient};
use crate::numeric::{parallel, simd, slices};
use crate::optim::{Lbfgs, Optimiser, Problem, Stop};
use crate::parameter::Parameters;
use crate::solver::Conditioned;

/// A new row is placed by optimising from the positions of this many of the most similar old ones.
const STARTS: usize = 3;

/// The result of [`Gplvm::fit`](crate::Gplvm::fit). It prints as a summary.
///
/// See [`Gplvm`](crate::Gplvm) for an example.
///
/// # Calls by task
///
/// | To | Call |
/// |---|---|
/// | Read the positions of the training rows | [`latent`](Self::latent) |
/// | Go from latent points to data | [`predict`](Self::predict), [`predict_observed`](Self::predict_observed) |
/// | Go from new data to latent points | [`place`](Self::place) |
/// | See how the fit went | [`parameters`](Self::parameters), [`log_marginal_likelihood`](Self::log_marginal_likelihood), [`stop`](Self::stop) |
///
/// # Costs
///
/// The training data have n rows and d columns, and a call asks about p points.
#[derive(Clone)]
pub struct Embedding {
    pub(super) x: Arc<Points>,
    pub(super) parameters: Arc<Parameters>,
    pub(super) covariance: Covariance,
    pub(super) conditioned: Box<dyn Conditioned>,
    pub(super) targets: Array2<f64>,
    pub(super) units: Units,
    pub(super) log_likelihood: f64,
    pub(super) stop: Stop,
}

/// Data as predicted from latent points, in the data's own units. Both are points by columns.
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Reconstruction {
    /// The mean of each column at each point.
    #[cfg_attr(feature = "serde", serde(with = "crate::numeric::plain::rows"))]
    pub mean: Array2<f64>,
    /// Its variance.
    #[cfg_attr(feature = "serde", serde(with = "crate::numeric::plain::rows"))]
    pub variance: Array2<f64>,
}

impl Embedding {
    /// The position of each training row: points by latent dimensions.
    pub fn latent(&self) -> ArrayView2<'_, f64> {
        self.x.view()
    }

    /// The name and value of every hyperparameter.
    pub fn parameters(&self) -> Vec<(String, f64)> {
        self.parameters.named(&self.covariance.values)
    }

    /// ln p(Y | X) at the learnt positions, in the data's units, over the columns that vary.
    pub fn log_marginal_likelihood(&self) -> f64 {
        self.log_likelihood
    }

    /// Why the optimiser stopped.
    pub fn stop(&self) -> Stop {
        self.stop
    }

    /// The data without noise at each row of `latent`.
    ///
    /// **Cost:** O(p·(n² + n·d)).
    ///
    /// # Errors
    /// If `latent` is not finite, or has the wrong number of columns.
    pub fn predict(&self, latent: &(impl Inputs + ?Sized)) -> Result<Reconstruction> {
        self.reconstruct(table("latent", latent.to_array()?)?.view(), false)
    }

    /// A new row of data, noise included, at each row of `latent`.
    ///
    /// **Cost:** as [`Self::predict`].
    ///
    /// # Errors
    /// As [`Self::predict`].
    pub fn predict_observed(&self, latent: &(impl Inputs + ?Sized)) -> Result<Reconstruction> {
        self.reconstruct(table("latent", latent.to_array()?)?.view(), true)
    }

    /// The likeliest latent position of each new row of `y`: points by latent dimensions.
    ///
    /// **Cost:** three local searches for each row, at O(n² + n·d) a step.
    ///
    /// # Errors
    /// If `y` is not finite, or has other columns than the training data.
    #[doc(alias = "transform")]
    pub fn place(&self, y: &(impl Inputs + ?Sized)) -> Result<Array2<f64>> {
        self.place_rows(table("y", y.to_array()?)?.view())
    }

    fn reconstruct(&self, latent: ArrayView2<f64>, is_observed: bool) -> Result<Reconstruction> {
        let remedy = "give each point one for each latent dimension";
        let dimensions = self.x.columns();
        check_count("latent", "columns", latent.ncols(), dimensions, remedy)?;
        let (means, variances) = self.moments(Points::from_view(latent).all(), is_observed)?;
        let Units {
            centres,
            varying,
            scales,
        } = &self.units;
        let mut variance = Array2::zeros((latent.nrows(), centres.len()));
        let mut mean = &variance + centres;
        for ((&c, &scale), means) in varying.iter().zip(scales).zip(means.columns()) {
            mean.column_mut(c).scaled_add(scale, &means);
            variance
                .column_mut(c)
                .scaled_add(scale * scale, &aview1(&variances));
        }
        check_finite("a prediction", mean.iter().chain(&variance))?;
        Ok(Reconstruction { mean, variance })
    }

    /// The means, and the one variance that all columns share, without units.
    fn moments(&self, x: Block, is_observed: bool) -> Result<(Array2<f64>, Vec<f64>)> {
        let signal = &self.covariance.expression.signal;
        let (means, mut variances) = self.conditioned.predict(signal, x)?;
        for variance in variances.iter_mut().filter(|v| **v < 0.0) {
            *variance = 0.0;
        }
        if is_observed {
            simd::add_scaled(&mut variances, 1.0, &self.covariance.row_noise(x, None));
        }
        Ok((means, variances))
    }

    fn place_rows(&self, y: ArrayView2<f64>) -> Result<Array2<f64>> {
        let remedy = "give each row the columns of the training data";
        check_count("y", "columns", y.ncols(), self.units.centres.len(), remedy)?;
        let rows = self.units.remove(y);
        let work = y
            .nrows()
            .saturating_mul(100)
            .saturating_mul(self.x.rows().saturating_pow(2));
        let places = parallel::map(rows.rows(), work, |row| self.place_row(row));
        let places = places.into_iter().collect::<Result<Vec<_>>>()?;
        let shape = (y.nrows(), self.x.columns());
        Ok(Array2::from_shape_fn(shape, |(i, c)| places[i][c]))
    }

    fn place_row(&self, row: ArrayView1<f64>) -> Result<Vec<f64>> {
        let distances = (&self.targets - &row).pow2().sum_axis(Axis(1));
        let nearest = slices::order(distances);
        let mut best = f64::NEG_INFINITY;
        let mut place = Vec::new();
        for &start in nearest.iter().take(STARTS) {
            let function = |x: &[f64], slope: &mut [f64]| self.log_density(row, x, slope);
            let problem = Problem::maximise(function, &self.latent().row(start).to_vec());
            let optimiser = Lbfgs::new().max_step(0.2).value_tolerance(1e-6);
            let outcome = optimiser.solve(problem)?;
            if outcome.value > best {
                best = outcome.value;
                place = outcome.point;
            }
        }
        Ok(place)
    }

    /// ln N(row | μ(x), σ²(x)·I) less its constant, and its slope by x.
    fn log_density(&self, row: ArrayView1<f64>, x: &[f64], slope: &mut [f64]) -> Result<f64> {
        let point = Block::contiguous(x, 1, x.len());
        let (means, variances) = self.moments(point, true)?;
        let rounding = f64::EPSILON * self.covariance.signal().variances(point)[0];
        let errors = &row - &means;
        let variance = variances[0].max(rounding);
        let square = errors.pow2().sum() / variance;
        let count = row.len() as f64;
        let by_variance = 0.5 * (square - count) / variance;

        let by_mean = errors / variance;
        let conditioned = &self.conditioned;
        let covariance = &self.covariance;
        let slopes = conditioned.gradient_by_input(point, by_mean.view(), Some(&[by_variance]))?;
        aview_mut1(slope).assign(&slopes.row(0));
        let mut unused = vec![0.0; covariance.values.len()];
        let totals = Gradient::new(&mut unused).with_inputs(slope, 1);
        covariance.contract_row_noise(point, &[2.0 * by_variance], totals);
        Ok(-0.5 * (square + count * variance.ln()))
    }
}

impl fmt::Display for Embedding {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (rows, dimensions) = self.latent().dim();
        let formula = self
            .covariance
            .expression
            .formula(&self.parameters, &self.covariance.values);
        writeln!(f, "kernel: {formula}")?;
        writeln!(f, "latent space: {rows} points in {dimensions} dimensions")?;
        writeln!(f, "log marginal likelihood: {:.3}", self.log_likelihood)?;
        write!(f, "fit: {}", self.stop)
    }
}

impl fmt::Debug for Embedding {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Embedding")
            .field("parameters", &self.parameters())
            .field("shape", &self.latent().dim())
            .finish_non_exhaustive()
    }
}
