//! Arithmetic on narrow tiles that fit in registers, for diagonal blocks and small matrices.

use pulp::Simd;

/// The columns of a tile.
pub(super) const WIDTH: usize = 4;

/// The most vectors in a column of a tile. Twelve sums and their operands fill AVX2's registers.
pub(super) const HEIGHT: usize = 3;

/// Results smaller than this, relative to their scale, become zero. The factor and inverse of a
/// banded matrix decay exponentially, and would go on into the subnormals, which are slow.
pub(super) const NEGLIGIBLE: f64 = f64::EPSILON * f64::EPSILON * f64::EPSILON * f64::EPSILON;

/// [`WIDTH`] columns of `V` vectors each.
pub(super) type Tile<S, const V: usize> = [[<S as Simd>::f64s; V]; WIDTH];

/// A lower triangle T by columns, holding 1/Tᵢᵢ in place of Tᵢᵢ.
pub(super) type Triangle = [[f64; WIDTH]; WIDTH];

/// Σ a·bᵀ over the `terms` (a, b).
#[inline(always)]
pub(super) fn sum_products<'a, S: Simd, const V: usize>(
    simd: S,
    terms: impl Iterator<Item = (&'a [S::f64s; V], &'a [f64; WIDTH])>,
) -> Tile<S, V> {
    let mut sum = [[simd.splat_f64s(0.0); V]; WIDTH];
    for (&a, b) in terms {
        for c in 0..WIDTH {
            // Without this barrier the compiler loads the next b early, and spills a sum for it.
            std::hint::black_box(());
            let b = simd.splat_f64s(b[c]);
            for v in 0..V {
                sum[c][v] = simd.mul_add_e_f64s(a[v], b, sum[c][v]);
            }
        }
    }
    sum
}

/// `a + scale·b`.
#[inline(always)]
pub(super) fn add_scaled<S: Simd, const V: usize>(
    simd: S,
    mut a: Tile<S, V>,
    scale: f64,
    b: Tile<S, V>,
) -> Tile<S, V> {
    for c in 0..WIDTH {
        for v in 0..V {
            a[c][v] = simd.mul_add_e_f64s(simd.splat_f64s(scale), b[c][v], a[c][v]);
        }
    }
    a
}

/// `tile·T⁻ᵀ` by substitution, taking as zero what is left of an element if it is under `floor`.
#[inline(always)]
pub(super) fn substitute<S: Simd>(
    simd: S,
    mut tile: Tile<S, 1>,
    t: &Triangle,
    floor: f64,
) -> Tile<S, 1> {
    for c in 0..WIDTH {
        let [mut rest] = tile[c];
        for k in 0..c {
            rest = simd.negate_mul_add_e_f64s(tile[k][0], simd.splat_f64s(t[k][c]), rest);
        }
        tile[c] = [simd.mul_f64s(flush_lanes(simd, rest, floor), simd.splat_f64s(t[c][c]))];
    }
    tile
}

/// Zero in place of a `value` smaller than `floor`. NaN stays.
#[inline(always)]
pub(super) fn flush(value: f64, floor: f64) -> f64 {
    if value.abs() < floor { 0.0 } else { value }
}

#[inline(always)]
pub(super) fn flush_lanes<S: Simd>(simd: S, values: S::f64s, floor: f64) -> S::f64s {
    // pulp's own absolute value is not always inlined, and would then lose the instruction set.
    let sizes = simd.and_f64s(values, simd.splat_f64s(f64::from_bits(u64::MAX >> 1)));
    let small = simd.less_than_f64s(sizes, simd.splat_f64s(floor));
    simd.select_f64s(small, simd.splat_f64s(0.0), values)
}
