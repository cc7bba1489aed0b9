//! The prior mean as a user chooses it. `trend` is its form once it has met the data.

mod parametric;
mod part;
mod trend;

use std::sync::Arc;

use crate::error::{Error, Result};
use crate::parameter::{Param, Parameter, Role};

pub use parametric::ParametricMean;
pub(crate) use parametric::Tangent;
pub use part::MeanFunction;
pub(crate) use trend::Trend;

/// The mean of the process, which predictions return to far from the data. With a
/// [`Coregional`](crate::kernel::Coregional) kernel, each output has its own level or
/// coefficients.
///
/// ```
/// use gaussproc::kernel::{Matern32, Noise};
/// use gaussproc::{GaussianProcess, Mean};
///
/// let gp = GaussianProcess::new(Matern32::new() + Noise::new()).with_mean(Mean::Linear);
/// ```
#[doc(alias("trend", "drift", "universal kriging"))]
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub enum Mean {
    /// The average of the present `y`, or 0 where there is none. For classes it is the log odds of (Σy + ½)/(n + 1),
    /// and for counts the logarithm of (Σy + ½)/Σexposure.
    ///
    /// A kernel that cannot carry a level, such as `Linear`, `Cosine` or `Noise` alone, could not correct an average
    /// that is off. Such a model gets [`Self::Constant`] instead. So do models of several outputs or data sets, whose
    /// averages each come from a different stretch of the process, and models with readings
    /// [between](crate::Observations::between) two ends.
    #[default]
    Average,
    /// Zero.
    Zero,
    /// An unknown constant, estimated by generalised least squares as in ordinary kriging.
    /// Predictions include its uncertainty, and `fit` integrates it out.
    ///
    /// For classes and counts it has a normal prior of deviation 3 around [`Self::Average`], and
    /// the likelihood averages over that.
    Constant,
    /// An unknown constant and a slope along each column, estimated like [`Self::Constant`].
    /// Columns that are constant or repeat others get no slope.
    Linear,
    /// An unknown constant and slopes along some columns only: see [`Self::linear_on`].
    #[non_exhaustive]
    LinearOn(Vec<usize>),
    /// An unknown constant and a coefficient for each of some functions: see [`Self::basis`].
    #[non_exhaustive]
    Basis(Vec<MeanFunction>),
    /// A function with parameters to learn: see [`Self::parametric`].
    Parametric(ParametricMean),
    /// A known function of the input: see [`Self::function`].
    Function(MeanFunction),
}

impl Mean {
    /// A known mean, as a function of one point's coordinates.
    ///
    /// ```
    /// let lapse_rate = gaussproc::Mean::function(|x| 15.0 - 0.0065 * x[0]);
    /// ```
    pub fn function(function: impl Fn(&[f64]) -> f64 + Send + Sync + 'static) -> Self {
        Self::Function(MeanFunction::new(function))
    }

    /// An unknown constant and slopes along these `columns`, counted from 0, estimated like
    /// [`Self::Linear`]. With the kernel on the other columns, this is kriging with external drift.
    /// [`Posterior::coefficients`](crate::Posterior::coefficients) gives the estimates and their
    /// covariance.
    pub fn linear_on(columns: impl IntoIterator<Item = usize>) -> Self {
        Self::LinearOn(columns.into_iter().collect())
    }

    /// An unknown constant plus Σ βₖ·hₖ(x), for some `functions` h of one point's coordinates (Rasmussen and
    /// Williams, section 2.7). The coefficients are estimated like those of [`Self::Linear`].
    ///
    /// ```
    /// use gaussproc::kernel::{Matern32, Noise};
    /// use gaussproc::{GaussianProcess, Mean};
    ///
    /// let t: Vec<f64> = (0..60).map(f64::from).collect();
    /// let y: Vec<f64> = t.iter().map(|&t| (t / 9.0).sin() + 5.0 * f64::from(t >= 40.0) + 0.1 * (t * t).sin()).collect();
    /// let steps = [20.0, 40.0].map(|time| move |x: &[f64]| f64::from(x[0] >= time));
    /// let gp = GaussianProcess::new(Matern32::new() + Noise::new()).with_mean(Mean::basis(steps));
    /// assert!((gp.fit(&t, &y)?.coefficients()?.mean()[2] - 5.0).abs() < 0.3);
    /// # Ok::<(), gaussproc::Error>(())
    /// ```
    pub fn basis(
        functions: impl IntoIterator<Item = impl Fn(&[f64]) -> f64 + Send + Sync + 'static>,
    ) -> Self {
        Self::Basis(functions.into_iter().map(MeanFunction::new).collect())
    }

    /// A `function` of one point's coordinates and of the values of some named `parameters`, which
    /// are learnt with the kernel's, as `mean.rate` and so on.
    ///
    /// They may have either sign, unless a prior says otherwise. Automatic values come from least
    /// squares, from many starts. Give bounds or a start to one with many optima, such as a period.
    /// Predictions include the uncertainty of those that are not fixed, to first order: the
    /// function's derivatives by them count as the basis of a linear mean.
    ///
    /// ```
    /// use gaussproc::kernel::{Matern32, Noise};
    /// use gaussproc::{GaussianProcess, Mean, Param};
    ///
    /// let t: Vec<f64> = (0..60).map(f64::from).collect();
    /// let y: Vec<f64> = t.iter().map(|t| 80.0 * (-0.05 * t).exp() + 0.2 * (t * t).sin()).collect();
    /// let parameters = [("start", Param::auto()), ("rate", Param::auto())];
    /// let cooling = Mean::parametric(parameters, |t, v| v[0] * (-v[1] * t[0]).exp());
    /// let gp = GaussianProcess::new(Matern32::new() + Noise::new()).with_mean(cooling);
    /// assert!((gp.fit(&t, &y)?.parameter("mean.rate")? - 0.05).abs() < 0.001);
    /// # Ok::<(), gaussproc::Error>(())
    /// ```
    pub fn parametric(
        parameters: impl IntoIterator<Item = (impl Into<String>, impl Into<Param>)>,
        function: impl Fn(&[f64], &[f64]) -> f64 + Send + Sync + 'static,
    ) -> Self {
        let parameters = parameters
            .into_iter()
            .map(|(name, param)| Parameter::new(name, Role::Real, param));
        Self::Parametric(ParametricMean {
            parameters: parameters.collect(),
            function: Arc::new(function),
        })
    }

    /// The parameters that are learnt with the kernel's.
    pub(crate) fn parameters(&self) -> Vec<Parameter> {
        match self {
            Self::Parametric(mean) => mean.parameters.clone(),
            _ => Vec::new(),
        }
    }

    /// The coefficients that it has on so many `columns`, if the data determine them all.
    pub(crate) fn coefficients(&self, columns: usize) -> usize {
        match self {
            Self::Constant => 1,
            Self::Linear => 1 + columns,
            Self::LinearOn(columns) => 1 + columns.len(),
            Self::Basis(functions) => 1 + functions.len(),
            _ => 0,
        }
    }

    /// The columns that have a slope, among this many. Those of a basis are its functions.
    pub(crate) fn sloping(&self, count: usize) -> Result<Vec<usize>> {
        match self {
            Self::Linear => Ok((0..count).collect()),
            Self::Basis(functions) => Ok((0..functions.len()).collect()),
            Self::LinearOn(columns)
                if columns
                    .iter()
                    .enumerate()
                    .all(|(k, c)| *c < count && !columns[..k].contains(c)) =>
            {
                Ok(columns.clone())
            }
            Self::LinearOn(columns) => Err(Error::argument(
                "mean",
                format!("is linear on the columns {columns:?}, and `x` has {count}"),
                "count the columns from 0, and list none twice",
            )),
            _ => Ok(Vec::new()),
        }
    }

    /// The mean with these `values` of those parameters.
    pub(crate) fn with_values(&self, values: &[f64]) -> Self {
        match self {
            Self::Parametric(mean) => Self::Function(mean.at(values)),
            _ => self.clone(),
        }
    }

    /// Whether it is the user's own code.
    #[cfg(feature = "serde")]
    pub(crate) fn is_code(&self) -> bool {
        matches!(
            self,
            Self::Function(_) | Self::Parametric(_) | Self::Basis(_)
        )
    }
}
