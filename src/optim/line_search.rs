//! A search along one direction for a step that meets the Wolfe conditions (Nocedal and Wright
//! 2006, §3.1), which gives up quickly on a function whose values are rounding noise.

use super::direction::Direction;
use super::{Iterate, Problem, dot};
use crate::error::Result;

/// The share of the gain promised by the first derivative that a step must deliver.
const SUFFICIENT: f64 = 1e-4;

/// A step is too short while the derivative keeps this share of its first value.
const STEEP: f64 = 0.9;

/// The factor by which a step grows when too short, and shrinks when the function fails.
const STRIDE: f64 = 4.0;

const TRIALS: usize = 40;

/// How a line search ended.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Landing {
    /// At a better point.
    Clear,
    /// At a better point, short of one where the function failed.
    Obstructed,
    /// Without a gain that can be trusted.
    Stuck,
}

/// The function's change, and its derivative, at a multiple t of the direction.
#[derive(Clone, Copy)]
struct Probe {
    t: f64,
    rise: f64,
    derivative: f64,
}

impl Probe {
    /// Whether the derivative here is the `first` derivative, to within the share `margin`.
    fn is_parallel(&self, first: f64, margin: f64) -> bool {
        (self.derivative / first - 1.0).abs() <= margin
    }

    /// Whether the derivatives describe a nearly straight line that the values do not follow.
    fn is_noise(&self, first: f64) -> bool {
        let expected = 0.5 * self.t * (first + self.derivative);
        self.is_parallel(first, 0.5) && (self.rise / expected - 1.0).abs() > 0.9
    }

    /// The next t after this one proved too long: the minimum of the cubic through both ends, drawn
    /// towards that of the quadratic without the far derivative (Moré and Thuente 1994, case 1).
    fn shorten(&self, first: f64) -> f64 {
        let chord = self.rise / self.t;
        let quadratic = 0.5 * first / (first - chord);
        let d1 = first + self.derivative - 3.0 * chord;
        let d2 = (d1 * d1 - first * self.derivative).sqrt();
        let cubic = 1.0 - (self.derivative + d2 - d1) / (self.derivative - first + 2.0 * d2);
        let share = cubic.min(0.5 * (cubic + quadratic));
        // Where the two agree the function is a parabola, and any cut can be trusted.
        let trusted = share > 0.01 || (cubic / quadratic - 1.0).abs() < 0.1;
        self.t * if trusted { share.min(0.5) } else { 0.01 }
    }
}

/// Leaves a better point than `from` in `to`, unless stuck. `trial` is scratch, and the search
/// gives up on steps that promise a gain under `negligible`.
pub(super) fn search(
    problem: &mut Problem<'_>,
    from: &Iterate,
    direction: &Direction,
    negligible: f64,
    to: &mut Iterate,
    trial: &mut Iterate,
) -> Result<Landing> {
    let step = &direction.step;
    let reach = direction.reach();
    let first = dot(&from.gradient, step);
    let negligible = negligible.max(f64::EPSILON * from.value.abs());
    let mut t = 1.0_f64;
    let mut shortened = false;
    let mut obstructed = false;
    let mut noisy = 0;
    to.value = f64::INFINITY;

    for _ in 0..TRIALS {
        let defined = trial.advance(problem, from, t, step)?;
        obstructed |= !defined;
        let probe = Probe {
            t,
            rise: trial.value - from.value,
            derivative: dot(&trial.gradient, step),
        };
        let can_grow = defined && !shortened && t < reach;
        noisy += usize::from(defined && shortened && probe.is_noise(first));
        if noisy == 2 {
            break;
        }
        if probe.rise <= SUFFICIENT * t * first && trial.value < to.value {
            std::mem::swap(to, trial);
            if !can_grow || probe.derivative >= STEEP * first {
                break;
            }
            t = reach.min(STRIDE * t);
        } else if to.value.is_finite() {
            break;
        } else if can_grow && probe.is_parallel(first, 1.0 - STEEP) {
            // The line is nearly straight, so a longer step may gain enough to clear the noise.
            t = reach.min(STRIDE * t);
        } else {
            t = if defined {
                probe.shorten(first)
            } else {
                t / STRIDE
            };
            // One shortening is always tried: a step that overshot teaches the model its curvature.
            let promise = -first * if shortened { t } else { probe.t };
            if promise <= negligible {
                break;
            }
            shortened = true;
        }
    }
    Ok(match (to.value.is_finite(), obstructed) {
        (false, _) => Landing::Stuck,
        (true, false) => Landing::Clear,
        (true, true) => Landing::Obstructed,
    })
}
