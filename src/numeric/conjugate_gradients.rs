//! Preconditioned conjugate gradients, for Ax = b with a positive definite A (Nocedal and Wright
//! 2006, algorithm 5.3).

use super::simd;

/// A, and a preconditioner P that is near it.
pub(crate) trait System {
    /// A times each of some `vectors`, which may share the cost of forming A.
    fn multiply(&mut self, vectors: &[Vec<f64>]) -> Vec<Vec<f64>>;

    /// P⁻¹v.
    fn precondition(&mut self, v: &[f64]) -> Vec<f64>;

    /// vᵀP⁻¹v. For a residual, it is about the square of the error in x, as A measures it.
    fn size(&mut self, v: &[f64]) -> f64 {
        simd::dot(v, &self.precondition(v))
    }
}

/// The way to the solution for one b.
#[derive(Debug)]
pub(crate) struct Iterate {
    /// x.
    pub(crate) solution: Vec<f64>,
    /// b − Ax.
    pub(crate) residual: Vec<f64>,
    /// The [`System::size`] of a residual that is small enough.
    pub(crate) tolerance: f64,
}

impl Iterate {
    /// At x = 0.
    pub(crate) fn new(b: Vec<f64>, tolerance: f64) -> Self {
        Self {
            solution: vec![0.0; b.len()],
            residual: b,
            tolerance,
        }
    }

    /// Moves to the best point along a `direction`, given its `product` with A. It stays where it
    /// is if the direction is zero.
    pub(crate) fn step(&mut self, direction: &[f64], product: &[f64]) {
        let length = simd::dot(&self.residual, direction) / simd::dot(direction, product);
        if length.is_finite() {
            simd::add_scaled(&mut self.solution, length, direction);
            simd::add_scaled(&mut self.residual, -length, product);
        }
    }
}

/// Steps all the `iterates` together until each is within its tolerance, and says whether that
/// took at most so many steps. A residual that is not finite ends the search.
pub(crate) fn solve(system: &mut impl System, iterates: &mut [Iterate], most_steps: usize) -> bool {
    let mut directions = Vec::from_iter(iterates.iter().map(|own| vec![0.0; own.residual.len()]));
    let mut sizes = vec![f64::INFINITY; iterates.len()];
    for _ in 0..most_steps {
        let mut has_converged = true;
        for ((iterate, direction), last) in iterates.iter().zip(&mut directions).zip(&mut sizes) {
            let preconditioned = system.precondition(&iterate.residual);
            let size = simd::dot(&iterate.residual, &preconditioned);
            if !size.is_finite() {
                return false;
            }
            has_converged &= size <= iterate.tolerance;
            simd::scale(direction, size / *last);
            simd::add_scaled(direction, 1.0, &preconditioned);
            *last = size.max(f64::MIN_POSITIVE);
        }
        if has_converged {
            return true;
        }
        let products = system.multiply(&directions);
        for ((iterate, direction), product) in iterates.iter_mut().zip(&directions).zip(products) {
            iterate.step(direction, &product);
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use approx::assert_abs_diff_eq;

    use super::*;

    /// Minus the second difference, with zeros beyond both ends.
    struct Laplacian;

    impl System for Laplacian {
        fn multiply(&mut self, vectors: &[Vec<f64>]) -> Vec<Vec<f64>> {
            let product = |v: &Vec<f64>| {
                let padded = [&[0.0], &v[..], &[0.0]].concat();
                padded
                    .windows(3)
                    .map(|w| 2.0 * w[1] - w[0] - w[2])
                    .collect()
            };
            vectors.iter().map(product).collect()
        }

        fn precondition(&mut self, v: &[f64]) -> Vec<f64> {
            v.iter().map(|v| v / 2.0).collect()
        }
    }

    #[test]
    fn a_system_is_solved_in_as_many_steps_as_it_has_rows_beside_a_zero_column() {
        let mut iterates = [
            Iterate::new(vec![2.0; 9], 1e-20),
            Iterate::new(vec![0.0; 9], 0.0),
        ];
        assert!(solve(&mut Laplacian, &mut iterates, 9));
        let parabola = Vec::from_iter((1..10).map(|i| f64::from(i * (10 - i))));
        assert_abs_diff_eq!(iterates[0].solution[..], parabola[..], epsilon = 1e-10);
        assert_eq!(iterates[1].solution, [0.0; 9]);
    }

    #[test]
    fn too_few_steps_and_a_target_that_is_not_finite_are_reported() {
        assert!(!solve(
            &mut Laplacian,
            &mut [Iterate::new(vec![2.0; 9], 1e-20)],
            2
        ));
        assert!(!solve(
            &mut Laplacian,
            &mut [Iterate::new(vec![f64::NAN], 1.0)],
            2
        ));
    }
}
