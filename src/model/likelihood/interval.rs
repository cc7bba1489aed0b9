//! A reading with normal noise that is known only to lie between two ends.
//!
//! Its likelihood is Z(g) = Φ(b) − Φ(a), where a and b are the ends less g, in deviations of the noise. ln Z is
//! concave, and its derivatives are the moments of a truncated normal distribution.

use super::family::{Expectation, Normal};
use super::quadrature::nodes;
use crate::numeric::special::{normal_log_cdf, normal_log_density};

/// Under this width, in deviations, the density is level across an interval.
const NARROW: f64 = 1e-3;

/// The deviations past which the ratio φ/Φ is taken from its asymptote, and a normal tail is empty.
const ASYMPTOTIC: f64 = 100.0;
const EMPTY: f64 = 9.0;

/// The edges of the panels that resolve g's own distribution, in its deviations.
const PANELS: [f64; 7] = [-7.5, -4.5, -2.2, 0.0, 2.2, 4.5, 7.5];

/// ln Z of the `ends` at one `g` and with this much `noise`, with its derivatives.
pub(crate) fn at(ends: [f64; 2], noise: f64, g: f64) -> Expectation {
    let deviation = noise.sqrt();
    let [a, b] = ends.map(|end| (end - g) / deviation);
    let width = (ends[1] - ends[0]) / deviation;
    // Φ keeps its digits in the lower tail, so an interval in the upper one is mirrored.
    let side = if a + b > 0.0 { -1.0 } else { 1.0 };
    let standard = if side < 0.0 {
        standard(-b, -a, width)
    } else {
        standard(a, b, width)
    };
    Expectation {
        value: standard.value,
        by_mean: side * standard.by_mean / deviation,
        precision: standard.precision / noise,
        by_noise: standard.by_noise / noise,
        by_width: standard.by_width / deviation,
        by_shape: 0.0,
    }
}

/// The same at g = 0 and a noise of 1, where a + b ≤ 0. The `width` is b − a, with all its digits.
fn standard(a: f64, b: f64, width: f64) -> Expectation {
    if width * b.abs().max(1.0) < NARROW {
        let middle = a.midpoint(b);
        return Expectation {
            value: normal_log_density(middle, 1.0) + width.ln(),
            by_mean: middle,
            precision: 1.0,
            by_noise: 0.5 * (middle * middle - 1.0),
            by_width: width.recip(),
            by_shape: 0.0,
        };
    }
    let up_to_b = normal_log_cdf(b);
    let up_to_a = if a.is_finite() { normal_log_cdf(a) } else { a };
    let under = (up_to_a - up_to_b).exp();
    // φ(a)/Z and φ(b)/Z.
    let at_a = if under > 0.0 {
        hazard(a, up_to_a) * under / (1.0 - under)
    } else {
        0.0
    };
    let at_b = hazard(b, up_to_b) / (1.0 - under);
    let mean = at_a - at_b;
    let excess = a.max(f64::MIN) * at_a - b * at_b;
    Expectation {
        value: up_to_b + (-under).ln_1p(),
        by_mean: mean,
        precision: if b < -ASYMPTOTIC {
            1.0
        } else {
            (mean * mean - excess).clamp(0.0, 1.0)
        },
        by_noise: 0.5 * excess,
        by_width: if a.is_finite() {
            0.5 * (at_a + at_b)
        } else {
            0.0
        },
        by_shape: 0.0,
    }
}

/// φ(z)/Φ(z), given ln Φ(z).
fn hazard(z: f64, log_cdf: f64) -> f64 {
    match z < -ASYMPTOTIC {
        true => -z - z.recip(),
        false => (normal_log_density(z, 1.0) - log_cdf).exp(),
    }
}

/// E ln Z over a normal `g`. Where that is wider than the noise, the panels narrow towards each end, at which ln Z
/// turns from level to a parabola.
pub(super) fn expect(ends: [f64; 2], noise: f64, g: Normal) -> Expectation {
    let spread = g.variance.sqrt();
    if spread == 0.0 {
        return at(ends, noise, g.mean);
    }
    let scale = noise.sqrt() / spread;
    let [lower, upper] = ends.map(|end| (end - g.mean) / spread);
    let mut edges = PANELS.to_vec();
    for end in [lower, upper] {
        let reaches = std::iter::successors(Some(scale.max(1e-9)), |reach| Some(2.0 * reach));
        let around = reaches
            .take_while(|&reach| reach < 2.0)
            .flat_map(|reach| [end, end - reach, end + reach]);
        edges.extend(around.filter(|edge| edge.abs() < PANELS[6]));
    }
    edges.sort_unstable_by(f64::total_cmp);
    edges.dedup();

    let is_well_inside =
        |panel: &[f64]| panel[0] > lower + EMPTY * scale && panel[1] < upper - EMPTY * scale;
    let mut total = Expectation::default();
    for panel in edges.windows(2).filter(|panel| !is_well_inside(panel)) {
        for (u, weight) in nodes(panel[0], panel[1]) {
            let weight = weight * normal_log_density(u, 1.0).exp();
            let own = at(ends, noise, g.mean + spread * u);
            total.value += weight * own.value;
            total.by_mean += weight * own.by_mean;
            total.precision += weight * own.precision;
            total.by_noise += weight * own.by_noise;
            total.by_width += weight * own.by_width;
        }
    }
    total
}
