//! Successes and failures by the logistic link σ, at a known g and averaged over a normal one.
//!
//! Counts may be as large as 2⁵³, so terms of their size must cancel before they are rounded.

use std::f64::consts::TAU;

use libm::lgamma;

use super::family::Normal;
use crate::numeric::special::{logistic, normal_cdf, softplus};

/// Up to this deviation, the normal variable is the narrower of the two.
const NARROW: f64 = 2.5;

/// Under this variance, Jensen's gap would lose its digits as a difference.
const SLIGHT: f64 = 1e-4;

/// Up to this many trials, the plain formula for a probability keeps eleven digits.
const FEW: f64 = 1e4;

/// The outcomes of some trials. The numbers need not be whole.
#[derive(Debug, Clone, Copy)]
pub(super) struct Tally {
    pub(super) successes: f64,
    pub(super) failures: f64,
}

impl Tally {
    fn trials(self) -> f64 {
        self.successes + self.failures
    }

    /// ln [C(a + b, a)·σ(g)ᵃ·σ(−g)ᵇ], for a successes and b failures.
    pub(super) fn log_probability(self, g: f64) -> f64 {
        let Self {
            successes: a,
            failures: b,
        } = self;
        let n = self.trials();
        let log_choices = if a == 0.0 || b == 0.0 {
            0.0
        } else if n <= FEW {
            lgamma(n + 1.0) - lgamma(a + 1.0) - lgamma(b + 1.0)
        } else {
            // The greatest probability by Stirling's formula, less the deviance.
            let errors = stirling_error(n) - stirling_error(a) - stirling_error(b);
            return errors - 0.5 * (TAU * (a / n * b)).ln() - self.half_deviance(g);
        };
        log_choices - n * softplus(-g.abs()) - a * (-g).max(0.0) - b * g.max(0.0)
    }

    /// a·ln(p/σ(g)) + b·ln(q/σ(−g)), where p and q are the shares of successes and failures.
    fn half_deviance(self, g: f64) -> f64 {
        let Self {
            successes: a,
            failures: b,
        } = self;
        let best = a.ln() - b.ln();
        let excess = g - best;
        if excess.abs() > 1.0 {
            return a * (softplus(-g) - softplus(-best)) + b * (softplus(g) - softplus(best));
        }
        let p = a / self.trials();
        let q = b / self.trials();
        a * (q * (-excess).exp_m1()).ln_1p() + b * (p * excess.exp_m1()).ln_1p()
    }

    /// The mean of [`Self::log_probability`] over a normal g with this `mean` and these `averages`.
    pub(super) fn expected_log_probability(self, mean: f64, averages: &Averages) -> f64 {
        self.log_probability(mean) - self.trials() * averages.gap
    }

    /// The derivative of that by the mean of g.
    pub(super) fn by_mean(self, averages: &Averages) -> f64 {
        self.successes * averages.failure - self.failures * averages.success
    }
}

/// ln x! − ln(√(2πx)·(x/e)ˣ).
fn stirling_error(x: f64) -> f64 {
    if x < 100.0 {
        return lgamma(x + 1.0) - x * (x.ln() - 1.0) - 0.5 * (TAU * x).ln();
    }
    (1.0 - (30.0 * x * x).recip()) / (12.0 * x)
}

/// Means over a normal g, to about 1e-10.
#[derive(Debug, Clone, Copy)]
pub(super) struct Averages {
    /// Jensen's gap: the mean of ln(1 + eᵍ), less its value at the mean of g.
    pub(super) gap: f64,
    /// Of σ(g).
    pub(super) success: f64,
    /// Of σ(−g).
    pub(super) failure: f64,
    /// Of σ′(g) = σ(g)·σ(−g).
    pub(super) curvature: f64,
}

impl Averages {
    /// The mean of ln(1 + eᵍ) is that of max(g − t, 0) for a logistic t. The trapezium rule runs
    /// over whichever of g and t is narrower, so that the other's part is smooth on its grid.
    pub(super) fn over(Normal { mean, variance }: Normal) -> Self {
        // The side on which the results are small keeps their digits.
        let near = -mean.abs();
        let deviation = variance.sqrt();
        let at_mean = Sums::at(near);
        let sums = match deviation <= NARROW {
            true => over_normal(near, deviation, at_mean),
            false => over_logistic(near, deviation),
        };
        let rarer = sums.chance / sums.weight;
        let curvature = sums.curvature / sums.weight;
        let gap = match variance < SLIGHT {
            // The gap's derivative by the variance is half the curvature.
            true => 0.25 * variance * (at_mean.curvature + curvature),
            false => sums.softplus / sums.weight - at_mean.softplus,
        };
        Self {
            gap,
            success: if mean > 0.0 { 1.0 - rarer } else { rarer },
            failure: if mean > 0.0 { rarer } else { 1.0 - rarer },
            curvature,
        }
    }
}

/// Weighted sums of ln(1 + eᵍ) and of its first two derivatives.
#[derive(Clone, Copy, Default)]
struct Sums {
    weight: f64,
    softplus: f64,
    chance: f64,
    curvature: f64,
}

impl Sums {
    fn at(g: f64) -> Self {
        let (p, q) = logistic(g);
        Self {
            weight: 1.0,
            softplus: g.max(0.0) - (-p.min(q)).ln_1p(),
            chance: p,
            curvature: p * q,
        }
    }

    fn add(&mut self, weight: f64, term: Self) {
        self.weight += weight * term.weight;
        self.softplus += weight * term.softplus;
        self.chance += weight * term.chance;
        self.curvature += weight * term.curvature;
    }
}

fn over_normal(mean: f64, deviation: f64, at_mean: Sums) -> Sums {
    let step = (0.7 / deviation).min(0.8);
    let count = ((6.5 + deviation) / step) as i32;
    let mut sums = at_mean;
    for z in (1..=count).map(|k| step * f64::from(k)) {
        let weight = (-0.5 * z * z).exp();
        sums.add(weight, Sums::at(mean - deviation * z));
        sums.add(weight, Sums::at(mean + deviation * z));
    }
    sums
}

fn over_logistic(mean: f64, deviation: f64) -> Sums {
    let mut sums = Sums::default();
    for t in (-36..=36).map(|k| 0.7 * f64::from(k)) {
        let z = (mean - t) / deviation;
        let chance = normal_cdf(z);
        let density = (-0.5 * z * z).exp() / TAU.sqrt();
        let term = Sums {
            weight: 1.0,
            softplus: deviation * (density + z * chance),
            chance,
            curvature: density / deviation,
        };
        let (p, q) = logistic(t);
        sums.add(p * q, term);
    }
    sums
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_averages_match_a_fine_sum_at_any_variance() {
        for deviation in [0.0, 1e-3, 0.0099, 0.5, 2.49, 2.51, 7.0, 100.0, 1e3_f64] {
            for mean in [-30.0, -3.0, 0.0, 0.7, deviation, -2.0 * deviation] {
                let step = 0.3 / deviation.max(3.0);
                let reach = (9.0 / step) as i32;
                let check = |found: f64, function: fn(f64) -> f64| {
                    let nodes = (-reach..=reach).map(|k| f64::from(k) * step);
                    let terms =
                        nodes.map(|z| (-0.5 * z * z).exp() * function(mean + deviation * z));
                    let sum = step * terms.sum::<f64>() / TAU.sqrt();
                    assert!(
                        (found - sum).abs() < 1e-9 * sum.max(1.0),
                        "{found} for {sum} at {mean} ± {deviation}"
                    );
                };
                let variance = deviation * deviation;
                let found = Averages::over(Normal { mean, variance });
                check(found.gap + softplus(mean), |g| {
                    if g > 40.0 { g } else { g.exp().ln_1p() }
                });
                check(found.success, |g| 1.0 / (1.0 + (-g).exp()));
                check(found.failure, |g| 1.0 / (1.0 + g.exp()));
                check(found.curvature, |g| 0.5 / (1.0 + g.cosh()));
            }
        }
    }
}
