//! One observation's pseudo-observation, and its step towards a better one.

use std::f64::consts::SQRT_2;

use crate::model::likelihood::{Expectation, Normal};
use crate::numeric::parallel;

/// One step narrows a row's variance by about this factor at most.
const MOST_NARROWING: f64 = 5.0;

/// τ, and τ times the pseudo-observation's reading less its offset: by task, and then by row.
pub(super) type Naturals = Vec<Vec<[f64; 2]>>;

/// The rough cost of a pass over the rows of some `tasks`.
pub(super) fn work<T>(tasks: &[Vec<T>]) -> usize {
    parallel::work([tasks.iter().map(Vec::len).sum(), 500])
}

pub(super) struct Row {
    pub(super) naturals: [f64; 2],
    /// The distribution of g less its offset, and the expected log density under that.
    pub(super) g: Normal,
    pub(super) expected: Expectation,
}

impl Row {
    /// The natural gradient.
    pub(super) fn step(&self) -> [f64; 2] {
        let Self {
            naturals: [precision, shift],
            g,
            expected,
        } = self;
        [
            expected.precision - precision,
            expected.by_mean + expected.precision * g.mean - shift,
        ]
    }

    /// The same, shortened where it would overshoot. Under a link, a higher τ lowers v and with it
    /// the τ that is asked for, the more so the wider g is.
    pub(super) fn tamed_step(&self, has_link: bool) -> [f64; 2] {
        let g = self.g;
        let step = self.step();
        let [precision, shift] =
            step.map(|part| part / (1.0 + step[0].max(0.0) * g.variance / MOST_NARROWING));
        let damped = if has_link {
            precision / (1.0 + 0.15 * g.variance.min(30.0))
        } else {
            precision
        };
        [damped, shift + g.mean * (damped - precision)]
    }

    /// A step in the units of Fisher's metric for this row alone.
    pub(super) fn measure(&self, [precision, shift]: [f64; 2]) -> [f64; 2] {
        let g = self.g;
        [
            precision * g.variance / SQRT_2,
            (shift - g.mean * precision) * g.variance.sqrt(),
        ]
    }

    /// The `next` pseudo-observation, with its precision kept well above zero.
    pub(super) fn bounded(&self, next: [f64; 2]) -> [f64; 2] {
        let least = 0.2 * self.naturals[0].min(self.expected.precision);
        if next[0] < least {
            [least, next[1] + self.g.mean * (least - next[0])]
        } else {
            next
        }
    }
}
