//! Rows added to and removed from a Cholesky factor.

use ndarray::ArrayView2;

use super::lower::Lower;
use super::tile::{NEGLIGIBLE, flush};

impl Lower {
    /// Extends the factor of K₁₁ to that of K, given `cross` = L⁻¹K₁₂ (n×k) and the factor `corner`
    /// of K₂₂ − crossᵀ·cross.
    pub(crate) fn append(&mut self, cross: ArrayView2<f64>, corner: &Lower) {
        let n = self.size();
        let k = corner.size();
        assert_eq!(cross.dim(), (n, k));
        self.resize(n + k);
        for ((j, i), &value) in cross.indexed_iter() {
            self[(n + i, j)] = value;
        }
        for j in 0..k {
            self.column_mut(n + j)[n + j..].copy_from_slice(&corner.column(j)[j..]);
        }
    }

    /// Keeps at most the first `size` rows, which undoes [`Self::append`].
    pub(crate) fn truncate(&mut self, size: usize) {
        self.resize(size.min(self.size()));
    }

    /// Deletes a row and its column from LLᵀ.
    ///
    /// The block after it becomes the factor of L₃₃L₃₃ᵀ + vvᵀ, where v is the deleted column of L.
    /// Givens rotations fold v into one column after another (Golub and Van Loan 2013, §6.5.4).
    pub(crate) fn remove(&mut self, row: usize) {
        let n = self.size();
        let stride = self.stride();
        assert!(row < n);
        let floor = NEGLIGIBLE * self.diagonal().fold(f64::INFINITY, f64::min);
        for j in 0..row {
            self.column_mut(j).copy_within(row + 1.., row);
        }
        let mut v = self.column(row).to_vec();
        for j in row + 1..n {
            let (before, after) = self.as_mut_slice().split_at_mut(j * stride);
            let new = &mut before[(j - 1) * stride + j - 1..];
            let old = &after[j..n];
            let length = old[0].hypot(v[j]);
            let cosine = old[0] / length;
            let sine = v[j] / length;
            for ((new, old), v) in new.iter_mut().zip(old).zip(&mut v[j..]) {
                *new = flush(cosine * old + sine * *v, floor);
                *v = flush(cosine * *v - sine * old, floor);
            }
        }
        self.resize(n - 1);
    }
}
