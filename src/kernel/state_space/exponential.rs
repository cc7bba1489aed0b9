//! A = exp(τG) for one matrix G and many times τ.

use std::f64::consts::TAU;

use ndarray::Array2;

use crate::numeric::linalg;
use crate::numeric::simd::{self, Oscillation, decay};
use crate::numeric::slices::largest;
use crate::numeric::stack::Stack;

/// Past this τ a decaying state has forgotten everything, and powers of τ are still finite.
const FORGOTTEN: f64 = 1e3;

/// Past this τ no phase is left in an `f64`, and further squarings would only amplify rounding.
const LONGEST: f64 = 1e15;

/// The terms of Taylor's series that give every digit where ‖τG‖ ≤ ½.
const TERMS: usize = 14;

/// The matrices Nᵏ/k! for k < d, if N = G + I is nilpotent, as it is for a Matérn kernel.
pub(super) fn nilpotent_series(g: &Array2<f64>) -> Option<Vec<Array2<f64>>> {
    const ROUNDING: f64 = 1e-14;
    let mut term = Array2::eye(g.nrows());
    let nilpotent = g + &term;
    let mut series = Vec::new();
    for k in 1..=g.nrows() {
        let next = linalg::product(term.view(), nilpotent.view()) / k as f64;
        series.push(std::mem::replace(&mut term, next));
    }
    term.iter()
        .all(|entry| entry.abs() < ROUNDING)
        .then_some(series)
}

/// A = e^(−τ)·Σ τᵏNᵏ/k!, from the [`nilpotent_series`]. It shortens `times` past all memory.
pub(super) fn decaying(series: &[Array2<f64>], times: &mut [f64]) -> Stack {
    let mut weights = times.to_vec();
    simd::vectorised_with(
        #[inline(always)]
        |fma| {
            for (time, weight) in times.iter_mut().zip(&mut weights) {
                *time = time.min(FORGOTTEN);
                *weight = decay(fma, *time);
            }
        },
    );
    let mut matrix = Stack::zeros(series.len(), times.len());
    for (k, term) in series.iter().enumerate() {
        if k > 0 {
            simd::multiply(&mut weights, times);
        }
        matrix.add_multiples(term, &weights);
    }
    matrix
}

/// A = cos τ·I + sin τ·G, where G² = −I. It shortens `times` past all phase.
pub(super) fn turning(g: &Array2<f64>, times: &mut [f64]) -> Stack {
    simd::scale(times, TAU.recip());
    let oscillation = Oscillation::new(0.0, times);
    times.copy_from_slice(&oscillation.time);
    let mut matrix = Stack::zeros(g.nrows(), times.len());
    matrix.add_multiples(&Array2::eye(g.nrows()), &oscillation.position);
    matrix.add_multiples(g, &oscillation.fall);
    matrix
}

/// A for any G with ‖G‖ ≤ `norm`, and its derivative as G moves in each of the `directions`. It
/// shortens `times` past all phase.
///
/// This is scaling and squaring, on E = A − I so that a short time keeps its digits among long
/// ones: E ← 2E + E², and E′ ← 2E′ + E′E + EE′.
pub(super) fn general(
    g: &Array2<f64>,
    norm: f64,
    directions: &[&Array2<f64>],
    times: &mut [f64],
) -> (Stack, Vec<Stack>) {
    times.iter_mut().for_each(|time| *time = time.min(LONGEST));
    let squarings = (2.0 * norm * largest(&*times)).log2().ceil().max(0.0);
    let mut short = times.to_vec();
    simd::scale(&mut short, (-squarings).exp2());
    let (mut excess, mut derivatives) = taylor(g, directions, &short);
    let doubled = |stack: &Stack| stack.clone().plus(1.0, stack);
    for _ in 0..squarings as usize {
        for derivative in &mut derivatives {
            *derivative = doubled(derivative)
                .plus_product(derivative, &excess)
                .plus_product(&excess, derivative);
        }
        excess = doubled(&excess).plus_product(&excess, &excess);
    }
    let identity = Stack::identity(g.nrows(), times.len());
    (excess.plus(1.0, &identity), derivatives)
}

/// E = Σ τᵏGᵏ/k! over k ≥ 1, and its derivatives.
fn taylor(g: &Array2<f64>, directions: &[&Array2<f64>], times: &[f64]) -> (Stack, Vec<Stack>) {
    let times_g = |matrix: &Array2<f64>| linalg::product(matrix.view(), g.view());
    let mut excess = Stack::zeros(g.nrows(), times.len());
    let mut derivatives = vec![excess.clone(); directions.len()];
    let mut powers = vec![1.0; times.len()];
    let mut term = Array2::eye(g.nrows());
    let mut changes = vec![Array2::zeros(g.dim()); directions.len()];
    for k in 1..=TERMS {
        simd::multiply(&mut powers, times);
        for (j, direction) in directions.iter().enumerate() {
            let moved = linalg::product(term.view(), direction.view());
            changes[j] = (times_g(&changes[j]) + moved) / k as f64;
            derivatives[j].add_multiples(&changes[j], &powers);
        }
        term = times_g(&term) / k as f64;
        excess.add_multiples(&term, &powers);
    }
    (excess, derivatives)
}
