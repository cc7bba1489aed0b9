//! Arithmetic on groups of `G` rows, in tiles of three groups by `G` columns that stay in
//! registers: 24×8 with AVX-512, and otherwise 12×4.

use std::hint::black_box;
use std::ops::Range;

use pulp::Simd;

use super::tile::{HEIGHT, flush_lanes};

/// The columns in one turn of a product's loop. It divides every `G`.
const TURN: usize = 4;

/// `G` rows, column by column. A strip is [`HEIGHT`] such groups, one after another.
pub(super) type Group<const G: usize> = [[f64; G]];

type Square<const G: usize> = [[f64; G]; G];

/// `G` columns of [`HEIGHT`] groups each.
type Tile<const G: usize> = [[[f64; G]; HEIGHT]; G];

/// A loop of up to eight steps, written out. The compiler leaves long bodies rolled, and what they
/// index cannot then stay in registers.
macro_rules! unrolled {
    ($index:ident < $count:expr, $body:block) => {
        unrolled!($index < $count, $body, 0 1 2 3 4 5 6 7)
    };
    ($index:ident < $count:expr, $body:block, $($value:literal)+) => {
        $(if let Some($index) = (0..$count).nth($value) $body)+
    };
}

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
pub(super) struct Step<'a, const G: usize> {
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
    step: &Step<G>,
    known: Range<usize>,
    floor: f64,
) {
    let mut sum = product(simd, (x, step.rows), known, |_| ());
    let corner: &Square<G> = step.rows[step.j..].first_chunk().expect("a corner");
    let (x0, x) = x.split_at_mut(step.rows.len());
    let (x1, x2) = x.split_at_mut(step.rows.len());
    let x = [
        &mut x0[step.j..][..G],
        &mut x1[step.j..][..G],
        &mut x2[step.j..][..G],
    ];
    unrolled!(c < G, {
        let c = if IS_LOWER { c } else { G - 1 - c };
        for h in 0..HEIGHT {
            let mut rest = x[h][c];
            add_scaled(simd, &mut rest, -1.0, sum[c][h]);
            for lanes in S::as_mut_simd_f64s(&mut rest).0 {
                let flushed = flush_lanes(simd, *lanes, floor);
                *lanes = simd.mul_f64s(flushed, simd.splat_f64s(step.reciprocals[c]));
            }
            (x[h][c], sum[c][h]) = (rest, rest);
        }
        let solved = sum[c];
        for r in if IS_LOWER { c + 1..G } else { 0..c } {
            for h in 0..HEIGHT {
                add_scaled(simd, &mut sum[r][h], corner[c][r], solved[h]);
            }
        }
    });
}

/// A·Bᵀ over the `inner` columns, which are whole turns. On the way it calls `meanwhile` with each
/// column of the tile, if there is time.
#[inline(always)]
fn product<S: Simd, const G: usize>(
    simd: S,
    (a, b): (&Group<G>, &Group<G>),
    inner: Range<usize>,
    meanwhile: impl Fn(usize),
) -> Tile<G> {
    let mut sum = [[[0.0; G]; HEIGHT]; G];
    let group = |h: usize| &a[h * b.len()..][inner.clone()];
    let (a0, a1, a2, b) = (group(0), group(1), group(2), &b[inner.clone()]);
    if S::REGISTER_COUNT > 16 {
        let a = turns(a0).zip(turns(a1)).zip(turns(a2));
        for (turn, (((a0, a1), a2), b)) in a.zip(turns(b)).enumerate() {
            if turn % 2 == 0 && turn / 2 < G {
                meanwhile(turn / 2);
            }
            unrolled!(k < TURN, {
                let last = a2[k];
                add_outer(simd, &mut sum, (a0[k], a1[k], &last), &b[k]);
            });
        }
    } else {
        // Sums would spill if this loop were unrolled, or held the last group in a register.
        (0..G).for_each(meanwhile);
        for (((&a0, &a1), a2), b) in a0.iter().zip(a1).zip(a2).zip(b) {
            add_outer(simd, &mut sum, (a0, a1, a2), b);
        }
    }
    sum
}

#[inline(always)]
fn turns<const G: usize>(group: &Group<G>) -> std::slice::Iter<'_, [[f64; G]; TURN]> {
    group.as_chunks().0.iter()
}

/// `sum += a·bᵀ`.
#[inline(always)]
fn add_outer<S: Simd, const G: usize>(
    simd: S,
    sum: &mut Tile<G>,
    a: ([f64; G], [f64; G], &[f64; G]),
    b: &[f64; G],
) {
    for c in 0..G {
        // Without this barrier the compiler loads the next b early, and spills a sum for it.
        black_box(());
        add_scaled(simd, &mut sum[c][0], b[c], a.0);
        add_scaled(simd, &mut sum[c][1], b[c], a.1);
        add_scaled(simd, &mut sum[c][2], b[c], *a.2);
    }
}

/// `sum += scale·values`.
#[inline(always)]
fn add_scaled<S: Simd, const G: usize>(simd: S, sum: &mut [f64; G], scale: f64, values: [f64; G]) {
    let (sum, values) = (S::as_mut_simd_f64s(sum).0, S::as_simd_f64s(&values).0);
    for v in 0..G / S::F64_LANES {
        sum[v] = simd.mul_add_e_f64s(values[v], simd.splat_f64s(scale), sum[v]);
    }
}

/// `columns` without the whole turns at either end in which `group` is zero.
#[inline(always)]
pub(super) fn trim<const G: usize>(group: &Group<G>, mut columns: Range<usize>) -> Range<usize> {
    while !columns.is_empty() && is_zero(&group[columns.start..][..TURN]) {
        columns.start += TURN;
    }
    while !columns.is_empty() && is_zero(&group[columns.end - TURN..][..TURN]) {
        columns.end -= TURN;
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
