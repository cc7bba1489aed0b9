//! How a state of unit variance moves: over a span, z ← A·z plus noise of covariance Q.

use std::any::Any;
use std::fmt::Debug;

use ndarray::Array2;

use crate::numeric::difference::Difference;
use crate::numeric::simd;
use crate::numeric::stack::Stack;

/// A linear system at given values of its kernel's parameters.
pub(crate) trait Dynamics: Any + Debug + Send + Sync {
    /// The size of the state.
    fn states(&self) -> usize;

    /// Whether the state has the covariance I at all times. Every A is then a contraction, whatever
    /// the span and the units.
    fn is_stationary(&self) -> bool;

    /// Whether noise keeps entering the state, so that it forgets its past.
    fn is_driven(&self) -> bool;

    /// A over each span, and Q unless it is stationary.
    fn transition(&self, spans: &Spans, with_derivatives: bool) -> Transition;

    /// F, the rate of A at `time`. Unless it is stationary, only the first row is used.
    fn drift(&self, time: f64) -> Array2<f64>;

    /// The white noise that enters the function itself, if any does.
    fn roughness(&self) -> Option<Roughness> {
        None
    }
}

/// White noise in the first state, which gives predictions a kink at each reading.
#[derive(Debug)]
pub(crate) struct Roughness {
    /// The first column of W, the rate of Q.
    pub(crate) diffusion: Vec<f64>,
    /// Where the state is pinned to zero, so that the noise before it has no effect after.
    pub(crate) origin: Option<f64>,
}

/// The value of a parameter, and its place among the kernel's own.
#[derive(Debug, Clone, Copy)]
pub(in crate::kernel) struct Setting {
    pub(in crate::kernel) place: usize,
    pub(in crate::kernel) value: f64,
}

impl Setting {
    pub(in crate::kernel) fn of(values: &[f64], place: usize) -> Self {
        let value = values[place];
        Self { place, value }
    }
}

/// Stretches of time. One that starts at −∞ leads to a state of which nothing is yet known.
#[derive(Debug, Default)]
pub(crate) struct Spans {
    pub(crate) starts: Vec<f64>,
    pub(crate) ends: Vec<f64>,
    /// Their lengths, with zero for an endless one.
    pub(in crate::kernel) gaps: Vec<f64>,
}

impl Spans {
    pub(crate) fn new(starts: Vec<f64>, ends: Vec<f64>) -> Self {
        let gap = |(&start, end): (&f64, &f64)| match start > f64::NEG_INFINITY {
            true => end - start,
            false => 0.0,
        };
        let gaps = starts.iter().zip(&ends).map(gap).collect();
        Self { starts, ends, gaps }
    }

    pub(crate) fn endless(ends: Vec<f64>) -> Self {
        Self::new(vec![f64::NEG_INFINITY; ends.len()], ends)
    }

    pub(crate) fn followed_by(mut self, more: &[(f64, f64)]) -> Self {
        self.starts.extend(more.iter().map(|&(start, _)| start));
        self.ends.extend(more.iter().map(|&(_, end)| end));
        Self::new(self.starts, self.ends)
    }
}

/// A and Q over one span, each with its `ENTRIES` row by row.
#[derive(Debug, Clone, Copy)]
pub(in crate::kernel) struct Matrices<const ENTRIES: usize> {
    pub(in crate::kernel) a: [f64; ENTRIES],
    pub(in crate::kernel) q: [f64; ENTRIES],
}

/// What happens to the state over each of some spans, or the derivative of that.
#[derive(Debug, Default)]
pub(crate) struct Motion {
    /// A.
    pub(crate) matrix: Stack,
    /// Q, the covariance that the state gains. A stationary one has it only where it is needed.
    pub(crate) gained: Option<Stack>,
    /// P, the prior covariance at the span's end, where it is needed.
    pub(crate) prior: Option<Stack>,
}

impl Motion {
    /// From the matrices that `each` gives for the start and the end of a span.
    pub(in crate::kernel) fn tabulate<const ENTRIES: usize>(
        spans: &Spans,
        mut each: impl FnMut(f64, f64) -> Matrices<ENTRIES>,
    ) -> Self {
        let steps = spans.ends.len();
        let mut matrix = Stack::zeros(ENTRIES.isqrt(), steps);
        let mut gained = matrix.clone();
        for (step, (&start, &end)) in spans.starts.iter().zip(&spans.ends).enumerate() {
            let Matrices { a, q } = each(start, end);
            for k in 0..ENTRIES {
                matrix.values[k * steps + step] = a[k];
                gained.values[k * steps + step] = q[k];
            }
        }
        Self {
            matrix,
            gained: Some(gained),
            prior: None,
        }
    }

    /// The difference quotient of A and Q, as `at` gives them for a parameter's value.
    pub(in crate::kernel) fn quotient(difference: Difference, at: impl Fn(f64) -> Self) -> Self {
        let above = at(difference.above);
        let below = at(difference.below);
        let quotient = |above: Stack, below: Stack| {
            let mut rise = above.plus(-1.0, &below);
            simd::scale(&mut rise.values, difference.run().recip());
            rise
        };
        Self {
            matrix: quotient(above.matrix, below.matrix),
            gained: (above.gained.zip(below.gained)).map(|(above, below)| quotient(above, below)),
            prior: None,
        }
    }
}

impl From<Stack> for Motion {
    fn from(matrix: Stack) -> Self {
        Self {
            matrix,
            ..Self::default()
        }
    }
}

/// A motion with its derivatives.
pub(crate) struct Transition {
    pub(crate) motion: Motion,
    /// Each comes with the place of its parameter among the kernel's own.
    pub(crate) derivatives: Vec<(usize, Motion)>,
}

impl<T: Into<Motion>> From<T> for Transition {
    fn from(motion: T) -> Self {
        Self {
            motion: motion.into(),
            derivatives: Vec::new(),
        }
    }
}
