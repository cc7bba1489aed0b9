//! What a kernel says about itself as a linear system.

use std::iter::Sum;
use std::ops::Add;
use std::sync::Arc;

use ndarray::Array2;

use super::dynamics::{Dynamics, Setting};
use super::time_invariant::TimeInvariant;
use crate::numeric::linalg::{self, Lower};
use crate::numeric::slices;

/// Relative differences under this are rounding.
const ROUNDING: f64 = 1e-9;

/// A kernel on one column as a sum of independent linear systems, which lets
/// [`Solver::StateSpace`](crate::Solver::StateSpace) answer exactly in O(n).
///
/// [`Self::stationary`] makes one system, and `+` or `sum` joins several. Time grows with the
/// square of the number of states, and many small systems are quicker than one large one.
///
/// ```
/// use gaussproc::kernel::StateSpaceForm;
/// use gaussproc::ndarray::array;
///
/// // Matérn 3/2 with unit variance and length, whose state is the function and its slope.
/// let rate = 3.0_f64.sqrt();
/// let drift = array![[0.0, 1.0], [-rate * rate, -2.0 * rate]];
/// let covariance = array![[1.0, 0.0], [0.0, rate * rate]];
/// let form = StateSpaceForm::stationary(drift, covariance);
/// ```
#[derive(Debug, Clone)]
pub struct StateSpaceForm {
    /// Or what is wrong with the matrices that were given.
    pub(in crate::kernel) subsystems: Result<Vec<Subsystem>, &'static str>,
    /// How many of the kernel's first parameters the subsystems know their derivatives by.
    pub(in crate::kernel) differentiated: usize,
}

/// One of the independent terms of a kernel.
#[derive(Debug, Clone)]
pub(crate) struct Subsystem {
    pub(crate) dynamics: Arc<dyn Dynamics>,
    /// v, which multiplies every covariance of the state.
    pub(crate) variance: f64,
    /// The derivatives of v, each with the place of its parameter among the kernel's own.
    pub(crate) variance_derivatives: Vec<(usize, f64)>,
}

impl Subsystem {
    /// The term whose v is a `share` of the kernel's `variance`.
    pub(in crate::kernel) fn new(
        dynamics: impl Dynamics + 'static,
        variance: Setting,
        share: f64,
    ) -> Self {
        Self {
            variance: variance.value * share,
            variance_derivatives: vec![(variance.place, share)],
            ..Self::of_variance(dynamics, 1.0)
        }
    }

    /// The term whose v is no parameter.
    pub(in crate::kernel) fn of_variance(dynamics: impl Dynamics + 'static, variance: f64) -> Self {
        Self {
            dynamics: Arc::new(dynamics),
            variance,
            variance_derivatives: Vec::new(),
        }
    }
}

impl StateSpaceForm {
    /// The system dz = F·z·dt + white noise, with F the d × d `drift` and P the d × d stationary
    /// `covariance` of z (Hartikainen and Särkkä 2010). **The function is the first element of z**,
    /// so k(Δ) = [exp(|Δ|·F)·P]₁₁.
    ///
    /// P is symmetric and positive definite, or all zeros, and the noise's intensity −(FP + PFᵀ)
    /// must be positive semi-definite. Matrices that break this, or that do not give the kernel's
    /// covariances, are an error from [`check`](crate::kernel::check) and from the solver.
    pub fn stationary(drift: Array2<f64>, covariance: Array2<f64>) -> Self {
        let subsystem = whiten(&drift, &covariance)
            .map(|drift| Subsystem::of_variance(TimeInvariant::new(drift), covariance[(0, 0)]));
        Self {
            subsystems: subsystem.map(|subsystem| vec![subsystem]),
            differentiated: 0,
        }
    }

    /// The form of a built-in kernel, which has its derivatives by all its parameters.
    pub(in crate::kernel) fn known(subsystems: impl IntoIterator<Item = Subsystem>) -> Self {
        Self {
            subsystems: Ok(subsystems.into_iter().collect()),
            differentiated: usize::MAX,
        }
    }

    /// The form of v·k(Δ/l) for a stationary k, where v and l are a kernel's first two `values`.
    pub(in crate::kernel) fn scaled(self, values: &[f64]) -> Self {
        let variance = Setting::of(values, 0);
        let length = Setting::of(values, 1);
        let scale = |unit: Subsystem| {
            if !unit.dynamics.is_stationary() {
                return Err("is not stationary");
            }
            let dynamics = TimeInvariant::copy_of(&*unit.dynamics).stretched(length);
            Ok(Subsystem::new(dynamics, variance, unit.variance))
        };
        Self {
            subsystems: (self.subsystems).and_then(|all| all.into_iter().map(scale).collect()),
            differentiated: 2,
        }
    }
}

impl Add for StateSpaceForm {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        [self, other].into_iter().sum()
    }
}

impl Sum for StateSpaceForm {
    fn sum<I: Iterator<Item = Self>>(forms: I) -> Self {
        let each: Result<Vec<_>, _> = forms.map(|form| form.subsystems).collect();
        Self {
            subsystems: each.map(|each| each.concat()),
            differentiated: 0,
        }
    }
}

/// L⁻¹FL, with LLᵀ = P: the drift of a state of covariance I. As L is lower triangular, its first
/// element is still the function, in units of its deviation.
fn whiten(drift: &Array2<f64>, covariance: &Array2<f64>) -> Result<Array2<f64>, &'static str> {
    let d = drift.nrows();
    if d == 0 || drift.dim() != (d, d) || covariance.dim() != (d, d) {
        return Err("has matrices that are not square and of one size");
    }
    if !drift
        .iter()
        .chain(covariance)
        .all(|entry| entry.is_finite())
    {
        return Err("is not finite");
    }
    if covariance.iter().all(|&entry| entry == 0.0) {
        return Ok(Array2::zeros((d, d)));
    }
    // A function and its derivatives are in different units, so each is standardised first.
    let deviations = covariance.diag().sqrt();
    let correlation = |i, j| covariance[(i, j)] / deviations[i] / deviations[j];
    let is_symmetric = (covariance.indexed_iter())
        .all(|((i, j), _)| (correlation(i, j) - correlation(j, i)).abs() <= ROUNDING);
    let mut factor = Lower::from_fn(d, correlation);
    if !is_symmetric || factor.cholesky().is_err() {
        return Err("has a covariance that is not symmetric and positive definite");
    }
    let standardised = |(i, j)| drift[(i, j)] * (deviations[j] / deviations[i]);
    let root = |(i, j)| if i < j { 0.0 } else { factor.column(j)[i] };
    let mut whitened = linalg::product(
        Array2::from_shape_fn((d, d), standardised).view(),
        Array2::from_shape_fn((d, d), root).view(),
    );
    factor.solve(whitened.view_mut());
    match is_dissipative(&whitened) {
        true => Ok(whitened),
        false => Err("has a drift F under which its covariance P is not stationary"),
    }
}

/// Whether −(F + Fᵀ) is positive semi-definite, to rounding.
fn is_dissipative(drift: &Array2<f64>) -> bool {
    let size = slices::largest(drift).max(f64::MIN_POSITIVE);
    let intensity = |i, j| ROUNDING * f64::from(i == j) - (drift[(i, j)] + drift[(j, i)]) / size;
    Lower::from_fn(drift.nrows(), intensity).cholesky().is_ok()
}
