//! The Kalman filter over a block of rows, and its adjoint, which is also the smoother (Bryson and
//! Frazier; Durbin and Koopman, section 4.4).
//!
//! The filter carries S, the part of the state's stationary covariance that earlier observations
//! explain. It then needs no process noise, and is the Cholesky factorisation of K row by row.

use super::small::{Matrix, Vector};
use super::stack::Stack;

/// What one side of the data says about the state: from the left S and the mean m, and from the
/// right the curvature N and the slope r of their log likelihood by that mean.
#[derive(Debug, Clone)]
pub(super) struct Message<const D: usize> {
    pub(super) matrix: Matrix<D>,
    /// One for each target column.
    pub(super) vectors: Vec<Vector<D>>,
}

impl<const D: usize> Message<D> {
    /// The message of no data.
    pub(super) fn empty(columns: usize) -> Self {
        Self {
            matrix: Matrix::ZERO,
            vectors: vec![Vector::ZERO; columns],
        }
    }
}

/// Messages end to end.
#[derive(Debug, Clone)]
pub(super) struct Messages<const D: usize> {
    columns: usize,
    matrices: Vec<Matrix<D>>,
    vectors: Vec<Vector<D>>,
}

impl<const D: usize> Messages<D> {
    pub(super) fn empty(count: usize, columns: usize) -> Self {
        Self {
            columns,
            matrices: vec![Matrix::ZERO; count],
            vectors: vec![Vector::ZERO; count * columns],
        }
    }

    #[inline(always)]
    pub(super) fn get(&self, k: usize) -> (&Matrix<D>, &[Vector<D>]) {
        let vectors = &self.vectors[k * self.columns..][..self.columns];
        (&self.matrices[k], vectors)
    }

    pub(super) fn copy(&self, k: usize) -> Message<D> {
        let (&matrix, vectors) = self.get(k);
        let vectors = vectors.to_vec();
        Message { matrix, vectors }
    }

    /// Keeps the message from the right at a row.
    pub(super) fn record(&mut self, row: &Smoothed<D>) {
        self.matrices[row.step] = row.curvature;
        self.vectors[row.step * self.columns + row.column] = row.slope;
    }

    pub(super) fn set(&mut self, k: usize, matrix: &Matrix<D>, vectors: &[Vector<D>]) {
        self.matrices[k] = *matrix;
        self.vectors[k * self.columns..][..self.columns].copy_from_slice(vectors);
    }
}

/// What the filter leaves of a block. Lists for target columns go row by row.
#[derive(Debug)]
pub(super) struct Tape<const D: usize> {
    /// S and m after none, one, two and so on of the rows.
    pub(super) filtered: Messages<D>,
    pub(super) gains: Vec<Vector<D>>,
    /// s, the variance of each observation given those before it.
    pub(super) pivots: Vec<f64>,
    /// e, the error of each observation given those before it.
    pub(super) errors: Vec<f64>,
}

/// One row as the smoother passes it, for one target column.
pub(super) struct Smoothed<const D: usize> {
    pub(super) step: usize,
    pub(super) column: usize,
    /// N and r, from this row and the later ones.
    pub(super) curvature: Matrix<D>,
    pub(super) slope: Vector<D>,
    /// This row's element of K⁻¹y, and of the diagonal of K⁻¹.
    pub(super) alpha: f64,
    pub(super) precision: f64,
}

/// The gradient of the log likelihood by what the filter was given for one block.
pub(super) struct Adjoints<const D: usize> {
    pub(super) transitions: Stack,
    pub(super) noise: Vec<f64>,
    pub(super) g: Vector<D>,
    /// Each column's weight on ln |K|, and so on the terms in d and N.
    pub(super) share: f64,
}

impl<const D: usize> Tape<D> {
    /// Room for blocks of up to `steps` rows.
    pub(super) fn new(steps: usize, columns: usize) -> Self {
        Self {
            filtered: Messages::empty(steps + 1, columns),
            gains: vec![Vector::ZERO; steps],
            pivots: vec![0.0; steps],
            errors: vec![0.0; steps * columns],
        }
    }

    /// Takes the `start` from the left through one row for each `noise`:
    ///
    /// S ← ASAᵀ, u = g − Sh, s = hᵀu + noise, k = u/s, S ← S + kuᵀ,
    /// m ← Am, e = y − hᵀm, m ← m + ke.
    pub(super) fn filter(
        &mut self,
        [h, g]: [Vector<D>; 2],
        (start, means): (&Matrix<D>, &[Vector<D>]),
        transitions: &Stack,
        noise: &[f64],
        targets: &[f64],
    ) {
        let (mut explained, mut mean, q) = (*start, means[0], means.len());
        self.filtered.set(0, start, means);
        let (steps, variance) = (noise.len(), h.dot(g));
        let Messages {
            matrices, vectors, ..
        } = &mut self.filtered;
        let (matrices, vectors, errors) = (
            &mut matrices[1..=steps],
            &mut vectors[q..],
            &mut self.errors[..],
        );
        let (gains, pivots) = (&mut self.gains[..steps], &mut self.pivots[..steps]);
        macro_rules! observe {
            ($mean:ident, $a:expr, $gain:expr, $place:expr) => {
                let error = targets[$place] - $a.transposed_times(h).dot($mean);
                $mean = &$a * $mean + $gain * error;
                (vectors[$place], errors[$place]) = ($mean, error);
            };
        }
        // Each step waits for the last one's S. So s is found by the shortest path from that, and
        // the first column's mean is done in the wait.
        for step in 0..steps {
            let a = transitions.get::<D>(step);
            let seen = a.transposed_times(h);
            let shared = explained.transposed_times(seen);
            let pivot = (variance + noise[step]) - seen.dot(shared);
            let u = g - &a * shared;
            let gain = u * pivot.recip();
            let moved = &(&a * &explained) * &a.transposed();
            explained = moved.plus_outer(gain, u).symmetric();
            (matrices[step], gains[step], pivots[step]) = (explained, gain, pivot);
            observe!(mean, a, gain, step * q);
        }
        for (column, mut mean) in means.iter().copied().enumerate().skip(1) {
            for (step, &gain) in gains.iter().enumerate() {
                let a = transitions.get::<D>(step);
                observe!(mean, a, gain, step * q + column);
            }
        }
    }

    /// Takes `later`, from the right, back through the first `steps` rows, a column at a time:
    ///
    /// α = e/s − kᵀr, r ← r + hα, d = 1/s + kᵀNk, N ← N − h(Nk)ᵀ − (Nk)hᵀ + d·hhᵀ,
    /// then r ← Aᵀr, N ← AᵀNA.
    ///
    /// The gradient by a row's noise is w = ½(α² − d). That by its u, and so by g, is
    /// hw + rα + Nk before the update, and that by A is r(m − SAᵀr)ᵀ + NAS after it.
    pub(super) fn smooth(
        &self,
        h: Vector<D>,
        later: &mut Message<D>,
        (transitions, steps): (&Stack, usize),
        mut visit: Visit<D>,
    ) {
        let (start, q) = (later.matrix, later.vectors.len());
        let (gains, pivots) = (&self.gains[..steps], &self.pivots[..steps]);
        for column in 0..q {
            let (mut curvature, mut slope) = (start, later.vectors[column]);
            for step in (0..steps).rev() {
                let (gain, inverse) = (gains[step], pivots[step].recip());
                let pull = curvature.transposed_times(gain);
                let alpha = self.errors[step * q + column] * inverse - gain.dot(slope);
                let precision = inverse + gain.dot(pull);
                let later_slope = slope;
                slope = slope + h * alpha;
                curvature =
                    (curvature.plus_outer(pull * -1.0, h)).plus_outer(h, h * precision - pull);

                let a = transitions.get::<D>(step);
                let (moved, moved_slope) = (&curvature * &a, a.transposed_times(slope));
                match &mut visit {
                    Visit::Rows(visit) => visit(&Smoothed {
                        step,
                        column,
                        curvature,
                        slope,
                        alpha,
                        precision,
                    }),
                    Visit::Gradient(adjoints) => {
                        let explained = &self.filtered.matrices[step];
                        let mean = self.filtered.vectors[step * q + column];
                        let smoothed = mean - explained.transposed_times(moved_slope);
                        let by_noise = 0.5 * (alpha * alpha - adjoints.share * precision);
                        let by_u = h * by_noise + later_slope * alpha + pull * adjoints.share;
                        let by_a = (&moved * explained)
                            .scaled(adjoints.share)
                            .plus_outer(slope, smoothed);
                        adjoints.transitions.add(step, &by_a);
                        adjoints.noise[step] += by_noise;
                        adjoints.g = adjoints.g + by_u;
                    }
                }
                (curvature, slope) = ((&a.transposed() * &moved).symmetric(), moved_slope);
            }
            (later.matrix, later.vectors[column]) = (curvature, slope);
        }
    }
}

/// What is wanted of the smoother.
pub(super) enum Visit<'a, const D: usize> {
    Rows(&'a mut dyn FnMut(&Smoothed<D>)),
    Gradient(&'a mut Adjoints<D>),
}
