//! Products, factorisations and solves with a [`Lower`], on the chosen back end.

use ndarray::{Array1, Array2, ArrayView2, ArrayViewMut2, Axis, aview_mut1};

use super::lower::Lower;
use super::packed::block::Half;
use super::packed::grid::add_outer;
use super::triangular;
use crate::error::{Error, Result, check_finite};
use crate::numeric::simd;

#[cfg(feature = "lapack")]
use super::lapack::{self as backend, eigen};
#[cfg(not(feature = "lapack"))]
use super::{eigen::eigen, native as backend};

impl Lower {
    /// `A += alpha·a·aᵀ`.
    pub(crate) fn add_outer(&mut self, alpha: f64, a: ArrayView2<f64>) {
        add_outer(self.view_mut(self.size()), alpha, a);
    }

    /// A → L, where LLᵀ = A.
    ///
    /// Fails, leaving anything behind, unless every Lᵢᵢ² is above n·ε·Aᵢᵢ: a smaller pivot is
    /// within the rounding error of the sum that made it.
    pub(crate) fn cholesky(&mut self) -> Result<()> {
        let rounding = self.size() as f64 * f64::EPSILON;
        let n = self.size();
        let spare = self.spare_column();
        for i in 0..n {
            self[(i, spare)] = rounding * self[(i, i)];
        }
        if n > 0 {
            backend::cholesky(self)?;
        }
        if self
            .diagonal()
            .zip(self.column(spare))
            .all(|(l, &floor)| l * l > floor)
        {
            Ok(())
        } else {
            Err(Error::NotPositiveDefinite)
        }
    }

    /// ln |LLᵀ|.
    pub(crate) fn log_determinant(&self) -> f64 {
        2.0 * self.diagonal().map(f64::ln).sum::<f64>()
    }

    /// b → L⁻¹b.
    pub(crate) fn solve(&self, b: ArrayViewMut2<f64>) {
        assert_eq!(b.nrows(), self.size());
        triangular::solve(Half::Lower, self, b);
    }

    /// b → L⁻¹b for one column, and the square of its length. It does not allocate.
    pub(crate) fn whitened_square(&self, b: &mut [f64]) -> f64 {
        self.solve(aview_mut1(b).insert_axis(Axis(1)));
        simd::dot(b, b)
    }

    /// b → L⁻ᵀb.
    pub(crate) fn solve_transposed(&self, b: ArrayViewMut2<f64>) {
        assert_eq!(b.nrows(), self.size());
        triangular::solve(Half::Upper, self, b);
    }

    /// b → (LLᵀ)⁻¹b.
    pub(crate) fn solve_both(&self, mut b: ArrayViewMut2<f64>) {
        self.solve(b.view_mut());
        self.solve_transposed(b);
    }

    /// L → L⁻¹.
    pub(crate) fn invert_factor(&mut self) {
        if self.size() > 0 {
            backend::invert_factor(self);
        }
    }

    /// L → (LLᵀ)⁻¹.
    pub(crate) fn invert(&mut self) {
        if self.size() > 0 {
            backend::invert(self);
        }
    }
}

/// The eigenvalues of `a` in ascending order, and its eigenvectors as columns.
pub(crate) fn symmetric_eigen(a: &Lower) -> Result<(Array1<f64>, Array2<f64>)> {
    let what = "the eigendecomposition of a covariance matrix";
    check_finite(what, (0..a.size()).flat_map(|j| &a.column(j)[j..]))?;
    if a.size() == 0 {
        return Ok(Default::default());
    }
    eigen(a).ok_or(Error::NotFinite { what })
}
