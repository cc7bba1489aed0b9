//! One observation's pseudo-observation, and its step towards a better one.

use std::f64::consts::SQRT_2;

use crate::model::likelihood::{Expectation, Normal};
use crate::numeric::difference::Difference;
use crate::numeric::parallel;

/// One step narrows a row's variance by about this factor at most.
const MOST_NARROWING: f64 = 5.0;

/// The relative error of an expectation over a narrow g.
const EXPECTATION_ERROR: f64 = 1e-12;

/// τ, and τ times the pseudo-observation's reading less its offset: by task, and then by row.
pub(super) type Naturals = Vec<Vec<[f64; 2]>>;

/// The rough cost of a pass over the rows of some `tasks`.
pub(super) fn work<T>(tasks: &[Vec<T>]) -> usize {
    parallel::work([tasks.iter().map(Vec::len).sum(), 500])
}

/// E ln p(y | g), continued to the negative variances that an approximate solver gives some rows.
/// There it is E(m, 0) + φ·∂E/∂v(m, 0), with φ = v/(1 − v/`unit`). That meets E with equal
/// derivatives. For classes and counts the unit is 1, and as φ > −1 it stays concave in m.
pub(super) fn continued(
    expect: impl Fn(Normal) -> Expectation,
    g: Normal,
    unit: f64,
) -> Expectation {
    if g.variance >= 0.0 {
        return expect(g);
    }
    let rate = (1.0 - g.variance / unit).recip();
    let phi = g.variance * rate;
    let ends = Difference::forward(0.0, unit, EXPECTATION_ERROR);
    let with = |variance: f64| expect(Normal { variance, ..g });
    let at = with(ends.below);
    let beyond = with(ends.above);
    let along = |at: f64, beyond: f64| at + phi * (beyond - at) / ends.run();
    Expectation {
        value: at.value - 0.5 * phi * at.precision,
        by_mean: along(at.by_mean, beyond.by_mean),
        precision: rate * rate * at.precision,
        // A measurement's unit is its noise, so φ moves with that.
        by_noise: along(at.by_noise, beyond.by_noise) + 0.5 * at.precision * (phi / unit).powi(2),
        by_shape: along(at.by_shape, beyond.by_shape),
        by_width: along(at.by_width, beyond.by_width),
    }
}

/// One row's g given the others, and how the row's present pseudo-observation stands to that.
pub(super) struct Cavity {
    pub(super) g: Normal,
    /// The pseudo-observation's variance λ, and its element α of K⁻¹r.
    pub(super) lambda: f64,
    pub(super) alpha: f64,
}

impl Cavity {
    /// What takes the place of the row's expectation in expectation propagation (Minka, 2001), given its `evidence`
    /// ln Z under the cavity and its `noise`. The pseudo-observation that it asks for gives g the moments of the cavity
    /// times the likelihood. Its value turns the bound into that method's estimate, which is stationary too.
    pub(super) fn matched(&self, evidence: Expectation, noise: f64) -> Expectation {
        let Self {
            g: Normal { variance, .. },
            lambda,
            alpha,
        } = *self;
        let left = (1.0 - variance * evidence.precision).max(0.5 * noise / (noise + variance));
        let of_pseudo =
            alpha * alpha * variance + (variance / lambda).ln_1p() - variance / (variance + lambda);
        Expectation {
            value: evidence.value + 0.5 * of_pseudo,
            by_mean: (evidence.by_mean - evidence.precision * variance * alpha) / left,
            precision: evidence.precision / left,
            ..evidence
        }
    }
}

pub(super) struct Row {
    pub(super) naturals: [f64; 2],
    /// The distribution of g less its offset, without any variance that no pseudo-observation can lessen. Then the
    /// expected log density, which counts that too.
    pub(super) g: Normal,
    pub(super) expected: Expectation,
    /// The squared distance in g over which the curvature of its log density turns.
    pub(super) bend: f64,
}

impl Row {
    /// The natural gradient.
    pub(super) fn step(&self) -> [f64; 2] {
        let Self {
            naturals: [precision, shift],
            g,
            expected,
            ..
        } = self;
        [
            expected.precision - precision,
            expected.by_mean + expected.precision * g.mean - shift,
        ]
    }

    /// The same, shortened where it would overshoot. Where the curvature turns, a higher τ lowers v and with it
    /// the τ that is asked for, the more so the wider g is.
    pub(super) fn tamed_step(&self) -> [f64; 2] {
        let g = self.g;
        let width = g.variance.abs();
        let step = self.step();
        let [precision, shift] =
            step.map(|part| part / (1.0 + step[0].max(0.0) * width / MOST_NARROWING));
        let damped = precision / (1.0 + 0.15 * (width / self.bend).min(30.0));
        [damped, shift + g.mean * (damped - precision)]
    }

    /// A step in the units of Fisher's metric for this row alone.
    pub(super) fn measure(&self, [precision, shift]: [f64; 2]) -> [f64; 2] {
        let g = self.g;
        let width = g.variance.abs();
        [
            precision * width / SQRT_2,
            (shift - g.mean * precision) * width.sqrt(),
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
