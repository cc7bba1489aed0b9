//! Loops over the coordinates of a block of pairs, with u = (left − right)·scale in each column.
//!
//! Coordinates are subtracted and then scaled, so timestamps keep their digits. A pass takes up to
//! four columns, which is as many as the registers hold.

#![expect(
    clippy::needless_range_loop,
    reason = "plain loops over a constant unroll surely"
)]

use pulp::Simd;

use super::dispatch::{vectorised, with_simd};
use crate::numeric::Pairs;

/// Calls `$pass::<S, G>` on groups of G = 4, 2 or 1 that cover `$count` columns.
macro_rules! in_groups {
    ($count:expr, |$first:ident| $pass:ident($($argument:expr),*)) => {{
        let mut $first = 0;
        while $first < $count {
            $first += match $count - $first {
                4.. => { $pass::<S, 4>($($argument),*); 4 }
                2.. => { $pass::<S, 2>($($argument),*); 2 }
                _ => { $pass::<S, 1>($($argument),*); 1 }
            };
        }
    }};
}

with_simd!(
    /// `out = u`, in one column.
    pub(crate) fn differences<'a, S: Simd>(
        simd: S,
        pairs: &'a Pairs<'a>,
        column: usize,
        scale: f64,
        out: &'a mut [f64],
    ) {
        let group = ColumnGroup::<1>::new(pairs, column, &[scale]);
        group.update(
            simd,
            out,
            #[inline(always)]
            |[u], _| u,
        );
    }
);

with_simd!(
    /// `out = Σ u²` over the columns, each with its own scale.
    pub(crate) fn squared_distances<'a, S: Simd>(
        simd: S,
        pairs: &'a Pairs<'a>,
        scales: &'a [f64],
        out: &'a mut [f64],
    ) {
        in_groups!(scales.len(), |k| add_group(
            simd,
            ColumnGroup::new(pairs, k, &scales[k..]),
            k == 0,
            out
        ));
    }
);

with_simd!(
    /// Σ w·u² over the pairs, for each column. It is (w·u)·u, so that a weight of zero silences a
    /// u² that would overflow.
    pub(crate) fn weighted_squares<'a, S: Simd>(
        simd: S,
        pairs: &'a Pairs<'a>,
        scales: &'a [f64],
        weights: &'a [f64],
    ) -> Vec<f64> {
        let mut sums = Vec::with_capacity(scales.len());
        in_groups!(scales.len(), |k| weigh_group(
            simd,
            ColumnGroup::new(pairs, k, &scales[k..]),
            weights,
            &mut sums
        ));
        sums
    }
);

/// Adds `factor·a·b` of each pair to the total of its left-hand point.
pub(crate) fn add_by_left(totals: &mut [f64], factor: f64, a: &[f64], b: &[f64]) {
    let rows = totals.len().max(1);
    vectorised(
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

#[inline(always)]
fn add_group<S: Simd, const G: usize>(
    simd: S,
    group: ColumnGroup<G>,
    is_first: bool,
    out: &mut [f64],
) {
    group.update(
        simd,
        out,
        #[inline(always)]
        |u, earlier| {
            let mut sum = if is_first {
                simd.splat_f64s(0.0)
            } else {
                earlier
            };
            for g in 0..G {
                sum = simd.mul_add_e_f64s(u[g], u[g], sum);
            }
            sum
        },
    );
}

#[inline(always)]
fn weigh_group<S: Simd, const G: usize>(
    simd: S,
    group: ColumnGroup<G>,
    weights: &[f64],
    out: &mut Vec<f64>,
) {
    let mut sums = [simd.splat_f64s(0.0); G];
    for (run, weights) in weights.chunks_exact(group.rows.max(1)).enumerate() {
        let (weights, rest) = S::as_simd_f64s(weights);
        let last = group.walk(
            simd,
            run,
            weights.iter(),
            #[inline(always)]
            |u, &w| weigh(simd, &mut sums, w, u),
        );
        if let Some(u) = last {
            weigh(simd, &mut sums, simd.partial_load_f64s(rest), u);
        }
    }
    for sum in sums {
        out.push(simd.reduce_sum_f64s(sum));
    }
}

#[inline(always)]
fn weigh<S: Simd, const G: usize>(simd: S, sums: &mut [S::f64s; G], w: S::f64s, u: [S::f64s; G]) {
    for g in 0..G {
        sums[g] = simd.mul_add_e_f64s(simd.mul_f64s(w, u[g]), u[g], sums[g]);
    }
}

/// G columns of a block of pairs. A run passes once over the left-hand points.
struct ColumnGroup<'a, const G: usize> {
    left: [&'a [f64]; G],
    right: [&'a [f64]; G],
    scales: [f64; G],
    rows: usize,
    is_zipped: bool,
}

impl<'a, const G: usize> ColumnGroup<'a, G> {
    #[inline(always)]
    fn new(pairs: &Pairs<'a>, first: usize, scales: &[f64]) -> Self {
        let mut left = [&[][..]; G];
        let mut right = [&[][..]; G];
        for g in 0..G {
            left[g] = pairs.left().column(first + g);
            right[g] = pairs.right().column(first + g);
        }
        Self {
            left,
            right,
            scales: *scales.first_chunk().expect("a scale for each column"),
            rows: pairs.left().rows(),
            is_zipped: pairs.is_zipped(),
        }
    }

    /// `out = step(u, out)`.
    #[inline(always)]
    fn update<S: Simd>(
        &self,
        simd: S,
        out: &mut [f64],
        step: impl Fn([S::f64s; G], S::f64s) -> S::f64s,
    ) {
        for (run, out) in out.chunks_exact_mut(self.rows.max(1)).enumerate() {
            let (out, rest) = S::as_mut_simd_f64s(out);
            let last = self.walk(
                simd,
                run,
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

    /// Visits the whole vectors of u in one run, each with an item, and returns the partial ones
    /// that are left, padded with zeros.
    #[inline(always)]
    fn walk<S: Simd, T>(
        &self,
        simd: S,
        run: usize,
        items: impl ExactSizeIterator<Item = T>,
        mut visit: impl FnMut([S::f64s; G], T),
    ) -> Option<[S::f64s; G]> {
        let count = items.len();
        let zero = simd.splat_f64s(0.0);
        let mut left = [&[][..]; G];
        let mut scales = [zero; G];
        let mut u = [zero; G];
        for g in 0..G {
            left[g] = &S::as_simd_f64s(self.left[g]).0[..count];
            scales[g] = simd.splat_f64s(self.scales[g]);
        }
        if self.is_zipped {
            let mut right = left;
            for g in 0..G {
                right[g] = &S::as_simd_f64s(self.right[g]).0[..count];
            }
            for (i, item) in (0..count).zip(items) {
                for g in 0..G {
                    u[g] = simd.mul_f64s(simd.sub_f64s(left[g][i], right[g][i]), scales[g]);
                }
                visit(u, item);
            }
        } else {
            let mut right = [zero; G];
            for g in 0..G {
                right[g] = simd.splat_f64s(self.right[g][run]);
            }
            for (i, item) in (0..count).zip(items) {
                for g in 0..G {
                    u[g] = simd.mul_f64s(simd.sub_f64s(left[g][i], right[g]), scales[g]);
                }
                visit(u, item);
            }
        }
        let done = count * S::F64_LANES;
        if done == self.rows {
            return None;
        }
        // Padding times a scale of zero is zero, whatever the right-hand coordinate.
        let mask = simd.partial_load_f64s(&[1.0; 8][..self.rows - done]);
        for g in 0..G {
            let right = match self.is_zipped {
                true => simd.partial_load_f64s(&self.right[g][done..]),
                false => simd.splat_f64s(self.right[g][run]),
            };
            let difference = simd.sub_f64s(simd.partial_load_f64s(&self.left[g][done..]), right);
            u[g] = simd.mul_f64s(difference, simd.mul_f64s(scales[g], mask));
        }
        Some(u)
    }
}
