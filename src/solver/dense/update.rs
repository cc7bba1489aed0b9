//! Rows added to and removed from a factorised model, in O(n²) each.

use std::sync::Arc;

use ndarray::ArrayView2;

use super::{Factorised, check_size, whiten};
use crate::linalg::Lower;
use crate::model::Sites;
use crate::solver::Evidence;
use crate::{Error, Result};

/// How new sites differ from the old.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Change<'a> {
    /// They have this many more rows at the end.
    Added(usize),
    /// They lack these rows, which ascend.
    Removed(&'a [usize]),
}

impl Change<'_> {
    /// Whether following it beats a new factorisation of the `rows` that result. Rotations run at
    /// the speed of memory, and a factorisation at that of a matrix product.
    pub(crate) fn is_small(self, rows: usize) -> bool {
        match self {
            Self::Added(count) => 2 * count <= rows,
            Self::Removed(gone) => gone.len() <= 4 + rows / 32,
        }
    }
}

impl Factorised {
    /// Moves to `sites` and `targets`, provided that `accept` takes their evidence. After an error
    /// all is as it was.
    pub(crate) fn update<T>(
        &mut self,
        sites: &Arc<Sites>,
        targets: ArrayView2<f64>,
        change: Change,
        accept: impl FnOnce(&Evidence) -> Result<T>,
    ) -> Result<T> {
        check_size(sites.rows(), self.limit)?;
        let mut backup = None;
        match change {
            Change::Added(_) => self.append(sites)?,
            Change::Removed(rows) => {
                // Rotations cannot be undone. But fewer rows only lower yᵀK⁻¹y, so nothing can go
                // wrong unless there is a mean to estimate.
                backup = (targets.ncols() > 1).then(|| self.factor.clone());
                rows.iter().rev().for_each(|&row| self.factor.remove(row));
            }
        }
        let (whitened, evidence) = whiten(&self.factor, targets);
        let result = accept(&evidence);
        match (&result, backup) {
            (Ok(_), _) => (self.sites, self.whitened) = (sites.clone(), whitened),
            (Err(_), Some(factor)) => self.factor = factor,
            (Err(_), None) => self.factor.truncate(self.sites.rows()),
        }
        result
    }

    /// With V = L⁻¹K₁₂, the new rows of L are Vᵀ and then the factor of K₂₂ − VᵀV.
    fn append(&mut self, sites: &Sites) -> Result<()> {
        let (old, n) = (self.sites.rows(), sites.rows());
        let (signal, x) = (self.covariance.signal(), sites.x.block(old..n));
        let noise = sites.row_noise(&self.covariance, 0..n);
        let v = self.project(&self.covariance.expression.signal, x);
        let mut corner = Lower::zeros(n - old);
        signal.fill_lower(x, &noise[old..], &mut corner);
        corner.add_outer(-1.0, v.t());
        corner.cholesky()?;

        // Pivots are judged against the diagonal of K, as when it is factorised whole.
        let pivots = self.factor.diagonal().chain(corner.diagonal());
        let diagonal = signal.variances(sites.x.all()).into_iter().zip(noise);
        let floors = diagonal.map(|(k, noise)| n as f64 * f64::EPSILON * (k + noise));
        if !pivots.zip(floors).all(|(l, floor)| l * l > floor) {
            return Err(Error::NotPositiveDefinite);
        }
        self.factor.append(v.view(), &corner);
        Ok(())
    }
}
