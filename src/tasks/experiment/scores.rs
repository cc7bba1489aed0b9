//! The choice of a scale on which a stationary process can follow the values.
//!
//! The `early` values are from all over the space, so only they show the function's own scale.

use ndarray::{Array1, aview1};

use crate::error::Result;
use crate::numeric::slices::sorted;
use crate::{Curve, Warp};

/// Values beyond a gap this many times the range below it are penalties, not measurements.
const GAP: f64 = 100.0;

/// A leap is a rise by this factor in the height over the least value. A penalty makes one, and more
/// than these few show a function that is best seen in logarithms.
const LEAP: f64 = 10.0;
const FEW_LEAPS: usize = 3;

/// Yeo and Johnson's powers that are tried, in quarters.
const QUARTERS: std::ops::RangeInclusive<i32> = -8..=16;

/// A constraint's values are drawn in beyond this many times their usual size.
const FAR: f64 = 3.0;

/// Standardised scores of the `values` to be minimised, in the same order.
pub(super) fn scores(values: &[f64], early: usize) -> Result<Array1<f64>> {
    let ranks = Ranks {
        all: sorted(values),
        early: sorted(&values[..early.min(values.len())]),
    };
    if let Some(floor) = ranks.floor_of_logarithms() {
        let heights = aview1(values).mapv(|value| ranks.height(value));
        return scores(&logarithms(heights, floor)?.to_vec(), early);
    }
    let worst = ranks.worst_measurement();
    let mut heights = aview1(values).mapv(|value| ranks.height(value.min(worst)));
    let quartile = ranks.height(ranks.early_quartile(1));
    if quartile > 0.0 && ranks.height(worst) - quartile > GAP * quartile {
        heights = logarithms(heights, quartile)?;
    }
    let standard = Warp::standardising(Curve::Identity, &heights)?.transform(&heights)?;
    most_normal(&standard)?.transform(&standard)
}

/// The values from the least to the greatest.
struct Ranks {
    all: Vec<f64>,
    early: Vec<f64>,
}

impl Ranks {
    /// Half the height of `value` over the least, which cannot overflow.
    fn height(&self, value: f64) -> f64 {
        value / 2.0 - self.all[0] / 2.0
    }

    fn early_quartile(&self, quarters: usize) -> f64 {
        self.early[quarters * self.early.len() / 4]
    }

    fn leaps(&self, ascending: &[f64]) -> usize {
        let is_leap = |pair: &&[f64]| {
            let lower = self.height(pair[0]);
            lower > 0.0 && self.height(pair[1]) > LEAP * lower
        };
        ascending.windows(2).filter(is_leap).count()
    }

    /// What to add to the heights before taking logarithms, if the early values leap often, or at every
    /// quartile.
    fn floor_of_logarithms(&self) -> Option<f64> {
        let quartiles = [1, 2, 3].map(|quarters| self.early_quartile(quarters));
        if self.leaps(&quartiles) < 2 && self.leaps(&self.early) <= FEW_LEAPS {
            return None;
        }
        let mut heights = self.all.iter().skip(2).map(|&value| self.height(value));
        heights.find(|&height| height > 0.0)
    }

    /// The greatest value that is not a penalty. At least three early ones are not.
    fn worst_measurement(&self) -> f64 {
        let third = self.early[2.min(self.early.len() - 1)];
        let is_gap = |pair: &&[f64]| {
            let range = pair[0] - self.all[0];
            pair[0] >= third && range > 0.0 && pair[1] - pair[0] > GAP * range
        };
        let gap = self.all.windows(2).find(is_gap);
        gap.map_or(self.all[self.all.len() - 1], |pair| pair[0])
    }
}

fn logarithms(heights: Array1<f64>, floor: f64) -> Result<Array1<f64>> {
    let raised = heights.mapv_into(|height| (height + floor).min(f64::MAX));
    Warp::new(Curve::Log, 0.0, 1.0)?.transform(&raised)
}

/// The warp of Yeo and Johnson under which `y` is likeliest to be standard normal. Every one gives the
/// scores the same density, so their Jacobians decide.
fn most_normal(y: &Array1<f64>) -> Result<Warp> {
    let rated = |quarters| {
        let power = f64::from(quarters) / 4.0;
        let warp = Warp::standardising(Curve::YeoJohnson { power }, y)?;
        Ok((warp.log_jacobian(y)?, warp))
    };
    let warps: Vec<_> = QUARTERS.map(rated).collect::<Result<_>>()?;
    let likeliest = warps.into_iter().max_by(|(a, _), (b, _)| a.total_cmp(b));
    let (_, warp) = likeliest.expect("some powers are tried");
    Ok(warp)
}

/// A constraint's `values` in units of their usual size, with their signs kept and any far ones drawn in.
pub(super) fn margins(values: &[f64], early: usize) -> Result<Array1<f64>> {
    let sizes = sorted(&Vec::from_iter(
        values.iter().take(early).map(|value| value.abs()),
    ));
    let median = sizes[sizes.len() / 2];
    let greatest = sizes[sizes.len() - 1];
    let usual = [median, greatest].into_iter().find(|size| size.is_normal());
    let scale = (FAR * usual.unwrap_or(1.0)).min(f64::MAX);
    Warp::new(Curve::Asinh { scale }, 0.0, FAR.recip())?.transform(values)
}
