//! What solvers predict: linear functionals of the signal (Rasmussen and Williams, section 9.4).
//!
//! A linear functional ℓ of a Gaussian process is normal. To predict it, a solver needs only its
//! prior variance ℓℓ′k and its covariances ℓk(z, ·) with the signal at other points z. Then it
//! costs the same solves as a value does.

use std::borrow::Cow;
use std::ops::Range;

use ndarray::{Array2, Axis, aview1};

use crate::data::points::{Block, Pairs};
use crate::kernel::{Covariance, Node};

/// What is taken of a function at some points.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Operator<'a> {
    Value,
    /// The derivative along this column.
    Slope(usize),
    /// The sum of the values with these weights, which is one functional for all the points.
    Total(&'a [f64]),
}

/// One functional at each of some points, or their total.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Functionals<'a> {
    /// The signal, or some of its terms.
    pub(super) part: &'a Node,
    pub(super) x: Block<'a>,
    pub(super) operator: Operator<'a>,
}

impl<'a> Functionals<'a> {
    /// The values at `x` of `part`, which is the signal or some of its terms.
    pub(crate) fn values(part: &'a Node, x: Block<'a>) -> Self {
        Self {
            part,
            x,
            operator: Operator::Value,
        }
    }

    /// The slopes at `x` along `column` of the whole `signal`, which must be twice differentiable.
    pub(crate) fn slopes(signal: &'a Node, x: Block<'a>, column: usize) -> Self {
        Self {
            part: signal,
            x,
            operator: Operator::Slope(column),
        }
    }

    /// The sum of the values at `x` of the whole `signal`, with these `weights`.
    pub(crate) fn total(signal: &'a Node, x: Block<'a>, weights: &'a [f64]) -> Self {
        Self {
            part: signal,
            x,
            operator: Operator::Total(weights),
        }
    }

    pub(super) fn count(self) -> usize {
        match self.operator {
            Operator::Total(_) => 1,
            _ => self.x.rows(),
        }
    }

    /// Some of them.
    pub(super) fn slice(self, range: Range<usize>) -> Self {
        match self.operator {
            Operator::Total(_) => self,
            _ => Self {
                x: self.x.slice(range),
                ..self
            },
        }
    }

    /// The same functionals of another `part`.
    pub(super) fn of(self, part: &'a Node) -> Self {
        Self { part, ..self }
    }

    /// The prior variance of each.
    pub(super) fn variances(self, prior: &Covariance) -> Vec<f64> {
        if let Operator::Total(weights) = self.operator {
            return vec![prior.part(self.part).quadratic_form(self.x, weights)];
        }
        let moved = self.moved();
        prior
            .part(&self.kernel(prior, [moved, moved]))
            .variances(self.x)
    }

    /// The prior covariances with the signal at some `points`, as a column for each functional.
    pub(super) fn covariances(self, prior: &Covariance, points: Block) -> Array2<f64> {
        match self.operator {
            Operator::Total(weights) => (prior.part(self.part)).weighted_sums(
                points,
                self.x,
                aview1(weights).insert_axis(Axis(1)),
            ),
            _ => prior.part(&self.cross(prior)).matrix(points, self.x),
        }
    }

    /// Writes each one's prior covariance with the signal at the same row of `points`.
    pub(super) fn paired_covariances(self, prior: &Covariance, points: Block, out: &mut [f64]) {
        prior
            .part(&self.cross(prior))
            .tile(Pairs::zipped(points, self.x), out);
    }

    fn moved(self) -> Option<usize> {
        match self.operator {
            Operator::Value | Operator::Total(_) => None,
            Operator::Slope(column) => Some(column),
        }
    }

    /// The covariance of the value at a left-hand point with the functional at a right-hand one.
    fn cross(self, prior: &Covariance) -> Cow<'a, Node> {
        self.kernel(prior, [None, self.moved()])
    }

    /// The kernel, differentiated along any column that is `moved` on the left and on the right.
    fn kernel(self, prior: &Covariance, moved: [Option<usize>; 2]) -> Cow<'a, Node> {
        match self.operator {
            Operator::Value | Operator::Total(_) => Cow::Borrowed(self.part),
            Operator::Slope(_) => {
                Cow::Owned(prior.differentiated_part(self.part, self.x.columns(), moved))
            }
        }
    }
}
