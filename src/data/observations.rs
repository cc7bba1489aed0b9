//! Targets, and what else belongs to each observed row.

use ndarray::{Array2, ArrayView1, AsArray, Axis, Ix2, concatenate};

use super::number::Number;
use super::points::with_two_axes;
use super::targets::column;
use crate::error::{Error, Result, check_count, check_values};
use crate::numeric::slices;
use crate::numeric::special::{normal_log_density, normal_quantile};

/// Squares of targets up to this size, times the widest automatic bounds, stay finite. Its
/// reciprocal limits their spread likewise.
const LARGEST: f64 = 1e100;

/// Targets together with each row's known noise, exposure, trials, gradient or limits. These stay with their row when
/// rows are sorted, selected or removed. Pass it wherever `y` goes.
///
/// ```
/// use gaussproc::kernel::Rbf;
/// use gaussproc::{GaussianProcess, Observations};
///
/// let y = Observations::new(&[1.0, 2.1, 2.9]).with_noise(&[0.01, 0.25, 0.01]);
/// let posterior = GaussianProcess::new(Rbf::new()).fit(&[0.0, 1.0, 2.0], &y)?;
/// # Ok::<(), gaussproc::Error>(())
/// ```
///
/// # Calls by task
///
/// | To | Call |
/// |---|---|
/// | Give plain values | [`new`](Self::new) |
/// | Give readings that lie between two ends | [`between`](Self::between) |
/// | Add known noise or observed gradients | [`with_noise`](Self::with_noise), [`with_gradients`](Self::with_gradients) |
/// | Add the size behind each count | [`with_exposure`](Self::with_exposure), [`with_trials`](Self::with_trials) |
///
/// None of these fails. Wrong lengths or values are an error of the call that uses the observations.
#[derive(Debug, Clone, PartialEq)]
pub struct Observations {
    pub(crate) values: Vec<f64>,
    pub(crate) noise: Option<Vec<f64>>,
    pub(crate) exposure: Option<Vec<f64>>,
    pub(crate) trials: Option<Vec<f64>>,
    pub(crate) gradients: Option<Array2<f64>>,
    /// The ends of each reading, if some differ. Its value is then the [`typical`] one.
    pub(crate) ends: Option<Vec<[f64; 2]>>,
    /// Rows by outputs, if the values stand for several.
    pub(crate) outputs: Option<Array2<f64>>,
    /// Why what was given could not be copied. [`Self::check`] reports it.
    pub(crate) fault: Option<Box<Error>>,
}

impl Observations {
    /// Copies `y`, which has one target for each point.
    pub fn new<'a, T: Number + 'a>(y: impl AsArray<'a, T>) -> Self {
        Self::of(widened("y", y.into()))
    }

    pub(super) fn of(values: Result<Vec<f64>>) -> Self {
        Self {
            fault: values.as_ref().err().cloned().map(Box::new),
            values: values.unwrap_or_default(),
            noise: None,
            exposure: None,
            trials: None,
            gradients: None,
            ends: None,
            outputs: None,
        }
    }

    /// Measurements that are each known only to lie between a `lower` and an `upper` end, as one under a detection
    /// limit or past an instrument's range is. Equal ends are a plain reading, and one end may be infinite.
    ///
    /// Such a row has the likelihood P(lower ≤ f + ε ≤ upper), so the kernel needs a `Noise` term unless the noise
    /// is known. Inference is approximate, on any solver but Toeplitz, with normal or [Student's](crate::Likelihood::StudentT)
    /// noise. Under a [`Transform`](crate::Transform) the ends are in the units of `y`, and the lower may be 0.
    ///
    /// ```
    /// use gaussproc::kernel::{Matern52, Noise};
    /// use gaussproc::{GaussianProcess, Observations, Transform};
    ///
    /// let metres = [0.0, 10.0, 20.0, 30.0, 40.0, 50.0, 60.0, 70.0];
    /// let lower = [9.1, 7.7, 2.9, 1.2, 0.0, 0.0, 0.0, 0.8];
    /// let upper = [9.1, 7.7, 2.9, 1.2, 0.5, 0.5, 0.5, 0.8]; // three were under 0.5
    /// let gp = GaussianProcess::new(Matern52::new() + Noise::new()).with_transform(Transform::Log);
    /// let posterior = gp.fit(&metres, &Observations::between(&lower, &upper))?;
    /// assert!(posterior.predict_quantiles(&[50.0], &[0.5])?[(0, 0)] < 0.4);
    /// # Ok::<(), gaussproc::Error>(())
    /// ```
    #[doc(alias("censored", "Tobit"))]
    pub fn between<'a, 'b, T: Number + 'a + 'b>(
        lower: impl AsArray<'a, T>,
        upper: impl AsArray<'b, T>,
    ) -> Self {
        let (lower, upper) = match (
            widened("lower", lower.into()),
            widened("upper", upper.into()),
        ) {
            (Ok(lower), Ok(upper)) => (lower, upper),
            (Err(fault), _) | (_, Err(fault)) => return Self::of(Err(fault)),
        };
        // A missing end is NaN, which `check` reports.
        let end = |all: &[f64], row: usize| all.get(row).map_or(f64::NAN, |&end| end);
        let rows = 0..lower.len().max(upper.len());
        let ends = Vec::from_iter(rows.map(|row| [end(&lower, row), end(&upper, row)]));
        let values = Vec::from_iter(ends.iter().copied().map(typical));
        Self {
            ends: unless_plain(ends),
            ..Self::new(&values)
        }
    }

    /// Gives each row's known noise as a **variance**. A `Noise` term in the kernel adds to it.
    #[doc(alias("alpha", "heteroscedastic"))]
    #[must_use]
    pub fn with_noise<'a, T: Number + 'a>(mut self, variances: impl AsArray<'a, T>) -> Self {
        self.noise = self.unless_faulty(widened("noise", variances.into()));
        self
    }

    /// Gives each count's exposure: the time, area or population that it was counted over. With
    /// [`Likelihood::Poisson`](crate::Likelihood::Poisson) or `NegativeBinomial` its mean is then
    /// exposure·exp(f). With another likelihood this is an error.
    #[doc(alias = "offset")]
    #[must_use]
    pub fn with_exposure<'a, T: Number + 'a>(mut self, exposures: impl AsArray<'a, T>) -> Self {
        self.exposure = self.unless_faulty(widened("exposure", exposures.into()));
        self
    }

    /// Gives each row's whole number of trials, of which `y` counts the successes, for
    /// [`Likelihood::Binomial`](crate::Likelihood::Binomial). With another likelihood this is an
    /// error.
    #[must_use]
    pub fn with_trials<'a, T: Number + 'a>(mut self, trials: impl AsArray<'a, T>) -> Self {
        self.trials = self.unless_faulty(widened("trials", trials.into()));
        self
    }

    /// Gives each row's gradient by input, as rows by columns, as an adjoint simulation or
    /// automatic differentiation provides it. It needs normal noise, a twice-differentiable kernel
    /// and the dense solver, on which each row then counts once more for each column.
    ///
    /// If the kernel has a `Noise` term, each column's gradient gets a noise of its own, in its own
    /// units: `gradient_noise.variance[column]`. Otherwise gradients are exact.
    ///
    /// ```
    /// use gaussproc::kernel::Rbf;
    /// use gaussproc::ndarray::array;
    /// use gaussproc::{GaussianProcess, Observations};
    ///
    /// let x = array![[0.0_f64], [2.0], [4.0], [6.0]];
    /// let y = Observations::new(&x.column(0).sin()).with_gradients(&x.cos());
    /// let posterior = GaussianProcess::new(Rbf::new()).fit(&x, &y)?;
    /// assert!((posterior.predict_mean(&[3.0])?[0] - 3.0_f64.sin()).abs() < 1e-2);
    /// # Ok::<(), gaussproc::Error>(())
    /// ```
    #[doc(alias = "gradient-enhanced kriging")]
    #[must_use]
    pub fn with_gradients<'a, T: Number + 'a>(
        mut self,
        gradients: impl AsArray<'a, T, Ix2>,
    ) -> Self {
        let slopes = T::widen("gradients", gradients.into().into_dyn());
        let slopes = slopes.and_then(|all| Ok(with_two_axes("gradients", all)?.into_owned()));
        self.gradients = self.unless_faulty(slopes);
        self
    }

    fn unless_faulty<T>(&mut self, copy: Result<T>) -> Option<T> {
        copy.map_err(|fault| self.fault = Some(fault.into())).ok()
    }

    /// Fails if what was given could not be copied.
    pub(crate) fn check_copy(&self) -> Result<()> {
        self.fault.clone().map_or(Ok(()), |fault| Err(*fault))
    }

    /// The trials in one row.
    pub(crate) fn trials(&self, row: usize) -> f64 {
        self.trials.as_ref().map_or(1.0, |trials| trials[row])
    }

    /// The logarithm of one row's exposure.
    pub(crate) fn log_exposure(&self, row: usize) -> f64 {
        self.exposure.as_ref().map_or(0.0, |all| all[row].ln())
    }

    /// The ends of one row, unless it is a plain reading.
    pub(crate) fn interval(&self, row: usize) -> Option<[f64; 2]> {
        self.ends
            .as_ref()
            .map(|ends| ends[row])
            .filter(|[lower, upper]| lower != upper)
    }

    /// The rows that have no infinite end.
    pub(crate) fn closed_rows(&self) -> usize {
        let is_open = |ends: &&[f64; 2]| ends.iter().any(|end| end.is_infinite());
        self.values.len() - self.ends.iter().flatten().filter(is_open).count()
    }

    /// The share of the rows that have no infinite end, with one more of those. The others add little to the variance
    /// of the values, and say little of it, however far past their limits they lie.
    pub(crate) fn share_closed(&self) -> f64 {
        (self.closed_rows() + 1) as f64 / (self.values.len() + 1) as f64
    }

    /// The share of a normal variable's variance that is left when it is cut off as often as these readings are. With a
    /// share p over the limit c, it is (1 + c²)·p − c·φ(c) − (φ(c) − c·p)².
    pub(crate) fn share_of_variance(&self) -> f64 {
        let p = self.share_closed();
        if p == 1.0 {
            return 1.0;
        }
        let c = -normal_quantile(p);
        let density = normal_log_density(c, 1.0).exp();
        (1.0 + c * c) * p - c * density - (density - c * p).powi(2)
    }

    /// Fails if any reading is an interval, which this `call` does not take.
    pub(crate) fn refuse_intervals(&self, call: &str) -> Result<()> {
        match self.ends {
            None => Ok(()),
            Some(_) => Err(Error::unsupported(
                format!("`{call}` takes no readings from `Observations::between`"),
                "use `Posterior::score` for those, or `predict_cdf` at each end",
            )),
        }
    }

    /// The given rows, in the given order.
    pub(crate) fn select(&self, rows: &[usize]) -> Self {
        let select = |all: &Vec<f64>| slices::select(all, rows);
        Self {
            fault: self.fault.clone(),
            values: select(&self.values),
            noise: self.noise.as_ref().map(select),
            exposure: self.exposure.as_ref().map(select),
            trials: self.trials.as_ref().map(select),
            gradients: self.gradients.as_ref().map(|all| all.select(Axis(0), rows)),
            ends: self
                .ends
                .as_ref()
                .and_then(|ends| unless_plain(rows.iter().map(|&row| ends[row]).collect())),
            outputs: self.outputs.as_ref().map(|all| all.select(Axis(0), rows)),
        }
    }

    /// These rows and then `more`. A side without noise has 0, and one without exposures or trials
    /// has 1.
    pub(crate) fn followed_by(&self, more: &Self) -> Result<Self> {
        let gradients = match (&self.gradients, &more.gradients) {
            (None, None) => None,
            (Some(old), Some(new)) if old.ncols() == new.ncols() => {
                concatenate(Axis(0), &[old.view(), new.view()]).ok()
            }
            _ => {
                return Err(Error::argument(
                    "gradients",
                    "are not given alike for the old rows and the new",
                    "give every row a slope along each column, or none",
                ));
            }
        };
        let join = |of: fn(&Self) -> &Option<Vec<f64>>, usual: f64| {
            let or_usual = |y: &Self| of(y).clone().unwrap_or_else(|| vec![usual; y.values.len()]);
            (of(self).is_some() || of(more).is_some()).then(|| [self, more].map(or_usual).concat())
        };
        let ends = |y: &Self| {
            y.ends
                .clone()
                .unwrap_or_else(|| y.values.iter().map(|&y| [y; 2]).collect())
        };
        Ok(Self {
            gradients,
            ends: (self.ends.is_some() || more.ends.is_some())
                .then(|| [self, more].map(ends).concat()),
            outputs: None,
            fault: None,
            values: [&self.values[..], &more.values].concat(),
            noise: join(|y| &y.noise, 0.0),
            exposure: join(|y| &y.exposure, 1.0),
            trials: join(|y| &y.trials, 1.0),
        })
    }

    /// Checks that these are usable observations of `rows` points.
    pub(crate) fn check(&self, rows: usize) -> Result<()> {
        self.check_copy()?;
        let remedy = "give one for each row of `x`";
        let of_targets = "give one for each row of `x`, which holds a point in each row";
        check_count("y", "values", self.values.len(), rows, of_targets)?;
        let usable = |y: f64| y.abs() <= LARGEST;
        for (row, &[lower, upper]) in self.ends.iter().flatten().enumerate() {
            let is_open = |end: f64| end.is_infinite() && (usable(lower) || usable(upper));
            if !(lower <= upper
                && [lower, upper]
                    .into_iter()
                    .all(|end| usable(end) || is_open(end)))
            {
                let problem = format!("is between {lower:?} and {upper:?} in row {row}");
                let remedy = "give as many lower as upper ends, in that order and under 1e100, unless one is infinite";
                return Err(Error::argument("y", problem, remedy));
            }
        }
        let advice = "drop the row if it is missing, or rescale `y` to be under 1e100";
        check_values("y", &self.values, usable, advice)?;
        if let Some(gradients) = &self.gradients {
            check_count("gradients", "rows", gradients.nrows(), rows, remedy)?;
            for column in gradients.columns() {
                check_values(
                    "gradients",
                    &column.to_vec(),
                    usable,
                    "give a finite slope under 1e100",
                )?;
            }
        }
        if let Some(noise) = &self.noise {
            check_count("noise", "variances", noise.len(), rows, remedy)?;
            let usable = |v: f64| (0.0..=LARGEST * LARGEST).contains(&v);
            check_values("noise", noise, usable, "give a variance from 0 to 1e200")?;
        }
        Ok(())
    }

    /// Checks that there is something to condition on, at points with this many `columns`.
    pub(crate) fn check_for_training(&self, columns: usize) -> Result<()> {
        if let Some(gradients) = &self.gradients {
            let remedy = "give a slope along each column of `x`";
            check_count("gradients", "columns", gradients.ncols(), columns, remedy)?;
        }
        let largest = slices::largest(&self.values);
        if self.values.is_empty() {
            let remedy = "pass at least one point, or use `GaussianProcess::prior`";
            Err(Error::argument("x", "has no rows", remedy))
        } else if 0.0 < largest && largest < LARGEST.recip() {
            let problem = format!("is no larger than {largest:e} in any row");
            let remedy = "rescale it to be over 1e-100";
            Err(Error::argument("y", problem, remedy))
        } else {
            Ok(())
        }
    }
}

fn widened<T: Number>(name: &'static str, values: ArrayView1<T>) -> Result<Vec<f64>> {
    column(name, T::widen(name, values.into_dyn()))
}

/// The value that stands for a reading between two ends: their middle, or the one that is finite.
pub(crate) fn typical([lower, upper]: [f64; 2]) -> f64 {
    match (lower.is_finite(), upper.is_finite()) {
        (true, false) => lower,
        (false, true) => upper,
        _ => lower.midpoint(upper),
    }
}

fn unless_plain(ends: Vec<[f64; 2]>) -> Option<Vec<[f64; 2]>> {
    ends.iter()
        .any(|[lower, upper]| lower != upper)
        .then_some(ends)
}
