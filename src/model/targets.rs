//! What a model gives its solver, and how that changes with the parameters of its transform and mean.

use ndarray::{Array1, Array2, aview1, s};

use super::Model;
use crate::error::Result;
use crate::numeric::linalg;

/// The derivatives by one parameter of the transform or the mean.
pub(crate) struct Shift {
    pub(crate) index: usize,
    /// Of the residuals of measurements, and otherwise of minus the offsets.
    pub(crate) residuals: Array1<f64>,
    /// Of the known noise, if that changes.
    pub(crate) noise: Option<Array1<f64>>,
    pub(crate) jacobian: f64,
}

impl Model {
    /// The baseline of the mean in each row, plus the logarithm of any exposure.
    pub(crate) fn offsets(&self) -> Result<Vec<f64>> {
        let mut offsets = self.trend.baseline(self.x.all())?;
        let exposures = self.y.exposure.iter().flatten();
        for (offset, exposure) in offsets.iter_mut().zip(exposures) {
            *offset += exposure.ln();
        }
        Ok(offsets)
    }

    /// y less the baseline of the mean. For classes and counts, working residuals on the latent scale.
    pub(crate) fn residuals(&self) -> Result<Vec<f64>> {
        let mut residuals = self.offsets()?;
        self.family().residuals(&self.y, &mut residuals);
        Ok(residuals)
    }

    /// [H, r]: the basis of the mean, and then [`Self::residuals`]. The rows of any gradients follow.
    pub(crate) fn target_columns(&self) -> Result<Array2<f64>> {
        let residuals = self.residuals()?;
        let of_values = self.trend.basis_beside(self.x.all(), &residuals);
        let Some(gradients) = &self.y.gradients else {
            return Ok(of_values);
        };
        let mut columns = linalg::matrix(self.readings(), of_values.ncols());
        columns.slice_mut(s![..self.rows(), ..]).assign(&of_values);
        columns
            .slice_mut(s![self.rows().., ..])
            .assign(
                &self
                    .trend
                    .gradient_rows(&self.x, gradients, self.expression.outputs)?,
            );
        Ok(columns)
    }

    /// Whether the mean leaves nothing of y for a kernel to explain.
    pub(crate) fn is_explained(&self, residuals: &[f64]) -> bool {
        let is_flat = self.y.gradients.iter().flatten().all(|&slope| slope == 0.0);
        is_flat && self.family().is_explained(&self.y.values, residuals)
    }

    /// The shift by each free parameter of the transform and the mean at `values`. A closure has no derivatives, so
    /// these are central differences of the targets; those of the likelihood by the targets are exact.
    pub(crate) fn shifts(&self, values: &[f64]) -> Result<Vec<Shift>> {
        let places = values.len() - self.held.len()..values.len();
        let shift = |index: usize| {
            let parameter = &self.parameters[index];
            let value = values[index];
            let unit = parameter.guess.map_or(1.0, |guess| guess.unit)
                * if parameter.is_positive() { value } else { 1.0 };
            let step = (1e-5 * value.abs())
                .clamp(1e-5 * unit, 1e-3 * unit)
                .max(16.0 * f64::EPSILON * value.abs());
            let (lower, upper) = parameter.param.bounds.unwrap_or((f64::MIN, f64::MAX));
            let ends = [(value - step).max(lower), (value + step).min(upper)];
            let [below, above] = ends.map(|end| -> Result<_> {
                let mut held = values[places.clone()].to_vec();
                held[index - places.start] = end;
                let mut model = self.hold(&held)?;
                model.trend = model.trend.frozen();
                let residuals = match (model.family().is_normal(), model.is_of_measurements()) {
                    (true, _) => model.target_columns()?.column(0).to_owned(),
                    // Their own residuals have outliers pulled in.
                    (_, true) => &aview1(&model.y.values) - Array1::from(model.offsets()?),
                    _ => -Array1::from(model.offsets()?),
                };
                Ok((
                    residuals,
                    model.y.noise.clone().map(Array1::from),
                    model.jacobian,
                ))
            });
            let below = below?;
            let above = above?;
            let run = (ends[1] - ends[0]).max(f64::MIN_POSITIVE);
            let noise = above.1.zip(below.1).filter(|(above, below)| above != below);
            Ok(Shift {
                index,
                residuals: (above.0 - below.0) / run,
                noise: noise.map(|(above, below)| (above - below) / run),
                jacobian: (above.2 - below.2) / run,
            })
        };
        places
            .clone()
            .filter(|&index| self.parameters[index].is_free())
            .map(shift)
            .collect()
    }
}
