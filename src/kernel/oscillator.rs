//! Sinusoids, pure and damped.

use std::f64::consts::TAU;

use ndarray::Array1;

use super::builders::variance_builder;
use super::compose::operators;
use super::description::{Dynamics, Field, Frequencies, Level, Recipe, Spectrum, StateSpaceForm};
use super::jet::{At, Jet};
use super::{Gradient, Kernel};
use crate::data::points::Pairs;
use crate::error::Result;
use crate::numeric::simd::{self, Oscillation};
use crate::parameter::Param;
use crate::parameter::{Parameter, Role};

/// The cosine kernel, k = v·Π cos(2π·Δ/p), with Δ the raw difference and Π over the columns. Its
/// functions are sinusoids of period p. Multiply it by a [`Matern32`](super::Matern32) to let
/// their amplitude and phase drift.
///
/// Its parameters are `cosine.variance` and `.period`.
#[derive(Debug, Clone, Default)]
pub struct Cosine {
    variance: Param,
    period: Param,
}

/// A damped harmonic oscillator driven by white noise (Foreman-Mackey et al. 2017), with variance
/// v, undamped period p and quality Q.
///
/// With τ = 2π·|Δ|/p, ζ = 1/2Q and η = √(1 − ζ²), k = v·Π e^(−ζτ)·(cos ητ + ζ·sin(ητ)/η), with Π
/// over the columns. Above Q = ½ its functions ring for about Q/π cycles. At Q = ½ it is a
/// [`Matern32`](super::Matern32), and below that η is imaginary and they wander without ringing.
///
/// Its parameters are `oscillator.variance`, `.period` and `.quality`.
#[derive(Debug, Clone, Default)]
pub struct Oscillator {
    variance: Param,
    period: Param,
    quality: Param,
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
    ($kernel:ident, $name:literal $(, $quality:ident)?) => {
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

            fn spectrum(&self, values: &[f64], columns: usize) -> Option<Spectrum> {
                Some(Spectrum::Waves {
                    variance: values[0],
                    frequencies: Frequencies::Resonance { zeta: damping_ratio(values) },
                    scales: vec![values[1].recip(); columns],
                })
            }

            fn state_space(&self, values: &[f64], _: &[bool]) -> Vec<StateSpaceForm> {
                let period = 1;
                let harmonic = 1.0;
                let quality = values.get(2).map(|_| 2);
                StateSpaceForm::only(Dynamics::Oscillating { period, harmonic, quality })
            }

            fn jet<'t>(&self, at: At<'t>) -> Option<Jet<'t>> {
                Some(at.value(0) * (0..at.columns()).map(|c| position(at, c)).product::<Jet>())
            }

            fn level(&self) -> Level {
                None$(.or(Some(self.$quality)))?.map_or(Level::Swinging, |_: Param| Level::Flexible)
            }

            fn recipe(&self) -> Option<Recipe> {
                let recipe = Recipe::new($name)
                    .with("variance", Field::Param(self.variance))
                    .with("period", Field::Param(self.period))
                    $(.with("quality", Field::Param(self.$quality)))?;
                Some(recipe)
            }
        }

        operators!($kernel);
    };
}

oscillating_kernel!(Cosine, "cosine");
oscillating_kernel!(Oscillator, "oscillator", quality);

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
fn position(at: At, column: usize) -> Jet {
    let cycles = at.difference(column) * at.value(1).recip();
    let zeta = damping_ratio(at.values);
    let Oscillation {
        position,
        fall,
        by_damping,
        ..
    } = Oscillation::new(zeta, &cycles.values());
    let time = cycles
        * cycles.constant(
            cycles
                .values()
                .into_iter()
                .map(|c| TAU.copysign(c))
                .collect(),
        );
    let [x, s, by_zeta, tau] = [position, fall, by_damping, time.values()].map(Array1::from);
    let through =
        |derivatives: [Array1<f64>; 4]| time.through(derivatives.map(|each| each.to_vec()));
    let rise = &x - 2.0 * zeta * &s;
    let fall_by_zeta = zeta * &by_zeta - tau * &s;
    let position = through([x, -&s, -&rise, &s + 2.0 * zeta * &rise]);
    if at.values.len() < 3 || !at.is_recorded() {
        return position;
    }
    let bend = 2.0 * (&s + zeta * &fall_by_zeta) - &by_zeta;
    let slope = through([by_zeta, -fall_by_zeta, bend, 0.0 * s]);
    position + slope * (at.value(2).recip().change() * 0.5)
}
