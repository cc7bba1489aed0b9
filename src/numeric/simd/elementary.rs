//! Elementary functions without branches or tables, so that loops over them vectorise. Each is
//! within a few ulp of the true value.
//!
//! Those named `_with` take the [`Fma`] of a vectorised loop. The plain ones suit any processor,
//! and so on x86-64 are not fused.

use std::f64::consts::{LN_2, LOG2_E, PI, SQRT_2};

use super::dispatch::Fma;

/// Correlations under exp(−69) ≈ 1e-30 become zero: their products would be subnormal, which
/// makes a factorisation several times slower.
const NEGLIGIBLE: f64 = 69.0;

/// Adding 1.5·2⁵² rounds to an integer and leaves it in the low bits.
const SHIFTER: f64 = 6_755_399_441_055_744.0;

/// ln 2 in two parts, the first short enough for its multiples to be exact.
const LN_2_HIGH: f64 = f64::from_bits(LN_2.to_bits() & !0xffff_ffff);
const LN_2_LOW: f64 = (LN_2 - LN_2_HIGH) + 2.319_046_813_846_299_6e-17;

/// The polynomial in `x` whose coefficients are those of `c` at the listed places, by Horner's
/// rule. It is written out because a loop that the compiler left rolled would not vectorise.
macro_rules! horner {
    ($fma:ident, $x:expr, $c:expr, $last:literal) => { $c[$last] };
    ($fma:ident, $x:expr, $c:expr, $first:literal $($rest:literal)+) => {
        $fma.mul_add(horner!($fma, $x, $c, $($rest)+), $x, $c[$first])
    };
}

/// exp(−x) for x ≥ 0, or zero where that is negligible as a correlation.
#[inline(always)]
pub(crate) fn decay(fma: Fma, x: f64) -> f64 {
    /// (eʳ − 1 − r)/r², interpolated at Chebyshev's points for |r| ≤ ½·ln 2.
    const EXP: [f64; 10] = [
        0.500_000_000_000_000_1,
        0.166_666_666_666_666_69,
        0.041_666_666_666_624_13,
        0.008_333_333_333_330_062,
        0.001_388_888_891_721_371_7,
        1.984_126_986_305_361_8e-4,
        2.480_152_129_595_437_6e-5,
        2.755_726_845_999_706_4e-6,
        2.762_008_844_540_974_6e-7,
        2.510_038_549_551_032e-8,
    ];
    let shifted = fma.mul_add(x, -LOG2_E, SHIFTER);
    let k = shifted - SHIFTER;
    let r = fma.mul_add(k, -LN_2_LOW, fma.mul_add(k, -LN_2_HIGH, -x));
    // Even and odd terms side by side halve the latency.
    let even = horner!(fma, r * r, EXP, 0 2 4 6 8);
    let odd = fma.mul_add(horner!(fma, r * r, EXP, 1 3 5 7 9), r * r, 1.0);
    let near_one = fma.mul_add(fma.mul_add(even, r, odd), r, 1.0);
    // Adding k to the exponent multiplies by 2ᵏ.
    let value = f64::from_bits(near_one.to_bits().wrapping_add(shifted.to_bits() << 52));
    if x > NEGLIGIBLE { 0.0 } else { value }
}

/// ln(1 + x) for finite x ≥ 0.
#[inline(always)]
pub(crate) fn ln_1p(fma: Fma, x: f64) -> f64 {
    const ODD_RECIPROCALS: [f64; 11] = {
        let mut terms = [0.0; 11];
        let mut k = 0;
        while k < terms.len() {
            terms[k] = 2.0 / (2 * k + 1) as f64;
            k += 1;
        }
        terms
    };
    // 1 + x = m·2ᵉ with m in [√½, √2), and ln m = 2·atanh((m − 1)/(m + 1)).
    let u = 1.0 + x;
    let exponent = u.to_bits().wrapping_sub((SQRT_2 / 2.0).to_bits()) >> 52;
    let m = f64::from_bits(u.to_bits().wrapping_sub(exponent << 52));
    let e = f64::from_bits(SHIFTER.to_bits() | exponent) - SHIFTER;
    // Near 1, x itself is m − 1 without the rounding of u.
    let above_one = if exponent == 0 { x } else { m - 1.0 };
    let s = above_one / (2.0 + above_one);
    let series = horner!(fma, s * s, ODD_RECIPROCALS, 0 1 2 3 4 5 6 7 8 9 10);
    fma.mul_add(e, LN_2, s * series)
}

/// sin πx and cos πx, both with the same unknown sign, which their products do not need.
#[inline(always)]
pub(crate) fn sin_cos_pi(fma: Fma, x: f64) -> (f64, f64) {
    const SINE: [f64; 11] = taylor(1, 2, -1.0);
    const COSINE: [f64; 12] = taylor(0, 2, -1.0);
    let angle = PI * (x - x.round_ties_even());
    let square = angle * angle;
    (
        angle * horner!(fma, square, SINE, 0 1 2 3 4 5 6 7 8 9 10),
        horner!(fma, square, COSINE, 0 1 2 3 4 5 6 7 8 9 10 11),
    )
}

/// cos a, sin(a)/a and (sin a − a·cos a)/a³, for a `square` a² between −1 and 1.
#[inline(always)]
pub(super) fn cosine_series(fma: Fma, square: f64) -> [f64; 3] {
    const SECOND: [f64; 9] = taylor(2, 2, -1.0);
    const THIRD: [f64; 9] = taylor(3, 2, -1.0);
    let second = horner!(fma, square, SECOND, 0 1 2 3 4 5 6 7 8);
    let third = horner!(fma, square, THIRD, 0 1 2 3 4 5 6 7 8);
    [1.0 - square * second, 1.0 - square * third, second - third]
}

/// The coefficients signᵏ/(first + step·k)!.
const fn taylor<const N: usize>(first: usize, step: usize, sign: f64) -> [f64; N] {
    let mut terms = [0.0; N];
    let mut k = 0;
    let mut factorial = 1.0;
    let mut reached = 1;
    let mut signs = 1.0;
    while k < N {
        while reached < first + step * k {
            reached += 1;
            factorial *= reached as f64;
        }
        terms[k] = signs / factorial;
        signs *= sign;
        k += 1;
    }
    terms
}

/// cos 2πt and sin 2πt.
#[inline(always)]
pub(crate) fn turn(fma: Fma, t: f64) -> (f64, f64) {
    let (s, c) = sin_cos_pi(fma, t);
    ((c - s) * (c + s), 2.0 * s * c)
}
