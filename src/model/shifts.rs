//! How the targets change with the parameters of the transform and the mean.
//!
//! A closure has no derivatives, so these are difference quotients. Those of the likelihood by the
//! targets are exact.

use ndarray::{Array1, aview1};

use super::mean::Mean;
use super::{LatentTargets, Model};
use crate::data::Data;
use crate::error::Result;
use crate::numeric::difference::Difference;
use crate::numeric::slices;

/// The derivatives by one parameter.
pub(crate) struct Shift {
    pub(crate) index: usize,
    /// Of the residuals of measurements, and otherwise of minus the offsets.
    pub(crate) residuals: Array1<f64>,
    /// Of the known noise, if that changes.
    pub(crate) noise: Option<Array1<f64>>,
    /// Of the distance between the ends of any intervals, or 0 where one is infinite.
    pub(crate) widths: Option<Array1<f64>>,
    pub(crate) jacobian: f64,
}

impl Model {
    /// The shift by each of [`Self::moving_targets`] at `values`. Every class has the same.
    pub(crate) fn shifts(&self, data: &Data, values: &[f64]) -> Result<Vec<Shift>> {
        let shift = |index: usize| {
            let at = |value: f64| -> Result<_> {
                let values = slices::with_value(values, index, value);
                Ok(self.targets(data, &values)?.swap_remove(0))
            };
            let ends = self.difference(index, data, values);
            let below = at(ends.below)?;
            let above = at(ends.above)?;
            let noises = above.data.y.noise.as_ref().zip(below.data.y.noise.as_ref());
            Ok(Shift {
                index,
                residuals: (plain_residuals(&above)? - plain_residuals(&below)?) / ends.run(),
                noise: noises
                    .filter(|(above, below)| above != below)
                    .map(|(above, below)| (&aview1(above) - &aview1(below)) / ends.run()),
                widths: widths(&above)
                    .zip(widths(&below))
                    .map(|(above, below)| (above - below) / ends.run()),
                jacobian: (above.jacobian - below.jacobian) / ends.run(),
            })
        };
        self.moving_targets().map(shift).collect()
    }

    fn difference(&self, index: usize, data: &Data, values: &[f64]) -> Difference {
        let own = self.places.mean.clone();
        match &self.settings.mean {
            Mean::Parametric(mean) if own.contains(&index) => {
                let k = index - own.start;
                mean.difference(&self.parameters[index], k, &values[own], &data.x)
            }
            _ => Difference::central(values[index], 1.0),
        }
    }
}

fn widths(targets: &LatentTargets) -> Option<Array1<f64>> {
    let width = |[lower, upper]: &[f64; 2]| {
        Some(upper - lower)
            .filter(|width| width.is_finite())
            .unwrap_or(0.0)
    };
    Some(targets.data.y.ends.as_ref()?.iter().map(width).collect())
}

/// What the mean leaves of each reading, with no outlier pulled in. Classes and counts have only
/// the mean to move.
fn plain_residuals(targets: &LatentTargets) -> Result<Array1<f64>> {
    if targets.family.is_normal() {
        let known = targets.with_trend(targets.trend.frozen());
        return Ok(known.columns()?.column(0).to_owned());
    }
    let offsets = Array1::from(targets.offsets()?);
    Ok(match targets.family.density().is_measurement() {
        true => &aview1(&targets.data.y.values) - offsets,
        false => -offsets,
    })
}
