//! The covariances of a single factor's state, which a product of several moving factors needs.

use crate::kernel::{Dynamics, Spans, Transition};
use crate::numeric::simd;
use crate::numeric::stack::Stack;

/// [`Dynamics::transition`], with P and Q.
pub(super) fn with_moments(
    dynamics: &dyn Dynamics,
    spans: &Spans,
    with_derivatives: bool,
) -> Transition {
    let mut own = dynamics.transition(spans, with_derivatives);
    if dynamics.is_stationary() {
        add_stationary_moments(&mut own, spans);
        return own;
    }
    // P is what a drifting state gains over an endless span.
    let whole = dynamics.transition(&Spans::endless(spans.ends.clone()), with_derivatives);
    own.motion.prior = whole.motion.gained;
    for ((_, derivative), (_, of_whole)) in own.derivatives.iter_mut().zip(whole.derivatives) {
        derivative.prior = of_whole.gained;
    }
    own
}

/// P = I and Q = I − AAᵀ, but nothing is kept over an endless span.
fn add_stationary_moments(transition: &mut Transition, spans: &Spans) {
    let a = &transition.motion.matrix;
    let mut kept = a.clone();
    let is_finite = Vec::from_iter(spans.starts.iter().map(|t| f64::from(t.is_finite())));
    for (i, j) in a.places() {
        simd::multiply(kept.entry_mut(i, j), &is_finite);
    }
    let zeros = Stack::zeros(a.size, a.steps);
    for (_, derivative) in &mut transition.derivatives {
        let half = less_outer(zeros.clone(), &kept, &derivative.matrix);
        derivative.gained = Some(less_outer(half, &derivative.matrix, &kept));
        derivative.prior = Some(zeros.clone());
    }
    let identity = Stack::identity(a.size, a.steps);
    transition.motion.gained = Some(less_outer(identity.clone(), &kept, a));
    transition.motion.prior = Some(identity);
}

/// from − left·rightᵀ.
fn less_outer(mut from: Stack, left: &Stack, right: &Stack) -> Stack {
    for (i, j) in from.places() {
        for k in 0..from.size {
            simd::add_by_left(
                from.entry_mut(i, j),
                -1.0,
                left.entry(i, k),
                right.entry(j, k),
            );
        }
    }
    from
}
