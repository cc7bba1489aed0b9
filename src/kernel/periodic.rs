//! Exactly repeating functions.

use std::f64::consts::PI;

use rand::RngExt;
use rand::rngs::StdRng;
use rand_distr::Poisson;

use super::builders::{PerColumn, length_builders, variance_builder};
use super::constant::Still;
use super::contract::{Gradient, Kernel};
use super::frequencies::{Frequencies, mixture_weight};
use super::jet::{Jet, JetInputs};
use super::oscillator::Ringing;
use super::spectrum::Spectrum;
use super::state_space::{Setting, StateSpaceForm, Subsystem};
use super::structure::{Level, Pattern, Structure};
use crate::data::points::Pairs;
use crate::error::Result;
use crate::numeric::simd::{self, decay, sin_cos_pi};
use crate::parameter::{Param, Parameter, Role};

/// The share of the variance under which a harmonic is left out of the state.
const NEGLIGIBLE: f64 = 1e-14;

/// What is added to the rate of the counts behind a drawn harmonic, to widen the spectrum.
const FASTER: [f64; 4] = [0.0, 0.0, 1.0, 4.0];

/// The periodic kernel, k = v·exp(−2·Σ sin²(π·Δ/p)/l²), with Δ the raw difference and Σ over the
/// columns. Its functions repeat exactly with period p; multiply it by an [`Rbf`](super::Rbf) to
/// let the cycle change slowly.
///
/// Its parameters are `periodic.variance`, `.length_scale` and `.period`. The length scale has no
/// units: above 1 the cycle is near a sinusoid, and below 1 it has finer detail.
///
/// ```
/// use gaussproc::kernel::{Noise, Periodic, Rbf};
///
/// // A yearly cycle whose shape changes slowly.
/// let kernel = Periodic::new().period(365.25) * Rbf::new() + Noise::new();
/// ```
#[doc(alias("ExpSineSquared", "seasonal"))]
#[derive(Debug, Clone, PartialEq, Default)]
pub struct Periodic {
    pub(crate) variance: Param,
    pub(crate) lengths: PerColumn,
    pub(crate) period: Param,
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
        let mut weighted = vec![0.0; count];
        let mut cycles = vec![0.0; count];
        let mut squares = vec![0.0; count];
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

    fn structure(&self) -> Structure {
        Structure::default()
            .pattern(Pattern::Stationary)
            .level(Level::Included)
    }

    /// With z = 1/l², harmonic j has the share 2·e⁻ᶻ·Iⱼ(z), or half that at j = 0 (Solin and Särkkä
    /// 2014).
    fn state_space(&self, values: &[f64]) -> Option<StateSpaceForm> {
        let variance = Setting::of(values, 0);
        let length = Setting::of(values, 1);
        let period = Setting::of(values, 2);
        let z = length.value.powi(-2).min(1e6);
        let bessel = scaled_bessel(z);
        let weight = |j: usize| if j == 0 { 1.0 } else { 2.0 };
        let share = |j: usize| weight(j) * bessel[j];
        let term = |j: usize| {
            let ringing = Ringing {
                period,
                harmonic: j as f64,
                quality: None,
            };
            let mut term = match j {
                0 => Subsystem::new(Still, variance, share(j)),
                _ => Subsystem::new(ringing, variance, share(j)),
            };
            let by_z = weight(j) * (0.5 * (bessel[j.abs_diff(1)] + bessel[j + 1]) - bessel[j]);
            let by_length = -2.0 * z / length.value * by_z;
            term.variance_derivatives
                .push((length.place, variance.value * by_length));
            term
        };
        let harmonics = (0..bessel.len() - 1).take_while(|&j| share(j) > NEGLIGIBLE);
        Some(StateSpaceForm::known(harmonics.map(term)))
    }

    fn spectrum(&self, values: &[f64], columns: usize) -> Option<Spectrum> {
        // Within what can be counted. Outside it the cycle is flat, or white noise, already.
        let rate = |l: f64| (0.5 / (l * l)).clamp(1e-300, 1e18);
        let rates = Vec::from_iter(self.lengths.each(&values[1..], columns).map(rate));
        let frequencies = Frequencies::weighted(move |omega, _, rng| harmonics(omega, &rates, rng));
        let scales = vec![values[values.len() - 1].recip(); columns];
        Some(Spectrum::waves(values[0], frequencies, scales))
    }

    fn jet<'t>(&self, at: JetInputs<'t>) -> Option<Jet<'t>> {
        let frequency = at.parameter(at.values.len() - 1).recip() * PI;
        let square = |c| {
            let (sine, _) = (at.difference(c) * frequency).sin_cos();
            let scaled = sine * at.parameter(1 + self.lengths.index(c)).recip();
            scaled * scaled
        };
        let sum: Jet = (0..at.columns()).map(square).sum();
        Some(at.parameter(0) * (sum * 2.0).decay())
    }
}

/// e⁻ᶻ·Iⱼ(z), from j = 0 to far past all that matter. Miller's recurrence gives each Iⱼ/Iⱼ₋₁ from
/// above, and I₀ + 2·Σ Iⱼ = eᶻ.
fn scaled_bessel(z: f64) -> Vec<f64> {
    let mut bessel = vec![0.0; 24 + 10 * z.sqrt().ceil() as usize];
    for j in (1..bessel.len() - 1).rev() {
        bessel[j] = (2.0 * j as f64 / z + bessel[j + 1]).recip();
    }
    bessel[0] = 1.0;
    (1..bessel.len()).for_each(|j| bessel[j] *= bessel[j - 1]);
    let total = 2.0 * simd::sum(&bessel) - 1.0;
    simd::scale(&mut bessel, total.recip());
    bessel
}

/// Writes a harmonic for each column, and returns their weight. Each is the difference of two
/// Poisson counts of its rate (Skellam's distribution).
fn harmonics(omega: &mut [f64], rates: &[f64], rng: &mut StdRng) -> f64 {
    let columns = rates.len() as f64;
    let added = FASTER[rng.random_range(0..FASTER.len())] / columns;
    let mut totals = Vec::with_capacity(rates.len());
    for (omega, rate) in omega.iter_mut().zip(rates) {
        let count = Poisson::new(rate + added).expect("the rate is clamped");
        let up: f64 = rng.sample(count);
        let down: f64 = rng.sample(count);
        *omega = up - down;
        totals.push(up + down);
    }
    mixture_weight(&FASTER, |added| {
        let each = |(total, rate): (&f64, &f64)| total * (added / columns / rate).ln_1p();
        totals.iter().zip(rates).map(each).sum::<f64>() - 2.0 * added
    })
}
