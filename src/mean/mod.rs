//! The prior mean as a user chooses it. `trend` is its form once it has met the data.

mod slopes;
mod trend;

use std::fmt;
use std::sync::Arc;

pub(crate) use trend::Trend;

/// The mean of the process, which predictions return to far from the data. With a
/// [`Coregional`](crate::kernel::Coregional) kernel, each output has its own.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub enum Mean {
    /// The average of `y`, or 0 where there is none. For classes it is the link of (Σy + ½)/(n + 1),
    /// and for counts that of (Σy + ½)/Σexposure.
    ///
    /// A kernel that cannot carry a level, such as `Linear`, `Cosine` or `Noise` alone, could not
    /// correct an average that is off. It gets [`Self::Constant`] instead.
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
        Self::Function(MeanFunction(Arc::new(function)))
    }
}

type Closure = dyn Fn(&[f64]) -> f64 + Send + Sync;

/// The closure inside [`Mean::Function`].
#[derive(Clone)]
pub struct MeanFunction(Arc<Closure>);

impl fmt::Debug for MeanFunction {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("..")
    }
}
