//! Arithmetic on tiles, the pieces of a matrix that stay in registers.
//!
//! Their unit is a group of `G` rows: those of one vector, and at least four.

use pulp::Simd;

/// The columns of a tile that is read in place. A packed one has `G`.
pub(super) const WIDTH: usize = 4;

/// The most groups in a column of a tile. Twelve sums and their operands fill AVX2's registers.
pub(super) const HEIGHT: usize = 3;

/// Results smaller than this, relative to their scale, become zero. The factor and inverse of a
/// banded matrix decay exponentially, and would go on into the subnormals, which are slow.
pub(super) const NEGLIGIBLE: f64 = f64::EPSILON * f64::EPSILON * f64::EPSILON * f64::EPSILON;

/// `W` columns of `H` groups each.
pub(super) type Tile<const G: usize, const H: usize, const W: usize> = [[[f64; G]; H]; W];

/// The square of `W` columns that lies on the diagonal, by columns.
pub(super) type Corner<const W: usize> = [[f64; W]; W];

/// Runs `$body` with `G` the rows of a group on the instruction set `S`.
macro_rules! with_group {
    ($body:block) => {
        if const { S::F64_LANES == 8 } {
            const G: usize = 8;
            $body
        } else {
            const G: usize = 4;
            $body
        }
    };
}
pub(super) use with_group;

/// A loop of up to eight steps, written out. The compiler leaves long bodies rolled, and what they
/// index cannot then stay in registers.
macro_rules! unrolled {
    ($index:ident < $count:expr, $body:block) => {
        unrolled!($index < $count, $body, 0 1 2 3 4 5 6 7)
    };
    ($index:ident < $count:expr, $body:block, $($value:literal)+) => {
        $(if const { ($value as isize) < $count as isize } {
            let $index: usize = std::convert::identity($value);
            $body
        })+
    };
}
pub(super) use unrolled;

/// `sum += scale·values`.
#[inline(always)]
pub(super) fn add_scaled<S: Simd, const G: usize>(
    simd: S,
    sum: &mut [f64; G],
    scale: f64,
    values: [f64; G],
) {
    let sum = S::as_mut_simd_f64s(sum).0;
    let values = S::as_simd_f64s(&values).0;
    for v in 0..G / S::F64_LANES {
        sum[v] = simd.mul_add_e_f64s(values[v], simd.splat_f64s(scale), sum[v]);
    }
}

/// `sum += a·bᵀ`, where `a(h)` is group h of a column.
#[inline(always)]
pub(super) fn add_outer<S: Simd, const G: usize, const H: usize, const W: usize>(
    simd: S,
    sum: &mut Tile<G, H, W>,
    a: impl Fn(usize) -> [f64; G],
    b: &[f64; W],
) {
    for c in 0..W {
        // Without this barrier the compiler loads the next b early, and spills a sum for it.
        std::hint::black_box(());
        unrolled!(h < H, { add_scaled(simd, &mut sum[c][h], b[c], a(h)) });
    }
}

/// B → B·T⁻ᵀ by substitution, where T is a triangle of `corner` with these `reciprocals` of its
/// pivots. What is left of an element counts as zero if it is under `floor`.
#[inline(always)]
pub(super) fn substitute<
    S: Simd,
    const G: usize,
    const H: usize,
    const W: usize,
    const IS_LOWER: bool,
>(
    simd: S,
    b: &mut Tile<G, H, W>,
    (corner, reciprocals): (&Corner<W>, &[f64; W]),
    floor: f64,
) {
    unrolled!(c < W, {
        let c = if IS_LOWER { c } else { W - 1 - c };
        for group in &mut b[c] {
            for lanes in S::as_mut_simd_f64s(group).0 {
                let flushed = flush_lanes(simd, *lanes, floor);
                *lanes = simd.mul_f64s(flushed, simd.splat_f64s(reciprocals[c]));
            }
        }
        let solved = b[c];
        for r in if IS_LOWER { c + 1..W } else { 0..c } {
            for (rest, &solved) in b[r].iter_mut().zip(&solved) {
                add_scaled(simd, rest, -corner[c][r], solved);
            }
        }
    });
}

/// Zero in place of a `value` smaller than `floor`. NaN stays.
#[inline(always)]
pub(super) fn flush(value: f64, floor: f64) -> f64 {
    if value.abs() < floor { 0.0 } else { value }
}

#[inline(always)]
fn flush_lanes<S: Simd>(simd: S, values: S::f64s, floor: f64) -> S::f64s {
    // pulp's own absolute value is not always inlined, and would then lose the instruction set.
    let sizes = simd.and_f64s(values, simd.splat_f64s(f64::from_bits(u64::MAX >> 1)));
    let small = simd.less_than_f64s(sizes, simd.splat_f64s(floor));
    simd.select_f64s(small, simd.splat_f64s(0.0), values)
}
