//! Random frequencies of the stationary kernels, whose correlations are E[cos ω·Δ] (Bochner).
//!
//! What is left uncertain among dense data lies far out in the spectrum, where a plain sample has
//! no frequency at all. So half are drawn from wider spectra, and weighted to keep the expectation.

use std::f64::consts::TAU;

use rand::RngExt;
use rand::rngs::StdRng;
use rand_distr::{Cauchy, Gamma, Poisson, StandardNormal};

use crate::kernel::{
    Cosine, Leaf, Matern12, Matern32, Matern52, Oscillator, Periodic, RationalQuadratic, Rbf,
    damping_ratio,
};

/// The factors that widen a spectrum with a Gaussian tail, and one whose tail is a power.
const LIGHT: [f64; 4] = [1.0, 1.0, 1.7, 3.0];
const HEAVY: [f64; 6] = [1.0, 1.0, 1.0, 4.0, 16.0, 64.0];

/// What is added to the rate of the counts behind a harmonic.
const FASTER: [f64; 4] = [0.0, 0.0, 1.0, 4.0];

pub(super) struct Spectrum {
    shape: Shape,
    /// The cycles in a unit of each column, for each unit of the shape's ω.
    scales: Vec<f64>,
}

enum Shape {
    /// Normal, or for the rational quadratic normal with this distribution of variances.
    Normal(Option<Gamma<f64>>),
    /// Student's t with 2ν degrees of freedom: normal with this distribution of precisions.
    Student { nu: f64, precision: Gamma<f64> },
    /// In each column, the difference of two Poisson counts of rate 1/2l² (Skellam's distribution).
    Harmonics { rates: Vec<f64> },
    /// In each column, p(ω) ∝ 1/((ω² − 1)² + 4ζ²ω²), which at ζ = 0 is ±1.
    Resonance { zeta: f64 },
}

pub(super) fn normal(rng: &mut StdRng) -> f64 {
    rng.sample(StandardNormal)
}

impl Spectrum {
    /// The spectrum of a kernel that has a known one.
    pub(super) fn of(leaf: &Leaf, values: &[f64]) -> Option<Self> {
        let columns = leaf.columns.len();
        // One length scale serves all columns.
        let each = |lengths: &[f64], of: fn(f64) -> f64| {
            Vec::from_iter(lengths.iter().cycle().take(columns).map(|&l| of(l)))
        };
        let radial = |shape, lengths| Self {
            shape,
            scales: each(lengths, |l| (TAU * l).recip()),
        };
        let cyclic = |shape, period: f64| Self {
            shape,
            scales: vec![period.recip(); columns],
        };
        let unit_mean = |shape: f64| Gamma::new(shape, shape.recip()).ok();
        let student = |nu| {
            Some(Shape::Student {
                nu,
                precision: unit_mean(nu)?,
            })
        };
        let rest = values.get(1..)?;
        let (&last, before) = rest.split_last()?;
        Some(if leaf.downcast::<Rbf>().is_some() {
            radial(Shape::Normal(None), rest)
        } else if leaf.downcast::<RationalQuadratic>().is_some() {
            radial(Shape::Normal(Some(unit_mean(last)?)), before)
        } else if leaf.downcast::<Matern12>().is_some() {
            radial(student(0.5)?, rest)
        } else if leaf.downcast::<Matern32>().is_some() {
            radial(student(1.5)?, rest)
        } else if leaf.downcast::<Matern52>().is_some() {
            radial(student(2.5)?, rest)
        } else if leaf.downcast::<Periodic>().is_some() {
            // Within what can be counted. Outside it the cycle is flat, or white noise, already.
            let rates = each(before, |l| (0.5 / (l * l)).clamp(1e-300, 1e18));
            cyclic(Shape::Harmonics { rates }, last)
        } else if leaf.downcast::<Cosine>().is_some() || leaf.downcast::<Oscillator>().is_some() {
            let zeta = damping_ratio(values);
            cyclic(Shape::Resonance { zeta }, rest[0])
        } else {
            return None;
        })
    }

    /// Writes one frequency for each column, and returns their weight, which is at most 2.
    pub(super) fn draw(&self, omega: &mut [f64], rng: &mut StdRng) -> f64 {
        let square = |omega: &[f64]| omega.iter().map(|w| w * w).sum::<f64>();
        let (weight, size) = match &self.shape {
            Shape::Normal(variance) => {
                omega.fill_with(|| normal(rng));
                let weight = widen(omega, &LIGHT, rng, |omega| -0.5 * square(omega));
                let size = variance.map_or(1.0, |variance| rng.sample(variance).sqrt());
                (weight, size)
            }
            Shape::Student { nu, precision } => {
                let precision = rng.sample(precision).max(f64::EPSILON.powi(4));
                let deviation = precision.sqrt().recip();
                omega.fill_with(|| deviation * normal(rng));
                let power = -nu - 0.5 * omega.len() as f64;
                let log_density = |omega: &[f64]| power * (0.5 * square(omega) / nu).ln_1p();
                (widen(omega, &HEAVY, rng, log_density), 1.0)
            }
            Shape::Harmonics { rates } => (harmonics(omega, rates, rng), 1.0),
            Shape::Resonance { zeta } if *zeta == 0.0 => {
                omega.fill_with(|| normal(rng).signum());
                (1.0, 1.0)
            }
            Shape::Resonance { zeta } => {
                omega.fill_with(|| resonance(*zeta, rng) * normal(rng).signum());
                let each = |w: &f64| -2.0 * (w * w - 1.0).hypot(2.0 * zeta * w).ln();
                let log_density = |omega: &[f64]| omega.iter().map(each).sum();
                (widen(omega, &HEAVY, rng, log_density), 1.0)
            }
        };
        for (omega, scale) in omega.iter_mut().zip(&self.scales) {
            *omega *= size * scale;
        }
        weight
    }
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
