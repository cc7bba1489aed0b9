//! Exactly repeating functions.

use super::jet::{At, Jet};
use std::f64::consts::PI;

use super::builders::{PerColumn, length_builders, variance_builder};
use super::compose::operators;
use super::description::{Dynamics, Field, Frequencies, Level, Recipe, Spectrum, StateSpaceForm};
use super::{Gradient, Kernel};
use crate::data::points::Pairs;
use crate::error::Result;
use crate::numeric::simd::{self, decay, sin_cos_pi};
use crate::parameter::Param;
use crate::parameter::{Parameter, Role};

/// The share of the variance under which a harmonic is left out of the state.
const NEGLIGIBLE: f64 = 1e-14;

/// The periodic kernel, k = v·exp(−2·Σ sin²(π·Δ/p)/l²), with Δ the raw difference and Σ over the
/// columns. Its functions repeat exactly with period p; multiply it by an [`Rbf`](super::Rbf) to
/// let the cycle change slowly.
///
/// Its parameters are `periodic.variance`, `.length_scale` and `.period`. The length scale has no
/// units: above 1 the cycle is near a sinusoid, and below 1 it has finer detail.
#[derive(Debug, Clone, Default)]
pub struct Periodic {
    variance: Param,
    pub(crate) lengths: PerColumn,
    period: Param,
}

impl Periodic {
    /// The kernel with automatic values. `fit` looks for the period in the data.
    pub fn new() -> Self {
        Self::default()
    }

    variance_builder!(variance);
    length_builders!(lengths);

    /// Sets the period p, as a number or a [`Param`].
    #[must_use]
    pub fn period(mut self, period: impl Into<Param>) -> Self {
        self.period = period.into();
        self
    }

    fn correlations(&self, values: &[f64], pairs: Pairs, out: &mut [f64]) {
        let frequency = values[values.len() - 1].recip();
        let mut cycles = vec![0.0; out.len()];
        out.fill(0.0);
        for c in 0..pairs.columns() {
            let scale = values[1 + self.lengths.index(c)].recip();
            simd::differences(&pairs, c, frequency, &mut cycles);
            simd::vectorised_with(
                #[inline(always)]
                |fma| {
                    for (sum, &t) in out.iter_mut().zip(&cycles) {
                        *sum += (sin_cos_pi(fma, t).0 * scale).powi(2);
                    }
                },
            );
        }
        simd::vectorised_with(
            #[inline(always)]
            |fma| {
                for sum in out {
                    *sum = decay(fma, 2.0 * *sum);
                }
            },
        );
    }
}

impl Kernel for Periodic {
    fn name(&self) -> &str {
        "periodic"
    }

    fn parameters(&self, columns: usize) -> Result<Vec<Parameter>> {
        let variance = vec![Parameter::new("variance", Role::Variance, self.variance)];
        let lengths = (self.lengths).parameters("length_scale", Role::Shape, columns)?;
        let period = vec![Parameter::new("period", Role::Period, self.period)];
        Ok([variance, lengths, period].concat())
    }

    fn covariance(&self, values: &[f64], pairs: Pairs, out: &mut [f64]) {
        self.correlations(values, pairs, out);
        simd::scale(out, values[0]);
    }

    /// With t = Δ/p, s = sin πt and c = cos πt: ∂k/∂l = 4k·s²/l³ and ∂k/∂t = −4πk·s·c/l².
    fn gradient(&self, values: &[f64], pairs: Pairs, weights: &[f64], mut gradient: Gradient) {
        let count = weights.len();
        let last = values.len() - 1;
        let v = values[0];
        let frequency = values[last].recip();
        let [mut weighted, mut cycles, mut squares] = [(); 3].map(|()| vec![0.0; count]);
        let mut products = vec![0.0; count];
        self.correlations(values, pairs, &mut weighted);
        simd::multiply(&mut weighted, weights);
        gradient.parameters[0] += simd::sum(&weighted);

        for c in 0..pairs.columns() {
            let index = 1 + self.lengths.index(c);
            let scale = values[index].recip();
            simd::differences(&pairs, c, frequency, &mut cycles);
            simd::vectorised_with(
                #[inline(always)]
                |fma| {
                    for ((square, product), &t) in
                        squares.iter_mut().zip(&mut products).zip(&cycles)
                    {
                        let (sine, cosine) = sin_cos_pi(fma, t);
                        *square = sine * sine;
                        *product = sine * cosine;
                    }
                },
            );
            gradient.parameters[index] += 4.0 * v * scale.powi(3) * simd::dot(&weighted, &squares);
            let by_difference = -4.0 * PI * v * scale * scale * frequency;
            if let Some(totals) = gradient.input(c) {
                simd::add_by_left(totals, by_difference, &weighted, &products);
            }
            simd::multiply(&mut products, &cycles);
            gradient.parameters[last] -= by_difference * simd::dot(&weighted, &products);
        }
    }

    fn has_input_gradient(&self) -> bool {
        true
    }

    fn jet<'t>(&self, at: At<'t>) -> Option<Jet<'t>> {
        let frequency = at.value(at.values.len() - 1).recip() * PI;
        let sine = |c| {
            (at.difference(c) * frequency).sin_cos().0 * at.value(1 + self.lengths.index(c)).recip()
        };
        Some(at.value(0) * ((0..at.columns()).map(sine).map(|s| s * s).sum::<Jet>() * 2.0).decay())
    }

    /// With z = 1/l², harmonic j has the share 2·e⁻ᶻ·Iⱼ(z), or half that at j = 0 (Solin and Särkkä
    /// 2014).
    fn state_space(&self, values: &[f64], _: &[bool]) -> Vec<StateSpaceForm> {
        let z = values[1].powi(-2).min(1e6);
        // Miller's recurrence gives each Iⱼ/Iⱼ₋₁ from far above, and the shares add up to 1.
        let mut bessel = vec![0.0; 24 + 10 * z.sqrt().ceil() as usize];
        for j in (1..bessel.len() - 1).rev() {
            bessel[j] = (2.0 * j as f64 / z + bessel[j + 1]).recip();
        }
        bessel[0] = 1.0;
        (1..bessel.len()).for_each(|j| bessel[j] *= bessel[j - 1]);
        let total = 2.0 * simd::sum(&bessel) - 1.0;
        let term = |j: usize| {
            let (weight, dynamics) = match j {
                0 => (1.0 / total, Dynamics::Constant),
                _ => (
                    2.0 / total,
                    Dynamics::Oscillating {
                        period: values.len() - 1,
                        harmonic: j as f64,
                        quality: None,
                    },
                ),
            };
            let by_z = 0.5 * (bessel[j.abs_diff(1)] + bessel[j + 1]) - bessel[j];
            StateSpaceForm {
                dynamics,
                share: weight * bessel[j],
                share_slope: Some((1, -2.0 * z / values[1] * weight * by_z)),
            }
        };
        (0..bessel.len() - 1)
            .map(term)
            .take_while(|term| term.share > NEGLIGIBLE)
            .collect()
    }

    fn spectrum(&self, values: &[f64], columns: usize) -> Option<Spectrum> {
        // Within what can be counted. Outside it the cycle is flat, or white noise, already.
        let rate = |l: f64| (0.5 / (l * l)).clamp(1e-300, 1e18);
        let rates = self.lengths.each(&values[1..], columns).map(rate).collect();
        Some(Spectrum::Waves {
            variance: values[0],
            frequencies: Frequencies::Harmonics { rates },
            scales: vec![values[values.len() - 1].recip(); columns],
        })
    }

    fn level(&self) -> Level {
        Level::Included
    }

    fn recipe(&self) -> Option<Recipe> {
        let recipe = Recipe::new("periodic")
            .with("variance", Field::Param(self.variance))
            .with("length_scale", Field::PerColumn(self.lengths.clone()))
            .with("period", Field::Param(self.period));
        Some(recipe)
    }
}

operators!(Periodic);
