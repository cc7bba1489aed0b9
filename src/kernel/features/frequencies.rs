//! Random frequencies of the stationary kernels, whose correlations are E[cos ω·Δ] (Bochner).
//!
//! What is left uncertain among dense data lies far out in the spectrum, where a plain sample has
//! no frequency at all. So half are drawn from wider spectra, and weighted to keep the expectation.

use rand::RngExt;
use rand::rngs::StdRng;
use rand_distr::{Cauchy, Gamma, Poisson, StandardNormal};

use crate::kernel::description::Frequencies;
use crate::simd;

/// The factors that widen a spectrum with a Gaussian tail, and one whose tail is a power.
const LIGHT: [f64; 4] = [1.0, 1.0, 1.7, 3.0];
const HEAVY: [f64; 6] = [1.0, 1.0, 1.0, 4.0, 16.0, 64.0];

/// What is added to the rate of the counts behind a harmonic.
const FASTER: [f64; 4] = [0.0, 0.0, 1.0, 4.0];

pub(super) fn normal(rng: &mut StdRng) -> f64 {
    rng.sample(StandardNormal)
}

impl Frequencies {
    /// Writes one ω for each column, and returns their weight, which is at most 2.
    pub(super) fn draw(&self, omega: &mut [f64], rng: &mut StdRng) -> f64 {
        let square = |omega: &[f64]| omega.iter().map(|w| w * w).sum::<f64>();
        match *self {
            Self::Normal => {
                omega.fill_with(|| normal(rng));
                widen(omega, &LIGHT, rng, |omega| -0.5 * square(omega))
            }
            Self::NormalMixture { shape } => {
                let weight = Self::Normal.draw(omega, rng);
                simd::scale(omega, gamma(shape, rng).sqrt());
                weight
            }
            Self::Student { nu } => {
                let deviation = gamma(nu, rng).max(f64::EPSILON.powi(4)).sqrt().recip();
                omega.fill_with(|| deviation * normal(rng));
                let power = -nu - 0.5 * omega.len() as f64;
                let log_density = |omega: &[f64]| power * (0.5 * square(omega) / nu).ln_1p();
                widen(omega, &HEAVY, rng, log_density)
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
