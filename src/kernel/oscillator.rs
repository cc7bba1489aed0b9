//! Sinusoids, pure and damped.

use std::f64::consts::TAU;

use ndarray::{Array1, Array2, array};
use rand::RngExt;
use rand::rngs::StdRng;
use rand_distr::Cauchy;

use super::builders::variance_builder;
use super::contract::{Gradient, Kernel};
use super::frequencies::{Frequencies, normal, widen};
use super::jet::{Jet, JetInputs};
use super::spectrum::Spectrum;
use super::state_space::{
    Dynamics, Setting, Spans, StateSpaceForm, Subsystem, Transition, by_rate,
};
use super::structure::{Level, Pattern, Structure};
use crate::data::points::Pairs;
use crate::error::Result;
use crate::numeric::simd::{self, Oscillation};
use crate::numeric::stack::Stack;
use crate::parameter::{Param, Parameter, Role};

/// The factors that widen a spectrum whose tail is a power.
const HEAVY: [f64; 6] = [1.0, 1.0, 1.0, 4.0, 16.0, 64.0];

/// The cosine kernel, k = v·Π cos(2π·Δ/p), with Δ the raw difference and Π over the columns. Its
/// functions are sinusoids of period p. Multiply it by a [`Matern32`](super::Matern32) to let
/// their amplitude and phase drift.
///
/// Its parameters are `cosine.variance` and `.period`.
///
/// ```
/// use gaussproc::kernel::{Cosine, Matern32, Noise};
///
/// let kernel = Cosine::new().period(12.0) * Matern32::new() + Noise::new();
/// ```
#[derive(Debug, Clone, PartialEq, Default)]
pub struct Cosine {
    pub(crate) variance: Param,
    pub(crate) period: Param,
}

/// A damped harmonic oscillator driven by white noise (Foreman-Mackey et al. 2017), with variance
/// v, undamped period p and quality Q.
///
/// With τ = 2π·|Δ|/p, ζ = 1/2Q and η = √(1 − ζ²), k = v·Π e^(−ζτ)·(cos ητ + ζ·sin(ητ)/η), with Π
/// over the columns. Above Q = ½ its functions ring for about Q/π cycles. At Q = ½ it is a
/// [`Matern32`](super::Matern32), and below that η is imaginary and they wander without ringing.
///
/// Its parameters are `oscillator.variance`, `.period` and `.quality`.
///
/// ```
/// use gaussproc::kernel::{Noise, Oscillator};
///
/// let kernel = Oscillator::new().period(11.0).quality(5.0) + Noise::new();
/// ```
#[doc(alias = "SHO")]
#[derive(Debug, Clone, PartialEq, Default)]
pub struct Oscillator {
    pub(crate) variance: Param,
    pub(crate) period: Param,
    pub(crate) quality: Param,
}

impl Oscillator {
    /// Sets the quality Q, as a number or a [`Param`]. The automatic value is 1.
    #[must_use]
    pub fn quality(mut self, quality: impl Into<Param>) -> Self {
        self.quality = quality.into();
        self
    }
}

/// A cosine is an oscillator without a quality, and so without damping.
macro_rules! oscillating_kernel {
    ($kernel:ident, $name:literal, $level:expr $(, $quality:ident)?) => {
        impl $kernel {
            /// The kernel with automatic values. `fit` looks for the period in the data.
            pub fn new() -> Self {
                Self::default()
            }

            variance_builder!(variance);

            /// Sets the period p, as a number or a [`Param`].
            #[must_use]
            pub fn period(mut self, period: impl Into<Param>) -> Self {
                self.period = period.into();
                self
            }
        }

        impl Kernel for $kernel {
            fn name(&self) -> &str {
                $name
            }

            fn parameters(&self, _columns: usize) -> Result<Vec<Parameter>> {
                Ok(vec![
                    Parameter::new("variance", Role::Variance, self.variance),
                    Parameter::new("period", Role::Period, self.period),
                    $(Parameter::new("quality", Role::Shape, self.$quality),)?
                ])
            }

            fn covariance(&self, values: &[f64], pairs: Pairs, out: &mut [f64]) {
                out.fill(values[0]);
                for column in 0..pairs.columns() {
                    simd::multiply(out, &oscillation(values, pairs, column).1.position);
                }
            }

            fn gradient(&self, values: &[f64], pairs: Pairs, weights: &[f64], to: Gradient) {
                add_gradient(values, pairs, weights, to);
            }

            fn has_input_gradient(&self) -> bool {
                true
            }

            fn structure(&self) -> Structure {
                Structure::default().pattern(Pattern::Sinusoid).level($level)
            }

            fn state_space(&self, values: &[f64]) -> Option<StateSpaceForm> {
                let ringing = Ringing {
                    period: Setting::of(values, 1),
                    harmonic: 1.0,
                    quality: values.get(2).map(|_| Setting::of(values, 2)),
                };
                Some(StateSpaceForm::known([Subsystem::new(ringing, Setting::of(values, 0), 1.0)]))
            }

            fn spectrum(&self, values: &[f64], columns: usize) -> Option<Spectrum> {
                let scales = vec![values[1].recip(); columns];
                Some(Spectrum::waves(values[0], resonance(damping_ratio(values)), scales))
            }

            fn jet<'t>(&self, at: JetInputs<'t>) -> Option<Jet<'t>> {
                Some(at.parameter(0) * (0..at.columns()).map(|c| position(at, c)).product::<Jet>())
            }
        }
    };
}

oscillating_kernel!(Cosine, "cosine", Level::Swinging);
oscillating_kernel!(Oscillator, "oscillator", Level::Flexible, quality);

/// ζ, from the values of either kernel.
fn damping_ratio(values: &[f64]) -> f64 {
    values.get(2).map_or(0.0, |quality| 0.5 / quality)
}

/// Δ/p in one column, and the oscillation whose position is that column's factor of k.
fn oscillation(values: &[f64], pairs: Pairs, column: usize) -> (Vec<f64>, Oscillation) {
    let mut cycles = vec![0.0; pairs.count()];
    simd::differences(&pairs, column, values[1].recip(), &mut cycles);
    let oscillation = Oscillation::new(damping_ratio(values), &cycles);
    (cycles, oscillation)
}

/// Each column's factor is weighted by the product of those before it and of those after it.
fn add_gradient(values: &[f64], pairs: Pairs, weights: &[f64], mut gradient: Gradient) {
    let v = values[0];
    let period = values[1];
    let mut product = weights.to_vec();
    let weigh = |column| {
        let before = product.clone();
        let (cycles, oscillation) = oscillation(values, pairs, column);
        simd::multiply(&mut product, &oscillation.position);
        (before, cycles, oscillation)
    };
    let columns: Vec<_> = (0..pairs.columns()).map(weigh).collect();
    gradient.parameters[0] += simd::sum(&product);

    let mut after = vec![v; weights.len()];
    for (column, (mut weighted, mut signs, oscillation)) in columns.into_iter().enumerate().rev() {
        simd::multiply(&mut weighted, &after);
        simd::multiply(&mut after, &oscillation.position);
        if let Some(quality) = values.get(2) {
            let by_damping = simd::dot(&weighted, &oscillation.by_damping);
            gradient.parameters[2] -= by_damping * damping_ratio(values) / quality;
        }
        simd::multiply(&mut weighted, &oscillation.fall);
        gradient.parameters[1] += simd::dot(&weighted, &oscillation.time) / period;
        if let Some(totals) = gradient.input(column) {
            signs
                .iter_mut()
                .for_each(|cycles| *cycles = cycles.signum());
            simd::add_by_left(totals, -TAU / period, &weighted, &signs);
        }
    }
}

/// x(τ) along one column, with x′ = −S and S′ = x − 2ζS, and ∂S/∂ζ = ζ·∂x/∂ζ − τS.
fn position(at: JetInputs, column: usize) -> Jet {
    let cycles = at.difference(column) * at.parameter(1).recip();
    let zeta = damping_ratio(at.values);
    let Oscillation {
        position,
        fall,
        by_damping,
        ..
    } = Oscillation::new(zeta, &cycles.values());
    let signs = cycles.values().into_iter().map(|c| TAU.copysign(c));
    let time = cycles * cycles.constant(signs.collect());
    let x = Array1::from(position);
    let s = Array1::from(fall);
    let by_zeta = Array1::from(by_damping);
    let tau = Array1::from(time.values());
    let through =
        |derivatives: [Array1<f64>; 4]| time.through(derivatives.map(|each| each.to_vec()));
    let rise = &x - 2.0 * zeta * &s;
    let fall_by_zeta = zeta * &by_zeta - tau * &s;
    let position = through([x, -&s, -&rise, &s + 2.0 * zeta * &rise]);
    if at.values.len() < 3 || !at.is_recorded() {
        return position;
    }
    let second = 2.0 * (&s + zeta * &fall_by_zeta) - &by_zeta;
    let derivative = through([by_zeta, -fall_by_zeta, second, 0.0 * s]);
    position + derivative * (at.parameter(2).recip().change() * 0.5)
}

/// F = [[0, 1], [−1, −2ζ]] in the time τ = 2π·harmonic·Δ/period. Without a quality, ζ = 0.
#[derive(Debug)]
pub(super) struct Ringing {
    pub(super) period: Setting,
    pub(super) harmonic: f64,
    pub(super) quality: Option<Setting>,
}

impl Ringing {
    fn zeta(&self) -> f64 {
        self.quality.map_or(0.0, |quality| 0.5 / quality.value)
    }

    fn unit_drift(&self) -> Array2<f64> {
        array![[0.0, 1.0], [-1.0, -2.0 * self.zeta()]]
    }

    /// A = [[x, S], [−S, x − 2ζS]], with x the position and S the fall.
    fn arrange(&self, x: &[f64], s: &[f64]) -> Stack {
        let mut matrix = Stack::from_entries(2, [x, s, s, x].concat());
        simd::scale(matrix.entry_mut(1, 0), -1.0);
        simd::add_scaled(matrix.entry_mut(1, 1), -2.0 * self.zeta(), s);
        matrix
    }

    /// ∂A/∂Q, from ∂S/∂ζ = ζ·∂x/∂ζ − τS and ∂ζ/∂Q = −ζ/Q.
    fn by_quality(&self, quality: f64, oscillation: Oscillation) -> Stack {
        let mut x = oscillation.by_damping;
        let mut s = oscillation.time;
        let chain = -self.zeta() / quality;
        simd::scale(&mut x, chain);
        simd::multiply(&mut s, &oscillation.fall);
        simd::scale(&mut s, -chain);
        simd::add_scaled(&mut s, self.zeta(), &x);
        let mut derivative = self.arrange(&x, &s);
        simd::add_scaled(derivative.entry_mut(1, 1), -2.0 * chain, &oscillation.fall);
        derivative
    }
}

impl Dynamics for Ringing {
    fn states(&self) -> usize {
        2
    }

    fn is_stationary(&self) -> bool {
        true
    }

    fn is_driven(&self) -> bool {
        self.quality.is_some()
    }

    fn transition(&self, spans: &Spans, with_derivatives: bool) -> Transition {
        let mut cycles = spans.gaps.clone();
        simd::scale(&mut cycles, self.harmonic / self.period.value);
        let oscillation = Oscillation::new(self.zeta(), &cycles);
        let matrix = self.arrange(&oscillation.position, &oscillation.fall);
        let mut derivatives = Vec::new();
        if with_derivatives {
            let factor = -self.period.value.recip();
            let by_period = by_rate(factor, &self.unit_drift(), &oscillation.time, &matrix);
            derivatives.push((self.period.place, by_period.into()));
            if let Some(Setting { place, value }) = self.quality {
                derivatives.push((place, self.by_quality(value, oscillation).into()));
            }
        }
        Transition {
            motion: matrix.into(),
            derivatives,
        }
    }

    fn drift(&self, _: f64) -> Array2<f64> {
        self.unit_drift() * (TAU * self.harmonic / self.period.value)
    }
}

/// In each column, p(ω) ∝ 1/((ω² − 1)² + 4ζ²ω²), which at ζ = 0 is ±1.
fn resonance(zeta: f64) -> Frequencies {
    Frequencies::weighted(move |omega, _, rng| {
        if zeta == 0.0 {
            omega.fill_with(|| normal(rng).signum());
            return 1.0;
        }
        omega.fill_with(|| resonant_size(zeta, rng) * normal(rng).signum());
        let log_density = |w: &f64| -2.0 * (w * w - 1.0).hypot(2.0 * zeta * w).ln();
        widen(omega, &HEAVY, rng, |omega| {
            omega.iter().map(log_density).sum()
        })
    })
}

/// |ω|, by rejection: p is the product of two Cauchy densities, and the sharper one proposes.
fn resonant_size(zeta: f64, rng: &mut StdRng) -> f64 {
    let eta = (1.0 - zeta).abs().sqrt() * (1.0 + zeta).sqrt();
    let cauchy = Cauchy::new(0.0, 1.0).expect("the scale is positive");
    loop {
        let proposal: f64 = rng.sample(cauchy);
        let (omega, reciprocal) = if zeta < 1.0 {
            let omega = eta + zeta * proposal;
            (omega, (omega + eta).powi(2) + zeta * zeta)
        } else {
            let omega = proposal / (zeta + eta);
            (omega, 1.0 + (omega / (zeta + eta)).powi(2))
        };
        if omega >= 0.0 && rng.random::<f64>() * reciprocal < 1.0 {
            return omega;
        }
    }
}
