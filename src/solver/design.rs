//! Where observations were made, and how precisely.

use std::ops::Range;

use crate::data::points::Points;
use crate::kernel::Covariance;
use crate::numeric::simd;

/// Points, each with the variance of any noise that it has beyond the kernel's `Noise` terms.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Design<'a> {
    pub(crate) x: &'a Points,
    pub(crate) noise: Option<&'a [f64]>,
}

impl<'a> Design<'a> {
    pub(crate) fn new(x: &'a Points, noise: Option<&'a [f64]>) -> Self {
        Self { x, noise }
    }

    pub(crate) fn rows(self) -> usize {
        self.x.rows()
    }

    /// What `rows` add to the diagonal of the covariance matrix.
    pub(crate) fn row_noise(self, covariance: &Covariance, rows: Range<usize>) -> Vec<f64> {
        let own = self.noise.map(|noise| &noise[rows.clone()]);
        covariance.row_noise(self.x.block(rows), own)
    }

    /// The variance of each observation.
    pub(crate) fn variances(self, covariance: &Covariance) -> Vec<f64> {
        let mut variances = self.row_noise(covariance, 0..self.rows());
        simd::add_scaled(
            &mut variances,
            1.0,
            &covariance.signal().variances(self.x.all()),
        );
        variances
    }
}
