//! Newton's method for the maximum of Ψ = ln p(y | offsets + f) − ½·fᵀK⁻¹f (Rasmussen and Williams,
//! algorithm 3.1).
//!
//! It moves a = K⁻¹f and f together, so K may be singular. The only matrix factorised is
//! B = I + W½KW½, and a step is δa = (I + WK)⁻¹(∇ − a) = W½B⁻¹W⁻½(∇ − a). That form subtracts
//! nothing, so it is accurate for large counts and for confident classes alike.

use std::sync::Arc;

use ndarray::{Axis, aview_mut1};

use crate::error::{Error, Result, check_finite};
use crate::likelihood::{Link, Slopes};
use crate::linalg::Lower;
use crate::observations::Observations;
use crate::simd;
use crate::slices::largest;

/// The mode is found when no latent value would move further than this.
const TOLERANCE: f64 = 1e-11;

/// Steps under this size that no longer shrink are rounding.
const ROUNDING: f64 = 1e-6;

/// The steps of O(n²) that one factor of B serves for. Together they cost about as much as it does.
const STEPS_PER_FACTOR: usize = 14;

/// W changes by at most a factor exp(|δf|), which is under 2 within this step. So a Newton step
/// this short is sure to raise Ψ.
const SAFE_STEP: f64 = 0.5;

/// Keeps W⁻½ finite, and is lost in the rounding of B.
const LEAST_CURVATURE: f64 = 1e-30;

const MOST_FACTORISATIONS: usize = 200;

#[derive(Debug)]
pub(super) struct Mode {
    /// The latent values less the offsets.
    pub(super) f: Vec<f64>,
    /// K⁻¹f.
    pub(super) a: Vec<f64>,
    /// Ψ − ½·ln |B| (3.32).
    pub(super) log_likelihood: f64,
}

/// A value of f with its a, or a change in both.
struct Latent {
    f: Vec<f64>,
    a: Vec<f64>,
}

impl Latent {
    fn moved(&self, length: f64, step: &Self) -> Self {
        let (mut f, mut a) = (self.f.clone(), self.a.clone());
        simd::add_scaled(&mut f, length, &step.f);
        simd::add_scaled(&mut a, length, &step.a);
        Self { f, a }
    }
}

#[derive(Debug)]
pub(super) struct Newton {
    link: &'static dyn Link,
    y: Arc<Observations>,
    /// The baseline of the mean, plus the logarithm of any exposure.
    pub(super) offsets: Vec<f64>,
    /// K, which the caller fills.
    pub(super) covariance: Lower,
    /// The Cholesky factor of B. After [`Self::solve`], it and `roots` are those at the mode.
    pub(super) factor: Lower,
    /// W½.
    pub(super) roots: Vec<f64>,
    /// The last mode, which is usually near the next.
    previous: Option<Vec<f64>>,
}

impl Newton {
    pub(super) fn new(link: &'static dyn Link, y: Arc<Observations>, offsets: Vec<f64>) -> Self {
        Self {
            link,
            y,
            offsets,
            covariance: Lower::zeros(0),
            factor: Lower::zeros(0),
            roots: Vec::new(),
            previous: None,
        }
    }

    /// Frees the two matrices.
    pub(super) fn release(&mut self) {
        (self.covariance, self.factor) = (Lower::zeros(0), Lower::zeros(0));
    }

    /// Ψ is concave, so the start changes only the time taken.
    pub(super) fn solve(&mut self) -> Result<Mode> {
        let warm = self.previous.take().and_then(|f| self.climb(&f).ok());
        let mode = warm.map_or_else(|| self.climb(&self.guess()), Ok)?;
        self.previous = Some(mode.f.clone());
        Ok(mode)
    }

    /// ln p(y | offsets + f).
    pub(super) fn log_density(&self, f: &[f64]) -> f64 {
        self.rows(f).map(|(y, g)| self.link.log_density(y, g)).sum()
    }

    pub(super) fn derivatives(&self, f: &[f64]) -> impl Iterator<Item = Slopes> {
        self.rows(f).map(|(y, g)| self.link.derivatives(y, g))
    }

    fn rows(&self, f: &[f64]) -> impl Iterator<Item = (f64, f64)> {
        let rows = self.y.values.iter().zip(&self.offsets).zip(f);
        rows.map(|((&y, offset), f)| (y, offset + f))
    }

    fn psi(&self, latent: &Latent) -> f64 {
        self.log_density(&latent.f) - 0.5 * simd::dot(&latent.a, &latent.f)
    }

    /// An f from each row alone.
    fn guess(&self) -> Vec<f64> {
        let row = |(&y, offset): (&f64, &f64)| self.link.guess(y) - offset;
        self.y.values.iter().zip(&self.offsets).map(row).collect()
    }

    fn climb(&mut self, guess: &[f64]) -> Result<Mode> {
        let mut latent = self.start(guess)?;
        let mut last_size = f64::INFINITY;
        for _ in 0..MOST_FACTORISATIONS {
            latent = self.conjugate_steps(latent);
            self.factorise(&latent.f)?;
            let step = self.respond(self.ascent(&latent).0.into_iter());
            check_finite("a step towards the latent mode", &step.f)?;
            let size = largest(&step.f);
            if size <= TOLERANCE || (0.5 * last_size..ROUNDING).contains(&size) {
                let log_likelihood = self.psi(&latent) - 0.5 * self.factor.log_determinant();
                check_finite("the log marginal likelihood", [&log_likelihood])?;
                let Latent { f, a } = latent;
                return Ok(Mode {
                    f,
                    a,
                    log_likelihood,
                });
            }
            (latent, last_size) = (self.advance(&latent, &step, 1.0), size);
        }
        // Steps fail to shrink where rounding has swamped B.
        Err(Error::NotPositiveDefinite)
    }

    /// Conjugate gradients (Polak and Ribière), with the factor of an earlier B as preconditioner
    /// and a Newton step along each direction.
    fn conjugate_steps(&self, mut latent: Latent) -> Latent {
        let mut last: Option<(Latent, Vec<f64>, f64)> = None;
        for _ in 0..STEPS_PER_FACTOR {
            let (ascent, mut curvature) = self.ascent(&latent);
            let mut direction = self.respond(ascent.iter().copied());
            let norm = simd::dot(&ascent, &direction.f);
            if let Some((last_direction, last_ascent, last_norm)) = &last {
                let share = (norm - simd::dot(last_ascent, &direction.f)) / last_norm;
                direction = direction.moved(share.max(0.0), last_direction);
            }
            // (K⁻¹ + W)·δf.
            simd::multiply(&mut curvature, &direction.f);
            simd::add_scaled(&mut curvature, 1.0, &direction.a);
            let length = simd::dot(&ascent, &direction.f) / simd::dot(&curvature, &direction.f);
            if !length.is_normal() {
                break;
            }
            latent = self.advance(&latent, &direction, length);
            if length.abs() * largest(&direction.f) <= TOLERANCE {
                break;
            }
            last = Some((direction, ascent, norm));
        }
        latent
    }

    /// The Newton step from an f whose a is unknown, a = (I + WK)⁻¹(Wf + ∇) (3.18), unless zero is
    /// better.
    fn start(&mut self, guess: &[f64]) -> Result<Latent> {
        self.factorise(guess)?;
        let rows = self.derivatives(guess).zip(guess).zip(&self.roots);
        let first = self.respond(rows.map(|((row, f), root)| root * root * f + row.slope));
        let zero = Latent {
            f: vec![0.0; guess.len()],
            a: vec![0.0; guess.len()],
        };
        let is_better = self.psi(&first) >= self.psi(&zero);
        Ok(if is_better { first } else { zero })
    }

    /// ∇ − a, which is the gradient of Ψ by f, and W.
    fn ascent(&self, latent: &Latent) -> (Vec<f64>, Vec<f64>) {
        let rows = self.derivatives(&latent.f).zip(&latent.a);
        rows.map(|(row, a)| (row.slope - a, row.curvature)).unzip()
    }

    /// Halves `length` until the step raises Ψ.
    fn advance(&self, latent: &Latent, step: &Latent, mut length: f64) -> Latent {
        let size = largest(&step.f);
        let rises = |length: f64| self.psi(&latent.moved(length, step)) > self.psi(latent);
        while length.abs() * size > SAFE_STEP && !rises(length) {
            length *= 0.5;
        }
        latent.moved(length, step)
    }

    /// a = (I + WK)⁻¹·force, and f = Ka.
    fn respond(&self, force: impl Iterator<Item = f64>) -> Latent {
        let mut a: Vec<f64> = force.zip(&self.roots).map(|(b, root)| b / root).collect();
        let mut column = aview_mut1(&mut a).insert_axis(Axis(1));
        self.factor.solve(column.view_mut());
        self.factor.solve_transposed(column);
        simd::multiply(&mut a, &self.roots);
        let f = self.covariance.symmetric_product(&a);
        Latent { f, a }
    }

    /// B = I + W½KW½ = LLᵀ, with W at `f`.
    fn factorise(&mut self, f: &[f64]) -> Result<()> {
        let root = |row: Slopes| row.curvature.max(LEAST_CURVATURE).sqrt();
        self.roots = self.derivatives(f).map(root).collect();
        if self.factor.size() != f.len() {
            self.factor = Lower::zeros(f.len());
        }
        for (j, root) in self.roots.iter().enumerate() {
            let column = &mut self.factor.column_mut(j)[j..];
            let below = self.covariance.column(j)[j..].iter().zip(&self.roots[j..]);
            for (b, (k, other)) in column.iter_mut().zip(below) {
                *b = root * k * other;
            }
            column[0] += 1.0;
        }
        self.factor.cholesky()
    }
}
