//! (S + Λ)α = y by conjugate gradients, where S⁻¹ is Vecchia's for the signal and Λ is the noise.

use std::slice;

use ndarray::{Array2, ArrayView2, Axis, aview1};

use super::factor::Factor;
use crate::error::{Error, Result};
use crate::numeric::conjugate_gradients::{self, Iterate, System};
use crate::numeric::linalg::{self, Lower};
use crate::numeric::{parallel, simd};

/// A solve ends when its error is worth under this many nats a row.
const TOLERANCE: f64 = 1e-10;

/// It also cuts the error of its start by this factor, down to rounding, so that an iteration of
/// solves converges as far as it would with exact ones.
const REDUCTION: f64 = 1e-4;
const ROUNDING: f64 = 1e-22;

const MOST_STEPS: usize = 2000;

pub(super) struct LatentSystem<'a> {
    /// S, on conditioning sets that run from the earliest to the latest.
    pub(super) signal: Factor<'a>,
    pub(super) noise: Vec<f64>,
    /// Vecchia's approximation to the noisy rows.
    pub(super) preconditioner: Factor<'a>,
}

/// The end of a solve, with K = S + Λ.
pub(super) struct Solution {
    /// A = K⁻¹Y.
    pub(super) alpha: Array2<f64>,
    /// F = SA, the signal's means, row-major.
    pub(super) means: Array2<f64>,
    /// YᵀK⁻¹Y.
    pub(super) gram: Array2<f64>,
}

impl LatentSystem<'_> {
    /// Each column starts from one of the columns of an `earlier` A, if that has any.
    pub(super) fn solve(
        &self,
        targets: ArrayView2<f64>,
        earlier: &Array2<f64>,
    ) -> Result<Solution> {
        let earlier = Vec::from_iter(earlier.columns().into_iter().map(|column| column.to_vec()));
        let work = parallel::work([100, self.signal.elements()]);
        let columns = parallel::map(targets.columns(), work, |y| {
            let alpha = self.solve_column(y.to_vec(), &earlier)?;
            Ok((self.signal.multiply(&alpha), alpha))
        });
        let (means, alpha): (Vec<_>, Vec<_>) = columns.into_iter().collect::<Result<_>>()?;
        let table = |columns: Vec<Vec<f64>>| {
            Array2::from_shape_fn(targets.dim(), |(site, c)| columns[c][site])
        };
        Ok(self.corrected(targets, table(alpha), table(means)))
    }

    /// The steps leave R = Y − F − ΛA. A likelihood is smooth in the hyperparameters only if its
    /// error is of second order in R. So YᵀK⁻¹Y is taken as Aᵀ(Y + R), and F moves to the
    /// combination of its columns with the least fᵀS⁻¹f + (y − f)ᵀΛ⁻¹(y − f). That is F + FD, where
    /// FᵀΛ⁻¹(F + ΛA)·D = FᵀΛ⁻¹R.
    fn corrected(
        &self,
        targets: ArrayView2<f64>,
        alpha: Array2<f64>,
        mut means: Array2<f64>,
    ) -> Solution {
        let noise = aview1(&self.noise).insert_axis(Axis(1));
        let reached = &alpha * &noise + &means;
        let residuals = &targets - &reached;
        let weighted = &means / &noise;
        let energy = linalg::product(weighted.t(), reached.view());
        let mut factor = Lower::from_fn(energy.nrows(), |i, j| energy[(i, j)]);
        // It fails only where a column of F is zero or follows from the others.
        if factor.cholesky().is_ok() {
            let mut change = linalg::product(weighted.t(), residuals.view());
            factor.solve(change.view_mut());
            factor.solve_transposed(change.view_mut());
            means += &linalg::product(means.view(), change.view());
        }
        let gram = linalg::product(alpha.t(), (residuals + targets).view());
        Solution {
            alpha,
            means,
            gram: 0.5 * (&gram + &gram.t()),
        }
    }

    /// (S + Λ)v.
    fn product(&self, v: &[f64]) -> Vec<f64> {
        let mut product = self.signal.multiply(v);
        for ((product, v), noise) in product.iter_mut().zip(v).zip(&self.noise) {
            *product += noise * v;
        }
        product
    }

    /// α, from the best multiple of whichever of the `earlier` solutions is most in line with y.
    fn solve_column(&self, y: Vec<f64>, earlier: &[Vec<f64>]) -> Result<Vec<f64>> {
        let mut system = self;
        let alignment =
            |v: &[f64]| simd::dot(v, &y).powi(2) / simd::dot(v, v).max(f64::MIN_POSITIVE);
        let start = earlier
            .iter()
            .max_by(|a, b| alignment(a).total_cmp(&alignment(b)));
        // A column of the mean's basis has no units, so the error is also judged against its own
        // size.
        let size = system.size(&y).min(y.len() as f64);
        let mut iterate = Iterate::new(y, TOLERANCE * size);
        if let Some(start) = start {
            iterate.step(start, &self.product(start));
            let reduced = REDUCTION * system.size(&iterate.residual);
            iterate.tolerance = reduced.max(ROUNDING * size).min(iterate.tolerance);
        }
        match conjugate_gradients::solve(&mut system, slice::from_mut(&mut iterate), MOST_STEPS) {
            true => Ok(iterate.solution),
            false => Err(Error::NotConverged),
        }
    }
}

/// Threads share one system.
impl System for &LatentSystem<'_> {
    fn multiply(&mut self, vectors: &[Vec<f64>]) -> Vec<Vec<f64>> {
        vectors.iter().map(|v| self.product(v)).collect()
    }

    fn precondition(&mut self, v: &[f64]) -> Vec<f64> {
        self.preconditioner.solve(v)
    }
}
