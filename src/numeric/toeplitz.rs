//! The inverse of a symmetric, positive definite Toeplitz matrix T of size m, in O(m) memory.
//!
//! Durbin's recursion finds x = T⁻¹e₀ in O(m²) time. With L(x) the lower triangular Toeplitz matrix
//! whose first column is x, and z = (0, xₘ₋₁, …, x₁), T⁻¹ = (L(x)·L(x)ᵀ − L(z)·L(z)ᵀ)/x₀ (Gohberg and
//! Semencul, 1972). Products with those factors are convolutions.

use std::fmt;
use std::sync::Arc;

use realfft::num_complex::Complex64;
use realfft::{ComplexToReal, RealFftPlanner, RealToComplex};

use super::simd;
use crate::error::{Error, Result};

/// Fourier transforms that are long enough for convolutions of some `length` not to wrap round.
#[derive(Clone)]
pub(crate) struct Convolver {
    length: usize,
    forward: Arc<dyn RealToComplex<f64>>,
    backward: Arc<dyn ComplexToReal<f64>>,
}

impl Convolver {
    pub(crate) fn new(length: usize) -> Self {
        let whole = (2 * length).next_power_of_two().max(8);
        let size = if 3 * whole / 4 >= 2 * length {
            3 * whole / 4
        } else {
            whole
        };
        let mut planner = RealFftPlanner::new();
        Self {
            length,
            forward: planner.plan_fft_forward(size),
            backward: planner.plan_fft_inverse(size),
        }
    }

    fn spectrum(&self, values: &[f64]) -> Vec<Complex64> {
        let mut padded = self.forward.make_input_vec();
        padded[..values.len()].copy_from_slice(values);
        let mut spectrum = self.forward.make_output_vec();
        (self.forward.process(&mut padded, &mut spectrum)).expect("the lengths are its own");
        spectrum
    }

    fn values(&self, spectrum: impl Iterator<Item = Complex64>) -> Vec<f64> {
        let mut spectrum = Vec::from_iter(spectrum);
        let last = spectrum.len() - 1;
        spectrum[0].im = 0.0;
        spectrum[last].im = 0.0;
        let mut values = self.backward.make_output_vec();
        (self.backward.process(&mut spectrum, &mut values)).expect("the lengths are its own");
        values.truncate(self.length);
        simd::scale(&mut values, (self.backward.len() as f64).recip());
        values
    }

    /// Σ c·Σⱼ vⱼ·vⱼ₊ₗ for each lag l, over some `terms` (c, v).
    pub(crate) fn autocorrelate(&self, terms: &[(f64, &[f64])]) -> Vec<f64> {
        let mut powers = self.forward.make_output_vec();
        for &(factor, v) in terms {
            for (power, own) in powers.iter_mut().zip(self.spectrum(v)) {
                *power += factor * own.norm_sqr();
            }
        }
        self.values(powers.into_iter())
    }
}

impl fmt::Debug for Convolver {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Convolver({})", self.length)
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Inverse {
    convolver: Convolver,
    /// x and z, each over √x₀, and their spectra.
    factors: [Vec<f64>; 2],
    spectra: [Vec<Complex64>; 2],
    /// ln |T|.
    pub(crate) log_determinant: f64,
}

impl Inverse {
    /// That of the matrix with this first `column`, if it is positive definite beyond rounding.
    pub(crate) fn new(column: &[f64], convolver: &Convolver) -> Result<Self> {
        let m = column.len();
        // The weights of the error in predicting from k earlier values are the first k + 1 of `weights`,
        // and in reverse the last k + 1 of `reversed`.
        let mut weights = vec![0.0; m];
        let mut reversed = vec![0.0; m];
        weights[0] = 1.0;
        reversed[m - 1] = 1.0;
        let mut variance = column[0];
        let mut log_determinant = variance.ln();
        for k in 1..m {
            super::job::checkpoint();
            let reflection = -simd::dot(&reversed[m - k..], &column[1..=k]) / variance;
            reflect(&mut weights[..=k], &mut reversed[m - k - 1..], reflection);
            variance *= (1.0 - reflection) * (1.0 + reflection);
            log_determinant += variance.ln();
        }
        if !(variance > m as f64 * f64::EPSILON * column[0] && log_determinant.is_finite()) {
            return Err(Error::NotPositiveDefinite);
        }
        reversed.rotate_right(1);
        reversed[0] = 0.0;
        let mut factors = [weights, reversed];
        (factors.iter_mut()).for_each(|factor| simd::scale(factor, variance.sqrt().recip()));
        Ok(Self {
            spectra: factors.each_ref().map(|factor| convolver.spectrum(factor)),
            convolver: convolver.clone(),
            factors,
            log_determinant,
        })
    }

    /// T⁻¹v.
    pub(crate) fn times(&self, v: &[f64]) -> Vec<f64> {
        let convolver = &self.convolver;
        let of_v = convolver.spectrum(v);
        let [first, second] = self.spectra.each_ref().map(|factor| {
            let half = convolver.values(factor.iter().zip(&of_v).map(|(l, v)| l.conj() * v));
            (convolver.spectrum(&half).into_iter().zip(factor)).map(|(half, l)| half * l)
        });
        convolver.values(first.zip(second).map(|(first, second)| first - second))
    }

    /// The sum along each diagonal of T⁻¹, from the main one outwards.
    pub(crate) fn diagonal_sums(&self) -> Vec<f64> {
        let [first, second] = [0, 1].map(|k| {
            let counts = (1..=self.factors[k].len()).rev().zip(&self.factors[k]);
            let counted = Vec::from_iter(counts.map(|(count, l)| count as f64 * l));
            let both = self
                .convolver
                .spectrum(&counted)
                .into_iter()
                .zip(&self.spectra[k]);
            both.map(|(counted, l)| l.conj() * counted)
        });
        (self.convolver).values(first.zip(second).map(|(first, second)| first - second))
    }

    /// The diagonal of T⁻¹ that is `lag` from the main one.
    pub(crate) fn diagonal(&self, lag: usize) -> Vec<f64> {
        let [x, z] = &self.factors;
        let terms = (lag..x.len()).map(|j| x[j - lag] * x[j] - z[j - lag] * z[j]);
        let totals = terms.scan(0.0, |total, term| {
            *total += term;
            Some(*total)
        });
        totals.collect()
    }
}

/// Adds to each of two lists a `factor` times the other.
fn reflect(a: &mut [f64], b: &mut [f64], factor: f64) {
    simd::vectorised(
        #[inline(always)]
        || {
            for (a, b) in a.iter_mut().zip(b) {
                (*a, *b) = (*a + factor * *b, *b + factor * *a);
            }
        },
    );
}

#[cfg(test)]
mod tests {
    use approx::assert_abs_diff_eq;

    use super::*;

    /// The inverse of ρ^|i − j| has three diagonals: 1 + ρ² or 1 at the ends, and −ρ, over 1 − ρ².
    #[test]
    fn an_autoregression_has_its_known_inverse() -> Result<()> {
        let column = Vec::from_iter((0..5).map(|lag| 0.5_f64.powi(lag)));
        let inverse = Inverse::new(&column, &Convolver::new(5))?;
        let near = |found: Vec<f64>, expected: &[f64]| {
            let found = Vec::from_iter(found.iter().map(|found| 0.75 * found));
            assert_abs_diff_eq!(found[..], expected, epsilon = 1e-13);
        };
        near(inverse.diagonal(0), &[1.0, 1.25, 1.25, 1.25, 1.0]);
        near(inverse.diagonal(1), &[-0.5; 4]);
        near(inverse.diagonal_sums(), &[5.75, -2.0, 0.0, 0.0, 0.0]);
        near(
            inverse.times(&[0.0, 0.0, 0.0, 2.0, 0.0]),
            &[0.0, 0.0, -1.0, 2.5, -1.0],
        );
        assert_abs_diff_eq!(
            inverse.log_determinant,
            4.0 * 0.75_f64.ln(),
            epsilon = 1e-13
        );
        assert!(Inverse::new(&[1.0, 0.9, 0.0], &Convolver::new(3)).is_err());
        Ok(())
    }
}
