//! Two classes, by the logistic link.

use std::borrow::Cow;
use std::f64::consts::SQRT_2;

use super::family::{Family, Link, Slopes, check_whole, refuse_exposure};
use crate::error::Result;
use crate::observations::Observations;
use crate::{simd, slices};

#[derive(Debug)]
pub(super) struct Bernoulli;

impl Family for Bernoulli {
    fn check(&self, y: &Observations) -> Result<()> {
        refuse_exposure(y)?;
        check_whole(y, 1.0, "label the two classes 0 and 1")
    }

    /// Half an observation more keeps the level finite.
    fn levels<'a>(&self, y: &'a Observations) -> Cow<'a, [f64]> {
        let (total, rows) = (simd::sum(&y.values), y.values.len());
        vec![((total + 0.5) / (rows as f64 - total + 0.5)).ln(); rows].into()
    }

    fn residual(&self, y: f64, g: f64) -> f64 {
        4.0 * self.derivatives(y, g).slope
    }

    fn is_explained(&self, y: &[f64], _: &[f64]) -> bool {
        slices::are_equal(y, 0.0)
    }

    fn least_variance(&self, _: &[f64], _: &[f64]) -> f64 {
        4.0
    }

    /// Where classes are separable, a greater variance gains next to nothing.
    fn greatest_share(&self) -> f64 {
        1e2
    }

    fn moments(&self, mean: f64, variance: f64) -> (f64, f64) {
        let rarer = average_logistic(-mean.abs(), variance.sqrt());
        let probability = if mean > 0.0 { 1.0 - rarer } else { rarer };
        (probability, rarer * (1.0 - rarer))
    }

    fn link(&self) -> Option<&dyn Link> {
        Some(self)
    }
}

impl Link for Bernoulli {
    fn log_density(&self, y: f64, g: f64) -> f64 {
        let margin = (2.0 * y - 1.0) * g;
        margin.min(0.0) - (-margin.abs()).exp().ln_1p()
    }

    fn derivatives(&self, y: f64, g: f64) -> Slopes {
        let (p, q) = logistic(g);
        Slopes {
            slope: y * q - (1.0 - y) * p,
            curvature: p * q,
            skew: q - p,
        }
    }

    fn guess(&self, _: f64) -> f64 {
        0.0
    }
}

/// σ(g) = 1/(1 + exp(−g)) and 1 − σ(g), each to full precision.
fn logistic(g: f64) -> (f64, f64) {
    let odds = (-g.abs()).exp();
    let (likelier, rarer) = (1.0 / (1.0 + odds), odds / (1.0 + odds));
    if g > 0.0 {
        (likelier, rarer)
    } else {
        (rarer, likelier)
    }
}

/// The mean of σ(g) for a normal g, to about 1e-9.
///
/// That is the chance that g exceeds a logistic variable. The trapezium rule runs over whichever
/// of the two is narrower, so that the other's distribution function is smooth on its grid.
fn average_logistic(mean: f64, deviation: f64) -> f64 {
    let node = |k: i32| {
        if deviation <= 2.0 {
            let z = 0.3 * f64::from(k);
            ((-0.5 * z * z).exp(), logistic(mean + deviation * z).0)
        } else {
            let threshold = 0.75 * f64::from(k);
            let (p, q) = logistic(threshold);
            let z = (threshold - mean) / deviation;
            (p * q, 0.5 * libm::erfc(z / SQRT_2))
        }
    };
    let add = |(total, weights), (weight, value)| (total + weight * value, weights + weight);
    let (total, weights): (f64, f64) = (-28..=28).map(node).fold((0.0, 0.0), add);
    total / weights
}

#[cfg(test)]
mod tests {
    use std::f64::consts::TAU;

    use super::*;

    #[test]
    fn the_class_probability_matches_a_fine_sum_at_any_variance() {
        for deviation in [0.0, 1e-3, 0.5, 1.99, 2.01, 7.0, 100.0, 1e4_f64] {
            for mean in [-30.0, -3.0, 0.0, 0.7, deviation, -2.0 * deviation] {
                let step = 0.3 / deviation.max(3.0);
                let reach = (8.0 / step) as i32;
                let term = |z: f64| (-0.5 * z * z).exp() / (1.0 + (-mean - deviation * z).exp());
                let sum: f64 = (-reach..=reach).map(|k| term(f64::from(k) * step)).sum();
                let (found, _) = Bernoulli.moments(mean, deviation * deviation);
                let error = found - sum * step / TAU.sqrt();
                assert!(error.abs() < 1e-8, "{error:e} at {mean} ± {deviation}");
            }
        }
    }
}
