//! How far the settings that were run have been from those that were asked for.

use super::variable::{Kind, Variable};
use crate::tasks::saved;

/// The greatest difference so far falls somewhat short of the greatest that there can be.
const ALLOWANCE: f64 = 1.2;

/// Fewer differences may be slips, which say nothing of the next setting.
const FEWEST: usize = 3;

saved! {
    /// The greatest such difference in one variable, and the greatest as a share of the value. Only a logarithmic
    /// variable is taken to be rounded to so many digits, if that is finer.
    #[derive(Debug, Clone, Copy, PartialEq, Default)]
    pub(crate) struct Rounding {
        absolute: f64,
        relative: f64,
        /// The values that have differed at all.
        count: usize,
    }
}

impl Rounding {
    /// With one more value that was `asked` and `told`.
    pub(crate) fn widened(self, asked: f64, told: f64) -> Self {
        let difference = (asked - told).abs();
        Self {
            count: self.count.saturating_add(usize::from(difference > 0.0)),
            absolute: self.absolute.max(difference),
            relative: self.relative.max(difference / asked.abs().max(told.abs())),
        }
    }

    pub(crate) fn is_none(self) -> bool {
        self.count < FEWEST
    }

    /// The greatest difference, as a share of the range of its `variable`'s coordinate.
    pub(crate) fn share_of(self, variable: &Variable) -> f64 {
        let (_, upper) = variable.range();
        let moved = match variable.kind {
            Kind::Log => upper * (1.0 - self.relative),
            _ => upper - self.absolute,
        };
        variable.coordinate(upper) - variable.coordinate(moved)
    }

    /// Whether two values of a `variable` may be the same setting.
    pub(super) fn joins(self, variable: &Variable, a: f64, b: f64) -> bool {
        let reach = match variable.kind {
            Kind::Log => self.absolute.min(self.relative * a.max(b)),
            _ => self.absolute,
        };
        (a - b).abs() <= ALLOWANCE * reach
    }
}
