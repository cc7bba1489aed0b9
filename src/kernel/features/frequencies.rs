//! Random frequencies of the stationary kernels, whose correlations are E[cos ω·Δ] (Bochner).
//!
//! What is left uncertain among dense data lies far out in the spectrum, where a plain sample has
//! no frequency at all. So half are drawn from wider spectra, and weighted to keep the expectation.

use crate::numeric::special::softplus;
use rand::RngExt;
use rand::rngs::StdRng;
use rand_distr::{Cauchy, Gamma, Poisson, StandardNormal};
use std::f64::consts::TAU;

use crate::kernel::description::Frequencies;
use crate::numeric::simd;

/// The factors that widen a spectrum with a Gaussian tail, and one whose tail is a power.
const LIGHT: [f64; 4] = [1.0, 1.0, 1.7, 3.0];
const HEAVY: [f64; 6] = [1.0, 1.0, 1.0, 4.0, 16.0, 64.0];

/// What is added to the rate of the counts behind a harmonic.
const FASTER: [f64; 4] = [0.0, 0.0, 1.0, 4.0];

pub(super) fn normal(rng: &mut StdRng) -> f64 {
    rng.sample(StandardNormal)
}

impl Frequencies {
    /// Writes one ω for each column, and returns their weight. A power-law tail decides how rough a
    /// draw is, so there the size and direction of ω follow a `stratum` of two uniform numbers,
    /// which the features cover evenly.
    pub(super) fn draw(&self, omega: &mut [f64], stratum: [f64; 2], rng: &mut StdRng) -> f64 {
        let square = |omega: &[f64]| omega.iter().map(|w| w * w).sum::<f64>();
        match *self {
            Self::Normal => {
                omega.fill_with(|| normal(rng));
                widen(omega, &LIGHT, rng, |omega| -0.5 * square(omega))
            }
            Self::NormalMixture { shape } => {
                let weight = Self::Normal.draw(omega, stratum, rng);
                simd::scale(omega, gamma(shape, rng).sqrt());
                weight
            }
            // t = ω²/2ν has the density t^(d/2 − 1)·(1 + t)^(−d/2 − ν)/B(d/2, ν). Its logarithm is
            // drawn from a wider logistic distribution on either side of its mode.
            Self::Student { nu } => {
                let [share, turn] = stratum;
                let half = 0.5 * omega.len() as f64;
                let odds = (share / (1.0 - share)).ln();
                let bulk = (half.recip() + nu.recip()).sqrt();
                let width = if odds < 0.0 {
                    bulk.max(half.recip())
                } else {
                    (2.5 * bulk).min(4.0).max(nu.recip())
                };
                let log_t = (half / nu).ln() + width * odds;
                match omega {
                    [a, b] => (*a, *b) = (TAU * turn).sin_cos(),
                    _ => omega.fill_with(|| normal(rng)),
                }
                simd::scale(
                    omega,
                    (2.0 * nu * log_t.min(150.0).exp() / square(omega)).sqrt(),
                );
                let log_beta = libm::lgamma(half) + libm::lgamma(nu) - libm::lgamma(half + nu);
                (half * log_t - (half + nu) * softplus(log_t) - log_beta).exp() * width
                    / (share * (1.0 - share))
            }
            Self::Harmonics { ref rates } => harmonics(omega, rates, rng),
            Self::Resonance { zeta: 0.0 } => {
                omega.fill_with(|| normal(rng).signum());
                1.0
            }
            Self::Resonance { zeta } => {
                omega.fill_with(|| resonance(zeta, rng) * normal(rng).signum());
                let each = |w: &f64| -2.0 * (w * w - 1.0).hypot(2.0 * zeta * w).ln();
                widen(omega, &HEAVY, rng, |omega| omega.iter().map(each).sum())
            }
        }
    }
}

/// A gamma variable of mean 1.
fn gamma(shape: f64, rng: &mut StdRng) -> f64 {
    rng.sample(Gamma::new(shape, shape.recip()).expect("a shape is positive"))
}

/// Multiplies a draw ω from p by one of the `factors` c, and returns p(ω) over the mixture of
/// p(ω/c)/cᵈ that it then comes from.
fn widen(
    omega: &mut [f64],
    factors: &[f64],
    rng: &mut StdRng,
    log_density: impl Fn(&[f64]) -> f64,
) -> f64 {
    let factor = factors[rng.random_range(0..factors.len())];
    omega.iter_mut().for_each(|omega| *omega *= factor);
    let own = log_density(omega);
    weight(factors, |c| {
        let narrowed = Vec::from_iter(omega.iter().map(|omega| omega / c));
        log_density(&narrowed) - omega.len() as f64 * c.ln() - own
    })
}

/// p/q, for q an even mixture whose parts have these logarithms of their ratios to p.
fn weight(parts: &[f64], log_ratio: impl Fn(f64) -> f64) -> f64 {
    parts.len() as f64 / parts.iter().map(|&part| log_ratio(part).exp()).sum::<f64>()
}

/// Writes a harmonic for each column, and returns their weight.
fn harmonics(omega: &mut [f64], rates: &[f64], rng: &mut StdRng) -> f64 {
    let columns = rates.len() as f64;
    let added = FASTER[rng.random_range(0..FASTER.len())] / columns;
    let mut totals = Vec::with_capacity(rates.len());
    for (omega, rate) in omega.iter_mut().zip(rates) {
        let count = Poisson::new(rate + added).expect("the rate is clamped");
        let (up, down): (f64, f64) = (rng.sample(count), rng.sample(count));
        *omega = up - down;
        totals.push(up + down);
    }
    weight(&FASTER, |added| {
        let each = |(total, rate): (&f64, &f64)| total * (added / columns / rate).ln_1p();
        totals.iter().zip(rates).map(each).sum::<f64>() - 2.0 * added
    })
}

/// |ω|, by rejection: p is the product of two Cauchy densities, and the sharper one proposes.
fn resonance(zeta: f64, rng: &mut StdRng) -> f64 {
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
