//! Turning a draw g from the prior into one from the posterior (Wilson and others, 2020).
//!
//! By Matheron's rule, g plus the posterior mean for the targets y − g(X) − ε is a draw given y,
//! if ε is a draw of the noise.

use ndarray::{Array1, ArrayView1, ArrayView2, Axis};
use rand::RngExt;
use rand::rngs::StdRng;
use rand_distr::StandardNormal;

use crate::data::points::Block;
use crate::kernel::{Covariance, Features};
use crate::numeric::linalg::Lower;
use crate::solver::Design;

/// A draw from the prior, and the source of whatever else must be drawn.
pub(crate) struct Simulation<'a> {
    pub(crate) prior: &'a Features,
    pub(crate) rng: &'a mut StdRng,
}

impl Simulation<'_> {
    /// Independent standard normal numbers.
    pub(crate) fn normals(&mut self, count: usize) -> Array1<f64> {
        Array1::from_shape_simple_fn(count, || self.rng.sample(StandardNormal))
    }

    /// g(x) + ε, for `noise` of these variances.
    pub(super) fn readings(&mut self, x: Block, noise: Vec<f64>) -> Array1<f64> {
        self.normals(x.rows()) * Array1::from(noise).sqrt() + Array1::from(self.prior.values(x))
    }

    /// The same at the points of `design`, with all their noise.
    pub(super) fn observe(&mut self, design: Design, covariance: &Covariance) -> Array1<f64> {
        self.readings(
            design.x.all(),
            design.row_noise(covariance, 0..design.rows()),
        )
    }
}

/// Y·weights.
pub(super) fn mix(columns: ArrayView2<f64>, weights: ArrayView1<f64>) -> Array1<f64> {
    columns.map_axis(Axis(1), |row| row.dot(&weights))
}

/// The weights on K(points, x) that move `simulated` readings at some points to L·`wanted`, with
/// LLᵀ their covariance matrix.
pub(super) fn weights_between(
    factor: &Lower,
    mut simulated: Array1<f64>,
    mut wanted: Array1<f64>,
) -> Array1<f64> {
    factor.solve(simulated.view_mut().insert_axis(Axis(1)));
    wanted -= &simulated;
    factor.solve_transposed(wanted.view_mut().insert_axis(Axis(1)));
    wanted
}
