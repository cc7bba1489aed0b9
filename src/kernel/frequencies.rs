//! Random frequencies of stationary kernels, whose correlations are E[cos ω·Δ] (Bochner).
//!
//! What is left uncertain among dense data lies far out in the spectrum, where a plain sample has
//! no frequency at all. So half are drawn from wider spectra, and weighted to keep the expectation.

use std::f64::consts::TAU;
use std::fmt;
use std::sync::Arc;

use rand::RngExt;
use rand::rngs::StdRng;
use rand_distr::{Gamma, StandardNormal};

use crate::numeric::simd;
use crate::numeric::special::softplus;

/// The factors that widen a spectrum with a Gaussian tail.
const LIGHT: [f64; 4] = [1.0, 1.0, 1.7, 3.0];

/// Two uniform numbers that the features of a draw cover evenly. A power-law tail decides how rough
/// a draw is, so there they set the size and the direction of ω.
#[derive(Debug, Clone, Copy)]
pub(super) struct Stratum {
    pub(super) size: f64,
    pub(super) direction: f64,
}

type Sampler = dyn Fn(&mut [f64], Stratum, &mut StdRng) -> f64 + Send + Sync;

/// A spectral density: the distribution of a vector ω, in radians for each length scale, for which
/// a correlation is E[cos ω·r] at a difference of r length scales.
#[derive(Clone)]
pub struct Frequencies(Arc<Sampler>);

impl Frequencies {
    /// Standard normal, for the correlation exp(−r²/2).
    pub fn normal() -> Self {
        Self::weighted(|omega, _, rng| widened_normal(omega, rng))
    }

    /// Normal, with a variance that is gamma of mean 1 and a positive `shape` α, for the
    /// correlation (1 + r²/2α)^−α.
    pub fn normal_mixture(shape: f64) -> Self {
        let gamma = Gamma::new(shape, shape.recip());
        Self::weighted(move |omega, _, rng| {
            let weight = widened_normal(omega, rng);
            let variance = gamma.map_or(f64::NAN, |gamma| rng.sample(gamma));
            simd::scale(omega, variance.sqrt());
            weight
        })
    }

    /// Multivariate Student's t with positive `degrees` of freedom 2ν, for the Matérn correlation
    /// of order ν.
    pub fn student(degrees: f64) -> Self {
        Self::weighted(move |omega, stratum, rng| student(0.5 * degrees, omega, stratum, rng))
    }

    /// Any other distribution: `draw` fills ω, which has an element for each axis, with a sample.
    ///
    /// ```
    /// use gaussproc::kernel::Frequencies;
    /// use gaussproc::rand::RngExt;
    ///
    /// // On one column, the correlation sin(r)/r.
    /// let band = Frequencies::drawn_by(|omega, rng| omega[0] = rng.random_range(-1.0..1.0));
    /// ```
    pub fn drawn_by(draw: impl Fn(&mut [f64], &mut StdRng) + Send + Sync + 'static) -> Self {
        Self::weighted(move |omega, _, rng| {
            draw(omega, rng);
            1.0
        })
    }

    /// From an importance sampler, which writes ω and returns its weight.
    pub(super) fn weighted(
        draw: impl Fn(&mut [f64], Stratum, &mut StdRng) -> f64 + Send + Sync + 'static,
    ) -> Self {
        Self(Arc::new(draw))
    }

    /// Writes one ω, and returns its weight.
    pub(super) fn draw(&self, omega: &mut [f64], stratum: Stratum, rng: &mut StdRng) -> f64 {
        (self.0)(omega, stratum, rng)
    }
}

impl fmt::Debug for Frequencies {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Frequencies").finish_non_exhaustive()
    }
}

pub(super) fn normal(rng: &mut StdRng) -> f64 {
    rng.sample(StandardNormal)
}

fn square(omega: &[f64]) -> f64 {
    omega.iter().map(|w| w * w).sum()
}

fn widened_normal(omega: &mut [f64], rng: &mut StdRng) -> f64 {
    omega.fill_with(|| normal(rng));
    widen(omega, &LIGHT, rng, |omega| -0.5 * square(omega))
}

/// t = ω²/2ν has the density t^(d/2 − 1)·(1 + t)^(−d/2 − ν)/B(d/2, ν). Its logarithm is drawn from
/// a wider logistic distribution on either side of its mode.
fn student(nu: f64, omega: &mut [f64], stratum: Stratum, rng: &mut StdRng) -> f64 {
    let share = stratum.size;
    let half = 0.5 * omega.len() as f64;
    let odds = (share / (1.0 - share)).ln();
    let bulk = (half.recip() + nu.recip()).sqrt();
    let width = match odds < 0.0 {
        true => bulk.max(half.recip()),
        false => (2.5 * bulk).min(4.0).max(nu.recip()),
    };
    let log_t = (half / nu).ln() + width * odds;
    match omega {
        [a, b] => (*a, *b) = (TAU * stratum.direction).sin_cos(),
        _ => omega.fill_with(|| normal(rng)),
    }
    let squared_size = 2.0 * nu * log_t.min(150.0).exp();
    simd::scale(omega, (squared_size / square(omega)).sqrt());
    let log_beta = libm::lgamma(half) + libm::lgamma(nu) - libm::lgamma(half + nu);
    let density = (half * log_t - (half + nu) * softplus(log_t) - log_beta).exp();
    density * width / (share * (1.0 - share))
}

/// Multiplies a draw ω from p by one of the `factors` c, and returns p(ω) over the mixture of
/// p(ω/c)/cᵈ that it then comes from.
pub(super) fn widen(
    omega: &mut [f64],
    factors: &[f64],
    rng: &mut StdRng,
    log_density: impl Fn(&[f64]) -> f64,
) -> f64 {
    let factor = factors[rng.random_range(0..factors.len())];
    omega.iter_mut().for_each(|omega| *omega *= factor);
    let own = log_density(omega);
    mixture_weight(factors, |c| {
        let narrowed = Vec::from_iter(omega.iter().map(|omega| omega / c));
        log_density(&narrowed) - omega.len() as f64 * c.ln() - own
    })
}

/// p/q, for q an even mixture whose parts have these logarithms of their ratios to p.
pub(super) fn mixture_weight(parts: &[f64], log_ratio: impl Fn(f64) -> f64) -> f64 {
    parts.len() as f64 / parts.iter().map(|&part| log_ratio(part).exp()).sum::<f64>()
}
