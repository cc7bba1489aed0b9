//! The lower triangle of a symmetric or triangular matrix.

use std::ops::{Index, IndexMut};

use ndarray::{Array2, ShapeBuilder};

use super::view::{View, ViewMut};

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

    pub(crate) fn diagonal(&self) -> impl Iterator<Item = f64> {
        self.as_slice().iter().step_by(self.stride + 1).copied()
    }

    /// The column after the last that there is room for, which no algorithm touches.
    pub(super) fn spare_column(&self) -> usize {
        self.capacity
    }

    pub(super) fn view(&self) -> View<'_> {
        let shape = (self.size, self.size).strides((1, self.stride));
        View::from_shape(shape, self.as_slice()).expect("whole columns")
    }

    /// The first `size` rows and columns, which may reach into the padding.
    pub(super) fn view_mut(&mut self, size: usize) -> ViewMut<'_> {
        let shape = (size, size).strides((1, self.stride));
        ViewMut::from_shape(shape, self.padded_mut()).expect("whole columns")
    }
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
