//! A Cholesky factorisation whose pivots the caller chooses, one point at a time.

use crate::data::points::Points;
use crate::kernel::Evaluator;
use crate::numeric::simd;

pub(super) struct Pivots<'a> {
    kernel: Evaluator<'a>,
    x: &'a Points,
    /// At each point, given those taken.
    pub(super) variances: Vec<f64>,
    /// One of the factor for each point taken.
    pub(super) columns: Vec<Vec<f64>>,
}

impl<'a> Pivots<'a> {
    pub(super) fn new(kernel: Evaluator<'a>, x: &'a Points) -> Self {
        Self {
            kernel,
            x,
            variances: kernel.variances(x.all()),
            columns: Vec::new(),
        }
    }

    /// Takes the point `next`, which must have some variance left.
    pub(super) fn take(&mut self, next: usize) {
        let mut column = vec![0.0; self.x.rows()];
        self.kernel
            .fill(self.x.all(), self.x.block(next..next + 1), &mut column);
        for earlier in &self.columns {
            simd::add_scaled(&mut column, -earlier[next], earlier);
        }
        simd::scale(&mut column, self.variances[next].sqrt().recip());
        self.variances
            .iter_mut()
            .zip(&column)
            .for_each(|(variance, l)| *variance -= l * l);
        self.columns.push(column);
    }
}
