//! How the state of a single kernel moves over a gap. Every A of a stationary one is a
//! contraction, whatever the gap and the units.

use super::drift;
use super::series::Spans;
use std::f64::consts::TAU;

use ndarray::{Array2, array};

use crate::kernel::Dynamics;
use crate::numeric::simd::{self, Oscillation, decay};
use crate::numeric::stack::Stack;

/// Past this τ a decaying state has forgotten everything, and τ² is still finite.
const FORGOTTEN: f64 = 1e3;

/// The size of the state.
pub(super) fn states(dynamics: &Dynamics) -> usize {
    match dynamics {
        Dynamics::Constant | Dynamics::Gate { .. } => 1,
        Dynamics::Decaying { drift, .. } => drift.nrows(),
        Dynamics::Oscillating { .. } | Dynamics::Damped { .. } | Dynamics::Line { .. } => 2,
        Dynamics::Walking { states, .. } => *states,
    }
}

/// dA/dΔ at Δ = 0 and this `time`. Only its first row is right for a walk.
pub(super) fn rate(dynamics: &Dynamics, values: &[f64], time: f64) -> Array2<f64> {
    match *dynamics {
        Dynamics::Constant => array![[0.0]],
        Dynamics::Decaying {
            ref drift,
            rate,
            length,
        } => drift * (rate / values[length]).min(f64::MAX),
        Dynamics::Oscillating {
            period,
            harmonic,
            quality,
        } => oscillator_drift(damping_ratio(quality, values)) * (TAU * harmonic / values[period]),
        Dynamics::Walking { states: 1, origin } if time < values[origin] => {
            array![[(time - values[origin]).recip()]]
        }
        Dynamics::Walking { states: 1, .. } => array![[0.0]],
        Dynamics::Gate {
            location,
            width,
            sign,
        } => {
            array![[-drift::opening(time, values[location], sign * values[width])[1]]]
        }
        _ => array![[0.0, 1.0], [0.0, 0.0]],
    }
}

/// A state of unit variance over each of some spans, or the derivative of that.
#[derive(Debug, Default)]
pub(super) struct Motion {
    /// A.
    pub(super) matrix: Stack,
    /// Q, the covariance that the state gains. A stationary one has it only where it is needed.
    pub(super) gained: Option<Stack>,
    /// P, the prior covariance at the span's end, where it is needed.
    pub(super) prior: Option<Stack>,
}

impl From<Stack> for Motion {
    fn from(matrix: Stack) -> Self {
        Self {
            matrix,
            ..Self::default()
        }
    }
}

pub(super) struct Transition {
    pub(super) motion: Motion,
    /// Its derivatives, each with the place of its parameter among the kernel's.
    pub(super) slopes: Vec<(usize, Motion)>,
}

impl<T: Into<Motion>> From<T> for Transition {
    fn from(motion: T) -> Self {
        Self {
            motion: motion.into(),
            slopes: Vec::new(),
        }
    }
}

impl Transition {
    /// At a kernel's own `values`. Derivatives are found only `with_slopes`.
    pub(super) fn new(
        dynamics: &Dynamics,
        values: &[f64],
        (spans, gaps): (&Spans, &[f64]),
        with_slopes: bool,
    ) -> Self {
        match *dynamics {
            Dynamics::Constant => Stack::from_entries(1, vec![1.0; gaps.len()]).into(),
            Dynamics::Decaying {
                ref drift,
                rate,
                length,
            } => {
                let (matrix, times) = decaying(drift, (rate / values[length]).min(f64::MAX), gaps);
                let slope = with_slopes.then(|| {
                    (
                        length,
                        by_scale(drift, &matrix, &times, values[length]).into(),
                    )
                });
                Self {
                    motion: matrix.into(),
                    slopes: Vec::from_iter(slope),
                }
            }
            Dynamics::Oscillating {
                period,
                harmonic,
                quality,
            } => oscillating((period, harmonic, quality), values, gaps, with_slopes),
            Dynamics::Walking { states, origin } => {
                drift::walking(states, values[origin], spans).into()
            }
            Dynamics::Damped { length, origin } => {
                drift::damped((length, values[length]), values[origin], spans, with_slopes)
            }
            Dynamics::Line { centre } => drift::line(values[centre], spans).into(),
            Dynamics::Gate {
                location,
                width,
                sign,
            } => drift::gate([location, width], sign, values, spans),
        }
    }

    /// The same with P and Q. P is what a drifting state gains over an endless span.
    pub(super) fn with_moments(
        dynamics: &Dynamics,
        values: &[f64],
        (spans, gaps): (&Spans, &[f64]),
        with_slopes: bool,
    ) -> Self {
        let mut own = Self::new(dynamics, values, (spans, gaps), with_slopes);
        if dynamics.is_drifting() {
            let endless = Spans::endless(spans.ends.clone());
            let whole = Self::new(dynamics, values, (&endless, gaps), with_slopes);
            own.motion.prior = whole.motion.gained;
            for ((_, slope), (_, whole)) in own.slopes.iter_mut().zip(whole.slopes) {
                slope.prior = whole.gained;
            }
            return own;
        }
        // P = I and Q = I − AAᵀ, but nothing is kept over an endless span.
        let a = &own.motion.matrix;
        let kept = Vec::from_iter(
            spans
                .starts
                .iter()
                .map(|start| f64::from(start.is_finite())),
        );
        let less_kept = |mut from: Stack, left: &Stack, right: &Stack| {
            for (i, j) in a.places() {
                for k in 0..a.size {
                    let terms = left.entry(i, k).iter().zip(right.entry(j, k)).zip(&kept);
                    for (out, ((left, right), kept)) in from.entry_mut(i, j).iter_mut().zip(terms) {
                        *out -= kept * left * right;
                    }
                }
            }
            from
        };
        let identity = Stack::identity(a.size, a.steps);
        let zeros = Stack::zeros(a.size, a.steps);
        for (
            _,
            Motion {
                matrix,
                gained,
                prior,
            },
        ) in &mut own.slopes
        {
            *gained = Some(less_kept(less_kept(zeros.clone(), a, matrix), matrix, a));
            *prior = Some(zeros.clone());
        }
        own.motion.gained = Some(less_kept(identity.clone(), a, a));
        own.motion.prior = Some(identity);
        own
    }
}

/// ζ.
fn damping_ratio(quality: Option<usize>, values: &[f64]) -> f64 {
    quality.map_or(0.0, |quality| 0.5 / values[quality])
}

fn oscillator_drift(zeta: f64) -> Array2<f64> {
    array![[0.0, 1.0], [-1.0, -2.0 * zeta]]
}

/// A and τ. With d states N = F + I is nilpotent, so A = e^(−τ)·Σ τᵏNᵏ/k! over k < d.
fn decaying(drift: &Array2<f64>, rate: f64, gaps: &[f64]) -> (Stack, Vec<f64>) {
    let d = drift.nrows();
    let mut times = gaps.to_vec();
    let mut weights = gaps.to_vec();
    simd::vectorised_with(
        #[inline(always)]
        |fma| {
            for (time, weight) in times.iter_mut().zip(&mut weights) {
                *time = (*time * rate).min(FORGOTTEN);
                *weight = decay(fma, *time);
            }
        },
    );
    let mut matrix = Stack::zeros(d, gaps.len());
    let mut power = Array2::<f64>::eye(d);
    for k in 1..=d {
        for ((i, j), &factor) in power.indexed_iter().filter(|(_, factor)| **factor != 0.0) {
            simd::add_scaled(matrix.entry_mut(i, j), factor, &weights);
        }
        if k < d {
            simd::multiply(&mut weights, &times);
            let entry = |(i, j)| (power.row(i).dot(&drift.column(j)) + power[(i, j)]) / k as f64;
            power = Array2::from_shape_fn((d, d), entry);
        }
    }
    (matrix, times)
}

/// With x the position and S the fall, A = [[x, S], [−S, x − 2ζS]].
fn oscillating(
    (period, harmonic, quality): (usize, f64, Option<usize>),
    values: &[f64],
    gaps: &[f64],
    with_slopes: bool,
) -> Transition {
    let zeta = damping_ratio(quality, values);
    let mut cycles = gaps.to_vec();
    simd::scale(&mut cycles, harmonic / values[period]);
    let oscillation = Oscillation::new(zeta, &cycles);
    let arrange = |x: &[f64], s: &[f64]| {
        let mut matrix = Stack::from_entries(2, [x, s, s, x].concat());
        simd::scale(matrix.entry_mut(1, 0), -1.0);
        simd::add_scaled(matrix.entry_mut(1, 1), -2.0 * zeta, s);
        matrix
    };
    let matrix = arrange(&oscillation.position, &oscillation.fall);
    let mut slopes = Vec::new();
    if with_slopes {
        let drift = oscillator_drift(zeta);
        slopes.push((
            period,
            by_scale(&drift, &matrix, &oscillation.time, values[period]).into(),
        ));
    }
    if let Some(quality) = quality.filter(|_| with_slopes) {
        // ∂S/∂ζ = ζ·∂x/∂ζ − τS, and ∂ζ/∂Q = −ζ/Q.
        let mut x = oscillation.by_damping;
        let mut s = oscillation.time;
        let chain = -zeta / values[quality];
        simd::scale(&mut x, chain);
        simd::multiply(&mut s, &oscillation.fall);
        simd::scale(&mut s, -chain);
        simd::add_scaled(&mut s, zeta, &x);
        let mut slope = arrange(&x, &s);
        simd::add_scaled(slope.entry_mut(1, 1), -2.0 * chain, &oscillation.fall);
        slopes.push((quality, slope.into()));
    }
    Transition {
        motion: matrix.into(),
        slopes,
    }
}

/// ∂A/∂l = −τFA/l, for a `scale` l that divides τ.
fn by_scale(drift: &Array2<f64>, matrix: &Stack, times: &[f64], scale: f64) -> Stack {
    let mut slope = Stack::zeros(matrix.size, matrix.steps);
    for (i, j) in matrix.places() {
        let out = slope.entry_mut(i, j);
        for (k, &factor) in drift.row(i).indexed_iter().filter(|(_, f)| **f != 0.0) {
            simd::add_scaled(out, -factor / scale, matrix.entry(k, j));
        }
        simd::multiply(out, times);
    }
    slope
}
