//! The inducing points as a basis for the signal.

use std::sync::Arc;

use ndarray::{Array2, ArrayViewMut2};

use super::shards::BLOCK;
use crate::data::points::{Block, Points};
use crate::error::{Error, Result};
use crate::kernel::Covariance;
use crate::numeric::linalg::{self, Lower};
use crate::numeric::parallel::pieces;
use crate::numeric::simd;
use crate::solver::Design;
use crate::solver::functional::Functionals;

/// With fewer inducing points, or fewer rows for each, a solve for every row costs little.
const FEW_POINTS: usize = 128;
const FEW_ROWS: usize = 4;

/// The rounding error that the bound may have, in nats for each row.
const TOLERANCE: f64 = 1e-9;

/// The prior at the inducing points.
#[derive(Debug, Clone)]
pub(super) struct Basis {
    pub(super) covariance: Covariance,
    pub(super) inducing: Arc<Points>,
    /// L.
    pub(super) factor: Lower,
    /// The fraction by which the diagonal of K(Z, Z) is raised.
    pub(super) nugget: f64,
    /// Whether the sums over rows need L⁻¹ applied to each row, rather than once to the total.
    pub(super) whitens_rows: bool,
}

impl Basis {
    /// Raising the diagonal just above its rounding error lets redundant points stay, whatever the
    /// hyperparameters become. It makes the inducing values noisy, so the bound is still a bound.
    pub(super) fn new(
        covariance: &Covariance,
        inducing: &Arc<Points>,
        design: Design,
    ) -> Result<Self> {
        let z = inducing.all();
        let m = inducing.rows();
        let diagonal = covariance.signal().variances(z);
        let least = 4.0 * m.max(64) as f64 * f64::EPSILON;
        let mut factor = Lower::zeros(m);
        for nugget in [least, 1e2 * least, 1e4 * least] {
            // A point without variance covaries with nothing, so any pivot will do for it.
            let raise = |&k: &f64| if k > 0.0 { nugget * k } else { 1.0 };
            let raised = Vec::from_iter(diagonal.iter().map(raise));
            covariance.signal().fill_lower(z, &raised, &mut factor);
            if factor.cholesky().is_ok() {
                let mut basis = Self {
                    covariance: covariance.clone(),
                    inducing: inducing.clone(),
                    factor,
                    nugget,
                    whitens_rows: true,
                };
                basis.whitens_rows = !basis.can_whiten_totals(design);
                return Ok(basis);
            }
        }
        Err(Error::NotPositiveDefinite)
    }

    pub(super) fn size(&self) -> usize {
        self.inducing.rows()
    }

    /// The signal's values at `x`.
    pub(super) fn values<'a>(&'a self, x: Block<'a>) -> Functionals<'a> {
        Functionals::values(&self.covariance.expression.signal, x)
    }

    /// K(Z, x), with the `functionals` in place of the values at x.
    pub(super) fn cross(&self, functionals: Functionals) -> Array2<f64> {
        functionals.covariances(&self.covariance, self.inducing.all())
    }

    /// L⁻¹K(Z, x).
    pub(super) fn project(&self, functionals: Functionals) -> Array2<f64> {
        let mut v = self.cross(functionals);
        self.factor.solve(v.view_mut());
        v
    }

    /// The same, and k(x, x) − vᵀv: the prior variance that the inducing points leave out.
    pub(super) fn split(&self, functionals: Functionals) -> (Array2<f64>, Vec<f64>) {
        let v = self.project(functionals);
        let mut omitted = functionals.variances(&self.covariance);
        for (omitted, v) in omitted.iter_mut().zip(linalg::columns(&v)) {
            *omitted -= simd::dot(v, v);
        }
        (v, omitted)
    }

    /// A → L⁻¹AL⁻ᵀ, for a symmetric A.
    pub(super) fn whiten(&self, a: Array2<f64>) -> Array2<f64> {
        on_both_sides(a, |a| self.factor.solve(a))
    }

    /// A → L⁻ᵀAL⁻¹, for a symmetric A.
    pub(super) fn unwhiten(&self, a: Array2<f64>) -> Array2<f64> {
        on_both_sides(a, |a| self.factor.solve_transposed(a))
    }

    /// The likely rounding error of kᵀTk beside the least noise, for a column k of K(Z, X) and a
    /// positive semi-definite T with this `diagonal`.
    pub(super) fn rounding(&self, diagonal: impl Iterator<Item = f64>, design: Design) -> f64 {
        let noise = pieces(0..design.rows(), BLOCK)
            .flat_map(|rows| design.row_noise(&self.covariance, rows))
            .fold(f64::INFINITY, f64::min);
        let variances = self.covariance.signal().variances(self.inducing.all());
        let sizes = diagonal
            .zip(variances)
            .map(|(t, k)| t.abs() * k * (k / noise));
        f64::EPSILON * (self.size() as f64).sqrt() * sizes.fold(0.0, f64::max)
    }

    /// Whether L⁻¹ may be applied once to the totals. That halves the cost of the bound, but its
    /// error grows with K(Z, Z)⁻¹.
    fn can_whiten_totals(&self, design: Design) -> bool {
        let m = self.size();
        if m < FEW_POINTS || design.rows() < FEW_ROWS * m {
            return false;
        }
        let mut inverse = self.factor.clone();
        inverse.invert();
        self.rounding((0..m).map(|j| inverse[(j, j)]), design) < TOLERANCE
    }
}

fn on_both_sides(mut a: Array2<f64>, apply: impl Fn(ArrayViewMut2<f64>)) -> Array2<f64> {
    apply(a.view_mut());
    let mut transposed = linalg::copied(a.t());
    apply(transposed.view_mut());
    transposed
}
