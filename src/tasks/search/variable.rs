//! What can be tuned, and its coordinate: from 0 to 1, or for a category its label.

use crate::error::{Error, Result};

/// Whole numbers up to this size are exact as `f64`s.
const LARGEST: i64 = 1 << 53;

/// One thing that an [`Experiment`](crate::Experiment) can set. Its range is checked there.
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(deny_unknown_fields)
)]
pub struct Variable {
    name: Option<String>,
    pub(super) kind: Kind,
    lower: f64,
    upper: f64,
}

#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) enum Kind {
    Real,
    Log,
    Integer,
    Category,
}

impl Variable {
    fn new(kind: Kind, lower: f64, upper: f64) -> Self {
        Self {
            name: None,
            kind,
            lower,
            upper,
        }
    }

    /// Any number from `lower` to `upper`.
    pub fn real(lower: f64, upper: f64) -> Self {
        Self::new(Kind::Real, lower, upper)
    }

    /// Any number between two positive ones, where ratios matter more than differences.
    pub fn log(lower: f64, upper: f64) -> Self {
        Self::new(Kind::Log, lower, upper)
    }

    /// A whole number from `lower` to `upper`, both included.
    pub fn integer(lower: i64, upper: i64) -> Self {
        Self::new(Kind::Integer, lower as f64, upper as f64)
    }

    /// One of `count` choices that have no order, numbered from 0.
    pub fn category(count: usize) -> Self {
        Self::new(Kind::Category, 0.0, count as f64 - 1.0)
    }

    /// Names it in errors and in the summary.
    #[must_use]
    pub fn named(self, name: impl Into<String>) -> Self {
        Self {
            name: Some(name.into()),
            ..self
        }
    }

    pub(crate) fn is_category(&self) -> bool {
        self.kind == Kind::Category
    }

    /// What to call it, as the variable with this `index`.
    pub(crate) fn label(&self, index: usize) -> String {
        self.name
            .clone()
            .unwrap_or_else(|| format!("variable {index}"))
    }

    pub(crate) fn check(&self, index: usize) -> Result<()> {
        let Self { lower, upper, .. } = *self;
        let width = upper - lower;
        let is_whole = |end: f64| end.fract() == 0.0 && end.abs() < LARGEST as f64;
        let remedy = match self.kind {
            Kind::Real if !(width > 0.0 && width.is_finite()) => {
                "give two different finite numbers, the lower first"
            }
            Kind::Log if !(lower > 0.0 && upper.ln() > lower.ln() && width.is_finite()) => {
                "give two different positive numbers, the lower first"
            }
            Kind::Integer if !(is_whole(lower) && is_whole(upper) && width >= 0.0) => {
                "give two whole numbers within ±2^53, the lower first"
            }
            Kind::Category if !(lower == 0.0 && is_whole(upper) && width >= 0.0) => {
                "give it at least one choice, numbered from 0"
            }
            _ => return Ok(()),
        };
        let problem = format!("has the range {lower:?} to {upper:?}");
        Err(Error::argument(self.label(index), problem, remedy))
    }

    /// The number of its values, if they can be counted.
    pub(super) fn count(&self) -> Option<f64> {
        matches!(self.kind, Kind::Integer | Kind::Category).then_some(self.upper - self.lower + 1.0)
    }

    pub(crate) fn check_value(&self, index: usize, value: f64) -> Result<()> {
        let Self { lower, upper, .. } = *self;
        let is_counted = self.count().is_some();
        if (lower..=upper).contains(&value) && (!is_counted || value.fract() == 0.0) {
            return Ok(());
        }
        let number = if is_counted { "whole number" } else { "number" };
        Err(Error::argument(
            self.label(index),
            format!("is {value:?}, which is outside the space"),
            format!("give a {number} from {lower} to {upper}"),
        ))
    }

    pub(crate) fn coordinate(&self, value: f64) -> f64 {
        match self.kind {
            Kind::Log => (value.ln() - self.lower.ln()) / (self.upper.ln() - self.lower.ln()),
            Kind::Category => value,
            _ => (value - self.lower) / (self.upper - self.lower).max(f64::MIN_POSITIVE),
        }
    }

    /// The value nearest to `coordinate`.
    pub(super) fn value(&self, coordinate: f64) -> f64 {
        let value = match self.kind {
            Kind::Real => self.lower + coordinate * (self.upper - self.lower),
            Kind::Log => (self.lower.ln() + coordinate * (self.upper.ln() - self.lower.ln())).exp(),
            // Adding 0 turns −0 into 0.
            Kind::Integer => (self.lower + coordinate * (self.upper - self.lower)).round() + 0.0,
            Kind::Category => coordinate,
        };
        value.clamp(self.lower, self.upper)
    }

    /// The coordinate that lies a `share` of the way through all its values.
    pub(crate) fn quantile(&self, share: f64) -> f64 {
        self.count().map_or(share, |count| {
            self.coordinate(self.lower + (share * count).floor().min(count - 1.0))
        })
    }
}
