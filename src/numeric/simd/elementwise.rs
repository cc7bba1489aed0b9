//! Arithmetic on whole slices, in place.

use super::dispatch::vectorised;

/// `out *= factor`.
pub(crate) fn scale(out: &mut [f64], factor: f64) {
    vectorised(
        #[inline(always)]
        || out.iter_mut().for_each(|out| *out *= factor),
    );
}

/// `out *= other`, element by element.
pub(crate) fn multiply(out: &mut [f64], other: &[f64]) {
    vectorised(
        #[inline(always)]
        || out.iter_mut().zip(other).for_each(|(out, x)| *out *= x),
    );
}

/// `out += factor·other`.
pub(crate) fn add_scaled(out: &mut [f64], factor: f64, other: &[f64]) {
    vectorised(
        #[inline(always)]
        || {
            for (out, x) in out.iter_mut().zip(other) {
                *out += factor * x;
            }
        },
    );
}
