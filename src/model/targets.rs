//! What a model makes of data: a pure function of the values of its transform and its mean.

use std::borrow::Cow;
use std::sync::Arc;

use ndarray::{Array2, s};

use super::Model;
use super::likelihood::{Family, Reading};
use super::mean::{Mean, Tangent, Trend};
use super::transform::{Transform, Warp};
use crate::data::Data;
use crate::data::observations::Observations;
use crate::data::points::Points;
use crate::error::Result;
use crate::kernel::Outputs;
use crate::numeric::{linalg, simd};
use crate::solver::Design;

/// The prior variance of a mean's coefficients for classes and counts, in units of the link, for
/// functions h whose mean square is 1. Without a prior, a line that separates the classes would
/// drive them to infinity. Under a much wider one, data that bound a coefficient on one side only
/// would leave its variance to swamp predictions. Limits bound them on one side too, and there it is relative to
/// the variance of the readings.
const COEFFICIENT_VARIANCE: f64 = 9.0;

/// What one latent function is to explain.
#[derive(Debug, Clone)]
pub(crate) struct LatentTargets {
    /// With y on the scale of the process. For one of several classes, it is 1 in that class's rows.
    pub(crate) data: Data,
    pub(crate) family: &'static dyn Family,
    pub(crate) trend: Trend,
    /// The map from the user's units, and the logarithm of its Jacobian.
    pub(crate) warp: Option<Warp>,
    pub(crate) jacobian: f64,
}

impl Model {
    /// The targets of each latent function, at these `values` of all parameters.
    pub(crate) fn targets(&self, data: &Data, values: &[f64]) -> Result<Vec<LatentTargets>> {
        let warp = self.warp(values);
        let (y, jacobian) = warp.map_or((data.y.clone(), 0.0), |warp| warp.apply(&data.y));
        let mean = self.mean(values);
        let family = self.family();
        let outputs = self.expression.outputs;
        let targets = |y: Arc<Observations>| {
            let levels = levels(family, &data.x, &y, outputs);
            let mut trend = Trend::new(&mean, &data.x, &levels, outputs)?;
            if !self.is_of_measurements() {
                trend = trend.with_prior(COEFFICIENT_VARIANCE);
            } else if self.has_intervals {
                trend = trend.with_prior(COEFFICIENT_VARIANCE * self.variance_of_levels(data));
            }
            let x = data.x.clone();
            Ok(LatentTargets {
                data: Data { x, y },
                family,
                trend,
                warp,
                jacobian,
            })
        };
        if self.latents == 1 {
            return Ok(vec![targets(y)?]);
        }
        let of_class = |label: usize| targets(indicator(&y, label).into());
        (0..self.latents).map(of_class).collect()
    }

    /// That of the readings in `data` on the scale of the process, or their square if they are all equal. It does not
    /// move with a learnt power.
    fn variance_of_levels(&self, data: &Data) -> f64 {
        let z = self
            .settings
            .transform
            .with_values(&[])
            .map_or(data.y.clone(), |warp| warp.apply(&data.y).0);
        let of_equal = if self.settings.transform == Transform::Identity {
            z.values[0].powi(2)
        } else {
            1.0
        };
        let sizes = [simd::variance(&z.values) / z.share_of_variance(), of_equal];
        sizes
            .into_iter()
            .find(|size| size.is_normal())
            .unwrap_or(1.0)
    }

    pub(crate) fn warp(&self, values: &[f64]) -> Option<Warp> {
        (self.settings.transform).with_values(&values[self.places.transform.clone()])
    }

    /// The mean at these `values` of all parameters.
    pub(crate) fn mean(&self, values: &[f64]) -> Mean {
        // A kernel that cannot carry a level could not correct an average that is off. And
        // outputs that were seen in different places have averages of different things. Intervals have none.
        let has_plain_average = self.expression.signal.carries_level()
            && self.expression.outputs.is_none()
            && !self.has_intervals;
        match &self.settings.mean {
            Mean::Average if !has_plain_average => Mean::Constant,
            mean => mean.with_values(&values[self.places.mean.clone()]),
        }
    }

    /// The places of the free parameters that the targets depend on.
    pub(crate) fn moving_targets(&self) -> impl Iterator<Item = usize> {
        let places = self
            .places
            .transform
            .clone()
            .chain(self.places.mean.clone());
        places.filter(|&index| self.parameters[index].is_free())
    }

    /// The derivative of a parametric mean by each of its free parameters, at these `values` of all.
    pub(crate) fn tangents(&self, x: &Points, values: &[f64]) -> Vec<Tangent> {
        let Mean::Parametric(mean) = &self.settings.mean else {
            return Vec::new();
        };
        let own = self.places.mean.clone();
        mean.tangents(&self.parameters[own.clone()], &values[own], x)
    }
}

impl LatentTargets {
    pub(crate) fn rows(&self) -> usize {
        self.data.rows()
    }

    /// The points with their known noise.
    pub(crate) fn design(&self) -> Design<'_> {
        Design::new(&self.data.x, self.data.y.noise.as_deref())
    }

    /// `reading` with the target and the trials of one row.
    pub(crate) fn observed(&self, row: usize, reading: Reading) -> Reading {
        Reading {
            y: self.data.y.values[row],
            ends: self.data.y.interval(row),
            trials: self.data.y.trials(row),
            ..reading
        }
    }

    /// The baseline of the mean in each row, plus the logarithm of any exposure.
    pub(crate) fn offsets(&self) -> Result<Vec<f64>> {
        let mut offsets = self.trend.baseline(self.data.x.all())?;
        let exposures = self.data.y.exposure.iter().flatten();
        for (offset, exposure) in offsets.iter_mut().zip(exposures) {
            *offset += exposure.ln();
        }
        Ok(offsets)
    }

    /// y less the baseline of the mean. For classes and counts, working residuals on the latent scale.
    pub(crate) fn residuals(&self) -> Result<Vec<f64>> {
        let mut residuals = self.offsets()?;
        self.family.residuals(&self.data.y, &mut residuals);
        Ok(residuals)
    }

    /// [H, r]: the basis of the mean, and then [`Self::residuals`]. The rows of any gradients follow.
    pub(crate) fn columns(&self) -> Result<Array2<f64>> {
        let x = self.data.x.all();
        let of_values = self.trend.basis_beside(x, &self.residuals()?);
        let Some(gradients) = &self.data.y.gradients else {
            return Ok(of_values);
        };
        let of_gradients = self.trend.gradient_rows(x, gradients)?;
        let mut columns = linalg::matrix(self.data.readings(), of_values.ncols());
        columns.slice_mut(s![..x.rows(), ..]).assign(&of_values);
        columns.slice_mut(s![x.rows().., ..]).assign(&of_gradients);
        Ok(columns)
    }

    /// Whether the mean leaves nothing of y for a kernel to explain.
    pub(crate) fn is_explained(&self) -> Result<bool> {
        let y = &self.data.y;
        let is_flat = y.gradients.iter().flatten().all(|&slope| slope == 0.0);
        let are_alike = y
            .ends
            .as_ref()
            .is_none_or(|ends| ends.iter().all(|own| *own == ends[0]));
        Ok(is_flat && are_alike && self.family.is_explained(&y.values, &self.residuals()?))
    }

    /// The same with the errors of a parametric mean as unknown coefficients of its `tangents`.
    pub(crate) fn linearised(&self, tangents: &[Tangent]) -> Self {
        self.with_trend(self.trend.linearised(tangents))
    }

    /// The same for some of the `rows`, whose observations in the user's units are `given`.
    pub(crate) fn select(&self, rows: &[usize], given: &Observations) -> Self {
        Self {
            data: self.data.select(rows),
            jacobian: self.warp.map_or(0.0, |warp| warp.apply(given).1),
            ..self.clone()
        }
    }

    /// The same where the rows are a few of many. The mean is then known, since they may not
    /// determine it, unless its coefficients have a prior.
    pub(crate) fn for_subset(self) -> Self {
        match self.trend.prior_variances {
            Some(_) => self,
            None => self.with_trend(self.trend.frozen()),
        }
    }

    /// The same with another mean.
    pub(crate) fn with_trend(&self, trend: Trend) -> Self {
        Self {
            trend,
            ..self.clone()
        }
    }
}

/// 1 where `y` is `label`, and otherwise 0.
fn indicator(y: &Observations, label: usize) -> Observations {
    let is_label = |&y: &f64| f64::from(y == label as f64);
    Observations::new(&Vec::from_iter(y.values.iter().map(is_label)))
}

/// The values that a mean is fitted to. Each output has its own level.
fn levels<'a>(
    family: &dyn Family,
    x: &Points,
    y: &'a Observations,
    outputs: Option<Outputs>,
) -> Cow<'a, [f64]> {
    let Some(outputs) = outputs else {
        return family.levels(y);
    };
    let mut levels = vec![0.0; x.rows()];
    for output in 0..outputs.count {
        let rows = outputs.rows_of(output, x);
        for (&row, &level) in rows.iter().zip(&*family.levels(&y.select(&rows))) {
            levels[row] = level;
        }
    }
    levels.into()
}
