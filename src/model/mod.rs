//! What is assumed of the data: a kernel, a mean, a likelihood and a transform.
//!
//! [`Settings`] are what a user said, and a [`Model`] is that laid out for a number of columns. It
//! holds no data and no values. Given both, it makes the [`LatentTargets`] that inference takes.

pub(crate) mod allowances;
pub(crate) mod copies;
pub(crate) mod likelihood;
pub(crate) mod mean;
pub(crate) mod outputs;
pub(crate) mod settings;
mod shifts;
mod targets;
pub(crate) mod transform;

use std::ops::Range;
use std::sync::Arc;

use ndarray::{Array2, CowArray, Ix2, IxDyn};

use crate::data::Data;
use crate::data::observations::Observations;
use crate::data::points::table;
use crate::error::{Error, Result, check_count};
use crate::kernel::{Covariance, Expression, GradientNoise, Sum, Term};
use crate::parameter::{Parameter, Parameters, Role};
use allowances::Allowances;
use likelihood::{Family, Likelihood, Reading};
use mean::Mean;
use settings::Settings;
use transform::Transform;

pub(crate) use shifts::Shift;
pub(crate) use targets::LatentTargets;

#[derive(Debug, Clone)]
pub(crate) struct Model {
    pub(crate) settings: Settings,
    /// Those of every part, the kernel's first.
    pub(crate) parameters: Parameters,
    pub(crate) places: Places,
    pub(crate) expression: Arc<Expression>,
    pub(crate) columns: usize,
    /// The number of latent functions: one, or one for each of several classes.
    pub(crate) latents: usize,
    /// Whether some readings are known only to lie between two ends.
    pub(crate) has_intervals: bool,
}

/// Where the parts other than the kernel have their parameters.
#[derive(Debug, Clone)]
pub(crate) struct Places {
    pub(crate) likelihood: Option<usize>,
    pub(crate) transform: Range<usize>,
    pub(crate) mean: Range<usize>,
}

impl Model {
    /// The model of `data`, which must suit it.
    pub(crate) fn new(settings: &Settings, data: &Data) -> Result<Self> {
        let mut model = Self::lay_out(settings, data.x.columns(), data.y.gradients.is_some())?;
        model.has_intervals = data.y.ends.is_some();
        model.check(data)?;
        model.latents = settings.likelihood.latents(&data.y);
        Ok(model)
    }

    /// The model of one latent function on this many columns, before any data.
    pub(crate) fn lay_out(
        settings: &Settings,
        columns: usize,
        has_gradients: bool,
    ) -> Result<Self> {
        let (mut expression, mut parameters) = Expression::new(&settings.kernel, columns)?;
        if has_gradients && !expression.noise.is_zero() {
            let kernel = Sum::new([settings.kernel.clone(), Term::new(GradientNoise)]);
            (expression, parameters) = Expression::new(&Term::new(kernel), columns)?;
        }
        let of_likelihood = Vec::from_iter(settings.likelihood.family().parameter());
        let places = Places {
            likelihood: parameters.append("likelihood", of_likelihood).next(),
            transform: parameters.append("transform", settings.transform.parameters()),
            mean: parameters.append("mean", settings.mean.parameters()),
        };
        settings.apply_to(&mut parameters)?;
        // A mean's parameter may have either sign, unless its prior says otherwise.
        for parameter in &mut parameters[places.mean.clone()] {
            if (parameter.param.prior).is_some_and(|prior| prior.is_positive()) {
                parameter.role = Role::Shape;
            }
        }
        parameters.check()?;
        let mut settings = settings.clone();
        if Allowances::given(&settings)?.level_estimated && matches!(settings.mean, Mean::Average) {
            settings.mean = Mean::Constant;
        }
        expression.is_free = parameters.iter().map(Parameter::is_free).collect();
        Ok(Self {
            settings,
            parameters,
            places,
            expression: Arc::new(expression),
            columns,
            latents: 1,
            has_intervals: false,
        })
    }

    /// The same with the parameters of its mean fixed at these `values` of all.
    #[cfg(feature = "mcmc")]
    pub(crate) fn with_known_mean(&self, values: &[f64]) -> Self {
        let mut model = self.clone();
        for index in self.places.mean.clone() {
            let parameter = &mut model.parameters[index];
            parameter.param.value = Some(values[index]);
            parameter.param.fixed = true;
        }
        model
    }

    /// Fails unless `data` could have come from this model.
    pub(crate) fn check(&self, data: &Data) -> Result<()> {
        self.check_observations(&data.y)?;
        if data.y.gradients.is_some() && (!self.family().is_normal() || data.y.ends.is_some()) {
            return Err(Error::unsupported(
                "only `Likelihood::Gaussian` takes gradients, and only with plain readings",
                "use that, or leave them out",
            ));
        }
        self.expression.check_points(data.x.view())
    }

    /// Fails if every reading in all of a user's `data` is a limit on the same side, and a level is to be found.
    pub(crate) fn check_bounded(&self, data: &Data) -> Result<()> {
        if !self.has_intervals || matches!(self.settings.mean, Mean::Zero | Mean::Function(_)) {
            return Ok(());
        }
        let z = (self.settings.transform.with_values(&[]))
            .map_or(data.y.clone(), |warp| warp.apply(&data.y).0);
        match (0..2).find(|&side| z.ends.iter().flatten().all(|ends| ends[side].is_infinite())) {
            None => Ok(()),
            Some(side) => Err(Error::argument(
                "y",
                format!(
                    "has only {} limits, which cannot settle a level",
                    ["upper", "lower"][side]
                ),
                "add a reading with the other end, or give a known mean such as `Mean::function`",
            )),
        }
    }

    /// The same for observations alone.
    pub(crate) fn check_observations(&self, y: &Observations) -> Result<()> {
        self.settings.likelihood.check(y)?;
        if self.settings.transform != Transform::Identity && !self.is_of_measurements() {
            return Err(Error::unsupported(
                "classes and counts cannot be transformed",
                "leave out `with_transform`: their link does its job",
            ));
        }
        self.settings.transform.check(y)
    }

    /// Counts of 0 at so many `points`, with these `sizes` as their exposures or trials.
    pub(crate) fn counts_of_sizes(&self, sizes: &[f64], points: usize) -> Result<Observations> {
        check_count(
            "sizes",
            "values",
            sizes.len(),
            points,
            "give one for each row of `x`",
        )?;
        let zeros = Observations::new(&vec![0.0; points]);
        let counts = match self.settings.likelihood {
            Likelihood::Poisson | Likelihood::NegativeBinomial => zeros.with_exposure(sizes),
            Likelihood::Binomial => zeros.with_trials(sizes),
            other => {
                let what = format!("`Likelihood::{other:?}` has no exposures or trials");
                return Err(Error::unsupported(what, "use the same call without `_at`"));
            }
        };
        self.check_observations(&counts)?;
        Ok(counts)
    }

    /// Validates new points for this model.
    pub(crate) fn accept<'a>(&self, x: CowArray<'a, f64, IxDyn>) -> Result<CowArray<'a, f64, Ix2>> {
        let x = table("x", x)?;
        if x.is_empty() {
            // An empty list of rows cannot say how many columns it has.
            return Ok(Array2::zeros((0, self.columns)).into());
        }
        let remedy = "give each point the columns of the training data, in a row of its own";
        check_count("x", "columns", x.ncols(), self.columns, remedy)?;
        self.expression.check_points(x.view())?;
        Ok(x)
    }

    /// The kernel at these `values` of all parameters, without jitter.
    pub(crate) fn covariance(&self, values: Vec<f64>) -> Covariance {
        Covariance::new(self.expression.clone(), values)
    }

    /// The distribution of an observation given one latent function.
    pub(crate) fn family(&self) -> &'static dyn Family {
        match self.has_intervals {
            true => self.settings.likelihood.family_with_intervals(),
            false => self.settings.likelihood.family(),
        }
    }

    /// Whether y is the latent function plus an error, rather than a class or a count.
    pub(crate) fn is_of_measurements(&self) -> bool {
        self.family().density().is_measurement()
    }

    /// One trial with this much `noise` and no target yet, at these `values` of all parameters.
    pub(crate) fn reading(&self, values: &[f64], noise: f64) -> Reading {
        Reading {
            y: 0.0,
            ends: None,
            trials: 1.0,
            noise,
            shape: self.places.likelihood.map_or(0.0, |index| values[index]),
        }
    }
}
