//! Cycles with a given number of harmonics, which may be smooth or have sharp detail.

use std::f64::consts::TAU;

use rand::RngExt;

use super::builders::variance_builder;
use super::contract::{Gradient, Kernel};
use super::frequencies::Frequencies;
use super::jet::{Jet, JetInputs};
use super::oscillator::Ringing;
use super::spectrum::Spectrum;
use super::state_space::{Setting, StateSpaceForm, Subsystem};
use super::structure::{Level, Pattern, Structure};
use crate::data::points::Pairs;
use crate::error::{Error, Result};
use crate::numeric::simd::{self, sin_cos_pi};
use crate::parameter::{Param, Parameter, Role};

/// The most harmonics. Each takes two states, and a pass over every pair of points.
const MOST: usize = 500;

/// The pairs that are summed together, few enough to stay in vector registers.
const GROUP: usize = 32;

/// A cycle along one column, k = v·Σ wⱼ·cos(2π·j·Δ/p), over its first few harmonics j. The weights add up
/// to 1, and are in proportion to (1 + (j/c)²)^(−d).
///
/// That is Matérn's spectrum on a circle. Harmonics up to the corner c count about equally, and later ones
/// fall with the decay d. At d = 1 the cycle has corners and steps, which [`Periodic`](super::Periodic)
/// would round off, and from about 3 it is smooth. It has no level of its own. Readings at even steps
/// cannot show more harmonics than half their number in a cycle.
///
/// Its parameters are `harmonics.variance`, `.corner`, `.decay` and `.period`.
///
/// ```
/// use gaussproc::kernel::{Harmonics, Noise};
/// use gaussproc::{GaussianProcess, Param};
///
/// let hour: Vec<f64> = (0..96).map(f64::from).collect();
/// let open: Vec<f64> = hour.iter().map(|h| f64::from(h % 24.0 > 8.0) + 0.01 * (h * h).sin()).collect();
/// let day = Harmonics::new(12).period(Param::fixed(24.0));
/// let next = GaussianProcess::new(day + Noise::new()).fit(&hour, &open)?.predict_mean(&[104.0, 105.0])?;
/// assert!(next[0] < 0.05 && next[1] > 0.95);
/// # Ok::<(), gaussproc::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Harmonics {
    pub(crate) count: usize,
    pub(crate) variance: Param,
    pub(crate) corner: Param,
    pub(crate) decay: Param,
    pub(crate) period: Param,
}

/// One harmonic's w, and the derivatives of ln w by the corner and by the decay.
struct Weight {
    value: f64,
    by_shape: [f64; 2],
}

impl Harmonics {
    /// The kernel with this `count` of harmonics, from 1 to 500, and automatic values.
    pub fn new(count: usize) -> Self {
        Self {
            count,
            variance: Param::auto(),
            corner: Param::auto(),
            decay: Param::auto(),
            period: Param::auto(),
        }
    }

    variance_builder!(variance);

    /// Sets the corner c, as a number or a [`Param`].
    #[must_use]
    pub fn corner(mut self, corner: impl Into<Param>) -> Self {
        self.corner = corner.into();
        self
    }

    /// Sets the decay d, as a number or a [`Param`].
    #[must_use]
    pub fn decay(mut self, decay: impl Into<Param>) -> Self {
        self.decay = decay.into();
        self
    }

    /// Sets the period p, as a number or a [`Param`].
    #[must_use]
    pub fn period(mut self, period: impl Into<Param>) -> Self {
        self.period = period.into();
        self
    }

    fn weights(&self, values: &[f64]) -> Vec<Weight> {
        let corner = values[1];
        let decay = values[2];
        // Each is taken over the first, which keeps it finite.
        let weight = |j: usize| {
            let radius = corner.hypot(j as f64);
            let log_ratio = 2.0 * (radius / corner.hypot(1.0)).ln();
            Weight {
                value: (-decay * log_ratio).exp(),
                by_shape: [-2.0 * decay * corner / radius / radius, -log_ratio],
            }
        };
        let mut weights = Vec::from_iter((1..=self.count).map(weight));
        let total: f64 = weights.iter().map(|w| w.value).sum();
        let means =
            [0, 1].map(|k| weights.iter().map(|w| w.value * w.by_shape[k]).sum::<f64>() / total);
        for weight in &mut weights {
            weight.value /= total;
            weight.by_shape = [0, 1].map(|k| weight.by_shape[k] - means[k]);
        }
        weights
    }
}

/// The real and imaginary parts of Σ cⱼ·exp(2πi·j·t) at each t of `cycles`, by Horner's rule. The
/// `coefficients` c are from j = 1.
fn series(coefficients: &[f64], cycles: &[f64]) -> [Vec<f64>; 2] {
    let mut parts = [(); 2].map(|()| Vec::with_capacity(cycles.len() + GROUP));
    simd::vectorised_with(
        #[inline(always)]
        |fma| {
            for group in cycles.chunks(GROUP) {
                let mut cosines = [0.0; GROUP];
                let mut sines = [0.0; GROUP];
                for ((cosine, sine), &t) in cosines.iter_mut().zip(&mut sines).zip(group) {
                    let (s, c) = sin_cos_pi(fma, t);
                    *cosine = 1.0 - 2.0 * s * s;
                    *sine = 2.0 * s * c;
                }
                let mut real = [0.0; GROUP];
                let mut imaginary = [0.0; GROUP];
                for &coefficient in coefficients.iter().rev() {
                    for k in 0..GROUP {
                        let x = real[k] + coefficient;
                        let y = imaginary[k];
                        real[k] = fma.mul_add(x, cosines[k], -y * sines[k]);
                        imaginary[k] = fma.mul_add(x, sines[k], y * cosines[k]);
                    }
                }
                parts[0].extend_from_slice(&real[..group.len()]);
                parts[1].extend_from_slice(&imaginary[..group.len()]);
            }
        },
    );
    parts
}

impl Kernel for Harmonics {
    fn name(&self) -> &str {
        "harmonics"
    }

    fn parameters(&self, columns: usize) -> Result<Vec<Parameter>> {
        if !(1..=MOST).contains(&self.count) {
            let problem = format!("has {} harmonics", self.count);
            return Err(Error::argument(
                "kernel",
                problem,
                format!("give it from 1 to {MOST}"),
            ));
        }
        if columns != 1 {
            let problem = format!("shows `Harmonics` {columns} columns");
            return Err(Error::argument(
                "kernel",
                problem,
                "choose one with `on_columns`",
            ));
        }
        Ok(vec![
            Parameter::new("variance", Role::Variance, self.variance),
            Parameter::new("corner", Role::Shape, self.corner),
            Parameter::new("decay", Role::Shape, self.decay),
            Parameter::new("period", Role::Period, self.period),
        ])
    }

    fn covariance(&self, values: &[f64], pairs: Pairs, out: &mut [f64]) {
        let weights = self.weights(values);
        let mut cycles = vec![0.0; out.len()];
        simd::differences(&pairs, 0, values[3].recip(), &mut cycles);
        let coefficients = Vec::from_iter(weights.iter().map(|w| values[0] * w.value));
        out.copy_from_slice(&series(&coefficients, &cycles)[0]);
    }

    /// With t = Δ/p, ∂k/∂t = −2πv·Σ j·wⱼ·sin 2πjt.
    fn gradient(&self, values: &[f64], pairs: Pairs, weights: &[f64], mut gradient: Gradient) {
        let v = values[0];
        let frequency = values[3].recip();
        let own = self.weights(values);
        let mut cycles = vec![0.0; weights.len()];
        simd::differences(&pairs, 0, frequency, &mut cycles);
        let total = |coefficient: &dyn Fn(&Weight) -> f64| {
            let coefficients = Vec::from_iter(own.iter().map(coefficient));
            simd::dot(weights, &series(&coefficients, &cycles)[0])
        };
        gradient.parameters[0] += total(&|w| w.value);
        gradient.parameters[1] += v * total(&|w| w.value * w.by_shape[0]);
        gradient.parameters[2] += v * total(&|w| w.value * w.by_shape[1]);

        let steepness = |(w, j): (&Weight, u32)| -TAU * v * frequency * f64::from(j) * w.value;
        let [_, mut slopes] = series(&Vec::from_iter(own.iter().zip(1..).map(steepness)), &cycles);
        if let Some(totals) = gradient.input(0) {
            simd::add_by_left(totals, 1.0, weights, &slopes);
        }
        simd::multiply(&mut slopes, &cycles);
        gradient.parameters[3] -= simd::dot(weights, &slopes);
    }

    fn has_input_gradient(&self) -> bool {
        true
    }

    fn structure(&self) -> Structure {
        Structure::default()
            .pattern(Pattern::Stationary)
            .level(Level::Swinging)
    }

    fn state_space(&self, values: &[f64]) -> Option<StateSpaceForm> {
        let variance = Setting::of(values, 0);
        let term = |(weight, j): (Weight, i32)| {
            let ringing = Ringing {
                period: Setting::of(values, 3),
                harmonic: j.into(),
                quality: None,
            };
            let mut term = Subsystem::new(ringing, variance, weight.value);
            let by_shape = weight.by_shape.map(|by| variance.value * weight.value * by);
            term.variance_derivatives.extend((1..).zip(by_shape));
            term
        };
        Some(StateSpaceForm::known(
            self.weights(values).into_iter().zip(1..).map(term),
        ))
    }

    fn spectrum(&self, values: &[f64], _: usize) -> Option<Spectrum> {
        // Every harmonic is drawn as often, since data may leave only the faint ones in doubt.
        let weights = Vec::from_iter(self.weights(values).iter().map(|weight| weight.value));
        let frequencies = Frequencies::weighted(move |omega, _, rng| {
            let index = rng.random_range(0..weights.len());
            omega[0] = (index + 1) as f64 * if rng.random() { 1.0 } else { -1.0 };
            weights[index] * weights.len() as f64
        });
        Some(Spectrum::waves(
            values[0],
            frequencies,
            vec![TAU / values[3]],
        ))
    }

    fn jet<'t>(&self, at: JetInputs<'t>) -> Option<Jet<'t>> {
        let phase = at.difference(0) * at.parameter(3).recip() * TAU;
        let corner = at.parameter(1) * at.parameter(1);
        let weight = |j: usize| {
            let ratio = (corner + (j * j) as f64) * (corner + 1.0).recip();
            let logarithm = ratio.map(|r| [r.ln(), r.recip(), -r.powi(-2), 2.0 * r.powi(-3)]);
            (logarithm * at.parameter(2)).decay()
        };
        let weights = Vec::from_iter((1..=self.count).map(weight));
        let waves = (1..)
            .zip(&weights)
            .map(|(j, &w)| w * (phase * f64::from(j)).sin_cos().1);
        let total: Jet = weights.iter().copied().sum();
        Some(at.parameter(0) * waves.sum::<Jet>() * total.recip())
    }
}
