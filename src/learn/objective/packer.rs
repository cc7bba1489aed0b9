//! Between a model's values and `theta`: transforms, bounds, fixed flags and priors.

use std::f64::consts::LN_10;

use super::automatic::Automatic;
use super::guesses::Range;
use super::weak::Weak;
use crate::error::{Error, Result, check_count, check_finite, check_values};
use crate::parameter::prior::ThetaPrior;
use crate::parameter::{Param, Parameter, Role};

/// Automatic bounds reach this many spreads to each side of a prior's mode.
const PRIOR_REACH: f64 = 8.0;

/// The logarithm of the range of `f64`, with a margin.
const REPRESENTABLE: f64 = 700.0;

/// One element of `theta`. Every number here is on the scale of `theta`.
#[derive(Debug, Clone)]
pub(crate) struct Free {
    /// Its place among all the parameters.
    pub(crate) index: usize,
    /// Whether it is the logarithm of its value.
    pub(crate) is_positive: bool,
    /// Whether the user gave its start.
    pub(crate) is_given: bool,
    pub(crate) start: f64,
    /// What the data suggest. For a variance, the value that would explain all of y.
    pub(crate) typical: f64,
    /// The user's bounds, with automatic ones on any open side.
    pub(crate) bounds: (f64, f64),
    /// The user's.
    pub(crate) prior: Option<ThetaPrior>,
    /// A step that makes a modest difference.
    pub(crate) unit: f64,
    weak: Option<Weak>,
    /// The user's numbers beside their transforms, since exp(ln v) may differ from v.
    exact: Vec<(f64, f64)>,
}

impl Free {
    fn new(index: usize, parameter: &Parameter, start: f64, automatic: Range, unit: f64) -> Self {
        let is_positive = parameter.is_positive();
        let param = parameter.param;
        let prior = param.prior.map(|prior| prior.of_theta(is_positive));
        let transform = |value: f64| if is_positive { value.ln() } else { value };
        let mut lower = transform(automatic.lower);
        let mut upper = transform(automatic.upper);
        let (least, greatest) = param.bounds.unwrap_or((f64::NAN, f64::NAN));
        let exact = [start, least, greatest].map(|value| (transform(value), value));
        let exact = Vec::from_iter(exact.into_iter().filter(|(theta, _)| theta.is_finite()));

        let mut widen = |theta: f64, margin: f64| {
            lower = lower.min(theta - margin);
            upper = upper.max(theta + margin);
        };
        // Room to move on from a given value that lies outside.
        let is_open_location = parameter.role == Role::Location && param == Param::auto();
        let room = if is_open_location { 0.0 } else { LN_10 * unit };
        exact.iter().for_each(|&(theta, _)| widen(theta, room));
        if let Some((mode, spread)) = prior.map(|prior| prior.bulk()) {
            widen(mode, PRIOR_REACH * spread);
        }
        if is_positive {
            lower = lower.max(-REPRESENTABLE);
            upper = upper.min(REPRESENTABLE);
        }
        let or = |value: f64, other| {
            let theta = transform(value);
            if theta.is_finite() { theta } else { other }
        };
        let lower = or(least, lower);
        let upper = or(greatest, upper);
        // A variance of zero has no logarithm, and starts from its floor.
        let start = or(start, lower);
        let unit = prior.map_or(unit, |prior| unit.min(PRIOR_REACH * prior.bulk().1));
        Self {
            index,
            is_positive,
            is_given: param.value.is_some(),
            start,
            typical: transform(automatic.typical),
            bounds: (lower.min(start), upper.max(start)),
            prior,
            unit,
            weak: None,
            exact,
        }
    }

    pub(crate) fn value(&self, theta: f64) -> f64 {
        match self.exact.iter().find(|(known, _)| *known == theta) {
            Some(&(_, value)) => value,
            None if self.is_positive => theta.exp(),
            None => theta,
        }
    }

    /// The power of two nearest to its unit. Scaling by that keeps bounds exact.
    #[cfg(feature = "mcmc")]
    pub(crate) fn binary_unit(&self) -> f64 {
        self.unit.log2().round().exp2()
    }

    pub(crate) fn is_held(&self) -> bool {
        self.bounds.0 == self.bounds.1
    }

    pub(crate) fn has_weak_prior(&self) -> bool {
        self.weak.is_some()
    }

    /// Holds it as near to `theta` as its bounds allow, with no default prior.
    pub(crate) fn hold_at(&mut self, theta: f64) {
        self.bounds = (self.clamp(theta), self.clamp(theta));
        self.weak = None;
    }

    pub(crate) fn clamp(&self, theta: f64) -> f64 {
        theta.clamp(self.bounds.0, self.bounds.1)
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Packer {
    /// The initial value of every parameter, free or not.
    values: Vec<f64>,
    pub(crate) free: Vec<Free>,
}

impl Packer {
    pub(crate) fn new(automatic: &Automatic) -> Self {
        let values = automatic.values();
        let parameters = automatic.parameters.iter().enumerate();
        let free = parameters
            .filter(|(_, parameter)| parameter.is_free())
            .map(|(i, parameter)| {
                Free::new(
                    i,
                    parameter,
                    values[i],
                    automatic.range(i, &values),
                    automatic.unit(i),
                )
            })
            .collect();
        Self { values, free }
    }

    /// What a search or a sampler works with. What the data cannot speak of stays at its start.
    pub(crate) fn for_learning(automatic: &Automatic, has_weak_priors: bool) -> Self {
        let mut packer = Self::new(automatic);
        for free in packer.free.iter_mut().filter(|free| free.prior.is_none()) {
            if automatic.is_idle(free.index, &packer.values) {
                free.bounds = (free.start, free.start);
            } else if has_weak_priors {
                free.weak = Some(Weak::new(automatic, free.index, free.typical));
            }
        }
        packer
    }

    /// The `theta` within the bounds that is nearest to these `values` of every parameter.
    pub(crate) fn pack(&self, values: &[f64]) -> Vec<f64> {
        let theta = |free: &Free| match free.is_positive {
            true => free.clamp(values[free.index].ln()),
            false => free.clamp(values[free.index]),
        };
        self.free.iter().map(theta).collect()
    }

    pub(crate) fn initial(&self) -> Vec<f64> {
        self.free.iter().map(|free| free.start).collect()
    }

    /// `theta` with each element that the user gave a prior at the middle of that.
    pub(crate) fn medians(&self, theta: &[f64]) -> Vec<f64> {
        let middle = |(free, &own): (&Free, &f64)| match free.prior {
            Some(prior) => free.clamp(prior.bulk().0),
            None => own,
        };
        self.free.iter().zip(theta).map(middle).collect()
    }

    /// The value of every parameter.
    pub(crate) fn unpack(&self, theta: &[f64]) -> Result<Vec<f64>> {
        let remedy = "give one for each of `names()`";
        check_count("theta", "values", theta.len(), self.free.len(), remedy)?;
        check_values("theta", theta, f64::is_finite, "give a finite value")?;
        let mut values = self.values.clone();
        for (free, &theta) in self.free.iter().zip(theta) {
            values[free.index] = free.value(theta);
            if free.is_positive && !values[free.index].is_normal() {
                let what = "the exponential of `theta`, or its reciprocal,";
                return Err(Error::NotFinite { what });
            }
        }
        Ok(values)
    }

    /// The gradient by `theta`, from the gradient `by_value` of every parameter.
    fn chain(&self, values: &[f64], by_value: &[f64]) -> Vec<f64> {
        let by_theta = |free: &Free| match free.is_positive {
            true => values[free.index] * by_value[free.index],
            false => by_value[free.index],
        };
        self.free.iter().map(by_theta).collect()
    }

    /// The log likelihood plus the log prior at `theta`, whose `gradient` is written on success.
    /// `likelihood` takes the value of every parameter, and adds its gradient by those.
    pub(crate) fn differentiate(
        &self,
        theta: &[f64],
        gradient: &mut [f64],
        likelihood: impl FnOnce(&[f64], &mut [f64]) -> Result<f64>,
    ) -> Result<f64> {
        let values = self.unpack(theta)?;
        let remedy = "give it one for each of `names()`";
        check_count("gradient", "values", gradient.len(), theta.len(), remedy)?;
        let mut by_value = vec![0.0; values.len()];
        let log_likelihood = likelihood(&values, &mut by_value)?;
        let mut by_theta = self.chain(&values, &by_value);
        let value = log_likelihood + self.log_prior(theta, Some(&mut by_theta));
        check_finite(
            "the objective or its gradient",
            by_theta.iter().chain([&value]),
        )?;
        gradient.copy_from_slice(&by_theta);
        Ok(value)
    }

    /// The log density of `theta` under the priors, and on request adds its gradient.
    pub(crate) fn log_prior(&self, theta: &[f64], mut gradient: Option<&mut [f64]>) -> f64 {
        let mut total = 0.0;
        for (k, free) in self.free.iter().enumerate() {
            let Some(prior) = free.prior.map(Weak::Plain).or(free.weak) else {
                continue;
            };
            let (density, slope) = prior.log_density(theta[k]);
            total += density;
            if let Some(gradient) = &mut gradient {
                gradient[k] += slope;
            }
        }
        total
    }
}
