//! What a kernel says about how to draw from it.

use std::f64::consts::TAU;
use std::fmt;
use std::sync::Arc;

use rand::rngs::StdRng;

use super::frequencies::Frequencies;

/// How to draw a random function φ with E[φ(x)·φ̄(x′)] = k(x, x′). Sums of many such features are
/// the draws of [`Posterior::sample_function`](crate::Posterior::sample_function).
///
/// ```
/// use gaussproc::kernel::{Frequencies, Spectrum};
///
/// // The spectrum of an `Rbf` on one column, with variance 4 and length scale 0.5.
/// let spectrum = Spectrum::stationary(4.0, Frequencies::normal(), [0.5]);
/// ```
#[derive(Debug, Clone)]
pub struct Spectrum {
    /// φ is √variance times what follows.
    pub(super) variance: f64,
    pub(super) feature: Feature,
}

#[derive(Clone)]
pub(super) enum Feature {
    /// 1.
    Constant,
    /// exp(2πi·Σ scale·ω·x) over the kernel's axes.
    Wave {
        frequencies: Frequencies,
        scales: Vec<f64>,
    },
    /// A real function, for a kernel that is not stationary.
    Real(Arc<DrawFactors>),
}

type DrawFactors = dyn Fn(Request) -> Box<dyn Factors> + Send + Sync;

/// What a kernel is told when it draws [`Factors`].
pub(super) struct Request<'a> {
    pub(super) count: usize,
    /// Finds the distance that the data cover along its first column.
    pub(super) span: &'a dyn Fn() -> f64,
    pub(super) rng: &'a mut StdRng,
}

/// Independent draws of a real φ, on points with only the columns that their kernel sees.
pub(super) trait Factors: fmt::Debug + Send + Sync {
    /// Writes the value of each at `point`.
    fn values(&self, point: &[f64], out: &mut [f64]);

    /// The gradient of Σ w·φ by the coordinates of `point`. The default is for steps.
    fn gradient(&self, point: &[f64], _weights: &[f64]) -> Vec<f64> {
        vec![0.0; point.len()]
    }
}

impl Spectrum {
    /// That of the stationary kernel k(Δ) = v·E[cos Σ ωᵢ·Δᵢ/lᵢ], with v the `variance`, ω from
    /// `frequencies`, and one of the `lengths` l for each column. On a [sphere](super::Axes) there
    /// are three.
    ///
    /// The wrong number of lengths, or waves that are not finite, are an error from the draw.
    /// [`check`](super::check) also compares the spectrum with the covariances.
    pub fn stationary(
        variance: f64,
        frequencies: Frequencies,
        lengths: impl IntoIterator<Item = f64>,
    ) -> Self {
        let scales = lengths.into_iter().map(|length| (TAU * length).recip());
        Self::waves(variance, frequencies, scales.collect())
    }

    /// The same, with `scales` that turn ω into cycles for each unit of x.
    pub(super) fn waves(variance: f64, frequencies: Frequencies, scales: Vec<f64>) -> Self {
        let feature = Feature::Wave {
            frequencies,
            scales,
        };
        Self { variance, feature }
    }

    pub(super) fn constant(variance: f64) -> Self {
        let feature = Feature::Constant;
        Self { variance, feature }
    }

    pub(super) fn real<F: Factors + 'static>(
        variance: f64,
        draw: impl Fn(Request) -> F + Send + Sync + 'static,
    ) -> Self {
        let feature = Feature::Real(Arc::new(move |request| Box::new(draw(request))));
        Self { variance, feature }
    }
}

impl fmt::Debug for Feature {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Constant => "Constant",
            Self::Wave { .. } => "Wave",
            Self::Real(_) => "Real",
        })
    }
}
