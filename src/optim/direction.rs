//! The step that minimises the quasi-Newton model q(d) = gᵀd + ½·dᵀH⁻¹d within a box.
//!
//! With the variables A pinned to faces of the box, the minimum is d = −H(g + λ), where the
//! multipliers λ are zero outside A and put those variables on their faces. That is the model
//! restricted exactly to the free variables, from products with H alone. The set A is found by the
//! primal-dual method of Hintermüller, Ito and Kunisch (2002).

use super::curvature::Curvature;
use super::{Iterate, dot};
use crate::numeric::conjugate_gradients;
use crate::numeric::simd::add_scaled;

/// The guesses at the pinned set for one step. One or two are usual.
const ROUNDS: usize = 10;

/// The multipliers are exact enough once the squared residual has fallen by this factor.
const RESIDUAL: f64 = 1e-16;

/// A step, and the buffers that finding it takes.
pub(super) struct Direction {
    pub(super) step: Vec<f64>,
    /// The least and greatest step allowed in each variable.
    room: Vec<(f64, f64)>,
    /// The step of each pinned variable.
    pins: Vec<Option<f64>>,
    candidate: Vec<f64>,
    /// g + λ.
    force: Vec<f64>,
}

impl Direction {
    pub(super) fn new(variables: usize) -> Self {
        let zeros = || vec![0.0; variables];
        Self {
            step: zeros(),
            room: vec![(0.0, 0.0); variables],
            pins: vec![None; variables],
            candidate: zeros(),
            force: zeros(),
        }
    }

    /// Finds a step that changes no variable by more than `radius`, and returns the gain −q that
    /// the model predicts for it: zero if there is no such step.
    pub(super) fn find(
        &mut self,
        curvature: &mut Curvature,
        at: &Iterate,
        limits: &[(f64, f64)],
        radius: f64,
    ) -> f64 {
        for (i, &(lower, upper)) in limits.iter().enumerate() {
            let x = at.point[i];
            self.room[i] = ((lower - x).max(-radius), (upper - x).min(radius));
            self.pins[i] = at.is_blocked(i, limits[i]).then_some(0.0);
        }
        let mut best = 0.0;
        for _ in 0..ROUNDS {
            self.minimise_on_face(curvature, &at.gradient);
            // The rounds need not improve steadily, so the best feasible part of any is kept.
            let derivative = dot(&at.gradient, &self.candidate);
            let second_derivative = -dot(&self.force, &self.candidate);
            let t = reach(&self.candidate, &self.room).min(1.0);
            let gain = -t * (derivative + 0.5 * t * second_derivative);
            if derivative < 0.0 && gain > best {
                best = gain;
                self.step.fill(0.0);
                add_scaled(&mut self.step, t, &self.candidate);
            }
            if !self.revise_pins(&at.gradient) {
                break;
            }
        }
        best
    }

    /// The greatest multiple of the step that stays in the box.
    pub(super) fn reach(&self) -> f64 {
        reach(&self.step, &self.room).max(1.0)
    }

    /// Solves for λ by conjugate gradients on the pinned block of H. Scaled by H's diagonal, that
    /// block is the identity plus a matrix of rank two for each step remembered.
    fn minimise_on_face(&mut self, curvature: &mut Curvature, gradient: &[f64]) {
        for (i, pin) in self.pins.iter().enumerate() {
            self.force[i] = pin.map_or(gradient[i], |pin| -pin / curvature.diagonal()[i]);
            self.candidate[i] = -self.force[i];
        }
        curvature.apply(&mut self.candidate);

        let pinned = self.pins.iter().flatten().count();
        if pinned == 0 {
            return;
        }
        let most_steps = 2 * pinned.min(curvature.steps() + 1);
        let miss = |(step, pin): (&f64, &Option<f64>)| pin.map_or(0.0, |pin| step - pin);
        let misses = Vec::from_iter(self.candidate.iter().zip(&self.pins).map(miss));
        let diagonal = curvature.diagonal().to_vec();
        let pinned_block = |v: &mut [f64]| {
            curvature.apply(v);
            for (element, pin) in v.iter_mut().zip(&self.pins) {
                *element = pin.map_or(0.0, |_| *element);
            }
        };
        let mut change =
            conjugate_gradients::solve(pinned_block, &diagonal, misses, RESIDUAL, most_steps);
        add_scaled(&mut self.force, 1.0, &change);
        curvature.apply(&mut change);
        add_scaled(&mut self.candidate, -1.0, &change);
        for (step, pin) in self.candidate.iter_mut().zip(&self.pins) {
            *step = pin.unwrap_or(*step);
        }
    }

    /// Pins the variables that left the box and frees those that pull inwards. True if any changed.
    fn revise_pins(&mut self, gradient: &[f64]) -> bool {
        let mut changed = false;
        for (i, pin) in self.pins.iter_mut().enumerate() {
            let (least, greatest) = self.room[i];
            let step = self.candidate[i];
            let derivative = gradient[i] - self.force[i];
            let pulls = (derivative < 0.0 && step < greatest) || (derivative > 0.0 && step > least);
            let revised = match *pin {
                None if step < least => Some(least),
                None if step > greatest => Some(greatest),
                Some(_) if pulls => None,
                unchanged => unchanged,
            };
            changed |= revised != *pin;
            *pin = revised;
        }
        changed
    }
}

fn reach(step: &[f64], room: &[(f64, f64)]) -> f64 {
    let moving = step.iter().zip(room).filter(|(step, _)| **step != 0.0);
    moving
        .map(|(&step, &(least, greatest))| if step < 0.0 { least } else { greatest } / step)
        .fold(f64::INFINITY, f64::min)
}
