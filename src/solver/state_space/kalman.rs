//! The Kalman filter over a block of sites, and its adjoint, which is also the smoother (Bryson and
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

    pub(super) fn set(&mut self, k: usize, matrix: &Matrix<D>, vectors: &[Vector<D>]) {
        self.matrices[k] = *matrix;
        self.vectors[k * self.columns..][..self.columns].copy_from_slice(vectors);
    }
}

/// What the filter leaves of a block. Lists for target columns go site by site.
#[derive(Debug)]
pub(super) struct Tape<const D: usize> {
    /// S and m after none, one, two and so on of the sites.
    pub(super) filtered: Messages<D>,
    pub(super) gains: Vec<Vector<D>>,
    /// s, the variance of each observation given those before it.
    pub(super) pivots: Vec<f64>,
    /// e, the error of each observation given those before it.
    pub(super) errors: Vec<f64>,
}

/// One site as the smoother passes it.
pub(super) struct Smoothed<'a, const D: usize> {
    pub(super) step: usize,
    /// N and r, from this site and the later ones.
    pub(super) curvature: &'a Matrix<D>,
    pub(super) slopes: &'a [Vector<D>],
    /// This site's row of K⁻¹Y, and its element of the diagonal of K⁻¹.
    pub(super) alphas: &'a [f64],
    pub(super) precision: f64,
}

/// The gradient of the log likelihood by what the filter was given for one block.
pub(super) struct Adjoints<const D: usize> {
    pub(super) transitions: Stack,
    pub(super) noise: Vec<f64>,
    pub(super) g: Vector<D>,
}

impl<const D: usize> Tape<D> {
    /// Room for blocks of up to `steps` sites.
    pub(super) fn new(steps: usize, columns: usize) -> Self {
        Self {
            filtered: Messages::empty(steps + 1, columns),
            gains: vec![Vector::ZERO; steps],
            pivots: vec![0.0; steps],
            errors: vec![0.0; steps * columns],
        }
    }

    /// Takes the `start` from the left through one site for each `noise`:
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
        let (mut explained, q) = (*start, means.len());
        self.filtered.set(0, start, means);
        let (matrices, means) = (
            &mut self.filtered.matrices[1..],
            &mut self.filtered.vectors[..],
        );
        let (gains, pivots, errors) = (
            &mut self.gains[..],
            &mut self.pivots[..],
            &mut self.errors[..],
        );
        for (step, noise) in noise.iter().enumerate() {
            let a = transitions.get::<D>(step);
            explained = (&(&a * &explained) * &a.transposed()).symmetric();
            let u = g - explained.transposed_times(h);
            let pivot = h.dot(u) + noise;
            let gain = u * pivot.recip();
            explained = explained.plus_outer(gain, u).symmetric();
            (matrices[step], gains[step], pivots[step]) = (explained, gain, pivot);
            for place in step * q..(step + 1) * q {
                let mean = &a * means[place];
                let error = targets[place] - h.dot(mean);
                (means[place + q], errors[place]) = (mean + gain * error, error);
            }
        }
    }

    /// Takes `later`, from the right, back through the first `steps` sites, and shows each to
    /// `visit`:
    ///
    /// α = e/s − kᵀr, r ← r + hα, d = 1/s + kᵀNk, N ← N − h(Nk)ᵀ − (Nk)hᵀ + d·hhᵀ,
    /// then r ← Aᵀr, N ← AᵀNA.
    ///
    /// With q columns, the gradient by a site's noise is w = ½·Σ(α² − d), and by its u it is
    /// hw + Σ(rα + Nk) before the update. After it, that by A is Σ(r(m − SAᵀr)ᵀ + NAS).
    pub(super) fn smooth(
        &self,
        h: Vector<D>,
        later: &mut Message<D>,
        (transitions, steps): (&Stack, usize),
        mut visit: Visit<D>,
    ) {
        let (mut curvature, slopes) = (later.matrix, &mut later.vectors[..]);
        let (q, count) = (slopes.len(), slopes.len() as f64);
        let mut alphas = vec![0.0; q];
        for step in (0..steps).rev() {
            let (gain, inverse) = (self.gains[step], self.pivots[step].recip());
            let pull = curvature.transposed_times(gain);
            let precision = inverse + gain.dot(pull);
            curvature = (curvature.plus_outer(pull * -1.0, h)).plus_outer(h, h * precision - pull);

            let (mut by_noise, mut by_u) = (-0.5 * count * precision, pull * count);
            for (c, slope) in slopes.iter_mut().enumerate() {
                let alpha = self.errors[step * q + c] * inverse - gain.dot(*slope);
                (by_noise, by_u) = (by_noise + 0.5 * alpha * alpha, by_u + *slope * alpha);
                (*slope, alphas[c]) = (*slope + h * alpha, alpha);
            }

            let a = transitions.get::<D>(step);
            let moved = &curvature * &a;
            match &mut visit {
                Visit::Sites(visit) => visit(Smoothed {
                    step,
                    curvature: &{ curvature },
                    slopes,
                    alphas: &alphas,
                    precision,
                }),
                Visit::Gradient(adjoints) => {
                    let (explained, means) = self.filtered.get(step);
                    let product = &moved * explained;
                    let mut by_a = Matrix::from_fn(|i, j| count * product.0[i][j]);
                    for (&r, &mean) in slopes.iter().zip(means) {
                        let smoothed = mean - explained.transposed_times(a.transposed_times(r));
                        by_a = by_a.plus_outer(r, smoothed);
                    }
                    adjoints.transitions.set(step, &by_a);
                    adjoints.noise[step] = by_noise;
                    adjoints.g = adjoints.g + (by_u + h * by_noise);
                }
            }
            curvature = (&a.transposed() * &moved).symmetric();
            for slope in slopes.iter_mut() {
                *slope = a.transposed_times(*slope);
            }
        }
        later.matrix = curvature;
    }
}

/// What is wanted of the smoother.
pub(super) enum Visit<'a, const D: usize> {
    Sites(&'a mut dyn FnMut(Smoothed<D>)),
    Gradient(&'a mut Adjoints<D>),
}
