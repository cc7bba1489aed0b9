//! The plain data in which a kernel describes itself to draws, solvers and files.
//!
//! These types are public only because [`Kernel`](super::Kernel) names them. They are not exported,
//! so a kernel of a user's own has the default of each method that returns one.

use ndarray::Array2;

use super::builders::PerColumn;
use crate::parameter::Param;

/// How to draw a random function φ with E[φ(x)·φ̄(x′)] = k(x, x′).
#[derive(Debug, Clone)]
pub enum Spectrum {
    /// φ = √variance.
    Constant { variance: f64 },
    /// φ = Σ slope·(x − centre) over the columns, with slopes of these variances.
    Plane {
        variances: Vec<f64>,
        centres: Vec<f64>,
    },
    /// φ = (root·z)ₓ, for a standard normal z and a column that numbers the rows of `root`.
    Table { root: Array2<f64> },
    /// φ = √variance·exp(2πi·Σ scale·ω·x) over the axes of the kernel's frame, with ω drawn from
    /// `frequencies`.
    Waves {
        variance: f64,
        frequencies: Frequencies,
        scales: Vec<f64>,
    },
    /// φ = ±√variance, with a sign for each label.
    Labels { variance: f64 },
    /// φ is one wave of white noise, integrated this many `times` from the origin. With a length,
    /// the noise has that correlation time and this variance.
    Walk {
        variance: f64,
        origin: f64,
        times: usize,
        length: Option<f64>,
    },
    /// φ = σ((x − location)/width), which falls if the width is negative.
    Gate { location: f64, width: f64 },
}

/// A spectral density: the distribution of ω for which a correlation is E[cos ω·Δ] (Bochner).
#[derive(Debug, Clone)]
pub enum Frequencies {
    /// Standard normal.
    Normal,
    /// Normal, with a variance that is gamma of mean 1 and this `shape`.
    NormalMixture { shape: f64 },
    /// Student's t with 2ν degrees of freedom.
    Student { nu: f64 },
    /// In each column, the difference of two Poisson counts of its rate (Skellam's distribution).
    Harmonics { rates: Vec<f64> },
    /// In each column, p(ω) ∝ 1/((ω² − 1)² + 4ζ²ω²), which at ζ = 0 is ±1.
    Resonance { zeta: f64 },
}

/// One term of a kernel on one column as a linear system (Hartikainen and Särkkä 2010).
///
/// The state has the stationary covariance v·I, and its first element is the function. Over a gap
/// Δ it moves by A = exp(τF), with τ a multiple of Δ, and so k(Δ) = v·A₁₁. Every `usize` here is
/// the place of a parameter among the kernel's own.
#[derive(Debug, Clone)]
pub struct StateSpaceForm {
    pub(crate) dynamics: Dynamics,
    /// v over the kernel's first parameter, and its derivative by any that it depends on.
    pub(crate) share: f64,
    pub(crate) share_slope: Option<(usize, f64)>,
}

impl StateSpaceForm {
    /// The terms of a kernel that has only one.
    pub(super) fn only(dynamics: Dynamics) -> Vec<Self> {
        vec![Self {
            dynamics,
            share: 1.0,
            share_slope: None,
        }]
    }
}

/// F and τ.
#[derive(Debug, Clone)]
pub enum Dynamics {
    /// One state, with F = 0.
    Constant,
    /// F is `drift`, for which F + I is nilpotent, and τ = rate·Δ/length.
    Decaying {
        drift: Array2<f64>,
        rate: f64,
        length: usize,
    },
    /// F = [[0, 1], [−1, −1/quality]], or without a quality no damping, and τ =
    /// 2π·harmonic·Δ/period.
    Oscillating {
        period: usize,
        harmonic: f64,
        quality: Option<usize>,
    },
    /// White noise of intensity v, integrated once for each state, from zero at the origin.
    Walking { states: usize, origin: usize },
    /// The integral from the origin of a slope of variance v, which is forgotten over a length.
    Damped { length: usize, origin: usize },
    /// A slope of variance v, through zero at the centre.
    Line { centre: usize },
    /// One state, σ(±(x − location)/width) times a constant. It has no variance of its own.
    Gate {
        location: usize,
        width: usize,
        sign: f64,
    },
}

impl Dynamics {
    /// Whether the state's covariance changes with time.
    pub(crate) fn is_drifting(&self) -> bool {
        !matches!(
            self,
            Self::Constant | Self::Decaying { .. } | Self::Oscillating { .. }
        )
    }

    /// Whether the state only stands or turns, so that it never gains noise.
    pub(crate) fn is_rigid(&self) -> bool {
        matches!(
            self,
            Self::Constant | Self::Oscillating { quality: None, .. }
        )
    }
}

/// A built-in kernel as it was written, under the names that it has in a file.
#[derive(Debug, Clone)]
pub struct Recipe {
    pub(crate) kind: &'static str,
    pub(crate) fields: Vec<(String, Field)>,
}

impl Recipe {
    pub(super) fn new(kind: &'static str) -> Self {
        Self {
            kind,
            fields: Vec::new(),
        }
    }

    pub(super) fn with(mut self, name: &str, field: Field) -> Self {
        self.fields.push((name.into(), field));
        self
    }
}

/// One setting of a kernel.
#[derive(Debug, Clone)]
#[cfg_attr(
    not(feature = "serde"),
    expect(dead_code, reason = "only files read it")
)]
pub(crate) enum Field {
    Param(Param),
    PerColumn(PerColumn),
    /// Places, which are given or automatic but never learnt.
    Centres(PerColumn),
    Count(usize),
    Flag(bool),
    Word(&'static str),
}

/// Whether a kernel's functions can sit at a level other than the mean's.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Level {
    /// They come near any function, as they do wherever correlation fades with distance.
    Flexible,
    /// They include the constants.
    Included,
    /// They swing about zero, unless a flexible factor lets their phase drift.
    Swinging,
    /// They are zero at some point.
    Pinned,
}
