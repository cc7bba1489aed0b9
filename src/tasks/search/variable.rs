//! What can be tuned, and its coordinate: from 0 to 1, or for a category its label.

use crate::error::{Error, Result};

/// Whole numbers up to this size are exact as `f64`s.
const LARGEST: i64 = 1 << 53;

/// A value that is more ranges than this outside its own says nothing of it.
const FARTHEST: f64 = 1e6;

/// The shares of its range that a variable is narrowed to, and the share that it then keeps beyond each end.
const WORTH_NARROWING: std::ops::Range<f64> = 1e-9..0.8;
const MARGIN: f64 = 0.001;

/// One thing that an [`Experiment`](crate::Experiment) can set. Its range is checked there.
///
/// ```
/// use gaussproc::{Experiment, Variable};
///
/// let rate = Variable::log(1e-5, 1.0).named("rate");
/// let experiment = Experiment::new([rate, Variable::real(0.0, 0.5), Variable::integer(1, 12), Variable::category(3)])?;
/// # Ok::<(), gaussproc::Error>(())
/// ```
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

    /// Any number from `lower` to `upper`. Equal ends hold it fixed.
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
            Kind::Real if !(width >= 0.0 && width.is_finite()) => {
                "give two finite numbers, the lower first"
            }
            Kind::Log if !(lower > 0.0 && upper >= lower && width.is_finite()) => {
                "give two positive numbers, the lower first"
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
        (self.is_whole() || self.lower == self.upper).then_some(self.upper - self.lower + 1.0)
    }

    pub(crate) fn is_whole(&self) -> bool {
        matches!(self.kind, Kind::Integer | Kind::Category)
    }

    pub(super) fn range(&self) -> (f64, f64) {
        (self.lower, self.upper)
    }

    /// Whether a grid of this `step` in its coordinate would leave out some of its values. Labels lie on no grid.
    pub(crate) fn is_coarser(&self, step: f64) -> bool {
        let is_coarser = |count: f64| (step * (count - 1.0)).round() > 1.0;
        !self.is_category() && self.count().is_none_or(is_coarser)
    }

    /// Whether a `value` is between its ends.
    pub(crate) fn is_inner(&self, value: f64) -> bool {
        self.lower < value && value < self.upper
    }

    /// Keeps it to a little more than these `ends`, if that leaves out much of its range, and says whether it did. One that
    /// is all but fixed stays as it is, or its rounding errors would pass for a range.
    pub(super) fn narrow(&mut self, (least, greatest): (f64, f64)) -> bool {
        let margin = MARGIN * (greatest - least);
        let mut lower = (least - margin).max(self.lower);
        let mut upper = (greatest + margin).min(self.upper);
        if self.is_whole() {
            lower = lower.floor();
            upper = upper.ceil();
        }
        let is_narrower = WORTH_NARROWING.contains(&((upper - lower) / (self.upper - self.lower)));
        if is_narrower {
            self.lower = lower;
            self.upper = upper;
        }
        is_narrower
    }

    /// Fails unless it could have this `value`, if need be outside its range.
    pub(crate) fn check_value(&self, index: usize, value: f64) -> Result<()> {
        let remedy: String = match self.kind {
            Kind::Real if !value.is_finite() => "give a finite number".into(),
            Kind::Log if !(value > 0.0 && value.is_finite()) => "give a positive number".into(),
            Kind::Integer if value.fract() != 0.0 => "give a whole number".into(),
            Kind::Category
                if value.fract() != 0.0 || !(self.lower..=self.upper).contains(&value) =>
            {
                format!("give a whole number from 0 to {}", self.upper)
            }
            _ => return Ok(()),
        };
        Err(Error::argument(
            self.label(index),
            format!("is {value:?}"),
            remedy,
        ))
    }

    /// Its lower end and its width, in logarithms where it has those. One that is held fixed has its own size for a
    /// width, for the sake of results from elsewhere.
    fn axis(&self) -> (f64, f64) {
        let (lower, upper) = match self.kind {
            Kind::Log => (self.lower.ln(), self.upper.ln()),
            _ => (self.lower, self.upper),
        };
        let width = if upper > lower {
            upper - lower
        } else {
            lower.abs().max(1.0)
        };
        (lower, width)
    }

    pub(crate) fn coordinate(&self, value: f64) -> f64 {
        let (start, width) = self.axis();
        let length = if self.kind == Kind::Log {
            value.ln()
        } else {
            value
        };
        match self.kind {
            Kind::Category => value,
            _ => ((length - start) / width).clamp(-FARTHEST, FARTHEST),
        }
    }

    /// The value nearest to `coordinate`.
    pub(super) fn value(&self, coordinate: f64) -> f64 {
        let value = self.unbounded(coordinate).clamp(self.lower, self.upper);
        // Adding 0 turns −0 into 0.
        if self.is_whole() {
            value.round() + 0.0
        } else {
            value
        }
    }

    /// The same, neither rounded nor kept within the range.
    pub(super) fn unbounded(&self, coordinate: f64) -> f64 {
        let (start, width) = self.axis();
        match self.kind {
            Kind::Log => (start + coordinate * width).exp(),
            Kind::Category => coordinate,
            _ => start + coordinate * width,
        }
    }

    /// The coordinate that lies a `share` of the way through all its values.
    pub(crate) fn quantile(&self, share: f64) -> f64 {
        self.count().map_or(share, |count| {
            self.coordinate(self.lower + (share * count).floor().min(count - 1.0))
        })
    }
}
