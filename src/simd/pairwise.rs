//! Loops over one coordinate of a block of pairs, with u = (left − right)·scale.
//!
//! Coordinates are subtracted and then scaled, so timestamps keep their digits.

use pulp::Simd;

use super::with_simd;
use crate::points::{Pairs, Partner};

with_simd! {
    /// `out = u`.
    pub(crate) fn differences<'a>(
        simd, pairs: &'a Pairs<'a>, column: usize, scale: f64, out: &'a mut [f64],
    ) -> () {
        update(simd, pairs, column, scale, out, #[inline(always)] |u, _| u);
    }
}

with_simd! {
    /// `out += u²`.
    pub(crate) fn add_squares<'a>(
        simd, pairs: &'a Pairs<'a>, column: usize, scale: f64, out: &'a mut [f64],
    ) -> () {
        update(simd, pairs, column, scale, out, #[inline(always)] |u, sum| {
            simd.mul_add_e_f64s(u, u, sum)
        });
    }
}

with_simd! {
    /// Σ w·u², as (w·u)·u so that a weight of zero silences a u² that would overflow.
    pub(crate) fn weighted_squares<'a>(
        simd, pairs: &'a Pairs<'a>, column: usize, scale: f64, weights: &'a [f64],
    ) -> f64 {
        let mut sums = (simd.splat_f64s(0.0), simd.splat_f64s(0.0));
        let left = pairs.left().column(column);
        for (run, partner) in pairs.runs(column) {
            let (weights, rest) = S::as_simd_f64s(&weights[run]);
            let last = walk(simd, left, partner, scale, weights.iter(), #[inline(always)] |u, &w| {
                sums = (sums.1, simd.mul_add_e_f64s(simd.mul_f64s(w, u), u, sums.0));
            });
            if let Some(u) = last {
                let w = simd.partial_load_f64s(rest);
                sums.0 = simd.mul_add_e_f64s(simd.mul_f64s(w, u), u, sums.0);
            }
        }
        simd.reduce_sum_f64s(simd.add_f64s(sums.0, sums.1))
    }
}

/// Adds `factor·a·b` of each pair to the total of its left-hand point.
pub(crate) fn add_by_left(totals: &mut [f64], factor: f64, a: &[f64], b: &[f64]) {
    let rows = totals.len().max(1);
    super::vectorised(
        #[inline(always)]
        || {
            for (a, b) in a.chunks_exact(rows).zip(b.chunks_exact(rows)) {
                for ((total, a), b) in totals.iter_mut().zip(a).zip(b) {
                    *total += a * b * factor;
                }
            }
        },
    );
}

/// `out = step(u, out)`.
#[inline(always)]
fn update<S: Simd>(
    simd: S,
    pairs: &Pairs,
    column: usize,
    scale: f64,
    out: &mut [f64],
    step: impl Fn(S::f64s, S::f64s) -> S::f64s,
) {
    let left = pairs.left().column(column);
    for (run, partner) in pairs.runs(column) {
        let (out, rest) = S::as_mut_simd_f64s(&mut out[run]);
        let last = walk(
            simd,
            left,
            partner,
            scale,
            out.iter_mut(),
            #[inline(always)]
            |u, out| *out = step(u, *out),
        );
        if let Some(u) = last {
            let value = step(u, simd.partial_load_f64s(rest));
            simd.partial_store_f64s(rest, value);
        }
    }
}

/// Visits each whole vector of u in one run together with an item, and returns the partial vector
/// that is left, padded with zeros.
#[inline(always)]
fn walk<S: Simd, T>(
    simd: S,
    left: &[f64],
    partner: Partner,
    scale: f64,
    items: impl Iterator<Item = T>,
    mut visit: impl FnMut(S::f64s, T),
) -> Option<S::f64s> {
    let (left, left_rest) = S::as_simd_f64s(left);
    let scale = simd.splat_f64s(scale);
    let repeated;
    let right_rest = match partner {
        Partner::One(value) => {
            let right = simd.splat_f64s(value);
            for (&left, item) in left.iter().zip(items) {
                visit(simd.mul_f64s(simd.sub_f64s(left, right), scale), item);
            }
            if left_rest.is_empty() {
                return None;
            }
            repeated = [value; 8];
            &repeated[..left_rest.len()]
        }
        Partner::Each(right) => {
            let (right, rest) = S::as_simd_f64s(right);
            for ((&left, &right), item) in left.iter().zip(right).zip(items) {
                visit(simd.mul_f64s(simd.sub_f64s(left, right), scale), item);
            }
            if rest.is_empty() {
                return None;
            }
            rest
        }
    };
    let difference = simd.sub_f64s(
        simd.partial_load_f64s(left_rest),
        simd.partial_load_f64s(right_rest),
    );
    Some(simd.mul_f64s(difference, scale))
}
