//! A transform with all its values.

use std::sync::Arc;

use ndarray::{Array, Array1, ArrayView1, AsArray, Dimension, Zip};

use super::curve::Curve;
use crate::data::observations::{Observations, typical};
use crate::error::{Error, Result, check_count, check_finite, check_values};
use crate::numeric::rounded::resolution;
use crate::numeric::slices;
use crate::numeric::special::{normal_cdf, normal_log_density};

/// Values whose deviation is under this share of their size differ only by rounding.
const ROUNDING: f64 = 1e-13;

/// The trapezium rule's step, and its nodes in steps from the mean. A warp's inverse may grow
/// quickly, so they reach further above.
const STEP: f64 = 0.125;
const NODES: std::ops::RangeInclusive<i32> = -64..=112;

/// A fitted transform of the targets, z = (h(y) − centre)/spread, with h a [`Curve`].
///
/// Model z yourself, or let [`Transform::Fixed`](crate::Transform::Fixed) apply it.
///
/// ```
/// use gaussproc::{Curve, Warp};
///
/// let warp = Warp::standardising(Curve::Root, &[0.0, 16.0])?;
/// assert_eq!(warp.transform(&[4.0, 36.0])?.to_vec(), [0.0, 2.0]);
/// assert_eq!(warp.invert(&[0.5])?.to_vec(), [9.0]);
/// # Ok::<(), gaussproc::Error>(())
/// ```
///
/// # Calls by task
///
/// | To | Call |
/// |---|---|
/// | Make one | [`new`](Self::new), [`standardising`](Self::standardising), [`Posterior::fitted_transform`](crate::Posterior::fitted_transform) |
/// | Go from y to z | [`transform`](Self::transform), [`log_jacobian`](Self::log_jacobian) |
/// | Go back from z to y | [`invert`](Self::invert) for values and quantiles, [`mean`](Self::mean) for means |
/// | Read it | [`curve`](Self::curve), [`centre`](Self::centre), [`spread`](Self::spread) |
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Warp {
    curve: Curve,
    centre: f64,
    spread: f64,
}

/// Its numbers are all finite.
impl Eq for Warp {}

impl Warp {
    /// The one that changes nothing.
    pub(crate) const IDENTITY: Self = Self::plain(Curve::Identity);

    /// The warp with these parts.
    ///
    /// # Errors
    /// If a number is not finite, `spread` is not positive, or `curve` has a value out of its range.
    pub fn new(curve: Curve, centre: f64, spread: f64) -> Result<Self> {
        curve.check()?;
        if !centre.is_finite() {
            return Err(Error::argument(
                "centre",
                format!("is {centre:?}"),
                "give a finite number",
            ));
        }
        if !(spread > 0.0 && spread.is_finite()) {
            return Err(Error::argument(
                "spread",
                format!("is {spread:?}"),
                "give a positive, finite number",
            ));
        }
        Ok(Self {
            curve,
            centre,
            spread,
        })
    }

    /// The warp along `curve` that gives the targets `y` a mean of 0 and a deviation of 1. If the targets are all
    /// equal, one unit of z instead spans one unit of their last decimal digit, which is 1 for whole numbers.
    ///
    /// **Cost:** O(n), for n values.
    ///
    /// # Errors
    /// If `y` is empty, or as [`Self::new`] and [`Self::transform`].
    pub fn standardising<'a>(curve: Curve, y: impl AsArray<'a, f64>) -> Result<Self> {
        let y = y.into();
        let curved = Self::new(curve, 0.0, 1.0)?.transform(y)?;
        // Dividing first keeps the squares finite.
        let size = slices::largest(&curved).max(f64::MIN_POSITIVE);
        let shares = curved / size;
        let Some(mean) = shares.mean() else {
            return Err(Error::argument("y", "is empty", "give at least one target"));
        };
        let deviation = shares.std(0.0);
        let spread = match deviation > ROUNDING * mean.abs() {
            true => size * deviation,
            false => y.fold(0.0, |widest, &y| last_digit(curve, y).max(widest)),
        };
        Self::new(curve, size * mean, spread.max(f64::MIN_POSITIVE))
    }

    /// The curve h.
    pub fn curve(&self) -> Curve {
        self.curve
    }

    /// The h at which z is 0.
    pub fn centre(&self) -> f64 {
        self.centre
    }

    /// The change in h for each unit of z.
    pub fn spread(&self) -> f64 {
        self.spread
    }

    /// The z of each target in `y`, which is a slice, a `Vec` or a one-dimensional ndarray.
    ///
    /// **Cost:** O(n), for n values.
    ///
    /// # Errors
    /// If a target is not finite, or is not one that the curve takes.
    pub fn transform<'a>(&self, y: impl AsArray<'a, f64>) -> Result<Array1<f64>> {
        checked(y.into(), |y| self.value(y))
    }

    /// The y of each value in `z`, which may have any shape. Quantiles and draws of z become those of
    /// y, but a mean does not: see [`Self::mean`].
    ///
    /// **Cost:** O(n), for n values.
    ///
    /// # Errors
    /// If a value is not finite, or has no finite inverse.
    pub fn invert<'a, D: Dimension>(&self, z: impl AsArray<'a, f64, D>) -> Result<Array<f64, D>> {
        let z = z.into();
        let y = z.mapv(|z| self.back(z));
        check_finite("a value or its inverse transform", z.iter().chain(&y))?;
        Ok(y)
    }

    /// Σ ln(dz/dy) over the targets `y`. Added to a log density of z it gives that of y, so that models
    /// on different scales can be compared.
    ///
    /// **Cost:** O(n), for n values.
    ///
    /// # Errors
    /// As [`Self::transform`], or if the curve has an infinite slope at a target, as a square root does at 0.
    pub fn log_jacobian<'a>(&self, y: impl AsArray<'a, f64>) -> Result<f64> {
        let of_curve = checked(y.into(), |y| self.curve.log_derivative(y))?;
        Ok(of_curve.sum() - of_curve.len() as f64 * self.spread.ln())
    }

    /// The mean of y, for each normal z with one of these `means` and `variances`.
    ///
    /// **Cost:** O(n), for n means. A curve without a closed form takes 177 inversions for each.
    ///
    /// # Errors
    /// If their lengths differ, a variance is negative, or a result is not finite.
    pub fn mean<'a, 'b>(
        &self,
        means: impl AsArray<'a, f64>,
        variances: impl AsArray<'b, f64>,
    ) -> Result<Array1<f64>> {
        let means = means.into();
        let variances = variances.into();
        check_count(
            "variances",
            "values",
            variances.len(),
            means.len(),
            "give one for each mean",
        )?;
        let remedy = "give a variance of 0 or more";
        check_values(
            "variances",
            &variances.to_vec(),
            |variance| variance >= 0.0,
            remedy,
        )?;
        let expected = Zip::from(means)
            .and(variances)
            .map_collect(|&mean, &variance| self.expected(mean, variance));
        check_finite(
            "the mean of an inverse transform",
            means.iter().chain(&expected),
        )?;
        Ok(expected)
    }

    /// The `curve` alone.
    pub(super) const fn plain(curve: Curve) -> Self {
        Self {
            curve,
            centre: 0.0,
            spread: 1.0,
        }
    }

    fn value(&self, y: f64) -> f64 {
        (self.curve.value(y) - self.centre) / self.spread
    }

    /// Whether `y` has a z and a slope. Any finite y that has not lies at or below the curve's lower end.
    pub(crate) fn takes(&self, y: f64) -> bool {
        let (z, log_derivative) = self.forward(y);
        z.is_finite() && log_derivative.is_finite()
    }

    /// Whether `y` is less than any value that a z is carried back to.
    pub(crate) fn is_under_all(&self, y: f64) -> bool {
        match self.curve {
            Curve::Log | Curve::BoxCox { .. } => y <= 0.0,
            Curve::Root | Curve::Shifted { .. } => y < 0.0,
            _ => false,
        }
    }

    /// z and ln(dz/dy).
    pub(crate) fn forward(&self, y: f64) -> (f64, f64) {
        (
            self.value(y),
            self.curve.log_derivative(y) - self.spread.ln(),
        )
    }

    /// The y of `z`.
    pub(crate) fn back(&self, z: f64) -> f64 {
        self.curve.inverse(self.centre + self.spread * z)
    }

    /// The mean of y where z is normal, with h ~ N(m, s²).
    fn expected(&self, mean: f64, variance: f64) -> f64 {
        let m = self.centre + self.spread * mean;
        let s = self.spread * variance.sqrt();
        match self.curve {
            _ if s == 0.0 => self.curve.inverse(m),
            Curve::Identity => m,
            Curve::Root => {
                let density = normal_log_density(m / s, 1.0).exp();
                ((m * m + s * s) * normal_cdf(m / s) + m * s * density).clamp(0.0, f64::INFINITY)
            }
            Curve::Asinh { scale } => scale * m.sinh() * (0.5 * s * s).exp(),
            _ => self.moments((mean, variance)).0,
        }
    }

    /// The mean and variance of y where z is normal: a closed form, or else the trapezium rule.
    pub(crate) fn moments(&self, (mean, variance): (f64, f64)) -> (f64, f64) {
        if self.curve == Curve::Log {
            let of_logarithm = self.spread * self.spread * variance;
            let expected = (self.centre + self.spread * mean + 0.5 * of_logarithm).exp();
            return (expected, expected * expected * of_logarithm.exp_m1());
        }
        let nodes = Array1::from_iter(NODES.map(|k| STEP * f64::from(k)));
        let weights = nodes.mapv(|u| STEP * normal_log_density(u, 1.0).exp());
        let y = nodes.mapv_into(|u| self.back(mean + u * variance.sqrt()));
        let expected = weights.dot(&y);
        (expected, weights.dot(&(y - expected).pow2()))
    }

    /// The ends of an interval of z. One of y that starts where the curve does is open below.
    fn of_ends(&self, [lower, upper]: [f64; 2]) -> [f64; 2] {
        let carried = |end: f64| {
            if end.is_finite() {
                self.value(end)
            } else {
                end
            }
        };
        match self.is_under_all(lower.next_down()) {
            true => [f64::NEG_INFINITY, carried(upper)],
            false => [carried(lower), carried(upper)],
        }
    }

    /// The observations of z, and the logarithm of their Jacobian.
    pub(crate) fn apply(&self, y: &Observations) -> (Arc<Observations>, f64) {
        let mut z = y.clone();
        let mut jacobian = 0.0;
        for (i, value) in z.values.iter_mut().enumerate() {
            let mut log_derivative;
            (*value, log_derivative) = self.forward(*value);
            match y.interval(i).zip(z.ends.as_mut()) {
                Some((own, ends)) => {
                    ends[i] = self.of_ends(own);
                    *value = typical(ends[i]);
                    log_derivative = self.forward(self.back(*value)).1;
                }
                None => {
                    jacobian += log_derivative;
                    z.ends.iter_mut().for_each(|ends| ends[i] = [*value; 2]);
                }
            }
            if let Some(noise) = &mut z.noise {
                noise[i] *= (2.0 * log_derivative).exp();
            }
            if let Some(gradients) = &mut z.gradients {
                let mut gradient = gradients.row_mut(i);
                gradient *= log_derivative.exp();
                jacobian += log_derivative * gradient.len() as f64;
            }
        }
        (Arc::new(z), jacobian)
    }
}

/// How far `curve` rises over the values that would be rounded to `y`, or from `y` to the next where
/// it ends among them.
fn last_digit(curve: Curve, y: f64) -> f64 {
    let digit = resolution(y);
    let around = curve.value(y + 0.5 * digit) - curve.value(y - 0.5 * digit);
    if around.is_finite() {
        around
    } else {
        curve.value(y + digit) - curve.value(y)
    }
}

/// The `function` of each target, or an error at the first for which it is not finite.
fn checked(y: ArrayView1<f64>, function: impl Fn(f64) -> f64) -> Result<Array1<f64>> {
    let results = y.mapv(function);
    match (0..y.len()).find(|&row| !(y[row].is_finite() && results[row].is_finite())) {
        None => Ok(results),
        Some(row) => Err(Error::InvalidValue {
            argument: "y",
            row,
            value: y[row],
            remedy: "give finite targets that the curve takes, or choose another curve".into(),
        }),
    }
}
