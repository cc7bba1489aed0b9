//! Each loop on every instruction set, against the standard library and plain sums.

use std::f64::consts::{PI, TAU};

use approx::{assert_abs_diff_eq, assert_relative_eq};

use super::dispatch::{Fma, vectorised_with};
use super::elementary::{decay, ln_1p, sin_cos_pi};
use super::elementwise::{add_scaled, multiply, scale};
use super::oscillation::Oscillation;
use super::pairwise::{add_by_left, differences, squared_distances, weighted_squares};
use super::sums::{dot, sum};
use super::testing::on_every_instruction_set;
use crate::numeric::{Block, Pairs};

fn magnitudes() -> impl Iterator<Item = f64> {
    (-30_000..30_000).map(|k| (f64::from(k) * 0.0023).exp())
}

/// Small whole numbers, whose sums and products are exact in any order.
fn integers(count: usize, seed: usize) -> Vec<f64> {
    Vec::from_iter((0..count).map(|k| ((k + seed) * (k + 3) % 17) as f64 - 8.0))
}

/// `function` of each input, in a vectorised loop.
fn tabulate(inputs: &[f64], function: impl Fn(Fma, f64) -> f64) -> Vec<f64> {
    let mut values = inputs.to_vec();
    vectorised_with(
        #[inline(always)]
        |fma| {
            for value in &mut values {
                *value = function(fma, *value);
            }
        },
    );
    values
}

#[test]
#[cfg(all(target_arch = "x86_64", not(target_feature = "fma")))]
fn multiply_add_is_fused_only_where_the_instruction_set_has_it() {
    // (1 + ε)(1 − ε) − 1 is −ε² if it is rounded once, and zero if twice.
    let residue = |fma: Fma, e: f64| fma.mul_add(1.0 + e, 1.0 - e, -1.0);
    assert_eq!(residue(Fma::BASELINE, f64::EPSILON), 0.0);
    on_every_instruction_set(&|| {
        let is_scalar = matches!(super::dispatch::instruction_set(), pulp::Arch::Scalar);
        assert_eq!(tabulate(&[f64::EPSILON], residue)[0] == 0.0, is_scalar);
    });
}

#[test]
fn decay_matches_the_standard_library_until_it_is_negligible() {
    let inputs = Vec::from_iter(magnitudes().chain([0.0, 1e300, f64::INFINITY]));
    on_every_instruction_set(&|| {
        for (&x, found) in inputs.iter().zip(tabulate(&inputs, decay)) {
            let expected = if x > 69.0 { 0.0 } else { (-x).exp() };
            assert_relative_eq!(found, expected, epsilon = 0.0, max_relative = 5e-16);
        }
    });
}

#[test]
fn logarithm_matches_the_standard_library() {
    let inputs = Vec::from_iter(magnitudes().chain([0.0, 1e-300, 1e300]));
    on_every_instruction_set(&|| {
        for (x, found) in inputs.iter().zip(tabulate(&inputs, ln_1p)) {
            assert_relative_eq!(found, x.ln_1p(), epsilon = 0.0, max_relative = 1e-15);
        }
    });
}

#[test]
fn sine_and_cosine_match_the_standard_library_up_to_one_sign() {
    let inputs = Vec::from_iter((-3000..3000).map(|k| f64::from(k) / 1024.0));
    on_every_instruction_set(&|| {
        let sines = tabulate(&inputs, |fma, x| sin_cos_pi(fma, x).0);
        let cosines = tabulate(&inputs, |fma, x| sin_cos_pi(fma, x).1);
        for ((x, s), c) in inputs.iter().zip(sines).zip(cosines) {
            let (sine, cosine) = (PI * x).sin_cos();
            assert_abs_diff_eq!(s * s, sine * sine, epsilon = 2e-15);
            assert_abs_diff_eq!(s * c, sine * cosine, epsilon = 2e-15);
        }
    });
}

#[test]
fn sums_and_elementwise_loops_reach_every_element() {
    on_every_instruction_set(&|| {
        for count in 0..70 {
            let a = integers(count, 1);
            let b = integers(count, 2);
            let pairs = || a.iter().zip(&b);
            assert_eq!(sum(&a), a.iter().sum::<f64>());
            assert_eq!(dot(&a, &b), pairs().map(|(a, b)| a * b).sum::<f64>());
            let mut out = a.clone();
            scale(&mut out, 3.0);
            multiply(&mut out, &b);
            add_scaled(&mut out, 0.5, &a);
            assert_eq!(
                out,
                Vec::from_iter(pairs().map(|(a, b)| 3.0 * a * b + 0.5 * a))
            );
        }
    });
}

#[test]
fn loops_over_pairs_match_one_pair_at_a_time() {
    on_every_instruction_set(&|| {
        for (rows, columns) in (1..20).flat_map(|rows| [1, 2, 7].map(|columns| (rows, columns))) {
            let x = integers(rows * columns, 1);
            let z = integers(rows * columns, 5);
            let [left, right] = [&x, &z].map(|values| Block::contiguous(values, rows, columns));
            let scales = integers(columns, 4);
            for pairs in [Pairs::grid(left, right), Pairs::zipped(left, right)] {
                let weights = integers(pairs.count(), 3);
                let mut out = weights.clone();
                let mut squares = vec![0.0; pairs.count()];
                let weighted = weighted_squares(&pairs, &scales, &weights);
                for (c, &scale) in scales.iter().enumerate() {
                    differences(&pairs, c, scale, &mut out);
                    let mut total = 0.0;
                    let mut by_left = vec![0.0; rows];
                    for (k, (i, j)) in pairs.indices().enumerate() {
                        let u = (x[c * rows + i] - z[c * rows + j]) * scale;
                        assert_eq!(out[k], u);
                        squares[k] += u * u;
                        total += weights[k] * u * u;
                        by_left[i] -= 2.0 * weights[k] * u;
                    }
                    assert_eq!(weighted[c], total);
                    add_by_left(&mut by_left, 2.0, &weights, &out);
                    assert_eq!(by_left, vec![0.0; rows]);
                }
                squared_distances(&pairs, &scales, &mut out);
                assert_eq!(out, squares);
            }
        }
    });
}

#[test]
fn oscillations_match_their_closed_forms_at_any_damping() {
    let cycles = Vec::from_iter((0..101).map(|k| f64::from(k) / 50.0));
    let exact = |zeta: f64, tau: f64| {
        let eta = (1.0 - zeta * zeta).abs().sqrt();
        let (c, s) = match zeta {
            1.0 => (1.0, tau),
            ..1.0 => ((eta * tau).cos(), (eta * tau).sin() / eta),
            _ => ((eta * tau).cosh(), (eta * tau).sinh() / eta),
        };
        [c + zeta * s, s].map(|value| value * (-zeta * tau).exp())
    };
    on_every_instruction_set(&|| {
        for zeta in [0.0, 0.3, 1.0, 2.5] {
            let found = Oscillation::new(zeta, &cycles);
            for (k, tau) in cycles.iter().map(|t| TAU * t).enumerate() {
                let [position, fall] = exact(zeta, tau);
                assert_abs_diff_eq!(found.position[k], position, epsilon = 1e-13);
                assert_abs_diff_eq!(found.fall[k], fall, epsilon = 1e-13);
                if zeta > 0.0 {
                    let slope = (exact(zeta + 1e-5, tau)[0] - exact(zeta - 1e-5, tau)[0]) / 2e-5;
                    assert_abs_diff_eq!(found.by_damping[k], slope, epsilon = 1e-7);
                }
            }
        }
    });
}
