//! The multivariate normal distribution.

use std::f64::consts::TAU;

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, AsArray, Axis, Ix2};
use rand::Rng;
use rand_distr::{Distribution, StandardNormal};

use crate::error::{Error, Result, check_count, check_finite};
use crate::numeric::linalg::{Lower, multiply_add, product, semidefinite_root};

/// Σᵢⱼ and Σⱼᵢ may differ by this share of √(Σᵢᵢ·Σⱼⱼ), which allows for rounding.
const ASYMMETRY: f64 = 1e-8;

/// The draws made at a time, which bounds the memory used beside the result.
const BATCH: usize = 256;

/// The normal distribution N(μ, Σ) of d variables. The covariance Σ may be singular.
///
/// Vectors and matrices are taken by reference: ndarrays of any layout, slices or plain arrays.
///
/// ```
/// use gaussproc::MultivariateNormal;
///
/// let days = MultivariateNormal::new(&[15.0, 15.0], &[[4.0, 3.0], [3.0, 4.0]])?;
/// let tomorrow = days.conditional(&[0], &[19.0])?;
/// assert_eq!(tomorrow.mean()[0], 18.0);
/// assert_eq!(tomorrow.covariance()[(0, 0)], 1.75);
/// # Ok::<(), gaussproc::Error>(())
/// ```
///
/// # Calls by task
///
/// | To | Call |
/// |---|---|
/// | Make one | [`new`](Self::new), [`estimate`](Self::estimate), [`Posterior::predict_joint`](crate::Posterior::predict_joint), [`GaussianProcess::prior`](crate::GaussianProcess::prior) |
/// | Read it | [`mean`](Self::mean), [`covariance`](Self::covariance), [`dimension`](Self::dimension) |
/// | Keep some variables, or condition on them | [`marginal`](Self::marginal), [`conditional`](Self::conditional) |
/// | Evaluate or sample it | [`log_density`](Self::log_density), [`sample`](Self::sample) |
///
/// # Costs
///
/// It keeps no factorisation, so each call that needs one makes it again. Ask for all your draws at once.
#[doc(alias("MVN", "Gaussian"))]
#[derive(Debug, Clone)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(try_from = "Moments")
)]
pub struct MultivariateNormal {
    #[cfg_attr(feature = "serde", serde(with = "super::plain::list"))]
    mean: Array1<f64>,
    #[cfg_attr(feature = "serde", serde(with = "super::plain::rows"))]
    covariance: Array2<f64>,
    /// The variances before any conditioning, against which rounding in Σ is judged.
    #[cfg_attr(feature = "serde", serde(skip))]
    scale: Vec<f64>,
}

/// What is read, before it is checked.
#[cfg(feature = "serde")]
#[derive(serde::Deserialize)]
struct Moments {
    #[serde(with = "super::plain::list")]
    mean: Array1<f64>,
    #[serde(with = "super::plain::rows")]
    covariance: Array2<f64>,
}

#[cfg(feature = "serde")]
impl TryFrom<Moments> for MultivariateNormal {
    type Error = Error;

    fn try_from(moments: Moments) -> Result<Self> {
        Self::new(&moments.mean, &moments.covariance)
    }
}

impl MultivariateNormal {
    /// From a mean (d) and a covariance (d×d).
    ///
    /// **Cost:** O(d³), to check the covariance.
    ///
    /// # Errors
    ///
    /// If the shapes differ, a number is not finite, or the covariance is not symmetric and
    /// positive semi-definite to within rounding.
    pub fn new<'a, 'b>(
        mean: impl AsArray<'a, f64>,
        covariance: impl AsArray<'b, f64, Ix2>,
    ) -> Result<Self> {
        Self::checked(mean.into(), covariance.into())
    }

    fn checked(mean: ArrayView1<f64>, covariance: ArrayView2<f64>) -> Result<Self> {
        let d = mean.len();
        let remedy = "give one for each element of the mean";
        check_count("covariance", "rows", covariance.nrows(), d, remedy)?;
        check_count("covariance", "columns", covariance.ncols(), d, remedy)?;
        check_rows("mean", mean.insert_axis(Axis(1)))?;
        check_rows("covariance", covariance)?;
        let deviations = covariance.diag().mapv(|variance| variance.abs().sqrt());
        for ((i, j), &value) in covariance.indexed_iter() {
            let mirror = covariance[(j, i)];
            if (value - mirror).abs() > ASYMMETRY * deviations[i] * deviations[j] {
                return Err(Error::argument(
                    "covariance",
                    format!("holds {value} at ({i}, {j}) but {mirror} at ({j}, {i})"),
                    "give a symmetric matrix",
                ));
            }
        }
        let covariance = Lower::from_fn(d, |i, j| covariance[(i, j)]).to_symmetric();
        let scale = covariance.diag().to_vec();
        semidefinite_root(covariance.view(), &scale).map_err(|_| {
            let remedy = "check that no variance is negative and the correlations are consistent";
            Error::argument("covariance", "is not positive semi-definite", remedy)
        })?;
        Ok(Self::from_parts(mean.to_owned(), covariance, scale))
    }

    /// Unchecked. `scale` holds the prior variances.
    pub(crate) fn from_parts(mean: Array1<f64>, covariance: Array2<f64>, scale: Vec<f64>) -> Self {
        Self {
            mean,
            covariance,
            scale,
        }
    }

    /// The mean and covariance (divisor n − 1) of `samples` (n×d), one sample a row.
    ///
    /// **Cost:** O(n·d²).
    ///
    /// # Errors
    ///
    /// If there are fewer than two samples, a number is not finite, or the covariance overflows or
    /// does not fit in memory.
    pub fn estimate<'a>(samples: impl AsArray<'a, f64, Ix2>) -> Result<Self> {
        Self::from_samples(samples.into())
    }

    fn from_samples(samples: ArrayView2<f64>) -> Result<Self> {
        let (n, d) = samples.dim();
        if n < 2 {
            let remedy = "give at least two samples, one a row";
            return Err(Error::argument("samples", "has too few rows", remedy));
        }
        check_rows("samples", samples)?;
        let mut covariance = zeros("samples", d, d)?;
        // Averaging differences from one sample keeps a large offset out of the sums.
        let mut centred = Array2::from_shape_fn((n, d), |(i, j)| samples[(i, j)] - samples[(0, j)]);
        let shift = centred.sum_axis(Axis(0)) / n as f64;
        centred -= &shift;
        let weight = 1.0 / (n - 1) as f64;
        multiply_add(covariance.view_mut(), weight, centred.t(), centred.view());
        check_finite("the covariance", &covariance)?;
        for (i, j) in (0..d).flat_map(|i| (0..i).map(move |j| (i, j))) {
            covariance[(j, i)] = covariance[(i, j)];
        }
        let scale = covariance.diag().to_vec();
        Ok(Self::from_parts(shift + samples.row(0), covariance, scale))
    }

    /// The mean μ (d).
    pub fn mean(&self) -> ArrayView1<'_, f64> {
        self.mean.view()
    }

    /// The covariance Σ (d×d).
    pub fn covariance(&self) -> ArrayView2<'_, f64> {
        self.covariance.view()
    }

    /// The number of variables, d.
    pub fn dimension(&self) -> usize {
        self.mean.len()
    }

    /// The distribution of the variables at `indices`, in that order.
    ///
    /// **Cost:** O(d + k²), for k indices.
    ///
    /// # Errors
    ///
    /// If an index is out of range or repeated.
    pub fn marginal(&self, indices: &[usize]) -> Result<Self> {
        self.complement("indices", indices)?;
        Ok(Self::from_parts(
            indices.iter().map(|&i| self.mean[i]).collect(),
            self.block(indices, indices),
            indices.iter().map(|&i| self.scale[i]).collect(),
        ))
    }

    /// The distribution of the other variables a, in order, when the variables b at `given` take
    /// `values`: N(μa + Σab·Σbb⁻¹·(values − μb), Σaa − Σab·Σbb⁻¹·Σba).
    ///
    /// **Cost:** O(k·d²), for k ≥ 1 given variables.
    ///
    /// # Errors
    ///
    /// If an index is out of range or repeated, `values` is not one finite number for each, or Σbb
    /// is singular.
    pub fn conditional(&self, given: &[usize], values: &[f64]) -> Result<Self> {
        let rest = self.complement("given", given)?;
        let (factor, z) = self.whiten(given, "values", values.into())?;
        let mut v = self.block(given, &rest);
        factor.solve(v.view_mut());

        let mut normal = self.marginal(&rest)?;
        normal.mean += &product(v.t(), z.view()).column(0);
        check_finite("the conditional mean", &normal.mean)?;
        let mut covariance = Lower::from_fn(rest.len(), |i, j| normal.covariance[(i, j)]);
        covariance.add_outer(-1.0, v.t());
        normal.covariance = covariance.to_symmetric();
        normal.covariance.diag_mut().mapv_inplace(|v| v.max(0.0));
        Ok(normal)
    }

    /// −½·(x − μ)ᵀΣ⁻¹(x − μ) − ½·ln|2πΣ| at the `point` x (d).
    ///
    /// **Cost:** O(d³).
    ///
    /// # Errors
    ///
    /// If `point` is not d finite numbers, the result overflows, or Σ is singular, so that there is
    /// no density.
    #[doc(alias = "logpdf")]
    pub fn log_density<'a>(&self, point: impl AsArray<'a, f64>) -> Result<f64> {
        self.log_density_at(point.into())
    }

    fn log_density_at(&self, point: ArrayView1<f64>) -> Result<f64> {
        let all: Vec<usize> = (0..self.dimension()).collect();
        let (factor, z) = self.whiten(&all, "point", point)?;
        let distance: f64 = z.iter().map(|z| z * z).sum();
        let density = -0.5 * (distance + factor.log_determinant() + all.len() as f64 * TAU.ln());
        check_finite("the log density", [&density])?;
        Ok(density)
    }

    /// `count` draws μ + Rz, one a row (count×d), where RRᵀ = Σ and z is standard normal.
    ///
    /// **Cost:** O(d³ + `count`·d²).
    ///
    /// # Errors
    ///
    /// If the draws do not fit in memory, or rounding has left Σ clearly indefinite.
    pub fn sample(&self, count: usize, rng: &mut (impl Rng + ?Sized)) -> Result<Array2<f64>> {
        self.draw(count, &mut || StandardNormal.sample(rng))
    }

    fn draw(&self, count: usize, standard: &mut dyn FnMut() -> f64) -> Result<Array2<f64>> {
        let mut draws = zeros("count", count, self.dimension())?;
        if draws.is_empty() {
            return Ok(draws);
        }
        let root = semidefinite_root(self.covariance.view(), &self.scale)?;
        // Under a vast prior variance, what the root drops as rounding can be all that a row has.
        let dropped = |(i, row): (usize, ArrayView1<f64>)| {
            let left = self.covariance[(i, i)] - row.dot(&row);
            (left > 1e-3 * self.covariance[(i, i)]).then(|| (i, left.sqrt()))
        };
        let dropped = Vec::from_iter(root.rows().into_iter().enumerate().filter_map(dropped));
        for mut batch in draws.axis_chunks_iter_mut(Axis(0), BATCH) {
            let z = Array2::from_shape_simple_fn((batch.nrows(), root.ncols()), &mut *standard);
            multiply_add(batch.view_mut(), 1.0, z.view(), root.t());
            for &(i, deviation) in &dropped {
                batch
                    .column_mut(i)
                    .mapv_inplace(|value| value + deviation * standard());
            }
            batch += &self.mean;
        }
        Ok(draws)
    }

    /// L and L⁻¹(values − μ), where LLᵀ is the covariance of the variables at `indices`.
    fn whiten(
        &self,
        indices: &[usize],
        argument: &'static str,
        values: ArrayView1<f64>,
    ) -> Result<(Lower, Array2<f64>)> {
        let n = indices.len();
        let remedy = "give one for each variable";
        check_count(argument, "elements", values.len(), n, remedy)?;
        check_rows(argument, values.insert_axis(Axis(1)))?;
        let mut factor = Lower::from_fn(n, |i, j| self.covariance[(indices[i], indices[j])]);
        factor.cholesky()?;
        let mut z = Array2::from_shape_fn((n, 1), |(i, _)| values[i] - self.mean[indices[i]]);
        factor.solve(z.view_mut());
        Ok((factor, z))
    }

    fn block(&self, rows: &[usize], columns: &[usize]) -> Array2<f64> {
        Array2::from_shape_fn((rows.len(), columns.len()), |(i, j)| {
            self.covariance[(rows[i], columns[j])]
        })
    }

    /// Checks `indices`, and returns the variables that are not among them.
    fn complement(&self, argument: &str, indices: &[usize]) -> Result<Vec<usize>> {
        let d = self.dimension();
        let mut chosen = vec![false; d];
        for &index in indices {
            if index >= d {
                let problem = format!("holds {index}, but there are {d} variables");
                return Err(Error::argument(argument, problem, "count them from 0"));
            }
            if std::mem::replace(&mut chosen[index], true) {
                let problem = format!("holds {index} twice");
                return Err(Error::argument(argument, problem, "give each index once"));
            }
        }
        Ok((0..d).filter(|&i| !chosen[i]).collect())
    }
}

/// Distributions are equal when their means and covariances are, however they were made.
impl PartialEq for MultivariateNormal {
    fn eq(&self, other: &Self) -> bool {
        self.mean == other.mean && self.covariance == other.covariance
    }
}

fn check_rows(argument: &'static str, values: ArrayView2<f64>) -> Result<()> {
    match values.indexed_iter().find(|(_, value)| !value.is_finite()) {
        None => Ok(()),
        Some(((row, _), &value)) => Err(Error::InvalidValue {
            argument,
            row,
            value,
            remedy: "give finite numbers only".into(),
        }),
    }
}

/// A matrix whose size `argument` decides, with an error in place of a failed allocation.
fn zeros(argument: &str, rows: usize, columns: usize) -> Result<Array2<f64>> {
    let too_large = || {
        let problem = format!("calls for {rows} × {columns} numbers, more than memory holds");
        Error::argument(argument, problem, "make it smaller")
    };
    let mut values = Vec::new();
    let length = rows.saturating_mul(columns);
    values.try_reserve_exact(length).map_err(|_| too_large())?;
    values.resize(length, 0.0);
    Array2::from_shape_vec((rows, columns), values).map_err(|_| too_large())
}
