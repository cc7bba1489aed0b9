//! The scales on which a stationary process may follow some values.

use ndarray::Array1;

use crate::numeric::{simd, slices};

/// The units that are tried from the least value, and as shares of the range from the greatest.
const FROM_LEAST: i32 = 6;
const FROM_GREATEST: [f64; 2] = [0.24, 1.6];

/// The unit of a broad curve, in heights of the median.
const BROAD: f64 = 3.0;

/// Heights under a gap of this factor may be the rounding errors of one value, if they are under this share of it or of 1.
const ROUNDING_LEAP: f64 = 1e11;
const ROUNDING: f64 = 1e-12;

/// How much steeper an inverse may be past the values than between them.
const STEEPEST: f64 = 4.0;

/// A unit of this many ranges is as good as a straight line.
const STRAIGHT: f64 = 100.0;

/// The nats by which a curve must beat the straight scale.
const CURVE_COST: f64 = 1.0;

/// z = (asinh((y − origin)/unit) − top)/spread, which is straight within a unit of the origin and a logarithm beyond.
/// The values that it was made for have a deviation of 1, and the greatest is 0.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Scale {
    origin: f64,
    unit: f64,
    top: f64,
    spread: f64,
    pub(super) is_curved: bool,
}

impl Scale {
    fn new(origin: f64, unit: f64, is_curved: bool) -> Self {
        Self {
            origin,
            unit,
            top: 0.0,
            spread: 1.0,
            is_curved,
        }
    }

    /// Those that some `values` may need: the straight one first. Any `limit` that they are held to is one more origin.
    pub(super) fn candidates(values: &[f64], limit: Option<f64>) -> Vec<Self> {
        let sorted = slices::sorted(values);
        let (least, greatest) = slices::ends(&sorted);
        let height = |value: f64| (0.5 * value - 0.5 * least).max(0.0);
        let range = height(greatest);
        if !range.is_normal() {
            let unit = (1e-3 * least.abs()).max(f64::from(least.abs() < 1e-300));
            return vec![Self::new(least, unit, false)];
        }
        // A smaller unit would only set the least value apart from the rest.
        let mut heights = Vec::from_iter(
            sorted
                .iter()
                .skip(2)
                .map(|&value| height(value))
                .filter(|height| height.is_normal()),
        );
        let rounding = heights
            .windows(2)
            .rposition(|pair| is_rounding(least, pair[0], pair[1]));
        heights.drain(..rounding.map_or(0, |last| last + 1));
        let finest = heights.first().copied().unwrap_or(range);
        let unit = |k: i32| {
            (finest.ln() + (range.ln() - finest.ln()) * f64::from(k) / f64::from(FROM_LEAST - 1))
                .exp()
        };
        let quartiles = [1, 2, 3].map(|k| height(sorted[k * (sorted.len() - 1) / 4]).max(finest));
        let mut curves = Vec::from_iter(
            (0..FROM_LEAST)
                .map(unit)
                .chain(quartiles)
                .map(|unit| (least, unit)),
        );
        curves.extend(FROM_GREATEST.map(|share| (greatest, share * range)));
        if let Some(limit) = limit {
            let usual = slices::median(values.iter().map(|value| (value - limit).abs()));
            curves.extend(usual.is_normal().then_some((limit, usual)));
        }
        let straight = Self::new(least, (STRAIGHT * range).min(f64::MAX), false);
        let curved = curves
            .into_iter()
            .map(|(origin, unit)| Self::new(origin, unit, true));
        let all = [straight].into_iter().chain(curved);
        all.map(|scale| scale.standardising(values)).collect()
    }

    pub(super) fn straight(values: &[f64]) -> Self {
        Self::candidates(values, None)[0]
    }

    /// The straight scale, and one that is straight over the better half of some `values` and draws in the rest.
    pub(super) fn broad(values: &[f64]) -> Vec<Self> {
        let straight = Self::straight(values);
        let unit = BROAD * (0.5 * slices::median(values.iter().copied()) - 0.5 * straight.origin);
        let curved = unit
            .is_normal()
            .then(|| Self::new(straight.origin, unit, true).standardising(values));
        [straight].into_iter().chain(curved).collect()
    }

    /// The same curve, for other `values`.
    pub(super) fn standardising(self, values: &[f64]) -> Self {
        let curved = Vec::from_iter(values.iter().map(|&y| self.height(y).asinh()));
        let spread = simd::variance(&curved).sqrt();
        Self {
            top: slices::ends(&curved).1,
            spread: if spread.is_normal() { spread } else { 1.0 },
            ..self
        }
    }

    /// Half of y − origin, which cannot overflow, in units.
    fn height(self, y: f64) -> f64 {
        ((0.5 * y - 0.5 * self.origin) / self.unit).clamp(-1e300, 1e300)
    }

    pub(super) fn at(self, y: f64) -> f64 {
        (self.height(y).asinh() - self.top) / self.spread
    }

    /// How far apart the edges of a `step` around `y` are on it.
    pub(super) fn width(self, y: f64, step: f64) -> f64 {
        self.at(y + 0.5 * step) - self.at(y - 0.5 * step)
    }

    pub(super) fn apply(self, values: &[f64]) -> Array1<f64> {
        values.iter().map(|&y| self.at(y)).collect()
    }

    pub(super) fn invert(self, z: f64) -> f64 {
        (self.origin + 2.0 * (self.unit * (self.top + self.spread * z).sinh()))
            .clamp(f64::MIN, f64::MAX)
    }

    /// The value that lies `u` deviations from a prediction with this `mean` and `deviation`. Past the `ends` of the scaled
    /// values it is not far steeper than between them, except as far as the prediction surely lies beyond. Nothing says
    /// that a logarithm goes on, and undoing one there would give vast means.
    pub(super) fn invert_beside(self, ends: (f64, f64), mean: f64, deviation: f64, u: f64) -> f64 {
        let least = ends.0 - 2.0 * (ends.0 - mean - deviation).max(0.0);
        let greatest = ends.1 + 2.0 * (mean - deviation - ends.1).max(0.0);
        let z = mean + u * deviation;
        if least >= greatest {
            return self.invert(z);
        }
        let [lowest, highest] = [least, greatest].map(|z| self.invert(z));
        let rise = |past: f64| past.max(0.0) * STEEPEST / (greatest - least) * (highest - lowest);
        self.invert(z)
            .max(lowest - rise(least - z))
            .min(highest + rise(z - greatest))
    }

    /// What it adds to the log evidence of some `values`, beside that of their scaled ones.
    pub(super) fn log_weight(self, values: &[f64]) -> f64 {
        self.log_jacobian(values) - CURVE_COST * f64::from(self.is_curved)
    }

    /// Σ ln dz/dy over some `values`. One that is the origin counts as far from it as the next: it would otherwise
    /// favour ever smaller units without limit, as in any shifted logarithm whose shift is estimated.
    fn log_jacobian(self, values: &[f64]) -> f64 {
        let log_stretch = (2.0 * self.spread).ln() + self.unit.ln();
        let heights = values.iter().map(|&y| self.height(y).abs());
        let next = heights
            .clone()
            .filter(|&height| height > 0.0)
            .reduce(f64::min);
        let log_slope =
            |height: f64| -height.max(next.unwrap_or(0.0)).hypot(1.0).ln() - log_stretch;
        heights.map(log_slope).sum()
    }
}

/// Whether a `height` over the `least` value is only rounding error, when the `next` is so much greater.
pub(super) fn is_rounding(least: f64, height: f64, next: f64) -> bool {
    next > ROUNDING_LEAP * height && height < ROUNDING * least.abs().max(1.0)
}
