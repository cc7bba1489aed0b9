//! Single kernels as linear systems (Hartikainen and Särkkä 2010).
//!
//! Each has a state whose stationary covariance is v·I, and whose first element is the function.
//! Over a gap Δ the state moves by A = exp(τF), with τ a multiple of Δ, and so k(Δ) = v·A₁₁. Every
//! A is a contraction, whatever the gap and the units.

use std::f64::consts::TAU;

use ndarray::{Array2, array};

use super::stack::Stack;
use crate::kernel::{
    Constant, Cosine, Leaf, Matern12, Matern32, Matern52, Oscillator, damping_ratio,
};
use crate::simd::{self, Oscillation, decay};

/// Past this τ a Matérn state has forgotten everything, and τ² is still finite.
const FORGOTTEN: f64 = 1e3;

#[derive(Debug, Clone)]
pub(super) enum Motion {
    Still,
    /// With d states, τ = √(2d − 1)·Δ/l. N = F + I is nilpotent, so A = e^(−τ)·Σ τᵏNᵏ/k!.
    Matern {
        drift: Array2<f64>,
        /// Nᵏ/k! for k < d.
        powers: Vec<Array2<f64>>,
    },
    /// τ = 2π·Δ/p and F = [[0, 1], [−1, −2ζ]].
    Oscillating,
}

impl Motion {
    /// The motion of a kernel that has one.
    pub(super) fn of(leaf: &Leaf) -> Option<Self> {
        if leaf.downcast::<Constant>().is_some() {
            Some(Self::Still)
        } else if leaf.downcast::<Matern12>().is_some() {
            Some(Self::matern(array![[-1.0]]))
        } else if leaf.downcast::<Matern32>().is_some() {
            Some(Self::matern(array![[0.0, 1.0], [-1.0, -2.0]]))
        } else if leaf.downcast::<Matern52>().is_some() {
            let (a, b) = ((1.0_f64 / 3.0).sqrt(), (8.0_f64 / 3.0).sqrt());
            let drift = array![[0.0, a, 0.0], [-a, 0.0, b], [0.0, -b, -3.0]];
            Some(Self::matern(drift))
        } else if leaf.downcast::<Cosine>().is_some() || leaf.downcast::<Oscillator>().is_some() {
            Some(Self::Oscillating)
        } else {
            None
        }
    }

    fn matern(drift: Array2<f64>) -> Self {
        let d = drift.nrows();
        let nilpotent = &drift + Array2::<f64>::eye(d);
        let mut powers = vec![Array2::eye(d)];
        for k in 1..d {
            let entry = |(i, j)| powers[k - 1].row(i).dot(&nilpotent.column(j)) / k as f64;
            powers.push(Array2::from_shape_fn((d, d), entry));
        }
        Self::Matern { drift, powers }
    }

    /// The size of the state.
    pub(super) fn size(&self) -> usize {
        match self {
            Self::Still => 1,
            Self::Matern { powers, .. } => powers.len(),
            Self::Oscillating => 2,
        }
    }

    /// dA/dΔ at Δ = 0.
    pub(super) fn rate(&self, values: &[f64]) -> Array2<f64> {
        match self {
            Self::Still => array![[0.0]],
            Self::Matern { drift, .. } => drift * matern_rate(self.size(), values[1]),
            Self::Oscillating => oscillator_drift(damping_ratio(values)) * (TAU / values[1]),
        }
    }

    /// A over each gap and, if `with_slopes`, its derivatives by the `values` after the variance.
    pub(super) fn over(&self, values: &[f64], gaps: &[f64], with_slopes: bool) -> Transition {
        match self {
            Self::Still => Transition {
                matrix: Stack::from_entries(1, vec![1.0; gaps.len()]),
                slopes: Vec::new(),
            },
            Self::Matern { drift, powers } => matern(drift, powers, values[1], gaps, with_slopes),
            Self::Oscillating => oscillating(values, gaps, with_slopes),
        }
    }
}

pub(super) struct Transition {
    pub(super) matrix: Stack,
    pub(super) slopes: Vec<Stack>,
}

/// τ/Δ with this many states.
fn matern_rate(states: usize, length_scale: f64) -> f64 {
    (((2 * states - 1) as f64).sqrt() / length_scale).min(f64::MAX)
}

fn oscillator_drift(zeta: f64) -> Array2<f64> {
    array![[0.0, 1.0], [-1.0, -2.0 * zeta]]
}

fn matern(
    drift: &Array2<f64>,
    powers: &[Array2<f64>],
    length_scale: f64,
    gaps: &[f64],
    with_slopes: bool,
) -> Transition {
    let d = powers.len();
    let rate = matern_rate(d, length_scale);
    let (mut times, mut weights) = (gaps.to_vec(), gaps.to_vec());
    simd::vectorised(
        #[inline(always)]
        || {
            for (time, weight) in times.iter_mut().zip(&mut weights) {
                *time = (*time * rate).min(FORGOTTEN);
                *weight = decay(*time);
            }
        },
    );
    let mut matrix = Stack::zeros(d, gaps.len());
    for power in powers {
        for ((i, j), &factor) in power.indexed_iter().filter(|(_, factor)| **factor != 0.0) {
            simd::add_scaled(matrix.entry_mut(i, j), factor, &weights);
        }
        simd::multiply(&mut weights, &times);
    }
    let slopes = with_slopes.then(|| by_scale(drift, &matrix, &times, length_scale));
    Transition {
        matrix,
        slopes: Vec::from_iter(slopes),
    }
}

/// With x the position and S the fall, A = [[x, S], [−S, x − 2ζS]].
fn oscillating(values: &[f64], gaps: &[f64], with_slopes: bool) -> Transition {
    let (period, zeta) = (values[1], damping_ratio(values));
    let mut cycles = gaps.to_vec();
    simd::scale(&mut cycles, period.recip());
    let motion = Oscillation::new(zeta, &cycles);
    let arrange = |x: &[f64], s: &[f64]| {
        let mut matrix = Stack::from_entries(2, [x, s, s, x].concat());
        simd::scale(matrix.entry_mut(1, 0), -1.0);
        simd::add_scaled(matrix.entry_mut(1, 1), -2.0 * zeta, s);
        matrix
    };
    let (matrix, mut slopes) = (arrange(&motion.position, &motion.fall), Vec::new());
    if with_slopes {
        let drift = oscillator_drift(zeta);
        slopes.push(by_scale(&drift, &matrix, &motion.time, period));
    }
    if let Some(quality) = values.get(2).filter(|_| with_slopes) {
        // ∂S/∂ζ = ζ·∂x/∂ζ − τS, and ∂ζ/∂Q = −ζ/Q.
        let (mut x, mut s, chain) = (motion.by_damping, motion.time, -zeta / quality);
        simd::scale(&mut x, chain);
        simd::multiply(&mut s, &motion.fall);
        simd::scale(&mut s, -chain);
        simd::add_scaled(&mut s, zeta, &x);
        let mut slope = arrange(&x, &s);
        simd::add_scaled(slope.entry_mut(1, 1), -2.0 * chain, &motion.fall);
        slopes.push(slope);
    }
    Transition { matrix, slopes }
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
