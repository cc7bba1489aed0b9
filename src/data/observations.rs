//! Targets, and what else belongs to each observed row.

use ndarray::{Array2, ArrayBase, ArrayRef1, AsArray, Axis, Data, Ix1, Ix2, concatenate};

use crate::error::{Error, Result, check_count, check_values};
use crate::numeric::slices;

/// Squares of targets up to this size, times the widest automatic bounds, stay finite. Its
/// reciprocal limits their spread likewise.
const LARGEST: f64 = 1e100;

/// Targets together with each row's known noise, exposure, trials or gradient, which then follows
/// its row through sorting, subsetting and removal. Pass it wherever `y` goes.
///
/// ```
/// use gaussproc::kernel::Rbf;
/// use gaussproc::{GaussianProcess, Observations};
///
/// let y = Observations::new(&[1.0, 2.1, 2.9]).with_noise(&[0.01, 0.25, 0.01]);
/// let posterior = GaussianProcess::new(Rbf::new()).fit(&[0.0, 1.0, 2.0], &y)?;
/// # Ok::<(), gaussproc::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Observations {
    pub(crate) values: Vec<f64>,
    pub(crate) noise: Option<Vec<f64>>,
    pub(crate) exposure: Option<Vec<f64>>,
    pub(crate) trials: Option<Vec<f64>>,
    pub(crate) gradients: Option<Array2<f64>>,
}

impl Observations {
    /// Copies `y`, which has one target for each point.
    pub fn new<'a>(y: impl AsArray<'a, f64>) -> Self {
        Self {
            values: y.into().to_vec(),
            noise: None,
            exposure: None,
            trials: None,
            gradients: None,
        }
    }

    /// Gives each row's known noise as a **variance**. A `Noise` term in the kernel adds to it.
    #[must_use]
    pub fn with_noise<'a>(mut self, variances: impl AsArray<'a, f64>) -> Self {
        self.noise = Some(variances.into().to_vec());
        self
    }

    /// Gives each count's exposure: the time, area or population that it was counted over. With
    /// [`Likelihood::Poisson`](crate::Likelihood::Poisson) or `NegativeBinomial` its mean is then
    /// exposure·exp(f). With another likelihood this is an error.
    #[must_use]
    pub fn with_exposure<'a>(mut self, exposures: impl AsArray<'a, f64>) -> Self {
        self.exposure = Some(exposures.into().to_vec());
        self
    }

    /// Gives each row's whole number of trials, of which `y` counts the successes, for
    /// [`Likelihood::Binomial`](crate::Likelihood::Binomial). With another likelihood this is an
    /// error.
    #[must_use]
    pub fn with_trials<'a>(mut self, trials: impl AsArray<'a, f64>) -> Self {
        self.trials = Some(trials.into().to_vec());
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
    #[must_use]
    pub fn with_gradients<'a>(mut self, gradients: impl AsArray<'a, f64, Ix2>) -> Self {
        self.gradients = Some(gradients.into().to_owned());
        self
    }

    /// The trials in one row.
    pub(crate) fn trials(&self, row: usize) -> f64 {
        self.trials.as_ref().map_or(1.0, |trials| trials[row])
    }

    /// The given rows, in the given order.
    pub(crate) fn select(&self, rows: &[usize]) -> Self {
        let select = |all: &Vec<f64>| slices::select(all, rows);
        Self {
            values: select(&self.values),
            noise: self.noise.as_ref().map(select),
            exposure: self.exposure.as_ref().map(select),
            trials: self.trials.as_ref().map(select),
            gradients: self.gradients.as_ref().map(|all| all.select(Axis(0), rows)),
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
        Ok(Self {
            gradients,
            values: [&self.values[..], &more.values].concat(),
            noise: join(|y| &y.noise, 0.0),
            exposure: join(|y| &y.exposure, 1.0),
            trials: join(|y| &y.trials, 1.0),
        })
    }

    /// Checks that these are usable observations of `rows` points.
    pub(crate) fn check(&self, rows: usize) -> Result<()> {
        let remedy = "give one for each row of `x`";
        let of_targets = "give one for each row of `x`, which holds a point in each row";
        check_count("y", "values", self.values.len(), rows, of_targets)?;
        let usable = |y: f64| y.abs() <= LARGEST;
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

/// One target for each point: a one-dimensional ndarray of any stride, a slice, a `Vec`, an array,
/// or [`Observations`].
pub trait Targets {
    /// A copy of the targets.
    fn to_observations(&self) -> Observations;
}

impl Targets for Observations {
    fn to_observations(&self) -> Observations {
        self.clone()
    }
}

impl Targets for [f64] {
    fn to_observations(&self) -> Observations {
        Observations::new(self)
    }
}

impl Targets for Vec<f64> {
    fn to_observations(&self) -> Observations {
        Observations::new(self)
    }
}

impl<const ROWS: usize> Targets for [f64; ROWS] {
    fn to_observations(&self) -> Observations {
        Observations::new(self)
    }
}

impl Targets for ArrayRef1<f64> {
    fn to_observations(&self) -> Observations {
        Observations::new(self.view())
    }
}

impl<S: Data<Elem = f64>> Targets for ArrayBase<S, Ix1> {
    fn to_observations(&self) -> Observations {
        Observations::new(self)
    }
}

impl<T: Targets + ?Sized> Targets for &T {
    fn to_observations(&self) -> Observations {
        (**self).to_observations()
    }
}
