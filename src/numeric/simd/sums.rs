//! Sums, in an order that depends only on the length and the instruction set.

use super::dispatch::with_simd;

with_simd!(
    /// Σ aᵢ·bᵢ.
    pub(crate) fn dot<'a, S: Simd>(simd: S, a: &'a [f64], b: &'a [f64]) -> f64 {
        let (b, b_rest) = S::as_simd_f64s(&b[..a.len()]);
        let (a, a_rest) = S::as_simd_f64s(a);
        let rest = simd.mul_f64s(
            simd.partial_load_f64s(a_rest),
            simd.partial_load_f64s(b_rest),
        );
        // Two sums take turns, so that neither waits for its last addition.
        let mut sums = (rest, simd.splat_f64s(0.0));
        for (&a, &b) in a.iter().zip(b) {
            sums = (sums.1, simd.mul_add_e_f64s(a, b, sums.0));
        }
        simd.reduce_sum_f64s(simd.add_f64s(sums.0, sums.1))
    }
);

with_simd!(
    /// Σ aᵢ.
    pub(crate) fn sum<'a, S: Simd>(simd: S, values: &'a [f64]) -> f64 {
        let (values, rest) = S::as_simd_f64s(values);
        let mut sums = (simd.partial_load_f64s(rest), simd.splat_f64s(0.0));
        for &value in values {
            sums = (sums.1, simd.add_f64s(value, sums.0));
        }
        simd.reduce_sum_f64s(simd.add_f64s(sums.0, sums.1))
    }
);

with_simd!(
    /// Σ aᵢ·bᵢ·(xᵢ − origin).
    pub(crate) fn weighted_offsets<'a, S: Simd>(
        simd: S,
        a: &'a [f64],
        b: &'a [f64],
        x: &'a [f64],
        origin: f64,
    ) -> f64 {
        let (b, b_rest) = S::as_simd_f64s(&b[..a.len()]);
        let (x, x_rest) = S::as_simd_f64s(&x[..a.len()]);
        let (a, a_rest) = S::as_simd_f64s(a);
        let mut sums = (simd.splat_f64s(0.0), simd.splat_f64s(0.0));
        for ((&a, &b), &x) in a.iter().zip(b).zip(x) {
            let offset = simd.sub_f64s(x, simd.splat_f64s(origin));
            sums = (
                sums.1,
                simd.mul_add_e_f64s(simd.mul_f64s(a, b), offset, sums.0),
            );
        }
        let rest = a_rest.iter().zip(b_rest).zip(x_rest);
        simd.reduce_sum_f64s(simd.add_f64s(sums.0, sums.1))
            + rest.map(|((a, b), x)| a * b * (x - origin)).sum::<f64>()
    }
);

/// The mean, or zero of nothing. It sums differences from one value, so the mean of equal values
/// is exact and a large offset costs no digits.
pub(crate) fn mean(values: &[f64]) -> f64 {
    let origin = values.first().map_or(0.0, |&x| x);
    let count = values.len() as f64;
    origin + values.iter().map(|x| (x - origin) / count).sum::<f64>()
}

/// The variance with divisor n, or zero of nothing.
pub(crate) fn variance(values: &[f64]) -> f64 {
    let centre = mean(values);
    values.iter().map(|x| (x - centre).powi(2)).sum::<f64>() / values.len().max(1) as f64
}
