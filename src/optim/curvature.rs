//! The limited-memory BFGS estimate H of the inverse Hessian.

use std::collections::VecDeque;

use super::{Iterate, dot};
use crate::numeric::simd::add_scaled;

/// A step s, the change y in the gradient along it, and ρ = 1/sᵀy.
#[derive(Default)]
struct Pair {
    s: Vec<f64>,
    y: Vec<f64>,
    rho: f64,
}

/// H, as a diagonal matrix updated by the latest few steps.
pub(super) struct Curvature {
    diagonal: Vec<f64>,
    pairs: VecDeque<Pair>,
    memory: usize,
    spare: Pair,
    alphas: Vec<f64>,
}

impl Curvature {
    pub(super) fn new(variables: usize, memory: usize) -> Self {
        Self {
            diagonal: vec![1.0; variables],
            pairs: VecDeque::new(),
            memory,
            spare: Pair::default(),
            alphas: Vec::new(),
        }
    }

    /// The number of steps remembered.
    pub(super) fn steps(&self) -> usize {
        self.pairs.len()
    }

    pub(super) fn diagonal(&self) -> &[f64] {
        &self.diagonal
    }

    /// Forgets every step, leaving H = `scale`·I.
    pub(super) fn reset(&mut self, scale: f64) {
        self.pairs.clear();
        self.diagonal.fill(scale);
    }

    /// Starts from H = Σ s·sᵀ/λ, for orthonormal directions s with second derivatives λ.
    pub(super) fn assume(&mut self, eigenpairs: &[(Vec<f64>, f64)]) {
        if eigenpairs.is_empty() || eigenpairs.len() > self.memory {
            return;
        }
        for (i, d) in self.diagonal.iter_mut().enumerate() {
            *d = eigenpairs
                .iter()
                .map(|(s, eigenvalue)| s[i] * s[i] * eigenvalue)
                .sum::<f64>()
                .recip();
        }
        self.pairs
            .extend(eigenpairs.iter().map(|(s, eigenvalue)| Pair {
                s: s.clone(),
                y: s.iter().map(|s| s * eigenvalue).collect(),
                rho: eigenvalue.recip(),
            }));
    }

    /// Learns from a step, unless the function was not convex along it.
    pub(super) fn update(&mut self, from: &Iterate, to: &Iterate, limits: &[(f64, f64)]) {
        let Pair { s, y, rho } = &mut self.spare;
        s.clear();
        y.clear();
        for (i, &(lower, upper)) in limits.iter().enumerate() {
            let x = to.point[i];
            let change = to.gradient[i] - from.gradient[i];
            // A variable that rests on a bound is no part of the function being searched.
            let rests = x == from.point[i] && (x == lower || x == upper);
            s.push(x - from.point[i]);
            y.push(if rests { 0.0 } else { change });
        }
        let sy = dot(s, y);
        if !(sy.is_normal() && sy > f64::EPSILON * dot(s, &from.gradient).abs()) {
            return;
        }
        *rho = sy.recip();
        self.update_diagonal(sy);
        let oldest = self.pairs.len() == self.memory;
        let spare = oldest.then(|| self.pairs.pop_front()).flatten();
        let newest = std::mem::replace(&mut self.spare, spare.unwrap_or_default());
        self.pairs.push_back(newest);
    }

    /// Scales D so that yᵀDy = sᵀy, then takes the diagonal of the BFGS update of D⁻¹ (Gilbert and
    /// Lemaréchal 1989, eq. 4.9). Flat variables thus get long steps beside steep ones.
    fn update_diagonal(&mut self, sy: f64) {
        let Pair { s, y, .. } = &self.spare;
        let d = &mut self.diagonal;
        let scale = sy / (0..d.len()).map(|i| y[i] * d[i] * y[i]).sum::<f64>();
        let sbs: f64 = (0..d.len()).map(|i| s[i] / d[i] * s[i]).sum();
        for (i, d) in d.iter_mut().enumerate() {
            let kept = (1.0 - s[i] / *d * s[i] / sbs).max(0.0);
            let updated = (kept / (scale * *d) + y[i] / sy * y[i]).recip();
            if updated.is_normal() {
                *d = updated;
            }
        }
    }

    /// v → Hv, by the two-loop recursion (Nocedal and Wright 2006, algorithm 7.4).
    pub(super) fn apply(&mut self, v: &mut [f64]) {
        self.alphas.clear();
        for Pair { s, y, rho } in self.pairs.iter().rev() {
            let alpha = rho * dot(s, v);
            add_scaled(v, -alpha, y);
            self.alphas.push(alpha);
        }
        v.iter_mut().zip(&self.diagonal).for_each(|(v, d)| *v *= d);
        for (Pair { s, y, rho }, alpha) in self.pairs.iter().zip(self.alphas.iter().rev()) {
            add_scaled(v, alpha - rho * dot(y, v), s);
        }
    }
}
