//! Products and solves on one tile of three groups by `G` columns: 24×8 with AVX-512, and otherwise
//! 12×4.

use std::hint::black_box;
use std::ops::Range;

use pulp::Simd;

use crate::numeric::linalg::tile::{self, Corner, HEIGHT, Tile, add_outer, add_scaled, unrolled};

/// The columns in one iteration of a product's loop. It divides every `G`.
const UNROLL: usize = 4;

/// `G` rows, column by column. A strip is [`HEIGHT`] such groups, one after another.
pub(super) type Group<const G: usize> = [[f64; G]];

/// `out += scale·A·Bᵀ` on the rows from `i`, as far as `out` reaches, over the `inner` columns of
/// the strip A and the group B.
#[inline(always)]
pub(super) fn add_product<S: Simd, const G: usize>(
    simd: S,
    (out, i): (&mut [&mut [f64]; G], usize),
    scale: f64,
    (a, b): (&Group<G>, &Group<G>),
    inner: Range<usize>,
) {
    let sum = product(
        simd,
        (a, b),
        inner,
        // Asking for all of `out` at once would stall the loop.
        #[inline(always)]
        |c| {
            for h in 0..HEIGHT {
                prefetch(out[c].as_ptr().wrapping_add(i + h * G));
            }
        },
    );
    if out[G - 1].len() >= i + HEIGHT * G {
        for c in 0..G {
            let (out, _) = out[c][i..][..HEIGHT * G].as_chunks_mut();
            for h in 0..HEIGHT {
                add_scaled(simd, &mut out[h], scale, sum[c][h]);
            }
        }
    } else {
        // Only this copy leaves the registers.
        let sum = black_box(sum);
        for (column, sum) in out.iter_mut().zip(&sum) {
            let rows = column.get_mut(i..).unwrap_or_default();
            for (out, sum) in rows.iter_mut().zip(sum.as_flattened()) {
                *out += scale * sum;
            }
        }
    }
}

/// The `G` rows of a triangle T that start at row `j`.
pub(super) struct TriangleRows<'a, const G: usize> {
    pub(super) rows: &'a Group<G>,
    pub(super) j: usize,
    /// One over each pivot.
    pub(super) reciprocals: [f64; G],
}

/// Solves X·Tᵀ = B in place for one step's columns of the strip `x`, given its `known` ones. What
/// is left of an element counts as zero if it is under `floor`.
#[inline(always)]
pub(super) fn substitute<S: Simd, const G: usize, const IS_LOWER: bool>(
    simd: S,
    x: &mut Group<G>,
    step: &TriangleRows<G>,
    known: Range<usize>,
    floor: f64,
) {
    let mut sum = product(simd, (x, step.rows), known, |_| ());
    let corner: &Corner<G> = step.rows[step.j..].first_chunk().expect("a corner");
    let (x0, x) = x.split_at_mut(step.rows.len());
    let (x1, x2) = x.split_at_mut(step.rows.len());
    let x = [
        &mut x0[step.j..][..G],
        &mut x1[step.j..][..G],
        &mut x2[step.j..][..G],
    ];
    unrolled!(c < G, {
        for h in 0..HEIGHT {
            let mut rest = x[h][c];
            add_scaled(simd, &mut rest, -1.0, sum[c][h]);
            sum[c][h] = rest;
        }
    });
    tile::substitute::<S, G, HEIGHT, G, IS_LOWER>(
        simd,
        &mut sum,
        (corner, &step.reciprocals),
        floor,
    );
    unrolled!(c < G, {
        for h in 0..HEIGHT {
            x[h][c] = sum[c][h];
        }
    });
}

/// A·Bᵀ over the `inner` columns, which are whole iterations. On the way it calls `meanwhile` with
/// each column of the tile, if there is time.
#[inline(always)]
fn product<S: Simd, const G: usize>(
    simd: S,
    (a, b): (&Group<G>, &Group<G>),
    inner: Range<usize>,
    meanwhile: impl Fn(usize),
) -> Tile<G, HEIGHT, G> {
    let mut sum = [[[0.0; G]; HEIGHT]; G];
    let group = |h: usize| &a[h * b.len()..][inner.clone()];
    let a0 = group(0);
    let a1 = group(1);
    let a2 = group(2);
    let b = &b[inner.clone()];
    if const { S::REGISTER_COUNT > 16 } {
        let a = iterations(a0).zip(iterations(a1)).zip(iterations(a2));
        for (iteration, (((a0, a1), a2), b)) in a.zip(iterations(b)).enumerate() {
            if iteration % 2 == 0 && iteration / 2 < G {
                meanwhile(iteration / 2);
            }
            unrolled!(k < UNROLL, {
                let a = [a0[k], a1[k], a2[k]];
                add_outer(
                    simd,
                    &mut sum,
                    #[inline(always)]
                    |h| a[h],
                    &b[k],
                );
            });
        }
    } else {
        // Sums would spill if this loop were unrolled, or held the last group in a register.
        (0..G).for_each(meanwhile);
        for (((&a0, &a1), a2), b) in a0.iter().zip(a1).zip(a2).zip(b) {
            add_outer(
                simd,
                &mut sum,
                #[inline(always)]
                |h| [a0, a1, *a2][h],
                b,
            );
        }
    }
    sum
}

#[inline(always)]
fn iterations<const G: usize>(group: &Group<G>) -> std::slice::Iter<'_, [[f64; G]; UNROLL]> {
    group.as_chunks().0.iter()
}

/// `columns` without the whole iterations at either end in which `group` is zero.
#[inline(always)]
pub(super) fn trim<const G: usize>(group: &Group<G>, mut columns: Range<usize>) -> Range<usize> {
    while !columns.is_empty() && is_zero(&group[columns.start..][..UNROLL]) {
        columns.start += UNROLL;
    }
    while !columns.is_empty() && is_zero(&group[columns.end - UNROLL..][..UNROLL]) {
        columns.end -= UNROLL;
    }
    columns
}

#[inline(always)]
fn is_zero<const G: usize>(group: &Group<G>) -> bool {
    let bits = |all: u64, value: &f64| all | value.to_bits();
    group.as_flattened().iter().fold(0, bits) << 1 == 0
}

/// Asks for the cache line at `place`, which may be any address.
#[inline(always)]
pub(super) fn prefetch<T>(place: *const T) {
    #[cfg(target_arch = "x86_64")]
    if let Some(sse) = pulp::core_arch::x86::Sse::try_new() {
        sse._mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(place.cast());
    }
    let _ = place;
}
