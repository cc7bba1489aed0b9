//! Preconditioned conjugate gradients, for Ax = b with a positive definite A (Nocedal and Wright
//! 2006, algorithm 5.3).

use super::simd;

/// x, after at most so many steps. `multiply` applies A in place, and the `diagonal` preconditions it.
/// It stops once the squared residual has fallen by the factor `tolerance`, or is not finite.
pub(crate) fn solve(
    mut multiply: impl FnMut(&mut [f64]),
    diagonal: &[f64],
    b: Vec<f64>,
    tolerance: f64,
    most_steps: usize,
) -> Vec<f64> {
    let mut x = vec![0.0; b.len()];
    let mut direction = x.clone();
    let mut residual = b;
    let mut first = None;
    let mut last = f64::INFINITY;
    for _ in 0..most_steps {
        let preconditioned = Vec::from_iter(residual.iter().zip(diagonal).map(|(r, d)| r / d));
        let size = simd::dot(&residual, &preconditioned);
        if !size.is_finite() || size <= tolerance * *first.get_or_insert(size) {
            break;
        }
        simd::scale(&mut direction, size / last);
        simd::add_scaled(&mut direction, 1.0, &preconditioned);
        last = size;

        let mut product = direction.clone();
        multiply(&mut product);
        let length = simd::dot(&residual, &direction) / simd::dot(&direction, &product);
        if length.is_finite() {
            simd::add_scaled(&mut x, length, &direction);
            simd::add_scaled(&mut residual, -length, &product);
        }
    }
    x
}

#[cfg(test)]
mod tests {
    use approx::assert_abs_diff_eq;

    use super::*;

    /// Minus the second difference, with zeros beyond both ends.
    fn laplacian(v: &mut [f64]) {
        let padded = [&[0.0], &v[..], &[0.0]].concat();
        for (v, w) in v.iter_mut().zip(padded.windows(3)) {
            *v = 2.0 * w[1] - w[0] - w[2];
        }
    }

    #[test]
    fn a_system_is_solved_in_as_many_steps_as_it_has_rows() {
        let found = solve(laplacian, &[2.0; 9], vec![2.0; 9], 1e-20, 9);
        let parabola = Vec::from_iter((1..10).map(|i| f64::from(i * (10 - i))));
        assert_abs_diff_eq!(found[..], parabola[..], epsilon = 1e-10);
    }

    #[test]
    fn a_target_that_is_zero_or_not_finite_gives_zero() {
        for b in [0.0, f64::NAN] {
            assert_eq!(solve(laplacian, &[2.0], vec![b], 1e-20, 2), [0.0]);
        }
    }
}
