//! A model's settings together with validated data.

mod guesses;
pub(crate) mod likelihood;
pub(crate) mod mean;
pub(crate) mod settings;
mod targets;
pub(crate) mod transform;

use crate::model::transform::{Transform, Warp};
use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use ndarray::{Array2, CowArray, Ix2, IxDyn};

use crate::data::observations::Observations;
use crate::data::points::{Points, table};
use crate::error::{Error, Result, check_count};
use crate::kernel::{Covariance, Expression, Outputs};
use crate::model::likelihood::{Family, Likelihood, Reading};
use crate::model::mean::{Mean, Trend};
use crate::model::settings::Settings;
use crate::parameter::Parameters;
use crate::solver::Design;

#[derive(Debug, Clone)]
pub(crate) struct Model {
    pub(crate) settings: Settings,
    /// Those of the kernel first.
    pub(crate) parameters: Arc<Parameters>,
    pub(crate) expression: Arc<Expression>,
    pub(crate) trend: Trend,
    pub(crate) x: Arc<Points>,
    /// The observations as they were given, and on the scale of the process.
    pub(crate) given: Arc<Observations>,
    pub(crate) y: Arc<Observations>,
    /// The map between the two, and the logarithm of its Jacobian.
    pub(crate) warp: Option<Warp>,
    pub(crate) jacobian: f64,
    /// The values that `y` and `trend` are for: the last parameters, which are the transform's and
    /// then the mean's.
    pub(crate) held: Vec<f64>,
    /// With several classes, the model of each against the rest.
    pub(crate) classes: Arc<[Model]>,
    /// The place of the likelihood's parameter.
    pub(crate) shape: Option<usize>,
}

impl Model {
    /// The model with its transform and mean at the values that the data suggest.
    pub(crate) fn new(settings: &Settings, x: Arc<Points>, y: Arc<Observations>) -> Result<Self> {
        let mut model = Self::unbound(settings, x, y)?;
        let held = model.guess()?;
        model.hold(&held)
    }

    /// The model at these `values` of all parameters.
    pub(crate) fn with_values(
        settings: &Settings,
        x: Arc<Points>,
        y: Arc<Observations>,
        values: impl FnOnce(&Parameters) -> Result<Vec<f64>>,
    ) -> Result<(Self, Covariance)> {
        let model = Self::unbound(settings, x, y)?;
        let values = values(&model.parameters)?;
        Ok((
            model.hold(&values[model.held_places()])?,
            model.covariance(values),
        ))
    }

    /// Checks the data and lays out the parameters. The transform and the mean are still to come.
    fn unbound(settings: &Settings, x: Arc<Points>, y: Arc<Observations>) -> Result<Self> {
        let family = settings.likelihood.family();
        y.check(x.rows())?;
        family.check(&y)?;
        y.check_for_training()?;
        if settings.transform != Transform::Identity && !family.density().is_measurement() {
            return Err(Error::unsupported(
                "classes and counts cannot be transformed",
                "leave out `with_transform`: their link does its job",
            ));
        }
        settings.transform.check(&y)?;
        if let Some(gradients) = &y.gradients {
            check_count(
                "gradients",
                "columns",
                gradients.ncols(),
                x.columns(),
                "give a slope along each column of `x`",
            )?;
            if !family.is_normal() {
                return Err(Error::unsupported(
                    "only `Likelihood::Gaussian` takes gradients",
                    "use that, or leave them out",
                ));
            }
        }
        let (expression, parameters) = settings.lay_out(x.columns(), y.gradients.is_some())?;
        expression.check_points(x.view())?;
        let class = |y| {
            Self::unbound(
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
            trend: Trend::default(),
            x,
            given: y.clone(),
            y,
            warp: None,
            jacobian: 0.0,
            held: Vec::new(),
        })
    }

    /// The places of the parameters of the transform and of the mean.
    fn held_places(&self) -> Range<usize> {
        self.mean_parameters().start - self.settings.transform.parameters().len()
            ..self.parameters.len()
    }

    pub(crate) fn mean_parameters(&self) -> Range<usize> {
        self.parameters.len() - self.settings.mean.parameters().len()..self.parameters.len()
    }

    /// The model with these values in those places.
    fn hold(&self, held: &[f64]) -> Result<Self> {
        let (of_transform, of_mean) = held.split_at(held.len() - self.mean_parameters().len());
        let warp = self.settings.transform.with_values(of_transform);
        let outputs = self.expression.outputs;
        let (y, jacobian) = warp.map_or((self.given.clone(), 0.0), |warp| warp.apply(&self.given));
        let mean = match self.settings.mean {
            Mean::Average if !self.expression.signal.carries_level() => Mean::Constant,
            ref mean => mean.with_values(of_mean.to_vec()),
        };
        Ok(Self {
            trend: Trend::new(
                &mean,
                &self.x,
                &levels(self.family(), &self.x, &y, outputs),
                outputs,
            )?,
            classes: self
                .classes
                .iter()
                .map(|class| class.hold(held))
                .collect::<Result<_>>()?,
            y,
            warp,
            jacobian,
            held: held.to_vec(),
            ..self.clone()
        })
    }

    /// The model at these `values` of all parameters, if its targets or mean are not as here.
    pub(crate) fn moved_to(&self, values: &[f64]) -> Result<Option<Self>> {
        let held = &values[values.len() - self.held.len()..];
        if held == self.held {
            return Ok(None);
        }
        let mut model = self.hold(held)?;
        if self.trend.unknowns() == 0 {
            model.trend = model.trend.frozen();
        }
        Ok(Some(model))
    }

    /// The number of values and slopes that were observed.
    pub(crate) fn readings(&self) -> usize {
        self.rows() + self.y.gradients.as_ref().map_or(0, Array2::len)
    }

    /// Whether its targets depend on any parameter.
    pub(crate) fn has_shifts(&self) -> bool {
        !self.held.is_empty()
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

    /// The same with the target and the trials of one of its rows.
    pub(crate) fn reading_of(&self, row: usize, values: &[f64], noise: f64) -> Reading {
        Reading {
            y: self.y.values[row],
            trials: self.y.trials(row),
            ..self.reading(values, noise)
        }
    }

    /// The same model on some of its rows.
    pub(crate) fn select(&self, rows: &[usize]) -> Self {
        let given = Arc::new(self.given.select(rows));
        let (y, jacobian) = self
            .warp
            .map_or((given.clone(), 0.0), |warp| warp.apply(&given));
        Self {
            x: Arc::new(self.x.select(rows)),
            given,
            y,
            jacobian,
            classes: self
                .classes
                .iter()
                .map(|class| class.select(rows))
                .collect(),
            ..self.clone()
        }
    }

    /// The same for a small share of the rows. The mean is not estimated again, since a few rows
    /// may not determine it, unless its coefficients have a prior.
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
