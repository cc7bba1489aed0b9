//! The lower triangle of a symmetric or triangular matrix.

use std::ops::{Index, IndexMut};

use faer::{MatMut, MatRef};
use ndarray::{Array1, Array2, ArrayView2, ArrayViewMut2, ShapeBuilder};

use super::blocks::add_outer;
use super::panel::Half;
use super::product::{view, view_mut};
use super::{backend, substitution, triangular};
use crate::{Error, Result};

/// The numbers in a cache line, and in the widest vector.
pub(super) const LINE: usize = 8;

/// The index of the first of `values` that starts a cache line.
pub(super) fn to_next_line(values: &[f64]) -> usize {
    values.as_ptr().addr().wrapping_neg() / size_of::<f64>() % LINE
}

/// The lower triangle of an n×n matrix, column-major, with each column starting on a cache line.
/// The strict upper triangle and the padding hold anything: all may write there, and none may
/// rely on it.
#[derive(Debug)]
pub(crate) struct Lower {
    storage: Vec<f64>,
    start: usize,
    size: usize,
    /// The rows and columns that there is room for. One spare column follows them.
    capacity: usize,
    stride: usize,
}

impl Lower {
    pub(crate) fn zeros(size: usize) -> Self {
        Self::with_capacity(size, size)
    }

    fn with_capacity(size: usize, capacity: usize) -> Self {
        let capacity = capacity.next_multiple_of(LINE);
        // With an odd number of lines to a column, a row is spread over all the cache's sets.
        let stride = capacity | LINE;
        let storage = vec![0.0; (capacity + 1) * stride + LINE];
        let start = to_next_line(&storage);
        Self {
            storage,
            start,
            size,
            capacity,
            stride,
        }
    }

    /// A copy that leaves the pages of the upper triangle untouched.
    fn copy_with_capacity(&self, capacity: usize) -> Self {
        let mut copy = Self::with_capacity(self.size, capacity);
        for j in 0..self.size {
            copy.column_mut(j)[j..].copy_from_slice(&self.column(j)[j..]);
        }
        copy
    }

    /// Keeps the leading rows and columns; new ones hold anything. Storage grows by an eighth more
    /// than is needed, so that adding rows one by one takes O(n) copying for each.
    pub(super) fn resize(&mut self, size: usize) {
        if size > self.capacity {
            *self = self.copy_with_capacity(size + size / 8);
        }
        self.size = size;
    }

    /// Calls `element(i, j)` for i ≥ j, column by column.
    pub(crate) fn from_fn(size: usize, mut element: impl FnMut(usize, usize) -> f64) -> Self {
        let mut lower = Self::zeros(size);
        for j in 0..size {
            for (i, value) in lower.column_mut(j).iter_mut().enumerate().skip(j) {
                *value = element(i, j);
            }
        }
        lower
    }

    pub(crate) fn size(&self) -> usize {
        self.size
    }

    pub(crate) fn stride(&self) -> usize {
        self.stride
    }

    /// All n·stride numbers, with element (i, j) at i + j·stride.
    pub(crate) fn as_slice(&self) -> &[f64] {
        &self.storage[self.start..][..self.size * self.stride]
    }

    pub(crate) fn as_mut_slice(&mut self) -> &mut [f64] {
        &mut self.storage[self.start..][..self.size * self.stride]
    }

    /// [`Self::as_slice`], and on through the columns that there is room for.
    pub(super) fn padded_mut(&mut self) -> &mut [f64] {
        &mut self.storage[self.start..][..self.capacity * self.stride]
    }

    /// All n rows of column `j`.
    pub(crate) fn column(&self, j: usize) -> &[f64] {
        &self.storage[self.start + j * self.stride..][..self.size]
    }

    pub(crate) fn column_mut(&mut self, j: usize) -> &mut [f64] {
        &mut self.storage[self.start + j * self.stride..][..self.size]
    }

    pub(crate) fn to_symmetric(&self) -> Array2<f64> {
        Array2::from_shape_fn((self.size, self.size).f(), |(i, j)| {
            self[(i.max(j), i.min(j))]
        })
    }

    /// `A += alpha·a·aᵀ`.
    pub(crate) fn add_outer(&mut self, alpha: f64, a: ArrayView2<f64>) {
        add_outer(self.view_mut(), alpha, view(a));
    }

    /// A·x, for the symmetric A.
    pub(crate) fn symmetric_product(&self, x: &[f64]) -> Vec<f64> {
        let mut out = vec![0.0; self.size];
        substitution::add_symmetric_product(self, x, &mut out);
        out
    }

    /// A → L, where LLᵀ = A.
    ///
    /// Fails, leaving anything behind, unless every Lᵢᵢ² is above n·ε·Aᵢᵢ: a smaller pivot is
    /// within the rounding error of the sum that made it.
    pub(crate) fn cholesky(&mut self) -> Result<()> {
        let rounding = self.size as f64 * f64::EPSILON;
        let (n, spare) = (self.size, self.capacity);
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
        assert_eq!(b.nrows(), self.size);
        triangular::solve(Half::Lower, self, view_mut(b));
    }

    /// b → L⁻ᵀb.
    pub(crate) fn solve_transposed(&self, b: ArrayViewMut2<f64>) {
        assert_eq!(b.nrows(), self.size);
        triangular::solve(Half::Upper, self, view_mut(b));
    }

    /// L → L⁻¹.
    pub(crate) fn invert_factor(&mut self) {
        if self.size > 0 {
            backend::invert_factor(self);
        }
    }

    /// L → (LLᵀ)⁻¹.
    pub(crate) fn invert(&mut self) {
        if self.size > 0 {
            backend::invert(self);
        }
    }

    pub(crate) fn diagonal(&self) -> impl Iterator<Item = f64> {
        self.as_slice().iter().step_by(self.stride + 1).copied()
    }

    pub(super) fn view(&self) -> MatRef<'_, f64> {
        let (n, stride) = (self.size, self.stride);
        MatRef::from_column_major_slice_with_stride(self.as_slice(), n, n, stride)
    }

    pub(super) fn view_mut(&mut self) -> MatMut<'_, f64> {
        let (n, stride) = (self.size, self.stride);
        MatMut::from_column_major_slice_with_stride_mut(self.as_mut_slice(), n, n, stride)
    }
}

/// The eigenvalues of `a` in ascending order, and its eigenvectors as columns.
pub(crate) fn symmetric_eigen(a: &Lower) -> Result<(Array1<f64>, Array2<f64>)> {
    let what = "the eigendecomposition of a covariance matrix";
    crate::error::check_finite(what, (0..a.size).flat_map(|j| &a.column(j)[j..]))?;
    if a.size == 0 {
        return Ok(Default::default());
    }
    backend::eigen(a).ok_or(Error::NotFinite { what })
}

/// A derived clone would lose the alignment.
impl Clone for Lower {
    fn clone(&self) -> Self {
        self.copy_with_capacity(self.size)
    }
}

impl Index<(usize, usize)> for Lower {
    type Output = f64;

    #[inline]
    fn index(&self, (i, j): (usize, usize)) -> &f64 {
        &self.storage[self.start + i + j * self.stride]
    }
}

impl IndexMut<(usize, usize)> for Lower {
    #[inline]
    fn index_mut(&mut self, (i, j): (usize, usize)) -> &mut f64 {
        &mut self.storage[self.start + i + j * self.stride]
    }
}
