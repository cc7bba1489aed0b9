//! Special functions of one number.

use std::f64::consts::{SQRT_2, TAU};

/// σ(g) = 1/(1 + exp(−g)) and 1 − σ(g), each to full precision.
pub(crate) fn logistic(g: f64) -> (f64, f64) {
    let odds = (-g.abs()).exp();
    let likelier = 1.0 / (1.0 + odds);
    let rarer = odds / (1.0 + odds);
    if g > 0.0 {
        (likelier, rarer)
    } else {
        (rarer, likelier)
    }
}

/// ln(1 + exp(g)).
pub(crate) fn softplus(g: f64) -> f64 {
    g.max(0.0) + (-g.abs()).exp().ln_1p()
}

/// Φ, the standard normal distribution function.
pub(crate) fn normal_cdf(z: f64) -> f64 {
    0.5 * libm::erfc(-z / SQRT_2)
}

/// ln Φ, by Laplace's continued fraction where Φ itself would soon underflow.
pub(crate) fn normal_log_cdf(z: f64) -> f64 {
    if z > -30.0 {
        return normal_cdf(z).ln();
    }
    normal_log_density(z, 1.0) - (laplace_fraction(z, 5) - z).ln()
}

/// So many `terms` of c = 1/(t + 2/(t + 3/…)), where t = −z. Far under zero, Φ(z)/φ(z) is 1/(t + c).
pub(crate) fn laplace_fraction(z: f64, terms: u32) -> f64 {
    (1..=terms)
        .rev()
        .fold(0.0, |tail, k| f64::from(k) / (tail - z))
}

/// ln N(error | 0, variance).
pub(crate) fn normal_log_density(error: f64, variance: f64) -> f64 {
    -0.5 * (error * error / variance + (TAU * variance).ln())
}

/// Φ⁻¹ by Newton's method on the lower half, where from 0 it cannot overshoot.
pub(crate) fn normal_quantile(probability: f64) -> f64 {
    let tail = probability.min(1.0 - probability);
    let mut z = 0.0_f64;
    loop {
        let step = (normal_cdf(z) - tail) * TAU.sqrt() * (0.5 * z * z).exp();
        z -= step;
        if step < 1e-8 {
            return z.copysign(probability - 0.5);
        }
    }
}

/// ψ = (ln Γ)′ for x > 0, by its recurrence and then its asymptotic series.
pub(crate) fn digamma(mut x: f64) -> f64 {
    let mut total = 0.0;
    while x < 12.0 {
        total -= x.recip();
        x += 1.0;
    }
    let series = [
        1.0 / 132.0,
        -1.0 / 240.0,
        1.0 / 252.0,
        -1.0 / 120.0,
        1.0 / 12.0,
    ];
    total + x.ln() - 0.5 / x - series.iter().fold(0.0, |sum, term| (sum + term) / (x * x))
}

/// The mean of max(y, 0), for a normal y.
pub(crate) fn mean_above_zero(mean: f64, deviation: f64) -> f64 {
    let z = mean / deviation;
    (mean * normal_cdf(z) + deviation * normal_log_density(z, 1.0).exp()).max(0.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn normal_quantiles_match_the_tables() {
        assert!((normal_quantile(0.975) - 1.959_963_984_540_054).abs() < 1e-12);
        assert!((normal_quantile(1e-9) + 5.997_807_015).abs() < 1e-8);
    }

    #[test]
    fn digamma_has_its_closed_forms() {
        let euler = 0.577_215_664_901_532_9;
        assert!((digamma(1.0) + euler).abs() < 1e-13);
        assert!((digamma(0.5) + euler + 4_f64.ln()).abs() < 1e-13);
    }
}
