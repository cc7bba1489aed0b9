//! A model's settings together with validated data.

use std::ops::Range;
use std::sync::Arc;

use ndarray::{Array2, CowArray, Ix2, IxDyn};

use crate::error::check_count;
use crate::kernel::{Covariance, Expression};
use crate::likelihood::Link;
use crate::mean::Trend;
use crate::points::{Points, table};
use crate::settings::Settings;
use crate::slices::{largest, select};
use crate::{Observations, Result};

/// Where observations were made, and what is known of their noise.
#[derive(Debug, Clone)]
pub(crate) struct Sites {
    pub(crate) x: Points,
    pub(crate) noise: Option<Vec<f64>>,
}

impl Sites {
    /// Sites with no known noise.
    pub(crate) fn exact(x: Points) -> Self {
        Self { x, noise: None }
    }

    pub(crate) fn rows(&self) -> usize {
        self.x.rows()
    }

    /// What `rows` add to the diagonal of the covariance matrix.
    pub(crate) fn row_noise(&self, covariance: &Covariance, rows: Range<usize>) -> Vec<f64> {
        let known = self.noise.as_ref().map(|noise| &noise[rows.clone()]);
        covariance.row_noise(self.x.block(rows), known)
    }

    /// The given rows, in the given order.
    pub(crate) fn select(&self, rows: &[usize]) -> Self {
        Self {
            x: self.x.select(rows),
            noise: self.noise.as_ref().map(|noise| select(noise, rows)),
        }
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Model {
    pub(crate) settings: Settings,
    pub(crate) expression: Arc<Expression>,
    pub(crate) trend: Trend,
    pub(crate) sites: Arc<Sites>,
    pub(crate) y: Arc<Vec<f64>>,
    pub(crate) exposure: Option<Arc<Vec<f64>>>,
}

impl Model {
    pub(crate) fn new(settings: &Settings, x: Points, y: Observations) -> Result<Self> {
        y.check(x.rows())?;
        settings.likelihood.check(&y)?;
        y.check_for_training()?;
        let link = settings.likelihood.link();
        let level = link.map(|link| vec![link.average(&y.values, y.exposure.as_deref()); x.rows()]);
        let expression = Arc::new(settings.expression(x.columns())?);
        expression.check_points(x.view())?;
        let targets = level.as_ref().unwrap_or(&y.values);
        Ok(Self {
            trend: Trend::new(&settings.mean, &x, targets, expression.outputs)?,
            expression,
            settings: settings.clone(),
            sites: Arc::new(Sites { x, noise: y.noise }),
            y: Arc::new(y.values),
            exposure: y.exposure.map(Arc::new),
        })
    }

    /// Validates points for this model.
    pub(crate) fn accept<'a>(&self, x: CowArray<'a, f64, IxDyn>) -> Result<CowArray<'a, f64, Ix2>> {
        let x = table("x", x)?;
        if x.is_empty() {
            // An empty list of rows cannot say how many columns it has.
            return Ok(ndarray::Array2::zeros((0, self.sites.x.columns())).into());
        }
        let remedy = "give each point the columns of the training data, in a row of its own";
        check_count("x", "columns", x.ncols(), self.sites.x.columns(), remedy)?;
        self.expression.check_points(x.view())?;
        Ok(x)
    }

    /// The link, unless the likelihood is Gaussian.
    pub(crate) fn link(&self) -> Option<Link> {
        self.settings.likelihood.link()
    }

    /// The baseline of the mean in each row, plus the logarithm of any exposure.
    pub(crate) fn offsets(&self) -> Result<Vec<f64>> {
        let mut offsets = self.trend.baseline(self.sites.x.all())?;
        let exposures = self.exposure.iter().flat_map(|exposure| exposure.iter());
        for (offset, exposure) in offsets.iter_mut().zip(exposures) {
            *offset += exposure.ln();
        }
        Ok(offsets)
    }

    /// y less the baseline of the mean. For classes and counts, working residuals on the latent scale.
    pub(crate) fn residuals(&self) -> Result<Vec<f64>> {
        let mut residuals = self.offsets()?;
        for (residual, y) in residuals.iter_mut().zip(self.y.iter()) {
            *residual = match self.link() {
                None => y - *residual,
                Some(link) => link.working_residual(*y, *residual),
            };
        }
        Ok(residuals)
    }

    /// [H, r]: the basis of the mean, and then [`Self::residuals`].
    pub(crate) fn target_columns(&self) -> Result<Array2<f64>> {
        let residuals = self.residuals()?;
        Ok(self.trend.basis_beside(self.sites.x.all(), &residuals))
    }

    /// The error that subtracting a mean from y may leave.
    pub(crate) fn rounding(&self) -> f64 {
        4.0 * f64::EPSILON * largest(&self.y)
    }

    /// Whether `values`, in the units of y, are all equal to its rounding.
    pub(crate) fn is_constant(&self, values: &[f64]) -> bool {
        let tolerance = self.rounding();
        values.iter().all(|v| (v - values[0]).abs() <= tolerance)
    }

    /// The same model on some of its rows. The mean is not estimated again, since a few rows may
    /// not determine it, unless its coefficients have a prior.
    pub(crate) fn subset(&self, rows: &[usize]) -> Self {
        let selected = |all: &Arc<Vec<f64>>| Arc::new(select(all, rows));
        Self {
            trend: match self.link() {
                None => self.trend.frozen(),
                Some(_) => self.trend.clone(),
            },
            sites: Arc::new(self.sites.select(rows)),
            y: selected(&self.y),
            exposure: self.exposure.as_ref().map(selected),
            ..self.clone()
        }
    }
}
