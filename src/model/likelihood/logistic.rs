//! The logistic function averaged over a normal variable.

use std::f64::consts::TAU;

use super::family::Normal;
use crate::numeric::special::{logistic, normal_cdf};

/// Up to this deviation, the normal variable is the narrower of the two.
const NARROW: f64 = 2.5;

/// The means of ln(1 + eᵍ), of its slope σ(g) and of its curvature σ′(g), to about 1e-10.
///
/// The first is the mean of max(g − t, 0) for a logistic t. The trapezium rule runs over whichever
/// of g and t is narrower, so that the other's part is smooth on its grid.
pub(super) fn averages(Normal { mean, variance }: Normal) -> [f64; 3] {
    // The side on which the results are small keeps their digits.
    let near = -mean.abs();
    let deviation = variance.sqrt();
    let mut sums = [0.0; 3];
    let mut weights = 0.0;
    let mut add = |weight: f64, values: [f64; 3]| {
        weights += weight;
        (0..3).for_each(|k| sums[k] += weight * values[k]);
    };
    if deviation <= NARROW {
        let step = (0.7 / deviation).min(0.8);
        let count = ((6.5 + deviation) / step) as i32;
        for z in (-count..=count).map(|k| step * f64::from(k)) {
            let g = near + deviation * z;
            let (p, q) = logistic(g);
            add(
                (-0.5 * z * z).exp(),
                [g.max(0.0) - (-p.min(q)).ln_1p(), p, p * q],
            );
        }
    } else {
        for t in (-36..=36).map(|k| 0.7 * f64::from(k)) {
            let (p, q) = logistic(t);
            let z = (near - t) / deviation;
            let cdf = normal_cdf(z);
            let density = (-0.5 * z * z).exp() / TAU.sqrt();
            add(
                p * q,
                [deviation * (density + z * cdf), cdf, density / deviation],
            );
        }
    }
    let [softplus, slope, curvature] = sums.map(|sum| sum / weights);
    match mean > 0.0 {
        true => [softplus + mean, 1.0 - slope, curvature],
        false => [softplus, slope, curvature],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_averages_match_a_fine_sum_at_any_variance() {
        for deviation in [0.0, 1e-3, 0.5, 2.49, 2.51, 7.0, 100.0, 1e3_f64] {
            for mean in [-30.0, -3.0, 0.0, 0.7, deviation, -2.0 * deviation] {
                let step = 0.3 / deviation.max(3.0);
                let reach = (9.0 / step) as i32;
                let mut sums = [0.0; 3];
                for z in (-reach..=reach).map(|k| f64::from(k) * step) {
                    let g = mean + deviation * z;
                    let p = 1.0 / (1.0 + (-g).exp());
                    let weight = step * (-0.5 * z * z).exp() / TAU.sqrt();
                    let values = [if g > 40.0 { g } else { g.exp().ln_1p() }, p, p * (1.0 - p)];
                    (0..3).for_each(|k| sums[k] += weight * values[k]);
                }
                let variance = deviation * deviation;
                for (found, sum) in averages(Normal { mean, variance }).into_iter().zip(sums) {
                    assert!(
                        (found - sum).abs() < 1e-9 * sum.max(1.0),
                        "{found} for {sum} at {mean} ± {deviation}"
                    );
                }
            }
        }
    }
}
