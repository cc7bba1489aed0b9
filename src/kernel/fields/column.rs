//! Loops over the pairs of cells in one column.

use std::borrow::Cow;

use crate::data::points::Pairs;
use crate::numeric::simd;

/// The two sides of some [`Pairs`].
pub(super) struct Column<'a> {
    left: Cow<'a, [f64]>,
    right: Cow<'a, [f64]>,
    is_zipped: bool,
}

impl<'a> Column<'a> {
    pub(super) fn new(pairs: &Pairs<'a>, column: usize) -> Self {
        Self {
            left: pairs.left().column(column).into(),
            right: pairs.right().column(column).into(),
            is_zipped: pairs.is_zipped(),
        }
    }

    /// Its numbers with 0 for each that is `missing`. If any is, also a column with 1 for those and 0 for others.
    pub(super) fn split(self, missing: f64) -> (Self, Option<Self>) {
        // Without an early exit the loop is vectorised.
        let has_gap = |cells: &[f64]| cells.iter().fold(false, |found, &x| found | (x == missing));
        if !simd::vectorised(|| has_gap(&self.left) || has_gap(&self.right)) {
            return (self, None);
        }
        let numbers = self.map(|x| if x == missing { 0.0 } else { x });
        (numbers, Some(self.map(|x| f64::from(x == missing))))
    }

    fn map(&self, f: impl Fn(f64) -> f64) -> Self {
        Self {
            left: self.left.iter().map(|&x| f(x)).collect(),
            right: self.right.iter().map(|&x| f(x)).collect(),
            is_zipped: self.is_zipped,
        }
    }

    /// Adds to `out` the `term` of each pair. That must own what it captures, or the loop is not vectorised.
    #[inline(always)]
    pub(super) fn add_each(&self, out: &mut [f64], term: impl Fn(f64, f64) -> f64 + Copy) {
        let left = &*self.left;
        let right = &*self.right;
        simd::vectorised(
            #[inline(always)]
            move || {
                let term = std::convert::identity(term);
                if self.is_zipped {
                    for ((out, &a), &b) in out.iter_mut().zip(left).zip(right) {
                        *out += term(a, b);
                    }
                    return;
                }
                for (out, &b) in out.chunks_exact_mut(left.len().max(1)).zip(right) {
                    for (out, &a) in out.iter_mut().zip(left) {
                        *out += term(a, b);
                    }
                }
            },
        );
    }

    /// Σ w·`term` over the pairs.
    #[inline(always)]
    pub(super) fn weighted_sum(&self, weights: &[f64], term: impl Fn(f64, f64) -> f64) -> f64 {
        let left = &*self.left;
        let right = &*self.right;
        // A total for each left-hand point keeps the loop free of a chain of additions.
        let mut totals = vec![0.0; left.len()];
        simd::vectorised(
            #[inline(always)]
            || {
                if self.is_zipped {
                    for (((total, &a), &b), w) in
                        totals.iter_mut().zip(left).zip(right).zip(weights)
                    {
                        *total = w * term(a, b);
                    }
                    return;
                }
                for (weights, &b) in weights.chunks_exact(left.len().max(1)).zip(right) {
                    for ((total, &a), w) in totals.iter_mut().zip(left).zip(weights) {
                        *total += w * term(a, b);
                    }
                }
            },
        );
        simd::sum(&totals)
    }
}
