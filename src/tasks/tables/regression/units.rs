//! From the targets' own units to a scale that the process suits, and back.

use ndarray::{Array, Array1, ArrayView1, Dimension, aview1};

use super::super::saved;
use super::super::scale::without_ends;
use crate::error::Result;
use crate::numeric::slices;
use crate::tasks::scales;
use crate::tasks::scales::root_and_log;
use crate::{Curve, Warp};

/// The interquartile ranges past the quartiles at which a target may be wild, and the most that may be, as one in
/// so many.
const FENCE: f64 = 30.0;
const WILD_ONE_IN: usize = 15;

/// How far a curve goes on past the greatest target, in ranges of the targets.
const REACH: f64 = 1.0;

/// The equal targets that make a limit of an end, and their least share.
const FEWEST_PILED: usize = 8;
const PILED_ONE_IN: usize = 30;

saved! {
    /// A warp up to the `furthest` value, some way past the `greatest` target, and its tangent from there. Nothing shows how the curve goes on, and a
    /// wide band on a logarithm would reach absurd heights.
    #[derive(Debug, Clone, Copy)]
    pub(super) struct Units {
        #[cfg_attr(feature = "serde", serde(with = "crate::save::transform::warp"))]
        warp: Warp,
        pub(super) greatest: f64,
        furthest: f64,
        /// If the targets rest at zero and never go under it, half of the least that is not zero. Any less is a zero.
        pub(super) as_zero: Option<f64>,
        /// The least and greatest answer. Targets that pile up at an end, as ratings do, cannot pass it.
        limits: [f64; 2],
    }
}

impl Units {
    /// The plain scale of `y`, and any others that it may be modelled on. Each standardises all but its ends.
    pub(super) fn of(y: ArrayView1<f64>) -> Result<(Self, Vec<Self>)> {
        let sorted = slices::sorted(&y.to_vec());
        let inner = without_ends(within_fences(&sorted));
        let above_zero = sorted.iter().find(|&&y| y > 0.0);
        let as_zero = above_zero
            .filter(|_| sorted.starts_with(&[0.0; 2]))
            .map(|least| 0.5 * least);
        let (first, last) = slices::ends(&sorted);
        let pile = FEWEST_PILED.max(sorted.len() / PILED_ONE_IN);
        let is_piled =
            |end: f64| first < last && sorted.iter().filter(|&&y| y == end).count() >= pile;
        let limits = [
            if is_piled(first) || as_zero.is_some() {
                first
            } else {
                f64::MIN
            },
            if is_piled(last) { last } else { f64::MAX },
        ];
        let with = |curve: Curve| {
            let warp = Warp::standardising(curve, inner)?;
            Ok(Self {
                warp,
                greatest: last,
                furthest: (last + REACH * (last - first)).min(f64::MAX),
                as_zero,
                limits,
            })
        };
        let (least, greatest) = slices::ends(inner);
        let curves = root_and_log(&sorted, 0.01 * greatest).filter(|_| least < greatest);
        let others = curves
            .into_iter()
            .flatten()
            .map(with)
            .collect::<Result<_>>()?;
        Ok((with(Curve::Identity)?, others))
    }

    /// The same curve, on which all of `y` is standardised.
    pub(super) fn standardising(self, y: &[f64]) -> Result<Self> {
        let warp = Warp::standardising(self.warp.curve(), y)?;
        Ok(Self { warp, ..self })
    }

    /// The same with no reach past the greatest target. A mean is swayed by the far end of a curve, where a quantile
    /// is not.
    pub(super) fn for_means(self) -> Self {
        Self {
            furthest: self.greatest,
            ..self
        }
    }

    /// How a summary names it.
    pub(super) fn name(self) -> &'static str {
        scales::name(self.warp.curve())
    }

    /// z and ln dz/dy, at one target `y`.
    pub(super) fn at(self, y: f64) -> Result<(f64, f64)> {
        let within = [y.min(self.furthest)];
        let z = self.warp.transform(aview1(&within))?[0];
        let log_slope = self.warp.log_jacobian(aview1(&within))?;
        Ok((z + log_slope.exp() * (y - within[0]), log_slope))
    }

    pub(super) fn transform(self, y: ArrayView1<f64>) -> Result<Array1<f64>> {
        y.iter().map(|&y| Ok(self.at(y)?.0)).collect()
    }

    /// The nearest answer to `y` that is within the limits.
    pub(super) fn limited(self, y: f64) -> f64 {
        y.max(self.limits[0]).min(self.limits[1])
    }

    /// The targets at `z`, even past the limits.
    pub(super) fn unlimited<D: Dimension>(self, z: &Array<f64, D>) -> Result<Array<f64, D>> {
        let (last, log_slope) = self.at(self.furthest)?;
        let slope = log_slope.exp();
        let mut y = self.warp.invert(&z.mapv(|z| z.min(last)))?;
        y.zip_mut_with(z, |y, z| *y += (z - last).max(0.0) / slope);
        Ok(y)
    }

    pub(super) fn invert<D: Dimension>(self, z: &Array<f64, D>) -> Result<Array<f64, D>> {
        Ok(self.unlimited(z)?.mapv_into(|y| self.limited(y)))
    }
}

/// Some `sorted` targets without those that are far from the quartiles of the distinct ones, unless those are many.
fn within_fences(sorted: &[f64]) -> &[f64] {
    let mut distinct = sorted.to_vec();
    distinct.dedup();
    let [low, high] = [1, 3].map(|k| distinct[k * distinct.len() / 4]);
    let start = sorted.partition_point(|&y| y < low - FENCE * (high - low));
    let end = sorted.partition_point(|&y| y <= high + FENCE * (high - low));
    match (sorted.len() - (end - start)) * WILD_ONE_IN <= sorted.len() {
        true => &sorted[start..end],
        false => sorted,
    }
}
