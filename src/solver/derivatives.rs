//! Which gradients of the evidence are wanted, and where they go.

use crate::data::points::Points;
use crate::error::{Error, Result};
use crate::kernel::{Covariance, Gradient};

/// Points whose coordinates a gradient can be by.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Movable {
    Inputs,
    InducingPoints,
}

/// The totals that an evaluation adds its derivatives to.
#[derive(Debug)]
pub(crate) struct Derivatives<'a> {
    /// One for each parameter's value.
    pub(crate) parameters: &'a mut [f64],
    /// One for each coordinate of some points, with the columns laid end to end.
    pub(crate) points: Option<(Movable, &'a mut [f64])>,
    /// One for the variance of each row's own noise.
    pub(crate) noise: Option<&'a mut [f64]>,
    /// c: how many times ln |K| counts.
    pub(crate) draws: f64,
}

impl<'a> Derivatives<'a> {
    /// Asks for the gradient by parameter alone, with ln |K| counted once.
    pub(crate) fn new(parameters: &'a mut [f64]) -> Self {
        Self {
            parameters,
            points: None,
            noise: None,
            draws: 1.0,
        }
    }

    /// Also asks for the gradient by some `points`, if any are given.
    pub(crate) fn with_points(self, points: Option<(Movable, &'a mut [f64])>) -> Self {
        Self { points, ..self }
    }

    /// Also asks for the gradient by each row's own noise, if there are totals for it: one for each
    /// of the engine's points. Rows without noise of their own count as having none.
    pub(crate) fn with_noise(self, noise: Option<&'a mut [f64]>) -> Self {
        Self { noise, ..self }
    }

    /// Counts ln |K| this many times: once for each column of Y, where each is a separate draw.
    pub(crate) fn with_draws(self, draws: f64) -> Self {
        Self { draws, ..self }
    }

    /// The totals by parameter alone, for one term of the evidence.
    pub(super) fn by_parameter(&mut self) -> Derivatives<'_> {
        Derivatives::new(self.parameters).with_draws(self.draws)
    }

    /// Fails if any points were asked for.
    pub(super) fn without_points(mut self) -> Result<Self> {
        self.for_kernel(None)?;
        Ok(self)
    }

    /// The totals as a kernel takes them, for a solver that `can_move` these points or none. Fails
    /// if others were asked for.
    pub(super) fn for_kernel(
        &mut self,
        can_move: Option<(Movable, &Points)>,
    ) -> Result<Gradient<'_>> {
        let gradient = Gradient::new(self.parameters);
        match (&mut self.points, can_move) {
            (None, _) => Ok(gradient),
            (Some((wanted, totals)), Some((kind, points))) if *wanted == kind => {
                Ok(gradient.with_inputs(totals, points.rows()))
            }
            (Some((Movable::Inputs, _)), _) => Err(Error::unsupported(
                "this solver has no gradient by the inputs",
                "use `Solver::Dense`",
            )),
            (Some((Movable::InducingPoints, _)), _) => Err(Error::unsupported(
                "this solver has no gradient by inducing points",
                "use `Solver::sparse`",
            )),
        }
    }

    /// Adds to the totals by noise, if they are wanted, given some rows and the derivative by each
    /// one's element of the diagonal of K. Jitter grows with the noise.
    pub(super) fn add_noise(
        &mut self,
        covariance: &Covariance,
        by_diagonal: impl IntoIterator<Item = (usize, f64)>,
    ) {
        if let Some(totals) = &mut self.noise {
            let rate = 1.0 + covariance.jitter.relative;
            for (row, derivative) in by_diagonal {
                totals[row] += rate * derivative;
            }
        }
    }
}
