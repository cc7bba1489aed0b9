//! The scale on which a column of numbers is most nearly normal, among Johnson's (1949) unbounded curves.

use ndarray::Array1;

use super::saved;
use crate::numeric::slices;
use crate::numeric::special::normal_quantile;

/// The deviations up to which the scale is straight, and the further ones in which it levels off. So a wild cell
/// stays near the others, and no trend runs far past the data.
const STRAIGHT: f64 = 2.5;
const BEND: f64 = 1.5;

/// The deviations past which all numbers are alike.
const WILD: f64 = 12.0;

/// The code of a missing number.
pub(super) const MISSING: f64 = -STRAIGHT - BEND - 1.0;

/// The quantiles that it is chosen on.
const QUANTILES: usize = 200;

/// The units that are tried, as shares of the column's range. The first is as good as a straight line.
const UNITS: [f64; 7] = [100.0, 0.3, 0.1, 0.03, 0.01, 0.003, 0.001];

/// The squared correlation with normal quantiles that each step to a smaller unit must gain.
const PRICE: f64 = 0.01;

saved! {
    /// u = (asinh((x − origin)/unit) − centre)/spread, which is straight within a unit of the origin and a
    /// logarithm beyond.
    #[derive(Debug, Clone, Copy)]
    pub(super) struct Scale {
        origin: f64,
        unit: f64,
        centre: f64,
        spread: f64,
    }
}

impl Scale {
    /// That of the known `numbers`, unless they are all the same. Its curve is chosen on the distinct ones, since no
    /// curve can spread out a tie.
    pub(super) fn learn(numbers: &[f64]) -> Option<Self> {
        let known = Vec::from_iter(numbers.iter().copied().filter(|x| !x.is_nan()));
        let sorted = slices::sorted(&known);
        let mut inner = without_ends(&sorted).to_vec();
        let of_all = quantiles(&inner);
        inner.dedup();
        let of_distinct = quantiles(&inner);
        let curve = Self::most_normal(&of_distinct)?;

        // A column that is mostly one value has a small deviation, which would put the others far away.
        let [of_all, of_distinct] = [of_all, of_distinct].map(|x| x.mapv(|x| curve.curved(x)));
        Some(Self {
            centre: of_all.mean()?,
            spread: (of_all.std(0.0) * of_distinct.std(0.0)).sqrt(),
            ..curve
        })
    }

    /// The one whose curve makes some `quantiles` most like those of a normal distribution.
    fn most_normal(quantiles: &Array1<f64>) -> Option<Self> {
        let least = *quantiles.first()?;
        let greatest = *quantiles.last()?;
        let count = quantiles.len();
        let level = |k: usize| (k as f64 + 0.5) / count as f64;
        let normal = Array1::from_shape_fn(count, |k| normal_quantile(level(k)));

        let mut best = (f64::MIN, None);
        for (step, share) in UNITS.into_iter().enumerate() {
            let unit = (share * (greatest - least)).min(f64::MAX);
            for origin in [quantiles[count / 2], least, greatest] {
                let scale = Self {
                    origin,
                    unit,
                    centre: 0.0,
                    spread: 1.0,
                };
                let curved = quantiles.mapv(|x| scale.curved(x));
                let correlation = curved.dot(&normal) / (curved.std(0.0) * count as f64);
                let merit = correlation.powi(2) - PRICE * step as f64;
                if merit > best.0 && merit.is_finite() {
                    best = (merit, Some(scale));
                }
            }
        }
        best.1
    }

    fn curved(self, x: f64) -> f64 {
        ((x - self.origin) / self.unit).asinh()
    }

    pub(super) fn encode(self, x: f64) -> f64 {
        let u = (self.curved(x) - self.centre) / self.spread;
        let beyond = u.abs().min(WILD) - STRAIGHT;
        if beyond <= 0.0 {
            u
        } else {
            (STRAIGHT + BEND * (beyond / BEND).tanh()).copysign(u)
        }
    }

    /// The codes of some `numbers`, of which any may be missing.
    pub(super) fn encode_all(self, numbers: &[f64]) -> Array1<f64> {
        let code = |&x: &f64| if x.is_nan() { MISSING } else { self.encode(x) };
        numbers.iter().map(code).collect()
    }

    pub(super) fn decode(self, u: f64) -> f64 {
        self.origin + self.unit * (self.centre + self.spread * straightened(u)).sinh()
    }

    #[cfg(feature = "serde")]
    pub(super) fn is_valid(self) -> bool {
        self.unit > 0.0 && self.spread > 0.0
    }
}

/// What any `code` would be if scales did not level off. Those of gaps and labels stay as they are.
pub(super) fn straightened(code: f64) -> f64 {
    let bent = (code.abs() - STRAIGHT) / BEND;
    match bent > 0.0 && bent < 1.0 {
        true => (STRAIGHT + BEND * bent.atanh()).copysign(code),
        false => code,
    }
}

/// Evenly spaced ones of some `sorted` numbers, with both ends.
fn quantiles(sorted: &[f64]) -> Array1<f64> {
    let count = sorted.len().min(QUANTILES);
    Array1::from_shape_fn(count, |k| {
        sorted[k * (sorted.len() - 1) / (count - 1).max(1)]
    })
}

/// Some `sorted` numbers without the few at each end that may be wild, unless only those differ.
pub(super) fn without_ends(sorted: &[f64]) -> &[f64] {
    let few = (sorted.len() + 90) / 100;
    match sorted.get(few..sorted.len() - few) {
        Some(inner) if inner.first() < inner.last() => inner,
        _ => sorted,
    }
}
