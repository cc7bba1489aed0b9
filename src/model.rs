//! A model's settings together with validated data.

use std::borrow::Cow;
use std::sync::Arc;

use ndarray::{Array2, CowArray, Ix2, IxDyn};

use crate::design::Design;
use crate::error::{Result, check_count};
use crate::kernel::{Covariance, Expression, Outputs};
use crate::likelihood::{Family, Likelihood, Reading};
use crate::mean::{Mean, Trend};
use crate::observations::Observations;
use crate::parameter::Parameters;
use crate::points::{Points, table};
use crate::settings::Settings;

#[derive(Debug, Clone)]
pub(crate) struct Model {
    pub(crate) settings: Settings,
    /// Those of the kernel first.
    pub(crate) parameters: Arc<Parameters>,
    pub(crate) expression: Arc<Expression>,
    pub(crate) trend: Trend,
    pub(crate) x: Arc<Points>,
    pub(crate) y: Arc<Observations>,
    /// With several classes, the model of each against the rest.
    pub(crate) classes: Arc<[Model]>,
    /// The place of the likelihood's parameter.
    pub(crate) shape: Option<usize>,
}

impl Model {
    pub(crate) fn new(settings: &Settings, x: Arc<Points>, y: Arc<Observations>) -> Result<Self> {
        let family = settings.likelihood.family();
        y.check(x.rows())?;
        family.check(&y)?;
        y.check_for_training()?;
        let (expression, parameters) = settings.lay_out(x.columns())?;
        expression.check_points(x.view())?;
        let mean = match settings.mean {
            Mean::Average if !expression.signal.carries_level() => &Mean::Constant,
            ref mean => mean,
        };
        let trend = Trend::new(
            mean,
            &x,
            &levels(family, &x, &y, expression.outputs),
            expression.outputs,
        )?;
        let class = |y| {
            Self::new(
                &Settings {
                    likelihood: Likelihood::Bernoulli,
                    ..settings.clone()
                },
                x.clone(),
                Arc::new(y),
            )
        };
        Ok(Self {
            classes: family
                .classes(&y)
                .into_iter()
                .map(class)
                .collect::<Result<_>>()?,
            shape: family
                .parameter()
                .map(|own| parameters.find(&format!("likelihood.{}", own.name)))
                .transpose()?,
            settings: settings.clone(),
            parameters,
            expression,
            trend,
            x,
            y,
        })
    }

    pub(crate) fn rows(&self) -> usize {
        self.x.rows()
    }

    /// Whether the mean is an average that is taken as known.
    pub(crate) fn has_known_average(&self) -> bool {
        matches!(self.settings.mean, Mean::Average) && self.trend.unknowns() == 0
    }

    /// The points with their known noise.
    pub(crate) fn design(&self) -> Design<'_> {
        Design::new(&self.x, self.y.noise.as_deref())
    }

    /// The kernel at these `values` of all parameters, without jitter.
    pub(crate) fn covariance(&self, values: Vec<f64>) -> Covariance {
        Covariance::new(self.expression.clone(), values)
    }

    /// Validates points for this model.
    pub(crate) fn accept<'a>(&self, x: CowArray<'a, f64, IxDyn>) -> Result<CowArray<'a, f64, Ix2>> {
        let x = table("x", x)?;
        if x.is_empty() {
            // An empty list of rows cannot say how many columns it has.
            return Ok(ndarray::Array2::zeros((0, self.x.columns())).into());
        }
        let remedy = "give each point the columns of the training data, in a row of its own";
        check_count("x", "columns", x.ncols(), self.x.columns(), remedy)?;
        self.expression.check_points(x.view())?;
        Ok(x)
    }

    /// The distribution of an observation given the latent function.
    pub(crate) fn family(&self) -> &'static dyn Family {
        self.settings.likelihood.family()
    }

    /// Whether y is the latent function plus an error, rather than a class or a count.
    pub(crate) fn is_of_measurements(&self) -> bool {
        self.family().density().is_measurement()
    }

    /// The model of each latent function.
    pub(crate) fn latents(&self) -> &[Self] {
        if self.classes.is_empty() {
            std::slice::from_ref(self)
        } else {
            &self.classes
        }
    }

    /// One trial with this much `noise` and no target yet, at these `values` of all parameters.
    pub(crate) fn reading(&self, values: &[f64], noise: f64) -> Reading {
        Reading {
            y: 0.0,
            trials: 1.0,
            noise,
            shape: self.shape.map_or(0.0, |index| values[index]),
        }
    }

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

    /// [H, r]: the basis of the mean, and then [`Self::residuals`].
    pub(crate) fn target_columns(&self) -> Result<Array2<f64>> {
        let residuals = self.residuals()?;
        Ok(self.trend.basis_beside(self.x.all(), &residuals))
    }

    /// Whether the mean leaves nothing of y for a kernel to explain.
    pub(crate) fn is_explained(&self, residuals: &[f64]) -> bool {
        self.family().is_explained(&self.y.values, residuals)
    }

    /// The same model on some of its rows.
    pub(crate) fn select(&self, rows: &[usize]) -> Self {
        Self {
            x: Arc::new(self.x.select(rows)),
            y: Arc::new(self.y.select(rows)),
            classes: self
                .classes
                .iter()
                .map(|class| class.select(rows))
                .collect(),
            ..self.clone()
        }
    }

    /// The same for a small share of the rows. The mean is not estimated again, since a few rows may
    /// not determine it, unless its coefficients have a prior.
    pub(crate) fn subset(&self, rows: &[usize]) -> Self {
        Self {
            trend: match self.is_of_measurements() {
                true => self.trend.frozen(),
                false => self.trend.clone(),
            },
            ..self.select(rows)
        }
    }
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
